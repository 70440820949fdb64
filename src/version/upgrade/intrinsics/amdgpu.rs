//! AMDGPU's intrinsics that have become instructions, or target-independent intrinsics.

use super::rename;
use crate::ir::metadata::{FixedKind, Metadata};
use crate::ir::{Align, AtomicOrdering, AtomicRmwOp, CastOp, FloatKind, Op, StringId, TypeId, TypeKind};
use crate::version::rewrite::{Declaration, Planner, Rule, rule};

const FLAT_MEMORY: u32 = 0;
const LOCAL_MEMORY: u32 = 3;
const PRIVATE_MEMORY: i64 = 5;

const ATOMICS: &[(&str, AtomicRmwOp)] = &[
    ("amdgcn.atomic.inc", AtomicRmwOp::UIncWrap),
    ("amdgcn.atomic.dec", AtomicRmwOp::UDecWrap),
    ("amdgcn.atomic.cond.sub", AtomicRmwOp::USubCond),
    ("amdgcn.atomic.csub", AtomicRmwOp::USubSat),
    ("amdgcn.ds.fadd", AtomicRmwOp::FAdd),
    ("amdgcn.ds.fmax", AtomicRmwOp::FMax),
    ("amdgcn.ds.fmin", AtomicRmwOp::FMin),
    ("amdgcn.flat.atomic.fadd", AtomicRmwOp::FAdd),
    ("amdgcn.flat.atomic.fmax", AtomicRmwOp::FMax),
    ("amdgcn.flat.atomic.fmin", AtomicRmwOp::FMin),
    ("amdgcn.global.atomic.fadd", AtomicRmwOp::FAdd),
    ("amdgcn.global.atomic.fmax", AtomicRmwOp::FMax),
    ("amdgcn.global.atomic.fmin", AtomicRmwOp::FMin),
];

pub(super) fn choose(planner: &mut Planner<'_>, old: Declaration<'_>) -> Option<Rule> {
    match old.name {
        // Some that are still there, such as `amdgcn.flat.atomic.fmin.num`, start as former ones do.
        _ if old.intrinsic_in(planner.release).is_some() => None,
        b"amdgcn.alignbit" => rename(planner, old, "fshr"),
        _ if old.is("amdgcn.ldexp") => rename(planner, old, "ldexp"),
        _ => atomic(planner, old, old.look_up(ATOMICS)?),
    }
}

/// What makes an `atomicrmw` on a naturally aligned `ty`, given its ordering and whether it is volatile.
pub(super) fn atomic_update(
    planner: &Planner<'_>,
    op: AtomicRmwOp,
    ty: TypeId,
    scope: StringId,
) -> Option<impl Fn(AtomicOrdering, bool) -> Op + use<>> {
    let align = Align::from_bytes(planner.layout()?.layout_of(planner.module, ty)?.store_size())?;
    Some(move |ordering, volatile| Op::AtomicRmw { op, align, volatile, ordering, scope })
}

/// The arguments were a pointer and a value, and for some an ordering, a scope and whether the access is volatile.
/// The scope never had an effect, so the update is for the whole device.
fn atomic(planner: &mut Planner<'_>, old: Declaration<'_>, op: AtomicRmwOp) -> Option<Rule> {
    let (module, &[pointer, value, ..]) = (planner.module, old.parameters) else { return None };
    let (types, address_space) = (&module.types, module.types.address_space(pointer)?);
    let is_bfloat = types.lanes(value).is_some() && types.scalar(value) == TypeId::I16;
    let ty =
        if is_bfloat { types.with_shape_of(value, types.add(TypeKind::Float(FloatKind::BFloat), &[])) } else { value };
    let update = atomic_update(planner, op, ty, module.strings.intern(b"agent"))?;

    // The attachments state what the intrinsic took for granted.
    let (mut assumptions, empty) = (Vec::new(), module.nodes.tuple(&[]));
    if address_space != LOCAL_MEMORY {
        assumptions.push((planner.attachment_kind("amdgpu.no.fine.grained.memory"), empty));
        if op == AtomicRmwOp::FAdd && ty == TypeId::FLOAT {
            assumptions.push((planner.attachment_kind("amdgpu.ignore.denormal.mode"), empty));
        }
    }
    if address_space == FLAT_MEMORY {
        let range =
            [PRIVATE_MEMORY, PRIVATE_MEMORY + 1].map(|bound| Metadata::constant(module.integer(TypeId::I32, bound)));
        assumptions.push((FixedKind::NoaliasAddrspace.into(), module.nodes.tuple(&range)));
    }
    rule(move |site| {
        // The numbers are those of LLVM's own enumeration, not of bitcode.
        let ordering = match site.constant_argument(2) {
            Some(2) => AtomicOrdering::Monotonic,
            Some(4) => AtomicOrdering::Acquire,
            Some(5) => AtomicOrdering::Release,
            Some(6) => AtomicOrdering::AcquireRelease,
            _ => AtomicOrdering::SequentiallyConsistent,
        };
        let volatile = site.arguments.get(4).is_some_and(|&volatile| !site.module.is_null(volatile));
        let operand = site.cast(CastOp::BitCast, site.arguments[1], ty);
        let before = site.emit(update(ordering, volatile), ty, &[site.arguments[0], operand]);
        assumptions.iter().for_each(|&(kind, node)| site.attach(before, kind, node));
        let result = site.cast(CastOp::BitCast, before, value);
        site.replace(result)
    })
}
