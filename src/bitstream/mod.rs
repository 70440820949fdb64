//! The bitstream container: blocks, abbreviations and records. It knows nothing of IR.

pub mod abbreviation;
pub mod read;
pub(crate) mod write;
