//! The one in-memory form of a module, for every LLVM version. It knows nothing of any file format.
//!
//! Everything is named by a typed 32-bit id. Strings, types, constants, attributes and metadata live in append-only
//! tables that any thread may add to through `&Module`. Their ids therefore depend on timing: compare them for
//! equality and use them as indices, but never let their order reach an output. That is why they are not `Ord`.

#[macro_use]
mod macros;

mod attribute_kind;
mod attribute_typing;
pub mod attribute_values;
mod attributes;
mod body;
mod calling_convention;
mod constants;
mod data_layout;
mod edit;
mod flags;
mod fold;
mod global;
mod instruction;
mod llvm_version;
pub mod metadata;
mod module;
mod prefetch;
mod strings;
pub(crate) mod summary;
mod table;
mod triple;
mod types;
mod typing;
mod value;

pub use attribute_kind::{AttributeKind, AttributePlaces, AttributeShape};
pub use attributes::{Attribute, AttributeIndex, AttributeListId, AttributeSetId, Attributes};
pub use body::{Body, CallOperands, DebugRecord, DebugRecordKind, LocalName, LocationId, MetadataOperand, Span};
pub use calling_convention::CallingConvention;
pub use constants::{Bits, Constant, ConstantId, ConstantKind, Constants, InlineAsm};
pub use data_layout::{DataLayout, PointerLayout, TypeLayout};
pub use edit::Edits;
pub use flags::{FlagRow, Flags};
pub use global::{
    CodeModel, Comdat, ComdatId, ComdatKind, DllStorage, Function, FunctionBody, Global, GlobalId, GlobalKind, Globals,
    Linkage, SanitizerFlags, ThreadLocalMode, UnnamedAddr, Variable, Visibility,
};
pub use instruction::{
    Align, AtomicOrdering, AtomicRmwOp, BinaryOp, Call, CallForm, CastOp, Instruction, MemoryAccess, Op, OrderingPair,
    Predicate, TailKind,
};
pub use llvm_version::LlvmVersion;
pub use module::{AssemblyProperties, Materializer, Module};
pub use strings::{StringId, Strings};
pub use summary::{ModuleHash, Summary};
pub use triple::{Arch, ObjectFormat, Triple};
pub use types::{FloatKind, Type, TypeId, TypeKind, Types};
pub use typing::{Expected, Mismatch};
pub use value::{BlockId, InstructionId, Value, ValueKind};

/// The most entries that one table or one function body can hold, since ids share their 32 bits with a tag.
pub const MAX_ENTRIES: usize = 1 << 29;

/// How deep types, and constants, may nest. Readers refuse more, so that everything else may recurse over them.
pub const MAX_NESTING: usize = 1024;
