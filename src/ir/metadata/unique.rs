//! Merging equal metadata nodes, as LLVM does while it loads a module.
//!
//! A file that LLVM wrote has few equal nodes or none, so the suspects are found first, in parallel.
//! Merging them may make their users equal, and so on until nothing changes.
//! As in LLVM, two cycles of the same shape are not merged.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::hash_table::Entry;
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

    /// The uniqued nodes that refer to themselves or are equal to another, in order.
    fn suspects(&self) -> Vec<NodeId> {
        const NODES_PER_TASK: usize = 1 << 15;
        let hasher = DefaultHashBuilder::default();
        let bound = self.id_bound();
        // Hashes are dealt into parts that are small enough to be compared within the processor's cache.
        let part_count = (bound / NODES_PER_TASK).next_power_of_two().min(512);
        let hash_run = |run: usize| {
            let ids = run * NODES_PER_TASK..bound.min((run + 1) * NODES_PER_TASK);
            let mut parts: Vec<_> =
                (0..part_count).map(|_| Vec::with_capacity(ids.len() * 9 / 8 / part_count)).collect();
            let mut circular = Vec::new();
            for id in ids.map(NodeId::new) {
                let Some(node) = self.try_get(id).filter(|node| !node.distinct) else { continue };
                if node.operands().contains(&id.into()) {
                    circular.push(id);
                }
                let hash = hasher.hash_one(self.identity(node));
                parts[(hash >> 32) as usize & (part_count - 1)].push((hash as u32, id));
            }
            (parts, circular)
        };
        let runs: Vec<_> = (0..bound.div_ceil(NODES_PER_TASK)).into_par_iter().map(hash_run).collect();
        let repeated_in = |part: usize| {
            let mut seen = HashTable::with_capacity(runs.iter().map(|(parts, _)| parts[part].len()).sum());
            let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
            let mut repeated = Vec::new();
            for &(hash, id) in runs.iter().flat_map(|(parts, _)| &parts[part]) {
                let is_equal = |&(other_hash, other): &(u32, NodeId)| {
                    other_hash == hash && self.identity(self.get(other)) == self.identity(self.get(id))
                };
                match seen.entry(spread(hash), is_equal, |other| spread(other.0)) {
                    Entry::Occupied(first) => repeated.extend([first.get().1, id]),
                    Entry::Vacant(vacancy) => drop(vacancy.insert((hash, id))),
                }
            }
            repeated
        };
        let mut suspects: Vec<_> = (0..part_count).into_par_iter().flat_map_iter(repeated_in).collect();
        suspects.extend(runs.iter().flat_map(|(_, circular)| circular));
        suspects.par_sort_unstable_by_key(|id| id.index());
        suspects.dedup();
        suspects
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
    /// Prepares to merge among `members`, which are in order.
    fn new(nodes: &'a Nodes, members: Vec<NodeId>) -> Self {
        let mut merger = Merger {
            nodes,
            merged_into: (0..nodes.id_bound()).map(NodeId::new).collect(),
            first_use: vec![NO_USE; nodes.id_bound()],
            uses: Vec::new(),
            queue: members.into(),
            is_queued: vec![false; nodes.id_bound()],
        };
        for &user in &merger.queue {
            merger.is_queued[user.index()] = true;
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
        // Each round takes a pass over all nodes, so where merging keeps spreading, one last round merges among all.
        const QUICK_ROUNDS: usize = 4;
        for round in 0..=QUICK_ROUNDS {
            let mut members = self.nodes.suspects();
            if members.is_empty() {
                return;
            } else if round == QUICK_ROUNDS {
                members = (0..self.nodes.id_bound())
                    .map(NodeId::new)
                    .filter(|&id| self.nodes.try_get(id).is_some())
                    .collect();
            }
            let merged_into = Merger::new(&self.nodes, members).run();
            self.redirect_metadata(&merged_into);
        }
    }

    /// Removes the losers, and makes all that referred to them refer to the winners.
    fn redirect_metadata(&mut self, merged_into: &[NodeId]) {
        let losers = (0..).map(NodeId::new).zip(merged_into).filter(|(id, winner)| id != *winner);
        losers.for_each(|(id, _)| self.nodes.remove(id));
        let winner = |metadata: Metadata| metadata.as_node().map_or(metadata, |id| merged_into[id.index()].into());
        self.nodes.map_operands(winner);
        let update = |metadata: &mut Metadata| *metadata = winner(*metadata);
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
    fn merging_spreads_along_long_chains() {
        let tuples: Vec<_> = (0..40).map(|index| Vec::from_iter((index < 38).then_some(index + 2))).collect();
        let merged = uniqued(&tuples.iter().map(Vec::as_slice).collect::<Vec<_>>()).1;
        assert_eq!(merged, (0..40).map(|index| index / 2 * 2).collect::<Vec<_>>());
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
