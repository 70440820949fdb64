//! Reading bitcode, of every LLVM since 3.0.
//!
//! [`modules`] finds the modules of a file. Reading one decodes its module-level blocks into numbered tables, and
//! leaves the function bodies to be decoded against those tables, on demand and on any thread. Every number in a
//! record is checked as it is used, so what is accepted has the shape that the IR promises.

mod attributes;
mod constants;
mod file;
mod function;
mod globals;
mod measure;
mod metadata;
mod module;
mod order;
mod summary;
mod tables;
mod types;
mod values;

pub use file::{BitcodeModule, Extent, is_bitcode, modules, producers};
pub(super) use file::{NAMES, ends_stream, unwrap};
pub(crate) use measure::{Bits, Purpose};
pub(super) use metadata::split_strings;

use crate::Error;

/// The error for a number that a record gives and that stands for nothing we know.
#[cold]
fn unknown(what: &str, code: impl std::fmt::Display) -> Error {
    Error::new(format!("unknown {what} {code}"))
}

/// The error for a reference to an entry that a table does not have.
#[cold]
fn undefined(what: &str, number: impl std::fmt::Display) -> Error {
    Error::new(format!("{what} {number} is not defined"))
}

/// The entry `number` of a table of `what`.
#[inline]
fn entry<'a, T>(table: &'a [T], what: &str, number: u64) -> crate::Result<&'a T> {
    usize::try_from(number).ok().and_then(|index| table.get(index)).ok_or_else(|| undefined(what, number))
}

/// The error for operands or types that break a typing rule.
#[cold]
fn ill_typed(module: &crate::ir::Module, what: &str, mismatch: crate::ir::Mismatch) -> Error {
    let describer = crate::text::print::Describer::new(module);
    let message = mismatch.message(|ty| describer.ty(ty));
    Error::new(format!("invalid {what}: {message}"))
}
