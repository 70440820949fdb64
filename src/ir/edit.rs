//! Inserting, replacing and removing the instructions of a body, in one linear pass however many there are.

use hashbrown::HashMap;

use super::{BlockId, Body, Flags, Instruction, InstructionId, MetadataOperand, Op, TypeId, Value, ValueKind};

/// Changes to a body that take effect together, in [`Edits::apply`].
///
/// Until then every instruction keeps its id, and the inserted ones stand after the last block, where
/// [`Body::type_of`] and indexing find them. Blocks are neither added nor removed.
pub struct Edits {
    original_len: usize,
    /// For each inserted instruction, the original one that it goes before.
    anchors: Vec<InstructionId>,
    replacements: HashMap<Value, Value>,
    removed: Vec<InstructionId>,
}

impl Edits {
    pub fn new(body: &Body) -> Self {
        let original_len = body.instructions.len();
        Edits { original_len, anchors: Vec::new(), replacements: HashMap::new(), removed: Vec::new() }
    }

    /// Adds an instruction before the original instruction `anchor`, after any added there earlier, with its location.
    pub fn insert_before(
        &mut self,
        body: &mut Body,
        anchor: InstructionId,
        op: Op,
        ty: TypeId,
        operands: &[Value],
    ) -> InstructionId {
        let (operands, location) = (body.add_operands(operands), body[anchor].location);
        body.instructions.push(Instruction { op, flags: Flags::empty(), ty, operands, location });
        self.anchors.push(anchor);
        InstructionId::new(body.instructions.len() - 1)
    }

    /// Whether `id` is one of the inserted instructions.
    pub fn is_inserted(&self, id: InstructionId) -> bool {
        id.index() >= self.original_len
    }

    /// Removes an instruction that nothing uses, and that is not a terminator. Its debug records pass to the next one.
    pub fn remove(&mut self, id: InstructionId) {
        self.removed.push(id);
    }

    /// Removes an instruction and makes its users use `value`, which may itself be replaced, but not in a circle.
    /// If `value` is an inserted instruction with no name, it takes over the name.
    pub fn replace(&mut self, id: InstructionId, value: Value) {
        self.replacements.insert(id.into(), value);
        self.remove(id);
    }

    /// Puts the instructions in order and renumbers them.
    ///
    /// Debug records stay before whatever was inserted at their instruction, and do not leave their block.
    pub fn apply(mut self, body: &mut Body) {
        if self.anchors.is_empty() && self.removed.is_empty() {
            return;
        }
        let mut is_removed = vec![false; body.instructions.len()];
        self.removed.iter().for_each(|id| is_removed[id.index()] = true);
        let mut inserted: Vec<_> = (self.original_len..body.instructions.len()).collect();
        inserted.sort_by_key(|&index| self.anchors[index - self.original_len]);
        let mut inserted = inserted.into_iter().peekable();

        // `starts` has, for each original position, where the instructions that stand for it begin.
        let mut starts = Vec::with_capacity(self.original_len + 1);
        let mut new_ids = vec![InstructionId::new(0); body.instructions.len()];
        let mut instructions = Vec::with_capacity(body.instructions.len());
        for original in 0..self.original_len {
            starts.push(instructions.len());
            let here = || inserted.next_if(|&index| self.anchors[index - self.original_len].index() == original);
            for index in std::iter::from_fn(here).chain([original]).filter(|&index| !is_removed[index]) {
                new_ids[index] = InstructionId::new(instructions.len());
                instructions.push(body.instructions[index]);
            }
        }
        starts.push(instructions.len());
        body.instructions = instructions;
        body.block_ends.iter_mut().for_each(|end| *end = starts[*end as usize] as u32);
        for record in &mut body.debug_records {
            record.before = InstructionId::new(starts[record.before.index()]);
        }
        body.attachments.retain(|(id, _)| !is_removed[id.index()]);
        body.attachments.iter_mut().for_each(|(id, _)| *id = new_ids[id.index()]);
        body.attachments.sort_by_key(|(id, _)| *id);
        body.drop_unused_operands();

        self.pass_on_names(body, &is_removed);
        let renumber = |value: &mut Value| {
            if let Some(id) = value.as_instruction() {
                *value = new_ids[id.index()].into();
            }
        };
        body.names.iter_mut().for_each(|name| renumber(&mut name.value));
        body.for_each_value_mut(|value| {
            if value.as_instruction().is_some_and(|id| is_removed[id.index()]) {
                *value = self.resolve(*value);
            }
            renumber(value);
        });
    }

