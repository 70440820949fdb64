//! The numbering of values and of metadata: first the module's, then those of the function being read.

use super::types::FileType;
use super::undefined;
use crate::bitcode::encoding::decode_signed;
use crate::bitstream::read::Fields;
use crate::ir::{Bits, MAX_ENTRIES, Module, TypeId, Types, Value};
use crate::{Error, Result, bail};

/// A value with its type.
#[derive(Clone, Copy, Debug)]
pub(super) struct Typed {
    pub value: Value,
    pub ty: FileType,
}

/// A table that one thread extends while others share its start.
pub(super) struct Numbering<'a, T> {
    pub shared: &'a [T],
    pub local: &'a mut Vec<T>,
}

impl<T: Copy> Numbering<'_, T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.shared.len() + self.local.len()
    }

    #[inline]
    pub fn get(&self, number: u64) -> Option<T> {
        let number = usize::try_from(number).ok()?;
        let is_local = number >= self.shared.len();
        let (table, start) = if is_local { (self.local.as_slice(), self.shared.len()) } else { (self.shared, 0) };
        table.get(number - start).copied()
    }
}

/// The values that records can refer to.
pub(super) struct Values<'a> {
    pub known: Numbering<'a, Typed>,
    /// The place among the local values, and the stated type, of each use of a value before its definition.
    pub awaited: &'a mut Vec<(u32, TypeId)>,
}

impl Values<'_> {
    /// The value `number`, which has been defined.
    #[inline]
    pub fn defined(&self, number: u64) -> Result<Typed> {
        self.known.get(number).ok_or_else(|| undefined("value", number))
    }

    /// The value `number`, which has the type `ty`.
    ///
    /// A function's arguments are its first local values. So one that is not yet defined can stand as the argument
    /// with its place among the local values, until the end of the function.
    #[inline]
    pub fn of_type(&mut self, number: u64, ty: FileType) -> Result<Typed> {
        match self.known.get(number) {
            Some(found) if found.ty.id == ty.id => Ok(found),
            Some(_) => Err(wrong_type(number)),
            None => {
                let place = number - self.known.shared.len() as u64;
                if place >= MAX_ENTRIES as u64 {
                    return Err(undefined("value", number));
                }
                self.awaited.push((place as u32, ty.id));
                Ok(Typed { value: Value::argument(place as usize), ty })
            }
        }
    }

    /// Checks that each value that was used before its definition has got one, with the type that was stated.
    pub fn check_awaited(&self) -> Result<()> {
        self.awaited.iter().try_for_each(|&(place, ty)| {
            let number = self.known.shared.len() as u64 + u64::from(place);
            if self.defined(number)?.ty.id == ty { Ok(()) } else { Err(wrong_type(number)) }
        })
    }
}

#[cold]
fn wrong_type(number: u64) -> Error {
    Error::new(format!("value {number} is used as another type than it has"))
}

/// The integer type whose width a record gives.
pub(super) fn integer_type(module: &Module, bits: u64) -> Result<TypeId> {
    if !(1..=Types::MAX_INTEGER_BITS.into()).contains(&bits) {
        bail!("an integer cannot have {bits} bits");
    }
    Ok(module.types.integer(bits as u32))
}

/// The constant of the integer or byte type `ty` whose words, the lowest first, are each encoded as a signed number.
pub(super) fn wide_integer(module: &Module, ty: TypeId, words: &[u64]) -> Value {
    let bits = module.types.number_bits(ty).unwrap_or(64) as usize;
    if let (&[word], ..=64) = (words, bits) {
        return module.integer(ty, decode_signed(word));
    }
    let bytes = words.iter().flat_map(|&word| decode_signed(word).to_le_bytes());
    let mut bytes: Vec<u8> = bytes.take(bits.div_ceil(8)).collect();
    if let Some(last) = bytes.get_mut(bits / 8) {
        *last &= (1 << (bits % 8)) - 1;
    }
    module.number(ty, Bits::from_le_bytes(&module.strings, &bytes))
}

/// Reads `[bit width, lower, upper]`. Past 64 bits, the two numbers of words come before the words of the bounds.
pub(super) fn read_range(module: &Module, fields: &mut Fields<'_>) -> Result<[Value; 2]> {
    let bits = fields.take()?;
    let ty = integer_type(module, bits)?;
    let counts = if bits > 64 { fields.take().map(|counts| [counts & 0xffff_ffff, counts >> 32])? } else { [1, 1] };
    let bounds = [fields.take_many(counts[0])?, fields.take_many(counts[1])?];
    Ok(bounds.map(|words| wide_integer(module, ty, words)))
}
