//! Constants. They are interned in the one form that LLVM would give them, so equal constants are equal values.

use num_bigint::{BigInt, BigUint};

use super::table::Table;
use super::{BlockId, CastOp, Flags, Module, Op, StringId, Strings, TypeId, TypeKind, Value};

id_type! {
    /// A constant of a module that is not a global.
    ConstantId
}

/// The bits of an integer, a byte or a float, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bits {
    /// Any number below 2<sup>64</sup>, however wide its type.
    Word(u64),
    /// A greater number, as little-endian bytes with no zero at the end.
    Wide(StringId),
}

impl Bits {
    /// The number whose little-endian bytes these are.
    pub fn from_le_bytes(strings: &Strings, bytes: &[u8]) -> Self {
        let bytes = &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        if bytes.len() > 8 {
            return Bits::Wide(strings.intern(bytes));
        }
        Bits::Word(bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    pub fn to_unsigned(self, strings: &Strings) -> BigUint {
        match self {
            Bits::Word(word) => word.into(),
            Bits::Wide(bytes) => BigUint::from_bytes_le(&strings[bytes]),
        }
    }

    /// The number that these bits are in two's complement of `width` bits.
    pub fn to_signed(self, strings: &Strings, width: u32) -> BigInt {
        let unsigned = BigInt::from(self.to_unsigned(strings));
        if unsigned.bit(u64::from(width) - 1) { unsigned - (BigInt::from(1) << width) } else { unsigned }
    }

    /// The low 128 bits, which hold any float.
    pub fn to_u128(self, strings: &Strings) -> u128 {
        match self {
            Bits::Word(word) => word.into(),
            Bits::Wide(bytes) => strings[bytes].iter().take(16).rfold(0, |low, &byte| low << 8 | u128::from(byte)),
        }
    }
}

/// An inline assembler expression, which is a callee and nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub function_type: TypeId,
    pub text: StringId,
    pub constraints: StringId,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub can_unwind: bool,
}

/// What a constant is, apart from its type and operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConstantKind {
    /// `null`, `none` or `zeroinitializer`. A scalar zero is a `Number`.
    Null,
    Undef,
    Poison,
    /// A scalar of an integer, byte or floating-point type. Floats have the bits of LLVM's `bitcastToAPInt`.
    Number(Bits),
    /// An array or vector of 8-, 16-, 32- or 64-bit numbers, not all zero, as their little-endian bytes.
    Data(StringId),
    /// Any other struct, array or vector. Operands: the members.
    Aggregate,
    /// A constant expression, also one that LLVM 22 no longer has. Operands: those of the instruction.
    /// Only a `getelementptr` has `in_range`: the start and end offsets, as integer constants.
    Expression {
        op: Op,
        flags: Flags,
        in_range: Option<[Value; 2]>,
    },
    /// Operands: the function.
    BlockAddress(BlockId),
    /// Operands: the global.
    DsoLocalEquivalent,
    /// Operands: the global.
    NoCfi,
    /// Operands: pointer, key, discriminator, address discriminator, deactivation symbol.
    PtrAuth,
    InlineAsm(InlineAsm),
}

/// A constant as it is stored.
#[derive(Clone, Copy, Debug)]
pub struct Constant<'a> {
    pub ty: TypeId,
    pub kind: ConstantKind,
    /// The values in this one; [`ConstantKind`] says which.
    pub operands: &'a [Value],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Header {
    ty: TypeId,
    depth: u16,
    kind: ConstantKind,
}

/// A module's constants. The methods of [`Module`] make them in their canonical form.
#[derive(Default)]
pub struct Constants(pub(super) Table<Header, Value>);

impl Constants {
    #[inline]
    pub fn get(&self, id: ConstantId) -> Constant<'_> {
        let (&Header { ty, kind, .. }, operands) = self.entry(id);
        Constant { ty, kind, operands }
    }

    /// Interns a constant as it is given, so it has to be in canonical form already.
    #[inline]
    pub fn add(&self, ty: TypeId, kind: ConstantKind, operands: &[Value]) -> Value {
        ConstantId::new(self.0.intern(self.header(ty, kind, operands), operands)).into()
    }

    /// How deep constants nest in `value`, for readers to hold against [`MAX_NESTING`](super::MAX_NESTING).
    #[inline]
    pub fn depth(&self, value: Value) -> usize {
        value.as_constant().map_or(0, |id| self.entry(id).0.depth.into())
    }

    /// The size of a side table that has a place for every id.
    pub fn id_bound(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn entry(&self, id: ConstantId) -> (&Header, &[Value]) {
        self.0.get(id.index()).expect("a constant of this module")
    }

    #[inline]
    fn header(&self, ty: TypeId, kind: ConstantKind, operands: &[Value]) -> Header {
        let depth = operands.iter().map(|&operand| (self.depth(operand) as u16).saturating_add(1)).max().unwrap_or(0);
        Header { ty, depth, kind }
    }
}

