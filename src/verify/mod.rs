//! The verifier.

use crate::Error;
use crate::ir::Module;

/// What is wrong with a module, in the order of the module.
#[derive(Debug, Default)]
pub struct Problems {
    /// Problems that make the module invalid.
    pub errors: Vec<Error>,
    /// Problems that dropping the debug info would cure.
    pub debug_info: Vec<Error>,
}

/// Checks a module whose bodies are loaded.
pub fn verify(_module: &Module) -> Problems {
    Problems {
        errors: vec![Error::new("verifying is not supported yet; pass --disable-verify")],
        debug_info: Vec::new(),
    }
}

/// Checks a module as loading it in LLVM would: invalid debug info is dropped with a warning, and the rest are errors.
pub fn check(module: &mut Module) -> Result<(), Vec<Error>> {
    let problems = verify(module);
    if problems.errors.is_empty() { Ok(()) } else { Err(problems.errors) }
}
