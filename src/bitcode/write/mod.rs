//! Writing bitcode.

use std::io::Write;

use crate::ir::{LlvmVersion, Module};
use crate::{Result, bail};

/// Writes a module whose bodies are loaded and that `version` can express.
pub fn write(_module: &Module, _version: LlvmVersion, _out: &mut (dyn Write + Send)) -> Result<()> {
    bail!("writing bitcode is not supported yet")
}
