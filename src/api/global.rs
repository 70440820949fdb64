//! Views of globals and types.

use std::fmt;

use super::{Function, Operand};
use crate::demangle::Demangled;
use crate::ir::{self, GlobalId, Linkage, TypeId, Visibility};
use crate::text::print::Describer;

/// A variable, function, alias or ifunc. It displays as its demangled name.
#[derive(Clone, Copy)]
pub struct Global<'m> {
    pub(super) module: &'m ir::Module,
    pub(super) id: GlobalId,
}

/// What a [`Global`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GlobalKind {
    /// A `global` or a `constant`.
    Variable,
    /// A `define` or a `declare`.
    Function,
    /// An `alias`.
    Alias,
    /// An `ifunc`.
    IFunc,
}

impl<'m> Global<'m> {
    pub(super) fn ir(self) -> &'m ir::Global {
        &self.module.globals[self.id]
    }

    /// What the module's edits take. It stays valid through them.
    pub fn id(self) -> GlobalId {
        self.id
    }

    /// The name, without its `@`. That of a numbered global is empty.
    pub fn name(self) -> &'m [u8] {
        self.module.name_of(self.id)
    }

    /// What it is.
    pub fn kind(self) -> GlobalKind {
        match self.ir().kind {
            ir::GlobalKind::Variable(_) => GlobalKind::Variable,
            ir::GlobalKind::Function(_) => GlobalKind::Function,
            ir::GlobalKind::Alias { .. } => GlobalKind::Alias,
            ir::GlobalKind::IFunc { .. } => GlobalKind::IFunc,
        }
    }

    /// The function that it is, if it is one.
    pub fn as_function(self) -> Option<Function<'m>> {
        self.ir().as_function().map(|function| Function { global: self, function })
    }

    /// Whether it lacks a body or an initializer.
    pub fn is_declaration(self) -> bool {
        self.ir().is_declaration()
    }

    /// How it takes part in linking.
    pub fn linkage(self) -> Linkage {
        self.ir().linkage
    }

    /// How far it is seen outside its linked image.
    pub fn visibility(self) -> Visibility {
        self.ir().visibility
    }

    /// The section that it asks for.
    pub fn section(self) -> Option<&'m [u8]> {
        Some(&self.module.strings[self.ir().section]).filter(|name| !name.is_empty())
    }

    /// The name of its comdat.
    pub fn comdat(self) -> Option<&'m [u8]> {
        self.ir().comdat.map(|id| &self.module.strings[self.module.comdats[id.index()].name])
    }

    /// The type of its contents, or of the function.
    pub fn value_type(self) -> Type<'m> {
        Type { module: self.module, id: self.ir().value_type }
    }

    /// The initializer of a variable, the target of an alias, or the resolver of an ifunc.
    pub fn value(self) -> Option<Operand<'m>> {
        let value = self.ir().operands().next().filter(|_| self.kind() != GlobalKind::Function)?;
        Some(Operand::constant(self.module, value))
    }
}

impl fmt::Display for Global<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Demangled(self.name()).fmt(f)
    }
}

/// A type. It displays as assembly spells it, and can be compared with others of its module.
#[derive(Clone, Copy)]
pub struct Type<'m> {
    pub(super) module: &'m ir::Module,
    pub(super) id: TypeId,
}

impl<'m> Type<'m> {
    /// Whether it is `void`.
    pub fn is_void(self) -> bool {
        self.id == TypeId::VOID
    }

    /// The width of an integer type.
    pub fn integer_bits(self) -> Option<u32> {
        self.module.types.integer_bits(self.id)
    }

    /// The address space of a pointer type.
    pub fn address_space(self) -> Option<u32> {
        self.module.types.address_space(self.id)
    }

    /// The types in it: the fields of a struct, the element of an array or a vector, or the result of a function and
    /// then its parameters.
    pub fn parts(self) -> impl ExactSizeIterator<Item = Type<'m>> {
        self.module.types.get(self.id).parts.iter().map(move |&id| Type { id, ..self })
    }
}

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.module, other.module) && self.id == other.id
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Describer::new(self.module).ty(self.id))
    }
}
