//! Metadata nodes: their table, a view of one, and a builder for one.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::schema::{enumerator, fixed_point_type};
use super::{Field, Metadata, NodeId, NodeKind, Storage, dwarf};
use crate::ir::table::{Interner, Table, Writer};

/// A node as it is stored. Asking for a field of another kind of node gives null or zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node<'a> {
    pub kind: NodeKind,
    pub distinct: bool,
    /// The operands, and after them the words of the integers.
    words: &'a [u32],
}

impl<'a> Node<'a> {
    /// The node whose words are laid out as the [storage](Field::storage) of its kind's fields says.
    #[inline]
    pub(crate) fn from_words(kind: NodeKind, distinct: bool, words: &'a [u32]) -> Self {
        Node { kind, distinct, words }
    }

    /// Every reference that the node holds, in the order of LLVM's operands.
    #[inline]
    pub fn operands(self) -> &'a [Metadata] {
        bytemuck::cast_slice(&self.words[..self.kind.operand_count(self.words.len())])
    }

    /// The integer fields as they are stored, for comparing and hashing.
    #[inline]
    pub fn integer_words(self) -> &'a [u32] {
        &self.words[self.kind.operand_count(self.words.len())..]
    }

    #[inline]
    pub fn operand(self, field: &Field) -> Metadata {
        match field.storage {
            Storage::Operand(index) if field.kind == self.kind => bytemuck::cast(self.words[usize::from(index)]),
            _ => Metadata::NULL,
        }
    }

    /// An integer field. One of 32 bits or fewer is zero-extended, also if it is signed.
    #[inline]
    pub fn integer(self, field: &Field) -> u64 {
        let word = |from_end: u8| u64::from(self.words[self.words.len() - usize::from(from_end)]);
        match field.storage {
            Storage::Word(from_end) if field.kind == self.kind => word(from_end),
            Storage::TwoWords(from_end) if field.kind == self.kind => word(from_end) | word(from_end - 1) << 32,
            _ => 0,
        }
    }

    /// The elements of a `DIExpression`.
    #[inline]
    pub fn elements(self) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + Clone + 'a {
        let words = if self.kind == NodeKind::Expression { self.words } else { &[] };
        words.as_chunks().0.iter().map(|&[low, high]| u64::from(low) | u64::from(high) << 32)
    }

    /// The `scope:` of any kind of node that has one.
    #[inline]
    pub fn scope(self) -> Metadata {
        self.kind.schema().scope.map_or(Metadata::NULL, |field| self.operand(field))
    }

    /// The `file:` of any kind of node that has one.
    #[inline]
    pub fn file(self) -> Metadata {
        self.kind.schema().file.map_or(Metadata::NULL, |field| self.operand(field))
    }

    /// The `name:` of any kind of node that has one.
    #[inline]
    pub fn name(self) -> Metadata {
        self.kind.schema().name.map_or(Metadata::NULL, |field| self.operand(field))
    }

    /// The `tag:` of any kind of node that has one.
    #[inline]
    pub fn tag(self) -> Option<u64> {
        self.kind.schema().tag.map(|field| self.integer(field))
    }

    /// Whether the numbers of any width in an enumerator or a fixed-point type are signed.
    pub fn has_signed_integers(self) -> bool {
        match self.kind {
            NodeKind::Enumerator => self.integer(enumerator::IS_UNSIGNED) == 0,
            _ => self.integer(fixed_point_type::ENCODING) == dwarf::DW_ATE_signed_fixed,
        }
    }

    /// A copy to change.
    #[inline]
    pub fn to_builder(self) -> NodeBuilder {
        NodeBuilder { kind: self.kind, distinct: self.distinct, words: SmallVec::from_slice(self.words) }
    }
}

/// A node that is being made. It allocates only for long tuples.
#[derive(Clone, Debug)]
pub struct NodeBuilder {
    kind: NodeKind,
    pub distinct: bool,
    words: SmallVec<[u32; 32]>,
}

impl NodeBuilder {
    /// A uniqued node whose fields have their defaults.
    #[inline]
    pub fn new(kind: NodeKind) -> Self {
        NodeBuilder { kind, distinct: false, words: SmallVec::from_slice(kind.schema().default_words) }
    }

    /// `!{operands}`
    pub fn tuple(operands: &[Metadata]) -> Self {
        let words = SmallVec::from_slice(bytemuck::cast_slice(operands));
        NodeBuilder { kind: NodeKind::Tuple, distinct: false, words }
    }

    /// `!DIExpression(elements)`
    pub fn expression(elements: impl IntoIterator<Item = u64>) -> Self {
        let words = elements.into_iter().flat_map(|element| [element as u32, (element >> 32) as u32]).collect();
        NodeBuilder { kind: NodeKind::Expression, distinct: false, words }
    }

    /// Starts over as [`Self::new`] does, keeping the allocation.
    #[inline]
    pub fn reset(&mut self, kind: NodeKind) {
        (self.kind, self.distinct) = (kind, false);
        self.words.clear();
        self.words.extend_from_slice(kind.schema().default_words);
    }

    /// Adds an operand to a tuple or a `GenericDINode`.
    #[inline]
    pub fn push_operand(&mut self, operand: Metadata) {
        debug_assert!(self.kind.schema().has_operand_list);
        self.words.insert(self.kind.operand_count(self.words.len()), bytemuck::cast(operand));
    }

    #[inline]
    pub fn operands_mut(&mut self) -> &mut [Metadata] {
        let count = self.kind.operand_count(self.words.len());
        bytemuck::cast_slice_mut(&mut self.words[..count])
    }

