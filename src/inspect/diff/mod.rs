//! What differs between two modules.
//!
//! Each global gets a hash of what it means. Locals whose names differ only in a suffix, such as string literals, are
//! paired by that hash first, and references to them then count as references to the pair. Only what still differs
//! is printed, and compared as text.

mod fingerprint;
mod text;

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use rayon::prelude::*;

use crate::input::ModuleSource;
use crate::ir::metadata::{Metadata, NodeId, NodeKind};
use crate::ir::{Global, GlobalId, GlobalKind, Module, Strings};
use crate::symbols::underlying_global;
use crate::text::print::Describer;
use crate::{Escaped, Result, transform};
use fingerprint::{Fingerprints, key};

/// How many of the debug-info nodes that differ are shown for each module.
const SHOWN_NODES: usize = 5;

/// What has happened to something, from the first module to the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Only the second has it.
    Added,
    /// Only the first has it.
    Removed,
    /// Both have it.
    Changed,
}

/// One difference.
#[derive(Clone, Debug)]
pub struct Change {
    /// What has happened.
    pub status: Status,
    /// `function`, `variable`, `alias`, `ifunc`, `target`, `metadata` or `debug info`.
    pub kind: &'static str,
    /// The name of the global or the list.
    pub name: Vec<u8>,
    /// For what has changed, a unified diff that is safe to show.
    pub diff: String,
}

/// Compares two modules. With `ignore_debug_info`, they are compared as they would be without that.
pub fn diff(sources: [ModuleSource; 2], ignore_debug_info: bool) -> Result<Vec<Change>> {
    let (strings, hasher, [first, second]) = (Strings::default(), DefaultHashBuilder::default(), sources);
    let read = |source: ModuleSource| -> Result<_> {
        let mut module = source.read_lazily_with(strings.clone())?;
        module.materialize_all()?;
        if ignore_debug_info {
            transform::strip_debug_info(&mut module);
        }
        let listed: Vec<_> = module.named_metadata.iter().flat_map(|list| list.operands.iter().copied()).collect();
        Ok((module.reached_nodes(&listed), module))
    };
    let (first, second) = rayon::join(|| read(first), || read(second));
    let [(first_nodes, first), (second_nodes, second)] = [first?, second?];
    let mut sides: [_; 2] =
        rayon::join(|| Fingerprints::new(&first, &hasher), || Fingerprints::new(&second, &hasher)).into();
    let describers = [&first, &second].map(Describer::self_contained);

    let mut changes = target_changes([&first, &second]);
    let groups = groups([&first, &second]);
    relabel(&mut sides, &groups, &hasher);
    let hashes = sides.each_ref().map(hash_globals);
    let pairs: Vec<_> = groups.iter().flat_map(|group| pair_up(unmatched(group, &hashes))).collect();
    changes.par_extend(pairs.into_par_iter().map(|pair| global_change(pair, [&first, &second], &describers)));
    changes.extend(list_changes(&sides, &describers));
    changes.extend(debug_info_change(&sides, [&first_nodes, &second_nodes], &describers));
    Ok(changes)
}

/// The globals of each module that have one [`key`].
type Group = [Vec<GlobalId>; 2];

fn groups(modules: [&Module; 2]) -> Vec<Group> {
    let (mut positions, mut groups) = (HashMap::new(), Vec::<Group>::new());
    for (side, module) in modules.into_iter().enumerate() {
        for &id in &module.globals.order {
            let position = *positions.entry(key(module, id)).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Group::default);
            groups[position][side].push(id);
        }
    }
    groups
}

fn hash_globals(side: &Fingerprints<'_>) -> Vec<u64> {
    (0..side.module.globals.id_bound()).into_par_iter().map(|index| side.global(GlobalId::new(index))).collect()
}

/// The members of a group that have no equal of their own in the other module.
fn unmatched(group: &Group, hashes: &[Vec<u64>; 2]) -> Group {
    [0, 1].map(|side| {
        let mut others = HashMap::<_, usize>::new();
        group[1 - side].iter().for_each(|id| *others.entry(hashes[1 - side][id.index()]).or_default() += 1);
        let mut take_equal =
            |id: &GlobalId| others.get_mut(&hashes[side][id.index()]).filter(|left| **left > 0).map(|left| *left -= 1);
        group[side].iter().copied().filter(|id| take_equal(id).is_none()).collect()
    })
}

