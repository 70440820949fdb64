//! Debug info. Its problems are kept apart from the others, since dropping it cures them.
//!
//! Nodes are checked in the order of their table, which needs no walk of the graph and splits evenly among threads.
//! Only if some are faulty is the graph walked, to find which of them the module uses and to put those in order.

mod body;
mod fields;
mod graph;
mod nodes;
mod reach;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::Checked;
use super::context::{Context, Memo, Subject};
use super::report::{Report, Site};
use crate::Error;
use crate::ir::metadata::{FixedKind, Metadata, NodeId, NodeKind};
use crate::ir::{Global, GlobalKind};
pub(super) use body::{Scratch, check_body};
use graph::Classes;
pub(super) use graph::Graph;

/// Checks every node that the module uses.
pub(super) fn check_nodes(context: &Context<'_>) -> Report {
    let module = context.module;
    let listed_units: HashSet<_> = module.named_metadata_operands(b"llvm.dbg.cu").iter().copied().collect();
    let problem_of = |index| {
        let (id, node) = (NodeId::new(index), module.nodes.try_get(NodeId::new(index))?);
        let checked = fields::check(context, node).and_then(|()| nodes::check(context, id, node));
        let is_unlisted = node.kind == NodeKind::CompileUnit && !listed_units.contains(&Metadata::from(id));
        let unlisted = || is_unlisted.then(|| Error::new("a compile unit must be listed in !llvm.dbg.cu"));
        checked.err().or_else(unlisted).map(|problem| (id, problem))
    };
    let ids = (0..context.graph.node_count()).into_par_iter().with_min_len(graph::NODES_PER_TASK);
    let mut faulty: HashMap<_, _> = ids.filter_map(problem_of).collect::<Vec<_>>().into_iter().collect();
    let mut report = Report::default();
    if !faulty.is_empty() {
        reach::for_each_used_node(module, |id| {
            let Some(problem) = faulty.remove(&id) else { return };
            match module.nodes.get(id).kind {
                NodeKind::Tuple => report.error(Site::Node(id.into()), Err(problem)),
                _ => report.debug_info(Site::Node(id.into()), Err(problem)),
            }
        });
    }
    report
}

/// Checks the `!dbg` of a global.
pub(super) fn check_global(context: &Context<'_>, global: &Global) -> Checked {
    let attachments = global.attachments.iter().filter(|attachment| attachment.kind == FixedKind::Dbg.into());
    for (position, attachment) in attachments.enumerate() {
        let is = |kind| context.graph.is(attachment.node, Classes::of(&[kind]));
        let is_distinct = || context.module.nodes.resolve(attachment.node).is_some_and(|node| node.distinct);
        match global.kind {
            GlobalKind::Variable(_) => {
                ensure!(
                    is(NodeKind::GlobalVariableExpression),
                    "the !dbg of a variable must be a DIGlobalVariableExpression"
                );
            }
            GlobalKind::Function(_) if global.is_declaration() => {
                ensure!(!is_distinct(), "the !dbg of a declaration cannot be distinct");
            }
            GlobalKind::Function(_) => {
                ensure!(position == 0, "a function can have only one !dbg");
                ensure!(
                    is(NodeKind::Subprogram) && is_distinct(),
                    "the !dbg of a definition must be a distinct DISubprogram"
                );
            }
            _ => crate::bail!("only a variable or a function can have a !dbg"),
        }
    }
    Ok(())
}

/// Checks that functions share neither their subprograms nor the ids of their assignments.
pub(super) fn check_ownership(context: &Context<'_>, report: &mut Report) {
    let module = context.module;
    let definitions = || module.globals.iter().filter(|(_, global)| global.body().is_some());
    let mut is_taken = vec![false; context.graph.node_count()];
    for (id, global) in definitions() {
        let subprogram = global.attachment(FixedKind::Dbg).and_then(Metadata::as_node);
        if subprogram.is_some_and(|node| std::mem::replace(&mut is_taken[node.index()], true)) {
            report
                .debug_info(Site::Global(id), Err(Error::new("its DISubprogram also belongs to an earlier function")));
        }
    }

    let assignments = &mut report.assignments;
    if assignments.is_empty() {
        return;
    }
    // The first and the last function with a record of each assignment.
    let mut recorders = HashMap::with_capacity(assignments.len() / 2);
    for assignment in assignments.iter().filter(|assignment| assignment.is_record) {
        recorders.entry(assignment.id).or_insert([assignment.function; 2])[1] = assignment.function;
    }
    for assignment in std::mem::take(assignments).into_iter().filter(|assignment| !assignment.is_record) {
        if recorders.get(&assignment.id).is_some_and(|&functions| functions != [assignment.function; 2]) {
            let problem = Error::new("a #dbg_assign of another function has this instruction's !DIAssignID");
            report.debug_info(Site::Instruction(assignment.function, assignment.instruction), Err(problem));
        }
    }
}

/// Checks that an attachment holds no source location, which only `!dbg` and `!llvm.loop` can keep up to date.
pub(super) fn check_no_locations(context: &Context<'_>, node: Metadata, memo: &mut Memo) -> Checked {
    let operands = context.operands(node);
    if operands.is_empty() {
        return Ok(());
    }
    memo.once(Subject::WithoutLocations(node), |_| {
        let is_allowed = context.graph.is(node, Classes::LOCATION);
        ensure!(
            is_allowed || !operands.iter().any(|&operand| context.graph.is(operand, Classes::LOCATION)),
            "only !dbg and !llvm.loop can hold a DILocation"
        );
        Ok(())
    })
}