    /// Sets a reference field of this kind of node.
    #[inline]
    pub fn set_operand(&mut self, field: &Field, operand: Metadata) {
        debug_assert!(field.kind == self.kind && field.is_operand());
        if let Storage::Operand(index) = field.storage {
            self.words[usize::from(index)] = bytemuck::cast(operand);
        }
    }

    /// Sets an integer field of this kind of node, to as many of the low bits of `value` as it holds.
    #[inline]
    pub fn set_integer(&mut self, field: &Field, value: u64) {
        debug_assert!(field.kind == self.kind && !field.is_operand());
        field.store(&mut self.words, value);
    }

    /// The node as it stands.
    #[inline]
    pub fn node(&self) -> Node<'_> {
        Node { kind: self.kind, distinct: self.distinct, words: &self.words }
    }
}

/// A module's metadata nodes.
#[derive(Default)]
pub struct Nodes(Table<(NodeKind, bool), u32>);

impl Nodes {
    /// The node `id`. One that is only reserved reads as `distinct !{}`.
    #[inline]
    pub fn get(&self, id: NodeId) -> Node<'_> {
        self.try_get(id).unwrap_or(Node { kind: NodeKind::Tuple, distinct: true, words: &[] })
    }

    /// [`Self::get`] for a walk that meets each node once. Walks mostly follow the order in which nodes were added,
    /// so this fetches a later one ahead.
    #[inline]
    pub fn visit(&self, id: NodeId) -> Node<'_> {
        const AHEAD: usize = 8;
        self.0.prefetch(id.index() + AHEAD);
        self.get(id)
    }

    /// Starts to bring `metadata` into the cache, if it is a node.
    #[inline]
    pub fn prefetch(&self, metadata: Metadata) {
        metadata.as_node().into_iter().for_each(|id| self.0.prefetch(id.index()));
    }

    /// The node `id`, unless it is only reserved.
    #[inline]
    pub fn try_get(&self, id: NodeId) -> Option<Node<'_>> {
        self.0.get(id.index()).map(|(&(kind, distinct), words)| Node { kind, distinct, words })
    }

    /// The node that `metadata` refers to, if it is one.
    #[inline]
    pub fn resolve(&self, metadata: Metadata) -> Option<Node<'_>> {
        metadata.as_node().map(|id| self.get(id))
    }

    /// The node that `metadata` refers to, if it is one of this kind.
    #[inline]
    pub fn resolve_as(&self, metadata: Metadata, kind: NodeKind) -> Option<Node<'_>> {
        self.resolve(metadata).filter(|node| node.kind == kind)
    }

    /// Adds a node. A uniqued one is shared with an equal one that was also added, but not with one that was `set`.
    #[inline]
    pub fn add(&self, node: Node<'_>) -> NodeId {
        if !node.distinct {
            return NodeId::new(self.0.intern((node.kind, false), node.words));
        }
        let id = self.reserve(1);
        self.writer().set(id, node);
        id
    }

    /// `!{operands}`, added.
    pub fn tuple(&self, operands: &[Metadata]) -> Metadata {
        self.add(Node { kind: NodeKind::Tuple, distinct: false, words: bytemuck::cast_slice(operands) }).into()
    }

    /// Hands out `count` consecutive ids for a [`NodeWriter`] to fill, and returns the first.
    #[inline]
    pub fn reserve(&self, count: usize) -> NodeId {
        NodeId::new(self.0.reserve(count).start)
    }

    /// A handle for filling or replacing nodes. Each thread takes its own, and keeps it for many nodes.
    pub fn writer(&self) -> NodeWriter<'_> {
        NodeWriter(self.0.writer())
    }

    /// A handle for adding many uniqued nodes. As long as it lives, [`Self::add`] waits.
    pub fn interner(&self) -> NodeInterner<'_> {
        NodeInterner(self.0.interner())
    }

    /// Replaces the operands of all nodes, in parallel, without looking for nodes that become equal.
    pub fn map_operands(&self, map: impl Fn(Metadata) -> Metadata + Sync) {
        let ids = (0..self.id_bound()).into_par_iter().with_min_len(1 << 12).map(NodeId::new);
        ids.for_each_init(
            || self.writer(),
            |writer, id| {
                let node = self.get(id);
                if node.operands().iter().any(|&operand| map(operand) != operand) {
                    let mut changed = node.to_builder();
                    changed.operands_mut().iter_mut().for_each(|operand| *operand = map(*operand));
                    writer.set(id, changed.node());
                }
            },
        );
    }

    /// Forgets a node that nothing refers to any more.
    pub fn remove(&self, id: NodeId) {
        self.0.clear(id.index());
    }

    /// The size of a side table that has a place for every id.
    pub fn id_bound(&self) -> usize {
        self.0.len()
    }

    pub(in crate::ir) fn overflowed(&self) -> bool {
        self.0.overflowed()
    }
}

/// Fills reserved nodes and replaces existing ones, without looking for equal nodes.
pub struct NodeWriter<'a>(Writer<'a, (NodeKind, bool), u32>);

impl NodeWriter<'_> {
    #[inline]
    pub fn set(&mut self, id: NodeId, node: Node<'_>) {
        self.0.set(id.index(), (node.kind, node.distinct), node.words);
    }
}

/// Adds uniqued nodes as [`Nodes::add`] does.
pub struct NodeInterner<'a>(Interner<'a, (NodeKind, bool), u32>);

impl NodeInterner<'_> {
    #[inline]
    pub fn add(&mut self, node: Node<'_>) -> NodeId {
        NodeId::new(self.0.intern((node.kind, false), node.words))
    }
}
