//! `bitweld offload wrap`

use std::path::PathBuf;

use bitweld_ir::Result;
use bitweld_ir::container::OffloadKind;
use bitweld_linker::offload::{self, Registration};

use crate::files;
use crate::messages::Outcome;
use crate::options::ModuleOutput;

/// Write the host module that registers linked images with their runtime
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld offload wrap --kind hip kernels.hipfb -o register.bc")]
pub struct Args {
    /// For OpenMP, offload binaries. For CUDA a fat binary, and for HIP a bundle
    #[arg(required = true)]
    inputs: Vec<PathBuf>,

    /// The runtime: openmp, cuda or hip
    #[arg(long, value_parser = super::pack::parse_kind)]
    kind: OffloadKind,

    /// The host's triple [default: this machine's]
    #[arg(long)]
    triple: Option<String>,

    /// Hide the images from a later device link
    #[arg(long)]
    relocatable: bool,

    #[command(flatten)]
    output: ModuleOutput,
}

impl Args {
    pub fn run(self) -> Outcome {
        let images: Vec<_> = self.inputs.iter().map(|path| files::read(path)).collect::<Result<_>>()?;
        let triple = self.triple.as_deref().unwrap_or(offload::host_triple());
        let registration = Registration { kind: self.kind, triple, is_relocatable: self.relocatable };
        Ok(self.output.write(offload::registration_module(registration, &images)?)?)
    }
}
