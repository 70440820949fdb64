//! `bitweld cat`

use std::path::PathBuf;

use bitweld_ir::Result;
use bitweld_ir::container::join;

use crate::files;
use crate::messages::Outcome;
use crate::options::ReadArgs;

/// Put modules together in one bitcode file, unchanged and not linked
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld cat a.bc b.bc -o both.bc")]
pub struct Args {
    /// Bitcode, text, objects or archives
    #[arg(required = true)]
    inputs: Vec<PathBuf>,

    /// The output file, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Accepted for llvm-cat's sake: bitcode is always copied as it is
    #[arg(short, hide = true)]
    binary: bool,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut modules = Vec::new();
        for path in &self.inputs {
            modules.extend(
                self.read.modules(path)?.into_iter().map(|source| source.into_bitcode()).collect::<Result<Vec<_>>>()?,
            );
        }
        Ok(files::write_binary(&self.output, &join(&modules))?)
    }
}
