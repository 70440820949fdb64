//! The symbols of files as `nm` lists them: those of modules, of native objects, and of device images.

use std::io::Write;
use std::ops::Range;

use rayon::prelude::*;

use super::{SymbolFlags, native, symbols};
use crate::container::object_file::Role;
use crate::container::{FileKind, ImageFormat};
use crate::demangle::demangle;
use crate::input::{Input, Member, OpenOptions};
use crate::{Escaped, Result};

/// Which symbols are listed, and in which order.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListOptions {
    /// Also those that never reach an object file, and those that only debuggers use.
    pub all: bool,
    /// Only those that other files see.
    pub extern_only: bool,
    /// Only those that are defined.
    pub defined_only: bool,
    /// Only those that are not.
    pub undefined_only: bool,
    /// Only those that are not weak.
    pub no_weak: bool,
    /// A native file's dynamic symbols, in place of its others.
    pub dynamic: bool,
    /// Also those of the device images in a file. Asking for one target lists its images alone.
    pub images: bool,
    /// What to sort by.
    pub order: Order,
    /// Whether to sort downwards.
    pub reverse: bool,
}

impl ListOptions {
    fn shows(&self, flags: SymbolFlags) -> bool {
        let is_undefined = flags.contains(SymbolFlags::UNDEFINED);
        let reasons_to_hide = [
            !self.all && flags.contains(SymbolFlags::IR_ONLY),
            self.extern_only && !flags.contains(SymbolFlags::GLOBAL),
            self.defined_only && is_undefined,
            self.undefined_only && !is_undefined,
            self.no_weak && flags.contains(SymbolFlags::WEAK),
        ];
        !reasons_to_hide.contains(&true)
    }
}

/// What symbols are sorted by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Their names, as bytes.
    #[default]
    Name,
    /// Their addresses, with the undefined first. Those of modules have none, and go by name.
    Address,
    /// Their sizes, and then their names.
    Size,
    /// Their places in the file.
    File,
}

/// The layout of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// `ADDRESS LETTER NAME`
    #[default]
    Bsd,
    /// `ADDRESS SIZE LETTER NAME`
    BsdWithSize,
    /// `SIZE LETTER NAME`
    SizeForAddress,
    /// `NAME LETTER ADDRESS SIZE`
    Posix,
    /// `NAME`
    JustSymbols,
}

/// How a table is written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// The columns.
    pub layout: Layout,
    /// Whether each line starts with the file.
    pub file_on_each_line: bool,
    /// Whether C++ and Rust names are demangled.
    pub demangle: bool,
}

/// A symbol of a [`SymbolTable`].
#[derive(Clone, Debug)]
pub struct Listed {
    /// A run of the table's names.
    pub(super) name: Range<usize>,
    /// The letter by which `nm` classifies it.
    pub letter: char,
    /// How it binds.
    pub flags: SymbolFlags,
    /// Its address, which only a native symbol has.
    pub address: Option<u64>,
    /// Its size, or zero if that is not known.
    pub size: u64,
}

/// The symbols of a file, of a member of an archive, or of a device image.
#[derive(Clone, Debug, Default)]
pub struct SymbolTable {
    /// The file, or the image.
    pub file: String,
    /// The name of the member, if the file is an archive.
    pub member: Option<String>,
    /// The symbols that were asked for.
    pub symbols: Vec<Listed>,
    /// Whether there are none even among those that were not asked for.
    pub has_no_symbols: bool,
    pub(super) names: Vec<u8>,
    pub(super) is_64_bit: bool,
    may_have_images: bool,
}

