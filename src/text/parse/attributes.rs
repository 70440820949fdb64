//! Attributes and calling conventions.

use super::findings::Parsed;
use super::lexer::Kind;
use super::parser::Parser;
use crate::ir::attribute_values::{
    ALLOC_KINDS, ALLOC_SIZE_NO_COUNT, CAPTURE_COMPONENTS, FLOAT_CLASSES, UWTABLE_ASYNC, UWTABLE_SYNC, denormal, memory,
};
use crate::ir::{
    Attribute, AttributeKind, AttributePlaces, AttributeSetId, AttributeShape, CallingConvention, StringId, TypeId,
};
use crate::version::upgrade::retired;

fn row(rows: &[(&str, u64)], word: &[u8]) -> Option<u64> {
    rows.iter().find(|(keyword, _)| keyword.as_bytes() == word).map(|row| row.1)
}

fn position(keywords: &[&str], word: &[u8]) -> Option<usize> {
    keywords.iter().position(|keyword| !keyword.is_empty() && keyword.as_bytes() == word)
}

impl Parser<'_, '_> {
    #[inline]
    pub fn calling_convention(&mut self) -> Parsed<CallingConvention> {
        let start = self.token.start;
        let word = self.token.word();
        // Every keyword of a convention has one of these, which spares most words the search.
        if !word.ends_with(b"cc") && !word.starts_with(b"cc") && !word.contains(&b'_') {
            return Ok(CallingConvention::C);
        } else if let [b'c', b'c', rest @ ..] = word
            && rest.iter().all(u8::is_ascii_digit)
        {
            // The space before the number may be left out.
            self.token.end = start + 2;
            self.advance();
            return self.unsigned(CallingConvention::MAX.into()).map(|number| CallingConvention(number as u16));
        } else if self.eat_word("riscv_vls_cc") {
            let bits = if self.at(Kind::OpenParen) { self.parenthesized(Self::unsigned_32)? } else { 128 };
            return match CallingConvention::from_keyword(format!("riscv_vls_cc({bits})").as_bytes()) {
                Some(convention) => Ok(convention),
                None => fail!(start, "the vector length of `riscv_vls_cc` is a power of two from 32 to 65536"),
            };
        }
        let renamed = |word: &[u8]| match word {
            b"x86_64_win64cc" => Some(CallingConvention::WIN64),
            b"webkit_jscc" => Some(CallingConvention(12)),
            _ => None,
        };
        Ok(self.keyword(|word| CallingConvention::from_keyword(word).or_else(|| renamed(word))).unwrap_or_default())
    }

    /// The attributes of a parameter or a result, which follow its type or precede it.
    #[inline]
    pub fn value_attributes(&mut self, place: AttributePlaces) -> Parsed<AttributeSetId> {
        match self.token.kind {
            Kind::Word | Kind::String => self.some_value_attributes(place),
            _ => Ok(AttributeSetId::EMPTY),
        }
    }

    fn some_value_attributes(&mut self, place: AttributePlaces) -> Parsed<AttributeSetId> {
        let (module, start, pointee) = (self.module, self.token.start, self.pointee);
        let mut attributes = smallvec::SmallVec::<[Attribute; 12]>::new();
        loop {
            attributes.push(if self.eat_word("nocapture") {
                Attribute::Integer(AttributeKind::Captures, 0)
            } else if let Some(attribute) = self.attribute(place, pointee)? {
                attribute
            } else {
                break;
            });
        }
        self.pointee = pointee;
        let add = || module.attributes.add_set(&module.strings, &mut attributes.to_vec());
        Ok(match pointee {
            _ if attributes.is_empty() => AttributeSetId::EMPTY,
            // The same text can mean another `byval`.
            Some(_) => add(),
            None => *self.known_sets.entry(&self.source[start..self.token.start]).or_insert_with(add),
        })
    }

    /// The attributes of a function, a call or a variable, with the groups among them.
    #[inline]
    pub fn function_attributes(&mut self) -> Parsed<AttributeSetId> {
        let mut set = AttributeSetId::EMPTY;
        if self.at(Kind::AttributeGroup) {
            set = self.attribute_group();
        }
        match self.token.kind {
            Kind::Word if AttributeKind::from_keyword(self.token.text).is_some() => {}
            Kind::Word if retired::memory_effects(self.token.text).is_some() => {}
            Kind::String | Kind::AttributeGroup => {}
            _ => return Ok(set),
        }
        self.attribute_list(set, true)
    }

