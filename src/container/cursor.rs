//! Reading the little-endian fields of a header, with every offset and size checked.

use bytes::Bytes;

use crate::{Error, Result};

pub(super) struct Cursor<'a> {
    bytes: &'a Bytes,
    position: u64,
    /// What messages call the format.
    format: &'static str,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a Bytes, position: u64, format: &'static str) -> Self {
        Cursor { bytes, position, format }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// The `size` bytes at `offset` from the start.
    pub fn slice(&self, offset: u64, size: u64) -> Result<Bytes> {
        self.borrow(offset, size).map(|part| self.bytes.slice_ref(part))
    }

    pub fn take(&mut self, size: u64) -> Result<Bytes> {
        self.advance(size).map(|part| self.bytes.slice_ref(part))
    }

    /// An unsigned number of `size` bytes, at most eight.
    pub fn number(&mut self, size: u64) -> Result<u64> {
        Ok(self.advance(size)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.number(2).map(|number| number as u16)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.number(4).map(|number| number as u32)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.number(8)
    }

    pub fn damaged(&self, problem: impl std::fmt::Display) -> Error {
        Error::new(format!("damaged {}: {problem}", self.format))
    }

    fn advance(&mut self, size: u64) -> Result<&'a [u8]> {
        let part = self.borrow(self.position, size)?;
        self.position += size;
        Ok(part)
    }

    fn borrow(&self, offset: u64, size: u64) -> Result<&'a [u8]> {
        let length = self.bytes.len();
        match offset.checked_add(size).filter(|&end| end <= length as u64) {
            Some(end) => Ok(&self.bytes[offset as usize..end as usize]),
            None => Err(self.damaged(format_args!("it needs {size} bytes at offset {offset}, but ends at {length}"))),
        }
    }
}
