//! Looking at a bitstream as blocks and records, without making a module of it. This works on files that are damaged
//! or too new, up to the place of the damage, and on bitstreams that are not IR, such as precompiled headers.

mod listing;
mod statistics;

use std::borrow::Cow;

use hashbrown::HashMap;

pub use listing::list;
pub use statistics::{BlockStatistics, Detail, RecordStatistics, Statistics};

use super::codes::MAGIC;
use super::read::{NAMES, ends_stream, is_bitcode, unwrap};
use crate::bitstream::abbreviation::{ENTER_SUBBLOCK, block_info};
use crate::bitstream::read::{Block, BlockInfo, BlockSpan, Entry, Names, Record, Stream};
use crate::{Error, Escaped, Result};

/// How deep blocks may nest. Those of IR go three deep.
const MAX_DEPTH: usize = 64;

/// The magic numbers of bitstreams other than IR: clang's ASTs and diagnostics, and optimization remarks.
const OTHER_MAGICS: [&[u8]; 3] = [b"CPCH", b"DIAG", b"RMRK"];

/// Whether `bytes` start as a bitstream does. That of an unknown application is known by its first block.
pub fn is_bitstream(bytes: &[u8]) -> bool {
    let starts_block = |word: &[u8; 8]| u32::from(word[4]) & 3 == ENTER_SUBBLOCK && word[6..] == [0, 0];
    is_bitcode(bytes)
        || OTHER_MAGICS.iter().any(|magic| bytes.starts_with(magic))
        || bytes.first_chunk().is_some_and(starts_block)
}

/// The names of a stream's blocks and records: those that it gives itself, and those of IR.
#[derive(Default)]
struct Vocabulary {
    is_ir: bool,
    given: HashMap<(u32, Option<u32>), String>,
    /// The block that the entries of `BLOCKINFO` are about.
    subject: u32,
}

impl Vocabulary {
    fn learn(&mut self, record: &Record) {
        let mut fields = record.fields();
        let code = match record.code {
            block_info::SETBID => return self.subject = fields.or_zero() as u32,
            block_info::BLOCKNAME => None,
            block_info::SETRECORDNAME => Some(fields.or_zero() as u32),
            _ => return,
        };
        // The name is repeated for each record, so a long one would multiply the output.
        let name = fields.rest_as_bytes();
        self.given.insert((self.subject, code), Escaped(&name[..name.len().min(100)]).to_string());
    }

    /// The name of a block, or with a code that of one of its records.
    fn name(&self, block: u32, code: Option<u32>) -> Cow<'_, str> {
        let known = code.map_or_else(|| (NAMES.block)(block), |code| (NAMES.record)(block, code));
        let known = known.filter(|_| self.is_ir || block == block_info::BLOCK);
        match (known.or_else(|| self.given.get(&(block, code)).map(String::as_str)), code) {
            (Some(name), _) => name.into(),
            (None, None) => format!("UnknownBlock{block}").into(),
            (None, Some(code)) => format!("UnknownCode{code}").into(),
        }
    }
}

/// Where in a walk an entry is.
struct Context<'a> {
    vocabulary: &'a Vocabulary,
    block: &'a Block<'a>,
    /// The id of that block, unless the entry is in none.
    id: Option<u32>,
    /// How many blocks are open.
    depth: usize,
}

/// What is done with the entries of a walk.
trait Visitor {
    /// Another stream starts, with its magic number at this byte of the file.
    fn start(&mut self, offset: usize, magic: &[u8]) -> Result<()>;

    /// Takes an entry, which starts at `record.bit_offset`. For a block, the answer is whether to walk through it.
    fn visit(&mut self, context: &Context<'_>, entry: Entry, record: &Record) -> Result<bool>;

    /// Offers a block that was to be walked through, for [`Self::catch_up`] to take later and in any order.
    fn postpone(&mut self, _span: BlockSpan) -> bool {
        false
    }

    /// Takes the blocks that were postponed, whose abbreviations are those of `stream`.
    fn catch_up(&mut self, _stream: Stream<'_>, _depth: usize) -> Result<()> {
        Ok(())
    }
}

struct Walk<'a, V> {
    visitor: &'a mut V,
    vocabulary: Vocabulary,
    record: Record,
}

