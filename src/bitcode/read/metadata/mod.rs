//! Blocks of metadata, in a module or in a function.
//!
//! Strings, values and nodes share one numbering, and a node may refer forward. So nodes are first decoded into a
//! [`Batch`] with the file's numbers, which are translated once it is known what each stands for.

mod batch;
mod index;

mod old_layouts;

pub(super) use batch::Batch;

use super::tables::Tables;
use super::values::{Numbering, Values};
use super::{entry, undefined};
use crate::bitcode::codes::{block, metadata as code};
use crate::bitstream::read::{Block, BlockSpan, Cursor, Fields, Record, Stream};
use crate::ir::metadata::{Attachment, AttachmentKind, Metadata, NamedMetadata, NodeId};
use crate::ir::{MetadataOperand, Module, Span, TypeId, Value};
use crate::version::upgrade::debug_links;
use crate::{Error, Result, bail};

/// Fewer strings than this are interned one by one.
const MANY_STRINGS: usize = 64;

impl Numbering<'_, Metadata> {
    /// What a number plus one refers to. Zero is null, as is whatever is local to a function.
    #[inline]
    pub fn metadata(&self, reference: u64) -> Result<Metadata> {
        self.get(reference).ok_or_else(|| undefined("metadata", reference - 1))
    }

    /// The node `number`.
    #[inline]
    pub fn node(&self, number: u64) -> Result<Metadata> {
        let found = self.get(number.wrapping_add(1)).filter(|found| found.as_node().is_some());
        found.ok_or_else(|| undefined("metadata node", number))
    }
}

/// Where the metadata goes that only a function can have.
pub(super) struct Locals<'a> {
    /// Each with its number plus one, in order.
    pub operands: &'a mut Vec<(u64, MetadataOperand)>,
    /// Takes the values of argument lists.
    pub operand_pool: &'a mut Vec<Value>,
}

/// The local value or argument list that a number plus one refers to.
pub(super) fn find_local(operands: &[(u64, MetadataOperand)], reference: u64) -> Option<MetadataOperand> {
    operands.binary_search_by_key(&reference, |entry| entry.0).ok().map(|index| operands[index].1)
}

/// The strings of the record `[count, offset]`, whose blob has their lengths as VBR6, and from `offset` on their bytes.
pub(crate) fn split_strings<'a>(
    mut fields: Fields<'_>,
    blob: &'a [u8],
) -> Result<impl ExactSizeIterator<Item = Result<&'a [u8]>> + use<'a>> {
    let [count, offset] = fields.take_array()?;
    let parts = blob.split_at_checked(offset as usize).filter(|(lengths, _)| count <= lengths.len() as u64 * 8 / 6);
    let Some((lengths, mut characters)) = parts else { bail!("the lengths of the strings are not all there") };
    let mut cursor = Cursor::new(lengths, 0);
    Ok((0..count as usize).map(move |_| match characters.split_off(..cursor.vbr6() as usize) {
        Some(string) if !cursor.has_failed() => Ok(string),
        _ => Err(Error::new("the strings are longer than their blob")),
    }))
}

/// A reader of blocks of metadata.
pub(super) struct MetadataReader<'a, 'v> {
    pub module: &'a Module,
    pub tables: &'a Tables,
    pub values: &'a mut Values<'v>,
    pub table: &'a mut Numbering<'v, Metadata>,
    pub batch: &'a mut Batch,
    /// Absent in a module-level block.
    pub locals: Option<Locals<'a>>,
    /// The records that say something about the module, which wait until all numbers have their meaning.
    pub postponed: Vec<Record>,
}

impl MetadataReader<'_, '_> {
    pub fn read(&mut self, span: BlockSpan, record: &mut Record) -> Result<()> {
        let mut block = self.tables.stream().open(span);
        let mut index = None;
        while block.next_record(record)? {
            let read = match record.code {
                code::STRINGS => self.read_strings(record.fields(), block.blob(record)),
                code::STRING_OLD => {
                    self.table.local.push(self.module.strings.intern(&record.fields().rest_as_bytes()).into());
                    Ok(())
                }
                code::VALUE => self.read_value(record.fields()),
                code::OLD_FN_NODE | code::OLD_NODE => self.read_old_node(record),
                code::ARG_LIST => self.read_argument_list(record.fields()),
                code::INDEX_OFFSET if self.locals.is_none() => {
                    index = index::Index::read(&block, record, self.table.len());
                    Ok(())
                }
                code::INDEX_OFFSET | code::INDEX => Ok(()),
                code::NAME | code::NAMED_NODE | code::KIND | code::GLOBAL_DECL_ATTACHMENT if self.locals.is_none() => {
                    self.postponed.push(record.clone());
                    Ok(())
                }
                _ if index.take().is_some_and(|index| self.read_indexed(&index, &mut block, record)) => Ok(()),
                _ => self
                    .batch
                    .decode(self.module, record, self.table.len())
                    .map(|()| self.table.local.push(Metadata::NULL)),
            };
            read.map_err(|error| block.locate(error, record))?;
        }
        let first = self.module.nodes.reserve(self.batch.len()).index();
        for (id, reference) in (first..).zip(self.batch.references()) {
            self.table.local[reference - self.table.shared.len()] = NodeId::new(id).into();
        }
        self.batch.store(&mut self.module.nodes.writer(), self.table, self.tables.stream())
    }

