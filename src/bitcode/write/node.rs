//! The records of metadata nodes, as the schema lays them out.

use super::ModuleWriter;
use super::constants::{wide_words, width_and_bits};
use crate::bitcode::codes::metadata;
use crate::bitcode::encoding::encode_signed;
use crate::ir::LlvmVersion;
use crate::ir::metadata::schema::{
    compile_unit, enumerator, file, fixed_point_type, global_variable, location, subprogram, subrange,
};
use crate::ir::metadata::{Field, Metadata, Node, NodeKind, Storage, Syntax, dwarf};
use crate::version::Feature;

/// Marks a compile unit's language as a `sourceLanguageName:`.
const VERSIONED_LANGUAGE: u64 = 1 << 63;

/// Where the fields of one kind of node go in the records of one LLVM version.
#[derive(Default)]
pub(super) struct RecordLayout {
    len: usize,
    /// The length without the fields that came after LLVM 22, which only a node that uses one has.
    usual_len: usize,
    format_bits: u64,
    /// The operands, by their index, with their slots.
    references: Vec<(u8, u8)>,
    /// The integers, and the references to integers that the record holds in place, with slot and shift.
    numbers: Vec<(&'static Field, u8, u8)>,
}

impl RecordLayout {
    /// The layouts of all kinds. A slot whose fields the version lacks is left out, and those after it move up.
    pub fn all(version: LlvmVersion) -> Vec<Self> {
        NodeKind::ALL.iter().map(|&kind| Self::new(kind, version)).collect()
    }

    fn new(kind: NodeKind, version: LlvmVersion) -> Self {
        let version = if version == LlvmVersion::CURRENT { LlvmVersion::NEWEST } else { version };
        let slots = || kind.schema().fields.iter().filter_map(|field| Some((field, field.slot?)));
        let is_missing = |index: u8| {
            let mut fields = slots().filter(|(_, slot)| slot.index == index).peekable();
            index > 0 && fields.peek().is_some() && fields.all(|(field, _)| field.since > version)
        };
        let mut layout =
            RecordLayout { len: 1, usual_len: 1, format_bits: kind.schema().format_bits, ..Self::default() };
        let mut has_plain_size = false;
        for (field, slot) in slots().filter(|(field, _)| field.since <= version) {
            let index = slot.index - (0..slot.index).filter(|&earlier| is_missing(earlier)).count() as u8;
            let is_plain_size = matches!(field.syntax, Syntax::Size) && !version.has(Feature::MetadataSizes);
            match field.storage {
                Storage::Operand(operand) if !is_plain_size => layout.references.push((operand, index)),
                _ => layout.numbers.push((field, index, slot.shift)),
            }
            layout.len = layout.len.max(usize::from(index) + 1);
            if field.since <= LlvmVersion::CURRENT {
                layout.usual_len = layout.usual_len.max(usize::from(index) + 1);
            }
            has_plain_size |= is_plain_size;
        }
        // The highest format bit is the one that says that sizes are metadata.
        if has_plain_size {
            layout.format_bits ^= 1 << layout.format_bits.ilog2();
        }
        layout
    }
}

impl ModuleWriter<'_> {
    /// Fills `record`, and returns its code.
    #[inline]
    pub(super) fn encode_node(&self, node: Node<'_>, record: &mut Vec<u64>) -> u32 {
        let operands = node.operands();
        record.clear();
        if node.kind == NodeKind::Tuple {
            record.extend(operands.iter().map(|&operand| self.numbers.metadata_or_null(operand)));
            return if node.distinct { metadata::DISTINCT_NODE } else { metadata::NODE };
        }
        let layout = &self.node_layouts[node.kind as usize];
        record.resize(layout.len, 0);
        record[0] = layout.format_bits | u64::from(node.distinct);
        for &(operand, slot) in &layout.references {
            record[usize::from(slot)] = self.numbers.metadata_or_null(operands[usize::from(operand)]);
        }
        for &(field, slot, shift) in &layout.numbers {
            record[usize::from(slot)] |= self.number(node, field) << shift;
        }
        if layout.usual_len < layout.len && record[layout.usual_len..].iter().all(|&field| field == 0) {
            record.truncate(layout.usual_len);
        }
        self.encode_irregular_fields(node, record);
        node.kind.code() as u32
    }

