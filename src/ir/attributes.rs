//! Attributes, interned as sets, and the lists of sets that functions and calls carry.

use super::table::Table;
use super::{AttributeKind, StringId, Strings, TypeId, Value};

id_type! {
    /// The attributes of one place: a function, its result, a parameter or a variable.
    #[derive(Default)]
    AttributeSetId
}

id_type! {
    /// The attribute sets of a function or a call.
    #[derive(Default)]
    AttributeListId
}

impl AttributeSetId {
    pub const EMPTY: Self = Self(0);
}

impl AttributeListId {
    pub const EMPTY: Self = Self(0);
}

/// An attribute. The variant is the one that the kind's [shape](AttributeKind::shape) names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Flag(AttributeKind),
    /// The number is LLVM 22's own: bytes for alignments, and packed fields for `memory`, `captures`, `allocsize` and
    /// the like. `memory` is held without the version that bitcode puts in its top byte.
    Integer(AttributeKind, u64),
    Type(AttributeKind, TypeId),
    /// The lower and upper bound, as integer constants of one type.
    Range(AttributeKind, [Value; 2]),
    /// Pairs of lower and upper bounds, as little-endian `i64`s; see [`Attribute::range_list`].
    RangeList(AttributeKind, StringId),
    /// `"key"="value"`, or `"key"` if the value is empty.
    String {
        key: StringId,
        value: StringId,
    },
}

impl Attribute {
    /// The kind, which only a string attribute lacks.
    #[inline]
    pub fn kind(self) -> Option<AttributeKind> {
        match self {
            Self::Flag(kind)
            | Self::Integer(kind, _)
            | Self::Type(kind, _)
            | Self::Range(kind, _)
            | Self::RangeList(kind, _) => Some(kind),
            Self::String { .. } => None,
        }
    }

    pub fn range_list(strings: &Strings, kind: AttributeKind, ranges: &[[i64; 2]]) -> Self {
        let bytes: Vec<u8> = ranges.as_flattened().iter().flat_map(|bound| bound.to_le_bytes()).collect();
        Self::RangeList(kind, strings.intern(&bytes))
    }

    /// The ranges that [`Self::range_list`] packed.
    pub fn ranges(strings: &Strings, list: StringId) -> impl Iterator<Item = [i64; 2]> {
        strings[list].as_chunks::<8>().0.as_chunks::<2>().0.iter().map(|bounds| bounds.map(i64::from_le_bytes))
    }
}

/// The place of a set in a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttributeIndex {
    Function,
    Result,
    Parameter(usize),
}

impl AttributeIndex {
    /// Its position among [`Attributes::sets`].
    #[inline]
    pub const fn position(self) -> usize {
        match self {
            Self::Function => 0,
            Self::Result => 1,
            Self::Parameter(index) => index + 2,
        }
    }

    #[inline]
    pub const fn from_position(position: usize) -> Self {
        match position {
            0 => Self::Function,
            1 => Self::Result,
            _ => Self::Parameter(position - 2),
        }
    }
}

/// A module's attribute sets and lists.
pub struct Attributes {
    pub(super) sets: Table<(), Attribute>,
    pub(super) lists: Table<(), AttributeSetId>,
}

impl Default for Attributes {
    fn default() -> Self {
        let attributes = Attributes { sets: Table::default(), lists: Table::default() };
        attributes.sets.intern((), &[]);
        attributes.lists.intern((), &[]);
        attributes
    }
}

impl Attributes {
    /// Interns a set, after sorting `attributes` into LLVM's order. Of two with the same kind or key, the later counts.
    pub fn add_set(&self, strings: &Strings, attributes: &mut Vec<Attribute>) -> AttributeSetId {
        if attributes.is_empty() {
            return AttributeSetId::EMPTY;
        }
        let rank = |attribute: &Attribute| match *attribute {
            Attribute::String { key, .. } => (Some(&strings[key]), None),
            _ => (None, attribute.kind()),
        };
        attributes.reverse();
        attributes.sort_by_key(rank);
        attributes.dedup_by_key(|attribute| rank(attribute));
        AttributeSetId::new(self.sets.intern((), attributes))
    }

    /// Interns a list of the function's, the result's and each parameter's set.
    pub fn add_list(&self, sets: &[AttributeSetId]) -> AttributeListId {
        match sets.iter().rposition(|&set| set != AttributeSetId::EMPTY) {
            Some(last) => AttributeListId::new(self.lists.intern((), &sets[..=last])),
            None => AttributeListId::EMPTY,
        }
    }

    /// The attributes of a set, in the order of printing.
    #[inline]
    pub fn get(&self, set: AttributeSetId) -> &[Attribute] {
        self.sets.get(set.index()).expect("an attribute set of this module").1
    }

    /// The sets of a list by [`AttributeIndex::position`], without the empty ones at the end.
    #[inline]
    pub fn sets(&self, list: AttributeListId) -> &[AttributeSetId] {
        self.lists.get(list.index()).expect("an attribute list of this module").1
    }

    #[inline]
    pub fn set_at(&self, list: AttributeListId, index: AttributeIndex) -> AttributeSetId {
        self.sets(list).get(index.position()).copied().unwrap_or_default()
    }

    #[inline]
    pub fn find(&self, set: AttributeSetId, kind: AttributeKind) -> Option<Attribute> {
        self.get(set).iter().copied().find(|attribute| attribute.kind() == Some(kind))
    }

    #[inline]
    pub fn has(&self, list: AttributeListId, index: AttributeIndex, kind: AttributeKind) -> bool {
        self.find(self.set_at(list, index), kind).is_some()
    }

    /// The value of the string attribute `key`.
    pub fn find_string<'a>(&self, strings: &'a Strings, set: AttributeSetId, key: &[u8]) -> Option<&'a [u8]> {
        self.get(set).iter().find_map(|attribute| match *attribute {
            Attribute::String { key: found, value } if &strings[found] == key => Some(&strings[value]),
            _ => None,
        })
    }

    /// `list` with the set at `index` changed by `edit`.
    pub fn edit(
        &self,
        strings: &Strings,
        list: AttributeListId,
        index: AttributeIndex,
        edit: impl FnOnce(&mut Vec<Attribute>),
    ) -> AttributeListId {
        let mut attributes = self.get(self.set_at(list, index)).to_vec();
        edit(&mut attributes);
        let mut sets = self.sets(list).to_vec();
        sets.resize(sets.len().max(index.position() + 1), AttributeSetId::EMPTY);
        sets[index.position()] = self.add_set(strings, &mut attributes);
        self.add_list(&sets)
    }

    /// The size of a side table that has a place for every set.
    pub fn set_id_bound(&self) -> usize {
        self.sets.len()
    }

    /// The size of a side table that has a place for every list.
    pub fn list_id_bound(&self) -> usize {
        self.lists.len()
    }
}
