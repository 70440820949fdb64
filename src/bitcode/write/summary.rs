//! The summary block, the list of modules that goes with a combined index, and the module's hash.

use hashbrown::HashMap;
use sha1::{Digest, Sha1};

use super::ModuleWriter;
use super::globals::StringTable;
use crate::Result;
use crate::bitcode::codes::{block, module, module_strtab, summary as code};
use crate::bitcode::summary::{
    CFI_CODES, CONSTANT_CALL_CODES, Codec, Layouts, VIRTUAL_CALL_CODES, version, version_for,
};
use crate::bitstream::write::Writer;
use crate::ir::summary::{Access, Digest160, Entry, EntryKind, FunctionSummary, Summary, Symbol};
use crate::ir::{LlvmVersion, Module, ModuleHash, StringId};

/// Each record's code and operands.
pub(super) type Records = Vec<(u32, Vec<u64>)>;

impl ModuleWriter<'_> {
    /// Encodes the summary, which has to be done before any writing since it adds to the string table.
    pub(super) fn encode_summary(&mut self) -> Result<()> {
        let Some(summary) = &self.module.summary else { return Ok(()) };
        let mut value_ids = vec![None; self.module.globals.id_bound()];
        self.module.globals.order.iter().for_each(|&id| value_ids[id.index()] = Some(self.numbers.global(id)));
        self.summary_records = records(self.module, summary, self.version, &value_ids, &mut self.names)?;
        Ok(())
    }

    pub(super) fn write_summary(&self, out: &mut Writer<'_>) {
        let Some(summary) = &self.module.summary else { return };
        if summary.is_combined_index() {
            write_block(block::MODULE_STRTAB, &module_paths(self.module, summary), out);
        }
        write_block(block_of(summary), &self.summary_records, out);
    }

    /// Writes the hash of all that stands before it, and of the names, which follow the module.
    pub(super) fn write_hash(&self, out: &mut Writer<'_>) {
        let Some(ModuleHash { mut words, is_kept }) = self.module.hash.filter(|_| !out.is_sampling()) else { return };
        if !is_kept || self.version < LlvmVersion::CURRENT {
            let mut hasher = Sha1::new();
            out.pieces().iter().for_each(|piece| hasher.update(piece));
            self.names.strings.iter().for_each(|&name| hasher.update(&self.module.strings[name]));
            let digest = hasher.finalize();
            words.iter_mut().zip(digest.as_chunks().0).for_each(|(word, &bytes)| *word = u32::from_be_bytes(bytes));
        }
        out.record(module::HASH, &words.map(u64::from));
    }
}

/// The id of the block, which tells a linker the kind of LTO.
pub(super) fn block_of(summary: &Summary) -> u32 {
    if summary.is_for_full_lto { block::FULL_LTO_SUMMARY } else { block::SUMMARY }
}

fn write_block(id: u32, records: &Records, out: &mut Writer<'_>) {
    out.enter_block(id);
    records.iter().for_each(|(code, operands)| out.record(*code, operands));
    out.end_block();
}

/// The records that list the modules of a combined index.
fn module_paths(module: &Module, summary: &Summary) -> Records {
    let mut records = Records::new();
    for (&(path, hash), id) in summary.modules.iter().flatten().zip(0..) {
        let path = module.strings[path].iter().map(|&byte| byte.into());
        records.push((module_strtab::ENTRY, std::iter::once(id).chain(path).collect()));
        if hash != Digest160::default() {
            records.push((module_strtab::HASH, hash.map(u64::from).to_vec()));
        }
    }
    records
}

