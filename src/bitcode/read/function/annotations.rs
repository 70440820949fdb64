//! What hangs on instructions: locations, debug records and attachments.

use super::super::metadata::read_attachments;
use super::super::{undefined, unknown};
use super::FunctionReader;
use crate::bitcode::codes::{function as code, metadata};
use crate::bitstream::read::{Fields, Record};
use crate::ir::metadata::{FixedKind, Location, Metadata, NodeBuilder, NodeKind, dwarf};
use crate::ir::{DebugRecord, DebugRecordKind, InstructionId, LocationId, MetadataOperand, Op, Value, ValueKind};
use crate::{Error, Result, bail};

impl FunctionReader<'_> {
    /// The instruction that a location or a debug record is about, which comes before it in the file.
    #[inline]
    fn last_instruction(&self) -> Result<InstructionId> {
        let last = self.body.instructions.len().checked_sub(1);
        last.map(InstructionId::new).ok_or_else(|| Error::new("debug info comes before the first instruction"))
    }

    /// `[line, column, scope, inlined at, is implicit?, atom group?, atom rank?]`
    #[inline(always)]
    pub(super) fn read_location(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let [line, column, scope, inlined_at] = fields.take_array()?;
        let location = Location {
            line: line as u32,
            column: column.try_into().unwrap_or(0),
            scope: self.metadata.node(scope.wrapping_sub(1))?,
            inlined_at: inlined_at.checked_sub(1).map_or(Ok(Metadata::NULL), |number| self.metadata.node(number))?,
            is_implicit_code: fields.or_zero() != 0,
            atom_group: fields.or_zero(),
            atom_rank: fields.or_zero() as u8,
        };
        let id = self.last_instruction()?;
        self.body[id].location = Some(self.body.add_location(location));
        Ok(())
    }

    #[inline]
    pub(super) fn repeat_location(&mut self) -> Result<()> {
        let id = self.last_instruction()?;
        self.body[id].location = self.body.locations.len().checked_sub(1).map(LocationId::new);
        Ok(())
    }

    /// `[location, variable, expression, value]`, and for an assignment `[id, address expression, address]`.
    pub(super) fn read_debug_record(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<()> {
        let kind = DebugRecordKind::from_code(code.into()).unwrap_or(DebugRecordKind::Value);
        let mut record = DebugRecord {
            before: self.last_instruction()?,
            kind,
            location: self.metadata.node(fields.take()?)?,
            variable: self.metadata.node(fields.take()?)?,
            value: None,
            expression: Metadata::NULL,
            assign_id: Metadata::NULL,
            address: None,
            address_expression: Metadata::NULL,
        };
        if kind != DebugRecordKind::Label {
            record.expression = self.metadata.node(fields.take()?)?;
            record.value = Some(match code {
                code::DEBUG_RECORD_VALUE_SIMPLE => self.value(fields)?.value,
                _ => self.described_value(fields.take()?)?,
            });
        }
        if kind == DebugRecordKind::Assign {
            record.assign_id = self.metadata.node(fields.take()?)?;
            record.address_expression = self.metadata.node(fields.take()?)?;
            record.address = Some(self.described_value(fields.take()?)?);
        }
        self.body.debug_records.push(record);
        Ok(())
    }

    fn described_value(&mut self, number: u64) -> Result<Value> {
        let operand = self.metadata_operand(number)?;
        let plain = match operand {
            MetadataOperand::Local(value) => Some(value),
            MetadataOperand::Metadata(metadata) => metadata.as_constant(),
            MetadataOperand::ArgList(_) => None,
        };
        Ok(plain.unwrap_or_else(|| self.body.add_metadata_operand(operand)))
    }

    /// `[instruction?, (kind, node)...]`. Without an instruction they are the function's.
    pub(super) fn read_attachments(&mut self, record: &Record) -> Result<()> {
        let mut fields = record.fields();
        if record.code != metadata::ATTACHMENT {
            return Err(unknown("record", record.code));
        } else if fields.len().is_multiple_of(2) {
            return read_attachments(self.tables, &self.metadata, fields, |found| self.attachments.push(found));
        }
        let number = fields.take()?;
        if number >= (self.body.instructions.len() - self.buffers.uncounted.len()) as u64 {
            return Err(undefined("instruction", number));
        }
        let id = InstructionId::new(number as usize + self.buffers.uncounted.partition_point(|&count| count <= number));
        // Until LLVM 3.6 a local value could be attached, which has had no meaning since.
        let is_local = |pair: &[u64]| self.metadata.get(pair[1].saturating_add(1)).is_some_and(Metadata::is_null);
        let kept = fields.0.chunks(2).take_while(|pair| !is_local(pair)).count();
        let (body, mut location) = (&mut *self.body, None);
        read_attachments(self.tables, &self.metadata, Fields(&fields.0[..2 * kept]), |attachment| {
            match attachment.kind == FixedKind::Dbg.into() {
                true => location = Some(attachment.node),
                false => body.attachments.push((id, attachment)),
            }
        })?;
        if let Some(node) = location {
            let location = self.module.nodes.resolve(node).and_then(Location::from_node);
            let Some(location) = location else { bail!("the !dbg of an instruction is not a location") };
            body[id].location = Some(body.add_location(location));
        }
        Ok(())
    }

    /// Sorts the attachments by instruction. Of several of one kind, the last counts.
    pub(super) fn order_attachments(&mut self) {
        let attachments = &mut self.body.attachments;
        if !attachments.is_sorted_by_key(|(id, _)| *id) {
            attachments.sort_by_key(|(id, _)| *id);
        }
        let repeats_kind = |run: &[(InstructionId, crate::ir::metadata::Attachment)]| {
            run.len() > 16
                || (1..run.len()).any(|end| run[..end].iter().any(|(_, other)| other.kind == run[end].1.kind))
        };
        if attachments.chunk_by(|a, b| a.0 == b.0).any(repeats_kind) {
            let mut seen = hashbrown::HashSet::new();
            attachments.reverse();
            attachments.retain(|&(id, attachment)| seen.insert((id, attachment.kind)));
            attachments.reverse();
        }
    }

    /// Until LLVM 5, declaring an argument as the address of a variable took a leading `DW_OP_deref`.
    pub(super) fn upgrade_argument_declarations(&mut self) {
        let (module, body) = (self.module, &mut *self.body);
        for instruction in body.instructions.iter().filter(|instruction| matches!(instruction.op, Op::Call(_))) {
            let &[callee, address, _, expression] = &body.operand_pool[instruction.operands.range()] else { continue };
            if callee.as_global().is_some_and(|id| module.name_of(id) == b"llvm.dbg.declare")
                && let (ValueKind::Metadata(address), ValueKind::Metadata(index)) = (address.kind(), expression.kind())
                && let MetadataOperand::Local(address) = body.metadata_operands[address as usize]
                && matches!(address.kind(), ValueKind::Argument(_))
                && let MetadataOperand::Metadata(expression) = &mut body.metadata_operands[index as usize]
                && let Some(node) = module.nodes.resolve_as(*expression, NodeKind::Expression)
                && node.elements().next() == Some(dwarf::DW_OP_deref)
            {
                *expression = module.nodes.add(NodeBuilder::expression(node.elements().skip(1)).node()).into();
            }
        }
    }
}
