//! Giving the planned globals their places in the result, and moving them there.
//!
//! A definition takes over the id of the global that it replaces, so no earlier reference has to change.

use bitweld_ir::intrinsics::Intrinsic;
use bitweld_ir::ir::{
    Function, FunctionBody, Global, GlobalId, GlobalKind, Linkage, Module, StringId, TypeId, TypeKind, Value, Variable,
};
use bitweld_ir::transform::{make_declaration, make_local};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::plan::{Plan, Role};
use super::{InputId, Merger, Record, Unit, cast_pointer};

/// A global of an input whose contents go to a global of the result.
pub(super) struct Placement {
    pub source: GlobalId,
    pub result: GlobalId,
    pub role: Role,
    /// What it contributes, if it is an appending array.
    elements: Option<Vec<Value>>,
}

impl Merger {
    pub(super) fn place(&mut self, unit: &mut Unit, input: InputId, mut plan: Plan) -> Vec<Placement> {
        let mut placements = Vec::with_capacity(plan.globals.len());
        for (source, role) in plan.globals {
            let global = &unit.module.globals[source];
            let (ty, value_type) = (unit.map.ty(global.ty), unit.map.ty(global.value_type));
            let name = self.name_in_result(global, value_type);
            let is_symbol = role != Role::AliasTarget && !global.linkage.is_local() && !name.is_empty();
            let existing = self.symbols.get(name).filter(|_| is_symbol);
            if let Some(existing) = existing
                && (role == Role::Declaration || !self.may_replace(existing, unit, source))
            {
                unit.map.globals[source.index()] = Some(cast_pointer(&self.module, existing.into(), ty));
                continue;
            }
            let record = Record {
                origin: input,
                comdat: None,
                is_used: false,
                has_block_addresses: false,
                rank: self.next_rank,
            };
            self.next_rank += 1;
            let fits =
                |id: &GlobalId| self.module.globals[*id].ty == ty && !self.records[id.index()].has_block_addresses;
            let result = existing.filter(fits).unwrap_or_else(|| {
                self.records.push(record);
                self.module.globals.push(Global::new(name, ty, value_type, GlobalKind::Variable(Variable::default())))
            });
            let is_used = existing.is_some_and(|existing| self.records[existing.index()].is_used);
            self.records[result.index()] = Record { is_used, ..record };
            if let Some(existing) = existing.filter(|&existing| existing != result) {
                self.records[existing.index()].comdat = None;
                self.superseded.push((existing, result));
            }
            if is_symbol {
                self.symbols.insert(name, result);
            }
            match role {
                Role::AliasTarget => drop(unit.alias_targets.insert(source, Some(result))),
                _ => unit.map.globals[source.index()] = Some(result.into()),
            }
            let elements = if global.linkage == Linkage::Appending { plan.elements.remove(&source) } else { None };
            placements.push(Placement { source, result, role, elements });
        }
        placements
    }

    /// An intrinsic's name spells its types, and those of structs may have changed.
    fn name_in_result(&self, global: &Global, ty: TypeId) -> StringId {
        let module = &self.module;
        if global.as_function().is_none() || !is_intrinsic(module, global) || !names_struct(module, ty) {
            return global.name;
        }
        let Some(intrinsic) = Intrinsic::find(&module.strings[global.name]) else { return global.name };
        let Ok(overloads) = intrinsic.overloads(module, ty) else { return global.name };
        let mangled = module.strings.intern(&intrinsic.mangle(module, &overloads));
        if !intrinsic.has_unnamed_type(module, &overloads) {
            return mangled;
        }
        let fits = |name| self.symbols.get(name).is_none_or(|known| module.globals[known].value_type == ty);
        super::with_suffix(&module.strings, mangled, &mut 0, fits)
    }

