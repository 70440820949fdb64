//! Instructions: the operations, and the order of each one's operands.

use std::num::NonZeroU8;

use super::{AttributeListId, CallingConvention, Flags, LocationId, Span, StringId, TypeId, Types};

/// An instruction. Its name, attachments and debug records are in side tables of its [`Body`](super::Body).
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    pub flags: Flags,
    /// The type of the result.
    pub ty: TypeId,
    /// A run of [`Body::operand_pool`](super::Body::operand_pool), in the order that [`Op`] gives.
    pub operands: Span,
    pub location: Option<LocationId>,
}

/// An operation, with all that it has besides flags and operands. Each variant's comment lists the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `value?`
    Ret,
    /// `destination`, or `condition, if_true, if_false`
    Br,
    /// `condition, default, (case, destination)*`
    Switch,
    /// `address, destination*`
    IndirectBr,
    /// `exception`
    Resume,
    /// None.
    Unreachable,
    /// `pad, unwind_destination?`
    CleanupRet,
    /// `pad, destination`
    CatchRet,
    /// `parent_pad, handler*, unwind_destination?`
    CatchSwitch { has_unwind_destination: bool },
    /// `callee, argument*, (BundleTag, operand*)*`, and then what its [`CallForm`] adds.
    /// [`Body::call_operands`](super::Body::call_operands) takes them apart.
    Call(Call),
    /// `operand`
    FNeg,
    /// `left, right`
    Binary(BinaryOp),
    /// `operand`
    Cast(CastOp),
    /// `icmp` or `fcmp`: `left, right`
    Compare(Predicate),
    /// `count`. The address space is that of the result.
    Alloca { allocated_type: TypeId, align: Align, inalloca: bool, swifterror: bool },
    /// `pointer`
    Load(MemoryAccess),
    /// `value, pointer`
    Store(MemoryAccess),
    /// `pointer, index*`
    GetElementPtr { source_type: TypeId },
    /// None.
    Fence { ordering: AtomicOrdering, scope: StringId },
    /// `pointer, expected, replacement`
    CmpXchg { align: Align, volatile: bool, weak: bool, orderings: OrderingPair, scope: StringId },
    /// `pointer, value`
    AtomicRmw { op: AtomicRmwOp, align: Align, volatile: bool, ordering: AtomicOrdering, scope: StringId },
    /// `(value, block)*`
    Phi,
    /// `condition, if_true, if_false`
    Select,
    /// `operand`
    Freeze,
    /// `list`
    VaArg,
    /// `vector, index`
    ExtractElement,
    /// `vector, element, index`
    InsertElement,
    /// `left, right, mask`
    ShuffleVector,
    /// `aggregate, Immediate+`
    ExtractValue,
    /// `aggregate, member, Immediate+`
    InsertValue,
    /// `clause*`. A clause of array type is a filter, and any other a catch.
    LandingPad { cleanup: bool },
    /// `parent_pad, argument*`
    CleanupPad,
    /// `catchswitch, argument*`
    CatchPad,
}

/// What `call`, `invoke` and `callbr` share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub form: CallForm,
    pub tail: TailKind,
    pub calling_convention: CallingConvention,
    pub function_type: TypeId,
    pub attributes: AttributeListId,
}

/// Which instruction a [`Call`] is, and the operands that it has after its bundles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallForm {
    /// None.
    Call,
    /// `normal_destination, unwind_destination`
    Invoke,
    /// `default_destination, indirect_destination*, Immediate(count of all destinations)`
    CallBr,
}

/// How a `load` or `store` accesses memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryAccess {
    pub align: Align,
    pub volatile: bool,
    pub ordering: AtomicOrdering,
    /// The name of the `syncscope`, which is empty for the whole system.
    pub scope: StringId,
}

/// The two orderings of a `cmpxchg`. They share a byte, which keeps [`Op`] at twelve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OrderingPair(u8);

impl OrderingPair {
    pub const fn new(success: AtomicOrdering, failure: AtomicOrdering) -> Self {
        Self((success as u8) << 4 | failure as u8)
    }

    pub const fn success(self) -> AtomicOrdering {
        AtomicOrdering::ALL[self.0 as usize >> 4]
    }

    pub const fn failure(self) -> AtomicOrdering {
        AtomicOrdering::ALL[self.0 as usize & 0xf]
    }
}

/// An alignment: a power of two, up to 2<sup>32</sup> bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(NonZeroU8);

impl Align {
    /// One byte.
    pub const ONE: Self = Self(NonZeroU8::MIN);

    /// The alignment of 2<sup>`log2`</sup> bytes.
    #[inline]
    pub fn from_log2(log2: u64) -> Option<Self> {
        (log2 <= 32).then(|| Self(NonZeroU8::MIN.saturating_add(log2 as u8)))
    }

    #[inline]
    pub fn from_bytes(bytes: u64) -> Option<Self> {
        Self::from_log2(bytes.trailing_zeros().into()).filter(|_| bytes.is_power_of_two())
    }

