//! Function blocks: a body's own constants and metadata, and what stands around its instructions.

use std::sync::atomic::Ordering::Relaxed;

use super::ModuleWriter;
use super::numbering::{Definition, Locals};
use crate::bitcode::codes::{block, function, metadata, value_symtab};
use crate::bitstream::write::{BitBuffer, Writer};
use crate::ir::metadata::{Location, Metadata};
use crate::ir::{Body, DebugRecord, DebugRecordKind, MetadataOperand, TypeId, Value, ValueKind};

/// Memory that one function leaves to the next.
#[derive(Default)]
pub(super) struct Scratch {
    pub record: Vec<u64>,
    /// For each instruction, its value number, or that of the next value if it has no result.
    pub instruction_numbers: Vec<u32>,
    /// For each of the function's values, the number of the metadata that wraps it plus one, or zero.
    wrappers: Vec<u32>,
    /// The number of each of the body's metadata operands.
    metadata_operands: Vec<u32>,
    string_lengths: BitBuffer,
}

/// Writes one function.
pub(super) struct FunctionWriter<'a, 'p> {
    pub shared: &'a ModuleWriter<'a>,
    pub body: &'a Body,
    pub scratch: &'a mut Scratch,
    pub out: &'a mut Writer<'p>,
    /// The number that the next instruction's result gets, from which operands count back.
    pub next_value: u32,
    next_metadata: u32,
    /// Whether the function's metadata block has been started.
    has_metadata: bool,
}

impl ModuleWriter<'_> {
    /// Writes all bodies, and returns their positions.
    pub(super) fn write_functions(&self, out: &mut Writer<'_>) -> Vec<u64> {
        let runs = out.write_runs(&self.numbers.runs, |out, run| {
            let mut scratch = Scratch::default();
            let write = |definition: &Definition<'_>| {
                let (position, body, next_metadata) =
                    (out.position(), definition.body, self.numbers.module_metadata_count());
                let scratch = &mut scratch;
                FunctionWriter { shared: self, body, scratch, out, next_value: 0, next_metadata, has_metadata: false }
                    .write(definition);
                position
            };
            self.numbers.functions[run].iter().map(write).collect::<Vec<_>>()
        });
        runs.into_iter()
            .flat_map(|(start, positions)| positions.into_iter().map(move |position| start + position))
            .collect()
    }
}

impl FunctionWriter<'_, '_> {
    fn write(mut self, definition: &Definition<'_>) {
        self.body.prefetch();
        let locals = self.shared.numbers.locals(definition);
        self.out.enter_block(block::FUNCTION);
        self.out.record(function::DECLAREBLOCKS, &[self.body.block_ends.len() as u64]);
        self.number_values(&locals);
        if !locals.constants.is_empty() {
            self.out.enter_block(block::CONSTANTS);
            self.shared.write_constants(locals.constants, &mut self.scratch.record, self.out);
            self.out.end_block();
        }
        self.write_own_metadata(&locals);
        self.write_wrapped_values();
        if self.has_metadata {
            self.out.end_block();
        }
        self.write_instructions();
        if let Some(users) = self.shared.block_address_users.get(&definition.id) {
            self.out.record(function::BLOCKADDR_USERS, users);
        }
        self.write_names();
        self.write_attachments(definition);
        self.out.end_block();
    }

    fn number_values(&mut self, locals: &Locals<'_>) {
        let ModuleWriter { module, numbers, .. } = self.shared;
        let argument_count = module.types.get(self.body.function_type).parts.len() as u32 - 1;
        let mut next = numbers.module_value_count + argument_count;
        for &id in locals.constants {
            numbers.cells.operand(id).store(next, Relaxed);
            next += 1;
        }
        self.next_value = next;
        self.scratch.instruction_numbers.clear();
        self.scratch.instruction_numbers.extend(self.body.instructions.iter().map(|instruction| {
            let number = next;
            next += u32::from(instruction.ty != TypeId::VOID);
            number
        }));
        self.scratch.wrappers.clear();
        self.scratch.wrappers.resize((next - numbers.module_value_count) as usize, 0);
    }

