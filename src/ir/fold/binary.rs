//! Folding binary operators.

use crate::ir::{BinaryOp, ConstantKind, Module, Op, TypeId, Value};

impl Module {
    pub(super) fn fold_binary(&self, op: BinaryOp, ty: TypeId, left: Value, right: Value) -> Option<Value> {
        if self.is_poison(left) || self.is_poison(right) {
            return Some(self.poison(ty));
        } else if !Op::Binary(op).is_constant_operator() {
            let scalar = self.arithmetic(op, ty, left, right);
            return scalar.or_else(|| self.fold_lanes(Op::Binary(op), ty, &[left, right]));
        }
        let binary = |op, left, right| self.plain_expression(Op::Binary(op), ty, &[left, right]);
        let is_number = |value| self.constant(value).is_some_and(|found| matches!(found.kind, ConstantKind::Number(_)));
        // `add` and `xor` also associate.
        let commutes = op != BinaryOp::Sub;
        let is_fixed_vector = self.types.lanes(ty).is_some_and(|(_, scalable)| !scalable);
        if commutes && self.is_null(left) {
            return Some(right);
        } else if self.is_null(right) {
            return Some(left);
        } else if !is_fixed_vector && (self.is_undefined(left) || self.is_undefined(right)) {
            return Some(if op == BinaryOp::Xor && left == right { self.null(ty) } else { self.undef(ty) });
        } else if commutes && is_number(left) && !is_number(right) {
            return Some(binary(op, right, left));
        }
        let folded = self.arithmetic(op, ty, left, right);
        if let Some(folded) = folded.or_else(|| self.fold_lanes(Op::Binary(op), ty, &[left, right])) {
            return Some(folded);
        }
        let operands_if_same = |value| self.as_expression(value).filter(|(inner, _)| *inner == Op::Binary(op));
        if commutes && let Some((_, &[first, second])) = operands_if_same(left) {
            // Two expressions never combine, and trying them would take time exponential in their depth.
            if self.as_expression(second).is_none() || self.as_expression(right).is_none() {
                let rest = binary(op, second, right);
                if operands_if_same(rest).is_none() {
                    return Some(binary(op, first, rest));
                }
            }
        } else if commutes && self.as_expression(left).is_none() && self.as_expression(right).is_some() {
            return self.fold_binary(op, ty, right, left);
        }
        (ty == TypeId::I1 && op != BinaryOp::Xor).then(|| binary(BinaryOp::Xor, left, right))
    }
}
