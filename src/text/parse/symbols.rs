//! What the names and numbers of a text stand for. The tables are filled between the passes, and read during them.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use hashbrown::HashMap;

use super::findings::Findings;
use super::lexer::{Kind, Token};
use super::outline::Entity;
use crate::ir::metadata::NodeId;
use crate::ir::{AttributeSetId, BlockId, ComdatId, DataLayout, GlobalId, TypeId};

/// What a type, a global or a value is called.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Name<'a> {
    Text(Cow<'a, [u8]>),
    Number(u32),
}

impl<'a> Name<'a> {
    #[inline]
    pub fn of(token: &Token<'a>) -> Self {
        match token.kind {
            Kind::LocalNumber | Kind::GlobalNumber | Kind::LabelNumber => Name::Number(token.number as u32),
            _ => Name::Text(token.unescaped()),
        }
    }

    /// The name in the module, which is empty for a number.
    pub fn text(&self) -> &[u8] {
        if let Name::Text(text) = self { text } else { &[] }
    }
}

/// The blocks of a function by their labels. A function that does not parse has none.
pub(super) type Labels = Option<HashMap<Name<'static>, BlockId>>;

#[derive(Default)]
pub(super) struct Symbols<'a> {
    pub source: &'a [u8],
    pub allow_incomplete_ir: bool,
    pub layout: DataLayout,
    pub types: HashMap<Name<'a>, TypeId>,
    /// The opaque structs that stand in for the types that are not defined.
    pub unknown_types: Mutex<HashMap<Name<'static>, TypeId>>,
    pub comdats: HashMap<Cow<'a, [u8]>, ComdatId>,
    pub globals: HashMap<Name<'a>, GlobalId>,
    /// The intrinsics that are called without a declaration. One name can stand for several of them.
    pub intrinsics: HashMap<(Name<'a>, TypeId), GlobalId>,
    /// The text of each global, by its id.
    pub global_entities: &'a [Entity],
    /// The labels of each global, which are found when a `blockaddress` asks for one.
    pub labels: Vec<OnceLock<Box<Labels>>>,
    pub attribute_groups: HashMap<u32, AttributeSetId>,
    pub nodes: NodeNumbers,
    /// Stands in for every node that is not defined.
    pub unknown_node: OnceLock<NodeId>,
    pub findings: Mutex<Findings>,
}

impl Symbols<'_> {
    pub fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Name<'_> {
    pub fn into_owned(self) -> Name<'static> {
        match self {
            Name::Text(text) => Name::Text(Cow::Owned(text.into_owned())),
            Name::Number(number) => Name::Number(number),
        }
    }
}

/// The nodes that metadata numbers stand for. Their ids are in the order of the text.
#[derive(Default)]
pub(super) struct NodeNumbers {
    first: usize,
    /// How many nodes at the start have their position as their number. In what LLVM prints, that is all.
    in_order: usize,
    /// The positions of the others. Of two with one number, it has the first.
    positions: HashMap<u32, u32>,
}

impl NodeNumbers {
    /// The nodes with these numbers, whose ids start at `first`.
    pub fn new(first: NodeId, numbers: &[u32]) -> Self {
        let in_order = numbers.iter().zip(0..).take_while(|&(&number, position)| number == position).count();
        let others = numbers.iter().enumerate().skip(in_order).rev();
        let positions = others.map(|(position, &number)| (number, position as u32)).collect();
        NodeNumbers { first: first.index(), in_order, positions }
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<NodeId> {
        if number < self.in_order as u64 {
            return Some(self.at(number as usize));
        }
        self.positions.get(&(number as u32)).map(|&position| self.at(position as usize))
    }

    /// The node at a position among all that the text defines.
    #[inline]
    pub fn at(&self, position: usize) -> NodeId {
        NodeId::new(self.first + position)
    }
}
