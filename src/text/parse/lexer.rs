//! Cutting text into tokens. Keywords stay words, which each rule of the grammar compares with the few that it takes.

use std::borrow::Cow;

use super::search::{comment_end, find, is_name_byte, is_word_byte};
use crate::ir::TypeId;

/// What a token is. The comments say what its `text` and `number` hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    End,
    /// The text says what is wrong.
    Invalid,
    Word,
    /// One of the commonest types; the number is its id.
    Type,
    /// Any other `iN`; the number is its width.
    IntegerType,
    /// Decimal digits that fit the number.
    Integer,
    /// The same after a minus sign; the number is the magnitude.
    NegativeInteger,
    /// A longer decimal integer, or one that starts with `u0x` or `s0x`.
    LongInteger,
    Float,
    /// The text is what stands between the quotes, with its escapes. So it is for names and labels.
    String,
    /// `name:`
    Label,
    /// `1:`
    LabelNumber,
    /// `%name`
    Local,
    /// `%1`
    LocalNumber,
    /// `@name`
    Global,
    /// `@1`
    GlobalNumber,
    /// `$name`
    Comdat,
    /// `!name`
    MetadataName,
    /// `!1`
    MetadataNumber,
    /// `#1`
    AttributeGroup,
    /// `^1`
    Summary,
    Equals,
    Comma,
    Star,
    Bar,
    Colon,
    Hash,
    Exclaim,
    Ellipsis,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Less,
    Greater,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// Whether the text has a backslash. It is kept up to date only for strings, names and labels.
    has_escapes: bool,
    pub start: usize,
    pub end: usize,
    pub text: &'a [u8],
    pub number: u64,
}

