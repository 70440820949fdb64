//! Numbering metadata nodes (`!7`) and attribute groups (`#2`) in the order of their first use.
//!
//! This is the one part of printing that has to be done in order. It runs just ahead of the threads that print
//! functions, which read the numbers that it has given so far.

use std::sync::atomic::{AtomicU32, Ordering};

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::{in_printed_order, take_while};
use crate::ir::metadata::{Attachment, Location, Metadata, NodeId, NodeKind};
use crate::ir::{
    AttributeIndex, AttributeListId, AttributeSetId, Body, GlobalId, GlobalKind, MetadataOperand, Module, Op, Value,
    ValueKind,
};

/// The number of each id of a table, for one thread to fill while others read.
#[derive(Default)]
pub(super) struct SlotTable(Vec<AtomicU32>);

impl SlotTable {
    fn new(id_bound: usize) -> Self {
        SlotTable(std::iter::repeat_with(AtomicU32::default).take(id_bound).collect())
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<u32> {
        self.0.get(index)?.load(Ordering::Relaxed).checked_sub(1)
    }

    #[inline]
    fn set(&self, index: usize, slot: u32) {
        self.0[index].store(slot + 1, Ordering::Relaxed);
    }
}

/// The numbers of nodes and attribute groups.
#[derive(Default)]
pub(super) struct Slots {
    pub nodes: SlotTable,
    pub groups: SlotTable,
}

impl Slots {
    /// Room for all of a module's, with no number given yet.
    pub fn new(module: &Module) -> Self {
        Slots {
            nodes: SlotTable::new(module.nodes.id_bound()),
            groups: SlotTable::new(module.attributes.set_id_bound()),
        }
    }
}

/// What a metadata number stands for.
#[derive(Clone, Copy)]
pub(super) enum Numbered {
    Node(NodeId),
    /// An entry of a function's [`Body::locations`].
    Location(GlobalId, u32),
}

/// Gives out the numbers.
pub(super) struct Numberer<'a> {
    module: &'a Module,
    slots: &'a Slots,
    /// What each metadata number stands for.
    pub metadata: Vec<Numbered>,
    /// What each group number stands for.
    pub groups: Vec<AttributeSetId>,
    pending: Vec<NodeId>,
    /// Equal locations share a number, whether they are nodes or not. So that this map stays in the processor's cache,
    /// it holds only those of the present function until two functions are seen to have locations in one scope.
    locations: HashMap<Location, u32>,
    keeps_all_locations: bool,
    /// For each node, the last `generation` in which a location stood in it, or zero.
    scope_generations: Vec<u32>,
    /// Counts the times that `locations` was emptied, from one.
    generation: u32,
}

impl<'a> Numberer<'a> {
    /// Numbers what is used outside of functions, and the attributes of functions.
    pub fn new(module: &'a Module, slots: &'a Slots) -> Self {
        let mut numberer = Numberer {
            module,
            slots,
            metadata: Vec::new(),
            groups: Vec::new(),
            pending: Vec::new(),
            locations: HashMap::new(),
            keeps_all_locations: false,
            scope_generations: vec![0; module.nodes.id_bound()],
            generation: 1,
        };
        for (_, global, variable) in module.globals.variables() {
            numberer.add_attachments(global.attachments.iter().copied());
            numberer.add_group(variable.attributes);
        }
        for (_, global) in module.globals.iter() {
            match &global.kind {
                GlobalKind::IFunc { .. } => numberer.add_attachments(global.attachments.iter().copied()),
                GlobalKind::Function(function) => numberer.add_function_group(function.attributes),
                _ => {}
            }
        }
        module.named_metadata.iter().flat_map(|named| &named.operands).for_each(|&node| numberer.add(node));
        numberer
    }

    /// Numbers what a function uses, and appends to `location_slots` the number of each of its body's locations.
    pub fn add_function(&mut self, id: GlobalId, location_slots: &mut Vec<u32>) {
        const NOT_YET: u32 = u32::MAX;
        let global = &self.module.globals[id];
        self.forget_locations();
        self.add_attachments(global.attachments.iter().copied());
        let Some(body) = global.body() else { return };
        body.prefetch();
        let start = location_slots.len();
        location_slots.resize(start + body.locations.len(), NOT_YET);
        let location_slots = &mut location_slots[start..];
        let (mut attachments, mut records) = (&body.attachments[..], &body.debug_records[..]);
        for (index, instruction) in body.instructions.iter().enumerate() {
            for record in take_while(&mut records, |record| record.before.index() == index) {
                record.value.into_iter().for_each(|value| self.add_operand(body, value));
                self.add(record.variable);
                self.add(record.assign_id);
                record.address.into_iter().for_each(|value| self.add_operand(body, value));
                self.add(record.location);
                // Well-formed expressions get no number.
                self.add(record.expression);
                self.add(record.address_expression);
            }
            if let Op::Call(call) = instruction.op {
                self.add_function_group(call.attributes);
            }
            if !body.metadata_operands.is_empty() {
                body.operands(instruction).iter().for_each(|&operand| self.add_operand(body, operand));
            }
            if let Some(location) = instruction.location.map(|location| location.index())
                && location_slots[location] == NOT_YET
            {
                location_slots[location] =
                    self.add_location(&body.locations[location], Numbered::Location(id, location as u32));
            }
            let own = take_while(&mut attachments, |(owner, _)| owner.index() == index);
            if !own.is_empty() {
                self.add_attachments(own.iter().map(|(_, attachment)| *attachment));
            }
        }
    }

