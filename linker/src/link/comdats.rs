//! Choosing between an input's comdats and the result's of the same names.

use bitweld_ir::demangle::Demangled;
use bitweld_ir::ir::{
    Comdat, ComdatId, ComdatKind, ConstantKind, Global, GlobalId, GlobalKind, Linkage, Module, StringId, TypeId, Value,
};
use bitweld_ir::{Error, symbols};
use hashbrown::{HashMap, HashSet};

use super::resolve::size_of;
use crate::merge::{Merger, Unit};

/// Whose copy of a comdat the result has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Winner {
    Old,
    New,
    Both,
}

/// Chooses for each comdat of `unit`, and takes the losers' definitions out of the result.
pub(super) fn select(merger: &mut Merger, unit: &mut Unit) -> Vec<Winner> {
    let (mut winners, mut by_name) = (vec![Winner::New; unit.module.comdats.len()], None);
    for (index, &comdat) in unit.module.comdats.iter().enumerate() {
        let rival = merger.comdat(comdat.name).filter(|rival| Some(rival.1) != unit.input());
        let Some((old, origin)) = rival.filter(|_| !unit.is_comdat_private[index]) else { continue };
        let leader = || {
            let all = || unit.module.globals.iter().map(|(id, global)| (global.name, id)).collect();
            let by_name: &HashMap<StringId, GlobalId> = by_name.get_or_insert_with(all);
            by_name.get(&comdat.name).copied()
        };
        winners[index] = choose(merger, old, &unit.module, comdat, leader).unwrap_or_else(|problem| {
            let (name, first) = (Demangled(&unit.module.strings[comdat.name]), &merger.input_names[origin.0 as usize]);
            let message = format!("cannot link comdat '{name}' of {first} and {}: {problem}", unit.module.name);
            merger.errors.push(Error::new(message));
            Winner::Old
        });
        if winners[index] == Winner::New {
            merger.vacate_comdat(old);
        }
    }
    if winners.contains(&Winner::Old) {
        release_private_members(unit, &winners);
    }
    winners
}

fn choose(
    merger: &Merger,
    old: ComdatId,
    source: &Module,
    new: Comdat,
    new_leader: impl FnOnce() -> Option<GlobalId>,
) -> Result<Winner, String> {
    use ComdatKind::{Any, ExactMatch, Largest, NoDeduplicate, SameSize};
    let result = &merger.module;
    let kind = match (result.comdats[old.index()].kind, new.kind) {
        (Any, Any) => return Ok(Winner::Old),
        (NoDeduplicate, NoDeduplicate) => return Ok(Winner::Both),
        (Any | Largest, Any | Largest) => Largest,
        (first, second) if first == second => first,
        (first, second) => return Err(format!("one is '{}' and the other '{}'", first.keyword(), second.keyword())),
    };
    let member = || merger.comdat_members(old).into_iter().find(|&id| result.globals[id].name == new.name);
    let leaders = variable(result, merger.symbol(new.name).or_else(member)).zip(variable(source, new_leader()));
    let Some((first, second)) = leaders else {
        return Err(format!("'{}' compares the variables of that name, and one has none", kind.keyword()));
    };
    let sizes = [size_of(result, first, result), size_of(source, second, source)];
    let mut comparison = Comparison { modules: [result, source], equal: HashSet::new() };
    match kind {
        Largest if sizes[1] > sizes[0] => Ok(Winner::New),
        SameSize if sizes[0] != sizes[1] => {
            Err(format!("'samesize' finds {} and {} bytes", sizes[0].unwrap_or(0), sizes[1].unwrap_or(0)))
        }
        ExactMatch if !first.operands().zip(second.operands()).all(|(a, b)| comparison.values([a, b])) => {
            Err("'exactmatch' finds different contents".to_owned())
        }
        _ => Ok(Winner::Old),
    }
}

/// The variable that a comdat's leader is, or is an alias of.
fn variable(module: &Module, leader: Option<GlobalId>) -> Option<&Global> {
    let mut global = &module.globals[leader?];
    // The bound ends a circle of aliases.
    for _ in 0..module.globals.id_bound() {
        let GlobalKind::Alias { aliasee } = global.kind else { break };
        global = &module.globals[symbols::underlying_global(module, aliasee)?];
    }
    global.as_variable().map(|_| global)
}

/// Compares the constants of two modules that share their strings.
struct Comparison<'a> {
    modules: [&'a Module; 2],
    equal: HashSet<Pair>,
}

#[derive(PartialEq, Eq, Hash)]
enum Pair {
    Values([Value; 2]),
    Types([TypeId; 2]),
}

impl Comparison<'_> {
    fn values(&mut self, values: [Value; 2]) -> bool {
        let [first, second] = self.modules;
        let (Some(a), Some(b)) = (first.constant(values[0]), second.constant(values[1])) else {
            let ids = values[0].as_global().zip(values[1].as_global());
            return ids.is_some_and(|(a, b)| first.globals[a].name == second.globals[b].name);
        };
        if !self.equal.insert(Pair::Values(values)) {
            return true;
        }
        let is_same_kind = match (a.kind, b.kind) {
            (ConstantKind::Expression { op: mut x, .. }, ConstantKind::Expression { op: mut y, .. }) => {
                x.keyword() == y.keyword() && x.type_mut().zip(y.type_mut()).is_none_or(|(x, y)| self.types([*x, *y]))
            }
            (x, y) => x == y,
        };
        is_same_kind
            && self.types([a.ty, b.ty])
            && a.operands.len() == b.operands.len()
            && a.operands.iter().zip(b.operands).all(|(&x, &y)| self.values([x, y]))
    }

    fn types(&mut self, types: [TypeId; 2]) -> bool {
        let [a, b] = [0, 1].map(|side| self.modules[side].types.get(types[side]));
        !self.equal.insert(Pair::Types(types))
            || (a.kind == b.kind
                && a.parts.len() == b.parts.len()
                && a.parts.iter().zip(b.parts).all(|(&x, &y)| self.types([x, y])))
    }
}

/// A private member of a losing comdat must not join the winner, whose object file would then be different.
fn release_private_members(unit: &mut Unit, winners: &[Winner]) {
    let is_losing = |global: &Global| {
        global.linkage == Linkage::Private && global.comdat.is_some_and(|id| winners[id.index()] == Winner::Old)
    };
    let losing: Vec<_> = unit.module.globals.iter().filter(|(_, global)| is_losing(global)).map(|(id, _)| id).collect();
    if losing.is_empty() {
        return;
    }
    let aliased = unit.aliased_objects();
    for id in losing.into_iter().filter(|id| !aliased.contains(id)) {
        unit.leave_comdat(id);
    }
}
