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
        const CHUNK: usize = 2 << 20;
        const PAGE: usize = 4 << 10;
        self.iter().flat_map(|piece| piece.chunks(CHUNK)).try_for_each(|chunk| {
            // A write that meets a page of a mapped input that is not yet loaded starts over, at half the speed.
            std::hint::black_box(chunk.iter().step_by(PAGE).fold(0, |all, byte| all | byte));
            out.write_all(chunk)
        })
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
