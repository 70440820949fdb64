//! Making and taking apart the bundles of clang's old offload driver.

use bitweld_ir::container::bundle::{Bundle, Entry, Form, Id};
use bitweld_ir::container::compressed_bundle::{self, Settings};
use bitweld_ir::container::object_file::{self, Role};
use bitweld_ir::container::{Budget, Container, FileKind, OffloadKind, Pieces, archive, bundle, elf, offload_binary};
use bitweld_ir::input::{Image, Input, OpenOptions, Packing, describe_targets};
use bitweld_ir::{Error, Escaped, Result, bail};
use bytes::Bytes;

use super::{describe_kernels, names, packager};

/// The alignment that HIP's runtime wants for code objects.
pub const RUNTIME_ALIGNMENT: usize = 4096;

/// The files of a bundle that a runtime loads: an empty one for the host, and these images.
pub fn runtime_files(images: &[offload_binary::Entry]) -> Result<Vec<(Id, Bytes)>> {
    // Runtimes pass over the host's entry, and clang gives it this triple on every host.
    let host = Ok((Id::parse(b"host-x86_64-unknown-linux-gnu"), Bytes::new()));
    let devices = images.iter().map(|image| match OffloadKind::from_number(image.offload_kind) {
        kind @ (OffloadKind::Hip | OffloadKind::OpenMp) => {
            Ok((Id { kind: kind.name().to_owned(), target: image.target() }, image.image.clone()))
        }
        kind => bail!("a bundle's images are of the kind hip or openmp, not '{}'", kind.name()),
    });
    [host].into_iter().chain(devices).collect()
}

/// Parses the ID that a user gives for an entry.
pub fn parse_id(text: &str) -> Result<Id> {
    let id = Id::parse(text.as_bytes());
    if !["host", "openmp", "hip", "hipv4"].contains(&&*id.kind) || text.matches('-').count() < 3 {
        bail!(
            "expected KIND-TRIPLE[-TARGETID] with a kind of host, openmp, hip or hipv4, and found '{}'",
            Escaped(text.as_bytes())
        );
    }
    Ok(id)
}

/// Refuses IDs that a runtime could not choose between.
fn check_ids(ids: &[&Id]) -> Result<()> {
    fn feature_names(id: &Id) -> std::collections::BTreeSet<&str> {
        id.target.features().map(|feature| feature.trim_end_matches(['+', '-'])).collect()
    }
    let mut first_of_processor = hashbrown::HashMap::new();
    let mut seen = hashbrown::HashSet::new();
    for &id in ids {
        if !seen.insert((&id.kind, &id.target)) {
            bail!("{id} is given twice");
        }
        let first = *first_of_processor.entry(id.target.processor()).or_insert(id);
        if feature_names(first) != feature_names(id) {
            bail!("{first} and {id} cannot share a bundle: all IDs of one processor have to name the same features");
        }
    }
    Ok(())
}

/// Bundles files. With `into_object`, a host entry that is an object file takes the others as sections.
pub fn bundle(files: &[(Id, Bytes)], form: Form, into_object: bool, compression: Option<Settings>) -> Result<Pieces> {
    check_ids(&files.iter().map(|file| &file.0).collect::<Vec<_>>())?;
    let hosts: Vec<_> = files.iter().filter(|file| file.0.is_host()).collect();
    if hosts.len() > 1 || (hosts.is_empty() && files.iter().any(|file| file.0.offload_kind() != OffloadKind::Hip)) {
        bail!("expected one host target, and found {}", hosts.len());
    }
    if let [(_, host)] = hosts[..]
        && into_object
        && FileKind::of(host) == FileKind::Object
    {
        let mut editor = elf::Editor::new(host)?;
        for (id, contents) in files {
            let contents = if id.is_host() { Bytes::from_static(&[0]) } else { contents.clone() };
            editor.add_excluded(&[bundle::MAGIC, id.to_string().as_bytes()].concat(), contents);
        }
        return editor.finish();
    }
    let entries = files.iter().map(|(id, contents)| Entry { id: id.to_string().into(), contents: contents.clone() });
    let bundle = Bundle { form, entries: entries.collect() }.write();
    compression.map_or_else(|| Ok(bundle.clone()), |settings| compressed_bundle::write(&bundle, settings))
}

