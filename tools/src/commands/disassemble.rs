//! `bitweld dis`

use std::path::PathBuf;

use bitweld_ir::output::Format;

use crate::messages::Outcome;
use crate::options::{self, ReadArgs, WriteArgs};

/// Print a module as text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld dis program.bc -o -")]
pub struct Args {
    /// Bitcode or text, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,

    #[command(flatten)]
    write: WriteArgs,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut module = self.read.single_module(&self.input)?.read()?;
        self.write.write(&mut module, Format::Text, &self.write.output_beside(&self.input, "bc", "ll"))?;
        options::abandon(module);
        Ok(())
    }
}
