//! Adding, replacing and removing the sections of a relocatable ELF file.
//!
//! Symbols keep their numbers, so sections that name symbols need not be understood, whatever their type. The `object`
//! crate's rewriter renumbers them, and so refuses groups and LLVM's own section types.

use bytes::Bytes;

use super::Pieces;
use super::object_file::damaged;
use crate::{Escaped, Result, bail};

const ET_REL: u64 = 1;
const SHT_PROGBITS: u64 = 1;
const SHT_SYMTAB: u64 = 2;
const SHT_RELA: u64 = 4;
const SHT_NOBITS: u64 = 8;
const SHT_REL: u64 = 9;
const SHT_GROUP: u64 = 17;
const SHT_SYMTAB_SHNDX: u64 = 18;
const SHF_INFO_LINK: u64 = 0x40;
const SHF_COMPRESSED: u64 = 0x800;
const SHF_EXCLUDE: u64 = 0x8000_0000;
const SHN_LORESERVE: u64 = 0xff00;
const SHN_ABS: u64 = 0xfff1;
const SHN_XINDEX: u64 = 0xffff;
/// No reader needs more of a section's offset, whatever its address needs.
const LARGEST_FILE_ALIGNMENT: u64 = 4096;

/// The offset and width of a field, in 32-bit and in 64-bit files.
type Field = [(usize, usize); 2];
const E_TYPE: Field = [(16, 2), (16, 2)];
const E_SHOFF: Field = [(32, 4), (40, 8)];
const E_PHNUM: Field = [(44, 2), (56, 2)];
const E_SHNUM: Field = [(48, 2), (60, 2)];
const E_SHSTRNDX: Field = [(50, 2), (62, 2)];
const SH_NAME: Field = [(0, 4), (0, 4)];
const SH_TYPE: Field = [(4, 4), (4, 4)];
const SH_FLAGS: Field = [(8, 4), (8, 8)];
const SH_OFFSET: Field = [(16, 4), (24, 8)];
const SH_SIZE: Field = [(20, 4), (32, 8)];
const SH_LINK: Field = [(24, 4), (40, 4)];
const SH_INFO: Field = [(28, 4), (44, 4)];
const SH_ADDRALIGN: Field = [(32, 4), (48, 8)];
const ST_NAME: Field = [(0, 4), (0, 4)];
const ST_VALUE: Field = [(4, 4), (8, 8)];
const ST_SIZE: Field = [(8, 4), (16, 8)];
const ST_INFO: Field = [(12, 1), (4, 1)];
const ST_SHNDX: Field = [(14, 2), (6, 2)];
const WORD: Field = [(0, 4), (0, 4)];
const FILE_HEADER_SIZE: [usize; 2] = [52, 64];
const SECTION_HEADER_SIZE: [usize; 2] = [40, 64];
const SYMBOL_SIZE: [usize; 2] = [16, 24];

#[derive(Clone, Copy)]
struct Layout {
    /// 0 for 32 bits, and 1 for 64.
    class: usize,
    is_big_endian: bool,
}

impl Layout {
    fn get(self, record: &[u8], field: Field) -> u64 {
        let (offset, width) = field[self.class];
        let (bytes, add) = (record[offset..offset + width].iter(), |n: u64, &byte: &u8| n << 8 | u64::from(byte));
        if self.is_big_endian { bytes.fold(0, add) } else { bytes.rfold(0, add) }
    }

    fn set(self, record: &mut [u8], field: Field, value: u64) {
        let (offset, width) = field[self.class];
        let bytes = &mut record[offset..offset + width];
        bytes.copy_from_slice(&value.to_le_bytes()[..width]);
        if self.is_big_endian {
            bytes.reverse();
        }
    }
}

struct Section {
    header: Vec<u8>,
    contents: Pieces,
    is_replaced: bool,
    is_removed: bool,
}

/// A relocatable ELF file that is being changed. Sections are known by their numbers in the original.
pub struct Editor {
    layout: Layout,
    header: Vec<u8>,
    sections: Vec<Section>,
    names_index: usize,
    names: Vec<u8>,
}

