//! `bitweld offload prune`

use std::path::PathBuf;

use bitweld_ir::container::Selector;
use bitweld_linker::offload;

use crate::files;
use crate::messages::Outcome;
use crate::options::ReadArgs;

/// Remove the images of all targets but some
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld offload prune libkernels.a --keep gfx90a,sm_90 -o libsmall.a")]
pub struct Args {
    /// An object, an archive, host bitcode or a container
    input: PathBuf,

    /// The targets whose images stay
    #[arg(long, required = true, value_name = "ARCH,...", value_delimiter = ',')]
    keep: Vec<String>,

    /// The output file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Args {
    pub fn run(self) -> Outcome {
        let keep: Vec<_> = self.keep.into_iter().map(Selector).collect();
        let pruned = offload::prune(&files::read(&self.input)?, &ReadArgs::default().open_options(), &keep)?;
        Ok(files::write_binary(&self.output, &pruned)?)
    }
}
