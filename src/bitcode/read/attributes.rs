//! Attribute groups and lists, with the attributes that later releases folded into others.

use hashbrown::HashMap;

use super::types::{FileType, TypeTable};
use super::values::read_range;
use super::{entry, undefined, unknown};
use crate::bitcode::codes::attribute as code;
use crate::bitcode::encoding::{attribute_form as form, decode_signed};
use crate::bitstream::read::{BlockSpan, Fields, Stream};
use crate::ir::attribute_values::{UWTABLE_ASYNC, memory};
use crate::ir::{
    Align, Attribute, AttributeIndex, AttributeKind, AttributeListId, AttributeSetId, AttributeShape, Module, StringId,
    TypeId,
};
use crate::{Result, bail};

/// The most parameters that can have attributes. A list takes room for each, however few the file spends on it.
const MAX_PARAMETERS: u64 = 1 << 16;

/// Stands in a typed attribute for the pointee of whatever it is put on.
const POINTEE: TypeId = TypeId::VOID;

/// The code of the attribute that each bit stood for until LLVM 3.2, or zero where the bits are an alignment.
const OLD_BITS: [u64; 41] = {
    use AttributeKind::*;
    let low = [ZExt, SExt, NoReturn, InReg, StructRet, NoUnwind, NoAlias, ByVal];
    let middle = [Nest, ReadNone, ReadOnly, NoInline, AlwaysInline, OptimizeForSize, StackProtect, StackProtectReq];
    let upper = [NoRedZone, NoImplicitFloat, Naked, InlineHint];
    let high = [ReturnsTwice, UWTable, NonLazyBind, SanitizeAddress, MinSize, NoDuplicate, StackProtectStrong];
    let top = [SanitizeThread, SanitizeMemory, NoBuiltin, Returned, Cold];
    let runs: [(usize, &[AttributeKind]); 5] = [(0, &low), (8, &middle), (22, &upper), (29, &high), (36, &top)];
    let (mut codes, mut runs) = ([0; 41], runs.as_slice());
    while let [(first, kinds), rest @ ..] = runs {
        let mut index = 0;
        while index < kinds.len() {
            codes[*first + index] = kinds[index].code();
            index += 1;
        }
        runs = rest;
    }
    codes[21] = AttributeKind::NoCapture.code();
    codes
};

/// A list, and whether it has a [`POINTEE`].
#[derive(Clone, Copy, Default)]
struct List {
    id: AttributeListId,
    needs_pointees: bool,
}

/// The attribute groups and lists of a file.
#[derive(Default)]
pub(super) struct AttributeTable {
    groups: HashMap<u64, (AttributeIndex, AttributeSetId)>,
    lists: Vec<List>,
}

impl AttributeTable {
    /// The list that a record gives as its number plus one. `pointee` tells what a parameter points to.
    #[inline]
    pub fn list(
        &self,
        module: &Module,
        reference: u64,
        pointee: impl Fn(usize) -> Result<FileType>,
    ) -> Result<AttributeListId> {
        let Some(number) = reference.checked_sub(1) else { return Ok(AttributeListId::EMPTY) };
        let list = entry(&self.lists, "attribute list", number)?;
        if list.needs_pointees { with_pointees(module, list.id, &pointee) } else { Ok(list.id) }
    }

    /// Reads a block of groups or of lists.
    pub fn read(&mut self, module: &Module, types: &TypeTable, stream: Stream<'_>, span: BlockSpan) -> Result<()> {
        let mut sets = Vec::new();
        stream.read_records(span, |record| {
            let mut fields = record.fields();
            sets.clear();
            match record.code {
                code::GROUP_ENTRY => {
                    let (id, mut group) = (fields.take()?, Group::new(module, fields.take()?)?);
                    while !fields.is_empty() {
                        group.read_attribute(types, &mut fields)?;
                    }
                    self.groups.insert(id, group.finish());
                    return Ok(());
                }
                code::ENTRY => {
                    for id in fields.rest() {
                        place(module, &mut sets, *self.groups.get(id).ok_or_else(|| undefined("attribute group", id))?);
                    }
                }
                code::ENTRY_OLD => {
                    while !fields.is_empty() {
                        let mut group = Group::new(module, fields.take()?)?;
                        group.add_old_bits(fields.take()?)?;
                        place(module, &mut sets, group.finish());
                    }
                }
                other => return Err(unknown("record", other)),
            }
            let needs_pointees = sets.iter().flat_map(|&set| module.attributes.get(set)).any(needs_pointee);
            self.lists.push(List { id: module.attributes.add_list(&sets), needs_pointees });
            Ok(())
        })
    }
}

