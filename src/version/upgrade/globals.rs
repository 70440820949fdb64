//! Global variables whose type or section has changed.

use super::Format;
use crate::ir::{Global, GlobalId, GlobalKind, Module, TypeId, TypeKind, Variable};

pub(super) fn upgrade(module: &mut Module, format: Format) {
    let variables: Vec<_> = module.globals.variables().map(|(id, ..)| id).collect();
    let mut replaced = Vec::new();
    for id in variables {
        let section = &module.strings[module.globals[id].section];
        if section.starts_with(b"__DATA, __objc_catlist") {
            let fields: Vec<_> = section.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).collect();
            module.globals[id].section = module.strings.intern(&fields.join(&b','));
        }
        if let Some(global) = with_associated_data(module, id, format) {
            module.globals[id] = global;
            replaced.push(id);
        }
    }
    if !replaced.is_empty() {
        module.globals.order.sort_by_key(|id| replaced.contains(id));
    }
}

/// A list of constructors or destructors, with the third field that LLVM 9 made mandatory.
fn with_associated_data(module: &Module, id: GlobalId, format: Format) -> Option<Global> {
    let (global, types) = (&module.globals[id], &module.types);
    if !matches!(module.name_of(id), b"llvm.global_ctors" | b"llvm.global_dtors") {
        return None;
    }
    let TypeKind::Array { len } = types.kind(global.value_type) else { return None };
    let old_entry = types.member(global.value_type, 0).filter(|&entry| types.is_struct(entry))?;
    let &[priority, function] = types.get(old_entry).parts else { return None };
    let entry = types.literal_struct(&[priority, function, TypeId::PTR], false);
    // Only a list that is spelled out has entries, however long its type is.
    let old_entries = module.constant(global.as_variable()?.initializer?)?.operands;
    let mut entries = Vec::with_capacity(old_entries.len());
    for &old in old_entries {
        let (priority, function) = (module.member(old, 0)?, module.member(old, 1)?);
        // No compiler wrote an entry without a function, so in text that is a mistake rather than an old form.
        if format == Format::Text && module.is_null(function) {
            return None;
        }
        entries.push(module.aggregate(entry, &[priority, function, module.null(TypeId::PTR)]));
    }
    if format == Format::Text && entries.len() as u64 != len {
        return None;
    }
    let ty = types.array(entry, entries.len() as u64);
    let variable = Variable { initializer: Some(module.aggregate(ty, &entries)), ..Variable::default() };
    Some(Global { linkage: global.linkage, ..Global::new(global.name, global.ty, ty, GlobalKind::Variable(variable)) })
}
