//! Reading blocks and records.
//!
//! A block states its length, so a reader that meets one only notes where it is. Whoever wants its contents opens it,
//! then or later, on any thread.

mod cursor;
mod record;

use smallvec::SmallVec;

pub use cursor::Cursor;
pub use record::{Fields, Record};

use super::abbreviation::{
    CHAR6, DEFINE_ABBREV, END_BLOCK, ENTER_SUBBLOCK, FIRST_ABBREV, Operand, UNABBREV_RECORD, block_info, encoding,
    width,
};
use crate::{Error, Place, Result, bail};

/// The most operands of an abbreviation. Literals take no bits, so without a limit time would not follow size.
const MAX_ABBREVIATION_OPERANDS: u64 = 256;

/// What a format calls its blocks and records, for errors.
#[derive(Clone, Copy, Debug)]
pub struct Names {
    /// The name of a block id.
    pub block: fn(u32) -> Option<&'static str>,
    /// The name of a record code in a block.
    pub record: fn(u32, u32) -> Option<&'static str>,
}

/// A bitstream, from its magic number on.
#[derive(Clone, Copy, Debug)]
pub struct Stream<'a> {
    /// All of it.
    pub bytes: &'a [u8],
    /// The abbreviations that blocks start with.
    pub block_info: &'a BlockInfo,
    /// What errors call things.
    pub names: Names,
}

/// The abbreviations of a `BLOCKINFO` block, by block id.
#[derive(Clone, Debug, Default)]
pub struct BlockInfo(Option<hashbrown::HashMap<u32, Vec<Abbreviation>>>);

impl BlockInfo {
    /// What holds until the first such block.
    pub const NONE: &BlockInfo = &BlockInfo(None);
}

/// Where a block's contents are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockSpan {
    /// What kind of block it is.
    pub id: u32,
    /// The width of its abbreviation ids.
    pub abbreviation_width: u32,
    /// The bit offset of its first entry.
    pub start: u64,
    /// The bit offset after it, as its header claims.
    pub end: u64,
}

/// A checked abbreviation.
#[derive(Clone, Debug)]
pub struct Abbreviation {
    operands: SmallVec<[Operand; 8]>,
    /// How many come before the array or the blob. The first is the code.
    scalar_count: usize,
}

impl Abbreviation {
    /// The operands, as they were defined.
    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// Where among a record's operands the array starts, if there is one.
    pub fn array_start(&self) -> Option<usize> {
        (self.operands.get(self.scalar_count) == Some(&Operand::Array)).then_some(self.scalar_count - 1)
    }
}

/// What comes next in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A record, which has been decoded.
    Record,
    /// A block, which has been stepped over.
    Block(BlockSpan),
    /// The definition of an abbreviation, which has been noted.
    Abbreviation,
    /// The end of the block.
    End,
}

/// A reader of one block's entries.
#[derive(Clone, Debug)]
pub struct Block<'a> {
    stream: Stream<'a>,
    cursor: Cursor<'a>,
    /// Absent outside any block.
    id: Option<u32>,
    abbreviation_width: u32,
    end: u64,
    /// The end of the block, or of the file if that comes first.
    limit: u64,
    inherited: &'a [Abbreviation],
    defined: Vec<Abbreviation>,
    /// A bit for each code that [`Self::expect_text`] named.
    text_codes: u64,
}