/// Making constants.
impl Module {
    /// The zero of any type.
    #[inline]
    pub fn null(&self, ty: TypeId) -> Value {
        let is_number = self.types.number_bits(ty).is_some();
        self.constants.add(ty, if is_number { ConstantKind::Number(Bits::Word(0)) } else { ConstantKind::Null }, &[])
    }

    pub fn undef(&self, ty: TypeId) -> Value {
        self.constants.add(ty, ConstantKind::Undef, &[])
    }

    pub fn poison(&self, ty: TypeId) -> Value {
        self.constants.add(ty, ConstantKind::Poison, &[])
    }

    /// The scalar of type `ty` with these bits, which fit it.
    #[inline]
    pub fn number(&self, ty: TypeId, bits: Bits) -> Value {
        self.constants.add(ty, ConstantKind::Number(bits), &[])
    }

    /// `value`, sign-extended or truncated to the scalar type `ty`.
    #[inline]
    pub fn integer(&self, ty: TypeId, value: i64) -> Value {
        match self.types.number_bits(ty).unwrap_or(64) {
            width @ ..=64 => self.number(ty, Bits::Word(value as u64 & u64::MAX >> (64 - width))),
            _ => self.big_integer(ty, &value.into()),
        }
    }

    /// `value`, wrapped to the scalar type `ty`.
    pub fn big_integer(&self, ty: TypeId, value: &BigInt) -> Value {
        let width = self.types.number_bits(ty).unwrap_or(64);
        let fits = *value >= BigInt::ZERO && value.bits() <= width.into();
        let wrapped = if fits { value.clone() } else { value & ((BigInt::from(1) << width) - 1) };
        self.number(ty, Bits::from_le_bytes(&self.strings, &wrapped.to_bytes_le().1))
    }

    /// The array or vector whose elements have these little-endian bytes; see [`Self::data_element_size`].
    pub fn data(&self, ty: TypeId, bytes: &[u8]) -> Value {
        if bytes.iter().all(|&byte| byte == 0) {
            return self.null(ty);
        }
        self.constants.add(ty, ConstantKind::Data(self.strings.intern(bytes)), &[])
    }

    /// The bytes that each element takes, if `ty` is an array or vector that [`ConstantKind::Data`] can hold.
    pub fn data_element_size(&self, ty: TypeId) -> Option<usize> {
        let element = self.types.member(ty, 0).filter(|_| !self.types.is_struct(ty))?;
        self.types.number_bits(element).filter(|bits| matches!(bits, 8 | 16 | 32 | 64)).map(|bits| bits as usize / 8)
    }

    /// The struct, array or fixed vector with these members, whose types fit it.
    pub fn aggregate(&self, ty: TypeId, members: &[Value]) -> Value {
        let all = |kind| members.iter().all(|&member| self.constant(member).is_some_and(|found| found.kind == kind));
        if members.iter().all(|&member| self.is_null(member)) {
            return self.null(ty);
        } else if all(ConstantKind::Poison) {
            return self.poison(ty);
        } else if all(ConstantKind::Undef) {
            return self.undef(ty);
        }
        let bytes = self.data_element_size(ty).and_then(|size| {
            members.iter().try_fold(Vec::with_capacity(size * members.len()), |mut bytes, &member| {
                let ConstantKind::Number(Bits::Word(word)) = self.constant(member)?.kind else { return None };
                bytes.extend_from_slice(&word.to_le_bytes()[..size]);
                Some(bytes)
            })
        });
        match bytes {
            Some(bytes) => self.data(ty, &bytes),
            None => self.constants.add(ty, ConstantKind::Aggregate, members),
        }
    }

