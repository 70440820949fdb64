//! Following what pointers point to, in files from before LLVM 15, for the operands that now have to say it.

use super::super::entry;
use super::super::types::{FileType, Origin};
use super::FunctionReader;
use super::operands::Head;
use crate::Result;
use crate::ir::{Attribute, AttributeIndex, AttributeKind, AttributeListId, ConstantKind, Op, Value};
use crate::version::upgrade::retired;

impl FunctionReader<'_> {
    /// The type that the file means for the result of the instruction whose operands have been pushed and checked.
    pub(super) fn result_origin(&self, head: Head) -> Origin {
        let (types, operands) = (&self.tables.types, &self.buffers.operands);
        match head.op {
            Op::Call(_) => types.part(head.ty.origin, 0).map_or(Origin::UNKNOWN, |result| result.origin),
            Op::GetElementPtr { .. } => {
                let mut indices = operands.iter().skip(2).map(|index| {
                    self.module.as_u64(self.module.splat_value(index.value).unwrap_or(index.value)).unwrap_or(0)
                });
                let member = indices.try_fold(head.ty, |outer, index| types.member(outer.origin, index));
                member.map_or(Origin::UNKNOWN, |member| member.origin.pointer())
            }
            // The pair that `cmpxchg` gives need not be in the table, so its first member stands for it.
            Op::ExtractValue => operands[1..].iter().fold(operands[0].ty.origin, |outer, index| {
                let member = types.member(outer, index.value.as_immediate().unwrap_or(0).into());
                member.map_or(outer, |member| member.origin)
            }),
            Op::CmpXchg { .. } | Op::AtomicRmw { .. } => operands[1].ty.origin,
            Op::Freeze | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector | Op::InsertValue => {
                operands[0].ty.origin
            }
            _ => head.ty.origin,
        }
    }

    /// What an argument of the call being read points to.
    pub(super) fn argument_pointee(&self, index: usize) -> Result<FileType> {
        self.tables.types.pointee(entry(&self.buffers.operands[1..], "argument", index as u64)?.ty)
    }

    /// Adds the `elementtype` that indirect operands of inline assembly and a few intrinsics have needed since.
    pub(super) fn add_element_types(&self, callee: Value, mut list: AttributeListId) -> Result<AttributeListId> {
        let module = self.module;
        let mut arguments = Vec::new();
        if let Some(id) = callee.as_global() {
            arguments.extend(retired::element_typed_argument(module.name_of(id)));
        } else if let Some(ConstantKind::InlineAsm(asm)) = module.constant(callee).map(|callee| callee.kind) {
            arguments.extend(retired::indirect_arguments(&module.strings[asm.constraints]));
        }
        for index in arguments {
            let place = AttributeIndex::Parameter(index);
            if !module.attributes.has(list, place, AttributeKind::ElementType) {
                let attribute = Attribute::Type(AttributeKind::ElementType, self.argument_pointee(index)?.id);
                list = module.attributes.edit(&module.strings, list, place, |attributes| attributes.push(attribute));
            }
        }
        Ok(list)
    }
}
