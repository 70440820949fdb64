//! Changes to a module that leave its program as it is.

mod strip;

pub use strip::{strip_debug_info, strip_local_names};
