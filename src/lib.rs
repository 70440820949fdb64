//! LLVM IR in pure Rust: open bitcode or text of any LLVM version, look through it, edit it, verify it, and write it
//! for the LLVM of your choice. The crate `bitweld-linker` links modules.
//!
//! ```
//! use bitweld_ir::{Format, LlvmVersion, Module, Release, WriteOptions};
//!
//! let mut module = Module::from_bytes("tiny.ll", "define i32 @first(ptr %p) { %x = load i32, ptr %p ret i32 %x }")?;
//! let function = module.functions().next().expect("the module has a function");
//! assert_eq!(function.instructions().map(|found| found.opcode()).collect::<Vec<_>>(), ["load", "ret"]);
//!
//! module.rename(function.global().id(), "head")?;
//! let mut text = Vec::new();
//! module.write(&WriteOptions { format: Format::Text, release: Release::Exactly(LlvmVersion(11)) }, &mut text)?;
//! assert!(String::from_utf8_lossy(&text).contains("@head(i8* %p)"));
//! # Ok::<(), bitweld_ir::Error>(())
//! ```
//!
//! Nothing here prints or exits. Work is spread over the threads of the current `rayon` pool. Names are bytes, as LLVM
//! does not require UTF-8; [`Escaped`] shows them safely. Build options with `..Default::default()`, since later
//! releases may add fields.
//!
//! What these pages show is stable. The hidden modules serve bitweld's own crates, and may change in any release.

#![deny(missing_docs)]

mod api;
mod error;

#[doc(hidden)]
pub mod bitcode;
#[doc(hidden)]
pub mod bitstream;
#[doc(hidden)]
pub mod container;
#[doc(hidden)]
pub mod demangle;
#[doc(hidden)]
pub mod input;
#[doc(hidden)]
pub mod inspect;
#[doc(hidden)]
pub mod intrinsics;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod lower;
#[doc(hidden)]
pub mod output;
#[doc(hidden)]
pub mod symbols;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod transform;
#[doc(hidden)]
pub mod verify;
#[doc(hidden)]
pub mod version;

pub use api::{
    Attribute, Block, Constant, Function, Global, GlobalKind, Instruction, Module, Operand, SourceLocation, Type,
};
#[doc(inline)]
pub use container::Selector;
pub use error::{Error, ErrorKind, Escaped, Place, Result};
#[doc(inline)]
pub use input::{Input, OpenOptions};
#[doc(inline)]
pub use ir::{GlobalId, Linkage, LlvmVersion, Visibility};
#[doc(inline)]
pub use output::{Format, Release, WriteOptions};
#[doc(inline)]
pub use text::parse::ParseOptions;
