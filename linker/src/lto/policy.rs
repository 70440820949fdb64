//! Turning the verdicts on a module's symbols into the fates of its definitions.

use bitweld_ir::ir::{DllStorage, GlobalId, GlobalKind, Linkage, Module, StringId, Triple};
use bitweld_ir::{Error, Result, symbols};
use hashbrown::{HashMap, HashSet};

use super::object::{Binding, Traits, is_linkable};
use super::verdict::{ResolvedModule, Verdict};
use super::{libcalls, reachability};
use crate::merge::{Fate, Merger, Resolution, Unit};
use crate::session::Session;

/// What all modules together say about a symbol.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// Whether a module has the prevailing copy.
    pub prevails: bool,
    /// Why it cannot become local, if it cannot.
    pub pin: Option<&'static str>,
    /// Whether any module needs its address to be unique.
    pub has_named_address: bool,
    /// The largest size and alignment among its commons.
    pub common: Option<[u64; 2]>,
}

pub(super) struct Symbols {
    pub facts: HashMap<StringId, Facts>,
    /// Those that the modules with a summary have to keep.
    live: HashSet<StringId>,
    /// Whether the summaries show any definition to be dead.
    pub has_dead: bool,
}

impl Symbols {
    pub fn gather(modules: &mut [ResolvedModule], session: &Session<'_>) -> Self {
        let (mut facts, mut roots) = (HashMap::<_, Facts>::new(), Vec::new());
        for module in modules.iter() {
            for (symbol, verdict) in &module.symbols {
                let facts = facts.entry(symbol.name).or_default();
                facts.prevails |= verdict.contains(Verdict::PREVAILING);
                facts.has_named_address |= !symbol.traits.contains(Traits::UNNAMED_ADDR);
                let pins = [
                    (verdict.contains(Verdict::VISIBLE), "the linker needs it"),
                    (verdict.contains(Verdict::REDEFINED), "--wrap renames it"),
                    (symbol.traits.contains(Traits::USED), "llvm.used or llvm.compiler.used lists it"),
                    (symbol.traits.contains(Traits::IN_ASSEMBLY), "module-level assembly names it"),
                ];
                facts.pin = facts.pin.or(pins.iter().find(|pin| pin.0).map(|pin| pin.1));
                if let Binding::Common { size, align } = symbol.binding {
                    let [largest, strictest] = facts.common.unwrap_or_default();
                    facts.common = Some([largest.max(size), strictest.max(align)]);
                }
                roots.extend((!module.has_summary).then_some(symbol.name));
            }
        }
        let triple = Triple(modules.first().map_or(&[], |module| &module.facts.triple));
        let prefix: &[u8] = if triple.is_darwin() { b"_" } else { b"" };
        for name in libcalls::of_target(triple).filter_map(|name| session.strings.find(&[prefix, name].concat())) {
            facts.entry(name).or_default().pin.get_or_insert("the code generator may call it");
        }
        let pinned = facts.iter().filter(|(_, facts)| facts.pin.is_some()).map(|(&name, _)| name);
        let references: Vec<_> = modules.iter_mut().filter_map(|module| module.facts.references.take()).collect();
        let live = match references.is_empty() {
            true => HashSet::new(),
            false => reachability::live_symbols(&references, roots.into_iter().chain(pinned)),
        };
        let has_dead =
            !references.is_empty() && facts.iter().any(|(name, facts)| facts.prevails && !live.contains(name));
        Symbols { facts, live, has_dead }
    }
}

