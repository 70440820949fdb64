//! Replacing or removing every reference to some globals of a module.

use bitweld_ir::ir::metadata::{Metadata, NodeId};
use bitweld_ir::ir::{ConstantId, ConstantKind, GlobalId, Module, Value, ValueKind};
use rayon::prelude::*;

use crate::merge::{cast_pointer, rebuild_constant};

/// Makes each reference to a global mean its `heir`. With none, it becomes null in a node and poison elsewhere.
pub(crate) fn replace_globals(module: &mut Module, heir: impl Fn(GlobalId) -> Option<GlobalId>) {
    let replacement = |id| heir(id).map(|heir| cast_pointer(module, heir.into(), module.globals[id].ty));
    let globals: Vec<_> = (0..module.globals.id_bound()).map(GlobalId::new).map(replacement).collect();
    let mut constants: Vec<Option<Value>> = Vec::with_capacity(module.constants.id_bound());
    let lookup = |constants: &[Option<Value>], value: Value| match value.kind() {
        ValueKind::Global(id) => globals[id.index()],
        ValueKind::Constant(id) => constants.get(id.index()).copied().unwrap_or(Some(value)),
        _ => Some(value),
    };
    // A constant is made after its operands, so its id is greater.
    for id in (0..module.constants.id_bound()).map(ConstantId::new) {
        let constant = module.constants.get(id);
        if constant.operands.iter().all(|&operand| lookup(&constants, operand) == Some(operand)) {
            constants.push(Some(id.into()));
            continue;
        }
        let operands: Option<Vec<_>> = match constant.kind {
            // The heir has other blocks.
            ConstantKind::BlockAddress(_) => Some(vec![module.null(constant.ty)]),
            _ => constant.operands.iter().map(|&operand| lookup(&constants, operand)).collect(),
        };
        constants.push(operands.map(|operands| rebuild_constant(module, constant, &operands)));
    }
    let value = |module: &Module, old| lookup(&constants, old).unwrap_or_else(|| module.poison(module.type_of(old)));
    let metadata = |old: Metadata| match old.as_constant() {
        Some(old) => lookup(&constants, old).map_or(Metadata::NULL, Metadata::constant),
        None => old,
    };

    (0..module.nodes.id_bound()).into_par_iter().with_min_len(1 << 12).map(NodeId::new).for_each(|id| {
        let node = module.nodes.get(id);
        if node.operands().iter().any(|&operand| metadata(operand) != operand) {
            let mut changed = node.to_builder();
            changed.operands_mut().iter_mut().for_each(|operand| *operand = metadata(*operand));
            module.nodes.writer().set(id, changed.node());
        }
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
