//! The summary block, and the list of modules that goes with a combined index.

use hashbrown::HashMap;

use crate::bitcode::codes::{block, module_strtab, summary as code};
use crate::bitcode::summary::{
    CFI_CODES, CONSTANT_CALL_CODES, Codec, Layouts, VIRTUAL_CALL_CODES, is_combined, version,
};
use crate::bitstream::read::{BlockSpan, Fields, Record, Stream};
use crate::ir::summary::{Allocation, Digest160, Entry, EntryKind, FunctionSummary, Summary, Symbol};
use crate::ir::{GlobalId, Module, StringId};
use crate::{Error, Result, bail};

/// The contexts of a memory profile share their frames in the file, and not in memory.
const MAX_CONTEXT_FRAMES: u64 = 1 << 25;

/// The words of a `HASH` record.
pub(super) fn hash(mut fields: Fields<'_>) -> Result<Digest160> {
    let mut words = Digest160::default();
    words.iter_mut().try_for_each(|word| fields.take_u32().map(|found| *word = found))?;
    fields.finish().map(|()| words)
}

/// Reads the summary block `span` of `module`, whose value ids so far are its globals.
pub(super) fn read(
    stream: Stream<'_>,
    span: BlockSpan,
    module_paths: Option<BlockSpan>,
    strtab: &[u8],
    module: &Module,
) -> Result<Summary> {
    let mut reader = SummaryReader {
        tables: Tables {
            module,
            strtab,
            version: 0,
            guids: HashMap::new(),
            stack_ids: Vec::new(),
            radix_tree: Vec::new(),
        },
        summary: Summary::default(),
        module_indexes: HashMap::new(),
        pending: Box::default(),
        context_ids: Vec::new(),
        frames_left: MAX_CONTEXT_FRAMES,
    };
    reader.summary.is_for_full_lto = span.id == block::FULL_LTO_SUMMARY;
    if let Some(paths) = module_paths {
        reader.summary.modules = Some(Vec::new());
        stream.read_records(paths, |record| reader.module_path(record))?;
    }
    stream.read_records(span, |record| reader.record(record))?;
    Ok(reader.summary)
}

/// What the operands of records refer to.
struct Tables<'a> {
    module: &'a Module,
    strtab: &'a [u8],
    version: u64,
    /// The GUID of each value id that is not a global's.
    guids: HashMap<u64, u64>,
    stack_ids: Vec<u64>,
    radix_tree: Vec<u64>,
}

struct SummaryReader<'a> {
    tables: Tables<'a>,
    summary: Summary,
    /// The place in [`Summary::modules`] of each module id.
    module_indexes: HashMap<u64, u64>,
    /// What the records so far have said about the next function.
    pending: Box<FunctionSummary>,
    /// The ids that go with the sizes of the next allocation.
    context_ids: Vec<u64>,
    frames_left: u64,
}

