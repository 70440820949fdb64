//! Linking the images of one target into one module.

use std::path::Path;

use bitweld_ir::container::{ImageFormat, Target};
use bitweld_ir::input::{Image, Input, OpenOptions, check_target};
use bitweld_ir::ir::{Strings, Triple};
use bitweld_ir::{Error, Result};

use super::Group;
use crate::lto::{self, LtoInput, LtoOptions, OutputKind};
use crate::{LinkFile, Linked, Settings};

/// How to link a [`Group`].
#[derive(Clone, Debug, Default)]
pub struct DeviceLinkOptions {
    /// Libraries such as ROCm's, libdevice or libclc. A target takes what it needs from those that are for it.
    pub libraries: Vec<Input>,
    /// Keeps every symbol visible, because more device code will be linked with the result.
    pub is_partial: bool,
    /// Makes it an error if kept code uses a symbol that nothing defines.
    pub no_undefined: bool,
    /// What all links have.
    pub settings: Settings,
}

/// Whether an image is one that [`link_group`] takes, and not compiled already.
pub fn is_ir(image: &Image) -> bool {
    matches!(image.format, ImageFormat::Bitcode | ImageFormat::Text)
}

/// Links the images of a group that are [IR](is_ir), as a linker would for a shared library.
pub fn link_group(group: &Group, options: &DeviceLinkOptions) -> Result<Linked, Vec<Error>> {
    let open = OpenOptions { offload_arch: None, ..options.settings.open.clone() };
    let (mut inputs, mut errors) = (Vec::new(), Vec::new());
    for image in group.images.iter().filter(|image| is_ir(image)) {
        let input = image.to_input()?;
        for source in input.modules(&open)? {
            if let Err(error) = check_target(&source.read_symbols(Strings::default())?, &group.target) {
                let kernels = super::describe_kernels([image], &open).map(|kernels| format!("; it has the {kernels}"));
                errors.push(
                    Error::new(format!("{}{}", error.message(), kernels.unwrap_or_default())).in_file(&input.name),
                );
            }
        }
        inputs.push(LtoInput::from(LinkFile::Open(input)));
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    for library in &options.libraries {
        if serves(library, &group.target, &open)? {
            inputs.push(LtoInput { is_lazy: true, is_private: true, ..LinkFile::Open(library.clone()).into() });
        }
    }
    let options = LtoOptions {
        output_kind: if options.is_partial { OutputKind::Relocatable } else { OutputKind::Shared },
        no_undefined: options.no_undefined,
        settings: Settings { open, ..options.settings.clone() },
        ..LtoOptions::default()
    };
    lto::lto(&inputs, &options)
}

/// Whether a library is for a target. Those of ROCm that describe a processor say so only in their file names.
fn serves(library: &Input, target: &Target, open: &OpenOptions) -> Result<bool> {
    let stem = Path::new(&library.name).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    if stem
        .strip_prefix("oclc_isa_version_")
        .is_some_and(|version| Some(version) != target.processor().strip_prefix("gfx"))
    {
        return Ok(false);
    }
    let Some(source) = library.modules(open)?.into_iter().next() else { return Ok(false) };
    let module = source.read_symbols(Strings::default())?;
    Ok(module.target_triple.is_empty() || module.triple().arch() == Triple(target.triple.as_bytes()).arch())
}
