//! The contents of the attachments that have a simple shape.

use crate::ir::attribute_values::CAPTURE_COMPONENTS;
use crate::ir::metadata::{FixedKind, Metadata, NodeKind};
use crate::ir::{Align, Bits, ConstantKind, TypeId};
use crate::verify::Checked;
use crate::verify::context::Context;

pub(super) fn check(context: &Context<'_>, kind: FixedKind, node: Metadata) -> Checked {
    let operands = context.operands(node);
    let is_string = |operand: &Metadata| operand.as_string().is_some();
    let is_tuple = |operand| context.module.nodes.resolve_as(operand, NodeKind::Tuple).is_some();
    let only_i64 = || match *operands {
        [only] if context.integer(only).is_some_and(|it| context.module.type_of(it) == TypeId::I64) => {
            context.number(only)
        }
        _ => None,
    };
    let (fits, expected) = match kind {
        FixedKind::AliasScope | FixedKind::Noalias => return check_scope_list(context, node),
        FixedKind::Nonnull | FixedKind::Nofree => (operands.is_empty(), "nothing"),
        FixedKind::Dereferenceable | FixedKind::DereferenceableOrNull => (only_i64().is_some(), "one i64"),
        FixedKind::Align => (only_i64().and_then(Align::from_bytes).is_some(), "one i64, a power of two up to 2^32"),
        FixedKind::Fpmath => (matches!(*operands, [ulps] if is_positive_float(context, ulps)), "one positive float"),
        FixedKind::AccessGroup => {
            let is_group =
                |group| context.module.nodes.resolve(group).is_some_and(|it| it.distinct && it.operands().is_empty());
            (is_group(node) || operands.iter().all(|&group| is_group(group)), "access groups, which are `distinct !{}`")
        }
        FixedKind::Annotation => {
            let is_entry = |entry: &Metadata| {
                is_string(entry) || (is_tuple(*entry) && context.operands(*entry).iter().all(is_string))
            };
            (is_tuple(node) && !operands.is_empty() && operands.iter().all(is_entry), "strings, or tuples of strings")
        }
        FixedKind::Mmra => {
            let is_tag = |tag| {
                is_tuple(tag)
                    && matches!(context.operands(tag), [prefix, suffix] if is_string(prefix) && is_string(suffix))
            };
            (
                is_tag(node) || (is_tuple(node) && operands.iter().all(|&tag| is_tag(tag))),
                "a pair of strings, or such pairs",
            )
        }
        FixedKind::Captures => {
            let is_component =
                |&word: &Metadata| CAPTURE_COMPONENTS.iter().any(|row| context.string(word) == Some(row.0.as_bytes()));
            (
                !operands.is_empty() && operands.iter().all(is_component),
                "the names of the captured parts of the pointer",
            )
        }
        FixedKind::AllocToken => (
            matches!(operands, [name, flag] if is_string(name) && context.integer(*flag).is_some()),
            "a string and an integer",
        ),
        FixedKind::CalleeType => (
            operands.iter().all(|&ty| is_generalized_type(context, ty)),
            "pairs of a zero and a type's name that ends in .generalized",
        ),
        _ => (true, ""),
    };
    ensure!(fits, "the node must hold {expected}");
    Ok(())
}

fn is_positive_float(context: &Context<'_>, operand: Metadata) -> bool {
    let constant = operand.as_constant().and_then(|value| context.module.constant(value));
    constant.filter(|constant| constant.ty == TypeId::FLOAT).is_some_and(|constant| {
        let ConstantKind::Number(Bits::Word(bits)) = constant.kind else { return false };
        (1..f32::INFINITY.to_bits().into()).contains(&bits)
    })
}

fn is_generalized_type(context: &Context<'_>, ty: Metadata) -> bool {
    let &[offset, name] = context.operands(ty) else { return false };
    context.number(offset) == Some(0) && context.string(name).is_some_and(|name| name.ends_with(b".generalized"))
}

/// Checks a list of alias scopes.
pub(in crate::verify) fn check_scope_list(context: &Context<'_>, list: Metadata) -> Checked {
    // Each is told apart by a string or by referring to itself, and may end with a description.
    let is_named = |node: Metadata, name: Metadata, description: &[Metadata]| {
        (name == node || name.as_string().is_some())
            && description.len() <= 1
            && description.iter().all(|text| text.as_string().is_some())
    };
    for &scope in context.operands(list) {
        let domain = match context.operands(scope) {
            [name, domain, description @ ..] if is_named(scope, *name, description) => *domain,
            _ => crate::bail!("a scope must hold itself or a name, then its domain, and at most a description"),
        };
        ensure!(
            matches!(context.operands(domain), [name, description @ ..] if is_named(domain, *name, description)),
            "the domain of a scope must hold itself or a name, and at most a description"
        );
    }
    Ok(())
}
