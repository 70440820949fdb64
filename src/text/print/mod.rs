//! Printing assembly.

use std::io::Write;

use crate::ir::{LlvmVersion, Module};
use crate::{Result, bail};

/// Prints a module whose bodies are loaded and that `version` can express.
pub fn print(_module: &Module, _version: LlvmVersion, _out: &mut (dyn Write + Send)) -> Result<()> {
    bail!("printing assembly is not supported yet")
}
