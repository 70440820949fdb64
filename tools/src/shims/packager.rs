//! `llvm-offload-binary`, and its earlier name `clang-offload-packager`.

use std::ffi::OsString;
use std::path::PathBuf;

use bitweld_ir::container::offload_binary;
use bitweld_ir::ir::LlvmVersion;
use bitweld_ir::{Error, Result};
use bitweld_linker::offload::packager::{self, Description};

use crate::files;
use crate::messages::Outcome;
use crate::options::ReadArgs;

/// Pack device images into offload binaries, or take them out
#[derive(clap::Parser)]
#[command(
    after_help = "Example:\n  llvm-offload-binary -o a.out --image=file=a.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip"
)]
struct Args {
    /// The file to take images out of
    #[arg(required_unless_present = "output", conflicts_with = "output")]
    input: Option<PathBuf>,

    /// The file to pack the images into
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// An image's file, kind, triple, arch and other properties
    #[arg(long = "image", value_name = "KEY=VALUE,...")]
    images: Vec<OsString>,

    /// Write the images that match each --image as an archive
    #[arg(long, requires = "input")]
    archive: bool,
}

pub fn run(words: Vec<OsString>, _: Option<LlvmVersion>) -> Outcome {
    let args: Args = super::parse(words)?;
    let mut descriptions: Vec<_> = args.images.iter().map(|text| Description::parse(text)).collect::<Result<_>>()?;
    let Some(output) = args.output else {
        descriptions.extend(descriptions.is_empty().then(Description::default));
        let (input, open) = (files::read(&args.input.unwrap_or_default())?, ReadArgs::default().open_options());
        return Ok(files::write_all(&packager::extract(&input, &descriptions, args.archive, &open)?)?);
    };
    let entry = |description: &Description| {
        description
            .entry(&files::read(description.file.as_ref().ok_or_else(|| Error::new("an --image needs a file="))?)?)
    };
    let entries: Vec<_> = descriptions.iter().map(entry).collect::<Result<_>>()?;
    Ok(files::write_binary(&output, &offload_binary::write(&entries)?)?)
}
