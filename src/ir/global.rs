//! Global values (variables, functions, aliases and ifuncs) and comdats.

use std::ops::{Index, IndexMut};

use super::metadata::{Attachment, AttachmentKind, Metadata};
use super::{Align, AttributeListId, AttributeSetId, Body, CallingConvention, StringId, TypeId, Value};

id_type! {
    /// A global value of a module. It stays valid when others are added, moved or removed.
    #[derive(PartialOrd, Ord)]
    GlobalId
}

id_type! {
    /// An entry of [`Module::comdats`](super::Module::comdats).
    #[derive(PartialOrd, Ord)]
    ComdatId
}

vocabulary! {
    /// How a symbol takes part in linking.
    Linkage {
        External = 0, "external";
        Appending = 2, "appending";
        Internal = 3, "internal";
        ExternWeak = 7, "extern_weak";
        Common = 8, "common";
        Private = 9, "private";
        AvailableExternally = 12, "available_externally";
        Weak = 16, "weak";
        WeakOdr = 17, "weak_odr";
        LinkOnce = 18, "linkonce";
        LinkOnceOdr = 19, "linkonce_odr";
    }
}

impl Linkage {
    /// Whether the symbol is invisible to other modules.
    pub const fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    pub const fn is_link_once(self) -> bool {
        matches!(self, Self::LinkOnce | Self::LinkOnceOdr)
    }

    pub const fn is_weak(self) -> bool {
        matches!(self, Self::Weak | Self::WeakOdr)
    }

    /// Whether a linker may take another module's definition instead.
    pub const fn is_weak_for_linker(self) -> bool {
        self.is_weak() || self.is_link_once() || matches!(self, Self::Common | Self::ExternWeak)
    }

    /// Whether the definition that wins may behave differently from this one.
    pub const fn is_interposable(self) -> bool {
        matches!(self, Self::Weak | Self::LinkOnce | Self::Common | Self::ExternWeak)
    }

    /// Whether the definition may be dropped if its module does not use it.
    pub const fn is_discardable(self) -> bool {
        self.is_local() || self.is_link_once() || matches!(self, Self::AvailableExternally)
    }
}

vocabulary! {
    /// How far a symbol is seen outside its linked image.
    Visibility {
        Default = 0, "default";
        Hidden = 1, "hidden";
        Protected = 2, "protected";
    }
}

vocabulary! {
    /// How a symbol crosses the boundary of a DLL.
    DllStorage {
        Default = 0, "";
        Import = 1, "dllimport";
        Export = 2, "dllexport";
    }
}

vocabulary! {
    /// The TLS model of a `thread_local` symbol. The general one has no keyword.
    ThreadLocalMode {
        GeneralDynamic = 1, "";
        LocalDynamic = 2, "localdynamic";
        InitialExec = 3, "initialexec";
        LocalExec = 4, "localexec";
    }
}

vocabulary! {
    /// How little a symbol's address matters, from the weakest promise to the strongest.
    #[derive(PartialOrd, Ord)]
    UnnamedAddr {
        None = 0, "";
        Local = 2, "local_unnamed_addr";
        Global = 1, "unnamed_addr";
    }
}

vocabulary! {
    /// The code model of one variable.
    CodeModel {
        Tiny = 1, "tiny", since 18;
        Small = 2, "small", since 18;
        Kernel = 3, "kernel", since 18;
        Medium = 4, "medium", since 18;
        Large = 5, "large", since 18;
    }
}

vocabulary! {
    /// How a linker chooses among comdats of one name.
    ComdatKind {
        Any = 1, "any";
        ExactMatch = 2, "exactmatch";
        Largest = 3, "largest";
        NoDeduplicate = 4, "nodeduplicate";
        SameSize = 5, "samesize";
    }
}

bitflags::bitflags! {
    /// What sanitizers do with a variable. The bits are those of bitcode, and the order that of printing.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct SanitizerFlags: u8 {
        const NO_ADDRESS = 1;
        const NO_HWADDRESS = 2;
        const MEMTAG = 4;
        const ADDRESS_DYNINIT = 8;
    }
}

impl SanitizerFlags {
    /// Each flag with its keyword.
    pub const KEYWORDS: [(Self, &str); 4] = [
        (Self::NO_ADDRESS, "no_sanitize_address"),
        (Self::NO_HWADDRESS, "no_sanitize_hwaddress"),
        (Self::MEMTAG, "sanitize_memtag"),
        (Self::ADDRESS_DYNINIT, "sanitize_address_dyninit"),
    ];
}

/// A group of globals that a linker keeps or drops as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comdat {
    pub name: StringId,
    pub kind: ComdatKind,
}

/// A global value. Strings that it does not have are empty.
#[derive(Clone, Debug)]
pub struct Global {
    /// Unique in the module, unless it is empty and so the global is numbered.
    pub name: StringId,
    /// The type of the global as an operand: a pointer in its address space.
    pub ty: TypeId,
    /// The type of what it points to.
    pub value_type: TypeId,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: DllStorage,
    pub thread_local: Option<ThreadLocalMode>,
    pub unnamed_addr: UnnamedAddr,
    /// Also set where it is [implied](Self::implies_dso_local).
    pub dso_local: bool,
    pub align: Option<Align>,
    pub section: StringId,
    pub partition: StringId,
    pub comdat: Option<ComdatId>,
    /// `!dbg` included. A kind may occur several times.
    pub attachments: Vec<Attachment>,
    pub kind: GlobalKind,
}

/// What only one kind of global has.
#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable(Variable),
    Function(Function),
    Alias { aliasee: Value },
    IFunc { resolver: Value },
}

