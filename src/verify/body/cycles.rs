//! The nesting of a function's cycles, irreducible ones included. A cycle goes by its header: the block of it that a
//! depth-first search comes to first.

use std::ops::Range;

use super::dominators::Dominators;
use super::flow::Flow;
use crate::ir::BlockId;

pub(super) struct Cycles {
    /// For each block, the header of the innermost cycle around it, not counting one that it heads.
    enclosing: Vec<Option<BlockId>>,
    is_header: Vec<bool>,
    /// For each block, the positions in the search of itself and of all that the search reached through it.
    subtrees: Vec<Range<usize>>,
}

impl Cycles {
    pub fn new(flow: &Flow, dominators: &Dominators) -> Self {
        let count = flow.block_count();
        let mut cycles =
            Cycles { enclosing: vec![None; count], is_header: vec![false; count], subtrees: vec![0..0; count] };
        for (position, (block, parent)) in dominators.depth_first().enumerate().rev() {
            let end = cycles.subtrees[block.index()].end.max(position + 1);
            cycles.subtrees[block.index()] = position..end;
            cycles.subtrees[parent.index()].end = cycles.subtrees[parent.index()].end.max(end);
        }
        // Inner cycles are found first. Each then acts as one block, with all the edges that enter it.
        let mut outermost: Vec<BlockId> = (0..count).map(BlockId::new).collect();
        let reachable_sources =
            |block| flow.predecessors(block).filter(|&source| dominators.is_reachable(source)).collect();
        let mut entering: Vec<Vec<BlockId>> = outermost.iter().copied().map(reachable_sources).collect();
        for (header, _) in dominators.depth_first().rev() {
            let mut pending = std::mem::take(&mut entering[header.index()]);
            while let Some(source) = pending.pop() {
                if !cycles.subtrees[header.index()].contains(&cycles.subtrees[source.index()].start) {
                    entering[header.index()].push(source);
                    continue;
                }
                cycles.is_header[header.index()] = true;
                let member = find(&mut outermost, source);
                if member != header {
                    (outermost[member.index()], cycles.enclosing[member.index()]) = (header, Some(header));
                    pending.append(&mut entering[member.index()]);
                }
            }
        }
        cycles
    }

    /// The headers of the cycles that hold `block`, from the inside out.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let innermost = if self.is_header[block.index()] { Some(block) } else { self.enclosing[block.index()] };
        std::iter::successors(innermost, |header| self.enclosing[header.index()])
    }

    /// The blocks in reverse postorder, in which only back edges lead to an earlier one.
    pub fn reverse_postorder(&self, dominators: &Dominators) -> Vec<BlockId> {
        let mut blocks: Vec<_> = dominators.depth_first().map(|(block, _)| block).collect();
        blocks.sort_by_key(|block| std::cmp::Reverse(self.subtrees[block.index()].end));
        blocks
    }
}

/// The representative of a block in a union-find forest.
fn find(representatives: &mut [BlockId], mut block: BlockId) -> BlockId {
    while representatives[block.index()] != block {
        let skipped = representatives[block.index()];
        representatives[block.index()] = representatives[skipped.index()];
        block = skipped;
    }
    block
}
