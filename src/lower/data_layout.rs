//! The data layout that an older release has for a target. Its code generator uses that, whatever the module says.

use super::require;
use crate::Result;
use crate::ir::{Arch, DataLayout, LlvmVersion, Module, Op, Triple, TypeId, TypeKind};
use crate::version::Feature;

/// For each family, a specification, the release that brought it, and what stood in its place before.
const CHANGES: &[(&[Arch], &str, u8, &str)] = &[
    (&[Arch::X86, Arch::X86_64], "p270:32:32", 10, ""),
    (&[Arch::X86, Arch::X86_64], "p271:32:32", 10, ""),
    (&[Arch::X86, Arch::X86_64], "p272:64:64", 10, ""),
    (&[Arch::AArch64], "p270:32:32", 20, ""),
    (&[Arch::AArch64], "p271:32:32", 20, ""),
    (&[Arch::AArch64], "p272:64:64", 20, ""),
    (&[Arch::AArch64], "Fn32", 19, ""),
    (&[Arch::RiscV, Arch::LoongArch], "n32:64", 16, "n64"),
    (&[Arch::AmdGcn, Arch::R600], "m:e", 22, ""),
    (&[Arch::AmdGcn], "p8:128:128:128:48", 21, "p8:128:128"),
    (&[Arch::AmdGcn], "p9:192:256:256:32", 18, ""),
    (&[Arch::AmdGcn], "ni:7:8:9", 18, "ni:7:8"),
    (&[Arch::AmdGcn], "p7:160:256:256:32", 17, ""),
    (&[Arch::AmdGcn], "p8:128:128", 17, ""),
    (&[Arch::AmdGcn], "ni:7:8", 17, "ni:7"),
    (&[Arch::AmdGcn], "ni:7", 9, ""),
    (&[Arch::Nvptx], "i256:256", 22, ""),
    (&[Arch::Nvptx], "p6:32:32", 21, ""),
    (&[Arch::Nvptx], "p7:32:32", 21, ""),
];

/// The starts of the specifications that older releases cannot parse, and that only steer how new IR is made.
const NEW_LETTERS: [(&str, u8); 4] = [("F", 9), ("G", 12), ("m:a", 11), ("m:l", 13)];

/// The first release in which a target aligns `i128` to its size.
pub(super) fn aligned_i128_since(triple: Triple<'_>) -> LlvmVersion {
    match triple.arch() {
        Arch::X86 | Arch::X86_64 => LlvmVersion(18),
        Arch::Sparc | Arch::PowerPc64 | Arch::Wasm | Arch::Mips => LlvmVersion(20),
        _ => LlvmVersion::OLDEST_READ,
    }
}

/// Changes the layout, and returns for each type whether that moves its members or changes its size.
pub(super) fn lower(module: &mut Module, version: LlvmVersion) -> Result<Vec<bool>> {
    let (before, triple) = (DataLayout::parse(&module.data_layout)?, module.triple());
    let text = String::from_utf8_lossy(&module.data_layout);
    let mut specs: Vec<&str> = text.split('-').collect();
    if let Some(spec) = specs.iter().find(|spec| spec.starts_with("pu") || spec.starts_with("pe")) {
        require(version, format_args!("the pointers that '{spec}' describes"), LlvmVersion(22))?;
    }
    for &(_, new, _, old) in CHANGES.iter().filter(|row| row.0.contains(&triple.arch()) && version.0 < row.2) {
        specs.iter_mut().filter(|spec| **spec == new).for_each(|spec| *spec = old);
    }
    specs.retain(|spec| {
        !spec.is_empty() && !NEW_LETTERS.iter().any(|&(start, since)| version.0 < since && spec.starts_with(start))
    });
    // The record of an `alloca` had no address space of its own.
    let is_implied = version.has(Feature::AllocaAddressSpaces) || specs.iter().any(|spec| spec.starts_with('A'));
    let stack = (!is_implied)
        .then(|| first_alloca_space(module))
        .flatten()
        .filter(|&space| space != 0)
        .map(|space| format!("A{space}"));
    specs.extend(stack.as_deref());
    let moves_i128 = version < aligned_i128_since(triple) && specs.contains(&"i128:128");
    specs.retain(|spec| !(moves_i128 && *spec == "i128:128"));
    module.data_layout = specs.join("-").into_bytes();
    if !moves_i128 {
        return Ok(Vec::new());
    }
    let layouts = [before, DataLayout::parse(&module.data_layout)?];
    let mut known = vec![None; module.types.id_bound()];
    Ok((0..known.len()).map(|index| is_misfit(module, &layouts, TypeId::new(index), &mut known)).collect())
}

fn is_misfit(module: &Module, layouts: &[DataLayout; 2], id: TypeId, known: &mut [Option<bool>]) -> bool {
    if let Some(answer) = known[id.index()] {
        return answer;
    }
    let ty = module.types.get(id);
    let is_packed =
        matches!(ty.kind, TypeKind::Struct { packed: true } | TypeKind::IdentifiedStruct { packed: true, .. });
    let places = |layout: &DataLayout| -> Option<Vec<u64>> {
        let (mut offsets, mut end) = (vec![layout.layout_of(module, id)?.alloc_size()], 0u64);
        for &field in ty.parts.iter().filter(|_| module.types.is_struct(id) && !is_packed) {
            let field = layout.layout_of(module, field)?;
            end = end.checked_next_multiple_of(field.abi_align.bytes())?;
            offsets.push(end);
            end = end.checked_add(field.alloc_size())?;
        }
        Some(offsets)
    };
    let answer = module.types.is_aggregate(id)
        && (ty.parts.iter().any(|&part| is_misfit(module, layouts, part, known))
            || places(&layouts[0]) != places(&layouts[1]));
    *known[id.index()].insert(answer)
}

fn first_alloca_space(module: &Module) -> Option<u32> {
    let mut instructions =
        module.globals.iter().filter_map(|(_, global)| global.body()).flat_map(|body| &body.instructions);
    module.types.address_space(instructions.find(|instruction| matches!(instruction.op, Op::Alloca { .. }))?.ty)
}
