//! Declarations and calls of intrinsics.
//!
//! Only those are upgraded that would make modules of different ages clash in a link: the target-independent ones,
//! those of NVVM and AMDGPU, and any whose name lives on with another signature. The others stay plain functions,
//! which LLVM upgrades when it loads our output.

mod amdgpu;
mod debug;
mod generic;
mod memory;
mod nvvm;
mod retyped;

use rayon::prelude::*;

use crate::intrinsics::{Intrinsic, PREFIX};
use crate::ir::{AttributeListId, CallingConvention, Global, GlobalId, LlvmVersion, Module, TypeId};
use crate::version::rewrite::{Declaration, Planner, Rule, rule};

/// When these are mangled anew, LLVM also makes their calls anew, without their attributes and attachments.
const REBUILT_WHEN_MANGLED: &[&str] = &[
    "bitreverse",
    "ctpop",
    "objectsize",
    "arm.neon.vst1",
    "arm.neon.vst2",
    "arm.neon.vst3",
    "arm.neon.vst4",
    "arm.neon.vst2lane",
    "arm.neon.vst3lane",
    "arm.neon.vst4lane",
];

/// Whether a call of `name` with this type is one of an intrinsic of any release, and so needs no declaration.
pub fn is_intrinsic(module: &Module, name: &[u8], function_type: TypeId) -> bool {
    let fits =
        |release| Intrinsic::find_in(release, name).is_some_and(|found| found.overloads(module, function_type).is_ok());
    let has_rule = |old| choose(&mut Planner::new(module, LlvmVersion::CURRENT), old, CallingConvention::C).is_some();
    name.starts_with(PREFIX)
        && (fits(LlvmVersion::CURRENT)
            || Declaration::new(module, name, function_type).is_some_and(has_rule)
            || (LlvmVersion::OLDEST_WRITTEN.0..LlvmVersion::CURRENT.0).map(LlvmVersion).any(fits))
}

fn is_candidate(module: &Module, global: &Global) -> bool {
    global.as_function().is_some() && global.is_declaration() && module.strings[global.name].starts_with(PREFIX)
}

/// Chooses the rules for the declarations that LLVM 22 does not have as they are. The others get its attributes.
pub(super) fn plan(planner: &mut Planner<'_>) {
    let module = planner.module;
    let examine = |&id: &GlobalId| {
        let global = &module.globals[id];
        let convention = global.as_function().filter(|_| is_candidate(module, global))?.calling_convention;
        Some((id, convention, current_attributes(module, global)))
    };
    let declarations: Vec<_> = module.globals.order.par_iter().with_min_len(256).filter_map(examine).collect();
    let mut outdated = Vec::new();
    for (id, convention, attributes) in declarations {
        match attributes {
            Some(attributes) => {
                planner.offer(id);
                planner.set_attributes(id, attributes);
            }
            None => outdated.push((id, convention)),
        }
    }
    for (id, convention) in outdated {
        let declaration = Declaration::new(module, module.name_of(id), module.globals[id].value_type);
        if let Some(rule) = declaration.and_then(|old| choose(planner, old, convention)) {
            planner.retire(id, rule);
        }
    }
}

/// The attributes of a declaration that LLVM 22 has as it is.
fn current_attributes(module: &Module, global: &Global) -> Option<AttributeListId> {
    let name = &module.strings[global.name];
    let intrinsic = Intrinsic::find(name).filter(|intrinsic| !intrinsic.stem().starts_with("dbg."))?;
    let overloads = intrinsic.overloads(module, global.value_type).ok()?;
    intrinsic.is_mangled(module, name, &overloads).then(|| intrinsic.attributes(module, global.value_type))
}

fn choose(planner: &mut Planner<'_>, old: Declaration<'_>, convention: CallingConvention) -> Option<Rule> {
    let special = match old.name.split(|&byte| byte == b'.').next()? {
        b"dbg" => debug::choose(old),
        b"nvvm" => nvvm::choose(planner, old),
        b"amdgcn" => amdgpu::choose(planner, old),
        _ => memory::choose(planner, old).or_else(|| generic::choose(planner, old)),
    };
    special.or_else(|| remangle(planner, old, convention)).or_else(|| retyped::choose(planner, old))
}

/// The rule for a declaration that differs from today's only in the suffixes of its name.
fn remangle(planner: &mut Planner<'_>, old: Declaration<'_>, convention: CallingConvention) -> Option<Rule> {
    let stem = old.intrinsic_in(LlvmVersion::CURRENT)?.stem();
    let callee = planner.successor_of_type(stem, old.ty)?;
    planner.set_calling_convention(callee, convention);
    // Text may leave out the suffixes, but `thread.pointer` never had any.
    if stem == "thread.pointer" || (REBUILT_WHEN_MANGLED.contains(&stem) && old.name != stem.as_bytes()) {
        return rule(move |site| site.replace_by_call(callee, &site.arguments.clone()));
    }
    rule(move |site| site.redirect(callee))
}

/// The rule for an intrinsic that has another stem now, and is otherwise the same.
fn rename(planner: &mut Planner<'_>, old: Declaration<'_>, stem: &str) -> Option<Rule> {
    let callee = planner.successor_of_type(stem, old.ty)?;
    rule(move |site| site.redirect(callee))
}
