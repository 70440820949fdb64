//! Metadata: a graph of nodes over strings and constants.
//!
//! A node is a kind, its operands in LLVM's order, and its integers. [`schema`] says what they mean for each kind, so
//! whatever only walks or copies the graph never looks at the kind. The graph has cycles and chains as long as the
//! file: never recurse over it.
//!
//! Readers store nodes as they come, without looking for equal ones. `Module::unique_nodes` merges those.

mod attachment;
pub mod dwarf;
mod expression;
mod field;
mod flags;
mod node;
mod reach;
pub mod schema;
mod unique;

use std::fmt;

pub use attachment::{Attachment, AttachmentKind, FixedKind};
pub use expression::Operation;
pub use field::{Field, Shown, Slot, Storage, Syntax};
pub use flags::{FlagBehaviour, ModuleFlag};
pub use node::{Node, NodeBuilder, NodeInterner, NodeWriter, Nodes};
pub use schema::{NodeKind, Schema};
pub use unique::Identity;

use super::{ConstantId, GlobalId, StringId, Value, ValueKind};

id_type! {
    /// A metadata node of a module.
    NodeId
}

/// A reference to metadata, or none. [`Metadata::kind`] unpacks it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Metadata(u32);

/// What a [`Metadata`] refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataKind {
    Null,
    Node(NodeId),
    String(StringId),
    /// A constant or a global.
    Constant(Value),
}

const TAG_BITS: u32 = 3;
const NODE: u32 = 1;
const STRING: u32 = 2;
const CONSTANT: u32 = 3;
const GLOBAL: u32 = 4;

impl Metadata {
    pub const NULL: Self = Self(0);

    #[inline]
    const fn tagged(tag: u32, index: usize) -> Self {
        Self((index as u32) << TAG_BITS | tag)
    }

    /// A constant or a global as metadata. Any other value gives null.
    #[inline]
    pub const fn constant(value: Value) -> Self {
        match value.kind() {
            ValueKind::Constant(id) => Self::tagged(CONSTANT, id.index()),
            ValueKind::Global(id) => Self::tagged(GLOBAL, id.index()),
            _ => Self::NULL,
        }
    }

    #[inline]
    pub fn kind(self) -> MetadataKind {
        let index = (self.0 >> TAG_BITS) as usize;
        match self.0 & ((1 << TAG_BITS) - 1) {
            NODE => MetadataKind::Node(NodeId::new(index)),
            STRING => MetadataKind::String(StringId::new(index)),
            CONSTANT => MetadataKind::Constant(ConstantId::new(index).into()),
            GLOBAL => MetadataKind::Constant(GlobalId::new(index).into()),
            _ => MetadataKind::Null,
        }
    }

    /// The number of tables that [`Self::table_and_index`] tells apart.
    pub(crate) const TABLES: usize = 1 << TAG_BITS;

    /// Which table the reference is into, and where, so that a side table for all metadata needs no branch.
    #[inline]
    pub(crate) const fn table_and_index(self) -> (usize, usize) {
        (self.0 as usize % Self::TABLES, (self.0 >> TAG_BITS) as usize)
    }

    /// The size of each table of [`Self::table_and_index`].
    pub(crate) fn table_sizes(module: &super::Module) -> [usize; Self::TABLES] {
        let mut sizes = [1; Self::TABLES];
        sizes[NODE as usize] = module.nodes.id_bound();
        sizes[STRING as usize] = module.strings.id_bound();
        sizes[CONSTANT as usize] = module.constants.id_bound();
        sizes[GLOBAL as usize] = module.globals.id_bound();
        sizes
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    #[inline]
    pub fn as_node(self) -> Option<NodeId> {
        if let MetadataKind::Node(id) = self.kind() { Some(id) } else { None }
    }

    #[inline]
    pub fn as_string(self) -> Option<StringId> {
        if let MetadataKind::String(id) = self.kind() { Some(id) } else { None }
    }

    #[inline]
    pub fn as_constant(self) -> Option<Value> {
        if let MetadataKind::Constant(value) = self.kind() { Some(value) } else { None }
    }
}

impl From<NodeId> for Metadata {
    #[inline]
    fn from(id: NodeId) -> Self {
        Self::tagged(NODE, id.index())
    }
}

impl From<StringId> for Metadata {
    #[inline]
    fn from(id: StringId) -> Self {
        Self::tagged(STRING, id.index())
    }
}

impl fmt::Debug for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}

/// `!name = !{...}`
#[derive(Clone, Debug)]
pub struct NamedMetadata {
    pub name: StringId,
    /// Always nodes.
    pub operands: Vec<Metadata>,
}

/// The `!dbg` of an instruction. It means the uniqued `DILocation` node with the same fields, but costs far less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub line: u32,
    pub column: u16,
    pub is_implicit_code: bool,
    pub atom_rank: u8,
    pub scope: Metadata,
    pub inlined_at: Metadata,
    pub atom_group: u64,
}

impl Location {
    /// The fields of `node`, if it is a `DILocation`.
    #[inline]
    pub fn from_node(node: Node<'_>) -> Option<Self> {
        use schema::location;
        (node.kind == NodeKind::Location).then(|| Location {
            line: node.integer(location::LINE) as u32,
            column: node.integer(location::COLUMN) as u16,
            is_implicit_code: node.integer(location::IS_IMPLICIT_CODE) != 0,
            atom_rank: node.integer(location::ATOM_RANK) as u8,
            scope: node.operand(location::SCOPE),
            inlined_at: node.operand(location::INLINED_AT),
            atom_group: node.integer(location::ATOM_GROUP),
        })
    }

    /// The uniqued node that this stands for.
    #[inline]
    pub fn to_node(self) -> NodeBuilder {
        use schema::location;
        let mut node = NodeBuilder::new(NodeKind::Location);
        node.set_integer(location::LINE, self.line.into());
        node.set_integer(location::COLUMN, self.column.into());
        node.set_integer(location::IS_IMPLICIT_CODE, self.is_implicit_code.into());
        node.set_integer(location::ATOM_RANK, self.atom_rank.into());
        node.set_operand(location::SCOPE, self.scope);
        node.set_operand(location::INLINED_AT, self.inlined_at);
        node.set_integer(location::ATOM_GROUP, self.atom_group);
        node
    }
}
