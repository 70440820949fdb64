//! The records of globals and comdats, and the tables of names that they refer to.

use hashbrown::{HashMap, HashSet};

use super::tables::Tables;
use super::types::FileType;
use super::values::Typed;
use super::{entry, ill_typed, unknown};
use crate::bitcode::codes::{module as code, value_symtab};
use crate::bitcode::encoding::decode_align;
use crate::bitstream::read::{BlockSpan, Fields, Record};
use crate::ir::{
    AttributeIndex, CallingConvention, CodeModel, Comdat, ComdatId, ComdatKind, DllStorage, Function, FunctionBody,
    Global, GlobalId, GlobalKind, Linkage, Module, ObjectFormat, SanitizerFlags, StringId, ThreadLocalMode, TypeId,
    TypeKind, UnnamedAddr, Value, Variable, Visibility,
};
use crate::{Error, Result, bail};

/// The state of reading a module's globals.
pub(super) struct GlobalReader<'a> {
    string_table: Option<&'a [u8]>,
    /// How many more bytes of names may be taken. Names may overlap, which must not multiply the size of the file.
    name_allowance: u64,
    /// The names of the globals and of the comdats, which are interned together once all are known.
    global_names: Vec<&'a [u8]>,
    comdat_names: Vec<&'a [u8]>,
    sections: Vec<StringId>,
    collectors: Vec<StringId>,
    /// The functions that have a body, in the order of the bodies.
    pub definitions: Vec<(GlobalId, FileType)>,
    /// For each global, the code and the offset of its record.
    places: Vec<(u32, u64)>,
    /// The globals that were in a comdat of their own name when that went without saying, before LLVM 3.7.
    in_own_comdat: Vec<GlobalId>,
}

/// Until the constants are read, a global's operand is its value number.
fn awaited(number: u64) -> Value {
    Value::immediate(number.min(crate::ir::MAX_ENTRIES as u64 - 1) as u32)
}

fn optional_awaited(reference: u64) -> Option<Value> {
    reference.checked_sub(1).map(awaited)
}

fn decode<T>(what: &str, code: u64, from_code: fn(u64) -> Option<T>) -> Result<T> {
    from_code(code).ok_or_else(|| unknown(what, code))
}

fn decode_optional<T>(what: &str, code: u64, from_code: fn(u64) -> Option<T>) -> Result<Option<T>> {
    (code != 0).then(|| decode(what, code, from_code)).transpose()
}

/// The convention with this number.
pub(super) fn calling_convention(number: u64) -> Result<CallingConvention> {
    let valid = u16::try_from(number).ok().filter(|&number| number <= CallingConvention::MAX);
    valid.map(CallingConvention).ok_or_else(|| unknown("calling convention", number))
}

/// The pointer type of an address space that a record gives.
pub(super) fn pointer_type(module: &Module, address_space: u64) -> Result<TypeId> {
    let address_space = u32::try_from(address_space).unwrap_or(u32::MAX);
    module.check_type(TypeKind::Pointer { address_space }, &[]).map_err(|found| ill_typed(module, "pointer", found))?;
    Ok(module.types.pointer(address_space))
}

/// Sets the linkage, also from a code that is no longer written, and says whether that implied a comdat.
fn set_linkage(global: &mut Global, code: u64) -> Result<bool> {
    let implies_comdat;
    (global.linkage, global.dll_storage, implies_comdat) = match code {
        1 => (Linkage::Weak, DllStorage::Default, true),
        4 => (Linkage::LinkOnce, DllStorage::Default, true),
        10 => (Linkage::WeakOdr, DllStorage::Default, true),
        11 => (Linkage::LinkOnceOdr, DllStorage::Default, true),
        5 => (Linkage::External, DllStorage::Import, false),
        6 => (Linkage::External, DllStorage::Export, false),
        // `linker_private` and `linker_private_weak`
        13 | 14 => (Linkage::Private, DllStorage::Default, false),
        // `linkonce_odr_auto_hide`
        15 => (Linkage::External, DllStorage::Default, false),
        _ => (decode("linkage", code, Linkage::from_code)?, DllStorage::Default, false),
    };
    Ok(implies_comdat)
}