impl<'a> Stream<'a> {
    /// A reader of the blocks that are in no other, from the byte `offset` on. They have no [`Entry::End`].
    pub fn top_level(self, offset: usize) -> Block<'a> {
        let (start, end) = (offset as u64 * 8, self.bytes.len() as u64 * 8);
        let span = BlockSpan { id: 0, abbreviation_width: width::TOP_LEVEL_ABBREV_ID, start, end };
        Block { id: None, inherited: &[], ..self.open(span) }
    }

    /// A reader of a block of this stream.
    #[inline]
    pub fn open(self, span: BlockSpan) -> Block<'a> {
        let inherited = self.block_info.0.as_ref().and_then(|blocks| blocks.get(&span.id));
        Block {
            stream: self,
            cursor: Cursor::new(self.bytes, span.start),
            id: Some(span.id),
            abbreviation_width: span.abbreviation_width,
            end: span.end,
            limit: span.end.min(self.bytes.len() as u64 * 8),
            inherited: inherited.map_or(&[], Vec::as_slice),
            defined: Vec::new(),
            text_codes: 0,
        }
    }

    /// Calls `visit` with each record of a block that holds no others, and gives its errors their place.
    pub fn read_records(self, span: BlockSpan, visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        self.open(span).read_records(&mut Record::default(), visit)
    }

    /// Reads a `BLOCKINFO` block.
    pub fn read_block_info(self, span: BlockSpan) -> Result<BlockInfo> {
        let mut block = Block { inherited: &[], ..self.open(span) };
        let (mut record, mut subject) = (Record::default(), None);
        let mut blocks = hashbrown::HashMap::<u32, Vec<Abbreviation>>::new();
        loop {
            match (block.next(&mut record)?, subject) {
                (Entry::Record, _) if record.code == block_info::SETBID => {
                    subject = Some(record.fields().take_u32().map_err(|error| block.locate(error, &record))?);
                }
                (Entry::Abbreviation, Some(id)) => blocks.entry(id).or_default().append(&mut block.defined),
                (Entry::Abbreviation, None) => {
                    return Err(block.locate_here(Error::new("an abbreviation comes before its block is named")));
                }
                (Entry::Record | Entry::Block(_), _) => {}
                (Entry::End, _) => return Ok(BlockInfo(Some(blocks))),
            }
        }
    }

    /// Gives `error` a place in the block `id`.
    #[cold]
    pub fn locate(self, error: Error, id: Option<u32>, code: Option<u32>, bit_offset: u64) -> Error {
        let named = |name: Option<&str>, number: u32| name.map_or_else(|| number.to_string(), str::to_owned);
        let block = id.map(|id| named((self.names.block)(id), id));
        let record = id.zip(code).map(|(id, code)| named((self.names.record)(id, code), code));
        error.at(Place::Bitstream { block, record, bit_offset })
    }
}

impl<'a> Block<'a> {
    /// The bit offset of the next entry.
    #[inline]
    pub fn position(&self) -> u64 {
        self.cursor.position()
    }

    /// Goes on at the bit `position`, where an entry should start.
    #[inline]
    pub fn seek(&mut self, position: u64) {
        self.cursor.seek(position.min(self.limit));
    }

    /// Says that records with these codes, all below 64, end in text, and will be read through [`Record::text`].
    #[inline]
    pub fn expect_text(mut self, codes: &[u32]) -> Self {
        self.text_codes = codes.iter().fold(0, |mask, code| mask | 1 << code);
        self
    }

    /// The bit offset at which the block ends, or the file if that comes first.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// The abbreviation with this id.
    #[inline]
    pub fn abbreviation(&self, id: u32) -> Option<&Abbreviation> {
        let index = id.checked_sub(FIRST_ABBREV)? as usize;
        self.inherited.get(index).or_else(|| self.defined.get(index - self.inherited.len()))
    }

    /// The abbreviation that the block has defined last, with its id.
    pub fn last_abbreviation(&self) -> Option<(usize, &Abbreviation)> {
        Some((FIRST_ABBREV as usize + self.inherited.len() + self.defined.len() - 1, self.defined.last()?))
    }

