//! Folding casts.

use crate::ir::{CastOp, ConstantKind, FloatKind, Module, Op, TypeId, TypeKind, Value};

impl Module {
    pub(super) fn fold_cast(&self, op: CastOp, operand: Value, to: TypeId) -> Option<Value> {
        use CastOp::{AddrSpaceCast, BitCast, SExt, SiToFp, UiToFp, ZExt};
        let (types, from) = (&self.types, self.type_of(operand));
        if op == BitCast && from == to {
            return Some(operand);
        }
        let lanes_agree = types.lanes(from) == types.lanes(to);
        match self.constant(operand)?.kind {
            ConstantKind::Poison => Some(self.poison(to)),
            // Not every result is possible, so it is not undefined.
            ConstantKind::Undef if matches!(op, ZExt | SExt | UiToFp | SiToFp) => Some(self.null(to)),
            ConstantKind::Undef => Some(self.undef(to)),
            _ if self.is_null(operand) && op != AddrSpaceCast && types.kind(to) != TypeKind::X86Amx => {
                Some(self.null(to))
            }
            ConstantKind::Expression { op: Op::Cast(first), .. } => {
                let source = self.as_expression(operand)?.1[0];
                let combined = self.combined_cast([first, op], [self.type_of(source), from, to])?;
                Some(self.plain_expression(Op::Cast(combined), to, &[source]))
            }
            ConstantKind::Data(_) | ConstantKind::Aggregate if lanes_agree => {
                self.fold_lanes(Op::Cast(op), to, &[operand])
            }
            _ if op == BitCast => self.fold_bit_cast(operand, from, to),
            _ => self.convert(op, operand, to),
        }
    }

    /// The one cast that does what two do in turn, whatever the size of pointers.
    fn combined_cast(&self, ops: [CastOp; 2], [from, between, to]: [TypeId; 3]) -> Option<CastOp> {
        use CastOp::{AddrSpaceCast, BitCast, PtrToInt, Trunc};
        let types = &self.types;
        let is_scalar = [from, between, to].iter().all(|&ty| types.lanes(ty).is_none());
        match ops {
            [BitCast, BitCast] => types.is_valid_cast(BitCast, from, to).then_some(BitCast),
            [first @ (Trunc | PtrToInt), Trunc] => Some(first),
            [AddrSpaceCast, AddrSpaceCast] => Some(if from == to { BitCast } else { AddrSpaceCast }),
            [BitCast, second] if is_scalar && types.integer_bits(from).is_some() => {
                types.is_valid_cast(second, from, to).then_some(second)
            }
            _ => None,
        }
    }

    fn fold_bit_cast(&self, operand: Value, from: TypeId, to: TypeId) -> Option<Value> {
        let types = &self.types;
        types.number_bits(types.scalar(from)).and(types.number_bits(types.scalar(to)))?;
        let scalar = self.splat_value(operand).unwrap_or(operand);
        let is_short = types.lanes(to).is_none_or(|(len, _)| len <= super::MAX_FOLDED_LANES);
        if is_short && scalar == self.integer(types.scalar(from), -1) {
            return Some(self.splat(to, self.integer(types.scalar(to), -1)));
        }
        let ConstantKind::Number(bits) = self.constant(operand)?.kind else { return None };
        if types.lanes(to).is_some() {
            let vector = self.aggregate(types.vector(from, 1, false), &[operand]);
            return Some(self.plain_expression(Op::Cast(CastOp::BitCast), to, &[vector]));
        }
        // The order of the two halves of a `ppc_fp128` depends on the target.
        let has_one_layout = |ty| types.kind(ty) != TypeKind::Float(FloatKind::PpcFp128);
        (has_one_layout(from) && has_one_layout(to)).then(|| self.number(to, bits))
    }
}
