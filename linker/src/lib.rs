//! Linking LLVM modules.
//!
//! [`link::link`] gives the program that llvm-link would, and [`lto::lto`] the one that a linker hands to its optimizer.
//! They are two policies that decide which definitions win, over one merge.
//!
//! ```
//! use bitweld_ir::Input;
//! use bitweld_linker::{LinkFile, link};
//!
//! let texts = ["@x = external global i32  @p = global ptr @x", "@x = global i32 7"];
//! let inputs = texts.map(|text| LinkFile::Open(Input::new("part.ll", text)));
//! let module = link::link(&inputs, &link::LinkOptions::default())?.into_module();
//! assert!(module.globals().all(|global| !global.is_declaration()));
//! # Ok::<(), Vec<bitweld_ir::Error>>(())
//! ```
//!
//! Build options with `..Default::default()`, since later releases may add fields. What these pages show is stable. The
//! hidden items serve the `bitweld` command, and may change in any release.

#![deny(missing_docs)]

mod by_name;
#[doc(hidden)]
pub mod extract;
pub mod link;
mod liveness;
pub mod lto;
mod merge;
mod messages;
#[doc(hidden)]
pub mod offload;
mod read_ahead;
mod references;
mod report;
mod rewrite;
mod session;

pub use session::{Event, LinkFile, Linked, Settings};
