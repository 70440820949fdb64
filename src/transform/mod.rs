//! Changes to a module that leave its program as it is.

mod strip;

pub(crate) use strip::{strip_attached_debug_info, strip_body_debug_info, strip_module_debug_info};
pub use strip::{strip_debug_info, strip_local_names};
