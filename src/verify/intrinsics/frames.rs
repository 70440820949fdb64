//! The intrinsics that reach into stack frames.

use hashbrown::HashMap;

use super::Rule;
use crate::bail;
use crate::ir::{AttributeIndex, AttributeKind, BlockId, GlobalId, InstructionId, Op};
use crate::verify::Checked;
use crate::verify::body::CallSite;
use crate::verify::context::Context;

const SETUP: &str = "call.preallocated.setup";

pub(super) fn rule(stem: &str) -> Option<Rule> {
    Some(match stem {
        "va_start" => |site| {
            ensure!(site.checker.vararg, "the function has no variable arguments");
            Ok(())
        },
        "stackprotector" => |site| {
            let slot = site.checker.op_of(site.strip_casts(site.arguments[1]));
            ensure!(matches!(slot, Some(Op::Alloca { .. })), "argument 2 must be an alloca");
            Ok(())
        },
        "get.dynamic.area.offset" => |site| {
            let bits = site.context.layout.pointer(site.context.layout.alloca_address_space).bits;
            ensure!(
                site.types().integer_bits(site.result) == Some(bits),
                "the result must be i{bits}, as a stack address is"
            );
            Ok(())
        },
        "localescape" => escape,
        "localrecover" => recover,
        SETUP => preallocation,
        "call.preallocated.teardown" => check_setup_token,
        "call.preallocated.arg" => |site| {
            let has_type = site.attribute(AttributeIndex::Function, AttributeKind::Preallocated).is_some();
            ensure!(has_type, "the call needs the attribute preallocated");
            check_setup_token(site)
        },
        "callbr.landingpad" => indirect_destination,
        _ => return None,
    })
}

fn escape(site: &CallSite<'_>) -> Checked {
    let checker = site.checker;
    let is_in_entry = |id| checker.flow.block_of(id).index() == 0;
    ensure!(is_in_entry(site.id), "the call must be in the entry block");
    let mut earlier = (0..site.id.index()).rev().filter_map(|position| checker.call_site(InstructionId::new(position)));
    ensure!(earlier.all(|other| other.stem() != site.stem()), "a function can call it only once");
    let is_static_alloca = |id: InstructionId| {
        let alloca = &checker.body[id];
        matches!(alloca.op, Op::Alloca { inalloca: false, .. })
            && is_in_entry(id)
            && checker.body.operands(alloca).iter().all(|&count| site.context.is_integer(count))
    };
    for (index, &argument) in site.arguments.iter().enumerate() {
        ensure!(
            (site.types().address_space(site.argument_type(index)).is_some() && checker.module.is_null(argument))
                || site.strip_casts(argument).as_instruction().is_some_and(is_static_alloca),
            "argument {} must be null, or an alloca of a constant size in the entry block",
            index + 1
        );
    }
    Ok(())
}

fn recover(site: &CallSite<'_>) -> Checked {
    let context = site.context;
    let is_defined = |&id: &GlobalId| {
        let global = &context.module.globals[id];
        global.as_function().is_some() && !global.is_declaration()
    };
    let Some(parent) = site.strip_casts(site.arguments[0]).as_global().filter(is_defined) else {
        bail!("argument 1 must be a function that this module defines");
    };
    let count = context.escaped_counts.get_or_init(|| escaped_counts(context)).get(&parent).copied().unwrap_or(0);
    ensure!(
        site.number(2)? < count as u64 || context.module.globals[parent].body().is_none(),
        "the index must be below {count}, the number of allocas that the function passes to llvm.localescape"
    );
    Ok(())
}

fn escaped_counts(context: &Context<'_>) -> HashMap<GlobalId, usize> {
    let count_in = |body: &crate::ir::Body| {
        let entry = &body.instructions[..*body.block_ends.first()? as usize];
        let mut calls = entry.iter().filter(|it| matches!(it.op, Op::Call(_))).map(|call| body.call_operands(call));
        let escape = calls.find(|call| context.intrinsic(call.callee).is_some_and(|it| it.stem() == "localescape"))?;
        Some(escape.arguments.len())
    };
    context.module.globals.iter().filter_map(|(id, global)| Some((id, count_in(global.body()?)?))).collect()
}

fn check_setup_token(site: &CallSite<'_>) -> Checked {
    ensure!(site.checker.intrinsic_call(site.arguments[0], SETUP).is_some(), "the token must come from llvm.{SETUP}");
    Ok(())
}

fn preallocation(site: &CallSite<'_>) -> Checked {
    let (count, mut has_call) = (site.number(0)?, false);
    for user in site.checker.users(site.id) {
        let Some(user) = site.checker.call_site(user) else { bail!("only calls can use the token") };
        match user.stem() {
            "call.preallocated.teardown" => {}
            "call.preallocated.arg" => {
                ensure!(user.number(1)? < count, "llvm.call.preallocated.arg must ask for an index below {count}");
            }
            _ => {
                ensure!(!std::mem::replace(&mut has_call, true), "only one call can take the arguments");
                let is_preallocated = |&index: &usize| user.has_attribute(index, AttributeKind::Preallocated);
                let found = (0..user.arguments.len()).filter(is_preallocated).count();
                ensure!(
                    found > 0 && found as u64 == count,
                    "{count} arguments are set up, and the call that uses the token has {found} preallocated ones"
                );
                ensure!(
                    user.bundle(b"preallocated") == Some(&[site.id.into()]),
                    "the call that takes the arguments must have the token in its \"preallocated\" bundle"
                );
            }
        }
    }
    Ok(())
}

fn indirect_destination(site: &CallSite<'_>) -> Checked {
    let checker = site.checker;
    let block: BlockId = checker.flow.block_of(site.id);
    let source = checker.flow.unique_predecessor(block).map(|source| checker.terminator_of(source));
    let branch =
        source.filter(|&source| site.arguments[0] == source.into()).and_then(|source| checker.call_site(source));
    ensure!(
        branch.is_some_and(|branch| {
            branch.call.form == crate::ir::CallForm::CallBr && branch.operands.destinations[1..].contains(&block.into())
        }),
        "the argument must be the only callbr that leads here, and have this block as an indirect destination"
    );
    ensure!(site.id.index() == checker.body.block_range(block).start, "the call must come first in its block");
    Ok(())
}
