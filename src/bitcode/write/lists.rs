//! Lists that number their items in the order of first use.

use std::hash::Hash;

use hashbrown::HashMap;

/// Distinct items in the order of their first use.
pub(super) struct Listed<T> {
    pub items: Vec<T>,
    positions: HashMap<T, u32>,
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Listed { items: Vec::new(), positions: HashMap::new() }
    }
}

impl<T: Copy + Eq + Hash> Listed<T> {
    /// The position of `item`, which is added if it is new.
    pub fn add(&mut self, item: T) -> u64 {
        let new = || {
            self.items.push(item);
            self.items.len() as u32 - 1
        };
        (*self.positions.entry(item).or_insert_with(new)).into()
    }

    pub fn position(&self, item: T) -> u64 {
        self.positions[&item].into()
    }
}

/// Like [`Listed`], for items that have a dense index.
pub(super) struct Indexed<T> {
    pub items: Vec<T>,
    /// One more than each item's position, or zero.
    pub numbers: Vec<u32>,
}

impl<T> Indexed<T> {
    pub fn new(id_bound: usize) -> Self {
        Indexed { items: Vec::new(), numbers: vec![0; id_bound] }
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.numbers[index] != 0
    }

    #[inline]
    pub fn add(&mut self, index: usize, item: T) {
        if !self.contains(index) {
            self.items.push(item);
            self.numbers[index] = self.items.len() as u32;
        }
    }

    #[inline]
    pub fn position(&self, index: usize) -> u64 {
        u64::from(self.numbers[index]) - 1
    }
}
