//! The parser's state, and the steps that every rule of the grammar is made of.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};

use super::findings::{Failure, Parsed};
use super::lexer::{Kind, Token};
use super::locals::Locals;
use super::outline::Entity;
use super::symbols::Symbols;
use crate::Escaped;
use crate::ir::metadata::AttachmentKind;
use crate::ir::{Align, AttributeSetId, Body, Expected, MAX_NESTING, Mismatch, Module, Op, StringId, TypeId, Value};
use crate::text::print::Describer;

/// Parses entities, one after another. Each thread has its own, and all add to the tables of one module.
pub(super) struct Parser<'a, 'm> {
    pub source: &'a [u8],
    /// The first token that has not been taken yet.
    pub token: Token<'a>,
    pub module: &'m Module,
    pub symbols: &'m Symbols<'a>,
    /// The body that is being built, whose vectors serve for one function after another.
    pub body: Body,
    pub locals: Locals<'a>,
    /// The operands of the open instruction, and after them those of the open constant expressions in it.
    pub operands: Vec<Value>,
    /// The type and the position of each of the operands.
    operand_places: Vec<(TypeId, usize)>,
    /// What the last type points to, if it was spelled as a typed pointer.
    pub pointee: Option<TypeId>,
    /// Whether the comma before an instruction's first attachment has been taken.
    pub is_after_comma: bool,
    /// Whether only types and the numbers of blocks are wanted, so that globals are not looked up.
    pub is_probing: bool,
    depth: usize,
    /// The last small constants, which saves most visits to the shared table.
    pub recent_numbers: Vec<Option<(TypeId, u64, Value)>>,
    /// The sets of parameter attributes, by their text.
    pub known_sets: HashMap<&'a [u8], AttributeSetId>,
    pub known_attachment_kinds: HashMap<&'a [u8], AttachmentKind>,
    /// The types that were found to have a size.
    pub sized_types: HashSet<TypeId>,
}

/// Returns a [`Failure`] at a position, with a formatted message.
macro_rules! fail {
    ($offset:expr, $($format:tt)*) => {
        return Err($crate::text::parse::findings::Failure::new($offset, format!($($format)*)))
    };
}

impl<'a, 'm> Parser<'a, 'm> {
    pub fn new(module: &'m Module, symbols: &'m Symbols<'a>) -> Self {
        Parser {
            source: symbols.source,
            token: Token::at(&[], 0),
            module,
            symbols,
            body: Body::new(TypeId::VOID),
            locals: Locals::default(),
            operands: Vec::new(),
            operand_places: Vec::new(),
            pointee: None,
            is_after_comma: false,
            is_probing: false,
            depth: 0,
            recent_numbers: Vec::new(),
            known_sets: HashMap::new(),
            sized_types: HashSet::new(),
            known_attachment_kinds: HashMap::new(),
        }
    }

    /// Starts afresh at `offset`.
    pub fn seek(&mut self, offset: usize) {
        self.token = Token::at(self.source, offset);
        self.drop_operands(0);
        (self.depth, self.is_after_comma, self.locals.are_open) = (0, false, false);
    }

    /// Parses all of `entity` by `rule`. A failure goes to the findings.
    pub fn entity<T>(&mut self, entity: &Entity, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        self.seek(entity.start);
        let parsed = rule(self).and_then(|parsed| match self.token.start {
            next if next == entity.end => Ok(parsed),
            next if next < entity.end => self.expected("a top-level entity"),
            _ => fail!(entity.end, "the entity before this one is not complete"),
        });
        parsed.map_err(|failure| self.symbols.findings().fail(failure)).ok()
    }

    #[inline]
    pub fn advance(&mut self) {
        self.token.advance(self.source);
    }

