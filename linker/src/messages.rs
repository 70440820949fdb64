//! The wording that link errors share.

use bitweld_ir::demangle::Demangled;
use bitweld_ir::ir::metadata::schema::{file, global_variable, global_variable_expression, subprogram};
use bitweld_ir::ir::metadata::{FixedKind, Metadata, NodeKind};
use bitweld_ir::ir::{GlobalId, Module};
use bitweld_ir::{Error, ErrorKind, Escaped};

/// `file:line`, for a line in the file of a debug-info scope.
pub(crate) fn source_line(module: &Module, scope: Metadata, line: u64) -> Option<String> {
    let file = module.nodes.resolve(module.nodes.resolve(scope)?.file())?;
    let name = file.operand(file::FILENAME).as_string()?;
    Some(format!("{}:{line}", module.strings.display(name)))
}

/// Where the source defines a global, if its debug info is loaded and says so.
pub(crate) fn defining_line(module: &Module, id: GlobalId) -> Option<String> {
    let attached = module.globals[id].attachment(FixedKind::Dbg)?;
    let node = module.nodes.resolve(attached)?;
    if node.kind == NodeKind::Subprogram {
        return source_line(module, attached, node.integer(subprogram::LINE));
    }
    let variable = node.operand(global_variable_expression::VAR);
    source_line(module, variable, module.nodes.resolve(variable)?.integer(global_variable::LINE))
}

/// An input, with a source line if there is one.
pub(crate) fn place(input: &str, line: Option<String>) -> String {
    let input = Escaped(input.as_bytes());
    line.map_or_else(|| input.to_string(), |line| format!("{input} at {line}"))
}

/// The error for a symbol with several strong definitions, each in a [`place`].
pub(crate) fn duplicate_symbol(name: &[u8], places: impl IntoIterator<Item = String>) -> Error {
    let places: String = places.into_iter().map(|place| format!("\n  defined in {place}")).collect();
    Error::new(format!("duplicate symbol '{}'{places}", Demangled(name))).of_kind(ErrorKind::DuplicateSymbol)
}