/// The entries that a file itself consists of. The host's entry of an object file has no contents.
fn entries(input: &Input, budget: &Budget) -> Result<Vec<Entry>> {
    let read = || match input.kind() {
        FileKind::Object => Ok(object_file::sections(&input.bytes, budget)?
            .iter()
            .filter_map(|section| section.bundle_entry())
            .collect()),
        FileKind::Offload => {
            let mut entries = Vec::new();
            for (_, container) in Container::read_all(&input.bytes)? {
                let containers = match container {
                    Container::CompressedBundle(bundle) => Container::read_all(&bundle.decompress(budget)?)?,
                    container => vec![(0..0, container)],
                };
                for (_, container) in containers {
                    if let Container::Bundle(bundle) = container {
                        entries.extend(bundle.entries);
                    }
                }
            }
            Ok(entries)
        }
        _ => Ok(Vec::new()),
    };
    read().map_err(|error: Error| error.in_file(&input.name))
}

/// The IDs in a bundle, or in the bundles that an archive, an executable or a shared library has. Each comes once.
pub fn list(input: &Input, options: &OpenOptions) -> Result<Vec<String>> {
    let (budget, mut ids) = (Budget::for_file(input.bytes.len()), Vec::new());
    for file in input.files(options)? {
        ids.extend(entries(&file, &budget)?.into_iter().map(|entry| Escaped(&entry.id).to_string()));
        if file.kind() == FileKind::Object {
            let sections = object_file::sections(&file.bytes, &budget).map_err(|error| error.in_file(&file.name))?;
            for section in sections.into_iter().filter(|section| section.role == Role::Registered) {
                let entries = entries(&Input::new(&file.name, section.contents), &budget)?;
                ids.extend(entries.into_iter().map(|entry| Escaped(&entry.id).to_string()));
            }
        }
    }
    let mut seen = hashbrown::HashSet::new();
    ids.retain(|id| seen.insert(id.clone()));
    if ids.is_empty() {
        let hint =
            if input.images(options)?.is_empty() { "" } else { "; `bitweld offload list` shows its other images" };
        return Err(Error::new(format!("it has no bundles{hint}")).in_file(&input.name));
    }
    Ok(ids)
}

/// How to take bundles apart.
#[derive(Clone, Copy, Debug)]
pub struct Unbundler<'a> {
    /// Gives an empty file for a target that has no entry, in place of an error.
    pub allow_missing: bool,
    /// Lets HIP's and OpenMP's entries stand for each other.
    pub hip_openmp_compatible: bool,
    /// Checks that the IDs of each archive member could share a bundle.
    pub check_members: bool,
    /// How to open inputs.
    pub open: &'a OpenOptions,
}

