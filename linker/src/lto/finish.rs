//! What follows the merge: commons get their sizes, what need not be seen becomes local, and what is dead goes.

use bitweld_ir::demangle::Demangled;
use bitweld_ir::ir::metadata::Location;
use bitweld_ir::ir::{Align, DataLayout, GlobalId, Linkage, Module, StringId, TypeId, UnnamedAddr};
use bitweld_ir::{Error, ErrorKind, input, symbols, transform};
use hashbrown::{HashMap, HashSet};

use super::policy::{Facts, Symbols};
use super::verdict::Outcome;
use super::{LtoOptions, Stage};
use crate::liveness::{Liveness, values_needed_by};
use crate::merge::Merged;
use crate::messages::{defining_line, place, source_line};
use crate::references::ConstantWalker;
use crate::report::Report;

/// How many users of an undefined symbol a message names.
const SHOWN_USERS: usize = 3;

pub(super) fn finish(
    merged: &mut Merged,
    all: &Symbols,
    outcome: &Outcome,
    options: &LtoOptions<'_>,
    report: Option<&mut Report>,
) -> Result<(), Vec<Error>> {
    let module = &mut merged.module;
    let linkable = symbols::symbols(module).into_iter().filter(super::object::is_linkable);
    let named: Vec<_> =
        linkable.filter_map(|symbol| Some((symbol.global?, symbol.name, *all.facts.get(&symbol.name)?))).collect();
    let layout = DataLayout::parse(&module.data_layout)?;
    named.iter().for_each(|&(id, _, facts)| enlarge_common(module, &layout, id, facts));
    options.show(Stage::Merged(module))?;

    let mut roots = Vec::new();
    for &(id, name, facts) in &named {
        let global = &mut module.globals[id];
        if facts.prevails && !global.is_declaration_for_linker() {
            global.unnamed_addr = if facts.has_named_address { UnnamedAddr::None } else { UnnamedAddr::Global };
            match facts.pin {
                Some(reason) => roots.push((id, outcome.reasons.get(&name).copied().unwrap_or(reason))),
                None => transform::make_local(global, Linkage::Internal),
            }
        }
    }
    options.show(Stage::Internalized(module))?;

    roots.extend(other_roots(module));
    let liveness = Liveness::new(module, roots.iter().map(|root| root.0));
    if liveness.remove_dead(module) || all.has_dead {
        transform::strip_dead_debug_info(module);
    }
    if let Some(report) = report {
        report.finish(merged, roots.into_iter().map(|(id, reason)| (id, reason.to_owned())).collect());
    }
    let is_missing = |&&(id, name, _): &&(GlobalId, StringId, Facts)| {
        outcome.undefined.contains(&name) && liveness.cause(id).is_some()
    };
    let missing: Vec<_> = named.iter().filter(is_missing).map(|symbol| symbol.0).collect();
    if options.no_undefined && !missing.is_empty() { Err(undefined_errors(merged, &missing)) } else { Ok(()) }
}

fn enlarge_common(module: &mut Module, layout: &DataLayout, id: GlobalId, facts: Facts) {
    let Some([size, align]) = facts.common.filter(|_| module.globals[id].linkage == Linkage::Common) else { return };
    if layout.layout_of(module, module.globals[id].value_type).is_some_and(|found| found.alloc_size() < size) {
        let bytes = module.types.array(TypeId::I8, size);
        let zeros = module.null(bytes);
        module.globals[id].value_type = bytes;
        module.globals[id].operands_mut().for_each(|operand| *operand = zeros);
    }
    module.globals[id].align = Align::from_bytes(align);
}

/// What has to stay, local or not, although no linker asks for it.
fn other_roots(module: &Module) -> Vec<(GlobalId, &'static str)> {
    let arrays = module.globals.iter().filter(|(_, global)| global.linkage == Linkage::Appending);
    let mut roots: Vec<_> = arrays.map(|(id, _)| (id, "LLVM reads it")).collect();
    roots.extend(input::kernels(module).map(|id| (id, "it is a kernel")));
    let in_assembly: HashSet<_> = symbols::assembly_symbols(module).into_iter().map(|symbol| symbol.name).collect();
    let named =
        module.globals.iter().filter(|(_, global)| !global.is_declaration() && in_assembly.contains(&global.name));
    roots.extend(named.map(|(id, _)| (id, "module-level assembly names it")));
    roots
}

fn undefined_errors(merged: &Merged, missing: &[GlobalId]) -> Vec<Error> {
    let module = &merged.module;
    let mut users: HashMap<_, Vec<GlobalId>> = missing.iter().map(|&id| (id, Vec::new())).collect();
    let mut walker = ConstantWalker::default();
    for (user, global) in module.globals.iter() {
        walker.walk(module, values_needed_by(module, global), |used| {
            users
                .get_mut(&used)
                .into_iter()
                .filter(|users| users.last() != Some(&user))
                .for_each(|users| users.push(user));
        });
    }
    let error = |id: &GlobalId| {
        let mut message = format!("undefined symbol '{}'", Demangled(module.name_of(*id)));
        for &user in users[id].iter().take(SHOWN_USERS) {
            let location = using_location(module, user, *id);
            let line = location.and_then(|location| source_line(module, location.scope, location.line.into()));
            let input = &merged.input_names[merged.records[user.index()].origin.0 as usize];
            let site = place(input, line.or_else(|| defining_line(module, user)));
            message += &format!("\n  used by {} in {site}", Demangled(module.name_of(user)));
        }
        if users[id].len() > SHOWN_USERS {
            message += &format!("\n  and by {} more", users[id].len() - SHOWN_USERS);
        }
        Error::new(message).of_kind(ErrorKind::UndefinedSymbol)
    };
    missing.iter().map(error).collect()
}

fn using_location(module: &Module, user: GlobalId, used: GlobalId) -> Option<&Location> {
    let body = module.globals[user].body()?;
    body.location(body.instructions.iter().find(|instruction| body.operands(instruction).contains(&used.into()))?)
}
