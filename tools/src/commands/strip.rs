//! `bitweld strip`

use std::path::PathBuf;

use bitweld_ir::container::FileKind;
use bitweld_ir::transform;
use bitweld_linker::offload;

use crate::messages::Outcome;
use crate::options::{self, ModuleOutput, ReadArgs};
use crate::{files, progress};

/// Remove debug info, local names or embedded device images
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld strip program.bc --debug-info --names -o small.bc")]
pub struct Args {
    /// Bitcode or text, or - for standard input. With only --images, also an object or an archive
    #[arg(default_value = "-")]
    input: PathBuf,

    /// Remove debug info, which is the default
    #[arg(short = 'g', long, aliases = ["debug", "strip-debug"])]
    debug_info: bool,

    /// Remove the names of arguments, blocks and instructions
    #[arg(long)]
    names: bool,

    /// Remove the device images that a host module or object carries
    #[arg(long)]
    images: bool,

    #[command(flatten)]
    output: ModuleOutput,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        progress::phase("read");
        let (input, open) = (files::read(&self.input)?, self.read.open_options());
        let is_native = matches!(input.kind(), FileKind::Object | FileKind::Archive) && open.offload_arch.is_none();
        if is_native && self.images && !self.debug_info && !self.names {
            return Ok(files::write_binary(
                self.output.write.output_or_stdout(),
                &offload::prune(&input, &open, &[])?,
            )?);
        }
        let mut module = options::only(input.modules(&open)?, &self.input)?.read()?;
        progress::phase("strip");
        if self.debug_info || !(self.names || self.images) {
            transform::strip_debug_info(&mut module);
        }
        if self.names {
            transform::strip_local_names(&mut module);
        }
        if self.images {
            offload::remove_images(&mut module)?;
        }
        Ok(self.output.write(module)?)
    }
}
