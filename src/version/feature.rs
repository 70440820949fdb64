//! The changes to the IR and its formats that no row of a vocabulary table records.

use crate::ir::attribute_values::memory;
use crate::ir::{AttributeKind, BinaryOp, LlvmVersion, Op};

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident since $since:literal;)*) => {
        /// Something that an LLVM release brought.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($(#[$doc])* $name,)* }

        impl Feature {
            /// The first LLVM that has it.
            #[inline]
            pub const fn since(self) -> LlvmVersion {
                LlvmVersion(match self { $(Self::$name => $since,)* })
            }
        }
    };
}

features! {
    /// `spFlags:`, in place of `isLocal:`, `isDefinition:`, `isOptimized:` and `virtuality:`.
    SubprogramFlags since 8;
    /// A `DIGlobalVariable` record without the unused slot for an expression.
    CompactGlobalVariableRecord since 8;
    /// A type in `byval`.
    TypedByVal since 9;
    /// `7:` before a block that has no name, in place of a comment.
    NumberedLabels since 9;
    /// `%0` after a parameter that has no name.
    NumberedArguments since 10;
    /// Bounds of a `DISubrange` that are all metadata.
    MetadataBounds since 11;
    /// A `DIEnumerator` of any width.
    WideEnumerators since 11;
    /// A `DIModule` without `isysroot:`.
    ModuleWithoutSysroot since 11;
    /// A type in `sret`.
    TypedStructRet since 12;
    /// A type in `inalloca`.
    TypedInAlloca since 13;
    /// An alignment on `cmpxchg` and `atomicrmw`.
    AtomicAlignment since 13;
    /// `unwind` on inline assembly.
    UnwindingAsm since 13;
    /// The function type in the record of inline assembly.
    AsmFunctionType since 14;
    /// The type of the value in the record of an `atomicrmw`.
    AtomicRmwValueType since 14;
    /// `ptr`, by default.
    OpaquePointers since 15;
    /// The record that lists the functions that take the address of another's blocks.
    BlockAddressUsers since 15;
    /// `uwtable(sync)` and `uwtable(async)`.
    UnwindTableKinds since 15;
    /// `poison`, in place of `undef`, for a lane that a shuffle mask leaves out.
    PoisonMasks since 17;
    /// `nusw`, `nuw` and `inrange(start, end)` on `getelementptr`.
    GepFlags since 19;
    /// `splat (i32 1)` as the spelling of a vector of equal numbers.
    PrintedSplats since 20;
    /// `errnomem` in `memory(...)`.
    ErrnoMemory since 21;
    /// Sizes and offsets of debug types that are metadata.
    MetadataSizes since 21;
    /// The deactivation symbol of a `ptrauth` constant.
    DeactivationSymbols since 22;
    /// `target_mem0` and `target_mem1` in `memory(...)`.
    TargetMemory since 22;
}

impl LlvmVersion {
    /// Whether this release has `feature`.
    #[inline]
    pub fn has(self, feature: Feature) -> bool {
        self >= feature.since()
    }

    /// Whether this release gives an attribute the type or the number that it has today.
    pub(crate) fn has_argument_of(self, kind: AttributeKind) -> bool {
        match kind {
            AttributeKind::ByVal => self.has(Feature::TypedByVal),
            AttributeKind::StructRet => self.has(Feature::TypedStructRet),
            AttributeKind::InAlloca => self.has(Feature::TypedInAlloca),
            AttributeKind::UWTable => self.has(Feature::UnwindTableKinds),
            _ => true,
        }
    }

    /// The positions in [`memory::LOCATIONS`] of those that this release tells apart.
    pub(crate) fn memory_locations(self) -> &'static [usize] {
        match (self.has(Feature::ErrnoMemory), self.has(Feature::TargetMemory)) {
            (false, _) => &[0, 1, memory::OTHER],
            (true, false) => &[0, 1, 2, memory::OTHER],
            (true, true) => &[0, 1, 2, memory::OTHER, 4, 5],
        }
    }

    /// The last LLVM that has `op` as a constant expression, unless today's still does.
    pub fn last_with_constant_operator(op: Op) -> Option<Self> {
        use BinaryOp::{AShr, And, LShr, Mul, Or, Shl};
        let last = match op {
            _ if op.is_constant_operator() => return None,
            Op::Binary(Mul) => 20,
            Op::Binary(Shl) | Op::Compare(_) => 18,
            Op::Binary(And | Or | LShr | AShr) => 17,
            Op::Cast(_) => 17,
            Op::Select => 16,
            Op::FNeg => 15,
            _ => 14,
        };
        Some(Self(last))
    }
}