fn needs_pointee(attribute: &Attribute) -> bool {
    matches!(attribute, Attribute::Type(_, POINTEE))
}

/// Adds a group to the sets of a list.
fn place(module: &Module, sets: &mut Vec<AttributeSetId>, (index, set): (AttributeIndex, AttributeSetId)) {
    sets.resize(sets.len().max(index.position() + 1), AttributeSetId::EMPTY);
    let (present, attributes) = (&mut sets[index.position()], &module.attributes);
    *present = match *present {
        AttributeSetId::EMPTY => set,
        other => attributes.add_set(&module.strings, &mut [attributes.get(other), attributes.get(set)].concat()),
    };
}

/// Gives `byval`, `sret` and `inalloca` the types that they did not have before LLVM 9 to 13.
#[cold]
fn with_pointees(
    module: &Module,
    list: AttributeListId,
    pointee: &dyn Fn(usize) -> Result<FileType>,
) -> Result<AttributeListId> {
    let mut sets = module.attributes.sets(list).to_vec();
    for (position, set) in sets.iter_mut().enumerate() {
        let mut attributes = module.attributes.get(*set).to_vec();
        for attribute in &mut attributes {
            match (*attribute, AttributeIndex::from_position(position)) {
                (Attribute::Type(kind, POINTEE), AttributeIndex::Parameter(index)) => {
                    *attribute = Attribute::Type(kind, pointee(index)?.id);
                }
                (Attribute::Type(kind, POINTEE), _) => {
                    bail!("{} has no type, and is not on a parameter", kind.keyword())
                }
                _ => {}
            }
        }
        *set = module.attributes.add_set(&module.strings, &mut attributes);
    }
    Ok(module.attributes.add_list(&sets))
}

/// The attributes of one place, as they are read.
struct Group<'a> {
    module: &'a Module,
    index: AttributeIndex,
    attributes: Vec<Attribute>,
    /// What `readonly`, `argmemonly` and their like leave of a function's memory effects.
    old_effects: Option<u64>,
}

impl<'a> Group<'a> {
    fn new(module: &'a Module, index: u64) -> Result<Self> {
        let index = match index {
            0 => AttributeIndex::Result,
            1..=MAX_PARAMETERS => AttributeIndex::Parameter(index as usize - 1),
            _ if index as u32 == u32::MAX => AttributeIndex::Function,
            _ => bail!("attributes are for parameter {index}; the limit is {MAX_PARAMETERS}"),
        };
        Ok(Group { module, index, attributes: Vec::new(), old_effects: None })
    }

    fn finish(mut self) -> (AttributeIndex, AttributeSetId) {
        self.attributes.extend(self.old_effects.map(|effects| Attribute::Integer(AttributeKind::Memory, effects)));
        (self.index, self.module.attributes.add_set(&self.module.strings, &mut self.attributes))
    }

    fn read_attribute(&mut self, types: &TypeTable, fields: &mut Fields<'_>) -> Result<()> {
        let attribute = match fields.take()? {
            form::FLAG | form::WITHOUT_TYPE => return self.add_flag(fields.take()?),
            form::INTEGER => {
                return self.add_integer(kind_of(fields.take()?, AttributeShape::Integer)?, fields.take()?);
            }
            form::KEY => Attribute::String { key: self.read_string(fields)?, value: StringId::EMPTY },
            form::KEY_AND_VALUE => {
                Attribute::String { key: self.read_string(fields)?, value: self.read_string(fields)? }
            }
            form::TYPE => {
                Attribute::Type(kind_of(fields.take()?, AttributeShape::Type)?, types.get(fields.take()?)?.id)
            }
            form::RANGE => {
                Attribute::Range(kind_of(fields.take()?, AttributeShape::Range)?, read_range(self.module, fields)?)
            }
            form::RANGE_LIST => {
                let kind = kind_of(fields.take()?, AttributeShape::RangeList)?;
                let [count, 64] = fields.take_array()? else { bail!("a list of ranges is not of 64-bit numbers") };
                let bounds = fields.take_many(count.saturating_mul(2))?.as_chunks().0;
                let ranges: Vec<_> = bounds.iter().map(|range| range.map(decode_signed)).collect();
                Attribute::range_list(&self.module.strings, kind, &ranges)
            }
            other => return Err(unknown("form of attribute", other)),
        };
        self.attributes.push(attribute);
        Ok(())
    }

