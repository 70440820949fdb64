//! The index of a module's metadata, which tells where each record starts and so lets threads share them.

use rayon::prelude::*;

use super::super::tables::Tables;
use super::super::values::Numbering;
use super::Batch;
use crate::bitcode::codes::metadata as code;
use crate::bitstream::read::{Block, Entry, Record};
use crate::ir::Module;
use crate::ir::metadata::Metadata;

const NODES_PER_TASK: usize = 4096;

/// A batch of this many nodes stays in the processor's first cache.
const NODES_PER_BATCH: usize = 128;

/// Where the records of values and nodes are.
pub(super) struct Index {
    /// The number plus one of the first.
    first: usize,
    /// The bit offset of each, and then that of the index itself.
    positions: Vec<u64>,
    end: u64,
}

/// Where the index is, by the `[low, high]` offset that `block` has just read.
pub(super) fn start(block: &Block<'_>, offset: &Record) -> Option<u64> {
    let [low, high] = offset.fields().take_array().ok()?;
    block.position().checked_add(low | high << 32)
}

impl Index {
    /// Follows the offset that `block` has just read. The index has the distances between records.
    pub fn read(block: &Block<'_>, offset: &Record, first: usize) -> Option<Self> {
        let (mut position, mut ahead, mut record) = (block.position(), block.clone(), Record::default());
        ahead.seek(start(block, offset)?);
        if ahead.next(&mut record).ok()? != Entry::Record || record.code != code::INDEX {
            return None;
        }
        for distance in &mut record.operands {
            position = position.checked_add(*distance)?;
            *distance = position;
        }
        record.operands.push(record.bit_offset);
        Some(Index { first, positions: record.operands, end: ahead.position() })
    }

    /// The positions from that of a number plus one on, provided that it is at `bit_offset`.
    pub fn positions_from(&self, reference: usize, bit_offset: u64) -> Option<&[u64]> {
        let positions = self.positions.get(reference - self.first..)?;
        (positions.len() > 1 && positions[0] == bit_offset).then_some(positions)
    }

    /// The bit offset after the index.
    pub fn end(&self) -> u64 {
        self.end
    }
}

/// Reads the nodes at `positions` into the ids that `table` has from `first` on, and says whether old expressions are
/// among them. It gives up on any record that is not a plain node which ends where the next one starts.
pub(super) fn read_nodes(
    module: &Module,
    tables: &Tables,
    block: &Block<'_>,
    positions: &[u64],
    table: &[Metadata],
    first: usize,
) -> Option<bool> {
    let count = positions.len() - 1;
    let read_run = |start: usize| {
        let (mut block, mut record, mut batch) = (block.clone(), Record::default(), Batch::default());
        let (mut writer, table) = (module.nodes.writer(), Numbering { shared: table, local: &mut Vec::new() });
        block.seek(positions[start]);
        for index in start..count.min(start + NODES_PER_TASK) {
            if block.next(&mut record).ok()? != Entry::Record || block.position() != positions[index + 1] {
                return None;
            }
            batch.decode(module, &mut record, first + index).ok()?;
            if batch.len() == NODES_PER_BATCH {
                batch.store(&mut writer, &table, tables.stream()).ok()?;
            }
        }
        batch.store(&mut writer, &table, tables.stream()).ok()?;
        batch.old.needs_no_links().then_some(batch.old.has_old_expressions)
    };
    (0..count)
        .into_par_iter()
        .step_by(NODES_PER_TASK)
        .with_max_len(1)
        .map(read_run)
        .try_reduce(|| false, |a, b| Some(a | b))
}
