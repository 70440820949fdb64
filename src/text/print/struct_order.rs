//! Finding the identified structs that a module uses, in the order in which LLVM lists them.
//!
//! That is the order of first use. A search that skips what it has seen finds the rest in the same order as one that
//! does not, so runs of functions are searched independently, and their findings joined.

use rayon::prelude::*;

use crate::ir::metadata::{Metadata, MetadataKind, NodeId};
use crate::ir::{
    Attribute, AttributeListId, Body, ConstantKind, Global, GlobalKind, MetadataOperand, Module, Op, TypeId, TypeKind,
    Value, ValueKind,
};

/// The module's identified structs. It does not use the thread pool.
pub(super) fn find_serially(module: &Module) -> Vec<TypeId> {
    let mut finder = Finder::new(module, true);
    finder.visit_variables_and_aliases();
    module.globals.functions().for_each(|(_, function, _)| finder.visit_function(function));
    finder.visit_named_metadata();
    finder.found
}

/// The same as [`find_serially`], on all threads.
pub(super) fn find(module: &Module) -> Vec<TypeId> {
    if !(0..module.types.id_bound()).any(|index| is_identified(module, TypeId::new(index))) {
        return Vec::new();
    }
    let enters_nodes = any_node_holds_struct(module);
    let functions: Vec<_> = module.globals.functions().map(|(_, function, _)| function).collect();
    let runs: Vec<_> = functions.chunks(functions.len().div_ceil(4 * rayon::current_num_threads()).max(256)).collect();
    let search = |part: usize| {
        let mut finder = Finder::new(module, enters_nodes);
        match part.checked_sub(1).map(|run| runs.get(run)) {
            None => finder.visit_variables_and_aliases(),
            Some(Some(run)) => run.iter().for_each(|function| finder.visit_function(function)),
            Some(None) => finder.visit_named_metadata(),
        }
        finder.found
    };
    let mut found: Vec<_> = (0..runs.len() + 2).into_par_iter().flat_map_iter(search).collect();
    let mut seen = Seen::new(module.types.id_bound());
    found.retain(|ty| seen.insert(ty.index()));
    found
}

fn is_identified(module: &Module, ty: TypeId) -> bool {
    matches!(module.types.kind(ty), TypeKind::IdentifiedStruct { .. })
}

/// Few modules have a struct in their metadata. Ruling that out is much faster than a walk of the graph.
fn any_node_holds_struct(module: &Module) -> bool {
    const NODES_PER_TASK: usize = 1 << 16;
    let bound = module.nodes.id_bound();
    (0..bound.div_ceil(NODES_PER_TASK)).into_par_iter().any(|task| {
        let mut finder = Finder::new(module, false);
        for index in task * NODES_PER_TASK..bound.min((task + 1) * NODES_PER_TASK) {
            let operands = module.nodes.get(NodeId::new(index)).operands();
            operands.iter().filter_map(|operand| operand.as_constant()).for_each(|value| finder.visit_constant(value));
        }
        !finder.found.is_empty()
    })
}

/// A set of ids.
struct Seen(Vec<u64>);

impl Seen {
    fn new(id_bound: usize) -> Self {
        Seen(vec![0; id_bound.div_ceil(64)])
    }

    /// Whether `index` is new.
    #[inline]
    fn insert(&mut self, index: usize) -> bool {
        let (word, bit) = (&mut self.0[index / 64], 1 << (index % 64));
        let is_new = *word & bit == 0;
        if is_new {
            *word |= bit;
        }
        is_new
    }
}

struct Finder<'a> {
    module: &'a Module,
    found: Vec<TypeId>,
    types: Seen,
    constants: Seen,
    attribute_lists: Seen,
    /// Absent if no node needs to be looked into.
    nodes: Option<Seen>,
}

impl<'a> Finder<'a> {
    fn new(module: &'a Module, enters_nodes: bool) -> Self {
        Finder {
            module,
            found: Vec::new(),
            types: Seen::new(module.types.id_bound()),
            constants: Seen::new(module.constants.id_bound()),
            attribute_lists: Seen::new(module.attributes.list_id_bound()),
            nodes: enters_nodes.then(|| Seen::new(module.nodes.id_bound())),
        }
    }

    fn visit_variables_and_aliases(&mut self) {
        let kinds: [fn(&GlobalKind) -> bool; 3] = [
            |kind| matches!(kind, GlobalKind::Variable(_)),
            |kind| matches!(kind, GlobalKind::Alias { .. }),
            |kind| matches!(kind, GlobalKind::IFunc { .. }),
        ];
        for is_of_kind in kinds {
            for (_, global) in self.module.globals.iter().filter(|(_, global)| is_of_kind(&global.kind)) {
                self.visit_type(global.value_type);
                global.operands().for_each(|operand| self.visit_constant(operand));
            }
        }
    }

