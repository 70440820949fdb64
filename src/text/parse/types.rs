//! Types and their definitions.

use std::sync::PoisonError;

use smallvec::SmallVec;

use super::findings::Parsed;
use super::lexer::Kind;
use super::parser::Parser;
use super::symbols::Name;
use crate::ir::{FloatKind, StringId, TypeId, TypeKind};

/// The types in a type, and where each stands.
#[derive(Default)]
struct Parts {
    types: SmallVec<[TypeId; 8]>,
    offsets: SmallVec<[usize; 8]>,
}

impl Parts {
    fn push(&mut self, offset: usize, ty: TypeId) {
        self.offsets.push(offset);
        self.types.push(ty);
    }
}

impl Parser<'_, '_> {
    /// Any type but `void`.
    #[inline]
    pub fn ty(&mut self) -> Parsed<TypeId> {
        let start = self.token.start;
        match self.type_or_void()? {
            TypeId::VOID => fail!(start, "only the result of a function can be void"),
            ty => Ok(ty),
        }
    }

    #[inline]
    pub fn type_or_void(&mut self) -> Parsed<TypeId> {
        let start = self.token.start;
        let ty = if self.at(Kind::Type) {
            let ty = TypeId::new(self.token.number as usize);
            self.advance();
            ty
        } else {
            self.nested(Self::other_type)?
        };
        self.pointee = None;
        match self.token.kind {
            Kind::Star | Kind::OpenParen => self.type_suffixes(start, ty),
            Kind::Word if self.token.text == b"addrspace" => self.type_suffixes(start, ty),
            _ => Ok(ty),
        }
    }

    /// What may follow a type: an address space, the star of a typed pointer, or parameters.
    fn type_suffixes(&mut self, start: usize, mut ty: TypeId) -> Parsed<TypeId> {
        let mut is_opaque_pointer = ty == TypeId::PTR && self.source[start] == b'p';
        if is_opaque_pointer {
            ty = self.module.types.pointer(self.address_space()?.unwrap_or(0));
        }
        loop {
            if self.at(Kind::OpenParen) {
                ty = self.nested(|parser| parser.function_type(start, ty))?;
                (self.pointee, is_opaque_pointer) = (None, false);
                continue;
            } else if !self.at_typed_pointer() {
                return Ok(ty);
            } else if is_opaque_pointer
                || matches!(ty, TypeId::VOID | TypeId::LABEL | TypeId::METADATA | TypeId::TOKEN)
                || self.module.types.kind(ty) == TypeKind::X86Amx
            {
                fail!(self.token.start, "nothing can point to {}; use ptr", self.type_name(ty));
            }
            let address_space = self.address_space()?.unwrap_or(0);
            self.expect(Kind::Star)?;
            self.pointee = Some(ty);
            ty = self.module.types.pointer(address_space);
        }
    }

    fn at_typed_pointer(&self) -> bool {
        self.at(Kind::Star) || self.token.word() == b"addrspace"
    }

    /// `addrspace(N)`, if that is next.
    #[inline]
    pub fn address_space(&mut self) -> Parsed<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.parenthesized(|parser| {
            let layout = &parser.symbols.layout;
            let address_space = match (parser.token.kind, parser.token.text) {
                (Kind::String, b"A") => layout.alloca_address_space,
                (Kind::String, b"G") => layout.globals_address_space,
                (Kind::String, b"P") => layout.program_address_space,
                (Kind::String, _) => return parser.expected(r#"a number, "A", "G" or "P""#),
                _ => return parser.unsigned((1 << 24) - 1).map(|number| Some(number as u32)),
            };
            parser.advance();
            Ok(Some(address_space))
        })
    }

