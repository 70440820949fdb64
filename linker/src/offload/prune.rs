//! Rewriting files without some of their device images. What loses nothing is copied as it is.

use bitweld_ir::container::archive::{self, NewMember};
use bitweld_ir::container::object_file::{self, Role};
use bitweld_ir::container::{
    self, Budget, Container, FileKind, Pieces, Selector, Target, bundle, compressed_bundle, elf, fatbin, offload_binary,
};
use bitweld_ir::input::{Input, Nesting, OpenOptions, describe_targets, embedded_sections};
use bitweld_ir::ir::metadata::Metadata;
use bitweld_ir::ir::{GlobalId, Module, TypeId, Value};
use bitweld_ir::output::{self, Format, WriteOptions};
use bitweld_ir::{Escaped, Result, bail};
use bytes::Bytes;
use hashbrown::HashSet;
use rayon::prelude::*;

/// `input` with only the images that one of `keep` chooses. Each of those has to choose some.
pub fn prune(input: &Input, options: &OpenOptions, keep: &[Selector]) -> Result<Pieces> {
    let mut targets = Vec::new();
    if !keep.is_empty() {
        input.for_each_image(options, Nesting::Open, &mut |image| {
            targets.push(image.target);
            Ok(())
        })?;
    }
    if let Some(selector) = keep.iter().find(|selector| !targets.iter().any(|target| selector.matches(target))) {
        return Err(super::no_match(Some(selector), &describe_targets(&targets)).in_file(&input.name));
    }
    let options = OpenOptions { offload_arch: None, ..options.clone() };
    let pruner = Pruner { keep, options: &options, budget: Budget::for_file(input.bytes.len()) };
    Ok(pruner.file(input, 0)?.unwrap_or_else(|| input.bytes.clone().into()))
}

/// Removes all device images from a host module, and says whether there were any.
pub fn remove_images(module: &mut Module) -> Result<bool> {
    let size = embedded_sections(module).map(|section| section.contents.len()).sum();
    Pruner { keep: &[], options: &OpenOptions::default(), budget: Budget::for_file(size) }.module(module, 0)
}

/// Its methods give `None` for what stays as it is.
struct Pruner<'a> {
    keep: &'a [Selector],
    options: &'a OpenOptions,
    budget: Budget,
}

