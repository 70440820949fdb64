//! Attachments: metadata that hangs on an instruction or a global under a named kind.

use super::Metadata;
use crate::ir::{StringId, Strings};

/// One `!kind !node` pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attachment {
    pub kind: AttachmentKind,
    /// Always a node.
    pub node: Metadata,
}

/// The name that an attachment goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttachmentKind {
    Fixed(FixedKind),
    /// Any other name. [`Module::custom_attachment_kinds`](crate::ir::Module::custom_attachment_kinds) orders them.
    Custom(StringId),
}

impl AttachmentKind {
    pub fn from_name(strings: &Strings, name: &[u8]) -> Self {
        FixedKind::from_keyword(name).map_or_else(|| Self::Custom(strings.intern(name)), Self::Fixed)
    }

    pub fn name(self, strings: &Strings) -> &[u8] {
        match self {
            Self::Fixed(kind) => kind.keyword().as_bytes(),
            Self::Custom(name) => &strings[name],
        }
    }
}

impl From<FixedKind> for AttachmentKind {
    fn from(kind: FixedKind) -> Self {
        Self::Fixed(kind)
    }
}

vocabulary! {
    /// The kinds that LLVM knows. It prints attachments in the order of their codes, and custom ones last.
    FixedKind {
        Dbg = 0, "dbg";
        Tbaa = 1, "tbaa";
        Prof = 2, "prof";
        Fpmath = 3, "fpmath";
        Range = 4, "range";
        TbaaStruct = 5, "tbaa.struct";
        InvariantLoad = 6, "invariant.load";
        AliasScope = 7, "alias.scope";
        Noalias = 8, "noalias";
        Nontemporal = 9, "nontemporal";
        MemParallelLoopAccess = 10, "llvm.mem.parallel_loop_access";
        Nonnull = 11, "nonnull";
        Dereferenceable = 12, "dereferenceable";
        DereferenceableOrNull = 13, "dereferenceable_or_null";
        MakeImplicit = 14, "make.implicit";
        Unpredictable = 15, "unpredictable";
        InvariantGroup = 16, "invariant.group";
        Align = 17, "align";
        Loop = 18, "llvm.loop";
        Type = 19, "type";
        SectionPrefix = 20, "section_prefix", since 4;
        AbsoluteSymbol = 21, "absolute_symbol", since 4;
        Associated = 22, "associated", since 5;
        Callees = 23, "callees", since 6;
        IrrLoop = 24, "irr_loop", since 6;
        AccessGroup = 25, "llvm.access.group", since 8;
        Callback = 26, "callback", since 9;
        PreserveAccessIndex = 27, "llvm.preserve.access.index", since 9;
        VcallVisibility = 28, "vcall_visibility", since 10;
        Noundef = 29, "noundef", since 12;
        Annotation = 30, "annotation", since 12;
        Nosanitize = 31, "nosanitize", since 15;
        FuncSanitize = 32, "func_sanitize", since 15;
        Exclude = 33, "exclude", since 16;
        Memprof = 34, "memprof", since 16;
        Callsite = 35, "callsite", since 16;
        KcfiType = 36, "kcfi_type", since 16;
        Pcsections = 37, "pcsections", since 16;
        DiAssignId = 38, "DIAssignID", since 16;
        CoroOutsideFrame = 39, "coro.outside.frame", since 18;
        Mmra = 40, "mmra", since 19;
        NoaliasAddrspace = 41, "noalias.addrspace", since 20;
        CalleeType = 42, "callee_type", since 21;
        Nofree = 43, "nofree", since 22;
        Captures = 44, "captures", since 22;
        AllocToken = 45, "alloc_token", since 22;
        ImplicitRef = 46, "implicit.ref", since 22;
    }
}
