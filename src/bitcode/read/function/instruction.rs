//! The records of instructions. Each arm pushes the operands in the IR's order, which is not always the record's.

use super::super::constants::{binary_op, cast_op, compare_op, old_bitcast_detour, unary_op};
use super::super::values::{Typed, wide_integer};
use super::super::{undefined, unknown};
use super::FunctionReader;
use super::operands::{Head, untyped};
use crate::bitcode::codes::function as code;
use crate::bitcode::encoding::decode_signed;
use crate::bitstream::read::Fields;
use crate::ir::{CastOp, MAX_ENTRIES, Op, TypeId, Value};
use crate::{Result, bail};

/// The high half of the first operand of a `switch` with ranges of cases, which LLVM 3.2 and 3.3 wrote.
const SWITCH_WITH_RANGES: u64 = 0x4b5;

/// The most cases that one such range may stand for.
const MAX_CASES_IN_RANGE: u64 = 256;

impl FunctionReader<'_> {
    #[inline]
    pub(super) fn read_instruction(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<()> {
        let head = match code {
            code::INST_LOAD | code::INST_LOADATOMIC => self.read_load(code, fields)?,
            code::INST_STORE | code::INST_STOREATOMIC | code::INST_STORE_OLD | code::INST_STOREATOMIC_OLD => {
                self.read_store(code, fields)?
            }
            code::INST_ALLOCA => self.read_alloca(fields)?,
            code::INST_GEP | code::INST_GEP_OLD | code::INST_INBOUNDS_GEP_OLD => self.read_gep(code, fields)?,
            code::INST_CALL | code::INST_INVOKE | code::INST_CALLBR => self.read_call(code, fields)?,
            code::INST_BR => {
                let first = self.block(fields)?;
                let second = (!fields.is_empty()).then(|| self.block(fields)).transpose()?;
                if second.is_some() {
                    self.push_value_of_type(fields, TypeId::I1.into())?;
                }
                self.push(first);
                self.buffers.operands.extend(second);
                Op::Br.into()
            }
            code::INST_BINOP | code::INST_CMP | code::INST_CMP2 => {
                let ty = self.push_value(fields)?.ty;
                self.push_value_of_type(fields, ty)?;
                let op = match code {
                    code::INST_BINOP => binary_op(self.module, fields.take()?, ty.id)?,
                    _ => compare_op(fields.take()?)?,
                };
                Head { op, flags: fields.or_zero(), ty }
            }
            code::INST_CAST => self.read_cast(fields)?,
            code::INST_PHI => self.read_phi(fields)?,
            _ => self.read_rare(code, fields)?,
        };
        let result = self.add(head)?;
        if result.ty.id != TypeId::VOID {
            self.values.known.local.push(result);
        }
        Ok(())
    }

    #[inline(never)]
    fn read_rare(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Head> {
        let op = match code {
            code::INST_RET if fields.is_empty() => Op::Ret,
            code::INST_RET => self.push_value(fields).map(|_| Op::Ret)?,
            code::INST_RESUME => self.push_value(fields).map(|_| Op::Resume)?,
            code::INST_FREEZE => self.push_value(fields).map(|_| Op::Freeze)?,
            code::INST_UNREACHABLE => Op::Unreachable,
            code::INST_UNOP => {
                let ty = self.push_value(fields)?.ty;
                return Ok(Head { op: unary_op(fields.take()?)?, flags: fields.or_zero(), ty });
            }
            code::INST_SELECT | code::INST_VSELECT => {
                let if_true = self.value(fields)?;
                let if_false = self.value_of_type(fields, if_true.ty)?;
                match code {
                    code::INST_SELECT => self.push_value_of_type(fields, TypeId::I1.into())?,
                    _ => self.push_value(fields)?,
                };
                self.buffers.operands.extend([if_true, if_false]);
                return Ok(Head { op: Op::Select, flags: fields.or_zero(), ty: if_true.ty });
            }
            code::INST_EXTRACTVAL | code::INST_INSERTVAL => {
                self.push_value(fields)?;
                if code == code::INST_INSERTVAL {
                    self.push_value(fields)?;
                }
                for &index in fields.rest() {
                    if index >= MAX_ENTRIES as u64 {
                        bail!("the index {index} is past the limit of {MAX_ENTRIES}");
                    }
                    self.push(untyped(Value::immediate(index as u32)));
                }
                if code == code::INST_INSERTVAL { Op::InsertValue } else { Op::ExtractValue }
            }
            code::INST_EXTRACTELT => {
                self.push_value(fields)?;
                self.push_value(fields).map(|_| Op::ExtractElement)?
            }
            code::INST_INSERTELT => {
                let vector = self.push_value(fields)?.ty;
                self.push_value_of_type(fields, self.module.types.scalar(vector.id).into())?;
                self.push_value(fields).map(|_| Op::InsertElement)?
            }
            code::INST_SHUFFLEVEC => {
                let vector = self.push_value(fields)?.ty;
                self.push_value_of_type(fields, vector)?;
                let mask = self.value(fields)?;
                let is_vector = mask.value.is_constant() && self.module.types.lanes(mask.ty.id).is_some();
                self.push(Typed {
                    value: if is_vector { self.module.shuffle_mask(mask.value) } else { mask.value },
                    ..mask
                });
                Op::ShuffleVector
            }
            code::INST_VAARG => {
                let list = self.ty(fields)?;
                self.push_value_of_type(fields, list)?;
                return Ok(Head { op: Op::VaArg, flags: 0, ty: self.ty(fields)? });
            }
            code::INST_SWITCH => self.read_switch(fields).map(|()| Op::Switch)?,
            code::INST_INDIRECTBR => {
                let ty = self.ty(fields)?;
                self.push_value_of_type(fields, ty)?;
                self.push_remaining_blocks(fields).map(|()| Op::IndirectBr)?
            }
            code::INST_FENCE => self.read_fence(fields)?,
            code::INST_CMPXCHG | code::INST_CMPXCHG_OLD => self.read_cmpxchg(code, fields)?,
            code::INST_ATOMICRMW | code::INST_ATOMICRMW_OLD => self.read_atomicrmw(code, fields)?,
            code::INST_LANDINGPAD | code::INST_LANDINGPAD_OLD => return self.read_landingpad(code, fields),
            code::INST_CLEANUPRET..=code::INST_CATCHSWITCH => self.read_funclet(code, fields)?,
            code::DECLAREBLOCKS => bail!("the blocks are declared twice"),
            other => return Err(unknown("instruction record", other)),
        };
        Ok(op.into())
    }

    fn push_remaining_blocks(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        (0..fields.len()).try_for_each(|_| self.push_block(fields))
    }

    /// `[operand, result type, operator, flags?]`
    #[inline]
    fn read_cast(&mut self, fields: &mut Fields<'_>) -> Result<Head> {
        let from = self.push_value(fields)?.ty;
        let (ty, mut op) = (self.ty(fields)?, cast_op(fields.take()?)?);
        if let Some(integer) = old_bitcast_detour(self.module, op, from.id, ty.id) {
            self.add_as_operand(Head { op: Op::Cast(CastOp::PtrToInt), flags: 0, ty: integer.into() })?;
            op = Op::Cast(CastOp::IntToPtr);
        }
        Ok(Head { op, flags: fields.or_zero(), ty })
    }

    /// `[type, (value, block)..., flags?]`. The values are signed, as they often come later.
    #[inline]
    fn read_phi(&mut self, fields: &mut Fields<'_>) -> Result<Head> {
        let ty = self.ty(fields)?;
        while fields.len() >= 2 {
            let operand = fields.take()?;
            let number = if self.tables.version == 0 { operand } else { self.absolute(decode_signed(operand) as u64) };
            let value = self.values.of_type(number, ty)?;
            self.push(value);
            self.push_block(fields)?;
        }
        Ok(Head { op: Op::Phi, flags: fields.or_zero(), ty })
    }

    /// `[type, condition, default, (case, block)...]`. The cases have their absolute numbers.
    fn read_switch(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let has_ranges = fields.0.first().is_some_and(|first| first >> 16 == SWITCH_WITH_RANGES);
        fields.take_many(has_ranges.into())?;
        let ty = self.ty(fields)?;
        self.push_value_of_type(fields, ty)?;
        self.push_block(fields)?;
        if has_ranges {
            return (0..fields.take()?).try_for_each(|_| self.read_case_ranges(ty.id, fields));
        }
        while !fields.is_empty() {
            self.push(self.values.defined(fields.take()?)?);
            self.push_block(fields)?;
        }
        Ok(())
    }

    /// `[count, (is single, low, high?)..., block]`. A number of more than 64 bits follows the count of its words.
    fn read_case_ranges(&mut self, ty: TypeId, fields: &mut Fields<'_>) -> Result<()> {
        let module = self.module;
        let Some(bits) = module.types.integer_bits(ty) else { bail!("a switch is not on an integer") };
        let read_number = |fields: &mut Fields<'_>| -> Result<_> {
            let words = if bits > 64 { fields.take()? } else { 1 };
            Ok(wide_integer(module, ty, fields.take_many(words)?))
        };
        let mut cases = Vec::new();
        for _ in 0..fields.take()? {
            let (is_single, low) = (fields.take()? != 0, read_number(fields)?);
            if is_single {
                cases.push(low);
                continue;
            }
            match (module.as_u64(low), module.as_u64(read_number(fields)?)) {
                (Some(low), Some(high)) if high.saturating_sub(low) < MAX_CASES_IN_RANGE => {
                    cases.extend((low..=high).map(|case| module.big_integer(ty, &case.into())));
                }
                _ => bail!("a range of cases is wider than the limit of {MAX_CASES_IN_RANGE}"),
            }
        }
        let block = self.block(fields)?;
        self.buffers.operands.extend(cases.into_iter().flat_map(|value| [Typed { value, ty: ty.into() }, block]));
        Ok(())
    }

    /// `[type, personality?, is cleanup, count, (is filter, clause)...]`
    fn read_landingpad(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Head> {
        let ty = self.ty(fields)?;
        if code == code::INST_LANDINGPAD_OLD {
            let personality = self.constant(fields)?.value;
            if *self.personality.get_or_insert(personality) != personality {
                bail!("two landing pads name different personalities");
            }
        }
        let [cleanup, count] = fields.take_array()?;
        for _ in 0..count {
            fields.take()?;
            let clause = self.constant(fields)?;
            self.push(clause);
        }
        Ok(Head { op: Op::LandingPad { cleanup: cleanup != 0 }, flags: 0, ty })
    }

    fn constant(&mut self, fields: &mut Fields<'_>) -> Result<Typed> {
        let number = self.absolute(fields.take()?);
        self.values
            .known
            .get(number)
            .filter(|found| found.value.is_constant())
            .ok_or_else(|| undefined("constant", number))
    }

    /// The instructions of funclet-based exception handling, which all start with a token.
    fn read_funclet(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Op> {
        self.push_value_of_type(fields, TypeId::TOKEN.into())?;
        match code {
            code::INST_CLEANUPRET => self.push_remaining_blocks(fields).map(|()| Op::CleanupRet),
            code::INST_CATCHRET => self.push_block(fields).map(|()| Op::CatchRet),
            code::INST_CATCHSWITCH => {
                let unwind_count = (fields.take()?, fields.len() as u64);
                let Some(unwind_count @ ..2) = unwind_count.1.checked_sub(unwind_count.0) else {
                    bail!("a catchswitch has another number of handlers than it says");
                };
                self.push_remaining_blocks(fields)?;
                Ok(Op::CatchSwitch { has_unwind_destination: unwind_count == 1 })
            }
            _ => {
                (0..fields.take()?).try_for_each(|_| self.push_value(fields).map(drop))?;
                Ok(if code == code::INST_CATCHPAD { Op::CatchPad } else { Op::CleanupPad })
            }
        }
    }
}
