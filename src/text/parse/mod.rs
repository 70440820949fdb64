//! Parsing the assembly of any LLVM version.
//!
//! A scan first finds where each top-level entity starts (`outline`). The entities are then parsed kind by kind
//! (`passes`): types, the names of globals, attribute groups, metadata, and last the globals with their bodies. By then
//! every name that an entity can use has its id, so the entities of a kind are parsed in parallel, and only the values
//! within a function are ever patched. Each error has its position, and the first in the text is the one reported.

#[macro_use]
mod parser;

mod attributes;
mod body;
mod calls;
mod debug_info;
mod diagnosis;
mod expressions;
mod findings;
mod globals;
mod header;
mod instructions;
mod lexer;
mod locals;
mod memory;
mod metadata;
mod numbers;
mod old_debug_info;
mod outline;
mod passes;
mod search;
mod summary;
mod symbols;
mod types;
mod undeclared;
mod use_lists;
mod values;

use outline::Outline;
use passes::Passes;
use symbols::Symbols;

use crate::Result;
use crate::ir::{Module, Strings};

/// How to parse.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions {
    /// Takes what the text refers to but does not define as unknown.
    pub allow_incomplete_ir: bool,
}

/// Parses `text` into a module that keeps its strings in `strings`. `name` is the source file name of one that gives
/// none.
pub fn parse(text: &[u8], name: &str, options: ParseOptions, strings: Strings) -> Result<Module> {
    let outline = Outline::of(text);
    let mut module = Module::with_strings(strings);
    (module.name, module.source_filename) = (name.into(), name.into());
    let symbols = Symbols { source: text, allow_incomplete_ir: options.allow_incomplete_ir, ..Symbols::default() };
    let mut passes = Passes { outline: &outline, module, symbols };
    passes.run();
    passes.finish().map_err(|failure| diagnosis::diagnose(text, failure).into_error(text))
}
