//! A table keyed by name. All modules of a link share their strings, so a plain vector serves.

use std::marker::PhantomData;

use bitweld_ir::ir::{ComdatId, GlobalId, StringId};

/// What a [`ByName`] holds: a number below `u32::MAX`.
pub(crate) trait Index: Copy {
    fn from_index(index: usize) -> Self;
    fn to_index(self) -> usize;
}

macro_rules! indices {
    ($($id:ty),*) => {$(
        impl Index for $id {
            fn from_index(index: usize) -> Self {
                Self::new(index)
            }

            fn to_index(self) -> usize {
                self.index()
            }
        }
    )*};
}

indices!(GlobalId, ComdatId);

impl Index for usize {
    fn from_index(index: usize) -> Self {
        index
    }

    fn to_index(self) -> usize {
        self
    }
}

/// Maps strings to ids.
pub(crate) struct ByName<T>(Vec<u32>, PhantomData<T>);

impl<T> Default for ByName<T> {
    fn default() -> Self {
        ByName(Vec::new(), PhantomData)
    }
}

impl<T: Index> ByName<T> {
    #[inline]
    pub fn get(&self, name: StringId) -> Option<T> {
        self.0.get(name.index())?.checked_sub(1).map(|index| T::from_index(index as usize))
    }

    #[inline]
    pub fn insert(&mut self, name: StringId, value: T) {
        if name.index() >= self.0.len() {
            self.0.resize((name.index() + 1).next_multiple_of(1024), 0);
        }
        self.0[name.index()] = value.to_index() as u32 + 1;
    }

    /// Inserts `value` unless the name has one, and says whether it did.
    #[inline]
    pub fn insert_new(&mut self, name: StringId, value: T) -> bool {
        let is_new = self.get(name).is_none();
        if is_new {
            self.insert(name, value);
        }
        is_new
    }

    pub fn remove(&mut self, name: StringId) {
        if let Some(slot) = self.0.get_mut(name.index()) {
            *slot = 0;
        }
    }
}