/// The records of the summary block. `value_ids` has those of the globals that are written.
fn records(
    module: &Module,
    summary: &Summary,
    target: LlvmVersion,
    value_ids: &[Option<u64>],
    names: &mut StringTable,
) -> Result<Records> {
    let mut encoder = Encoder {
        module,
        version: version_for(target),
        is_combined: summary.is_combined_index(),
        value_ids,
        // Zero stands for no symbol.
        guids: Numbering::from((module.globals.order.len() as u64).max(1)),
        stack_ids: Numbering::from(0),
        names,
        records: Records::new(),
    };
    summary.guids.iter().for_each(|&guid| _ = encoder.guids.number(guid));
    // LLVM wants to have read an aliasee's summary before it reads the alias.
    let (aliases, others): (Vec<_>, Vec<_>) =
        summary.entries.iter().partition(|entry| matches!(entry.kind, EntryKind::Alias { .. }));
    others.into_iter().chain(aliases).try_for_each(|entry| encoder.definition(entry.clone()))?;
    for (code, names) in CFI_CODES.into_iter().zip(&summary.cfi_functions) {
        encoder.list(code, &mut names.clone(), Encoder::string)?;
    }
    for type_id in &summary.type_ids {
        encoder.record(code::TYPE_ID).type_id(&mut type_id.clone())?;
    }
    for compatible in &summary.compatible_vtables {
        encoder.record(code::TYPE_ID_METADATA).compatible_vtables(&mut compatible.clone())?;
    }
    if summary.block_count != 0 {
        encoder.record(code::BLOCK_COUNT).push(summary.block_count);
    }

    // The tables come first in the block, and are only now complete.
    let entries = std::mem::take(&mut encoder.records);
    encoder.record(code::VERSION).push(version_for(target));
    encoder.record(code::FLAGS).push(summary.flags);
    for (mut guid, id) in std::mem::take(&mut encoder.guids.order).into_iter().zip(encoder.guids.first..) {
        encoder.record(code::VALUE_GUID).push(id).hash(&mut guid, version::SPLIT_GUIDS)?;
    }
    let mut stack_ids = std::mem::take(&mut encoder.stack_ids.order);
    encoder.list(code::STACK_IDS, &mut stack_ids, |encoder, id| encoder.hash(id, version::SPLIT_STACK_IDS))?;
    encoder.records.extend(entries);
    Ok(encoder.records)
}

/// Gives hashes consecutive numbers, in the order of their first use.
struct Numbering {
    first: u64,
    order: Vec<u64>,
    numbers: HashMap<u64, u64>,
}

impl Numbering {
    fn from(first: u64) -> Self {
        Numbering { first, order: Vec::new(), numbers: HashMap::new() }
    }

    fn number(&mut self, hash: u64) -> u64 {
        *self.numbers.entry(hash).or_insert_with(|| {
            self.order.push(hash);
            self.first + self.order.len() as u64 - 1
        })
    }
}

struct Encoder<'a> {
    module: &'a Module,
    version: u64,
    is_combined: bool,
    value_ids: &'a [Option<u64>],
    guids: Numbering,
    stack_ids: Numbering,
    names: &'a mut StringTable,
    /// The last one is open.
    records: Records,
}