    /// `scalar` in every lane of `ty`, or `scalar` itself if `ty` is not a vector.
    pub fn splat(&self, ty: TypeId, scalar: Value) -> Value {
        let TypeKind::Vector { len, scalable } = self.types.kind(ty) else { return scalar };
        match self.constant(scalar).map(|constant| constant.kind) {
            _ if self.is_null(scalar) => self.null(ty),
            Some(kind @ (ConstantKind::Undef | ConstantKind::Poison)) => self.constants.add(ty, kind, &[]),
            _ if !scalable => self.aggregate(ty, &vec![scalar; len as usize]),
            _ => {
                let plain = |op| ConstantKind::Expression { op, flags: Flags::empty(), in_range: None };
                let (poison, mask) = (self.poison(ty), self.null(self.types.with_shape_of(ty, TypeId::I32)));
                let first = self.constants.add(ty, plain(Op::InsertElement), &[poison, scalar, self.null(TypeId::I64)]);
                self.constants.add(ty, plain(Op::ShuffleVector), &[first, poison, mask])
            }
        }
    }
}

/// Reading constants.
impl Module {
    /// The constant that `value` is, unless it is a global or local to a function.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<Constant<'_>> {
        value.as_constant().map(|id| self.constants.get(id))
    }

    /// Whether `value` is the zero of its type.
    #[inline]
    pub fn is_null(&self, value: Value) -> bool {
        self.constant(value)
            .is_some_and(|found| matches!(found.kind, ConstantKind::Null | ConstantKind::Number(Bits::Word(0))))
    }

    /// The zero-extended value of an integer constant, if it fits.
    #[inline]
    pub fn as_u64(&self, value: Value) -> Option<u64> {
        match self.constant(value)? {
            Constant { ty, kind: ConstantKind::Number(Bits::Word(word)), .. } => {
                self.types.integer_bits(ty).map(|_| word)
            }
            _ => None,
        }
    }

    /// The sign-extended value of an integer constant, if it fits.
    #[inline]
    pub fn as_i64(&self, value: Value) -> Option<i64> {
        let Constant { ty, kind: ConstantKind::Number(bits), .. } = self.constant(value)? else { return None };
        match (self.types.integer_bits(ty)?, bits) {
            (width @ ..=64, Bits::Word(word)) => Some((word as i64) << (64 - width) >> (64 - width)),
            (width, _) => bits.to_signed(&self.strings, width).try_into().ok(),
        }
    }

    /// Member `index` of a constant struct, array or fixed vector that is not an expression.
    pub fn member(&self, value: Value, index: u64) -> Option<Value> {
        let Constant { ty, kind, operands } = self.constant(value)?;
        let member_type = self.types.member(ty, index).filter(|_| Some(index) < self.types.member_count(ty))?;
        match kind {
            ConstantKind::Null => Some(self.null(member_type)),
            ConstantKind::Undef | ConstantKind::Poison => Some(self.constants.add(member_type, kind, &[])),
            ConstantKind::Aggregate => operands.get(index as usize).copied(),
            ConstantKind::Data(bytes) => {
                let element = self.strings[bytes].chunks_exact(self.data_element_size(ty)?).nth(index as usize)?;
                Some(self.number(member_type, Bits::from_le_bytes(&self.strings, element)))
            }
            _ => None,
        }
    }

    /// The scalar that is in every lane of a constant vector.
    pub fn splat_value(&self, value: Value) -> Option<Value> {
        let Constant { ty, kind, operands } = self.constant(value)?;
        let element = Some(self.types.scalar(ty)).filter(|&element| element != ty)?;
        match kind {
            ConstantKind::Null => Some(self.null(element)),
            ConstantKind::Undef | ConstantKind::Poison => Some(self.constants.add(element, kind, &[])),
            ConstantKind::Aggregate => operands.iter().all(|lane| *lane == operands[0]).then(|| operands[0]),
            ConstantKind::Data(bytes) => {
                let (bytes, size) = (&self.strings[bytes], self.data_element_size(ty)?);
                bytes.starts_with(&bytes[size..]).then(|| self.member(value, 0))?
            }
            ConstantKind::Expression { op: Op::ShuffleVector, .. } if self.is_null(operands[2]) => {
                let first = self.constant(operands[0])?;
                let inserts = matches!(first.kind, ConstantKind::Expression { op: Op::InsertElement, .. });
                (inserts && self.is_null(first.operands[2])).then(|| first.operands[1])
            }
            _ => None,
        }
    }

    /// `value` without the constant pointer casts and all-zero `getelementptr`s around it.
    pub fn strip_pointer_casts(&self, mut value: Value) -> Value {
        while let Some(Constant { kind: ConstantKind::Expression { op, .. }, operands, .. }) = self.constant(value) {
            match op {
                Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => {}
                Op::GetElementPtr { .. } if operands[1..].iter().all(|&index| self.is_null(index)) => {}
                _ => break,
            }
            value = operands[0];
        }
        value
    }
}
