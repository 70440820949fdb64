//! Summaries: what link-time optimization knows about a module's symbols without reading their bodies.
//!
//! A module's own summary refers to its globals by id. A combined index, which a thin link makes of many summaries,
//! has no globals and refers to symbols by GUID. Flags and kinds are held as the numbers that bitcode gives them.

use std::hash::{DefaultHasher, Hash, Hasher};

use hashbrown::HashSet;
use md5::{Digest, Md5};

use super::{GlobalId, GlobalKind, Module, StringId};
use crate::Error;

/// The SHA-1 of a module's bitcode, by which ThinLTO's caches know it.
pub type Digest160 = [u32; 5];

/// The hash that a module's input had.
#[derive(Clone, Copy, Debug)]
pub struct ModuleHash {
    /// As the input gave it.
    pub words: Digest160,
    /// Whether it is written back as it is; see [`Module::keep_hash`]. Otherwise the writer computes a new one.
    pub is_kept: bool,
}

/// A module's summary, or a combined index.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Whether it came with a module for full LTO, and not for ThinLTO.
    pub is_for_full_lto: bool,
    /// The path and hash of each module, if this is a combined index.
    pub(crate) modules: Option<Vec<(StringId, Digest160)>>,
    pub(crate) flags: u64,
    pub(crate) block_count: u64,
    pub(crate) entries: Vec<Entry>,
    /// Every GUID that is mentioned as a [`Symbol::Guid`], and any others that the input listed.
    pub(crate) guids: Vec<u64>,
    pub(crate) type_ids: Vec<TypeIdResolution>,
    pub(crate) compatible_vtables: Vec<CompatibleVtables>,
    /// The functions with a CFI jump table that are defined, and those that are declared. Only bitcode has them.
    pub(crate) cfi_functions: [Vec<StringId>; 2],
    /// The [`Module::symbol_fingerprint`] that the summary is true for.
    fingerprint: Option<u64>,
}

/// A reference to a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    /// An aliasee or a callee that a combined index leaves out.
    #[default]
    Null,
    Global(GlobalId),
    Guid(u64),
}

/// The summary of one definition.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub symbol: Symbol,
    /// Its place in [`Summary::modules`].
    pub module: u64,
    /// The linkage, the visibility and what importing may do.
    pub flags: u64,
    /// In a combined index, the GUID that a local symbol would have as an external one. Only bitcode has it.
    pub original_name: Option<u64>,
    /// Sorted by their access.
    pub references: Vec<(Access, Symbol)>,
    pub kind: EntryKind,
}

/// What a function does with a variable that it refers to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    #[default]
    Any,
    ReadOnly,
    WriteOnly,
}

#[derive(Clone, Debug)]
pub(crate) enum EntryKind {
    Function(Box<FunctionSummary>),
    Variable { flags: u64, virtual_functions: Vec<(Symbol, u64)> },
    Alias { aliasee: Symbol },
}

