//! Intrinsics whose name has outlived their signature.

use crate::intrinsics::Intrinsic;
use crate::ir::{Align, AtomicOrdering, CastOp, MemoryAccess, Op, StringId, TypeId, TypeKind, Value};
use crate::version::rewrite::{CallSite, Callee, Declaration, Planner, Rule, convertible, retyped_call, rule};

/// Those that changed their types before the releases that the table of intrinsics covers.
const RETYPED_LONG_AGO: &[&str] = &[
    "x86.avx.dp.ps.256",
    "x86.avx2.mpsadbw",
    "x86.sse41.dppd",
    "x86.sse41.dpps",
    "x86.sse41.insertps",
    "x86.sse41.mpsadbw",
    "x86.sse41.ptestc",
    "x86.sse41.ptestnzc",
    "x86.sse41.ptestz",
    "x86.xop.vpermil2pd",
    "x86.xop.vpermil2ps",
];

pub(super) fn choose(planner: &mut Planner<'_>, old: Declaration<'_>) -> Option<Rule> {
    let (module, intrinsic) = (planner.module, old.intrinsic_in(planner.release)?);
    let (stem, types) = (intrinsic.stem(), &module.types);
    if let TypeKind::IdentifiedStruct { .. } | TypeKind::Struct { packed: true } = types.kind(old.result) {
        let literal = types.literal_struct(types.get(old.result).parts, false);
        let callee =
            planner.successor_of_type(stem, types.add(types.kind(old.ty), &[&[literal], old.parameters].concat()))?;
        return rule(move |site| call_for_literal_struct(site, callee));
    }
    let ty = intrinsic.nearest_type(module, old.ty)?;
    let had_type = Intrinsic::history(stem).any(|former| former.overloads(module, old.ty).is_ok());
    match (stem, old.parameters) {
        ("x86.rdtscp", [_]) => with(planner.successor_of_type(stem, ty)?, read_time_stamp),
        ("x86.xop.vfrcz.ss" | "x86.xop.vfrcz.sd", [_, _]) => {
            with(planner.successor_of_type(stem, ty)?, |site, callee| {
                site.replace_by_call(callee, &[site.arguments[1]])
            })
        }
        ("arm.mve.vctp64", _) if had_type => tail_predicate(planner, old, ty),
        (_, [_, _, _, mask, ..]) if stem.starts_with("x86.avx512.mask.cmp.p") && *mask == old.result => {
            with(planner.successor_of_type(stem, ty)?, compare_under_integer_mask)
        }
        _ if (had_type || old.is_any(RETYPED_LONG_AGO)) && convertible(module, old.ty, ty) => {
            // As in LLVM, the calls of NVVM's arithmetic on `bfloat` lose their names.
            let keeps_name = !(stem.starts_with("nvvm.") && stem.contains(".bf16"));
            let callee = planner.successor_of_type(stem, ty)?;
            rule(move |site| {
                let (call, result) = retyped_call(site, callee, &site.arguments.clone())?;
                if keeps_name {
                    site.pass_name(call);
                }
                site.replace(result)
            })
        }
        _ => None,
    }
}

fn with(callee: Callee, rewrite: fn(&mut CallSite<'_>, Callee) -> Option<()>) -> Option<Rule> {
    rule(move |site| rewrite(site, callee))
}

/// Several results used to be allowed in any struct of the right fields.
fn call_for_literal_struct(site: &mut CallSite<'_>, callee: Callee) -> Option<()> {
    let call = site.call_with(callee, &site.arguments.clone(), site.call.attributes);
    let mut result = site.module.poison(site.ty);
    for index in 0..site.module.types.get(site.ty).parts.len() {
        let field = site.extract_value(call, index);
        result = site.insert_value(result, field, index);
    }
    site.replace(result)
}

/// The second result was stored through a pointer.
fn read_time_stamp(site: &mut CallSite<'_>, callee: Callee) -> Option<()> {
    let call = site.call(callee, &[]);
    let processor = site.extract_value(call, 1);
    let access = MemoryAccess {
        align: Align::ONE,
        volatile: false,
        ordering: AtomicOrdering::NotAtomic,
        scope: StringId::EMPTY,
    };
    site.emit(Op::Store(access), TypeId::VOID, &[processor, site.arguments[0]]);
    let time = site.extract_value(call, 0);
    site.pass_name(call);
    site.replace(time)
}

/// The predicate for two lanes had four, and is converted by way of its bits.
fn tail_predicate(planner: &mut Planner<'_>, old: Declaration<'_>, ty: TypeId) -> Option<Rule> {
    let predicate = planner.successor_of_type("arm.mve.vctp64", ty)?;
    let to_bits = planner.callee("arm.mve.pred.v2i", TypeId::I32, &planner.module.types.get(ty).parts[..1])?;
    let from_bits = planner.callee("arm.mve.pred.i2v", old.result, &[TypeId::I32])?;
    rule(move |site| {
        let result = [predicate, to_bits, from_bits]
            .into_iter()
            .fold(site.arguments[0], |value, callee| site.call(callee, &[value]));
        site.replace(result)
    })
}

/// The mask and the result were integers of at least eight bits, and are now vectors of `i1`.
fn compare_under_integer_mask(site: &mut CallSite<'_>, callee: Callee) -> Option<()> {
    let (module, mut arguments) = (site.module, site.arguments.clone());
    let (lanes, _) = module.types.lanes(site.type_of(arguments[0]))?;
    let bits = module.types.integer_bits(site.ty).filter(|&bits| lanes <= bits && bits <= 16)?;
    let resize = |site: &mut CallSite<'_>, [left, right]: [Value; 2], len: u32| {
        let indices: Vec<_> =
            (0..len).map(|index| module.integer(TypeId::I32, index.min(lanes + index % lanes).into())).collect();
        let mask = module.aggregate(module.types.vector(TypeId::I32, len, false), &indices);
        if lanes == bits { left } else { site.emit(Op::ShuffleVector, site.ty, &[left, right, mask]) }
    };
    let mask = site.cast(CastOp::BitCast, arguments[3], module.types.vector(TypeId::I1, bits, false));
    arguments[3] = resize(site, [mask, mask], lanes);
    if lanes != bits {
        site.named("extract", arguments[3]);
    }
    let call = site.call(callee, &arguments);
    let widened = resize(site, [call, module.null(site.type_of(call))], bits);
    let result = site.cast(CastOp::BitCast, widened, site.ty);
    site.pass_name(call);
    site.replace(result)
}
