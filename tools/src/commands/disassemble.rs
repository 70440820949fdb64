//! `bitweld dis`

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bitweld_ir::input::ModuleSource;
use bitweld_ir::ir::Module;
use bitweld_ir::output::Format;
use bitweld_ir::{Error, Result};
use bitweld_linker::extract::{self, ExtractOptions, Kind};

use crate::files;
use crate::messages::Outcome;
use crate::options::{self, ReadArgs, WriteArgs};

/// Print a module as text
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bitweld dis program.bc -o -\n  bitweld dis program.bc --func 'parse(char const*)'"
)]
pub struct Args {
    /// Bitcode or text, or - for standard input. The modules of one that has several go to numbered files
    #[arg(default_value = "-")]
    inputs: Vec<PathBuf>,

    /// Print only this function, by its mangled or demangled name, with what it refers to
    #[arg(long, value_name = "NAME")]
    func: Vec<OsString>,

    #[command(flatten)]
    write: WriteArgs,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        if self.inputs.len() > 1
            && self.write.output.as_deref().is_some_and(|output| !files::is_standard_stream(output))
        {
            return Err(Error::new("-o names one file, and there are several inputs").into());
        }
        let mut last = None;
        for input in &self.inputs {
            let sources = self.read.modules(input)?;
            if !self.func.is_empty() {
                drop(last.take());
                self.write.write(last.insert(self.functions(sources)?), Format::Text, self.write.output_or_stdout())?;
                continue;
            }
            let (output, count) = (self.write.output_beside(input, "bc", "ll"), sources.len());
            for (index, source) in sources.into_iter().enumerate() {
                drop(last.take());
                let output = if count == 1 { output.clone() } else { self.numbered(&output, index) };
                self.write.write(last.insert(source.read()?), Format::Text, &output)?;
            }
        }
        last.into_iter().for_each(options::abandon);
        Ok(())
    }

    /// As llvm-dis names them.
    fn numbered(&self, output: &Path, index: usize) -> PathBuf {
        match self.write.output {
            _ if files::is_standard_stream(output) => output.to_owned(),
            Some(_) => output.with_added_extension(index.to_string()),
            None => output.with_extension(format!("{index}.ll")),
        }
    }

    /// The first module that defines the functions, with nothing else in it.
    fn functions(&self, sources: Vec<ModuleSource>) -> Result<Module> {
        let mut failure = None;
        for source in sources {
            let mut module = source.read_lazily()?;
            let found: Result<Vec<_>> =
                self.func.iter().map(|name| extract::find(&module, Kind::Function, name.as_bytes())).collect();
            match found.map(|found| found.concat()) {
                Ok(chosen) if chosen.iter().any(|&id| !module.globals[id].is_declaration()) => {
                    extract::extract(
                        &mut module,
                        &chosen,
                        ExtractOptions { for_display: true, ..ExtractOptions::default() },
                    )?;
                    return Ok(module);
                }
                Ok(_) => failure = Some(Error::new("it only declares that function").in_file(&module.name)),
                Err(error) => drop(failure.get_or_insert(error)),
            }
        }
        Err(failure.unwrap_or_else(|| Error::new("there is no module")))
    }
}
