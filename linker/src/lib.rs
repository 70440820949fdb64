//! Linking LLVM modules.
//!
//! [`link::link`] gives the program that llvm-link would, and [`lto::lto`] the one that a linker hands to its optimizer.
//! They are two policies that decide which definitions win, over one merge. [`offload`] does the latter for each GPU.

mod by_name;
pub mod extract;
pub mod link;
mod liveness;
pub mod lto;
mod merge;
mod messages;
pub mod offload;
mod read_ahead;
mod references;
mod report;
mod rewrite;
mod session;

pub use session::{Event, LinkFile, Linked, Settings};