impl<'a, V: Visitor> Walk<'a, V> {
    fn new(visitor: &'a mut V) -> Self {
        Walk { visitor, vocabulary: Vocabulary::default(), record: Record::default() }
    }

    /// Walks all streams of a file: there are several where a linker has joined them.
    fn file(&mut self, file: &[u8]) -> Result<()> {
        let mut offset = 0;
        while offset == 0 || is_bitcode(&file[offset..]) {
            let wrapped = unwrap(&file[offset..])?;
            let contents = wrapped.clone().unwrap_or(0..usize::MAX);
            let (start, end) = (offset + contents.start, offset.saturating_add(contents.end).min(file.len()));
            let used = self.stream(&file[start..end], start)?;
            offset = if wrapped.is_some() { end } else { start + used };
            offset += file[offset..].iter().take_while(|&&byte| byte == 0).count();
        }
        if ends_stream(&file[offset..]) {
            return Ok(());
        }
        Err(Error::new(format!("the bitstream is followed by something else, at byte {offset}")))
    }

    /// Walks what follows one magic number, and returns how many bytes that is.
    fn stream(&mut self, bytes: &[u8], offset: usize) -> Result<usize> {
        let magic = bytes.get(..MAGIC.len()).ok_or_else(|| Error::new("the file is cut short"))?;
        self.vocabulary.is_ir = magic == MAGIC;
        self.visitor.start(offset, magic)?;
        let names = if self.vocabulary.is_ir { NAMES } else { Names { block: |_| None, record: |_, _| None } };
        let stream = Stream { bytes, block_info: BlockInfo::NONE, names };
        self.block(stream, None, 0).map(|end| (end / 8) as usize)
    }

    /// Walks the entries of a block, or those in none, and returns the bit offset after them.
    fn block(&mut self, stream: Stream<'_>, span: Option<BlockSpan>, depth: usize) -> Result<u64> {
        let mut block = span.map_or_else(|| stream.top_level(MAGIC.len()), |span| stream.open(span));
        let (id, mut block_info) = (span.map(|span| span.id), None);
        loop {
            if span.is_none() && stream.bytes.get((block.position() / 8) as usize..).is_some_and(ends_stream) {
                return Ok(block.position());
            }
            let entry = block.next(&mut self.record)?;
            if span.is_none() && !matches!(entry, Entry::Block(_)) {
                return Err(stream.locate(Error::new("expected a block"), None, None, self.record.bit_offset));
            }
            let context = Context { vocabulary: &self.vocabulary, block: &block, id, depth };
            let descends = self.visitor.visit(&context, entry, &self.record)?;
            match entry {
                Entry::Record if id == Some(block_info::BLOCK) => self.vocabulary.learn(&self.record),
                Entry::Block(_) if depth == MAX_DEPTH => {
                    let error = Error::new(format!("blocks nest deeper than the limit of {MAX_DEPTH}"));
                    return Err(stream.locate(error, id, None, self.record.bit_offset));
                }
                Entry::Block(inner) => {
                    let stream = Stream { block_info: block_info.as_ref().unwrap_or(stream.block_info), ..stream };
                    let may_wait = depth == 1 && inner.id != block_info::BLOCK;
                    if descends && !(may_wait && self.visitor.postpone(inner)) {
                        self.block(stream, Some(inner), depth + 1)?;
                    }
                    if inner.id == block_info::BLOCK {
                        if depth == 1 {
                            self.visitor.catch_up(stream, depth + 1)?;
                        }
                        block_info = Some(stream.read_block_info(inner)?);
                    }
                }
                Entry::End if depth == 1 => {
                    let stream = Stream { block_info: block_info.as_ref().unwrap_or(stream.block_info), ..stream };
                    return self.visitor.catch_up(stream, depth + 1).map(|()| block.position());
                }
                Entry::End => return Ok(block.position()),
                Entry::Record | Entry::Abbreviation => {}
            }
        }
    }
}

/// Shows `visitor` every entry of `file` up to the first damage, which is the error.
fn walk(file: &[u8], visitor: &mut impl Visitor) -> (Vocabulary, Result<()>) {
    let mut walk = Walk::new(visitor);
    let result = walk.file(file);
    (walk.vocabulary, result)
}