    /// The blob of `record`, which is empty if it has none.
    pub fn blob(&self, record: &Record) -> &'a [u8] {
        record.blob.clone().map_or(&[], |range| &self.stream.bytes[range])
    }

    /// Gives `error` the place of `record`.
    #[cold]
    pub fn locate(&self, error: Error, record: &Record) -> Error {
        self.stream.locate(error, self.id, Some(record.code), record.bit_offset)
    }

    /// Gives `error` the place of the next entry.
    #[cold]
    pub fn locate_here(&self, error: Error) -> Error {
        self.stream.locate(error, self.id, None, self.position().min(self.limit))
    }

    /// Calls `visit` with each remaining record, and gives its errors their place. A block among them is an error.
    #[inline]
    pub fn read_records(&mut self, record: &mut Record, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        while self.next_record(record)? {
            visit(record).map_err(|error| self.locate(error, record))?;
        }
        Ok(())
    }

    /// Reads the next record of a block that holds no others, unless the block ends first.
    #[inline]
    pub fn next_record(&mut self, record: &mut Record) -> Result<bool> {
        loop {
            match self.next(record)? {
                Entry::Record => return Ok(true),
                Entry::End => return Ok(false),
                Entry::Abbreviation => {}
                Entry::Block(span) => return Err(self.unexpected(span)),
            }
        }
    }

    /// The error for a block that has no business in this one.
    #[cold]
    pub fn unexpected(&self, span: BlockSpan) -> Error {
        let message = match (self.stream.names.block)(span.id) {
            Some(name) => format!("a block {name} cannot stand here"),
            None => format!("unknown block {}", span.id),
        };
        self.stream.locate(Error::new(message), self.id, None, span.start)
    }

    /// Reads the next entry. Whatever it is, `record.bit_offset` tells where it starts.
    #[inline]
    pub fn next(&mut self, record: &mut Record) -> Result<Entry> {
        // A copy, so that it stays in registers while operands are stored.
        let mut cursor = self.cursor;
        record.bit_offset = cursor.position();
        record.abbreviation = cursor.fixed(self.abbreviation_width) as u32;
        record.operands.clear();
        record.characters.clear();
        record.blob = None;
        let code = match record.abbreviation {
            UNABBREV_RECORD => {
                let code = cursor.vbr(width::UNABBREVIATED);
                let count = self.length(&mut cursor, width::UNABBREVIATED);
                record.operands.resize(count, 0);
                cursor.fill_vbr6(&mut record.operands);
                code
            }
            id => match self.abbreviation(id) {
                Some(abbreviation) => self.abbreviated(&mut cursor, abbreviation, record),
                None => return self.frame(cursor, record),
            },
        };
        if cursor.position() > self.limit {
            return Err(self.overrun(cursor, record.bit_offset));
        }
        record.code = u32::try_from(code).unwrap_or(u32::MAX);
        self.cursor = cursor;
        Ok(Entry::Record)
    }

    /// The length of a list whose elements take at least `bits` each. If they cannot fit, the cursor fails.
    #[inline(always)]
    fn length(&self, cursor: &mut Cursor<'_>, bits: u32) -> usize {
        let count = cursor.vbr(width::UNABBREVIATED);
        if count.saturating_mul(bits.into()) > self.limit.saturating_sub(cursor.position()) {
            cursor.seek(cursor.position().max(self.limit + 1));
            return 0;
        }
        count as usize
    }

    /// Reads the operands of a record, and returns its code.
    #[inline(always)]
    fn abbreviated(&self, cursor: &mut Cursor<'_>, abbreviation: &Abbreviation, record: &mut Record) -> u64 {
        let (scalars, tail) = abbreviation.operands.split_at(abbreviation.scalar_count);
        let code = scalar(cursor, scalars[0]);
        record.operands.resize(scalars.len() - 1, 0);
        for (operand, &encoding) in record.operands.iter_mut().zip(&scalars[1..]) {
            *operand = scalar(cursor, encoding);
        }
        match *tail {
            [] => {}
            [_, element] => *cursor = self.array(*cursor, element, code, record),
            _ => {
                let len = self.length(cursor, u8::BITS);
                if cursor.position() <= self.limit {
                    cursor.align();
                    let start = (cursor.position() / 8) as usize;
                    record.blob = Some(start..start + len);
                    cursor.seek((start + len) as u64 * 8);
                    cursor.align();
                }
            }
        }
        code
    }

    #[inline]
    fn array<'c>(&self, mut cursor: Cursor<'c>, element: Operand, code: u64, record: &mut Record) -> Cursor<'c> {
        let bits = if let Operand::Fixed(bits) | Operand::Vbr(bits) = element { bits.into() } else { 6 };
        let count = self.length(&mut cursor, bits);
        let is_text = code < 64 && self.text_codes >> code & 1 != 0;
        match element {
            Operand::Char6 if is_text => fill(&mut record.characters, count, || CHAR6[cursor.fixed(6) as usize]),
            Operand::Fixed(..=8) if is_text => fill(&mut record.characters, count, || cursor.fixed(bits) as u8),
            _ => fill(&mut record.operands, count, || scalar(&mut cursor, element)),
        }
        cursor
    }

    /// Reads an entry that is not a record.
    #[inline(never)]
    fn frame(&mut self, mut cursor: Cursor<'a>, record: &Record) -> Result<Entry> {
        let entry = match record.abbreviation {
            END_BLOCK => self.end_block(&mut cursor),
            ENTER_SUBBLOCK => enter_block(&mut cursor).map(Entry::Block),
            DEFINE_ABBREV => read_abbreviation(&mut cursor).map(|abbreviation| {
                self.defined.push(abbreviation);
                Entry::Abbreviation
            }),
            id => Err(Error::new(format!("abbreviation {id} is not defined"))),
        };
        if cursor.position() > self.limit {
            return Err(self.overrun(cursor, record.bit_offset));
        }
        let entry = entry.map_err(|error| self.stream.locate(error, self.id, None, record.bit_offset))?;
        if let Entry::Block(span) = entry {
            cursor.seek(span.end);
        }
        self.cursor = cursor;
        Ok(entry)
    }

    fn end_block(&self, cursor: &mut Cursor<'_>) -> Result<Entry> {
        cursor.align();
        if self.id.is_none() {
            bail!("expected a block");
        } else if cursor.position() != self.end {
            bail!("the block ends here, though its header says that it ends at bit offset {}", self.end);
        }
        Ok(Entry::End)
    }

    #[cold]
    fn overrun(&self, cursor: Cursor<'_>, bit_offset: u64) -> Error {
        let message = match () {
            () if cursor.has_overflowed() => "a number has more than 64 bits",
            () if self.limit < self.end || self.id.is_none() => "the file is cut short",
            () => "an entry reaches past the end of its block",
        };
        self.stream.locate(Error::new(message), self.id, None, bit_offset.min(self.limit))
    }
}

