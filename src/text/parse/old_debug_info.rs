//! The debug-info fields and flags of older releases.

use super::debug_info::Draft;
use super::findings::Parsed;
use super::lexer::Token;
use super::parser::Parser;
use super::passes::Passes;
use crate::Escaped;
use crate::ir::metadata::schema::{compile_unit, composite_type, subprogram};
use crate::ir::metadata::{Metadata, NodeBuilder, NodeId, NodeKind, dwarf};
use crate::version::upgrade::debug_links::{self, OldLinks};
use crate::version::upgrade::retired;

/// What the text has shown of the debug info of LLVM 6 and earlier.
#[derive(Default)]
pub(super) struct OldDebugInfo {
    /// The fields that linked nodes to each other and to globals: where each stands, its node and its value.
    links: Vec<(usize, NodeId, Metadata)>,
    /// Whether a type is referred to by its identifier, as until LLVM 3.8.
    pub has_type_identifiers: bool,
    /// Whether a field was met that LLVM 7 no longer has.
    has_old_fields: bool,
}

/// The number of a flag that has since been renamed or dropped.
pub(super) fn old_flag(name: &[u8]) -> Option<u64> {
    match name {
        b"DIFlagFixedEnum" => Some(dwarf::DIFlagEnumClass),
        b"DIFlagBlockByrefStruct" | b"DIFlagExternalTypeRef" | b"DIFlagReserved" => Some(dwarf::DIFlagZero),
        b"DIFlagTrivial" | b"DIFlagArgumentNotModified" => Some(dwarf::DIFlagZero),
        b"DIFlagMainSubprogram" => Some(OLD_MAIN_FLAG),
        _ => None,
    }
}

/// Stands for `DIFlagMainSubprogram` until it is moved to the `spFlags:`.
pub(super) const OLD_MAIN_FLAG: u64 = 1 << 21;

impl Parser<'_, '_> {
    /// The value of a field that the schema does not have.
    pub fn old_field(&mut self, label: &Token<'_>, draft: &mut Draft<'_>) -> Parsed {
        use NodeKind::{CompileUnit, GlobalVariable, LocalVariable, Module, Namespace, Subprogram};
        let kind = draft.node.node().kind;
        let mut flag = |parser: &mut Self, flag: u64| {
            let is_set = parser.boolean()?;
            draft.old_subprogram_flags = (draft.old_subprogram_flags & !flag) | (flag * u64::from(is_set));
            Ok(())
        };
        match (kind, label.text) {
            (Subprogram, b"isLocal") => return flag(self, dwarf::DISPFlagLocalToUnit),
            (Subprogram, b"isDefinition") => return flag(self, dwarf::DISPFlagDefinition),
            (Subprogram, b"isOptimized") => return flag(self, dwarf::DISPFlagOptimized),
            (Subprogram, b"virtuality") => {
                return self.named_number(&dwarf::VIRTUALITIES).map(|kind| draft.old_subprogram_flags |= kind);
            }
            (CompileUnit, b"gnuPubnames") => {
                return self
                    .boolean()
                    .map(|is_gnu| draft.node.set_integer(compile_unit::NAME_TABLE_KIND, is_gnu.into()));
            }
            (Module, b"isysroot" | b"sysroot") => return self.string().map(drop),
            (Subprogram, b"variables") => self.field(subprogram::RETAINED_NODES, draft)?,
            (Namespace, b"file") => drop(self.metadata_or_null()?),
            (Namespace, b"line") => drop(self.unsigned_32()?),
            (LocalVariable, b"tag") => {
                let is_tag = |word: &[u8]| matches!(word, b"DW_TAG_auto_variable" | b"DW_TAG_arg_variable");
                self.expect_keyword("the tag of a variable", |word| is_tag(word).then_some(()))?;
            }
            (Subprogram, b"function") | (CompileUnit, b"subprograms") | (GlobalVariable, b"variable" | b"expr")
                if draft.id.is_some() =>
            {
                let link = self.metadata_or_null()?;
                self.symbols.findings().old_debug_info.links.extend(draft.id.map(|id| (label.start, id, link)));
            }
            _ => fail!(label.start, "`!{}` has no field `{}:`", kind.keyword(), Escaped(label.text)),
        }
        draft.has_old_fields = true;
        self.symbols.findings().old_debug_info.has_old_fields = true;
        Ok(())
    }
}

impl Passes<'_> {
    /// Redoes the links between nodes that later releases turned round or replaced.
    pub fn upgrade_debug_info(&mut self) {
        let mut old = std::mem::take(&mut self.findings().old_debug_info);
        old.links.sort_unstable_by_key(|link| link.0);
        let (mut table, mut links) = (vec![Metadata::NULL], OldLinks::default());
        let nodes = &self.module.nodes;
        if old.has_old_fields || old.has_type_identifiers {
            let count = self.outline.node_numbers.len();
            table.extend((0..count).map(|position| Metadata::from(self.symbols.nodes.at(position))));
            let is_before_4 = !old.links.is_empty();
            for (reference, node) in
                table.iter().enumerate().filter_map(|(index, &node)| Some((index, nodes.resolve(node)?)))
            {
                if old.has_type_identifiers && !node.operand(composite_type::IDENTIFIER).is_null() {
                    links.identified_types.push(reference);
                } else if node.kind == NodeKind::Expression && (is_before_4 || !node.is_valid_expression()) {
                    let mut upgraded = NodeBuilder::expression(retired::expression(0, node.elements().collect()));
                    upgraded.distinct = node.distinct;
                    nodes.writer().set(self.symbols.nodes.at(reference - 1), upgraded.node());
                }
            }
        }
        for (_, id, value) in old.links {
            table.extend([id.into(), value]);
            let link = (table.len() - 2, table.len() as u64 - 1);
            match nodes.get(id).kind {
                NodeKind::Subprogram => links.subprogram_functions.push(link),
                NodeKind::CompileUnit => links.unit_subprograms.push(link),
                _ => links.variable_values.push(link),
            }
        }
        links.has_bare_variables = old.has_old_fields;
        debug_links::upgrade(&mut self.module, &table, &links);
    }
}
