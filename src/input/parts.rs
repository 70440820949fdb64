//! Finding the modules in a file: its own, those in its sections and members, or those of one target's images.

use rayon::prelude::*;

use super::{Image, Input, Member, ModuleSource, Nesting, OpenOptions, check_target, describe_targets};
use crate::container::object_file::{self, Role};
use crate::container::{Budget, FileKind, ImageFormat, Selector, Target};
use crate::{Error, Result, bail, bitcode};

/// What a linker takes or leaves as a whole: a file, or a member of an archive.
#[derive(Clone, Debug)]
pub struct Part {
    /// The file or the member.
    pub input: Input,
    /// Its place in its archive, if it is a member.
    pub member: Option<Member>,
    /// What it is.
    pub kind: PartKind,
    /// Its modules, in order.
    pub modules: Vec<ModuleSource>,
}

/// What a [`Part`] is, and so where its modules come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    /// Bitcode or text, or the device images that were asked for.
    Ir,
    /// A native object with the same code in `.llvm.lto`.
    FatLto,
    /// A native file with `.llvmbc`, which linkers do not use.
    EmbeddedBitcode,
    /// A native object, shared library or executable with no modules.
    Native,
    /// A file with nothing for the target that was asked for. It has no part in that target's link.
    OtherTarget,
    /// A member that is not code. It has no modules.
    Data,
}

impl Input {
    /// This file, or the members of this archive, each with its modules.
    #[doc(hidden)]
    pub fn parts(&self, options: &OpenOptions) -> Result<Vec<Part>> {
        let budget = Budget::for_file(self.bytes.len());
        let part = |input: &Input, member: Option<&Member>| {
            let is_data =
                input.kind() == FileKind::Other && member.is_some_and(|member| !member.name.ends_with(b".ll"));
            let found = match &options.offload_arch {
                _ if is_data => Ok((PartKind::Data, Vec::new())),
                Some(selector) => input.device_modules(selector, options, &budget),
                None => input.host_modules(options, &budget),
            };
            let (kind, modules) = found.map_err(|error| error.in_file(&input.name))?;
            Ok(Part { input: input.clone(), member: member.cloned(), kind, modules })
        };
        let parts: Vec<Result<Part>> = match self.kind() {
            FileKind::Archive => {
                self.members(options)?.par_iter().map(|member| part(&member.input, Some(member))).collect()
            }
            _ => vec![part(self, None)],
        };
        let parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
        // To pass over a file that was built for other targets would silently lose its kernels.
        if options.offload_arch.is_some() && parts.iter().all(|part| part.modules.is_empty()) {
            let images = self.images(options)?;
            if images.iter().any(|image| !image.is_registered) {
                return Err(self.lacks_modules(&images, options));
            }
        }
        Ok(parts)
    }

    /// The modules in this input, in order, of which there is at least one.
    ///
    /// Where there are only device images, and they have one target, that target need not be asked for.
    #[doc(hidden)]
    pub fn modules(&self, options: &OpenOptions) -> Result<Vec<ModuleSource>> {
        let modules: Vec<_> = self.parts(options)?.into_iter().flat_map(|part| part.modules).collect();
        if !modules.is_empty() {
            return Ok(modules);
        }
        let images = self.images(options)?;
        if options.offload_arch.is_some()
            || images.is_empty()
            || images.iter().any(|image| image.target != images[0].target)
        {
            return Err(self.lacks_modules(&images, options));
        }
        image_modules(&images, options, &Budget::for_file(self.bytes.len()))
    }

    /// Like [`Self::modules`], but unless a target was asked for, the modules of all device images follow the host's.
    #[doc(hidden)]
    pub fn all_modules(&self, options: &OpenOptions) -> Result<Vec<ModuleSource>> {
        if options.offload_arch.is_some() {
            return self.modules(options);
        }
        let mut modules: Vec<_> = self.parts(options)?.into_iter().flat_map(|part| part.modules).collect();
        let (budget, images) = (Budget::for_file(self.bytes.len()), self.images(options)?);
        for image in &images {
            modules.extend(image.modules(options, &budget)?);
        }
        if modules.is_empty() { Err(self.lacks_modules(&images, options)) } else { Ok(modules) }
    }

    /// Says why there are no modules to read, and what there is.
    fn lacks_modules(&self, images: &[Image], options: &OpenOptions) -> Error {
        let targets = describe_targets(images.iter().map(|image| &image.target));
        let has_ir = images.iter().any(|image| matches!(image.format, ImageFormat::Bitcode | ImageFormat::Text));
        let message = match &options.offload_arch {
            Some(selector) if images.is_empty() => format!("it has no device images, so none for {selector}"),
            Some(selector) if images.iter().all(|image| !selector.matches(&image.target)) => {
                format!("it has no image for {selector}, only for {targets}")
            }
            None if has_ir => format!("it has device images for {targets}; choose one with --offload-arch"),
            _ if !images.is_empty() => format!("it has no bitcode: its images for {targets} are compiled already"),
            _ if self.kind() == FileKind::Archive => "none of its members has bitcode".to_owned(),
            _ => "it has no bitcode; compile with -flto, -ffat-lto-objects or -fembed-bitcode".to_owned(),
        };
        Error::new(message).in_file(&self.name)
    }