    #[inline]
    pub const fn log2(self) -> u8 {
        self.0.get() - 1
    }

    #[inline]
    pub const fn bytes(self) -> u64 {
        1 << self.log2()
    }
}

vocabulary! {
    /// The marker before a `call`. The code is ours: bitcode has a bit for each.
    TailKind {
        None = 0, "";
        Tail = 1, "tail";
        MustTail = 2, "musttail";
        NoTail = 3, "notail";
    }
}

vocabulary! {
    /// A binary operator. Floating-point ones share their codes with integer ones; see [`BinaryOp::for_floats`].
    BinaryOp {
        Add = 0, "add";
        Sub = 1, "sub";
        Mul = 2, "mul";
        UDiv = 3, "udiv";
        SDiv = 4, "sdiv";
        URem = 5, "urem";
        SRem = 6, "srem";
        Shl = 7, "shl";
        LShr = 8, "lshr";
        AShr = 9, "ashr";
        And = 10, "and";
        Or = 11, "or";
        Xor = 12, "xor";
        FAdd = 0, "fadd";
        FSub = 1, "fsub";
        FMul = 2, "fmul";
        FDiv = 4, "fdiv";
        FRem = 6, "frem";
    }
}

impl BinaryOp {
    const FLOAT: [Self; 5] = [Self::FAdd, Self::FSub, Self::FMul, Self::FDiv, Self::FRem];

    /// Whether the operands are floating-point.
    #[inline]
    pub fn is_float(self) -> bool {
        Self::FLOAT.contains(&self)
    }

    /// The floating-point operator with the same code.
    #[inline]
    pub fn for_floats(self) -> Option<Self> {
        Self::FLOAT.into_iter().find(|op| op.code() == self.code())
    }
}

vocabulary! {
    /// A conversion.
    CastOp {
        Trunc = 0, "trunc";
        ZExt = 1, "zext";
        SExt = 2, "sext";
        FpToUi = 3, "fptoui";
        FpToSi = 4, "fptosi";
        UiToFp = 5, "uitofp";
        SiToFp = 6, "sitofp";
        FpTrunc = 7, "fptrunc";
        FpExt = 8, "fpext";
        PtrToInt = 9, "ptrtoint";
        IntToPtr = 10, "inttoptr";
        BitCast = 11, "bitcast";
        AddrSpaceCast = 12, "addrspacecast";
        PtrToAddr = 13, "ptrtoaddr", since 22;
    }
}

vocabulary! {
    /// The condition of an `icmp` or `fcmp`. The two share some keywords; see [`Predicate::parse`].
    Predicate {
        Eq = 32, "eq";
        Ne = 33, "ne";
        Ugt = 34, "ugt";
        Uge = 35, "uge";
        Ult = 36, "ult";
        Ule = 37, "ule";
        Sgt = 38, "sgt";
        Sge = 39, "sge";
        Slt = 40, "slt";
        Sle = 41, "sle";
        FFalse = 0, "false";
        FOeq = 1, "oeq";
        FOgt = 2, "ogt";
        FOge = 3, "oge";
        FOlt = 4, "olt";
        FOle = 5, "ole";
        FOne = 6, "one";
        FOrd = 7, "ord";
        FUno = 8, "uno";
        FUeq = 9, "ueq";
        FUgt = 10, "ugt";
        FUge = 11, "uge";
        FUlt = 12, "ult";
        FUle = 13, "ule";
        FUne = 14, "une";
        FTrue = 15, "true";
    }
}

impl Predicate {
    /// Whether this belongs to `fcmp`.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.code() < Self::Eq.code()
    }

    /// The predicate of `fcmp`, or else of `icmp`, with this keyword.
    pub fn parse(keyword: &[u8], float: bool) -> Option<Self> {
        Self::ALL.iter().copied().find(|found| found.is_float() == float && found.keyword().as_bytes() == keyword)
    }
}

vocabulary! {
    /// The ordering of an atomic operation.
    AtomicOrdering {
        NotAtomic = 0, "";
        Unordered = 1, "unordered";
        Monotonic = 2, "monotonic";
        Acquire = 3, "acquire";
        Release = 4, "release";
        AcquireRelease = 5, "acq_rel";
        SequentiallyConsistent = 6, "seq_cst";
    }
}

