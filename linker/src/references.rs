//! Finding the globals that values refer to.

use bitweld_ir::ir::{GlobalId, Module, Value, ValueKind};

/// Whether `value` is a global or a constant with operands.
#[inline]
pub(crate) fn may_hold_global(module: &Module, value: Value) -> bool {
    match value.kind() {
        ValueKind::Global(_) => true,
        ValueKind::Constant(_) => module.constants.depth(value) > 0,
        _ => false,
    }
}

/// Finds the globals in constants, looking into each constant only once.
#[derive(Default)]
pub(crate) struct ConstantWalker {
    is_seen: Vec<bool>,
    stack: Vec<Value>,
}

impl ConstantWalker {
    pub fn walk(&mut self, module: &Module, values: impl IntoIterator<Item = Value>, mut visit: impl FnMut(GlobalId)) {
        self.is_seen.resize(module.constants.id_bound(), false);
        for value in values {
            let mut next = Some(value);
            while let Some(value) = next {
                match value.kind() {
                    ValueKind::Global(id) => visit(id),
                    ValueKind::Constant(id) if !std::mem::replace(&mut self.is_seen[id.index()], true) => {
                        self.stack.extend(module.constants.get(id).operands.iter().rev());
                    }
                    _ => {}
                }
                next = self.stack.pop();
            }
        }
    }
}
