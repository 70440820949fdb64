//! Objective-C's intrinsics, which become calls and so have to say which funclet they are in.

use crate::Error;
use crate::ir::{BlockId, InstructionId, Op};
use crate::verify::attributes::is_one_of;
use crate::verify::body::Checker;
use crate::verify::report::Report;

/// The personalities whose handlers are scopes of their own.
const SCOPED_PERSONALITIES: &[&str] = &[
    "ProcessCLRException",
    "__C_specific_handler",
    "__CxxFrameHandler3",
    "__gxx_wasm_personality_v0",
    "_except_handler3",
    "_except_handler4",
];

/// Whether the intrinsic with this stem ends up as a call of the runtime.
pub(in crate::verify) fn may_become_call(stem: &str) -> bool {
    stem.strip_prefix("objc.").is_some_and(|name| !name.starts_with("arc.") && !name.starts_with("clang.arc."))
}

pub(in crate::verify) fn check_funclet_bundles(checker: &Checker<'_>, report: &mut Report) {
    let (module, body) = (checker.module, checker.body);
    let personality =
        checker.function.personality.and_then(|it| checker.context.global(module.strip_pointer_casts(it)));
    if !personality.is_some_and(|personality| is_one_of(&module.strings[personality.name], SCOPED_PERSONALITIES)) {
        return;
    }
    let head = |block: BlockId| body[checker.head_of(block)].op;
    let starts_funclet = |&block: &BlockId| {
        matches!(head(block), Op::CleanupPad | Op::CatchPad) && checker.flow.predecessors(block).len() > 0
    };
    let mut pending: Vec<_> = body.blocks().filter(starts_funclet).collect();
    let mut is_in_funclet = vec![false; checker.flow.block_count()];
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut is_in_funclet[block.index()], true) {
            continue;
        }
        let terminator = body.terminator(block);
        let returns_to_function = terminator.op == Op::CatchRet && {
            let outer = checker.parent_pad(body.operands(terminator)[0]).and_then(|switch| checker.parent_pad(switch));
            outer.is_none_or(|outer| outer.is_constant())
        };
        if !returns_to_function {
            pending.extend(checker.flow.successors(block).filter(|&next| !head(next).is_exception_pad()));
        }
        for site in body.block_range(block).filter_map(|position| checker.call_site(InstructionId::new(position))) {
            if may_become_call(site.stem()) && site.bundle(b"funclet").is_none() {
                let problem = "in a funclet, this intrinsic needs a \"funclet\" bundle, since it becomes a call";
                report.error(checker.site(site.id), Err(Error::new(problem)));
            }
        }
    }
}
