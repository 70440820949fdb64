//! The top level of a bitcode file: the wrapper, its modules, who wrote them, and their string tables.

use bytes::Bytes;

use super::{module, unknown};
use crate::bitcode::codes::{self, MAGIC, WRAPPER_MAGIC, block, identification, strtab};
use crate::bitstream::read::{BlockInfo, BlockSpan, Entry, Names, Record, Stream};
use crate::ir::{LlvmVersion, Module, Strings};
use crate::{Error, Escaped, Result, bail};

/// What errors call the blocks and records of bitcode.
pub(crate) const NAMES: Names = Names { block: block::name, record: codes::record_name };

/// No block is this short. Archivers and linkers leave such tails, and LLVM ignores them.
const LONGEST_IGNORED_TAIL: usize = 8;

/// Whether `bytes` start as bitcode does, bare or in the Darwin wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&WRAPPER_MAGIC)
}

/// Whether what follows a block that is in no other is nothing, padding, or the next file.
pub(crate) fn ends_stream(rest: &[u8]) -> bool {
    rest.len() <= LONGEST_IGNORED_TAIL || rest[0] == 0 || is_bitcode(rest)
}

/// How much of a module is read, besides the function bodies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// The globals and the module's assembly. Every initializer is `poison`, and no body can be loaded later.
    Names,
    /// Those, with the real initializers.
    Symbols,
    /// Those, the summary, and the list of dependent libraries: all that a linker resolves symbols with.
    Summary,
    /// Everything.
    Whole,
}

/// One module of a bitcode file, not yet decoded.
#[derive(Clone, Debug)]
pub struct BitcodeModule {
    /// The bitstream that the module is in, from its magic number on.
    pub(super) stream: Bytes,
    /// The byte offset of its identification block, or else of its module block.
    start: usize,
    pub(super) span: BlockSpan,
    pub(super) producer: Option<Vec<u8>>,
    pub(super) string_table: Option<Bytes>,
}

impl BitcodeModule {
    /// Who wrote the module, such as `LLVM22.1.8`. Bitcode before LLVM 3.8 does not say.
    pub fn producer(&self) -> Option<&[u8]> {
        self.producer.as_deref()
    }

    /// The bitstream that the module is in, from its magic number on. Others that were joined to it may follow.
    pub fn stream(&self) -> &Bytes {
        &self.stream
    }

    /// The module's identification block and module block, as they are in the file.
    pub fn blocks(&self) -> &[u8] {
        &self.stream[self.start..(self.span.end / 8) as usize]
    }

    /// The table that holds the names of the module's globals, since LLVM 5.
    pub fn string_table(&self) -> Option<&[u8]> {
        self.string_table.as_deref()
    }

    /// Decodes the module as `name`, with its strings in `strings`. Function bodies are left deferred.
    pub fn read(&self, name: &str, strings: Strings, extent: Extent) -> Result<Module> {
        let module = Module {
            name: name.to_owned(),
            producer: self.producer.clone(),
            // As in LLVM, for a file that does not name its source.
            source_filename: name.into(),
            ..Module::with_strings(strings)
        };
        module::read(self, module, extent).map_err(|error| name_producer(error, self.producer()))
    }
}

/// Finds the modules of a bitcode file, or of several that were concatenated and padded.
pub fn modules(file: &Bytes) -> Result<Vec<BitcodeModule>> {
    let mut found = Found::default();
    found.scan_file(file).map_err(|error| name_producer(error, found.producers.last().map(Vec::as_slice)))?;
    if found.modules.is_empty() {
        bail!("the bitcode holds no module");
    }
    Ok(found.modules)
}

/// Who wrote each module of a bitcode file, as far as the file can be read.
pub fn producers(file: &Bytes) -> Vec<Vec<u8>> {
    let mut found = Found::default();
    // Damage ends the list. It is for `modules` to report.
    let _ = found.scan_file(file);
    found.producers
}

/// Says in `error` who wrote the bitcode, which is the first thing to know about a file that cannot be read.
#[cold]
pub(super) fn name_producer(error: Error, producer: Option<&[u8]>) -> Error {
    let Some(producer) = producer else { return error };
    let major = LlvmVersion::of_producer(producer);
    let producer = Escaped(&producer[..producer.len().min(100)]);
    match major > Some(LlvmVersion::NEWEST) {
        true => error.context(format!("bitcode from {producer} (bitweld knows up to {})", LlvmVersion::NEWEST)),
        false => error.context(format!("bitcode from {producer}")),
    }
}