    fn host_modules(&self, options: &OpenOptions, budget: &Budget) -> Result<(PartKind, Vec<ModuleSource>)> {
        if self.kind() != FileKind::Offload {
            return self.own_modules(options, budget);
        }
        let mut modules = Vec::new();
        for host in self.walk(options, budget, Nesting::Open, &mut |_| Ok(()))? {
            modules.extend(host.own_modules(options, budget)?.1);
        }
        Ok((if modules.is_empty() { PartKind::OtherTarget } else { PartKind::Ir }, modules))
    }

    /// The modules that this file is, or has in its sections.
    fn own_modules(&self, options: &OpenOptions, budget: &Budget) -> Result<(PartKind, Vec<ModuleSource>)> {
        match self.kind() {
            FileKind::Bitcode | FileKind::Other => return Ok((PartKind::Ir, self.bare_modules(options)?)),
            FileKind::Archive | FileKind::Offload => return Ok((PartKind::Data, Vec::new())),
            FileKind::Object => {}
        }
        let sections = object_file::sections(&self.bytes, budget)?;
        for (role, kind) in [(Role::FatLto, PartKind::FatLto), (Role::EmbeddedBitcode, PartKind::EmbeddedBitcode)] {
            let mut modules = Vec::new();
            for section in sections.iter().filter(|section| section.role == role) {
                // `-fembed-bitcode=marker` leaves only a zero, and a linker may put modules after it.
                let Some(start) = section.contents.iter().position(|&byte| byte != 0) else { continue };
                let bytes = section.contents.slice(start..);
                if !bitcode::read::is_bitcode(&bytes) {
                    bail!("its section {} does not start as bitcode does", crate::Escaped(&section.name));
                }
                modules.extend(Input::new(&self.name, bytes).bare_modules(options)?);
            }
            if !modules.is_empty() {
                return Ok((kind, modules));
            }
        }
        Ok((PartKind::Native, Vec::new()))
    }

    fn device_modules(
        &self,
        selector: &Selector,
        options: &OpenOptions,
        budget: &Budget,
    ) -> Result<(PartKind, Vec<ModuleSource>)> {
        let (mut chosen, mut has_images) = (Vec::new(), false);
        self.walk(options, budget, Nesting::Open, &mut |image| {
            has_images = true;
            chosen.extend(selector.matches(&image.target).then_some(image));
            Ok(())
        })?;
        if !has_images && self.is_device_code(selector, options)? {
            return self.own_modules(options, budget);
        }
        let mut targets: Vec<_> = chosen.iter().map(|image| &image.target).collect();
        targets.sort_by_key(|target| std::cmp::Reverse(target.features().count() + usize::from(!target.is_generic())));
        if targets.iter().any(|target| !target.is_compatible(targets[0])) {
            bail!("{selector} could mean any of its images for {}; choose one", describe_targets(targets));
        }
        let modules = image_modules(&chosen, options, budget)?;
        Ok((if modules.is_empty() { PartKind::OtherTarget } else { PartKind::Ir }, modules))
    }

    /// Whether a file with no images is for the device as it stands, as a device library is.
    fn is_device_code(&self, selector: &Selector, options: &OpenOptions) -> Result<bool> {
        if !matches!(self.kind(), FileKind::Bitcode | FileKind::Other) {
            return Ok(object_file::is_gpu_code(&self.bytes));
        }
        let Some(triple) = Target::triple_arch_of(&selector.0) else { return Ok(true) };
        let Some(source) = self.bare_modules(options)?.into_iter().next() else { return Ok(true) };
        let module = source.read_lazily()?;
        if !module.target_triple.is_empty() && !module.triple().is_gpu() {
            return Ok(false);
        }
        check_target(&module, &Target::new(triple, &selector.0)).map(|()| true)
    }
}

impl Image {
    fn modules(&self, options: &OpenOptions, budget: &Budget) -> Result<Vec<ModuleSource>> {
        if !matches!(self.format, ImageFormat::Bitcode | ImageFormat::Text | ImageFormat::Object) {
            return Ok(Vec::new());
        }
        Ok(self.to_input()?.own_modules(options, budget).map_err(|error| error.in_file(&self.name()))?.1)
    }
}

/// The modules of images, each of which must have one unless it is empty or linked already.
fn image_modules(images: &[Image], options: &OpenOptions, budget: &Budget) -> Result<Vec<ModuleSource>> {
    let mut modules = Vec::new();
    for image in images.iter().filter(|image| image.size() > 0) {
        let found = image.modules(options, budget)?;
        if found.is_empty() && (!image.is_registered || options.offload_arch.is_none()) {
            let message =
                format!("the image's format is {}, not bitcode; compile with -foffload-lto", image.format.name());
            return Err(Error::new(message).in_file(&image.name()));
        }
        modules.extend(found);
    }
    Ok(modules)
}
