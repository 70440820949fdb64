//! Blocks of constants, in a module or in a function.
//!
//! A constant may refer to a later one. So those with operands wait for the end of the block, and meanwhile stand in
//! the value table as an immediate: their place among the waiting.

use std::ops::Range;

use super::order::dependency_order;
use super::tables::Tables;
use super::types::FileType;
use super::values::{Numbering, Typed, read_range, wide_integer};
use super::{ill_typed, undefined, unknown};
use crate::bitcode::codes::constant as code;
use crate::bitcode::encoding::{decode_flags, decode_signed};
use crate::bitstream::read::{BlockSpan, Fields, Record};
use crate::ir::{
    BinaryOp, Bits, BlockId, CastOp, ConstantKind, Flags, FloatKind, InlineAsm, MAX_NESTING, Module, Op, Predicate,
    TypeId, TypeKind, Value,
};
use crate::{Error, Result, bail};

/// The longest fixed vector that one number can fill. It is stored lane by lane.
const MAX_SPLAT_LANES: u32 = 1 << 16;

/// A constant whose operands may not be there yet.
struct Waiting {
    /// Its place among the local values.
    place: usize,
    kind: ConstantKind,
    /// A run of [`ConstantScratch::numbers`].
    operands: Range<usize>,
    code: u32,
    bit_offset: u64,
}

/// The buffers for reading constants.
#[derive(Default)]
pub(super) struct ConstantScratch {
    waiting: Vec<Waiting>,
    numbers: Vec<u64>,
    operands: Vec<Value>,
    bytes: Vec<u8>,
}

/// The binary operator that `code` stands for with operands of type `ty`.
#[inline]
pub(super) fn binary_op(module: &Module, code: u64, ty: TypeId) -> Result<Op> {
    let op = BinaryOp::from_code(code);
    let op = if module.types.is_float_like(ty) { op.and_then(BinaryOp::for_floats) } else { op };
    op.map(Op::Binary).ok_or_else(|| unknown("binary operator", code))
}

#[inline]
pub(super) fn cast_op(code: u64) -> Result<Op> {
    CastOp::from_code(code).map(Op::Cast).ok_or_else(|| unknown("cast", code))
}

#[inline]
pub(super) fn compare_op(code: u64) -> Result<Op> {
    Predicate::from_code(code).map(Op::Compare).ok_or_else(|| unknown("predicate", code))
}

pub(super) fn unary_op(code: u64) -> Result<Op> {
    if code == 0 { Ok(Op::FNeg) } else { Err(unknown("unary operator", code)) }
}

/// The integer type to go through, if this is a `bitcast` between address spaces, as was allowed until LLVM 3.4.
#[inline]
pub(super) fn old_bitcast_detour(module: &Module, op: Op, from: TypeId, to: TypeId) -> Option<TypeId> {
    let space = |ty| module.types.address_space(module.types.scalar(ty));
    (op == Op::Cast(CastOp::BitCast) && space(from)? != space(to)?)
        .then(|| module.types.with_shape_of(from, TypeId::I64))
}

/// A reader of one block of constants.
pub(super) struct ConstantReader<'a> {
    pub module: &'a Module,
    pub tables: &'a Tables,
    pub scratch: &'a mut ConstantScratch,
}