    /// Reads the nodes from `record` up to the index in parallel, and moves `block` past them. If anything is not as
    /// LLVM writes it, nothing changes, and reading them one by one either succeeds or finds the first fault.
    fn read_indexed(&mut self, index: &index::Index, block: &mut Block<'_>, record: &Record) -> bool {
        let known = self.table.local.len();
        let Some(positions) = index.positions_from(known, record.bit_offset) else { return false };
        if !self.batch.is_empty() {
            return false;
        }
        let count = positions.len() - 1;
        let first = self.module.nodes.reserve(count).index();
        let ids = (first..first + count).map(NodeId::new);
        self.table.local.extend(ids.clone().map(Metadata::from));
        let Some(old) = index::read_nodes(self.module, self.tables, block, positions, self.table.local, known) else {
            ids.for_each(|id| self.module.nodes.remove(id));
            self.table.local.truncate(known);
            return false;
        };
        self.batch.old.has_old_expressions |= old;
        block.seek(index.end());
        true
    }

    fn read_strings(&mut self, fields: Fields<'_>, blob: &[u8]) -> Result<()> {
        let mut strings = split_strings(fields, blob)?;
        let intern = |string: &[u8]| Metadata::from(self.module.strings.intern(string));
        if strings.len() < MANY_STRINGS {
            return strings.try_for_each(|string| string.map(|string| self.table.local.push(intern(string))));
        }
        let mut all = Vec::with_capacity(strings.len());
        strings.try_for_each(|string| string.map(|string| all.push(string)))?;
        self.table.local.extend(self.module.strings.intern_all(&all).into_iter().map(Metadata::from));
        Ok(())
    }

    /// `[type, value]`
    fn read_value(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let [ty, number] = fields.take_array()?;
        let value = self.values.of_type(number, self.tables.types.get(ty)?)?.value;
        if value.is_constant() {
            self.table.local.push(Metadata::constant(value));
            return fields.finish();
        }
        let Some(locals) = &mut self.locals else { return Err(undefined("constant", number)) };
        locals.operands.push((self.table.len() as u64, MetadataOperand::Local(value)));
        self.table.local.push(Metadata::NULL);
        fields.finish()
    }

    /// `[metadata...]`, each a value that is already defined.
    fn read_argument_list(&mut self, fields: Fields<'_>) -> Result<()> {
        let Some(locals) = &mut self.locals else { bail!("an argument list is outside a function") };
        let start = locals.operand_pool.len();
        for reference in fields.0.iter().map(|number| number.saturating_add(1)) {
            let value = match find_local(locals.operands, reference) {
                Some(MetadataOperand::Local(value)) => Some(value),
                _ => self.table.metadata(reference)?.as_constant(),
            };
            locals.operand_pool.push(value.ok_or_else(|| Error::new("an argument list holds something but values"))?);
        }
        let list = MetadataOperand::ArgList(Span::new(start..locals.operand_pool.len()));
        locals.operands.push((self.table.len() as u64, list));
        self.table.local.push(Metadata::NULL);
        Ok(())
    }

    /// `[(type, value)...]`: a tuple from before LLVM 3.6, when metadata was a kind of value.
    fn read_old_node(&mut self, record: &Record) -> Result<()> {
        let (pairs, []) = record.operands.as_chunks() else { bail!("a type has no value after it") };
        let mut operands = Vec::with_capacity(pairs.len());
        for &[ty, number] in pairs {
            let ty = self.tables.types.get(ty)?;
            operands.push(match (ty.id, record.code) {
                (TypeId::VOID, _) => batch::OldOperand::Reference(0),
                (TypeId::METADATA, _) => batch::OldOperand::Reference(number.saturating_add(1)),
                (_, code::OLD_FN_NODE) if pairs.len() == 1 => return self.read_value(record.fields()),
                (_, code::OLD_FN_NODE) => batch::OldOperand::Reference(0),
                _ => batch::OldOperand::Constant(self.values.defined(number)?.value),
            });
        }
        // Only a lone local value has had a meaning since.
        if record.code == code::OLD_FN_NODE {
            operands.clear();
        }
        self.batch.add_old_tuple(record, self.table.len(), &operands);
        self.table.local.push(Metadata::NULL);
        Ok(())
    }
}

