//! `bitweld extract`

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bitweld_ir::Error;
use bitweld_linker::extract::{self, ExtractOptions, Kind};
use regex::bytes::Regex;

use crate::messages::Outcome;
use crate::options::{ModuleOutput, ReadArgs};
use crate::progress;

/// Take some functions and variables out of a module, as llvm-extract does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld extract program.bc --func main --recursive -S")]
pub struct Args {
    /// Bitcode or text, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,

    /// A function, by its mangled or demangled name
    #[arg(long, value_name = "NAME")]
    func: Vec<OsString>,

    /// The functions whose names match
    #[arg(long, value_name = "REGEX")]
    rfunc: Vec<Regex>,

    /// A variable
    #[arg(long, value_name = "NAME")]
    glob: Vec<OsString>,

    /// The variables whose names match
    #[arg(long, value_name = "REGEX")]
    rglob: Vec<Regex>,

    /// An alias
    #[arg(long, value_name = "NAME")]
    alias: Vec<OsString>,

    /// The aliases whose names match
    #[arg(long, value_name = "REGEX")]
    ralias: Vec<Regex>,

    /// Remove what is chosen, and keep the rest
    #[arg(long)]
    delete: bool,

    /// Also choose the functions that chosen ones call
    #[arg(long)]
    recursive: bool,

    /// Keep the values of constant variables
    #[arg(long)]
    keep_const_init: bool,

    #[command(flatten)]
    output: ModuleOutput,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut module = self.read.single_module(&self.input)?.read_lazily()?;
        progress::phase("extract");
        let requests = [
            (Kind::Function, &self.func, &self.rfunc),
            (Kind::Variable, &self.glob, &self.rglob),
            (Kind::Alias, &self.alias, &self.ralias),
        ];
        let mut results = Vec::new();
        for (kind, names, patterns) in requests {
            results.extend(names.iter().map(|name| extract::find(&module, kind, name.as_bytes())));
            results.extend(
                patterns
                    .iter()
                    .map(|regex| extract::find_matching(&module, kind, regex.as_str(), |name| regex.is_match(name))),
            );
        }
        let errors: Vec<Error> = results.iter().filter_map(|result| result.clone().err()).collect();
        if !errors.is_empty() {
            return Err(errors.into());
        }
        let chosen: Vec<_> = results.into_iter().flatten().flatten().collect();
        let options = ExtractOptions {
            delete: self.delete,
            recursive: self.recursive,
            keep_constants: self.keep_const_init,
            for_display: false,
        };
        extract::extract(&mut module, &chosen, options)?;
        Ok(self.output.write(module)?)
    }
}
