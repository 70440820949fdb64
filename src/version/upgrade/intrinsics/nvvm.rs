//! NVVM's intrinsics that have become instructions, or other intrinsics.

use super::amdgpu::atomic_update;
use super::generic::extend;
use super::rename;
use crate::ir::metadata::FixedKind;
use crate::ir::{
    Align, AtomicOrdering, AtomicRmwOp, BinaryOp, CastOp, Flags, FloatKind, MemoryAccess, Op, Predicate, StringId,
    TypeId, TypeKind,
};
use crate::version::nvvm::{BARRIER_REDUCTIONS, SUCCESSORS};
use crate::version::rewrite::{Declaration, Planner, Rule, retyped_call, rule};

const GLOBAL_MEMORY: u32 = 1;

const ATOMICS: &[(&str, AtomicRmwOp)] = &[
    ("nvvm.atomic.load.add", AtomicRmwOp::FAdd),
    ("nvvm.atomic.load.inc", AtomicRmwOp::UIncWrap),
    ("nvvm.atomic.load.dec", AtomicRmwOp::UDecWrap),
];

pub(super) fn choose(planner: &mut Planner<'_>, old: Declaration<'_>) -> Option<Rule> {
    let name = str::from_utf8(old.name).ok()?;
    if let Some(&(_, stem)) = SUCCESSORS.iter().find(|(former, _)| *former == name) {
        return call(planner, old, stem, Flags::empty());
    } else if let Some(&(_, stem)) = BARRIER_REDUCTIONS.iter().find(|(former, _)| *former == name) {
        return barrier_reduction(planner, old, stem);
    } else if let (Some(op), [_, _]) = (old.look_up(ATOMICS), old.parameters) {
        let update = atomic_update(planner, op, old.result, StringId::EMPTY)?;
        return rule(move |site| {
            let result = site.emit(
                update(AtomicOrdering::SequentiallyConsistent, false),
                site.ty,
                &[site.arguments[0], site.arguments[1]],
            );
            site.replace(result)
        });
    }
    let words: Vec<_> = name.split('.').skip(1).collect();
    match (&words[..], old.parameters) {
        (["max", "s" | "i" | "ll"], _) => rename(planner, old, "smax"),
        (["min", "s" | "i" | "ll"], _) => rename(planner, old, "smin"),
        (["max", "us" | "ui" | "ull"], _) => rename(planner, old, "umax"),
        (["min", "us" | "ui" | "ull"], _) => rename(planner, old, "umin"),
        (["brev32" | "brev64"], _) => extend(planner, old, "bitreverse", &[]),
        (["popc", "i"], _) => extend(planner, old, "ctpop", &[]),
        (["clz", "i"], _) => extend(planner, old, "ctlz", &[TypeId::I1]),
        (["popc", "ll"], &[operand]) => count_in_long(planner, operand, ["ctpop", "ctpop.trunc"]),
        (["clz", "ll"], &[operand]) => count_in_long(planner, operand, ["ctlz", "ctlz.trunc"]),
        (["abs", "i" | "ll"], [_]) => absolute_value(),
        (["abs", "bf16"], [_]) => absolute_bfloat(planner, None),
        (["abs", "bf16x2"], [_]) => absolute_bfloat(planner, Some(2)),
        (["tanh", "approx", "f32"], _) => call(planner, old, "tanh", Flags::APPROX_FUNC),
        (["h2f"], _) => {
            let convert = planner.callee_of_type("convert.from.fp16", old.ty)?;
            rule(move |site| {
                let call = site.call(convert, &site.arguments.clone());
                let call = site.named("h2f", call);
                site.replace(call)
            })
        }
        (["barrier0"], []) => {
            let barrier = planner.callee("nvvm.barrier.cta.sync.aligned.all", old.result, &[TypeId::I32])?;
            rule(move |site| site.replace_by_call(barrier, &[site.integer(TypeId::I32, 0)]))
        }
        (["bitcast", "f2i" | "i2f" | "ll2d" | "d2ll"], [_]) => cast(CastOp::BitCast),
        (["ptr", "gen", "to", space, ..] | ["ptr", space, "to", "gen", ..], [_]) => {
            cast(CastOp::AddrSpaceCast).filter(|_| ["local", "shared", "global", "constant", "param"].contains(space))
        }
        (["rotate", "b32" | "b64"], [_, _]) | (["swap", "lo", "hi", "b64"], [_]) => rotate(planner, old, "fshl"),
        (["rotate", "right", "b64"], [_, _]) => rotate(planner, old, "fshr"),
        (["ldg", "global", "i" | "f" | "p", ..], [_, _]) => invariant_load(),
        (["cp", "async", "bulk", "tensor", "g2s", ..], _) => {
            // The last argument, which chooses a group of thread blocks, is new.
            let ty = old.intrinsic_in(planner.release)?.function_type(planner.module, &[])?;
            let is_short = planner.module.types.get(ty).parts.len() == old.parameters.len() + 2;
            let callee = planner.successor_of_type(name, Some(ty).filter(|_| is_short)?)?;
            rule(move |site| {
                let arguments = [&site.arguments[..], &[site.integer(TypeId::I32, 0)]].concat();
                let (_, result) = retyped_call(site, callee, &arguments)?;
                site.replace(result)
            })
        }
        _ => None,
    }
}

