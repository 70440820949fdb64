//! Writing a module in a chosen format.

use std::io::Write;

use crate::ir::{LlvmVersion, Module};
use crate::{Result, bitcode, text};

/// The two forms of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Bitcode,
    Text,
}

/// How to write a module.
#[derive(Clone, Copy, Debug)]
pub struct WriteOptions {
    pub format: Format,
}

/// Writes a module whose bodies are loaded.
pub fn write(module: &mut Module, options: &WriteOptions, out: &mut (dyn Write + Send)) -> Result<()> {
    module.drop_outdated_summary();
    match options.format {
        Format::Bitcode => bitcode::write::write(module, LlvmVersion::CURRENT, out),
        Format::Text => text::print::print(module, LlvmVersion::CURRENT, out),
    }
}
