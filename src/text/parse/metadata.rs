//! Metadata: definitions, references, tuples, and metadata as an operand.

use super::findings::Parsed;
use super::lexer::Kind;
use super::parser::Parser;
use crate::ir::metadata::{Metadata, NamedMetadata, NodeBuilder, NodeId, NodeKind};
use crate::ir::{MetadataOperand, TypeId, Value};

impl Parser<'_, '_> {
    /// The definitions of nodes up to `end`, of which the first is at `position` among all.
    pub fn node_definitions(&mut self, mut position: usize, end: usize) -> Parsed {
        let mut writer = self.module.nodes.writer();
        let mut node = NodeBuilder::new(NodeKind::Tuple);
        while self.at(Kind::MetadataNumber) && self.token.start < end {
            let (name, id) = (self.token, self.symbols.nodes.at(position));
            self.advance();
            self.expect(Kind::Equals)?;
            if self.symbols.nodes.get(name.number) != Some(id) {
                fail!(name.start, "!{} is already defined", name.number);
            }
            let distinct = self.eat_word("distinct");
            self.node_contents(&mut node, distinct, Some(id))?;
            writer.set(id, node.node());
            position += 1;
        }
        Ok(())
    }

    /// `!name = !{...}`
    pub fn named_metadata(&mut self) -> Parsed<NamedMetadata> {
        let mut named =
            NamedMetadata { name: self.module.strings.intern(&self.token.unescaped()), operands: Vec::new() };
        self.advance();
        for mark in [Kind::Equals, Kind::Exclaim, Kind::OpenBrace] {
            self.expect(mark)?;
        }
        self.list(Kind::CloseBrace, |parser| {
            if !(parser.at(Kind::MetadataNumber)
                || parser.at(Kind::MetadataName) && parser.token.text == b"DIExpression")
            {
                return parser.expected("the number of a node, such as `!0`");
            }
            parser.node().map(|node| named.operands.push(node))
        })?;
        Ok(named)
    }

    /// A node that is spelled out.
    #[inline]
    fn node_contents(&mut self, node: &mut NodeBuilder, distinct: bool, id: Option<NodeId>) -> Parsed {
        if self.at(Kind::MetadataName) {
            return self.specialized_node(node, distinct, id);
        } else if !self.eat(Kind::Exclaim) {
            return self.expected("a metadata node");
        }
        node.reset(NodeKind::Tuple);
        node.distinct = distinct;
        self.node_operands(node)
    }

    /// `{ operands }`
    #[inline]
    pub fn node_operands(&mut self, node: &mut NodeBuilder) -> Parsed {
        self.expect(Kind::OpenBrace)?;
        self.list(Kind::CloseBrace, |parser| parser.metadata_or_null().map(|operand| node.push_operand(operand)))
    }

    /// A node, by its number or spelled out.
    #[inline]
    pub fn node(&mut self) -> Parsed<Metadata> {
        if !self.at(Kind::MetadataNumber) {
            return self.nested(Self::inline_node);
        }
        let node = self.symbols.nodes.get(self.token.number).map_or_else(|| self.undefined_node(), Metadata::from);
        self.advance();
        Ok(node)
    }

    #[inline(never)]
    fn inline_node(&mut self) -> Parsed<Metadata> {
        let mut node = NodeBuilder::new(NodeKind::Tuple);
        self.node_contents(&mut node, false, None)?;
        Ok(self.module.nodes.add(node.node()).into())
    }

    #[cold]
    fn undefined_node(&self) -> Metadata {
        self.symbols.findings().note_undefined(self.token.start);
        (*self.symbols.unknown_node.get_or_init(|| {
            let mut node = NodeBuilder::tuple(&[]);
            node.distinct = true;
            self.module.nodes.add(node.node())
        }))
        .into()
    }

    /// Whether what comes next starts with `!`.
    #[inline]
    pub fn at_metadata(&self) -> bool {
        matches!(self.token.kind, Kind::MetadataNumber | Kind::MetadataName | Kind::Exclaim)
    }

    #[inline]
    pub fn metadata_or_null(&mut self) -> Parsed<Metadata> {
        if self.at(Kind::MetadataNumber) {
            return self.node();
        }
        if self.eat_word("null") { Ok(Metadata::NULL) } else { self.metadata() }
    }

    /// A node, a string or a constant.
    pub fn metadata(&mut self) -> Parsed<Metadata> {
        if self.at(Kind::Exclaim) && self.peek().kind == Kind::String {
            self.advance();
            return self.interned_string().map(Metadata::from);
        } else if self.at_metadata() {
            return self.node();
        }
        let ty = self.wrapped_type()?;
        self.constant(ty).map(Metadata::constant)
    }

    /// The type of a value that stands as metadata.
    fn wrapped_type(&mut self) -> Parsed<TypeId> {
        if self.token.word() == b"metadata" { self.expected("metadata, with no type before it") } else { self.ty() }
    }

    /// A type and a value that stand as metadata.
    pub fn wrapped_value(&mut self) -> Parsed<Value> {
        let ty = self.wrapped_type()?;
        self.value(ty)
    }

    /// Metadata within a function, where it can also hold the function's values.
    pub fn local_metadata(&mut self) -> Parsed<MetadataOperand> {
        if !self.at_metadata() {
            let value = self.wrapped_value()?;
            let is_constant = value.is_constant();
            return Ok(if is_constant {
                MetadataOperand::Metadata(Metadata::constant(value))
            } else {
                MetadataOperand::Local(value)
            });
        } else if !self.at(Kind::MetadataName) || self.token.text != b"DIArgList" {
            return self.metadata().map(MetadataOperand::Metadata);
        }
        let mut values = smallvec::SmallVec::<[Value; 8]>::new();
        self.advance();
        self.expect(Kind::OpenParen)?;
        self.list(Kind::CloseParen, |parser| parser.wrapped_value().map(|value| values.push(value)))?;
        Ok(MetadataOperand::ArgList(self.body.add_operands(&values)))
    }

    /// An argument of type `metadata`.
    pub fn metadata_argument(&mut self) -> Parsed<Value> {
        let (mut operand, nodes) = (self.local_metadata()?, &self.module.nodes);
        // LLVM unwraps a tuple of one constant, or of null.
        if let MetadataOperand::Metadata(metadata) = &mut operand {
            match nodes.resolve_as(*metadata, NodeKind::Tuple).map(|tuple| tuple.operands()) {
                Some(&[only]) if only.as_constant().is_some() => *metadata = only,
                Some(&[Metadata::NULL]) => *metadata = nodes.tuple(&[]),
                _ => {}
            }
        }
        Ok(self.body.add_metadata_operand(operand))
    }
}
