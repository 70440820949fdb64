//! LLVM assembly, the text form of a module.

pub mod parse;
pub mod print;
mod summary;