    /// As in LLVM, a group that is not defined is empty.
    fn attribute_group(&mut self) -> AttributeSetId {
        let set = self.symbols.attribute_groups.get(&(self.token.number as u32)).copied().unwrap_or_default();
        self.advance();
        set
    }

    /// Function attributes. Those of `groups`, and of the groups that come, count before those that are spelled out.
    fn attribute_list(&mut self, groups: AttributeSetId, allows_groups: bool) -> Parsed<AttributeSetId> {
        let module = self.module;
        let (mut attributes, mut grouped) = (Vec::new(), module.attributes.get(groups).to_vec());
        let mut old_effects = None;
        loop {
            if allows_groups && self.at(Kind::AttributeGroup) {
                grouped.extend_from_slice(module.attributes.get(self.attribute_group()));
            } else if let Some(effects) = self.keyword(retired::memory_effects) {
                old_effects = Some(old_effects.unwrap_or(effects) & effects);
            } else if let Some(attribute) = self.attribute(AttributePlaces::FUNCTION, None)? {
                attributes.push(attribute);
            } else {
                break;
            }
        }
        attributes.extend(old_effects.map(|effects| Attribute::Integer(AttributeKind::Memory, effects)));
        attributes.append(&mut grouped);
        Ok(module.attributes.add_set(&module.strings, &mut attributes))
    }

    /// `attributes #N = { ... }`
    pub fn attribute_group_definition(&mut self) -> Parsed<(u32, AttributeSetId)> {
        self.advance();
        let (start, number) = (self.token.start, self.token.number as u32);
        if !self.eat(Kind::AttributeGroup) {
            return self.expected("the number of a group, such as `#0`");
        }
        self.expect(Kind::Equals)?;
        self.expect(Kind::OpenBrace)?;
        let set = self.attribute_list(AttributeSetId::EMPTY, false)?;
        if !self.eat(Kind::CloseBrace) {
            return self.expected("an attribute or `}`");
        } else if set == AttributeSetId::EMPTY {
            fail!(start, "this group has no attributes");
        }
        Ok((number, set))
    }

    /// The attribute that starts here, if one does. `pointee` is that of the parameter's type.
    fn attribute(&mut self, place: AttributePlaces, pointee: Option<TypeId>) -> Parsed<Option<Attribute>> {
        let start = self.token.start;
        if self.at(Kind::String) {
            let key = self.interned_string()?;
            let value = if self.eat(Kind::Equals) { self.interned_string()? } else { StringId::EMPTY };
            return Ok(Some(Attribute::String { key, value }));
        }
        let Some(kind) = self.keyword(AttributeKind::from_keyword) else { return Ok(None) };
        // A function's own alignment may stand among its attributes.
        if !kind.places().contains(place) && kind != AttributeKind::Alignment {
            let place = match place {
                AttributePlaces::FUNCTION => "a function",
                AttributePlaces::PARAMETER => "a parameter",
                _ => "a result",
            };
            fail!(start, "`{}` does not apply to {place}", kind.keyword());
        }
        Ok(Some(match kind.shape() {
            AttributeShape::Flag if kind == AttributeKind::DeadOnReturn && self.at(Kind::OpenParen) => {
                Attribute::Integer(AttributeKind::DeadBytesOnReturn, self.attribute_number(kind)?)
            }
            AttributeShape::Flag => Attribute::Flag(kind),
            AttributeShape::Integer => Attribute::Integer(kind, self.attribute_number(kind)?),
            AttributeShape::Type => match pointee {
                // These three are older than their types.
                Some(pointee)
                    if !self.at(Kind::OpenParen)
                        && matches!(
                            kind,
                            AttributeKind::ByVal | AttributeKind::StructRet | AttributeKind::InAlloca
                        ) =>
                {
                    Attribute::Type(kind, pointee)
                }
                _ => Attribute::Type(kind, self.parenthesized(Self::ty)?),
            },
            AttributeShape::Range => self.parenthesized(|parser| parser.range_attribute(kind))?,
            AttributeShape::RangeList => self.parenthesized(|parser| parser.range_list_attribute(kind))?,
        }))
    }