/// Whether a module-level block has named metadata called `name`. Indexed nodes are passed over.
pub(super) fn has_name(stream: Stream<'_>, span: BlockSpan, name: &[u8]) -> Result<bool> {
    let (mut block, mut record) = (stream.open(span), Record::default());
    while span.id == block::METADATA && block.next_record(&mut record)? {
        match record.code {
            code::NAME if record.fields().rest_as_bytes() == name => return Ok(true),
            code::INDEX_OFFSET => index::start(&block, &record).into_iter().for_each(|position| block.seek(position)),
            code::GLOBAL_DECL_ATTACHMENT => break,
            _ => {}
        }
    }
    Ok(false)
}

/// Reads the metadata blocks of the module, and those that name the kinds of attachment.
pub(super) fn read_module_level(module: &mut Module, tables: &mut Tables, spans: &[BlockSpan]) -> Result<()> {
    let (mut table, mut batch, mut postponed) = (vec![Metadata::NULL], Batch::default(), Vec::new());
    for &span in spans {
        let known = Numbering { shared: &tables.values, local: &mut Vec::new() };
        let mut reader = MetadataReader {
            module,
            tables,
            values: &mut Values { known, awaited: &mut Vec::new() },
            table: &mut Numbering { shared: &[], local: &mut table },
            batch: &mut batch,
            locals: None,
            postponed,
        };
        reader.read(span, &mut Record::default())?;
        postponed = reader.postponed;
    }
    tables.metadata = table;
    tables.has_old_expressions = batch.old.has_old_expressions;

    let mut name = None;
    for record in &postponed {
        let locate = |error, tables: &Tables| {
            tables.stream().locate(error, Some(block::METADATA), Some(record.code), record.bit_offset)
        };
        read_postponed(module, tables, record, &mut name).map_err(|error| locate(error, tables))?;
    }
    merge_equal_names(module);
    debug_links::upgrade(module, &tables.metadata, &batch.old);
    Ok(())
}

fn read_postponed(
    module: &mut Module,
    tables: &mut Tables,
    record: &Record,
    waiting_name: &mut Option<Vec<u8>>,
) -> Result<()> {
    let mut fields = record.fields();
    let table = Numbering { shared: &tables.metadata, local: &mut Vec::new() };
    match (record.code, waiting_name.take()) {
        (code::NAME, None) => *waiting_name = Some(fields.rest_as_bytes()),
        (code::NAMED_NODE, Some(name)) => {
            let operands = fields.rest().iter().map(|&number| table.node(number)).collect::<Result<_>>()?;
            module.named_metadata.push(NamedMetadata { name: module.strings.intern(&name), operands });
        }
        (code::KIND, None) => {
            let (number, kind) = (fields.take()?, AttachmentKind::from_name(&module.strings, &fields.rest_as_bytes()));
            if tables.attachment_kinds.insert(number, kind).is_some() {
                bail!("attachment kind {number} is defined twice");
            } else if let AttachmentKind::Custom(name) = kind {
                module.custom_attachment_kinds.push(name);
            }
        }
        (code::GLOBAL_DECL_ATTACHMENT, None) => {
            let owner = entry(&tables.values, "value", fields.take()?)?.value.as_global();
            let Some(owner) = owner else { bail!("attachments are on a constant") };
            read_attachments(tables, &table, fields, |attachment| module.globals[owner].attachments.push(attachment))?;
        }
        _ => bail!("named metadata needs a name, and right after it the operands"),
    }
    Ok(())
}

/// Reads `[(kind, node)...]`.
#[inline]
pub(super) fn read_attachments(
    tables: &Tables,
    table: &Numbering<'_, Metadata>,
    mut fields: Fields<'_>,
    mut attach: impl FnMut(Attachment),
) -> Result<()> {
    while !fields.is_empty() {
        let [kind, number] = fields.take_array()?;
        attach(Attachment { kind: tables.attachment_kind(kind)?, node: table.node(number)? });
    }
    Ok(())
}

/// A second list of the same name continues the first.
fn merge_equal_names(module: &mut Module) {
    let mut places = hashbrown::HashMap::new();
    for named in std::mem::take(&mut module.named_metadata) {
        let place = *places.entry(named.name).or_insert(module.named_metadata.len());
        match module.named_metadata.get_mut(place) {
            Some(first) => first.operands.extend(named.operands),
            None => module.named_metadata.push(named),
        }
    }
}
