//! Writing a bitstream.
//!
//! Callers give records as plain numbers, and the [`Writer`] picks an abbreviation from its [`Plan`]. To make a plan
//! that suits the data, run the same code first on a [`Writer::sampling`], which looks at a small part of the records
//! and writes nothing.

mod buffer;
mod plan;
mod sample;

use std::ops::Range;

use rayon::prelude::*;

pub(crate) use buffer::BitBuffer;
use buffer::{Bits, MAX_FIELD_BITS};
pub(crate) use plan::Plan;
use plan::{BlockPlan, non_zero_mask};
pub(crate) use sample::Samples;

use super::abbreviation::{
    DEFINE_ABBREV, END_BLOCK, ENTER_SUBBLOCK, Operand, UNABBREV_RECORD, block_info, encode_char6, encoding, width,
};

/// A sample holds at least one in this many of the items that are written in runs.
const MAX_SAMPLE_STRIDE: usize = 128;
/// The most tasks that take a sample. It does not follow the threads, so that the output does not.
const SAMPLE_SHARES: usize = 8;

/// Writes blocks and records into memory, as a list of pieces so that what threads encode is not copied again.
pub(crate) struct Writer<'a> {
    plan: &'a Plan,
    block: Block<'a>,
    outer_blocks: Vec<Block<'a>>,
    /// What precedes the buffer.
    pieces: Vec<Vec<u8>>,
    piece_bytes: usize,
    buffer: BitBuffer,
    /// In a trial, the records so far, and how many the next one stands for.
    samples: Option<(Samples, u64)>,
}

#[derive(Clone, Copy)]
struct Block<'a> {
    id: u32,
    plan: &'a BlockPlan,
    id_width: u32,
    /// Where the contents start, which is right after the length.
    start: u64,
}

impl<'a> Writer<'a> {
    /// An empty stream.
    pub fn new(plan: &'a Plan) -> Self {
        let block = Block { id: u32::MAX, plan: BlockPlan::NONE, id_width: width::TOP_LEVEL_ABBREV_ID, start: 0 };
        let buffer = BitBuffer::default();
        Writer { plan, block, outer_blocks: Vec::new(), pieces: Vec::new(), piece_bytes: 0, buffer, samples: None }
    }

    /// A writer for a trial, which gathers the records that `plan` has no abbreviation for.
    pub fn sampling(plan: &'a Plan) -> Self {
        Writer { samples: Some((Samples::default(), 1)), ..Self::new(plan) }
    }

    /// Whether this is a trial, in which whatever is not a record may be left out.
    pub fn is_sampling(&self) -> bool {
        self.samples.is_some()
    }

    /// What a trial saw.
    pub fn into_samples(self) -> Samples {
        self.samples.unwrap_or_default().0
    }

    /// The whole bytes so far, in pieces.
    pub fn pieces(&mut self) -> &[Vec<u8>] {
        self.add_piece(Vec::new());
        &self.pieces
    }

    /// The number of bits so far.
    #[inline]
    pub fn position(&self) -> u64 {
        self.piece_bytes as u64 * 8 + self.buffer.len()
    }

