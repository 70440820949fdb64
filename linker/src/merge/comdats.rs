//! The result's comdats and their members.

use bitweld_ir::ir::{Comdat, ComdatId, ComdatKind, GlobalId, Module, ObjectFormat, StringId};
use bitweld_ir::transform::make_declaration;
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::{InputId, Merger, Unit, with_suffix};
use crate::by_name::ByName;

#[derive(Default)]
pub(super) struct Comdats {
    by_name: ByName<ComdatId>,
    /// By comdat: the input that last gave it a member.
    origins: Vec<InputId>,
    /// By comdat. A global that has since left it is still listed.
    members: Vec<SmallVec<[GlobalId; 2]>>,
    /// The comdats that belong to one input, by that input's own id for them.
    private: HashMap<(u32, ComdatId), ComdatId>,
    /// The comdats whose members all became local.
    retired: Vec<ComdatId>,
    /// The local that each of those is named after, if it was kept.
    leaders: HashMap<ComdatId, GlobalId>,
    /// The local members of comdats that were replaced. They go, unless something else uses them.
    pub orphans: HashSet<GlobalId>,
}

impl Comdats {
    pub fn add_member(&mut self, comdat: Option<ComdatId>, member: GlobalId) {
        comdat.into_iter().for_each(|comdat| self.members[comdat.index()].push(member));
    }

    /// Names each private comdat after its leader, whose own name is final.
    pub fn name_private(&mut self, module: &mut Module) {
        let mut private: Vec<_> = self.private.values().chain(&self.retired).copied().collect();
        private.sort_unstable_by_key(|id| (!self.leaders.contains_key(id), *id));
        let mut last_suffix = 0;
        for id in private {
            let leader = self.leaders.get(&id).map(|&leader| module.globals[leader].name);
            let mut name = leader.unwrap_or(module.comdats[id.index()].name);
            if !self.by_name.insert_new(name, id) {
                name = with_suffix(&module.strings, name, &mut last_suffix, |name| self.by_name.insert_new(name, id));
            }
            module.comdats[id.index()].name = name;
        }
    }
}

/// For each comdat of a module, whether it is the module's own, whatever other modules have under its name.
///
/// That is so for one that is named after a local and that is either never deduplicated or, as in COFF, known to
/// linkers only through that local.
pub(super) fn find_private(module: &Module) -> Vec<bool> {
    let is_coff = module.triple().object_format() == ObjectFormat::Coff;
    let mut is_private = vec![false; module.comdats.len()];
    for (_, global) in module.globals.iter().filter(|(_, global)| global.linkage.is_local()) {
        if let Some(id) = global.comdat {
            let Comdat { name, kind } = module.comdats[id.index()];
            is_private[id.index()] |= name == global.name && (is_coff || kind == ComdatKind::NoDeduplicate);
        }
    }
    is_private
}

impl Merger {
    /// The result's comdat of this name, and the input that it came from.
    #[inline]
    pub fn comdat(&self, name: StringId) -> Option<(ComdatId, InputId)> {
        self.comdats.by_name.get(name).map(|id| (id, self.comdats.origins[id.index()]))
    }

    /// The globals that are in a comdat, aliases of them included.
    pub fn comdat_members(&self, comdat: ComdatId) -> SmallVec<[GlobalId; 2]> {
        let mut members = self.comdats.members[comdat.index()].clone();
        members.retain(|member| self.records[member.index()].comdat == Some(comdat));
        members.sort_unstable();
        members.dedup();
        members
    }

    /// Hides a comdat that has only local members from later inputs, so that theirs of its name do not lose to it.
    pub fn retire_comdat(&mut self, comdat: ComdatId) {
        let name = self.module.comdats[comdat.index()].name;
        if self.comdats.by_name.get(name) == Some(comdat) {
            self.comdats.by_name.remove(name);
            let members = self.comdat_members(comdat);
            let leader = members.iter().find(|&&member| self.module.globals[member].name == name);
            self.comdats.leaders.extend(leader.map(|&leader| (comdat, leader)));
            self.comdats.retired.extend(members.first().map(|_| comdat));
        }
    }

    /// Takes the definitions out of a comdat that is about to be replaced.
    pub fn vacate_comdat(&mut self, comdat: ComdatId) {
        for id in self.comdat_members(comdat) {
            self.records[id.index()].comdat = None;
            if self.module.globals[id].linkage.is_local() {
                self.module.globals[id].comdat = None;
                self.comdats.orphans.insert(id);
            } else {
                let mut global = self.module.globals[id].clone();
                make_declaration(&self.module, &mut global);
                self.module.globals[id] = global;
            }
        }
        self.comdats.members[comdat.index()].clear();
    }

    /// Puts `result`, which was the unit's `source`, in the result's counterpart of the unit's comdat `id`.
    pub(super) fn join_comdat(&mut self, unit: &Unit, id: ComdatId, source: GlobalId, result: GlobalId) -> ComdatId {
        let (comdats, comdat) = (&mut self.comdats, unit.module.comdats[id.index()]);
        let (input, next) = (self.records[result.index()].origin, ComdatId::new(self.module.comdats.len()));
        let joined = if unit.is_comdat_private[id.index()] {
            let joined = *comdats.private.entry((input.0, id)).or_insert(next);
            if unit.module.globals[source].name == comdat.name {
                comdats.leaders.insert(joined, result);
            }
            joined
        } else {
            comdats.by_name.insert_new(comdat.name, next);
            comdats.by_name.get(comdat.name).unwrap_or(next)
        };
        if joined == next {
            self.module.comdats.push(comdat);
            comdats.origins.push(input);
            comdats.members.push(SmallVec::new());
        }
        self.module.comdats[joined.index()].kind = comdat.kind;
        comdats.origins[joined.index()] = input;
        comdats.members[joined.index()].push(result);
        self.records[result.index()].comdat = Some(joined);
        joined
    }
}
