//! Folding the operations on vectors, and others lane by lane.

use super::MAX_FOLDED_LANES;
use crate::ir::{ConstantKind, Module, Op, TypeId, Value};

impl Module {
    /// The mask of a `shufflevector`, instruction or constant, as LLVM holds it: with `poison` in place of `undef`.
    pub fn shuffle_mask(&self, mask: Value) -> Value {
        let Some(constant) = self.constant(mask) else { return mask };
        match constant.kind {
            ConstantKind::Undef => self.poison(constant.ty),
            ConstantKind::Aggregate => {
                let lane = |&lane| if self.is_undefined(lane) { self.poison(TypeId::I32) } else { lane };
                self.aggregate(constant.ty, &constant.operands.iter().map(lane).collect::<Vec<_>>())
            }
            _ => mask,
        }
    }

    /// The length of a fixed vector that is short enough to be folded.
    fn foldable_lanes(&self, ty: TypeId) -> Option<u32> {
        self.types.lanes(ty).filter(|&(len, scalable)| !scalable && len <= MAX_FOLDED_LANES).map(|(len, _)| len)
    }

    fn lane(&self, vector: Value, index: u32) -> Value {
        let (element, index) = (self.types.scalar(self.type_of(vector)), self.integer(TypeId::I32, index.into()));
        self.plain_expression(Op::ExtractElement, element, &[vector, index])
    }

    /// Applies `op` to each lane of `operands`, if the result `ty` is a vector.
    pub(super) fn fold_lanes(&self, op: Op, ty: TypeId, operands: &[Value]) -> Option<Value> {
        self.types.lanes(ty).filter(|&(len, _)| len <= MAX_FOLDED_LANES)?;
        let apply = |scalars: Vec<Value>| {
            let result = self.plain_expression(op, self.types.scalar(ty), &scalars);
            (op.is_constant_operator() || self.as_expression(result).is_none()).then_some(result)
        };
        if let Some(scalars) = operands.iter().map(|&operand| self.splat_value(operand)).collect() {
            return Some(self.splat(ty, apply(scalars)?));
        }
        let lane = |index| apply(operands.iter().map(|&operand| self.lane(operand, index)).collect());
        Some(self.aggregate(ty, &(0..self.foldable_lanes(ty)?).map(lane).collect::<Option<Vec<_>>>()?))
    }

    /// The value of an integer constant, of which all beyond 64 bits count as the greatest.
    fn lane_number(&self, index: Value) -> Option<u64> {
        matches!(self.constant(index)?.kind, ConstantKind::Number(_)).then(|| self.as_u64(index).unwrap_or(u64::MAX))
    }

    pub(super) fn fold_extract_element(&self, ty: TypeId, vector: Value, index: Value) -> Option<Value> {
        if self.is_poison(vector) || self.is_undefined(index) {
            return Some(self.poison(ty));
        } else if self.is_undefined(vector) {
            return Some(self.undef(ty));
        }
        let (lane, constant) = (self.lane_number(index)?, self.constant(vector)?);
        let (len, scalable) = self.types.lanes(constant.ty)?;
        if !scalable && lane >= len.into() {
            return Some(self.poison(ty));
        }
        let extract = |vector: Value| match self.type_of(vector) {
            scalar if self.types.lanes(scalar).is_none() => vector,
            other => self.plain_expression(Op::ExtractElement, self.types.scalar(other), &[vector, index]),
        };
        match (constant.kind, constant.operands) {
            (ConstantKind::Expression { op: op @ Op::GetElementPtr { .. }, flags, in_range }, operands) => {
                let scalars: Vec<_> = operands.iter().map(|&operand| extract(operand)).collect();
                Some(self.expression(op, flags, ty, &scalars, in_range))
            }
            (ConstantKind::Expression { op: Op::InsertElement, .. }, &[inner, element, position]) => {
                Some(if self.lane_number(position)? == lane { element } else { extract(inner) })
            }
            _ => self.member(vector, lane).or_else(|| self.splat_value(vector).filter(|_| lane < len.into())),
        }
    }

    pub(super) fn fold_insert_element(&self, ty: TypeId, vector: Value, element: Value, index: Value) -> Option<Value> {
        if self.is_undefined(index) {
            return Some(self.poison(ty));
        } else if self.is_null(vector) && self.is_null(element) {
            return Some(vector);
        }
        let (position, len) = (self.lane_number(index)?, self.foldable_lanes(ty)?);
        if position >= len.into() {
            return Some(self.poison(ty));
        }
        let lane = |index| if u64::from(index) == position { element } else { self.lane(vector, index) };
        Some(self.aggregate(ty, &(0..len).map(lane).collect::<Vec<_>>()))
    }

    pub(super) fn fold_shuffle(&self, ty: TypeId, left: Value, right: Value, mask: Value) -> Option<Value> {
        if self.is_undefined(mask) {
            return Some(self.poison(ty));
        } else if self.is_null(mask) {
            let first = self.lane(left, 0);
            if self.foldable_lanes(ty).is_some() || self.is_null(first) || self.is_undefined(first) {
                return Some(self.splat(ty, first));
            }
        }
        let (source_len, _) = self.types.lanes(self.type_of(left))?;
        let lane = |index: u32| {
            Some(match self.as_u64(self.member(mask, index.into())?).map(|lane| lane as u32) {
                None => self.undef(self.types.scalar(ty)),
                Some(lane) if lane < source_len => self.lane(left, lane),
                Some(lane) => self.lane(right, lane - source_len),
            })
        };
        Some(self.aggregate(ty, &(0..self.foldable_lanes(ty)?).map(lane).collect::<Option<Vec<_>>>()?))
    }
}
