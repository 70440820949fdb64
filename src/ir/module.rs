//! A module, and the loading of function bodies that are still in its input.

use std::sync::Arc;

use rayon::prelude::*;

use super::metadata::{Attachment, AttachmentKind, Metadata, NamedMetadata, Nodes};
use super::{
    Attributes, Body, Comdat, Constants, FunctionBody, Global, GlobalId, Globals, LlvmVersion, MAX_ENTRIES, ModuleHash,
    StringId, Strings, Summary, TypeId, Types, Value, ValueKind,
};
use crate::{Error, Result, bail};

/// Bodies differ much in size, so without a limit one thread is left with a long tail.
const BODIES_PER_TASK: usize = 64;

/// An LLVM module.
#[derive(Default)]
pub struct Module {
    /// What messages call the module: its file, or `lib.a(member.o)`.
    pub name: String,
    /// Who wrote the input, such as `LLVM22.1.8`. Text, and bitcode before LLVM 3.8, do not say.
    pub producer: Option<Vec<u8>>,
    pub source_filename: Vec<u8>,
    pub target_triple: Vec<u8>,
    pub data_layout: Vec<u8>,
    /// The module-level assembly. Unless it is empty, it ends with a newline.
    pub inline_asm: Vec<u8>,
    /// From LLVM 23: what parts of that assembly are to be assembled for, in order.
    pub assembly_properties: Vec<AssemblyProperties>,
    pub globals: Globals,
    /// Only those that a global is in are written.
    pub comdats: Vec<Comdat>,
    pub named_metadata: Vec<NamedMetadata>,
    /// The name of every [`AttachmentKind::Custom`] in use, in the order that the input introduced them.
    pub custom_attachment_kinds: Vec<StringId>,
    pub strings: Strings,
    pub types: Types,
    pub constants: Constants,
    pub attributes: Attributes,
    pub nodes: Nodes,
    /// What link-time optimization reads in place of the module.
    pub summary: Option<Summary>,
    /// The hash of the bitcode that the module was read from. A module that has one is written with one.
    pub hash: Option<ModuleHash>,
    /// The source of the bodies that are [`FunctionBody::Deferred`].
    pub materializer: Option<Arc<dyn Materializer>>,
    /// What reading had to drop or change, for the user to know.
    pub warnings: Vec<Error>,
}

/// The properties of some lines of [`Module::inline_asm`], such as `target_cpu`.
#[derive(Clone, Debug)]
pub struct AssemblyProperties {
    /// Where the lines are.
    pub range: std::ops::Range<usize>,
    /// The keys and values.
    pub pairs: Vec<[StringId; 2]>,
}

/// Decodes function bodies on demand.
pub trait Materializer: Send + Sync {
    /// Decodes the body and the attachments of a deferred function of `module`.
    ///
    /// Each call adds the function's own metadata to the module anew, so a body is asked for only once.
    fn materialize(&self, module: &Module, function: GlobalId) -> Result<(Body, Vec<Attachment>)>;

    /// Does what had to wait until every body was loaded.
    fn finish(&self, _module: &mut Module) -> Result<()> {
        Ok(())
    }
}

impl Module {
    /// The named metadata that lists the libraries of `#pragma comment(lib)`.
    pub const DEPENDENT_LIBRARIES: &[u8] = b"llvm.dependent-libraries";

    /// An empty module that keeps its strings in `strings`, which others may share.
    pub fn with_strings(strings: Strings) -> Self {
        Module { strings, ..Module::default() }
    }

