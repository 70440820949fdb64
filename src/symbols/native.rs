//! The symbols of native files, which share archives with bitcode, and which most device images are.

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind, SymbolSection};

use super::SymbolFlags;
use super::listing::{Listed, SymbolTable};
use crate::{Error, Result};

/// Adds the symbols of an object, a shared library or an executable to `table`.
pub(super) fn read(table: &mut SymbolTable, bytes: &[u8], dynamic: bool) -> Result<()> {
    let damaged = |error: object::Error| Error::new(format!("the object is damaged: {error}"));
    let file = object::File::parse(bytes).map_err(damaged)?;
    table.is_64_bit = file.is_64();
    for symbol in if dynamic { file.dynamic_symbols() } else { file.symbols() } {
        let name = symbol.name_bytes().map_err(damaged)?;
        if table.names.len() > 16 * bytes.len() {
            return Err(Error::new("the object is damaged: the names of its symbols overlap"));
        }
        // Such as `$x`, which says that code starts there.
        let marks_mapping = file.format() == BinaryFormat::Elf && symbol.is_local() && name.starts_with(b"$");
        let is_for_debuggers = match symbol.kind() {
            SymbolKind::File => true,
            SymbolKind::Section => file.format() == BinaryFormat::Elf,
            _ => marks_mapping || name.is_empty(),
        };
        let mut flags = SymbolFlags::empty();
        flags.set(SymbolFlags::UNDEFINED, symbol.is_undefined());
        flags.set(SymbolFlags::GLOBAL, symbol.is_global());
        flags.set(SymbolFlags::WEAK, symbol.is_weak());
        flags.set(SymbolFlags::IR_ONLY, is_for_debuggers);
        let (name, letter) = (table.add_name(name), letter(&file, &symbol));
        let address = if symbol.is_common() { symbol.size() } else { symbol.address() };
        table.symbols.push(Listed { name, letter, flags, address: Some(address), size: symbol.size() });
    }
    Ok(())
}

fn letter(file: &object::File<'_>, symbol: &object::Symbol<'_, '_>) -> char {
    let is_mach_o = file.format() == BinaryFormat::MachO;
    let is_weak = symbol.is_weak() && !is_mach_o;
    let letter = match (symbol.section(), symbol.kind() == SymbolKind::Data) {
        (SymbolSection::Undefined, is_data) if is_weak => return if is_data { 'v' } else { 'w' },
        (SymbolSection::Undefined, _) => return 'U',
        (_, is_data) if is_weak => return if is_data { 'V' } else { 'W' },
        (SymbolSection::Common, _) => return 'C',
        (SymbolSection::Section(index), _) => match file.section_by_index(index).map(|section| section.kind()) {
            Ok(SectionKind::Text) => 't',
            Ok(SectionKind::UninitializedData) => 'b',
            Ok(SectionKind::Data) => 'd',
            _ if is_mach_o => 's',
            Ok(SectionKind::UninitializedTls) => 'b',
            Ok(SectionKind::Tls | SectionKind::ReadOnlyDataWithRel) => 'd',
            Ok(SectionKind::ReadOnlyData | SectionKind::ReadOnlyString | SectionKind::Note) => 'r',
            Ok(SectionKind::Debug | SectionKind::DebugString) => 'N',
            _ => 'n',
        },
        _ => 'a',
    };
    if symbol.is_global() { letter.to_ascii_uppercase() } else { letter }
}
