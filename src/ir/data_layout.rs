//! Data layout strings, and the sizes and alignments of types that follow from them.

use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;

use super::{Align, Module, Type, TypeId, TypeKind, Types};
use crate::{Error, Escaped, Result, bail};

/// A parsed `target datalayout`. It remembers the layouts of structs, so it serves the types of one module.
#[derive(Debug)]
pub struct DataLayout {
    pub big_endian: bool,
    /// The letter of the `m:` specification.
    pub mangling: Option<u8>,
    pub program_address_space: u32,
    pub alloca_address_space: u32,
    pub globals_address_space: u32,
    pub non_integral_address_spaces: Vec<u32>,
    integers: Vec<(u32, Alignments)>,
    floats: Vec<(u32, Alignments)>,
    vectors: Vec<(u32, Alignments)>,
    pointers: Vec<(u32, PointerLayout)>,
    aggregates: Alignments,
    structs: Mutex<HashMap<TypeId, Option<TypeLayout>>>,
}

#[derive(Clone, Copy, Debug)]
struct Alignments {
    abi: Align,
    preferred: Align,
}

/// The pointers of one address space.
#[derive(Clone, Copy, Debug)]
pub struct PointerLayout {
    pub bits: u32,
    /// The width of offsets and addresses.
    pub index_bits: u32,
    alignments: Alignments,
}

/// The size and alignment of a sized type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeLayout {
    /// The bits that a value has, which wrap around at 2<sup>64</sup> as in LLVM.
    pub bits: u64,
    /// Whether the size is to be multiplied by `vscale`.
    pub scalable: bool,
    pub abi_align: Align,
    pub preferred_align: Align,
}

impl TypeLayout {
    /// The bytes that storing a value writes.
    pub fn store_size(self) -> u64 {
        self.bits.div_ceil(8)
    }

    /// The distance between the elements of an array.
    pub fn alloc_size(self) -> u64 {
        self.store_size().next_multiple_of(self.abi_align.bytes())
    }
}

fn aligned(abi: u64, preferred: u64) -> Alignments {
    let align = |bytes: u64| Align::from_bytes(bytes.next_power_of_two().min(1 << 32)).unwrap_or(Align::ONE);
    Alignments { abi: align(abi), preferred: align(preferred) }
}

fn set<T>(rows: &mut Vec<(u32, T)>, key: u32, value: T) {
    match rows.binary_search_by_key(&key, |row| row.0) {
        Ok(index) => rows[index].1 = value,
        Err(index) => rows.insert(index, (key, value)),
    }
}

fn lookup<T: Copy>(rows: &[(u32, T)], key: u32) -> Option<T> {
    rows.binary_search_by_key(&key, |row| row.0).ok().map(|index| rows[index].1)
}

impl Default for DataLayout {
    fn default() -> Self {
        let natural = |bits: u32| (bits, aligned(u64::from(bits) / 8, u64::from(bits) / 8));
        DataLayout {
            big_endian: false,
            mangling: None,
            program_address_space: 0,
            alloca_address_space: 0,
            globals_address_space: 0,
            non_integral_address_spaces: Vec::new(),
            integers: vec![natural(8), natural(16), natural(32), (64, aligned(4, 8))],
            floats: [16, 32, 64, 128].map(natural).into(),
            vectors: [64, 128].map(natural).into(),
            pointers: vec![(0, PointerLayout { bits: 64, index_bits: 64, alignments: aligned(8, 8) })],
            aggregates: aligned(1, 8),
            structs: Mutex::default(),
        }
    }
}

fn number(text: &str, bits: u32, what: &str) -> Result<u32> {
    let number = text.parse::<u32>().ok().filter(|number| number >> bits == 0 && !text.starts_with('+'));
    number.ok_or_else(|| Error::new(format!("the {what} must be a {bits}-bit number")))
}

fn size(text: &str) -> Result<u32> {
    match number(text, 24, "size")? {
        0 => bail!("the size must not be zero"),
        bits => Ok(bits),
    }
}

fn alignment(text: &str, may_be_zero: bool) -> Result<Align> {
    let bits = number(text, 16, "alignment")?;
    let align = if bits == 0 && may_be_zero { Some(Align::ONE) } else { Align::from_bytes(u64::from(bits) / 8) };
    align.filter(|_| bits % 8 == 0).ok_or_else(|| Error::new("the alignment must be 8 times a power of two"))
}

fn alignments(parts: &[&str], abi_may_be_zero: bool) -> Result<Alignments> {
    let (abi, preferred) = match parts {
        [abi] => (alignment(abi, abi_may_be_zero)?, None),
        [abi, preferred] => (alignment(abi, abi_may_be_zero)?, Some(alignment(preferred, false)?)),
        _ => bail!("expected an ABI alignment and at most a preferred one"),
    };
    if preferred.is_some_and(|preferred| preferred < abi) {
        bail!("the preferred alignment is less than the ABI alignment");
    }
    Ok(Alignments { abi, preferred: preferred.unwrap_or(abi) })
}

