//! Opaque pointers as typed ones, for LLVM 14 and before.
//!
//! Nothing is inferred. Every pointer in a type becomes the *neutral* one of its address space, `i8*`. Some values have
//! a *natural* type all the same: globals, `alloca`s, `getelementptr`s, and parameters with an attribute such as
//! `byval`. Each use gets a cast wherever it needs another type than its operand has.

mod bodies;
mod constants;
mod signatures;

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::Result;
use crate::ir::metadata::Metadata;
use crate::ir::{
    Attribute, AttributeKind, AttributeListId, AttributeSetId, GlobalId, GlobalKind, LlvmVersion, Module, Type, TypeId,
    TypeKind, Value,
};
use crate::version::Feature;

/// What the types, constants and attributes of a module become. Each vector is indexed by the original's id.
struct Typing {
    version: LlvmVersion,
    types: Vec<TypeId>,
    constants: Vec<Forms>,
    globals: Vec<Forms>,
    lists: Vec<AttributeListId>,
    /// For the calls of an intrinsic that say with `elementtype` what a pointer points to, the declaration to call.
    variants: HashMap<(GlobalId, AttributeListId), GlobalId>,
}

/// A constant with its natural type, and with the neutral one.
#[derive(Clone, Copy)]
struct Forms {
    natural: Value,
    neutral: Value,
}

pub(super) fn lower(module: &mut Module, version: LlvmVersion) -> Result<()> {
    let mut typing = Typing {
        version,
        types: Vec::new(),
        constants: Vec::new(),
        globals: Vec::new(),
        lists: Vec::new(),
        variants: signatures::declare_variants(module),
    };
    let constant_count = module.constants.id_bound();
    typing.map_types(module);
    typing.retype_globals(module);
    typing.map_constants(module, constant_count);
    typing.map_attributes(module);
    let results = module.update_bodies(|module, id, body| {
        typing.lower_body(module, id, body).map_err(|error| super::in_global(module, id, error))
    });
    results.into_iter().collect::<Result<()>>()?;
    module.globals.order.clone().into_iter().for_each(|id| typing.fill_global(module, id));
    module.nodes.map_operands(|operand| typing.metadata(operand));
    Ok(())
}

/// A pointer to `pointee` in the address space of `pointer`, or a vector of them if that is one.
fn pointing_to(module: &Module, pointer: TypeId, pointee: TypeId) -> TypeId {
    let address_space = module.types.address_space(module.types.scalar(pointer)).unwrap_or(0);
    module.types.with_shape_of(pointer, module.types.add(TypeKind::TypedPointer { address_space }, &[pointee]))
}

impl Typing {
    #[inline]
    fn ty(&self, id: TypeId) -> TypeId {
        self.types[id.index()]
    }

    fn map_types(&mut self, module: &Module) {
        let is_identified = |id: TypeId| matches!(module.types.kind(id), TypeKind::IdentifiedStruct { .. });
        let all = (0..module.types.id_bound()).map(TypeId::new);
        // Any other type is made after its parts, so its id is greater.
        for id in all.clone() {
            let Type { kind, parts } = module.types.get(id);
            self.types.push(match kind {
                TypeKind::Pointer { .. } => pointing_to(module, id, TypeId::I8),
                _ if parts.is_empty() || is_identified(id) => id,
                _ => module.types.add(kind, &parts.iter().map(|&part| self.ty(part)).collect::<Vec<_>>()),
            });
        }
        for id in all.filter(|&id| is_identified(id)) {
            let Type { kind, parts } = module.types.get(id);
            module.types.redefine_struct(id, kind, &parts.iter().map(|&part| self.ty(part)).collect::<Vec<_>>());
        }
    }

    fn map_attributes(&mut self, module: &Module) {
        let map_set = |&set: &AttributeSetId| {
            let mapped = module.attributes.get(set).iter().filter_map(|&attribute| match attribute {
                Attribute::Type(AttributeKind::ElementType, _) if !self.version.has(Feature::AsmFunctionType) => None,
                Attribute::Type(kind, ty) => Some(Attribute::Type(kind, self.ty(ty))),
                _ => Some(attribute),
            });
            module.attributes.add_set(&module.strings, &mut mapped.collect())
        };
        let sets: Vec<_> =
            (0..module.attributes.set_id_bound()).map(|index| map_set(&AttributeSetId::new(index))).collect();
        let map_list = |index| {
            let mapped: Vec<_> =
                module.attributes.sets(AttributeListId::new(index)).iter().map(|set| sets[set.index()]).collect();
            module.attributes.add_list(&mapped)
        };
        self.lists = (0..module.attributes.list_id_bound()).into_par_iter().map(map_list).collect();
    }

    /// Maps the constants and attributes that a global holds.
    fn fill_global(&self, module: &mut Module, id: GlobalId) {
        let global = &module.globals[id];
        let operands: Vec<_> = match global.kind {
            GlobalKind::Variable(_) => {
                global.operands().map(|value| self.constant_as(module, value, global.value_type)).collect()
            }
            GlobalKind::Function(_) => global.operands().map(|value| self.forms(value).neutral).collect(),
            GlobalKind::Alias { aliasee } => vec![self.constant_as(module, aliasee, global.ty)],
            GlobalKind::IFunc { resolver } => {
                let returning = module.types.function(global.ty, &[], false);
                vec![self.constant_as(module, resolver, pointing_to(module, module.type_of(resolver), returning))]
            }
        };
        let global = &mut module.globals[id];
        global.operands_mut().zip(operands).for_each(|(operand, new)| *operand = new);
        if let Some(function) = global.as_function_mut() {
            function.attributes = self.lists[function.attributes.index()];
        }
    }

    fn metadata(&self, metadata: Metadata) -> Metadata {
        metadata.as_constant().map_or(metadata, |value| Metadata::constant(self.forms(value).natural))
    }
}
