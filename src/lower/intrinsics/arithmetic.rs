//! Integer intrinsics as plain instructions.

use num_bigint::BigInt;

use crate::ir::BinaryOp::{AShr, Add, And, LShr, Shl, Sub, Xor};
use crate::ir::Predicate::{self, Eq, Sgt, Slt, Ugt, Ult};
use crate::ir::{BinaryOp, CastOp, Value};
use crate::version::rewrite::{CallSite, Declaration, Planner, Rule, rule};

pub(super) fn choose(_: &mut Planner<'_>, _: Declaration<'_>, stem: &str) -> Option<Rule> {
    let expand: fn(&mut CallSite<'_>, Value, Value) -> Value = match stem {
        "smax" => |site, a, b| pick(site, Sgt, a, b),
        "smin" => |site, a, b| pick(site, Slt, a, b),
        "umax" => |site, a, b| pick(site, Ugt, a, b),
        "umin" => |site, a, b| pick(site, Ult, a, b),
        "scmp" => |site, a, b| order(site, [Sgt, Slt], a, b),
        "ucmp" => |site, a, b| order(site, [Ugt, Ult], a, b),
        "abs" => |site, a, _| {
            let zero = site.integer(site.ty, 0);
            let (is_negative, negated) = (site.compare(Slt, a, zero), site.binary(Sub, zero, a));
            site.select(is_negative, negated, a)
        },
        "uadd.sat" => |site, a, b| {
            let sum = site.binary(Add, a, b);
            let wraps = site.compare(Ult, sum, a);
            site.select(wraps, site.integer(site.ty, -1), sum)
        },
        "usub.sat" => |site, a, b| {
            let (difference, wraps) = (site.binary(Sub, a, b), site.compare(Ult, a, b));
            site.select(wraps, site.integer(site.ty, 0), difference)
        },
        "sadd.sat" => |site, a, b| saturate_signed(site, Add, a, b),
        "ssub.sat" => |site, a, b| saturate_signed(site, Sub, a, b),
        "ushl.sat" => |site, a, b| saturate_shift(site, LShr, a, b, site.integer(site.ty, -1)),
        "sshl.sat" => |site, a, b| {
            let limit = limit_with_sign_of(site, a);
            saturate_shift(site, AShr, a, b, limit)
        },
        _ => return None,
    };
    rule(move |site| {
        let result = expand(site, site.arguments[0], site.arguments[1]);
        site.replace_keeping_name(result)
    })
}

fn pick(site: &mut CallSite<'_>, predicate: Predicate, a: Value, b: Value) -> Value {
    let holds = site.compare(predicate, a, b);
    site.select(holds, a, b)
}

fn order(site: &mut CallSite<'_>, predicates: [Predicate; 2], a: Value, b: Value) -> Value {
    let [greater, less] = predicates.map(|predicate| {
        let holds = site.compare(predicate, a, b);
        site.cast(CastOp::ZExt, holds, site.ty)
    });
    site.binary(Sub, greater, less)
}

/// The least number of the result's type if `value` is negative, and otherwise the greatest.
fn limit_with_sign_of(site: &mut CallSite<'_>, value: Value) -> Value {
    let scalar = site.module.types.scalar(site.ty);
    let top = site.module.types.integer_bits(scalar).unwrap_or(1) - 1;
    let greatest = site.module.splat(site.ty, site.module.big_integer(scalar, &((BigInt::from(1) << top) - 1)));
    let signs = site.binary(AShr, value, site.integer(site.ty, top.into()));
    site.binary(Xor, signs, greatest)
}

/// It overflows if the result's sign is not that of `a`, although `b` could only have moved it away from zero.
fn saturate_signed(site: &mut CallSite<'_>, op: BinaryOp, a: Value, b: Value) -> Value {
    let result = site.binary(op, a, b);
    let (changed, opposed) = (site.binary(Xor, result, a), site.binary(Xor, b, if op == Add { result } else { a }));
    let both = site.binary(And, changed, opposed);
    let (overflows, limit) = (site.compare(Slt, both, site.integer(site.ty, 0)), limit_with_sign_of(site, a));
    site.select(overflows, limit, result)
}

fn saturate_shift(site: &mut CallSite<'_>, back: BinaryOp, a: Value, b: Value, limit: Value) -> Value {
    let shifted = site.binary(Shl, a, b);
    let restored = site.binary(back, shifted, b);
    let is_exact = site.compare(Eq, restored, a);
    site.select(is_exact, shifted, limit)
}
