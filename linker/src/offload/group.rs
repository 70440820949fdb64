//! Sorting the device images of a link's inputs by the targets that they are linked for.

use std::collections::{BTreeMap, BTreeSet};

use bitweld_ir::container::{FileKind, OffloadKind, Target};
use bitweld_ir::input::{Image, Input, OpenOptions, describe_targets};
use bitweld_ir::{Error, Escaped, Result, bail};
use rayon::prelude::*;

use super::describe_kernels;

/// How many features the target IDs of one processor may name. Each doubles the targets to consider, and AMD has two.
const MAX_FEATURES: usize = 6;

/// An object or an archive on a link's command line.
#[derive(Clone, Debug)]
pub struct HostInput {
    /// The file.
    pub input: Input,
    /// `--whole-archive`: its members may bring targets of their own, as objects do.
    pub whole_archive: bool,
}

/// The images that are linked into one.
#[derive(Clone, Debug)]
pub struct Group {
    /// What the result is for.
    pub target: Target,
    /// In the order of the inputs.
    pub images: Vec<Image>,
}

impl Group {
    /// The programming models whose runtimes need the result.
    pub fn kinds(&self) -> BTreeSet<OffloadKind> {
        self.images.iter().map(|image| image.kind).filter(|&kind| kind != OffloadKind::None).collect()
    }
}

/// The result of [`group`].
#[derive(Debug, Default)]
pub struct Grouped {
    /// In the order of their targets.
    pub groups: Vec<Group>,
    /// For each object that lacks one of the targets, what that target loses.
    pub missing: Vec<Error>,
}

/// The images of one object or member.
struct File {
    images: Vec<Image>,
    is_optional: bool,
}

/// Groups the images of `inputs`, whose order does not matter to the grouping.
///
/// The targets are those of the objects, and those of archive members for which `is_wanted` holds.
pub fn group(inputs: &[HostInput], options: &OpenOptions, is_wanted: impl Fn(&Target) -> bool) -> Result<Grouped> {
    let files_of = |host: &HostInput| -> Result<Vec<File>> {
        let is_optional = host.input.kind() == FileKind::Archive && !host.whole_archive;
        let file = |file: &Input| {
            let mut images = file.images(options)?;
            images.retain(|image| !image.is_registered && image.size() > 0);
            Ok(File { images, is_optional })
        };
        host.input.files(options)?.iter().map(file).collect()
    };
    let files: Result<Vec<_>> = inputs.par_iter().map(files_of).collect::<Vec<_>>().into_iter().collect();
    let files: Vec<_> = files?.into_iter().flatten().filter(|file| !file.images.is_empty()).collect();
    let mut grouped = Grouped::default();
    for target in final_targets(&files, is_wanted)? {
        if options.offload_arch.as_ref().is_some_and(|selector| !selector.matches(&target)) {
            continue;
        }
        let mut images = Vec::new();
        for file in &files {
            let count = images.len();
            images.extend(file.images.iter().filter(|image| image.target.covers(&target)).cloned());
            let is_concerned =
                !file.is_optional || file.images.iter().any(|image| image.target.triple == target.triple);
            grouped.missing.extend((images.len() == count && is_concerned).then(|| missing(file, &target, options)));
        }
        grouped.groups.push(Group { target, images });
    }
    Ok(grouped)
}

fn missing(file: &File, target: &Target, options: &OpenOptions) -> Error {
    let present = describe_targets(file.images.iter().map(|image| &image.target));
    let lost = describe_kernels(&file.images, options).unwrap_or_else(|| "device code".to_owned());
    let name = target.name();
    Error::new(format!("there is no such image, only for {present}, so {name} will lack its {lost}"))
        .in_file(&format!("{}:{name}", file.images[0].file))
}

/// The most specific targets that the images can be linked for.
fn final_targets(files: &[File], is_wanted: impl Fn(&Target) -> bool) -> Result<Vec<Target>> {
    let mut families = BTreeMap::<_, (BTreeSet<&Target>, bool)>::new();
    for file in files {
        for Image { target, .. } in &file.images {
            let processor = if target.is_generic() { "" } else { target.processor() };
            let (targets, is_needed) = families.entry((&target.triple, processor)).or_default();
            targets.insert(target);
            *is_needed |= !file.is_optional || is_wanted(target);
        }
    }
    families.retain(|_, (_, is_needed)| *is_needed);
    let mut all = Vec::new();
    for (&(triple, processor), (targets, _)) in &families {
        if !processor.is_empty() {
            all.extend(combine_features(triple, processor, targets)?);
        } else if families.keys().filter(|key| key.0 == triple).count() == 1 {
            all.push(Target::new(triple, ""));
        }
    }
    Ok(all)
}

/// Each way to satisfy as many of one processor's targets as can be: `xnack+` and `sramecc-` give one with both.
fn combine_features(triple: &str, processor: &str, targets: &BTreeSet<&Target>) -> Result<Vec<Target>> {
    let features = || targets.iter().flat_map(|target| target.features());
    let names: BTreeSet<_> = features().map(|feature| feature.trim_end_matches(['+', '-'])).collect();
    if names.len() > MAX_FEATURES || features().any(|feature| !feature.ends_with(['+', '-'])) {
        bail!(
            "the target IDs of {} are not valid: {}",
            Escaped(processor.as_bytes()),
            describe_targets(targets.iter().copied())
        );
    }
    let with = |features: Vec<&str>| Target::new(triple, &[&[processor], &features[..]].concat().join(":"));
    let mut candidates = BTreeSet::new();
    for signs in 0..1u32 << names.len() {
        let signed = names
            .iter()
            .enumerate()
            .map(|(bit, name)| format!("{name}{}", if signs >> bit & 1 == 0 { '+' } else { '-' }));
        let signed: Vec<_> = signed.collect();
        let device = with(signed.iter().map(String::as_str).collect());
        let running: Vec<_> = targets.iter().filter(|target| target.covers(&device)).collect();
        let needed: BTreeSet<_> = running.iter().flat_map(|target| target.features()).collect();
        candidates.extend((!running.is_empty()).then(|| with(needed.into_iter().collect())));
    }
    let is_final = |target: &&Target| !candidates.iter().any(|other| other != *target && target.covers(other));
    Ok(candidates.iter().filter(is_final).cloned().collect())
}
