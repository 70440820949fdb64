//! `bitweld offload`

mod extract;
mod link;
mod list;
mod pack;
mod prune;
mod wrap;

use crate::messages::Outcome;

/// Work with the device images of offloading builds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld offload list libkernels.a")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

commands! {
    List in list;
    Extract in extract;
    Pack in pack;
    Prune in prune;
    Link in link;
    Wrap in wrap;
}

impl Args {
    pub fn run(self) -> Outcome {
        self.command.run()
    }
}