    /// What finally stands for `value`. Chains are shortened as they are followed, which keeps the pass linear.
    fn resolve(&mut self, mut value: Value) -> Value {
        while let Some(&next) = self.replacements.get(&value) {
            if let Some(&after) = self.replacements.get(&next) {
                self.replacements.insert(value, after);
            }
            value = next;
        }
        value
    }

    fn pass_on_names(&mut self, body: &mut Body, is_removed: &[bool]) {
        let mut is_named = vec![false; is_removed.len()];
        body.names.iter().filter_map(|name| name.value.as_instruction()).for_each(|id| is_named[id.index()] = true);
        body.names.retain_mut(|name| {
            if name.value.as_instruction().is_none_or(|id| !is_removed[id.index()]) {
                return true;
            }
            name.value = self.resolve(name.value);
            let heir = name.value.as_instruction().map(InstructionId::index);
            heir.is_some_and(|heir| {
                heir >= self.original_len && !is_removed[heir] && !std::mem::replace(&mut is_named[heir], true)
            })
        });
    }
}

impl Body {
    /// Puts the blocks in `order`, which has each once. No block address may refer to them.
    pub fn reorder_blocks(&mut self, order: &[BlockId]) {
        let mut new_blocks = vec![BlockId::new(0); order.len()];
        let mut new_ids = vec![InstructionId::new(0); self.instructions.len()];
        let (mut instructions, mut block_ends) = (Vec::with_capacity(new_ids.len()), Vec::with_capacity(order.len()));
        for &block in order {
            for position in self.block_range(block) {
                new_ids[position] = InstructionId::new(instructions.len());
                instructions.push(self.instructions[position]);
            }
            new_blocks[block.index()] = BlockId::new(block_ends.len());
            block_ends.push(instructions.len() as u32);
        }
        (self.instructions, self.block_ends) = (instructions, block_ends);
        let renumber = |value: &mut Value| match value.kind() {
            ValueKind::Instruction(id) => *value = new_ids[id.index()].into(),
            ValueKind::Block(block) => *value = new_blocks[block.index()].into(),
            _ => {}
        };
        self.for_each_value_mut(renumber);
        self.names.iter_mut().for_each(|name| renumber(&mut name.value));
        self.attachments.iter_mut().for_each(|(id, _)| *id = new_ids[id.index()]);
        self.attachments.sort_by_key(|(id, _)| *id);
        self.debug_records.iter_mut().for_each(|record| record.before = new_ids[record.before.index()]);
        self.debug_records.sort_by_key(|record| record.before);
        self.block_use_orders.clear();
    }

    /// Keeps only the operands and metadata operands that an instruction or a debug record uses, so that the pools
    /// can be walked in place of the instructions. Whatever replaces an instruction's operands ends with this.
    pub fn drop_unused_operands(&mut self) {
        let old_pool = std::mem::take(&mut self.operand_pool);
        let old_metadata = std::mem::take(&mut self.metadata_operands);
        for index in 0..self.instructions.len() {
            self.instructions[index].operands = self.add_operands(&old_pool[self.instructions[index].operands.range()]);
        }
        let mut kept = Vec::new();
        let records =
            self.debug_records.iter_mut().flat_map(|record| record.value.iter_mut().chain(&mut record.address));
        for value in self.operand_pool.iter_mut().chain(records) {
            if let ValueKind::Metadata(index) = value.kind() {
                *value = Value::new(ValueKind::Metadata(kept.len() as u32));
                kept.push(old_metadata[index as usize]);
            }
        }
        for operand in &mut kept {
            if let MetadataOperand::ArgList(values) = operand {
                *values = self.add_operands(&old_pool[values.range()]);
            }
        }
        self.metadata_operands = kept;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_takes_the_place_uses_and_name() {
        let mut body = Body::new(TypeId::VOID);
        let first = body.push(Op::Freeze, Flags::empty(), TypeId::I32, &[Value::argument(0)]);
        body.add_name(first.into(), b"x");
        body.push(Op::Ret, Flags::empty(), TypeId::VOID, &[first.into()]);

        let mut edits = Edits::new(&body);
        let inner = edits.insert_before(&mut body, first, Op::FNeg, TypeId::I32, &[Value::argument(0)]);
        let outer = edits.insert_before(&mut body, first, Op::FNeg, TypeId::I32, &[inner.into()]);
        edits.replace(first, outer.into());
        edits.apply(&mut body);

        let id = |index| Value::from(InstructionId::new(index));
        assert_eq!(body.instructions.iter().map(|found| found.op).collect::<Vec<_>>(), [Op::FNeg, Op::FNeg, Op::Ret]);
        assert_eq!(body.operand_pool, [Value::argument(0), id(0), id(1)]);
        assert_eq!((body.block_ends.as_slice(), body.names[0].value), (&[3][..], id(1)));
    }
}
