//! The blocks at the end of a function that name its values and order their uses.

use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

use super::super::{undefined, unknown};
use super::FunctionReader;
use crate::bitcode::codes::{use_list, value_symtab};
use crate::bitstream::read::{BlockSpan, Record};
use crate::ir::BlockId;
use crate::{Escaped, Result, bail};

/// The buffers for checking that names and values pair one to one.
#[derive(Default)]
pub(super) struct NameScratch {
    /// For each block, and then for each local value.
    is_named: Vec<bool>,
    /// The hash and the index of each name.
    seen: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
    text: Vec<u8>,
}

/// Checks `[index..., value or block]`, and returns the order if it is that of a block's uses.
pub(in crate::bitcode::read) fn read_use_list(
    record: &Record,
    value_count: usize,
    block_count: usize,
) -> Result<Option<(BlockId, Vec<u32>)>> {
    let (what, count) = match record.code {
        use_list::DEFAULT => ("value", value_count),
        use_list::BB => ("block", block_count),
        other => return Err(unknown("record", other)),
    };
    let Some((&number, indexes @ [_, _, ..])) = record.operands.split_last() else {
        bail!("a use-list order is for fewer than two uses");
    };
    if number >= count as u64 {
        return Err(undefined(what, number));
    }
    let mut is_taken = vec![false; indexes.len()];
    if indexes.iter().any(|&index| is_taken.get_mut(index as usize).is_none_or(|taken| std::mem::replace(taken, true)))
    {
        bail!("a use-list order is not a permutation");
    }
    let order = || (BlockId::new(number as usize), indexes.iter().map(|&index| index as u32).collect());
    Ok((record.code == use_list::BB).then(order))
}

impl FunctionReader<'_> {
    pub(super) fn read_use_order(&mut self, record: &Record) -> Result<()> {
        self.body.block_use_orders.extend(read_use_list(record, self.values.known.len(), self.block_count as usize)?);
        Ok(())
    }

    /// Reads a symbol table, whose records are `[value or block, characters...]`.
    pub(super) fn read_names(&mut self, span: BlockSpan, record: &mut Record) -> Result<()> {
        let NameScratch { is_named, seen, hasher, text } = &mut self.buffers.names;
        let (body, values, block_count) = (&mut *self.body, &self.values.known, self.block_count as usize);
        is_named.clear();
        is_named.resize(block_count + values.local.len(), false);
        // Clearing takes time for all the room that there is, which a large function may have left.
        seen.clear();
        seen.shrink_to(4 * is_named.len().max(64), |&(hash, _)| spread(hash));
        let mut block = self.tables.stream().open(span).expect_text(&[value_symtab::ENTRY, value_symtab::BBENTRY]);
        block.read_records(record, |record| {
            let number = record.fields().take()? as usize;
            let (value, place) = match record.code {
                value_symtab::BBENTRY if number < block_count => (BlockId::new(number).into(), number),
                value_symtab::BBENTRY => return Err(undefined("block", number)),
                value_symtab::ENTRY => match values.get(number as u64).filter(|found| !found.value.is_constant()) {
                    Some(found) => (found.value, block_count + number - values.shared.len()),
                    None => return Err(undefined("local value", number)),
                },
                other => return Err(unknown("record", other)),
            };
            let name = record.text(1, text);
            if name.is_empty() {
                return Ok(());
            } else if name.contains(&0) {
                bail!("a name has a null byte");
            } else if std::mem::replace(&mut is_named[place], true) {
                bail!("a value has two names");
            }
            let hash = hasher.hash_one(name) as u32;
            let is_equal =
                |&(other, index): &(u32, u32)| other == hash && body.name_text(&body.names[index as usize]) == name;
            let Entry::Vacant(entry) = seen.entry(spread(hash), is_equal, |&(hash, _)| spread(hash)) else {
                bail!("two values are named %{}", Escaped(name));
            };
            entry.insert((hash, body.names.len() as u32));
            body.add_name(value, name);
            Ok(())
        })
    }
}

/// `HashTable` takes its bucket from the low bits of a hash and its tag from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