impl Unbundler<'_> {
    fn serves(&self, entry: &Id, wanted: &Id) -> bool {
        let is_interchangeable = |id: &Id| matches!(id.offload_kind(), OffloadKind::Hip | OffloadKind::OpenMp);
        let same_kind = entry.kind == wanted.kind
            || (entry.offload_kind(), wanted.offload_kind()) == (OffloadKind::Hip, OffloadKind::Hip)
            || (self.hip_openmp_compatible && is_interchangeable(entry) && is_interchangeable(wanted));
        same_kind && entry.target.covers(&wanted.target)
    }

    /// The file for each of `wanted`.
    pub fn unbundle(&self, input: &Input, wanted: &[Id], warnings: &mut Vec<Error>) -> Result<Vec<Pieces>> {
        let budget = Budget::for_file(input.bytes.len());
        let entries = entries(input, &budget)?;
        let file = |id: &Id| {
            if let Some((_, contents)) = self.find(input, &entries, id, &budget)? {
                return Ok(contents);
            }
            if !self.allow_missing {
                return Err(Self::missing(&entries, id).in_file(&input.name));
            }
            if id.is_host() {
                // An object's host code must not vanish because its triple is spelled another way.
                let host = entries.iter().map(|entry| Id::parse(&entry.id)).find(Id::is_host);
                let found = host.map(|host| self.find(input, &entries, &host, &budget)).transpose()?.flatten();
                let itself = if input.kind() == FileKind::Offload { Bytes::new() } else { input.bytes.clone() };
                return Ok(found.map_or_else(|| itself.into(), |found| found.1));
            }
            match self.loss(input, id)? {
                Some((error, Packing::OffloadBinary)) => return Err(error),
                loss => warnings.extend(loss.map(|loss| loss.0)),
            }
            Ok(Pieces::default())
        };
        wanted.iter().map(file).collect()
    }

    /// For each of `wanted`, an archive of its entries in the members of an archive.
    pub fn unbundle_archive(&self, input: &Input, wanted: &[Id], warnings: &mut Vec<Error>) -> Result<Vec<Pieces>> {
        if input.kind() != FileKind::Archive {
            return Err(Error::new("it is not an archive").in_file(&input.name));
        }
        let (budget, mut archives) = (Budget::for_file(input.bytes.len()), vec![Vec::new(); wanted.len()]);
        let mut all_entries = Vec::new();
        for member in input.files(self.open)? {
            let entries = entries(&member, &budget)?;
            if self.check_members {
                let ids: Vec<_> = entries.iter().map(|entry| Id::parse(&entry.id)).collect();
                check_ids(&ids.iter().collect::<Vec<_>>()).map_err(|error| error.in_file(&member.name))?;
            }
            for (id, members) in wanted.iter().zip(&mut archives) {
                let Some((found, contents)) = self.find(&member, &entries, id, &budget)? else {
                    warnings.extend(self.loss(&member, id)?.map(|loss| loss.0));
                    continue;
                };
                let extension = match found.target.processor() {
                    processor if processor.starts_with("gfx") => "bc",
                    processor if processor.starts_with("sm_") => "cubin",
                    _ => "o",
                };
                let stem = names::stem(&member.name);
                let name =
                    format!("{}.{extension}", names::safe_name(&format!("{stem}-{found}{stem}").replace(':', "_")));
                let image = Input::new(format!("{}:{}", member.name, found.target.name()), contents.join());
                members.push(packager::member(name, image, self.open)?);
            }
            all_entries.extend(entries.into_iter().map(|entry| Entry { contents: Bytes::new(), ..entry }));
        }
        match wanted.iter().zip(&archives).find(|(_, members)| members.is_empty() && !self.allow_missing) {
            Some((id, _)) => Err(Self::missing(&all_entries, id).in_file(&input.name)),
            None => archives.into_iter().map(archive::write).collect(),
        }
    }

    /// The entry that serves `wanted` best, with its contents.
    fn find(&self, input: &Input, entries: &[Entry], wanted: &Id, budget: &Budget) -> Result<Option<(Id, Pieces)>> {
        let ids = entries.iter().map(|entry| (Id::parse(&entry.id), entry));
        let serving: Vec<_> = ids.filter(|(id, _)| self.serves(id, wanted)).collect();
        let Some((id, entry)) = serving.iter().min_by_key(|(id, _)| id.target != wanted.target) else {
            return Ok(None);
        };
        let contents = || {
            if serving.iter().filter(|other| other.0 == *id).count() > 1 && !id.is_host() {
                bail!("it has several entries for {id}; `bitweld offload extract` takes out all of them");
            }
            if !id.is_host() || input.kind() != FileKind::Object {
                return Ok(entry.contents.clone().into());
            }
            let mut editor = elf::Editor::new(&input.bytes)?;
            let sections = object_file::sections(&input.bytes, budget)?;
            sections
                .iter()
                .filter(|section| section.role == Role::BundleEntry)
                .for_each(|section| editor.remove(section.index));
            editor.finish()
        };
        Ok(Some((id.clone(), contents().map_err(|error| error.in_file(&input.name))?)))
    }

    fn missing(entries: &[Entry], wanted: &Id) -> Error {
        let present = std::collections::BTreeSet::from_iter(entries.iter().map(|entry| Escaped(&entry.id).to_string()));
        match Vec::from_iter(present).join(", ") {
            present if present.is_empty() => Error::new(format!("it has no bundles, so none for {wanted}")),
            present => Error::new(format!("it has no entry for {wanted}, only {present}")),
        }
    }

    /// What a link loses by finding nothing for `wanted` in a file, and in what kind of container that is.
    fn loss(&self, input: &Input, wanted: &Id) -> Result<Option<(Error, Packing)>> {
        if wanted.is_host() {
            return Ok(None);
        }
        let mut images = input.images(self.open)?;
        images.retain(|image: &Image| !image.is_registered && image.kind == wanted.offload_kind());
        let Some(first) = images.first() else { return Ok(None) };
        let lost = describe_kernels(&images, self.open).unwrap_or_else(|| "device code".to_owned());
        let message = if first.packing == Packing::OffloadBinary {
            format!(
                "it was compiled for the new offload driver, so this link would lose its {lost}; \
                 link with --offload-new-driver, or compile it with --no-offload-new-driver"
            )
        } else {
            let (wanted, present) = (wanted.target.name(), describe_targets(images.iter().map(|image| &image.target)));
            format!("it has no image for {wanted}, only for {present}, so {wanted} will lack its {lost}")
        };
        Ok(Some((Error::new(message).in_file(&input.name), first.packing)))
    }
}
