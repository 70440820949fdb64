//! The module block: its own records, and the order in which the blocks within it are read.

use std::sync::Arc;

use super::constants::{ConstantReader, ConstantScratch};
use super::file::{BitcodeModule, Extent};
use super::function::BodySource;
use super::globals::GlobalReader;
use super::summary;
use super::tables::{BodyPlace, Tables};
use super::types::TypeTable;
use super::values::Numbering;
use super::{NAMES, metadata, unknown};
use crate::bitcode::codes::{block, bundle_tag, module as code, sync_scope};
use crate::bitstream::read::{Block, BlockInfo, BlockSpan, Entry, Record, Stream};
use crate::ir::{Module, ModuleHash, StringId};
use crate::{Error, Result, bail};

/// What is noted on the way through the module block, to be read once all globals and bodies are known.
#[derive(Default)]
struct Layout {
    constants: Vec<BlockSpan>,
    metadata: Vec<BlockSpan>,
    bodies: Vec<BlockSpan>,
    symbol_table: Option<BlockSpan>,
    use_lists: Vec<BlockSpan>,
    summary: Option<BlockSpan>,
    module_paths: Option<BlockSpan>,
}

struct ModuleReader<'a> {
    module: Module,
    tables: Tables,
    globals: GlobalReader<'a>,
    layout: Layout,
    /// Those of the assembly that comes next.
    assembly_properties: Vec<[StringId; 2]>,
}

/// Fills `module`, and leaves its bodies deferred.
pub(super) fn read(source: &BitcodeModule, module: Module, extent: Extent) -> Result<Module> {
    let mut reader = ModuleReader {
        module,
        tables: Tables { bytes: source.stream.clone(), ..Tables::default() },
        globals: GlobalReader::new(source.string_table(), source.span),
        layout: Layout::default(),
        assembly_properties: Vec::new(),
    };
    reader.scan(source)?;
    if extent == Extent::Names && !GlobalReader::drop_initializers(&mut reader.module) {
        reader.layout.constants.clear();
    }
    reader.finish_globals(source.span)?;
    if let Some(span) = reader.layout.summary.filter(|_| extent >= Extent::Summary) {
        let (stream, paths) = (reader.tables.stream(), reader.layout.module_paths);
        reader.module.summary =
            Some(summary::read(stream, span, paths, source.string_table().unwrap_or_default(), &reader.module)?);
    }
    let names_libraries = |&span: &BlockSpan| {
        metadata::has_name(reader.tables.stream(), span, Module::DEPENDENT_LIBRARIES).unwrap_or(true)
    };
    if extent < Extent::Summary || (extent == Extent::Summary && !reader.layout.metadata.iter().any(names_libraries)) {
        return Ok(reader.module);
    }
    reader.read_annotations()?;

    let ModuleReader { mut module, tables, globals, .. } = reader;
    let bodies = BodySource::new(tables);
    // Until LLVM 3.7 a function's personality was in its body. No file of that age names its producer.
    if source.producer.is_none() {
        bodies.load(&mut module, globals.definitions.iter().map(|&(id, _)| id).collect())?;
    }
    module.materializer = Some(Arc::new(bodies));
    Ok(module)
}

