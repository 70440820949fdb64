//! Aliases and ifuncs.

use hashbrown::{HashMap, HashSet};

use super::context::Context;
use super::report::{Report, Site};
use super::{Checked, chains};
use crate::ir::{ConstantKind, Global, GlobalId, GlobalKind, Linkage, Module, Value};
use crate::{Error, bail};

pub(super) fn check_alias(context: &Context<'_>, alias: &Global, aliasee: Value) -> Checked {
    let module = context.module;
    ensure!(alias.linkage != Linkage::ExternWeak, "an alias cannot have extern_weak linkage");
    ensure!(module.type_of(aliasee) == alias.ty, "an alias must have the type of its aliasee");
    ensure!(
        matches!(context.constant_kind(aliasee), None | Some(ConstantKind::Expression { .. })),
        "an aliasee must be a global or a constant expression"
    );
    let is_only_a_copy = |global: &Global| global.linkage == Linkage::AvailableExternally;
    ensure!(
        !is_only_a_copy(alias) || context.global(aliasee).is_some_and(is_only_a_copy),
        "an available_externally alias must name an available_externally global"
    );
    for id in globals_in(module, aliasee) {
        let target = &module.globals[id];
        let name = module.strings.display(target.name);
        ensure!(
            is_only_a_copy(alias) || !target.is_declaration_for_linker(),
            "an alias must point to a definition, which @{name} is not"
        );
        ensure!(
            aliasee_of(target).is_none() || !context.is_interposable(target),
            "an alias cannot point to the alias @{name}, which the linker may replace"
        );
    }
    Ok(())
}

pub(super) fn check_ifunc(context: &Context<'_>, ifunc: &Global, resolver: Value) -> Checked {
    let module = context.module;
    ensure!(
        !matches!(ifunc.linkage, Linkage::ExternWeak | Linkage::AvailableExternally),
        "an ifunc cannot have {} linkage",
        ifunc.linkage.keyword()
    );
    let function = strip_aliases(context, resolver).and_then(|target| context.global(target));
    let Some(function) = function.filter(|function| function.as_function().is_some()) else {
        bail!("the resolver of an ifunc must be a function");
    };
    ensure!(!function.is_declaration_for_linker(), "the resolver of an ifunc must be a definition");
    let result = module.types.signature(function.value_type).map(|(result, ..)| result);
    ensure!(
        result.is_some_and(|result| module.types.address_space(result).is_some()),
        "the resolver of an ifunc must return a pointer"
    );
    ensure!(module.type_of(resolver) == ifunc.ty, "the resolver must be in the address space of its ifunc");
    Ok(())
}

/// Reports the aliases that never come to anything but aliases.
pub(super) fn check_cycles(context: &Context<'_>, report: &mut Report) {
    let module = context.module;
    let aliases = || module.globals.iter().filter_map(|(id, global)| Some((id, aliasee_of(global)?)));
    let mut waiting_for = HashMap::<GlobalId, usize>::new();
    let mut pointing_to = HashMap::<GlobalId, Vec<GlobalId>>::new();
    let mut settled = Vec::new();
    for (id, aliasee) in aliases() {
        let mut targets = globals_in(module, aliasee);
        targets.retain(|&target| aliasee_of(&module.globals[target]).is_some());
        targets.iter().for_each(|&target| pointing_to.entry(target).or_default().push(id));
        waiting_for.insert(id, targets.len());
        settled.extend(targets.is_empty().then_some(id));
    }
    while let Some(id) = settled.pop() {
        for user in pointing_to.remove(&id).unwrap_or_default() {
            let count = waiting_for.entry(user).or_default();
            *count -= 1;
            settled.extend((*count == 0).then_some(user));
        }
    }
    if !pointing_to.is_empty() {
        for (id, _) in aliases().filter(|(id, _)| waiting_for[id] > 0) {
            report.error(Site::Global(id), Err(Error::new("this alias leads into a cycle of aliases")));
        }
    }
}

/// `value` without casts and aliases, unless those form a cycle.
pub(super) fn strip_aliases(context: &Context<'_>, value: Value) -> Option<Value> {
    let strip = |value| context.module.strip_pointer_casts(value);
    chains::end_of(strip(value), |value| context.global(value).and_then(aliasee_of).map(strip))
}

fn aliasee_of(global: &Global) -> Option<Value> {
    if let GlobalKind::Alias { aliasee } = global.kind { Some(aliasee) } else { None }
}

/// The globals in a constant, each once.
fn globals_in(module: &Module, constant: Value) -> Vec<GlobalId> {
    let (mut globals, mut pending, mut seen) = (Vec::new(), vec![constant], HashSet::new());
    while let Some(value) = pending.pop() {
        globals.extend(value.as_global());
        let operands = module.constant(value).map_or(&[][..], |constant| constant.operands);
        pending.extend(operands.iter().filter(|&&operand| seen.insert(operand)));
    }
    globals
}