    fn read_string(&self, fields: &mut Fields<'_>) -> Result<StringId> {
        let len = fields.0.iter().take_while(|&&character| character != 0).count();
        let text = Fields(fields.take_many(len as u64)?).rest_as_bytes();
        fields.take().map(|_| self.module.strings.intern(&text))
    }

    fn add_flag(&mut self, code: u64) -> Result<()> {
        let kind = AttributeKind::from_code(code);
        let keyword = kind.map_or("", AttributeKind::keyword);
        let allowed = crate::version::upgrade::retired::memory_effects(keyword.as_bytes())
            .filter(|_| self.index == AttributeIndex::Function);
        if let Some(allowed) = allowed {
            self.old_effects = Some(self.old_effects.unwrap_or(allowed) & allowed);
            return Ok(());
        }
        self.attributes.push(match kind {
            Some(AttributeKind::NoCapture) => Attribute::Integer(AttributeKind::Captures, 0),
            Some(kind @ AttributeKind::UWTable) => Attribute::Integer(kind, UWTABLE_ASYNC),
            Some(kind) if kind.shape() == AttributeShape::Type => Attribute::Type(kind, POINTEE),
            _ => Attribute::Flag(kind_of(code, AttributeShape::Flag)?),
        });
        Ok(())
    }

    fn add_integer(&mut self, kind: AttributeKind, value: u64) -> Result<()> {
        use AttributeKind::*;
        let value = match (kind, value) {
            (Alignment | StackAlignment | Dereferenceable | DereferenceableOrNull | UWTable, 0) => return Ok(()),
            (NoFPClass | VScaleRange, 0) => return Ok(()),
            (Alignment | StackAlignment, _) if Align::from_bytes(value).is_none() => {
                bail!("{value} bytes are not an alignment")
            }
            (UWTable, _) if value > UWTABLE_ASYNC => return Err(unknown("kind of unwind table", value)),
            (DeadBytesOnReturn, u64::MAX) => return self.add_flag(DeadOnReturn.code()),
            (DenormalFpEnv, 0x100..) => return Err(unknown("denormal mode", value)),
            (Memory, _) => memory_effects(value)?,
            _ => value,
        };
        self.attributes.push(Attribute::Integer(kind, value));
        Ok(())
    }

    /// Adds attributes from before LLVM 3.3: 16 bits, an alignment in bytes in the next 16, and then the other bits.
    fn add_old_bits(&mut self, encoded: u64) -> Result<()> {
        self.add_integer(AttributeKind::Alignment, encoded >> 16 & 0xffff)?;
        let bits = encoded & 0xffff | encoded >> 32 << 21;
        self.add_integer(AttributeKind::StackAlignment, 1 << (bits >> 26 & 7) >> 1)?;
        let mut present = OLD_BITS.iter().enumerate().filter(|&(bit, &code)| code != 0 && bits >> bit & 1 != 0);
        present.try_for_each(|(_, &code)| self.add_flag(code))
    }
}

fn kind_of(code: u64, shape: AttributeShape) -> Result<AttributeKind> {
    match AttributeKind::from_code(code) {
        Some(kind) if kind.shape() == shape => Ok(kind),
        Some(AttributeKind::DeadOnReturn) if shape == AttributeShape::Integer => Ok(AttributeKind::DeadBytesOnReturn),
        Some(kind) => bail!("the attribute {} has the wrong kind of value", kind.keyword()),
        None => Err(unknown("attribute", code)),
    }
}

/// The effects that the operand of `memory` stands for. Its top byte is a version.
fn memory_effects(encoded: u64) -> Result<u64> {
    let effects = encoded & u64::MAX >> 8;
    match encoded >> 56 {
        _ if effects >> (2 * memory::LOCATIONS.len()) != 0 => Err(unknown("memory effects", format!("{effects:#x}"))),
        // Until LLVM 21, errno was part of the other memory, which had its place.
        0 => Ok(memory::with_access(effects, memory::OTHER, memory::access(effects, memory::OTHER - 1))),
        1 | 2 => Ok(effects),
        version => Err(unknown("version of memory effects", version)),
    }
}
