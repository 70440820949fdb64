//! Types. All are interned, except identified structs, each of which is its own type.

use super::table::Table;
use super::{StringId, Strings};

id_type! {
    /// A type of a module. Equal types have equal ids.
    TypeId
}

vocabulary! {
    /// A floating-point format. The code is that of its type record.
    FloatKind {
        Half = 10, "half";
        BFloat = 23, "bfloat", since 11;
        Float = 3, "float";
        Double = 4, "double";
        X86Fp80 = 13, "x86_fp80";
        Fp128 = 14, "fp128";
        PpcFp128 = 15, "ppc_fp128";
    }
}

impl FloatKind {
    /// The width of a value.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

/// What a type is, apart from the types in it, which are its [`Type::parts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    Float(FloatKind),
    Integer {
        bits: u32,
    },
    /// `b8`, from LLVM 23.
    Byte {
        bits: u32,
    },
    Pointer {
        address_space: u32,
    },
    /// Parts: the pointee. Readers never make one; it exists only in a module lowered for an LLVM that needs it.
    TypedPointer {
        address_space: u32,
    },
    /// Parts: the element.
    Array {
        len: u64,
    },
    /// Parts: the element.
    Vector {
        len: u32,
        scalable: bool,
    },
    /// Parts: the result, then the parameters.
    Function {
        vararg: bool,
    },
    /// A literal struct. Parts: the fields.
    Struct {
        packed: bool,
    },
    /// Parts: the fields, of which an opaque one has none. With an empty name it is numbered, as in `%0`.
    IdentifiedStruct {
        name: StringId,
        packed: bool,
        opaque: bool,
    },
    /// `target("name", ...)`. Parts: the type parameters. See [`Types::target`] for `integers`.
    Target {
        name: StringId,
        integers: StringId,
    },
}

/// A type as it is stored.
#[derive(Clone, Copy, Debug)]
pub struct Type<'a> {
    pub kind: TypeKind,
    /// The types in this one; [`TypeKind`] says which.
    pub parts: &'a [TypeId],
}

#[derive(Clone, Copy, Eq)]
pub(super) struct Header {
    kind: TypeKind,
    /// No part of the type's identity, since it changes when a struct in the type gets its body.
    depth: u16,
}

