//! LLVM IR in pure Rust.

pub mod bitcode;
pub mod bitstream;
pub mod container;
pub mod demangle;
mod error;
pub mod input;
pub mod inspect;
pub mod intrinsics;
pub mod ir;
pub mod output;
pub mod symbols;
pub mod text;
pub mod transform;
pub mod verify;
pub mod version;

pub use error::{Error, ErrorKind, Escaped, Place, Result};
