//! Copying metadata nodes into the result, operands first, so that equal nodes of different inputs become one.

use bitweld_ir::ir::Module;
use bitweld_ir::ir::metadata::{Metadata, NamedMetadata, Node, NodeId, NodeInterner, NodeKind, NodeWriter};
use bitweld_ir::transform::keeps_attachments_as_declaration;
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::odr::member_key;
use super::place::Placement;
use super::plan::Role;
use super::values::Map;
use super::{Merger, Unit};

/// What the nodes of an input became.
#[derive(Default)]
pub(super) struct NodeMap(Vec<u32>);

const UNVISITED: u32 = 0;
/// A uniqued node whose operands are being copied.
const OPEN: u32 = 1;
/// Set beside an id for a node that is distinct or leads to one that is, so that no other input can have its equal.
const IS_PRIVATE: u32 = 1;

impl NodeMap {
    pub fn grow(&mut self, bound: usize) {
        self.0.resize(bound, UNVISITED);
    }

    #[inline]
    pub fn get(&self, id: NodeId) -> Option<NodeId> {
        (self.0[id.index()] >> 1).checked_sub(1).map(|index| NodeId::new(index as usize))
    }

    #[inline]
    pub fn insert(&mut self, id: NodeId, result: NodeId, is_private: bool) {
        self.0[id.index()] = (result.index() as u32 + 1) << 1 | u32::from(is_private);
    }
}

/// A uniqued node that waits for its operands.
struct Frame<'a> {
    id: NodeId,
    node: Node<'a>,
    /// How many operands are done.
    cursor: usize,
    /// What identifies it as a member of an ODR type.
    key: Option<[Metadata; 3]>,
}

struct Copier<'a> {
    source: &'a Module,
    result: &'a Module,
    writer: NodeWriter<'a>,
    interner: NodeInterner<'a>,
    map: &'a mut Map,
    members: &'a mut HashMap<[Metadata; 3], NodeId>,
    stack: Vec<Frame<'a>>,
    /// Distinct nodes that have their id and lack their contents.
    unfilled: Vec<(NodeId, NodeId)>,
}

impl Merger {
    /// Copies all nodes that the placed globals and the named metadata lead to, and the newly claimed ODR nodes.
    pub(super) fn translate_nodes(&mut self, unit: &mut Unit, placements: &[Placement], named: &[NamedMetadata]) {
        let (methods, types) = (self.odr.claim_methods(unit), self.odr.take_pending());
        let mut map = std::mem::take(&mut unit.map);
        let mut copier = Copier {
            source: &unit.module,
            result: &self.module,
            writer: self.module.nodes.writer(),
            interner: self.module.nodes.interner(),
            map: &mut map,
            members: &mut self.odr.members,
            stack: Vec::new(),
            unfilled: Vec::new(),
        };
        methods.into_iter().for_each(|id| copier.copy(id));
        for (id, result) in types {
            copier.unfilled.push((id, result));
            copier.fill_distinct();
        }
        for placement in placements {
            let global = &unit.module.globals[placement.source];
            if placement.role != Role::Declaration || keeps_attachments_as_declaration(global) {
                unit.nodes_used_by(placement.source).for_each(|id| copier.prefetch(id.into()));
                unit.nodes_used_by(placement.source).for_each(|id| copier.copy(id));
                copier.fill_distinct();
            }
        }
        named
            .iter()
            .flat_map(|list| &list.operands)
            .filter_map(|operand| operand.as_node())
            .for_each(|id| copier.copy(id));
        copier.fill_distinct();
        drop(copier);
        unit.map = map;
    }
}

impl<'a> Copier<'a> {
    /// Gives a node its id in the result.
    #[inline]
    fn copy(&mut self, id: NodeId) {
        if self.must_wait_for(id.into()) {
            self.close_frames();
        }
    }

