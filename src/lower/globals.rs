//! Globals, apart from their bodies, and the module's flags.

use super::support::Support;
use super::{Tally, attributes, in_global, require};
use crate::Result;
use crate::ir::metadata::{Attachment, AttachmentKind, FixedKind, FlagBehaviour, Metadata, ModuleFlag, Nodes};
use crate::ir::{
    Attribute, CallingConvention, Global, GlobalKind, Linkage, LlvmVersion, Module, SanitizerFlags, Strings, TypeId,
};
use crate::version::Feature;

pub(super) fn lower(
    module: &mut Module,
    support: &Support,
    attributes: &attributes::Lowering,
    tally: &mut Tally,
) -> Result<()> {
    let version = support.version;
    for id in module.globals.order.clone() {
        check(module, &module.globals[id], support).map_err(|error| in_global(module, id, error))?;
        let is_intrinsic = module.name_of(id).starts_with(b"llvm.");
        let global = &mut module.globals[id];
        let is_declaration = global.is_declaration() && global.as_function().is_some();
        global.attachments.retain_mut(|attachment| {
            let is_misplaced = is_declaration
                && attachment.kind == FixedKind::Dbg.into()
                && !version.has(Feature::DeclarationDebugInfo);
            !is_misplaced && lower_attachment(&module.nodes, &module.strings, version, attachment, tally)
        });
        let is_key = global.comdat.is_some_and(|comdat| module.comdats[comdat.index()].name == global.name);
        if is_key && global.linkage == Linkage::Private && !version.has(Feature::PrivateComdatKeys) {
            global.linkage = Linkage::Internal;
        }
        let lowered = match &mut global.kind {
            // Every LLVM gives its intrinsics their attributes anew, so nothing is lost there.
            GlobalKind::Function(function) if is_intrinsic => {
                attributes.lower_list(&mut function.attributes, &mut Tally::default())
            }
            GlobalKind::Function(function) => attributes.lower_list(&mut function.attributes, tally),
            GlobalKind::Variable(variable) => {
                if !version.has(Feature::SanitizerFlags) && !std::mem::take(&mut variable.sanitizer).is_empty() {
                    tally.add("sanitizer flags", "");
                }
                attributes.lower_set(&mut variable.attributes, tally)
            }
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => Ok(()),
        };
        lowered.map_err(|error| in_global(module, id, error))?;
    }
    lower_flags(module, version);
    Ok(())
}

/// Says whether the attachment stays.
pub(super) fn lower_attachment(
    nodes: &Nodes,
    strings: &Strings,
    version: LlvmVersion,
    attachment: &mut Attachment,
    tally: &mut Tally,
) -> bool {
    let AttachmentKind::Fixed(kind) = attachment.kind else { return true };
    let is = |operand: Metadata, text: &[u8]| operand.as_string().is_some_and(|id| &strings[id] == text);
    let operands = || nodes.resolve(attachment.node).map_or(&[][..], |node| node.operands());
    let is_known = kind.since() <= version
        && match kind {
            FixedKind::Prof => match *operands() {
                [first, ..] if is(first, b"unknown") => version.has(Feature::UnknownProfiles),
                [first, origin, ref weights @ ..]
                    if is(origin, b"expected") && !version.has(Feature::ProfileOrigins) =>
                {
                    attachment.node = nodes.tuple(&[&[first], weights].concat());
                    true
                }
                _ => true,
            },
            FixedKind::Annotation => {
                version.has(Feature::AnnotationTuples) || operands().iter().all(|text| text.as_string().is_some())
            }
            _ => true,
        };
    if !is_known {
        tally.add("attachment", kind.keyword());
    }
    is_known
}

pub(super) fn check_convention(version: LlvmVersion, convention: CallingConvention) -> Result<()> {
    let known = convention.keyword().zip(convention.since());
    known.map_or(Ok(()), |(keyword, since)| require(version, format_args!("the calling convention {keyword}"), since))
}

fn check(module: &Module, global: &Global, support: &Support) -> Result<()> {
    let version = support.version;
    support.check_type(global.value_type)?;
    global.operands().try_for_each(|operand| support.check_value(operand))?;
    if !global.partition.is_empty() {
        require(version, "partitions", Feature::Partitions.since())?;
    }
    if global.align > Some(version.max_align()) {
        require(version, "so great an alignment", Feature::HugeAlignments.since())?;
    }
    match &global.kind {
        GlobalKind::Function(function) => {
            if global.ty != TypeId::PTR {
                require(version, "functions in other address spaces", Feature::FunctionAddressSpaces.since())?;
            }
            let attributes =
                module.attributes.sets(function.attributes).iter().flat_map(|&set| module.attributes.get(set));
            for attribute in attributes {
                if let Attribute::Type(_, ty) = attribute {
                    support.check_in_memory(module, *ty)?;
                }
            }
            check_convention(version, function.calling_convention)
        }
        GlobalKind::Variable(variable) => {
            if variable.sanitizer.contains(SanitizerFlags::MEMTAG) {
                require(version, "sanitize_memtag on a variable", Feature::SanitizerFlags.since())?;
            }
            support.check_in_memory(module, global.value_type)?;
            variable.code_model.map_or(Ok(()), |model| require(version, "code models of variables", model.since()))
        }
        GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => Ok(()),
    }
}

/// Gives the flags that take the minimum the behaviours that the release's own clang gave them, so that the two link.
fn lower_flags(module: &mut Module, version: LlvmVersion) {
    let lower = |&node: &Metadata| {
        let Some(mut flag) = ModuleFlag::from_node(module, node) else { return node };
        match &module.strings[flag.key] {
            b"PIC Level" if flag.behaviour == FlagBehaviour::Min && !version.has(Feature::MinimumPicLevel) => {
                flag.behaviour = FlagBehaviour::Max
            }
            b"uwtable" if !version.has(Feature::UnwindTableKinds) => {
                flag.value = Metadata::constant(module.integer(TypeId::I32, 1))
            }
            _ if flag.behaviour.since() > version => flag.behaviour = FlagBehaviour::Error,
            _ => return node,
        }
        flag.to_node(module)
    };
    let flags = module.named_metadata_operands(ModuleFlag::LIST).iter().map(lower).collect();
    if let Some(list) = module.named_metadata.iter_mut().find(|list| &module.strings[list.name] == ModuleFlag::LIST) {
        list.operands = flags;
    }
}