/// The tables of `input`: its own or its members', and then its images'. A part that cannot be read gives an error.
pub fn list(input: &Input, open: &OpenOptions, options: ListOptions) -> Vec<Result<SymbolTable>> {
    let host = OpenOptions { offload_arch: None, ..open.clone() };
    let (mut parts, mut has_other_members) = (Vec::new(), false);
    match input.kind() {
        _ if open.offload_arch.is_some() => {}
        FileKind::Archive => match input.members(open) {
            Ok(members) => {
                let is_code = |member: &Member| matches!(member.input.kind(), FileKind::Bitcode | FileKind::Object);
                has_other_members = !members.iter().all(is_code);
                parts.extend(members.into_iter().filter(is_code).map(|member| Ok((member.input, Some(member.name)))));
            }
            Err(error) => return vec![Err(error)],
        },
        FileKind::Offload if options.images => {}
        _ => parts.push(Ok((input.clone(), None))),
    }
    let read = |part: Result<(Input, Option<bytes::Bytes>)>| {
        let (part, member) = part?;
        let file = if member.is_some() { &input.name } else { &part.name }.clone();
        let member = member.map(|name| String::from_utf8_lossy(&name).into_owned());
        let mut table = SymbolTable { file, member, ..SymbolTable::default() };
        table.read(&part, &host, options).map_err(|error| error.in_file(&part.name))?;
        Ok(table)
    };
    let mut tables: Vec<_> = parts.into_par_iter().map(read).collect();
    let is_plain =
        !tables.is_empty() && !has_other_members && tables.iter().flatten().all(|table| !table.may_have_images);
    if (options.images || open.offload_arch.is_some()) && !is_plain && tables.iter().all(Result::is_ok) {
        match device_files(input, open) {
            Ok(files) => tables.par_extend(files.into_par_iter().map(|file| read(file.map(|file| (file, None))))),
            Err(error) => tables.push(Err(error)),
        }
    }
    tables
}

/// The images of `input` that have symbols, and are for the target that was asked for.
fn device_files(input: &Input, open: &OpenOptions) -> Result<Vec<Result<Input>>> {
    let mut images = input.images(open)?;
    if let Some(selector) = &open.offload_arch {
        images.retain(|image| selector.matches(&image.target));
        if images.is_empty() {
            // This says which targets there are, unless the file is device code as it stands.
            return input.modules(open).map(|_| vec![Ok(input.clone())]);
        }
    }
    images.retain(|image| image.size() > 0);
    let has_symbols = |file: &Result<Input>, format| {
        format == ImageFormat::Text
            || file.as_ref().map_or(true, |file| matches!(file.kind(), FileKind::Bitcode | FileKind::Object))
    };
    let files = images.iter().map(|image| (image.to_input(), image.format));
    Ok(files.filter(|(file, format)| has_symbols(file, *format)).map(|(file, _)| file).collect())
}

impl SymbolTable {
    /// The name of one of this table's symbols.
    pub fn name(&self, symbol: &Listed) -> &[u8] {
        &self.names[symbol.name.clone()]
    }

    pub(super) fn add_name(&mut self, name: &[u8]) -> Range<usize> {
        self.names.extend_from_slice(name);
        self.names.len() - name.len()..self.names.len()
    }

    fn read(&mut self, file: &Input, open: &OpenOptions, options: ListOptions) -> Result<()> {
        self.may_have_images = !matches!(file.kind(), FileKind::Bitcode | FileKind::Other);
        if file.kind() == FileKind::Object {
            native::read(self, &file.bytes, options.dynamic)?;
            self.has_no_symbols = self.symbols.is_empty();
            self.symbols.retain(|symbol| options.shows(symbol.flags));
        } else {
            self.has_no_symbols = true;
            for source in file.modules(open)? {
                let module = source.read_names()?;
                let mut sections = module.globals.variables().map(|(_, global, _)| &module.strings[global.section]);
                self.may_have_images |= sections.any(|section| Role::of(section).is_some());
                self.is_64_bit = module.triple().is_64_bit();
                let symbols = symbols(&module);
                self.has_no_symbols &= symbols.is_empty();
                for symbol in symbols.into_iter().filter(|symbol| options.shows(symbol.flags)) {
                    let (name, letter) = (self.add_name(&module.strings[symbol.name]), symbol.nm_letter(&module));
                    self.symbols.push(Listed { name, letter, flags: symbol.flags, address: None, size: 0 });
                }
            }
        }
        let rank = |symbol: &Listed| match options.order {
            Order::Address => (!symbol.flags.contains(SymbolFlags::UNDEFINED), symbol.address.unwrap_or(0)),
            Order::Size => (false, symbol.size),
            Order::Name | Order::File => (false, 0),
        };
        let compare = |a: &Listed, b: &Listed| {
            let by_name = || self.names[a.name.clone()].cmp(&self.names[b.name.clone()]);
            rank(a).cmp(&rank(b)).then_with(by_name).then_with(|| (a.size, a.address).cmp(&(b.size, b.address)))
        };
        match (options.order, options.reverse) {
            (Order::File, _) => {}
            (_, false) => self.symbols.par_sort_by(compare),
            (_, true) => self.symbols.par_sort_by(|a, b| compare(b, a)),
        }
        Ok(())
    }

