//! Writing bitcode, for every LLVM version.
//!
//! Everything is numbered first. The module is then written twice by the same code: a trial on a sample
//! chooses the abbreviations, and the real pass encodes functions and runs of metadata in parallel.

mod attributes;
mod constants;
mod function;
mod globals;
mod instruction;
mod lists;
mod metadata;
mod node;
mod numbering;
mod placement;
mod summary;
mod types;
mod uses;

use std::io::Write;

use hashbrown::HashMap;

use super::codes::{self, MAGIC, WRAPPER_MAGIC, block, bundle_tag, identification, module, sync_scope, value_symtab};
use crate::bitstream::abbreviation::Operand;
use crate::bitstream::write::{Plan, Writer, runs};
use crate::ir::metadata::AttachmentKind;
use crate::ir::{Arch, DataLayout, GlobalId, LlvmVersion, Module, ObjectFormat, Summary, Triple};
use crate::{Result, bail};
use globals::StringTable;
use node::RecordLayout;
use numbering::Numbering;

/// The version of the module block whose operands are relative and whose names are in a string table.
const MODULE_VERSION: u64 = 2;

/// A string table block on its own, as it stands at the top level of a file.
pub(crate) fn string_table_block(table: &[u8]) -> Vec<u8> {
    let mut plan = Plan::default();
    plan.top_level(block::STRTAB).add_blob(codes::strtab::BLOB, 0);
    let mut out = Writer::new(&plan);
    out.enter_block(block::STRTAB);
    out.blob(codes::strtab::BLOB, &[], table.len(), |out| out.bytes(table));
    out.end_block();
    out.pieces().concat()
}

/// Writes a module whose bodies are loaded and that `version` can express.
pub fn write(module: &Module, version: LlvmVersion, out: &mut (dyn Write + Send)) -> Result<()> {
    let (numbers, names) = rayon::join(|| Numbering::new(module), || StringTable::new(module));
    let alloca_address_space = DataLayout::parse(&module.data_layout).map_or(0, |layout| layout.alloca_address_space);
    let (numbers, node_layouts, block_address_users) = (numbers?, RecordLayout::all(version), HashMap::new());
    let mut writer = ModuleWriter {
        module,
        version,
        numbers,
        names,
        node_layouts,
        block_address_users,
        alloca_address_space,
        summary_records: Vec::new(),
    };
    writer.encode_summary()?;
    writer.check_constant_operators()?;
    writer.check_types()?;
    writer.check_string_attributes()?;
    writer.block_address_users = writer.find_block_address_users();

    let mut plan = writer.fixed_abbreviations();
    let mut trial = Writer::sampling(&plan);
    writer.write_file(&mut trial);
    trial.into_samples().choose_abbreviations(&mut plan);
    let mut stream = Writer::new(&plan);
    writer.write_file(&mut stream);

    let size = stream.position() / 8;
    let is_wrapped = module.triple().is_darwin() || module.triple().object_format() == ObjectFormat::MachO;
    let limit: u64 = if is_wrapped { 1 << 32 } else { 1 << 34 };
    if size >= limit {
        bail!("the module is too large: bitcode for its target holds less than {} GiB", limit >> 30);
    }
    let (header, padding) = if is_wrapped { darwin_wrapper(module.triple(), size as u32) } else { Default::default() };
    [header].iter().chain(stream.pieces()).chain(&[padding]).try_for_each(|piece| Ok(out.write_all(piece)?))
}

/// What stands before and after the bitcode for Apple's linker.
fn darwin_wrapper(triple: Triple<'_>, size: u32) -> (Vec<u8>, Vec<u8>) {
    const HEADER_SIZE: u32 = 20;
    const ABI_64: u32 = 1 << 24;
    let cpu_type = match triple.arch() {
        Arch::X86 => 7,
        Arch::X86_64 => 7 | ABI_64,
        Arch::Arm => 12,
        Arch::PowerPc => 18,
        Arch::PowerPc64 => 18 | ABI_64,
        _ => u32::MAX,
    };
    let header = [u32::from_le_bytes(WRAPPER_MAGIC), 0, HEADER_SIZE, size, cpu_type].map(u32::to_le_bytes);
    (header.concat(), vec![0; (size.wrapping_add(HEADER_SIZE).wrapping_neg() % 16) as usize])
}

/// What all parts of writing share.
struct ModuleWriter<'a> {
    module: &'a Module,
    version: LlvmVersion,
    numbers: Numbering<'a>,
    names: StringTable,
    /// By kind of node.
    node_layouts: Vec<RecordLayout>,
    block_address_users: HashMap<GlobalId, Vec<u64>>,
    alloca_address_space: u32,
    summary_records: summary::Records,
}