    /// Adds bytes as they are: a magic number, or a part of a blob.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.buffer.fill(bytes.len() * 8, |bits| bits.bytes(bytes));
    }

    fn align(&mut self) {
        let padding = (self.position().wrapping_neg() % 32) as u32;
        self.buffer.fill(32, |bits| bits.put(0, padding));
    }

    /// Fills in a field of 32 bits that was written as zero, and that at least a byte has followed unless it is aligned.
    pub fn patch(&mut self, position: u64, value: u32) {
        if self.is_sampling() {
            return;
        }
        let (first, shift) = ((position / 8) as usize, position % 8);
        let bytes = (u64::from(value) << shift).to_le_bytes();
        for (position, byte) in (first..).zip(&bytes[..if shift == 0 { 4 } else { 5 }]) {
            *self.byte_mut(position) |= byte;
        }
    }

    fn byte_mut(&mut self, mut position: usize) -> &mut u8 {
        if let Some(offset) = position.checked_sub(self.piece_bytes) {
            return &mut self.buffer.whole_bytes_mut()[offset];
        }
        let mut piece = 0;
        while position >= self.pieces[piece].len() {
            position -= self.pieces[piece].len();
            piece += 1;
        }
        &mut self.pieces[piece][position]
    }

    fn add_piece(&mut self, piece: Vec<u8>) {
        for piece in [self.buffer.take_whole_bytes(), piece].into_iter().filter(|piece| !piece.is_empty()) {
            self.piece_bytes += piece.len();
            self.pieces.push(piece);
        }
    }

    /// Starts a block.
    pub fn enter_block(&mut self, id: u32) {
        let plan = self.plan.blocks.get(id as usize).unwrap_or(BlockPlan::NONE);
        let (outer_width, id_width) = (self.block.id_width, plan.id_width());
        self.buffer.fill(3 * MAX_FIELD_BITS, |bits| {
            bits.put(ENTER_SUBBLOCK.into(), outer_width);
            bits.vbr(id.into(), width::BLOCK_ID);
            bits.vbr(id_width.into(), width::ABBREV_ID_WIDTH);
        });
        self.align();
        self.bytes(&[0; width::BLOCK_LENGTH as usize / 8]);
        let block = Block { id, plan, id_width, start: self.position() };
        self.outer_blocks.push(std::mem::replace(&mut self.block, block));
        if !plan.is_nested {
            self.define_abbreviations(plan);
        }
    }

    /// Ends the innermost block. Its length has to fit in 32 bits of words, which the caller checks for the stream.
    pub fn end_block(&mut self) {
        let outer = self.outer_blocks.pop().expect("a block is open");
        let Block { id_width, start, .. } = std::mem::replace(&mut self.block, outer);
        self.buffer.fill(MAX_FIELD_BITS, |bits| bits.put(END_BLOCK.into(), id_width));
        self.align();
        self.patch(start - u64::from(width::BLOCK_LENGTH), ((self.position() - start) / 32) as u32);
    }

    /// Writes the block that defines the abbreviations of the nested blocks.
    pub fn block_info(&mut self) {
        self.enter_block(block_info::BLOCK);
        for (id, plan) in (0..).zip(&self.plan.blocks) {
            if plan.is_nested && !plan.definitions.is_empty() {
                self.unabbreviated(block_info::SETBID, 1, [id]);
                self.define_abbreviations(plan);
            }
        }
        self.end_block();
    }

    fn define_abbreviations(&mut self, plan: &BlockPlan) {
        for operands in &plan.definitions {
            self.buffer.fill((operands.len() + 1) * MAX_FIELD_BITS, |bits| {
                bits.put(DEFINE_ABBREV.into(), self.block.id_width);
                bits.vbr(operands.len() as u64, width::OPERAND_COUNT);
                operands.iter().for_each(|&operand| define_operand(bits, operand));
            });
        }
    }

    /// Writes a record with the first abbreviation that it fits.
    #[inline]
    pub fn record(&mut self, code: u32, operands: &[u64]) {
        if !self.abbreviated(code, operands) {
            match &mut self.samples {
                Some((samples, weight)) => samples.add(self.block.id, code, operands, *weight),
                None => self.unabbreviated(code, operands.len(), operands.iter().copied()),
            }
        }
    }

    #[inline]
    fn abbreviated(&mut self, code: u32, operands: &[u64]) -> bool {
        let Block { plan: block, id_width, .. } = self.block;
        let Some(plan) = block.codes.get(code as usize) else { return false };
        let layouts = plan.by_len.get(operands.len()).map_or(0..0, |range| range.start.into()..range.end.into());
        self.buffer.fill((operands.len() + 2) * MAX_FIELD_BITS, |bits| {
            let start = bits.cursor;
            let non_zero = if layouts.len() > 1 { non_zero_mask(operands) } else { 0 };
            for layout in block.layouts[layouts].iter().filter(|layout| layout.zeros & non_zero == 0) {
                bits.put(layout.id.into(), id_width);
                if layout.slots.iter().zip(operands).all(|(slot, &operand)| slot.put(bits, operand)) {
                    return true;
                }
                bits.cursor = start;
            }
            let Some((id, element)) = plan.list else { return false };
            bits.put(id.into(), id_width);
            bits.vbr(operands.len() as u64, width::UNABBREVIATED);
            let fits = operands.iter().all(|&operand| element.put(bits, operand));
            if !fits {
                bits.cursor = start;
            }
            fits
        })
    }

    fn unabbreviated(&mut self, code: u32, len: usize, operands: impl IntoIterator<Item = u64>) {
        self.buffer.fill((len + 3) * MAX_FIELD_BITS, |bits| {
            bits.put(UNABBREV_RECORD.into(), self.block.id_width);
            bits.vbr(code.into(), width::UNABBREVIATED);
            bits.vbr(len as u64, width::UNABBREVIATED);
            operands.into_iter().for_each(|operand| bits.vbr(operand, width::UNABBREVIATED));
        });
    }

    /// Writes a record of a number, if any, and the bytes of `text`.
    pub fn text(&mut self, code: u32, number: Option<u64>, text: &[u8]) {
        let Some((first_id, slot)) = self.block.plan.codes.get(code as usize).and_then(|plan| plan.text) else {
            let operands = number.into_iter().chain(text.iter().map(|&byte| byte.into()));
            return self.unabbreviated(code, usize::from(number.is_some()) + text.len(), operands);
        };
        let is_char6 = text.iter().all(|&byte| encode_char6(byte).is_some());
        let char_width = if is_char6 { 6 } else { 8 - u32::from(text.is_ascii()) };
        self.buffer.fill(text.len() * 8 + 3 * MAX_FIELD_BITS, |bits| {
            bits.put((first_id + char_width - 6).into(), self.block.id_width);
            if let Some((slot, number)) = slot.zip(number) {
                assert!(slot.put(bits, number), "the plan has room for the number");
            }
            bits.vbr(text.len() as u64, width::UNABBREVIATED);
            match char_width {
                6 => put_characters(bits, text, 6, |byte| encode_char6(byte).unwrap_or(0)),
                7 => put_characters(bits, text, 7, |byte| byte),
                _ => bits.bytes(text),
            }
        });
    }

    /// Writes a record of numbers and a blob, whose `len` bytes `fill` adds with [`Self::bytes`].
    pub fn blob(&mut self, code: u32, numbers: &[u64], len: usize, fill: impl FnOnce(&mut Self)) {
        let id = self.block.plan.codes[code as usize].blob.expect("the plan has the blob");
        self.buffer.fill((numbers.len() + 2) * MAX_FIELD_BITS, |bits| {
            bits.put(id.into(), self.block.id_width);
            numbers.iter().chain(&[len as u64]).for_each(|&number| bits.vbr(number, width::UNABBREVIATED));
        });
        self.align();
        if !self.is_sampling() {
            fill(self);
        }
        self.align();
    }

    /// Writes runs of items in parallel, and joins them in order. A trial sees only the last few items of each run.
    ///
    /// Positions count from the start of the run, which is returned beside the result of `write`. Runs can hold blocks
    /// only if they start and end on a word.
    pub fn write_runs<T: Send>(
        &mut self,
        runs: &[Range<usize>],
        write: impl Fn(&mut Writer<'a>, Range<usize>) -> T + Sync,
    ) -> Vec<(u64, T)> {
        if let [run] = runs {
            return vec![(0, write(self, run.clone()))];
        }
        let (plan, block) = (self.plan, self.block);
        if let Some((samples, _)) = &mut self.samples {
            let sample = |share: &[Range<usize>]| {
                let mut out = Writer { block, ..Writer::sampling(plan) };
                let sample_run = |run: &Range<usize>| {
                    let taken = run.len().div_ceil(runs.len().min(MAX_SAMPLE_STRIDE)).max(1);
                    out.set_weight(run.len() / taken);
                    (0, write(&mut out, run.end - taken..run.end))
                };
                (share.iter().map(sample_run).collect::<Vec<_>>(), out.into_samples())
            };
            let shares: Vec<_> =
                runs.par_chunks(runs.len().div_ceil(SAMPLE_SHARES).max(8)).with_max_len(1).map(sample).collect();
            shares.iter().for_each(|(_, share)| samples.merge(share));
            return shares.into_iter().flat_map(|(results, _)| results).collect();
        }
        let encode = |out: &mut Writer<'a>, run: &Range<usize>| {
            out.buffer.clear();
            let result = write(out, run.clone());
            assert!(out.pieces.is_empty(), "runs do not nest");
            (out.buffer.bytes().to_vec(), out.buffer.len(), result)
        };
        let encoded: Vec<_> =
            runs.par_iter().with_max_len(4).map_init(|| Writer { block, ..Writer::new(plan) }, encode).collect();
        let join = |(bytes, len, result): (Vec<u8>, u64, T)| {
            let start = self.position();
            if (start | len).is_multiple_of(8) {
                self.add_piece(bytes);
            } else {
                self.buffer.append(&bytes, len);
            }
            (start, result)
        };
        encoded.into_iter().map(join).collect()
    }

    fn set_weight(&mut self, new: usize) {
        if let Some((_, weight)) = &mut self.samples {
            *weight = new as u64;
        }
    }
}

