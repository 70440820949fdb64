//! The append-only, thread-safe table behind strings, types, constants, attributes and metadata.
//!
//! An entry is a fixed header and a run of items, stored side by side in an arena. Reading takes no lock. The
//! `unsafe` here rests on one invariant: **a slot is null or points to a fully written entry, in
//! an arena that is neither reset nor freed before the table is, and entries are never written again.**

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use bumpalo::Bump;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::MAX_ENTRIES;
use super::prefetch::{CACHE_LINE, prefetch};

/// Slots are kept in buckets that double in size, so that growing moves nothing.
const FIRST_BUCKET: usize = 32;
const BUCKETS: usize = (MAX_ENTRIES / FIRST_BUCKET).ilog2() as usize + 1;
const SHARDS: usize = 8;
/// How many of the entries that were last found again are found without a lock.
const RECENT: usize = 256;
/// Arenas grow in steps of this size. Doubling would leave much of the last step unused.
const ARENA_STEP: usize = 128 << 10;

/// The start of an entry. `len` items follow it.
#[repr(C)]
struct Entry<H, T> {
    header: H,
    len: u32,
    items: [T; 0],
}

type Slot<H, T> = AtomicPtr<Entry<H, T>>;
type Bucket<H, T> = OnceLock<Box<[Slot<H, T>]>>;

/// A part of the interning index. It is aligned so that two threads' locks do not share a cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<(HashTable<Indexed>, Arena)>);

/// Memory that stays where it is until the arena is dropped.
#[derive(Default)]
struct Arena {
    current: Bump,
    full: Vec<Bump>,
}

impl Arena {
    #[inline]
    fn allocate(&mut self, layout: Layout) -> *mut u8 {
        if self.current.chunk_capacity() < layout.size() + layout.align()
            && self.current.allocated_bytes() >= ARENA_STEP / 2
        {
            // Leaves room for the allocators' own headers within the step.
            let next = Bump::with_capacity((ARENA_STEP - 4096).max(layout.size()));
            self.full.push(std::mem::replace(&mut self.current, next));
        }
        self.current.alloc_layout(layout).as_ptr()
    }
}

/// The hash is kept so that growing the index does not visit the entries.
#[derive(Clone, Copy)]
struct Indexed {
    hash: u32,
    id: u32,
}

pub(super) struct Table<H, T> {
    buckets: [Bucket<H, T>; BUCKETS],
    shards: Box<[Shard; SHARDS]>,
    /// Each is a hash and an id, at the place that the hash gives.
    recent: Box<[AtomicU64; RECENT]>,
    len: Box<AtomicUsize>,
    /// The arenas of [`Writer`]s, while none is using them.
    idle_arenas: Mutex<Vec<Arena>>,
    hasher: DefaultHashBuilder,
    /// `AtomicPtr` would make the table `Send` and `Sync` whatever it holds.
    contents: PhantomData<(H, T)>,
}

impl<H, T> Default for Table<H, T> {
    fn default() -> Self {
        Table {
            buckets: [const { OnceLock::new() }; BUCKETS],
            shards: Box::default(),
            recent: Box::new([const { AtomicU64::new(u64::MAX) }; RECENT]),
            len: Box::default(),
            idle_arenas: Mutex::default(),
            hasher: DefaultHashBuilder::default(),
            contents: PhantomData,
        }
    }
}

/// No code that runs under these locks leaves its data half changed, so poisoning carries no information.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
fn bucket_and_offset(id: usize) -> (usize, usize) {
    let position = id + FIRST_BUCKET;
    let magnitude = position.ilog2();
    ((magnitude - FIRST_BUCKET.ilog2()) as usize, position ^ (1 << magnitude))
}

impl<H: Copy, T: Copy> Table<H, T> {
    /// One more than the highest id handed out.
    #[inline]
    pub fn len(&self) -> usize {
        self.len.load(Ordering::Relaxed).min(MAX_ENTRIES)
    }

    /// Whether more ids were asked for than exist, in which case the contents are wrong and must not be used.
    pub fn overflowed(&self) -> bool {
        self.len.load(Ordering::Relaxed) > MAX_ENTRIES
    }

    /// The entry `id`, unless it is only reserved.
    #[inline]
    pub fn get(&self, id: usize) -> Option<(&H, &[T])> {
        let entry = self.entry(id)?;
        if entry.is_null() {
            return None;
        }
        // SAFETY: by the invariant, `entry` is a written entry followed by `len` items, which lives unchanged for as
        // long as `self` is borrowed. The acquire load pairs with the release store in `store`.
        unsafe {
            let items = std::slice::from_raw_parts((&raw const (*entry).items).cast::<T>(), (*entry).len as usize);
            Some((&(*entry).header, items))
        }
    }

