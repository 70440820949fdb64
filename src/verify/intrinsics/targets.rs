//! The intrinsics of particular targets.

use super::Rule;
use crate::bail;
use crate::ir::{AttributeIndex, AttributeKind, CallingConvention, InstructionId, Op, TypeId, ValueKind};
use crate::verify::Checked;
use crate::verify::body::CallSite;

const CHAIN_CONVENTIONS: &[CallingConvention] = &[
    CallingConvention::AMDGPU_CS_CHAIN,
    CallingConvention::AMDGPU_CS_CHAIN_PRESERVE,
    CallingConvention::AMDGPU_CS,
    CallingConvention::AMDGPU_ES,
    CallingConvention::AMDGPU_GS,
    CallingConvention::AMDGPU_HS,
    CallingConvention::AMDGPU_LS,
    CallingConvention::AMDGPU_VS,
];

pub(super) fn rule(stem: &str) -> Option<Rule> {
    Some(match stem {
        "aarch64.ldaxr" | "aarch64.ldxr" | "arm.ldaex" | "arm.ldrex" => |site| site.element_type(0).map(drop),
        "aarch64.stlxr" | "aarch64.stxr" | "arm.stlex" | "arm.strex" => |site| site.element_type(1).map(drop),
        "aarch64.prefetch" => |site| site.check_limits(1, &[1, 3, 1, 1]),
        "aarch64.range.prefetch" => |site| site.check_limits(1, &[1, 1]),
        "amdgcn.cs.chain" => chain,
        "amdgcn.set.inactive.chain.arg" => inactive_lanes,
        "amdgcn.call.whole.wave" => whole_wave,
        "amdgcn.init.exec.from.input" => |site| {
            let is_scalar = site.checker.is_argument_with(site.arguments[0], AttributeKind::InReg);
            ensure!(is_scalar, "argument 1 must be an inreg parameter of the function");
            Ok(())
        },
        "amdgcn.s.prefetch.data" => |site| {
            let space = site.types().address_space(site.argument_type(0));
            ensure!(matches!(space, Some(0 | 1 | 4 | 10..)), "only flat, global and constant memory can be prefetched");
            Ok(())
        },
        "amdgcn.mfma.scale.f32.16x16x128.f8f6f4" | "amdgcn.mfma.scale.f32.32x32x64.f8f6f4" => {
            |site| packed_matrix(site, 0, 3, 2).and_then(|()| packed_matrix(site, 1, 4, 2))
        }
        "amdgcn.wmma.f32.16x16x128.f8f6f4"
        | "amdgcn.wmma.scale.f32.16x16x128.f8f6f4"
        | "amdgcn.wmma.scale16.f32.16x16x128.f8f6f4" => {
            |site| packed_matrix(site, 1, 0, 4).and_then(|()| packed_matrix(site, 3, 2, 4))
        }
        "nvvm.setmaxnreg.inc.sync.aligned.u32" | "nvvm.setmaxnreg.dec.sync.aligned.u32" => |site| {
            ensure!(site.number(0)?.is_multiple_of(8), "the number of registers must be a multiple of 8");
            Ok(())
        },
        _ if stem.starts_with("amdgcn.cooperative.atomic.") => |site| {
            let space = site.types().address_space(site.argument_type(0));
            ensure!(matches!(space, Some(0 | 1)), "the pointer must be flat or global");
            let scope = site.context.operands(site.metadata(site.arguments.len() - 1));
            ensure!(matches!(scope, [name] if name.as_string().is_some()), "the scope must be a node with one string");
            Ok(())
        },
        _ => return None,
    })
}

/// Checks a `callbr` of an intrinsic.
pub(super) fn check_callbr(site: &CallSite<'_>) -> Checked {
    ensure!(site.stem() == "amdgcn.kill", "the only intrinsic that callbr can call is llvm.amdgcn.kill");
    ensure!(site.operands.bundle_operands.is_empty(), "callbr of an intrinsic cannot have operand bundles");
    let killed = if let [_, killed] = site.operands.destinations { killed.as_block() } else { None };
    ensure!(
        killed
            .is_some_and(|block| is_unreachable(site, InstructionId::new(site.checker.body.block_range(block).start))),
        "llvm.amdgcn.kill needs one indirect destination, which starts with unreachable"
    );
    Ok(())
}

fn is_unreachable(site: &CallSite<'_>, id: InstructionId) -> bool {
    site.checker.body[id].op == Op::Unreachable
        || site.checker.intrinsic_call(id.into(), "amdgcn.unreachable").is_some()
}

fn chain(site: &CallSite<'_>) -> Checked {
    ensure!(
        CHAIN_CONVENTIONS.contains(&site.checker.function.calling_convention),
        "a function of this calling convention cannot chain to another"
    );
    ensure!(site.has_attribute(2, AttributeKind::InReg), "the scalar arguments must be inreg");
    ensure!(!site.has_attribute(3, AttributeKind::InReg), "the vector arguments cannot be inreg");
    ensure!(
        site.next_instruction().is_some_and(|(next, _)| is_unreachable(site, next)),
        "the call must be followed by unreachable"
    );
    Ok(())
}

fn inactive_lanes(site: &CallSite<'_>) -> Checked {
    ensure!(
        CHAIN_CONVENTIONS[..2].contains(&site.checker.function.calling_convention),
        "the function must be amdgpu_cs_chain or amdgpu_cs_chain_preserve"
    );
    ensure!(
        matches!(site.arguments[1].kind(), ValueKind::Argument(_))
            && !site.has_attribute(1, AttributeKind::InReg)
            && !site.checker.is_argument_with(site.arguments[1], AttributeKind::InReg),
        "argument 2 must be a parameter of the function, and not inreg"
    );
    Ok(())
}

fn whole_wave(site: &CallSite<'_>) -> Checked {
    let callee =
        site.context.global(site.arguments[0]).and_then(|global| Some((global.value_type, global.as_function()?)));
    let Some((ty, callee)) = callee.filter(|(_, it)| it.calling_convention == CallingConvention::AMDGPU_GFX_WHOLE_WAVE)
    else {
        bail!("argument 1 must be an amdgpu_gfx_whole_wave function");
    };
    let Some((_, parameters, _)) = site.types().signature(ty) else { return Ok(()) };
    ensure!(parameters.len() == site.arguments.len(), "there must be an argument for each parameter but the first");
    for (index, &parameter) in parameters.iter().enumerate().skip(1) {
        let place = AttributeIndex::Parameter(index);
        let is_in_register = site.context.module.attributes.has(callee.attributes, place, AttributeKind::InReg);
        ensure!(
            site.argument_type(index) == parameter && site.has_attribute(index, AttributeKind::InReg) == is_in_register,
            "argument {} must have the type of the callee's parameter, and be inreg if that is",
            index + 1
        );
    }
    Ok(())
}

/// Checks that a matrix of 8-, 6- or 4-bit floats has the words for its format, which are `words_per_step` for every
/// two bits of an element.
fn packed_matrix(site: &CallSite<'_>, matrix: usize, format: usize, words_per_step: u32) -> Checked {
    site.check_limits(format, &[4])?;
    let steps = [4, 4, 3, 3, 2][site.number(format)? as usize];
    let (types, ty) = (site.types(), site.argument_type(matrix));
    ensure!(
        (steps..=4).any(|steps| ty == types.vector(TypeId::I32, steps * words_per_step, false)),
        "for its format, argument {} must be a vector of {} to {} i32, in steps of {words_per_step}",
        matrix + 1,
        steps * words_per_step,
        4 * words_per_step
    );
    Ok(())
}
