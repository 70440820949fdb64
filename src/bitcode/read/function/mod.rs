//! Function blocks. Each is read by one thread, which shares nothing with the others but the module's tables.

mod annotations;
mod call;
mod instruction;
mod memory;
mod names;
mod operands;
mod typed_pointers;

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

pub(super) use names::read_use_list;

use super::constants::{ConstantReader, ConstantScratch};
use super::file::name_producer;
use super::metadata::{Batch, Locals, MetadataReader};
use super::tables::{BodyPlace, Tables};
use super::types::FileType;
use super::values::{Numbering, Typed, Values};
use crate::bitcode::codes::{block, function as code};
use crate::bitstream::read::{BlockSpan, Entry, Record};
use crate::ir::metadata::{Attachment, Metadata};
use crate::ir::{
    Body, FunctionBody, GlobalId, MAX_ENTRIES, Materializer, MetadataOperand, Module, TypeId, Value, ValueKind,
};
use crate::{Error, Result, bail};

/// The bodies of a module that are still in its file.
pub(super) struct BodySource {
    tables: Tables,
    /// Buffers that no thread is using.
    #[allow(clippy::vec_box, reason = "they are moved for each function")]
    idle: Mutex<Vec<Box<Scratch>>>,
}

/// The buffers for reading a body, which are kept for the next.
struct Scratch {
    body: Body,
    values: Vec<Typed>,
    awaited: Vec<(u32, TypeId)>,
    metadata: Vec<Metadata>,
    record: Record,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    /// Those of the instruction being read.
    operands: Vec<Typed>,
    /// The tags and operands of the bundles for the next call.
    bundles: Vec<Typed>,
    /// The local values and argument lists that have a metadata number.
    local_metadata: Vec<(u64, MetadataOperand)>,
    /// For each instruction that an upgrade added and that the file does not count, how many counted ones precede it.
    uncounted: Vec<u64>,
    constants: ConstantScratch,
    batch: Batch,
    names: names::NameScratch,
}

/// What a function block holds.
struct Definition {
    body: Body,
    attachments: Vec<Attachment>,
    /// The personality that its landing pads name, as they did until LLVM 3.7.
    personality: Option<Value>,
}

impl BodySource {
    pub fn new(tables: Tables) -> Self {
        BodySource { tables, idle: Mutex::default() }
    }

    /// Loads `functions` now, with all that their blocks say about them.
    pub fn load(&self, module: &mut Module, functions: Vec<GlobalId>) -> Result<()> {
        let definitions: Vec<_> = functions.par_iter().map(|&id| self.read(module, id)).collect();
        for (id, definition) in functions.into_iter().zip(definitions) {
            let Definition { body, attachments, personality } = definition?;
            module.globals[id].attachments.extend(attachments);
            if let Some(function) = module.globals[id].as_function_mut() {
                function.personality = function.personality.or(personality);
                function.body = FunctionBody::Loaded(Box::new(body));
            }
        }
        Ok(())
    }

    fn read(&self, module: &Module, function: GlobalId) -> Result<Definition> {
        let in_function =
            |error: Error| error.context(format!("in @{}", module.strings.display(module.globals[function].name)));
        let Some(place) = self.tables.body(function) else { return Err(in_function(Error::new("there is no body"))) };
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut scratch = idle().pop().unwrap_or_else(Scratch::new);
        let definition = scratch.read(module, &self.tables, place).map_err(in_function)?;
        idle().push(scratch);
        Ok(definition)
    }
}

impl Materializer for BodySource {
    fn materialize(&self, module: &Module, function: GlobalId) -> Result<(Body, Vec<Attachment>)> {
        let read = self.read(module, function).and_then(|definition| match definition.personality {
            None => Ok((definition.body, definition.attachments)),
            Some(_) => Err(Error::new("a landingpad has the form from before LLVM 3.7")),
        });
        read.map_err(|error| name_producer(error, module.producer.as_deref()))
    }
}

impl Scratch {
    fn new() -> Box<Self> {
        let (body, record, buffers) = (Body::new(TypeId::VOID), Record::default(), Buffers::default());
        Box::new(Scratch { body, values: Vec::new(), awaited: Vec::new(), metadata: Vec::new(), record, buffers })
    }

    fn read(&mut self, module: &Module, tables: &Tables, place: BodyPlace) -> Result<Definition> {
        self.values.clear();
        self.awaited.clear();
        self.metadata.clear();
        self.buffers.local_metadata.clear();
        self.buffers.uncounted.clear();
        self.body.function_type = place.function_type.id;
        for (index, &id) in module.types.get(place.function_type.id).parts[1..].iter().enumerate() {
            let ty = tables.types.part(place.function_type.origin, index + 1).unwrap_or(FileType::from(id));
            self.values.push(Typed { value: Value::argument(index), ty });
        }
        let mut reader = FunctionReader {
            module,
            tables,
            body: &mut self.body,
            argument_count: self.values.len(),
            values: Values {
                known: Numbering { shared: &tables.values, local: &mut self.values },
                awaited: &mut self.awaited,
            },
            metadata: Numbering { shared: &tables.metadata, local: &mut self.metadata },
            buffers: &mut self.buffers,
            block_count: 0,
            attachments: Vec::new(),
            personality: None,
        };
        reader.read(place.span, &mut self.record)?;
        let FunctionReader { attachments, personality, .. } = reader;
        Ok(Definition { body: take_exactly(&mut self.body), attachments, personality })
    }
}

