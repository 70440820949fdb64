//! Changes to a module that leave its program as it is.

mod dead_debug_info;
mod globals;
mod replace;
mod strip;

pub use dead_debug_info::strip_dead_debug_info;
pub use globals::{keeps_attachments_as_declaration, make_declaration, make_local};
pub use replace::replace_values;
pub(crate) use strip::{strip_attached_debug_info, strip_body_debug_info, strip_module_debug_info};
pub use strip::{strip_debug_info, strip_local_names};
