//! Answers to questions about files: what they are, why they are so big, and how two differ.

pub mod diff;
pub mod info;
pub mod size;
mod templates;
