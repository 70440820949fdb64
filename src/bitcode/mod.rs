//! LLVM bitcode: the records that a module is stored as in a bitstream.

pub mod codes;
pub mod dump;
pub mod encoding;
pub mod read;
mod summary;
pub mod write;
