//! The verifier: the rules of LLVM IR that a module can break although it could be read.
//!
//! What many instructions share (types, attribute sets, callees, constants and metadata nodes) is looked at once, into
//! the tables of a `Context`. Globals and runs of nodes are then checked in parallel. A check stops at its first
//! problem, and the checks of different things do not depend on each other, so every faulty thing is listed.

/// Fails a check with a formatted message unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($($format)*);
        }
    };
}

mod aliases;
mod attachments;
mod attributes;
mod body;
mod chains;
mod constants;
mod context;
mod debug_info;
mod functions;
mod globals;
mod intrinsics;
mod named_metadata;
mod report;
mod types;

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::ir::{DataLayout, Module};
use crate::transform::strip_debug_info;
use crate::{Error, Result};
use context::Context;
use report::Report;

/// The outcome of one check.
type Checked = Result<()>;

/// How many globals a thread takes at a time.
const GLOBALS_PER_TASK: usize = 32;

/// What is wrong with a module, in the order of the module.
#[derive(Debug, Default)]
pub struct Problems {
    /// Problems that make the module invalid.
    pub errors: Vec<Error>,
    /// Problems that dropping the debug info would cure.
    pub debug_info: Vec<Error>,
}

/// Checks a module. Function bodies that are still deferred are left out.
pub fn verify(module: &Module) -> Problems {
    let context = match DataLayout::parse(&module.data_layout) {
        Ok(layout) => Context::new(module, layout),
        Err(error) => return Problems { errors: vec![error.in_file(&module.name)], debug_info: Vec::new() },
    };
    let (mut report, nodes) = rayon::join(|| check_globals(&context), || debug_info::check_nodes(&context));
    aliases::check_cycles(&context, &mut report);
    globals::check_comdats(&context, &mut report);
    intrinsics::check_declarations(&context, &mut report);
    named_metadata::check(&context, &mut report);
    debug_info::check_ownership(&context, &mut report);
    report.append(nodes);
    report.explain(&context)
}

/// Checks a module as loading it in LLVM would: invalid debug info is dropped with a warning, and the rest are errors.
pub fn check(module: &mut Module) -> Result<(), Vec<Error>> {
    let mut problems = verify(module);
    if problems.errors.is_empty() && !problems.debug_info.is_empty() {
        drop_debug_info(module, problems.debug_info);
        // Other metadata may keep a faulty node alive.
        problems = verify(module);
    }
    problems.errors.append(&mut problems.debug_info);
    if problems.errors.is_empty() { Ok(()) } else { Err(problems.errors) }
}

/// Drops a module's debug info, with a warning, if it is invalid. Returns whether it was.
pub fn drop_invalid_debug_info(module: &mut Module) -> bool {
    let problems = verify(module).debug_info;
    let is_invalid = !problems.is_empty();
    if is_invalid {
        drop_debug_info(module, problems);
    }
    is_invalid
}

fn drop_debug_info(module: &mut Module, problems: Vec<Error>) {
    strip_debug_info(module);
    module.warnings.extend(problems);
    module.warnings.push(Error::new("ignoring invalid debug info").in_file(&module.name));
}

fn check_globals(context: &Context<'_>) -> Report {
    let idle = Mutex::new(Vec::<body::Scratch>::new());
    let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
    let tasks = context.module.globals.order.par_chunks(GLOBALS_PER_TASK).with_max_len(1).map(|ids| {
        let (mut report, mut scratch) = (Report::default(), idle().pop().unwrap_or_default());
        for &id in ids {
            globals::check(context, id, scratch.memo(), &mut report);
            body::check(context, id, &mut scratch, &mut report);
        }
        idle().push(scratch);
        report
    });
    tasks.reduce(Report::default, |mut earlier, later| {
        earlier.append(later);
        earlier
    })
}