    /// Moves the placed globals, whose constants and nodes are translated, and returns those that are definitions.
    pub(super) fn fill(&mut self, unit: &mut Unit, placements: Vec<Placement>) -> Vec<GlobalId> {
        let moves = |placement: &Placement| placement.role != Role::Declaration;
        let take = |placement: &Placement| unit.decoded[placement.source.index()].take_if(|_| moves(placement));
        let mut bodies: Vec<_> =
            placements.iter().map(take).map(|decoded| decoded.map(|decoded| decoded.body)).collect();
        bodies.par_iter_mut().with_min_len(16).flatten().for_each(|body| unit.map.translate_body(body));

        let defined =
            placements.iter().filter(|placement| moves(placement)).map(|placement| placement.result).collect();
        let (map, mut alias_constants) = (&unit.map, HashMap::new());
        for (Placement { source, result, role, elements }, body) in placements.into_iter().zip(bodies) {
            let mut global = copy_without_body(&unit.module.globals[source]);
            if role == Role::Declaration {
                make_declaration(&unit.module, &mut global);
            }
            global.name = self.module.globals[result].name;
            (global.ty, global.value_type) = (map.ty(global.ty), map.ty(global.value_type));
            global.attachments.iter_mut().for_each(|attachment| attachment.node = map.metadata(attachment.node));
            let is_intrinsic = is_intrinsic(&self.module, &global);
            match &mut global.kind {
                GlobalKind::Variable(variable) => variable.attributes = map.set(variable.attributes),
                GlobalKind::Function(function) => {
                    function.attributes = map.list(function.attributes, is_intrinsic);
                    function.body = body.map_or(FunctionBody::None, FunctionBody::Loaded);
                }
                GlobalKind::Alias { aliasee: target } | GlobalKind::IFunc { resolver: target } => {
                    let modules = (&unit.module, &self.module);
                    *target = map.alias_target(modules, &unit.alias_targets, *target, &mut alias_constants);
                }
            }
            if let Some(elements) = elements {
                self.append(result, &mut global, elements.into_iter().map(|element| map.value(element)));
            } else if global.as_variable().is_some() || global.as_function().is_some() {
                global.operands_mut().for_each(|operand| *operand = map.value(*operand));
            }
            if role == Role::AliasTarget {
                make_local(&mut global, Linkage::Internal);
            }
            let comdat = unit.comdats[source.index()].filter(|_| role != Role::Declaration);
            let comdat = comdat.map(|comdat| self.join_comdat(unit, comdat, source, result));
            global.comdat = global.comdat.and(comdat);
            self.module.globals[result] = global;
        }
        defined
    }

    /// Adds a copy of a variable of the result, in its comdat but private and unnamed.
    pub fn add_private_copy(&mut self, id: GlobalId) {
        let copy = self.module.globals.push(private_copy(&self.module.globals[id]));
        self.records.push(Record { rank: self.next_rank, is_used: false, ..self.records[id.index()] });
        self.next_rank += 1;
        self.comdats.add_member(self.records[id.index()].comdat, copy);
    }
}

/// A copy of a variable that no symbol names.
pub(crate) fn private_copy(variable: &Global) -> Global {
    let mut copy = Global { name: StringId::EMPTY, attachments: Vec::new(), ..variable.clone() };
    make_local(&mut copy, Linkage::Private);
    copy
}

fn copy_without_body(global: &Global) -> Global {
    let kind = match &global.kind {
        GlobalKind::Function(function) if !global.is_declaration() => {
            GlobalKind::Function(Function { body: FunctionBody::Deferred, ..*function })
        }
        kind => kind.clone(),
    };
    Global { attachments: global.attachments.clone(), kind, ..*global }
}

fn is_intrinsic(module: &Module, global: &Global) -> bool {
    module.strings[global.name].starts_with(b"llvm.")
}

/// Whether a function type may hold an identified struct.
fn names_struct(module: &Module, function_type: TypeId) -> bool {
    let is_plain = |&ty: &TypeId| {
        let found = module.types.get(ty);
        !matches!(found.kind, TypeKind::IdentifiedStruct { .. })
            && (found.parts.is_empty() || module.types.scalar(ty) != ty)
    };
    !module.types.get(function_type).parts.iter().all(is_plain)
}