    fn visit_named_metadata(&mut self) {
        self.module.named_metadata.iter().flat_map(|named| &named.operands).for_each(|&node| self.visit_metadata(node));
    }

    fn visit_function(&mut self, global: &Global) {
        self.visit_type(global.value_type);
        self.visit_attributes(global.as_function().map(|function| function.attributes).unwrap_or_default());
        global.operands().for_each(|operand| self.visit_constant(operand));
        let Some(body) = global.body() else { return };
        body.prefetch();
        let mut attachments = if self.nodes.is_some() { &body.attachments[..] } else { &[] };
        let mut records = &body.debug_records[..];
        for (index, instruction) in body.instructions.iter().enumerate() {
            self.visit_type(instruction.ty);
            // LLVM holds the callee last.
            let (callee, operands) = body.operands(instruction).split_at(matches!(instruction.op, Op::Call(_)).into());
            operands.iter().for_each(|&operand| self.visit_operand(body, operand));
            callee.iter().for_each(|&operand| self.visit_operand(body, operand));
            match instruction.op {
                Op::GetElementPtr { source_type: ty } | Op::Alloca { allocated_type: ty, .. } => self.visit_type(ty),
                Op::Call(call) => self.visit_attributes(call.attributes),
                _ => {}
            }
            let own = super::take_while(&mut attachments, |(owner, _)| owner.index() == index);
            if !own.is_empty() {
                let sorted = super::in_printed_order(self.module, own.iter().map(|(_, attachment)| *attachment));
                sorted.iter().for_each(|attachment| self.visit_metadata(attachment.node));
            }
            for record in super::take_while(&mut records, |record| record.before.index() == index) {
                record.value.into_iter().chain(record.address).for_each(|value| self.visit_operand(body, value));
            }
        }
    }

    #[inline]
    fn visit_operand(&mut self, body: &Body, operand: Value) {
        match operand.kind() {
            ValueKind::Constant(_) => self.visit_constant(operand),
            ValueKind::Metadata(index) => match body.metadata_operands[index as usize] {
                MetadataOperand::Metadata(metadata) => self.visit_metadata(metadata),
                MetadataOperand::Local(_) => {}
                MetadataOperand::ArgList(values) => {
                    body.operand_pool[values.range()].iter().for_each(|&value| self.visit_constant(value));
                }
            },
            _ => {}
        }
    }

    #[inline]
    fn visit_attributes(&mut self, list: AttributeListId) {
        if self.attribute_lists.insert(list.index()) {
            let attributes = &self.module.attributes;
            for attribute in attributes.sets(list).iter().flat_map(|&set| attributes.get(set)) {
                if let Attribute::Type(_, ty) = *attribute {
                    self.visit_type(ty);
                }
            }
        }
    }

    fn visit_metadata(&mut self, root: Metadata) {
        if self.nodes.is_none() {
            return root.as_constant().into_iter().for_each(|value| self.visit_constant(value));
        }
        let mut pending = vec![root];
        while let Some(metadata) = pending.pop() {
            match metadata.kind() {
                MetadataKind::Node(id) if self.nodes.as_mut().is_some_and(|seen| seen.insert(id.index())) => {
                    pending.extend(self.module.nodes.get(id).operands().iter().rev());
                }
                MetadataKind::Constant(value) => self.visit_constant(value),
                _ => {}
            }
        }
    }

    #[inline]
    fn visit_constant(&mut self, value: Value) {
        if value.as_constant().is_some_and(|id| self.constants.insert(id.index())) {
            self.enter_constant(value);
        }
    }

    fn enter_constant(&mut self, value: Value) {
        let Some(constant) = self.module.constant(value) else { return };
        self.visit_type(constant.ty);
        if let ConstantKind::Expression { op: Op::GetElementPtr { source_type }, .. } = constant.kind {
            self.visit_type(source_type);
        }
        constant.operands.iter().for_each(|&operand| self.visit_constant(operand));
    }

    #[inline]
    fn visit_type(&mut self, ty: TypeId) {
        if self.types.insert(ty.index()) {
            self.enter_type(ty);
        }
    }

    /// A type counts as seen from the moment that its parent is entered, which decides the order among siblings.
    fn enter_type(&mut self, root: TypeId) {
        let mut pending = smallvec::SmallVec::<[_; 16]>::from_slice(&[root]);
        while let Some(ty) = pending.pop() {
            if is_identified(self.module, ty) {
                self.found.push(ty);
            }
            pending.extend(
                self.module.types.get(ty).parts.iter().rev().copied().filter(|part| self.types.insert(part.index())),
            );
        }
    }
}
