//! The types that the attributes of parameters and results apply to.

use super::{Attribute, AttributeKind, Module, TypeId, Types};

impl Types {
    /// What a type has to be for an attribute to apply, unless `ty` is that.
    pub fn unmet_need(&self, kind: AttributeKind, ty: TypeId) -> Option<&'static str> {
        use AttributeKind::*;
        let (fits, need) = match kind {
            AllocatedPointer
            | ByRef
            | ByVal
            | Captures
            | DeadOnReturn
            | DeadOnUnwind
            | Dereferenceable
            | DereferenceableOrNull
            | ElementType
            | InAlloca
            | Initializes
            | Nest
            | NoAlias
            | NonNull
            | Preallocated
            | ReadNone
            | ReadOnly
            | StructRet
            | SwiftError
            | Writable => (self.address_space(ty).is_some(), "a pointer"),
            Alignment => (self.is_pointer_like(ty), "a pointer or a vector of them"),
            AllocAlign | SExt | ZExt => (self.integer_bits(ty).is_some(), "an integer"),
            Range => (self.is_integer_like(ty), "an integer or a vector of them"),
            NoFPClass => (self.supports_fast_math(ty), "floating-point values"),
            NoUndef => (ty != TypeId::VOID, "a value"),
            _ => (true, ""),
        };
        (!fits).then_some(need)
    }
}

impl Module {
    /// Whether a parameter or a result of type `ty` may have `attribute`.
    pub fn attribute_fits(&self, attribute: Attribute, ty: TypeId) -> bool {
        match attribute {
            Attribute::Range(_, [lower, _]) => self.type_of(lower) == self.types.scalar(ty),
            _ => attribute.kind().is_none_or(|kind| self.types.unmet_need(kind, ty).is_none()),
        }
    }
}
