//! Profile data: branch weights, value profiles, entry counts and allocation contexts.

use crate::bail;
use crate::ir::metadata::Metadata;
use crate::ir::{CallForm, InstructionId, Op};
use crate::verify::Checked;
use crate::verify::body::Checker;
use crate::verify::context::Context;

/// The kinds of value profile. Those before this one are of calls: their targets and their sizes.
const VTABLE_PROFILE: u64 = 2;

/// The kind of a profile and its data.
fn split<'a>(context: &Context<'a>, node: Metadata) -> crate::Result<(&'a [u8], &'a [Metadata])> {
    let (kind, data) = match context.operands(node) {
        [kind, data @ ..] if !data.is_empty() => (context.string(*kind), data),
        _ => (None, &[][..]),
    };
    let Some(kind) = kind else { bail!("the node must hold a string that names the kind of profile, and then data") };
    ensure!(
        kind != b"unknown" || matches!(*data, [pass] if context.string(pass).is_some_and(|name| !name.is_empty())),
        "an \"unknown\" profile must hold one string, which names the pass that made it"
    );
    Ok((kind, data))
}

pub(super) fn check_on_function(context: &Context<'_>, node: Metadata) -> Checked {
    match split(context, node)? {
        (b"unknown", _) => Ok(()),
        (b"function_entry_count" | b"synthetic_function_entry_count", [count, ..]) if count.as_constant().is_some() => {
            Ok(())
        }
        _ => bail!("the profile of a function must be \"function_entry_count\" or its synthetic form, with a count"),
    }
}

pub(super) fn check_on_instruction(checker: &Checker<'_>, id: InstructionId, node: Metadata) -> Checked {
    let (context, op) = (checker.context, checker.body[id].op);
    let successors = || checker.flow.successors(checker.flow.block_of(id)).len();
    let weight_counts = match op {
        Op::Call(call) if call.form == CallForm::Call => Some(1..=1),
        Op::Call(call) if call.form == CallForm::Invoke => Some(1..=2),
        Op::Br | Op::Switch | Op::IndirectBr | Op::Call(_) => Some(successors()..=successors()),
        Op::Select => Some(2..=2),
        _ => None,
    };
    match (split(context, node)?, weight_counts) {
        ((b"unknown" | b"branch_weights", _), None) => bail!("a {} has no branches to weigh", op.keyword()),
        ((b"unknown", _), _) => {}
        ((b"branch_weights", data), Some(counts)) => {
            // A string may say where the weights come from.
            let weights = &data[usize::from(data.len() > 1 && data[0].as_string().is_some())..];
            ensure!(counts.contains(&weights.len()), "expected {} weights, and found {}", counts.end(), weights.len());
            ensure!(weights.iter().all(|&weight| context.integer(weight).is_some()), "the weights must be integers");
        }
        ((b"VP", data), _) => {
            let kind = context.number(data[0]).filter(|&kind| kind <= VTABLE_PROFILE);
            ensure!(
                kind.is_some() && data.len() >= 4 && data.len().is_multiple_of(2),
                "a value profile must hold a kind from 0 to 2, a total, and pairs of a value and a count"
            );
            ensure!(kind == Some(VTABLE_PROFILE) || matches!(op, Op::Call(_)), "this value profile is only for calls");
        }
        _ => bail!("the profile of an instruction must be \"branch_weights\", \"VP\" or \"unknown\""),
    }
    Ok(())
}

pub(super) fn check_call_stack(context: &Context<'_>, stack: Metadata) -> Checked {
    let frames = context.operands(stack);
    ensure!(
        !frames.is_empty() && frames.iter().all(|&frame| context.integer(frame).is_some()),
        "a call stack must hold an integer for each frame, and at least one"
    );
    Ok(())
}

pub(super) fn check_allocation_profile(context: &Context<'_>, node: Metadata) -> Checked {
    ensure!(!context.operands(node).is_empty(), "the node cannot be empty");
    for &block in context.operands(node) {
        let (stack, sizes) = match context.operands(block) {
            [stack, behaviour, sizes @ ..] if behaviour.as_string().is_some() => (*stack, sizes),
            _ => bail!("each entry must start with a call stack and a string"),
        };
        check_call_stack(context, stack)?;
        let is_size = |&size: &Metadata| {
            let pair = context.operands(size);
            pair.len() == 2 && pair.iter().all(|&it| context.integer(it).is_some())
        };
        ensure!(sizes.iter().all(is_size), "after its string, an entry can only hold pairs of integers");
    }
    Ok(())
}
