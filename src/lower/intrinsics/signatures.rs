//! Intrinsics whose arguments have changed, and those that are only hints.

use crate::ir::{Attribute, AttributeIndex, AttributeKind, AttributeListId, BinaryOp, CastOp, Op, TypeId, Value};
use crate::version::nvvm::BARRIER_REDUCTIONS;
use crate::version::rewrite::{Declaration, Planner, Rule, retyped_call, rule};

pub(super) fn choose(planner: &mut Planner<'_>, new: Declaration<'_>, stem: &str) -> Option<Rule> {
    match stem {
        "lifetime.start" | "lifetime.end" => {
            let callee = planner.callee(stem, new.result, &[TypeId::I64, *new.parameters.first()?])?;
            rule(move |site| {
                site.retarget(callee, &[site.integer(TypeId::I64, -1), site.arguments[0]], AttributeListId::EMPTY)
            })
        }
        "masked.load" | "masked.gather" => masked(planner, new, stem, 0),
        "masked.store" | "masked.scatter" => masked(planner, new, stem, 1),
        "objectsize" | "ptr.annotation" | "var.annotation" => shorten(planner, new, stem, new.parameters.len() - 1),
        "memcpy.inline" => shorten(planner, new, "memcpy", new.parameters.len()),
        "memset.inline" => shorten(planner, new, "memset", new.parameters.len()),
        "ubsantrap" => shorten(planner, new, "trap", 0),
        "coro.end" | "coro.end.async" => coroutine_end(planner, new, stem),
        "vector.splice.left" | "vector.splice.right" => splice(planner, new, stem.ends_with("right")),
        "threadlocal.address" | "expect.with.probability" | "arithmetic.fence" => {
            rule(|site| site.replace(site.arguments[0]))
        }
        "is.constant" => rule(|site| site.replace(site.integer(TypeId::I1, 0))),
        "allow.runtime.check" | "allow.ubsan.check" => rule(|site| site.replace(site.integer(TypeId::I1, 1))),
        "experimental.noalias.scope.decl" | "fake.use" | "pseudoprobe" => rule(|site| site.remove()),
        "ptrmask" if planner.module.types.lanes(new.result).is_none() => rule(|site| {
            // An offset from the pointer keeps what it points into.
            let (pointer, mask) = (site.arguments[0], site.arguments[1]);
            let address = site.cast(CastOp::PtrToInt, pointer, site.type_of(mask));
            let masked = site.binary(BinaryOp::And, address, mask);
            let offset = site.binary(BinaryOp::Sub, masked, address);
            let result = site.emit(Op::GetElementPtr { source_type: TypeId::I8 }, site.ty, &[pointer, offset]);
            site.replace_keeping_name(result)
        }),
        _ => barrier_reduction(planner, stem),
    }
}

/// The rule that calls `stem` with the first `count` arguments.
fn shorten(planner: &mut Planner<'_>, new: Declaration<'_>, stem: &str, count: usize) -> Option<Rule> {
    let callee = planner.callee(stem, new.result, &new.parameters[..count])?;
    rule(move |site| {
        let sets = site.module.attributes.sets(site.call.attributes);
        let attributes =
            site.module.attributes.add_list(&sets[..sets.len().min(AttributeIndex::Parameter(count).position())]);
        site.retarget(callee, &site.arguments.clone()[..count], attributes)
    })
}

/// The alignment was an argument after the pointer.
fn masked(planner: &mut Planner<'_>, new: Declaration<'_>, stem: &str, pointer: usize) -> Option<Rule> {
    let mut parameters = new.parameters.to_vec();
    parameters.insert(pointer + 1, TypeId::I32);
    let callee = planner.callee(stem, new.result, &parameters)?;
    rule(move |site| {
        let attributes = &site.module.attributes;
        let align = match attributes
            .find(attributes.set_at(site.call.attributes, AttributeIndex::Parameter(pointer)), AttributeKind::Alignment)
        {
            Some(Attribute::Integer(_, bytes)) => bytes.min(1 << 29),
            _ => 1,
        };
        let mut arguments = site.arguments.clone();
        arguments.insert(pointer + 1, site.integer(TypeId::I32, align as i64));
        site.retarget(callee, &arguments, AttributeListId::EMPTY)
    })
}

/// It had a result, and before that no token for the coroutine's results.
fn coroutine_end(planner: &mut Planner<'_>, new: Declaration<'_>, stem: &str) -> Option<Rule> {
    let ty = crate::intrinsics::Intrinsic::named_in(planner.release, stem)?.function_type(planner.module, &[])?;
    let (callee, (_, parameters, vararg)) = (planner.callee_of_type(stem, ty)?, planner.module.types.signature(ty)?);
    let count = (!vararg).then_some(parameters.len().min(new.parameters.len()));
    rule(move |site| {
        let arguments = site.arguments.clone();
        let (kept, lost) = arguments.split_at(count.unwrap_or(arguments.len()));
        site.call(callee, kept);
        site.remove().filter(|()| lost.iter().all(|&token| site.module.is_null(token)))
    })
}

fn splice(planner: &mut Planner<'_>, new: Declaration<'_>, is_right: bool) -> Option<Rule> {
    let callee = ["vector.splice", "experimental.vector.splice"]
        .into_iter()
        .find_map(|stem| planner.callee_of_type(stem, new.ty))?;
    rule(move |site| {
        let offset = site.constant_argument(2)? as i64;
        if is_right && offset == 0 {
            return site.replace(site.arguments[1]);
        }
        let arguments: [Value; 3] =
            [site.arguments[0], site.arguments[1], site.integer(TypeId::I32, if is_right { -offset } else { offset })];
        site.retarget(callee, &arguments, AttributeListId::EMPTY)
    })
}

/// Only barrier 0 had reductions, and their predicates were integers.
fn barrier_reduction(planner: &mut Planner<'_>, stem: &str) -> Option<Rule> {
    let &(former, _) = BARRIER_REDUCTIONS.iter().find(|row| row.1 == stem)?;
    let callee = planner.callee(former, TypeId::I32, &[TypeId::I32])?;
    rule(move |site| {
        site.constant_argument(0).filter(|&barrier| barrier == 0)?;
        let (_, result) = retyped_call(site, callee, &[site.arguments[1]])?;
        site.replace_keeping_name(result)
    })
}
