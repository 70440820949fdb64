//! Instructions, with their flags and attachments.

use smallvec::SmallVec;

use super::globals::{check_convention, lower_attachment};
use super::intrinsics::Missing;
use super::{Tally, nvvm, refusal, require};
use crate::Result;
use crate::ir::metadata::FixedKind;
use crate::ir::{
    Align, AtomicOrdering, AtomicRmwOp, BinaryOp, BlockId, Body, CallForm, CastOp, ConstantKind, DataLayout, Edits,
    Flags, GlobalId, InlineAsm, Instruction, InstructionId, LlvmVersion, Module, Op, TypeId, TypeKind, Value,
};
use crate::version::Feature;
use crate::version::rewrite::Planner;

/// The operand bundles that an older release would take for ones without a meaning, and the release that gave them one.
const BUNDLES: [(&str, u8); 8] = [
    ("cfguardtarget", 10),
    ("preallocated", 11),
    ("gc-live", 11),
    ("clang.arc.attachedcall", 13),
    ("ptrauth", 14),
    ("kcfi", 16),
    ("convergencectrl", 17),
    ("deactivation-symbol", 22),
];

pub(super) struct Lowering {
    version: LlvmVersion,
    layout: DataLayout,
    missing: Missing,
    atomics: nvvm::Atomics,
}

/// An instruction that is being lowered.
pub(super) struct Site<'a> {
    pub module: &'a Module,
    pub body: &'a mut Body,
    pub edits: &'a mut Edits,
    pub id: InstructionId,
    pub instruction: Instruction,
}

impl Site<'_> {
    pub fn operand(&self, index: usize) -> Value {
        self.body.operands(&self.instruction)[index]
    }

    pub fn emit(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        self.edits.insert_before(self.body, self.id, op, ty, operands).into()
    }
}

impl Lowering {
    pub fn new(planner: &mut Planner<'_>, missing: Missing) -> Self {
        let layout = DataLayout::parse(&planner.module.data_layout).unwrap_or_default();
        Lowering { version: planner.release, layout, missing, atomics: nvvm::Atomics::new(planner) }
    }

    pub fn lower(
        &self,
        module: &Module,
        function: GlobalId,
        body: &mut Body,
        edits: &mut Edits,
        tally: &mut Tally,
    ) -> Result<()> {
        self.lower_attachments(module, body, tally);
        let mut has_unused_operands = false;
        for id in (0..body.block_ends.last().map_or(0, |&end| end as usize)).map(InstructionId::new) {
            if !body[id].flags.is_empty() {
                self.lower_flags(module, &mut body[id], tally);
            }
            let mut site = Site { module, instruction: body[id], body, edits, id };
            match site.instruction.op {
                Op::Call(_) => has_unused_operands |= self.lower_call(&mut site, function, tally)?,
                _ => self.lower_operation(&mut site)?,
            }
        }
        if has_unused_operands {
            body.drop_unused_operands();
        }
        Ok(())
    }

    fn lower_flags(&self, module: &Module, instruction: &mut Instruction, tally: &mut Tally) {
        let result = module.types.kind(instruction.ty);
        let since = match instruction.op {
            Op::Select => Some(Feature::FastMathSelect),
            Op::Phi if matches!(result, TypeKind::Struct { .. }) => Some(Feature::FastMathStructs),
            Op::Phi => Some(Feature::FastMathPhi),
            Op::Call(_) if matches!(result, TypeKind::Struct { .. }) => Some(Feature::FastMathStructs),
            Op::Call(_) if matches!(result, TypeKind::Array { .. }) => Some(Feature::FastMathPhi),
            Op::Cast(CastOp::FpTrunc | CastOp::FpExt) => Some(Feature::FastMathCasts),
            Op::Cast(CastOp::Trunc | CastOp::UiToFp) => Some(Feature::CastFlags),
            _ => None,
        };
        let mut known =
            if since.is_some_and(|feature| !self.version.has(feature)) { Flags::empty() } else { Flags::all() };
        if matches!(instruction.op, Op::GetElementPtr { .. }) && !self.version.has(Feature::GepFlags) {
            known = Flags::INBOUNDS;
        }
        if matches!(instruction.op, Op::Cast(CastOp::UiToFp | CastOp::SiToFp)) {
            known -= Flags::FAST;
        }
        for row in Flags::ROWS.iter().filter(|row| row.since > self.version || !known.contains(row.flag)) {
            if instruction.flags.contains(row.flag) {
                instruction.flags -= row.flag;
                tally.add("flag", row.keyword);
            }
        }
    }

