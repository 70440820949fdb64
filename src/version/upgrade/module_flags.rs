//! Module flags whose key, behaviour or value has changed.

use super::Format;
use crate::ir::metadata::{FlagBehaviour, Metadata, ModuleFlag, NamedMetadata};
use crate::ir::{Module, TypeId};

const OBJC_CLASS_PROPERTIES: &[u8] = b"Objective-C Class Properties";
const LINKER_OPTIONS: &[u8] = b"llvm.linker.options";

pub(super) fn upgrade(module: &mut Module, format: Format) {
    let mut added = Vec::new();
    let has = |key: &[u8]| module.flags().any(|flag| &module.strings[flag.key] == key);
    // With the flag stated, linking with a module that has class properties turns them off.
    if has(b"Objective-C Image Info Version") && !has(OBJC_CLASS_PROPERTIES) {
        added.push(integer_flag(module, FlagBehaviour::Override, OBJC_CLASS_PROPERTIES, TypeId::I32, 0));
    }
    update(module, |module, flag| upgraded(module, flag, &mut added));
    added.into_iter().for_each(|flag| add(module, flag));

    // In text that no compiler wrote, and so has no target, this flag is a mistake for the verifier to find.
    let options = module.flags().find(|flag| &module.strings[flag.key] == b"Linker Options");
    if let Some(options) = options.and_then(|flag| module.nodes.resolve(flag.value))
        && (format == Format::Bitcode || !module.target_triple.is_empty())
        && options.operands().iter().all(|option| option.as_node().is_some())
        && !module.named_metadata.iter().any(|named| &module.strings[named.name] == LINKER_OPTIONS)
    {
        let (name, operands) = (module.strings.intern(LINKER_OPTIONS), options.operands().to_vec());
        module.named_metadata.push(NamedMetadata { name, operands });
    }
}

fn upgraded(module: &Module, mut flag: ModuleFlag, added: &mut Vec<ModuleFlag>) -> ModuleFlag {
    use FlagBehaviour::{Error, Max, Min};
    match (&module.strings[flag.key], flag.behaviour) {
        (b"PIC Level", Error | Max) | (b"branch-target-enforcement", Error) => flag.behaviour = Min,
        (key, Error) if key.starts_with(b"sign-return-address") => flag.behaviour = Min,
        (b"PIE Level", Error) => flag.behaviour = Max,
        (b"amdgpu_code_object_version", _) => flag.key = module.strings.intern(b"amdhsa_code_object_version"),
        (b"Objective-C Image Info Section", _) => {
            if let Some(section) = flag.value.as_string() {
                let unspaced: Vec<_> = module.strings[section].iter().copied().filter(|&byte| byte != b' ').collect();
                flag.value = module.strings.intern(&unspaced).into();
            }
        }
        (key @ b"Objective-C Garbage Collection", _) => {
            let wide = flag.value.as_constant().filter(|&value| module.type_of(value) != TypeId::I8);
            // Swift kept its versions in the upper bytes.
            if let Some([own, abi, minor, major]) =
                wide.and_then(|value| Some((module.as_u64(value)? as u32).to_le_bytes()))
            {
                flag = integer_flag(module, Error, key, TypeId::I8, own);
                if [abi, minor, major] != [0; 3] {
                    added.push(integer_flag(module, Error, b"Swift ABI Version", TypeId::I32, abi));
                    added.push(integer_flag(module, Error, b"Swift Major Version", TypeId::I8, major));
                    added.push(integer_flag(module, Error, b"Swift Minor Version", TypeId::I8, minor));
                }
            }
        }
        _ => {}
    }
    flag
}

/// A flag whose value is a small integer.
pub(super) fn integer_flag(module: &Module, behaviour: FlagBehaviour, key: &[u8], ty: TypeId, value: u8) -> ModuleFlag {
    let value = Metadata::constant(module.integer(ty, value.into()));
    ModuleFlag { behaviour, key: module.strings.intern(key), value }
}

/// Replaces each well-formed flag by what `change` makes of it.
pub(super) fn update(module: &mut Module, mut change: impl FnMut(&Module, ModuleFlag) -> ModuleFlag) {
    let Some(list) = position_of_list(module) else { return };
    for position in 0..module.named_metadata[list].operands.len() {
        let Some(old) = ModuleFlag::from_node(module, module.named_metadata[list].operands[position]) else { continue };
        let new = change(module, old);
        if new != old {
            module.named_metadata[list].operands[position] = new.to_node(module);
        }
    }
}

/// Adds a flag after the others.
pub(super) fn add(module: &mut Module, flag: ModuleFlag) {
    let node = flag.to_node(module);
    match position_of_list(module) {
        Some(list) => module.named_metadata[list].operands.push(node),
        None => module
            .named_metadata
            .push(NamedMetadata { name: module.strings.intern(ModuleFlag::LIST), operands: vec![node] }),
    }
}

fn position_of_list(module: &Module) -> Option<usize> {
    module.named_metadata.iter().position(|named| &module.strings[named.name] == ModuleFlag::LIST)
}
