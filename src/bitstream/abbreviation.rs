//! What reading and writing a bitstream share: the builtin ids and widths, and the operands of abbreviations.

/// The abbreviation id that ends a block.
pub const END_BLOCK: u32 = 0;
/// The abbreviation id that starts a block.
pub const ENTER_SUBBLOCK: u32 = 1;
/// The abbreviation id that defines an abbreviation.
pub const DEFINE_ABBREV: u32 = 2;
/// The abbreviation id of a record whose code, length and operands are all VBR6.
pub const UNABBREV_RECORD: u32 = 3;
/// The id of a block's first abbreviation.
pub const FIRST_ABBREV: u32 = 4;

/// The widths of the fields that frame a stream.
pub mod width {
    /// Fixed: an abbreviation id outside any block.
    pub const TOP_LEVEL_ABBREV_ID: u32 = 2;
    /// VBR: the id of a block.
    pub const BLOCK_ID: u32 = 8;
    /// VBR: the width of a block's abbreviation ids.
    pub const ABBREV_ID_WIDTH: u32 = 4;
    /// Fixed: the length of a block in 32-bit words.
    pub const BLOCK_LENGTH: u32 = 32;
    /// VBR: the number of an abbreviation's operands.
    pub const OPERAND_COUNT: u32 = 5;
    /// VBR: the value of a literal operand.
    pub const LITERAL: u32 = 8;
    /// Fixed: the encoding of an operand.
    pub const ENCODING: u32 = 3;
    /// VBR: the width of a fixed or VBR operand.
    pub const OPERAND_WIDTH: u32 = 5;
    /// VBR: every field of an unabbreviated record, and the length of an array or a blob.
    pub const UNABBREVIATED: u32 = 6;
    /// The widest fixed operand, and the widest chunk of a VBR one.
    pub const MAX_OPERAND: u32 = 32;
}

/// The numbers that say, in the definition of an abbreviation, how an operand that is not a literal is encoded.
pub mod encoding {
    /// See [`Operand::Fixed`](super::Operand::Fixed).
    pub const FIXED: u64 = 1;
    /// See [`Operand::Vbr`](super::Operand::Vbr).
    pub const VBR: u64 = 2;
    /// See [`Operand::Array`](super::Operand::Array).
    pub const ARRAY: u64 = 3;
    /// See [`Operand::Char6`](super::Operand::Char6).
    pub const CHAR6: u64 = 4;
    /// See [`Operand::Blob`](super::Operand::Blob).
    pub const BLOB: u64 = 5;
}

/// The block that gives other blocks their abbreviations, and its records.
pub mod block_info {
    /// The id of the block.
    pub const BLOCK: u32 = 0;
    /// `[block id]`: the block that the following entries are about.
    pub const SETBID: u32 = 1;
    /// `[character...]`
    pub const BLOCKNAME: u32 = 2;
    /// `[code, character...]`
    pub const SETRECORDNAME: u32 = 3;
}

/// One operand of an abbreviation. The first stands for the record's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A value that takes no bits.
    Literal(u64),
    /// A field of this many bits.
    Fixed(u8),
    /// Chunks of this many bits, of which the top one says that another follows.
    Vbr(u8),
    /// A length and that many elements. The next operand, which is the last, is their encoding.
    Array,
    /// One of [`CHAR6`], in six bits.
    Char6,
    /// A length and that many bytes, with both ends aligned to 32 bits.
    Blob,
}

/// The characters that fit in six bits, by their number.
pub const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// The number of `byte` in [`CHAR6`].
#[inline]
pub const fn encode_char6(byte: u8) -> Option<u8> {
    const NUMBERS: [u8; 256] = {
        let (mut numbers, mut index) = ([u8::MAX; 256], 0);
        while index < CHAR6.len() {
            numbers[CHAR6[index] as usize] = index as u8;
            index += 1;
        }
        numbers
    };
    match NUMBERS[byte as usize] {
        u8::MAX => None,
        number => Some(number),
    }
}