    fn lower_attachments(&self, module: &Module, body: &mut Body, tally: &mut Tally) {
        let (version, instructions) = (self.version, &body.instructions);
        body.attachments.retain_mut(|(id, attachment)| {
            let (instruction, is) = (&instructions[id.index()], |kind: FixedKind| attachment.kind == kind.into());
            let is_misplaced = (is(FixedKind::Range)
                && module.types.lanes(instruction.ty).is_some()
                && !version.has(Feature::VectorRanges))
                || ((is(FixedKind::Dereferenceable) || is(FixedKind::DereferenceableOrNull))
                    && !matches!(instruction.op, Op::Load(_))
                    && !version.has(Feature::DereferenceableCasts));
            if is_misplaced {
                tally.add("attachment", "on a newer kind of instruction");
            }
            !is_misplaced && lower_attachment(&module.nodes, &module.strings, version, attachment, tally)
        });
    }

    fn lower_operation(&self, site: &mut Site<'_>) -> Result<()> {
        let (module, version, Instruction { op, ty, flags, .. }) = (site.module, self.version, site.instruction);
        match op {
            Op::FNeg if !version.has(Feature::FNeg) => {
                let scalar = module.types.scalar(ty);
                let zero =
                    module.splat(ty, module.expression(Op::FNeg, Flags::empty(), scalar, &[module.null(scalar)], None));
                let difference = site.edits.insert_before(
                    site.body,
                    site.id,
                    Op::Binary(BinaryOp::FSub),
                    ty,
                    &[zero, site.operand(0)],
                );
                site.body[difference].flags = flags;
                site.edits.replace(site.id, difference.into());
            }
            Op::Freeze if !version.has(Feature::Freeze) => {
                // A copy, since in unreachable code a value may be made of itself.
                let operand = if module.is_undefined(site.operand(0)) { module.null(ty) } else { site.operand(0) };
                let copy = site.emit(Op::Select, ty, &[module.integer(TypeId::I1, 1), operand, operand]);
                site.edits.replace(site.id, copy);
            }
            Op::Cast(cast @ CastOp::PtrToAddr) if cast.since() > version => {
                site.body[site.id].op = Op::Cast(CastOp::PtrToInt)
            }
            Op::Load(access) | Op::Store(access)
                if access.ordering != AtomicOrdering::NotAtomic
                    && [ty, site.body.type_of(module, site.operand(0))]
                        .iter()
                        .any(|&ty| module.types.lanes(ty).is_some()) =>
            {
                require(version, "atomic loads and stores of vectors", Feature::AtomicVectorAccesses.since())?;
            }
            Op::Load(mut access) | Op::Store(mut access) if access.align > version.max_align() => {
                access.align = version.max_align();
                site.body[site.id].op = if matches!(op, Op::Load(_)) { Op::Load(access) } else { Op::Store(access) };
            }
            Op::Alloca { align, .. } if align > version.max_align() => {
                require(version, "so great an alignment", Feature::HugeAlignments.since())?
            }
            Op::Alloca { .. } if module.types.address_space(ty) != Some(self.layout.alloca_address_space) => {
                require(version, "stack slots in several address spaces", Feature::AllocaAddressSpaces.since())?;
            }
            Op::CmpXchg { align, orderings, .. } => {
                self.check_atomic_alignment(site, align)?;
                if !version.has(Feature::AnyFailureOrdering) {
                    strengthen_success(&mut site.body[site.id].op, orderings);
                }
            }
            Op::AtomicRmw { op, align, .. } => {
                self.check_atomic_alignment(site, align)?;
                self.lower_atomic(site, op)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_atomic_alignment(&self, site: &Site<'_>, align: Align) -> Result<()> {
        let size = || {
            self.layout
                .layout_of(site.module, site.body.type_of(site.module, site.operand(1)))
                .map(|layout| layout.store_size())
        };
        if !self.version.has(Feature::AtomicAlignment) && Some(align.bytes()) < size() {
            return Err(refusal(
                self.version,
                "atomic operations that are not aligned",
                Feature::AtomicAlignment.since(),
            ));
        }
        Ok(())
    }

    fn lower_atomic(&self, site: &mut Site<'_>, op: AtomicRmwOp) -> Result<()> {
        let (module, version, ty) = (site.module, self.version, site.instruction.ty);
        if op.since() > version && self.atomics.lower(site, op) {
            return Ok(());
        }
        require(version, format_args!("atomicrmw {}", op.keyword()), op.since())?;
        let (feature, casts) = match module.types.kind(ty) {
            TypeKind::Vector { .. } => return require(version, "atomicrmw on vectors", Feature::VectorAtomics.since()),
            TypeKind::Pointer { .. } => (Feature::PointerExchange, [CastOp::PtrToInt, CastOp::IntToPtr]),
            TypeKind::Float(_) if op == AtomicRmwOp::Xchg => (Feature::FloatExchange, [CastOp::BitCast; 2]),
            _ => return Ok(()),
        };
        if let Some(layout) = self.layout.layout_of(module, ty).filter(|_| !version.has(feature)) {
            let integer = module.types.integer(layout.store_size() as u32 * 8);
            let value = site.emit(Op::Cast(casts[0]), integer, &[site.operand(1)]);
            let old = site.emit(site.instruction.op, integer, &[site.operand(0), value]);
            let result = site.emit(Op::Cast(casts[1]), ty, &[old]);
            site.edits.replace(site.id, result);
        }
        Ok(())
    }

    /// Returns whether the call has new operands.
    fn lower_call(&self, site: &mut Site<'_>, function: GlobalId, tally: &mut Tally) -> Result<bool> {
        let (module, version) = (site.module, self.version);
        let Op::Call(call) = site.instruction.op else { return Ok(false) };
        let operands = site.body.call_operands(&site.instruction);
        check_convention(version, call.calling_convention)?;
        self.missing.check(module, version, operands.callee)?;
        if call.form == CallForm::CallBr {
            require(version, "callbr", Feature::CallBr.since())?;
            if site.instruction.ty != TypeId::VOID {
                require(version, "callbr with a result", Feature::CallBrResults.since())?;
            }
            return Ok(!version.has(Feature::LabelConstraints) && pass_labels(site, function)?);
        }
        if let [_, _, length, _] = operands.arguments
            && !length.is_constant()
            && operands.callee.as_global().is_some_and(|id| is_inline_memory_intrinsic(module.name_of(id)))
        {
            require(version, "inline copies and fills of a variable length", Feature::VariableInlineLengths.since())?;
        }
        let is_assumption = || operands.callee.as_global().is_some_and(|id| module.name_of(id) == b"llvm.assume");
        if !operands.bundle_operands.is_empty() && is_assumption() {
            let is_known = |(tag, _): (_, _)| match &module.strings[tag] {
                b"separate_storage" => version.has(Feature::SeparateStorage),
                _ => version.has(Feature::AssumeBundles),
            };
            if operands.bundles().all(is_known) {
                return Ok(false);
            }
            tally.add("bundle", "of an assumption");
            site.body[site.id].operands.len -= operands.bundle_operands.len() as u32;
            return Ok(true);
        }
        for (tag, _) in operands.bundles() {
            if let Some(&(tag, since)) = BUNDLES.iter().find(|row| row.0.as_bytes() == &module.strings[tag]) {
                require(version, format_args!("the operand bundle \"{tag}\""), LlvmVersion(since))?;
            }
        }
        Ok(false)
    }
}

fn is_inline_memory_intrinsic(name: &[u8]) -> bool {
    name.starts_with(b"llvm.memcpy.inline") || name.starts_with(b"llvm.memset.inline")
}

/// Older releases want a `cmpxchg` that succeeds to order at least as much as one that fails.
fn strengthen_success(op: &mut Op, pair: crate::ir::OrderingPair) {
    use AtomicOrdering::{Acquire, AcquireRelease, Monotonic, Release, SequentiallyConsistent};
    let success = match (pair.success(), pair.failure()) {
        (_, SequentiallyConsistent) => SequentiallyConsistent,
        (Monotonic, Acquire) => Acquire,
        (Release, Acquire) => AcquireRelease,
        (success, _) => success,
    };
    if let Op::CmpXchg { orderings, .. } = op {
        *orderings = crate::ir::OrderingPair::new(success, pair.failure());
    }
}

/// Gives `asm goto` the addresses of its labels as arguments.
fn pass_labels(site: &mut Site<'_>, function: GlobalId) -> Result<bool> {
    let (module, operands) = (site.module, site.body.call_operands(&site.instruction));
    let (Some(ConstantKind::InlineAsm(asm)), Op::Call(mut call)) =
        (module.constant(operands.callee).map(|callee| callee.kind), site.instruction.op)
    else {
        crate::bail!("only assembly can be the callee of a callbr before {}", LlvmVersion::CURRENT);
    };
    let address = |block: BlockId| {
        module.constants.add(module.globals[function].ty, ConstantKind::BlockAddress(block), &[function.into()])
    };
    let labels: Vec<_> = operands.destinations[1..].iter().filter_map(|block| block.as_block()).map(address).collect();
    let mut signature = module.types.get(call.function_type).parts.to_vec();
    signature.extend(labels.iter().map(|&label| module.type_of(label)));
    call.function_type = module.types.add(module.types.kind(call.function_type), &signature);
    let constraints = module.strings[asm.constraints]
        .split(|&byte| byte == b',')
        .map(|part| if part.starts_with(b"!") { b"X" } else { part });
    let constraints = module.strings.intern(&constraints.collect::<Vec<_>>().join(&b","[..]));
    let callee = module.constants.add(
        TypeId::PTR,
        ConstantKind::InlineAsm(InlineAsm { function_type: call.function_type, constraints, ..asm }),
        &[],
    );
    let rest = &site.body.operands(&site.instruction)[1 + operands.arguments.len()..];
    let all: SmallVec<[Value; 16]> =
        [callee].iter().chain(operands.arguments).chain(&labels).chain(rest).copied().collect();
    (site.body[site.id].op, site.body[site.id].operands) = (Op::Call(call), site.body.add_operands(&all));
    Ok(true)
}
