//! Replacing constants and globals wherever a module uses them.

use crate::ir::metadata::Metadata;
use crate::ir::{Constant, ConstantId, GlobalId, Module, Value, ValueKind};

/// Replaces each global by what `of_global` gives, and each constant by what `of_constant` makes of it and of its new
/// operands. What is or holds a global for which there is none becomes null in a node, and poison elsewhere.
pub fn replace_values(
    module: &mut Module,
    of_global: impl Fn(&Module, GlobalId) -> Option<Value>,
    of_constant: impl Fn(&Module, ConstantId, Constant<'_>, Option<&[Value]>) -> Option<Value>,
) {
    let globals: Vec<_> = (0..module.globals.id_bound()).map(|index| of_global(module, GlobalId::new(index))).collect();
    let mut constants: Vec<Option<Value>> = Vec::with_capacity(module.constants.id_bound());
    let lookup = |constants: &[Option<Value>], value: Value| match value.kind() {
        ValueKind::Global(id) => globals[id.index()],
        ValueKind::Constant(id) => constants.get(id.index()).copied().unwrap_or(Some(value)),
        _ => Some(value),
    };
    let mut operands = Vec::new();
    // A constant is made after its operands, so its id is greater.
    for id in (0..module.constants.id_bound()).map(ConstantId::new) {
        let constant = module.constants.get(id);
        operands.clear();
        operands.extend(constant.operands.iter().map_while(|&operand| lookup(&constants, operand)));
        let whole = Some(&operands[..]).filter(|operands| operands.len() == constant.operands.len());
        constants.push(of_constant(module, id, constant, whole));
    }
    let value = |module: &Module, old| lookup(&constants, old).unwrap_or_else(|| module.poison(module.type_of(old)));
    module.nodes.map_operands(|old| match old.as_constant() {
        Some(old) => lookup(&constants, old).map_or(Metadata::NULL, Metadata::constant),
        None => old,
    });
    module.update_bodies(|module, _, body| {
        body.for_each_value_mut(|operand| *operand = value(module, *operand));
        body.for_each_metadata_mut(|operand| {
            *operand = operand.as_constant().map_or(*operand, |old| Metadata::constant(value(module, old)));
        });
    });
    for id in module.globals.order.clone() {
        let operands: Vec<_> = module.globals[id].operands().map(|operand| value(module, operand)).collect();
        module.globals[id].operands_mut().zip(operands).for_each(|(operand, new)| *operand = new);
    }
}
