//! Floating-point literals.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use super::buffer::Buffer;
use crate::ir::FloatKind;

/// The significant digits of a decimal literal.
const DIGITS: usize = 6;

impl Buffer {
    /// The literal for the float with these bits.
    pub fn float(&mut self, format: FloatKind, bits: u128) -> &mut Self {
        let (low, high) = (bits as u64, (bits >> 64) as u64);
        match format {
            FloatKind::Half => self.text("0xH").hex(low, 4),
            FloatKind::BFloat => self.text("0xR").hex(low, 4),
            FloatKind::X86Fp80 => self.text("0xK").hex(high, 4).hex(low, 16),
            FloatKind::Fp128 => self.text("0xL").hex(low, 16).hex(high, 16),
            FloatKind::PpcFp128 => self.text("0xM").hex(low, 16).hex(high, 16),
            FloatKind::Float => self.double(widened(low as u32)),
            FloatKind::Double => self.double(low),
        }
    }

    fn double(&mut self, bits: u64) -> &mut Self {
        match decimal(f64::from_bits(bits)) {
            Some(text) => self.text(&text),
            None => self.text("0x").hex(bits, (64 - bits.leading_zeros()).div_ceil(4)),
        }
    }
}

/// The bits of a `float` as a `double`. A cast would make a signalling NaN quiet.
fn widened(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
    } else {
        f64::from(value).to_bits()
    }
}

/// The decimal literal that LLVM gives `value`, if that reads back exactly.
fn decimal(value: f64) -> Option<String> {
    let is_exact = |text: &String| text.parse() == Ok(value);
    // LLVM's way of rounding, which the slow conversion shares, misses some literals (0.7) but finds no others.
    if !value.is_finite() || !is_exact(&format!("{value:.*e}", DIGITS - 1)) {
        return None;
    }
    let padding = 0;
    Some(format!("{:#padding$.DIGITS$}", Double::from_bits(value.to_bits().into()))).filter(is_exact)
}
