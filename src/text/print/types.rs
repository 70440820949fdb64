//! Types, and the definitions of identified structs.

use super::printer::Printer;
use crate::ir::{Type, TypeId, TypeKind, Types};

impl Printer<'_> {
    #[inline(always)]
    pub fn ty(&mut self, ty: TypeId) -> &mut Self {
        if !self.type_texts.copy(ty.index(), &mut self.out) {
            self.new_type(ty);
        }
        self
    }

    #[inline(never)]
    fn new_type(&mut self, ty: TypeId) {
        let start = self.out.len();
        self.spell_type(ty);
        self.type_texts.remember(ty.index(), &self.out.0[start..]);
    }

    fn spell_type(&mut self, ty: TypeId) -> &mut Self {
        let strings = &self.module.strings;
        let Type { kind, parts } = self.module.types.get(ty);
        match kind {
            TypeKind::Void => self.text("void"),
            TypeKind::Label => self.text("label"),
            TypeKind::Metadata => self.text("metadata"),
            TypeKind::Token => self.text("token"),
            TypeKind::X86Amx => self.text("x86_amx"),
            TypeKind::Float(format) => self.text(format.keyword()),
            TypeKind::Integer { bits } => self.text("i").unsigned(bits),
            TypeKind::Byte { bits } => self.text("b").unsigned(bits),
            TypeKind::Pointer { address_space } => self.text("ptr").address_space(address_space, address_space != 0),
            TypeKind::TypedPointer { address_space } => {
                self.ty(parts[0]).address_space(address_space, address_space != 0).text("*")
            }
            TypeKind::Array { len } => self.text("[").unsigned(len).text(" x ").ty(parts[0]).text("]"),
            TypeKind::Vector { len, scalable } => {
                self.text("<").text_if(scalable, "vscale x ").unsigned(len).text(" x ").ty(parts[0]).text(">")
            }
            TypeKind::Function { vararg } => {
                self.ty(parts[0]).text(" (").list(parts[1..].iter().copied(), Self::ty);
                self.ellipsis(vararg, parts.len() - 1).text(")")
            }
            TypeKind::Struct { packed } => self.braced(packed, parts, Self::ty),
            TypeKind::IdentifiedStruct { name, .. } if !name.is_empty() => self.text("%").name(name),
            TypeKind::IdentifiedStruct { .. } => match self.context.struct_number(ty) {
                Some(number) => self.text("%").unsigned(number),
                None => self.text("%\"unnamed type\""),
            },
            TypeKind::Target { name, integers } => {
                self.text("target(").quoted(name);
                for &part in parts {
                    self.text(", ").ty(part);
                }
                for integer in Types::target_integers(strings, integers) {
                    self.text(", ").unsigned(integer);
                }
                self.text(")")
            }
        }
    }

    /// ` addrspace(N)`, if it is `shown`.
    #[inline]
    pub fn address_space(&mut self, address_space: u32, shown: bool) -> &mut Self {
        if shown { self.text(" addrspace(").unsigned(address_space).text(")") } else { self }
    }

    /// The `...` after `count` parameters or arguments, if it is `shown`.
    #[inline]
    pub fn ellipsis(&mut self, shown: bool, count: usize) -> &mut Self {
        self.text_if(shown && count > 0, ", ").text_if(shown, "...")
    }

    /// The fields of a struct type or constant.
    pub fn braced<T: Copy>(&mut self, packed: bool, fields: &[T], print: fn(&mut Self, T) -> &mut Self) -> &mut Self {
        let padded = !fields.is_empty();
        self.text_if(packed, "<").text("{").text_if(padded, " ").list(fields.iter().copied(), print);
        self.text_if(padded, " ").text("}").text_if(packed, ">")
    }

    /// `%name = type { ... }`
    pub fn struct_definition(&mut self, ty: TypeId) -> &mut Self {
        self.ty(ty).text(" = type ");
        match self.module.types.get(ty) {
            Type { kind: TypeKind::IdentifiedStruct { packed, opaque: false, .. }, parts } => {
                self.braced(packed, parts, Self::ty)
            }
            _ => self.text("opaque"),
        }
    }
}