impl Pruner<'_> {
    fn keeps(&self, target: &Target) -> bool {
        self.keep.iter().any(|selector| selector.matches(target))
    }

    fn file(&self, input: &Input, depth: usize) -> Result<Option<Pieces>> {
        let pruned = container::check_depth(depth).and_then(|()| match input.kind() {
            FileKind::Archive => self.archive(input, depth + 1),
            FileKind::Object => self.object(&input.bytes, depth),
            FileKind::Offload => self.containers(&input.bytes, Role::Offloading, depth),
            FileKind::Bitcode => self.host_module(input, Format::Bitcode, depth),
            FileKind::Other => self.host_module(input, Format::Text, depth),
        });
        pruned.map_err(|error| error.in_file(&input.name))
    }

    fn archive(&self, input: &Input, depth: usize) -> Result<Option<Pieces>> {
        let members = input.members(self.options)?;
        let pruned: Vec<_> = members.par_iter().map(|member| self.file(&member.input, depth)).collect();
        let pruned = pruned.into_iter().collect::<Result<Vec<_>>>()?;
        // A copy of a thin archive would not find its members from another folder.
        if pruned.iter().all(Option::is_none) && !archive::is_thin(&input.bytes) {
            return Ok(None);
        }
        if members.len() != archive::members(&input.bytes)?.len() {
            bail!("an archive with archives among its members cannot be rewritten");
        }
        let mut index = archive::index(&input.bytes)?;
        let members = members.into_iter().zip(pruned).map(|(member, pruned)| NewMember {
            name: member.name.slice_ref(member.name.rsplit(|&byte| byte == b'/').next().unwrap_or_default()),
            contents: pruned.unwrap_or_else(|| member.input.bytes.into()),
            symbols: index.remove(&member.offset).unwrap_or_default(),
        });
        archive::write(members.collect()).map(Some)
    }

    fn object(&self, bytes: &Bytes, depth: usize) -> Result<Option<Pieces>> {
        let mut changes = Vec::new();
        for section in object_file::sections(bytes, &self.budget)? {
            let pruned = match (section.role, section.bundle_entry()) {
                (_, Some(entry)) => {
                    let id = bundle::Id::parse(&entry.id);
                    Ok((!id.is_host() && !self.keeps(&id.target)).then(Pieces::default))
                }
                (Role::FatLto | Role::EmbeddedBitcode, _) if FileKind::of(&section.contents) == FileKind::Bitcode => {
                    self.host_module(&Input::new("", section.contents), Format::Bitcode, depth)
                }
                (Role::FatLto | Role::EmbeddedBitcode, _) => Ok(None),
                (role, _) => self.containers(&section.contents, role, depth),
            };
            let pruned =
                pruned.map_err(|error| error.context(format_args!("in section {}", Escaped(&section.name))))?;
            changes.extend(pruned.map(|contents| (section.index, contents)));
        }
        if changes.is_empty() {
            return Ok(None);
        }
        let mut editor = elf::Editor::new(bytes)?;
        for (index, contents) in changes {
            if contents.is_empty() { editor.remove(index) } else { editor.replace(index, contents) }
        }
        editor.finish().map(Some)
    }

    fn containers(&self, bytes: &Bytes, role: Role, depth: usize) -> Result<Option<Pieces>> {
        container::check_depth(depth)?;
        let (mut out, mut is_changed) = (Pieces::default(), false);
        for (range, container) in Container::read_all(bytes)? {
            let pruned = self.container(container, role, depth + 1)?;
            is_changed |= pruned.is_some();
            // The program points at each container that it registers, so those stay where they are.
            let start = if role == Role::Registered { range.start } else { out.len().next_multiple_of(8) };
            if out.len() > start {
                bail!("a compressed bundle would grow into the one after it");
            }
            out.pad_to(start);
            out.append(pruned.unwrap_or_else(|| bytes.slice(range).into()));
        }
        Ok(is_changed.then_some(out))
    }

    fn container(&self, container: Container, role: Role, depth: usize) -> Result<Option<Pieces>> {
        match container {
            Container::CompressedBundle(bundle) => {
                let pruned = self.containers(&bundle.decompress(&self.budget)?, role, depth)?;
                pruned.map(|pruned| compressed_bundle::write(&pruned, bundle.settings())).transpose()
            }
            Container::Fatbin(mut entries) => {
                let count = entries.len();
                entries.retain(|entry| self.keeps(&entry.target));
                Ok((entries.len() != count).then(|| fatbin::write(&entries)))
            }
            Container::OffloadBinary(mut entries) => {
                let count = entries.len();
                entries.retain(|entry| self.keeps(&entry.target()));
                let mut is_changed = entries.len() != count;
                for entry in entries.iter_mut().filter(|entry| FileKind::of(&entry.image) == FileKind::Offload) {
                    is_changed |= self.nested(&mut entry.image, depth)?;
                }
                if is_changed && role == Role::Registered {
                    bail!("linked OpenMP images cannot be removed, since the program's code points into them");
                }
                is_changed.then(|| offload_binary::write(&entries)).transpose()
            }
            Container::Bundle(mut bundle) => {
                let count = bundle.entries.len();
                let id = |entry: &bundle::Entry| bundle::Id::parse(&entry.id);
                bundle.entries.retain(|entry| id(entry).is_host() || self.keeps(&id(entry).target));
                let mut is_changed = bundle.entries.len() != count;
                for entry in &mut bundle.entries {
                    if id(entry).is_host() || FileKind::of(&entry.contents) == FileKind::Offload {
                        is_changed |= self.nested(&mut entry.contents, depth)?;
                    }
                }
                Ok(is_changed.then(|| bundle.write()))
            }
        }
    }

    fn nested(&self, contents: &mut Bytes, depth: usize) -> Result<bool> {
        if archive::is_thin(contents) {
            return Ok(false);
        }
        let pruned = self.file(&Input::new("an entry", contents.clone()), depth)?;
        Ok(pruned.map(|pruned| *contents = pruned.join()).is_some())
    }

    fn host_module(&self, input: &Input, format: Format, depth: usize) -> Result<Option<Pieces>> {
        if input.images(self.options)?.iter().all(|image| self.keeps(&image.target)) {
            return Ok(None);
        }
        let Ok([source]) = <[_; 1]>::try_from(input.modules(self.options)?) else {
            bail!("bitcode with several modules cannot be rewritten; `bitweld split` takes them apart");
        };
        let (mut module, mut bytes) = (source.read()?, Vec::new());
        self.module(&mut module, depth)?;
        output::write(&mut module, &WriteOptions { format, release: output::Release::Input }, &mut bytes)?;
        Ok(Some(Bytes::from(bytes).into()))
    }

    fn module(&self, module: &mut Module, depth: usize) -> Result<bool> {
        let mut changes = Vec::new();
        for section in embedded_sections(module) {
            let pruned = self.containers(&Bytes::copy_from_slice(section.contents), section.role, depth)?;
            changes.extend(pruned.map(|contents| (section.global, contents.join())));
        }
        for (id, contents) in &changes {
            set_bytes(module, *id, contents);
        }
        remove_variables(module, &changes.iter().filter(|change| change.1.is_empty()).map(|change| change.0).collect());
        Ok(!changes.is_empty())
    }
}

