//! Constants with typed pointers. The releases before `poison` all have those, so it becomes `undef` here too.

use super::{Forms, Typing, pointing_to};
use crate::ir::{CastOp, Constant, ConstantId, ConstantKind, Flags, Module, Op, TypeId, Value, ValueKind};
use crate::version::Feature;

/// A constant pointer as one of another type.
pub(super) fn cast(module: &Module, value: Value, ty: TypeId) -> Value {
    match module.constant(value).map(|constant| constant.kind) {
        _ if module.type_of(value) == ty => value,
        Some(kind @ (ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison)) => {
            module.constants.add(ty, kind, &[])
        }
        _ => module.constants.add(
            ty,
            ConstantKind::Expression { op: Op::Cast(CastOp::BitCast), flags: Flags::empty(), in_range: None },
            &[value],
        ),
    }
}

/// The type that a `getelementptr` with these indexes leads to.
pub(super) fn indexed_type(module: &Module, source_type: TypeId, indexes: &[Value]) -> TypeId {
    indexes.iter().skip(1).fold(source_type, |ty, &index| module.indexed_type(ty, index).unwrap_or(ty))
}

impl Typing {
    #[inline]
    pub(super) fn forms(&self, value: Value) -> Forms {
        match value.kind() {
            ValueKind::Global(id) => self.globals[id.index()],
            ValueKind::Constant(id) => self.constants[id.index()],
            _ => Forms { natural: value, neutral: value },
        }
    }

    /// An original constant as one of the type `ty`, which differs from its own only in what pointers point to.
    pub(super) fn constant_as(&self, module: &Module, value: Value, ty: TypeId) -> Value {
        let Forms { natural, neutral } = self.forms(value);
        match module.constant(value) {
            _ if module.type_of(neutral) == ty => neutral,
            Some(Constant { kind: ConstantKind::Aggregate, operands, .. }) if module.types.is_aggregate(ty) => {
                let member =
                    |(index, &operand)| self.constant_as(module, operand, module.types.member(ty, index).unwrap_or(ty));
                module.constants.add(ty, ConstantKind::Aggregate, &(0..).zip(operands).map(member).collect::<Vec<_>>())
            }
            _ => cast(module, natural, ty),
        }
    }

    pub(super) fn map_constants(&mut self, module: &Module, count: usize) {
        let mut operands = Vec::new();
        // A constant is made after its operands, so its id is greater.
        for id in (0..count).map(ConstantId::new) {
            let original = module.constants.get(id);
            let (neutral, mut kind) = (self.ty(original.ty), original.kind);
            let mut ty = neutral;
            operands.clear();
            operands.extend(original.operands.iter().map(|&operand| self.forms(operand).neutral));
            match &mut kind {
                ConstantKind::Poison if !self.version.has(Feature::Poison) => kind = ConstantKind::Undef,
                ConstantKind::Expression { op: Op::GetElementPtr { source_type }, .. } => {
                    *source_type = self.ty(*source_type);
                    operands[0] = self.constant_as(
                        module,
                        original.operands[0],
                        pointing_to(module, module.type_of(operands[0]), *source_type),
                    );
                    ty = pointing_to(module, neutral, indexed_type(module, *source_type, &operands[1..]));
                }
                ConstantKind::BlockAddress(_) => operands[0] = self.forms(original.operands[0]).natural,
                ConstantKind::DsoLocalEquivalent | ConstantKind::NoCfi => {
                    operands[0] = self.forms(original.operands[0]).natural;
                    ty = module.type_of(operands[0]);
                }
                _ => {}
            }
            let is_unchanged = (ty, kind) == (original.ty, original.kind) && operands == original.operands;
            let natural = if is_unchanged { id.into() } else { module.constants.add(ty, kind, &operands) };
            self.constants.push(Forms { natural, neutral: cast(module, natural, neutral) });
        }
    }
}
