//! The nodes that a module uses, as far as LLVM's verifier looks.

use crate::intrinsics::Intrinsic;
use crate::ir::metadata::{FixedKind, Metadata, NodeId};
use crate::ir::{MetadataOperand, Module, ValueKind};

/// Visits each used node at least once, in an order that follows from the module alone.
pub(super) fn for_each_used_node(module: &Module, mut visit: impl FnMut(NodeId)) {
    let mut roots: Vec<Metadata> =
        module.named_metadata.iter().flat_map(|named| named.operands.iter().copied()).collect();
    let mut variables = Vec::new();
    for (_, global) in module.globals.iter() {
        let attachments = global.attachments.iter();
        if global.as_variable().is_some() {
            variables
                .extend(attachments.filter(|it| it.kind == FixedKind::Dbg.into()).map(|attachment| attachment.node));
            continue;
        }
        roots.extend(attachments.map(|attachment| attachment.node));
        let Some(body) = global.body() else { continue };
        let locations = body.instructions.iter().filter_map(|instruction| body.location(instruction));
        roots.extend(locations.flat_map(|location| [location.scope, location.inlined_at]));
        roots.extend(body.attachments.iter().map(|(_, attachment)| attachment.node));
        roots.extend(
            body.debug_records
                .iter()
                .filter(|record| record.value.is_some())
                .flat_map(|record| [record.variable, record.expression, record.assign_id, record.address_expression]),
        );
        for call in body.instructions.iter().filter(|_| !body.metadata_operands.is_empty()) {
            let operands = body.operands(call);
            let is_known =
                || operands[0].as_global().is_some_and(|callee| Intrinsic::find(module.name_of(callee)).is_some());
            roots.extend(operands.iter().filter_map(|operand| match operand.kind() {
                ValueKind::Metadata(index) => match body.metadata_operands[index as usize] {
                    MetadataOperand::Metadata(metadata) if is_known() => Some(metadata),
                    _ => None,
                },
                _ => None,
            }));
        }
    }
    roots.reverse();
    let (mut pending, mut is_seen) = (roots, vec![false; module.nodes.id_bound()]);
    while let Some(metadata) = pending.pop() {
        if let Some(id) = metadata.as_node().filter(|id| !std::mem::replace(&mut is_seen[id.index()], true)) {
            visit(id);
            pending.extend(module.nodes.get(id).operands().iter().rev());
        }
    }
    // Of a variable that its compile unit does not list, LLVM looks only at the node itself and at its expression.
    for id in variables.into_iter().filter_map(Metadata::as_node) {
        visit(id);
        module.nodes.get(id).operands().iter().filter_map(|operand| operand.as_node()).for_each(&mut visit);
    }
}
