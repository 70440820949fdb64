//! Following references from the definitions that a policy keeps, to find all that the result needs of an input.

use bitweld_ir::Result;
use bitweld_ir::ir::metadata::{MetadataKind, NodeId};
use bitweld_ir::ir::{ComdatId, GlobalId, GlobalKind, Linkage, Value};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::unit::State;
use super::{Merger, Unit, appending};
use crate::references::ConstantWalker;

/// What becomes of a global of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// Its definition goes into the result, in place of any of that name.
    Keep,
    /// The same, if kept code refers to it.
    KeepIfUsed,
    /// References to it mean whatever the result has under its name.
    Drop,
}

/// A policy's decisions about one input.
pub(crate) struct Resolution {
    /// By global.
    pub fates: Vec<Fate>,
    /// By comdat: the members that are kept as soon as one that is not local is. It may be empty.
    pub companions: Vec<SmallVec<[GlobalId; 2]>>,
}

/// How a global of an input appears in the result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Declaration,
    Definition,
    /// A local copy of a losing definition, for a kept alias or ifunc, which cannot point to a declaration.
    AliasTarget,
}

/// What to move from an input.
#[derive(Default)]
pub(super) struct Plan {
    /// In the order of the input.
    pub globals: Vec<(GlobalId, Role)>,
    /// The elements that each appending array contributes.
    pub elements: HashMap<GlobalId, Vec<Value>>,
}

struct Planner<'a> {
    unit: &'a mut Unit,
    resolution: &'a Resolution,
    plan: Plan,
    /// The definitions whose references are yet to be followed.
    wave: Vec<GlobalId>,
    /// What kept aliases and ifuncs point to, and the policy drops.
    losing_targets: Vec<GlobalId>,
    /// The definitions whose nodes are yet to be searched for globals.
    unsearched: Vec<GlobalId>,
    is_comdat_kept: Vec<bool>,
    is_node_searched: Vec<bool>,
    walker: ConstantWalker,
    alias_walker: ConstantWalker,
}

impl Merger {
    pub(super) fn plan(&mut self, unit: &mut Unit, resolution: &Resolution) -> Result<Plan> {
        let roots: Vec<_> =
            unit.module.globals.order.iter().copied().filter(|id| resolution.fates[id.index()] == Fate::Keep).collect();
        let mut planner = Planner {
            unit,
            resolution,
            plan: Plan::default(),
            wave: Vec::new(),
            losing_targets: Vec::new(),
            unsearched: Vec::new(),
            is_comdat_kept: vec![false; resolution.companions.len()],
            is_node_searched: Vec::new(),
            walker: ConstantWalker::default(),
            alias_walker: ConstantWalker::default(),
        };
        roots.into_iter().for_each(|id| planner.keep(id));
        loop {
            while !planner.wave.is_empty() {
                planner.follow_wave()?;
            }
            self.odr.claim_types(planner.unit, &self.module);
            planner.follow_nodes(self);
            if planner.wave.is_empty() {
                planner.copy_alias_targets();
            }
            if planner.wave.is_empty() {
                break;
            }
        }
        let Planner { mut plan, unit, .. } = planner;
        let is_outdated = |id: GlobalId, role| role == Role::Declaration && unit.states[id.index()] == State::Defined;
        plan.globals.retain(|&(id, role)| !is_outdated(id, role));
        plan.globals.sort_unstable_by_key(|&(id, role)| (unit.positions[id.index()], role));
        Ok(plan)
    }
}