impl DataLayout {
    /// Parses a layout string, refusing what LLVM 22 refuses.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let mut layout = DataLayout::default();
        for specification in text.split(|&byte| byte == b'-').filter(|_| !text.is_empty()) {
            layout.apply(&String::from_utf8_lossy(specification)).map_err(|error| {
                error.context(format_args!("invalid data layout at \"{}\"", Escaped(specification)))
            })?;
        }
        Ok(layout)
    }

    fn apply(&mut self, specification: &str) -> Result<()> {
        let Some((letter, rest)) = specification.split_at_checked(1) else { bail!("expected a specification") };
        let parts: Vec<_> = rest.split(':').collect();
        match (letter, parts.as_slice()) {
            ("e" | "E", [""]) => self.big_endian = letter == "E",
            ("m", ["", style @ ("e" | "l" | "o" | "m" | "x" | "w" | "a")]) => self.mangling = style.bytes().next(),
            ("n", ["i", spaces @ ..]) if !spaces.is_empty() => {
                for space in spaces {
                    match number(space, 24, "address space")? {
                        0 => bail!("address space 0 cannot be non-integral"),
                        space => self.non_integral_address_spaces.push(space),
                    }
                }
            }
            ("n", widths) => widths.iter().try_for_each(|width| size(width).map(drop))?,
            ("i" | "f" | "v", [bits, rest @ ..]) => {
                let (bits, alignments) = (size(bits)?, alignments(rest, false)?);
                let rows = match letter {
                    "i" if bits == 8 && alignments.abi != Align::ONE => bail!("i8 must be aligned to 8 bits"),
                    "i" => &mut self.integers,
                    "f" => &mut self.floats,
                    _ => &mut self.vectors,
                };
                set(rows, bits, alignments);
            }
            ("a", [zero, rest @ ..]) if zero.bytes().all(|digit| digit == b'0') => {
                self.aggregates = alignments(rest, true)?;
            }
            ("p", [space, bits, rest @ ..]) if rest.len() <= 3 => self.apply_pointer(space, size(bits)?, rest)?,
            ("S", [bits]) => drop(alignment(bits, false)?),
            ("F", [rest]) if rest.starts_with(['i', 'n']) => drop(alignment(&rest[1..], false)?),
            ("P", [space]) => self.program_address_space = number(space, 24, "address space")?,
            ("A", [space]) => self.alloca_address_space = number(space, 24, "address space")?,
            ("G", [space]) => self.globals_address_space = number(space, 24, "address space")?,
            // Stack objects had an alignment of their own until LLVM 3.5.
            ("s", _) => {}
            _ => bail!("unknown or malformed specification"),
        }
        Ok(())
    }

    fn apply_pointer(&mut self, head: &str, bits: u32, rest: &[&str]) -> Result<()> {
        let unflagged = head.trim_start_matches(['e', 'u']);
        let digits =
            unflagged.split_once('(').filter(|_| unflagged.ends_with(')')).map_or(unflagged, |(digits, _)| digits);
        let space = if digits.is_empty() { 0 } else { number(digits, 24, "address space")? };
        if unflagged.len() < head.len() {
            if space == 0 {
                bail!("address space 0 cannot be unstable or have external state");
            }
            self.non_integral_address_spaces.push(space);
        }
        let index_bits = rest.get(2).map_or(Ok(bits), |index| size(index))?;
        if index_bits > bits {
            bail!("the index is wider than the pointer");
        }
        let alignments = alignments(&rest[..rest.len().min(2)], false)?;
        set(&mut self.pointers, space, PointerLayout { bits, index_bits, alignments });
        Ok(())
    }

    /// The pointers of an address space, which are those of the default one unless the layout says otherwise.
    pub fn pointer(&self, address_space: u32) -> PointerLayout {
        lookup(&self.pointers, address_space).unwrap_or(self.pointers[0].1)
    }

    /// The layout of `ty`, unless it has no size.
    pub fn layout_of(&self, module: &Module, ty: TypeId) -> Option<TypeLayout> {
        let Type { kind, parts } = module.types.get(ty);
        let natural = |bits: u64| aligned(bits.div_ceil(8), bits.div_ceil(8));
        let (bits, scalable, Alignments { abi, preferred }) = match kind {
            TypeKind::Integer { bits } | TypeKind::Byte { bits } => {
                let wide_enough = self.integers.partition_point(|row| row.0 < bits).min(self.integers.len() - 1);
                (bits.into(), false, self.integers[wide_enough].1)
            }
            TypeKind::Float(format) => {
                let bits = format.bits();
                (bits.into(), false, lookup(&self.floats, bits).unwrap_or_else(|| natural(bits.into())))
            }
            TypeKind::Pointer { address_space } | TypeKind::TypedPointer { address_space } => {
                let pointer = self.pointer(address_space);
                (pointer.bits.into(), false, pointer.alignments)
            }
            TypeKind::X86Amx => (8192, false, aligned(64, 64)),
            TypeKind::Vector { len, scalable } => {
                let bits = self.layout_of(module, parts[0])?.bits.wrapping_mul(len.into());
                let listed = u32::try_from(bits).ok().and_then(|bits| lookup(&self.vectors, bits));
                (bits, scalable, listed.unwrap_or_else(|| natural(bits)))
            }
            TypeKind::Array { len } => {
                let element = self.layout_of(module, parts[0])?;
                return Some(TypeLayout { bits: element.alloc_size().wrapping_mul(len).wrapping_mul(8), ..element });
            }
            TypeKind::Struct { packed } | TypeKind::IdentifiedStruct { packed, opaque: false, .. } => {
                let structs = || self.structs.lock().unwrap_or_else(PoisonError::into_inner);
                let known = structs().get(&ty).copied();
                return known.unwrap_or_else(|| {
                    let layout = self.struct_layout(module, parts, packed);
                    structs().insert(ty, layout);
                    layout
                });
            }
            TypeKind::Target { .. } => return self.layout_of(module, target_layout_type(module, ty)),
            _ => return None,
        };
        Some(TypeLayout { bits, scalable, abi_align: abi, preferred_align: preferred })
    }

    fn struct_layout(&self, module: &Module, fields: &[TypeId], packed: bool) -> Option<TypeLayout> {
        let (mut bytes, mut align, mut scalable) = (0u64, Align::ONE, false);
        let round_up = |bytes: u64, align: Align| bytes.wrapping_add(align.bytes() - 1) & !(align.bytes() - 1);
        for &field in fields {
            let field = self.layout_of(module, field)?;
            let field_align = if packed { Align::ONE } else { field.abi_align };
            bytes = round_up(bytes, field_align).wrapping_add(field.alloc_size());
            align = align.max(field_align);
            scalable |= field.scalable;
        }
        // The one scalable struct that has a size is a tuple of equal scalable vectors.
        if scalable && !fields.iter().all(|&field| field == fields[0] && module.types.scalar(field) != field) {
            return None;
        }
        Some(TypeLayout {
            bits: round_up(bytes, align).wrapping_mul(8),
            scalable,
            abi_align: if packed { Align::ONE } else { align.max(self.aggregates.abi) },
            preferred_align: align.max(self.aggregates.preferred),
        })
    }
}