/// Appends `count` values. Unlike `extend`, this keeps the closure's cursor in registers.
#[inline(always)]
fn fill<T: Copy + Default>(list: &mut Vec<T>, count: usize, mut next: impl FnMut() -> T) {
    let start = list.len();
    list.resize(start + count, T::default());
    list[start..].iter_mut().for_each(|element| *element = next());
}

#[inline(always)]
fn scalar(cursor: &mut Cursor<'_>, operand: Operand) -> u64 {
    match operand {
        Operand::Fixed(bits) => cursor.fixed(bits.into()),
        Operand::Vbr(6) => cursor.vbr6(),
        Operand::Vbr(bits) => cursor.vbr(bits.into()),
        Operand::Literal(value) => value,
        _ => CHAR6[cursor.fixed(6) as usize].into(),
    }
}

fn enter_block(cursor: &mut Cursor<'_>) -> Result<BlockSpan> {
    let (id, bits) = (cursor.vbr(width::BLOCK_ID), cursor.vbr(width::ABBREV_ID_WIDTH));
    cursor.align();
    let words = cursor.fixed(width::BLOCK_LENGTH);
    let Ok(id) = u32::try_from(id) else { bail!("the block id {id} does not fit 32 bits") };
    if !(1..=width::MAX_OPERAND.into()).contains(&bits) {
        bail!("abbreviation ids cannot have {bits} bits");
    }
    let start = cursor.position();
    Ok(BlockSpan { id, abbreviation_width: bits as u32, start, end: start + words * 32 })
}

fn read_abbreviation(cursor: &mut Cursor<'_>) -> Result<Abbreviation> {
    let count = cursor.vbr(width::OPERAND_COUNT);
    if count > MAX_ABBREVIATION_OPERANDS {
        bail!("an abbreviation has {count} operands; the limit is {MAX_ABBREVIATION_OPERANDS}");
    }
    let mut operands = SmallVec::new();
    for _ in 0..count {
        operands.push(read_abbreviation_operand(cursor)?);
    }
    let scalar_count = operands.iter().take_while(|operand| !matches!(operand, Operand::Array | Operand::Blob)).count();
    match operands[scalar_count..] {
        _ if scalar_count == 0 => bail!("an abbreviation has no code"),
        [] | [Operand::Blob] | [Operand::Array, Operand::Fixed(_) | Operand::Vbr(_) | Operand::Char6] => {
            Ok(Abbreviation { operands, scalar_count })
        }
        _ => bail!("an abbreviation has an array or a blob that is malformed or not at its end"),
    }
}

fn read_abbreviation_operand(cursor: &mut Cursor<'_>) -> Result<Operand> {
    if cursor.fixed(1) == 1 {
        return Ok(Operand::Literal(cursor.vbr(width::LITERAL)));
    }
    Ok(match cursor.fixed(width::ENCODING) {
        kind @ (encoding::FIXED | encoding::VBR) => match (kind, cursor.vbr(width::OPERAND_WIDTH)) {
            (_, 0) => Operand::Literal(0),
            (encoding::FIXED, bits) if bits <= width::MAX_OPERAND.into() => Operand::Fixed(bits as u8),
            (_, bits @ 2..) if bits <= width::MAX_OPERAND.into() => Operand::Vbr(bits as u8),
            (_, bits) => bail!("an operand of an abbreviation cannot have {bits} bits"),
        },
        encoding::ARRAY => Operand::Array,
        encoding::CHAR6 => Operand::Char6,
        encoding::BLOB => Operand::Blob,
        kind => bail!("unknown encoding {kind} in an abbreviation"),
    })
}