    #[inline]
    fn entry(&self, id: usize) -> Option<*mut Entry<H, T>> {
        let (bucket, offset) = bucket_and_offset(id);
        Some(self.buckets.get(bucket)?.get()?.get(offset)?.load(Ordering::Acquire))
    }

    /// Starts to bring the entry `id`, if there is one, into the cache.
    #[inline]
    pub fn prefetch(&self, id: usize) {
        let entry = self.entry(id).unwrap_or_default().cast::<u8>();
        prefetch(entry);
        prefetch(entry.wrapping_add(CACHE_LINE - 1));
    }

    /// Hands out `count` consecutive ids that have no entry yet. Past the limit, see [`Self::overflowed`].
    #[inline]
    pub fn reserve(&self, count: usize) -> Range<usize> {
        let count = count.min(MAX_ENTRIES);
        let start = self.len.fetch_add(count, Ordering::Relaxed).min(MAX_ENTRIES - count);
        start..start + count
    }

    /// A handle that stores entries without taking a lock for each.
    pub fn writer(&self) -> Writer<'_, H, T> {
        Writer { table: self, arena: lock(&self.idle_arenas).pop().unwrap_or_default() }
    }

    /// A handle that interns entries without taking a lock for each. It holds all locks of the index instead.
    pub fn interner(&self) -> Interner<'_, H, T> {
        Interner { table: self, shards: self.shards.each_ref().map(|shard| lock(&shard.0)) }
    }

    /// Makes `id` reserved again.
    pub fn clear(&self, id: usize) {
        self.slot(id).store(std::ptr::null_mut(), Ordering::Release);
    }

    #[inline]
    fn slot(&self, id: usize) -> &Slot<H, T> {
        let (bucket, offset) = bucket_and_offset(id);
        // SAFETY: all zero bits are a valid `AtomicPtr`, the null one.
        let empty = || unsafe { Box::new_zeroed_slice(FIRST_BUCKET << bucket).assume_init() };
        &self.buckets[bucket].get_or_init(empty)[offset]
    }

    /// `arena` must be one that the table will own until it is dropped.
    #[inline]
    fn store(&self, arena: &mut Arena, id: usize, header: H, items: &[T]) {
        let Ok(len) = u32::try_from(items.len()) else {
            self.reserve(MAX_ENTRIES);
            return self.store(arena, id, header, &[]);
        };
        let size = size_of::<Entry<H, T>>() + size_of_val(items);
        let layout = Layout::from_size_align(size, align_of::<Entry<H, T>>()).expect("the items are already in memory");
        let entry = arena.allocate(layout).cast::<Entry<H, T>>();
        // SAFETY: the allocation is fresh, aligned for the entry, and has room for it and for the items after it.
        unsafe {
            entry.write(Entry { header, len, items: [] });
            (&raw mut (*entry).items).cast::<T>().copy_from_nonoverlapping(items.as_ptr(), items.len());
        }
        self.slot(id).store(entry, Ordering::Release);
    }
}

impl<H: Copy + Eq + Hash, T: Copy + Eq + Hash> Table<H, T> {
    /// The id of the interned entry with these contents, which is added if there is none.
    #[inline]
    pub fn intern(&self, header: H, items: &[T]) -> usize {
        let (shard, hash) = self.shard_and_hash(header, items);
        let recent = &self.recent[hash as usize % RECENT];
        let last = recent.load(Ordering::Relaxed);
        if (last >> 32) as u32 == hash && self.get(last as u32 as usize) == Some((&header, items)) {
            return last as u32 as usize;
        }
        let (id, is_new) = self.intern_in(&mut lock(&self.shards[shard].0), hash, header, items);
        if !is_new {
            recent.store(u64::from(hash) << 32 | id as u64, Ordering::Relaxed);
        }
        id
    }

    /// Interns many entries, and tells `found` the position and the id of each, in no particular order.
    ///
    /// In a large table each lookup is a chain of cache misses. Here the chains of many lookups overlap.
    pub fn intern_all(&self, header: H, all: &[&[T]], mut found: impl FnMut(usize, usize)) {
        let mut by_shard: [_; SHARDS] = std::array::from_fn(|_| Vec::with_capacity(all.len() * 5 / 4 / SHARDS));
        for (position, items) in all.iter().enumerate() {
            let (shard, hash) = self.shard_and_hash(header, items);
            by_shard[shard].push((position, hash, u32::MAX));
        }
        // Threads start at different shards, so that they seldom meet.
        let first = rayon::current_thread_index().unwrap_or(0) * (SHARDS / 2 + 1);
        for shard in (first..first + SHARDS).map(|shard| shard % SHARDS) {
            let (wanted, contents) = (&mut by_shard[shard], &mut *lock(&self.shards[shard].0));
            for (_, hash, candidate) in wanted.iter_mut() {
                *candidate =
                    contents.0.find(spread(*hash), |other| other.hash == *hash).map_or(u32::MAX, |other| other.id);
            }
            // Reading their lengths brings the candidates into the cache.
            let lengths = wanted.iter().filter_map(|&(.., candidate)| Some(self.get(candidate as usize)?.1.len()));
            std::hint::black_box(lengths.sum::<usize>());
            for &(position, hash, candidate) in wanted.iter() {
                match self.get(candidate as usize) == Some((&header, all[position])) {
                    true => found(position, candidate as usize),
                    false => found(position, self.intern_in(contents, hash, header, all[position]).0),
                }
            }
        }
    }

