//! `bitweld install-shims`

use std::path::PathBuf;

use crate::messages::Outcome;
use crate::shims;

/// Make links under which bitweld takes the command lines of LLVM's tools
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld install-shims shims\n  COMPILER_PATH=$PWD/shims make")]
pub struct Args {
    /// The folder for the links, which is made if it is missing
    folder: PathBuf,

    /// Also make names such as llvm-link-N, which write for that LLVM
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    suffix: Vec<u8>,
}

impl Args {
    pub fn run(self) -> Outcome {
        Ok(shims::install(&self.folder, &self.suffix)?)
    }
}
