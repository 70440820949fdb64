//! `--internalize`: making local the definitions that an input brought.

use bitweld_ir::ir::{ComdatId, ComdatKind, DllStorage, GlobalId, Linkage, ObjectFormat};
use bitweld_ir::transform::make_local;
use hashbrown::HashSet;

use crate::merge::Merger;

/// What code generators refer to on their own.
const ALWAYS_VISIBLE: [&[u8]; 4] =
    [b"__stack_chk_fail", b"__stack_chk_guard", b"__ssp_canary_word", b"__llvm_rpc_client"];

#[derive(Default)]
pub(super) struct Internalizer {
    /// The definitions since the last run, each with whether it may become local.
    recent: Vec<(GlobalId, bool)>,
    /// Those from the reserve stay visible until the end, since any later input may need them too.
    for_end: Vec<(GlobalId, bool)>,
}

impl Internalizer {
    pub fn note(&mut self, defined: &[GlobalId], may_hide: bool) {
        self.recent.extend(defined.iter().map(|&id| (id, may_hide)));
    }

    pub fn note_for_end(&mut self, defined: &[GlobalId], may_hide: bool) {
        self.for_end.extend(defined.iter().filter(|_| may_hide).map(|&id| (id, true)));
    }

    pub fn finish(&mut self, merger: &mut Merger) {
        if !self.for_end.is_empty() {
            self.recent = std::mem::take(&mut self.for_end);
            self.run(merger);
        }
    }

    pub fn run(&mut self, merger: &mut Merger) {
        let recent = std::mem::take(&mut self.recent);
        let hidden: HashSet<_> =
            recent.iter().filter(|&&(id, may_hide)| may_hide && can_be_local(merger, id)).map(|&(id, _)| id).collect();
        let mut seen = HashSet::new();
        for (id, _) in recent {
            match merger.records[id.index()].comdat {
                Some(comdat) if seen.insert(comdat) => hide_comdat(merger, comdat, &hidden),
                None if hidden.contains(&id) => hide(merger, id),
                _ => {}
            }
        }
    }
}

fn can_be_local(merger: &Merger, id: GlobalId) -> bool {
    let global = &merger.module.globals[id];
    !global.is_declaration_for_linker()
        && !global.name.is_empty()
        && global.linkage != Linkage::Appending
        && global.dll_storage != DllStorage::Export
        && !global.as_variable().is_some_and(|variable| variable.externally_initialized)
        && !merger.records[id.index()].is_used
        && !ALWAYS_VISIBLE.contains(&merger.module.name_of(id))
}

fn hide(merger: &mut Merger, id: GlobalId) {
    let global = &mut merger.module.globals[id];
    if !global.linkage.is_local() {
        make_local(global, Linkage::Internal);
        let name = global.name;
        merger.forget_symbol(name, id);
    }
}

/// A comdat is hidden whole or not at all. It then only ties its members together, and competes with no other.
fn hide_comdat(merger: &mut Merger, comdat: ComdatId, hidden: &HashSet<GlobalId>) {
    let members = merger.comdat_members(comdat);
    if !members.iter().all(|id| hidden.contains(id) || merger.module.globals[*id].linkage.is_local()) {
        return;
    }
    members.iter().for_each(|&id| hide(merger, id));
    if let [only] = members[..] {
        (merger.module.globals[only].comdat, merger.records[only.index()].comdat) = (None, None);
    } else if merger.module.triple().object_format() != ObjectFormat::Wasm {
        merger.module.comdats[comdat.index()].kind = ComdatKind::NoDeduplicate;
    }
    merger.retire_comdat(comdat);
}
