//! Module flags: the triples of `!llvm.module.flags`.

use super::{Metadata, NodeKind};
use crate::ir::{Module, StringId};

vocabulary! {
    /// How a linker merges two module flags with the same key. The keywords are the Language Reference's names.
    FlagBehaviour {
        Error = 1, "Error";
        Warning = 2, "Warning";
        Require = 3, "Require";
        Override = 4, "Override";
        Append = 5, "Append";
        AppendUnique = 6, "AppendUnique";
        Max = 7, "Max", since 5;
        Min = 8, "Min", since 15;
    }
}

/// A module flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModuleFlag {
    pub behaviour: FlagBehaviour,
    pub key: StringId,
    pub value: Metadata,
}

impl ModuleFlag {
    /// The name of the named metadata that lists the flags.
    pub const LIST: &[u8] = b"llvm.module.flags";

    /// The flag that `node` is, if it is a well-formed one.
    pub fn from_node(module: &Module, node: Metadata) -> Option<Self> {
        let &[behaviour, key, value] = module.nodes.resolve_as(node, NodeKind::Tuple)?.operands() else { return None };
        let behaviour = FlagBehaviour::from_code(module.as_u64(behaviour.as_constant()?)?)?;
        Some(ModuleFlag { behaviour, key: key.as_string()?, value })
    }

    /// The flag as a node of `module`.
    pub fn to_node(self, module: &Module) -> Metadata {
        let behaviour = module.integer(crate::ir::TypeId::I32, self.behaviour.code() as i64);
        module.nodes.tuple(&[Metadata::constant(behaviour), self.key.into(), self.value])
    }
}

impl Module {
    /// The well-formed module flags.
    pub fn flags(&self) -> impl Iterator<Item = ModuleFlag> {
        self.named_metadata_operands(ModuleFlag::LIST).iter().filter_map(|&node| ModuleFlag::from_node(self, node))
    }

    /// The value of the module flag `key`, if it is an integer.
    pub fn integer_flag(&self, key: &[u8]) -> Option<u64> {
        self.as_u64(self.flags().find(|flag| &self.strings[flag.key] == key)?.value.as_constant()?)
    }
}
