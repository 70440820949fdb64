//! The walk over function bodies that finds all that has to be numbered.

use super::lists::{Indexed, Listed};
use super::numbering::Definition;
use super::placement::{Claimant, Reached};
use crate::ir::metadata::{AttachmentKind, FixedKind, Metadata};
use crate::ir::{AttributeListId, Body, GlobalId, MetadataOperand, Module, Op, TypeId, ValueKind};

/// What a run of functions uses.
pub(super) struct Uses<'a> {
    pub types: Indexed<TypeId>,
    pub attribute_lists: Indexed<AttributeListId>,
    pub bundle_tags: Listed<&'a [u8]>,
    pub sync_scopes: Listed<&'a [u8]>,
    pub fixed_kinds: Vec<bool>,
    /// A global that is used, but is not in the module.
    pub stray_global: Option<GlobalId>,
    /// Whether a debug record lacks a node, which only one that was not verified can.
    pub has_incomplete_record: bool,
    pub reached: Reached,
}

pub(super) fn note_kind(fixed_kinds: &mut [bool], kind: AttachmentKind) {
    if let AttachmentKind::Fixed(kind) = kind {
        fixed_kinds[kind as usize] = true;
    }
}

impl<'a> Uses<'a> {
    /// Walks a run of functions, and leaves in each the ends of its parts of what was reached.
    pub fn scan(
        module: &'a Module,
        globals: &Indexed<GlobalId>,
        mut claimant: Claimant<'_>,
        first: usize,
        functions: &mut [Definition<'a>],
    ) -> Self {
        let mut uses = Uses {
            types: Indexed::new(module.types.id_bound()),
            attribute_lists: Indexed::new(module.attributes.list_id_bound()),
            bundle_tags: Listed::default(),
            sync_scopes: Listed::default(),
            fixed_kinds: vec![false; FixedKind::ALL.len()],
            stray_global: None,
            has_incomplete_record: false,
            reached: Reached::default(),
        };
        for (position, function) in (first..).zip(functions) {
            function.body.prefetch();
            claimant.start_function(position);
            module.globals[function.id].attachments.iter().for_each(|attachment| claimant.metadata(attachment.node));
            uses.scan_instructions(module, function.body);
            uses.scan_operands(module, globals, function.body, &mut claimant);
            uses.scan_metadata(function.body, &mut claimant);
            let Reached { metadata, nodes, constants } = &claimant.reached;
            (function.leaves.end, function.nodes.end, function.constants.end) =
                (metadata.len(), nodes.len(), constants.len());
        }
        Uses { reached: claimant.reached, ..uses }
    }

    fn scan_instructions(&mut self, module: &'a Module, body: &Body) {
        for instruction in &body.instructions {
            self.types.add(instruction.ty.index(), instruction.ty);
            let mut op = instruction.op;
            if let Some(&mut ty) = op.type_mut() {
                self.types.add(ty.index(), ty);
            }
            if let Op::Call(call) = op {
                self.attribute_lists.add(call.attributes.index(), call.attributes);
            }
            if let Some(&mut scope) = op.scope_mut().filter(|scope| !scope.is_empty()) {
                self.sync_scopes.add(&module.strings[scope]);
            }
        }
    }

    fn scan_operands(
        &mut self,
        module: &'a Module,
        globals: &Indexed<GlobalId>,
        body: &Body,
        claimant: &mut Claimant<'_>,
    ) {
        for operand in &body.operand_pool {
            match operand.kind() {
                ValueKind::Constant(id) => claimant.constant(id),
                ValueKind::Global(id) if !globals.contains(id.index()) => self.stray_global = Some(id),
                ValueKind::BundleTag(tag) => _ = self.bundle_tags.add(&module.strings[tag]),
                _ => {}
            }
        }
    }

    fn scan_metadata(&mut self, body: &Body, claimant: &mut Claimant<'_>) {
        for location in &body.locations {
            claimant.metadata(location.scope);
            claimant.metadata(location.inlined_at);
        }
        for record in &body.debug_records {
            self.has_incomplete_record |= !record.is_complete();
            [record.location, record.variable, record.expression].into_iter().for_each(|node| claimant.metadata(node));
            record.value.into_iter().for_each(|value| claimant.metadata(Metadata::constant(value)));
            if let Some(address) = record.address {
                let roots = [record.assign_id, Metadata::constant(address), record.address_expression];
                roots.into_iter().for_each(|root| claimant.metadata(root));
            }
        }
        for operand in &body.metadata_operands {
            match *operand {
                MetadataOperand::Metadata(metadata) => claimant.metadata(metadata),
                MetadataOperand::Local(value) => {
                    self.types.add(TypeId::LABEL.index(), TypeId::LABEL);
                    claimant.metadata(Metadata::constant(value));
                }
                MetadataOperand::ArgList(values) => {
                    body.operand_pool[values.range()]
                        .iter()
                        .for_each(|&value| claimant.metadata(Metadata::constant(value)));
                }
            }
        }
        for (_, attachment) in &body.attachments {
            note_kind(&mut self.fixed_kinds, attachment.kind);
            claimant.metadata(attachment.node);
        }
    }
}
