//! Integer and floating-point literals.

use num_bigint::{BigInt, BigUint};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status, ppc};

use super::findings::Parsed;
use super::lexer::Kind;
use super::parser::Parser;
use crate::ir::{Bits, FloatKind, TypeId, TypeKind, Types, Value};

/// Enough for the widest integer type.
const MAX_DIGITS: usize = Types::MAX_INTEGER_BITS as usize / 3;
/// Enough for the exact decimal form of any floating-point value.
const MAX_FLOAT_DIGITS: usize = 20_000;

impl Parser<'_, '_> {
    pub fn at_integer(&self) -> bool {
        matches!(self.token.kind, Kind::Integer | Kind::NegativeInteger | Kind::LongInteger)
    }

    /// The value of the current token, which is not taken.
    pub fn big_integer(&self) -> Parsed<BigInt> {
        let number = match self.token.text {
            _ if !self.at_integer() => None,
            text if text.len() > MAX_DIGITS => fail!(self.token.start, "an integer has at most {MAX_DIGITS} digits"),
            [sign @ (b'u' | b's'), b'0', b'x', digits @ ..] => hexadecimal(digits).map(BigInt::from).map(|number| {
                // LLVM takes the highest bit that is set as the sign.
                let is_negative = *sign == b's' && number != BigInt::ZERO;
                if is_negative { &number - (BigInt::from(1) << number.bits()) } else { number }
            }),
            [b'-', digits @ ..] => decimal(digits).map(|magnitude| -BigInt::from(magnitude)),
            digits => decimal(digits).map(BigInt::from),
        };
        number.map_or_else(|| self.expected("an integer"), Ok)
    }

    /// Takes a literal whose bits, as a value of type `ty`, fit a word. Any other token stays.
    #[inline]
    pub fn word_literal(&mut self, ty: TypeId) -> Parsed<Option<u64>> {
        let word = match (self.token.kind, self.module.types.kind(ty)) {
            (Kind::Integer, TypeKind::Integer { bits: width @ ..=64 } | TypeKind::Byte { bits: width @ ..=64 }) => {
                self.token.number & u64::MAX >> (64 - width)
            }
            (
                Kind::NegativeInteger,
                TypeKind::Integer { bits: width @ ..=64 } | TypeKind::Byte { bits: width @ ..=64 },
            ) => self.token.number.wrapping_neg() & u64::MAX >> (64 - width),
            (Kind::Float, TypeKind::Float(format)) if format.bits() <= 64 => self.float_bits(format)? as u64,
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(word))
    }

    /// Any integer or floating-point literal, as a constant of type `ty`.
    #[inline]
    pub fn number(&mut self, ty: TypeId) -> Parsed<Value> {
        if let Some(word) = self.word_literal(ty)? {
            return Ok(self.word_constant(ty, word));
        }
        let value = match self.module.types.kind(ty) {
            TypeKind::Float(format) if self.at(Kind::Float) => self.module.float(ty, self.float_bits(format)?),
            TypeKind::Integer { .. } | TypeKind::Byte { .. } if self.at_integer() => {
                self.module.big_integer(ty, &self.big_integer()?)
            }
            _ => return self.expected_value(ty),
        };
        self.advance();
        Ok(value)
    }