impl SummaryReader<'_> {
    fn module_path(&mut self, record: &Record) -> Result<()> {
        let (modules, mut fields) = (self.summary.modules.get_or_insert_default(), record.fields());
        match (record.code, modules.last_mut()) {
            (module_strtab::ENTRY, _) => {
                self.module_indexes.insert(fields.take()?, modules.len() as u64);
                modules.push((self.tables.module.strings.intern(&fields.rest_as_bytes()), Digest160::default()));
            }
            (module_strtab::HASH, Some((_, words))) => *words = hash(fields)?,
            _ => bail!("expected the path of a module"),
        }
        Ok(())
    }

    fn record(&mut self, record: &Record) -> Result<()> {
        let Self { tables, summary, pending, .. } = self;
        if (tables.version == 0) != (record.code == code::VERSION) {
            bail!("a summary starts with its version, and has only one");
        } else if is_combined(record.code) && summary.modules.is_none() {
            bail!("a combined index has no list of its modules");
        }
        // From one version on, a memory profile follows its function.
        let profiled = match summary.entries.last_mut().map(|entry| &mut entry.kind) {
            Some(EntryKind::Function(last)) if tables.version >= version::PROFILE_AFTER_FUNCTION => Some(last),
            _ => None,
        };
        let mut fields = Decoder { fields: record.fields(), tables, frames_left: &mut self.frames_left };
        let position_in = |codes: [u32; 2]| usize::from(record.code == codes[1]);
        match record.code {
            code::VERSION => match fields.derived(0)? {
                found @ 1..=version::NEWEST => fields.tables.version = found,
                found => bail!("the summary has version {found}, and bitweld knows those up to {}", version::NEWEST),
            },
            code::FLAGS => fields.number(&mut summary.flags)?,
            code::BLOCK_COUNT => fields.number(&mut summary.block_count)?,
            code::VALUE_GUID => {
                let (id, mut guid) = (fields.derived(0)?, 0);
                fields.hash(&mut guid, version::SPLIT_GUIDS)?;
                fields.tables.guids.insert(id, guid);
                summary.guids.push(guid);
            }
            code::PERMODULE
            | code::PERMODULE_PROFILE
            | code::PERMODULE_RELBF
            | code::COMBINED
            | code::COMBINED_PROFILE => {
                let kind = EntryKind::Function(std::mem::take(pending));
                summary.entries.push(fields.definition(record.code, kind, &self.module_indexes)?);
            }
            code::PERMODULE_GLOBALVAR_INIT_REFS
            | code::PERMODULE_VTABLE_GLOBALVAR_INIT_REFS
            | code::COMBINED_GLOBALVAR_INIT_REFS => {
                let kind = EntryKind::Variable { flags: 0, virtual_functions: Vec::new() };
                summary.entries.push(fields.definition(record.code, kind, &self.module_indexes)?);
            }
            code::ALIAS | code::COMBINED_ALIAS => {
                summary.entries.push(fields.definition(record.code, EntryKind::default(), &self.module_indexes)?);
            }
            code::COMBINED_ORIGINAL_NAME => match summary.entries.last_mut() {
                Some(entry) => fields.number(entry.original_name.insert(0))?,
                None => bail!("an original name follows no summary"),
            },
            code::TYPE_TESTS => fields.items(None, &mut pending.type_tests, Decoder::number)?,
            found if VIRTUAL_CALL_CODES.contains(&found) => {
                fields.items(
                    None,
                    &mut pending.virtual_calls[position_in(VIRTUAL_CALL_CODES)],
                    Decoder::virtual_slot,
                )?;
            }
            found if CONSTANT_CALL_CODES.contains(&found) => {
                fields.constant_virtual_call(push_new(
                    &mut pending.constant_virtual_calls[position_in(CONSTANT_CALL_CODES)],
                ))?;
            }
            found if CFI_CODES.contains(&found) => {
                fields.items(None, &mut summary.cfi_functions[position_in(CFI_CODES)], |fields, name| {
                    if fields.version() >= version::CFI_GUIDS {
                        fields.number(&mut 0)?;
                    }
                    fields.string(name)
                })?;
            }
            code::PARAM_ACCESS => fields.items(None, &mut pending.parameters, Decoder::parameter_access)?,
            code::TYPE_ID => fields.type_id(push_new(&mut summary.type_ids))?,
            code::TYPE_ID_METADATA => fields.compatible_vtables(push_new(&mut summary.compatible_vtables))?,
            code::STACK_IDS => {
                let mut ids = Vec::new();
                fields.items(None, &mut ids, |fields, id| fields.hash(id, version::SPLIT_STACK_IDS))?;
                fields.tables.stack_ids = ids;
            }
            code::CONTEXT_RADIX_TREE_ARRAY => fields.tables.radix_tree = fields.fields.rest().to_vec(),
            code::ALLOC_CONTEXT_IDS => fields.items(None, &mut self.context_ids, Decoder::halves)?,
            code::PERMODULE_CALLSITE_INFO | code::COMBINED_CALLSITE_INFO => {
                fields.call_site(record.code, push_new(&mut profiled.unwrap_or(pending).call_sites))?;
            }
            code::PERMODULE_ALLOC_INFO | code::COMBINED_ALLOC_INFO | code::COMBINED_ALLOC_INFO_NO_CONTEXT => {
                let allocation: &mut Allocation = push_new(&mut profiled.unwrap_or(pending).allocations);
                fields.allocation(record.code, allocation)?;
                let sizes = allocation.contexts.iter_mut().flat_map(|context| &mut context.sizes);
                sizes.zip(self.context_ids.drain(..)).for_each(|(size, id)| size.0 = id);
            }
            _ => bail!("bitweld does not know this record"),
        }
        fields.fields.finish()
    }
}

