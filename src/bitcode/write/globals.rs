//! The records of globals and comdats, and the string table that holds their names.

use super::lists::Listed;
use super::numbering::attributes_of;
use super::{ModuleWriter, push_unless_zero};
use crate::bitcode::codes::{block, module, strtab};
use crate::bitcode::encoding::encode_align;
use crate::bitstream::write::{Writer, runs};
use crate::ir::{Comdat, Function, Global, GlobalId, GlobalKind, Module, StringId, Value, Variable};

/// Says in a variable's record that its type is that of its contents, and not a pointer to them.
const EXPLICIT_TYPE: u64 = 1 << 1;

/// A place in the string table, as offset and length.
type Place = [u64; 2];

/// The strings that the records of globals refer to.
pub(super) struct StringTable {
    /// The contents of the table.
    pub strings: Vec<StringId>,
    len: u64,
    /// By global id.
    names: Vec<Place>,
    partitions: Listed<StringId>,
    partition_places: Vec<Place>,
    /// The comdats that are in use, with their names.
    comdats: Vec<(Comdat, Place)>,
    /// By comdat id, one more than the position in `comdats`.
    comdat_numbers: Vec<u32>,
    sections: Listed<StringId>,
    collectors: Listed<StringId>,
}

impl StringTable {
    pub fn new(module: &Module) -> Self {
        let mut table = StringTable {
            strings: Vec::new(),
            len: 0,
            names: vec![[0, 0]; module.globals.id_bound()],
            partitions: Listed::default(),
            partition_places: Vec::new(),
            comdats: Vec::new(),
            comdat_numbers: vec![0; module.comdats.len()],
            sections: Listed::default(),
            collectors: Listed::default(),
        };
        for (id, global) in module.globals.iter() {
            let name = table.add(module, global.name);
            table.names[id.index()] = name;
            if let Some(id) = global.comdat.filter(|id| table.comdat_numbers[id.index()] == 0) {
                let comdat = module.comdats[id.index()];
                let name = if comdat.name == global.name { name } else { table.add(module, comdat.name) };
                table.comdats.push((comdat, name));
                table.comdat_numbers[id.index()] = table.comdats.len() as u32;
            }
            let collector = global.as_function().map_or(StringId::EMPTY, |function| function.gc);
            let lists = [&mut table.sections, &mut table.collectors, &mut table.partitions];
            for (list, name) in lists.into_iter().zip([global.section, collector, global.partition]) {
                if !name.is_empty() {
                    list.add(name);
                }
            }
        }
        table.partition_places =
            table.partitions.items.clone().into_iter().map(|name| table.add(module, name)).collect();
        table
    }

    pub fn add(&mut self, module: &Module, name: StringId) -> Place {
        let place = [self.len, module.strings[name].len() as u64];
        self.strings.push(name);
        self.len += place[1];
        place
    }

    pub fn write(&self, module: &Module, out: &mut Writer<'_>) {
        out.enter_block(block::STRTAB);
        out.blob(strtab::BLOB, &[], self.len as usize, |out| {
            out.write_runs(&runs(self.strings.len()), |out, run| {
                self.strings[run].iter().for_each(|&name| out.bytes(&module.strings[name]));
            });
        });
        out.end_block();
    }

    fn partition(&self, global: &Global) -> Place {
        let place = |name| self.partition_places[self.partitions.position(name) as usize];
        if global.partition.is_empty() { [0, 0] } else { place(global.partition) }
    }

    fn comdat(&self, global: &Global) -> u64 {
        global.comdat.map_or(0, |id| self.comdat_numbers[id.index()].into())
    }
}

/// One more than the position of a name, or zero for none.
fn number_of(names: &Listed<StringId>, name: StringId) -> u64 {
    if name.is_empty() { 0 } else { names.position(name) + 1 }
}

