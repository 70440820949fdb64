//! Attachments of instructions in forms that LLVM 3 had.

use crate::ir::metadata::{AttachmentKind, FixedKind, Metadata, NodeKind};
use crate::ir::{Body, CallForm, InstructionId, Module, Op, TypeId};

pub(super) fn upgrade(module: &Module, body: &mut Body, has_old_loops: bool) {
    for (_, attachment) in &mut body.attachments {
        let upgraded = match attachment.kind {
            AttachmentKind::Fixed(FixedKind::Tbaa) => access_tag(module, attachment.node),
            AttachmentKind::Fixed(FixedKind::Loop) if has_old_loops => loop_properties(module, attachment.node),
            _ => None,
        };
        attachment.node = upgraded.unwrap_or(attachment.node);
    }
}

/// The struct-path tag for an access that is tagged with a bare scalar type: its name, its parent, and whether the
/// memory is constant.
fn access_tag(module: &Module, tag: Metadata) -> Option<Metadata> {
    let offset = || Metadata::constant(module.null(TypeId::I64));
    match *module.nodes.resolve(tag)?.operands() {
        [] => None,
        [base, _, _, ..] if base.as_node().is_some() => None,
        [name, parent, is_constant] => {
            let scalar = module.nodes.tuple(&[name, parent]);
            Some(module.nodes.tuple(&[scalar, scalar, offset(), is_constant]))
        }
        _ => Some(module.nodes.tuple(&[tag, tag, offset()])),
    }
}

/// A loop's properties with today's names for those of the vectorizer, if it has any.
fn loop_properties(module: &Module, properties: Metadata) -> Option<Metadata> {
    let old_name = |property: Metadata| {
        let (name, values) = module.nodes.resolve_as(property, NodeKind::Tuple)?.operands().split_first()?;
        Some((module.strings[name.as_string()?].strip_prefix(b"llvm.vectorizer.")?, values))
    };
    let renamed = |&property: &Metadata| {
        let Some((name, values)) = old_name(property) else { return property };
        let name = if name == b"unroll" {
            b"llvm.loop.interleave.count".to_vec()
        } else {
            [b"llvm.loop.vectorize.", name].concat()
        };
        module.nodes.tuple(&[&[module.strings.intern(&name).into()], values].concat())
    };
    let properties = module.nodes.resolve_as(properties, NodeKind::Tuple)?.operands();
    let has_old_names = properties.iter().any(|&property| old_name(property).is_some());
    has_old_names.then(|| module.nodes.tuple(&properties.iter().map(renamed).collect::<Vec<_>>()))
}

/// Drops the branch weights that are not one for each outcome, which optimizers used to leave behind.
pub(super) fn drop_misfit_weights(module: &Module, body: &mut Body) {
    let mut attachments = std::mem::take(&mut body.attachments);
    attachments.retain(|&(id, attachment)| {
        attachment.kind != FixedKind::Prof.into()
            || weight_count(module, attachment.node)
                .zip(outcome_count(body, id))
                .is_none_or(|(found, expected)| found == expected)
    });
    body.attachments = attachments;
}

fn weight_count(module: &Module, profile: Metadata) -> Option<usize> {
    let (name, rest) = module.nodes.resolve(profile)?.operands().split_first()?;
    let has_origin = rest.first().is_some_and(|first| first.as_string().is_some());
    (&module.strings[name.as_string()?] == b"branch_weights").then(|| rest.len() - usize::from(has_origin))
}

fn outcome_count(body: &Body, id: InstructionId) -> Option<usize> {
    match body[id].op {
        Op::Br | Op::Switch | Op::IndirectBr => Some(body.successors(body.block_of(id)).count()),
        Op::Call(call) if call.form == CallForm::Call => Some(1),
        Op::Select => Some(2),
        _ => None,
    }
}