fn push_new<T: Default>(items: &mut Vec<T>) -> &mut T {
    let index = items.len();
    items.push(T::default());
    &mut items[index]
}

/// The operands of one record.
struct Decoder<'r, 'a> {
    fields: Fields<'r>,
    tables: &'r mut Tables<'a>,
    frames_left: &'r mut u64,
}

impl Decoder<'_, '_> {
    fn definition(&mut self, code: u32, kind: EntryKind, module_indexes: &HashMap<u64, u64>) -> Result<Entry> {
        let mut entry = Entry { kind, ..Entry::default() };
        self.entry(code, &mut entry)?;
        if entry.symbol == Symbol::Null {
            bail!("the summary is of no symbol");
        } else if is_combined(code) {
            let Some(&index) = module_indexes.get(&entry.module) else { bail!("there is no module {}", entry.module) };
            entry.module = index;
        }
        Ok(entry)
    }

    fn stack_id_at(&self, index: u64) -> Result<u64> {
        let id = usize::try_from(index).ok().and_then(|index| self.tables.stack_ids.get(index));
        id.copied().ok_or_else(|| Error::new(format!("there is no stack id {index}")))
    }
}

impl Codec for Decoder<'_, '_> {
    fn version(&self) -> u64 {
        self.tables.version
    }

    fn goes_on(&self, _: bool) -> bool {
        !self.fields.is_empty()
    }

    fn number(&mut self, number: &mut u64) -> Result<()> {
        self.fields.take().map(|found| *number = found)
    }

    fn symbol(&mut self, symbol: &mut Symbol) -> Result<()> {
        let id = self.fields.take()?;
        *symbol = match self.tables.guids.get(&id) {
            Some(&guid) => Symbol::Guid(guid),
            None if id < self.tables.module.globals.id_bound() as u64 => Symbol::Global(GlobalId::new(id as usize)),
            None if id == 0 => Symbol::Null,
            None => bail!("value {id} is neither a global nor a GUID"),
        };
        Ok(())
    }

    fn string(&mut self, string: &mut StringId) -> Result<()> {
        let [start, len] = self.fields.take_array()?.map(|number| usize::try_from(number).unwrap_or(usize::MAX));
        let Some(bytes) = self.tables.strtab.get(start..start.saturating_add(len)) else {
            bail!("the name is outside the string table");
        };
        *string = self.tables.module.strings.intern(bytes);
        Ok(())
    }

    fn stack_id(&mut self, id: &mut u64) -> Result<()> {
        let index = self.fields.take()?;
        self.stack_id_at(index).map(|found| *id = found)
    }

    /// In the radix tree a context is its length and its frames. A negative entry says how far on its frames continue.
    fn context(&mut self, stack_ids: &mut Vec<u64>) -> Result<()> {
        if self.tables.radix_tree.is_empty() {
            return self.counted(stack_ids, Self::stack_id);
        }
        let mut position = self.fields.take_u32()? as usize;
        let at = |position: usize| match self.tables.radix_tree.get(position) {
            Some(&entry) => Ok(entry as i32),
            None => Err(Error::new("the context is outside the radix tree")),
        };
        let len = u64::from(at(position)? as u32);
        let Some(left) = self.frames_left.checked_sub(len) else {
            bail!("the memory profile is too large: the limit is {MAX_CONTEXT_FRAMES} frames");
        };
        for _ in 0..len {
            position += 1;
            position += at(position)?.min(0).unsigned_abs() as usize;
            stack_ids.push(self.stack_id_at((at(position)? as u32).into())?);
        }
        *self.frames_left = left;
        Ok(())
    }
}
