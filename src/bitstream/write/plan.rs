//! The abbreviations that a stream is written with, each prepared for encoding.

use std::ops::Range;

use super::buffer::Bits;
use crate::bitstream::abbreviation::{FIRST_ABBREV, Operand};

/// A record with more operands than this can be abbreviated only as a list.
pub(super) const MAX_SLOTS: usize = 32;

/// The abbreviations of every kind of block.
#[derive(Default)]
pub(crate) struct Plan {
    /// By block id.
    pub(super) blocks: Vec<BlockPlan>,
}

/// The abbreviations of one kind of block.
#[derive(Default)]
pub(crate) struct BlockPlan {
    /// Whether other blocks hold this one, so that `BLOCKINFO` can define its abbreviations.
    pub(super) is_nested: bool,
    pub(super) definitions: Vec<Vec<Operand>>,
    pub(super) layouts: Vec<Layout>,
    /// By record code.
    pub(super) codes: Vec<CodePlan>,
}

/// The abbreviations for the records with one code.
pub(super) struct CodePlan {
    /// For each number of operands, the layouts to try in turn.
    pub by_len: [Range<u8>; MAX_SLOTS + 1],
    /// For any number of operands of one encoding.
    pub list: Option<(u32, Slot)>,
    /// For text: the first of three ids, for characters of six, seven and eight bits, and the operand before it.
    pub text: Option<(u32, Option<Slot>)>,
    /// For numbers followed by a blob.
    pub blob: Option<u32>,
}

/// An abbreviation for a fixed number of operands.
pub(super) struct Layout {
    pub id: u32,
    /// A bit for each operand that has to be zero.
    pub zeros: u32,
    pub slots: Box<[Slot]>,
}

/// A scalar operand of an abbreviation, in a form that treats all encodings alike as long as one chunk is enough.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    literal: u64,
    /// The greatest value that one chunk holds.
    limit: u32,
    width: u8,
    is_vbr: bool,
}

impl Slot {
    fn new(operand: Operand) -> Self {
        let limit = |bits: u8| ((1u64 << bits) - 1) as u32;
        match operand {
            Operand::Literal(literal) => Slot { literal, limit: 0, width: 0, is_vbr: false },
            Operand::Fixed(width) => Slot { literal: 0, limit: limit(width), width, is_vbr: false },
            Operand::Vbr(width) => Slot { literal: 0, limit: limit(width - 1), width, is_vbr: true },
            Operand::Array | Operand::Char6 | Operand::Blob => unreachable!("not a number"),
        }
    }

    /// Adds `value`, and says whether it fits.
    #[inline(always)]
    pub fn put(&self, bits: &mut Bits<'_>, value: u64) -> bool {
        let value = value ^ self.literal;
        if value <= u64::from(self.limit) {
            bits.put(value, self.width.into());
            return true;
        }
        if self.is_vbr {
            bits.vbr(value, self.width.into());
        }
        self.is_vbr
    }
}

impl Plan {
    /// The abbreviations of a block that stands at the top level, and so defines them itself.
    pub fn top_level(&mut self, block: u32) -> &mut BlockPlan {
        if self.blocks.len() <= block as usize {
            self.blocks.resize_with(block as usize + 1, BlockPlan::default);
        }
        &mut self.blocks[block as usize]
    }

    /// The abbreviations of a block that stands inside another, after a `BLOCKINFO`.
    pub fn nested(&mut self, block: u32) -> &mut BlockPlan {
        let plan = self.top_level(block);
        plan.is_nested = true;
        plan
    }
}

impl BlockPlan {
    /// The plan of a block that has no abbreviations.
    pub(super) const NONE: &Self =
        &BlockPlan { is_nested: false, definitions: Vec::new(), layouts: Vec::new(), codes: Vec::new() };

    /// The width of the block's abbreviation ids.
    #[inline]
    pub(super) fn id_width(&self) -> u32 {
        (FIRST_ABBREV - 1 + self.definitions.len() as u32).ilog2() + 1
    }

    fn define(&mut self, code: u32, operands: impl IntoIterator<Item = Operand>) -> (u32, &mut CodePlan) {
        self.definitions.push([Operand::Literal(code.into())].into_iter().chain(operands).collect());
        if self.codes.len() <= code as usize {
            let empty = || CodePlan { by_len: [const { 0..0 }; MAX_SLOTS + 1], list: None, text: None, blob: None };
            self.codes.resize_with(code as usize + 1, empty);
        }
        (FIRST_ABBREV - 1 + self.definitions.len() as u32, &mut self.codes[code as usize])
    }

    /// Abbreviates the records that fit `operands`. Those of one code and length are added one after another.
    pub fn add_layout(&mut self, code: u32, operands: &[Operand]) {
        let position = self.layouts.len() as u8;
        let (id, plan) = self.define(code, operands.iter().copied());
        let range = &mut plan.by_len[operands.len()];
        *range = if range.end == position { range.start } else { position }..position + 1;
        let zeros = operands.iter().rfold(0, |zeros, &operand| zeros << 1 | u32::from(operand == Operand::Literal(0)));
        self.layouts.push(Layout { id, zeros, slots: operands.iter().map(|&operand| Slot::new(operand)).collect() });
    }

    /// Abbreviates the records whose operands all fit `element`.
    pub fn add_list(&mut self, code: u32, element: Operand) {
        let (id, plan) = self.define(code, [Operand::Array, element]);
        plan.list = Some((id, Slot::new(element)));
    }

    /// Abbreviates the records of [`Writer::text`](super::Writer::text), whose numbers all fit `number`.
    pub fn add_text(&mut self, code: u32, number: Option<Operand>) {
        for character in [Operand::Char6, Operand::Fixed(7), Operand::Fixed(8)] {
            let (id, plan) = self.define(code, number.into_iter().chain([Operand::Array, character]));
            plan.text.get_or_insert((id, number.map(Slot::new)));
        }
    }

    /// Allows [`Writer::blob`](super::Writer::blob) with this many numbers.
    pub fn add_blob(&mut self, code: u32, numbers: usize) {
        let (id, plan) = self.define(code, std::iter::repeat_n(Operand::Vbr(6), numbers).chain([Operand::Blob]));
        plan.blob = Some(id);
    }
}

/// A bit for each of the first [`MAX_SLOTS`] operands that is not zero.
#[inline(always)]
pub(super) fn non_zero_mask(operands: &[u64]) -> u32 {
    operands.iter().take(MAX_SLOTS).rfold(0, |mask, &operand| mask << 1 | u32::from(operand != 0))
}
