//! Finding the device images in a file, through every container that they lie in.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::{Input, OpenOptions, embedded_sections};
use crate::container::object_file::{self, Role};
use crate::container::{
    self, Budget, Compressed, Container, FileKind, ImageFormat, OffloadKind, Target, archive, bundle,
};
use crate::ir::Strings;
use crate::{Escaped, Result};

/// The code of one compilation for one device.
#[derive(Clone, Debug)]
pub struct Image {
    /// The file that has it: a path, or `lib.a(member.o)`.
    pub file: String,
    /// The section that it is in, if the file has sections.
    pub section: Option<Bytes>,
    /// The kind of container that it is directly in.
    pub packing: Packing,
    /// Whether the file hands the image to its runtime as it is, so that no device link may take it.
    pub is_registered: bool,
    /// Its programming model.
    pub kind: OffloadKind,
    /// What it was compiled for.
    pub target: Target,
    /// Its format.
    pub format: ImageFormat,
    /// The keys and values of its offload binary.
    pub properties: Vec<(Bytes, Bytes)>,
    payload: Payload,
}

/// The kinds of container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Packing {
    /// An offload binary, as clang's new offload driver makes.
    OffloadBinary,
    /// A bundle, as the old driver makes.
    #[default]
    Bundle,
    /// A compressed bundle.
    CompressedBundle,
    /// NVIDIA's fat binary.
    Fatbin,
}

impl Packing {
    /// The kind's name in listings.
    pub fn name(self) -> &'static str {
        match self {
            Packing::OffloadBinary => "offload-binary",
            Packing::Bundle => "bundle",
            Packing::CompressedBundle => "compressed-bundle",
            Packing::Fatbin => "fatbin",
        }
    }
}

/// What to make of an image that is itself a container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// Give the images in it.
    Open,
    /// Give it as it is.
    Keep,
}

#[derive(Clone, Debug)]
enum Payload {
    Plain(Bytes),
    Compressed(Compressed),
}

impl Image {
    /// What messages call it: `lib.a(member.o):gfx90a`.
    pub fn name(&self) -> String {
        format!("{}:{}", self.file, self.target.name())
    }

    /// Its size in bytes, once decompressed.
    pub fn size(&self) -> u64 {
        match &self.payload {
            Payload::Plain(bytes) => bytes.len() as u64,
            Payload::Compressed(compressed) => compressed.size,
        }
    }

    /// The image as an input of its own. An entry of a fat binary is decompressed only now.
    pub fn to_input(&self) -> Result<Input> {
        let mut bytes = match &self.payload {
            Payload::Plain(bytes) => bytes.clone(),
            Payload::Compressed(compressed) => compressed.decompress().map_err(|error| error.in_file(&self.name()))?,
        };
        if (self.packing, self.format) == (Packing::Fatbin, ImageFormat::Ptx) {
            bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        }
        Ok(Input::new(self.name(), bytes))
    }
}

/// The distinct targets of `images`, as a list for a message.
pub fn describe_targets<'a>(targets: impl IntoIterator<Item = &'a Target>) -> String {
    let names: BTreeSet<_> = targets.into_iter().map(Target::name).collect();
    Vec::from_iter(names).join(", ")
}

impl Input {
    /// The device images in this input, in order.
    #[doc(hidden)]
    pub fn images(&self, options: &OpenOptions) -> Result<Vec<Image>> {
        let mut images = Vec::new();
        self.for_each_image(options, Nesting::Open, &mut |image| {
            images.push(image);
            Ok(())
        })?;
        Ok(images)
    }

    /// Visits the device images in order. Only one compressed bundle is in memory at a time, unless `visit` keeps more.
    #[doc(hidden)]
    pub fn for_each_image(
        &self,
        options: &OpenOptions,
        nesting: Nesting,
        visit: &mut dyn FnMut(Image) -> Result<()>,
    ) -> Result<()> {
        let budget = Budget::for_file(self.bytes.len());
        self.files(options)?.iter().try_for_each(|file| file.walk(options, &budget, nesting, visit).map(drop))
    }

    /// Visits the images of a file that is no archive, and returns the host's entries of the bundles that it is.
    pub(super) fn walk(
        &self,
        options: &OpenOptions,
        budget: &Budget,
        nesting: Nesting,
        visit: &mut dyn FnMut(Image) -> Result<()>,
    ) -> Result<Vec<Input>> {
        let mut walk = Walk { file: &self.name, options, budget, nesting, visit, hosts: Vec::new() };
        walk.host(&self.bytes, Site::default()).map_err(|error| error.in_file(&self.name))?;
        Ok(walk.hosts)
    }
}

struct Walk<'a> {
    file: &'a str,
    options: &'a OpenOptions,
    budget: &'a Budget,
    nesting: Nesting,
    visit: &'a mut dyn FnMut(Image) -> Result<()>,
    hosts: Vec<Input>,
}

/// What the surroundings say of the images within.
#[derive(Clone, Copy, Default)]
struct Site<'a> {
    depth: usize,
    section: Option<&'a Bytes>,
    is_registered: bool,
    is_compressed: bool,
    kind: Option<OffloadKind>,
}

impl Site<'_> {
    fn deeper(self) -> Result<Self> {
        container::check_depth(self.depth).map(|()| Site { depth: self.depth + 1, ..self })
    }
}

