//! The differences between LLVM releases: upgrades into the IR, and what [lowering](crate::lower) shares with them.

mod feature;
pub(crate) mod nvvm;
pub(crate) mod renamed;
pub(crate) mod rewrite;
pub mod upgrade;

pub use feature::Feature;