    /// A type that is not a token of its own kind, without its suffixes.
    fn other_type(&mut self) -> Parsed<TypeId> {
        let (start, types) = (self.token.start, &self.module.types);
        let width = |number: u64| u32::try_from(number).unwrap_or(u32::MAX);
        let ty = match (self.token.kind, self.token.text) {
            (Kind::Local | Kind::LocalNumber, _) => self.named_type(),
            (Kind::IntegerType, _) => self.leaf(TypeKind::Integer { bits: width(self.token.number) })?,
            (Kind::OpenBrace | Kind::Less, _) if self.at_struct_body() => {
                let (packed, fields) = self.struct_body()?;
                return self.checked_type(start, TypeKind::Struct { packed }, &fields);
            }
            (Kind::OpenBracket | Kind::Less, _) => return self.array_or_vector_type(),
            (Kind::Word, b"float") => TypeId::FLOAT,
            (Kind::Word, b"double") => TypeId::DOUBLE,
            (Kind::Word, b"metadata") => TypeId::METADATA,
            (Kind::Word, b"token") => TypeId::TOKEN,
            (Kind::Word, b"x86_amx") => self.leaf(TypeKind::X86Amx)?,
            // LLVM 20 replaced it.
            (Kind::Word, b"x86_mmx") => types.vector(TypeId::I64, 1, false),
            (Kind::Word, b"target") => return self.target_type(),
            (Kind::Word, [b'b', digits @ ..]) if digits.first().is_some_and(u8::is_ascii_digit) => {
                let bits = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
                self.leaf(TypeKind::Byte { bits: bits.unwrap_or(u32::MAX) })?
            }
            _ => match FloatKind::from_keyword(self.token.word()) {
                Some(format) => self.leaf(TypeKind::Float(format))?,
                None => return self.expected("a type"),
            },
        };
        self.advance();
        Ok(ty)
    }

    fn leaf(&self, kind: TypeKind) -> Parsed<TypeId> {
        self.checked_type(self.token.start, kind, &Parts::default())
    }

    fn check_parts(&self, start: usize, kind: TypeKind, parts: &Parts) -> Parsed {
        self.check_type(kind, &parts.types, |index| index.map_or(start, |index| parts.offsets[index]))
    }

    /// Checks a type before it is added. `offset_of` gives the position of a part, or else of the whole.
    fn check_type(&self, kind: TypeKind, parts: &[TypeId], offset_of: impl Fn(Option<usize>) -> usize) -> Parsed {
        match self.module.check_type(kind, parts) {
            // In incomplete IR, a struct may be opaque only because its definition is missing.
            Err(mismatch)
                if !(self.symbols.allow_incomplete_ir
                    && mismatch.found.is_some_and(|ty| self.module.types.is_struct(ty))
                    && matches!(kind, TypeKind::Function { .. })) =>
            {
                Err(self.mismatch(offset_of(mismatch.operand), mismatch))
            }
            _ => Ok(()),
        }
    }

    fn checked_type(&self, start: usize, kind: TypeKind, parts: &Parts) -> Parsed<TypeId> {
        // While pointers were typed, one could point to a function that takes an opaque struct.
        if !(matches!(kind, TypeKind::Function { .. }) && self.at_typed_pointer()) {
            self.check_parts(start, kind, parts)?;
        }
        let ty = self.module.types.add(kind, &parts.types);
        self.check_depth(start, self.module.types.depth(ty)).map(|()| ty)
    }

    fn part(&mut self, parts: &mut Parts) -> Parsed {
        let start = self.token.start;
        self.ty().map(|ty| parts.push(start, ty))
    }

    fn named_type(&self) -> TypeId {
        let name = Name::of(&self.token);
        self.symbols.types.get(&name).copied().unwrap_or_else(|| {
            if !self.symbols.allow_incomplete_ir {
                self.symbols.findings().note_undefined(self.token.start);
            }
            let kind = opaque_struct(self.module.strings.intern(name.text()));
            let mut unknown = self.symbols.unknown_types.lock().unwrap_or_else(PoisonError::into_inner);
            *unknown.entry(name.into_owned()).or_insert_with(|| self.module.types.add(kind, &[]))
        })
    }

    /// Whether `{` or `<{` is next.
    pub fn at_struct_body(&self) -> bool {
        self.at(Kind::OpenBrace) || self.at(Kind::Less) && self.peek().kind == Kind::OpenBrace
    }

