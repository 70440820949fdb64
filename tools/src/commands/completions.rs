//! `bitweld completions`

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::messages::Outcome;
use crate::{Cli, files};

/// Print a script that completes bitweld's commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(bitweld completions bash)")]
pub struct Args {
    /// The shell to write it for
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Outcome {
        // The generator panics on a failed write, which one into memory cannot be.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "bitweld", &mut script);
        Ok(files::write(Path::new("-"), |out| Ok(out.write_all(&script)?))?)
    }
}
