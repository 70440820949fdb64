//! Merging equal metadata nodes, as LLVM does while it loads a module.
//!
//! A file that LLVM wrote has no two equal nodes, so the usual job is to show that, which is done in parallel on
//! hashes alone. Otherwise equal nodes are merged, which may make their users equal, and so on until nothing changes.
//! As in LLVM, two cycles of the same shape are not merged.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};
use rayon::prelude::*;

use super::schema::{composite_type, derived_type, subprogram};
use super::{Metadata, Node, NodeId, NodeKind, Nodes, dwarf};
use crate::ir::Module;

/// What makes two uniqued nodes the same node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity<'a> {
    /// All of their contents.
    Contents(Node<'a>),
    /// For a data member of a type with an `identifier:`, its scope and name.
    OdrMember([Metadata; 2]),
    /// For a method declared in such a type, its scope, linkage name and template parameters.
    OdrMethod([Metadata; 3]),
}

impl Hash for Identity<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Identity::Contents(node) => node.hash(state),
            Identity::OdrMember(key) => key.hash(state),
            Identity::OdrMethod(key) => key.hash(state),
        }
    }
}

impl Nodes {
    /// The identity of `node`, whose operands are in this table.
    #[inline]
    pub fn identity<'a>(&self, node: Node<'a>) -> Identity<'a> {
        let is_odr_type =
            |scope| self.resolve(scope).is_some_and(|ty| !ty.operand(composite_type::IDENTIFIER).is_null());
        match node.kind {
            NodeKind::DerivedType if node.integer(derived_type::TAG) == dwarf::DW_TAG_member => {
                let key = [node.operand(derived_type::SCOPE), node.operand(derived_type::NAME)];
                if !key[1].is_null() && is_odr_type(key[0]) {
                    return Identity::OdrMember(key);
                }
            }
            NodeKind::Subprogram if node.integer(subprogram::SP_FLAGS) & dwarf::DISPFlagDefinition == 0 => {
                let key = [subprogram::SCOPE, subprogram::LINKAGE_NAME, subprogram::TEMPLATE_PARAMS];
                let key = key.map(|field| node.operand(field));
                if !key[1].is_null() && is_odr_type(key[0]) {
                    return Identity::OdrMethod(key);
                }
            }
            _ => {}
        }
        Identity::Contents(node)
    }

    /// Whether any uniqued node refers to itself or seems equal to another.
    fn may_need_merging(&self) -> bool {
        const NODES_PER_TASK: usize = 1 << 15;
        let hasher = DefaultHashBuilder::default();
        let bound = self.id_bound();
        // Hashes are dealt into parts that are small enough to be compared within the processor's cache.
        let part_count = (bound / NODES_PER_TASK).next_power_of_two().min(512);
        let hash_run = |run: usize| {
            let ids = run * NODES_PER_TASK..bound.min((run + 1) * NODES_PER_TASK);
            let mut parts: Vec<_> =
                (0..part_count).map(|_| Vec::with_capacity(ids.len() * 9 / 8 / part_count)).collect();
            for id in ids.map(NodeId::new) {
                let Some(node) = self.try_get(id).filter(|node| !node.distinct) else { continue };
                if node.operands().contains(&id.into()) {
                    return None;
                }
                let hash = hasher.hash_one(self.identity(node));
                parts[(hash >> 32) as usize & (part_count - 1)].push(hash);
            }
            Some(parts)
        };
        let runs: Option<Vec<_>> = (0..bound.div_ceil(NODES_PER_TASK)).into_par_iter().map(hash_run).collect();
        let Some(runs) = runs else { return true };
        (0..part_count).into_par_iter().any(|part| {
            let mut seen = HashTable::with_capacity(runs.iter().map(|parts| parts[part].len()).sum());
            runs.iter().flat_map(|parts| &parts[part]).any(|&hash| {
                let entry = seen.entry(hash, |&other| other == hash, |&other| other);
                let repeated = matches!(entry, hashbrown::hash_table::Entry::Occupied(_));
                entry.or_insert(hash);
                repeated
            })
        })
    }
}

/// The state of merging: a union-find over nodes, and the nodes that have to be looked at again.
struct Merger<'a> {
    nodes: &'a Nodes,
    /// The node that each was merged into, or itself.
    merged_into: Vec<NodeId>,
    /// For each node, the head of its list in `uses`.
    first_use: Vec<u32>,
    /// Linked lists of the nodes that refer to a node: the user, and the next entry.
    uses: Vec<(NodeId, u32)>,
    queue: VecDeque<NodeId>,
    is_queued: Vec<bool>,
}

const NO_USE: u32 = u32::MAX;

impl<'a> Merger<'a> {
    fn new(nodes: &'a Nodes) -> Self {
        let all = || (0..nodes.id_bound()).map(NodeId::new);
        let is_queued: Vec<_> = all().map(|id| nodes.try_get(id).is_some()).collect();
        let mut merger = Merger {
            nodes,
            merged_into: all().collect(),
            first_use: vec![NO_USE; nodes.id_bound()],
            uses: Vec::new(),
            queue: all().filter(|id| is_queued[id.index()]).collect(),
            is_queued,
        };
        for user in all() {
            for operand in nodes.get(user).operands().iter().filter_map(|operand| operand.as_node()) {
                merger.uses.push((user, merger.first_use[operand.index()]));
                merger.first_use[operand.index()] = merger.uses.len() as u32 - 1;
            }
        }
        merger
    }

