//! `phi` instructions against the edges into their block.

use super::Checker;
use crate::ir::{BlockId, Instruction, InstructionId, Value};
use crate::verify::Checked;
use crate::verify::types::Traits;

/// For each block: how many edges from it still lack an entry, and the value of the entries so far.
#[derive(Default)]
pub(super) struct Scratch(Vec<(u32, Option<Value>)>);

impl Checker<'_> {
    pub(super) fn check_phi(
        &self,
        id: InstructionId,
        phi: &Instruction,
        block: BlockId,
        scratch: &mut Scratch,
    ) -> Checked {
        ensure!(id < self.head_of(block), "a phi must come before all other instructions of its block");
        ensure!(!self.context.types.has(phi.ty, Traits::TOKEN_LIKE), "a phi cannot merge tokens");
        let entries = self.body.operands(phi).as_chunks().0;
        let edge_count = self.flow.predecessors(block).len();
        ensure!(
            entries.len() == edge_count,
            "a phi needs one entry for each edge into its block: there are {edge_count}, and it has {}",
            entries.len()
        );
        let sources = &mut scratch.0;
        sources.resize(sources.len().max(self.flow.block_count()), (0, None));
        self.flow.predecessors(block).for_each(|source| sources[source.index()].0 += 1);
        let checked = (1..).zip(entries).try_for_each(|(number, &[value, source]): (usize, _)| {
            let (missing, earlier) = &mut sources[source.as_block().map_or(0, BlockId::index)];
            ensure!(*missing > 0, "entry {number} of the phi is for an edge that does not lead into its block");
            ensure!(*earlier.get_or_insert(value) == value, "entry {number} of the phi gives its block a second value");
            *missing -= 1;
            Ok(())
        });
        self.flow.predecessors(block).for_each(|source| sources[source.index()] = (0, None));
        checked
    }
}
