//! Intrinsics that a release has in another form, or not at all.

mod arithmetic;
mod floats;
mod signatures;

use hashbrown::HashMap;

use super::refusal;
use crate::Result;
use crate::intrinsics::{Intrinsic, PREFIX};
use crate::ir::{GlobalId, LlvmVersion, Module, Value};
use crate::text::print::name;
use crate::version::rewrite::{Declaration, Planner, Rule, convertible, retyped_call, rule};
use crate::version::{nvvm, renamed};

/// The declarations that there is no rule for, each with the first release that has it.
#[derive(Default)]
pub(super) struct Missing(HashMap<GlobalId, LlvmVersion>);

impl Missing {
    /// Refuses a call of one. An older LLVM would verify it, and then fail to compile it.
    #[inline]
    pub fn check(&self, module: &Module, version: LlvmVersion, callee: Value) -> Result<()> {
        match callee.as_global().filter(|_| !self.0.is_empty()).and_then(|id| self.0.get_key_value(&id)) {
            Some((&id, &since)) => {
                Err(refusal(version, format_args!("the intrinsic {}", name('@', module.name_of(id))), since))
            }
            None => Ok(()),
        }
    }
}

pub(super) fn plan(planner: &mut Planner<'_>) -> Missing {
    let (module, version) = (planner.module, planner.release);
    let (mut unfit, mut missing) = (Vec::new(), Missing::default());
    for (id, global, _) in module.globals.functions().filter(|(_, global, _)| global.is_declaration()) {
        let name = &module.strings[global.name];
        let Some(declaration) = Declaration::new(module, name, global.value_type).filter(|_| name.starts_with(PREFIX))
        else {
            continue;
        };
        let fits = |release| {
            let intrinsic = Intrinsic::find_in(release, name)?;
            intrinsic
                .is_mangled(module, name, &intrinsic.overloads(module, global.value_type).ok()?)
                .then_some(intrinsic)
        };
        let mut later = (version.0..=LlvmVersion::CURRENT.0).map(LlvmVersion);
        match later.find_map(|release| Some((release, fits(release)?))) {
            Some((since, _)) if since == version => planner.offer(id),
            Some((since, intrinsic)) => unfit.push((id, declaration, intrinsic.stem(), since)),
            // LLVM upgrades those that it had before, when it loads the module.
            None if (LlvmVersion::OLDEST_WRITTEN.0..version.0).any(|release| fits(LlvmVersion(release)).is_some()) => {}
            None if module.release() > Some(LlvmVersion::CURRENT) => {
                unfit.push((id, declaration, "", LlvmVersion(LlvmVersion::CURRENT.0 + 1)))
            }
            // One whose type is wrong does no harm in LLVM 22 as long as it is unused, but older ones stumble over it.
            None => planner.remove_if_unused(id),
        }
    }
    for (id, declaration, stem, since) in unfit {
        let mut choosers = [rename, signatures::choose, arithmetic::choose, floats::choose, retype].into_iter();
        match choosers.find_map(|choose| choose(planner, declaration, stem)) {
            Some(rule) => planner.retire(id, rule),
            None => {
                planner.remove_if_unused(id);
                missing.0.insert(id, since);
            }
        }
    }
    missing
}

/// The stems that `stem` has had, itself first.
fn former_stems(stem: &str) -> impl Iterator<Item = &str> {
    let rows = renamed::RENAMED.iter().chain(nvvm::SUCCESSORS);
    [stem].into_iter().chain(rows.filter(move |row| row.1 == stem).map(|row| row.0))
}

/// The rule for an intrinsic that the release spells in another way.
fn rename(planner: &mut Planner<'_>, new: Declaration<'_>, stem: &str) -> Option<Rule> {
    let callee = former_stems(stem).find_map(|stem| planner.callee_of_type(stem, new.ty))?;
    rule(move |site| site.redirect(callee))
}

/// The rule for an intrinsic in whose signature the same bits had other types.
fn retype(planner: &mut Planner<'_>, new: Declaration<'_>, stem: &str) -> Option<Rule> {
    let module = planner.module;
    let ty = Intrinsic::named_in(planner.release, stem)?
        .nearest_type(module, new.ty)
        .filter(|&ty| convertible(module, new.ty, ty))?;
    let callee = planner.callee_of_type(stem, ty)?;
    rule(move |site| {
        let (_, result) = retyped_call(site, callee, &site.arguments.clone())?;
        site.replace_keeping_name(result)
    })
}
