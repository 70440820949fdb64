//! The device images in a host module, which keeps them in variables until it is compiled to an object file.

use crate::container::object_file::Role;
use crate::ir::{ConstantKind, GlobalId, Module};

/// A variable whose bytes will be a section of offload containers.
#[derive(Clone, Copy, Debug)]
pub struct EmbeddedSection<'a> {
    /// The variable.
    pub global: GlobalId,
    /// The name of the section.
    pub name: &'a [u8],
    /// [`Role::Offloading`] or [`Role::Registered`].
    pub role: Role,
    /// The containers.
    pub contents: &'a [u8],
}

/// The variables of `module` that hold device images.
pub fn embedded_sections(module: &Module) -> impl Iterator<Item = EmbeddedSection<'_>> {
    module.globals.variables().filter_map(|(id, global, variable)| {
        let name = &module.strings[global.section];
        let role = Role::of(name).filter(|role| matches!(role, Role::Offloading | Role::Registered))?;
        let ConstantKind::Data(bytes) = module.constant(variable.initializer?)?.kind else { return None };
        Some(EmbeddedSection { global: id, name, role, contents: &module.strings[bytes] })
    })
}
