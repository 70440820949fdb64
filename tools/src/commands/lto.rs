//! `bitweld lto`

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bitweld_ir::{Error, Result};
use bitweld_linker::LinkFile;
use bitweld_linker::lto::{self, LtoOptions, OutputKind, Resolutions, Stage, VersionScript};

use crate::linker_inputs::LinkerInputs;
use crate::linking::LinkArgs;
use crate::messages::Outcome;
use crate::{files, progress};

/// Link as a linker does before it optimizes: resolve symbols, merge, internalize and drop dead code
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bitweld lto main.o native.o -L. -lhelpers -o program.bc\n  \
    bitweld lto -shared *.o --why 'parse(char const*)'")]
pub struct Args {
    #[command(flatten)]
    inputs: LinkerInputs,

    /// Look for libraries in this folder
    #[arg(short = 'L', long = "library-path", value_name = "DIR")]
    library_paths: Vec<PathBuf>,

    /// Keep what a shared library exports
    #[arg(long, conflicts_with = "relocatable")]
    shared: bool,

    /// Has no effect: a program keeps the same symbols either way
    #[arg(long, alias = "no-pie", overrides_with = "pie")]
    pie: bool,

    /// Keep every symbol, for a later link
    #[arg(short, long)]
    relocatable: bool,

    /// The program's entry point [default: _start, or else main]
    #[arg(short, long, value_name = "SYMBOL")]
    entry: Option<OsString>,

    /// Pull this symbol from the archives, and keep it
    #[arg(short, long, value_name = "SYMBOL")]
    undefined: Vec<OsString>,

    /// Export from a program all that a shared library would
    #[arg(short = 'E', long)]
    export_dynamic: bool,

    /// Export the symbols that match this pattern
    #[arg(long, value_name = "GLOB")]
    export_dynamic_symbol: Vec<String>,

    /// Do not export what this script makes local
    #[arg(long, value_name = "FILE")]
    version_script: Vec<PathBuf>,

    /// Prepare for a final link with the same --wrap
    #[arg(long, value_name = "SYMBOL")]
    wrap: Vec<OsString>,

    /// Fail if kept code uses a symbol that no input defines
    #[arg(long)]
    no_undefined: bool,

    /// Take the first of several strong definitions
    #[arg(long)]
    allow_multiple_definition: bool,

    /// Write a Makefile rule that lists the files read
    #[arg(long, value_name = "FILE")]
    dependency_file: Option<PathBuf>,

    /// Follow a linker's resolution.txt, which also names the inputs if none are given
    #[arg(long, value_name = "FILE", conflicts_with_all = ["no_undefined", "wrap", "version_script", "entry", "undefined"])]
    resolution: Option<PathBuf>,

    /// Also write OUT.resolution.txt, OUT.0.0.preopt.bc and OUT.0.2.internalize.bc
    #[arg(long, requires = "output")]
    save_temps: bool,

    #[command(flatten)]
    link: LinkArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        progress::phase("link");
        let resolutions = self.resolution.as_deref().map(|path| Resolutions::parse(&files::read(path)?)).transpose()?;
        let mut inputs = self.inputs.open()?;
        if inputs.is_empty() {
            let listed = resolutions.as_ref().ok_or_else(|| Error::new("no input files"))?.files();
            inputs.extend(listed.into_iter().map(|path| LinkFile::Path(path).into()));
        }
        let mut version_script = VersionScript::default();
        self.version_script.iter().try_for_each(|path| version_script.add(&files::read(path)?))?;
        let names = |names: &[OsString]| names.iter().map(|name| name.as_bytes().to_vec()).collect();
        let save = |stage: Stage<'_>| self.save(stage);
        let options = LtoOptions {
            output_kind: match (self.shared, self.relocatable) {
                (true, _) => OutputKind::Shared,
                (_, true) => OutputKind::Relocatable,
                _ => OutputKind::Executable,
            },
            entry: self.entry.clone().map(OsString::into_vec),
            undefined: names(&self.undefined),
            library_paths: self.library_paths.clone(),
            export_dynamic: self.export_dynamic,
            export_dynamic_symbols: self.export_dynamic_symbol.clone(),
            version_script,
            wrap: names(&self.wrap),
            no_undefined: self.no_undefined,
            allow_multiple_definition: self.allow_multiple_definition,
            resolutions,
            save_temps: if self.save_temps { Some(&save) } else { None },
            settings: self.link.settings(),
        };
        let mut linked = lto::lto(&inputs, &options)?;
        let mut read = std::mem::take(&mut linked.dependencies);
        self.link.finish(linked)?;
        read.extend(self.version_script.iter().chain(&self.resolution).cloned());
        if let Some(path) = &self.dependency_file {
            files::write(path, |out| Ok(out.write_all(&make_rule(self.link.output.write.output_or_stdout(), read))?))?;
        }
        Ok(())
    }

    fn save(&self, stage: Stage<'_>) -> Result<()> {
        let beside_output = |extension| self.link.output.write.output_or_stdout().with_added_extension(extension);
        match stage {
            Stage::Resolved(text) => files::write(&beside_output("resolution.txt"), |out| Ok(out.write_all(text)?)),
            Stage::Merged(module) => self.link.output.write.write_snapshot(module, &beside_output("0.0.preopt.bc")),
            Stage::Internalized(module) => {
                self.link.output.write.write_snapshot(module, &beside_output("0.2.internalize.bc"))
            }
        }
    }
}

/// Each file also gets an empty rule, so that `make` does not stop when one is deleted.
fn make_rule(target: &Path, mut read: Vec<PathBuf>) -> Vec<u8> {
    let mut seen = std::collections::HashSet::new();
    read.retain(|path| !files::is_standard_stream(path) && seen.insert(path.clone()));
    let escape = |path: &Path| -> Vec<u8> {
        let escape_byte = |&byte| match byte {
            b'$' => vec![b'$', byte],
            b' ' | b'#' | b'\t' | b'\n' => vec![b'\\', byte],
            _ => vec![byte],
        };
        path.as_os_str().as_bytes().iter().flat_map(escape_byte).collect()
    };
    let mut rule = [&escape(target)[..], b":"].concat();
    read.iter().for_each(|path| rule.extend([b" \\\n ", &escape(path)[..]].concat()));
    rule.push(b'\n');
    read.iter().for_each(|path| rule.extend([b"\n", &escape(path)[..], b":\n"].concat()));
    rule
}
