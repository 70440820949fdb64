//! Changing what kind of symbol a global is.

use crate::ir::{DllStorage, Function, FunctionBody, Global, GlobalKind, Linkage, Module, Variable, Visibility};

/// Gives a definition a local linkage, and the properties that go with one.
pub fn make_local(global: &mut Global, linkage: Linkage) {
    (global.linkage, global.dso_local) = (linkage, true);
    (global.visibility, global.dll_storage) = (Visibility::Default, DllStorage::Default);
}

/// The attachments of a function's definition describe its body.
pub fn keeps_attachments_as_declaration(global: &Global) -> bool {
    global.as_variable().is_some() || global.is_declaration()
}

/// Takes away a global's definition, and whatever only a definition may have.
pub fn make_declaration(module: &Module, global: &mut Global) {
    if !keeps_attachments_as_declaration(global) {
        global.attachments.clear();
    }
    if global.linkage != Linkage::ExternWeak {
        global.linkage = Linkage::External;
    }
    global.comdat = None;
    match &mut global.kind {
        GlobalKind::Variable(variable) => variable.initializer = None,
        GlobalKind::Function(function) => {
            (function.personality, function.prefix, function.prologue) = (None, None, None);
            function.body = FunctionBody::None;
        }
        GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => {
            let (kind, thread_local) = match module.types.signature(global.value_type) {
                Some(_) => (GlobalKind::Function(Function::default()), None),
                None => (GlobalKind::Variable(Variable::default()), global.thread_local),
            };
            *global = Global { thread_local, ..Global::new(global.name, global.ty, global.value_type, kind) };
        }
    }
}
