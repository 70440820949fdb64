//! The type table.

use super::ModuleWriter;
use crate::bitcode::codes::{block, types};
use crate::bitstream::write::{Writer, runs};
use crate::ir::{Type, TypeId, TypeKind, Types};
use crate::text::print::Describer;
use crate::{Result, bail};

impl ModuleWriter<'_> {
    /// Incomplete IR may pass a value of an unknown type, for which no reader would take the function's type.
    pub(super) fn check_types(&self) -> Result<()> {
        let types = &self.module.types;
        let mut parameters =
            self.numbers.types.items.iter().filter_map(|&ty| types.signature(ty)).flat_map(|found| found.1);
        match parameters.find(|&&ty| !types.is_first_class(ty)) {
            Some(&ty) => {
                bail!("a function takes {} by value, which is not defined", Describer::new(self.module).ty(ty))
            }
            None => Ok(()),
        }
    }

    pub(super) fn write_types(&self, out: &mut Writer<'_>) {
        let all = &self.numbers.types.items;
        out.enter_block(block::TYPE);
        out.record(types::NUMENTRY, &[all.len() as u64]);
        out.write_runs(&runs(all.len()), |out, run| {
            let mut record = Vec::new();
            all[run].iter().for_each(|&ty| self.write_type(ty, &mut record, out));
        });
        out.end_block();
    }

    fn write_type(&self, ty: TypeId, record: &mut Vec<u64>, out: &mut Writer<'_>) {
        let Type { kind, parts } = self.module.types.get(ty);
        if let TypeKind::IdentifiedStruct { name, .. } | TypeKind::Target { name, .. } = kind
            && !name.is_empty()
        {
            out.text(types::STRUCT_NAME, None, &self.module.strings[name]);
        }
        let (code, before_parts) = match kind {
            TypeKind::Void => (types::VOID, None),
            TypeKind::Label => (types::LABEL, None),
            TypeKind::Metadata => (types::METADATA, None),
            TypeKind::Token => (types::TOKEN, None),
            TypeKind::X86Amx => (types::X86_AMX, None),
            TypeKind::Float(format) => (format.code() as u32, None),
            TypeKind::Integer { bits } => (types::INTEGER, Some(bits.into())),
            TypeKind::Byte { bits } => (types::BYTE, Some(bits.into())),
            TypeKind::Pointer { address_space } => (types::OPAQUE_POINTER, Some(address_space.into())),
            TypeKind::TypedPointer { .. } => (types::POINTER, None),
            TypeKind::Array { len } => (types::ARRAY, Some(len)),
            TypeKind::Vector { len, .. } => (types::VECTOR, Some(len.into())),
            TypeKind::Function { vararg } => (types::FUNCTION, Some(vararg.into())),
            TypeKind::Struct { packed } => (types::STRUCT_ANON, Some(packed.into())),
            TypeKind::IdentifiedStruct { opaque: true, .. } => (types::OPAQUE, Some(0)),
            TypeKind::IdentifiedStruct { packed, .. } => (types::STRUCT_NAMED, Some(packed.into())),
            TypeKind::Target { .. } => (types::TARGET_TYPE, Some(parts.len() as u64)),
        };
        record.clear();
        record.extend(before_parts.into_iter().chain(parts.iter().map(|&part| self.numbers.ty(part))));
        match kind {
            TypeKind::TypedPointer { address_space } => record.push(address_space.into()),
            TypeKind::Vector { scalable: true, .. } => record.push(1),
            TypeKind::Target { integers, .. } => {
                record.extend(Types::target_integers(&self.module.strings, integers).map(u64::from));
            }
            _ => {}
        }
        out.record(code, record);
    }
}