impl Editor {
    /// Opens an object file, which must be ELF and not yet linked.
    pub fn new(bytes: &Bytes) -> Result<Self> {
        let [0x7f, b'E', b'L', b'F', class @ (1 | 2), order @ (1 | 2), ..] = bytes[..] else {
            bail!("only ELF objects can be rewritten");
        };
        let layout = Layout { class: usize::from(class) - 1, is_big_endian: order == 2 };
        let part = |offset: u64, size: u64| match offset.checked_add(size).filter(|&end| end <= bytes.len() as u64) {
            Some(end) => Ok(bytes.slice(offset as usize..end as usize)),
            None => Err(damaged(format_args!("it needs {size} bytes at offset {offset}, but ends at {}", bytes.len()))),
        };
        let header = part(0, FILE_HEADER_SIZE[layout.class] as u64)?.to_vec();
        if layout.get(&header, E_TYPE) != ET_REL || layout.get(&header, E_PHNUM) != 0 {
            bail!("an executable or shared library cannot be rewritten, only the objects that it is linked from");
        }
        // Numbers too large for the file's header are in that of section 0.
        let (table_offset, entry_size) = (layout.get(&header, E_SHOFF), SECTION_HEADER_SIZE[layout.class]);
        let first = part(table_offset, entry_size as u64)?;
        let extended = |field, marker, fallback| {
            Some(layout.get(&header, field)).filter(|&n| n != marker).unwrap_or(layout.get(&first, fallback))
        };
        let (count, names_index) = (extended(E_SHNUM, 0, SH_SIZE), extended(E_SHSTRNDX, SHN_XINDEX, SH_LINK) as usize);

        let (mut sections, mut total) = (Vec::new(), 0);
        for header in part(table_offset, count.saturating_mul(entry_size as u64))?.chunks_exact(entry_size) {
            let is_stored = !sections.is_empty() && layout.get(header, SH_TYPE) != SHT_NOBITS;
            let contents = if is_stored {
                part(layout.get(header, SH_OFFSET), layout.get(header, SH_SIZE))?
            } else {
                Bytes::new()
            };
            total += contents.len();
            if total > bytes.len() {
                return Err(damaged("its sections overlap"));
            }
            sections.push(Section {
                header: header.to_vec(),
                contents: contents.into(),
                is_replaced: false,
                is_removed: false,
            });
        }
        let names = sections
            .get(names_index)
            .filter(|_| names_index != 0)
            .ok_or_else(|| damaged("its sections have no names"))?;
        Ok(Editor { layout, header, names: names.contents.join().to_vec(), sections, names_index })
    }

    /// Adds a section that linkers leave out of their output.
    pub fn add_excluded(&mut self, name: &[u8], contents: Bytes) {
        let mut header = vec![0; SECTION_HEADER_SIZE[self.layout.class]];
        for (field, value) in
            [(SH_NAME, self.names.len() as u64), (SH_TYPE, SHT_PROGBITS), (SH_FLAGS, SHF_EXCLUDE), (SH_ADDRALIGN, 1)]
        {
            self.layout.set(&mut header, field, value);
        }
        self.names.extend(name.iter().chain(&[0]));
        self.sections.push(Section { header, contents: contents.into(), is_replaced: false, is_removed: false });
    }

    /// Gives a section new contents. Symbols keep their offsets in it.
    pub fn replace(&mut self, index: usize, contents: Pieces) {
        let section = &mut self.sections[index];
        let flags = self.layout.get(&section.header, SH_FLAGS);
        self.layout.set(&mut section.header, SH_FLAGS, flags & !SHF_COMPRESSED);
        (section.contents, section.is_replaced) = (contents, true);
    }

    /// Removes a section that no code refers to.
    pub fn remove(&mut self, index: usize) {
        self.sections[index].is_removed = true;
    }

    /// The changed file.
    pub fn finish(mut self) -> Result<Pieces> {
        let layout = self.layout;
        let mut kept = 0..;
        let numbers: Vec<_> =
            self.sections.iter().map(|section| if section.is_removed { None } else { kept.next() }).collect();
        let (Some(0), Some(names_index)) = (numbers[0], numbers[self.names_index]) else {
            return Err(damaged("its table of sections is confused"));
        };
        self.erase_removed_names();
        self.sections[self.names_index].contents = Bytes::from(std::mem::take(&mut self.names)).into();
        self.update_symbols(&numbers)?;
        self.sections.retain(|section| !section.is_removed);

        let header_size = self.header.len();
        let (mut body, mut end) = (Vec::new(), header_size);
        for section in &mut self.sections[1..] {
            renumber(layout, section, &numbers)?;
            let alignment = layout.get(&section.header, SH_ADDRALIGN).clamp(1, LARGEST_FILE_ALIGNMENT);
            let offset = end.next_multiple_of(alignment as usize);
            layout.set(&mut section.header, SH_OFFSET, offset as u64);
            if layout.get(&section.header, SH_TYPE) != SHT_NOBITS {
                layout.set(&mut section.header, SH_SIZE, section.contents.len() as u64);
                end = offset + section.contents.len();
                body.push((offset, std::mem::take(&mut section.contents)));
            }
        }
        let (table_offset, count) = (end.next_multiple_of(8), self.sections.len() as u64);
        if layout.class == 0 && u32::try_from(table_offset).is_err() {
            bail!("a 32-bit ELF file holds less than 4 GiB");
        }
        layout.set(&mut self.header, E_SHOFF, table_offset as u64);
        for (number, field, marker, fallback) in
            [(count, E_SHNUM, 0, SH_SIZE), (names_index, E_SHSTRNDX, SHN_XINDEX, SH_LINK)]
        {
            let (short, long) = if number < SHN_LORESERVE { (number, 0) } else { (marker, number) };
            layout.set(&mut self.header, field, short);
            layout.set(&mut self.sections[0].header, fallback, long);
        }
        let mut out = Pieces::from(Bytes::from(self.header));
        for (offset, contents) in body {
            out.pad_to(offset);
            out.append(contents);
        }
        out.pad_to(table_offset);
        out.push(self.sections.into_iter().flat_map(|section| section.header).collect::<Vec<u8>>());
        Ok(out)
    }