/// Reads a module, gives its globals the properties that follow from the verdicts, and decodes what is sure to be kept.
pub(super) fn prepare(
    resolved: ResolvedModule,
    all: &Symbols,
    session: &Session<'_>,
) -> Result<(Unit, Resolution), Vec<Error>> {
    let mut unit = session.read(resolved.facts.source)?;
    let verdicts: HashMap<_, _> = resolved
        .symbols
        .iter()
        .map(|(symbol, verdict)| ((symbol.name, symbol.traits.contains(Traits::IN_ASSEMBLY)), *verdict))
        .collect();
    let (mut fates, aliased) = (vec![Fate::Drop; unit.module.globals.id_bound()], unit.aliased_objects());
    let (mut losing_comdats, mut discarded) = (HashSet::new(), Vec::new());
    for symbol in symbols::symbols(&unit.module) {
        let verdict = verdicts.get(&(symbol.name, symbol.global.is_none())).copied().filter(|_| is_linkable(&symbol));
        let Some(id) = symbol.global else {
            discarded.extend(verdict.filter(|verdict| !verdict.contains(Verdict::PREVAILING)).map(|_| symbol.name));
            continue;
        };
        let global = &mut unit.module.globals[id];
        if verdict.is_some_and(|verdict| verdict.contains(Verdict::FINAL)) {
            global.dso_local = true;
            if global.dll_storage == DllStorage::Import {
                global.dll_storage = DllStorage::Default;
            }
        }
        let is_live = !resolved.has_summary || all.live.contains(&symbol.name);
        let is_object = matches!(global.kind, GlobalKind::Function(_) | GlobalKind::Variable(_));
        fates[id.index()] = match (verdict, global.linkage) {
            _ if global.is_declaration() => Fate::Drop,
            (_, Linkage::Appending) => Fate::Keep,
            (None, _) => Fate::KeepIfUsed,
            (Some(verdict), linkage) if verdict.contains(Verdict::PREVAILING) => {
                global.linkage = match linkage {
                    _ if verdict.contains(Verdict::REDEFINED) => Linkage::Weak,
                    Linkage::LinkOnce => Linkage::Weak,
                    Linkage::LinkOnceOdr => Linkage::WeakOdr,
                    _ => linkage,
                };
                if is_live { Fate::Keep } else { Fate::KeepIfUsed }
            }
            // A losing copy that is known to be equal is still good for inlining.
            (_, Linkage::LinkOnceOdr | Linkage::WeakOdr | Linkage::AvailableExternally)
                if is_object && !aliased.contains(&id) =>
            {
                global.linkage = Linkage::AvailableExternally;
                losing_comdats.extend(global.comdat);
                unit.leave_comdat(id);
                if is_live { Fate::Keep } else { Fate::Drop }
            }
            _ => Fate::Drop,
        };
    }
    for position in 0..if losing_comdats.is_empty() { 0 } else { unit.module.globals.order.len() } {
        let id = unit.module.globals.order[position];
        if unit.module.globals[id].linkage.is_local()
            && unit.comdats[id.index()].is_some_and(|id| losing_comdats.contains(&id))
        {
            unit.leave_comdat(id);
        }
    }
    mark_losing_assembly(&mut unit.module, discarded);
    let is_sure = |id: GlobalId, linkage| fates[id.index()] == Fate::Keep && linkage != Linkage::AvailableExternally;
    unit.decode_ahead(|id, global| is_sure(id, global.linkage))?;
    Ok((unit, Resolution { fates, companions: Vec::new() }))
}

/// Tells the assembler to pass over the definitions that lost, unless a version of theirs did not.
fn mark_losing_assembly(module: &mut Module, mut discarded: Vec<StringId>) {
    if module.inline_asm.is_empty() {
        return;
    }
    let is_discarded: std::collections::HashSet<_> = discarded.iter().map(|&name| &module.strings[name]).collect();
    let versions = symbols::symbol_versions(module);
    let spared: std::collections::HashSet<_> =
        versions.iter().filter(|[_, alias]| !is_discarded.contains(alias)).map(|[name, _]| *name).collect();
    discarded.retain(|&name| !spared.contains(&module.strings[name]));
    let names: Vec<_> = discarded.iter().map(|&name| &module.strings[name]).collect();
    let space: &[u8] = if names.is_empty() { b"" } else { b" " };
    let directive = [b".lto_discard", space, &names.join(&b", "[..]), b"\n"].concat();
    for properties in &mut module.assembly_properties {
        properties.range = properties.range.start + directive.len()..properties.range.end + directive.len();
    }
    module.inline_asm.splice(..0, directive);
}

/// A copy for inlining is taken only while the result has no other.
pub(super) fn drop_needless_copies(merger: &Merger, unit: &Unit, resolution: &mut Resolution) {
    for (id, global) in unit.module.globals.iter().filter(|(_, global)| global.linkage == Linkage::AvailableExternally)
    {
        if merger.counterpart(global).is_some_and(|known| !merger.module.globals[known].is_declaration()) {
            resolution.fates[id.index()] = Fate::Drop;
        }
    }
}