fn read_dll_storage(global: &mut Global, fields: &mut Fields<'_>) -> Result<()> {
    if let Some(code) = fields.optional() {
        global.dll_storage = decode("DLL storage class", code, DllStorage::from_code)?;
    }
    Ok(())
}

fn read_visibility(fields: &mut Fields<'_>) -> Result<Visibility> {
    decode("visibility", fields.or_zero(), Visibility::from_code)
}

fn read_thread_local(fields: &mut Fields<'_>) -> Result<Option<ThreadLocalMode>> {
    decode_optional("TLS model", fields.or_zero(), ThreadLocalMode::from_code)
}

fn read_unnamed_addr(fields: &mut Fields<'_>) -> Result<UnnamedAddr> {
    decode("kind of unnamed_addr", fields.or_zero(), UnnamedAddr::from_code)
}

fn optional_name(names: &[StringId], what: &str, reference: u64) -> Result<StringId> {
    reference.checked_sub(1).map_or(Ok(StringId::EMPTY), |number| entry(names, what, number).copied())
}

impl<'a> GlobalReader<'a> {
    pub fn new(string_table: Option<&'a [u8]>, span: BlockSpan) -> Self {
        GlobalReader {
            string_table,
            name_allowance: 8 * string_table.map_or(0, <[u8]>::len) as u64 + (span.end - span.start),
            global_names: Vec::new(),
            comdat_names: Vec::new(),
            sections: Vec::new(),
            collectors: Vec::new(),
            definitions: Vec::new(),
            places: Vec::new(),
            in_own_comdat: Vec::new(),
        }
    }

    /// Reads a record of the module block that is not about the module as a whole.
    pub fn read_record(&mut self, module: &mut Module, tables: &mut Tables, record: &Record) -> Result<()> {
        let mut fields = record.fields();
        let read = match record.code {
            code::SECTIONNAME | code::GCNAME => {
                let names = if record.code == code::GCNAME { &mut self.collectors } else { &mut self.sections };
                names.push(module.strings.intern(&fields.rest_as_bytes()));
                return Ok(());
            }
            code::COMDAT => return self.read_comdat(module, tables, fields),
            code::GLOBALVAR => Self::read_variable,
            code::FUNCTION => Self::read_function,
            code::ALIAS | code::ALIAS_OLD | code::IFUNC => Self::read_indirect,
            other => return Err(unknown("record", other)),
        };
        let name = if tables.version >= 2 { self.read_name(&mut fields)? } else { &[] };
        let (mut global, value_type) = read(self, module, tables, record.code, &mut fields)?;
        fields.finish()?;
        if global.linkage.is_local() {
            (global.visibility, global.dll_storage) = (Visibility::Default, DllStorage::Default);
        }
        self.global_names.push(name);
        global.dso_local |= global.implies_dso_local();
        let ty = FileType { id: global.ty, origin: value_type.origin.pointer() };
        tables.values.push(Typed { value: module.globals.push(global).into(), ty });
        self.places.push((record.code, record.bit_offset));
        Ok(())
    }

