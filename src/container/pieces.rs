//! An output as a list of slices, most of which still lie in the inputs.

use std::io::{self, Write};

use bytes::Bytes;

/// The bytes of a file, not yet joined.
#[derive(Clone, Debug, Default)]
pub struct Pieces {
    pieces: Vec<Bytes>,
    len: usize,
}

impl Pieces {
    /// Adds bytes at the end.
    pub fn push(&mut self, piece: impl Into<Bytes>) {
        let piece = piece.into();
        self.len += piece.len();
        self.pieces.push(piece);
    }

    /// Adds all of `other` at the end.
    pub fn append(&mut self, other: Pieces) {
        self.len += other.len;
        self.pieces.extend(other.pieces);
    }

    /// Adds zeros until there are `len` bytes.
    pub fn pad_to(&mut self, len: usize) {
        static ZEROS: [u8; 4096] = [0; 4096];
        while self.len < len {
            self.push(&ZEROS[..ZEROS.len().min(len - self.len)]);
        }
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The slices, in order.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.pieces.iter().map(|piece| &piece[..])
    }

    /// Writes all the bytes.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        self.iter().try_for_each(|piece| out.write_all(piece))
    }

    /// The bytes in one run, which takes a copy unless they are in one already.
    pub fn join(&self) -> Bytes {
        match &self.pieces[..] {
            [only] => only.clone(),
            pieces => pieces.concat().into(),
        }
    }
}

impl From<Bytes> for Pieces {
    fn from(bytes: Bytes) -> Self {
        Pieces { len: bytes.len(), pieces: vec![bytes] }
    }
}