    fn attribute_number(&mut self, kind: AttributeKind) -> Parsed<u64> {
        use AttributeKind::{Alignment, StackAlignment, UWTable};
        match kind {
            Alignment | StackAlignment if self.eat(Kind::Equals) => return Ok(self.alignment()?.bytes()),
            Alignment if !self.at(Kind::OpenParen) => return Ok(self.alignment()?.bytes()),
            UWTable if !self.at(Kind::OpenParen) => return Ok(UWTABLE_ASYNC),
            _ => {}
        }
        self.parenthesized(|parser| match kind {
            Alignment | StackAlignment => Ok(parser.alignment()?.bytes()),
            UWTable => {
                let kinds = [("sync", UWTABLE_SYNC), ("async", UWTABLE_ASYNC)];
                parser.expect_keyword("`sync` or `async`", |word| row(&kinds, word))
            }
            AttributeKind::AllocKind => parser.allocation_kind(),
            AttributeKind::AllocSize => parser.allocation_size(),
            AttributeKind::Captures => parser.captures(),
            AttributeKind::DenormalFpEnv => parser.denormal_modes(),
            AttributeKind::Memory => parser.memory_effects(),
            AttributeKind::NoFPClass => parser.float_classes(),
            AttributeKind::VScaleRange => {
                let min = parser.unsigned_32()?;
                let max = if parser.eat(Kind::Comma) { parser.unsigned_32()? } else { min };
                Ok(u64::from(min) << 32 | u64::from(max))
            }
            _ if parser.at(Kind::Integer) && parser.token.number == 0 => parser.expected("a number of bytes above 0"),
            _ => parser.unsigned(u64::MAX),
        })
    }

    fn denormal_modes(&mut self) -> Parsed<u64> {
        let pair = |parser: &mut Self| {
            let mode = |parser: &mut Self| {
                parser.expect_keyword("a mode such as `preservesign`", |word| position(&denormal::MODES, word))
            };
            let output = mode(parser)?;
            Ok((output | if parser.eat(Kind::Bar) { mode(parser)? } else { output } << 2) as u64)
        };
        let is_for_all = !self.at(Kind::Label);
        let all = if is_for_all { pair(self)? } else { 0 };
        if is_for_all && !self.eat(Kind::Comma) {
            return Ok(all << 4 | all);
        } else if !self.at(Kind::Label) || self.token.text != b"float" {
            return self.expected("`float:`");
        }
        self.advance();
        Ok(pair(self)? << 4 | all)
    }

    fn allocation_kind(&mut self) -> Parsed<u64> {
        let start = self.token.start;
        let words = self.string()?;
        match words.split(|&byte| byte == b',').try_fold(0, |kinds, word| Some(kinds | row(ALLOC_KINDS, word)?)) {
            Some(kinds) => Ok(kinds),
            None => fail!(start, "expected some of alloc, realloc, free, uninitialized, zeroed and aligned"),
        }
    }

    fn allocation_size(&mut self) -> Parsed<u64> {
        let start = self.token.start;
        let size = self.unsigned(u32::MAX.into())?;
        let count = if self.eat(Kind::Comma) { Some(self.unsigned(ALLOC_SIZE_NO_COUNT - 1)?) } else { None };
        if count == Some(size) {
            fail!(start, "the size and the count of `allocsize` cannot be the same parameter");
        }
        Ok(size << 32 | count.unwrap_or(ALLOC_SIZE_NO_COUNT))
    }

    /// Takes the `word:` that is next, if `lookup` knows the word.
    fn labelled<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Parsed<Option<T>> {
        let kind = self.token.kind;
        let found = if matches!(kind, Kind::Label | Kind::Word) { lookup(self.token.text) } else { None };
        if found.is_some() {
            self.advance();
            if kind == Kind::Word {
                self.expect(Kind::Colon)?;
            }
        }
        Ok(found)
    }

