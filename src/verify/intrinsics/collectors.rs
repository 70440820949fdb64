//! The intrinsics for garbage collectors: roots, barriers, statepoints and patch points.

use super::Rule;
use crate::ir::attribute_values::memory;
use crate::ir::{Attribute, AttributeIndex, AttributeKind, CallForm, CallingConvention, ConstantKind, Op, TypeId};
use crate::verify::Checked;
use crate::verify::body::CallSite;
use crate::verify::context::Context;
use crate::{Result, bail};

const STATEPOINT: &str = "experimental.gc.statepoint";
const RESULT: &str = "experimental.gc.result";
const RELOCATE: &str = "experimental.gc.relocate";

/// The positions of a statepoint's arguments.
const PATCH_BYTES: usize = 1;
const TARGET: usize = 2;
const ARGUMENT_COUNT: usize = 3;
const FLAGS: usize = 4;
const FIRST_ARGUMENT: usize = 5;

/// The collectors that manage only pointers in address space 1.
const COLLECTORS_OF_SPACE_ONE: [&[u8]; 2] = [b"statepoint-example", b"coreclr"];

pub(super) fn rule(stem: &str) -> Option<Rule> {
    Some(match stem {
        "gcroot" => root,
        "gcread" | "gcwrite" => check_has_collector,
        STATEPOINT => statepoint,
        RESULT => result,
        RELOCATE => relocate,
        "experimental.patchpoint" => |site| {
            ensure!(
                site.call.calling_convention != CallingConvention::ANY_REG || !site.types().is_aggregate(site.result),
                "with anyregcc, the result must fit a register"
            );
            Ok(())
        },
        _ => return None,
    })
}

pub(super) fn check_declaration(context: &Context<'_>, stem: &str, ty: TypeId) -> Checked {
    let types = &context.module.types;
    let is_pointer = |ty| types.address_space(ty).is_some();
    let fits = match (stem, types.get(ty).parts) {
        ("experimental.gc.get.pointer.base", &[base, derived]) => is_pointer(base) && base == derived,
        ("experimental.gc.get.pointer.offset", &[offset, it]) => is_pointer(it) && types.integer_bits(offset).is_some(),
        ("experimental.gc.get.pointer.base" | "experimental.gc.get.pointer.offset", _) => false,
        _ => true,
    };
    ensure!(fits, "llvm.{stem} must take one pointer, and return a base of the same type or an integer offset");
    Ok(())
}

fn check_has_collector(site: &CallSite<'_>) -> Checked {
    ensure!(!site.checker.function.gc.is_empty(), "the function must name a garbage collector with gc \"...\"");
    Ok(())
}

fn root(site: &CallSite<'_>) -> Checked {
    let Some(Op::Alloca { allocated_type, .. }) = site.checker.op_of(site.strip_casts(site.arguments[0])) else {
        bail!("argument 1 must be an alloca");
    };
    ensure!(site.arguments[1].is_constant(), "argument 2 must be a constant");
    ensure!(
        site.types().address_space(allocated_type).is_some() || !site.context.module.is_null(site.arguments[1]),
        "a root that is no pointer needs metadata in argument 2"
    );
    check_has_collector(site)
}

