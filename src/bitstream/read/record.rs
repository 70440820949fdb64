//! A decoded record, and checked access to its operands.

use std::ops::Range;

use crate::{Error, Result};

/// A record. One is reused for many, so that reading allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// What kind of record it is in its block.
    pub code: u32,
    /// The id of the abbreviation that it was written with.
    pub abbreviation: u32,
    /// Where its abbreviation id starts.
    pub bit_offset: u64,
    /// The operands, but for those in `characters`.
    pub operands: Vec<u64>,
    /// The last operands, if they are an array of characters and [`Block::expect_text`](super::Block::expect_text)
    /// names the code.
    pub(super) characters: Vec<u8>,
    /// Where its blob is among the bytes of the stream.
    pub blob: Option<Range<usize>>,
}

impl Record {
    /// A cursor over the operands.
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.operands)
    }

    /// The operands after the first `skip`, as bytes. `buffer` may be needed to hold them.
    #[inline]
    pub fn text<'a>(&'a self, skip: usize, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        if self.operands.len() <= skip {
            return &self.characters;
        }
        buffer.clear();
        buffer.extend(self.operands[skip..].iter().map(|&operand| operand as u8));
        buffer.extend_from_slice(&self.characters);
        buffer
    }
}

/// The operands of a record that have not been taken yet.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a>(pub &'a [u64]);

#[cold]
fn too_short() -> Error {
    Error::new("the record has too few operands")
}

impl<'a> Fields<'a> {
    /// How many are left.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether none is left.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The next operand.
    #[inline]
    pub fn take(&mut self) -> Result<u64> {
        self.optional().ok_or_else(too_short)
    }

    /// The next operand, if there is one.
    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    /// The next operand, or zero if the record is from before it was added.
    #[inline]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    /// The next operand, which has to fit 32 bits.
    #[inline]
    pub fn take_u32(&mut self) -> Result<u32> {
        let value = self.take()?;
        u32::try_from(value).map_err(|_| Error::new(format!("the operand {value} does not fit 32 bits")))
    }

    /// The next `N` operands.
    #[inline]
    pub fn take_array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (&taken, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(taken)
    }

    /// The next `count` operands.
    #[inline]
    pub fn take_many(&mut self, count: u64) -> Result<&'a [u64]> {
        usize::try_from(count).ok().and_then(|count| self.0.split_off(..count)).ok_or_else(too_short)
    }

    /// All that are left.
    #[inline]
    pub fn rest(&mut self) -> &'a [u64] {
        std::mem::take(&mut self.0)
    }

    /// All that are left, as bytes.
    pub fn rest_as_bytes(&mut self) -> Vec<u8> {
        self.rest().iter().map(|&operand| operand as u8).collect()
    }

    /// Refuses operands that are left over. Zeros pass, since a format grows by operands for which zero means "none".
    #[inline]
    pub fn finish(self) -> Result<()> {
        if self.0.iter().all(|&operand| operand == 0) {
            return Ok(());
        }
        Err(Error::new("the record has more operands than bitweld knows of"))
    }
}
