//! Upgrading what an older LLVM wrote.

use crate::Result;
use crate::ir::Module;

/// Upgrades a module that was just read. Bodies that are deferred are upgraded as they are loaded.
pub fn upgrade(_module: &mut Module) -> Result<()> {
    Ok(())
}

/// Finishes the upgrade once every body is loaded.
pub fn finish(_module: &mut Module) -> Result<()> {
    Ok(())
}
