//! Which nodes a module uses.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::Metadata;
use crate::ir::{Global, Module};

impl Module {
    /// By node, whether a global or one of `roots` leads to it.
    pub(crate) fn reached_nodes(&mut self, roots: &[Metadata]) -> Vec<bool> {
        let of_global = |global: &mut Global| {
            let mut used: Vec<_> = global.attachments.iter().map(|attachment| attachment.node).collect();
            global.body_mut().into_iter().for_each(|body| body.for_each_metadata_mut(|node| used.push(*node)));
            used.retain(|node| node.as_node().is_some());
            used.dedup();
            used
        };
        let by_global: Vec<_> = self.globals.by_id_mut().par_iter_mut().map(of_global).collect();
        // In a queue, a node has time to arrive in the cache before its turn.
        let (mut is_reached, mut queue) = (vec![false; self.nodes.id_bound()], VecDeque::new());
        for mut operands in self.globals.order.iter().map(|id| &by_global[id.index()][..]).chain([roots]) {
            loop {
                let nodes = operands.iter().filter_map(|operand| operand.as_node());
                queue.extend(nodes.filter(|id| !std::mem::replace(&mut is_reached[id.index()], true)));
                queue
                    .get(queue.len().saturating_sub(1).min(8))
                    .into_iter()
                    .for_each(|&later| self.nodes.prefetch(later.into()));
                let Some(id) = queue.pop_front() else { break };
                operands = self.nodes.get(id).operands();
            }
        }
        is_reached
    }
}
