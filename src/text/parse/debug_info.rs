//! Debug-info nodes, whose fields the schema describes.

use num_bigint::BigInt;

use super::findings::Parsed;
use super::lexer::Kind;
use super::parser::Parser;
use crate::Escaped;
use crate::ir::metadata::dwarf::{self, Names};
use crate::ir::metadata::schema::{compile_unit, derived_type, enumerator, file, subprogram, subrange};
use crate::ir::metadata::{Field, Metadata, NodeBuilder, NodeKind, Syntax};
use crate::ir::{TypeId, Types};

/// What is known about a node while its fields are parsed.
struct Draft<'n> {
    node: &'n mut NodeBuilder,
    fields: &'static [Field],
    /// A bit for each field that has been given.
    given: u64,
    /// The `spFlags:` that the fields which they replaced in LLVM 8 come to.
    old_subprogram_flags: u64,
    has_negative_value: bool,
}

impl Draft<'_> {
    fn has(&self, field: &Field) -> bool {
        self.fields.iter().position(|other| other.name == field.name).is_some_and(|index| self.given >> index & 1 == 1)
    }
}

impl Parser<'_, '_> {
    /// `!DIKind(fields)`
    pub fn specialized_node(&mut self, node: &mut NodeBuilder, distinct: bool) -> Parsed {
        let start = self.token.start;
        let Some(kind) = NodeKind::from_keyword(self.token.text) else {
            if self.token.text == b"DIArgList" {
                fail!(start, "`!DIArgList` can only be an operand of an instruction or of a debug record");
            }
            return self.expected("a kind of metadata node");
        };
        self.advance();
        self.expect(Kind::OpenParen)?;
        if kind == NodeKind::Expression {
            *node = self.expression_elements()?;
            node.distinct = distinct;
            return Ok(());
        }
        node.reset(kind);
        node.distinct = distinct;
        let fields = kind.schema().fields;
        let mut draft = Draft {
            node,
            fields,
            given: 0,
            old_subprogram_flags: dwarf::DISPFlagDefinition,
            has_negative_value: false,
        };
        // Fields are usually in the order of the schema, so the search for each goes on from the last.
        let mut next = 0;
        self.list(Kind::CloseParen, |parser| {
            if !parser.at(Kind::Label) {
                return parser.expected("the name of a field, and `:`");
            }
            let label = parser.token.text;
            let is_named = |&index: &usize| fields[index].name.as_bytes() == label;
            let Some(index) = (next..fields.len()).find(is_named).or_else(|| (0..next).find(is_named)) else {
                return parser.irregular_field(&mut draft);
            };
            if draft.given >> index & 1 == 1 {
                fail!(parser.token.start, "this node already has `{}:`", fields[index].name);
            }
            (draft.given, next) = (draft.given | 1 << index, index + 1);
            parser.advance();
            parser.field(&fields[index], &mut draft)
        })?;
        let is_missing = |&(index, field): &(usize, &Field)| field.required && draft.given >> index & 1 == 0;
        if let Some((_, field)) = fields.iter().enumerate().find(is_missing) {
            fail!(start, "`!{}` needs the field `{}:`", kind.keyword(), field.name);
        }
        self.finish_node(start, &mut draft)
    }

    #[inline]
    fn field(&mut self, field: &Field, draft: &mut Draft<'_>) -> Parsed {
        let start = self.token.start;
        if !field.is_operand() {
            return self.integer_field(field.syntax).map(|value| draft.node.set_integer(field, value));
        }
        let integer = |parser: &mut Self, value: u64| Metadata::constant(parser.word_constant(TypeId::I64, value));
        let operand = match field.syntax {
            Syntax::String => {
                Some(self.interned_string()?).filter(|id| !id.is_empty()).map_or(Metadata::NULL, Into::into)
            }
            Syntax::OptionalString => self.interned_string()?.into(),
            Syntax::WideInteger => {
                draft.has_negative_value = self.at(Kind::NegativeInteger) || self.token.text.starts_with(b"-");
                self.wide_integer()?
            }
            _ if !self.at_integer() => self.metadata_or_null()?,
            Syntax::Size => self.unsigned(u64::MAX).map(|size| integer(self, size))?,
            Syntax::ExpressionBound => {
                let node = NodeBuilder::expression([dwarf::DW_OP_consts, self.signed(i64::MIN, i64::MAX)? as u64]);
                self.module.nodes.add(node.node()).into()
            }
            _ if matches!(field.syntax, Syntax::Bound)
                || field.kind == NodeKind::SubrangeType && field.name != "scope" =>
            {
                let min = if field.name == subrange::COUNT.name { -1 } else { i64::MIN };
                self.signed(min, i64::MAX).map(|bound| integer(self, bound as u64))?
            }
            _ => return self.expected("metadata or `null`"),
        };
        if field.non_null && operand.is_null() {
            fail!(start, "`{}:` cannot be null or empty", field.name);
        }
        draft.node.set_operand(field, operand);
        Ok(())
    }

    #[inline]
    fn integer_field(&mut self, syntax: Syntax) -> Parsed<u64> {
        match syntax {
            Syntax::Unsigned { max } => self.unsigned(max),
            Syntax::Signed => self.signed(i32::MIN.into(), i32::MAX.into()).map(|value| value as u64),
            Syntax::PlusOne => self.unsigned_32().map(|value| value.wrapping_add(1).into()),
            Syntax::Named(names) => self.named_number(names),
            Syntax::Flags(names) => {
                let mut flags = self.named_number(names)?;
                while self.eat(Kind::Bar) {
                    flags |= self.named_number(names)?;
                }
                Ok(flags)
            }
            _ => self.boolean().map(u64::from),
        }
    }