    /// The token after the current one.
    pub fn peek(&self) -> Token<'a> {
        Token::at(self.source, self.token.end)
    }

    #[inline]
    pub fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    /// Takes the token if it is of this kind.
    #[inline]
    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    /// Takes the token if it is this word.
    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at(Kind::Word) && self.token.text == word.as_bytes();
        if found {
            self.advance();
        }
        found
    }

    /// Takes the token if it is a word that `lookup` knows.
    #[inline]
    pub fn keyword<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let found = if self.at(Kind::Word) { lookup(self.token.text) } else { None };
        found.inspect(|_| self.advance())
    }

    pub fn expect_keyword<T>(&mut self, what: &str, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Parsed<T> {
        self.keyword(lookup).map_or_else(|| self.expected(what), Ok)
    }

    /// Takes a punctuation mark.
    #[inline]
    pub fn expect(&mut self, kind: Kind) -> Parsed {
        if self.eat(kind) { Ok(()) } else { Err(self.missing_mark(kind)) }
    }

    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Parsed {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    #[cold]
    fn missing_mark(&self, kind: Kind) -> Failure {
        let mark = b"=,*|:#!()[]{}<>".iter().find(|&&mark| Token::at(&[mark], 0).kind == kind);
        self.unexpected(&format!("`{}`", mark.map_or('?', |&mark| char::from(mark))))
    }

    /// Fails at the current token, which is not `what` should be there.
    #[inline]
    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(self.unexpected(what))
    }

    #[cold]
    fn unexpected(&self, what: &str) -> Failure {
        let message = match self.token.kind {
            Kind::Invalid => Escaped(self.token.text).to_string(),
            Kind::End => format!("expected {what}, and found the end of the file"),
            _ => format!("expected {what}, and found `{}`", self.spelling(self.token.start)),
        };
        Failure::new(self.token.start, message)
    }

    /// The token at `offset`, for a message.
    #[cold]
    pub fn spelling(&self, offset: usize) -> String {
        const LONGEST: usize = 200;
        let Token { start, end, .. } = Token::at(self.source, offset);
        let ellipsis = if end - start > LONGEST { "..." } else { "" };
        format!("{}{ellipsis}", Escaped(&self.source[start..end.min(start + LONGEST)]))
    }

    #[cold]
    pub fn type_name(&self, ty: TypeId) -> String {
        Describer::new(self.module).ty(ty)
    }

    /// Runs a rule that may come to run itself.
    #[inline]
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        self.check_depth(self.token.start, self.depth)?;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    #[inline]
    pub fn check_depth(&self, offset: usize, depth: usize) -> Parsed {
        if depth > MAX_NESTING {
            fail!(offset, "this is nested too deeply: the limit is {MAX_NESTING} levels");
        }
        Ok(())
    }

    /// Parses items with commas between them, and the mark that closes them.
    #[inline]
    pub fn list(&mut self, close: Kind, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        let mut has_item = !self.at(close);
        while has_item {
            item(self)?;
            has_item = self.eat(Kind::Comma);
        }
        self.expect(close)
    }

    /// `( rule )`
    #[inline]
    pub fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(Kind::OpenParen)?;
        let parsed = rule(self)?;
        self.expect(Kind::CloseParen).map(|()| parsed)
    }

    /// An integer from zero to `max`.
    #[inline]
    pub fn unsigned(&mut self, max: u64) -> Parsed<u64> {
        let number = match self.token.kind {
            Kind::Integer => Some(self.token.number),
            Kind::LongInteger => self.big_integer()?.try_into().ok(),
            _ => return self.expected("an unsigned integer"),
        };
        let Some(number) = number.filter(|&number| number <= max) else {
            return self.expected(&format!("an integer from 0 to {max}"));
        };
        self.advance();
        Ok(number)
    }

    #[inline]
    pub fn unsigned_32(&mut self) -> Parsed<u32> {
        self.unsigned(u32::MAX.into()).map(|number| number as u32)
    }

    /// An integer from `min` to `max`.
    pub fn signed(&mut self, min: i64, max: i64) -> Parsed<i64> {
        let number: Option<i64> = match self.token.kind {
            Kind::Integer => self.token.number.try_into().ok(),
            Kind::NegativeInteger => 0i64.checked_sub_unsigned(self.token.number),
            _ => self.big_integer()?.try_into().ok(),
        };
        let Some(number) = number.filter(|number| (min..=max).contains(number)) else {
            return self.expected(&format!("an integer from {min} to {max}"));
        };
        self.advance();
        Ok(number)
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Parsed<Align> {
        let start = self.token.start;
        match Align::from_bytes(self.unsigned(u64::MAX)?) {
            Some(align) => Ok(align),
            None => fail!(start, "an alignment is a power of two, up to 4294967296"),
        }
    }

    /// The bytes of a string.
    #[inline]
    pub fn string(&mut self) -> Parsed<Cow<'a, [u8]>> {
        if !self.at(Kind::String) {
            return self.expected("a string");
        }
        let bytes = self.token.unescaped();
        self.advance();
        Ok(bytes)
    }

    #[inline]
    pub fn interned_string(&mut self) -> Parsed<StringId> {
        self.string().map(|bytes| self.module.strings.intern(&bytes))
    }

    /// Adds an operand to the open operation.
    #[inline]
    pub fn push_operand(&mut self, value: Value, ty: TypeId, offset: usize) {
        self.operands.push(value);
        self.operand_places.push((ty, offset));
    }

    /// Parses a value of type `ty` as the next operand.
    #[inline]
    pub fn operand_of(&mut self, ty: TypeId) -> Parsed {
        let start = self.token.start;
        let value = self.value(ty)?;
        self.push_operand(value, ty, start);
        Ok(())
    }

    /// Parses a type and a value as the next operand.
    #[inline]
    pub fn operand(&mut self) -> Parsed<TypeId> {
        let ty = self.ty()?;
        self.operand_of(ty).map(|()| ty)
    }

    /// Parses `count` operands with commas between them, and gives the type of the last.
    #[inline]
    pub fn operand_list(&mut self, count: usize) -> Parsed<TypeId> {
        for _ in 1..count {
            self.operand()?;
            self.expect(Kind::Comma)?;
        }
        self.operand()
    }

    /// The type and the position of the operand at `index`.
    #[inline]
    pub fn operand_place(&self, index: usize) -> (TypeId, usize) {
        self.operand_places[index]
    }

    #[inline]
    pub fn drop_operands(&mut self, first: usize) {
        self.operands.truncate(first);
        self.operand_places.truncate(first);
    }

    /// Checks `op`, which stands at `offset`, against the operands from `first` on, and gives the type of its result.
    #[inline]
    pub fn result_type(&self, op: Op, stated: TypeId, first: usize, offset: usize) -> Parsed<TypeId> {
        let places = &self.operand_places[first..];
        self.module.result_type(op, stated, &self.operands[first..], |index| places[index].0).or_else(|mismatch| {
            let types: Vec<_> = places.iter().map(|place| place.0).collect();
            if let Some(Some(ty)) =
                self.symbols.allow_incomplete_ir.then(|| self.unchecked_result_type(op, stated, &types))
            {
                return Ok(ty);
            }
            let offset = mismatch.operand.and_then(|index| places.get(index)).map_or(offset, |place| place.1);
            let message = match (op, mismatch.found) {
                (Op::Cast(_), Some(from)) => {
                    format!("`{}` cannot convert {} to {}", op.keyword(), self.type_name(from), self.type_name(stated))
                }
                _ => format!("in `{}`: {}", op.keyword(), mismatch.message(|ty| self.type_name(ty))),
            };
            Err(Failure::new(offset, message))
        })
    }

    /// Fails unless what stands at `offset`, of type `found`, is of type `wanted`.
    #[inline]
    pub fn check_same_type(&self, offset: usize, wanted: TypeId, found: TypeId) -> Parsed {
        if wanted == found {
            return Ok(());
        }
        Err(self.mismatch(offset, Mismatch { operand: None, expected: Expected::Type(wanted), found: Some(found) }))
    }

    #[cold]
    pub fn mismatch(&self, offset: usize, mismatch: Mismatch) -> Failure {
        Failure::new(offset, mismatch.message(|ty| self.type_name(ty)))
    }
}
