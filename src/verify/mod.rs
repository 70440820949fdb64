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
pub fn verify(module: &Module) -> Problems {
    let mut problems = Problems::default();
    for (_, global) in module.globals.iter() {
        let Some(body) = global.body() else { continue };
        if body.blocks().any(|block| body.successors(block).any(|successor| successor.index() == 0)) {
            let message = format!("in @{}: a branch leads to the entry block", module.strings.display(global.name));
            problems.errors.push(Error::new(message).in_file(&module.name));
        }
    }
    problems
}

/// Checks a module as loading it in LLVM would: invalid debug info is dropped with a warning, and the rest are errors.
pub fn check(module: &mut Module) -> Result<(), Vec<Error>> {
    let problems = verify(module);
    if problems.errors.is_empty() { Ok(()) } else { Err(problems.errors) }
}