vocabulary! {
    /// The operation of an `atomicrmw`.
    AtomicRmwOp {
        Xchg = 0, "xchg";
        Add = 1, "add";
        Sub = 2, "sub";
        And = 3, "and";
        Nand = 4, "nand";
        Or = 5, "or";
        Xor = 6, "xor";
        Max = 7, "max";
        Min = 8, "min";
        UMax = 9, "umax";
        UMin = 10, "umin";
        FAdd = 11, "fadd", since 9;
        FSub = 12, "fsub", since 9;
        FMax = 13, "fmax", since 15;
        FMin = 14, "fmin", since 15;
        UIncWrap = 15, "uinc_wrap", since 16;
        UDecWrap = 16, "udec_wrap", since 16;
        USubCond = 17, "usub_cond", since 20;
        USubSat = 18, "usub_sat", since 20;
        FMaximum = 19, "fmaximum", since 21;
        FMinimum = 20, "fminimum", since 21;
        FMaximumNum = 21, "fmaximumnum", since 23;
        FMinimumNum = 22, "fminimumnum", since 23;
    }
}

impl Op {
    /// The opcode as assembly spells it.
    #[inline]
    pub const fn keyword(self) -> &'static str {
        match self {
            Op::Ret => "ret",
            Op::Br => "br",
            Op::Switch => "switch",
            Op::IndirectBr => "indirectbr",
            Op::Resume => "resume",
            Op::Unreachable => "unreachable",
            Op::CleanupRet => "cleanupret",
            Op::CatchRet => "catchret",
            Op::CatchSwitch { .. } => "catchswitch",
            Op::Call(Call { form: CallForm::Call, .. }) => "call",
            Op::Call(Call { form: CallForm::Invoke, .. }) => "invoke",
            Op::Call(Call { form: CallForm::CallBr, .. }) => "callbr",
            Op::FNeg => "fneg",
            Op::Binary(op) => op.keyword(),
            Op::Cast(op) => op.keyword(),
            Op::Compare(predicate) if predicate.is_float() => "fcmp",
            Op::Compare(_) => "icmp",
            Op::Alloca { .. } => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::GetElementPtr { .. } => "getelementptr",
            Op::Fence { .. } => "fence",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::AtomicRmw { .. } => "atomicrmw",
            Op::Phi => "phi",
            Op::Select => "select",
            Op::Freeze => "freeze",
            Op::VaArg => "va_arg",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::ShuffleVector => "shufflevector",
            Op::ExtractValue => "extractvalue",
            Op::InsertValue => "insertvalue",
            Op::LandingPad { .. } => "landingpad",
            Op::CleanupPad => "cleanuppad",
            Op::CatchPad => "catchpad",
        }
    }

    /// Whether this ends a basic block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        matches!(
            self,
            Op::Ret
                | Op::Br
                | Op::Switch
                | Op::IndirectBr
                | Op::Resume
                | Op::Unreachable
                | Op::CleanupRet
                | Op::CatchRet
                | Op::CatchSwitch { .. }
                | Op::Call(Call { form: CallForm::Invoke | CallForm::CallBr, .. })
        )
    }

    /// Whether an unwind edge may lead here.
    #[inline]
    pub const fn is_exception_pad(self) -> bool {
        matches!(self, Op::LandingPad { .. } | Op::CleanupPad | Op::CatchPad | Op::CatchSwitch { .. })
    }

    /// The flags that this operation may carry when its result has the type `result`.
    #[inline]
    pub fn allowed_flags(self, types: &Types, result: TypeId) -> Flags {
        use BinaryOp::{AShr, Add, LShr, Mul, Or, SDiv, Shl, Sub, UDiv};
        match self {
            Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => Flags::WRAP,
            Op::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
            Op::Binary(Or) => Flags::DISJOINT,
            Op::Binary(op) if op.is_float() => Flags::FAST,
            Op::FNeg | Op::Cast(CastOp::FpTrunc | CastOp::FpExt) => Flags::FAST,
            Op::Cast(CastOp::ZExt | CastOp::UiToFp) => Flags::NON_NEGATIVE,
            Op::Compare(predicate) if predicate.is_float() => Flags::FAST,
            Op::Compare(_) => Flags::SAME_SIGN,
            Op::GetElementPtr { .. } => Flags::GEP,
            Op::Phi | Op::Select | Op::Call(Call { form: CallForm::Call, .. }) if types.supports_fast_math(result) => {
                Flags::FAST
            }
            _ => Flags::empty(),
        }
    }

    /// The one type that the operation holds besides that of its result.
    #[inline]
    pub fn type_mut(&mut self) -> Option<&mut TypeId> {
        match self {
            Op::Call(Call { function_type: ty, .. })
            | Op::Alloca { allocated_type: ty, .. }
            | Op::GetElementPtr { source_type: ty } => Some(ty),
            _ => None,
        }
    }

    /// The name of the operation's `syncscope`.
    #[inline]
    pub fn scope_mut(&mut self) -> Option<&mut StringId> {
        match self {
            Op::Load(MemoryAccess { scope, .. })
            | Op::Store(MemoryAccess { scope, .. })
            | Op::Fence { scope, .. }
            | Op::CmpXchg { scope, .. }
            | Op::AtomicRmw { scope, .. } => Some(scope),
            _ => None,
        }
    }
}

// Instructions are most of a module's memory.
const _: () = assert!(size_of::<Instruction>() == 32);
