//! Questions about the metadata graph that are answered without visiting nodes again and again.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::ir::Module;
use crate::ir::metadata::schema::{basic_type, composite_type, derived_type, fixed_point_type, location};
use crate::ir::metadata::schema::{string_type, subprogram, subrange_type};
use crate::ir::metadata::{Metadata, MetadataKind, Node, NodeId, NodeKind, dwarf};
use crate::verify::chains;

/// How many nodes a thread takes at least.
pub(super) const NODES_PER_TASK: usize = 8192;

/// The classes of the elements of a longer list are remembered.
const SHORT_LIST: usize = 64;

/// A set of classes of metadata. Each kind of node is a class, and these come after them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Classes(u64);

const NULL: u8 = NodeKind::ALL.len() as u8;
const STRING: u8 = NULL + 1;
const CONSTANT: u8 = NULL + 2;
/// A subprogram that is a definition. The class of its kind has only the declarations.
const DEFINITION: u8 = NULL + 3;
/// A composite type that is an enumeration. The class of its kind has only the others.
const ENUMERATION: u8 = NULL + 4;

impl Classes {
    pub const ANY: Self = Self(u64::MAX);
    pub const NULL: Self = Self(1 << NULL);
    pub const STRING: Self = Self(1 << STRING);
    pub const CONSTANT: Self = Self(1 << CONSTANT);
    pub const DEFINITION: Self = Self(1 << DEFINITION);
    pub const DECLARATION: Self = Self(1 << NodeKind::Subprogram as u8);
    pub const ENUMERATION: Self = Self(1 << ENUMERATION);
    pub const TUPLE: Self = Self::of(&[NodeKind::Tuple]);
    pub const LOCATION: Self = Self::of(&[NodeKind::Location]);
    pub const BLOCK: Self = Self::of(&[NodeKind::LexicalBlock, NodeKind::LexicalBlockFile]);
    pub const LOCAL_SCOPE: Self = Self::BLOCK.or(Self::of(&[NodeKind::Subprogram]));

    /// All nodes of these kinds.
    pub const fn of(mut kinds: &[NodeKind]) -> Self {
        let mut bits = 0;
        while let [kind, rest @ ..] = kinds {
            let special = match kind {
                NodeKind::Subprogram => Self::DEFINITION.0,
                NodeKind::CompositeType => Self::ENUMERATION.0,
                _ => 0,
            };
            (bits, kinds) = (bits | 1 << *kind as u8 | special, rest);
        }
        Self(bits)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline]
    pub const fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

pub(in crate::verify) struct Graph<'a> {
    module: &'a Module,
    /// The class of each node.
    classes: Vec<u8>,
    /// Where the chain through each node ends, with its bits inverted so that zero is "not known yet". Whichever thread
    /// finds an end finds the same one.
    ends: Vec<AtomicU32>,
    long_lists: Mutex<HashMap<NodeId, Classes>>,
}

impl<'a> Graph<'a> {
    pub fn new(module: &'a Module) -> Self {
        let class = |index| match module.nodes.get(NodeId::new(index)) {
            node if node.integer(subprogram::SP_FLAGS) & dwarf::DISPFlagDefinition != 0 => DEFINITION,
            node if node.integer(composite_type::TAG) == dwarf::DW_TAG_enumeration_type => ENUMERATION,
            node => node.kind as u8,
        };
        let count = module.nodes.id_bound();
        Graph {
            module,
            classes: (0..count).into_par_iter().with_min_len(NODES_PER_TASK).map(class).collect(),
            ends: std::iter::repeat_with(AtomicU32::default).take(count).collect(),
            long_lists: Mutex::default(),
        }
    }

    pub(super) fn node_count(&self) -> usize {
        self.classes.len()
    }

    #[inline]
    pub(super) fn class(&self, metadata: Metadata) -> Classes {
        Classes(
            1 << match metadata.kind() {
                MetadataKind::Node(id) => self.classes[id.index()],
                MetadataKind::Null => NULL,
                MetadataKind::String(_) => STRING,
                MetadataKind::Constant(_) => CONSTANT,
            },
        )
    }

    #[inline]
    pub(super) fn is(&self, metadata: Metadata, classes: Classes) -> bool {
        self.class(metadata).is_within(classes)
    }

    /// The classes of the operands of a node.
    #[inline]
    pub(super) fn element_classes(&self, list: NodeId) -> Classes {
        let elements = self.module.nodes.get(list).operands();
        let find = || elements.iter().fold(Classes(0), |classes, &element| classes.or(self.class(element)));
        if elements.len() <= SHORT_LIST {
            return find();
        }
        *self.long_lists.lock().unwrap_or_else(PoisonError::into_inner).entry(list).or_insert_with(find)
    }

    /// The subprogram that a local scope is in, or that a location is in after inlining. Anything else gives null.
    #[inline]
    pub(super) fn subprogram_of(&self, start: Metadata) -> Metadata {
        let outward = |node: Node<'_>| match node.operand(location::INLINED_AT) {
            Metadata::NULL => Some(node.scope()),
            call => Some(call),
        };
        let end = self.follow(start, Classes::BLOCK.or(Classes::LOCATION), outward);
        if self.is(end, Classes::LOCAL_SCOPE) { end } else { Metadata::NULL }
    }

    /// The size of a type in bits, which a derived type without one has from its base.
    pub(super) fn size_of(&self, ty: Metadata) -> Option<u64> {
        let own_size = |node: Node<'_>| {
            let fields = [derived_type::SIZE, composite_type::SIZE, basic_type::SIZE];
            let fields = fields.into_iter().chain([string_type::SIZE, subrange_type::SIZE, fixed_point_type::SIZE]);
            let size = fields.map(|field| node.operand(field)).find_map(Metadata::as_constant)?;
            self.module.as_u64(size).filter(|&bits| bits > 0)
        };
        let base = |node: Node<'_>| own_size(node).is_none().then(|| node.operand(derived_type::BASE_TYPE));
        own_size(self.module.nodes.resolve(self.follow(ty, Classes::of(&[NodeKind::DerivedType]), base))?)
    }

    /// Goes from node to `next` node, as long as those are among `links`. A cycle ends in null.
    ///
    /// A class of node may be a link in only one kind of chain.
    #[inline]
    fn follow(&self, start: Metadata, links: Classes, next: impl Fn(Node<'_>) -> Option<Metadata>) -> Metadata {
        let link = |metadata: Metadata| metadata.as_node().filter(|_| self.is(metadata, links));
        let known_end = |id: NodeId| {
            Some(self.ends[id.index()].load(Ordering::Relaxed))
                .filter(|&bits| bits != 0)
                .map(|bits| bytemuck::cast(!bits))
        };
        let Some(first) = link(start) else { return start };
        if let Some(end) = known_end(first) {
            return end;
        }
        let unknown_link = |metadata| link(metadata).filter(|&id| known_end(id).is_none());
        let last = chains::end_of(start, |metadata| next(self.module.nodes.get(unknown_link(metadata)?)));
        let end = last.map_or(Metadata::NULL, |last| link(last).and_then(known_end).unwrap_or(last));
        let mut current = Some(start);
        while let Some(id) = current.and_then(unknown_link) {
            self.ends[id.index()].store(!bytemuck::cast::<_, u32>(end), Ordering::Relaxed);
            current = next(self.module.nodes.get(id));
        }
        end
    }
}
