//! The buffer that text is built in, with the spellings of numbers, strings and names.
//!
//! Most pieces of assembly are a few bytes long. Appending a fixed number of bytes and cutting off the excess compiles
//! to a plain store, where a copy of unknown length is a call.

use crate::ir::Span;

const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

/// Text under construction.
#[derive(Default)]
pub(super) struct Buffer(pub Vec<u8>);

impl Buffer {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    #[inline(always)]
    pub fn text_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.text(text) } else { self }
    }

    /// `keyword` and a space, unless it is empty.
    pub fn word(&mut self, keyword: &str) -> &mut Self {
        self.text(keyword).text_if(!keyword.is_empty(), " ")
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// The first `len` of `padded`.
    #[inline(always)]
    pub fn prefix<const N: usize>(&mut self, padded: &[u8; N], len: usize) -> &mut Self {
        let end = self.0.len() + len;
        self.0.extend_from_slice(padded);
        self.0.truncate(end);
        self
    }

    #[inline(always)]
    pub fn unsigned(&mut self, number: impl Into<u64>) -> &mut Self {
        let number = number.into();
        if number >= 100_000_000 {
            return self.long_number(number);
        }
        // Splits the number into two lanes of four digits, four of two and eight of one, the first digit lowest.
        let fours = (number / 10_000) | ((number % 10_000) << 32);
        let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
        let twos = hundreds | ((fours - hundreds * 100) << 16);
        let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
        let digits = tens | ((twos - tens * 10) << 8);
        let leading_zeros = (digits | 1 << 56).trailing_zeros() / 8;
        let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * leading_zeros);
        self.prefix(&text.to_le_bytes(), 8 - leading_zeros as usize)
    }

    #[inline(never)]
    fn long_number(&mut self, number: u64) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    #[inline]
    pub fn signed(&mut self, number: i64) -> &mut Self {
        self.text_if(number < 0, "-").unsigned(number.unsigned_abs())
    }

    /// The low `digits` hexadecimal digits of `number`.
    pub fn hex(&mut self, number: u64, digits: u32) -> &mut Self {
        self.0.extend((0..digits).rev().map(|digit| HEX_DIGITS[(number >> (4 * digit)) as usize & 0xf]));
        self
    }

    #[inline]
    pub fn hex_escape(&mut self, byte: u8) -> &mut Self {
        self.bytes(&[b'\\', HEX_DIGITS[usize::from(byte >> 4)], HEX_DIGITS[usize::from(byte & 0xf)]])
    }

    /// The name of each of `rows`, in order, whose bits are still in `bits`. Returns the bits that are left.
    #[inline]
    pub fn bit_names(&mut self, rows: &[(&str, u64)], bits: u64, separator: &str) -> u64 {
        let mut left = bits;
        for &(name, mask) in rows {
            if mask != 0 && left & mask == mask {
                self.text_if(left != bits, separator).text(name);
                left &= !mask;
                if left == 0 {
                    break;
                }
            }
        }
        left
    }

    /// `bytes` in quotes, with all that is not printable ASCII escaped.
    pub fn quoted(&mut self, bytes: &[u8]) -> &mut Self {
        let is_plain = |byte: u8| (byte.wrapping_sub(b' ') < 95) & (byte != b'"') & (byte != b'\\');
        self.text("\"");
        if all(bytes, is_plain) {
            return self.bytes(bytes).text("\"");
        }
        for &byte in bytes {
            match byte {
                _ if is_plain(byte) => self.bytes(&[byte]),
                b'\\' => self.text("\\\\"),
                _ => self.hex_escape(byte),
            };
        }
        self.text("\"")
    }

    /// The name of a value, a type or a comdat, after its sigil.
    pub fn name(&mut self, name: &[u8]) -> &mut Self {
        let is_plain = |byte: u8| {
            let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
            is_letter | (byte.wrapping_sub(b'0') < 10) | (byte.wrapping_sub(b'-') < 2) | (byte == b'_')
        };
        if name.first().is_some_and(|first| !first.is_ascii_digit()) && all(name, is_plain) {
            self.bytes(name)
        } else {
            self.quoted(name)
        }
    }

    /// The name of named metadata or of an attachment, after its `!`.
    pub fn metadata_name(&mut self, name: &[u8]) -> &mut Self {
        for (index, &byte) in name.iter().enumerate() {
            if byte.is_ascii_alphabetic() || b"-$._".contains(&byte) || (index > 0 && byte.is_ascii_digit()) {
                self.bytes(&[byte]);
            } else {
                self.hex_escape(byte);
            }
        }
        self.text_if(name.is_empty(), "<empty name> ")
    }
}

/// Whether every byte passes `test`. It looks at sixteen at a time, which the compiler turns into vector code.
#[inline(always)]
fn all(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
    let block_passes = |block: &[u8; 16]| block.iter().fold(true, |passed, &byte| passed & test(byte));
    match bytes.last_chunk() {
        Some(last) => bytes.as_chunks().0.iter().all(block_passes) && block_passes(last),
        None => bytes.iter().all(|&byte| test(byte)),
    }
}

/// Pieces of text that are spelled once and copied many times, by index.
#[derive(Default)]
pub(super) struct Snippets {
    /// An empty span stands for a piece that is not known yet.
    spans: Vec<Span>,
    pool: Buffer,
}

impl Snippets {
    /// Past this, [`Self::remember`] keeps nothing more.
    const MAX_REMEMBERED_BYTES: usize = 16 << 20;

    /// Forgets all pieces, and makes room for `count`.
    pub fn reset(&mut self, count: usize) {
        self.spans.clear();
        self.spans.resize(count, Span::default());
        self.pool.0.clear();
    }

    #[inline]
    pub fn has(&self, index: usize) -> bool {
        self.spans.get(index).is_some_and(|span| span.len != 0)
    }

    /// Sets a piece, if there is room for its index, to what `spell` writes.
    #[inline]
    pub fn set(&mut self, index: usize, spell: impl FnOnce(&mut Buffer) -> &mut Buffer) {
        if let Some(span) = self.spans.get_mut(index) {
            let start = self.pool.len();
            *span = Span::new(start..spell(&mut self.pool).len());
        }
    }

    /// Sets a piece that can be spelled again, and so need not be kept.
    pub fn remember(&mut self, index: usize, text: &[u8]) {
        if self.pool.len() + text.len() < Self::MAX_REMEMBERED_BYTES {
            self.set(index, |pool| pool.bytes(text));
        }
    }

    pub fn get(&self, index: usize) -> &[u8] {
        self.spans.get(index).map_or(&[], |span| &self.pool.0[span.range()])
    }

    /// Appends a piece to `out`, and says whether it is known.
    #[inline(always)]
    pub fn copy(&self, index: usize, out: &mut Buffer) -> bool {
        let Some(&Span { start, len }) = self.spans.get(index).filter(|span| span.len != 0) else { return false };
        let (rest, len) = (&self.pool.0[start as usize..], len as usize);
        match rest.first_chunk::<32>() {
            Some(padded) if len <= padded.len() => out.prefix(padded, len),
            _ => out.bytes(&rest[..len]),
        };
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_are_spelled_in_decimal() {
        let around_powers = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        for number in around_powers.chain((0..10_000).map(|digits| digits * 10_001)).chain([u64::MAX]) {
            assert_eq!(Buffer::default().unsigned(number).0, number.to_string().as_bytes());
        }
    }
}
