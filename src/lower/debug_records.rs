//! Debug records, which were calls of intrinsics until LLVM 19, and the expressions in them.

use super::Tally;
use crate::ir::metadata::{Location, Metadata, NodeBuilder, dwarf};
use crate::ir::{
    AttributeListId, Body, Call, CallForm, CallingConvention, DebugRecord, DebugRecordKind, Edits, LlvmVersion,
    MetadataOperand, Module, Op, TailKind, TypeId, Value, ValueKind,
};
use crate::version::Feature;
use crate::version::rewrite::{Callee, Planner};

pub(super) struct Lowering {
    version: LlvmVersion,
    /// By kind of record, where the release needs an intrinsic for it and has one.
    callees: Vec<Option<Callee>>,
}

/// The first release that accepts an operation of a `DIExpression`.
#[allow(non_upper_case_globals)]
fn since(operation: u64) -> u8 {
    use dwarf::*;
    match operation {
        DW_OP_LLVM_convert | DW_OP_LLVM_tag_offset | DW_OP_deref_size | DW_OP_reg0..=DW_OP_breg31 => 9,
        DW_OP_LLVM_entry_value | DW_OP_regx | DW_OP_bregx => 10,
        DW_OP_push_object_address => 11,
        DW_OP_over | DW_OP_consts => 12,
        DW_OP_LLVM_implicit_pointer | DW_OP_LLVM_arg => 13,
        DW_OP_eq..=DW_OP_ne => 17,
        DW_OP_LLVM_extract_bits_sext | DW_OP_LLVM_extract_bits_zext => 19,
        DW_OP_rot | DW_OP_neg | DW_OP_abs => 22,
        _ => 7,
    }
}

pub(super) fn has_expression(module: &Module, version: LlvmVersion, expression: Metadata) -> bool {
    module
        .nodes
        .resolve(expression)
        .is_none_or(|node| node.operations().all(|operation| since(operation.code) <= version.0))
}

/// An expression that says only which part of a variable `expression` is about.
pub(super) fn fragment_of(module: &Module, expression: Metadata) -> Metadata {
    let fragment = module
        .nodes
        .resolve(expression)
        .and_then(|node| node.operations().find(|found| found.code == dwarf::DW_OP_LLVM_fragment));
    let elements =
        fragment.iter().flat_map(|fragment| [fragment.code].into_iter().chain(fragment.arguments().iter().copied()));
    module.nodes.add(NodeBuilder::expression(elements).node()).into()
}

impl Lowering {
    pub fn new(planner: &mut Planner<'_>) -> Self {
        let version = planner.release;
        let declare = |&kind: &DebugRecordKind| {
            let count = match kind {
                _ if DebugRecordKind::Value.since() <= version => return None,
                DebugRecordKind::Label => 1,
                DebugRecordKind::Assign => 6,
                _ => 3,
            };
            planner.callee(&kind.keyword().replacen('_', ".", 1), TypeId::VOID, &[TypeId::METADATA; 6][..count])
        };
        Lowering { version, callees: DebugRecordKind::ALL.iter().map(declare).collect() }
    }

    pub fn lower(&self, module: &Module, body: &mut Body, edits: &mut Edits, tally: &mut Tally) {
        let (mut records, mut has_unused_operands) = (std::mem::take(&mut body.debug_records), false);
        for record in &mut records {
            has_unused_operands |= self.simplify(module, body, record, tally);
        }
        if DebugRecordKind::Value.since() <= self.version {
            body.debug_records = records;
        } else {
            records.iter().for_each(|record| self.insert_call(module, body, edits, record));
        }
        if !self.version.has(Feature::KeyInstructions) {
            for location in &mut body.locations {
                (location.atom_group, location.atom_rank) = (0, 0);
                location.is_implicit_code &= self.version.has(Feature::ImplicitCode);
            }
        }
        if has_unused_operands {
            body.drop_unused_operands();
        }
    }

    /// Leaves only what the release can say, and returns whether that cost the record an operand.
    fn simplify(&self, module: &Module, body: &Body, record: &mut DebugRecord, tally: &mut Tally) -> bool {
        let is_unknown = match record.kind {
            DebugRecordKind::Assign => {
                !self.version.has(Feature::AssignmentTracking)
                    || !has_expression(module, self.version, record.address_expression)
            }
            DebugRecordKind::DeclareValue => record.kind.since() > self.version,
            _ => false,
        };
        let is_metadata =
            |value: Option<Value>| value.is_some_and(|value| matches!(value.kind(), ValueKind::Metadata(_)));
        let mut has_lost_operand = is_unknown && is_metadata(record.address);
        if is_unknown {
            (record.kind, record.address) = (DebugRecordKind::Value, None);
            (record.assign_id, record.address_expression) = (Metadata::NULL, Metadata::NULL);
        }
        let is_list = |value: Value| match value.kind() {
            ValueKind::Metadata(index) => matches!(body.metadata_operands[index as usize], MetadataOperand::ArgList(_)),
            _ => false,
        };
        let lacks_list = !self.version.has(Feature::ArgumentLists) && record.value.is_some_and(is_list);
        if lacks_list || !has_expression(module, self.version, record.expression) {
            tally.add("location of a variable", "");
            has_lost_operand |= is_metadata(record.value);
            let ty = if record.kind == DebugRecordKind::Declare { TypeId::PTR } else { TypeId::I1 };
            (record.value, record.expression) = (Some(module.undef(ty)), fragment_of(module, record.expression));
        }
        has_lost_operand
    }

    fn insert_call(&self, module: &Module, body: &mut Body, edits: &mut Edits, record: &DebugRecord) {
        // No call can stand before a pad or a phi.
        let op = body[record.before].op;
        let Some(callee) = self.callees[record.kind as usize].filter(|_| !op.is_exception_pad() && op != Op::Phi)
        else {
            return;
        };
        let of_value = |value: Value| match value.kind() {
            ValueKind::Metadata(_) => Ok(value),
            _ if value.is_constant() => Err(MetadataOperand::Metadata(Metadata::constant(value))),
            _ => Err(MetadataOperand::Local(value)),
        };
        let of_node = |node: Metadata| (!node.is_null()).then_some(Err(MetadataOperand::Metadata(node)));
        let parts = [
            record.value.map(of_value),
            of_node(record.variable),
            of_node(record.expression),
            of_node(record.assign_id),
            record.address.map(of_value),
            of_node(record.address_expression),
        ];
        let arguments =
            parts.into_iter().flatten().map(|part| part.unwrap_or_else(|operand| body.add_metadata_operand(operand)));
        let operands: smallvec::SmallVec<[Value; 7]> = [callee.id.into()].into_iter().chain(arguments).collect();
        let call = Call {
            form: CallForm::Call,
            tail: TailKind::None,
            calling_convention: CallingConvention::C,
            function_type: callee.ty,
            attributes: AttributeListId::EMPTY,
        };
        let id = edits.insert_before(body, record.before, Op::Call(call), TypeId::VOID, &operands);
        let location = module.nodes.resolve(record.location).and_then(Location::from_node);
        body[id].location = location.map(|location| body.add_location(location));
    }
}