/// What only a variable has.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub initializer: Option<Value>,
    pub is_constant: bool,
    pub externally_initialized: bool,
    pub attributes: AttributeSetId,
    pub sanitizer: SanitizerFlags,
    pub code_model: Option<CodeModel>,
}

/// What only a function has.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub calling_convention: CallingConvention,
    pub attributes: AttributeListId,
    pub gc: StringId,
    pub prefix: Option<Value>,
    pub prologue: Option<Value>,
    pub personality: Option<Value>,
    pub body: FunctionBody,
}

/// Whether a function has a body, and whether that is in memory.
#[derive(Clone, Debug, Default)]
pub enum FunctionBody {
    /// The function is a declaration.
    #[default]
    None,
    /// The body is still in the input, along with the function's attachments; see [`Materializer`](super::Materializer).
    Deferred,
    Loaded(Box<Body>),
}

impl Global {
    /// An external global with nothing else set.
    pub fn new(name: StringId, ty: TypeId, value_type: TypeId, kind: GlobalKind) -> Self {
        Global {
            name,
            ty,
            value_type,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: DllStorage::Default,
            thread_local: None,
            unnamed_addr: UnnamedAddr::None,
            dso_local: false,
            align: None,
            section: StringId::EMPTY,
            partition: StringId::EMPTY,
            comdat: None,
            attachments: Vec::new(),
            kind,
        }
    }

    #[inline]
    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    #[inline]
    pub fn as_variable_mut(&mut self) -> Option<&mut Variable> {
        if let GlobalKind::Variable(variable) = &mut self.kind { Some(variable) } else { None }
    }

    #[inline]
    pub fn as_function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    #[inline]
    pub fn as_function_mut(&mut self) -> Option<&mut Function> {
        if let GlobalKind::Function(function) = &mut self.kind { Some(function) } else { None }
    }

    /// The body, if this is a function whose body is in memory.
    #[inline]
    pub fn body(&self) -> Option<&Body> {
        if let FunctionBody::Loaded(body) = &self.as_function()?.body { Some(body) } else { None }
    }

    #[inline]
    pub fn body_mut(&mut self) -> Option<&mut Body> {
        if let FunctionBody::Loaded(body) = &mut self.as_function_mut()?.body { Some(body) } else { None }
    }

    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(function) => matches!(function.body, FunctionBody::None),
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => false,
        }
    }

    /// Whether the module's object file would leave the symbol undefined.
    pub fn is_declaration_for_linker(&self) -> bool {
        self.is_declaration() || self.linkage == Linkage::AvailableExternally
    }

    /// Whether linkage and visibility alone make the symbol `dso_local`, which is then not spelled out.
    pub fn implies_dso_local(&self) -> bool {
        self.linkage.is_local() || (self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak)
    }

    /// The first attachment of a kind.
    pub fn attachment(&self, kind: impl Into<AttachmentKind>) -> Option<Metadata> {
        let kind = kind.into();
        self.attachments.iter().find(|attachment| attachment.kind == kind).map(|attachment| attachment.node)
    }

    /// The constants that the global holds outside a body.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let operands = match &self.kind {
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Function(function) => [function.personality, function.prefix, function.prologue],
            GlobalKind::Alias { aliasee: target } | GlobalKind::IFunc { resolver: target } => {
                [Some(*target), None, None]
            }
        };
        operands.into_iter().flatten()
    }

    /// The constants of [`Self::operands`], to change them.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let operands = match &mut self.kind {
            GlobalKind::Variable(variable) => [variable.initializer.as_mut(), None, None],
            GlobalKind::Function(function) => {
                [function.personality.as_mut(), function.prefix.as_mut(), function.prologue.as_mut()]
            }
            GlobalKind::Alias { aliasee: target } | GlobalKind::IFunc { resolver: target } => {
                [Some(target), None, None]
            }
        };
        operands.into_iter().flatten()
    }
}

/// A module's globals. Index it with a [`GlobalId`].
#[derive(Clone, Debug, Default)]
pub struct Globals {
    table: Vec<Global>,
    /// The globals that are part of the module. Each kind is written in this order. One that is left out keeps its id,
    /// but nothing that is written may refer to it.
    pub order: Vec<GlobalId>,
}

impl Globals {
    /// Adds a global after all others.
    pub fn push(&mut self, global: Global) -> GlobalId {
        let id = GlobalId::new(self.table.len());
        self.table.push(global);
        self.order.push(id);
        id
    }

    /// The globals, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (GlobalId, &Global)> + ExactSizeIterator {
        self.order.iter().map(|&id| (id, &self[id]))
    }

    /// The global variables, in order.
    pub fn variables(&self) -> impl Iterator<Item = (GlobalId, &Global, &Variable)> {
        self.iter().filter_map(|(id, global)| Some((id, global, global.as_variable()?)))
    }

    /// The functions, in order.
    pub fn functions(&self) -> impl Iterator<Item = (GlobalId, &Global, &Function)> {
        self.iter().filter_map(|(id, global)| Some((id, global, global.as_function()?)))
    }

    /// Every global by its id, removed ones too.
    pub fn by_id_mut(&mut self) -> &mut [Global] {
        &mut self.table
    }

    /// Removes the globals that `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(GlobalId, &Global) -> bool) {
        self.order.retain(|&id| keep(id, &self.table[id.index()]));
    }

    /// The size of a side table that has a place for every id.
    pub fn id_bound(&self) -> usize {
        self.table.len()
    }
}

impl Index<GlobalId> for Globals {
    type Output = Global;

    #[inline]
    fn index(&self, id: GlobalId) -> &Global {
        &self.table[id.index()]
    }
}

impl IndexMut<GlobalId> for Globals {
    #[inline]
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        &mut self.table[id.index()]
    }
}