    /// Reads `[offset, size]` of the string table.
    fn read_name(&mut self, fields: &mut Fields<'_>) -> Result<&'a [u8]> {
        let (offset, size @ 1..) = (fields.or_zero(), fields.or_zero()) else { return Ok(&[]) };
        let Some(table) = self.string_table else { bail!("the file is cut short, or lacks its string table") };
        let name = table.get(offset as usize..).and_then(|rest| rest.get(..size as usize));
        let Some(name) = name else { bail!("a name lies outside the string table") };
        let Some(left) = self.name_allowance.checked_sub(size) else { bail!("names overlap in the string table") };
        self.name_allowance = left;
        Ok(name)
    }

    fn read_partition(&mut self, module: &Module, fields: &mut Fields<'_>) -> Result<StringId> {
        self.read_name(fields).map(|name| if name.is_empty() { StringId::EMPTY } else { module.strings.intern(name) })
    }

    /// Interns the names from the string table: first those of the globals, and then those of the comdats.
    pub fn intern_names(&self, module: &Module) -> [Vec<StringId>; 2] {
        let globals = module.strings.intern_all(&self.global_names);
        // Nearly every comdat has the very name of a member.
        let mut comdats = vec![StringId::EMPTY; self.comdat_names.len()];
        for ((_, global), (&name, &id)) in module.globals.iter().zip(self.global_names.iter().zip(&globals)) {
            if let Some(comdat) = global.comdat.filter(|comdat| std::ptr::eq(self.comdat_names[comdat.index()], name)) {
                comdats[comdat.index()] = id;
            }
        }
        for (id, name) in comdats.iter_mut().zip(&self.comdat_names).filter(|(id, _)| id.is_empty()) {
            *id = module.strings.intern(name);
        }
        [globals, comdats]
    }

    fn read_comdat(&mut self, module: &mut Module, tables: &Tables, mut fields: Fields<'_>) -> Result<()> {
        let (mut name, in_table) =
            (StringId::EMPTY, if tables.version >= 2 { self.read_name(&mut fields)? } else { &[] });
        self.comdat_names.push(in_table);
        let kind = decode("comdat kind", fields.take()?, ComdatKind::from_code)?;
        if tables.version < 2 {
            let len = fields.take()?;
            name = module.strings.intern(&Fields(fields.take_many(len)?).rest_as_bytes());
        }
        module.comdats.push(Comdat { name, kind });
        fields.finish()
    }

    fn read_comdat_of(&mut self, module: &Module, implied: bool, fields: &mut Fields<'_>) -> Result<Option<ComdatId>> {
        match fields.optional() {
            Some(0) => {}
            Some(reference) => {
                entry(&module.comdats, "comdat", reference - 1)?;
                return Ok(Some(ComdatId::new(reference as usize - 1)));
            }
            None => self.in_own_comdat.extend(implied.then(|| GlobalId::new(module.globals.id_bound()))),
        }
        Ok(None)
    }

    /// `[type, constant | explicit type << 1 | address space << 2, initializer, linkage, alignment, section, ...]`
    fn read_variable(
        &mut self,
        module: &Module,
        tables: &Tables,
        _code: u32,
        fields: &mut Fields<'_>,
    ) -> Result<(Global, FileType)> {
        let [stated, flags, initializer, linkage, align, section] = fields.take_array()?;
        let stated = tables.types.get(stated)?;
        let (ty, value_type) = match flags & 2 != 0 {
            true => (pointer_type(module, flags >> 2)?, stated),
            false => (stated.id, tables.types.pointee(stated)?),
        };
        let mut global = Global::new(StringId::EMPTY, ty, value_type.id, GlobalKind::Variable(Variable::default()));
        let implies_comdat = set_linkage(&mut global, linkage)?;
        global.align = decode_align(align)?;
        global.section = optional_name(&self.sections, "section", section)?;
        global.visibility = read_visibility(fields)?;
        global.thread_local = read_thread_local(fields)?;
        global.unnamed_addr = read_unnamed_addr(fields)?;
        let externally_initialized = fields.or_zero() != 0;
        read_dll_storage(&mut global, fields)?;
        global.comdat = self.read_comdat_of(module, implies_comdat, fields)?;
        let attributes = tables.attributes.list(module, fields.or_zero(), |_| tables.types.pointee(stated))?;
        global.dso_local = fields.or_zero() != 0;
        global.partition = self.read_partition(module, fields)?;
        let sanitizer = |bits| SanitizerFlags::from_bits(u8::try_from(bits).ok()?);
        global.kind = GlobalKind::Variable(Variable {
            initializer: optional_awaited(initializer),
            is_constant: flags & 1 != 0,
            externally_initialized,
            attributes: module.attributes.set_at(attributes, AttributeIndex::Function),
            sanitizer: decode("sanitizer flags", fields.or_zero(), sanitizer)?,
            code_model: decode_optional("code model", fields.or_zero(), CodeModel::from_code)?,
        });
        Ok((global, value_type))
    }

    /// `[type, calling convention, is declaration, linkage, attributes, alignment, section, visibility, ...]`
    fn read_function(
        &mut self,
        module: &Module,
        tables: &Tables,
        _code: u32,
        fields: &mut Fields<'_>,
    ) -> Result<(Global, FileType)> {
        let [stated, convention, is_declaration, linkage, attributes, align, section] = fields.take_array()?;
        let mut ty = tables.types.get(stated)?;
        if module.types.address_space(ty.id).is_some() {
            ty = tables.types.pointee(ty)?;
        }
        if module.types.signature(ty.id).is_none() {
            bail!("a function does not have a function type");
        }
        let pointee = |index| tables.types.pointee(tables.types.part(ty.origin, index + 1).unwrap_or(ty));
        let mut function = Function {
            calling_convention: calling_convention(convention)?,
            attributes: tables.attributes.list(module, attributes, pointee)?,
            ..Function::default()
        };
        // The frame of an interrupt handler was passed by value before it had to say so.
        if function.calling_convention == CallingConvention::X86_INTR
            && let Ok(frame) = pointee(0)
        {
            let by_value = crate::ir::Attribute::Type(crate::ir::AttributeKind::ByVal, frame.id);
            let add = |attributes: &mut Vec<_>| attributes.insert(0, by_value);
            function.attributes =
                module.attributes.edit(&module.strings, function.attributes, AttributeIndex::Parameter(0), add);
        }
        let mut global = Global::new(StringId::EMPTY, TypeId::PTR, ty.id, GlobalKind::Function(Function::default()));
        let implies_comdat = set_linkage(&mut global, linkage)?;
        global.align = decode_align(align)?;
        global.section = optional_name(&self.sections, "section", section)?;
        global.visibility = read_visibility(fields)?;
        function.gc = optional_name(&self.collectors, "garbage collector", fields.or_zero())?;
        global.unnamed_addr = read_unnamed_addr(fields)?;
        function.prologue = optional_awaited(fields.or_zero());
        read_dll_storage(&mut global, fields)?;
        global.comdat = self.read_comdat_of(module, implies_comdat, fields)?;
        function.prefix = optional_awaited(fields.or_zero());
        function.personality = optional_awaited(fields.or_zero());
        global.dso_local = fields.or_zero() != 0;
        global.ty = match fields.optional() {
            Some(address_space) => pointer_type(module, address_space)?,
            None => module.types.pointer(tables.data_layout(module)?.program_address_space),
        };
        global.partition = self.read_partition(module, fields)?;
        if is_declaration == 0 {
            function.body = FunctionBody::Deferred;
            self.definitions.push((GlobalId::new(module.globals.id_bound()), ty));
        }
        global.kind = GlobalKind::Function(function);
        Ok((global, ty))
    }

    /// An alias or an ifunc: `[type, address space, target, linkage, visibility, ...]`
    fn read_indirect(
        &mut self,
        module: &Module,
        tables: &Tables,
        code: u32,
        fields: &mut Fields<'_>,
    ) -> Result<(Global, FileType)> {
        let stated = tables.types.get(fields.take()?)?;
        let (ty, value_type) = match code {
            code::ALIAS_OLD => (stated.id, tables.types.pointee(stated)?),
            _ => (pointer_type(module, fields.take()?)?, stated),
        };
        let target = awaited(fields.take()?);
        let kind = match code {
            code::IFUNC => GlobalKind::IFunc { resolver: target },
            _ => GlobalKind::Alias { aliasee: target },
        };
        let mut global = Global::new(StringId::EMPTY, ty, value_type.id, kind);
        set_linkage(&mut global, fields.take()?)?;
        global.visibility = read_visibility(fields)?;
        if code != code::IFUNC {
            read_dll_storage(&mut global, fields)?;
            global.thread_local = read_thread_local(fields)?;
            global.unnamed_addr = read_unnamed_addr(fields)?;
        }
        global.dso_local = fields.or_zero() != 0;
        global.partition = self.read_partition(module, fields)?;
        Ok((global, value_type))
    }

    /// Takes away the operands that do not matter to a list of symbols, and says whether any constant is still needed.
    pub fn drop_initializers(module: &mut Module) -> bool {
        let count = module.globals.id_bound();
        let is_needed = |global: &Global| match global.kind {
            GlobalKind::Alias { aliasee: target } | GlobalKind::IFunc { resolver: target } => {
                target.as_immediate().is_none_or(|number| number as usize >= count)
            }
            GlobalKind::Variable(_) | GlobalKind::Function(_) => false,
        };
        let needs_constants = module.globals.iter().any(|(_, global)| is_needed(global));
        for index in 0..count {
            let id = GlobalId::new(index);
            let unknown = module.globals[id].as_variable().map(|_| module.poison(module.globals[id].value_type));
            match &mut module.globals[id].kind {
                GlobalKind::Variable(variable) => variable.initializer = variable.initializer.and(unknown),
                GlobalKind::Function(function) => {
                    (function.personality, function.prefix, function.prologue) = (None, None, None)
                }
                GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => {}
            }
        }
        needs_constants
    }

    /// Reads the module's symbol table, which held the names of the globals until LLVM 5.
    pub fn read_old_names(&self, module: &mut Module, tables: &Tables, span: BlockSpan) -> Result<()> {
        let mut buffer = Vec::new();
        tables.stream().read_records(span, |record| {
            let skip = match record.code {
                value_symtab::ENTRY => 1,
                value_symtab::FNENTRY => 2,
                other => return Err(unknown("record", other)),
            };
            let number = record.fields().take()?;
            entry(&self.places, "global", number)?;
            module.globals[GlobalId::new(number as usize)].name = module.strings.intern(record.text(skip, &mut buffer));
            Ok(())
        })
    }

    /// Gives the globals their names, and their operands now that the constants are known.
    pub fn finish(
        &self,
        module: &mut Module,
        [global_names, comdat_names]: [Vec<StringId>; 2],
        tables: &Tables,
        span: BlockSpan,
    ) -> Result<()> {
        let globals = module.globals.by_id_mut().iter_mut().map(|global| &mut global.name).zip(global_names);
        let comdats = module.comdats.iter_mut().map(|comdat| &mut comdat.name).zip(comdat_names);
        globals.chain(comdats).filter(|(_, name)| !name.is_empty()).for_each(|(place, name)| *place = name);
        let mut taken = HashSet::with_capacity(self.places.len());
        for (global, &(code, bit_offset)) in module.globals.by_id_mut().iter_mut().zip(&self.places) {
            let locate = |error| tables.stream().locate(error, Some(span.id), Some(code), bit_offset);
            if !global.name.is_empty() && !taken.insert(global.name) {
                let name = module.strings.display(global.name);
                return Err(locate(Error::new(format!("two globals are named @{name}"))));
            }
            resolve_operands(global, &tables.values).map_err(locate)?;
        }
        taken.clear();
        if let Some(twin) = module.comdats.iter().find(|found| !taken.insert(found.name)) {
            let error = Error::new(format!("two comdats are named ${}", module.strings.display(twin.name)));
            return Err(tables.stream().locate(error, Some(span.id), Some(code::COMDAT), span.start));
        }
        self.add_implied_comdats(module);
        Ok(())
    }

    fn add_implied_comdats(&self, module: &mut Module) {
        if self.in_own_comdat.is_empty() || matches!(module.triple().object_format(), ObjectFormat::MachO) {
            return;
        }
        let mut by_name: HashMap<_, _> = module.comdats.iter().map(|comdat| comdat.name).zip(0..).collect();
        for &id in &self.in_own_comdat {
            let global = &mut module.globals[id];
            if !global.name.is_empty() {
                let index = *by_name.entry(global.name).or_insert_with(|| {
                    module.comdats.push(Comdat { name: global.name, kind: ComdatKind::Any });
                    module.comdats.len() - 1
                });
                global.comdat = Some(ComdatId::new(index));
            }
        }
    }
}

fn resolve_operands(global: &mut Global, values: &[Typed]) -> Result<()> {
    let expected = match global.kind {
        GlobalKind::Variable(_) => Some(global.value_type),
        GlobalKind::Alias { .. } => Some(global.ty),
        GlobalKind::Function(_) | GlobalKind::IFunc { .. } => None,
    };
    for operand in global.operands_mut() {
        let Some(number) = operand.as_immediate() else { continue };
        let found = entry(values, "value", number.into())?;
        if expected.is_some_and(|expected| expected != found.ty.id) {
            bail!("a global's initializer or aliasee has another type than the global needs");
        }
        *operand = found.value;
    }
    Ok(())
}
