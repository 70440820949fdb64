//! Which of an input's definitions the result takes, going by linkage.

use bitweld_ir::Error;
use bitweld_ir::demangle::Demangled;
use bitweld_ir::ir::{DataLayout, DllStorage, Global, GlobalId, GlobalKind, Linkage, Module, StringId, Visibility};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::comdats::{self, Winner};
use crate::merge::{Fate, Merger, Resolution, Unit, private_copy};
use crate::messages::{defining_line, duplicate_symbol, place};

/// How one input is linked.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub only_needed: bool,
    pub internalize: bool,
    pub overrides: bool,
}

/// The symbols with several strong definitions, and where those are.
#[derive(Default)]
pub(super) struct Clashes {
    order: Vec<StringId>,
    places: HashMap<StringId, Vec<String>>,
}

impl Clashes {
    fn add(&mut self, merger: &Merger, old: GlobalId, unit: &mut Unit, new: GlobalId) {
        let name = merger.module.globals[old].name;
        let places = self.places.entry(name).or_insert_with(|| {
            self.order.push(name);
            vec![place(merger.origin_name(old), defining_line(&merger.module, old))]
        });
        unit.decode_for_message(new);
        places.push(place(&unit.module.name, defining_line(&unit.module, new)));
    }

    pub fn into_errors(mut self, module: &Module) -> Vec<Error> {
        let error =
            |name: StringId| duplicate_symbol(&module.strings[name], self.places.remove(&name).unwrap_or_default());
        self.order.into_iter().map(error).collect()
    }
}

/// Decides the fate of each global of `unit`, and makes it agree with its counterpart on what they have to share.
pub(super) fn resolve(merger: &mut Merger, unit: &mut Unit, mode: Mode, clashes: &mut Clashes) -> Resolution {
    let winners = comdats::select(merger, unit);
    let mut fates = vec![Fate::Drop; unit.module.globals.id_bound()];
    let mut companions = vec![SmallVec::new(); winners.len()];
    let mut copies = Vec::new();
    for position in 0..unit.module.globals.order.len() {
        let id = unit.module.globals.order[position];
        let comdat = unit.comdats[id.index()];
        let winner = comdat.map_or(Winner::New, |comdat| winners[comdat.index()]);
        let global = &unit.module.globals[id];
        let (linkage, old) = (global.linkage, merger.counterpart(global));
        let is_wanted = old.is_some_and(|old| merger.module.globals[old].is_declaration());
        let is_considered = !mode.only_needed || is_wanted || linkage == Linkage::Appending;
        if let Some(old) = old.filter(|_| is_considered && linkage != Linkage::Appending) {
            agree(&mut merger.module.globals[old], &mut unit.module.globals[id]);
        }
        let global = &unit.module.globals[id];
        if global.is_declaration() {
            continue;
        }
        let replaces = old.map_or(Some(true), |old| match mode.overrides {
            true => Some(true),
            false => replaces((&unit.module, global), (&merger.module, &merger.module.globals[old])),
        });
        if let Some(comdat) = comdat.filter(|_| linkage.is_link_once() && replaces == Some(true)) {
            companions[comdat.index()].push(id);
        }
        let is_vacant = old.is_none_or(|old| merger.module.globals[old].is_declaration_for_linker());
        if linkage.is_local() || (is_vacant && (linkage.is_discardable() || mode.only_needed)) {
            fates[id.index()] = Fate::KeepIfUsed;
        }
        if !is_considered || winner == Winner::Old || (old.is_none() && !mode.overrides && linkage.is_discardable()) {
            continue;
        }
        match (replaces, old) {
            (Some(true), _) => fates[id.index()] = Fate::Keep,
            (None, Some(old)) => clashes.add(merger, old, unit, id),
            _ => {}
        }
        if let Some((replaces, old)) = replaces.zip(old).filter(|_| winner == Winner::Both) {
            copies.push((id, old, replaces));
        }
    }
    for (id, old, replaces) in copies {
        keep_losing_data(merger, unit, (id, old, replaces), &mut fates);
    }
    Resolution { fates, companions }
}

/// In a comdat that is never deduplicated the data of both copies stays, since its section may be read as a whole.
fn keep_losing_data(merger: &mut Merger, unit: &mut Unit, rivals: (GlobalId, GlobalId, bool), fates: &mut Vec<Fate>) {
    let (new, old, new_wins) = rivals;
    let loser = if new_wins { &merger.module.globals[old] } else { &unit.module.globals[new] };
    if loser.is_declaration() {
        return;
    }
    if loser.as_variable().is_none() {
        let (name, first) = (Demangled(merger.module.name_of(old)), merger.origin_name(old));
        let second = &unit.module.name;
        let problem = format!("'{name}' is in a nodeduplicate comdat in {first} and {second}, and is no variable");
        merger.errors.push(Error::new(problem));
    } else if new_wins {
        merger.add_private_copy(old);
    } else {
        unit.add_global(private_copy(&unit.module.globals[new]));
        fates.push(Fate::Keep);
    }
}

/// Gives both copies of a symbol only the promises that both make.
fn agree(old: &mut Global, new: &mut Global) {
    let are_declarations = old.is_declaration() && new.is_declaration();
    if let (GlobalKind::Variable(first), GlobalKind::Variable(second)) = (&mut old.kind, &mut new.kind) {
        if are_declarations {
            first.is_constant &= second.is_constant;
            second.is_constant = first.is_constant;
        }
        if [old.linkage, new.linkage] == [Linkage::Common; 2] {
            old.align = old.align.max(new.align);
            new.align = old.align;
        }
    }
    let visibility = [Visibility::Hidden, Visibility::Protected]
        .into_iter()
        .find(|&narrow| old.visibility == narrow || new.visibility == narrow);
    let unnamed_addr = old.unnamed_addr.min(new.unnamed_addr);
    for global in [old, new] {
        (global.visibility, global.unnamed_addr) = (visibility.unwrap_or(Visibility::Default), unnamed_addr);
        global.dso_local |= global.implies_dso_local();
    }
}

/// Whether the definition `new` takes the place of `old`. There is no answer if both are strong.
fn replaces((source, new): (&Module, &Global), (result, old): (&Module, &Global)) -> Option<bool> {
    Some(match (new.linkage, old.linkage) {
        (Linkage::Appending, _) | (_, Linkage::Appending) => true,
        (Linkage::AvailableExternally, _) if new.dll_storage == DllStorage::Import => old.is_declaration_for_linker(),
        (Linkage::AvailableExternally, _) => old.is_declaration(),
        _ if old.is_declaration_for_linker() => true,
        (Linkage::Common, Linkage::Common) => size_of(source, new, result) > size_of(result, old, result),
        (Linkage::Common, old) => old.is_link_once() || old.is_weak(),
        (new, old) if new.is_weak_for_linker() => new.is_weak() && old.is_link_once(),
        (_, old) if old.is_weak_for_linker() => true,
        _ => return None,
    })
}

/// The bytes that a variable of `module` takes on the target of `target`.
pub(super) fn size_of(module: &Module, variable: &Global, target: &Module) -> Option<u64> {
    let layout = DataLayout::parse(&target.data_layout).ok()?;
    Some(layout.layout_of(module, variable.value_type)?.alloc_size())
}
