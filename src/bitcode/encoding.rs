//! How single values are packed into the operands of records, in both directions.

use crate::ir::{Align, Flags};

/// The bits of a call's calling-convention operand.
pub mod call {
    /// Marks `tail`, and is also set for `musttail`.
    pub const TAIL: u64 = 1;
    /// Where the calling convention starts in a `call` or `callbr`. In an `invoke` it starts at zero.
    pub const CONVENTION_SHIFT: u32 = 1;
    /// Marks `musttail`.
    pub const MUST_TAIL: u64 = 1 << 14;
    /// Says that the function type is an operand, as it has been since LLVM 3.7.
    pub const EXPLICIT_TYPE: u64 = 1 << 15;
    /// Marks `notail`.
    pub const NO_TAIL: u64 = 1 << 16;
    /// Says that fast-math flags follow.
    pub const HAS_FAST_MATH: u64 = 1 << 17;
    /// [`EXPLICIT_TYPE`] for an `invoke`.
    pub const INVOKE_EXPLICIT_TYPE: u64 = 1 << 13;
}

/// The bits of an `alloca`'s last operand but the address space.
pub mod alloca {
    use crate::ir::Align;

    /// Marks `inalloca`.
    pub const IN_ALLOCA: u64 = 1 << 5;
    /// Says that the type operand is the allocated type, and not a pointer to it.
    pub const EXPLICIT_TYPE: u64 = 1 << 6;
    /// Marks `swifterror`.
    pub const SWIFT_ERROR: u64 = 1 << 7;

    /// The alignment, whose low five and high three bits stand on either side of the markers.
    #[inline]
    pub fn encode_align(align: Align) -> u64 {
        let encoded = super::encode_align(Some(align));
        encoded & 0x1f | encoded >> 5 << 8
    }

    /// The alignment in the form that [`super::decode_align`] takes.
    #[inline]
    pub const fn align_operand(packed: u64) -> u64 {
        packed & 0x1f | (packed >> 8 & 7) << 5
    }
}

/// The kinds of attribute in a group's record. Each but the strings is followed by the attribute's code.
pub mod attribute_form {
    /// Nothing more.
    pub const FLAG: u64 = 0;
    /// `value`
    pub const INTEGER: u64 = 1;
    /// `key..., 0`
    pub const KEY: u64 = 3;
    /// `key..., 0, value..., 0`
    pub const KEY_AND_VALUE: u64 = 4;
    /// Nothing more: the type is the parameter's pointee.
    pub const WITHOUT_TYPE: u64 = 5;
    /// `type`
    pub const TYPE: u64 = 6;
    /// `bit width, range`
    pub const RANGE: u64 = 7;
    /// `count, bit width, range...`
    pub const RANGE_LIST: u64 = 8;
}

/// Stands before an operand of a bundle that is metadata.
pub const BUNDLE_METADATA_MARKER: u64 = 0x8000_0000;

/// A signed number with its sign in the lowest bit, so that small ones are short. "Minus zero" is the least number.
#[inline]
pub const fn encode_signed(value: i64) -> u64 {
    value.unsigned_abs() << 1 | (value < 0) as u64
}

/// The inverse of [`encode_signed`].
#[inline]
pub const fn decode_signed(encoded: u64) -> i64 {
    match encoded {
        1 => i64::MIN,
        _ if encoded & 1 == 0 => (encoded >> 1) as i64,
        _ => -((encoded >> 1) as i64),
    }
}

/// An alignment as its logarithm plus one, or zero for none.
#[inline]
pub fn encode_align(align: Option<Align>) -> u64 {
    align.map_or(0, |align| u64::from(align.log2()) + 1)
}

/// The inverse of [`encode_align`].
#[inline]
pub fn decode_align(encoded: u64) -> crate::Result<Option<Align>> {
    let Some(log2) = encoded.checked_sub(1) else { return Ok(None) };
    match Align::from_log2(log2) {
        None => crate::bail!("an alignment of 2^{log2} bytes is more than the greatest, 2^32"),
        align => Ok(align),
    }
}

/// Each family of flags that is not fast-math, from its lowest bit up.
const FAMILIES: [&[Flags]; 6] = [
    &[Flags::NO_UNSIGNED_WRAP, Flags::NO_SIGNED_WRAP],
    &[Flags::EXACT],
    &[Flags::DISJOINT],
    &[Flags::NON_NEGATIVE],
    &[Flags::SAME_SIGN],
    &[Flags::INBOUNDS, Flags::NO_UNSIGNED_SIGNED_WRAP, Flags::NO_UNSIGNED_WRAP],
];

/// The lowest bit is `fast` as it was until LLVM 5, when it meant all the others.
const FAST_MATH: &[Flags] = &[
    Flags::FAST,
    Flags::NO_NANS,
    Flags::NO_INFS,
    Flags::NO_SIGNED_ZEROS,
    Flags::ALLOW_RECIPROCAL,
    Flags::CONTRACT,
    Flags::APPROX_FUNC,
    Flags::REASSOC,
];

#[inline]
fn family(allowed: Flags) -> &'static [Flags] {
    if allowed == Flags::FAST {
        return FAST_MATH;
    }
    let union = |family: &[Flags]| family.iter().fold(Flags::empty(), |all, &flag| all | flag);
    FAMILIES.into_iter().find(|family| union(family) == allowed).unwrap_or_default()
}

/// The flags operand of an operation that may have the flags `allowed`; see `Op::allowed_flags`.
#[inline]
pub fn encode_flags(allowed: Flags, mut flags: Flags) -> u64 {
    if flags.contains(Flags::INBOUNDS) {
        flags |= Flags::NO_UNSIGNED_SIGNED_WRAP;
    }
    let present = |(_, flag): &(usize, &Flags)| **flag != Flags::FAST && flags.contains(**flag);
    family(allowed).iter().enumerate().filter(present).map(|(bit, _)| 1 << bit).sum()
}

/// The inverse of [`encode_flags`]. Bits that mean nothing for the operation are ignored, as LLVM ignores them.
#[inline]
pub fn decode_flags(allowed: Flags, encoded: u64) -> Flags {
    let present = |(bit, _): &(usize, &Flags)| encoded >> bit & 1 != 0;
    let flags: Flags = family(allowed).iter().enumerate().filter(present).map(|(_, &flag)| flag).collect();
    if flags.contains(Flags::INBOUNDS) { flags - Flags::NO_UNSIGNED_SIGNED_WRAP } else { flags }
}
