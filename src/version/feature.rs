//! The changes to the IR and its formats that no row of a vocabulary table records.

use crate::ir::attribute_values::memory;
use crate::ir::{Align, AttributeKind, BinaryOp, LlvmVersion, Op};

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
    /// `fneg`.
    FNeg since 8;
    /// `"frame-pointer"`.
    FramePointerAttribute since 8;
    /// An address space on a function.
    FunctionAddressSpaces since 8;
    /// `isImplicitCode:` on a location.
    ImplicitCode since 8;
    /// A type in `byval`.
    TypedByVal since 9;
    /// `7:` before a block that has no name, in place of a comment.
    NumberedLabels since 9;
    /// `atomicrmw xchg` on floats.
    FloatExchange since 9;
    /// `callbr`.
    CallBr since 9;
    /// `partition` on a global.
    Partitions since 9;
    /// `<vscale x ...>`.
    ScalableVectors since 9;
    /// Fast-math flags on `select`.
    FastMathSelect since 9;
    /// `%0` after a parameter that has no name.
    NumberedArguments since 10;
    /// `!dereferenceable` on `inttoptr`.
    DereferenceableCasts since 10;
    /// `freeze`.
    Freeze since 10;
    /// Fast-math flags on `phi`, and on arrays.
    FastMathPhi since 10;
    /// `!dbg` on the declaration of a function.
    DeclarationDebugInfo since 10;
    /// A private global that gives its comdat its name.
    PrivateComdatKeys since 10;
    /// Bounds of a `DISubrange` that are all metadata.
    MetadataBounds since 11;
    /// A `DIEnumerator` of any width.
    WideEnumerators since 11;
    /// A `DIModule` without `isysroot:`.
    ModuleWithoutSysroot since 11;
    /// `CSK_SHA256`.
    Sha256Checksums since 11;
    /// A result of `callbr`.
    CallBrResults since 11;
    /// Splats of scalable vectors.
    ScalableSplats since 11;
    /// A type in `sret`.
    TypedStructRet since 12;
    /// Operand bundles on `llvm.assume`.
    AssumeBundles since 12;
    /// `poison`.
    Poison since 12;
    /// `x86_amx`.
    AmxType since 12;
    /// Structs that hold scalable vectors.
    ScalableStructs since 12;
    /// A type in `inalloca`.
    TypedInAlloca since 13;
    /// An alignment on `cmpxchg` and `atomicrmw`.
    AtomicAlignment since 13;
    /// `unwind` on inline assembly.
    UnwindingAsm since 13;
    /// `dso_local_equivalent`.
    DsoLocalEquivalent since 13;
    /// `!DIArgList`.
    ArgumentLists since 13;
    /// An expression as the `count:` of a `DISubrange`.
    ComputedCounts since 13;
    /// A `cmpxchg` that orders more when it fails.
    AnyFailureOrdering since 13;
    /// `nodeduplicate`, in place of `noduplicates`.
    NoDeduplicate since 13;
    /// The function type in the record of inline assembly.
    AsmFunctionType since 14;
    /// The type of the value in the record of an `atomicrmw`.
    AtomicRmwValueType since 14;
    /// `no_cfi`.
    NoCfi since 14;
    /// Alignments above 2<sup>29</sup>.
    HugeAlignments since 14;
    /// An `alloca` in another address space than the data layout's.
    AllocaAddressSpaces since 15;
    /// `ptr`, by default.
    OpaquePointers since 15;
    /// The record that lists the functions that take the address of another's blocks.
    BlockAddressUsers since 15;
    /// `uwtable(sync)` and `uwtable(async)`.
    UnwindTableKinds since 15;
    /// A `DIGlobalVariable` without a name.
    NamelessVariables since 15;
    /// `no_sanitize_address` and its like on a variable.
    SanitizerFlags since 15;
    /// `atomicrmw xchg` on pointers.
    PointerExchange since 15;
    /// `!i` constraints, in place of `blockaddress` arguments of `callbr`.
    LabelConstraints since 15;
    /// A `"PIC Level"` that takes the minimum.
    MinimumPicLevel since 16;
    /// `llvm.dbg.assign`.
    AssignmentTracking since 16;
    /// `target(...)` types.
    TargetTypes since 16;
    /// The `"separate_storage"` assumption.
    SeparateStorage since 16;
    /// `poison`, in place of `undef`, for a lane that a shuffle mask leaves out.
    PoisonMasks since 17;
    /// `!range` on vectors.
    VectorRanges since 17;
    /// Imported entities among a subprogram's `retainedNodes:`.
    RetainedImports since 17;
    /// Tuples in `!annotation`.
    AnnotationTuples since 17;
    /// Structs of scalable vectors in memory.
    StoredScalableStructs since 17;
    /// Arrays of scalable vectors.
    ScalableArrays since 18;
    /// `nusw`, `nuw` and `inrange(start, end)` on `getelementptr`.
    GepFlags since 19;
    /// `nuw` and `nsw` on `trunc`, and `nneg` on `uitofp`.
    CastFlags since 19;
    /// `ptrauth` constants.
    PtrAuthConstants since 19;
    /// `atomicrmw` on vectors.
    VectorAtomics since 19;
    /// `"expected"` in branch weights.
    ProfileOrigins since 19;
    /// `"frame-pointer"="reserved"`.
    ReservedFramePointer since 19;
    /// `DW_TAG_template_alias`.
    TemplateAliases since 19;
    /// Today's syntax of summaries.
    SummarySyntax since 19;
    /// A length of `llvm.memcpy.inline` or `llvm.memset.inline` that is not constant.
    VariableInlineLengths since 19;
    /// `splat (i32 1)` as the spelling of a vector of equal numbers.
    PrintedSplats since 20;
    /// A `DISubrange` with neither a count nor an upper bound.
    OpenSubranges since 20;
    /// Fast-math flags on `fptrunc` and `fpext`.
    FastMathCasts since 20;
    /// Fast-math flags on structs.
    FastMathStructs since 20;
    /// `ptx_kernel`, in place of an annotation.
    PtxKernelConvention since 20;
    /// `errnomem` in `memory(...)`.
    ErrnoMemory since 21;
    /// Sizes and offsets of debug types that are metadata.
    MetadataSizes since 21;
    /// `"nvvm.maxntid"` and its like, in place of annotations.
    LaunchBoundAttributes since 21;
    /// `atomGroup:` on a location.
    KeyInstructions since 21;
    /// The deactivation symbol of a `ptrauth` constant.
    DeactivationSymbols since 22;
    /// `target_mem0` and `target_mem1` in `memory(...)`.
    TargetMemory since 22;
    /// `"nvvm.grid_constant"`, in place of an annotation.
    GridConstantAttribute since 22;
    /// `"frame-pointer"="non-leaf-no-reserve"`.
    UnreservedFramePointer since 22;
    /// Atomic loads and stores of vectors.
    AtomicVectorAccesses since 22;
    /// `!prof !{!"unknown", ...}`.
    UnknownProfiles since 22;
    /// `b8` and its like.
    ByteTypes since 23;
    /// Types and variables of other kinds among a subprogram's `retainedNodes:`.
    RetainedTypes since 23;
}

impl LlvmVersion {
    /// Whether this release has `feature`.
    #[inline]
    pub fn has(self, feature: Feature) -> bool {
        self >= feature.since()
    }

    /// The greatest alignment that this release has.
    pub(crate) fn max_align(self) -> Align {
        Align::from_log2(if self.has(Feature::HugeAlignments) { 32 } else { 29 }).expect("a valid alignment")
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