fn statepoint(site: &CallSite<'_>) -> Checked {
    check_has_collector(site)?;
    if let Some(Attribute::Integer(_, effects)) = site.attribute(AttributeIndex::Function, AttributeKind::Memory) {
        let accesses =
            || (0..memory::LOCATIONS.len()).map(|location| memory::ACCESSES[memory::access(effects, location)]);
        ensure!(
            accesses().any(|access| access.ends_with("write")) && accesses().skip(1).any(|access| access != "none"),
            "a statepoint must be allowed to write memory, and to reach more than its arguments"
        );
    }
    ensure!(site.signed(PATCH_BYTES)? >= 0, "the number of bytes to patch cannot be negative");
    site.check_limits(FLAGS, &[3])?;
    let Some((result, parameters, vararg)) = site.types().signature(site.element_type(TARGET)?) else {
        bail!("the elementtype of the target must be a function type");
    };
    let count = site.number(ARGUMENT_COUNT)? as usize;
    ensure!(!vararg || result == TypeId::VOID, "a variadic target must return void");
    ensure!(
        count == parameters.len() || (vararg && count > parameters.len()),
        "the target has {} parameters, and argument 4 says {count}",
        parameters.len()
    );
    let is_zero = |index| site.number(index).is_ok_and(|number| number == 0);
    ensure!(
        site.arguments.len().checked_sub(FIRST_ARGUMENT + 2) == Some(count)
            && is_zero(FIRST_ARGUMENT + count)
            && is_zero(FIRST_ARGUMENT + count + 1),
        "the {count} arguments for the target must be followed by two zeros, and nothing else"
    );
    for (index, &parameter) in (FIRST_ARGUMENT..).zip(parameters) {
        ensure!(site.argument_type(index) == parameter, "argument {} does not fit the target's type", index + 1);
        ensure!(!(vararg && site.has_attribute(index, AttributeKind::StructRet)), "a variadic target cannot take sret");
    }
    for user in site.checker.users(site.id) {
        ensure!(
            site.checker.call_site(user).is_some_and(|user| {
                matches!(user.stem(), RESULT | RELOCATE) && user.arguments.first() == Some(&site.id.into())
            }),
            "only gc.result and gc.relocate can use the token"
        );
    }
    Ok(())
}

fn result(site: &CallSite<'_>) -> Checked {
    check_has_collector(site)?;
    if site.context.module.is_undefined(site.arguments[0]) {
        return Ok(());
    }
    let Some(statepoint) = site.checker.intrinsic_call(site.arguments[0], STATEPOINT) else {
        bail!("the token must come from a statepoint");
    };
    let target = statepoint.element_type(TARGET).ok().and_then(|ty| site.types().signature(ty));
    ensure!(
        target.is_none_or(|(result, ..)| result == site.result),
        "the result must have the type that the target returns"
    );
    Ok(())
}

/// The statepoint that a `gc.relocate` belongs to, unless its token is undefined.
fn statepoint_of<'a>(site: &CallSite<'a>) -> Result<Option<CallSite<'a>>> {
    let (checker, mut token) = (site.checker, site.arguments[0]);
    if matches!(site.context.constant_kind(token), Some(ConstantKind::Undef | ConstantKind::Poison)) {
        return Ok(None);
    }
    if let Some(pad) = token.as_instruction().filter(|&id| matches!(checker.body[id].op, Op::LandingPad { .. })) {
        let source = checker.flow.unique_predecessor(checker.flow.block_of(pad));
        let Some(source) = source else { bail!("the landingpad must belong to one statepoint") };
        token = checker.terminator_of(source).into();
    }
    let statepoint = checker.intrinsic_call(token, STATEPOINT).filter(|found| found.call.form != CallForm::CallBr);
    ensure!(statepoint.is_some(), "the token must come from a statepoint, or from its landingpad");
    Ok(statepoint)
}

fn relocate(site: &CallSite<'_>) -> Checked {
    let types = site.types();
    let Some(space) = types.address_space(types.scalar(site.result)) else {
        bail!("the result must be a pointer or a vector of them");
    };
    let Some(statepoint) = statepoint_of(site)? else { return Ok(()) };
    let live = statepoint.bundle(b"gc-live").unwrap_or(statepoint.arguments);
    let (Some(&base), Some(&derived)) = (live.get(site.number(1)? as usize), live.get(site.number(2)? as usize)) else {
        bail!("the indices must be below {}, the number of live values", live.len());
    };
    let derived = site.checker.type_of(derived);
    ensure!(
        types.is_pointer_like(site.checker.type_of(base))
            && types.address_space(types.scalar(derived)) == Some(space)
            && types.lanes(derived).is_some() == types.lanes(site.result).is_some(),
        "the live values must be pointers, and the derived one must have the result's shape and address space"
    );
    check_has_collector(site)?;
    let collector = &site.context.module.strings[site.checker.function.gc];
    let is_managed = |ty| types.address_space(types.scalar(ty)) == Some(1);
    ensure!(
        !COLLECTORS_OF_SPACE_ONE.contains(&collector)
            || (is_managed(derived) && is_managed(site.checker.type_of(base))),
        "this collector manages only pointers in addrspace(1)"
    );
    Ok(())
}
