//! The types of globals and of calls.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Typing, pointing_to};
use crate::intrinsics::{Intrinsic, PREFIX};
use crate::ir::{
    Attribute, AttributeIndex, AttributeKind, AttributeListId, Global, GlobalId, Linkage, Module, Op, StringId, TypeId,
};

/// Copies the declaration of an intrinsic for each list of attributes with `elementtype` that it is called with.
pub(super) fn declare_variants(module: &mut Module) -> HashMap<(GlobalId, AttributeListId), GlobalId> {
    let is_typed = |index| {
        let mut sets = module.attributes.sets(AttributeListId::new(index)).iter();
        sets.any(|&set| module.attributes.find(set, AttributeKind::ElementType).is_some())
    };
    let typed_lists: HashSet<_> =
        (0..module.attributes.list_id_bound()).filter(|&index| is_typed(index)).map(AttributeListId::new).collect();
    let bodies =
        module.globals.order.par_iter().filter(|_| !typed_lists.is_empty()).filter_map(|&id| module.globals[id].body());
    let calls = bodies.flat_map_iter(|body| {
        body.instructions.iter().filter_map(|instruction| match instruction.op {
            Op::Call(call) if typed_lists.contains(&call.attributes) => {
                Some((body.operands(instruction)[0].as_global()?, call.attributes))
            }
            _ => None,
        })
    });
    let (calls, mut variants): (Vec<_>, _) =
        (calls.filter(|call| module.name_of(call.0).starts_with(PREFIX)).collect(), HashMap::new());
    for (callee, list) in calls {
        variants.entry((callee, list)).or_insert_with(|| module.globals.push(module.globals[callee].clone()));
    }
    variants
}

impl Typing {
    /// What the attributes of a parameter say that it points to.
    pub(super) fn pointee(
        &self,
        module: &Module,
        list: AttributeListId,
        parameter: usize,
        pointer: TypeId,
    ) -> Option<TypeId> {
        let set = module.attributes.set_at(list, AttributeIndex::Parameter(parameter));
        module.attributes.get(set).iter().find_map(|attribute| match *attribute {
            Attribute::Type(_, ty) => Some(self.ty(ty)),
            Attribute::Flag(AttributeKind::SwiftError) => Some(self.ty(pointer)),
            _ => None,
        })
    }

    /// The type of a function or of a call, whose parameters point to what their attributes say.
    pub(super) fn signature(&self, module: &Module, ty: TypeId, list: AttributeListId) -> TypeId {
        let parts = module.types.get(ty).parts;
        let pointee = |index: usize| self.pointee(module, list, index.checked_sub(1)?, parts[index]);
        if (1..parts.len()).all(|index| pointee(index).is_none()) {
            return self.ty(ty);
        }
        let part = |index: usize| {
            pointee(index).map_or(self.ty(parts[index]), |pointee| pointing_to(module, parts[index], pointee))
        };
        module.types.add(module.types.kind(ty), &(0..parts.len()).map(part).collect::<Vec<_>>())
    }

    /// The name and the type of the declaration of an intrinsic that is called with the attributes `list`.
    fn intrinsic(&self, module: &Module, global: &Global, list: AttributeListId) -> Option<(StringId, TypeId)> {
        let name = &module.strings[global.name];
        let mut releases =
            (crate::ir::LlvmVersion::OLDEST_WRITTEN.0..=self.version.0).rev().map(crate::ir::LlvmVersion);
        let (intrinsic, mut overloads) = releases.find_map(|release| {
            let intrinsic = Intrinsic::find_in(release, name)?;
            Some((intrinsic, intrinsic.overloads(module, global.value_type).ok()?))
        })?;
        let parameters = &module.types.get(global.value_type).parts[1..];
        let stated = (0..parameters.len())
            .find_map(|index| Some((parameters[index], self.pointee(module, list, index, parameters[index])?)));
        let last_match = stated.and_then(|(pointer, _)| overloads.iter().rposition(|&overload| overload == pointer));
        for (position, overload) in overloads.iter_mut().enumerate() {
            match stated.filter(|_| Some(position) == last_match) {
                Some((pointer, pointee)) => *overload = pointing_to(module, pointer, pointee),
                // The signature knows best what the others point to.
                None if module.types.is_pointer_like(*overload) => {}
                None => *overload = self.ty(*overload),
            }
        }
        let ty = intrinsic.typed_function_type(module, &mut overloads)?;
        let is_renamed = !intrinsic.has_unnamed_type(module, &overloads);
        Some((if is_renamed { module.strings.intern(&intrinsic.mangle(module, &overloads)) } else { global.name }, ty))
    }

    /// The entries of the lists of constructors have to point to functions.
    fn constructor_list(&self, module: &Module, global: &Global) -> Option<TypeId> {
        let is_list = global.linkage == Linkage::Appending
            && matches!(&module.strings[global.name], b"llvm.global_ctors" | b"llvm.global_dtors");
        let mut fields =
            module.types.get(module.types.member(self.ty(global.value_type), 0).filter(|_| is_list)?).parts.to_vec();
        *fields.get_mut(1)? = pointing_to(module, *fields.get(1)?, module.types.function(TypeId::VOID, &[], false));
        Some(
            module
                .types
                .array(module.types.literal_struct(&fields, false), module.types.member_count(global.value_type)?),
        )
    }

    /// Gives the globals their natural types, and the intrinsics the names that go with those.
    pub(super) fn retype_globals(&mut self, module: &mut Module) {
        let lists: HashMap<_, _> = self.variants.iter().map(|(&(_, list), &variant)| (variant, list)).collect();
        let (mut by_name, mut duplicates) = (HashMap::new(), HashMap::new());
        let is_present: HashSet<_> = module.globals.order.iter().copied().collect();
        for id in (0..module.globals.id_bound()).map(GlobalId::new) {
            let global = &module.globals[id];
            let is_intrinsic =
                global.as_function().is_some() && module.name_of(id).starts_with(PREFIX) && is_present.contains(&id);
            let intrinsic = is_intrinsic
                .then(|| self.intrinsic(module, global, lists.get(&id).copied().unwrap_or_default()))
                .flatten();
            let (name, value_type) = intrinsic.unwrap_or_else(|| match global.as_function() {
                Some(function) => (global.name, self.signature(module, global.value_type, function.attributes)),
                None => (global.name, self.constructor_list(module, global).unwrap_or(self.ty(global.value_type))),
            });
            if is_intrinsic && *by_name.entry(name).or_insert(id) != id {
                duplicates.insert(id, by_name[&name]);
            }
            let (neutral, ty) = (self.ty(global.ty), pointing_to(module, global.ty, value_type));
            let global = &mut module.globals[id];
            (global.name, global.ty, global.value_type) = (name, ty, value_type);
            self.globals
                .push(super::Forms { natural: id.into(), neutral: super::constants::cast(module, id.into(), neutral) });
        }
        module.globals.retain(|id, _| !duplicates.contains_key(&id));
        self.variants.values_mut().for_each(|variant| *variant = duplicates.get(variant).copied().unwrap_or(*variant));
    }
}
