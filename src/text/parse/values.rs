//! Values: references to globals, and constants other than expressions.

use hashbrown::HashMap;

use super::findings::{Parsed, UndefinedUse};
use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::symbols::{Labels, Name};
use crate::ir::{BlockId, ConstantKind, GlobalId, GlobalKind, TypeId, TypeKind, Value};

/// A few bytes of text describe a splat, but each of its lanes takes memory.
const MAX_SPLAT_LANES: u32 = 1 << 16;

impl<'a> Parser<'a, '_> {
    /// A value of type `ty`.
    #[inline]
    pub fn value(&mut self, ty: TypeId) -> Parsed<Value> {
        match self.token.kind {
            Kind::Local | Kind::LocalNumber => self.local(ty),
            Kind::Integer | Kind::NegativeInteger | Kind::LongInteger | Kind::Float => self.number(ty),
            Kind::Global | Kind::GlobalNumber => self.global(ty),
            _ => self.nested(|parser| parser.other_constant(ty)),
        }
    }

    /// A value of type `ty` that does not belong to a function.
    #[inline]
    pub fn constant(&mut self, ty: TypeId) -> Parsed<Value> {
        if matches!(self.token.kind, Kind::Local | Kind::LocalNumber) {
            self.expected("a constant")
        } else {
            self.value(ty)
        }
    }

    /// A type and a constant.
    #[inline]
    pub fn typed_constant(&mut self) -> Parsed<Value> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    #[cold]
    pub fn expected_value<T>(&self, ty: TypeId) -> Parsed<T> {
        self.expected(&format!("a value of type {}", self.type_name(ty)))
    }

    /// Fails unless the name at `offset`, whose type is `found`, is used as that.
    #[inline]
    pub fn check_use(&self, offset: usize, wanted: TypeId, found: TypeId) -> Parsed {
        if wanted != found {
            let (wanted, found) = (self.type_name(wanted), self.type_name(found));
            fail!(offset, "{} has the type {found}, and is used as {wanted}", self.spelling(offset));
        }
        Ok(())
    }

    /// The global that the current token names, if it is defined.
    #[inline]
    pub fn find_global(&self) -> Option<GlobalId> {
        if self.is_probing { None } else { self.symbols.globals.get(&Name::of(&self.token)).copied() }
    }

    fn global(&mut self, ty: TypeId) -> Parsed<Value> {
        let start = self.token.start;
        let value = match self.find_global() {
            Some(id) => self.check_use(start, ty, self.module.globals[id].ty).map(|()| id.into())?,
            None if self.module.types.address_space(ty).is_none() => return self.expected_value(ty),
            None => self.undefined_global(UndefinedUse { offset: start, ty, function_type: None }),
        };
        self.advance();
        Ok(value)
    }

    /// Notes the use, and gives a stand-in for the global.
    #[cold]
    pub fn undefined_global(&self, undefined: UndefinedUse) -> Value {
        if !self.is_probing {
            self.symbols.findings().undefined_globals.push(undefined);
        }
        self.module.poison(undefined.ty)
    }

    fn other_constant(&mut self, ty: TypeId) -> Parsed<Value> {
        let (module, start) = (self.module, self.token.start);
        let kind = module.types.kind(ty);
        let is_unknown = self.symbols.allow_incomplete_ir && module.types.is_struct(ty);
        let has_values = is_unknown || module.types.is_first_class(ty) && ty != TypeId::LABEL;
        let value = match (self.token.kind, self.token.text) {
            (Kind::Word, b"true" | b"false") if ty == TypeId::I1 => {
                self.word_constant(ty, (self.token.text[0] == b't').into())
            }
            (Kind::Word, b"null") if matches!(kind, TypeKind::Pointer { .. }) => module.null(ty),
            (Kind::Word, b"none") if ty == TypeId::TOKEN => module.null(ty),
            (Kind::Word, b"undef") if has_values => module.undef(ty),
            (Kind::Word, b"poison") if has_values => module.poison(ty),
            (Kind::Word, b"zeroinitializer") if has_values && module.has_zero(ty) => module.null(ty),
            _ => {
                let value = self.compound_constant(ty)?;
                self.check_depth(start, module.constants.depth(value))?;
                return self.check_same_type(start, ty, module.type_of(value)).map(|()| value);
            }
        };
        self.advance();
        Ok(value)
    }

    /// A constant of several tokens. The caller checks that it is of type `ty`.
    fn compound_constant(&mut self, ty: TypeId) -> Parsed<Value> {
        let (module, start) = (self.module, self.token.start);
        match (self.token.kind, module.types.kind(ty)) {
            (Kind::OpenBracket, TypeKind::Array { .. }) => {
                let value = self.members(ty, Kind::CloseBracket)?;
                // LLVM reads `[]` as having no value at all.
                Ok(if module.types.member_count(ty) == Some(0) { module.poison(ty) } else { value })
            }
            (Kind::Less, TypeKind::Vector { scalable: false, .. }) => self.members(ty, Kind::Greater),
            (
                Kind::OpenBrace,
                TypeKind::Struct { packed: false } | TypeKind::IdentifiedStruct { packed: false, .. },
            ) => self.members(ty, Kind::CloseBrace),
            (Kind::Less, TypeKind::Struct { packed: true } | TypeKind::IdentifiedStruct { packed: true, .. })
                if self.at_struct_body() =>
            {
                self.advance();
                let value = self.members(ty, Kind::CloseBrace)?;
                self.expect(Kind::Greater).map(|()| value)
            }
            _ if self.eat_word("c") => {
                let bytes = self.string()?;
                Ok(module.data(module.types.array(TypeId::I8, bytes.len() as u64), &bytes))
            }
            (_, TypeKind::Vector { len, scalable }) if self.eat_word("splat") => {
                let scalar = self.parenthesized(Self::typed_constant)?;
                self.check_same_type(start, module.types.scalar(ty), module.type_of(scalar))?;
                if len > MAX_SPLAT_LANES && !scalable && !module.is_null(scalar) {
                    fail!(start, "this splat is too long: the limit is {MAX_SPLAT_LANES} lanes");
                }
                Ok(module.splat(ty, scalar))
            }
            _ if self.eat_word("blockaddress") => self.parenthesized(|parser| parser.block_address(ty)),
            _ if self.eat_word("dso_local_equivalent") => self.global_wrapper(ConstantKind::DsoLocalEquivalent, ty),
            _ if self.eat_word("no_cfi") => self.global_wrapper(ConstantKind::NoCfi, ty),
            _ if self.eat_word("ptrauth") => self.parenthesized(Self::signed_pointer),
            _ => self.constant_expression()?.map_or_else(|| self.expected_value(ty), Ok),
        }
    }

    /// The members of a struct, an array or a vector, with the brackets around them.
    fn members(&mut self, ty: TypeId, close: Kind) -> Parsed<Value> {
        let (module, start, first) = (self.module, self.token.start, self.operands.len());
        // Plain numbers go straight into the bytes of a data constant, for as long as nothing else comes.
        let mut element_size = module.data_element_size(ty);
        let (mut bytes, mut count) = (Vec::new(), 0);
        self.advance();
        self.list(close, |parser| {
            let start = parser.token.start;
            let member_type = parser.ty()?;
            parser.check_same_type(start, module.types.member(ty, count).unwrap_or(member_type), member_type)?;
            count += 1;
            if let Some(size) = element_size {
                if let Some(word) = parser.word_literal(member_type)? {
                    bytes.extend_from_slice(&word.to_le_bytes()[..size]);
                    return Ok(());
                }
                for element in bytes.chunks_exact(size) {
                    let bits = crate::ir::Bits::from_le_bytes(&module.strings, element);
                    parser.push_operand(module.number(member_type, bits), member_type, start);
                }
                element_size = None;
            }
            parser.constant(member_type).map(|member| parser.push_operand(member, member_type, start))
        })?;
        match module.types.member_count(ty) {
            Some(wanted) if wanted == count => {}
            Some(wanted) => fail!(start, "{} has {wanted} members, and this constant has {count}", self.type_name(ty)),
            None if self.symbols.allow_incomplete_ir => {}
            None => fail!(start, "{} is opaque, so it has no constants", self.type_name(ty)),
        }
        let value = if element_size.is_some() {
            module.data(ty, &bytes)
        } else {
            module.aggregate(ty, &self.operands[first..])
        };
        self.drop_operands(first);
        Ok(value)
    }

    /// The global after `dso_local_equivalent` or `no_cfi`.
    fn global_wrapper(&mut self, kind: ConstantKind, ty: TypeId) -> Parsed<Value> {
        let (module, start) = (self.module, self.token.start);
        if !matches!(self.token.kind, Kind::Global | Kind::GlobalNumber) {
            return self.expected("the name of a global");
        }
        let value = self.global(ty)?;
        let Some(id) = value.as_global() else { return Ok(value) };
        if kind == ConstantKind::DsoLocalEquivalent && !self.has_function_type(id) {
            fail!(start, "expected a function, an ifunc or an alias of a function");
        }
        Ok(module.constants.add(ty, kind, &[value]))
    }

    /// Until all are parsed, only the globals that are not functions have their value type.
    fn has_function_type(&self, id: GlobalId) -> bool {
        let global = &self.module.globals[id];
        matches!(global.kind, GlobalKind::Function(_)) || self.module.types.signature(global.value_type).is_some()
    }

    fn block_address(&mut self, ty: TypeId) -> Parsed<Value> {
        match self.function_and_block(ty)? {
            Some((function, block)) => {
                let ty = self.module.globals[function].ty;
                Ok(self.module.constants.add(ty, ConstantKind::BlockAddress(block), &[function.into()]))
            }
            None => Ok(self.module.poison(ty)),
        }
    }

    /// `@function, %block`. It gives nothing where another error is going to be reported instead.
    pub fn function_and_block(&mut self, ty: TypeId) -> Parsed<Option<(GlobalId, BlockId)>> {
        let start = self.token.start;
        if !matches!(self.token.kind, Kind::Global | Kind::GlobalNumber) {
            return self.expected("the name of a function");
        }
        let function = self.find_global();
        self.advance();
        self.expect(Kind::Comma)?;
        let label = self.token;
        if !self.eat(Kind::Local) && !self.eat(Kind::LocalNumber) {
            return self.expected("the name of a block");
        }
        let Some(function) = function else {
            self.undefined_global(UndefinedUse { offset: start, ty, function_type: None });
            return Ok(None);
        };
        let entity = self.symbols.global_entities.get(function.index());
        let Some(entity) = entity.filter(|entity| Token::at(self.source, entity.start).word() == b"define") else {
            fail!(start, "{} is not a function with a body", self.spelling(start));
        };
        let labels = self.symbols.labels[function.index()].get_or_init(|| Box::new(self.probe_labels(entity.start)));
        let Some(labels): Option<&HashMap<Name<'a>, _>> = Option::as_ref(labels) else { return Ok(None) };
        match labels.get(&Name::of(&label)) {
            Some(&block) => Ok(Some((function, block))),
            None => fail!(label.start, "{} has no block {}", self.spelling(start), self.spelling(label.start)),
        }
    }

    /// Only a full parse numbers the blocks that have no label, so the function is parsed one more time.
    fn probe_labels(&self, start: usize) -> Labels {
        let mut probe = Parser::new(self.module, self.symbols);
        probe.is_probing = true;
        probe.seek(start);
        probe.function().ok().map(|_| probe.locals.blocks().collect())
    }

    /// The operands of `ptrauth`.
    fn signed_pointer(&mut self) -> Parsed<Value> {
        let module = self.module;
        let no_pointer = module.null(TypeId::PTR);
        let mut operands = [no_pointer, no_pointer, module.null(TypeId::I64), no_pointer, no_pointer];
        for (index, operand) in operands.iter_mut().enumerate() {
            if index == 1 {
                self.expect(Kind::Comma)?;
            } else if index > 1 && !self.eat(Kind::Comma) {
                break;
            }
            let start = self.token.start;
            *operand = self.typed_constant()?;
            let ty = module.type_of(*operand);
            let (fits, what) = match index {
                1 => (ty == TypeId::I32 && module.as_u64(*operand).is_some(), "an i32 number as the key"),
                2 => (ty == TypeId::I64 && module.as_u64(*operand).is_some(), "an i64 number as the discriminator"),
                _ => (module.types.address_space(ty).is_some(), "a pointer"),
            };
            if !fits {
                fail!(start, "in `ptrauth`: expected {what}");
            }
        }
        Ok(module.constants.add(module.type_of(operands[0]), ConstantKind::PtrAuth, &operands))
    }
}