    fn find(&mut self, mut id: NodeId) -> NodeId {
        while self.merged_into[id.index()] != id {
            let grandparent = self.merged_into[self.merged_into[id.index()].index()];
            self.merged_into[id.index()] = grandparent;
            id = grandparent;
        }
        id
    }

    /// Makes the users of `loser` use `winner`, once their turn comes.
    fn merge(&mut self, loser: NodeId, winner: NodeId) {
        self.merged_into[loser.index()] = winner;
        let mut next = std::mem::replace(&mut self.first_use[loser.index()], NO_USE);
        while next != NO_USE {
            let (user, following) = self.uses[next as usize];
            self.uses[next as usize].1 = std::mem::replace(&mut self.first_use[winner.index()], next);
            if !std::mem::replace(&mut self.is_queued[user.index()], true) {
                self.queue.push_back(user);
            }
            next = following;
        }
    }

    /// Returns the node that stands for each.
    fn run(mut self) -> Vec<NodeId> {
        let (nodes, hasher) = (self.nodes, DefaultHashBuilder::default());
        let mut writer = nodes.writer();
        // An entry goes stale when its node changes or loses; comparing present contents makes that harmless.
        let mut known = HashTable::<(u64, NodeId)>::with_capacity(self.queue.len());
        while let Some(id) = self.queue.pop_front() {
            self.is_queued[id.index()] = false;
            if self.merged_into[id.index()] != id {
                continue;
            }
            let mut updated = nodes.get(id).to_builder();
            for operand in updated.operands_mut() {
                *operand = operand.as_node().map_or(*operand, |target| self.find(target).into());
            }
            updated.distinct |= updated.node().operands().contains(&id.into());
            if updated.node() != nodes.get(id) {
                writer.set(id, updated.node());
            }
            if updated.distinct {
                continue;
            }
            let identity = nodes.identity(updated.node());
            let hash = hasher.hash_one(identity);
            let is_equal = |&(_, other): &(u64, NodeId)| {
                let node = nodes.get(other);
                other != id
                    && self.merged_into[other.index()] == other
                    && !node.distinct
                    && nodes.identity(node) == identity
            };
            match known.find(hash, is_equal) {
                Some(&(_, winner)) => self.merge(id, winner),
                None => drop(known.insert_unique(hash, (hash, id), |entry| entry.0)),
            }
        }
        (0..self.merged_into.len()).map(|index| self.find(NodeId::new(index))).collect()
    }
}

impl Module {
    /// Merges equal uniqued nodes, and makes those that refer to themselves distinct. Every body has to be loaded.
    pub fn unique_nodes(&mut self) {
        if !self.nodes.may_need_merging() {
            return;
        }
        let merged_into = Merger::new(&self.nodes).run();
        for (index, _) in merged_into.iter().enumerate().filter(|(index, winner)| winner.index() != *index) {
            self.nodes.remove(NodeId::new(index));
        }
        let update = |metadata: &mut Metadata| {
            if let Some(id) = metadata.as_node() {
                *metadata = merged_into[id.index()].into();
            }
        };
        self.named_metadata.iter_mut().flat_map(|named| &mut named.operands).for_each(update);
        self.globals.by_id_mut().par_iter_mut().for_each(|global| {
            global.attachments.iter_mut().for_each(|attachment| update(&mut attachment.node));
            if let Some(body) = global.body_mut() {
                body.for_each_metadata_mut(update);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::{NamedMetadata, NodeBuilder};
    use super::*;
    use crate::ir::StringId;

    /// Uniques tuples that are given by the positions of their operands, and returns the position each ends up as.
    fn uniqued(tuples: &[&[usize]]) -> (Module, Vec<usize>) {
        let mut module = Module::default();
        module.nodes.reserve(tuples.len());
        let node = |&index: &usize| Metadata::from(NodeId::new(index));
        for (index, operands) in tuples.iter().enumerate() {
            let operands: Vec<_> = operands.iter().map(node).collect();
            module.nodes.writer().set(NodeId::new(index), NodeBuilder::tuple(&operands).node());
        }
        let operands = (0..tuples.len()).map(|index| node(&index)).collect();
        module.named_metadata.push(NamedMetadata { name: StringId::EMPTY, operands });
        module.unique_nodes();
        let ids = module.named_metadata[0].operands.iter().map(|node| node.as_node().unwrap().index()).collect();
        (module, ids)
    }

    #[test]
    fn merging_spreads_to_users() {
        assert_eq!(uniqued(&[&[2], &[3], &[4], &[5], &[], &[]]).1, [0, 0, 2, 2, 4, 4]);
    }

    #[test]
    fn cycles_stay_apart() {
        assert_eq!(uniqued(&[&[1], &[0], &[3], &[2], &[], &[]]).1, [0, 1, 2, 3, 4, 4]);
    }

    #[test]
    fn a_node_that_refers_to_itself_is_distinct() {
        let (module, ids) = uniqued(&[&[0], &[0]]);
        assert_eq!(ids, [0, 1]);
        assert!(module.nodes.get(NodeId::new(0)).distinct);
    }
}