    /// The number of an operand among the values, or else among the blocks or the metadata.
    #[inline]
    pub fn number(&self, value: Value) -> u32 {
        let numbers = &self.shared.numbers;
        match value.kind() {
            ValueKind::Instruction(id) => self.scratch.instruction_numbers[id.index()],
            ValueKind::Argument(index) => numbers.module_value_count + index,
            ValueKind::Block(id) => id.index() as u32,
            ValueKind::Global(id) => numbers.global(id) as u32,
            ValueKind::Constant(id) => numbers.cells.operand(id).load(Relaxed),
            ValueKind::Metadata(index) => self.scratch.metadata_operands[index as usize],
            ValueKind::Immediate(number) => number,
            ValueKind::BundleTag(tag) => numbers.bundle_tags.position(&self.shared.module.strings[tag]) as u32,
        }
    }

    /// The number of an operand's type.
    #[inline]
    pub fn type_number(&self, value: Value) -> u64 {
        self.shared.numbers.ty(self.body.type_of(self.shared.module, value))
    }

    /// Hands out numbers for metadata that is about to be written, and returns the first.
    fn add_metadata(&mut self, count: usize) -> u32 {
        if count > 0 && !std::mem::replace(&mut self.has_metadata, true) {
            self.out.enter_block(block::METADATA);
        }
        self.next_metadata += count as u32;
        self.next_metadata - count as u32
    }

    fn write_own_metadata(&mut self, &Locals { leaves, nodes, .. }: &Locals<'_>) {
        let shared = self.shared;
        let first = self.add_metadata(leaves.len() + nodes.len());
        for (number, &item) in (first + 1..).zip(leaves.iter().chain(nodes)) {
            shared.numbers.cells.metadata(item).store(number, Relaxed);
            shared.module.nodes.prefetch(item);
        }
        let (strings, constants) = leaves.split_at(leaves.partition_point(|leaf| leaf.as_string().is_some()));
        let lengths = &mut self.scratch.string_lengths;
        shared.write_strings(strings, lengths, self.out, |out| shared.write_characters(strings, out));
        for &item in constants.iter().chain(nodes) {
            shared.write_metadata(item, &mut self.scratch.record, self.out);
        }
    }

    /// Writes the metadata that stands for the function's values in calls and debug records.
    fn write_wrapped_values(&mut self) {
        self.scratch.metadata_operands.clear();
        for operand in &self.body.metadata_operands {
            let number = match *operand {
                MetadataOperand::Metadata(metadata) => self.shared.numbers.metadata(metadata) as u32,
                MetadataOperand::Local(value) => self.wrap(value),
                MetadataOperand::ArgList(values) => {
                    let mut record = std::mem::take(&mut self.scratch.record);
                    record.clear();
                    record.extend(
                        self.body.operand_pool[values.range()].iter().map(|&value| u64::from(self.wrap(value))),
                    );
                    let number = self.add_metadata(1);
                    self.out.record(metadata::ARG_LIST, &record);
                    self.scratch.record = record;
                    number
                }
            };
            self.scratch.metadata_operands.push(number);
        }
        for record in self.body.debug_records.iter().filter(|record| plain_value(record).is_none()) {
            record.value.into_iter().chain(record.address).for_each(|value| _ = self.wrap(value));
        }
    }

    /// The number of the metadata that is or wraps `value`. A wrapper is written when it is first asked for.
    fn wrap(&mut self, value: Value) -> u32 {
        let index = match value.kind() {
            ValueKind::Instruction(_) | ValueKind::Argument(_) => {
                self.number(value) - self.shared.numbers.module_value_count
            }
            ValueKind::Metadata(_) => return self.number(value),
            ValueKind::Block(_) => return self.write_wrapper(value),
            _ => return self.shared.numbers.metadata(Metadata::constant(value)) as u32,
        } as usize;
        if self.scratch.wrappers[index] == 0 {
            self.scratch.wrappers[index] = self.write_wrapper(value) + 1;
        }
        self.scratch.wrappers[index] - 1
    }

    fn write_wrapper(&mut self, value: Value) -> u32 {
        let number = self.add_metadata(1);
        self.out.record(metadata::VALUE, &[self.type_number(value), self.number(value).into()]);
        number
    }