    /// Starts to fetch what `operand` leads to, if it is yet to be copied.
    #[inline]
    fn prefetch(&self, operand: Metadata) {
        if operand.as_node().is_some_and(|id| self.map.nodes.0[id.index()] == UNVISITED) {
            self.source.nodes.prefetch(operand);
        }
    }

    fn fill_distinct(&mut self) {
        while let Some((id, result)) = self.unfilled.pop() {
            let node = self.source.nodes.get(id);
            node.operands().iter().filter_map(|operand| operand.as_node()).for_each(|operand| self.copy(operand));
            let mut copy = node.to_builder();
            copy.operands_mut().iter_mut().for_each(|operand| *operand = self.map.metadata(*operand));
            copy.distinct = true;
            self.writer.set(result, copy.node());
        }
    }

    /// Makes sure that `operand` has an id, unless it is a uniqued node that needs its operands first.
    #[inline]
    fn must_wait_for(&mut self, operand: Metadata) -> bool {
        operand.as_node().is_some_and(|id| self.map.nodes.0[id.index()] <= OPEN && self.open(id))
    }

    fn open(&mut self, id: NodeId) -> bool {
        let node = self.source.nodes.visit(id);
        if self.map.nodes.0[id.index()] == UNVISITED && !node.distinct {
            self.map.nodes.0[id.index()] = OPEN;
            if node.kind == NodeKind::Tuple {
                node.operands().iter().for_each(|&operand| self.prefetch(operand));
            }
            self.stack.push(Frame { id, node, cursor: 0, key: member_key(self.source, node) });
            return true;
        }
        // A node that is open is part of a cycle, which as in LLVM is not merged with any other.
        let result = self.result.nodes.reserve(1);
        self.map.nodes.insert(id, result, true);
        if node.distinct {
            self.unfilled.push((id, result));
        }
        false
    }

    fn close_frames(&mut self) {
        while let Some(&Frame { id, node, cursor, key }) = self.stack.last() {
            let depth = self.stack.len() - 1;
            if let Some(key) = key.filter(|_| cursor == 0) {
                if key.into_iter().any(|operand| self.must_wait_for(operand)) {
                    continue;
                }
                if let Some(&known) = self.members.get(&key.map(|operand| self.map.metadata(operand)))
                    && self.map.nodes.get(id).is_none()
                {
                    self.map.nodes.insert(id, known, false);
                    self.stack.pop();
                    continue;
                }
            }
            match node.operands()[cursor..].iter().position(|&operand| self.must_wait_for(operand)) {
                Some(offset) => self.stack[depth].cursor += offset + 1,
                None => {
                    self.stack.pop();
                    self.close(id, node, key);
                }
            }
        }
    }

    /// Stores a uniqued node whose operands have their ids.
    #[inline]
    fn close(&mut self, id: NodeId, node: Node<'a>, key: Option<[Metadata; 3]>) {
        let (mut copy, mut is_private) = (node.to_builder(), false);
        for operand in copy.operands_mut() {
            is_private |= operand.as_node().is_some_and(|operand| self.map.nodes.0[operand.index()] & IS_PRIVATE != 0);
            *operand = self.map.metadata(*operand);
        }
        let reserved = self.map.nodes.get(id);
        let own_id = || reserved.unwrap_or_else(|| self.result.nodes.reserve(1));
        let result = match key.map(|key| self.members.entry(key.map(|operand| self.map.metadata(operand)))) {
            Some(Entry::Occupied(known)) if reserved.is_none() => {
                return self.map.nodes.insert(id, *known.get(), false);
            }
            Some(Entry::Vacant(vacancy)) => *vacancy.insert(own_id()),
            None if reserved.is_none() && !is_private => {
                return self.map.nodes.insert(id, self.interner.add(copy.node()), false);
            }
            _ => own_id(),
        };
        copy.distinct = reserved.is_some() && copy.node().operands().contains(&result.into());
        self.writer.set(result, copy.node());
        self.map.nodes.insert(id, result, key.is_none());
    }
}
