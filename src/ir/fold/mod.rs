//! Making constant expressions as LLVM 22 does when it loads them: folded, without a data layout, and in its
//! canonical form. An operator that LLVM 22 no longer has is folded where its operands are plain numbers, and kept
//! otherwise.

mod binary;
mod cast;
mod number;
mod vector;

use super::{BinaryOp, CastOp, ConstantKind, Flags, Module, Op, TypeId, Value};

/// Longer vectors are not folded lane by lane, since a few bytes of input can describe billions of lanes.
const MAX_FOLDED_LANES: u32 = 1 << 16;

impl Op {
    /// Whether LLVM 22 has this operation as a constant expression.
    pub const fn is_constant_operator(self) -> bool {
        use CastOp::{AddrSpaceCast, BitCast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
        matches!(
            self,
            Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast)
                | Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
                | Op::GetElementPtr { .. }
                | Op::ExtractElement
                | Op::InsertElement
                | Op::ShuffleVector
        )
    }
}

impl Module {
    /// The constant that `op` makes of constant operands, which [`Self::result_type`] has accepted and typed as `ty`.
    ///
    /// It asks for the types of globals among the operands. `in_range` is that of a `getelementptr`.
    pub fn expression(
        &self,
        op: Op,
        flags: Flags,
        ty: TypeId,
        operands: &[Value],
        in_range: Option<[Value; 2]>,
    ) -> Value {
        let folded = match (op, operands) {
            (Op::GetElementPtr { source_type }, [_, ..]) => {
                return self.fold_get_element_ptr(source_type, flags, ty, operands, in_range);
            }
            (Op::ShuffleVector, &[left, right, mask]) => {
                let mask = self.shuffle_mask(mask);
                let folded = self.fold_shuffle(ty, left, right, mask);
                return folded.unwrap_or_else(|| self.unfolded(op, flags, ty, &[left, right, mask]));
            }
            (Op::Cast(op), &[operand]) => self.fold_cast(op, operand, ty),
            (Op::Binary(op), &[left, right]) => self.fold_binary(op, ty, left, right),
            (Op::FNeg, &[operand]) => self.negate(ty, operand).or_else(|| self.fold_lanes(op, ty, operands)),
            (Op::Compare(predicate), &[left, right]) => {
                self.compare(predicate, left, right).or_else(|| self.fold_lanes(op, ty, operands))
            }
            (Op::Select, &[condition, if_true, if_false]) => match self.as_u64(condition) {
                Some(condition) => Some(if condition == 0 { if_false } else { if_true }),
                None => (if_true == if_false).then_some(if_true),
            },
            (Op::ExtractElement, &[vector, index]) => self.fold_extract_element(ty, vector, index),
            (Op::InsertElement, &[vector, element, index]) => self.fold_insert_element(ty, vector, element, index),
            (Op::ExtractValue, [aggregate, indices @ ..]) => {
                indices.iter().try_fold(*aggregate, |outer, index| self.member(outer, index.as_immediate()?.into()))
            }
            (Op::InsertValue, [aggregate, member, indices @ ..]) => {
                self.fold_insert_value(*aggregate, *member, indices)
            }
            _ => None,
        };
        folded.unwrap_or_else(|| self.unfolded(op, flags, ty, operands))
    }

    /// Whether `value` is `undef` or `poison`.
    #[inline]
    pub fn is_undefined(&self, value: Value) -> bool {
        self.constant(value).is_some_and(|found| matches!(found.kind, ConstantKind::Undef | ConstantKind::Poison))
    }

    fn is_poison(&self, value: Value) -> bool {
        self.constant(value).is_some_and(|found| found.kind == ConstantKind::Poison)
    }

    /// The operator and the operands of `value`, if it is an expression.
    fn as_expression(&self, value: Value) -> Option<(Op, &[Value])> {
        let constant = self.constant(value)?;
        if let ConstantKind::Expression { op, .. } = constant.kind { Some((op, constant.operands)) } else { None }
    }

    fn plain_expression(&self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        self.expression(op, Flags::empty(), ty, operands, None)
    }

    fn unfolded(&self, op: Op, flags: Flags, ty: TypeId, operands: &[Value]) -> Value {
        self.constants.add(ty, ConstantKind::Expression { op, flags, in_range: None }, operands)
    }

    fn fold_get_element_ptr(
        &self,
        source_type: TypeId,
        mut flags: Flags,
        ty: TypeId,
        operands: &[Value],
        in_range: Option<[Value; 2]>,
    ) -> Value {
        let (base, indices) = (operands[0], &operands[1..]);
        let is_short = self.types.lanes(ty).is_none_or(|(len, _)| len <= MAX_FOLDED_LANES);
        if indices.is_empty() {
            return base;
        } else if self.is_undefined(base) {
            return if self.is_poison(base) { self.poison(ty) } else { self.undef(ty) };
        } else if is_short
            && in_range.is_none()
            && indices.iter().all(|&index| self.is_null(index) || self.is_undefined(index))
        {
            return if self.type_of(base) == ty { base } else { self.splat(ty, base) };
        }
        if flags.contains(Flags::INBOUNDS) {
            flags.remove(Flags::NO_UNSIGNED_SIGNED_WRAP);
        }
        let kind = ConstantKind::Expression { op: Op::GetElementPtr { source_type }, flags, in_range };
        if self.types.lanes(ty).is_none() || !is_short {
            return self.constants.add(ty, kind, operands);
        }
        // With a vector result, the indices of fields are scalars and all others are vectors.
        let mut indexed = None;
        let mut canonical = vec![base];
        for &index in indices {
            let index_type = self.type_of(index);
            canonical.push(match indexed.is_some_and(|indexed| self.types.is_struct(indexed)) {
                true => self.splat_value(index).unwrap_or(index),
                false if self.types.lanes(index_type).is_some() => index,
                false => self.splat(self.types.with_shape_of(ty, index_type), index),
            });
            indexed = indexed.map_or(Some(source_type), |indexed| self.indexed_type(indexed, index));
        }
        self.constants.add(ty, kind, &canonical)
    }

    fn fold_insert_value(&self, aggregate: Value, member: Value, indices: &[Value]) -> Option<Value> {
        let [index, inner @ ..] = indices else { return Some(member) };
        let ty = self.type_of(aggregate);
        let count = self.types.member_count(ty).filter(|&count| count <= MAX_FOLDED_LANES.into())?;
        let mut members = (0..count).map(|index| self.member(aggregate, index)).collect::<Option<Vec<_>>>()?;
        let changed = members.get_mut(index.as_immediate()? as usize)?;
        *changed = self.fold_insert_value(*changed, member, inner)?;
        Some(self.aggregate(ty, &members))
    }
}