impl Encoder<'_> {
    fn record(&mut self, code: u32) -> &mut Self {
        self.records.push((code, Vec::new()));
        self
    }

    fn push(&mut self, operand: u64) -> &mut Self {
        self.records.last_mut().into_iter().for_each(|(_, operands)| operands.push(operand));
        self
    }

    /// A record of `items`, unless there are none.
    fn list<T: Default>(
        &mut self,
        code: u32,
        items: &mut Vec<T>,
        layout: fn(&mut Self, &mut T) -> Result<()>,
    ) -> Result<()> {
        if items.is_empty() { Ok(()) } else { self.record(code).items(None, items, layout) }
    }

    fn own_or_combined(&self, own: u32, combined: u32) -> u32 {
        if self.is_combined { combined } else { own }
    }

    fn definition(&mut self, mut entry: Entry) -> Result<()> {
        let code = match &mut entry.kind {
            EntryKind::Alias { .. } => self.own_or_combined(code::ALIAS, code::COMBINED_ALIAS),
            EntryKind::Variable { virtual_functions, .. } => {
                let is_vtable = !virtual_functions.is_empty() && self.version >= version::WRITE_ONLY;
                let own = if is_vtable {
                    code::PERMODULE_VTABLE_GLOBALVAR_INIT_REFS
                } else {
                    code::PERMODULE_GLOBALVAR_INIT_REFS
                };
                self.own_or_combined(own, code::COMBINED_GLOBALVAR_INIT_REFS)
            }
            EntryKind::Function(function) => {
                self.function_details(function)?;
                let has_frequencies = function.calls.iter().any(|edge| edge.relative_frequency != 0);
                let own = if has_frequencies { code::PERMODULE_RELBF } else { code::PERMODULE_PROFILE };
                self.own_or_combined(own, code::COMBINED_PROFILE)
            }
        };
        if self.version < version::WRITE_ONLY {
            // The read-only references have to be the last.
            entry.references.sort_by_key(|(access, _)| *access == Access::ReadOnly);
        }
        self.record(code).entry(code, &mut entry)?;
        entry.original_name.into_iter().for_each(|guid| _ = self.record(code::COMBINED_ORIGINAL_NAME).push(guid));
        Ok(())
    }

    /// The records that stand before a function's own.
    fn function_details(&mut self, function: &mut FunctionSummary) -> Result<()> {
        self.list(code::TYPE_TESTS, &mut function.type_tests, Self::number)?;
        for (code, calls) in VIRTUAL_CALL_CODES.into_iter().zip(&mut function.virtual_calls) {
            self.list(code, calls, Self::virtual_slot)?;
        }
        for (code, calls) in CONSTANT_CALL_CODES.into_iter().zip(&mut function.constant_virtual_calls) {
            calls.iter_mut().try_for_each(|call| self.record(code).constant_virtual_call(call))?;
        }
        self.list(code::PARAM_ACCESS, &mut function.parameters, Self::parameter_access)?;
        let code = self.own_or_combined(code::PERMODULE_CALLSITE_INFO, code::COMBINED_CALLSITE_INFO);
        function.call_sites.iter_mut().try_for_each(|site| self.record(code).call_site(code, site))?;
        let code = self.own_or_combined(code::PERMODULE_ALLOC_INFO, code::COMBINED_ALLOC_INFO);
        function.allocations.iter_mut().try_for_each(|allocation| {
            let mut ids = allocation.contexts.iter().flat_map(|context| &context.sizes).map(|(id, _)| *id).collect();
            self.list(code::ALLOC_CONTEXT_IDS, &mut ids, Self::halves)?;
            self.record(code).allocation(code, allocation)
        })
    }
}

impl Codec for Encoder<'_> {
    fn version(&self) -> u64 {
        self.version
    }

    fn goes_on(&self, has_more: bool) -> bool {
        has_more
    }

    fn number(&mut self, number: &mut u64) -> Result<()> {
        self.push(*number);
        Ok(())
    }

    fn symbol(&mut self, symbol: &mut Symbol) -> Result<()> {
        let mut id = match *symbol {
            Symbol::Null => 0,
            Symbol::Global(id) => self.value_ids[id.index()].unwrap_or_else(|| self.guids.number(self.module.guid(id))),
            Symbol::Guid(guid) => self.guids.number(guid),
        };
        self.number(&mut id)
    }

    fn string(&mut self, string: &mut StringId) -> Result<()> {
        self.names.add(self.module, *string).iter_mut().try_for_each(|operand| self.number(operand))
    }

    fn stack_id(&mut self, id: &mut u64) -> Result<()> {
        let mut index = self.stack_ids.number(*id);
        self.number(&mut index)
    }

    fn context(&mut self, stack_ids: &mut Vec<u64>) -> Result<()> {
        self.counted(stack_ids, Self::stack_id)
    }
}
