//! Which symbols are live, going by the modules' summaries. Their dead definitions need not even be decoded.

use bitweld_ir::ir::{GlobalId, Module, StringId};
use bitweld_ir::symbols::Symbol;
use hashbrown::HashSet;
use smallvec::SmallVec;

use crate::by_name::ByName;

/// What each definition of one module refers to.
pub(super) struct References {
    /// By global: its symbol, unless it is local.
    names: Vec<Option<StringId>>,
    /// By global: its run of `targets`.
    runs: Vec<std::ops::Range<u32>>,
    targets: Vec<GlobalId>,
    /// What is live although nothing may refer to it, such as the list of constructors.
    roots: Vec<GlobalId>,
}

impl References {
    pub fn of(module: &Module, symbols: &[Symbol]) -> Option<Self> {
        let summary = module.summary.as_ref().filter(|summary| !summary.is_combined_index())?;
        let count = module.globals.id_bound();
        let mut references =
            References { names: vec![None; count], runs: vec![0..0; count], targets: Vec::new(), roots: Vec::new() };
        for symbol in symbols {
            if let Some(id) = symbol.global.filter(|&id| !module.globals[id].linkage.is_local()) {
                references.names[id.index()] = Some(symbol.name);
            }
        }
        let mut is_summarized = vec![false; count];
        for (id, is_live, targets) in summary.references() {
            let start = references.targets.len() as u32;
            references.targets.extend(targets);
            references.runs[id.index()] = start..references.targets.len() as u32;
            references.roots.extend(is_live.then_some(id));
            is_summarized[id.index()] = true;
        }
        // A summary that leaves out a definition cannot tell what is dead.
        let is_complete =
            module.globals.iter().all(|(id, global)| global.is_declaration() || is_summarized[id.index()]);
        is_complete.then_some(references)
    }
}

/// The symbols that `roots` lead to, through any copy of each.
pub(super) fn live_symbols(modules: &[References], roots: impl Iterator<Item = StringId>) -> HashSet<StringId> {
    let (mut positions, mut copies) = (ByName::<usize>::default(), Vec::<SmallVec<[_; 1]>>::new());
    let mut stack = Vec::new();
    for (module, references) in modules.iter().enumerate() {
        stack.extend(references.roots.iter().map(|id| (module, id.index())));
        for (index, name) in references.names.iter().enumerate() {
            let Some(name) = name.filter(|_| !references.runs[index].is_empty()) else { continue };
            if positions.insert_new(name, copies.len()) {
                copies.push(SmallVec::new());
            }
            positions.get(name).into_iter().for_each(|position| copies[position].push((module, index)));
        }
    }
    let mut live = HashSet::new();
    let mut reach = |name, stack: &mut Vec<_>| {
        if live.insert(name) {
            stack.extend(positions.get(name).into_iter().flat_map(|position| copies[position].iter().copied()));
        }
    };
    roots.for_each(|name| reach(name, &mut stack));
    let mut is_visited: Vec<_> = modules.iter().map(|references| vec![false; references.names.len()]).collect();
    while let Some((module, index)) = stack.pop() {
        if !std::mem::replace(&mut is_visited[module][index], true) {
            let References { names, runs, targets, .. } = &modules[module];
            names[index].into_iter().for_each(|name| reach(name, &mut stack));
            let run = runs[index].start as usize..runs[index].end as usize;
            stack.extend(targets[run].iter().map(|id| (module, id.index())));
        }
    }
    live
}
