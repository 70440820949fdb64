//! The type table. Pointers become opaque, and what they pointed to is kept beside them for the records that need it.

use std::ops::Range;

use hashbrown::HashSet;

use super::order::dependency_order;
use super::{entry, ill_typed, undefined, unknown};
use crate::bitcode::codes::types as code;
use crate::bitstream::read::{BlockSpan, Record, Stream};
use crate::ir::{FloatKind, MAX_NESTING, Module, StringId, TypeId, TypeKind};
use crate::{Error, Result, bail};

/// A type, and what it was in the file.
#[derive(Clone, Copy, Debug)]
pub(super) struct FileType {
    pub id: TypeId,
    pub origin: Origin,
}

/// What a type was in a file with typed pointers: an entry of its table, or a pointer to one. A vector may stand for
/// its element, and the other way round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin(u32);

impl Origin {
    pub const UNKNOWN: Self = Self(u32::MAX);
    const POINTER: u32 = 1 << 31;

    /// A pointer to this.
    pub fn pointer(self) -> Self {
        if self.0 & Self::POINTER == 0 { Self(self.0 | Self::POINTER) } else { Self::UNKNOWN }
    }
}

impl From<TypeId> for FileType {
    #[inline]
    fn from(id: TypeId) -> Self {
        FileType { id, origin: Origin::UNKNOWN }
    }
}

/// A type as its record has it.
struct Definition {
    kind: TypeKind,
    /// A run of [`TypeTable::parts`].
    parts: Range<usize>,
}

/// The types of a file, by their number.
#[derive(Default)]
pub(super) struct TypeTable {
    ids: Vec<TypeId>,
    definitions: Vec<Definition>,
    parts: Vec<u32>,
    pub has_typed_pointers: bool,
}

impl TypeTable {
    #[inline]
    pub fn get(&self, number: u64) -> Result<FileType> {
        Ok(FileType { id: *entry(&self.ids, "type", number)?, origin: Origin(number as u32) })
    }

    /// The part `index` of a type, in the order of [`Type::parts`](crate::ir::Type::parts).
    pub fn part(&self, origin: Origin, index: usize) -> Option<FileType> {
        let &number = self.parts[self.definitions.get(origin.0 as usize)?.parts.clone()].get(index)?;
        self.get(number.into()).ok()
    }

    /// The field `index` of a struct, or the element of an array or a vector.
    pub fn member(&self, origin: Origin, index: u64) -> Option<FileType> {
        match self.definitions.get(origin.0 as usize)?.kind {
            TypeKind::Array { .. } | TypeKind::Vector { .. } => self.part(origin, 0),
            TypeKind::Struct { .. } | TypeKind::IdentifiedStruct { .. } => self.part(origin, index as usize),
            _ => None,
        }
    }

    /// What a typed pointer, or each in a vector of them, points to.
    pub fn pointee(&self, pointer: FileType) -> Result<FileType> {
        let origin = self.member(pointer.origin, 0).map_or(pointer.origin, |element| element.origin);
        let pointee = match self.definitions.get(origin.0 as usize) {
            Some(Definition { kind: TypeKind::TypedPointer { .. }, .. }) => self.part(origin, 0),
            Some(_) => None,
            None => self.get((origin.0 ^ Origin::POINTER).into()).ok(),
        };
        pointee.ok_or_else(|| Error::new("a type is left to a pointer that does not say what it points to"))
    }

    pub fn read(module: &Module, stream: Stream<'_>, span: BlockSpan) -> Result<Self> {
        let mut reader = Reader { module, table: TypeTable::default(), name: Vec::new(), names: HashSet::new() };
        let mut places = Vec::new();
        stream.open(span).expect_text(&[code::STRUCT_NAME]).read_records(&mut Record::default(), |record| {
            let start = reader.table.parts.len();
            if let Some(kind) = reader.read_record(record)? {
                reader.table.definitions.push(Definition { kind, parts: start..reader.table.parts.len() });
                places.push((record.code, record.bit_offset));
            }
            Ok(())
        })?;
        let locate =
            |error, number: usize| stream.locate(error, Some(span.id), Some(places[number].0), places[number].1);

        // A struct may be used before it is defined. It may contain itself only through a pointer.
        let mut table = reader.table;
        let count = table.definitions.len();
        let order = dependency_order(count, |number| {
            table.parts_kept(number).iter().map(|&part| part as usize).filter(move |&part| part < count)
        });
        table.ids = vec![TypeId::VOID; count];
        let mut parts = Vec::new();
        for number in order.map_err(|number| locate(Error::new("a type contains itself"), number))? {
            table.ids[number] = table.make(module, number, &mut parts).map_err(|error| locate(error, number))?;
        }
        Ok(table)
    }

