//! `bitweld offload pack`

use std::ffi::OsString;
use std::path::PathBuf;

use bitweld_ir::container::bundle::Form;
use bitweld_ir::container::compressed_bundle::Settings;
use bitweld_ir::container::{Method, OffloadKind, offload_binary};
use bitweld_ir::{Error, Result};
use bitweld_linker::offload::bundler;
use bitweld_linker::offload::packager::Description;

use crate::files;
use crate::messages::Outcome;
use crate::options::ReadArgs;

/// Put device images in a container
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bitweld offload pack --kind hip gfx90a.bc gfx1030.bc -o images.bin\n  \
    bitweld offload pack --bundle --compress --image file=a.hsaco,kind=hip,triple=amdgcn-amd-amdhsa,arch=gfx90a -o a.hipfb")]
pub struct Args {
    /// Bitcode files, which name their own targets
    #[arg(required_unless_present = "images")]
    inputs: Vec<PathBuf>,

    /// Any image, with its file, kind, triple and arch
    #[arg(long = "image", value_name = "KEY=VALUE,...")]
    images: Vec<OsString>,

    /// The kind of the images that give none: openmp, cuda, hip or sycl
    #[arg(long, value_parser = parse_kind)]
    kind: Option<OffloadKind>,

    /// Write a bundle, as HIP's runtime loads, in place of offload binaries
    #[arg(long)]
    bundle: bool,

    /// Compress the bundle with zstd or zlib
    #[arg(long, requires = "bundle", value_name = "METHOD", num_args = 0..=1, require_equals = true,
        default_missing_value = "zstd", value_parser = ["zstd", "zlib"])]
    compress: Option<String>,

    /// The output file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn parse_kind(name: &str) -> Result<OffloadKind, &'static str> {
    OffloadKind::from_name(name).ok_or("expected openmp, cuda, hip or sycl")
}

impl Args {
    pub fn run(self) -> Outcome {
        let plain =
            self.inputs.iter().map(|path| Ok(Description { file: Some(path.clone()), ..Description::default() }));
        let entry = |description: Result<Description>| {
            let mut description = description?;
            let image = files::read(description.file.as_ref().ok_or_else(|| Error::new("an --image needs a file="))?)?;
            description.kind = description.kind.or(self.kind);
            description.complete(&image, &ReadArgs::default().open_options())?;
            description.entry(&image)
        };
        let entries: Vec<_> =
            plain.chain(self.images.iter().map(|text| Description::parse(text))).map(entry).collect::<Result<_>>()?;
        let contents = if self.bundle {
            let method = self.compress.map(|name| if name == "zlib" { Method::Zlib } else { Method::Zstd });
            let compression = method.map(|method| Settings { method, ..Settings::default() });
            let form = Form::Binary { alignment: bundler::RUNTIME_ALIGNMENT };
            bundler::bundle(&bundler::runtime_files(&entries)?, form, false, compression)?
        } else {
            offload_binary::write(&entries)?
        };
        Ok(files::write_binary(&self.output, &contents)?)
    }
}
