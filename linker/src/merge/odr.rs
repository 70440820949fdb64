//! Debug types that the one-definition rule makes the same in all inputs: those with an `identifier:`.
//!
//! As in LLVM, the first definition that is read stands for all others and for every declaration, whether or not kept
//! code of its own input uses it. Later copies are never walked.

use bitweld_ir::ir::metadata::schema::{composite_type, subprogram};
use bitweld_ir::ir::metadata::{Identity, Metadata, Node, NodeId, NodeKind, dwarf};
use bitweld_ir::ir::{GlobalId, Module, StringId};
use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::Unit;
use crate::by_name::ByName;
use crate::references::{ConstantWalker, may_hold_global};

/// What one pass over the nodes of an input finds, so that the serial merge need not look at them all.
#[derive(Default)]
pub(super) struct Survey {
    /// Nodes below this id have been looked at.
    bound: usize,
    /// Nodes below this id are in the order of the file. Bodies add the others, in whichever order they finish.
    ordered_bound: usize,
    /// The types with an identifier that have not been claimed yet.
    types: Vec<(NodeId, StringId)>,
    /// The method declarations, with their linkage names, that have not been claimed yet.
    methods: Vec<(NodeId, StringId)>,
    /// The globals that any node mentions.
    pub mentioned_globals: Vec<GlobalId>,
}

impl Survey {
    pub fn new(module: &Module) -> Self {
        let mut survey = Survey { ordered_bound: module.nodes.id_bound(), ..Survey::default() };
        survey.extend(module);
        survey
    }

    /// Looks at the nodes that were added since the last time.
    pub fn extend(&mut self, module: &Module) {
        const NODES_PER_TASK: usize = 1 << 13;
        let ids = std::mem::replace(&mut self.bound, module.nodes.id_bound())..self.bound;
        let survey_run = |start: usize| {
            let (mut types, mut methods, mut values) = (Vec::new(), Vec::new(), Vec::new());
            for id in (start..ids.end.min(start + NODES_PER_TASK)).map(NodeId::new) {
                let node = module.nodes.get(id);
                match node.kind {
                    NodeKind::CompositeType => types.extend(identifier(node).map(|name| (id, name))),
                    NodeKind::Subprogram if is_declaration(node) => {
                        methods.extend(node.operand(subprogram::LINKAGE_NAME).as_string().map(|name| (id, name)));
                    }
                    _ => {}
                }
                let constants = node.operands().iter().filter_map(|operand| operand.as_constant());
                values.extend(constants.filter(|&value| may_hold_global(module, value)));
            }
            (types, methods, values)
        };
        let runs: Vec<_> = ids.clone().into_par_iter().step_by(NODES_PER_TASK).map(survey_run).collect();
        let mut walker = ConstantWalker::default();
        for (types, methods, values) in runs {
            self.types.extend(types);
            self.methods.extend(methods);
            if !values.is_empty() {
                walker.walk(module, values, |id| self.mentioned_globals.push(id));
            }
        }
    }
}

fn identifier(node: Node<'_>) -> Option<StringId> {
    node.operand(composite_type::IDENTIFIER).as_string()
}

fn is_declaration(node: Node<'_>) -> bool {
    !node.distinct && node.integer(subprogram::SP_FLAGS) & dwarf::DISPFlagDefinition == 0
}

struct OdrType {
    node: NodeId,
    tag: u16,
    is_declaration: bool,
    /// The node of the present input that it is yet to be filled from.
    pending_owner: Option<NodeId>,
}

/// The result's ODR types, and their members and methods.
#[derive(Default)]
pub(super) struct Odr {
    is_enabled: bool,
    types: Vec<OdrType>,
    positions: ByName<usize>,
    pending: Vec<usize>,
    /// The linkage names of the method declarations so far.
    known_methods: ByName<usize>,
    /// By [`member_key`].
    pub members: HashMap<[Metadata; 3], NodeId>,
}