impl ConstantReader<'_> {
    /// Reads the block, and numbers its constants in `values`.
    pub fn read(&mut self, span: BlockSpan, values: &mut Numbering<'_, Typed>, record: &mut Record) -> Result<()> {
        self.scratch.waiting.clear();
        self.scratch.numbers.clear();
        let mut ty = FileType::from(TypeId::I32);
        let mut block = self.tables.stream().open(span).expect_text(&[code::STRING, code::CSTRING]);
        block.read_records(record, |record| {
            if record.code == code::SETTYPE {
                ty = self.tables.types.get(record.fields().take()?)?;
                return Ok(());
            }
            let value = match self.read_plain(ty, record)? {
                Some(value) => value,
                None => {
                    let start = self.scratch.numbers.len();
                    let kind = self.read_composite(ty.id, record)?;
                    let (place, operands) = (values.local.len(), start..self.scratch.numbers.len());
                    let (code, bit_offset) = (record.code, record.bit_offset);
                    self.scratch.waiting.push(Waiting { place, kind, operands, code, bit_offset });
                    Value::immediate(self.scratch.waiting.len() as u32 - 1)
                }
            };
            values.local.push(Typed { value, ty });
            Ok(())
        })?;
        if self.scratch.waiting.is_empty() { Ok(()) } else { self.make_waiting(span, values) }
    }

    /// The constant of a record that refers to no others.
    #[inline]
    fn read_plain(&mut self, file_type: FileType, record: &Record) -> Result<Option<Value>> {
        let (module, ty, mut fields) = (self.module, file_type.id, record.fields());
        let value = match record.code {
            code::NULL | code::UNDEF | code::POISON => {
                use TypeKind::{Function, Label, Metadata, Void};
                match (module.types.kind(ty), record.code) {
                    (Void | Label | Metadata | Function { .. }, _) => bail!("a constant has a type that has no values"),
                    (_, code::NULL) => module.null(ty),
                    (_, code::UNDEF) => module.undef(ty),
                    _ => module.poison(ty),
                }
            }
            code::INTEGER | code::WIDE_INTEGER | code::BYTE | code::WIDE_BYTE | code::FLOAT => {
                let scalar = module.types.scalar(ty);
                let number = match (module.types.kind(scalar), record.code) {
                    (TypeKind::Integer { .. }, code::INTEGER) | (TypeKind::Byte { .. }, code::BYTE) => {
                        module.integer(scalar, decode_signed(fields.take()?))
                    }
                    (TypeKind::Integer { .. }, code::WIDE_INTEGER) | (TypeKind::Byte { .. }, code::WIDE_BYTE) => {
                        wide_integer(module, scalar, fields.rest())
                    }
                    (TypeKind::Float(format), code::FLOAT) => {
                        let bits = read_float(format, &mut fields)?.to_le_bytes();
                        module.number(scalar, Bits::from_le_bytes(&module.strings, &bits))
                    }
                    _ => bail!("a number has a type of another kind"),
                };
                if scalar == ty { number } else { self.splat(ty, number)? }
            }
            code::STRING | code::CSTRING | code::DATA => return self.read_data(ty, record).map(Some),
            code::INLINEASM | code::INLINEASM_OLD | code::INLINEASM_OLD2 | code::INLINEASM_OLD3 => {
                self.read_inline_asm(file_type, record.code, &mut fields)?
            }
            _ => return Ok(None),
        };
        fields.finish().map(|()| Some(value))
    }

    fn splat(&self, ty: TypeId, scalar: Value) -> Result<Value> {
        if let Some((len, false)) = self.module.types.lanes(ty)
            && len > MAX_SPLAT_LANES
        {
            bail!("a splat has {len} lanes; the limit is {MAX_SPLAT_LANES}");
        }
        Ok(self.module.splat(ty, scalar))
    }

    fn read_data(&mut self, ty: TypeId, record: &Record) -> Result<Value> {
        let (module, bytes) = (self.module, &mut self.scratch.bytes);
        let Some(size) = module.data_element_size(ty) else { bail!("data has a type that cannot hold it") };
        bytes.clear();
        if record.code == code::DATA {
            record.operands.iter().for_each(|element| bytes.extend_from_slice(&element.to_le_bytes()[..size]));
        } else {
            bytes.extend_from_slice(record.text(0, &mut Vec::new()));
            bytes.extend((record.code == code::CSTRING).then_some(0));
        }
        if module.types.member_count(ty).and_then(|count| count.checked_mul(size as u64)) != Some(bytes.len() as u64) {
            bail!("data has another length than its type");
        }
        Ok(module.data(ty, bytes))
    }

    /// `[function type, flags, length, text..., length, constraints...]`, without the type until LLVM 14.
    fn read_inline_asm(&self, ty: FileType, code: u32, fields: &mut Fields<'_>) -> Result<Value> {
        let (module, types) = (self.module, &self.tables.types);
        let function_type = if code == code::INLINEASM { types.get(fields.take()?)? } else { types.pointee(ty)? }.id;
        if module.types.signature(function_type).is_none() || ty.id != TypeId::PTR {
            bail!("inline assembly does not have the type of a function");
        }
        let flags = fields.take()?;
        let mut read_string = || -> Result<_> {
            let len = fields.take()?;
            Ok(module.strings.intern(&Fields(fields.take_many(len)?).rest_as_bytes()))
        };
        let (text, constraints) = (read_string()?, read_string()?);
        let strings = &self.module.strings;
        let text = crate::version::upgrade::retired::objc_marker(&strings[text])
            .map_or(text, |marker| strings.intern(&marker));
        let [side_effects, align_stack, intel_dialect, can_unwind] = std::array::from_fn(|bit| flags >> bit & 1 != 0);
        let asm = InlineAsm { function_type, text, constraints, side_effects, align_stack, intel_dialect, can_unwind };
        Ok(module.constants.add(ty.id, ConstantKind::InlineAsm(asm), &[]))
    }

    /// Notes the numbers of the operands of a record, and returns what is to be made of them.
    fn read_composite(&mut self, ty: TypeId, record: &Record) -> Result<ConstantKind> {
        let (module, mut fields) = (self.module, record.fields());
        let plain = |op| ConstantKind::Expression { op, flags: Flags::empty(), in_range: None };
        // Many operands follow their type, which the value table knows as well.
        let mut note = |operands: &[u64]| self.scratch.numbers.extend_from_slice(operands);
        let kind = match record.code {
            code::AGGREGATE => {
                note(fields.rest());
                ConstantKind::Aggregate
            }
            code::CE_UNOP => {
                let [op, operand] = fields.take_array()?;
                note(&[operand]);
                plain(unary_op(op)?)
            }
            code::CE_BINOP => {
                let [op, left, right] = fields.take_array()?;
                note(&[left, right]);
                let op = binary_op(module, op, ty)?;
                let allowed = op.allowed_flags(&module.types, ty);
                let flags = decode_flags(allowed, fields.or_zero()) & (Flags::WRAP | Flags::EXACT);
                ConstantKind::Expression { op, flags, in_range: None }
            }
            code::CE_CAST => {
                let [op, _, operand] = fields.take_array()?;
                note(&[operand]);
                plain(cast_op(op)?)
            }
            code::CE_CMP => {
                let [_, left, right, predicate] = fields.take_array()?;
                note(&[left, right]);
                plain(compare_op(predicate)?)
            }
            code::CE_SELECT | code::CE_SHUFFLEVEC | code::CE_SHUFVEC_EX => {
                fields.take_many((record.code == code::CE_SHUFVEC_EX).into())?;
                note(fields.take_many(3)?);
                plain(if record.code == code::CE_SELECT { Op::Select } else { Op::ShuffleVector })
            }
            // Until LLVM 3.5 an index was an `i32`, and had no type before it.
            code::CE_EXTRACTELT | code::CE_INSERTELT => {
                let [first, second, third] = fields.take_array()?;
                let index = fields.optional().unwrap_or(third);
                if record.code == code::CE_EXTRACTELT {
                    note(&[second, index]);
                    plain(Op::ExtractElement)
                } else {
                    note(&[first, second, index]);
                    plain(Op::InsertElement)
                }
            }
            code::CE_GEP
            | code::CE_GEP_WITH_INRANGE
            | code::CE_GEP_OLD
            | code::CE_INBOUNDS_GEP
            | code::CE_GEP_WITH_INRANGE_INDEX_OLD => self.read_get_element_ptr(record.code, &mut fields)?,
            code::BLOCKADDRESS | code::DSO_LOCAL_EQUIVALENT | code::NO_CFI_VALUE => {
                note(&fields.take_many(2)?[1..]);
                match record.code {
                    code::BLOCKADDRESS => ConstantKind::BlockAddress(BlockId::new(fields.take_u32()? as usize)),
                    code::DSO_LOCAL_EQUIVALENT => ConstantKind::DsoLocalEquivalent,
                    _ => ConstantKind::NoCfi,
                }
            }
            code::PTRAUTH | code::PTRAUTH2 => {
                note(fields.take_many(if record.code == code::PTRAUTH { 4 } else { 5 })?);
                ConstantKind::PtrAuth
            }
            other => return Err(unknown("constant record", other)),
        };
        fields.finish().map(|()| kind)
    }

    /// `[source type, flags, range?, (type, operand)...]`. The oldest forms lack the flags, and then the type too.
    fn read_get_element_ptr(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<ConstantKind> {
        let types = &self.tables.types;
        let source_type = match (code, fields.0) {
            (code::CE_GEP_OLD | code::CE_INBOUNDS_GEP, [base_type, ..]) if fields.len().is_multiple_of(2) => {
                types.pointee(types.get(*base_type)?)?
            }
            _ => types.get(fields.take()?)?,
        };
        let flags = match code {
            code::CE_GEP_OLD => Flags::empty(),
            code::CE_INBOUNDS_GEP => Flags::INBOUNDS,
            // The other bits name the index that was `inrange`, a hint that LLVM 19 dropped.
            code::CE_GEP_WITH_INRANGE_INDEX_OLD => decode_flags(Flags::GEP, fields.take()? & 1),
            _ => decode_flags(Flags::GEP, fields.take()?),
        };
        let in_range = (code == code::CE_GEP_WITH_INRANGE).then(|| read_range(self.module, fields)).transpose()?;
        while !fields.is_empty() {
            self.scratch.numbers.push(fields.take_array::<2>()?[1]);
        }
        Ok(ConstantKind::Expression { op: Op::GetElementPtr { source_type: source_type.id }, flags, in_range })
    }

    fn make_waiting(&mut self, span: BlockSpan, values: &mut Numbering<'_, Typed>) -> Result<()> {
        let mut operands = std::mem::take(&mut self.scratch.operands);
        let ConstantScratch { waiting, numbers, .. } = &*self.scratch;
        let locate = |error, index: usize| {
            let Waiting { code, bit_offset, .. } = waiting[index];
            self.tables.stream().locate(error, Some(span.id), Some(code), bit_offset)
        };
        let order = dependency_order(waiting.len(), |index| {
            let operands = numbers[waiting[index].operands.clone()].iter();
            operands.filter_map(|&number| Some(values.get(number)?.value.as_immediate()? as usize))
        });
        for index in order.map_err(|index| locate(Error::new("a constant contains itself"), index))? {
            let Waiting { place, kind, operands: ref run, .. } = waiting[index];
            operands.clear();
            for &number in &numbers[run.clone()] {
                let operand = values.get(number).map(|found| found.value).filter(|value| value.is_constant());
                operands.push(operand.ok_or_else(|| locate(undefined("constant", number), index))?);
            }
            let type_at =
                |position: usize| values.get(numbers[run.start + position]).map_or(TypeId::VOID, |found| found.ty.id);
            let made = self.make(values.local[place].ty.id, kind, &mut operands, type_at);
            values.local[place].value = made.map_err(|error| locate(error, index))?;
        }
        self.scratch.operands = operands;
        Ok(())
    }

    fn make(
        &self,
        ty: TypeId,
        kind: ConstantKind,
        operands: &mut Vec<Value>,
        type_at: impl Fn(usize) -> TypeId,
    ) -> Result<Value> {
        let (module, types) = (self.module, &self.module.types);
        let (fits, value) = match kind {
            ConstantKind::Aggregate => {
                let fits = types.member_count(ty) == Some(operands.len() as u64)
                    && (0..operands.len()).all(|index| types.member(ty, index as u64) == Some(type_at(index)));
                (fits, fits.then(|| module.aggregate(ty, operands)))
            }
            ConstantKind::Expression { op, flags, in_range } => {
                if let Some(integer) = operands.first().and_then(|_| old_bitcast_detour(module, op, type_at(0), ty))
                    && types.lanes(integer) == types.lanes(ty)
                {
                    let address = module.expression(Op::Cast(CastOp::PtrToInt), flags, integer, operands, None);
                    (true, Some(module.expression(Op::Cast(CastOp::IntToPtr), flags, ty, &[address], None)))
                } else {
                    let result = module.result_type(op, ty, operands, type_at);
                    let fits = result.map_err(|mismatch| ill_typed(module, op.keyword(), mismatch))? == ty;
                    (fits, fits.then(|| module.expression(op, flags, ty, operands, in_range)))
                }
            }
            ConstantKind::PtrAuth => {
                operands.resize(5, module.null(TypeId::PTR));
                let are_numbers = operands[1..3].iter().all(|&operand| module.as_u64(operand).is_some());
                (are_numbers && type_at(0) == ty, None)
            }
            _ => {
                let Some(global) = operands[0].as_global() else { bail!("expected a global as the operand") };
                if let ConstantKind::BlockAddress(block) = kind {
                    let Some(body) = self.tables.body(global) else { bail!("a blockaddress is not into a definition") };
                    let mut first = Record::default();
                    self.tables.stream().open(body.span).next_record(&mut first)?;
                    if block.index() >= self.tables.block_count(body.span, &first)? as usize {
                        return Err(undefined("block", block.index()));
                    }
                    // Until LLVM 12 it was an `i8*` whatever the function's address space.
                    let address = module.constants.add(type_at(0), kind, operands);
                    let cast = Op::Cast(CastOp::AddrSpaceCast);
                    let fits = types.address_space(ty).is_some();
                    let is_cast = fits && type_at(0) != ty;
                    (fits, is_cast.then(|| module.expression(cast, Flags::empty(), ty, &[address], None)))
                } else {
                    (type_at(0) == ty, None)
                }
            }
        };
        if !fits {
            bail!("a constant has another type than its operands give it");
        }
        let value = value.unwrap_or_else(|| module.constants.add(ty, kind, operands));
        if module.constants.depth(value) > MAX_NESTING {
            bail!("constants nest deeper than the limit of {MAX_NESTING}");
        }
        Ok(value)
    }
}

fn read_float(format: FloatKind, fields: &mut Fields<'_>) -> Result<u128> {
    let first = u128::from(fields.take()?);
    Ok(match format {
        // The sign and the exponent come first, and the last 16 bits of the fraction are left for the second word.
        FloatKind::X86Fp80 => first << 16 | u128::from(fields.take()? & 0xffff),
        FloatKind::Fp128 | FloatKind::PpcFp128 => first | u128::from(fields.take()?) << 64,
        _ => first & ((1 << format.bits()) - 1),
    })
}
