//! Dominance between blocks, by the method of Lengauer and Tarjan, with no recursion.
//!
//! Reachable blocks are numbered from 1 in depth-first preorder. Number 0 stands for none.

use super::flow::{Flow, reset};
use crate::ir::BlockId;

#[derive(Default)]
pub(super) struct Dominators {
    /// The number of each block.
    numbers: Vec<u32>,
    /// By number.
    vertices: Vec<Vertex>,
    /// By block.
    places: Vec<Place>,
    pending: Vec<(BlockId, u32)>,
    path: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Vertex {
    block: u32,
    parent: u32,
    semidominator: u32,
    dominator: u32,
    /// The link of the forest that grows over the vertices already handled, which is shortened as it is followed.
    ancestor: u32,
    /// The vertex with the least semidominator on the path that `ancestor` skips.
    best: u32,
    /// The first of the vertices whose semidominator this is, which `next_in_bucket` chains.
    bucket: u32,
    next_in_bucket: u32,
}

/// A block's place in a preorder of the dominator tree: it dominates the `len` blocks from `start` on.
#[derive(Clone, Copy, Default)]
struct Place {
    start: u32,
    /// Zero if it is unreachable.
    len: u32,
    /// How many edges lead here from blocks that it does not dominate.
    entering_edges: u32,
}

impl Dominators {
    pub fn compute(&mut self, flow: &Flow) {
        self.number_blocks(flow);
        self.find_dominators(flow);
        self.lay_out_tree(flow);
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.places[block.index()].len > 0
    }

    /// Whether every path from the entry to `block` passes `dominator`, as it does if there is no such path.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let (outer, inner) = (self.places[dominator.index()], self.places[block.index()]);
        inner.len == 0 || inner.start.wrapping_sub(outer.start) < outer.len
    }

    /// Whether every path from the entry to the reachable `block` takes the one edge from `source` to `target`.
    pub fn edge_dominates(&self, source: BlockId, target: BlockId, block: BlockId) -> bool {
        self.dominates(target, block)
            && !self.dominates(target, source)
            && self.places[target.index()].entering_edges == 1
    }

    /// The reachable blocks in depth-first preorder, each with the block that the search came from.
    pub fn depth_first(&self) -> impl DoubleEndedIterator<Item = (BlockId, BlockId)> + ExactSizeIterator {
        let block = |vertex: &Vertex| BlockId::new(vertex.block as usize);
        self.vertices[1..].iter().map(move |vertex| (block(vertex), block(&self.vertices[vertex.parent as usize])))
    }

    fn number_blocks(&mut self, flow: &Flow) {
        reset(&mut self.numbers, flow.block_count(), 0);
        reset(&mut self.vertices, 1, Vertex::default());
        self.pending.push((BlockId::new(0), 0));
        while let Some((block, parent)) = self.pending.pop() {
            if self.numbers[block.index()] == 0 {
                let (number, index) = (self.vertices.len() as u32, block.index() as u32);
                self.numbers[block.index()] = number;
                self.vertices.push(Vertex {
                    block: index,
                    parent,
                    semidominator: number,
                    best: number,
                    ..Vertex::default()
                });
                self.pending.extend(flow.successors(block).map(|successor| (successor, number)));
            }
        }
    }

