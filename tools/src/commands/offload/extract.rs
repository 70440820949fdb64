//! `bitweld offload extract`

use std::path::PathBuf;

use bitweld_linker::offload;

use crate::files;
use crate::messages::Outcome;
use crate::options::ReadArgs;

/// Write each device image to a file of its own
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld offload extract libkernels.a --offload-arch gfx90a -o images")]
pub struct Args {
    /// An object, a program, a library, host bitcode or a container
    input: PathBuf,

    /// The folder for the images, which is made if it is missing
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let save = |name: &str, bytes: &[u8]| {
            files::create_folder(&self.output)?;
            files::write_in_folder(&self.output, name, |out| Ok(out.write_all(bytes)?))
        };
        Ok(offload::extract(&files::read(&self.input)?, &self.read.open_options(), &save)?)
    }
}
