//! How a function's arguments, blocks and instructions are referred to, and which blocks precede each.

use super::buffer::{Buffer, Snippets};
use super::printer::BAD_REFERENCE;
use crate::ir::{BlockId, Body, InstructionId, Module, TypeId, Value, ValueKind};

/// The `%name` or `%7` of each value of one function. It is reused from function to function.
#[derive(Default)]
pub(super) struct Locals {
    /// Those of the instructions, then the blocks, then the arguments.
    texts: Snippets,
    first_block: usize,
    first_argument: usize,
}

impl Locals {
    pub fn of(module: &Module, body: &Body) -> Self {
        let mut locals = Locals::default();
        locals.reset(module, body);
        locals
    }

    pub fn reset(&mut self, module: &Module, body: &Body) {
        let argument_count = module.types.get(body.function_type).parts.len().saturating_sub(1);
        self.first_block = body.instructions.len();
        self.first_argument = self.first_block + body.block_ends.len();
        self.texts.reset(self.first_argument + argument_count);
        for name in body.names.iter().filter(|name| name.text.len != 0) {
            self.texts.set(self.index(name.value), |text| text.text("%").name(body.name_text(name)));
        }
        let mut next = 0u32;
        let mut number = |index: usize| {
            if !self.texts.has(index) {
                self.texts.set(index, |text| text.text("%").unsigned(next));
                next += 1;
            }
        };
        (self.first_argument..self.first_argument + argument_count).for_each(&mut number);
        for block in body.blocks() {
            number(self.first_block + block.index());
            body.block_range(block).filter(|&index| body.instructions[index].ty != TypeId::VOID).for_each(&mut number);
        }
    }

    #[inline(always)]
    fn index(&self, value: Value) -> usize {
        match value.kind() {
            ValueKind::Instruction(id) => id.index(),
            ValueKind::Block(id) => self.first_block + id.index(),
            ValueKind::Argument(index) => self.first_argument + index as usize,
            _ => usize::MAX,
        }
    }

    /// Appends the reference to `value`.
    #[inline(always)]
    pub fn copy(&self, value: Value, out: &mut Buffer) {
        if !self.texts.copy(self.index(value), out) {
            out.text(BAD_REFERENCE);
        }
    }

    /// Appends the reference to an instruction that has a result, and says whether it has one.
    #[inline(always)]
    pub fn copy_result(&self, id: InstructionId, out: &mut Buffer) -> bool {
        self.texts.copy(id.index(), out)
    }

    /// Whether `value` has a number and no name.
    pub fn is_numbered(&self, value: Value) -> bool {
        self.texts.get(self.index(value)).get(1).is_some_and(u8::is_ascii_digit)
    }

    /// A block's label, which is its reference without the `%`.
    pub fn label(&self, block: BlockId) -> &[u8] {
        self.texts.get(self.index(block.into())).get(1..).unwrap_or_default()
    }
}

/// The predecessors of each block of one function, once for each edge, in the order of LLVM's use lists.
#[derive(Default)]
pub(super) struct Predecessors {
    /// Where each block's run of `blocks` starts, and at the end where the last one stops.
    starts: Vec<u32>,
    blocks: Vec<BlockId>,
}

impl Predecessors {
    pub fn reset(&mut self, body: &Body) {
        self.starts.clear();
        self.starts.resize(body.block_ends.len() + 1, 0);
        for block in body.blocks() {
            body.successors(block).for_each(|successor| self.starts[successor.index()] += 1);
        }
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        self.blocks.resize(end as usize, BlockId::new(0));
        // LLVM puts each new use first.
        for block in body.blocks() {
            for successor in body.successors(block) {
                self.starts[successor.index()] -= 1;
                self.blocks[self.starts[successor.index()] as usize] = block;
            }
        }
        body.block_use_orders.iter().for_each(|(block, order)| self.reorder(*block, order));
    }

    /// Moves each use of `block` to the place that `order` gives it.
    fn reorder(&mut self, block: BlockId, order: &[u32]) {
        let Some(&[start, end]) = self.starts.get(block.index()..block.index() + 2) else { return };
        let edges = &mut self.blocks[start as usize..end as usize];
        // One more use than edges is a `blockaddress`, which is made before the branches and so is listed after them.
        if matches!(order.len().checked_sub(edges.len()), Some(0 | 1)) {
            let mut placed: Vec<_> = order.iter().zip(edges.iter().copied()).collect();
            placed.sort_by_key(|(place, _)| **place);
            edges.iter_mut().zip(placed).for_each(|(edge, (_, block))| *edge = block);
        }
    }

    pub fn of(&self, block: BlockId) -> &[BlockId] {
        &self.blocks[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}