/// In order, as far as both have any.
fn pair_up(group: Group) -> impl Iterator<Item = [Option<GlobalId>; 2]> {
    (0..group[0].len().max(group[1].len()))
        .map(move |position| group.each_ref().map(|side| side.get(position).copied()))
}

fn relabel(sides: &mut [Fingerprints<'_>; 2], groups: &[Group], hasher: &DefaultHashBuilder) {
    let hashes = sides.each_ref().map(hash_globals);
    let mut labels = sides.each_ref().map(|side| side.labels().to_vec());
    for group in groups.iter().filter(|group| group.iter().any(|side| side.len() > 1)) {
        for side in [0, 1] {
            let others: HashSet<_> = group[1 - side].iter().map(|id| hashes[1 - side][id.index()]).collect();
            let mut position = 0;
            for id in &group[side] {
                let hash = Some(hashes[side][id.index()]).filter(|hash| others.contains(hash));
                position += u64::from(hash.is_none());
                labels[side][id.index()] = hasher.hash_one((labels[side][id.index()], hash.ok_or(position)));
            }
        }
    }
    let twins = twins(sides, &labels);
    sides.par_iter_mut().zip(labels).for_each(|(side, mut labels)| {
        tell_twins_apart(side.module, &mut labels, &twins, hasher);
        side.relabel(labels);
    });
}

/// The labels that several globals of one module have, although it matters which of them is meant.
fn twins(sides: &[Fingerprints<'_>; 2], labels: &[Vec<u64>; 2]) -> HashSet<u64> {
    let of_side = |side: usize| {
        let (mut seen, globals) = (HashSet::new(), sides[side].module.globals.iter());
        let is_mutable = |global: &Global| global.as_variable().is_some_and(|variable| !variable.is_constant);
        let mutable =
            globals.filter(move |(_, global)| is_mutable(global)).map(move |(id, _)| labels[side][id.index()]);
        mutable.filter(move |&label| !seen.insert(label))
    };
    of_side(0).chain(of_side(1)).collect()
}

/// Adds to the label of each twin who uses it, and as which of that user's twins.
fn tell_twins_apart(module: &Module, labels: &mut [u64], twins: &HashSet<u64>, hasher: &DefaultHashBuilder) {
    if twins.is_empty() {
        return;
    }
    let uses_by = |&user: &GlobalId| {
        let global = &module.globals[user];
        let in_body =
            global.body().into_iter().flat_map(|body| body.instructions.iter().flat_map(|found| body.operands(found)));
        let used = global.operands().chain(in_body.copied()).filter_map(|value| underlying_global(module, value));
        let used = used.filter(|id| twins.contains(&labels[id.index()])).enumerate();
        used.map(|(position, id)| (id, hasher.hash_one((labels[user.index()], position)))).collect::<Vec<_>>()
    };
    for (id, hash) in module.globals.order.par_iter().flat_map_iter(uses_by).collect::<Vec<_>>() {
        labels[id.index()] = labels[id.index()].wrapping_add(hash);
    }
}

fn global_change(pair: [Option<GlobalId>; 2], modules: [&Module; 2], describers: &[Describer<'_>; 2]) -> Change {
    let (status, side) = match pair {
        [Some(_), Some(_)] => (Status::Changed, 1),
        [Some(_), None] => (Status::Removed, 0),
        _ => (Status::Added, 1),
    };
    let (module, id) = (modules[side], pair[side].expect("one side has the global"));
    let kind = match module.globals[id].kind {
        GlobalKind::Function(_) => "function",
        GlobalKind::Variable(_) => "variable",
        GlobalKind::Alias { .. } => "alias",
        GlobalKind::IFunc { .. } => "ifunc",
    };
    let mut diff = String::new();
    if let [Some(old), Some(new)] = pair {
        diff = text::unified([&describers[0].definition(old), &describers[1].definition(new)]);
        if diff.is_empty() {
            diff = " ; its text is the same, and a struct type, a comdat or metadata that it refers to is not\n"
                .to_owned();
        }
    }
    Change { status, kind, name: module.name_of(id).to_vec(), diff }
}

fn target_changes(modules: [&Module; 2]) -> Vec<Change> {
    type Part = fn(&Module) -> &[u8];
    let parts: [(&str, Part); 3] = [
        ("triple", |module| &module.target_triple),
        ("datalayout", |module| &module.data_layout),
        ("module asm", |module| &module.inline_asm),
    ];
    let change = |(name, part): (&str, Part)| {
        let shown = |module| {
            part(module).split(|&byte| byte == b'\n').map(|line| format!("{}\n", Escaped(line))).collect::<String>()
        };
        let diff =
            (part(modules[0]) != part(modules[1])).then(|| text::unified([&shown(modules[0]), &shown(modules[1])]))?;
        Some(Change { status: Status::Changed, kind: "target", name: name.into(), diff })
    };
    parts.into_iter().filter_map(change).collect()
}

/// For each side, what has a hash that the other side lacks.
fn only_on_one_side<T: Copy + Send + Sync>(hashed: [Vec<(u64, T)>; 2]) -> [Vec<T>; 2] {
    let only = |side: usize| {
        let mut seen: HashSet<_> = hashed[1 - side].iter().map(|entry| entry.0).collect();
        hashed[side].iter().filter(|entry| seen.insert(entry.0)).map(|entry| entry.1).collect()
    };
    rayon::join(|| only(0), || only(1)).into()
}

fn list_changes(sides: &[Fingerprints<'_>; 2], describers: &[Describer<'_>; 2]) -> Vec<Change> {
    let mut lists = BTreeMap::<_, [Vec<(u64, Metadata)>; 2]>::new();
    for (position, side) in sides.iter().enumerate() {
        for list in &side.module.named_metadata {
            lists.entry(&side.module.strings[list.name]).or_default()[position]
                .extend(list.operands.iter().map(|&node| (side.metadata(node), node)));
        }
    }
    let change = |(name, hashed): (&[u8], _)| {
        let only = only_on_one_side(hashed);
        let lines = |side: usize, sign: char| {
            only[side].iter().map(move |&node| format!("{sign}{}\n", describers[side].node(node)))
        };
        let diff: String = lines(0, '-').chain(lines(1, '+')).collect();
        (!diff.is_empty()).then(|| Change { status: Status::Changed, kind: "metadata", name: name.to_vec(), diff })
    };
    lists.into_iter().filter_map(change).collect()
}

/// Types, variables and scopes. Locations belong to their functions, and tuples to whatever has them.
fn debug_info_change(
    sides: &[Fingerprints<'_>; 2],
    is_used: [&Vec<bool>; 2],
    describers: &[Describer<'_>; 2],
) -> Option<Change> {
    let hashed = [0, 1].map(|side| {
        let hash = |index: usize| {
            let node = sides[side].module.nodes.try_get(NodeId::new(index)).filter(|_| is_used[side][index])?;
            (!matches!(node.kind, NodeKind::Tuple | NodeKind::Location | NodeKind::Expression))
                .then(|| (sides[side].node(node), NodeId::new(index)))
        };
        (0..is_used[side].len()).into_par_iter().filter_map(hash).collect()
    });
    let (only, mut diff) = (only_on_one_side(hashed), String::new());
    for (side, sign) in [(0, '-'), (1, '+')] {
        // The ids depend on timing, so the text decides what is shown.
        let mut lines: Vec<_> =
            only[side].par_iter().map(|&id| format!("{sign}{}\n", describers[side].node(id.into()))).collect();
        lines.par_sort_unstable();
        diff.extend(lines.iter().take(SHOWN_NODES).map(String::as_str));
        diff.extend(
            (lines.len() > SHOWN_NODES).then(|| format!("{sign}; and {} more nodes\n", lines.len() - SHOWN_NODES)),
        );
    }
    (!diff.is_empty()).then(|| Change { status: Status::Changed, kind: "debug info", name: Vec::new(), diff })
}