    fn add_function_group(&mut self, list: AttributeListId) {
        self.add_group(self.module.attributes.set_at(list, AttributeIndex::Function));
    }

    fn add_group(&mut self, set: AttributeSetId) {
        if set != AttributeSetId::EMPTY && self.slots.groups.get(set.index()).is_none() {
            self.slots.groups.set(set.index(), self.groups.len() as u32);
            self.groups.push(set);
        }
    }

    fn add_attachments(&mut self, attachments: impl Iterator<Item = Attachment>) {
        in_printed_order(self.module, attachments).iter().for_each(|attachment| self.add(attachment.node));
    }

    #[inline]
    fn add_operand(&mut self, body: &Body, operand: Value) {
        if let ValueKind::Metadata(index) = operand.kind()
            && let MetadataOperand::Metadata(metadata) = body.metadata_operands[index as usize]
        {
            self.add(metadata);
        }
    }

    #[inline]
    fn unnumbered(&self, metadata: Metadata) -> Option<NodeId> {
        metadata.as_node().filter(|id| self.slots.nodes.get(id.index()).is_none())
    }

    #[inline]
    fn add(&mut self, metadata: Metadata) {
        if let Some(id) = self.unnumbered(metadata) {
            self.add_graph(id);
        }
    }

    /// Numbers a node and then, depth first, its operands.
    fn add_graph(&mut self, root: NodeId) {
        self.pending.push(root);
        while let Some(id) = self.pending.pop() {
            if self.slots.nodes.get(id.index()).is_some() {
                continue;
            }
            let node = self.module.nodes.visit(id);
            if node.kind == NodeKind::Expression {
                continue;
            }
            let location = Location::from_node(node).filter(|_| !node.distinct);
            if let Some(slot) = location.and_then(|location| self.find_or_reserve(&location)) {
                self.slots.nodes.set(id.index(), slot);
                continue;
            }
            self.slots.nodes.set(id.index(), self.metadata.len() as u32);
            self.metadata.push(Numbered::Node(id));
            for &operand in node.operands().iter().rev() {
                if let Some(operand) = self.unnumbered(operand) {
                    self.module.nodes.prefetch(operand.into());
                    self.pending.push(operand);
                }
            }
        }
    }

    #[inline]
    fn add_location(&mut self, location: &Location, place: Numbered) -> u32 {
        self.find_or_reserve(location).unwrap_or_else(|| {
            let slot = self.metadata.len() as u32;
            self.metadata.push(place);
            self.add(location.scope);
            self.add(location.inlined_at);
            slot
        })
    }

    /// The number of an equal location. If there is none, the next number is taken to be this one's.
    #[inline]
    fn find_or_reserve(&mut self, location: &Location) -> Option<u32> {
        if !self.keeps_all_locations {
            let scope = if location.inlined_at.is_null() { location.scope } else { location.inlined_at };
            let last =
                scope.as_node().map(|id| std::mem::replace(&mut self.scope_generations[id.index()], self.generation));
            if last != Some(0) && last != Some(self.generation) {
                self.recall_all_locations();
            }
        }
        match self.locations.entry(*location) {
            Entry::Occupied(entry) => Some(*entry.get()),
            Entry::Vacant(entry) => {
                entry.insert(self.metadata.len() as u32);
                None
            }
        }
    }

    fn forget_locations(&mut self) {
        if !self.keeps_all_locations && !self.locations.is_empty() {
            // Emptying takes time in proportion to the capacity, which one huge function must not set for all.
            let wanted = self.locations.len().max(1024);
            self.locations.clear();
            self.locations.shrink_to(4 * wanted);
            self.generation += 1;
        }
    }

    #[cold]
    fn recall_all_locations(&mut self) {
        self.keeps_all_locations = true;
        let module = self.module;
        self.locations.extend(self.metadata.iter().zip(0..).filter_map(|(&numbered, slot)| {
            let location = match numbered {
                Numbered::Node(id) => {
                    Some(module.nodes.get(id)).filter(|node| !node.distinct).and_then(Location::from_node)
                }
                Numbered::Location(function, index) => Some(module.globals[function].body()?.locations[index as usize]),
            };
            Some((location?, slot))
        }));
    }
}
