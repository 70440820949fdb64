//! The debug intrinsics, which became debug records in LLVM 19.

use crate::ir::metadata::{Metadata, NodeBuilder, NodeKind, dwarf};
use crate::ir::{DebugRecord, DebugRecordKind, MetadataOperand, Module, Value, ValueKind};
use crate::version::rewrite::{CallSite, Declaration, Rule, rule};

pub(super) fn choose(old: Declaration<'_>) -> Option<Rule> {
    match old.name {
        b"dbg.declare" => rule(|site| record(site, DebugRecordKind::Declare)),
        b"dbg.assign" => rule(|site| record(site, DebugRecordKind::Assign)),
        b"dbg.label" => rule(|site| record(site, DebugRecordKind::Label)),
        // Before LLVM 6 there was an offset into the variable. Nothing ever made sense of one that is not zero.
        b"dbg.value" if old.parameters.len() == 4 => rule(|site| match site.module.is_null(site.arguments.remove(1)) {
            true => record(site, DebugRecordKind::Value),
            false => site.remove(),
        }),
        b"dbg.value" => rule(|site| record(site, DebugRecordKind::Value)),
        b"dbg.addr" => rule(|site| {
            record(site, DebugRecordKind::Value)?;
            let record = site.body.debug_records.last_mut()?;
            record.expression = dereferenced(site.module, record.expression).unwrap_or(record.expression);
            Some(())
        }),
        _ => None,
    }
}

/// Operands that are missing or of the wrong kind become null, for the verifier to find.
fn record(site: &mut CallSite<'_>, kind: DebugRecordKind) -> Option<()> {
    let operand = |index: usize| match site.arguments.get(index)?.kind() {
        ValueKind::Metadata(position) => Some(site.body.metadata_operands[position as usize]),
        _ => None,
    };
    let node = |index| match operand(index) {
        Some(MetadataOperand::Metadata(metadata)) if metadata.as_node().is_some() => metadata,
        _ => Metadata::NULL,
    };
    let value = |index| -> Option<Value> {
        Some(match operand(index)? {
            MetadataOperand::Local(value) => value,
            MetadataOperand::Metadata(metadata) => metadata.as_constant().unwrap_or(site.arguments[index]),
            MetadataOperand::ArgList(_) => site.arguments[index],
        })
    };
    let location = site.body.location(&site.body[site.id]);
    let mut record = DebugRecord {
        before: site.id,
        kind,
        variable: node(0),
        location: location.map_or(Metadata::NULL, |location| site.module.nodes.add(location.to_node().node()).into()),
        value: None,
        expression: Metadata::NULL,
        assign_id: Metadata::NULL,
        address: None,
        address_expression: Metadata::NULL,
    };
    if kind != DebugRecordKind::Label {
        (record.value, record.variable, record.expression) = (Some(value(0)?), node(1), node(2));
    }
    if kind == DebugRecordKind::Assign {
        (record.assign_id, record.address, record.address_expression) = (node(3), Some(value(4)?), node(5));
    }
    site.body.debug_records.push(record);
    site.remove()
}

/// `expression` with a `DW_OP_deref` before the operations that have to come last.
fn dereferenced(module: &Module, expression: Metadata) -> Option<Metadata> {
    let expression = module.nodes.resolve_as(expression, NodeKind::Expression)?;
    let computing = expression
        .operations()
        .take_while(|operation| ![dwarf::DW_OP_stack_value, dwarf::DW_OP_LLVM_fragment].contains(&operation.code));
    let position: usize = computing.map(|operation| 1 + operation.arguments().len()).sum();
    let elements =
        expression.elements().take(position).chain([dwarf::DW_OP_deref]).chain(expression.elements().skip(position));
    Some(module.nodes.add(NodeBuilder::expression(elements).node()).into())
}