    /// What lines and messages call the table: `file`, `archive:member`, or for POSIX `archive[member]`.
    pub fn label(&self, layout: Layout) -> String {
        let label = match (&self.member, layout) {
            (None, _) => self.file.clone(),
            (Some(member), Layout::Posix) => format!("{}[{member}]", self.file),
            (Some(member), _) => format!("{}:{member}", self.file),
        };
        Escaped(label.as_bytes()).to_string()
    }

    /// Writes a line for each symbol, after a heading if the table is `one_of_many` or a member.
    pub fn write(&self, style: Style, one_of_many: bool, out: &mut dyn Write) -> Result<()> {
        let prefix = if style.file_on_each_line { format!("{}: ", self.label(style.layout)) } else { String::new() };
        if !style.file_on_each_line && (one_of_many || self.member.is_some()) {
            writeln!(out, "\n{}:", Escaped(self.member.as_ref().unwrap_or(&self.file).as_bytes()))?;
        }
        let lines = |symbols: &[Listed]| {
            let mut text = Vec::new();
            for symbol in symbols {
                text.extend_from_slice(prefix.as_bytes());
                self.write_line(symbol, style, &mut text)?;
            }
            Ok(text)
        };
        let chunks = self.symbols.par_chunks(1024).map(lines).collect::<Result<Vec<_>>>()?;
        Ok(chunks.iter().try_for_each(|chunk| out.write_all(chunk))?)
    }

    fn write_line(&self, symbol: &Listed, style: Style, text: &mut Vec<u8>) -> Result<()> {
        let demangled = style.demangle.then(|| demangle(self.name(symbol))).flatten();
        let name = demangled.as_ref().map_or(self.name(symbol), |name| name.as_bytes());
        let write_name =
            |text: &mut Vec<u8>| match name.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte)) {
                true => text.write_all(name),
                false => write!(text, "{}", Escaped(name)),
            };
        let (width, letter) = (if self.is_64_bit { 16 } else { 8 }, symbol.letter);
        let is_defined = !symbol.flags.contains(SymbolFlags::UNDEFINED);
        let column = |text: &mut Vec<u8>, number: Option<u64>, width: usize, digits: usize| {
            match number {
                Some(number) if is_defined || digits == 0 => write!(text, "{number:0digits$x}")?,
                _ => text.resize(text.len() + width, if is_defined { b'-' } else { b' ' }),
            }
            std::io::Result::Ok(())
        };
        match style.layout {
            Layout::Bsd | Layout::BsdWithSize | Layout::SizeForAddress => {
                column(
                    text,
                    if style.layout == Layout::SizeForAddress { Some(symbol.size) } else { symbol.address },
                    width,
                    width,
                )?;
                if style.layout == Layout::BsdWithSize {
                    text.push(b' ');
                    column(text, Some(symbol.size), width, width)?;
                }
                text.extend_from_slice(&[b' ', letter as u8, b' ']);
                write_name(text)?;
            }
            Layout::Posix => {
                write_name(text)?;
                write!(text, " {letter} ")?;
                column(text, symbol.address.or((!is_defined).then_some(0)), width, 0)?;
                write!(text, " {:x}", symbol.size)?;
            }
            Layout::JustSymbols => write_name(text)?,
        }
        text.push(b'\n');
        Ok(())
    }
}
