//! The numbers that records refer to everything by. They follow the order of first use, never that of ids.
//!
//! The module's values are its globals, then the constants that globals, metadata and other constants hold, and then
//! the constant operands that several functions use. Those come last, with the first one used at the very end, because
//! an instruction gives an operand by its distance, and what is used early tends to be used often.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::lists::{Indexed, Listed};
use super::placement::{Cells, Claimant, Reached, SharedMetadata, is_shared};
use super::uses::{Uses, note_kind};
use crate::ir::metadata::{AttachmentKind, FixedKind, Metadata};
use crate::ir::{
    Attribute, AttributeListId, AttributeSetId, Body, ConstantId, ConstantKind, FunctionBody, Global, GlobalId,
    GlobalKind, Module, Op, StringId, TypeId, Value, ValueKind,
};
use crate::{Result, bail};

/// The least work, in instructions, that is worth a task of its own.
const INSTRUCTIONS_PER_RUN: usize = 4096;
/// Each run has tables as long as those of the types and attributes.
const MAX_RUNS: usize = 256;

/// The synchronization scopes that every module has, by their numbers.
const FIXED_SCOPES: [&[u8]; 2] = [b"singlethread", b""];

/// A function with a body, and what goes into its block.
pub(super) struct Definition<'a> {
    pub id: GlobalId,
    pub body: &'a Body,
    /// Its run, and its parts of that run's lists.
    run: usize,
    pub leaves: Range<usize>,
    pub nodes: Range<usize>,
    pub constants: Range<usize>,
}

/// What belongs to one function alone.
pub(super) struct Locals<'a> {
    /// The strings and constants among its metadata.
    pub leaves: &'a [Metadata],
    pub nodes: &'a [Metadata],
    pub constants: &'a [ConstantId],
}

/// The numbers of a module.
pub(super) struct Numbering<'a> {
    module: &'a Module,
    pub types: Indexed<TypeId>,
    pub attribute_lists: Indexed<AttributeListId>,
    /// Each set, with its position in a list.
    pub attribute_groups: Listed<(usize, AttributeSetId)>,
    /// Variables, functions, aliases and ifuncs.
    pub globals: Indexed<GlobalId>,
    /// The constants that are not operands of instructions, each after those in it.
    pub inner_constants: Indexed<ConstantId>,
    pub shared_operands: Vec<ConstantId>,
    pub module_value_count: u32,
    /// More than the number of any value of any function.
    pub value_bound: u32,
    pub metadata: SharedMetadata<'a>,
    pub bundle_tags: Listed<&'a [u8]>,
    pub sync_scopes: Listed<&'a [u8]>,
    /// Whether each of [`FixedKind::ALL`] is used.
    pub fixed_kinds: Vec<bool>,
    custom_kinds: Listed<StringId>,
    pub functions: Vec<Definition<'a>>,
    /// The runs of `functions` that are encoded together.
    pub runs: Vec<Range<usize>>,
    locals: Vec<Reached>,
    /// For metadata, its number plus one, and for a constant operand its number. A function's own entries are filled
    /// in as it is written.
    pub cells: Cells,
}

