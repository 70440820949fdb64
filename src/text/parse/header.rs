//! What a module says about itself: its target, its source file and its assembly.

use std::borrow::Cow;

use super::findings::{Failure, Parsed};
use super::lexer::Kind;
use super::parser::Parser;
use crate::ir::{DataLayout, Module, StringId};

/// One statement about the module.
pub(super) enum Header<'a> {
    SourceFilename(Cow<'a, [u8]>),
    Triple(Cow<'a, [u8]>),
    DataLayout(Cow<'a, [u8]>, Box<DataLayout>),
    /// Lines, and their properties.
    InlineAsm(Vec<Cow<'a, [u8]>>, Vec<[StringId; 2]>),
    /// `deplibs`, which has meant nothing since LLVM 3.3.
    Libraries,
}

impl Header<'_> {
    pub fn apply(self, module: &mut Module, layout: &mut DataLayout) {
        match self {
            Header::SourceFilename(name) => module.source_filename = name.into_owned(),
            Header::Triple(triple) => module.target_triple = triple.into_owned(),
            Header::DataLayout(text, parsed) => (module.data_layout, *layout) = (text.into_owned(), *parsed),
            Header::InlineAsm(lines, properties) => {
                lines.iter().for_each(|line| module.append_assembly(line, &properties))
            }
            Header::Libraries => {}
        }
    }
}

impl<'a> Parser<'a, '_> {
    /// From LLVM 23, properties and any number of lines may follow `module asm`.
    fn assembly(&mut self) -> Parsed<Header<'a>> {
        let mut properties = Vec::new();
        if self.eat(Kind::OpenParen) {
            self.list(Kind::CloseParen, |parser| {
                let key = parser.module.strings.intern(parser.token.text);
                parser.expect(Kind::Label)?;
                properties.push([key, parser.interned_string()?]);
                Ok(())
            })?;
        }
        let mut lines = vec![self.string()?];
        while self.at(Kind::String) {
            lines.push(self.string()?);
        }
        Ok(Header::InlineAsm(lines, properties))
    }

    pub fn header(&mut self) -> Parsed<Header<'a>> {
        let assigned_string = |parser: &mut Self| parser.expect(Kind::Equals).and_then(|()| parser.string());
        if self.eat_word("source_filename") {
            assigned_string(self).map(Header::SourceFilename)
        } else if self.eat_word("module") {
            self.expect_word("asm")?;
            self.assembly()
        } else if self.eat_word("deplibs") {
            self.expect(Kind::Equals)?;
            self.expect(Kind::OpenBracket)?;
            self.list(Kind::CloseBracket, |parser| parser.string().map(drop)).map(|()| Header::Libraries)
        } else if !self.eat_word("target") {
            self.expected("a top-level entity, such as `define`")
        } else if self.eat_word("triple") {
            assigned_string(self).map(Header::Triple)
        } else if self.eat_word("datalayout") {
            let start = self.peek().start;
            let text = assigned_string(self)?;
            let layout = DataLayout::parse(&text).map_err(|error| Failure::new(start, error.message()))?;
            Ok(Header::DataLayout(text, Box::new(layout)))
        } else {
            self.expected("`triple` or `datalayout`")
        }
    }
}