    fn captures(&mut self) -> Parsed<u64> {
        // The components that are captured in other ways, and those that are returned.
        let mut sides = [None, None];
        let mut side = 0;
        loop {
            if side == 0 && self.labelled(|word| (word == b"ret").then_some(()))?.is_some() {
                side = 1;
            }
            let start = self.token.start;
            let lookup = |word: &[u8]| row(CAPTURE_COMPONENTS, word).or((word == b"none").then_some(0));
            let component = self.expect_keyword("`none` or a part of a pointer, such as `address`", lookup)?;
            if sides[side].is_some_and(|earlier| earlier == 0 || component == 0) {
                fail!(start, "`none` cannot stand beside a part of a pointer");
            }
            *sides[side].get_or_insert(0) |= component;
            if !self.eat(Kind::Comma) {
                let other = sides[0].unwrap_or(0);
                return Ok(other << 4 | sides[1].unwrap_or(other));
            }
        }
    }

    fn memory_effects(&mut self) -> Parsed<u64> {
        let (mut result, mut has_location) = (0, false);
        loop {
            let start = self.token.start;
            // From LLVM 23, `target_mem` is all of the target's locations.
            let covers = |word: &[u8], location: &str| {
                location.as_bytes() == word || word == b"target_mem" && location.starts_with("target_mem")
            };
            let mask = |word: &[u8]| {
                memory::effects(memory::READ | memory::WRITE, |location| !word.is_empty() && covers(word, location))
            };
            let locations = self.labelled(|word| Some(mask(word)).filter(|&mask| mask != 0))?;
            let what = "a location such as `argmem:`, or `none`, `read`, `write` or `readwrite`";
            let access = self.expect_keyword(what, |word| position(&memory::ACCESSES, word))?;
            let everywhere = memory::effects(access, |_| true);
            result = match locations {
                Some(locations) => result & !locations | everywhere & locations,
                None if has_location => fail!(start, "the access to all other memory has to come first"),
                None => everywhere,
            };
            has_location |= locations.is_some();
            if !self.eat(Kind::Comma) {
                return Ok(result);
            }
        }
    }

    fn float_classes(&mut self) -> Parsed<u64> {
        if self.at_integer() {
            return self.signed(1, row(FLOAT_CLASSES, b"all").unwrap_or(0) as i64).map(|mask| mask as u64);
        }
        let mut mask = 0;
        while mask == 0 || !self.at(Kind::CloseParen) {
            mask |= self.expect_keyword("a class of numbers, such as `nan`", |word| row(FLOAT_CLASSES, word))?;
        }
        Ok(mask)
    }

    fn range_attribute(&mut self, kind: AttributeKind) -> Parsed<Attribute> {
        let (module, start) = (self.module, self.token.start);
        let ty = self.ty()?;
        let Some(width) = module.types.integer_bits(ty) else { fail!(start, "a range has an integer type") };
        let bound = |parser: &mut Self| {
            let bits = match parser.token.kind {
                Kind::Integer => u64::from(u64::BITS - parser.token.number.leading_zeros()),
                _ => parser
                    .big_integer()
                    .map(|bound| if bound < 0.into() { (!bound).bits() + 1 } else { bound.bits() })?,
            };
            if bits > width.into() {
                parser.expected(&format!("an integer that fits i{width}"))
            } else {
                parser.number(ty)
            }
        };
        let lower = bound(self)?;
        self.expect(Kind::Comma)?;
        let upper = bound(self)?;
        if lower == upper && !module.is_null(lower) {
            fail!(start, "the bounds of a range can only be equal if they are 0");
        }
        Ok(Attribute::Range(kind, [lower, upper]))
    }

    fn range_list_attribute(&mut self, kind: AttributeKind) -> Parsed<Attribute> {
        let mut ranges: Vec<[i64; 2]> = Vec::new();
        while ranges.is_empty() || self.eat(Kind::Comma) {
            let start = self.token.start;
            let range = self.parenthesized(|parser| {
                let lower = parser.signed(i64::MIN, i64::MAX)?;
                parser.expect(Kind::Comma)?;
                Ok([lower, parser.signed(i64::MIN, i64::MAX)?])
            })?;
            if range[0] >= range[1] || ranges.last().is_some_and(|last| last[1] >= range[0]) {
                fail!(start, "ranges have to be in order, apart from each other, and not empty");
            }
            ranges.push(range);
        }
        Ok(Attribute::range_list(&self.module.strings, kind, &ranges))
    }
}
