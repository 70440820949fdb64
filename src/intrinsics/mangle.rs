//! The suffixes by which the name of an overloaded intrinsic spells its types.

use super::{Intrinsic, PREFIX};
use crate::ir::{FloatKind, Module, Type, TypeId, TypeKind, Types};

/// A literal struct may hold the same large type twice at every level, so that its spelling has no useful bound.
const LONGEST_NAME: usize = 1 << 16;

impl Intrinsic {
    /// The name of the declaration with these overloaded types.
    ///
    /// If they [hold an unnamed struct](Self::has_unnamed_type), a further `.N` has to tell such declarations apart.
    pub fn mangle(self, module: &Module, overloads: &[TypeId]) -> Vec<u8> {
        Mangler::run(module, self.stem, overloads).name
    }

    /// Whether the name leaves out a part of the types, as it does for a numbered struct such as `%0`.
    pub fn has_unnamed_type(self, module: &Module, overloads: &[TypeId]) -> bool {
        Mangler::run(module, self.stem, overloads).is_ambiguous
    }

    /// Whether `name` is right for the declaration with these overloaded types.
    pub fn is_mangled(self, module: &Module, name: &[u8], overloads: &[TypeId]) -> bool {
        let mangler = Mangler::run(module, self.stem, overloads);
        match name.strip_prefix(mangler.name.as_slice()) {
            Some([]) => !mangler.is_ambiguous,
            Some([b'.', number @ ..]) => mangler.is_ambiguous && number.iter().all(u8::is_ascii_digit),
            _ => false,
        }
    }
}

struct Mangler<'a> {
    module: &'a Module,
    name: Vec<u8>,
    is_ambiguous: bool,
}

impl<'a> Mangler<'a> {
    fn run(module: &'a Module, stem: &str, overloads: &[TypeId]) -> Self {
        let mut mangler = Mangler { module, name: [PREFIX, stem.as_bytes()].concat(), is_ambiguous: false };
        for &ty in overloads {
            mangler.word(".");
            mangler.ty(ty);
        }
        mangler
    }

    fn word(&mut self, word: impl AsRef<[u8]>) {
        self.name.extend_from_slice(word.as_ref());
    }

    fn counted(&mut self, word: &str, count: impl itoa::Integer) {
        self.word(word);
        self.word(itoa::Buffer::new().format(count));
    }

    fn types(&mut self, types: &[TypeId]) {
        types.iter().for_each(|&ty| self.ty(ty));
    }

    fn ty(&mut self, ty: TypeId) {
        if self.name.len() > LONGEST_NAME {
            self.is_ambiguous = true;
            return;
        }
        let strings = &self.module.strings;
        let Type { kind, parts } = self.module.types.get(ty);
        match kind {
            TypeKind::Void => self.word("isVoid"),
            TypeKind::Label => self.word("label"),
            TypeKind::Metadata => self.word("Metadata"),
            TypeKind::Token => self.word("token"),
            TypeKind::X86Amx => self.word("x86amx"),
            TypeKind::Float(FloatKind::BFloat) => self.word("bf16"),
            TypeKind::Float(FloatKind::PpcFp128) => self.word("ppcf128"),
            TypeKind::Float(format) => self.counted("f", format.bits()),
            TypeKind::Integer { bits } => self.counted("i", bits),
            TypeKind::Byte { bits } => self.counted("b", bits),
            TypeKind::Pointer { address_space } | TypeKind::TypedPointer { address_space } => {
                self.counted("p", address_space);
                self.types(parts);
            }
            TypeKind::Array { len } => {
                self.counted("a", len);
                self.types(parts);
            }
            TypeKind::Vector { len, scalable } => {
                self.counted(if scalable { "nxv" } else { "v" }, len);
                self.types(parts);
            }
            TypeKind::Function { vararg } => {
                self.word("f_");
                self.types(parts);
                self.word(if vararg { "varargf" } else { "f" });
            }
            TypeKind::Struct { .. } => {
                self.word("sl_");
                self.types(parts);
                self.word("s");
            }
            TypeKind::IdentifiedStruct { name, .. } => {
                self.is_ambiguous |= name.is_empty();
                self.word([b"s_", &strings[name], b"s"].concat());
            }
            TypeKind::Target { name, integers } => {
                self.word("t");
                self.word(&strings[name]);
                for &part in parts {
                    self.word("_");
                    self.ty(part);
                }
                Types::target_integers(strings, integers).for_each(|integer| self.counted("_", integer));
                self.word("t");
            }
        }
    }
}