impl ModuleWriter<'_> {
    pub(super) fn write_globals(&self, out: &mut Writer<'_>) {
        let StringTable { comdats, sections, collectors, .. } = &self.names;
        out.write_runs(&runs(comdats.len()), |out, run| {
            for &(comdat, [offset, len]) in &comdats[run] {
                out.record(module::COMDAT, &[offset, len, comdat.kind.code()]);
            }
        });
        for (code, names) in [(module::SECTIONNAME, sections), (module::GCNAME, collectors)] {
            names.items.iter().for_each(|&name| out.text(code, None, &self.module.strings[name]));
        }
        let globals = &self.numbers.globals.items;
        out.write_runs(&runs(globals.len()), |out, run| {
            let mut record = Vec::new();
            for &id in &globals[run] {
                record.clear();
                let code = self.encode_global(id, &mut record);
                out.record(code, &record);
            }
        });
    }

    fn encode_global(&self, id: GlobalId, record: &mut Vec<u64>) -> u32 {
        let global = &self.module.globals[id];
        let address_space = self.module.types.address_space(global.ty).unwrap_or(0).into();
        record.extend(self.names.names[id.index()]);
        record.push(self.numbers.ty(global.value_type));
        let mut push_target = |target| {
            record.extend([
                address_space,
                self.numbers.constant(target),
                global.linkage.code(),
                global.visibility.code(),
            ]);
        };
        let code = match &global.kind {
            GlobalKind::Variable(variable) => return self.encode_variable(global, variable, address_space, record),
            GlobalKind::Function(function) => {
                self.encode_function(global, function, address_space, record);
                module::FUNCTION
            }
            GlobalKind::Alias { aliasee } => {
                push_target(*aliasee);
                record.extend([global.dll_storage.code(), thread_local(global), global.unnamed_addr.code()]);
                record.push(global.dso_local.into());
                module::ALIAS
            }
            GlobalKind::IFunc { resolver } => {
                push_target(*resolver);
                record.push(global.dso_local.into());
                module::IFUNC
            }
        };
        push_unless_zero(record, &self.names.partition(global));
        code
    }

    fn optional_constant(&self, value: Option<Value>) -> u64 {
        value.map_or(0, |value| self.numbers.constant(value) + 1)
    }

    fn encode_variable(&self, global: &Global, variable: &Variable, address_space: u64, record: &mut Vec<u64>) -> u32 {
        record.extend([
            address_space << 2 | EXPLICIT_TYPE | u64::from(variable.is_constant),
            self.optional_constant(variable.initializer),
            global.linkage.code(),
            encode_align(global.align),
            number_of(&self.names.sections, global.section),
            global.visibility.code(),
            thread_local(global),
            global.unnamed_addr.code(),
            variable.externally_initialized.into(),
            global.dll_storage.code(),
            self.names.comdat(global),
            self.numbers.attributes(attributes_of(self.module, global)),
            global.dso_local.into(),
        ]);
        let [offset, len] = self.names.partition(global);
        let code_model = variable.code_model.map_or(0, |model| model.code());
        push_unless_zero(record, &[offset, len, variable.sanitizer.bits().into(), code_model]);
        module::GLOBALVAR
    }

    fn encode_function(&self, global: &Global, function: &Function, address_space: u64, record: &mut Vec<u64>) {
        record.extend([
            function.calling_convention.0.into(),
            global.is_declaration().into(),
            global.linkage.code(),
            self.numbers.attributes(function.attributes),
            encode_align(global.align),
            number_of(&self.names.sections, global.section),
            global.visibility.code(),
            number_of(&self.names.collectors, function.gc),
            global.unnamed_addr.code(),
            self.optional_constant(function.prologue),
            global.dll_storage.code(),
            self.names.comdat(global),
            self.optional_constant(function.prefix),
            self.optional_constant(function.personality),
            global.dso_local.into(),
            address_space,
        ]);
    }
}

fn thread_local(global: &Global) -> u64 {
    global.thread_local.map_or(0, |mode| mode.code())
}