    /// The scalar of type `ty` with these bits, which fit it.
    #[inline]
    pub fn word_constant(&mut self, ty: TypeId, word: u64) -> Value {
        const REMEMBERED: usize = 512;
        if self.recent_numbers.is_empty() {
            self.recent_numbers.resize(REMEMBERED, None);
        }
        let mixed = (word ^ (ty.index() as u64) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        match &mut self.recent_numbers[(mixed >> (64 - REMEMBERED.ilog2())) as usize] {
            Some((known_type, known_word, value)) if (*known_type, *known_word) == (ty, word) => *value,
            place => place.insert((ty, word, self.module.number(ty, Bits::Word(word)))).2,
        }
    }

    fn float_bits(&self, format: FloatKind) -> Parsed<u128> {
        let text = str::from_utf8(self.token.text).ok().filter(|text| text.len() <= MAX_FLOAT_DIGITS);
        let bits = text.and_then(|text| float_bits(text, format));
        bits.map_or_else(|| self.expected(&format!("a number that {} can hold", format.keyword())), Ok)
    }
}

fn hexadecimal(digits: &[u8]) -> Option<BigUint> {
    BigUint::parse_bytes(digits, 16).filter(|_| digits.iter().all(u8::is_ascii_hexdigit))
}

/// Halving keeps the time for a long number below quadratic.
fn decimal(digits: &[u8]) -> Option<BigUint> {
    if digits.len() < 2000 {
        return BigUint::parse_bytes(digits, 10);
    }
    let (high, low) = digits.split_at(digits.len() / 2);
    Some(decimal(high)? * BigUint::from(10u8).pow(low.len() as u32) + decimal(low)?)
}

fn float_bits(text: &str, format: FloatKind) -> Option<u128> {
    let hex =
        |digits: &str| u128::from_str_radix(digits, 16).ok().filter(|bits| bits.leading_zeros() >= 128 - format.bits());
    let word =
        |digits: &str| if digits.is_empty() { Some(0) } else { u64::from_str_radix(digits, 16).ok().map(u128::from) };
    if let Some(digits) = text.strip_prefix("f0x") {
        return hex(digits).filter(|_| digits.len() * 4 == format.bits() as usize);
    }
    let Some(digits) = text.strip_prefix("0x").filter(|digits| !digits.contains('.')) else {
        // Up to LLVM 22 a decimal literal is a double, which has to fit. Later ones round it to its type.
        return text
            .parse()
            .ok()
            .filter(|_| !text.ends_with('f'))
            .and_then(|double: f64| narrow(double.to_bits(), format))
            .or_else(|| match format {
                FloatKind::Half => spelled::<Half>(text),
                FloatKind::BFloat => spelled::<BFloat>(text),
                FloatKind::Float => spelled::<Single>(text),
                FloatKind::Double => spelled::<Double>(text),
                FloatKind::X86Fp80 => spelled::<X87DoubleExtended>(text),
                FloatKind::Fp128 => spelled::<Quad>(text),
                FloatKind::PpcFp128 => spelled::<ppc::DoubleDouble>(text),
            });
    };
    match (digits.split_at_checked(1)?, format) {
        (("H", digits), FloatKind::Half) | (("R", digits), FloatKind::BFloat) => hex(digits),
        (("K", digits), FloatKind::X86Fp80) if (1..=20).contains(&digits.len()) => {
            let (high, low) = digits.split_at(digits.len().min(4));
            Some(word(high)? << 64 | word(low)?)
        }
        // The low word comes first.
        (("L", digits), FloatKind::Fp128) | (("M", digits), FloatKind::PpcFp128) if !digits.is_empty() => {
            let (low, high) = digits.split_at_checked(16).unwrap_or(("", digits));
            // LLVM ignores any further digits.
            Some(word(high.get(..16).unwrap_or(high))? << 64 | word(low)?)
        }
        _ => narrow(u64::from_str_radix(digits, 16).ok()?, format),
    }
}

/// A double in a format that is no wider, if it loses nothing.
fn narrow(double: u64, format: FloatKind) -> Option<u128> {
    match format {
        FloatKind::Double => Some(double.into()),
        FloatKind::Float => match f64::from_bits(double) {
            exact if f64::from(exact as f32) == exact => Some((exact as f32).to_bits().into()),
            _ => narrow_to::<Single>(double),
        },
        FloatKind::Half => narrow_to::<Half>(double),
        FloatKind::BFloat => narrow_to::<BFloat>(double),
        _ => None,
    }
}

fn narrow_to<F: Float>(bits: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(bits.into());
    if double.is_nan() {
        // Converting would make a signalling NaN quiet.
        let (payload, dropped) = (bits & ((1 << (Double::PRECISION - 1)) - 1), Double::PRECISION - F::PRECISION);
        let infinity = if double.is_negative() { -F::INFINITY } else { F::INFINITY };
        return (payload.trailing_zeros() as usize >= dropped)
            .then(|| infinity.to_bits() | u128::from(payload >> dropped));
    }
    let mut loses = false;
    let narrowed: F = double.convert(&mut loses).value;
    (!loses).then(|| narrowed.to_bits())
}

/// The literals of LLVM 23: any decimal or hexadecimal fraction, infinities, and NaNs with their payloads.
fn spelled<F: Float>(text: &str) -> Option<u128> {
    let unsigned = text.trim_start_matches(['+', '-']);
    let payload = |prefix: &str| {
        let payload = u128::from_str_radix(unsigned.strip_prefix(prefix)?.strip_suffix(')')?, 16).ok()?;
        (payload >> (F::PRECISION - 2) == 0).then_some(payload)
    };
    let magnitude = match unsigned.as_bytes() {
        b"inf" => F::INFINITY,
        b"qnan" => F::qnan(None),
        [b'n', ..] => F::qnan(Some(payload("nan(0x")?)),
        [b's', ..] => F::snan(Some(payload("snan(0x").filter(|&payload| payload != 0)?)),
        [b'0'..=b'9', ..] => {
            let rounded = F::from_str_r(unsigned, Round::NearestTiesToEven).ok()?;
            let vanishes = rounded.status.contains(Status::UNDERFLOW) && rounded.value.is_zero();
            (!vanishes && !rounded.status.contains(Status::OVERFLOW)).then_some(rounded.value)?
        }
        _ => return None,
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude }.to_bits())
}
