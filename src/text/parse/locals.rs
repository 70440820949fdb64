//! The names and numbers of a function's arguments, blocks and instructions.
//!
//! A use that comes before the definition gets a stand-in: an argument past the real ones. They are replaced when the
//! function ends.

use std::borrow::Cow;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::findings::Parsed;
use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::symbols::Name;
use crate::ir::{BlockId, TypeId, Value, ValueKind};

#[derive(Clone, Copy)]
struct Local {
    value: Value,
    ty: TypeId,
}

/// A value that was used before its definition.
struct Forward {
    first_use: usize,
    definition: Option<Value>,
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    /// Whether the parser is within a body.
    pub are_open: bool,
    argument_count: usize,
    /// The numbered values that are defined. Their numbers rise, and usually are their positions.
    numbered: Vec<(u32, Local)>,
    /// The stand-ins for numbered values.
    awaited: HashMap<u32, Local>,
    /// The named values, and the stand-ins for them.
    named: HashMap<Cow<'a, [u8]>, Local>,
    forwards: Vec<Forward>,
}

impl Locals<'_> {
    /// Forgets the last function.
    pub fn clear(&mut self) {
        // Clearing takes time by capacity, which must not stay that of the largest function.
        const KEPT: usize = 1024;
        self.named.clear();
        self.named.shrink_to(KEPT);
        self.awaited.clear();
        self.awaited.shrink_to(KEPT);
        self.numbered.clear();
        self.forwards.clear();
        self.argument_count = usize::MAX;
    }

    /// Starts the body, once the arguments are defined.
    pub fn open(&mut self, argument_count: usize) {
        (self.are_open, self.argument_count) = (true, argument_count);
    }

    pub fn blocks(&self) -> impl Iterator<Item = (Name<'static>, BlockId)> {
        let numbered = self.numbered.iter().map(|(number, local)| (Name::Number(*number), local));
        let named = self.named.iter().map(|(name, local)| (Name::Text(Cow::Owned(name.to_vec())), local));
        numbered.chain(named).filter_map(|(name, local)| Some((name, local.value.as_block()?)))
    }

    /// Which of the forward references `value` stands in for.
    #[inline]
    fn forward_index(argument_count: usize, value: Value) -> Option<usize> {
        let ValueKind::Argument(index) = value.kind() else { return None };
        (index as usize).checked_sub(argument_count)
    }

    /// `value`, or if it is a stand-in, its definition.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        Self::forward_index(self.argument_count, value)
            .and_then(|index| self.forwards[index].definition)
            .unwrap_or(value)
    }

    #[inline]
    fn find_number(&self, number: u32) -> Option<Local> {
        match self.numbered.get(number as usize) {
            Some(&(found, local)) if found == number => Some(local),
            _ if self.numbered.last().is_none_or(|last| last.0 < number) => None,
            _ => self.numbered.binary_search_by_key(&number, |entry| entry.0).ok().map(|index| self.numbered[index].1),
        }
    }
}

impl<'a> Parser<'a, '_> {
    /// The value of type `ty` that the current token names.
    #[inline]
    pub fn local(&mut self, ty: TypeId) -> Parsed<Value> {
        let (locals, start) = (&mut self.locals, self.token.start);
        if !locals.are_open {
            return self.expected("a constant");
        }
        let number = self.token.number as u32;
        let defined = if self.token.kind == Kind::LocalNumber { locals.find_number(number) } else { None };
        let stand_in = || {
            locals.forwards.push(Forward { first_use: start, definition: None });
            Local { value: Value::argument(locals.argument_count + locals.forwards.len() - 1), ty }
        };
        let local = match defined {
            Some(local) => local,
            None if self.token.kind == Kind::LocalNumber => *locals.awaited.entry(number).or_insert_with(stand_in),
            None => *locals.named.entry(self.token.unescaped()).or_insert_with(stand_in),
        };
        if ty != local.ty && !self.adopt_type(local.value, ty) {
            self.check_use(start, ty, local.ty)?;
        }
        self.advance();
        Ok(local.value)
    }

    /// Defines a value under `name`, or else under the next number. It stands at `offset`.
    #[inline]
    pub fn define(&mut self, name: Option<&Token<'a>>, offset: usize, value: Value, ty: TypeId) -> Parsed {
        let (locals, local) = (&mut self.locals, Local { value, ty });
        let next = locals.numbered.last().map_or(0, |last| u64::from(last.0) + 1);
        let is_number = |name: &Token<'_>| matches!(name.kind, Kind::LocalNumber | Kind::LabelNumber);
        let earlier = match name {
            Some(name) if !is_number(name) && !name.text.is_empty() => {
                let text = name.unescaped();
                self.body.add_name(value, &text);
                match locals.named.entry(text) {
                    Entry::Occupied(mut entry) => Some(entry.insert(local)),
                    Entry::Vacant(entry) => {
                        entry.insert(local);
                        None
                    }
                }
            }
            _ => {
                let number = name.filter(|name| is_number(name)).map_or(next, |name| name.number);
                let Some(number) = u32::try_from(number).ok().filter(|_| number >= next) else {
                    fail!(offset, "numbers have to rise, so this one has to be {next} or greater");
                };
                locals.numbered.push((number, local));
                if locals.awaited.is_empty() { None } else { locals.awaited.remove(&number) }
            }
        };
        let Some(earlier) = earlier else { return Ok(()) };
        let Some(index) = Locals::forward_index(locals.argument_count, earlier.value) else {
            fail!(offset, "{} is already defined in this function", self.spelling(offset));
        };
        locals.forwards[index].definition = Some(value);
        if earlier.ty == ty || self.adopt_type(value, earlier.ty) {
            return Ok(());
        }
        self.check_use(self.locals.forwards[index].first_use, earlier.ty, ty)
    }

    /// Replaces the stand-ins, at the end of the body.
    pub fn close_locals(&mut self) -> Parsed {
        let locals = &mut self.locals;
        locals.are_open = false;
        if let Some(Forward { first_use, .. }) = locals.forwards.iter().find(|forward| forward.definition.is_none()) {
            let offset = *first_use;
            fail!(offset, "{} is not defined in this function", self.spelling(offset));
        } else if !locals.forwards.is_empty() {
            self.body.for_each_value_mut(|value| *value = locals.resolve(*value));
        }
        Ok(())
    }
}