/// Where the bitstream is in a file that has the Darwin wrapper. The range may reach past the end of the file.
pub(crate) fn unwrap(file: &[u8]) -> Result<Option<std::ops::Range<usize>>> {
    const HEADER_SIZE: usize = 20;
    if !file.starts_with(&WRAPPER_MAGIC) {
        return Ok(None);
    }
    let &[_magic, _version, offset, size, _cpu, ..] = file.as_chunks().0 else {
        bail!("the file is cut short, within the bitcode wrapper");
    };
    let [offset, size] = [offset, size].map(|word| u32::from_le_bytes(word) as usize);
    if !(HEADER_SIZE..=file.len()).contains(&offset) {
        bail!("the bitcode wrapper gives the offset {offset}, where its contents cannot be");
    }
    Ok(Some(offset..offset.saturating_add(size)))
}

#[derive(Default)]
struct Found {
    modules: Vec<BitcodeModule>,
    producers: Vec<Vec<u8>>,
}

impl Found {
    fn scan_file(&mut self, file: &Bytes) -> Result<()> {
        let mut rest = file.clone();
        loop {
            let used = match unwrap(&rest)? {
                Some(contents) => {
                    self.scan_stream(rest.slice(contents.start..contents.end.min(rest.len())))?;
                    contents.end.min(rest.len())
                }
                None => self.scan_stream(rest.clone())?,
            };
            let padding = rest[used..].iter().take_while(|&&byte| byte == 0).count();
            rest = rest.slice(used + padding..);
            if rest.len() <= LONGEST_IGNORED_TAIL && !is_bitcode(&rest) {
                return Ok(());
            } else if !is_bitcode(&rest) {
                bail!("the bitcode is followed by something else, at byte {}", file.len() - rest.len());
            }
        }
    }

    /// Scans the blocks that follow one magic number, and returns how many bytes they take.
    fn scan_stream(&mut self, bytes: Bytes) -> Result<usize> {
        if !bytes.starts_with(&MAGIC) {
            bail!("expected the magic number of bitcode");
        }
        let stream = Stream { bytes: &bytes, block_info: BlockInfo::NONE, names: NAMES };
        let (mut top_level, mut record) = (stream.top_level(MAGIC.len()), Record::default());
        let (mut first_without_strings, mut identified) = (self.modules.len(), None);
        loop {
            let offset = (top_level.position() / 8) as usize;
            let rest = &bytes[offset..];
            if ends_stream(rest) {
                return match identified {
                    None => Ok(offset),
                    Some(_) => Err(top_level.locate_here(Error::new("the file is cut short before a module"))),
                };
            }
            let Entry::Block(span) = top_level.next(&mut record)? else {
                return Err(stream.locate(Error::new("expected a block"), None, None, record.bit_offset));
            };
            if span.end / 8 > bytes.len() as u64 {
                let (needed, present) = (span.end / 8, bytes.len());
                let error = Error::new(format!("the file is cut short: it has {present} of at least {needed} bytes"));
                return Err(stream.locate(error, Some(span.id), None, present as u64 * 8));
            }
            match span.id {
                block::IDENTIFICATION => identified = Some((offset, self.read_identification(stream, span)?)),
                block::MODULE => {
                    let (start, producer) = identified.take().unwrap_or((offset, None));
                    let stream = bytes.clone();
                    self.modules.push(BitcodeModule { stream, start, span, producer, string_table: None });
                }
                block::STRTAB => {
                    let table = read_string_table(stream, span)?.map(|range| bytes.slice(range));
                    let modules = &mut self.modules[first_without_strings..];
                    modules.iter_mut().for_each(|module| module.string_table.clone_from(&table));
                    first_without_strings = self.modules.len();
                }
                // The symbol table only repeats what the module says.
                block::SYMTAB => {}
                _ => return Err(top_level.unexpected(span)),
            }
        }
    }

    fn read_identification(&mut self, stream: Stream<'_>, span: BlockSpan) -> Result<Option<Vec<u8>>> {
        let known = self.producers.len();
        stream.read_records(span, |record| {
            match (record.code, record.fields().or_zero()) {
                (identification::STRING, _) => self.producers.push(record.fields().rest_as_bytes()),
                (identification::EPOCH, 0) => {}
                (identification::EPOCH, epoch) => return Err(unknown("bitcode epoch", epoch)),
                (code, _) => return Err(unknown("record", code)),
            }
            Ok(())
        })?;
        Ok(self.producers.get(known).cloned())
    }
}

fn read_string_table(stream: Stream<'_>, span: BlockSpan) -> Result<Option<std::ops::Range<usize>>> {
    let mut table = None;
    stream.read_records(span, |record| {
        if record.code != strtab::BLOB {
            return Err(unknown("record", record.code));
        }
        table.clone_from(&record.blob);
        Ok(())
    })?;
    Ok(table)
}