    fn find_dominators(&mut self, flow: &Flow) {
        for number in (2..self.vertices.len()).rev() {
            let Vertex { block, parent, .. } = self.vertices[number];
            let mut semidominator = parent;
            for predecessor in flow.predecessors(BlockId::new(block as usize)) {
                let source = self.numbers[predecessor.index()];
                if source != 0 {
                    let best = self.evaluate(source);
                    semidominator = semidominator.min(self.vertex(best).semidominator);
                }
            }
            let next_in_bucket = std::mem::replace(&mut self.vertices[semidominator as usize].bucket, number as u32);
            let vertex = &mut self.vertices[number];
            (vertex.semidominator, vertex.next_in_bucket, vertex.ancestor) = (semidominator, next_in_bucket, parent);

            let mut waiting = std::mem::take(&mut self.vertices[parent as usize].bucket);
            while waiting != 0 {
                let best = self.evaluate(waiting);
                let is_settled = self.vertex(best).semidominator >= parent;
                self.vertices[waiting as usize].dominator = if is_settled { parent } else { best };
                waiting = self.vertex(waiting).next_in_bucket;
            }
        }
        for number in 2..self.vertices.len() {
            let Vertex { dominator, semidominator, .. } = self.vertices[number];
            if dominator != semidominator {
                self.vertices[number].dominator = self.vertex(dominator).dominator;
            }
        }
    }

    #[inline]
    fn vertex(&self, number: u32) -> &Vertex {
        &self.vertices[number as usize]
    }

    /// The vertex with the least semidominator on the way from `number` to the root of its tree in the forest.
    #[inline]
    fn evaluate(&mut self, number: u32) -> u32 {
        let mut current = number;
        while self.vertex(self.vertex(current).ancestor).ancestor != 0 {
            self.path.push(current);
            current = self.vertex(current).ancestor;
        }
        while let Some(lower) = self.path.pop() {
            let Vertex { ancestor, best, .. } = *self.vertex(self.vertex(lower).ancestor);
            if self.vertex(best).semidominator < self.vertex(self.vertex(lower).best).semidominator {
                self.vertices[lower as usize].best = best;
            }
            self.vertices[lower as usize].ancestor = ancestor;
        }
        self.vertex(number).best
    }

    fn lay_out_tree(&mut self, flow: &Flow) {
        reset(&mut self.places, flow.block_count(), Place::default());
        // A dominator has a lower number than its children. Until the second loop, `start` is relative to it.
        for vertex in self.vertices[2..].iter().rev() {
            let (block, dominator) = (vertex.block as usize, self.vertices[vertex.dominator as usize].block as usize);
            self.places[block].len += 1;
            self.places[block].start = self.places[dominator].len + 1;
            self.places[dominator].len += self.places[block].len;
        }
        self.places[0].len += 1;
        for vertex in &self.vertices[2..] {
            let dominator = self.vertices[vertex.dominator as usize].block;
            self.places[vertex.block as usize].start += self.places[dominator as usize].start;
        }
        for block in (0..flow.block_count()).map(BlockId::new) {
            let entering = flow.predecessors(block).filter(|&source| !self.dominates(block, source)).count();
            self.places[block.index()].entering_edges = entering as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ir::{Body, Flags, Op, TypeId, Value};

    /// Whether `target` can be reached from the entry without passing `avoided`.
    fn is_reached(edges: &[Vec<usize>], target: usize, avoided: usize) -> bool {
        let (mut seen, mut pending) = (vec![false; edges.len()], vec![0]);
        while let Some(block) = pending.pop() {
            if block != avoided && !std::mem::replace(&mut seen[block], true) {
                pending.extend(&edges[block]);
            }
        }
        seen[target]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn dominance_is_as_defined(edges in prop::collection::vec(prop::collection::vec(0..12usize, 1..3), 12)) {
            let mut body = Body::new(TypeId::VOID);
            for targets in &edges {
                let targets: Vec<Value> = targets.iter().map(|&target| BlockId::new(target).into()).collect();
                body.push(Op::IndirectBr, Flags::empty(), TypeId::VOID, &targets);
            }
            let (mut flow, mut dominators) = (Flow::default(), Dominators::default());
            flow.compute(&body);
            dominators.compute(&flow);
            for (outer, inner) in (0..12).flat_map(|outer| (0..12).map(move |inner| (outer, inner))) {
                let dominates = dominators.dominates(BlockId::new(outer), BlockId::new(inner));
                prop_assert_eq!(dominates, !is_reached(&edges, inner, outer));
            }
        }
    }
}
