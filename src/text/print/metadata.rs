//! Metadata: references, attachments, and the definitions of nodes, which follow the schema.

use super::in_printed_order;
use super::printer::{BAD_REFERENCE, Printer};
use super::slots::Numbered;
use crate::ir::metadata::schema::subprogram;
use crate::ir::metadata::{
    Attachment, AttachmentKind, Field, Metadata, MetadataKind, NamedMetadata, Node, NodeId, NodeKind, Shown, Syntax,
    dwarf,
};
use crate::ir::{Constant, ConstantKind, LlvmVersion, Module, Value};
use crate::version::Feature;

impl Printer<'_> {
    /// A reference to metadata.
    #[inline]
    pub fn metadata(&mut self, metadata: Metadata) -> &mut Self {
        match metadata.kind() {
            MetadataKind::Node(id) => match self.slots.nodes.get(id.index()) {
                Some(slot) => self.text("!").unsigned(slot),
                None => self.unnumbered_node(id),
            },
            MetadataKind::Null => self.text("null"),
            MetadataKind::String(string) => self.text("!").quoted(string),
            MetadataKind::Constant(value) => self.typed_constant(value),
        }
    }

    fn unnumbered_node(&mut self, id: NodeId) -> &mut Self {
        let node = self.module.nodes.get(id);
        match node.kind {
            NodeKind::Expression => self.di_expression(node),
            _ if self.context.is_self_contained => self.node_in_place(node),
            _ => self.text(BAD_REFERENCE),
        }
    }

    /// Each `!kind !node`, after `separator`.
    pub fn attachments(&mut self, separator: &str, attachments: impl Iterator<Item = Attachment>) -> &mut Self {
        for Attachment { kind, node } in in_printed_order(self.module, attachments) {
            self.text(separator).text("!");
            match kind {
                AttachmentKind::Fixed(kind) => self.out.text(kind.keyword()),
                AttachmentKind::Custom(name) => self.out.metadata_name(&self.module.strings[name]),
            };
            self.text(" ").metadata(node);
        }
        self
    }

    pub fn named_metadata(&mut self, named: &NamedMetadata) -> &mut Self {
        self.out.text("!").metadata_name(&self.module.strings[named.name]);
        self.text(" = !").tuple(&named.operands)
    }

    /// `!slot = ...`
    pub fn node_definition(&mut self, slot: u32, numbered: Numbered) -> &mut Self {
        self.text("!").unsigned(slot).text(" = ");
        match numbered {
            Numbered::Node(id) => self.node(self.module.nodes.get(id)),
            Numbered::Location(function, index) => match self.module.globals[function].body() {
                Some(body) => self.node(body.locations[index as usize].to_node().node()),
                None => self.text(BAD_REFERENCE),
            },
        }
    }

    /// The contents of a node.
    pub fn node(&mut self, node: Node<'_>) -> &mut Self {
        self.text_if(node.distinct, "distinct ");
        match node.kind {
            NodeKind::Tuple => return self.text("!").tuple(node.operands()),
            NodeKind::Expression => return self.di_expression(node),
            kind => self.text("!").text(kind.keyword()).text("("),
        };
        let (start, version) = (self.out.len(), self.context.version);
        for field in node.kind.schema().fields {
            if self.shows(node, field) && (field.since <= version || version >= LlvmVersion::CURRENT) {
                self.text_if(self.out.len() > start, ", ").text(field.name).text(": ").field_value(node, field);
            }
        }
        if node.kind == NodeKind::Subprogram && !self.has(Feature::SubprogramFlags) {
            self.separate_subprogram_flags(node.integer(subprogram::SP_FLAGS));
        }
        if let (NodeKind::Generic, [_, operands @ ..]) = (node.kind, node.operands())
            && !operands.is_empty()
        {
            self.text(", operands: ").tuple(operands);
        }
        self.text(")")
    }

    /// The fields that `spFlags:` has replaced.
    fn separate_subprogram_flags(&mut self, flags: u64) {
        use dwarf::{DISPFlagDefinition, DISPFlagLocalToUnit, DISPFlagOptimized, DISPFlagPureVirtual, DISPFlagVirtual};
        for (label, flag) in
            [("isLocal", DISPFlagLocalToUnit), ("isDefinition", DISPFlagDefinition), ("isOptimized", DISPFlagOptimized)]
        {
            self.text(", ").text(label).text(if flags & flag == 0 { ": false" } else { ": true" });
        }
        if let virtuality @ 1.. = flags & (DISPFlagVirtual | DISPFlagPureVirtual) {
            self.text(", virtuality: ").named_number(&dwarf::VIRTUALITIES, virtuality);
        }
    }

    fn tuple(&mut self, operands: &[Metadata]) -> &mut Self {
        self.text("{").list(operands.iter().copied(), Self::metadata).text("}")
    }

    #[inline]
    fn shows(&self, node: Node<'_>, field: &Field) -> bool {
        match field.shown {
            Shown::Always => true,
            Shown::When(condition) => condition(node),
            Shown::UnlessDefault if field.is_default(node) => false,
            Shown::UnlessDefault => match field.syntax {
                Syntax::Size => !node.operand(field).as_constant().is_some_and(|size| self.module.is_null(size)),
                Syntax::String => !node.operand(field).as_string().is_some_and(|string| string.is_empty()),
                _ => true,
            },
        }
    }

    #[inline]
    fn field_value(&mut self, node: Node<'_>, field: &Field) -> &mut Self {
        match field.syntax {
            Syntax::Metadata => self.metadata(node.operand(field)),
            Syntax::String | Syntax::OptionalString => match node.operand(field).kind() {
                MetadataKind::String(string) => self.quoted(string),
                MetadataKind::Null => self.text("\"\""),
                _ => self.metadata(node.operand(field)),
            },
            Syntax::Size => self.metadata_or_integer(node.operand(field), false),
            Syntax::Bound => self.metadata_or_integer(node.operand(field), true),
            Syntax::WideInteger => self.metadata_or_integer(node.operand(field), node.has_signed_integers()),
            Syntax::ExpressionBound => match self.module.nodes.resolve(node.operand(field)).and_then(signed_constant) {
                Some(number) => self.signed(number),
                None => self.metadata(node.operand(field)),
            },
            Syntax::Unsigned { .. } => self.unsigned(node.integer(field)),
            Syntax::Signed => self.signed((node.integer(field) as i32).into()),
            Syntax::PlusOne => self.unsigned(node.integer(field).saturating_sub(1)),
            Syntax::Bool => self.text(if node.integer(field) == 0 { "false" } else { "true" }),
            Syntax::Named(names) => self.named_number(names, node.integer(field)),
            Syntax::Flags(names) => {
                match (node.integer(field), self.out.bit_names(names.rows, node.integer(field), " | ")) {
                    (1.., 0) => self,
                    (all, unnamed) => self.text_if(unnamed != all, " | ").unsigned(unnamed),
                }
            }
        }
    }

    fn metadata_or_integer(&mut self, metadata: Metadata, is_signed: bool) -> &mut Self {
        match metadata.as_constant().filter(|&value| is_integer(self.module, value)) {
            Some(integer) => self.bare_integer(integer, is_signed),
            None => self.metadata(metadata),
        }
    }

    fn named_number(&mut self, names: &dwarf::Names, number: u64) -> &mut Self {
        match names.name(number) {
            Some(name) => self.text(name),
            None => self.unsigned(number),
        }
    }

    fn di_expression(&mut self, node: Node<'_>) -> &mut Self {
        self.text("!DIExpression(");
        if !node.is_valid_expression() {
            return self.list(node.elements(), Self::unsigned).text(")");
        }
        self.list(node.operations(), |this, operation| {
            this.named_number(&dwarf::OPERATIONS, operation.code);
            for (index, &argument) in operation.arguments().iter().enumerate() {
                match (operation.code, index) {
                    (dwarf::DW_OP_LLVM_convert, 1) => this.text(", ").named_number(&dwarf::ENCODINGS, argument),
                    _ => this.text(", ").unsigned(argument),
                };
            }
            this
        });
        self.text(")")
    }
}

fn is_integer(module: &Module, value: Value) -> bool {
    let Some(Constant { ty, kind: ConstantKind::Number(_), .. }) = module.constant(value) else { return false };
    module.types.integer_bits(ty).is_some()
}

/// The number, if `expression` does nothing but give a signed one.
#[allow(non_upper_case_globals)]
fn signed_constant(expression: Node<'_>) -> Option<i64> {
    use dwarf::{DW_OP_LLVM_fragment, DW_OP_consts, DW_OP_stack_value};
    match expression.elements().take(7).collect::<Vec<_>>()[..] {
        [DW_OP_consts, number]
        | [DW_OP_consts, number, DW_OP_stack_value]
        | [DW_OP_consts, number, DW_OP_stack_value, DW_OP_LLVM_fragment, _, _] => Some(number as i64),
        _ => None,
    }
}