    fn write_instructions(&mut self) {
        let body = self.body;
        let (mut debug_records, mut last_location) = (body.debug_records.iter().peekable(), None);
        for (index, instruction) in body.instructions.iter().enumerate() {
            self.write_instruction(instruction);
            self.next_value += u32::from(instruction.ty != TypeId::VOID);
            if let Some(location) = body.location(instruction) {
                if last_location.replace(location) == Some(location) {
                    self.out.record(function::DEBUG_LOC_AGAIN, &[]);
                } else {
                    self.write_location(location);
                }
            }
            // Bitcode has the records after the instruction that they stand before.
            while let Some(record) = debug_records.next_if(|record| record.before.index() == index) {
                self.write_debug_record(record);
            }
        }
    }

    fn write_location(&mut self, location: &Location) {
        let numbers = &self.shared.numbers;
        let record = [
            location.line.into(),
            location.column.into(),
            numbers.metadata_or_null(location.scope),
            numbers.metadata_or_null(location.inlined_at),
            location.is_implicit_code.into(),
            location.atom_group,
            location.atom_rank.into(),
        ];
        match record {
            [short @ .., 0, 0, 0] => self.out.record(function::DEBUG_LOC, &short),
            [short @ .., 0, 0] => self.out.record(function::DEBUG_LOC, &short),
            _ => self.out.record(function::DEBUG_LOC, &record),
        }
    }

    fn write_debug_record(&mut self, record: &DebugRecord) {
        let (numbers, code) = (&self.shared.numbers, record.kind.code() as u32);
        let [location, variable, expression] =
            [record.location, record.variable, record.expression].map(|node| numbers.metadata(node));
        if let Some(value) = plain_value(record) {
            let distance = (self.next_value - self.number(value)).into();
            return self.out.record(function::DEBUG_RECORD_VALUE_SIMPLE, &[location, variable, expression, distance]);
        }
        let [value, address] = [record.value, record.address].map(|value| value.map(|value| self.wrap(value).into()));
        match (value, address) {
            (None, _) => self.out.record(code, &[location, variable]),
            (Some(value), None) => self.out.record(code, &[location, variable, expression, value]),
            (Some(value), Some(address)) => {
                let [id, address_expression] =
                    [record.assign_id, record.address_expression].map(|node| numbers.metadata(node));
                self.out.record(code, &[location, variable, expression, value, id, address_expression, address]);
            }
        }
    }

    fn write_names(&mut self) {
        if self.body.names.is_empty() {
            return;
        }
        self.out.enter_block(block::VALUE_SYMTAB);
        for name in &self.body.names {
            let code = if name.value.as_block().is_some() { value_symtab::BBENTRY } else { value_symtab::ENTRY };
            self.out.text(code, Some(self.number(name.value).into()), self.body.name_text(name));
        }
        self.out.end_block();
    }

    fn write_attachments(&mut self, definition: &Definition<'_>) {
        let own = &self.shared.module.globals[definition.id].attachments;
        if own.is_empty() && self.body.attachments.is_empty() {
            return;
        }
        self.out.enter_block(block::METADATA_ATTACHMENT);
        let record = &mut self.scratch.record;
        if !own.is_empty() {
            record.clear();
            self.shared.push_attachments(own.iter().copied(), record);
            self.out.record(metadata::ATTACHMENT, record);
        }
        for attachments in self.body.attachments.chunk_by(|(a, _), (b, _)| a == b) {
            record.clear();
            record.push(attachments[0].0.index() as u64);
            self.shared.push_attachments(attachments.iter().map(|(_, attachment)| *attachment), record);
            self.out.record(metadata::ATTACHMENT, record);
        }
        self.out.end_block();
    }
}

/// The value of a `#dbg_value` that can give it as an instruction would, with no metadata around it.
#[inline]
fn plain_value(record: &DebugRecord) -> Option<Value> {
    record.value.filter(|value| match value.kind() {
        _ if record.kind != DebugRecordKind::Value => false,
        ValueKind::Instruction(id) => id < record.before,
        kind => matches!(kind, ValueKind::Argument(_)),
    })
}