    #[inline]
    fn number(&self, node: Node<'_>, field: &Field) -> u64 {
        match field.syntax {
            Syntax::Size => node.operand(field).as_constant().and_then(|size| self.module.as_u64(size)).unwrap_or(0),
            Syntax::Signed => node.integer(field) as i32 as u64,
            _ => node.integer(field),
        }
    }

    fn signed(&self, metadata: Metadata) -> u64 {
        encode_signed(metadata.as_constant().and_then(|value| self.module.as_i64(value)).unwrap_or(0))
    }

    #[inline]
    fn encode_irregular_fields(&self, node: Node<'_>, record: &mut Vec<u64>) {
        let has = |feature| self.version.has(feature);
        let wide = |field| {
            let (width, bits) = width_and_bits(self.module, node.operand(field).as_constant());
            (u64::from(width), wide_words(self.module, bits))
        };
        match node.kind {
            NodeKind::Location => {
                record[slot(location::SCOPE)] = self.numbers.metadata(node.operand(location::SCOPE));
                if record[slot(location::IS_IMPLICIT_CODE)..].iter().all(|&field| field == 0) {
                    record.truncate(slot(location::IS_IMPLICIT_CODE));
                }
            }
            NodeKind::Expression => record.extend(node.elements()),
            NodeKind::Generic => {
                record.extend(node.operands()[1..].iter().map(|&operand| self.numbers.metadata_or_null(operand)));
            }
            NodeKind::Enumerator if has(Feature::WideEnumerators) => {
                let (width, words) = wide(enumerator::VALUE);
                record[1] = width;
                record.extend(words);
            }
            NodeKind::FixedPointType => {
                for (width, words) in [fixed_point_type::NUMERATOR, fixed_point_type::DENOMINATOR].map(wide) {
                    record.push((words.len() as u64) << 32 | width);
                    record.extend(words);
                }
            }
            // Some releases tell a file without a source by the length of its record.
            NodeKind::File if file::SOURCE.is_default(node) => record.truncate(slot(file::SOURCE)),
            NodeKind::CompileUnit if !compile_unit::SOURCE_LANGUAGE_NAME.is_default(node) => {
                record[slot(compile_unit::LANGUAGE)] =
                    node.integer(compile_unit::SOURCE_LANGUAGE_NAME) | VERSIONED_LANGUAGE;
            }

            // What follows are the layouts that older releases had. Each was marked by the format bit below today's.
            NodeKind::Enumerator => {
                record[0] ^= node.kind.schema().format_bits;
                record[1] = self.signed(node.operand(enumerator::VALUE));
            }
            NodeKind::Subrange if !has(Feature::MetadataBounds) => {
                record[0] = node.kind.schema().format_bits >> 1 | u64::from(node.distinct);
                record[slot(subrange::LOWER_BOUND)] = self.signed(node.operand(subrange::LOWER_BOUND));
            }
            NodeKind::Module if !has(Feature::ModuleWithoutSysroot) => record.push(0),
            NodeKind::GlobalVariable if !has(Feature::CompactGlobalVariableRecord) => {
                record[0] = node.kind.schema().format_bits >> 1 | u64::from(node.distinct);
                record.insert(slot(global_variable::DECLARATION), 0);
            }
            NodeKind::Subprogram if !has(Feature::SubprogramFlags) => spread_subprogram_flags(node, record),
            _ => {}
        }
    }
}

/// Today's slot of a field.
const fn slot(field: &Field) -> usize {
    field.slot.expect("the field has a slot").index as usize
}

/// Gives each of `spFlags:` the slot that it had in LLVM 7.
fn spread_subprogram_flags(node: Node<'_>, record: &mut Vec<u64>) {
    const HAS_UNIT: u64 = 1 << 1;
    let flags = node.integer(subprogram::SP_FLAGS);
    let flag = |flag: u64| u64::from(flags & flag != 0);
    record[0] = HAS_UNIT | u64::from(node.distinct);
    record.insert(slot(subprogram::SP_FLAGS), flags & (dwarf::DISPFlagVirtual | dwarf::DISPFlagPureVirtual));
    record.insert(slot(subprogram::UNIT), flag(dwarf::DISPFlagOptimized));
    record.insert(slot(subprogram::SCOPE_LINE), flag(dwarf::DISPFlagDefinition));
    record.insert(slot(subprogram::SCOPE_LINE), flag(dwarf::DISPFlagLocalToUnit));
}
