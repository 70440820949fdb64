//! Removing the debug info that only removed globals used.

use hashbrown::HashSet;

use crate::ir::metadata::schema::{compile_unit, global_variable_expression, subprogram};
use crate::ir::metadata::{FixedKind, Metadata, NodeId, Nodes, dwarf};
use crate::ir::{Global, Module};

const UNITS: &[u8] = b"llvm.dbg.cu";

/// Takes the variables that are gone out of their compile units, and drops the units that describe nothing any more.
///
/// All other debug info hangs on what it describes, and so goes with it.
pub fn strip_dead_debug_info(module: &mut Module) {
    let debug_attachments = |(_, global): (_, &Global)| -> Vec<_> {
        global.attachments.iter().filter(|found| found.kind == FixedKind::Dbg.into()).map(|found| found.node).collect()
    };
    let attached: HashSet<_> = module.globals.iter().flat_map(debug_attachments).collect();
    let (nodes, units) = (&module.nodes, module.named_metadata_operands(UNITS).to_vec());
    let mut live: HashSet<_> =
        attached.iter().filter_map(|&node| nodes.resolve(node)).map(|node| node.operand(subprogram::UNIT)).collect();
    live.extend(units.iter().filter(|unit| unit.as_node().is_some_and(|id| keep_live_variables(nodes, id, &attached))));
    if units.iter().all(|unit| live.contains(unit)) {
        return;
    }
    let others = module.named_metadata.iter().filter(|list| &module.strings[list.name] != UNITS);
    let roots: Vec<_> = others.flat_map(|list| list.operands.iter().copied()).chain(live).collect();
    let is_reached = module.reached_nodes(&roots);
    for list in module.named_metadata.iter_mut().filter(|list| &module.strings[list.name] == UNITS) {
        list.operands.retain(|unit| unit.as_node().is_some_and(|id| is_reached[id.index()]));
    }
}

/// Shortens a unit's list of variables, and says whether any is left.
fn keep_live_variables(nodes: &Nodes, unit: NodeId, attached: &HashSet<Metadata>) -> bool {
    let listed = nodes.resolve(nodes.get(unit).operand(compile_unit::GLOBALS)).map_or(&[][..], |list| list.operands());
    let live: Vec<_> =
        listed.iter().copied().filter(|entry| attached.contains(entry) || is_constant(nodes, *entry)).collect();
    if live.len() < listed.len() {
        let mut changed = nodes.get(unit).to_builder();
        changed.set_operand(compile_unit::GLOBALS, nodes.tuple(&live));
        nodes.writer().set(unit, changed.node());
    }
    !live.is_empty()
}

/// Whether a variable has its value in the debug info, and so needs no global.
fn is_constant(nodes: &Nodes, entry: Metadata) -> bool {
    let expression =
        nodes.resolve(entry).and_then(|entry| nodes.resolve(entry.operand(global_variable_expression::EXPR)));
    matches!(
        expression.and_then(|expression| expression.elements().next()),
        Some(dwarf::DW_OP_constu | dwarf::DW_OP_consts)
    )
}
