//! Target-independent intrinsics that have been renamed, or have gained an argument.

use super::rename;
use crate::ir::{BinaryOp, TypeId, Value};
use crate::version::renamed::RENAMED;
use crate::version::rewrite::{Declaration, Planner, Rule, rule};

/// Each intrinsic that has gained arguments, with the fewest that it had and the types that followed. Their zeros
/// mean what the old form did.
const EXTENDED: &[(&str, usize, &[TypeId])] = &[
    ("ctlz", 1, &[TypeId::I1]),
    ("cttz", 1, &[TypeId::I1]),
    ("objectsize", 2, &[TypeId::I1, TypeId::I1]),
    ("ptr.annotation", 4, &[TypeId::PTR]),
    ("var.annotation", 4, &[TypeId::PTR]),
];

pub(super) fn choose(planner: &mut Planner<'_>, old: Declaration<'_>) -> Option<Rule> {
    if let Some(&(stem, fewest, later)) = EXTENDED.iter().find(|(stem, ..)| old.is(stem)) {
        let missing = later.get(old.parameters.len().checked_sub(fewest)?..).filter(|missing| !missing.is_empty())?;
        return extend(planner, old, stem, missing);
    }
    match old.name {
        b"stackprotectorcheck" => rule(|site| site.remove()),
        b"coro.end" | b"coro.end.async" => coroutine_end(planner, old),
        _ if old.is_any(&["vector.splice", "experimental.vector.splice"]) => splice(planner, old),
        _ if old.is("experimental.vector.extract.last.active") => None,
        _ => {
            let &(_, stem) = RENAMED.iter().find(|(former, _)| old.is(former))?;
            rename(planner, old, stem)
        }
    }
}

/// The rule that calls `stem` with zeros of the `missing` types after the old arguments.
pub(super) fn extend(planner: &mut Planner<'_>, old: Declaration<'_>, stem: &str, missing: &[TypeId]) -> Option<Rule> {
    let callee = planner.successor(stem, old.result, &[old.parameters, missing].concat())?;
    let zeros: Vec<_> = missing.iter().map(|&ty| planner.module.null(ty)).collect();
    rule(move |site| site.replace_by_call(callee, &[&site.arguments[..], &zeros].concat()))
}

/// The result said whether the call was outside the ramp function, which another intrinsic now tells.
fn coroutine_end(planner: &mut Planner<'_>, old: Declaration<'_>) -> Option<Rule> {
    let (module, stem) = (planner.module, str::from_utf8(old.name).ok()?);
    let ty =
        crate::intrinsics::Intrinsic::named(stem)?.function_type(module, &[]).filter(|_| old.result == TypeId::I1)?;
    let lacks_token = stem == "coro.end" && old.parameters.len() == 2;
    let (end, is_in_ramp) = (planner.successor_of_type(stem, ty)?, planner.callee("coro.is_in_ramp", TypeId::I1, &[])?);
    rule(move |site| {
        let token = lacks_token.then(|| site.module.null(TypeId::TOKEN));
        site.call(end, &site.arguments.iter().copied().chain(token).collect::<Vec<_>>());
        if !site.is_result_used() {
            return site.replace(site.module.poison(TypeId::I1));
        }
        let in_ramp = site.call(is_in_ramp, &[]);
        let outside = site.binary(BinaryOp::Xor, in_ramp, site.integer(TypeId::I1, 1));
        site.replace(outside)
    })
}

/// The sign of the offset has become the direction in the name.
fn splice(planner: &mut Planner<'_>, old: Declaration<'_>) -> Option<Rule> {
    if old.is_any(&["vector.splice.left", "vector.splice.right"]) {
        return None;
    }
    let (left, right) =
        (planner.callee_of_type("vector.splice.left", old.ty)?, planner.callee_of_type("vector.splice.right", old.ty)?);
    rule(move |site| {
        let offset = site.module.as_i64(site.arguments[2])?;
        let arguments: [Value; 3] = [site.arguments[0], site.arguments[1], site.integer(TypeId::I32, offset.abs())];
        let call = site.call(if offset < 0 { right } else { left }, &arguments);
        site.replace(call)
    })
}
