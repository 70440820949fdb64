//! Arithmetic on scalar constants. Each function gives nothing unless its operands are plain numbers.

use std::cmp::Ordering;

use num_bigint::BigInt;
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, FloatConvert, Status};

use crate::ir::{BinaryOp, Bits, CastOp, ConstantKind, FloatKind, Module, Predicate, TypeId, TypeKind, Value};

/// Evaluates `$body` with `$float` as the type of a format. The pair of doubles is left to the target.
macro_rules! in_format {
    ($format:expr, $float:ident => $body:expr) => {
        in_format!($format, $float => $body; Half Half, BFloat BFloat, Float Single, Double Double,
            X86Fp80 X87DoubleExtended, Fp128 Quad)
    };
    ($format:expr, $float:ident => $body:expr; $($kind:ident $ieee:ident),*) => {
        match $format {
            $(FloatKind::$kind => {
                type $float = rustc_apfloat::ieee::$ieee;
                Some($body)
            })*
            FloatKind::PpcFp128 => None,
        }
    };
}

impl Module {
    /// The scalar of the floating-point type `ty` with these bits.
    pub fn float(&self, ty: TypeId, bits: u128) -> Value {
        self.number(ty, Bits::from_le_bytes(&self.strings, &bits.to_le_bytes()))
    }

    /// An integer constant as an unsigned and as a signed number.
    fn as_integers(&self, value: Value) -> Option<(BigInt, BigInt)> {
        let constant = self.constant(value)?;
        let (ConstantKind::Number(bits), width) = (constant.kind, self.types.integer_bits(constant.ty)?) else {
            return None;
        };
        Some((bits.to_unsigned(&self.strings).into(), bits.to_signed(&self.strings, width)))
    }

    fn as_float(&self, value: Value) -> Option<(FloatKind, u128)> {
        let constant = self.constant(value)?;
        match (self.types.kind(constant.ty), constant.kind) {
            (TypeKind::Float(format), ConstantKind::Number(bits)) => Some((format, bits.to_u128(&self.strings))),
            _ => None,
        }
    }

    /// A floating-point constant in the widest format, which holds the others exactly.
    fn as_quad(&self, value: Value) -> Option<Quad> {
        let (format, bits) = self.as_float(value)?;
        in_format!(format, F => F::from_bits(bits).convert(&mut false).value)
    }

    pub(super) fn arithmetic(&self, op: BinaryOp, ty: TypeId, left: Value, right: Value) -> Option<Value> {
        if op.is_float() {
            let ((format, left), (_, right)) = (self.as_float(left)?, self.as_float(right)?);
            let bits = in_format!(format, F => float_arithmetic(op, F::from_bits(left), F::from_bits(right)))?;
            return Some(self.float(ty, bits));
        }
        let ((left, signed_left), (right, signed_right)) = (self.as_integers(left)?, self.as_integers(right)?);
        let width = self.types.integer_bits(ty)?;
        let shift = u32::try_from(&right).ok().filter(|&shift| shift < width);
        let divides = right != BigInt::ZERO;
        let divides_signed =
            divides && !(signed_right == (-1).into() && left.trailing_zeros() == Some(u64::from(width) - 1));
        let result = match op {
            BinaryOp::Add => Some(left + right),
            BinaryOp::Sub => Some(left - right),
            BinaryOp::Mul => Some(left * right),
            BinaryOp::UDiv => divides.then(|| left / right),
            BinaryOp::URem => divides.then(|| left % right),
            BinaryOp::SDiv => divides_signed.then(|| signed_left / signed_right),
            BinaryOp::SRem => divides_signed.then(|| signed_left % signed_right),
            BinaryOp::Shl => shift.map(|shift| left << shift),
            BinaryOp::LShr => shift.map(|shift| left >> shift),
            BinaryOp::AShr => shift.map(|shift| signed_left >> shift),
            BinaryOp::And => Some(left & right),
            BinaryOp::Or => Some(left | right),
            _ => Some(left ^ right),
        };
        Some(result.map_or_else(|| self.poison(ty), |result| self.big_integer(ty, &result)))
    }

    pub(super) fn negate(&self, ty: TypeId, operand: Value) -> Option<Value> {
        let (format, bits) = self.as_float(operand)?;
        in_format!(format, F => self.float(ty, (-F::from_bits(bits)).to_bits()))
    }

    pub(super) fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Option<Value> {
        use Predicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        let holds = if predicate.is_float() {
            // The code of a predicate has a bit for each outcome that satisfies it.
            let outcome = match self.as_quad(left)?.partial_cmp(&self.as_quad(right)?) {
                Some(Ordering::Equal) => Predicate::FOeq,
                Some(Ordering::Greater) => Predicate::FOgt,
                Some(Ordering::Less) => Predicate::FOlt,
                None => Predicate::FUno,
            };
            predicate.code() & outcome.code() != 0
        } else {
            let (left, right) = (self.as_integers(left)?, self.as_integers(right)?);
            let is_signed = matches!(predicate, Sgt | Sge | Slt | Sle);
            match if is_signed { left.1.cmp(&right.1) } else { left.0.cmp(&right.0) } {
                Ordering::Less => matches!(predicate, Ne | Ult | Ule | Slt | Sle),
                Ordering::Equal => matches!(predicate, Eq | Uge | Ule | Sge | Sle),
                Ordering::Greater => matches!(predicate, Ne | Ugt | Uge | Sgt | Sge),
            }
        };
        Some(self.integer(TypeId::I1, holds.into()))
    }

    /// Any cast between numbers but `bitcast`.
    pub(super) fn convert(&self, op: CastOp, operand: Value, to: TypeId) -> Option<Value> {
        match (op, self.types.kind(to)) {
            (CastOp::Trunc | CastOp::ZExt, _) => Some(self.big_integer(to, &self.as_integers(operand)?.0)),
            (CastOp::SExt, _) => Some(self.big_integer(to, &self.as_integers(operand)?.1)),
            (CastOp::FpTrunc | CastOp::FpExt, TypeKind::Float(format)) => {
                let quad = self.as_quad(operand)?;
                in_format!(format, F => self.float(to, FloatConvert::<F>::convert(quad, &mut false).value.to_bits()))
            }
            (CastOp::UiToFp, TypeKind::Float(format)) => {
                let number = self.as_integers(operand)?.0.try_into().ok()?;
                in_format!(format, F => self.float(to, F::from_u128(number).value.to_bits()))
            }
            (CastOp::SiToFp, TypeKind::Float(format)) => {
                let number = self.as_integers(operand)?.1.try_into().ok()?;
                in_format!(format, F => self.float(to, F::from_i128(number).value.to_bits()))
            }
            (CastOp::FpToUi | CastOp::FpToSi, TypeKind::Integer { bits: width @ ..=128 }) => {
                let quad = self.as_quad(operand)?;
                let result = match op {
                    CastOp::FpToUi => quad.to_u128(width as usize).map(BigInt::from),
                    _ => quad.to_i128(width as usize).map(BigInt::from),
                };
                let fits = !result.status.contains(Status::INVALID_OP);
                Some(if fits { self.big_integer(to, &result.value) } else { self.poison(to) })
            }
            _ => None,
        }
    }
}

fn float_arithmetic<F: Float>(op: BinaryOp, left: F, right: F) -> u128 {
    let result = match op {
        BinaryOp::FAdd => left + right,
        BinaryOp::FSub => left - right,
        BinaryOp::FMul => left * right,
        BinaryOp::FDiv => left / right,
        _ => left % right,
    };
    result.value.to_bits()
}
