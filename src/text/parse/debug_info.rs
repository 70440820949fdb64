//! Debug-info nodes, whose fields the schema describes.

use num_bigint::BigInt;

use super::findings::Parsed;
use super::lexer::Kind;
use super::old_debug_info::{OLD_MAIN_FLAG, old_flag};
use super::parser::Parser;
use crate::ir::metadata::dwarf::{self, Names};
use crate::ir::metadata::schema::{
    compile_unit, derived_type, enumerator, file, global_variable_expression, subprogram, subrange,
};
use crate::ir::metadata::{Field, Metadata, NodeBuilder, NodeId, NodeKind, Syntax};
use crate::ir::{TypeId, Types};

/// What is known about a node while its fields are parsed.
pub(super) struct Draft<'n> {
    pub node: &'n mut NodeBuilder,
    /// Its id, unless it is spelled out within something else.
    pub id: Option<NodeId>,
    fields: &'static [Field],
    /// A bit for each field that has been given.
    given: u64,
    /// The `spFlags:` that the fields which they replaced in LLVM 8 come to.
    pub old_subprogram_flags: u64,
    /// Whether it has a field that LLVM 7 no longer has.
    pub has_old_fields: bool,
    has_negative_value: bool,
}

impl Draft<'_> {
    #[inline]
    fn bit(&self, field: &Field) -> u64 {
        self.fields.iter().position(|other| other.storage == field.storage).map_or(0, |index| 1 << index)
    }

    #[inline]
    fn has(&self, field: &Field) -> bool {
        self.given & self.bit(field) != 0
    }
}

impl Parser<'_, '_> {
    /// `!DIKind(fields)`
    pub fn specialized_node(&mut self, node: &mut NodeBuilder, distinct: bool, id: Option<NodeId>) -> Parsed {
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
            has_old_fields: false,
            id,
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
                let label = parser.token;
                parser.advance();
                return match (kind, label.text) {
                    (NodeKind::Generic, b"operands") => parser.node_operands(draft.node),
                    _ => parser.old_field(&label, &mut draft),
                };
            };
            if draft.given >> index & 1 == 1 {
                fail!(parser.token.start, "this node already has `{}:`", fields[index].name);
            }
            (draft.given, next) = (draft.given | 1 << index, index + 1);
            parser.advance();
            parser.field(&fields[index], &mut draft)
        })?;
        // Until LLVM 6 an empty expression was left out.
        if kind == NodeKind::GlobalVariableExpression && !draft.has(global_variable_expression::EXPR) {
            let empty = self.module.nodes.add(NodeBuilder::expression([]).node());
            draft.node.set_operand(global_variable_expression::EXPR, empty.into());
            draft.given |= draft.bit(global_variable_expression::EXPR);
        }
        let is_missing = |&(index, field): &(usize, &Field)| field.required && draft.given >> index & 1 == 0;
        if let Some((_, field)) = fields.iter().enumerate().find(is_missing) {
            fail!(start, "`!{}` needs the field `{}:`", kind.keyword(), field.name);
        }
        self.finish_node(start, &mut draft)
    }

    #[inline]
    pub fn field(&mut self, field: &Field, draft: &mut Draft<'_>) -> Parsed {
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
            _ if !self.at_integer() => {
                let operand = self.metadata_or_null()?;
                if operand.as_string().is_some() && field.name != "value" {
                    self.symbols.findings().old_debug_info.has_type_identifiers = true;
                }
                operand
            }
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

    pub fn boolean(&mut self) -> Parsed<bool> {
        self.expect_keyword("`true` or `false`", |word| matches!(word, b"true" | b"false").then(|| word == b"true"))
    }

    #[inline]
    pub fn named_number(&mut self, names: &Names) -> Parsed<u64> {
        if self.at_integer() {
            return self.unsigned(names.max);
        }
        match self.keyword(|word| {
            names.number(word).or_else(|| old_flag(word).filter(|_| std::ptr::eq(names, &dwarf::DI_FLAGS)))
        }) {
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

    /// Applies the rules that concern several fields of the node at `start`.
    #[inline]
    fn finish_node(&self, start: usize, draft: &mut Draft<'_>) -> Parsed {
        let kind = draft.node.node().kind;
        // LLVM 3.7 did not ask for `distinct`.
        let distinct = draft.node.distinct || draft.has_old_fields;
        match kind {
            NodeKind::AssignId | NodeKind::CompileUnit if !distinct => {
                fail!(start, "`!{}` has to be `distinct`", kind.keyword());
            }
            NodeKind::CompileUnit => {
                draft.node.distinct = true;
                let has_name = draft.has(compile_unit::SOURCE_LANGUAGE_NAME);
                if has_name == draft.has(compile_unit::LANGUAGE) {
                    fail!(start, "`!DICompileUnit` needs either `language:` or `sourceLanguageName:`");
                } else if draft.has(compile_unit::SOURCE_LANGUAGE_VERSION) && !has_name {
                    fail!(start, "`sourceLanguageVersion:` needs `sourceLanguageName:`");
                }
            }
            NodeKind::Subprogram => {
                let node = draft.node.node();
                let flags = node.integer(subprogram::FLAGS);
                let mut own_flags = if draft.has(subprogram::SP_FLAGS) {
                    node.integer(subprogram::SP_FLAGS)
                } else {
                    draft.old_subprogram_flags
                };
                if flags & OLD_MAIN_FLAG != 0 {
                    draft.node.set_integer(subprogram::FLAGS, flags & !OLD_MAIN_FLAG);
                    own_flags |= dwarf::DISPFlagMainSubprogram;
                }
                draft.node.set_integer(subprogram::SP_FLAGS, own_flags);
                let is_definition = own_flags & dwarf::DISPFlagDefinition != 0;
                draft.node.distinct |= is_definition;
                if is_definition && !distinct {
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
