//! The part of a linker's command line in which order matters: files, libraries, and the switches between them.

use std::ffi::OsString;
use std::path::Path;

use bitweld_ir::Result;
use bitweld_linker::lto::{LtoInput, Source};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::linking::link_file;

/// Each switch, its other spellings, and its help.
const SWITCHES: [(&str, &[&str], &str); 8] = [
    ("whole-archive", &[], "Take every member of the archives that follow"),
    ("no-whole-archive", &[], "End --whole-archive"),
    ("start-lib", &[], "Treat the files that follow as members of an archive"),
    ("end-lib", &[], "End --start-lib"),
    ("start-group", &[], "Has no effect: archives are searched wherever they stand"),
    ("end-group", &[], "End --start-group"),
    ("Bstatic", &["static"], "Let the -l options that follow find only archives"),
    ("Bdynamic", &[], "End --Bstatic"),
];

/// In order, the name of each argument with its value.
pub struct LinkerInputs(Vec<(&'static str, OsString)>);

impl LinkerInputs {
    pub fn open(&self) -> Result<Vec<LtoInput>> {
        let (mut inputs, mut whole_archive, mut is_lazy, mut is_static) = (Vec::new(), false, false, false);
        for (argument, value) in &self.0 {
            let mut add =
                |source| inputs.push(LtoInput { source, whole_archive, is_lazy, is_static, is_private: false });
            match *argument {
                "inputs" => add(Source::File(link_file(Path::new(value))?)),
                "library" => add(Source::Library(value.clone())),
                "whole-archive" | "no-whole-archive" => whole_archive = *argument == "whole-archive",
                "start-lib" | "end-lib" => is_lazy = *argument == "start-lib",
                "Bstatic" | "Bdynamic" => is_static = *argument == "Bstatic",
                _ => {}
            }
        }
        Ok(inputs)
    }
}

impl clap::Args for LinkerInputs {
    fn augment_args(command: Command) -> Command {
        let list = |name: &'static str| Arg::new(name).action(ArgAction::Append).value_parser(value_parser!(OsString));
        let switch = |(name, aliases, help): (&'static str, &[&'static str], &'static str)| {
            list(name).long(name).aliases(aliases.iter().copied()).num_args(0).default_missing_value("").help(help)
        };
        let files = list("inputs")
            .value_name("INPUTS")
            .num_args(1..)
            .help("Bitcode, text, archives, objects and shared libraries");
        let library = list("library")
            .short('l')
            .long("library")
            .value_name("NAME")
            .help("Add libNAME.so or libNAME.a, or with :NAME that file");
        command.args([files, library]).args(SWITCHES.map(switch))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for LinkerInputs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut all = Vec::new();
        for name in ["inputs", "library"].into_iter().chain(SWITCHES.map(|switch| switch.0)) {
            let values = matches.get_many::<OsString>(name).into_iter().flatten();
            all.extend(
                matches.indices_of(name).into_iter().flatten().zip(values).map(|(index, value)| (index, name, value)),
            );
        }
        all.sort_unstable_by_key(|argument| argument.0);
        Ok(LinkerInputs(all.into_iter().map(|(_, name, value)| (name, value.clone())).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}
