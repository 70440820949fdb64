//! The ways in which a record gives an operand, and adding the instruction that they belong to.

use super::super::metadata::find_local;
use super::super::types::{FileType, Origin};
use super::super::values::Typed;
use super::super::{ill_typed, undefined};
use super::FunctionReader;
use crate::bitcode::encoding::decode_flags;
use crate::bitstream::read::Fields;
use crate::ir::metadata::NodeKind;
use crate::ir::{BlockId, Flags, Instruction, InstructionId, MetadataOperand, Op, Span, TypeId, Value};
use crate::{Result, bail};

/// What a record says of an instruction besides its operands.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub op: Op,
    /// As they are encoded.
    pub flags: u64,
    /// The one type that the record gives: that of the result, or else the callee's or the source of the indices.
    pub ty: FileType,
}

impl From<Op> for Head {
    #[inline]
    fn from(op: Op) -> Self {
        Head { op, flags: 0, ty: TypeId::VOID.into() }
    }
}

/// An operand that is not a value, such as an index of `extractvalue`.
#[inline]
pub(super) fn untyped(value: Value) -> Typed {
    Typed { value, ty: TypeId::VOID.into() }
}

impl FunctionReader<'_> {
    /// The number that an operand stands for. Since LLVM 3.3 it counts back from the next value, modulo 2^32.
    #[inline]
    pub(super) fn absolute(&self, operand: u64) -> u64 {
        if self.tables.version == 0 {
            return operand;
        }
        (self.values.known.len() as u32).wrapping_sub(operand as u32).into()
    }

    #[inline]
    pub(super) fn ty(&self, fields: &mut Fields<'_>) -> Result<FileType> {
        self.tables.types.get(fields.take()?)
    }

    /// `[value]`, or `[value, type]` for one that is defined later.
    #[inline(always)]
    pub(super) fn value(&mut self, fields: &mut Fields<'_>) -> Result<Typed> {
        let number = self.absolute(fields.take()?);
        match self.values.known.get(number) {
            Some(found) => Ok(found),
            None => self.later_value(number, fields.optional()),
        }
    }

    #[inline(never)]
    fn later_value(&mut self, number: u64, ty: Option<u64>) -> Result<Typed> {
        let ty = self.tables.types.get(ty.ok_or_else(|| undefined("value", number))?)?;
        self.values.of_type(number, ty)
    }

    /// `[value]`, whose type follows from the rest of the instruction.
    #[inline(always)]
    pub(super) fn value_of_type(&mut self, fields: &mut Fields<'_>, ty: FileType) -> Result<Typed> {
        let number = self.absolute(fields.take()?);
        if ty.id == TypeId::METADATA { self.metadata_argument(number) } else { self.values.of_type(number, ty) }
    }

    /// `[block]`
    #[inline]
    pub(super) fn block(&self, fields: &mut Fields<'_>) -> Result<Typed> {
        match fields.take()? {
            number if number < self.block_count.into() => {
                Ok(Typed { value: BlockId::new(number as usize).into(), ty: TypeId::LABEL.into() })
            }
            number => Err(undefined("block", number)),
        }
    }

    /// The metadata `number` as an operand.
    pub(super) fn metadata_operand(&self, number: u64) -> Result<MetadataOperand> {
        let reference = number.saturating_add(1);
        let found = self.metadata.metadata(reference)?;
        if !found.is_null() {
            return Ok(MetadataOperand::Metadata(found));
        }
        find_local(&self.buffers.local_metadata, reference).ok_or_else(|| undefined("metadata", number))
    }

    /// The metadata `number` as an argument. A tuple around one constant is how LLVM 3.5 passed that constant.
    pub(super) fn metadata_argument(&mut self, number: u64) -> Result<Typed> {
        let mut operand = self.metadata_operand(number)?;
        if let MetadataOperand::Metadata(metadata) = &mut operand
            && let Some(&[only]) = self.module.nodes.resolve_as(*metadata, NodeKind::Tuple).map(|node| node.operands())
        {
            if only.is_null() {
                *metadata = self.module.nodes.tuple(&[]);
            } else if only.as_constant().is_some() {
                *metadata = only;
            }
        }
        Ok(Typed { value: self.body.add_metadata_operand(operand), ty: TypeId::METADATA.into() })
    }

    #[inline(always)]
    pub(super) fn push(&mut self, operand: Typed) {
        self.buffers.operands.push(operand);
    }

    #[inline(always)]
    pub(super) fn push_value(&mut self, fields: &mut Fields<'_>) -> Result<Typed> {
        self.value(fields).inspect(|&operand| self.push(operand))
    }

    #[inline(always)]
    pub(super) fn push_value_of_type(&mut self, fields: &mut Fields<'_>, ty: FileType) -> Result<Typed> {
        self.value_of_type(fields, ty).inspect(|&operand| self.push(operand))
    }

    #[inline]
    pub(super) fn push_block(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        self.block(fields).map(|operand| self.push(operand))
    }

    /// Checks an instruction against the operands that were pushed, and appends it with them.
    #[inline]
    pub(super) fn add(&mut self, head: Head) -> Result<Typed> {
        let (module, body, operands) = (self.module, &mut *self.body, &self.buffers.operands);
        if !self.buffers.bundles.is_empty() {
            bail!("an operand bundle is not followed by a call");
        }
        let (Head { op, flags, ty: stated }, start) = (head, body.operand_pool.len());
        body.operand_pool.extend(operands.iter().map(|operand| operand.value));
        let checked = module.result_type(op, stated.id, &body.operand_pool[start..], |index| operands[index].ty.id);
        let ty = checked.map_err(|mismatch| ill_typed(module, op.keyword(), mismatch))?;
        let flags = match op {
            _ if flags == 0 => Flags::empty(),
            Op::GetElementPtr { .. } => decode_flags(Flags::GEP, flags),
            _ => decode_flags(op.allowed_flags(&module.types, ty), flags),
        };
        let id = InstructionId::new(body.instructions.len());
        let operands = Span::new(start..body.operand_pool.len());
        body.instructions.push(Instruction { op, flags, ty, operands, location: None });
        if op.is_terminator() {
            body.block_ends.push(body.instructions.len() as u32);
        }
        let origin = if self.tables.types.has_typed_pointers { self.result_origin(head) } else { Origin::UNKNOWN };
        self.buffers.operands.clear();
        Ok(Typed { value: id.into(), ty: FileType { id: ty, origin } })
    }

    /// Adds an instruction that an upgrade puts before the one being read, as that one's first operand.
    #[inline(never)]
    pub(super) fn add_as_operand(&mut self, head: Head) -> Result<()> {
        self.add(head).map(|result| self.push(result))
    }
}
