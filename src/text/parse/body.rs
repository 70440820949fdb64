//! The body of a function: its blocks, and what stands around each instruction.

use std::mem::take;

use super::findings::Parsed;
use super::lexer::Kind;
use super::parser::Parser;
use crate::ir::metadata::{Attachment, AttachmentKind, FixedKind, Location, Metadata};
use crate::ir::{BlockId, Body, DebugRecord, DebugRecordKind, InstructionId, LocationId, MAX_ENTRIES, TypeId, Value};

impl Parser<'_, '_> {
    /// Empties the body, before the arguments of the next function are defined.
    pub fn start_function(&mut self) {
        let body = &mut self.body;
        body.instructions.clear();
        body.block_ends.clear();
        body.operand_pool.clear();
        body.metadata_operands.clear();
        body.locations.clear();
        body.attachments.clear();
        body.debug_records.clear();
        body.names.clear();
        body.name_pool.clear();
        body.block_use_orders.clear();
        self.locals.clear();
    }

    /// `{ blocks }`
    pub fn function_body(&mut self, function_type: TypeId) -> Parsed<Body> {
        let start = self.token.start;
        self.body.function_type = function_type;
        self.locals.open(self.module.types.get(function_type).parts.len() - 1);
        if !self.eat(Kind::OpenBrace) {
            return self.expected("`{` and the body of the function");
        }
        self.block()?;
        while !self.at(Kind::CloseBrace) && self.token.word() != b"uselistorder" {
            self.block()?;
        }
        let orders = self.local_use_list_orders()?;
        // Each instruction, operand and name takes at least two bytes of text.
        if (self.token.start - start) / 2 >= MAX_ENTRIES {
            fail!(start, "this function is too large: the limit is {} bytes", MAX_ENTRIES * 2);
        }
        self.expect(Kind::CloseBrace)?;
        self.close_locals()?;
        self.apply_local_use_list_orders(orders)?;
        // A copy has no spare capacity, and leaves the vectors to the next function.
        Ok(self.body.clone())
    }

    fn block(&mut self) -> Parsed {
        let (label, block) = (self.token, self.body.block_ends.len());
        let has_label = self.eat(Kind::Label) || self.eat(Kind::LabelNumber);
        self.define(has_label.then_some(&label), label.start, BlockId::new(block).into(), TypeId::LABEL)?;
        while self.body.block_ends.len() == block {
            self.statement()?;
        }
        Ok(())
    }

    /// An instruction with its debug records, its name and its attachments.
    #[inline]
    fn statement(&mut self) -> Parsed {
        while self.eat(Kind::Hash) {
            self.debug_record()?;
        }
        let name = self.token;
        let has_name = self.eat(Kind::LocalNumber) || self.eat(Kind::Local);
        if has_name {
            self.expect(Kind::Equals)?;
        }
        let id = self.instruction()?;
        let ty = self.body[id].ty;
        if ty != TypeId::VOID {
            self.define(has_name.then_some(&name), name.start, id.into(), ty)?;
        } else if has_name {
            fail!(name.start, "this instruction has no result, so it cannot have a name");
        }
        let first = self.body.attachments.len();
        while take(&mut self.is_after_comma) || self.eat(Kind::Comma) {
            self.instruction_attachment(id, first)?;
        }
        Ok(())
    }

    /// Takes a comma, and tells whether more of the instruction follows it, and not an attachment.
    #[inline]
    pub fn eat_inner_comma(&mut self) -> bool {
        if self.is_after_comma || !self.eat(Kind::Comma) {
            return false;
        }
        self.is_after_comma = self.at(Kind::MetadataName);
        !self.is_after_comma
    }

    /// The instruction's earlier attachments are those from `first` on. A later one replaces one of its kind.
    #[inline]
    fn instruction_attachment(&mut self, id: InstructionId, first: usize) -> Parsed {
        /// Looking for an earlier attachment of the same kind takes time by their count.
        const MAX_ATTACHMENTS: usize = 1024;
        let start = self.token.start;
        let attachment = self.attachment()?;
        let body = &mut self.body;
        if let Some(index) = body.attachments[first..].iter().position(|(_, earlier)| earlier.kind == attachment.kind) {
            body.attachments.remove(first + index);
        } else if body.attachments.len() - first == MAX_ATTACHMENTS {
            fail!(start, "this instruction has too many attachments: the limit is {MAX_ATTACHMENTS}");
        }
        if attachment.kind == AttachmentKind::Fixed(FixedKind::Dbg) {
            let location = self.module.nodes.resolve(attachment.node).and_then(Location::from_node);
            body[id].location = location.map(|location| match body.locations.last() {
                Some(last) if *last == location => LocationId::new(body.locations.len() - 1),
                _ => body.add_location(location),
            });
            if location.is_some() {
                return Ok(());
            }
        }
        // A `!dbg` that is no location stays among the others, for the verifier to report.
        body.attachments.push((id, attachment));
        Ok(())
    }

    /// `!kind !node`
    #[inline]
    pub fn attachment(&mut self) -> Parsed<Attachment> {
        let token = self.token;
        if !self.eat(Kind::MetadataName) {
            return self.expected("an attachment, such as `!dbg !1`");
        }
        let kind = match token.text {
            b"dbg" => FixedKind::Dbg.into(),
            text => *self.known_attachment_kinds.entry(text).or_insert_with(|| {
                let kind = AttachmentKind::from_name(&self.module.strings, &token.unescaped());
                if let AttachmentKind::Custom(name) = kind {
                    let kinds = &mut self.symbols.findings().attachment_kinds;
                    kinds.entry(name).and_modify(|first| *first = token.start.min(*first)).or_insert(token.start);
                }
                kind
            }),
        };
        Ok(Attachment { kind, node: self.node()? })
    }

    /// What follows the `#` of a debug record.
    fn debug_record(&mut self) -> Parsed {
        let kind = self.expect_keyword("a kind of debug record, such as `dbg_value`", DebugRecordKind::from_keyword)?;
        let mut record = DebugRecord {
            before: InstructionId::new(self.body.instructions.len()),
            kind,
            variable: Metadata::NULL,
            location: Metadata::NULL,
            value: None,
            expression: Metadata::NULL,
            assign_id: Metadata::NULL,
            address: None,
            address_expression: Metadata::NULL,
        };
        let node = |parser: &mut Self| parser.node().and_then(|node| parser.expect(Kind::Comma).map(|()| node));
        self.expect(Kind::OpenParen)?;
        if kind == DebugRecordKind::Label {
            record.variable = node(self)?;
        } else {
            record.value = Some(self.debug_record_value()?);
            (record.variable, record.expression) = (node(self)?, node(self)?);
        }
        if kind == DebugRecordKind::Assign {
            record.assign_id = node(self)?;
            record.address = Some(self.debug_record_value()?);
            record.address_expression = node(self)?;
        }
        record.location = self.node()?;
        self.body.debug_records.push(record);
        self.expect(Kind::CloseParen)
    }

    /// A value of a debug record, and the comma after it.
    fn debug_record_value(&mut self) -> Parsed<Value> {
        let value = if self.at_metadata() {
            let operand = self.local_metadata()?;
            self.body.add_metadata_operand(operand)
        } else {
            self.wrapped_value()?
        };
        self.expect(Kind::Comma).map(|()| value)
    }
}