impl<'a> Numbering<'a> {
    pub fn new(module: &'a Module) -> Result<Self> {
        let (globals, mut functions) = list_globals(module)?;
        let (runs, cells) = (split_into_runs(&functions), Cells::new(module));
        let mut metadata = SharedMetadata::new(module, &cells);
        let mut rest = functions.as_mut_slice();
        let mut parts: Vec<_> = runs.iter().filter_map(|run| rest.split_off_mut(..run.len())).collect();

        let scan = |(run, functions): (usize, &mut &mut [Definition<'a>])| {
            Uses::scan(module, &globals, Claimant::new(module, &cells, run), runs[run].start, functions)
        };
        let ((), mut uses): (_, Vec<_>) = rayon::join(
            || module_metadata_roots(module).for_each(|root| metadata.add(&cells, root)),
            || parts.par_iter_mut().with_max_len(1).enumerate().map(scan).collect(),
        );
        let split = |(run, (functions, uses)): (usize, (&mut [Definition<'a>], &mut Uses<'a>))| {
            take_locals(&cells, run, functions, &mut uses.reached)
        };
        let locals = parts.into_par_iter().zip(&mut uses).enumerate().map(split).collect();

        let mut numbers = Numbering {
            module,
            types: Indexed::new(module.types.id_bound()),
            attribute_lists: Indexed::new(module.attributes.list_id_bound() + module.attributes.set_id_bound()),
            attribute_groups: Listed::default(),
            globals,
            inner_constants: Indexed::new(module.constants.id_bound()),
            shared_operands: Vec::new(),
            module_value_count: 0,
            value_bound: 0,
            metadata,
            bundle_tags: Listed::default(),
            sync_scopes: Listed::default(),
            fixed_kinds: vec![false; FixedKind::ALL.len()],
            custom_kinds: Listed::default(),
            functions,
            runs,
            locals,
            cells,
        };
        module.custom_attachment_kinds.iter().for_each(|&name| _ = numbers.custom_kinds.add(name));
        numbers.add_uses(&uses)?;
        numbers.add_globals()?;
        numbers.add_constants(&uses)?;
        numbers.number_metadata();
        Ok(numbers)
    }

    fn add_uses(&mut self, uses: &[Uses<'a>]) -> Result<()> {
        for scope in FIXED_SCOPES {
            self.sync_scopes.add(scope);
        }
        for uses in uses {
            if uses.has_incomplete_record {
                bail!("a debug record lacks an operand, and bitcode cannot hold that");
            }
            uses.stray_global.into_iter().try_for_each(|id| self.add_constant(id.into()))?;
            uses.types.items.iter().for_each(|&ty| self.add_type(ty));
            uses.attribute_lists.items.iter().for_each(|&list| self.add_attributes(list));
            uses.bundle_tags.items.iter().for_each(|tag| _ = self.bundle_tags.add(tag));
            uses.sync_scopes.items.iter().for_each(|scope| _ = self.sync_scopes.add(scope));
            self.fixed_kinds.iter_mut().zip(&uses.fixed_kinds).for_each(|(all, used)| *all |= used);
            uses.reached.metadata.iter().for_each(|&root| self.metadata.add(&self.cells, root));
        }
        Ok(())
    }

    fn add_globals(&mut self) -> Result<()> {
        for (_, global) in self.module.globals.iter() {
            self.add_type(global.ty);
            self.add_type(global.value_type);
            self.add_attributes(attributes_of(self.module, global));
            global.operands().try_for_each(|operand| self.add_constant(operand))?;
            global.attachments.iter().for_each(|attachment| note_kind(&mut self.fixed_kinds, attachment.kind));
        }
        Ok(())
    }

    fn add_constants(&mut self, uses: &[Uses<'a>]) -> Result<()> {
        let in_metadata = self.locals.iter().flat_map(|locals| &locals.metadata).chain(&self.metadata.constants);
        for value in in_metadata.filter_map(|metadata| metadata.as_constant()).collect::<Vec<_>>() {
            self.add_constant(value)?;
        }
        let mut shared = Indexed::new(self.module.constants.id_bound());
        uses.iter().flat_map(|uses| &uses.reached.constants).for_each(|&id| shared.add(id.index(), id));
        let operands = self.locals.iter().flat_map(|locals| &locals.constants).chain(&shared.items);
        for id in operands.copied().collect::<Vec<_>>() {
            self.add_parts_of_constant(id)?;
        }

        self.shared_operands = shared.items;
        self.shared_operands.reverse();
        self.module_value_count = (self.globals.items.len() + self.inner_constants.items.len()) as u32;
        for &id in &self.shared_operands {
            self.cells.operand(id).store(self.module_value_count, Relaxed);
            self.module_value_count += 1;
        }
        let value_count = |function: &Definition<'_>| {
            let arguments = self.module.types.get(function.body.function_type).parts.len();
            arguments + function.constants.len() + function.body.instructions.len()
        };
        self.value_bound = self.module_value_count + self.functions.iter().map(value_count).max().unwrap_or(0) as u32;
        Ok(())
    }

    fn number_metadata(&mut self) {
        let SharedMetadata { strings, constants, nodes, .. } = &self.metadata;
        for (number, &metadata) in (1..).zip(strings.iter().chain(constants).chain(nodes)) {
            self.cells.metadata(metadata).store(number, Relaxed);
        }
    }

    fn add_type(&mut self, ty: TypeId) {
        if !self.types.contains(ty.index()) {
            self.module.types.get(ty).parts.iter().for_each(|&part| self.add_type(part));
            self.types.add(ty.index(), ty);
        }
    }

    fn add_attributes(&mut self, list: AttributeListId) {
        if list == AttributeListId::EMPTY || self.attribute_lists.contains(list.index()) {
            return;
        }
        self.attribute_lists.add(list.index(), list);
        for (position, &set) in self.module.attributes.sets(list).iter().enumerate() {
            if set != AttributeSetId::EMPTY {
                self.attribute_groups.add((position, set));
            }
            for attribute in self.module.attributes.get(set) {
                if let Attribute::Type(_, ty) = *attribute {
                    self.add_type(ty);
                }
            }
        }
    }

    fn add_constant(&mut self, value: Value) -> Result<()> {
        match value.kind() {
            ValueKind::Constant(id) if !self.inner_constants.contains(id.index()) => {
                self.add_parts_of_constant(id)?;
                self.inner_constants.add(id.index(), id);
            }
            ValueKind::Global(id) if !self.globals.contains(id.index()) => {
                bail!(
                    "@{} is used, but is not in the module",
                    self.module.strings.display(self.module.globals[id].name)
                )
            }
            _ => {}
        }
        Ok(())
    }

    fn add_parts_of_constant(&mut self, id: ConstantId) -> Result<()> {
        let constant = self.module.constants.get(id);
        self.add_type(constant.ty);
        match constant.kind {
            ConstantKind::Expression { op: Op::GetElementPtr { source_type }, .. } => self.add_type(source_type),
            ConstantKind::InlineAsm(asm) => self.add_type(asm.function_type),
            _ => {}
        }
        constant.operands.iter().try_for_each(|&operand| self.add_constant(operand))
    }
}

/// Looking numbers up.
impl Numbering<'_> {
    #[inline]
    pub fn ty(&self, ty: TypeId) -> u64 {
        self.types.position(ty.index())
    }

    /// The number of a list plus one, or zero for the empty one.
    #[inline]
    pub fn attributes(&self, list: AttributeListId) -> u64 {
        self.attribute_lists.numbers[list.index()].into()
    }

    /// The value number of a global.
    #[inline]
    pub fn global(&self, id: GlobalId) -> u64 {
        self.globals.position(id.index())
    }

    /// The value number of a global, or of a constant as anything but an instruction's operand.
    #[inline]
    pub fn constant(&self, value: Value) -> u64 {
        match value.kind() {
            ValueKind::Constant(id) => self.globals.items.len() as u64 + self.inner_constants.position(id.index()),
            ValueKind::Global(id) => self.global(id),
            _ => unreachable!("constants hold only constants"),
        }
    }

    /// The number of metadata plus one, or zero for null.
    #[inline]
    pub fn metadata_or_null(&self, metadata: Metadata) -> u64 {
        self.cells.metadata(metadata).load(Relaxed).into()
    }

    /// The number of metadata that is not null.
    #[inline]
    pub fn metadata(&self, metadata: Metadata) -> u64 {
        self.cells.metadata(metadata).load(Relaxed).wrapping_sub(1).into()
    }

    #[inline]
    pub fn attachment_kind(&self, kind: AttachmentKind) -> u64 {
        match kind {
            AttachmentKind::Fixed(kind) => kind.code(),
            AttachmentKind::Custom(name) => FixedKind::ALL.len() as u64 + self.custom_kinds.position(name),
        }
    }

    pub fn module_metadata_count(&self) -> u32 {
        (self.metadata.strings.len() + self.metadata.constants.len() + self.metadata.nodes.len()) as u32
    }

    pub fn locals(&self, function: &Definition<'_>) -> Locals<'_> {
        let run = &self.locals[function.run];
        Locals {
            leaves: &run.metadata[function.leaves.clone()],
            nodes: &run.nodes[function.nodes.clone()],
            constants: &run.constants[function.constants.clone()],
        }
    }

    /// Every constant that is written. Some come twice.
    pub fn all_constants(&self) -> impl Iterator<Item = ConstantId> {
        let locals = self.locals.iter().flat_map(|locals| &locals.constants);
        self.inner_constants.items.iter().chain(&self.shared_operands).chain(locals).copied()
    }
}

/// The attributes of a global. Bitcode holds those of a variable as a list that has only a function's.
pub(super) fn attributes_of(module: &Module, global: &Global) -> AttributeListId {
    match &global.kind {
        GlobalKind::Variable(variable) => module.attributes.add_list(&[variable.attributes]),
        GlobalKind::Function(function) => function.attributes,
        GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => AttributeListId::EMPTY,
    }
}

fn list_globals(module: &Module) -> Result<(Indexed<GlobalId>, Vec<Definition<'_>>)> {
    let (mut by_kind, mut functions): ([Vec<GlobalId>; 4], _) = (Default::default(), Vec::new());
    for (id, global) in module.globals.iter() {
        let kind = match &global.kind {
            GlobalKind::Variable(_) => 0,
            GlobalKind::Function(function) if matches!(function.body, FunctionBody::Deferred) => {
                bail!("the body of @{} has not been loaded", module.strings.display(global.name))
            }
            GlobalKind::Function(_) => 1,
            GlobalKind::Alias { .. } => 2,
            GlobalKind::IFunc { .. } => 3,
        };
        by_kind[kind].push(id);
        let definition = |body| Definition { id, body, run: 0, leaves: 0..0, nodes: 0..0, constants: 0..0 };
        functions.extend(global.body().map(definition));
    }
    let mut globals = Indexed::new(module.globals.id_bound());
    by_kind.into_iter().flatten().for_each(|id| globals.add(id.index(), id));
    Ok((globals, functions))
}

fn split_into_runs(functions: &[Definition<'_>]) -> Vec<Range<usize>> {
    let sizes: Vec<_> = functions.iter().map(|function| function.body.instructions.len()).collect();
    let least = INSTRUCTIONS_PER_RUN.max(sizes.iter().sum::<usize>() / MAX_RUNS);
    let (mut runs, mut start, mut size) = (Vec::new(), 0, 0);
    for (end, instructions) in (1..).zip(sizes) {
        size += instructions;
        if size >= least || end == functions.len() {
            runs.push(start..end);
            (start, size) = (end, 0);
        }
    }
    runs
}

/// The metadata that is held outside function blocks.
fn module_metadata_roots(module: &Module) -> impl Iterator<Item = Metadata> {
    let without_body = module.globals.iter().filter(|(_, global)| global.body().is_none());
    let attached = without_body.flat_map(|(_, global)| &global.attachments).map(|attachment| attachment.node);
    module.named_metadata.iter().flat_map(|named| &named.operands).copied().chain(attached)
}

/// Once all owners are known, takes out of `reached` what belongs to single functions, and leaves what is shared.
fn take_locals(cells: &Cells, run: usize, functions: &mut [Definition<'_>], reached: &mut Reached) -> Reached {
    let (all, mut locals, mut starts) = (std::mem::take(reached), Reached::default(), (0, 0, 0));
    for function in functions {
        let ends = (function.leaves.end, function.nodes.end, function.constants.end);
        let first = (locals.metadata.len(), locals.nodes.len(), locals.constants.len());
        for &metadata in &all.metadata[starts.0..ends.0] {
            if is_shared(cells.metadata(metadata)) {
                reached.metadata.push(metadata);
            } else if metadata.as_node().is_none() {
                locals.metadata.push(metadata);
            }
        }
        locals.nodes.extend(all.nodes[starts.1..ends.1].iter().filter(|&&node| !is_shared(cells.metadata(node))));
        for &id in &all.constants[starts.2..ends.2] {
            if is_shared(cells.operand(id)) { &mut *reached } else { &mut locals }.constants.push(id);
        }
        // Strings are numbered before all else, since nothing can refer forward to one.
        locals.metadata[first.0..].sort_by_key(|leaf| leaf.as_string().is_none());
        function.run = run;
        function.leaves = first.0..locals.metadata.len();
        function.nodes = first.1..locals.nodes.len();
        function.constants = first.2..locals.constants.len();
        starts = ends;
    }
    locals
}
