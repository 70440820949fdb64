//! The hints on constant `getelementptr`s. An older release would take a constant that has them for `undef`.

use super::Tally;
use crate::ir::{ConstantId, ConstantKind, Flags, LlvmVersion, Module, Op};
use crate::transform::replace_values;
use crate::version::Feature;

pub(super) fn lower(module: &mut Module, version: LlvmVersion, tally: &mut Tally) {
    let has_hints = |&index: &usize| {
        let kind = module.constants.get(ConstantId::new(index)).kind;
        without_hints(kind) != kind
    };
    let count =
        if version.has(Feature::GepFlags) { 0 } else { (0..module.constants.id_bound()).filter(has_hints).count() };
    if count == 0 {
        return;
    }
    tally.add_many("flags or inrange", "of a constant", count);
    replace_values(
        module,
        |_, id| Some(id.into()),
        |module, id, constant, operands| {
            let (kind, operands) = (without_hints(constant.kind), operands?);
            let is_unchanged = kind == constant.kind && operands == constant.operands;
            Some(if is_unchanged { id.into() } else { module.constants.add(constant.ty, kind, operands) })
        },
    );
}

fn without_hints(kind: ConstantKind) -> ConstantKind {
    match kind {
        ConstantKind::Expression { op: op @ Op::GetElementPtr { .. }, flags, .. } => {
            ConstantKind::Expression { op, flags: flags & Flags::INBOUNDS, in_range: None }
        }
        _ => kind,
    }
}