    /// Whether the struct is packed, and its fields.
    fn struct_body(&mut self) -> Parsed<(bool, Parts)> {
        let (packed, mut fields) = (self.eat(Kind::Less), Parts::default());
        self.expect(Kind::OpenBrace)?;
        self.list(Kind::CloseBrace, |parser| parser.part(&mut fields))?;
        if packed {
            self.expect(Kind::Greater)?;
        }
        Ok((packed, fields))
    }

    fn array_or_vector_type(&mut self) -> Parsed<TypeId> {
        let (start, is_vector) = (self.token.start, self.at(Kind::Less));
        self.advance();
        let (kind, close) = if is_vector {
            let scalable = self.eat_word("vscale");
            if scalable {
                self.expect_word("x")?;
            }
            (TypeKind::Vector { len: self.unsigned_32()?, scalable }, Kind::Greater)
        } else {
            (TypeKind::Array { len: self.unsigned(u64::MAX)? }, Kind::CloseBracket)
        };
        self.expect_word("x")?;
        let mut element = Parts::default();
        self.part(&mut element)?;
        self.expect(close)?;
        self.checked_type(start, kind, &element)
    }

    /// The parameters after the type `result`, which stands at `start`.
    fn function_type(&mut self, start: usize, result: TypeId) -> Parsed<TypeId> {
        let (mut parts, mut vararg) = (Parts::default(), false);
        parts.push(start, result);
        self.advance();
        self.list(Kind::CloseParen, |parser| {
            vararg = parser.eat_ellipsis()?;
            if vararg { Ok(()) } else { parser.part(&mut parts) }
        })?;
        self.checked_type(start, TypeKind::Function { vararg }, &parts)
    }

    /// Takes the `...` that may end a list of parameters.
    pub fn eat_ellipsis(&mut self) -> Parsed<bool> {
        let found = self.eat(Kind::Ellipsis);
        if found && !self.at(Kind::CloseParen) { self.expected("`)` after `...`") } else { Ok(found) }
    }

    /// The function type with these result and parameter types, which stand at `offsets`.
    pub fn signature(&self, parts: &[TypeId], vararg: bool, offset_of: impl Fn(usize) -> usize) -> Parsed<TypeId> {
        let (kind, types) = (TypeKind::Function { vararg }, &self.module.types);
        self.check_type(kind, parts, |index| offset_of(index.unwrap_or(0)))?;
        let ty = types.add(kind, parts);
        self.check_depth(offset_of(0), types.depth(ty)).map(|()| ty)
    }

    fn target_type(&mut self) -> Parsed<TypeId> {
        let (start, module) = (self.token.start, self.module);
        let (mut parts, mut integers) = (Parts::default(), Vec::new());
        self.advance();
        self.expect(Kind::OpenParen)?;
        let name = self.interned_string()?;
        while self.eat(Kind::Comma) {
            if self.at(Kind::Integer) || !integers.is_empty() {
                integers.push(self.unsigned_32()?);
            } else {
                parts.push(self.token.start, self.type_or_void()?);
            }
        }
        self.expect(Kind::CloseParen)?;
        let ty = module.types.target(&module.strings, name, &parts.types, &integers);
        self.checked_type(start, module.types.kind(ty), &parts)
    }

    /// Takes `%name = type`, and tells whether a struct follows, and not another name for some type.
    pub fn type_definition_head(&mut self) -> Parsed<bool> {
        self.advance();
        self.expect(Kind::Equals)?;
        self.expect_word("type")?;
        Ok(self.token.word() == b"opaque" || self.at_struct_body())
    }

    /// What follows `type` in the definition of the struct `id`.
    pub fn struct_definition(&mut self, id: TypeId, name: StringId) -> Parsed {
        if !self.eat_word("opaque") {
            let start = self.token.start;
            let (packed, fields) = self.struct_body()?;
            let kind = TypeKind::IdentifiedStruct { name, packed, opaque: false };
            self.check_parts(start, kind, &fields)?;
            self.module.types.redefine_struct(id, kind, &fields.types);
        }
        Ok(())
    }
}

pub(super) fn opaque_struct(name: StringId) -> TypeKind {
    TypeKind::IdentifiedStruct { name, packed: false, opaque: true }
}
