//! The differences between LLVM releases: upgrades into the IR, and lowering out of it.

mod feature;
pub mod lower;
mod nvvm;
mod renamed;
mod rewrite;
pub mod upgrade;

pub use feature::Feature;