impl ModuleWriter<'_> {
    /// The abbreviations that do not depend on a sample: those of blobs, of fields that are filled in later, and of
    /// records that may be long enough to matter even if the sample misses them.
    fn fixed_abbreviations(&self) -> Plan {
        let field_below = |bound: u32| Operand::Fixed(bound.max(1).ilog2() as u8 + 1);
        let mut plan = Plan::default();
        for nested in [block::PARAMATTR, block::PARAMATTR_GROUP, block::FUNCTION, block::METADATA_ATTACHMENT] {
            plan.nested(nested);
        }
        if let Some(summary) = &self.module.summary {
            plan.nested(summary::block_of(summary));
        }
        plan.top_level(block::STRTAB).add_blob(codes::strtab::BLOB, 0);
        plan.top_level(block::MODULE).add_layout(module::VSTOFFSET, &[Operand::Fixed(32)]);
        if !self.module.inline_asm.is_empty() {
            plan.top_level(block::MODULE).add_text(module::ASM, None);
        }
        plan.nested(block::TYPE).add_text(codes::types::STRUCT_NAME, None);

        let constants = plan.nested(block::CONSTANTS);
        constants.add_text(codes::constant::STRING, None);
        constants.add_text(codes::constant::CSTRING, None);
        constants.add_list(codes::constant::AGGREGATE, field_below(self.numbers.module_value_count));

        let metadata = plan.nested(block::METADATA);
        metadata.add_blob(codes::metadata::STRINGS, 2);
        metadata.add_layout(codes::metadata::INDEX_OFFSET, &[Operand::Fixed(32); 2]);
        metadata.add_list(codes::metadata::INDEX, Operand::Vbr(9));

        let names = plan.nested(block::VALUE_SYMTAB);
        let value = field_below(self.numbers.value_bound);
        names.add_text(value_symtab::ENTRY, Some(value));
        names.add_text(value_symtab::BBENTRY, Some(Operand::Vbr(7)));
        names.add_layout(value_symtab::FNENTRY, &[value, Operand::Vbr(25)]);
        plan
    }

    fn write_file(&self, out: &mut Writer<'_>) {
        out.bytes(&MAGIC);
        if self.module.summary.as_ref().is_some_and(Summary::is_combined_index) {
            self.write_index(out);
            return self.names.write(self.module, out);
        }
        out.enter_block(block::IDENTIFICATION);
        out.text(identification::STRING, None, format!("LLVM{}.0.0-bitweld", self.version.0).as_bytes());
        out.record(identification::EPOCH, &[0]);
        out.end_block();
        self.write_module(out);
        self.names.write(self.module, out);
    }

    /// A combined index stands in a module block of its own.
    fn write_index(&self, out: &mut Writer<'_>) {
        out.enter_block(block::MODULE);
        out.record(module::VERSION, &[MODULE_VERSION]);
        out.block_info();
        self.write_summary(out);
        out.end_block();
    }

    fn write_module(&self, out: &mut Writer<'_>) {
        out.enter_block(block::MODULE);
        out.record(module::VERSION, &[MODULE_VERSION]);
        out.block_info();
        self.write_types(out);
        self.write_attributes(out);
        self.write_module_strings(out);
        self.write_globals(out);
        out.record(module::VSTOFFSET, &[0]);
        let offset_field = out.position() - 32;
        self.write_module_constants(out);
        self.write_attachment_kinds(out);
        self.write_module_metadata(out);
        self.write_instruction_names(out);
        let offsets = self.write_functions(out);
        self.write_summary(out);
        out.patch(offset_field, (out.position() / 32) as u32);
        self.write_function_offsets(&offsets, out);
        self.write_hash(out);
        out.end_block();
    }

    fn write_module_strings(&self, out: &mut Writer<'_>) {
        let Module { target_triple, data_layout, source_filename, strings, .. } = self.module;
        for (code, text) in [(module::TRIPLE, target_triple), (module::DATALAYOUT, data_layout)] {
            if !text.is_empty() {
                out.text(code, None, text);
            }
        }
        for (text, properties) in self.module.assembly_fragments() {
            for &[key, value] in properties {
                out.text(module::ASM_PROPERTY, None, &[&strings[key], &strings[value]].join(&0));
            }
            out.text(module::ASM, None, text);
        }
        out.text(module::SOURCE_FILENAME, None, source_filename);
        self.write_guids(out);
    }

    /// From LLVM 23, a module whose globals have a `!guid` repeats those for readers that load no metadata.
    fn write_guids(&self, out: &mut Writer<'_>) {
        let Some(kind) = self.module.strings.find(b"guid").map(AttachmentKind::Custom) else { return };
        let stated = |id: GlobalId| {
            let node = self.module.nodes.resolve(self.module.globals[id].attachment(kind)?)?;
            self.module.as_u64(node.operands().first()?.as_constant()?)
        };
        let order = &self.module.globals.order;
        if order.iter().any(|&id| stated(id).is_some()) {
            let mut guids = vec![[0; 2]; order.len()];
            for &id in order {
                let guid = stated(id).unwrap_or_else(|| self.module.guid(id));
                guids[self.numbers.global(id) as usize] = [guid >> 32, guid & u64::from(u32::MAX)];
            }
            out.record(module::GUIDLIST, guids.as_flattened());
        }
    }

    /// Writes the tags of operand bundles and the names of synchronization scopes. It is never nothing, and so the
    /// function blocks after it start on a word.
    fn write_instruction_names(&self, out: &mut Writer<'_>) {
        let tags = (block::OPERAND_BUNDLE_TAGS, bundle_tag::OPERAND_BUNDLE_TAG, &self.numbers.bundle_tags);
        let scopes = (block::SYNC_SCOPE_NAMES, sync_scope::SYNC_SCOPE_NAME, &self.numbers.sync_scopes);
        for (block, code, names) in [tags, scopes].into_iter().filter(|(.., names)| !names.items.is_empty()) {
            out.enter_block(block);
            names.items.iter().for_each(|name| out.text(code, None, name));
            out.end_block();
        }
    }

    /// Writes where each body is, in words, so that a reader can go straight to it.
    fn write_function_offsets(&self, offsets: &[u64], out: &mut Writer<'_>) {
        out.enter_block(block::VALUE_SYMTAB);
        out.write_runs(&runs(offsets.len()), |out, run| {
            for (function, offset) in self.numbers.functions[run.clone()].iter().zip(&offsets[run]) {
                out.record(value_symtab::FNENTRY, &[self.numbers.global(function.id), offset / 32]);
            }
        });
        out.end_block();
    }
}

/// Adds the operands that end a record and that readers take for zero if they are left out.
fn push_unless_zero(record: &mut Vec<u64>, operands: &[u64]) {
    if operands.iter().any(|&operand| operand != 0) {
        record.extend_from_slice(operands);
    }
}
