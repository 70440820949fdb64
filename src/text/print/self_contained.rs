//! Metadata spelled where it is used, for text that has to make sense without the numbered lines of its module.

use super::printer::Printer;
use crate::ir::metadata::schema::file;
use crate::ir::metadata::{Location, Node, NodeKind};

/// How many tuples deep, and how many operands of each, are spelled out.
const MAX_DEPTH: usize = 2;
const MAX_OPERANDS: usize = 16;

impl Printer<'_> {
    /// A tuple with its first operands, a location as `file:line:column`, and any other node by its kind and name.
    pub fn node_in_place(&mut self, node: Node<'_>) -> &mut Self {
        match Location::from_node(node) {
            Some(location) => self.location_in_place(&location),
            None if node.kind != NodeKind::Tuple => {
                self.text("!").text(node.kind.keyword()).text("(");
                if let Some(name) = node.name().as_string().or(node.operand(file::FILENAME).as_string()) {
                    self.quoted(name);
                }
                self.text(")")
            }
            None if self.depth == MAX_DEPTH => self.text("!{...}"),
            None => {
                self.depth += 1;
                self.text("!{")
                    .list(node.operands().iter().take(MAX_OPERANDS), |this, &operand| this.metadata(operand));
                self.depth -= 1;
                self.text_if(node.operands().len() > MAX_OPERANDS, ", ...").text("}")
            }
        }
    }

    pub fn location_in_place(&mut self, location: &Location) -> &mut Self {
        let nodes = &self.module.nodes;
        let file = nodes
            .resolve(location.scope)
            .and_then(|scope| nodes.resolve(scope.file())?.operand(file::FILENAME).as_string());
        self.quoted(file.unwrap_or_default()).text(":").unsigned(location.line).text(":").unsigned(location.column)
    }
}