impl PartialEq for Header {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl std::hash::Hash for Header {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

/// A module's types.
pub struct Types(pub(super) Table<Header, TypeId>);

/// Gives the common types the same id in every module.
macro_rules! fixed_types {
    ($($name:ident = $kind:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Fixed { $($name),* }

        impl TypeId {
            $(pub const $name: Self = Self(Fixed::$name as u32);)*
        }

        const FIXED_TYPES: &[TypeKind] = &[$($kind),*];
    };
}

fixed_types! {
    VOID = TypeKind::Void;
    LABEL = TypeKind::Label;
    METADATA = TypeKind::Metadata;
    TOKEN = TypeKind::Token;
    PTR = TypeKind::Pointer { address_space: 0 };
    I1 = TypeKind::Integer { bits: 1 };
    I8 = TypeKind::Integer { bits: 8 };
    I16 = TypeKind::Integer { bits: 16 };
    I32 = TypeKind::Integer { bits: 32 };
    I64 = TypeKind::Integer { bits: 64 };
    FLOAT = TypeKind::Float(FloatKind::Float);
    DOUBLE = TypeKind::Float(FloatKind::Double);
}

impl Default for Types {
    fn default() -> Self {
        let types = Types(Table::default());
        for &kind in FIXED_TYPES {
            types.add(kind, &[]);
        }
        types
    }
}

impl Types {
    /// The widest integer type.
    pub const MAX_INTEGER_BITS: u32 = 1 << 23;

    /// The type `id`.
    #[inline]
    pub fn get(&self, id: TypeId) -> Type<'_> {
        let (header, parts) = self.entry(id);
        Type { kind: header.kind, parts }
    }

    /// What the type `id` is.
    #[inline]
    pub fn kind(&self, id: TypeId) -> TypeKind {
        self.entry(id).0.kind
    }

    /// How deep types nest in `id`, for readers to hold against [`MAX_NESTING`](super::MAX_NESTING).
    pub fn depth(&self, id: TypeId) -> usize {
        self.entry(id).0.depth.into()
    }

    /// The size of a side table that has a place for every id.
    pub fn id_bound(&self) -> usize {
        self.0.len()
    }

    /// Interns a type. An identified struct is new each time, and the caller keeps its name unique.
    pub fn add(&self, kind: TypeKind, parts: &[TypeId]) -> TypeId {
        if let TypeKind::IdentifiedStruct { .. } = kind {
            let id = TypeId::new(self.0.reserve(1).start);
            self.redefine_struct(id, kind, parts);
            return id;
        }
        TypeId::new(self.0.intern(self.header(kind, parts), parts))
    }

    /// Changes the name or body of an identified struct, which must not come to contain itself.
    pub fn redefine_struct(&self, id: TypeId, kind: TypeKind, fields: &[TypeId]) {
        self.0.writer().set(id.index(), self.header(kind, fields), fields);
    }

    /// Puts all depths right after structs got their bodies in any order. It fails with types that contain each other.
    pub fn settle_depths(&self) -> Result<(), Vec<TypeId>> {
        let (mut is_entered, mut is_settled) = (vec![false; self.id_bound()], vec![false; self.id_bound()]);
        let mut writer = self.0.writer();
        let mut path = Vec::new();
        for root in (0..self.id_bound()).map(TypeId::new) {
            let mut next = Some(root);
            loop {
                if let Some(id) = next.filter(|id| !is_settled[id.index()]) {
                    if std::mem::replace(&mut is_entered[id.index()], true) {
                        return Err(path.iter().map(|&(outer, _)| outer).skip_while(|&outer| outer != id).collect());
                    }
                    path.push((id, self.get(id).parts.iter()));
                }
                let Some((id, parts)) = path.last_mut() else { break };
                next = parts.next().copied();
                if next.is_none() {
                    let Type { kind, parts } = self.get(*id);
                    let header = self.header(kind, parts);
                    if usize::from(header.depth) != self.depth(*id) {
                        writer.set(id.index(), header, parts);
                    }
                    is_settled[id.index()] = true;
                    path.pop();
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn entry(&self, id: TypeId) -> (&Header, &[TypeId]) {
        self.0.get(id.index()).expect("a type of this module")
    }

    fn header(&self, kind: TypeKind, parts: &[TypeId]) -> Header {
        let depth = parts.iter().map(|&part| self.entry(part).0.depth.saturating_add(1)).max().unwrap_or(0);
        Header { kind, depth }
    }
}

/// Shorthands for making types.
impl Types {
    #[inline]
    pub fn integer(&self, bits: u32) -> TypeId {
        match bits {
            1 => TypeId::I1,
            8 => TypeId::I8,
            16 => TypeId::I16,
            32 => TypeId::I32,
            64 => TypeId::I64,
            _ => self.add(TypeKind::Integer { bits }, &[]),
        }
    }

    #[inline]
    pub fn pointer(&self, address_space: u32) -> TypeId {
        if address_space == 0 { TypeId::PTR } else { self.add(TypeKind::Pointer { address_space }, &[]) }
    }

    pub fn array(&self, element: TypeId, len: u64) -> TypeId {
        self.add(TypeKind::Array { len }, &[element])
    }

    pub fn vector(&self, element: TypeId, len: u32, scalable: bool) -> TypeId {
        self.add(TypeKind::Vector { len, scalable }, &[element])
    }

    pub fn literal_struct(&self, fields: &[TypeId], packed: bool) -> TypeId {
        self.add(TypeKind::Struct { packed }, fields)
    }

    pub fn function(&self, result: TypeId, parameters: &[TypeId], vararg: bool) -> TypeId {
        self.add(TypeKind::Function { vararg }, &[&[result], parameters].concat())
    }

    /// A target extension type. Its integer parameters are kept as a string of little-endian words.
    pub fn target(&self, strings: &Strings, name: StringId, parameters: &[TypeId], integers: &[u32]) -> TypeId {
        let bytes: Vec<u8> = integers.iter().flat_map(|integer| integer.to_le_bytes()).collect();
        self.add(TypeKind::Target { name, integers: strings.intern(&bytes) }, parameters)
    }

    /// The integer parameters that [`Self::target`] packed.
    pub fn target_integers(strings: &Strings, integers: StringId) -> impl Iterator<Item = u32> {
        strings[integers].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
    }

    /// `scalar`, as a vector of the same length if `shape` is one.
    #[inline]
    pub fn with_shape_of(&self, shape: TypeId, scalar: TypeId) -> TypeId {
        match self.kind(shape) {
            kind @ TypeKind::Vector { .. } => self.add(kind, &[scalar]),
            _ => scalar,
        }
    }
}

/// Questions about types.
impl Types {
    /// The element of a vector, or else the type itself.
    #[inline]
    pub fn scalar(&self, id: TypeId) -> TypeId {
        match self.get(id) {
            Type { kind: TypeKind::Vector { .. }, parts } => parts[0],
            _ => id,
        }
    }

    /// The width of an integer type.
    #[inline]
    pub fn integer_bits(&self, id: TypeId) -> Option<u32> {
        match self.kind(id) {
            TypeKind::Integer { bits } => Some(bits),
            _ => None,
        }
    }

    /// The width of an integer, byte or floating-point type.
    #[inline]
    pub fn number_bits(&self, id: TypeId) -> Option<u32> {
        match self.kind(id) {
            TypeKind::Integer { bits } | TypeKind::Byte { bits } => Some(bits),
            TypeKind::Float(format) => Some(format.bits()),
            _ => None,
        }
    }

    /// The address space of a pointer type.
    #[inline]
    pub fn address_space(&self, id: TypeId) -> Option<u32> {
        match self.kind(id) {
            TypeKind::Pointer { address_space } | TypeKind::TypedPointer { address_space } => Some(address_space),
            _ => None,
        }
    }

    /// The result, the parameters and the `...` of a function type.
    #[inline]
    pub fn signature(&self, id: TypeId) -> Option<(TypeId, &[TypeId], bool)> {
        match self.get(id) {
            Type { kind: TypeKind::Function { vararg }, parts: [result, parameters @ ..] } => {
                Some((*result, parameters, vararg))
            }
            _ => None,
        }
    }

    /// Whether this is a struct, literal or identified.
    #[inline]
    pub fn is_struct(&self, id: TypeId) -> bool {
        matches!(self.kind(id), TypeKind::Struct { .. } | TypeKind::IdentifiedStruct { .. })
    }

    /// How many members a struct, an array or a fixed vector has.
    #[inline]
    pub fn member_count(&self, id: TypeId) -> Option<u64> {
        let Type { kind, parts } = self.get(id);
        match kind {
            TypeKind::Struct { .. } | TypeKind::IdentifiedStruct { opaque: false, .. } => Some(parts.len() as u64),
            TypeKind::Array { len } => Some(len),
            TypeKind::Vector { len, scalable: false } => Some(len.into()),
            _ => None,
        }
    }

    /// The type of a struct's field `index`, or the element of an array or vector, whatever the index.
    #[inline]
    pub fn member(&self, id: TypeId, index: u64) -> Option<TypeId> {
        let Type { kind, parts } = self.get(id);
        match kind {
            TypeKind::Struct { .. } | TypeKind::IdentifiedStruct { .. } => {
                parts.get(usize::try_from(index).ok()?).copied()
            }
            TypeKind::Array { .. } | TypeKind::Vector { .. } => Some(parts[0]),
            _ => None,
        }
    }

    /// Whether values of this type support fast-math flags on `phi`, `select` and `call`.
    pub fn supports_fast_math(&self, id: TypeId) -> bool {
        let mut element = match self.get(id) {
            Type { kind: TypeKind::Struct { .. }, parts: [first, rest @ ..] } if rest.iter().all(|ty| ty == first) => {
                return matches!(self.kind(self.scalar(*first)), TypeKind::Float(_));
            }
            _ => id,
        };
        while let Type { kind: TypeKind::Array { .. }, parts } = self.get(element) {
            element = parts[0];
        }
        matches!(self.kind(self.scalar(element)), TypeKind::Float(_))
    }
}