    /// Also says whether the entry is new.
    #[inline]
    fn intern_in(&self, shard: &mut (HashTable<Indexed>, Arena), hash: u32, header: H, items: &[T]) -> (usize, bool) {
        let ((index, arena), mut is_new) = (shard, false);
        let same = |found: &Indexed| found.hash == hash && self.get(found.id as usize) == Some((&header, items));
        let entry = index.entry(spread(hash), same, |found| spread(found.hash)).or_insert_with(|| {
            let id = self.reserve(1).start;
            self.store(arena, id, header, items);
            is_new = true;
            Indexed { hash, id: id as u32 }
        });
        (entry.get().id as usize, is_new)
    }

    /// The id of the interned entry with these contents.
    pub fn find(&self, header: H, items: &[T]) -> Option<usize> {
        let (shard, hash) = self.shard_and_hash(header, items);
        let same = |found: &Indexed| found.hash == hash && self.get(found.id as usize) == Some((&header, items));
        lock(&self.shards[shard].0).0.find(spread(hash), same).map(|found| found.id as usize)
    }

    #[inline]
    fn shard_and_hash(&self, header: H, items: &[T]) -> (usize, u32) {
        let hash = self.hasher.hash_one((header, items));
        ((hash >> 32) as usize % SHARDS, hash as u32)
    }
}

/// `HashTable` takes its bucket from the low bits of a hash and its tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Interns entries on one thread. Releasing a lock after each would wait for its stores to reach memory.
pub(super) struct Interner<'a, H, T> {
    table: &'a Table<H, T>,
    shards: [MutexGuard<'a, (HashTable<Indexed>, Arena)>; SHARDS],
}

impl<H: Copy + Eq + Hash, T: Copy + Eq + Hash> Interner<'_, H, T> {
    /// As [`Table::intern`].
    #[inline]
    pub fn intern(&mut self, header: H, items: &[T]) -> usize {
        let (shard, hash) = self.table.shard_and_hash(header, items);
        self.table.intern_in(&mut self.shards[shard], hash, header, items).0
    }
}

/// Stores entries that are not interned.
pub(super) struct Writer<'a, H, T> {
    table: &'a Table<H, T>,
    arena: Arena,
}

impl<H: Copy, T: Copy> Writer<'_, H, T> {
    /// Gives `id` its entry. Earlier contents stay readable for whoever still borrows them.
    #[inline]
    pub fn set(&mut self, id: usize, header: H, items: &[T]) {
        self.table.store(&mut self.arena, id, header, items);
    }
}

impl<H, T> Drop for Writer<'_, H, T> {
    fn drop(&mut self) {
        // The table now keeps the entries alive. A writer that is leaked instead never frees them either.
        lock(&self.table.idle_arenas).push(std::mem::take(&mut self.arena));
    }
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;

    #[test]
    fn threads_agree_on_interned_ids() {
        let table = Table::<u8, u32>::default();
        let ids: Vec<_> = (0..20_000u32).into_par_iter().map(|n| table.intern(7, &[n % 5000, 1])).collect();
        assert_eq!(table.len(), 5000);
        for (n, id) in (0..).zip(ids) {
            assert_eq!(table.get(id), Some((&7, &[n % 5000, 1][..])));
        }
    }

    #[test]
    fn replaced_contents_stay_readable() {
        let table = Table::<u64, u8>::default();
        let id = table.reserve(100).end - 1;
        assert_eq!(table.get(id), None);
        table.writer().set(id, 1, b"old");
        let old = table.get(id);
        table.writer().set(id, 2, b"new");
        assert_eq!((old, table.get(id)), (Some((&1, &b"old"[..])), Some((&2, &b"new"[..]))));
    }

    #[test]
    fn running_out_of_ids_is_reported() {
        let table = Table::<(), u8>::default();
        table.reserve(MAX_ENTRIES);
        assert!(!table.overflowed());
        assert_eq!(table.reserve(1).end, MAX_ENTRIES);
        assert!(table.overflowed());
    }
}
