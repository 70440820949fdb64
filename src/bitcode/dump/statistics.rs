//! How many bits each kind of block and record takes.

use std::collections::BTreeMap;
use std::fmt;

use rayon::prelude::*;

use super::{Context, Visitor, Walk, walk};
use crate::bitcode::codes::block;
use crate::bitstream::abbreviation::FIRST_ABBREV;
use crate::bitstream::read::{BlockSpan, Entry, Record, Stream};
use crate::{Error, Result};

/// How closely a file is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Only the blocks that are directly in a module or in no block, each with all that is in it. This reads little.
    Outline,
    /// Every block and record.
    Records,
}

/// The sizes of the parts of a bitstream file. The bits of the blocks and `other_bits` add up to the file.
#[derive(Clone, Debug)]
pub struct Statistics {
    /// The size of the file.
    pub bytes: u64,
    /// Each kind of block, the largest first.
    pub blocks: Vec<BlockStatistics>,
    /// What is in no block: magic numbers, wrappers, padding, and all after any damage.
    pub other_bits: u64,
    /// What kept the rest of the file from being read.
    pub damage: Option<Error>,
}

/// All blocks of one kind.
#[derive(Clone, Debug, Default)]
pub struct BlockStatistics {
    /// The id of the kind.
    pub id: u32,
    /// Its name, or `UnknownBlock` and the id.
    pub name: String,
    /// How many there are.
    pub count: u64,
    /// Their headers, abbreviations and records, but not the blocks in them that are counted by themselves.
    pub bits: u64,
    /// How many abbreviations they define.
    pub abbreviations: u64,
    /// Each kind of record, the largest first.
    pub records: Vec<RecordStatistics>,
}

/// All records of one kind.
#[derive(Clone, Debug, Default)]
pub struct RecordStatistics {
    /// The code of the kind.
    pub code: u32,
    /// Its name, or `UnknownCode` and the code.
    pub name: String,
    /// How many there are.
    pub count: u64,
    /// Their size.
    pub bits: u64,
    /// How many of them use an abbreviation.
    pub abbreviated: u64,
}

/// A map from numbers, of which nearly all are small.
#[derive(Default)]
struct Tally<T> {
    small: Vec<T>,
    large: BTreeMap<u32, T>,
}

impl<T: Default> Tally<T> {
    #[inline]
    fn at(&mut self, number: u32) -> &mut T {
        if number >= 128 {
            return self.large.entry(number).or_default();
        } else if self.small.len() <= number as usize {
            self.small.resize_with(number as usize + 1, T::default);
        }
        &mut self.small[number as usize]
    }

    fn into_entries(self) -> impl Iterator<Item = (u32, T)> {
        (0..).zip(self.small).chain(self.large)
    }
}

struct Counter {
    detail: Detail,
    blocks: Tally<(BlockStatistics, Tally<RecordStatistics>)>,
    /// The blocks that all threads are to share, if that is allowed.
    postponed: Option<Vec<BlockSpan>>,
}

impl Counter {
    fn new(detail: Detail) -> Self {
        Counter { detail, blocks: Tally::default(), postponed: None }
    }

    fn add(&mut self, other: Counter) {
        for (id, (block, records)) in other.blocks.into_entries() {
            let (total, totals) = self.blocks.at(id);
            total.count += block.count;
            total.bits += block.bits;
            total.abbreviations += block.abbreviations;
            for (code, record) in records.into_entries() {
                let total = totals.at(code);
                total.count += record.count;
                total.bits += record.bits;
                total.abbreviated += record.abbreviated;
            }
        }
    }
}

impl Visitor for Counter {
    fn postpone(&mut self, span: BlockSpan) -> bool {
        self.postponed.as_mut().map(|postponed| postponed.push(span)).is_some()
    }

