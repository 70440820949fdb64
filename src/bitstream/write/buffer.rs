//! Packing fields of any width into bytes.

/// The most bits that one field can take: 64 of them in VBR chunks of two.
pub(super) const MAX_FIELD_BITS: usize = 128;

/// The widest field that [`Bits::put`] takes.
const MAX_PUT: u32 = 56;

/// A place in a buffer: its whole bytes, and the bits that follow them.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    byte: usize,
    pending: u64,
    /// Less than eight.
    pending_len: u32,
}

/// A growing run of bits.
#[derive(Default)]
pub(crate) struct BitBuffer {
    /// Longer than the contents, since every field is stored as a whole word.
    bytes: Vec<u8>,
    cursor: Cursor,
}

/// A buffer that has room for what is put. It is a copy of the cursor, so that it stays in registers.
pub(crate) struct Bits<'a> {
    bytes: &'a mut [u8],
    pub(super) cursor: Cursor,
}

impl BitBuffer {
    /// The number of bits.
    #[inline]
    pub fn len(&self) -> u64 {
        self.cursor.byte as u64 * 8 + u64::from(self.cursor.pending_len)
    }

    /// Lets `fill` add at most `room` bits.
    #[inline(always)]
    pub fn fill<T>(&mut self, room: usize, fill: impl FnOnce(&mut Bits<'_>) -> T) -> T {
        let needed = self.cursor.byte + room / 8 + 16;
        if needed > self.bytes.len() {
            self.grow(needed);
        }
        let mut bits = Bits { bytes: &mut self.bytes, cursor: self.cursor };
        let result = fill(&mut bits);
        self.cursor = bits.cursor;
        result
    }

    /// Only a little more than is needed is zeroed, and so touched; the capacity still doubles.
    #[cold]
    fn grow(&mut self, needed: usize) {
        self.bytes.resize(needed + needed.clamp(1 << 10, 1 << 14), 0);
    }

    /// Adds the first `len` bits of `bytes`.
    pub fn append(&mut self, bytes: &[u8], len: u64) {
        let (whole, rest) = bytes.split_at((len / 8) as usize);
        self.fill(len as usize, |bits| {
            bits.bytes(whole);
            if let Some(&last) = rest.first() {
                bits.put(last.into(), (len % 8) as u32);
            }
        });
    }

    /// The contents, padded with zeros to a whole byte.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len().div_ceil(8) as usize]
    }

    /// The whole bytes of the contents.
    pub(super) fn whole_bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.cursor.byte]
    }

    /// Removes the whole bytes, and keeps the bits after them.
    pub(super) fn take_whole_bytes(&mut self) -> Vec<u8> {
        let mut whole = std::mem::take(&mut self.bytes);
        whole.truncate(std::mem::take(&mut self.cursor.byte));
        self.fill(0, |bits| bits.put(0, 0));
        whole
    }

    /// Empties the buffer and keeps its memory.
    pub fn clear(&mut self) {
        self.cursor = Cursor::default();
    }
}

impl Bits<'_> {
    /// Adds `value`, which fits in `width` bits, of which there are at most 56.
    #[inline(always)]
    pub fn put(&mut self, value: u64, width: u32) {
        debug_assert!(width <= MAX_PUT && value >> width == 0, "{value} does not fit in {width} bits");
        let Cursor { byte, pending, pending_len } = self.cursor;
        let (word, len) = (pending | value << pending_len, pending_len + width);
        self.bytes[byte..][..8].copy_from_slice(&word.to_le_bytes());
        self.cursor = Cursor { byte: byte + len as usize / 8, pending: word >> (len & 56), pending_len: len % 8 };
    }

    /// Adds `value` in chunks of `width` bits, of which the top one says that another follows.
    #[inline(always)]
    pub fn vbr(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.put(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.put(value, width);
    }

    /// Adds eight bits for each byte.
    #[inline]
    pub fn bytes(&mut self, mut bytes: &[u8]) {
        if self.cursor.pending_len == 0 {
            self.bytes[self.cursor.byte..][..bytes.len()].copy_from_slice(bytes);
            self.cursor.byte += bytes.len();
            return;
        }
        while let Some(word) = bytes.first_chunk() {
            self.put(u64::from_le_bytes(*word) & ((1 << MAX_PUT) - 1), MAX_PUT);
            bytes = &bytes[MAX_PUT as usize / 8..];
        }
        self.put(bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), bytes.len() as u32 * 8);
    }
}
