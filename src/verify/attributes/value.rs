//! The attributes of one parameter, argument or result.

use super::{Kinds, check_set};
use crate::ir::AttributeKind::{self, *};
use crate::ir::attribute_values::FLOAT_CLASSES;
use crate::ir::{Attribute, AttributePlaces, AttributeSetId, TypeId, Types};
use crate::verify::Checked;
use crate::verify::context::Context;
use crate::verify::types::Traits;

/// At most one of each group may be given.
const EXCLUSIVE: &[Kinds] = &[
    Kinds::of(&[ByVal, ByRef, InAlloca, Preallocated, Nest, StructRet]),
    Kinds::of(&[ByVal, ByRef, InAlloca, Preallocated, Nest, InReg]),
    Kinds::of(&[ReadNone, ReadOnly, WriteOnly]),
    Kinds::of(&[ReadNone, ReadOnly, Writable]),
    Kinds::of(&[InAlloca, ReadOnly]),
    Kinds::of(&[StructRet, Returned]),
    Kinds::of(&[SExt, ZExt]),
];

const FOR_POINTERS: Kinds = Kinds::of(&[
    AllocatedPointer,
    ByRef,
    ByVal,
    Captures,
    DeadOnReturn,
    DeadOnUnwind,
    Dereferenceable,
    DereferenceableOrNull,
    ElementType,
    InAlloca,
    Initializes,
    Nest,
    NoAlias,
    NonNull,
    Preallocated,
    ReadNone,
    ReadOnly,
    StructRet,
    SwiftError,
    Writable,
]);

/// What a type has to be for an attribute to apply, unless it is that.
fn unmet_need(types: &Types, kind: AttributeKind, ty: TypeId) -> Option<&'static str> {
    let (fits, need) = match kind {
        _ if FOR_POINTERS.has(kind) => (types.address_space(ty).is_some(), "a pointer"),
        Alignment => (types.is_pointer_like(ty), "a pointer or a vector of them"),
        AllocAlign | SExt | ZExt => (types.integer_bits(ty).is_some(), "an integer"),
        Range => (types.is_integer_like(ty), "an integer or a vector of them"),
        NoFPClass => (types.supports_fast_math(ty), "floating-point values"),
        NoUndef => (ty != TypeId::VOID, "a value"),
        _ => (true, ""),
    };
    (!fits).then_some(need)
}

/// Checks the attributes of a value of type `ty`.
pub(super) fn check_value(context: &Context<'_>, set: AttributeSetId, ty: TypeId, place: AttributePlaces) -> Checked {
    if set == AttributeSetId::EMPTY {
        return Ok(());
    }
    check_set(context, set, place)?;
    let (kinds, attributes) = (context.attributes.in_set(set), context.module.attributes.get(set));
    kinds.check_exclusive(EXCLUSIVE)?;
    ensure!(
        !kinds.has(ImmArg) || attributes.len() == 1 + usize::from(kinds.has(Range)),
        "immarg goes with no other attribute but range"
    );
    for &attribute in attributes {
        let Some(kind) = attribute.kind() else { continue };
        if let Some(need) = unmet_need(&context.module.types, kind, ty) {
            crate::bail!("the attribute {} needs {need}, not {}", kind.keyword(), context.type_name(ty));
        }
        check_argument(context, attribute, ty)?;
    }
    Ok(())
}

/// Checks what an attribute has in its parentheses.
fn check_argument(context: &Context<'_>, attribute: Attribute, ty: TypeId) -> Checked {
    let module = context.module;
    match attribute {
        Attribute::Type(kind @ (ByVal | ByRef | InAlloca | Preallocated), pointee) => {
            let (keyword, name) = (kind.keyword(), || context.type_name(pointee));
            let Some(layout) = context.layout.layout_of(module, pointee) else {
                crate::bail!("{keyword} cannot pass the unsized type {}", name());
            };
            ensure!(layout.alloc_size() < 1 << 32, "{keyword} cannot pass 4 GiB or more");
            ensure!(
                kind != ByVal || !context.types.has(pointee, Traits::NOT_LOCAL),
                "byval cannot put the target type in {} on the stack",
                name()
            );
        }
        Attribute::Integer(NoFPClass, classes) => {
            let all = FLOAT_CLASSES[0].1;
            ensure!((1..=all).contains(&classes), "nofpclass must name some of the ten classes of floats");
        }
        Attribute::Range(_, [lower, _]) => {
            ensure!(
                module.type_of(lower) == module.types.scalar(ty),
                "the bounds of range must be as wide as {}",
                context.type_name(module.types.scalar(ty))
            );
        }
        Attribute::RangeList(_, list) => {
            let bounds = || Attribute::ranges(&module.strings, list).flatten();
            ensure!(
                !list.is_empty() && bounds().is_sorted_by(|earlier, later| earlier < later),
                "initializes needs ranges that are in order, not empty and apart"
            );
        }
        _ => {}
    }
    Ok(())
}
