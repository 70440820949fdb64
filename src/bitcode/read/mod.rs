//! Reading bitcode.

use bytes::Bytes;

use crate::ir::Module;
use crate::{Result, bail};

/// Whether `bytes` start as bitcode does, bare or in the Darwin wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// One module of a bitcode file, not yet decoded.
#[derive(Clone, Debug)]
pub struct BitcodeModule {}

/// Finds the modules of a bitcode file, or of several that were concatenated and padded.
pub fn modules(_file: &Bytes) -> Result<Vec<BitcodeModule>> {
    bail!("reading bitcode is not supported yet")
}

impl BitcodeModule {
    /// Decodes all but the function bodies, which are left deferred.
    pub fn read(&self) -> Result<Module> {
        bail!("reading bitcode is not supported yet")
    }
}