impl ModuleReader<'_> {
    fn scan(&mut self, source: &BitcodeModule) -> Result<()> {
        let stream = Stream { bytes: &source.stream, block_info: BlockInfo::NONE, names: NAMES };
        let mut block = stream.open(source.span);
        // Each step from a body to the next misses the cache, so an idle thread takes those steps meanwhile.
        let (has_ended, found) = rayon::join_context(
            |_| self.read_entries(&mut block, |span| span.id == block::FUNCTION),
            |context| context.migrated().then(|| find_bodies(stream.open(source.span))),
        );
        if has_ended? {
            return Ok(());
        }
        if let Some((bodies, end)) = found {
            self.layout.bodies = bodies;
            block.seek(end);
        }
        self.read_entries(&mut block, |_| false).map(drop)
    }

    /// Reads up to the end of the module, or else through the first block that `is_last` accepts. Says which it was.
    fn read_entries(&mut self, block: &mut Block<'_>, is_last: fn(BlockSpan) -> bool) -> Result<bool> {
        let mut record = Record::default();
        loop {
            match block.next(&mut record)? {
                Entry::Record => self.read_record(&record).map_err(|error| block.locate(error, &record))?,
                Entry::Block(span) if !self.read_block(span)? => return Err(block.unexpected(span)),
                Entry::Block(span) if is_last(span) => return Ok(false),
                Entry::Block(_) | Entry::Abbreviation => {}
                Entry::End => return Ok(true),
            }
        }
    }

    fn read_record(&mut self, record: &Record) -> Result<()> {
        let (module, mut fields) = (&mut self.module, record.fields());
        match record.code {
            code::VERSION => match fields.take()? {
                version @ ..=2 => self.tables.version = version,
                version => return Err(unknown("version of the module format", version)),
            },
            code::TRIPLE => module.target_triple = fields.rest_as_bytes(),
            code::DATALAYOUT => module.data_layout = fields.rest_as_bytes(),
            code::SOURCE_FILENAME => module.source_filename = fields.rest_as_bytes(),
            code::ASM => {
                module.append_assembly(&fields.rest_as_bytes(), &std::mem::take(&mut self.assembly_properties))
            }
            code::ASM_PROPERTY => {
                let text = fields.rest_as_bytes();
                let Some(end) = text.iter().position(|&byte| byte == 0) else { bail!("a property has no value") };
                self.assembly_properties.push([&text[..end], &text[end + 1..]].map(|part| module.strings.intern(part)));
            }
            code::HASH => module.hash = Some(ModuleHash { words: summary::hash(fields)?, is_kept: false }),
            // Dependent libraries have had no meaning since LLVM 3.3. The others only help to find things.
            code::DEPLIB | code::GUIDLIST | code::VSTOFFSET | code::METADATA_VALUES_UNUSED => {}
            _ if !self.layout.constants.is_empty() && code::name(record.code).is_some() => {
                bail!("a global comes after the constants");
            }
            _ => self.globals.read_record(module, &mut self.tables, record)?,
        }
        Ok(())
    }

    /// Reads or notes a block, unless it does not belong in a module.
    fn read_block(&mut self, span: BlockSpan) -> Result<bool> {
        let (module, layout, tables) = (&mut self.module, &mut self.layout, &mut self.tables);
        let stream = Stream { bytes: &tables.bytes, block_info: &tables.block_info, names: NAMES };
        match span.id {
            block::BLOCKINFO => tables.block_info = stream.read_block_info(span)?,
            block::TYPE if tables.types.get(0).is_err() => tables.types = TypeTable::read(module, stream, span)?,
            block::PARAMATTR | block::PARAMATTR_GROUP => tables.attributes.read(module, &tables.types, stream, span)?,
            block::OPERAND_BUNDLE_TAGS => {
                tables.bundle_tags = read_strings(module, stream, span, bundle_tag::OPERAND_BUNDLE_TAG)?;
            }
            block::SYNC_SCOPE_NAMES => {
                tables.sync_scopes = read_strings(module, stream, span, sync_scope::SYNC_SCOPE_NAME)?;
            }
            block::CONSTANTS => layout.constants.push(span),
            block::METADATA | block::METADATA_KIND => layout.metadata.push(span),
            block::FUNCTION => layout.bodies.push(span),
            block::VALUE_SYMTAB => layout.symbol_table = Some(span),
            block::USELIST => layout.use_lists.push(span),
            block::SUMMARY | block::FULL_LTO_SUMMARY => layout.summary = Some(span),
            block::MODULE_STRTAB => layout.module_paths = Some(span),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Gives the globals their bodies, names and constants.
    fn finish_globals(&mut self, span: BlockSpan) -> Result<()> {
        let ModuleReader { module, tables, globals, layout, .. } = self;
        if globals.definitions.len() != layout.bodies.len() {
            let (defined, present) = (globals.definitions.len(), layout.bodies.len());
            let error = Error::new(format!("{defined} functions are defined, but there are {present} bodies"));
            return Err(tables.stream().locate(error, Some(span.id), None, span.end));
        }
        tables.bodies = vec![None; module.globals.id_bound()];
        for (&(id, function_type), &span) in globals.definitions.iter().zip(&layout.bodies) {
            tables.bodies[id.index()] = Some(BodyPlace { span, function_type });
        }
        // Until LLVM 5 these were the only two, and had no block to name them.
        if tables.sync_scopes.is_empty() {
            tables.sync_scopes = vec![module.strings.intern(b"singlethread"), StringId::EMPTY];
        }
        if let (Some(span), ..2) = (layout.symbol_table, tables.version) {
            globals.read_old_names(module, tables, span)?;
        }

        let (mut values, mut record) = (std::mem::take(&mut tables.values), Record::default());
        let mut constants = ConstantReader { module, tables, scratch: &mut ConstantScratch::default() };
        let read = |&span| constants.read(span, &mut Numbering { shared: &[], local: &mut values }, &mut record);
        let (constants, names) =
            rayon::join(|| layout.constants.iter().try_for_each(read), || globals.intern_names(module));
        constants?;
        tables.values = values;
        globals.finish(module, names, tables, span)
    }

    /// Reads the metadata, and all else that is said about the globals.
    fn read_annotations(&mut self) -> Result<()> {
        let ModuleReader { module, tables, layout, .. } = self;
        metadata::read_module_level(module, tables, &layout.metadata)?;
        for &span in &layout.use_lists {
            let read = |record: &Record| super::function::read_use_list(record, tables.values.len(), 0).map(drop);
            tables.stream().read_records(span, read)?;
        }
        Ok(())
    }
}

/// The first unbroken run of function blocks in a module, and the bit offset of whatever follows, be it damage.
fn find_bodies(mut module: Block<'_>) -> (Vec<BlockSpan>, u64) {
    let (mut bodies, mut record) = (Vec::new(), Record::default());
    loop {
        match module.next(&mut record) {
            Ok(Entry::Block(span)) if span.id == block::FUNCTION => bodies.push(span),
            Ok(entry) if entry != Entry::End && bodies.is_empty() => {}
            _ => return (bodies, record.bit_offset),
        }
    }
}

/// Reads a block whose records, all with the same code, are a string each.
fn read_strings(module: &Module, stream: Stream<'_>, span: BlockSpan, code: u32) -> Result<Vec<StringId>> {
    let mut strings = Vec::new();
    stream.read_records(span, |record| {
        if record.code != code {
            return Err(unknown("record", record.code));
        }
        strings.push(module.strings.intern(&record.fields().rest_as_bytes()));
        Ok(())
    })?;
    Ok(strings)
}
