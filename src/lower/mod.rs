//! Rewriting a module so that an older LLVM can read it.
//!
//! What the older release can say in another way is rewritten, what is only a hint is dropped and counted, and all
//! else is refused. The writer and the printer then only have to choose record layouts and spellings.

mod attributes;
mod constants;
mod data_layout;
mod debug_info;
mod debug_records;
mod globals;
mod instructions;
mod intrinsics;
mod newer;
mod nvvm;
mod support;
mod typed_pointers;

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::ir::{GlobalId, LlvmVersion, Module};
use crate::version::Feature;
use crate::version::rewrite::Planner;
use crate::{Error, ErrorKind, Result};

/// How many hints of each kind were dropped.
pub type Dropped = BTreeMap<String, usize>;

/// Counts dropped hints by the name of their kind and their keyword, without building a string for each.
#[derive(Default)]
struct Tally(Vec<(&'static str, &'static str, usize)>);

impl Tally {
    fn add(&mut self, kind: &'static str, keyword: &'static str) {
        self.add_many(kind, keyword, 1);
    }

    fn add_many(&mut self, kind: &'static str, keyword: &'static str, count: usize) {
        match self.0.iter_mut().find(|row| (row.0, row.1) == (kind, keyword)) {
            Some(row) => row.2 += count,
            None => self.0.push((kind, keyword, count)),
        }
    }

    fn absorb(&mut self, other: &Tally) {
        other.0.iter().for_each(|&(kind, keyword, count)| self.add_many(kind, keyword, count));
    }
}

/// The error for something that `version` lacks.
#[cold]
fn refusal(version: LlvmVersion, what: impl Display, since: LlvmVersion) -> Error {
    Error::new(format!("{version} does not have {what}; the first that does is {since}"))
        .of_kind(ErrorKind::NeedsRelease(since))
}

/// Fails unless `version` has what came with the release `since`.
#[inline]
fn require(version: LlvmVersion, what: impl Display, since: LlvmVersion) -> Result<()> {
    if version < since { Err(refusal(version, what, since)) } else { Ok(()) }
}

#[cold]
fn in_global(module: &Module, id: GlobalId, error: Error) -> Error {
    error.context(format_args!("in {}", crate::text::print::name('@', module.name_of(id))))
}

/// Rewrites a module whose bodies are loaded for `version`. If it fails, the module is left half rewritten.
pub fn lower(module: &mut Module, version: LlvmVersion) -> Result<Dropped> {
    let mut tally = rewrite(module, version)?;
    constants::lower(module, version, &mut tally);
    debug_info::lower(module, version, &mut tally);
    if !version.has(Feature::OpaquePointers) {
        typed_pointers::lower(module, version)?;
    }
    module.drop_outdated_summary();
    module.check_size()?;
    let rows = tally.0.into_iter().filter(|row| row.2 > 0);
    Ok(rows.map(|(kind, keyword, count)| (format!("{kind} {keyword}").trim_end().to_owned(), count)).collect())
}

/// Finds out whether a module can be [lowered](lower), which uses it up.
pub(crate) fn check(module: &mut Module, version: LlvmVersion) -> Result<()> {
    // Debug info is never a reason to refuse.
    crate::transform::strip_debug_info(module);
    rewrite(module, version).map(drop)
}

/// The steps that may refuse. Of several refusals in bodies, the one that needs the latest release is reported.
fn rewrite(module: &mut Module, version: LlvmVersion) -> Result<Tally> {
    let mut tally = Tally::default();
    newer::lower(module, &mut tally);
    let misfits = data_layout::lower(module, version)?;
    nvvm::annotate(module, version);
    nvvm::state_ir_version(module, version);

    let mut planner = Planner::new(module, version);
    let missing = intrinsics::plan(&mut planner);
    let records = debug_records::Lowering::new(&mut planner);
    let instructions = instructions::Lowering::new(&mut planner, missing);
    let rewriter = planner.finish().commit(module);

    let (support, attributes) =
        (support::Support::new(module, version, misfits), attributes::Lowering::new(module, version));
    globals::lower(module, &support, &attributes, &mut tally)?;
    let results = module.update_bodies(|module, id, body| {
        let mut lower = || {
            let mut tally = Tally::default();
            rewriter.rewrite(module, body)?;
            support.check_body(module, body)?;
            let mut edits = crate::ir::Edits::new(body);
            records.lower(module, body, &mut edits, &mut tally);
            instructions.lower(module, id, body, &mut edits, &mut tally)?;
            edits.apply(body);
            attributes.lower_calls(body, &mut tally).map(|()| tally)
        };
        lower().map_err(|error| in_global(module, id, error))
    });
    let needed = |error: &Error| if let ErrorKind::NeedsRelease(since) = error.kind() { Some(since) } else { None };
    let errors = results.into_iter().filter_map(|result| result.map(|found| tally.absorb(&found)).err());
    match errors.min_by_key(|error| std::cmp::Reverse(needed(error))) {
        Some(error) => Err(error),
        None => rewriter.finish(module).map(|()| tally),
    }
}
