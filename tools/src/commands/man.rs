//! `bitweld man`

use std::path::PathBuf;

use bitweld_ir::Error;
use clap::CommandFactory;

use crate::Cli;
use crate::messages::Outcome;

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld man ~/.local/share/man/man1")]
pub struct Args {
    /// The folder for the pages, which is made if it is missing
    folder: PathBuf,
}

impl Args {
    pub fn run(self) -> Outcome {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map_err(|error| Error::from(error).in_file(&self.folder.to_string_lossy()).into())
    }
}