/// A web page puts this in place of a space.
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl<'a> Token<'a> {
    /// The token at `offset`, or the first one after it.
    pub fn at(source: &'a [u8], offset: usize) -> Self {
        let mut token = Token { kind: Kind::End, has_escapes: false, start: offset, end: offset, text: &[], number: 0 };
        token.advance(source);
        token
    }

    /// The bytes that a string, a name or a label stands for.
    #[inline]
    pub fn unescaped(&self) -> Cow<'a, [u8]> {
        if self.has_escapes { Cow::Owned(unescape(self.text)) } else { Cow::Borrowed(self.text) }
    }

    /// The text of a word, and nothing for any other token.
    #[inline]
    pub fn word(&self) -> &'a [u8] {
        if self.kind == Kind::Word { self.text } else { &[] }
    }

    /// Becomes the next token.
    pub fn advance(&mut self, source: &'a [u8]) {
        let mut at = self.end + usize::from(source.get(self.end) == Some(&b' '));
        self.kind = loop {
            (self.start, self.end) = (at, at + 1);
            let Some(&byte) = source.get(at) else {
                (self.start, self.end) = (source.len(), source.len());
                break Kind::End;
            };
            break match byte {
                b' ' | b'\t' | b'\n' | b'\r' | 0 => {
                    at += 1;
                    at += 2 * usize::from(source.get(at..at + 2) == Some(b"  "));
                    continue;
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word_or_label(source),
                b'0'..=b'9' | b'-' | b'+' => self.number_or_label(source),
                b'%' => self.name(source, Kind::Local, Kind::LocalNumber),
                b'@' => self.name(source, Kind::Global, Kind::GlobalNumber),
                b'!' => self.metadata(source),
                b'"' => match self.quoted(source, at, Kind::String) {
                    Kind::String if source.get(self.end) == Some(&b':') => {
                        self.end += 1;
                        self.refuse_null_byte(Kind::Label)
                    }
                    kind => kind,
                },
                b',' => Kind::Comma,
                b'=' => Kind::Equals,
                b'(' => Kind::OpenParen,
                b')' => Kind::CloseParen,
                b'[' => Kind::OpenBracket,
                b']' => Kind::CloseBracket,
                b'{' => Kind::OpenBrace,
                b'}' => Kind::CloseBrace,
                b'<' => Kind::Less,
                b'>' => Kind::Greater,
                b'*' => Kind::Star,
                b'|' => Kind::Bar,
                b':' => Kind::Colon,
                b'#' => self.id(source, at + 1, Kind::AttributeGroup).unwrap_or(Kind::Hash),
                b'^' => self.id(source, at + 1, Kind::Summary).unwrap_or_else(|| self.invalid("expected a number")),
                b'$' | b'.' if self.label(source) => Kind::Label,
                b'$' if !source.get(at + 1).is_some_and(u8::is_ascii_digit) => {
                    self.name(source, Kind::Comdat, Kind::Comdat)
                }
                b'.' if source[at..].starts_with(b"...") => {
                    self.end = at + 3;
                    Kind::Ellipsis
                }
                _ if byte == b';' || source[at..].starts_with(b"/*") => match comment_end(source, at) {
                    Some(end) => {
                        at = end;
                        continue;
                    }
                    None => self.unclosed(source, "this comment is never closed"),
                },
                _ => match [NO_BREAK_SPACE, BYTE_ORDER_MARK].iter().find(|blank| source[at..].starts_with(blank)) {
                    Some(blank) => {
                        at += blank.len();
                        continue;
                    }
                    None => self.invalid("this character can only stand in a string or a comment"),
                },
            };
        };
    }

    #[cold]
    fn invalid(&mut self, message: &'static str) -> Kind {
        self.text = message.as_bytes();
        Kind::Invalid
    }

    #[cold]
    fn unclosed(&mut self, source: &[u8], message: &'static str) -> Kind {
        self.end = source.len();
        self.invalid(message)
    }

    #[inline(always)]
    fn word_or_label(&mut self, source: &'a [u8]) -> Kind {
        self.end = find(source, self.start, |byte| !is_word_byte(byte));
        (self.text, self.has_escapes) = (&source[self.start..self.end], false);
        match source.get(self.end) {
            Some(b':') => {
                self.end += 1;
                return Kind::Label;
            }
            Some(b'.' | b'-' | b'$') if self.label(source) => return Kind::Label,
            _ => {}
        }
        let ty = match self.text {
            b"ptr" => TypeId::PTR,
            b"i1" => TypeId::I1,
            b"i8" => TypeId::I8,
            b"i16" => TypeId::I16,
            b"i32" => TypeId::I32,
            b"i64" => TypeId::I64,
            b"void" => TypeId::VOID,
            b"label" => TypeId::LABEL,
            [b'i', b'0'..=b'9', ..] => {
                (self.number, self.end) = digits(source, self.start + 1);
                return Kind::IntegerType;
            }
            [b'u' | b's', b'0', b'x', _, ..] => return Kind::LongInteger,
            [b'f', b'0', b'x', _, ..] => return Kind::Float,
            _ => return Kind::Word,
        };
        self.number = ty.index() as u64;
        Kind::Type
    }

    /// Takes a label with no quotes, if one starts here.
    fn label(&mut self, source: &'a [u8]) -> bool {
        // A run that was already found to be no label is not searched again for each token in it.
        let is_first = self.start == 0 || !is_name_byte(source[self.start - 1]);
        let end = if is_first { find(source, self.start, |byte| !is_name_byte(byte)) } else { self.start };
        let is_label = source.get(end) == Some(&b':');
        if is_label {
            (self.text, self.has_escapes, self.end) = (&source[self.start..end], false, end + 1);
        }
        is_label
    }

    #[inline(always)]
    fn number_or_label(&mut self, source: &'a [u8]) -> Kind {
        let sign = source[self.start];
        let first_digit = self.start + usize::from(!sign.is_ascii_digit());
        (self.number, self.end) = digits(source, first_digit);
        let next = source.get(self.end).copied().unwrap_or(b' ');
        if is_name_byte(next) || next == b':' || self.end == first_digit || sign == b'+' {
            return self.unusual_number(source, first_digit);
        }
        self.integer(source)
    }

    #[inline(always)]
    fn integer(&mut self, source: &'a [u8]) -> Kind {
        self.text = &source[self.start..self.end];
        match self.text[0] {
            _ if self.number == u64::MAX => Kind::LongInteger,
            b'-' => Kind::NegativeInteger,
            _ => Kind::Integer,
        }
    }

    /// What starts as an integer does, but is a label or a float.
    fn unusual_number(&mut self, source: &'a [u8], first_digit: usize) -> Kind {
        let is_signed = first_digit > self.start;
        if !is_signed && source.get(self.end) == Some(&b':') {
            self.end += 1;
            return self.small(Kind::LabelNumber);
        } else if self.label(source) {
            return Kind::Label;
        }
        let rest = &source[first_digit..];
        let is_special =
            is_signed && [&b"inf"[..], b"qnan", b"nan(", b"snan("].iter().any(|word| rest.starts_with(word));
        let run = |from: usize, is_part: fn(u8) -> bool| find(source, from, |byte| !is_part(byte));
        let exponent = |at: usize, letter: u8| {
            let first = at + 1 + usize::from(matches!(source.get(at + 1), Some(b'+' | b'-')));
            let end = digits(source, first).1;
            if source.get(at).map(u8::to_ascii_lowercase) == Some(letter) && end > first { end } else { at }
        };
        if is_special {
            self.end = run(first_digit, is_word_byte);
            if source.get(self.end) == Some(&b'(') {
                self.end = (run(self.end + 1, is_word_byte) + 1).min(source.len());
            }
        } else if rest.starts_with(b"0x") {
            self.end = run(first_digit, is_word_byte);
            if source.get(self.end) == Some(&b'.') {
                self.end = exponent(run(self.end + 1, |byte| byte.is_ascii_hexdigit()), b'p');
            }
        } else if self.end > first_digit && source.get(self.end) == Some(&b'.') {
            self.end = exponent(digits(source, self.end + 1).1, b'e');
        } else if self.end > first_digit && source[self.start] != b'+' {
            return self.integer(source);
        } else {
            return self.invalid("expected a number after the sign, and after `+` a floating-point one");
        }
        self.text = &source[self.start..self.end];
        Kind::Float
    }

    /// What follows `%`, `@` or `$`.
    #[inline(always)]
    fn name(&mut self, source: &'a [u8], named: Kind, numbered: Kind) -> Kind {
        let first = self.start + 1;
        if let Some(kind) = self.id(source, first, numbered) {
            return kind;
        } else if source.get(first) == Some(&b'"') {
            let kind = self.quoted(source, first, named);
            return self.refuse_null_byte(kind);
        }
        self.end = find(source, first, |byte| !is_name_byte(byte));
        (self.text, self.has_escapes) = (&source[first..self.end], false);
        if self.end > first { named } else { self.invalid("expected a name or a number after this") }
    }

    #[inline(always)]
    fn metadata(&mut self, source: &'a [u8]) -> Kind {
        let first = self.start + 1;
        if let Some(kind) = self.id(source, first, Kind::MetadataNumber) {
            return kind;
        }
        self.end = find(source, first, |byte| !is_name_byte(byte));
        self.has_escapes = source.get(self.end) == Some(&b'\\');
        if self.has_escapes {
            self.end = find(source, self.end, |byte| !is_name_byte(byte) & (byte != b'\\'));
        }
        self.text = &source[first..self.end];
        if self.end > first {
            return Kind::MetadataName;
        }
        // To LLVM the mark and the number are two tokens.
        let after_blanks = first + source[first..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        self.id(source, after_blanks, Kind::MetadataNumber).unwrap_or(Kind::Exclaim)
    }

    /// Takes the number at `first`, if there is one.
    #[inline(always)]
    fn id(&mut self, source: &[u8], first: usize, kind: Kind) -> Option<Kind> {
        source.get(first).is_some_and(u8::is_ascii_digit).then(|| {
            (self.number, self.end) = digits(source, first);
            self.small(kind)
        })
    }

    #[inline(always)]
    fn small(&mut self, kind: Kind) -> Kind {
        if self.number <= u32::MAX.into() { kind } else { self.invalid("this number does not fit in 32 bits") }
    }

    #[inline]
    fn quoted(&mut self, source: &'a [u8], quote: usize, kind: Kind) -> Kind {
        let mut end = find(source, quote + 1, |byte| (byte == b'"') | (byte == b'\\') | (byte == 0));
        self.has_escapes = source.get(end) != Some(&b'"');
        if self.has_escapes {
            let Some(distance) = memchr::memchr(b'"', &source[end..]) else {
                return self.unclosed(source, "this string is never closed");
            };
            end += distance;
        }
        (self.text, self.end) = (&source[quote + 1..end], end + 1);
        kind
    }

    #[inline]
    fn refuse_null_byte(&mut self, kind: Kind) -> Kind {
        if self.has_escapes && self.unescaped().contains(&0) {
            self.invalid("a name cannot hold a null byte")
        } else {
            kind
        }
    }
}

/// The decimal number at `first`, which is `u64::MAX` if it is no less than that, and its end.
#[inline(always)]
fn digits(source: &[u8], first: usize) -> (u64, usize) {
    const MAX_EXACT_DIGITS: usize = 19;
    let (mut number, mut end) = (0u64, first);
    while let Some(digit @ ..10) = source.get(end).map(|byte| byte.wrapping_sub(b'0')) {
        number = number.wrapping_mul(10).wrapping_add(digit.into());
        end += 1;
    }
    (if end - first > MAX_EXACT_DIGITS { u64::MAX } else { number }, end)
}

/// `\\` is a backslash and `\41` a byte. Any other backslash stands for itself.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let hex = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (plain, rest) =
            text.split_at(if text.starts_with(b"\\") { 0 } else { find(text, 0, |byte| byte == b'\\') });
        bytes.extend_from_slice(plain);
        let (byte, len) = match *rest {
            [] => return bytes,
            [_, b'\\', ..] => (b'\\', 2),
            [_, high, low, ..] => hex(high).zip(hex(low)).map_or((b'\\', 1), |(high, low)| (high << 4 | low, 3)),
            _ => (b'\\', 1),
        };
        bytes.push(byte);
        text = &rest[len..];
    }
}