    fn parts_kept(&self, number: usize) -> &[u32] {
        match &self.definitions[number] {
            Definition { kind: TypeKind::TypedPointer { .. }, .. } => &[],
            Definition { parts, .. } => &self.parts[parts.clone()],
        }
    }

    fn make(&self, module: &Module, number: usize, parts: &mut Vec<TypeId>) -> Result<TypeId> {
        parts.clear();
        for &part in self.parts_kept(number) {
            parts.push(self.get(part.into())?.id);
        }
        let kind = match self.definitions[number].kind {
            TypeKind::TypedPointer { address_space } => TypeKind::Pointer { address_space },
            // Only `x86_mmx` is a vector with no element. LLVM 20 made it this one.
            TypeKind::Vector { .. } if parts.is_empty() => return Ok(module.types.vector(TypeId::I64, 1, false)),
            kind => kind,
        };
        module.check_type(kind, parts).map_err(|mismatch| ill_typed(module, "type", mismatch))?;
        let id = module.types.add(kind, parts);
        if module.types.depth(id) > MAX_NESTING {
            bail!("types nest deeper than the limit of {MAX_NESTING}");
        }
        Ok(id)
    }
}

struct Reader<'a> {
    module: &'a Module,
    table: TypeTable,
    /// The name for the next struct or target type.
    name: Vec<u8>,
    names: HashSet<StringId>,
}

impl Reader<'_> {
    /// Notes the parts of the type that a record defines, and returns its kind.
    fn read_record(&mut self, record: &Record) -> Result<Option<TypeKind>> {
        let mut fields = record.fields();
        let (kind, parts): (_, &[u64]) = match record.code {
            code::NUMENTRY => return Ok(None),
            code::STRUCT_NAME => {
                self.name = record.text(0, &mut Vec::new()).to_vec();
                return Ok(None);
            }
            code::VOID => (TypeKind::Void, &[]),
            code::LABEL => (TypeKind::Label, &[]),
            code::METADATA => (TypeKind::Metadata, &[]),
            code::TOKEN => (TypeKind::Token, &[]),
            code::X86_AMX => (TypeKind::X86Amx, &[]),
            code::X86_MMX => (TypeKind::Vector { len: 1, scalable: false }, &[]),
            code::INTEGER => (TypeKind::Integer { bits: fields.take_u32()? }, &[]),
            code::BYTE => (TypeKind::Byte { bits: fields.take_u32()? }, &[]),
            code::OPAQUE_POINTER => (TypeKind::Pointer { address_space: fields.take_u32()? }, &[]),
            code::POINTER => {
                self.table.has_typed_pointers = true;
                let pointee = fields.take_many(1)?;
                let address_space = if fields.is_empty() { 0 } else { fields.take_u32()? };
                (TypeKind::TypedPointer { address_space }, pointee)
            }
            code::FUNCTION | code::FUNCTION_OLD => {
                let vararg = fields.take()? != 0;
                fields.take_many((record.code == code::FUNCTION_OLD).into())?;
                (TypeKind::Function { vararg }, fields.take_many(fields.len().max(1) as u64)?)
            }
            code::ARRAY => (TypeKind::Array { len: fields.take()? }, fields.take_many(1)?),
            code::VECTOR => {
                let (len, element) = (fields.take_u32()?, fields.take_many(1)?);
                (TypeKind::Vector { len, scalable: fields.or_zero() != 0 }, element)
            }
            code::STRUCT_ANON => (TypeKind::Struct { packed: fields.take()? != 0 }, fields.rest()),
            code::STRUCT_NAMED | code::OPAQUE => {
                let opaque = record.code == code::OPAQUE;
                let (name, packed) = (self.take_struct_name()?, fields.take()? != 0 && !opaque);
                (TypeKind::IdentifiedStruct { name, packed, opaque }, if opaque { &[] } else { fields.rest() })
            }
            code::TARGET_TYPE => {
                let count = fields.take()?;
                let parts = fields.take_many(count)?;
                let mut integers = Vec::new();
                while !fields.is_empty() {
                    integers.extend(fields.take_u32()?.to_le_bytes());
                }
                let name = self.module.strings.intern(&std::mem::take(&mut self.name));
                (TypeKind::Target { name, integers: self.module.strings.intern(&integers) }, parts)
            }
            other => {
                let format = FloatKind::from_code(other.into()).ok_or_else(|| unknown("type record", other))?;
                (TypeKind::Float(format), &[])
            }
        };
        for &part in parts {
            self.table.parts.push(u32::try_from(part).map_err(|_| undefined("type", part))?);
        }
        fields.finish().map(|()| Some(kind))
    }

    fn take_struct_name(&mut self) -> Result<StringId> {
        let name = self.module.strings.intern(&std::mem::take(&mut self.name));
        if !name.is_empty() && !self.names.insert(name) {
            bail!("two structs are named %{}", self.module.strings.display(name));
        }
        Ok(name)
    }
}