    fn find(&self, kind: u64) -> Option<usize> {
        self.sections.iter().position(|section| self.layout.get(&section.header, SH_TYPE) == kind)
    }

    /// Blanks the names of removed sections, which tell of targets that are gone, unless other names share their bytes.
    fn erase_removed_names(&mut self) {
        let layout = self.layout;
        let name = |section: &Section| layout.get(&section.header, SH_NAME) as usize;
        let mut used: Vec<_> = self.sections.iter().filter(|section| !section.is_removed).map(name).collect();
        if let Some(table) = self.find(SHT_SYMTAB).map(|index| &self.sections[index])
            && layout.get(&table.header, SH_LINK) == self.names_index as u64
        {
            let symbols = table.contents.join();
            used.extend(
                symbols.chunks_exact(SYMBOL_SIZE[layout.class]).map(|symbol| layout.get(symbol, ST_NAME) as usize),
            );
        }
        used.sort_unstable();
        for start in self.sections.iter().filter(|section| section.is_removed).map(name) {
            let Some([0, text @ ..]) = self.names.get_mut(start.wrapping_sub(1)..) else { continue };
            let length = memchr::memchr(0, text).unwrap_or(text.len());
            if used.get(used.partition_point(|&offset| offset < start)).is_none_or(|&next| next >= start + length) {
                text[..length].fill(0);
            }
        }
    }

    fn update_symbols(&mut self, numbers: &[Option<u64>]) -> Result<()> {
        let (layout, long_index) = (self.layout, self.find(SHT_SYMTAB_SHNDX));
        let Some(index) = self.find(SHT_SYMTAB) else { return Ok(()) };
        let mut symbols = self.sections[index].contents.join().to_vec();
        let mut long_numbers =
            long_index.map(|index| self.sections[index].contents.join().to_vec()).unwrap_or_default();
        let mut longs = long_numbers.chunks_exact_mut(4);
        for symbol in symbols.chunks_exact_mut(SYMBOL_SIZE[layout.class]) {
            let (short, long) = (layout.get(symbol, ST_SHNDX), longs.next());
            let long = long.filter(|_| short == SHN_XINDEX);
            if short >= SHN_LORESERVE && long.is_none() {
                continue;
            }
            let old = long.as_ref().map_or(short, |long| layout.get(long, WORD)) as usize;
            let section = self.sections.get(old).ok_or_else(|| damaged("a symbol is in no section"))?;
            match (numbers[old], long) {
                (Some(new), Some(long)) => layout.set(long, WORD, new),
                (Some(new), None) => layout.set(symbol, ST_SHNDX, new),
                (None, _) if layout.get(symbol, ST_INFO) >> 4 != 0 => {
                    let name = symbol_name(self, index, layout.get(symbol, ST_NAME));
                    bail!("the section cannot be removed, since it defines '{}'", Escaped(&name));
                }
                (None, long) => {
                    long.into_iter().for_each(|long| long.fill(0));
                    symbol.fill(0);
                    layout.set(symbol, ST_SHNDX, SHN_ABS);
                }
            }
            if section.is_replaced {
                let room = (section.contents.len() as u64).saturating_sub(layout.get(symbol, ST_VALUE));
                layout.set(symbol, ST_SIZE, layout.get(symbol, ST_SIZE).min(room));
            }
        }
        for (index, contents) in [(index, symbols)].into_iter().chain(long_index.map(|index| (index, long_numbers))) {
            self.sections[index].contents = Bytes::from(contents).into();
        }
        Ok(())
    }
}

fn symbol_name(editor: &Editor, table: usize, offset: u64) -> Vec<u8> {
    let strings = editor.sections.get(editor.layout.get(&editor.sections[table].header, SH_LINK) as usize);
    let strings = strings.map(|strings| strings.contents.join()).unwrap_or_default();
    strings.iter().skip(offset as usize).take_while(|&&byte| byte != 0).copied().collect()
}

/// Updates the numbers by which a section names others.
fn renumber(layout: Layout, section: &mut Section, numbers: &[Option<u64>]) -> Result<()> {
    let update = |record: &mut [u8], field| match numbers.get(layout.get(record, field) as usize) {
        Some(&Some(new)) => {
            layout.set(record, field, new);
            Ok(())
        }
        Some(None) => bail!("the section cannot be removed, since another refers to it"),
        None => Err(damaged("a section refers to one that is not there")),
    };
    let kind = layout.get(&section.header, SH_TYPE);
    update(&mut section.header, SH_LINK)?;
    if matches!(kind, SHT_REL | SHT_RELA) || layout.get(&section.header, SH_FLAGS) & SHF_INFO_LINK != 0 {
        update(&mut section.header, SH_INFO)?;
    }
    if kind == SHT_GROUP {
        let mut words = section.contents.join().to_vec();
        words.chunks_exact_mut(4).skip(1).try_for_each(|word| update(word, WORD))?;
        section.contents = Bytes::from(words).into();
    }
    Ok(())
}
