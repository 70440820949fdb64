//! What only LLVM 23 and 24 say about a module's target.

use super::Tally;
use crate::ir::{Arch, Attribute, AttributeIndex, Module};

pub(super) fn lower(module: &mut Module, tally: &mut Tally) {
    // Older releases assemble with the features of the whole compilation.
    tally.add_many("properties of module asm", "", std::mem::take(&mut module.assembly_properties).len());
    if let Some(guid) = module.strings.find(b"guid").map(crate::ir::metadata::AttachmentKind::Custom) {
        for global in module.globals.by_id_mut() {
            tally.add_many(
                "attachment",
                "guid",
                global.attachments.extract_if(.., |attachment| attachment.kind == guid).count(),
            );
        }
    }
    let triple = module.triple();
    if triple.arch() == Arch::AmdGcn && triple.arch_name().starts_with(b"amdgpu") {
        let (processor, rest) = (triple.amd_processor(), &triple.0[triple.arch_name().len()..]);
        module.target_triple = [b"amdgcn", rest].concat();
        processor.into_iter().for_each(|processor| name_processor(module, &processor));
        // These address spaces are only reserved, and older code generators do not list them.
        let is_known = |spec: &&[u8]| !matches!(spec, [b'p', b'1', b'0'..=b'5', b':', ..]);
        module.data_layout =
            module.data_layout.split(|&byte| byte == b'-').filter(is_known).collect::<Vec<_>>().join(&b"-"[..]);
    }
}

/// Has each definition name the processor that the triple no longer does.
fn name_processor(module: &mut Module, processor: &str) {
    let Module { globals, attributes, strings, .. } = module;
    let default = Attribute::String { key: strings.intern(b"target-cpu"), value: strings.intern(processor.as_bytes()) };
    for function in globals
        .by_id_mut()
        .iter_mut()
        .filter(|global| !global.is_declaration())
        .filter_map(|global| global.as_function_mut())
    {
        // Of two attributes with one key, the later counts.
        function.attributes =
            attributes.edit(strings, function.attributes, AttributeIndex::Function, |set| set.insert(0, default));
    }
}