    fn catch_up(&mut self, stream: Stream<'_>, depth: usize) -> Result<()> {
        const BLOCKS_PER_TASK: usize = 64;
        let (spans, detail) = (self.postponed.as_mut().map(std::mem::take).unwrap_or_default(), self.detail);
        let count = |spans: &[BlockSpan]| {
            let mut counter = Counter::new(detail);
            let mut walk = Walk::new(&mut counter);
            spans.iter().try_for_each(|&span| walk.block(stream, Some(span), depth).map(drop)).map(|()| counter)
        };
        let counters: Vec<_> = spans.par_chunks(BLOCKS_PER_TASK).with_max_len(1).map(count).collect();
        counters.into_iter().try_for_each(|counter| counter.map(|counter| self.add(counter)))
    }

    fn start(&mut self, _offset: usize, _magic: &[u8]) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn visit(&mut self, context: &Context<'_>, entry: Entry, record: &Record) -> Result<bool> {
        if let Entry::Block(span) = entry {
            let descends = self.detail == Detail::Records || span.id == block::MODULE;
            let end = if descends { span.start } else { span.end.min(context.block.limit()) };
            let (block, _) = self.blocks.at(span.id);
            block.count += 1;
            block.bits += end - record.bit_offset;
            return Ok(descends);
        }
        let (block, records) = self.blocks.at(context.id.unwrap_or_default());
        let bits = context.block.position() - record.bit_offset;
        block.bits += bits;
        block.abbreviations += u64::from(entry == Entry::Abbreviation);
        if entry == Entry::Record {
            let kind = records.at(record.code);
            kind.count += 1;
            kind.bits += bits;
            kind.abbreviated += u64::from(record.abbreviation >= FIRST_ABBREV);
        }
        Ok(false)
    }
}

impl Statistics {
    /// Measures `file`, as far as it can be read.
    pub fn gather(file: &[u8], detail: Detail) -> Self {
        let mut counter = Counter { postponed: Some(Vec::new()), ..Counter::new(detail) };
        let (mut names, mut result) = walk(file, &mut counter);
        // Only a walk in order stops right at the damage.
        if result.is_err() {
            counter = Counter::new(detail);
            (names, result) = walk(file, &mut counter);
        }
        let mut blocks = Vec::new();
        for (id, (block, records)) in counter.blocks.into_entries().filter(|(_, (block, _))| block.count > 0) {
            let named = |(code, record)| RecordStatistics { code, name: names.name(id, Some(code)).into(), ..record };
            let mut records: Vec<_> =
                records.into_entries().filter(|(_, record)| record.count > 0).map(named).collect();
            records.sort_by_key(|record| std::cmp::Reverse(record.bits));
            blocks.push(BlockStatistics { id, name: names.name(id, None).into(), records, ..block });
        }
        blocks.sort_by_key(|block| std::cmp::Reverse(block.bits));
        let bytes = file.len() as u64;
        let other_bits = (bytes * 8).saturating_sub(blocks.iter().map(|block| block.bits).sum());
        Statistics { bytes, blocks, other_bits, damage: result.err() }
    }
}

/// A table with a row for each kind of block, and under it one for each kind of its records.
impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |f: &mut fmt::Formatter<'_>, bits: u64| {
            write!(f, "{:>11} {:>5.1}%", bits.div_ceil(8), 100.0 * bits as f64 / (self.bytes * 8).max(1) as f64)
        };
        writeln!(
            f,
            "{:>11} {:>6} {:>10} {:>9} {:>11}  block, record",
            "bytes", "share", "count", "bits each", "abbreviated"
        )?;
        for block in &self.blocks {
            size(f, block.bits)?;
            writeln!(f, " {:>10} {:>21}  {}", block.count, "", block.name)?;
            for &RecordStatistics { ref name, count, bits, abbreviated, .. } in &block.records {
                size(f, bits)?;
                let (each, abbreviated) = (bits as f64 / count as f64, 100 * abbreviated / count);
                writeln!(f, " {count:>10} {each:>9.1} {abbreviated:>10}%    {name}")?;
            }
        }
        size(f, self.other_bits)?;
        writeln!(f, " {:>32}  {}", "", if self.damage.is_some() { "not read" } else { "outside any block" })?;
        size(f, self.bytes * 8)?;
        writeln!(f, " {:>32}  total", "")
    }
}
