//! The table of attributes. Adding one is adding a row.
//!
//! Readers turn `nocapture`, `argmemonly` and their like into today's attributes, and only lowering makes them again.

/// What an attribute holds besides its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeShape {
    Flag,
    Integer,
    Type,
    Range,
    RangeList,
}

bitflags::bitflags! {
    /// Where an attribute may stand.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AttributePlaces: u8 {
        const FUNCTION = 1;
        const PARAMETER = 2;
        const RESULT = 4;
    }
}

macro_rules! attribute_kinds {
    ($($name:ident = $code:literal, $keyword:literal, since $since:literal, $shape:ident, $($place:ident)|+;)*) => {
        vocabulary! {
            /// An attribute that has a keyword. They are declared, and so ordered, as LLVM prints them.
            #[derive(PartialOrd, Ord)]
            AttributeKind { $($name = $code, $keyword, since $since;)* }
        }

        impl AttributeKind {
            pub const fn shape(self) -> AttributeShape {
                match self { $(Self::$name => AttributeShape::$shape,)* }
            }

            pub const fn places(self) -> AttributePlaces {
                match self { $(Self::$name => AttributePlaces::empty()$(.union(AttributePlaces::$place))+,)* }
            }
        }
    };
}

attribute_kinds! {
    AllocAlign = 80, "allocalign", since 15, Flag, PARAMETER;
    AllocatedPointer = 81, "allocptr", since 15, Flag, PARAMETER;
    AlwaysInline = 2, "alwaysinline", since 3, Flag, FUNCTION;
    ArgMemOnly = 45, "argmemonly", since 3, Flag, FUNCTION;
    Builtin = 35, "builtin", since 3, Flag, FUNCTION;
    Cold = 36, "cold", since 3, Flag, FUNCTION;
    Convergent = 43, "convergent", since 3, Flag, FUNCTION;
    CoroDestroyOnlyWhenComplete = 90, "coro_only_destroy_when_complete", since 18, Flag, FUNCTION;
    CoroElideSafe = 98, "coro_elide_safe", since 20, Flag, FUNCTION;
    DeadOnReturn = 103, "dead_on_return", since 21, Flag, PARAMETER;
    DeadOnUnwind = 91, "dead_on_unwind", since 18, Flag, PARAMETER;
    DisableSanitizerInstrumentation = 78, "disable_sanitizer_instrumentation", since 14, Flag, FUNCTION;
    Flatten = 108, "flatten", since 23, Flag, FUNCTION;
    FnRetThunkExtern = 84, "fn_ret_thunk_extern", since 15, Flag, FUNCTION;
    Hot = 72, "hot", since 12, Flag, FUNCTION;
    HybridPatchable = 95, "hybrid_patchable", since 19, Flag, FUNCTION;
    ImmArg = 60, "immarg", since 9, Flag, PARAMETER;
    InReg = 5, "inreg", since 3, Flag, PARAMETER | RESULT;
    InaccessibleMemOnly = 49, "inaccessiblememonly", since 3, Flag, FUNCTION;
    InaccessibleMemOrArgMemOnly = 50, "inaccessiblemem_or_argmemonly", since 3, Flag, FUNCTION;
    InlineHint = 4, "inlinehint", since 3, Flag, FUNCTION;
    JumpTable = 40, "jumptable", since 3, Flag, FUNCTION;
    MinSize = 6, "minsize", since 3, Flag, FUNCTION;
    MustProgress = 70, "mustprogress", since 12, Flag, FUNCTION;
    Naked = 7, "naked", since 3, Flag, FUNCTION;
    Nest = 8, "nest", since 3, Flag, PARAMETER;
    NoAlias = 9, "noalias", since 3, Flag, PARAMETER | RESULT;
    NoBuiltin = 10, "nobuiltin", since 3, Flag, FUNCTION;
    NoCallback = 71, "nocallback", since 12, Flag, FUNCTION;
    NoCapture = 11, "nocapture", since 3, Flag, PARAMETER;
    NoCfCheck = 56, "nocf_check", since 7, Flag, FUNCTION;
    NoCreateUndefOrPoison = 105, "nocreateundeforpoison", since 22, Flag, FUNCTION;
    NoDivergenceSource = 100, "nodivergencesource", since 20, Flag, FUNCTION;
    NoDuplicate = 12, "noduplicate", since 3, Flag, FUNCTION;
    NoExt = 99, "noext", since 20, Flag, PARAMETER | RESULT;
    NoFree = 62, "nofree", since 9, Flag, FUNCTION | PARAMETER;
    NoIpa = 109, "noipa", since 23, Flag, FUNCTION;
    NoImplicitFloat = 13, "noimplicitfloat", since 3, Flag, FUNCTION;
    NoInline = 14, "noinline", since 3, Flag, FUNCTION;
    NoMerge = 66, "nomerge", since 11, Flag, FUNCTION;
    NoOutline = 107, "nooutline", since 23, Flag, FUNCTION;
    NoProfile = 73, "noprofile", since 13, Flag, FUNCTION;
    NoRecurse = 48, "norecurse", since 3, Flag, FUNCTION;
    NoRedZone = 16, "noredzone", since 3, Flag, FUNCTION;
    NoReturn = 17, "noreturn", since 3, Flag, FUNCTION;
    NoSanitizeBounds = 79, "nosanitize_bounds", since 15, Flag, FUNCTION;
    NoSanitizeCoverage = 76, "nosanitize_coverage", since 13, Flag, FUNCTION;
    NoSync = 63, "nosync", since 9, Flag, FUNCTION;
    NoUndef = 68, "noundef", since 11, Flag, PARAMETER | RESULT;
    NoUnwind = 18, "nounwind", since 3, Flag, FUNCTION;
    NonLazyBind = 15, "nonlazybind", since 3, Flag, FUNCTION;
    NonNull = 39, "nonnull", since 3, Flag, PARAMETER | RESULT;
    NullPointerIsValid = 67, "null_pointer_is_valid", since 11, Flag, FUNCTION;
    OptForFuzzing = 57, "optforfuzzing", since 7, Flag, FUNCTION;
    OptimizeForDebugging = 88, "optdebug", since 18, Flag, FUNCTION;
    OptimizeForSize = 19, "optsize", since 3, Flag, FUNCTION;
    OptimizeNone = 37, "optnone", since 3, Flag, FUNCTION;
    PresplitCoroutine = 83, "presplitcoroutine", since 15, Flag, FUNCTION;
    ReadNone = 20, "readnone", since 3, Flag, PARAMETER;
    ReadOnly = 21, "readonly", since 3, Flag, PARAMETER;
    Returned = 22, "returned", since 3, Flag, PARAMETER;
    ReturnsTwice = 23, "returns_twice", since 3, Flag, FUNCTION;
    SExt = 24, "signext", since 3, Flag, PARAMETER | RESULT;
    SafeStack = 44, "safestack", since 3, Flag, FUNCTION;
    SanitizeAddress = 30, "sanitize_address", since 3, Flag, FUNCTION;
    SanitizeAllocToken = 104, "sanitize_alloc_token", since 22, Flag, FUNCTION;
    SanitizeHWAddress = 55, "sanitize_hwaddress", since 6, Flag, FUNCTION;
    SanitizeMemTag = 64, "sanitize_memtag", since 9, Flag, FUNCTION;
    SanitizeMemory = 32, "sanitize_memory", since 3, Flag, FUNCTION;
    SanitizeNumericalStability = 93, "sanitize_numerical_stability", since 19, Flag, FUNCTION;
    SanitizeRealtime = 96, "sanitize_realtime", since 20, Flag, FUNCTION;
    SanitizeRealtimeBlocking = 97, "sanitize_realtime_blocking", since 20, Flag, FUNCTION;
    SanitizeThread = 31, "sanitize_thread", since 3, Flag, FUNCTION;
    SanitizeType = 101, "sanitize_type", since 20, Flag, FUNCTION;
    ShadowCallStack = 58, "shadowcallstack", since 7, Flag, FUNCTION;
    SkipProfile = 85, "skipprofile", since 16, Flag, FUNCTION;
    Speculatable = 53, "speculatable", since 5, Flag, FUNCTION;
    SpeculativeLoadHardening = 59, "speculative_load_hardening", since 8, Flag, FUNCTION;
    StackProtect = 26, "ssp", since 3, Flag, FUNCTION;
    StackProtectReq = 27, "sspreq", since 3, Flag, FUNCTION;
    StackProtectStrong = 28, "sspstrong", since 3, Flag, FUNCTION;
    StrictFP = 54, "strictfp", since 6, Flag, FUNCTION;
    SwiftAsync = 75, "swiftasync", since 13, Flag, PARAMETER;
    SwiftError = 47, "swifterror", since 3, Flag, PARAMETER;
    SwiftSelf = 46, "swiftself", since 3, Flag, PARAMETER;
    WillReturn = 61, "willreturn", since 9, Flag, FUNCTION;
    Writable = 89, "writable", since 18, Flag, PARAMETER;
    WriteOnly = 52, "writeonly", since 3, Flag, PARAMETER;
    ZExt = 34, "zeroext", since 3, Flag, PARAMETER | RESULT;
    ByRef = 69, "byref", since 12, Type, PARAMETER;
    ByVal = 3, "byval", since 3, Type, PARAMETER;
    ElementType = 77, "elementtype", since 13, Type, PARAMETER;
    InAlloca = 38, "inalloca", since 3, Type, PARAMETER;
    Preallocated = 65, "preallocated", since 11, Type, FUNCTION | PARAMETER;
    StructRet = 29, "sret", since 3, Type, PARAMETER;
    Alignment = 1, "align", since 3, Integer, PARAMETER | RESULT;
    AllocKind = 82, "allockind", since 15, Integer, FUNCTION;
    AllocSize = 51, "allocsize", since 3, Integer, FUNCTION;
    Captures = 102, "captures", since 21, Integer, PARAMETER;
    DeadBytesOnReturn = 103, "dead_on_return", since 23, Integer, PARAMETER;
    DenormalFpEnv = 106, "denormal_fpenv", since 23, Integer, FUNCTION;
    Dereferenceable = 41, "dereferenceable", since 3, Integer, PARAMETER | RESULT;
    DereferenceableOrNull = 42, "dereferenceable_or_null", since 3, Integer, PARAMETER | RESULT;
    Memory = 86, "memory", since 16, Integer, FUNCTION;
    NoFPClass = 87, "nofpclass", since 17, Integer, PARAMETER | RESULT;
    StackAlignment = 25, "alignstack", since 3, Integer, FUNCTION | PARAMETER | RESULT;
    UWTable = 33, "uwtable", since 3, Integer, FUNCTION;
    VScaleRange = 74, "vscale_range", since 13, Integer, FUNCTION;
    Range = 92, "range", since 19, Range, PARAMETER | RESULT;
    Initializes = 94, "initializes", since 19, RangeList, PARAMETER;
}