/// What identifies `node` if it is a member or a method of an ODR type.
#[inline]
pub(super) fn member_key(module: &Module, node: Node<'_>) -> Option<[Metadata; 3]> {
    match module.nodes.identity(node) {
        // No method has its name as its template parameters.
        Identity::OdrMember([scope, name]) => Some([scope, name, name]),
        Identity::OdrMethod(key) => Some(key),
        Identity::Contents(_) => None,
    }
}

impl Odr {
    pub fn new(is_enabled: bool) -> Self {
        Odr { is_enabled, ..Odr::default() }
    }

    /// Maps each new ODR type of `unit` to the result's, and notes those that it is the first to declare or define.
    pub fn claim_types(&mut self, unit: &mut Unit, result: &Module) {
        unit.survey.extend(&unit.module);
        unit.map.nodes.grow(unit.module.nodes.id_bound());
        let mut types = std::mem::take(&mut unit.survey.types);
        if !self.is_enabled {
            return;
        }
        settle_order(unit, &mut types);
        for (id, name) in types {
            let node = unit.module.nodes.get(id);
            let tag = node.integer(composite_type::TAG) as u16;
            let is_declaration = node.integer(composite_type::FLAGS) & dwarf::DIFlagFwdDecl != 0;
            let is_new = self.positions.insert_new(name, self.types.len());
            if is_new {
                self.types.push(OdrType { node: result.nodes.reserve(1), tag, is_declaration, pending_owner: None });
            }
            let Some(position) = self.positions.get(name) else { continue };
            let known = &mut self.types[position];
            // A class and a struct of one name stay two types.
            if known.tag != tag {
                continue;
            }
            unit.map.nodes.insert(id, known.node, false);
            if is_new || (known.is_declaration && !is_declaration) {
                known.is_declaration = is_declaration;
                if known.pending_owner.replace(id).is_none() {
                    self.pending.push(position);
                }
            }
        }
    }

    /// The node of the present input whose contents `node` is about to have, if it is a claimed type.
    pub fn pending_owner(&self, node: Node<'_>) -> Option<NodeId> {
        self.types[self.positions.get(identifier(node)?)?].pending_owner
    }

    /// The claimed types that are to be filled, each with its node in the result.
    pub fn take_pending(&mut self) -> Vec<(NodeId, NodeId)> {
        let claimed = |position: usize| Some((self.types[position].pending_owner.take()?, self.types[position].node));
        self.pending.drain(..).filter_map(claimed).collect()
    }

    /// The method declarations that `unit` is the first to have. Later inputs get these, whatever their own say.
    pub fn claim_methods(&mut self, unit: &mut Unit) -> Vec<NodeId> {
        let mut methods = std::mem::take(&mut unit.survey.methods);
        methods.retain(|&(_, name)| self.is_enabled && self.known_methods.get(name).is_none());
        settle_order(unit, &mut methods);
        methods.into_iter().filter(|&(_, name)| self.known_methods.insert_new(name, 0)).map(|(id, _)| id).collect()
    }
}

/// Where bodies brought several nodes of one name, puts them in an order that does not depend on timing.
fn settle_order(unit: &Unit, nodes: &mut [(NodeId, StringId)]) {
    let ordered_bound = unit.survey.ordered_bound;
    let ordered_count = nodes.partition_point(|(id, _)| id.index() < ordered_bound);
    let unordered = &mut nodes[ordered_count..];
    let mut names = HashSet::with_capacity(unordered.len());
    if unordered.iter().all(|&(_, name)| names.insert(name)) {
        return;
    }
    let (mut ranks, mut next_rank) = (vec![u32::MAX; unit.module.nodes.id_bound() - ordered_bound], 0);
    for &function in &unit.module.globals.order {
        for root in unit.nodes_used_by(function) {
            let mut stack = vec![root];
            while let Some(id) = stack.pop() {
                let rank = id.index().checked_sub(ordered_bound).map(|index| &mut ranks[index]);
                if let Some(rank) = rank.filter(|rank| **rank == u32::MAX) {
                    (*rank, next_rank) = (next_rank, next_rank + 1);
                    stack.extend(unit.module.nodes.get(id).operands().iter().filter_map(|operand| operand.as_node()));
                }
            }
        }
    }
    unordered.sort_by_key(|(id, _)| ranks[id.index() - ordered_bound]);
}
