//! Interned byte strings: names, metadata strings, and the contents of data arrays. They need not be UTF-8.

use std::ops::Index;
use std::sync::Arc;

use rayon::prelude::*;

use super::table::Table;
use crate::Escaped;

id_type! {
    /// A string of a module. Equal strings have equal ids.
    #[derive(Default)]
    StringId
}

impl StringId {
    /// The empty string, which also stands for "no name", "no section" and the like.
    pub const EMPTY: Self = Self(0);

    /// Whether this is the empty string.
    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

/// A module's strings. Index it with a [`StringId`].
///
/// A clone is the same table. The inputs of a link share one, so that each name is hashed and stored only once; the
/// table may then hold far more than one module's strings.
#[derive(Clone)]
pub struct Strings(pub(super) Arc<Table<(), u8>>);

impl Default for Strings {
    fn default() -> Self {
        let strings = Strings(Arc::default());
        strings.intern(b"");
        strings
    }
}

impl Strings {
    /// The id of `bytes`, which are added if they are new.
    #[inline]
    pub fn intern(&self, bytes: &[u8]) -> StringId {
        StringId::new(self.0.intern((), bytes))
    }

    /// The id of each of `strings`. For many, this is faster than one by one.
    pub(crate) fn intern_all(&self, strings: &[&[u8]]) -> Vec<StringId> {
        const PER_TASK: usize = 1024;
        let mut ids = vec![StringId::EMPTY; strings.len()];
        ids.par_chunks_mut(PER_TASK).zip(strings.par_chunks(PER_TASK)).with_max_len(4).for_each(|(ids, strings)| {
            self.0.intern_all((), strings, |position, id| ids[position] = StringId::new(id));
        });
        ids
    }

    /// Starts to bring a string into the cache.
    #[inline]
    pub(crate) fn prefetch(&self, id: StringId) {
        self.0.prefetch(id.index());
    }

    /// The id of `bytes`, if the module has them.
    pub fn find(&self, bytes: &[u8]) -> Option<StringId> {
        self.0.find((), bytes).map(StringId::new)
    }

    /// The string as it is safe to put in a message.
    pub fn display(&self, id: StringId) -> Escaped<'_> {
        Escaped(&self[id])
    }

    /// Whether this is a clone of `other`, so that their ids mean the same.
    pub fn is_shared_with(&self, other: &Strings) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The size of a side table that has a place for every id.
    pub fn id_bound(&self) -> usize {
        self.0.len()
    }
}

impl Index<StringId> for Strings {
    type Output = [u8];

    #[inline]
    fn index(&self, id: StringId) -> &[u8] {
        self.0.get(id.index()).expect("a string of this module").1
    }
}
