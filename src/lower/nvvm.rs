//! What NVIDIA's older compilers read in place of calling conventions, attributes and atomic operations.

use super::instructions::Site;
use crate::ir::metadata::{Metadata, NamedMetadata};
use crate::ir::{
    Arch, AtomicRmwOp, Attribute, AttributeIndex, AttributeListId, Call, CallForm, CallingConvention, GlobalId,
    LlvmVersion, Module, Op, TailKind, TypeId,
};
use crate::version::Feature;
use crate::version::nvvm::{ANNOTATIONS, AXES, GRID_CONSTANT, PER_AXIS, SCALARS};
use crate::version::rewrite::{Callee, Planner};

/// Lists the kernels and their launch bounds in `!nvvm.annotations`.
pub(super) fn annotate(module: &mut Module, version: LlvmVersion) {
    if module.triple().arch() != Arch::Nvptx || version.has(Feature::GridConstantAttribute) {
        return;
    }
    let mut entries = Vec::new();
    for id in module.globals.functions().map(|(id, ..)| id).collect::<Vec<_>>() {
        let pairs = take_annotations(module, version, id);
        let entry = |(key, value): (String, Metadata)| {
            module.nodes.tuple(&[Metadata::constant(id.into()), module.strings.intern(key.as_bytes()).into(), value])
        };
        entries.extend(pairs.into_iter().map(entry));
    }
    let name = module.strings.intern(ANNOTATIONS);
    match module.named_metadata.iter_mut().find(|list| list.name == name) {
        Some(list) => list.operands.extend(entries),
        None if entries.is_empty() => {}
        None => module.named_metadata.push(NamedMetadata { name, operands: entries }),
    }
}

/// States the version of NVVM IR, without which libnvvm takes a module for one of CUDA 11 and refuses it.
pub(super) fn state_ir_version(module: &mut Module, version: LlvmVersion) {
    const LIST: &[u8] = b"nvvmir.version";
    /// The major and minor versions of the IR, and those of its debug info.
    const VERSIONS: [i64; 4] = [2, 0, 3, 1];
    let is_for_libnvvm = module.triple().arch() == Arch::Nvptx && version == LlvmVersion::OLDEST_WRITTEN;
    let name = module.strings.intern(LIST);
    if is_for_libnvvm && module.named_metadata.iter().all(|list| list.name != name) {
        let numbers = VERSIONS.map(|number| Metadata::constant(module.integer(TypeId::I32, number)));
        module.named_metadata.push(NamedMetadata { name, operands: vec![module.nodes.tuple(&numbers)] });
    }
}

fn take_annotations(module: &mut Module, version: LlvmVersion, id: GlobalId) -> Vec<(String, Metadata)> {
    let Some(function) = module.globals[id].as_function() else { return Vec::new() };
    let (mut list, mut convention, mut pairs) = (function.attributes, function.calling_convention, Vec::new());
    let number = |number: i64| Metadata::constant(module.integer(TypeId::I32, number));
    let mut take = |index, key: &str| {
        let value =
            module.attributes.find_string(&module.strings, module.attributes.set_at(list, index), key.as_bytes())?;
        let is_other = |attribute: &Attribute| match *attribute {
            Attribute::String { key: found, .. } => &module.strings[found] != key.as_bytes(),
            _ => true,
        };
        list = module.attributes.edit(&module.strings, list, index, |set| set.retain(is_other));
        Some(
            String::from_utf8_lossy(value).split(',').filter_map(|part| part.trim().parse().ok()).collect::<Vec<i64>>(),
        )
    };
    if convention == CallingConvention::PTX_KERNEL && !version.has(Feature::PtxKernelConvention) {
        convention = CallingConvention::C;
        pairs.push(("kernel".to_owned(), number(1)));
    }
    if !version.has(Feature::LaunchBoundAttributes) {
        for &(key, attribute) in SCALARS {
            pairs.extend(
                take(AttributeIndex::Function, attribute)
                    .into_iter()
                    .flatten()
                    .map(|value| (key.to_owned(), number(value))),
            );
        }
        for &(key, attribute) in PER_AXIS {
            let values = take(AttributeIndex::Function, attribute).into_iter().flatten();
            pairs.extend(AXES.iter().zip(values).map(|(axis, value)| (format!("{key}{axis}"), number(value))));
        }
    }
    let count = module.types.get(module.globals[id].value_type).parts.len().saturating_sub(1);
    let constant: Vec<_> = (0..count)
        .filter(|&index| take(AttributeIndex::Parameter(index), GRID_CONSTANT).is_some())
        .map(|index| number(index as i64 + 1))
        .collect();
    pairs.extend((!constant.is_empty()).then(|| ("grid_constant".to_owned(), module.nodes.tuple(&constant))));
    if let Some(function) = module.globals[id].as_function_mut() {
        (function.attributes, function.calling_convention) = (list, convention);
    }
    pairs
}

/// The intrinsics that did what some operations of `atomicrmw` do now, each with its pointer and value types.
pub(super) struct Atomics(Vec<(AtomicRmwOp, [TypeId; 2], Callee)>);

impl Atomics {
    pub fn new(planner: &mut Planner<'_>) -> Self {
        const ROWS: [(AtomicRmwOp, TypeId, &str); 4] = [
            (AtomicRmwOp::FAdd, TypeId::FLOAT, "nvvm.atomic.load.add.f32"),
            (AtomicRmwOp::FAdd, TypeId::DOUBLE, "nvvm.atomic.load.add.f64"),
            (AtomicRmwOp::UIncWrap, TypeId::I32, "nvvm.atomic.load.inc.32"),
            (AtomicRmwOp::UDecWrap, TypeId::I32, "nvvm.atomic.load.dec.32"),
        ];
        let (module, mut found) = (planner.module, Vec::new());
        for (op, ty, stem) in ROWS.into_iter().filter(|_| module.triple().arch() == Arch::Nvptx) {
            // The generic, the global and the shared address space.
            for types in [0, 1, 3].map(|space| [module.types.pointer(space), ty]) {
                found.extend(planner.callee(stem, ty, &types).map(|callee| (op, types, callee)));
            }
        }
        Atomics(found)
    }

    /// Replaces an `atomicrmw` by a call, and says whether there is one for it.
    pub fn lower(&self, site: &mut Site<'_>, op: AtomicRmwOp) -> bool {
        let operands = [site.operand(0), site.operand(1)];
        let types = operands.map(|operand| site.body.type_of(site.module, operand));
        let Some(&(.., callee)) = self.0.iter().find(|row| (row.0, row.1) == (op, types)) else { return false };
        let call = Call {
            form: CallForm::Call,
            tail: TailKind::None,
            calling_convention: CallingConvention::C,
            function_type: callee.ty,
            attributes: AttributeListId::EMPTY,
        };
        let result = site.emit(Op::Call(call), types[1], &[callee.id.into(), operands[0], operands[1]]);
        site.edits.replace(site.id, result);
        true
    }
}
