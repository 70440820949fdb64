//! What a module says about itself: its target, its source file and its assembly.

use std::borrow::Cow;

use super::findings::{Failure, Parsed};
use super::lexer::Kind;
use super::parser::Parser;
use crate::ir::{DataLayout, Module};

/// One statement about the module.
pub(super) enum Header<'a> {
    SourceFilename(Cow<'a, [u8]>),
    Triple(Cow<'a, [u8]>),
    DataLayout(Cow<'a, [u8]>, Box<DataLayout>),
    InlineAsm(Cow<'a, [u8]>),
    /// `deplibs`, which has meant nothing since LLVM 3.3.
    Libraries,
}

impl Header<'_> {
    pub fn apply(self, module: &mut Module, layout: &mut DataLayout) {
        match self {
            Header::SourceFilename(name) => module.source_filename = name.into_owned(),
            Header::Triple(triple) => module.target_triple = triple.into_owned(),
            Header::DataLayout(text, parsed) => (module.data_layout, *layout) = (text.into_owned(), *parsed),
            Header::InlineAsm(line) => {
                module.inline_asm.extend_from_slice(&line);
                if module.inline_asm.last().is_some_and(|&last| last != b'\n') {
                    module.inline_asm.push(b'\n');
                }
            }
            Header::Libraries => {}
        }
    }
}

impl<'a> Parser<'a, '_> {
    pub fn header(&mut self) -> Parsed<Header<'a>> {
        let assigned_string = |parser: &mut Self| parser.expect(Kind::Equals).and_then(|()| parser.string());
        if self.eat_word("source_filename") {
            assigned_string(self).map(Header::SourceFilename)
        } else if self.eat_word("module") {
            self.expect_word("asm")?;
            self.string().map(Header::InlineAsm)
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