impl Planner<'_> {
    fn keep(&mut self, id: GlobalId) {
        if let Some(comdat) = self.define(id) {
            let companions = self.resolution.companions.get(comdat.index()).map_or(&[][..], SmallVec::as_slice);
            if !companions.is_empty() && !std::mem::replace(&mut self.is_comdat_kept[comdat.index()], true) {
                for &companion in companions {
                    self.define(companion);
                }
            }
        }
    }

    /// Plans one definition, and returns the comdat whose companions it brings along.
    fn define(&mut self, id: GlobalId) -> Option<ComdatId> {
        let is_copied = self.unit.alias_targets.contains_key(&id);
        if is_copied || std::mem::replace(&mut self.unit.states[id.index()], State::Defined) == State::Defined {
            return None;
        }
        self.plan.globals.push((id, Role::Definition));
        self.wave.push(id);
        let is_incidental =
            self.unit.module.globals[id].linkage.is_local() && self.resolution.fates[id.index()] != Fate::Keep;
        self.unit.comdats[id.index()].filter(|_| !is_incidental)
    }

    fn refer_to(&mut self, id: GlobalId) {
        if self.unit.states[id.index()] == State::Defined {
            return;
        }
        if self.resolution.fates[id.index()] != Fate::Drop {
            self.keep(id);
        }
        if self.unit.states[id.index()] == State::Unreached {
            self.unit.states[id.index()] = State::Declared;
            self.plan.globals.push((id, Role::Declaration));
        }
    }

    fn follow_wave(&mut self) -> Result<()> {
        let (wave, mut used) = (std::mem::take(&mut self.wave), Vec::new());
        self.unit.decode(&wave)?;
        for &id in &wave {
            let (module, global) = (&self.unit.module, &self.unit.module.globals[id]);
            if global.linkage == Linkage::Appending {
                let is_kept = |key: GlobalId| {
                    self.resolution.fates[key.index()] != Fate::Drop || self.unit.states[key.index()] == State::Defined
                };
                let elements = appending::elements(module, global, is_kept)?;
                self.walker.walk(module, elements.iter().copied(), |id| used.push(id));
                self.plan.elements.insert(id, elements);
            } else if matches!(global.kind, GlobalKind::Alias { .. } | GlobalKind::IFunc { .. }) {
                self.alias_walker.walk(module, global.operands(), |target| {
                    let is_losing =
                        self.resolution.fates[target.index()] == Fate::Drop && !module.globals[target].is_declaration();
                    if is_losing { self.losing_targets.push(target) } else { used.push(target) }
                });
            } else {
                self.walker.walk(module, self.unit.values_used_by(id), |id| used.push(id));
            }
        }
        used.into_iter().for_each(|id| self.refer_to(id));
        self.unsearched.extend(wave);
        Ok(())
    }

    /// Runs when nothing else is left, since until then a target may yet be kept with its comdat.
    fn copy_alias_targets(&mut self) {
        for id in self.losing_targets.drain(..) {
            if self.unit.states[id.index()] != State::Defined && !self.unit.alias_targets.contains_key(&id) {
                self.unit.alias_targets.insert(id, None);
                self.plan.globals.push((id, Role::AliasTarget));
                self.wave.push(id);
            }
        }
    }

    /// Refers to the globals that the nodes of kept definitions mention.
    fn follow_nodes(&mut self, merger: &Merger) {
        let (unit, module) = (&*self.unit, &self.unit.module);
        let would_change_result = |&id: &GlobalId| match unit.states[id.index()] {
            State::Unreached => {
                self.resolution.fates[id.index()] != Fate::Drop || merger.counterpart(&module.globals[id]).is_none()
            }
            _ => false,
        };
        // Few nodes mention a global, so the graph can nearly always be left alone.
        if !unit.survey.mentioned_globals.iter().any(would_change_result) {
            return;
        }
        self.is_node_searched.resize(module.nodes.id_bound(), false);
        let mut stack: Vec<NodeId> = self.unsearched.drain(..).flat_map(|id| unit.nodes_used_by(id)).collect();
        let mut used = Vec::new();
        while let Some(id) = stack.pop() {
            if std::mem::replace(&mut self.is_node_searched[id.index()], true) {
                continue;
            }
            let node = module.nodes.get(id);
            if unit.map.nodes.get(id).is_some() {
                match merger.odr.pending_owner(node) {
                    Some(owner) if owner == id => {}
                    owner => {
                        stack.extend(owner);
                        continue;
                    }
                }
            }
            for operand in node.operands() {
                match operand.kind() {
                    MetadataKind::Node(id) if !self.is_node_searched[id.index()] => stack.push(id),
                    MetadataKind::Constant(value) => self.walker.walk(module, [value], |id| used.push(id)),
                    _ => {}
                }
            }
        }
        used.into_iter().for_each(|id| self.refer_to(id));
    }
}
