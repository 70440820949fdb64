//! The instructions that address and access memory. Older records leave types to the pointer, and alignments to the
//! data layout.

use super::super::globals::pointer_type;
use super::super::types::FileType;
use super::super::{entry, unknown};
use super::FunctionReader;
use super::operands::{Head, untyped};
use crate::bitcode::codes::function as code;
use crate::bitcode::encoding::{alloca, decode_align};
use crate::bitstream::read::Fields;
use crate::ir::{
    Align, AtomicOrdering, AtomicRmwOp, MemoryAccess, Op, OrderingPair, StringId, TypeId, TypeLayout, Value,
};
use crate::{Error, Result, bail};

fn ordering(code: u64) -> Result<AtomicOrdering> {
    AtomicOrdering::from_code(code)
        .filter(|&found| found != AtomicOrdering::NotAtomic)
        .ok_or_else(|| unknown("ordering", code))
}

impl FunctionReader<'_> {
    /// The alignment that an operand gives, or else the one that `default` takes from the layout of `ty`.
    #[inline]
    fn align(&self, encoded: u64, ty: TypeId, default: fn(TypeLayout) -> Option<Align>) -> Result<Align> {
        decode_align(encoded)?.map_or_else(|| self.default_align(ty, default), Ok)
    }

    #[inline(never)]
    fn default_align(&self, ty: TypeId, default: fn(TypeLayout) -> Option<Align>) -> Result<Align> {
        let layout = self.tables.data_layout(self.module)?.layout_of(self.module, ty);
        layout.and_then(default).ok_or_else(|| Error::new("there is no alignment, and the type does not give one"))
    }

    fn natural_align(&self, encoded: u64, ty: TypeId) -> Result<Align> {
        self.align(encoded, ty, |layout| Align::from_bytes(layout.store_size()))
    }

    fn scope(&self, number: u64) -> Result<StringId> {
        entry(&self.tables.sync_scopes, "synchronization scope", number).copied()
    }

    /// `[alignment, volatile]`, and for an atomic access `[ordering, scope]`.
    #[inline(always)]
    fn read_access(&self, fields: &mut Fields<'_>, ty: TypeId, is_atomic: bool) -> Result<MemoryAccess> {
        let [align, volatile] = fields.take_array()?;
        let align = self.align(align, ty, |layout| Some(layout.abi_align))?;
        let (ordering, scope) = match is_atomic {
            true => (ordering(fields.take()?)?, self.scope(fields.take()?)?),
            false => (AtomicOrdering::NotAtomic, StringId::EMPTY),
        };
        Ok(MemoryAccess { align, volatile: volatile != 0, ordering, scope })
    }

    /// `[pointer, type, access]`
    #[inline(always)]
    pub(super) fn read_load(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Head> {
        let pointer = self.push_value(fields)?;
        // An access has an even number of operands.
        let ty = if fields.len() % 2 == 1 { self.ty(fields)? } else { self.tables.types.pointee(pointer.ty)? };
        Ok(Head { op: Op::Load(self.read_access(fields, ty.id, code == code::INST_LOADATOMIC)?), flags: 0, ty })
    }

    /// `[pointer, value, access]`
    #[inline(always)]
    pub(super) fn read_store(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Head> {
        let pointer = self.value(fields)?;
        let ty =
            self.push_stored(fields, pointer.ty, matches!(code, code::INST_STORE_OLD | code::INST_STOREATOMIC_OLD))?;
        self.push(pointer);
        let is_atomic = matches!(code, code::INST_STOREATOMIC | code::INST_STOREATOMIC_OLD);
        Ok(Op::Store(self.read_access(fields, ty.id, is_atomic)?).into())
    }

    /// Pushes a value for the memory at `pointer`, and returns its type.
    #[inline(always)]
    fn push_stored(&mut self, fields: &mut Fields<'_>, pointer: FileType, is_old: bool) -> Result<FileType> {
        if is_old {
            return Ok(self.push_value_of_type(fields, self.tables.types.pointee(pointer)?)?.ty);
        }
        Ok(self.push_value(fields)?.ty)
    }

    /// `[type, type of the count, count, alignment and markers, address space?]`. The count has its absolute number.
    #[inline]
    pub(super) fn read_alloca(&mut self, fields: &mut Fields<'_>) -> Result<Head> {
        let (mut allocated, count_type) = (self.ty(fields)?, self.ty(fields)?);
        let [count, packed] = fields.take_array()?;
        if packed & alloca::EXPLICIT_TYPE == 0 {
            allocated = self.tables.types.pointee(allocated)?;
        }
        let count = self.values.of_type(count, count_type)?;
        self.push(count);
        let id = match fields.optional() {
            Some(address_space) => pointer_type(self.module, address_space)?,
            None => self.module.types.pointer(self.tables.data_layout(self.module)?.alloca_address_space),
        };
        let op = Op::Alloca {
            allocated_type: allocated.id,
            align: self.align(alloca::align_operand(packed), allocated.id, |layout| Some(layout.preferred_align))?,
            inalloca: packed & alloca::IN_ALLOCA != 0,
            swifterror: packed & alloca::SWIFT_ERROR != 0,
        };
        Ok(Head { op, flags: 0, ty: FileType { id, origin: allocated.origin.pointer() } })
    }

    /// `[flags, source type, operands...]`
    #[inline]
    pub(super) fn read_gep(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Head> {
        let (flags, stated) = match code {
            code::INST_GEP => (fields.take()?, Some(self.ty(fields)?)),
            _ => ((code == code::INST_INBOUNDS_GEP_OLD).into(), None),
        };
        let base = self.push_value(fields)?;
        let ty = stated.map_or_else(|| self.tables.types.pointee(base.ty), Ok)?;
        while !fields.is_empty() {
            self.push_value(fields)?;
        }
        Ok(Head { op: Op::GetElementPtr { source_type: ty.id }, flags, ty })
    }

    /// `[ordering, scope]`
    pub(super) fn read_fence(&self, fields: &mut Fields<'_>) -> Result<Op> {
        Ok(Op::Fence { ordering: ordering(fields.take()?)?, scope: self.scope(fields.take()?)? })
    }

    /// `[pointer, expected, replacement, volatile, ordering, scope, failure ordering?, weak?, alignment?]`
    pub(super) fn read_cmpxchg(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Op> {
        let pointer = self.push_value(fields)?;
        let ty = self.push_stored(fields, pointer.ty, code == code::INST_CMPXCHG_OLD)?;
        self.push_value_of_type(fields, ty)?;
        let (volatile, success, scope) = (fields.take()? != 0, ordering(fields.take()?)?, self.scope(fields.take()?)?);
        let failure = match (fields.optional(), success) {
            (Some(code), _) => ordering(code)?,
            (None, AtomicOrdering::Release) => AtomicOrdering::Monotonic,
            (None, AtomicOrdering::AcquireRelease) => AtomicOrdering::Acquire,
            (None, _) => success,
        };
        let weak = fields.optional();
        let (align, orderings) = (self.natural_align(fields.or_zero(), ty.id)?, OrderingPair::new(success, failure));
        let op = Op::CmpXchg { align, volatile, weak: weak.is_some_and(|weak| weak != 0), orderings, scope };
        if weak.is_some() {
            return Ok(op);
        } else if code != code::INST_CMPXCHG_OLD {
            bail!("the record has too few operands");
        }
        // Until LLVM 3.5 the result was the old value alone.
        self.add_as_operand(op.into())?;
        self.push(untyped(Value::immediate(0)));
        self.buffers.uncounted.push((self.body.instructions.len() - self.buffers.uncounted.len()) as u64);
        Ok(Op::ExtractValue)
    }

    /// `[pointer, value, operation, volatile, ordering, scope, alignment?]`
    pub(super) fn read_atomicrmw(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Op> {
        let pointer = self.push_value(fields)?;
        let ty = self.push_stored(fields, pointer.ty, code == code::INST_ATOMICRMW_OLD)?;
        let [op, volatile, order, scope] = fields.take_array()?;
        Ok(Op::AtomicRmw {
            op: AtomicRmwOp::from_code(op).ok_or_else(|| unknown("atomicrmw operation", op))?,
            align: self.natural_align(fields.or_zero(), ty.id)?,
            volatile: volatile != 0,
            ordering: ordering(order)?,
            scope: self.scope(scope)?,
        })
    }
}
