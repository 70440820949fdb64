//! `bitweld verify`

use std::path::PathBuf;

use bitweld_ir::verify;

use crate::messages::{self, Outcome};
use crate::options::{self, ReadArgs};
use crate::progress;

/// Check modules as LLVM's verifier does, and list every problem
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld verify program.bc libhelpers.a")]
pub struct Args {
    /// Bitcode, text, objects or archives, or - for standard input
    #[arg(default_value = "-")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (mut errors, mut last) = (Vec::new(), None);
        for (done, path) in self.inputs.iter().enumerate() {
            progress::count(done, self.inputs.len());
            for source in self.read.modules(path).map_err(|error| errors.push(error)).unwrap_or_default() {
                progress::phase("read");
                drop(last.take());
                let Ok(mut module) = source.read().map_err(|error| errors.push(error)) else { continue };
                progress::phase("verify");
                errors.extend(verify::check(&mut module).err().unwrap_or_default());
                module.warnings.drain(..).for_each(messages::warn);
                last = Some(module);
            }
        }
        last.into_iter().for_each(options::abandon);
        if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
    }
}
