//! The entries of `!nvvm.annotations` that have become calling conventions and attributes.

use hashbrown::HashSet;

use super::attributes::FunctionStrings;
use crate::ir::metadata::Metadata;
use crate::ir::{Attribute, AttributeIndex, AttributeKind, CallingConvention, GlobalId, Module, StringId};
use crate::version::nvvm::{ANNOTATIONS, AXES, GRID_CONSTANT, PER_AXIS, SCALARS};

pub(super) fn upgrade(module: &mut Module) {
    let Some(list) = module.named_metadata.iter().position(|named| &module.strings[named.name] == ANNOTATIONS) else {
        return;
    };
    let (mut seen, mut kept) = (HashSet::new(), Vec::new());
    for entry in std::mem::take(&mut module.named_metadata[list].operands) {
        let operands = module.nodes.resolve(entry).map_or(Vec::new(), |node| node.operands().to_vec());
        // An entry for a global that has since been deleted starts with null.
        let Some(global) = operands.first().and_then(|subject| subject.as_constant()?.as_global()) else { continue };
        if !seen.insert(operands.clone()) {
            continue;
        }
        let mut rest = vec![operands[0]];
        for pair in operands[1..].chunks(2) {
            if apply(module, global, pair).is_none() {
                rest.extend(pair);
            }
        }
        if rest.len() > 1 {
            kept.push(if rest == operands { entry } else { module.nodes.tuple(&rest) });
        }
    }
    module.named_metadata[list].operands = kept;
}

/// Gives a function what a key and its value say, if it has a place for that.
fn apply(module: &mut Module, id: GlobalId, pair: &[Metadata]) -> Option<()> {
    let &[key, value] = pair else { return None };
    let key = str::from_utf8(&module.strings[key.as_string()?]).ok()?;
    let as_number = |value: Metadata| module.as_u64(value.as_constant()?);
    let (function, parameters) =
        (module.globals[id].as_function()?, module.types.signature(module.globals[id].value_type)?.1);
    let (mut convention, mut list) = (function.calling_convention, function.attributes);
    // Positions count the result as 0, and the parameters from 1.
    let with = |list, position: u64, attribute| {
        let index = usize::try_from(position).ok().filter(|&position| position <= parameters.len())?;
        Some(
            module
                .attributes
                .edit(&module.strings, list, AttributeIndex::from_position(index + 1), |set| set.push(attribute)),
        )
    };
    match key {
        "kernel" if as_number(value)? == 0 => {}
        "kernel" => convention = CallingConvention::PTX_KERNEL,
        "align" => {
            let (position, bytes) = (as_number(value)? >> 16, as_number(value)? & 0xffff);
            list = with(
                list,
                position,
                Attribute::Integer(AttributeKind::StackAlignment, bytes.is_power_of_two().then_some(bytes)?),
            )?;
        }
        "grid_constant" => {
            let attribute =
                Attribute::String { key: module.strings.intern(GRID_CONSTANT.as_bytes()), value: StringId::EMPTY };
            for &position in module.nodes.resolve(value)?.operands() {
                list = with(list, as_number(position)?, attribute)?;
            }
        }
        _ => {
            let mut strings = FunctionStrings::new(module, list);
            set_limit(&mut strings, key, as_number(value)?)?;
            list = strings.list;
        }
    }
    let function = module.globals[id].as_function_mut()?;
    (function.calling_convention, function.attributes) = (convention, list);
    Some(())
}

fn set_limit(strings: &mut FunctionStrings<'_>, key: &str, number: u64) -> Option<()> {
    let number = number.to_string();
    if let Some((_, attribute)) = SCALARS.iter().find(|(annotation, _)| *annotation == key) {
        strings.set(attribute, number.as_bytes());
        return Some(());
    }
    let (axis, attribute) = PER_AXIS.iter().find_map(|(stem, attribute)| {
        Some((AXES.iter().position(|&axis| key.strip_prefix(stem) == Some(axis))?, attribute))
    })?;
    let known = strings.get(attribute).unwrap_or(b"1");
    let mut sizes: Vec<_> = known.split(|&byte| byte == b',').take(AXES.len()).map(<[u8]>::trim_ascii).collect();
    sizes.resize(sizes.len().max(axis + 1), b"1");
    sizes[axis] = number.as_bytes();
    strings.set(attribute, &sizes.join(&b','));
    Some(())
}
