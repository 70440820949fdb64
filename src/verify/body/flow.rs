//! The control-flow graph of a body.

use crate::ir::{BlockId, Body, InstructionId, Op};

/// A list of numbers for each number below some count, all in two vectors.
#[derive(Default)]
pub(super) struct Groups {
    /// Where each group starts among the members, and after that where the last one ends.
    starts: Vec<u32>,
    members: Vec<u32>,
}

impl Groups {
    /// Sorts pairs of a group below `count` and a member into their groups, keeping their order.
    pub fn fill(&mut self, count: usize, pairs: &[[u32; 2]]) {
        reset(&mut self.starts, count + 1, 0);
        reset(&mut self.members, pairs.len(), 0);
        pairs.iter().for_each(|&[group, _]| self.starts[group as usize] += 1);
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        for &[group, member] in pairs.iter().rev() {
            let start = &mut self.starts[group as usize];
            *start -= 1;
            self.members[*start as usize] = member;
        }
    }

    #[inline]
    pub fn get(&self, group: usize) -> &[u32] {
        &self.members[self.starts[group] as usize..self.starts[group + 1] as usize]
    }
}

/// Makes `vector` hold `len` copies of `value`, in the memory that it has.
#[inline]
pub(super) fn reset<T: Copy>(vector: &mut Vec<T>, len: usize, value: T) {
    vector.clear();
    vector.resize(len, value);
}

/// The edges between a body's blocks, and the block of each instruction.
#[derive(Default)]
pub(in crate::verify) struct Flow {
    /// The target and the source of each edge.
    edges: Vec<[u32; 2]>,
    /// Where the edges out of each block start, and after that where the last ones end.
    edge_starts: Vec<u32>,
    predecessors: Groups,
    blocks: Vec<BlockId>,
    heads: Vec<InstructionId>,
}

impl Flow {
    pub fn compute(&mut self, body: &Body) {
        self.edges.clear();
        self.blocks.clear();
        self.heads.clear();
        reset(&mut self.edge_starts, 1, 0);
        for block in body.blocks() {
            let range = body.block_range(block);
            let phis = body.instructions[range.clone()].iter().take_while(|first| matches!(first.op, Op::Phi)).count();
            self.heads.push(InstructionId::new(range.start + phis));
            self.blocks.resize(range.end, block);
            self.edges.extend(body.successors(block).map(|target| [target.index() as u32, block.index() as u32]));
            self.edge_starts.push(self.edges.len() as u32);
        }
        self.predecessors.fill(self.heads.len(), &self.edges);
    }

    #[inline]
    pub fn block_count(&self) -> usize {
        self.heads.len()
    }

    #[inline]
    pub fn block_of(&self, id: InstructionId) -> BlockId {
        self.blocks[id.index()]
    }

    #[inline]
    pub(super) fn head_of(&self, block: BlockId) -> InstructionId {
        self.heads[block.index()]
    }

    /// The target of each edge out of `block`.
    #[inline]
    pub fn successors(&self, block: BlockId) -> impl ExactSizeIterator<Item = BlockId> {
        let edges = self.edge_starts[block.index()] as usize..self.edge_starts[block.index() + 1] as usize;
        self.edges[edges].iter().map(|&[target, _]| BlockId::new(target as usize))
    }

    /// The source of each edge into `block`, in the order of the blocks.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator {
        self.predecessors.get(block.index()).iter().map(|&source| BlockId::new(source as usize))
    }

    /// The block that all edges into `block` come from.
    pub fn unique_predecessor(&self, block: BlockId) -> Option<BlockId> {
        self.predecessors(block).next().filter(|&first| self.predecessors(block).next_back() == Some(first))
    }
}