impl Walk<'_> {
    fn host(&mut self, bytes: &Bytes, site: Site<'_>) -> Result<()> {
        match FileKind::of(bytes) {
            FileKind::Offload => self.containers(bytes, site),
            FileKind::Archive => {
                let members = archive::members(bytes)?.into_iter().filter_map(|member| member.contents);
                members.into_iter().try_for_each(|member| self.host(&member, site.deeper()?))
            }
            FileKind::Object => object_file::sections(bytes, self.budget)?.iter().try_for_each(|section| {
                match (section.role, section.bundle_entry()) {
                    (Role::Offloading | Role::Registered, _) => {
                        self.section(&section.name, section.role, &section.contents, site)
                    }
                    (_, Some(entry)) if !bundle::Id::parse(&entry.id).is_host() => {
                        self.bundle_entry(entry, Site { section: Some(&section.name), ..site.deeper()? })
                    }
                    _ => Ok(()),
                }
            }),
            FileKind::Other if !may_embed_images(bytes) => Ok(()),
            FileKind::Bitcode | FileKind::Other => {
                for source in Input::new(self.file, bytes.clone()).bare_modules(self.options)? {
                    let module = source.read_symbols(Strings::default())?;
                    for section in embedded_sections(&module) {
                        let [name, contents] = [section.name, section.contents].map(Bytes::copy_from_slice);
                        self.section(&name, section.role, &contents, site)?;
                    }
                }
                Ok(())
            }
        }
    }

    fn section(&mut self, name: &Bytes, role: Role, contents: &Bytes, site: Site<'_>) -> Result<()> {
        let site = Site { section: Some(name), is_registered: site.is_registered || role == Role::Registered, ..site };
        self.containers(contents, site).map_err(|error| error.context(format_args!("in section {}", Escaped(name))))
    }

    fn containers(&mut self, bytes: &Bytes, site: Site<'_>) -> Result<()> {
        let site = site.deeper()?;
        for (_, container) in Container::read_all(bytes)? {
            match container {
                Container::CompressedBundle(bundle) => {
                    self.containers(&bundle.decompress(self.budget)?, Site { is_compressed: true, ..site })?;
                }
                Container::Bundle(bundle) => {
                    bundle.entries.into_iter().try_for_each(|entry| self.bundle_entry(entry, site))?
                }
                Container::OffloadBinary(entries) => {
                    for entry in entries {
                        let site = Site { kind: Some(OffloadKind::from_number(entry.offload_kind)), ..site };
                        let image = self.image(Packing::OffloadBinary, entry.target(), site);
                        let format = ImageFormat::from_number(entry.image_kind);
                        self.device(Image { format, properties: entry.strings, ..image }, entry.image, site)?;
                    }
                }
                Container::Fatbin(entries) => {
                    for entry in entries {
                        self.budget.spend(entry.compressed.as_ref().map_or(0, |compressed| compressed.size))?;
                        let site = Site { kind: site.kind.or(Some(OffloadKind::Cuda)), ..site };
                        let image = self.image(Packing::Fatbin, entry.target, site);
                        let payload = entry.compressed.map_or(Payload::Plain(entry.payload), Payload::Compressed);
                        (self.visit)(Image { format: entry.format, payload, ..image })?;
                    }
                }
            }
        }
        Ok(())
    }

    fn bundle_entry(&mut self, entry: bundle::Entry, site: Site<'_>) -> Result<()> {
        let id = bundle::Id::parse(&entry.id);
        if !id.is_host() {
            let packing = if site.is_compressed { Packing::CompressedBundle } else { Packing::Bundle };
            let site = Site { kind: Some(id.offload_kind()), ..site };
            return self.device(self.image(packing, id.target, site), entry.contents, site);
        }
        if site.section.is_none() && !entry.contents.is_empty() && FileKind::of(&entry.contents) != FileKind::Offload {
            self.hosts.push(Input::new(self.file, entry.contents.clone()));
        }
        self.host(&entry.contents, site)
    }

    /// An image that lacks its contents.
    fn image(&self, packing: Packing, target: Target, site: Site<'_>) -> Image {
        Image {
            file: self.file.to_owned(),
            section: site.section.cloned(),
            packing,
            is_registered: site.is_registered,
            kind: site.kind.unwrap_or(OffloadKind::None),
            target,
            format: ImageFormat::Unknown,
            properties: Vec::new(),
            payload: Payload::Plain(Bytes::new()),
        }
    }

    fn device(&mut self, mut image: Image, contents: Bytes, site: Site<'_>) -> Result<()> {
        match (self.nesting, FileKind::of(&contents)) {
            (Nesting::Open, FileKind::Offload) => self.containers(&contents, site),
            (Nesting::Open, FileKind::Archive) if !archive::is_thin(&contents) => {
                let members = archive::members(&contents)?.into_iter().filter_map(|member| member.contents);
                members.into_iter().try_for_each(|member| self.device(image.clone(), member, site.deeper()?))
            }
            _ => {
                // The contents know best: clang calls a cubin an object, and leaves linked images unlabelled.
                image.format = Some(ImageFormat::of(&contents))
                    .filter(|&found| found != ImageFormat::Unknown)
                    .unwrap_or(image.format);
                (self.visit)(Image { payload: Payload::Plain(contents), ..image })
            }
        }
    }
}

/// Whether text puts anything in a section of device images, which saves parsing most of it.
fn may_embed_images(text: &[u8]) -> bool {
    const KEYWORD: &[u8] = b"section \"";
    let mut names = memchr::memmem::find_iter(text, KEYWORD)
        .filter_map(|at| text[at + KEYWORD.len()..].split(|&byte| byte == b'"').next());
    names.any(|name| matches!(Role::of(name), Some(Role::Offloading | Role::Registered)))
}
