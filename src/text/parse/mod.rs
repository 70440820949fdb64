//! Parsing assembly.

use crate::ir::Module;
use crate::{Result, bail};

/// How to parse.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions {
    /// Takes what the text refers to but does not define as unknown.
    pub allow_incomplete_ir: bool,
}

/// Parses the assembly of any LLVM version. `name` is the source file name of a module that gives none.
pub fn parse(_text: &[u8], _name: &str, _options: ParseOptions) -> Result<Module> {
    bail!("parsing assembly is not supported yet")
}
