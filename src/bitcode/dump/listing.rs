//! Every entry of a bitstream on a line: its bit offset, and then the entry as llvm-bcanalyzer spells it.

use std::io::Write;

use super::{Context, Visitor, walk};
use crate::bitcode::codes::{block, metadata};
use crate::bitcode::read::split_strings;
use crate::bitstream::abbreviation::{FIRST_ABBREV, Operand};
use crate::bitstream::read::{Entry, Record};
use crate::{Escaped, Result};

/// The width of the column of offsets.
const MARGIN: usize = 10;

/// How much text is gathered before it is written.
const CHUNK: usize = 64 << 10;

struct Listing<'a> {
    out: &'a mut dyn Write,
    text: Vec<u8>,
}

/// Writes the blocks, abbreviations and records of `file`. If it is damaged, all that comes before is written.
pub fn list(file: &[u8], out: &mut dyn Write) -> Result<()> {
    let mut listing = Listing { out, text: Vec::new() };
    let (_, result) = walk(file, &mut listing);
    listing.out.write_all(&listing.text)?;
    result
}

impl Visitor for Listing<'_> {
    fn start(&mut self, offset: usize, magic: &[u8]) -> Result<()> {
        self.start_line(Some(0), 0);
        Ok(writeln!(self.text, "<MAGIC bytes={} FileOffset={offset}/>", hex::encode(magic))?)
    }

    fn visit(&mut self, context: &Context<'_>, entry: Entry, record: &Record) -> Result<bool> {
        let (names, id) = (context.vocabulary, context.id.unwrap_or_default());
        self.start_line(Some(record.bit_offset), context.depth - usize::from(entry == Entry::End));
        match entry {
            Entry::Block(span) => {
                let (name, words) = (names.name(span.id, None), (span.end - span.start) / 32);
                writeln!(self.text, "<{name} NumWords={words} BlockCodeSize={}>", span.abbreviation_width)?;
            }
            Entry::End => writeln!(self.text, "</{}>", names.name(id, None))?,
            Entry::Abbreviation => self.abbreviation(context)?,
            Entry::Record => self.record(context, id, record)?,
        }
        if self.text.len() >= CHUNK {
            self.out.write_all(&self.text)?;
            self.text.clear();
        }
        Ok(true)
    }
}

impl Listing<'_> {
    fn start_line(&mut self, bit_offset: Option<u64>, depth: usize) {
        let mut digits = itoa::Buffer::new();
        let offset = bit_offset.map_or("", |offset| digits.format(offset));
        self.text.resize(self.text.len() + MARGIN.saturating_sub(offset.len()), b' ');
        self.text.extend_from_slice(offset.as_bytes());
        self.text.resize(self.text.len() + 2 * (depth + 1), b' ');
    }

    fn number(&mut self, before: &str, number: impl itoa::Integer) {
        self.text.extend_from_slice(before.as_bytes());
        self.text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }

    fn abbreviation(&mut self, context: &Context<'_>) -> Result<()> {
        let Some((id, abbreviation)) = context.block.last_abbreviation() else { return Ok(()) };
        self.text.extend_from_slice(b"<DEFINE_ABBREV");
        // One that is for another block gets its id there.
        if context.id != Some(block::BLOCKINFO) {
            self.number(" abbrevid=", id);
        }
        for operand in abbreviation.operands() {
            match operand {
                Operand::Literal(value) => write!(self.text, " literal({value})")?,
                Operand::Fixed(bits) => write!(self.text, " fixed({bits})")?,
                Operand::Vbr(bits) => write!(self.text, " vbr({bits})")?,
                Operand::Array => write!(self.text, " array")?,
                Operand::Char6 => write!(self.text, " char6")?,
                Operand::Blob => write!(self.text, " blob")?,
            }
        }
        Ok(writeln!(self.text, "/>")?)
    }

    fn record(&mut self, context: &Context<'_>, id: u32, record: &Record) -> Result<()> {
        self.text.push(b'<');
        self.text.extend_from_slice(context.vocabulary.name(id, Some(record.code)).as_bytes());
        if record.abbreviation >= FIRST_ABBREV {
            self.number(" abbrevid=", record.abbreviation);
        }
        for (index, &operand) in record.operands.iter().enumerate() {
            self.number(" op", index);
            self.number("=", operand as i64);
        }
        self.text.extend_from_slice(b"/>");
        let is_printable = |character: u64| (0x20..0x7f).contains(&character);
        let blob = context.block.blob(record);
        let is_strings = context.vocabulary.is_ir && (id, record.code) == (block::METADATA, metadata::STRINGS);
        let strings = is_strings.then(|| split_strings(record.fields(), blob)?.collect::<Result<Vec<_>>>());
        if let Some(Ok(strings)) = strings {
            writeln!(self.text, " num-strings = {} {{", strings.len())?;
            for string in strings {
                self.start_line(None, context.depth + 1);
                writeln!(self.text, "'{}'", Escaped(string))?;
            }
            self.start_line(None, context.depth);
            self.text.push(b'}');
        } else if record.blob.is_some() {
            match blob.iter().all(|&byte| is_printable(byte.into())) {
                true => write!(self.text, " blob data = '{}'", Escaped(blob))?,
                false => write!(self.text, " blob data = {}", hex::encode(blob))?,
            }
        } else if let Some(text) = text_of(context, record).filter(|text| text.iter().copied().all(is_printable)) {
            self.text.extend_from_slice(b" record string = '");
            self.text.extend(text.iter().map(|&character| character as u8));
            self.text.push(b'\'');
        }
        self.text.push(b'\n');
        Ok(())
    }
}

/// The operands of `record` that may be characters.
fn text_of<'a>(context: &Context<'_>, record: &'a Record) -> Option<&'a [u64]> {
    use crate::bitcode::codes::{constant, identification, module, types, value_symtab};
    let skip = match (context.id?, record.code) {
        // All that is known of other streams is that an array may be text.
        _ if !context.vocabulary.is_ir => context.block.abbreviation(record.abbreviation)?.array_start()?,
        (block::IDENTIFICATION, identification::STRING)
        | (block::MODULE, module::TRIPLE..=module::DEPLIB | module::GCNAME | module::SOURCE_FILENAME)
        | (block::TYPE, types::STRUCT_NAME)
        | (block::CONSTANTS, constant::STRING | constant::CSTRING)
        | (block::METADATA, metadata::STRING_OLD | metadata::NAME)
        | (block::OPERAND_BUNDLE_TAGS | block::SYNC_SCOPE_NAMES, _) => 0,
        (block::METADATA | block::METADATA_KIND, metadata::KIND)
        | (block::VALUE_SYMTAB, value_symtab::ENTRY | value_symtab::BBENTRY) => 1,
        (block::VALUE_SYMTAB, value_symtab::FNENTRY) => 2,
        _ => return None,
    };
    record.operands.get(skip..).filter(|text| !text.is_empty())
}