    fn boolean(&mut self) -> Parsed<bool> {
        self.expect_keyword("`true` or `false`", |word| matches!(word, b"true" | b"false").then(|| word == b"true"))
    }

    #[inline]
    fn named_number(&mut self, names: &Names) -> Parsed<u64> {
        if self.at_integer() {
            return self.unsigned(names.max);
        }
        match self.keyword(|word| names.number(word)) {
            Some(number) => Ok(number),
            None => self.expected(&format!("a number or a name such as `{}`", names.rows[1].0)),
        }
    }

    /// A number as a constant of 64 bits, or of as many as it needs with its sign.
    fn wide_integer(&mut self) -> Parsed<Metadata> {
        let (module, number) = (self.module, self.big_integer()?);
        let bits = if number < BigInt::ZERO { (!&number).bits() } else { number.bits() } + 1;
        if bits > Types::MAX_INTEGER_BITS.into() {
            return self.expected("a number that an integer type can hold");
        }
        self.advance();
        Ok(Metadata::constant(module.big_integer(module.types.integer(bits.max(64) as u32), &number)))
    }

    /// A field that the schema does not have.
    fn irregular_field(&mut self, draft: &mut Draft<'_>) -> Parsed {
        let (label, kind) = (self.token, draft.node.node().kind);
        self.advance();
        let mut set_flags =
            |mask: u64, flags: u64| draft.old_subprogram_flags = draft.old_subprogram_flags & !mask | flags;
        let mut flag =
            |parser: &mut Self, flag: u64| parser.boolean().map(|is_set| set_flags(flag, flag * u64::from(is_set)));
        match (kind, label.text) {
            (NodeKind::Generic, b"operands") => self.node_operands(draft.node),
            (NodeKind::Subprogram, b"isLocal") => flag(self, dwarf::DISPFlagLocalToUnit),
            (NodeKind::Subprogram, b"isDefinition") => flag(self, dwarf::DISPFlagDefinition),
            (NodeKind::Subprogram, b"isOptimized") => flag(self, dwarf::DISPFlagOptimized),
            (NodeKind::Subprogram, b"virtuality") => {
                self.named_number(&dwarf::VIRTUALITIES).map(|virtuality| set_flags(0, virtuality))
            }
            _ => fail!(label.start, "`!{}` has no field `{}:`", kind.keyword(), Escaped(label.text)),
        }
    }

    /// Applies the rules that concern several fields of the node at `start`.
    #[inline]
    fn finish_node(&self, start: usize, draft: &mut Draft<'_>) -> Parsed {
        let (kind, distinct) = (draft.node.node().kind, draft.node.distinct);
        match kind {
            NodeKind::AssignId | NodeKind::CompileUnit if !distinct => {
                fail!(start, "`!{}` has to be `distinct`", kind.keyword());
            }
            NodeKind::CompileUnit => {
                let has_name = draft.has(compile_unit::SOURCE_LANGUAGE_NAME);
                if has_name == draft.has(compile_unit::LANGUAGE) {
                    fail!(start, "`!DICompileUnit` needs either `language:` or `sourceLanguageName:`");
                } else if draft.has(compile_unit::SOURCE_LANGUAGE_VERSION) && !has_name {
                    fail!(start, "`sourceLanguageVersion:` needs `sourceLanguageName:`");
                }
            }
            NodeKind::Subprogram => {
                if !draft.has(subprogram::SP_FLAGS) {
                    draft.node.set_integer(subprogram::SP_FLAGS, draft.old_subprogram_flags);
                }
                if !distinct && draft.node.node().integer(subprogram::SP_FLAGS) & dwarf::DISPFlagDefinition != 0 {
                    fail!(start, "a `!DISubprogram` that is a definition has to be `distinct`");
                }
            }
            NodeKind::File if draft.has(file::CHECKSUM_KIND) != draft.has(file::CHECKSUM) => {
                fail!(start, "`checksumkind:` and `checksum:` go together");
            }
            NodeKind::Enumerator if draft.node.node().integer(enumerator::IS_UNSIGNED) != 0 => {
                if draft.has_negative_value {
                    fail!(start, "an unsigned enumerator cannot be negative");
                }
                // It needs no bit for a sign.
                let value = draft.node.node().operand(enumerator::VALUE).as_constant();
                if let Some(word) = value.and_then(|value| self.module.as_u64(value)) {
                    draft.node.set_operand(
                        enumerator::VALUE,
                        Metadata::constant(self.module.integer(TypeId::I64, word as i64)),
                    );
                }
            }
            // Without a key, LLVM keeps nothing else of pointer authentication.
            NodeKind::DerivedType if draft.node.node().integer(derived_type::PTRAUTH_KEY) == 0 => {
                use derived_type::*;
                for field in [
                    PTRAUTH_IS_ADDRESS_DISCRIMINATED,
                    PTRAUTH_EXTRA_DISCRIMINATOR,
                    PTRAUTH_ISA_POINTER,
                    PTRAUTH_AUTHENTICATES_NULL_VALUES,
                ] {
                    draft.node.set_integer(field, 0);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The elements of a `DIExpression`, and its closing parenthesis.
    fn expression_elements(&mut self) -> Parsed<NodeBuilder> {
        let mut elements = smallvec::SmallVec::<[u64; 16]>::new();
        self.list(Kind::CloseParen, |parser| {
            let named = |word: &[u8]| dwarf::OPERATIONS.number(word).or_else(|| dwarf::ENCODINGS.number(word));
            elements.push(match parser.at_integer() {
                true => parser.unsigned(u64::MAX)?,
                false => parser.expect_keyword("a number or an operation such as `DW_OP_deref`", named)?,
            });
            Ok(())
        })?;
        Ok(NodeBuilder::expression(elements))
    }
}