/// The rule that calls `stem` with the same arguments.
fn call(planner: &mut Planner<'_>, old: Declaration<'_>, stem: &str, flags: Flags) -> Option<Rule> {
    let callee = planner.callee_of_type(stem, old.ty)?;
    rule(move |site| {
        let call = site.call(callee, &site.arguments.clone());
        let call = site.flagged(flags, call);
        site.replace(call)
    })
}

fn cast(op: CastOp) -> Option<Rule> {
    rule(move |site| {
        let result = site.cast(op, site.arguments[0], site.ty);
        site.replace(result)
    })
}

/// These counted the bits of an `i64` in an `i32`.
fn count_in_long(planner: &mut Planner<'_>, operand: TypeId, [stem, narrowed]: [&'static str; 2]) -> Option<Rule> {
    let zero_is_poison = (stem == "ctlz").then_some(TypeId::I1);
    let callee = planner.callee(stem, operand, &[operand].into_iter().chain(zero_is_poison).collect::<Vec<_>>())?;
    rule(move |site| {
        let arguments: Vec<_> =
            [site.arguments[0]].into_iter().chain(zero_is_poison.map(|ty| site.module.null(ty))).collect();
        let count = site.call(callee, &arguments);
        let count = site.named(stem, count);
        let result = site.cast(CastOp::Trunc, count, site.ty);
        let result = site.named(narrowed, result);
        site.replace(result)
    })
}

fn absolute_value() -> Option<Rule> {
    rule(|site| {
        let (operand, zero) = (site.arguments[0], site.module.null(site.ty));
        let negated = site.binary(BinaryOp::Sub, zero, operand);
        let is_positive = site.compare(Predicate::Sge, operand, zero);
        let result = site.select(is_positive, operand, negated);
        for (name, value) in [("neg", negated), ("abs.cond", is_positive), ("abs", result)] {
            site.named(name, value);
        }
        site.replace(result)
    })
}

fn absolute_bfloat(planner: &mut Planner<'_>, lanes: Option<u32>) -> Option<Rule> {
    let types = &planner.module.types;
    let bfloat = types.add(TypeKind::Float(FloatKind::BFloat), &[]);
    let ty = lanes.map_or(bfloat, |lanes| types.vector(bfloat, lanes, false));
    let callee = planner.callee("nvvm.fabs", ty, &[ty])?;
    rule(move |site| {
        let (_, result) = retyped_call(site, callee, &site.arguments.clone())?;
        site.replace(result)
    })
}

/// A rotation is a funnel shift of a value with itself. Without an amount it swaps the halves.
fn rotate(planner: &mut Planner<'_>, old: Declaration<'_>, stem: &str) -> Option<Rule> {
    let shift = planner.callee(stem, old.result, &[old.result; 3])?;
    rule(move |site| {
        let amount = site.arguments.get(1).copied().unwrap_or_else(|| site.integer(site.ty, 32));
        let amount = site.cast(CastOp::ZExt, amount, site.ty);
        let result = site.call(shift, &[site.arguments[0], site.arguments[0], amount]);
        site.replace(result)
    })
}

/// These took and gave their truth values as `i32`, and always used barrier 0.
fn barrier_reduction(planner: &mut Planner<'_>, old: Declaration<'_>, stem: &str) -> Option<Rule> {
    let result = if old.is("nvvm.barrier0.popc") { TypeId::I32 } else { TypeId::I1 };
    let barrier = planner.callee(stem, result, &[TypeId::I32, TypeId::I1]).filter(|_| old.parameters.len() == 1)?;
    rule(move |site| {
        let zero = site.integer(TypeId::I32, 0);
        let is_true = site.compare(Predicate::Ne, site.arguments[0], zero);
        let reduced = site.call(barrier, &[zero, is_true]);
        let result = site.cast(CastOp::ZExt, reduced, site.ty);
        site.replace(result)
    })
}

fn invariant_load() -> Option<Rule> {
    rule(|site| {
        let align = Align::from_bytes(site.constant_argument(1)?)?;
        let access =
            MemoryAccess { align, volatile: false, ordering: AtomicOrdering::NotAtomic, scope: StringId::EMPTY };
        let pointer = site.cast(CastOp::AddrSpaceCast, site.arguments[0], site.module.types.pointer(GLOBAL_MEMORY));
        let load = site.emit(Op::Load(access), site.ty, &[pointer]);
        site.attach(load, FixedKind::InvariantLoad, site.module.nodes.tuple(&[]));
        site.replace(load)
    })
}