/// Moves the contents of `body` into vectors that have no room to spare, and leaves it its own.
fn take_exactly(body: &mut Body) -> Body {
    fn take<T: Copy>(list: &mut Vec<T>) -> Vec<T> {
        // Copying a huge one would double the memory that it needs.
        if size_of_val(list.as_slice()) > 1 << 20 {
            return std::mem::take(list);
        }
        let exact = list.to_vec();
        list.clear();
        exact
    }
    Body {
        function_type: body.function_type,
        instructions: take(&mut body.instructions),
        block_ends: take(&mut body.block_ends),
        operand_pool: take(&mut body.operand_pool),
        metadata_operands: take(&mut body.metadata_operands),
        locations: take(&mut body.locations),
        attachments: take(&mut body.attachments),
        debug_records: take(&mut body.debug_records),
        names: take(&mut body.names),
        name_pool: take(&mut body.name_pool),
        block_use_orders: std::mem::take(&mut body.block_use_orders),
    }
}

/// The state of reading one function block.
struct FunctionReader<'a> {
    module: &'a Module,
    tables: &'a Tables,
    body: &'a mut Body,
    values: Values<'a>,
    metadata: Numbering<'a, Metadata>,
    buffers: &'a mut Buffers,
    argument_count: usize,
    block_count: u32,
    attachments: Vec<Attachment>,
    personality: Option<Value>,
}

impl FunctionReader<'_> {
    fn read(&mut self, span: BlockSpan, record: &mut Record) -> Result<()> {
        let mut block = self.tables.stream().open(span);
        block.next_record(record)?;
        self.block_count = self.tables.block_count(span, record).map_err(|error| block.locate(error, record))?;
        loop {
            match block.next(record)? {
                Entry::Record => self.read_record(record).map_err(|error| block.locate(error, record))?,
                Entry::Block(inner) if !self.read_block(inner, record)? => return Err(block.unexpected(inner)),
                Entry::Block(_) | Entry::Abbreviation => {}
                Entry::End => return self.finish().map_err(|error| block.locate_here(error)),
            }
        }
    }

    #[inline]
    fn read_record(&mut self, record: &Record) -> Result<()> {
        let mut fields = record.fields();
        match record.code {
            code::DEBUG_LOC => self.read_location(&mut fields)?,
            code::DEBUG_LOC_AGAIN => self.repeat_location()?,
            code::DEBUG_RECORD_VALUE..=code::DEBUG_RECORD_DECLARE_VALUE => {
                self.read_debug_record(record.code, &mut fields)?;
            }
            code::OPERAND_BUNDLE => self.read_bundle(&mut fields)?,
            // It tells LLVM which other functions to load along with this one.
            code::BLOCKADDR_USERS => return Ok(()),
            code => self.read_instruction(code, &mut fields)?,
        }
        fields.finish()
    }

    /// Reads a block, unless it does not belong in a function.
    fn read_block(&mut self, span: BlockSpan, record: &mut Record) -> Result<bool> {
        let (module, tables) = (self.module, self.tables);
        match span.id {
            // After a use of a later value, a constant could take the number that the use means.
            block::CONSTANTS if self.values.awaited.is_empty() => {
                let mut reader = ConstantReader { module, tables, scratch: &mut self.buffers.constants };
                reader.read(span, &mut self.values.known, record)?;
            }
            block::METADATA => {
                let Buffers { local_metadata, batch, .. } = &mut *self.buffers;
                let locals = Some(Locals { operands: local_metadata, operand_pool: &mut self.body.operand_pool });
                let (values, table) = (&mut self.values, &mut self.metadata);
                MetadataReader { module, tables, values, table, batch, locals, postponed: Vec::new() }
                    .read(span, record)?;
            }
            block::METADATA_ATTACHMENT => {
                tables.stream().open(span).read_records(record, |record| self.read_attachments(record))?;
            }
            block::VALUE_SYMTAB if self.body.names.is_empty() => self.read_names(span, record)?,
            block::USELIST => tables.stream().open(span).read_records(record, |record| self.read_use_order(record))?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn finish(&mut self) -> Result<()> {
        let body = &mut *self.body;
        if body.block_ends.len() != self.block_count as usize {
            bail!("{} blocks are declared, but {} end in a terminator", self.block_count, body.block_ends.len());
        } else if body.block_ends.last() != Some(&(body.instructions.len() as u32)) || !self.buffers.bundles.is_empty()
        {
            bail!("something follows the last terminator");
        } else if body.instructions.len().max(body.operand_pool.len()).max(body.name_pool.len()) >= MAX_ENTRIES {
            bail!("the function is too large: the limit is {MAX_ENTRIES} instructions, operands or bytes of names");
        }
        if !self.values.awaited.is_empty() {
            self.values.check_awaited()?;
            body.for_each_value_mut(|value| {
                if let ValueKind::Argument(place) = value.kind()
                    && place as usize >= self.argument_count
                {
                    *value = self.values.known.local[place as usize].value;
                }
            });
        }
        self.order_attachments();
        if self.tables.has_old_expressions || std::mem::take(&mut self.buffers.batch.old.has_old_expressions) {
            self.upgrade_argument_declarations();
        }
        Ok(())
    }
}
