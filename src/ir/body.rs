//! A function's body: flat vectors that one thread builds, reads or rewrites without regard to the others.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut, Range};

use super::metadata::{Attachment, Location, Metadata};
use super::prefetch::prefetch_start;
use super::{BlockId, CallForm, Flags, Instruction, InstructionId, Module, Op, StringId, TypeId, Value, ValueKind};

/// A run of one of a body's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline]
    pub fn new(range: Range<usize>) -> Self {
        Span { start: range.start as u32, len: range.len() as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// An entry of [`Body::locations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocationId(NonZeroU32);

impl LocationId {
    #[inline]
    pub fn new(index: usize) -> Self {
        LocationId(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// The name of an argument, a block or an instruction. No two names of a body are equal.
#[derive(Clone, Copy, Debug)]
pub struct LocalName {
    pub value: Value,
    /// A run of [`Body::name_pool`].
    pub text: Span,
}

/// An operand of type `metadata`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataOperand {
    /// A node, a string or a constant.
    Metadata(Metadata),
    /// An argument, an instruction or a block, as in `metadata i32 %x`.
    Local(Value),
    /// A `!DIArgList`, whose values are a run of [`Body::operand_pool`].
    ArgList(Span),
}

vocabulary! {
    /// The kind of a debug record, which assembly spells after a `#`. The code is that of its bitcode record.
    DebugRecordKind {
        Value = 61, "dbg_value", since 19;
        Declare = 62, "dbg_declare", since 19;
        Assign = 63, "dbg_assign", since 19;
        Label = 65, "dbg_label", since 19;
        DeclareValue = 66, "dbg_declare_value", since 22;
    }
}

/// A debug record. Its values are any typed value, or a [`ValueKind::Metadata`] for a node or an argument list.
#[derive(Clone, Copy, Debug)]
pub struct DebugRecord {
    /// The instruction that the record stands before.
    pub before: InstructionId,
    pub kind: DebugRecordKind,
    /// The variable, or the label.
    pub variable: Metadata,
    /// A `DILocation` node.
    pub location: Metadata,
    /// Absent for a label, as is the expression.
    pub value: Option<Value>,
    pub expression: Metadata,
    /// Present only for `#dbg_assign`, as are the fields after it.
    pub assign_id: Metadata,
    pub address: Option<Value>,
    pub address_expression: Metadata,
}

impl DebugRecord {
    /// Whether it has every node that its kind calls for. An upgraded call of a debug intrinsic may not.
    #[inline]
    pub fn is_complete(&self) -> bool {
        let count = 2 + usize::from(self.value.is_some()) + 2 * usize::from(self.address.is_some());
        let nodes = [self.location, self.variable, self.expression, self.assign_id, self.address_expression];
        nodes[..count.min(nodes.len())].iter().all(|node| !node.is_null())
    }
}

/// A function's body.
///
/// Readers guarantee its shape, so that nothing else has to check it: every id in it exists, each instruction has the
/// number and kinds of operands that its [`Op`] lists, and each block ends with its only terminator. Whether the types
/// fit is the verifier's concern.
#[derive(Clone, Debug)]
pub struct Body {
    /// The type of the function, which gives the types of the arguments.
    pub function_type: TypeId,
    /// All instructions, block after block.
    pub instructions: Vec<Instruction>,
    /// For each block, the position after its terminator.
    pub block_ends: Vec<u32>,
    pub operand_pool: Vec<Value>,
    pub metadata_operands: Vec<MetadataOperand>,
    /// The `!dbg` locations. They are not uniqued: several entries may be equal, to each other or to a node.
    pub locations: Vec<Location>,
    /// All attachments but `!dbg`, sorted by instruction.
    pub attachments: Vec<(InstructionId, Attachment)>,
    /// Sorted by instruction, and in program order for each.
    pub debug_records: Vec<DebugRecord>,
    /// In no particular order.
    pub names: Vec<LocalName>,
    pub name_pool: Vec<u8>,
    /// The use-list orders that the input gave for blocks, as its indexes. They affect only the `; preds =` comments,
    /// and whatever changes the control flow clears them.
    pub block_use_orders: Vec<(BlockId, Vec<u32>)>,
}

/// The operands of a `call`, `invoke` or `callbr`, taken apart.
#[derive(Clone, Copy, Debug)]
pub struct CallOperands<'a> {
    pub callee: Value,
    pub arguments: &'a [Value],
    /// The blocks that it may continue in, the normal one first.
    pub destinations: &'a [Value],
    /// The tags and operands of all bundles; see [`Self::bundles`].
    pub bundle_operands: &'a [Value],
}

fn is_bundle_tag(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::BundleTag(_))
}

impl<'a> CallOperands<'a> {
    /// Each operand bundle's tag and operands.
    pub fn bundles(self) -> impl Iterator<Item = (StringId, &'a [Value])> {
        self.bundle_operands.chunk_by(|_, next| !is_bundle_tag(next)).filter_map(|bundle| match bundle[0].kind() {
            ValueKind::BundleTag(tag) => Some((tag, &bundle[1..])),
            _ => None,
        })
    }
}

impl Body {
    /// A body with no blocks yet.
    pub fn new(function_type: TypeId) -> Self {
        Body {
            function_type,
            instructions: Vec::new(),
            block_ends: Vec::new(),
            operand_pool: Vec::new(),
            metadata_operands: Vec::new(),
            locations: Vec::new(),
            attachments: Vec::new(),
            debug_records: Vec::new(),
            names: Vec::new(),
            name_pool: Vec::new(),
            block_use_orders: Vec::new(),
        }
    }

    /// Appends an instruction to the open block, and closes the block if it is a terminator.
    #[inline]
    pub fn push(&mut self, op: Op, flags: Flags, ty: TypeId, operands: &[Value]) -> InstructionId {
        let operands = self.add_operands(operands);
        self.instructions.push(Instruction { op, flags, ty, operands, location: None });
        if op.is_terminator() {
            self.block_ends.push(self.instructions.len() as u32);
        }
        InstructionId::new(self.instructions.len() - 1)
    }

    #[inline]
    pub fn add_operands(&mut self, operands: &[Value]) -> Span {
        let start = self.operand_pool.len();
        self.operand_pool.extend_from_slice(operands);
        Span::new(start..self.operand_pool.len())
    }

    #[inline]
    pub fn add_metadata_operand(&mut self, operand: MetadataOperand) -> Value {
        self.metadata_operands.push(operand);
        Value::new(ValueKind::Metadata(self.metadata_operands.len() as u32 - 1))
    }

    #[inline]
    pub fn add_location(&mut self, location: Location) -> LocationId {
        self.locations.push(location);
        LocationId::new(self.locations.len() - 1)
    }

    /// Names a value that has no name yet.
    #[inline]
    pub fn add_name(&mut self, value: Value, name: &[u8]) {
        let start = self.name_pool.len();
        self.name_pool.extend_from_slice(name);
        self.names.push(LocalName { value, text: Span::new(start..self.name_pool.len()) });
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + use<> {
        (0..self.block_ends.len()).map(BlockId::new)
    }

    /// The positions of a block's instructions.
    #[inline]
    pub fn block_range(&self, block: BlockId) -> Range<usize> {
        let start = block.index().checked_sub(1).map_or(0, |previous| self.block_ends[previous]);
        start as usize..self.block_ends[block.index()] as usize
    }

    /// The block that holds an instruction.
    pub fn block_of(&self, id: InstructionId) -> BlockId {
        BlockId::new(self.block_ends.partition_point(|&end| end as usize <= id.index()))
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> &Instruction {
        &self.instructions[self.block_ends[block.index()] as usize - 1]
    }

    /// The blocks that `block` may continue in, once for each edge.
    #[inline]
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> {
        let terminator = self.terminator(block);
        let operands = match terminator.op {
            Op::Call(_) => self.call_operands(terminator).destinations,
            Op::Ret | Op::Resume => &[],
            _ => self.operands(terminator),
        };
        operands.iter().filter_map(|operand| operand.as_block())
    }

    #[inline]
    pub fn operands(&self, instruction: &Instruction) -> &[Value] {
        &self.operand_pool[instruction.operands.range()]
    }

    /// The operands of an [`Op::Call`].
    #[inline]
    pub fn call_operands(&self, instruction: &Instruction) -> CallOperands<'_> {
        let mut operands = self.operands(instruction);
        let destination_count = match (instruction.op, operands[operands.len() - 1].kind()) {
            (Op::Call(call), _) if call.form == CallForm::Invoke => 2,
            (_, ValueKind::Immediate(count)) => {
                operands = &operands[..operands.len() - 1];
                count as usize
            }
            _ => 0,
        };
        let (inputs, destinations) = operands[1..].split_at(operands.len() - 1 - destination_count);
        let (arguments, bundle_operands) =
            inputs.split_at(inputs.iter().position(is_bundle_tag).unwrap_or(inputs.len()));
        CallOperands { callee: operands[0], arguments, destinations, bundle_operands }
    }

    #[inline]
    pub fn location(&self, instruction: &Instruction) -> Option<&Location> {
        instruction.location.map(|id| &self.locations[id.index()])
    }

    /// An instruction's attachments, apart from its location.
    pub fn attachments_of(&self, id: InstructionId) -> impl Iterator<Item = Attachment> {
        let first = self.attachments.partition_point(|(owner, _)| *owner < id);
        self.attachments[first..].iter().take_while(move |(owner, _)| *owner == id).map(|(_, attachment)| *attachment)
    }

    #[inline]
    pub fn name_text(&self, name: &LocalName) -> &[u8] {
        &self.name_pool[name.text.range()]
    }

    /// The type of any operand. One that has no type counts as `void`.
    #[inline]
    pub fn type_of(&self, module: &Module, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Instruction(id) => self[id].ty,
            ValueKind::Argument(index) => module.types.get(self.function_type).parts[index as usize + 1],
            ValueKind::Block(_) => TypeId::LABEL,
            ValueKind::Metadata(_) => TypeId::METADATA,
            _ => module.type_of(value),
        }
    }

    /// Asks for all parts at once, before a pass that would otherwise wait for one after the other.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_start(&self.instructions);
        prefetch_start(&self.block_ends);
        prefetch_start(&self.operand_pool);
        prefetch_start(&self.locations);
        prefetch_start(&self.debug_records);
        prefetch_start(&self.attachments);
        prefetch_start(&self.names);
        prefetch_start(&self.name_pool);
    }

    /// Visits every reference to metadata in the body, null ones too.
    pub fn for_each_metadata_mut(&mut self, mut visit: impl FnMut(&mut Metadata)) {
        for operand in &mut self.metadata_operands {
            if let MetadataOperand::Metadata(metadata) = operand {
                visit(metadata);
            }
        }
        for location in &mut self.locations {
            visit(&mut location.scope);
            visit(&mut location.inlined_at);
        }
        for (_, attachment) in &mut self.attachments {
            visit(&mut attachment.node);
        }
        for record in &mut self.debug_records {
            visit(&mut record.variable);
            visit(&mut record.location);
            visit(&mut record.expression);
            visit(&mut record.assign_id);
            visit(&mut record.address_expression);
        }
    }

    /// Visits every use of a value in the body: by instructions, by metadata operands and by debug records.
    pub fn for_each_value_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        self.operand_pool.iter_mut().for_each(&mut visit);
        for operand in &mut self.metadata_operands {
            if let MetadataOperand::Local(value) = operand {
                visit(value);
            }
        }
        for record in &mut self.debug_records {
            record.value.iter_mut().chain(&mut record.address).for_each(&mut visit);
        }
    }
}

impl Index<InstructionId> for Body {
    type Output = Instruction;

    #[inline]
    fn index(&self, id: InstructionId) -> &Instruction {
        &self.instructions[id.index()]
    }
}

impl IndexMut<InstructionId> for Body {
    #[inline]
    fn index_mut(&mut self, id: InstructionId) -> &mut Instruction {
        &mut self.instructions[id.index()]
    }
}
