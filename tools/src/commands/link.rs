//! `bitweld link`

use std::path::PathBuf;

use bitweld_ir::Result;
use bitweld_linker::link::{self, LinkOptions};

use crate::linking::{self, LinkArgs};
use crate::messages::Outcome;
use crate::progress;

/// Merge modules into one, as llvm-link does
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bitweld link main.bc util.ll libmath.a -o program.bc\n  \
    bitweld link --only-needed --internalize kernel.bc libdevice.10.bc -o kernel.linked.bc")]
pub struct Args {
    /// Bitcode, text, objects or archives, or - for standard input
    #[arg(default_value = "-")]
    inputs: Vec<PathBuf>,

    /// Take from each input after the first only what is referred to
    #[arg(long)]
    only_needed: bool,

    /// Make local what is taken from each input after the first
    #[arg(long)]
    internalize: bool,

    /// Link this input last, and let its definitions replace any others
    #[arg(long = "override", value_name = "FILE")]
    overrides: Vec<PathBuf>,

    /// Pass over the members of archives that have no bitcode
    #[arg(long)]
    ignore_non_bitcode: bool,

    /// Accepted for llvm-link's sake: what is not needed is never loaded
    #[arg(long, hide = true)]
    disable_lazy_loading: bool,

    #[command(flatten)]
    pub link: LinkArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        progress::phase("link");
        let link_files =
            |paths: &[PathBuf]| paths.iter().map(|path| linking::link_file(path)).collect::<Result<Vec<_>>>();
        let inputs = link_files(&self.inputs)?;
        let options = LinkOptions {
            only_needed: self.only_needed,
            internalize: self.internalize,
            overrides: link_files(&self.overrides)?,
            ignore_non_bitcode: self.ignore_non_bitcode,
            settings: self.link.settings(),
        };
        self.link.finish(link::link(&inputs, &options)?)
    }
}