/// The type that a target extension type is stored as, which is `void` for one that LLVM does not know.
fn target_layout_type(module: &Module, ty: TypeId) -> TypeId {
    let (types, Type { kind, parts }) = (&module.types, module.types.get(ty));
    let TypeKind::Target { name, integers } = kind else { return ty };
    let integers: Vec<u32> = Types::target_integers(&module.strings, integers).collect();
    match (&module.strings[name], parts, integers.as_slice()) {
        (b"spirv.Type", _, [_, size @ 1..=u32::MAX, align @ 1..=0x10_0000]) => {
            types.array(types.integer(align * 8), (size / align).into())
        }
        (b"spirv.Type", ..) | (b"llvm.test.vectorelement", ..) => TypeId::I32,
        (b"spirv.IntegralConstant" | b"spirv.Literal", ..) => TypeId::VOID,
        (b"spirv.Padding" | b"dx.Padding", _, [len, ..]) => types.array(TypeId::I8, (*len).into()),
        (b"aarch64.svcount", ..) => types.vector(TypeId::I1, 16, true),
        (b"riscv.vector.tuple", [vector], [count]) => match types.kind(*vector) {
            TypeKind::Vector { len, .. } => types.vector(TypeId::I8, len.max(8).wrapping_mul(*count), true),
            _ => TypeId::VOID,
        },
        (b"amdgcn.named.barrier", ..) => types.vector(TypeId::I32, 4, false),
        (name, ..) if name.starts_with(b"spirv.") || name.starts_with(b"dx.") => TypeId::PTR,
        _ => TypeId::VOID,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structs_are_padded_by_the_layouts_alignments() {
        let module = Module::default();
        let pair = module.types.literal_struct(&[TypeId::I8, TypeId::I64, TypeId::I8], false);
        let size = |text: &[u8]| DataLayout::parse(text).unwrap().layout_of(&module, pair).unwrap().alloc_size();
        assert_eq!((size(b""), size(b"e-i64:64")), (16, 24));
    }

    #[test]
    fn a_bad_specification_is_named() {
        let error = DataLayout::parse(b"e-i64:48").unwrap_err();
        assert_eq!(error.message(), "invalid data layout at \"i64:48\": the alignment must be 8 times a power of two");
    }
}
