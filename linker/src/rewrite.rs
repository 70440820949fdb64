//! Replacing or removing every reference to some globals of a module.

use bitweld_ir::ir::{ConstantKind, GlobalId, Module};
use bitweld_ir::transform;

use crate::merge::{cast_pointer, rebuild_constant};

/// Makes each reference to a global mean its `heir`. With none, it becomes null in a node and poison elsewhere.
pub(crate) fn replace_globals(module: &mut Module, heir: impl Fn(GlobalId) -> Option<GlobalId>) {
    transform::replace_values(
        module,
        |module, id| heir(id).map(|heir| cast_pointer(module, heir.into(), module.globals[id].ty)),
        |module, id, constant, operands| match constant.kind {
            _ if operands == Some(constant.operands) => Some(id.into()),
            // The heir has other blocks.
            ConstantKind::BlockAddress(_) => Some(rebuild_constant(module, constant, &[module.null(constant.ty)])),
            _ => operands.map(|operands| rebuild_constant(module, constant, operands)),
        },
    );
}
