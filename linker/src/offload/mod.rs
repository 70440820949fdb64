//! Offloading builds: listing, packing and pruning device images, linking them by target, and registering the results.

pub mod bundler;
mod device_link;
mod group;
mod listing;
mod names;
pub mod packager;
mod prune;
mod registration;

pub use device_link::{DeviceLinkOptions, is_ir, link_group};
pub use group::{Group, Grouped, HostInput, group};
pub use listing::{Listed, Total, extract, list, totals};
pub use names::{FileNames, safe_name};
pub use prune::{prune, remove_images};
pub use registration::{Registration, host_triple, registration_module};

use bitweld_ir::container::{Selector, Target};
use bitweld_ir::demangle::Demangled;
use bitweld_ir::input::{Image, OpenOptions, processors};
use bitweld_ir::ir::Module;
use bitweld_ir::{Error, Escaped};

/// The error for a request that matches none of a file's images, whose targets are `present`.
fn no_match(request: Option<&Selector>, present: &str) -> Error {
    match request.filter(|_| !present.is_empty()) {
        Some(selector) => Error::new(format!("it has no image for {selector}, only for {present}")),
        None => Error::new("it has no device images"),
    }
}

/// The kernels of `images` for a message, such as "kernels f(int), g()", if they have any.
fn describe_kernels<'a>(images: impl IntoIterator<Item = &'a Image>, options: &OpenOptions) -> Option<String> {
    const SHOWN: usize = 5;
    // An image that cannot be read is reported by whatever needs it.
    let names = images.into_iter().flat_map(|image| image.kernels(options).unwrap_or_default());
    let names = std::collections::BTreeSet::from_iter(names);
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| Demangled(name).to_string()).collect();
    let rest = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    (!names.is_empty()).then(|| format!("kernel{} {}{rest}", if names.len() == 1 { "" } else { "s" }, shown.join(", ")))
}

/// The target of a device module that no container labels.
fn target_of_module(module: &Module) -> Target {
    let arch = match &processors(module)[..] {
        [processor] if module.triple().is_gpu() => processor.clone(),
        _ => String::new(),
    };
    Target::new(&Escaped(&module.target_triple).to_string(), &arch)
}
