//! The rules of single operations that go beyond the types of their operands.

use super::{Checker, State};
use crate::ir::{
    Arch, AtomicOrdering, BlockId, CastOp, Instruction, InstructionId, MemoryAccess, Op, TypeId, TypeKind, Value,
};
use crate::verify::types::Traits;
use crate::verify::{Checked, constants};

/// Where AMD's GPUs have their stacks.
const AMDGPU_PRIVATE_ADDRESS_SPACE: u32 = 5;

impl Checker<'_> {
    /// Checks an instruction whose operands have the right types.
    #[inline]
    pub(super) fn check_operation(
        &self,
        id: InstructionId,
        instruction: &Instruction,
        block: BlockId,
        state: &mut State,
    ) -> Checked {
        use AtomicOrdering::{Acquire, AcquireRelease, Monotonic, NotAtomic, Release, Unordered};
        let (context, operands) = (self.context, self.body.operands(instruction));
        let types = &self.module.types;
        match instruction.op {
            Op::Call(call) => return self.check_call(id, instruction, call, state),
            Op::Load(access) => return self.check_access(access, instruction.ty, Release),
            Op::Store(access) => return self.check_access(access, self.type_of(operands[0]), Acquire),
            Op::Phi => self.check_phi(id, instruction, block, &mut state.phis)?,
            Op::Switch => self.check_cases(operands)?,
            Op::Ret => {
                let found = operands.first().map_or(TypeId::VOID, |&value| self.type_of(value));
                let name = |ty| context.type_name(ty);
                ensure!(found == self.result, "the function returns {}, not {}", name(self.result), name(found));
            }
            Op::Alloca { allocated_type, swifterror, .. } => {
                state.seen.swifterror |= swifterror;
                self.check_alloca(allocated_type, swifterror, instruction.ty, operands[0])?;
            }
            Op::GetElementPtr { source_type } => {
                self.check_sized(source_type)?;
                ensure!(
                    !(context.types.has(source_type, Traits::SCALABLE) && types.is_struct(source_type)),
                    "getelementptr cannot index a struct of scalable vectors"
                );
            }
            Op::Fence { ordering, .. } => {
                ensure!(
                    !matches!(ordering, NotAtomic | Unordered | Monotonic),
                    "a fence must be acquire, release, acq_rel or seq_cst"
                );
            }
            Op::CmpXchg { orderings, .. } => {
                let ty = self.type_of(operands[1]);
                ensure!(
                    !matches!(orderings.success(), NotAtomic | Unordered)
                        && !matches!(orderings.failure(), NotAtomic | Unordered | Release | AcquireRelease),
                    "cmpxchg must be at least monotonic, and cannot release when it fails"
                );
                let is_comparable = types.integer_bits(ty).or(types.address_space(ty)).is_some();
                ensure!(is_comparable, "cmpxchg needs integers or pointers, not {}", context.type_name(ty));
                self.check_atomic_size(ty)?;
            }
            Op::AtomicRmw { ordering, .. } => {
                ensure!(!matches!(ordering, NotAtomic | Unordered), "atomicrmw must be at least monotonic");
                self.check_atomic_size(instruction.ty)?;
            }
            Op::Cast(CastOp::PtrToAddr) => {
                constants::check_address_width(
                    self.module,
                    &context.layout,
                    self.type_of(operands[0]),
                    instruction.ty,
                )?;
            }
            Op::Select => {
                ensure!(!context.types.has(instruction.ty, Traits::TOKEN_LIKE), "select cannot choose between tokens");
            }
            Op::Resume
            | Op::CleanupRet
            | Op::CatchRet
            | Op::CatchSwitch { .. }
            | Op::LandingPad { .. }
            | Op::CleanupPad
            | Op::CatchPad => self.check_exception_handling(id, instruction, block, &mut state.seen)?,
            _ => {}
        }
        ensure!(instruction.ty != TypeId::METADATA, "an instruction cannot give metadata");
        Ok(())
    }

    #[inline]
    fn check_sized(&self, ty: TypeId) -> Checked {
        ensure!(self.context.types.has(ty, Traits::SIZED), "the type {} has no size", self.context.type_name(ty));
        Ok(())
    }

    /// Checks a `load` or `store`, which cannot have the `forbidden` ordering, alone or as half of `acq_rel`.
    #[inline]
    fn check_access(&self, access: MemoryAccess, ty: TypeId, forbidden: AtomicOrdering) -> Checked {
        self.check_sized(ty)?;
        if access.ordering == AtomicOrdering::NotAtomic {
            ensure!(access.scope.is_empty(), "only an atomic access can have a syncscope");
            return Ok(());
        }
        ensure!(
            access.ordering != forbidden && access.ordering != AtomicOrdering::AcquireRelease,
            "this access cannot have the ordering {}",
            access.ordering.keyword()
        );
        let scalar = self.module.types.scalar(ty);
        ensure!(
            self.module.types.number_bits(scalar).or(self.module.types.address_space(scalar)).is_some(),
            "an atomic access needs an integer, a pointer, a floating-point value or a vector of them, not {}",
            self.context.type_name(ty)
        );
        self.check_atomic_size(ty)
    }

    fn check_atomic_size(&self, ty: TypeId) -> Checked {
        let size = self.context.layout.layout_of(self.module, ty).filter(|size| !size.scalable);
        ensure!(
            size.is_some_and(|size| size.bits >= 8 && size.bits.is_power_of_two()),
            "the size of an atomic access must be a power of two of bytes, which that of {} is not",
            self.context.type_name(ty)
        );
        Ok(())
    }

    fn check_alloca(&self, allocated: TypeId, swifterror: bool, result: TypeId, count: Value) -> Checked {
        let (module, context) = (self.module, self.context);
        self.check_sized(allocated)?;
        ensure!(
            !context.types.has(allocated, Traits::NOT_LOCAL),
            "the stack cannot hold the target type in {}",
            context.type_name(allocated)
        );
        ensure!(
            !swifterror || (module.types.address_space(allocated).is_some() && module.as_u64(count) == Some(1)),
            "a swifterror alloca must hold one pointer"
        );
        ensure!(
            !matches!(context.arch, Arch::AmdGcn | Arch::R600)
                || module.types.kind(result) == TypeKind::Pointer { address_space: AMDGPU_PRIVATE_ADDRESS_SPACE },
            "on AMD's GPUs, an alloca must be in addrspace({AMDGPU_PRIVATE_ADDRESS_SPACE})"
        );
        Ok(())
    }

    fn check_cases(&self, operands: &[Value]) -> Checked {
        let cases = operands.iter().step_by(2).skip(1).map(|case| case.as_constant().map(|id| id.index() as u32));
        let mut cases: smallvec::SmallVec<[_; 32]> = cases.zip(1u32..).collect();
        cases.sort_unstable();
        let repeats = cases.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| (pair[1].1, pair[0].1));
        match repeats.min() {
            Some((later, earlier)) => crate::bail!("cases {earlier} and {later} of the switch have the same value"),
            None => Ok(()),
        }
    }
}
