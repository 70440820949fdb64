//! Where the bits of a module go, without decoding more than its function blocks.

use rayon::prelude::*;

use super::{BitcodeModule, NAMES};
use crate::Result;
use crate::bitcode::codes::{block, function};
use crate::bitstream::read::{BlockInfo, BlockSpan, Entry, Record, Stream};
use crate::ir::DebugRecordKind;

/// What bits are spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Purpose {
    Code,
    /// Locations and debug records.
    Locations,
    /// Metadata nodes and their strings.
    Nodes,
    Attachments,
    Names,
    Data,
    Declarations,
    Summary,
}

/// A number of bits for each [`Purpose`].
pub(crate) type Bits = [u64; Purpose::Summary as usize + 1];

impl BitcodeModule {
    /// The bits outside the function blocks, and those of each in order.
    pub(crate) fn measure(&self) -> Result<(Bits, Vec<Bits>)> {
        let stream = Stream { bytes: &self.stream, block_info: BlockInfo::NONE, names: NAMES };
        let (mut functions, mut block_info) = (Vec::new(), None);
        let outside = measure_block(stream, self.span, |entry, _, bits| {
            let Entry::Block(span) = entry else { return Some(Purpose::Declarations) };
            Some(match span.id {
                block::FUNCTION => {
                    functions.push((span, bits));
                    return None;
                }
                block::BLOCKINFO => {
                    block_info = Some(span);
                    Purpose::Declarations
                }
                block::METADATA => Purpose::Nodes,
                block::METADATA_KIND => Purpose::Attachments,
                block::CONSTANTS => Purpose::Data,
                block::VALUE_SYMTAB => Purpose::Names,
                block::SUMMARY | block::FULL_LTO_SUMMARY => Purpose::Summary,
                _ => Purpose::Declarations,
            })
        })?;
        let block_info = block_info.map(|span| stream.read_block_info(span)).transpose()?;
        let stream = Stream { block_info: block_info.as_ref().unwrap_or(BlockInfo::NONE), ..stream };
        let measure_function = |&(span, total): &(BlockSpan, u64)| {
            let mut bits = measure_block(stream, span, |entry, record, _| Some(purpose_in_function(entry, record)))?;
            bits[Purpose::Code as usize] += total.saturating_sub(bits.iter().sum());
            Ok(bits)
        };
        let inside: Vec<Result<_>> = functions.par_iter().map(measure_function).collect();
        Ok((outside, inside.into_iter().collect::<Result<_>>()?))
    }
}

fn purpose_in_function(entry: Entry, record: &Record) -> Purpose {
    match entry {
        Entry::Block(BlockSpan { id: block::METADATA, .. }) => Purpose::Nodes,
        Entry::Block(BlockSpan { id: block::METADATA_ATTACHMENT, .. }) => Purpose::Attachments,
        Entry::Block(BlockSpan { id: block::VALUE_SYMTAB, .. }) => Purpose::Names,
        Entry::Record
            if matches!(
                record.code,
                function::DEBUG_LOC | function::DEBUG_LOC_AGAIN | function::DEBUG_RECORD_VALUE_SIMPLE
            ) =>
        {
            Purpose::Locations
        }
        Entry::Record if DebugRecordKind::from_code(record.code.into()).is_some() => Purpose::Locations,
        _ => Purpose::Code,
    }
}

/// Adds up the entries of a block by the purposes that `classify` gives them. It is also told their bits.
fn measure_block(
    stream: Stream<'_>,
    span: BlockSpan,
    mut classify: impl FnMut(Entry, &Record, u64) -> Option<Purpose>,
) -> Result<Bits> {
    let (mut block, mut record, mut bits) = (stream.open(span), Record::default(), Bits::default());
    loop {
        let start = block.position();
        let entry = block.next(&mut record)?;
        let size = block.position() - start;
        classify(entry, &record, size).into_iter().for_each(|purpose| bits[purpose as usize] += size);
        if matches!(entry, Entry::End) {
            return Ok(bits);
        }
    }
}