/// Divides `len` small items into runs for [`Writer::write_runs`].
pub(crate) fn runs(len: usize) -> Vec<Range<usize>> {
    const ITEMS_PER_RUN: usize = 2048;
    (0..len).step_by(ITEMS_PER_RUN).map(|start| start..len.min(start + ITEMS_PER_RUN)).collect()
}

#[inline(always)]
fn put_characters(bits: &mut Bits<'_>, text: &[u8], width: u32, encode: impl Fn(u8) -> u8) {
    for group in text.chunks(8) {
        let packed = group.iter().rfold(0, |packed, &byte| packed << width | u64::from(encode(byte)));
        bits.put(packed, group.len() as u32 * width);
    }
}

fn define_operand(bits: &mut Bits<'_>, operand: Operand) {
    let (encoding, width) = match operand {
        Operand::Literal(value) => {
            bits.put(1, 1);
            return bits.vbr(value, width::LITERAL);
        }
        Operand::Fixed(width) => (encoding::FIXED, Some(width)),
        Operand::Vbr(width) => (encoding::VBR, Some(width)),
        Operand::Array => (encoding::ARRAY, None),
        Operand::Char6 => (encoding::CHAR6, None),
        Operand::Blob => (encoding::BLOB, None),
    };
    bits.put(0, 1);
    bits.put(encoding, width::ENCODING);
    if let Some(width) = width {
        bits.vbr(width.into(), width::OPERAND_WIDTH);
    }
}
