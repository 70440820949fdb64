//! Listing and extracting the device images of a file.

use std::collections::BTreeMap;

use bitweld_ir::container::{ImageFormat, OffloadKind, Target};
use bitweld_ir::input::{Image, Input, Nesting, OpenOptions, Packing, describe_targets};
use bitweld_ir::{Escaped, Result};
use rayon::prelude::*;

use super::FileNames;

/// How many decompressed bytes are gathered, to be worked on side by side, before they are let go of.
const BATCH_SIZE: u64 = 64 << 20;

/// An image, without its contents.
#[derive(Clone, Debug)]
pub struct Listed {
    /// The file that has it: a path, or `lib.a(member.o)`.
    pub file: String,
    /// The section that it is in, if the file has sections.
    pub section: Option<String>,
    /// The kind of container that it is directly in.
    pub packing: Packing,
    /// Its programming model.
    pub kind: OffloadKind,
    /// What it was compiled for.
    pub target: Target,
    /// Its format.
    pub format: ImageFormat,
    /// Its size in bytes, once decompressed.
    pub size: u64,
    /// The mangled names of its kernels.
    pub kernels: Vec<Vec<u8>>,
}

/// The sums over one target's images.
#[derive(Clone, Copy, Debug, Default)]
pub struct Total {
    /// The number of images.
    pub images: usize,
    /// Their bytes.
    pub size: u64,
    /// Their kernels.
    pub kernels: usize,
}

/// The images of `input` that [`OpenOptions::offload_arch`] chooses, of which there is at least one.
pub fn list(input: &Input, options: &OpenOptions) -> Result<Vec<Listed>> {
    let describe = |image: Image| {
        let (kernels, size) = (image.kernels(options)?, image.size());
        let Image { file, section, packing, kind, target, format, .. } = image;
        Ok(Listed {
            file,
            section: section.map(|name| Escaped(&name).to_string()),
            packing,
            kind,
            target,
            format,
            size,
            kernels,
        })
    };
    map_chosen(input, options, |image| image, describe)
}

/// Keeps an image under a file name.
pub type Save<'a> = &'a (dyn Fn(&str, &[u8]) -> Result<()> + Sync);

/// Saves each image that [`OpenOptions::offload_arch`] chooses under a safe name of its own.
pub fn extract(input: &Input, options: &OpenOptions, save: Save<'_>) -> Result<()> {
    let mut names = FileNames::default();
    let name = |image: Image| {
        let extension = if image.format == ImageFormat::Ptx { "ptx" } else { image.format.extension() };
        (names.take_for(&image, extension), image)
    };
    map_chosen(input, options, name, |(name, image)| save(&name, &image.to_input()?.bytes)).map(drop)
}

/// Runs `prepare` on the chosen images in order, and `finish` on its results side by side.
fn map_chosen<Job: Send, T: Send>(
    input: &Input,
    options: &OpenOptions,
    mut prepare: impl FnMut(Image) -> Job,
    finish: impl Fn(Job) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut results, mut batch, mut batch_size, mut others) = (Vec::new(), Vec::new(), 0, Vec::new());
    input.for_each_image(options, Nesting::Open, &mut |image| {
        if options.offload_arch.as_ref().is_some_and(|selector| !selector.matches(&image.target)) {
            others.push(image.target);
            return Ok(());
        }
        batch_size += if image.packing == Packing::CompressedBundle { image.size() } else { 0 };
        batch.push(prepare(image));
        if batch_size >= BATCH_SIZE {
            results.par_extend(batch.par_drain(..).map(&finish));
            batch_size = 0;
        }
        Ok(())
    })?;
    results.par_extend(batch.into_par_iter().map(&finish));
    if results.is_empty() {
        return Err(super::no_match(options.offload_arch.as_ref(), &describe_targets(&others)).in_file(&input.name));
    }
    results.into_iter().collect()
}

/// The sums for each target.
pub fn totals(images: &[Listed]) -> BTreeMap<&Target, Total> {
    let mut totals = BTreeMap::<_, Total>::new();
    for image in images {
        let total = totals.entry(&image.target).or_default();
        total.images += 1;
        total.size += image.size;
        total.kernels += image.kernels.len();
    }
    totals
}
