//! Arrays with appending linkage, such as `llvm.global_ctors` and `llvm.used`. Each is built once, at the end.

use bitweld_ir::demangle::Demangled;
use bitweld_ir::ir::{ConstantKind, Global, GlobalId, Linkage, Module, Type, TypeId, TypeKind, Value};
use bitweld_ir::{Error, Result};
use hashbrown::HashMap;

use super::{Merger, Unit};

/// The most elements of an array that does not spell them out, since a few bytes can describe billions of zeros.
const MAX_IMPLIED_ELEMENTS: u64 = 1 << 20;

/// The elements so far of each appending array of the result.
#[derive(Default)]
pub(super) struct Arrays(HashMap<GlobalId, Vec<Value>>);

impl Arrays {
    pub fn finish(&mut self, module: &mut Module) {
        for (id, elements) in self.0.drain() {
            let Some(element_type) = element_type(module, module.globals[id].value_type) else { continue };
            let ty = module.types.array(element_type, elements.len() as u64);
            let initializer = module.aggregate(ty, &elements);
            let global = &mut module.globals[id];
            global.value_type = ty;
            global.operands_mut().for_each(|operand| *operand = initializer);
        }
    }
}

fn element_type(module: &Module, ty: TypeId) -> Option<TypeId> {
    let Type { kind, parts } = module.types.get(ty);
    matches!(kind, TypeKind::Array { .. }).then(|| parts[0])
}

/// What an array contributes: its elements, without the constructors and destructors of data that is not kept.
pub(super) fn elements(module: &Module, array: &Global, is_kept: impl Fn(GlobalId) -> bool) -> Result<Vec<Value>> {
    let name = &module.strings[array.name];
    let refuse =
        |why: &str| Error::new(format!("the appending global '{}' {why}", Demangled(name))).in_file(&module.name);
    let initializer = array.as_variable().and_then(|variable| variable.initializer);
    let (Some(initializer), TypeKind::Array { len }) = (initializer, module.types.kind(array.value_type)) else {
        return Err(refuse("is not an array"));
    };
    let kind = module.constant(initializer).map(|constant| constant.kind);
    if len > MAX_IMPLIED_ELEMENTS && !matches!(kind, Some(ConstantKind::Aggregate | ConstantKind::Data(_))) {
        return Err(refuse(&format!("has more than {MAX_IMPLIED_ELEMENTS} elements that are not spelled out")));
    }
    let elements: Option<Vec<_>> = (0..len).map(|index| module.member(initializer, index)).collect();
    let mut elements = elements.ok_or_else(|| refuse("does not list its elements"))?;
    if matches!(name, b"llvm.global_ctors" | b"llvm.global_dtors") {
        let key = |entry| module.strip_pointer_casts(module.member(entry, 2)?).as_global();
        elements.retain(|&entry| key(entry).is_none_or(&is_kept));
    }
    Ok(elements)
}

impl Merger {
    /// Whether the unit's definition `source` may go where `existing` is. If not, that is an error.
    pub(super) fn may_replace(&mut self, existing: GlobalId, unit: &Unit, source: GlobalId) -> bool {
        let (old, new) = (&self.module.globals[existing], &unit.module.globals[source]);
        let appends = [old, new].map(|global| global.linkage == Linkage::Appending);
        if appends == [false; 2] || old.is_declaration() {
            return true;
        }
        let is_constant = |global: &Global| global.as_variable().map(|variable| variable.is_constant);
        let element_types = [old.value_type, unit.map.ty(new.value_type)].map(|ty| element_type(&self.module, ty));
        let differences = [
            ("linkage", appends != [true; 2]),
            ("constness", is_constant(old) != is_constant(new)),
            ("alignment", old.align != new.align),
            ("visibility", old.visibility != new.visibility),
            ("unnamed_addr", old.unnamed_addr != new.unnamed_addr),
            ("section", old.section != new.section),
            ("address space", old.ty != unit.map.ty(new.ty)),
            ("element type", element_types[0] != element_types[1]),
        ];
        let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) else { return true };
        let (name, first) = (Demangled(self.module.name_of(existing)), self.origin_name(existing));
        let message = format!("cannot append to '{name}': its {what} differs between {first} and {}", unit.module.name);
        self.errors.push(Error::new(message));
        false
    }

    /// Adds to the array `id`, which is about to be given the properties of `global`.
    pub(super) fn append(&mut self, id: GlobalId, global: &mut Global, elements: impl Iterator<Item = Value>) {
        let is_used_list = &self.module.strings[global.name] == b"llvm.used";
        let all = self.arrays.0.entry(id).or_default();
        for element in elements {
            all.push(element);
            if is_used_list && let Some(used) = self.module.strip_pointer_casts(element).as_global() {
                self.records[used.index()].is_used = true;
            }
        }
        let placeholder = self.module.poison(TypeId::I8);
        global.operands_mut().for_each(|operand| *operand = placeholder);
    }
}