impl Default for EntryKind {
    fn default() -> Self {
        EntryKind::Alias { aliasee: Symbol::Null }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FunctionSummary {
    pub instruction_count: u64,
    pub flags: u64,
    pub calls: Vec<CallEdge>,
    /// The GUIDs of type identifiers.
    pub type_tests: Vec<u64>,
    /// The virtual calls through `llvm.type.test`, and those through `llvm.type.checked.load`.
    pub virtual_calls: [Vec<VirtualCall>; 2],
    /// The same, for calls whose arguments are all constants.
    pub constant_virtual_calls: [Vec<VirtualCall>; 2],
    pub parameters: Vec<ParameterAccess>,
    pub allocations: Vec<Allocation>,
    pub call_sites: Vec<CallSite>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CallEdge {
    pub callee: Symbol,
    pub hotness: u64,
    pub relative_frequency: u64,
    /// One for a tail call.
    pub tail: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct VirtualCall {
    pub type_id: u64,
    pub offset: u64,
    pub arguments: Vec<u64>,
}

/// The offsets from a pointer parameter that a function reaches, each range without its end.
#[derive(Clone, Debug, Default)]
pub(crate) struct ParameterAccess {
    pub parameter: u64,
    pub offsets: [i64; 2],
    /// Each callee that gets the pointer, as which parameter, and at which offsets.
    pub calls: Vec<(Symbol, u64, [i64; 2])>,
}

/// An allocation in a memory profile.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allocation {
    /// The kind of allocation in each clone of the function.
    pub versions: Vec<u64>,
    pub contexts: Vec<AllocationContext>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct AllocationContext {
    pub kind: u64,
    pub stack_ids: Vec<u64>,
    /// The id and the bytes of each full context that this one stands for. Only bitcode has them.
    pub sizes: Vec<(u64, u64)>,
}

/// A call in a memory profile.
#[derive(Clone, Debug, Default)]
pub(crate) struct CallSite {
    pub callee: Symbol,
    pub clones: Vec<u64>,
    pub stack_ids: Vec<u64>,
}

/// What a thin link has decided for a type identifier.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypeIdResolution {
    pub name: StringId,
    /// The kind of test, `sizeM1BitWidth`, `alignLog2`, `sizeM1`, `bitMask` and `inlineBits`.
    pub test: [u64; 6],
    pub devirtualizations: Vec<Devirtualization>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Devirtualization {
    pub offset: u64,
    pub kind: u64,
    pub implementation: StringId,
    /// Constant arguments, with the kind, `info`, `byte` and `bit` that calls with them get.
    pub by_arguments: Vec<(Vec<u64>, [u64; 4])>,
}

/// The vtables that fit a type identifier, each after the offset of its address point.
#[derive(Clone, Debug, Default)]
pub(crate) struct CompatibleVtables {
    pub name: StringId,
    pub vtables: Vec<(u64, Symbol)>,
}

impl Summary {
    /// Whether this is a combined index, which stands for other modules than the one that holds it.
    pub fn is_combined_index(&self) -> bool {
        self.modules.is_some()
    }

    /// Each definition, whether it is live whatever refers to it, and the globals that it refers to or calls.
    pub fn references(&self) -> impl Iterator<Item = (GlobalId, bool, impl Iterator<Item = GlobalId>)> {
        const LIVE: u64 = 1 << 5;
        let global = |symbol| if let Symbol::Global(id) = symbol { Some(id) } else { None };
        self.entries.iter().filter_map(move |entry| {
            let (calls, aliasee) = match &entry.kind {
                EntryKind::Function(function) => (&function.calls[..], None),
                EntryKind::Alias { aliasee } => (&[][..], Some(*aliasee)),
                EntryKind::Variable { .. } => (&[][..], None),
            };
            let targets = entry.references.iter().map(|found| found.1).chain(calls.iter().map(|call| call.callee));
            Some((global(entry.symbol)?, entry.flags & LIVE != 0, targets.chain(aliasee).filter_map(global)))
        })
    }
}

/// The GUID of an external symbol or a type identifier.
pub(crate) fn guid_of_name(name: &[u8]) -> u64 {
    Md5::digest(name)[..8].iter().rfold(0, |guid, &byte| guid << 8 | u64::from(byte))
}

impl Module {
    /// The number by which summaries know a global in every module.
    pub(crate) fn guid(&self, id: GlobalId) -> u64 {
        let name = self.name_of(id);
        let name = name.strip_prefix(b"\x01").unwrap_or(name);
        if !self.globals[id].linkage.is_local() {
            return guid_of_name(name);
        }
        let file: &[u8] = if self.source_filename.is_empty() { b"<unknown>" } else { &self.source_filename };
        guid_of_name(&[file, b";", name].concat())
    }

    /// States that the module has not changed since it was read, so that its hash need not.
    pub fn keep_hash(&mut self) {
        self.hash.iter_mut().for_each(|hash| hash.is_kept = true);
    }

    /// Notes that the summary is true for the module's symbols as they now are.
    pub(crate) fn seal_summary(&mut self) {
        if let Some(mut summary) = self.summary.take() {
            summary.fingerprint = Some(self.symbol_fingerprint());
            self.summary = Some(summary);
        }
    }

    /// Drops the summary, with a warning, if symbols have been added, removed or changed since it was read.
    ///
    /// Writing does this. Whoever makes a body refer to another symbol has to call [`Self::drop_summary`] instead.
    pub fn drop_outdated_summary(&mut self) {
        let sealed = self.summary.as_ref().and_then(|summary| summary.fingerprint);
        if sealed.is_some_and(|fingerprint| fingerprint != self.symbol_fingerprint()) {
            self.drop_summary();
        }
    }

    /// Drops the summary and the hash, with a warning if there was a summary.
    pub fn drop_summary(&mut self) {
        self.drop_summary_because("the module has changed and its summary is dropped");
    }

    pub(crate) fn drop_summary_because(&mut self, reason: &str) {
        self.hash = None;
        if let Some(summary) = self.summary.take() {
            let effect = if summary.is_for_full_lto { "" } else { ", so a linker will use full LTO for it" };
            let warning = format!("{reason}{effect}");
            self.warnings.push(Error::new(warning).in_file(&self.name));
        }
    }

    /// A hash of all that a summary says about the globals themselves. It leaves out intrinsics, as summaries do.
    fn symbol_fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let present: HashSet<_> = self.globals.order.iter().collect();
        for id in (0..self.globals.id_bound()).map(GlobalId::new).filter(|id| present.contains(id)) {
            let global = &self.globals[id];
            if !(matches!(global.kind, GlobalKind::Function(_)) && self.name_of(id).starts_with(b"llvm.")) {
                (id, global.name, global.linkage, global.visibility, global.is_declaration()).hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}
