//! Which nodes a module uses.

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
        let (mut is_reached, mut stack) = (vec![false; self.nodes.id_bound()], Vec::new());
        for mut operands in self.globals.order.iter().map(|id| &by_global[id.index()][..]).chain([roots]) {
            loop {
                let nodes = operands.iter().filter_map(|operand| operand.as_node());
                stack.extend(nodes.filter(|id| !std::mem::replace(&mut is_reached[id.index()], true)));
                let Some(id) = stack.pop() else { break };
                operands = self.nodes.get(id).operands();
            }
        }
        is_reached
    }
}