/// Makes a variable an array of these bytes.
pub(super) fn set_bytes(module: &mut Module, variable: GlobalId, bytes: &[u8]) {
    let ty = module.types.array(TypeId::I8, bytes.len() as u64);
    set_initializer(module, variable, ty, module.data(ty, bytes));
}

fn set_initializer(module: &mut Module, id: GlobalId, ty: TypeId, value: Value) {
    let global = &mut module.globals[id];
    global.value_type = ty;
    global.as_variable_mut().into_iter().for_each(|variable| variable.initializer = Some(value));
}

/// Removes emptied variables along with the two lists that clang enters them in, if it was clang that made them.
fn remove_variables(module: &mut Module, emptied: &HashSet<GlobalId>) {
    let removed: HashSet<Value> = emptied
        .iter()
        .filter(|&&id| module.name_of(id).starts_with(b"llvm.embedded.object"))
        .map(|&id| id.into())
        .collect();
    if removed.is_empty() {
        return;
    }
    module.globals.retain(|id, _| !removed.contains(&Value::from(id)));
    let (strings, nodes) = (&module.strings, &module.nodes);
    module.named_metadata.retain_mut(|named| {
        if &strings[named.name] != b"llvm.embedded.objects" {
            return true;
        }
        let variable = |entry: &Metadata| nodes.get(entry.as_node()?).operands().first()?.as_constant();
        named.operands.retain(|entry| variable(entry).is_none_or(|variable| !removed.contains(&variable)));
        !named.operands.is_empty()
    });
    let Some(list) = module.find_global(b"llvm.compiler.used") else { return };
    let members =
        module.globals[list].operands().filter_map(|value| module.constant(value)).flat_map(|array| array.operands);
    let kept: Vec<_> =
        members.copied().filter(|&member| !removed.contains(&module.strip_pointer_casts(member))).collect();
    match kept.first() {
        None => module.globals.retain(|id, _| id != list),
        Some(&first) => {
            let ty = module.types.array(module.type_of(first), kept.len() as u64);
            set_initializer(module, list, ty, module.aggregate(ty, &kept));
        }
    }
}
