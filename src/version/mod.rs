//! The differences between LLVM releases: upgrades into the IR, and lowering out of it.

pub mod upgrade;