    /// The type of a constant or a global. For the values of a function, see [`Body::type_of`].
    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Global(id) => self.globals[id].ty,
            ValueKind::Constant(id) => self.constants.get(id).ty,
            _ => TypeId::VOID,
        }
    }

    /// The LLVM that made the module, going by its producer, or where it has none by the clang that it names.
    pub fn release(&self) -> Option<LlvmVersion> {
        const CLANG: &[u8] = b"clang version ";
        let of_compiler = |&ident: &Metadata| {
            let text = &self.strings[self.nodes.resolve(ident)?.operands().first()?.as_string()?];
            let start = memchr::memmem::find(text, CLANG).filter(|_| !text.starts_with(b"Apple"))?;
            LlvmVersion::from_dotted(&text[start + CLANG.len()..])
        };
        match &self.producer {
            Some(producer) => LlvmVersion::of_producer(producer),
            None => self
                .named_metadata_operands(b"llvm.ident")
                .iter()
                .filter_map(of_compiler)
                .max()
                .filter(|&release| release >= LlvmVersion::OLDEST_WRITTEN),
        }
    }

    /// Appends lines of module-level assembly.
    pub fn append_assembly(&mut self, text: &[u8], properties: &[[StringId; 2]]) {
        let start = self.inline_asm.len();
        self.inline_asm.extend_from_slice(text);
        self.inline_asm.extend(self.inline_asm.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        let range = start..self.inline_asm.len();
        match self.assembly_properties.last_mut() {
            _ if properties.is_empty() || range.is_empty() => {}
            Some(last) if last.range.end == start && last.pairs == properties => last.range.end = range.end,
            _ => self.assembly_properties.push(AssemblyProperties { range, pairs: properties.to_vec() }),
        }
    }

    /// The module-level assembly in runs of lines, each with its properties.
    pub fn assembly_fragments(&self) -> Vec<(&[u8], &[[StringId; 2]])> {
        let (mut fragments, mut end) = (Vec::new(), 0);
        for AssemblyProperties { range, pairs } in &self.assembly_properties {
            fragments.extend([(&self.inline_asm[end..range.start], &[][..]), (&self.inline_asm[range.clone()], pairs)]);
            end = range.end;
        }
        fragments.push((&self.inline_asm[end..], &[]));
        fragments.retain(|fragment| !fragment.0.is_empty());
        fragments
    }

    /// The name of a global.
    #[inline]
    pub fn name_of(&self, id: GlobalId) -> &[u8] {
        &self.strings[self.globals[id].name]
    }

    /// The global with this name. It is a linear search: for many names, build a map.
    pub fn find_global(&self, name: &[u8]) -> Option<GlobalId> {
        let name = self.strings.find(name).filter(|name| !name.is_empty())?;
        self.globals.iter().find(|(_, global)| global.name == name).map(|(id, _)| id)
    }

    /// The operands of the named metadata `name`, of which a missing one has none.
    pub fn named_metadata_operands(&self, name: &[u8]) -> &[Metadata] {
        self.named_metadata.iter().find(|named| &self.strings[named.name] == name).map_or(&[], |named| &named.operands)
    }

    /// Orders attachment kinds as LLVM prints them.
    pub fn attachment_rank(&self, kind: AttachmentKind) -> usize {
        match kind {
            AttachmentKind::Fixed(kind) => kind as usize,
            AttachmentKind::Custom(name) => {
                let custom = &self.custom_attachment_kinds;
                super::metadata::FixedKind::ALL.len() + custom.iter().take_while(|&&other| other != name).count()
            }
        }
    }

    /// Loads the bodies of those of `functions` that are deferred, in parallel.
    pub fn materialize(&mut self, functions: &[GlobalId]) -> Result<()> {
        let Some(materializer) = self.materializer.clone() else { return Ok(()) };
        let is_deferred = |global: &Global| {
            global.as_function().is_some_and(|function| matches!(function.body, FunctionBody::Deferred))
        };
        let loaded: Vec<_> = functions
            .par_iter()
            .with_max_len(BODIES_PER_TASK)
            .filter(|&&id| is_deferred(&self.globals[id]))
            .map(|&id| {
                (id, materializer.materialize(self, id).map(|(body, attachments)| (Box::new(body), attachments)))
            })
            .collect();
        for (id, result) in loaded {
            let (body, attachments) = result.map_err(|error| error.in_file(&self.name))?;
            self.globals[id].attachments.extend(attachments);
            self.set_body(id, FunctionBody::Loaded(body));
        }
        self.check_size()
    }

    /// Loads every deferred body, and lets go of the input.
    pub fn materialize_all(&mut self) -> Result<()> {
        self.materialize(&self.globals.order.clone())?;
        let Some(materializer) = self.materializer.take() else { return Ok(()) };
        materializer.finish(self).map_err(|error| error.in_file(&self.name))
    }

    /// Runs `update` on every body that is in memory, in parallel, and returns its results in the functions' order.
    ///
    /// Meanwhile the module that `update` sees shows those bodies as deferred.
    pub fn update_bodies<T: Send>(&mut self, update: impl Fn(&Module, GlobalId, &mut Body) -> T + Sync) -> Vec<T> {
        let loaded: Vec<_> =
            self.globals.iter().filter(|(_, global)| global.body().is_some()).map(|(id, _)| id).collect();
        let mut bodies = Vec::with_capacity(loaded.len());
        for id in loaded {
            if let FunctionBody::Loaded(body) = self.set_body(id, FunctionBody::Deferred) {
                bodies.push((id, body));
            }
        }
        let results =
            bodies.par_iter_mut().with_max_len(BODIES_PER_TASK).map(|(id, body)| update(self, *id, body)).collect();
        for (id, body) in bodies {
            self.set_body(id, FunctionBody::Loaded(body));
        }
        results
    }

    /// Replaces the body of a function, and returns the old one.
    pub fn set_body(&mut self, function: GlobalId, body: FunctionBody) -> FunctionBody {
        let function = self.globals[function].as_function_mut();
        function.map(|function| std::mem::replace(&mut function.body, body)).unwrap_or_default()
    }

    /// Refuses a module that has outgrown its ids. Whatever fills a module from untrusted input ends with this.
    pub fn check_size(&self) -> Result<()> {
        let overflowed = [
            ("strings", self.strings.0.overflowed()),
            ("types", self.types.0.overflowed()),
            ("constants", self.constants.0.overflowed()),
            ("attributes", self.attributes.sets.overflowed() || self.attributes.lists.overflowed()),
            ("metadata nodes", self.nodes.overflowed()),
            ("globals", self.globals.id_bound() > MAX_ENTRIES),
        ];
        if let Some((what, _)) = overflowed.iter().find(|(_, overflowed)| *overflowed) {
            bail!("the module is too large: the limit is {MAX_ENTRIES} {what}, of less than 4 GiB each");
        }
        Ok(())
    }
}
