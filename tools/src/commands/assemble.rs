//! `bitweld as`

use std::path::PathBuf;

use bitweld_ir::output::Format;
use bitweld_ir::verify;

use crate::messages::Outcome;
use crate::options::{self, ReadArgs, WriteArgs};
use crate::progress;

/// Write a module as bitcode
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld as program.ll -o program.bc")]
pub struct Args {
    /// Text or bitcode, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,

    /// Do not verify the module
    #[arg(long)]
    disable_verify: bool,

    #[command(flatten)]
    write: WriteArgs,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut module = self.read.single_module(&self.input)?.read()?;
        if !self.disable_verify {
            progress::phase("verify");
            verify::check(&mut module)?;
        }
        if module.warnings.is_empty() {
            module.keep_hash();
        }
        self.write.write(&mut module, Format::Bitcode, &self.write.output_beside(&self.input, "ll", "bc"))?;
        options::abandon(module);
        Ok(())
    }
}
