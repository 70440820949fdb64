//! Debug-info nodes: they lose the fields that a release lacks, and newer kinds become the nearest older ones.

use rayon::prelude::*;

use super::Tally;
use super::debug_records::{fragment_of, has_expression};
use crate::ir::metadata::schema::{
    compile_unit, derived_type, enumerator, file, global_variable, global_variable_expression, subprogram, subrange,
};
use crate::ir::metadata::{Field, Metadata, Node, NodeBuilder, NodeId, NodeKind, Syntax, dwarf};
use crate::ir::{ConstantKind, LlvmVersion, Module, TypeId};
use crate::version::Feature;

/// The flags that came after LLVM 7, each with its release.
const FLAGS: [(&str, u8); 14] = [
    ("DIFlagEnumClass", 8),
    ("DIFlagBigEndian", 8),
    ("DIFlagLittleEndian", 8),
    ("DIFlagAllCallsDescribed", 8),
    ("DIFlagNonTrivial", 9),
    ("DIFlagExportSymbols", 10),
    ("DIFlagReservedBit4", 10),
    ("DIFlagNameIsSimplified", 22),
    ("DISPFlagPure", 9),
    ("DISPFlagElemental", 9),
    ("DISPFlagRecursive", 9),
    ("DISPFlagMainSubprogram", 9),
    ("DISPFlagDeleted", 10),
    ("DISPFlagObjCDirect", 10),
];

/// For a kind of node, the named values that came after LLVM 7, each with its release and the nearest older value.
const VALUES: [(NodeKind, &str, u8, &str); 19] = [
    (NodeKind::DerivedType, "DW_TAG_immutable_type", 14, "DW_TAG_const_type"),
    (NodeKind::DerivedType, "DW_TAG_set_type", 13, "DW_TAG_typedef"),
    (NodeKind::DerivedType, "DW_TAG_variable", 18, "DW_TAG_member"),
    (NodeKind::DerivedType, "DW_TAG_template_alias", 19, "DW_TAG_typedef"),
    (NodeKind::DerivedType, "DW_TAG_LLVM_ptrauth_type", 19, "DW_TAG_typedef"),
    (NodeKind::CompositeType, "DW_TAG_namelist", 14, "DW_TAG_structure_type"),
    (NodeKind::CompositeType, "DW_TAG_variant", 21, "DW_TAG_structure_type"),
    (NodeKind::BasicType, "DW_TAG_string_type", 12, "DW_TAG_base_type"),
    (NodeKind::CompileUnit, "DebugDirectivesOnly", 8, "LineTablesOnly"),
    (NodeKind::CompileUnit, "Apple", 17, "Default"),
    (NodeKind::CompileUnit, "DW_LANG_C17", 16, "DW_LANG_C11"),
    (NodeKind::CompileUnit, "DW_LANG_C_plus_plus_17", 16, "DW_LANG_C_plus_plus_14"),
    (NodeKind::CompileUnit, "DW_LANG_C_plus_plus_20", 16, "DW_LANG_C_plus_plus_14"),
    (NodeKind::CompileUnit, "DW_LANG_Fortran18", 16, "DW_LANG_Fortran08"),
    (NodeKind::CompileUnit, "DW_LANG_Ada2005", 16, "DW_LANG_Ada95"),
    (NodeKind::CompileUnit, "DW_LANG_Ada2012", 16, "DW_LANG_Ada95"),
    (NodeKind::CompileUnit, "DW_LANG_Zig", 16, "DW_LANG_C99"),
    (NodeKind::CompileUnit, "DW_LANG_HIP", 19, "DW_LANG_C_plus_plus_14"),
    (NodeKind::CompileUnit, "DW_LANG_OpenCL_CPP", 19, "DW_LANG_OpenCL"),
];

/// What has to be done to each node of one kind.
#[derive(Default)]
struct Recipe {
    missing_fields: Vec<&'static Field>,
    missing_flags: Vec<(&'static Field, u64)>,
    /// The field, a value, and what takes its place.
    renumbered: Vec<(&'static Field, u64, u64)>,
    sizes: Vec<&'static Field>,
}

impl Recipe {
    fn new(kind: NodeKind, version: LlvmVersion) -> Self {
        let mut recipe = Recipe::default();
        for field in kind.schema().fields {
            match field.syntax {
                // Older releases have the same flags in fields of their own.
                _ if field.since > version && field.name != subprogram::SP_FLAGS.name => {
                    recipe.missing_fields.push(field)
                }
                Syntax::Flags(names) => {
                    let missing =
                        FLAGS.iter().filter(|row| row.1 > version.0).filter_map(|row| names.number(row.0.as_bytes()));
                    recipe.missing_flags.push((field, missing.fold(0, |mask, flag| mask | flag)));
                }
                Syntax::Named(names) => {
                    let rows = VALUES.iter().filter(|row| row.0 == kind && row.2 > version.0);
                    recipe.renumbered.extend(rows.filter_map(|row| {
                        Some((field, names.number(row.1.as_bytes())?, names.number(row.3.as_bytes())?))
                    }));
                }
                Syntax::Size if !version.has(Feature::MetadataSizes) => recipe.sizes.push(field),
                _ => {}
            }
        }
        recipe
    }
}

pub(super) fn lower(module: &Module, version: LlvmVersion, tally: &mut Tally) {
    const NODES_PER_TASK: usize = 1 << 14;
    let recipes: Vec<_> = NodeKind::ALL.iter().map(|&kind| Recipe::new(kind, version)).collect();
    let bound = module.nodes.id_bound();
    let lower_run = |start: usize| {
        let (mut lowering, mut writer) = (Lowering { module, version, tally: Tally::default() }, module.nodes.writer());
        for id in (start..bound.min(start + NODES_PER_TASK)).map(NodeId::new) {
            let Some(node) =
                module.nodes.try_get(id).filter(|node| !matches!(node.kind, NodeKind::Tuple | NodeKind::Expression))
            else {
                continue;
            };
            let mut lowered = if node.kind.since() > version { lowering.substitute(node) } else { node.to_builder() };
            lowering.lower_irregular_fields(&mut lowered);
            lowering.follow(&recipes[lowered.node().kind as usize], &mut lowered);
            if lowered.node() != node {
                writer.set(id, lowered.node());
            }
        }
        lowering.tally
    };
    let tallies: Vec<_> = (0..bound).into_par_iter().step_by(NODES_PER_TASK).map(lower_run).collect();
    tallies.iter().for_each(|found| tally.absorb(found));
}

struct Lowering<'a> {
    module: &'a Module,
    version: LlvmVersion,
    tally: Tally,
}

impl Lowering<'_> {
    fn clear(&mut self, node: &mut NodeBuilder, field: &'static Field) {
        if !field.is_default(node.node()) {
            self.tally.add("debug-info field", field.name);
            if field.is_operand() {
                node.set_operand(field, Metadata::NULL)
            } else {
                node.set_integer(field, field.default)
            }
        }
    }

    fn follow(&mut self, recipe: &Recipe, node: &mut NodeBuilder) {
        recipe.missing_fields.iter().for_each(|field| self.clear(node, field));
        for &(field, mask) in &recipe.missing_flags {
            if node.node().integer(field) & mask != 0 {
                self.tally.add("debug-info flags", "");
                node.set_integer(field, node.node().integer(field) & !mask);
            }
        }
        for &(field, new, old) in &recipe.renumbered {
            if node.node().integer(field) == new {
                node.set_integer(field, old);
            }
        }
        for field in &recipe.sizes {
            if node.node().operand(field).as_node().is_some() {
                self.clear(node, field);
            }
        }
    }

    /// A node of an older kind, with the fields that the two kinds share.
    fn substitute(&mut self, node: Node<'_>) -> NodeBuilder {
        let (kind, tag) = match node.kind {
            NodeKind::GenericSubrange => (NodeKind::Subrange, None),
            NodeKind::StringType | NodeKind::FixedPointType => (NodeKind::BasicType, Some(dwarf::DW_TAG_base_type)),
            NodeKind::SubrangeType => (NodeKind::DerivedType, Some(dwarf::DW_TAG_typedef)),
            NodeKind::CommonBlock => (NodeKind::Namespace, None),
            // Whatever refers to the other kinds is dropped.
            _ => return node.to_builder(),
        };
        self.tally.add("debug-info node", node.kind.keyword());
        let mut older = NodeBuilder::new(kind);
        older.distinct = node.distinct;
        for field in kind.schema().fields.iter().filter(|_| kind != NodeKind::Subrange) {
            match node.kind.schema().fields.iter().find(|old| old.name == field.name) {
                Some(old) if field.is_operand() => older.set_operand(field, node.operand(old)),
                Some(old) => older.set_integer(field, node.integer(old)),
                None => {}
            }
        }
        kind.schema().tag.zip(tag).into_iter().for_each(|(field, tag)| older.set_integer(field, tag));
        older
    }

    fn lower_irregular_fields(&mut self, node: &mut NodeBuilder) {
        let (module, version) = (self.module, self.version);
        let kind_of = |operand: Metadata| module.nodes.resolve(operand).map(|node| node.kind);
        match node.node().kind {
            NodeKind::Enumerator if !version.has(Feature::WideEnumerators) => {
                let value = node.node().operand(enumerator::VALUE).as_constant();
                let wide =
                    value.filter(|&value| module.as_i64(value).is_none()).and_then(|value| module.constant(value));
                if let Some(ConstantKind::Number(bits)) = wide.map(|constant| constant.kind) {
                    self.tally.add("high bits", "of an enumerator");
                    let low = module.integer(TypeId::I64, bits.to_u128(&module.strings) as i64);
                    node.set_operand(enumerator::VALUE, Metadata::constant(low));
                }
            }
            NodeKind::Subrange => {
                let [count, lower, upper] = [subrange::COUNT, subrange::LOWER_BOUND, subrange::UPPER_BOUND]
                    .map(|field| node.node().operand(field));
                let number = |bound: Metadata| module.as_i64(bound.as_constant()?);
                let is_open = count.is_null()
                    && (!version.has(Feature::MetadataBounds)
                        || (upper.is_null() && !version.has(Feature::OpenSubranges)));
                if is_open || (kind_of(count) == Some(NodeKind::Expression) && !version.has(Feature::ComputedCounts)) {
                    let length =
                        number(upper).and_then(|upper| upper.checked_sub(number(lower).unwrap_or(0))?.checked_add(1));
                    node.set_operand(
                        subrange::COUNT,
                        Metadata::constant(module.integer(TypeId::I64, length.unwrap_or(-1).max(-1))),
                    );
                    node.set_operand(subrange::UPPER_BOUND, Metadata::NULL);
                }
                if lower.as_node().is_some() && !version.has(Feature::MetadataBounds) {
                    self.clear(node, subrange::LOWER_BOUND);
                }
            }
            NodeKind::File
                if node.node().integer(file::CHECKSUM_KIND) > 2 && !version.has(Feature::Sha256Checksums) =>
            {
                [file::CHECKSUM_KIND, file::CHECKSUM].into_iter().for_each(|field| self.clear(node, field));
            }
            NodeKind::CompileUnit if compile_unit::SOURCE_LANGUAGE_NAME.since > version => {
                if let Some(language) = plain_language(node.node().integer(compile_unit::SOURCE_LANGUAGE_NAME)) {
                    node.set_integer(compile_unit::LANGUAGE, language);
                }
            }
            NodeKind::Subprogram if !version.has(Feature::RetainedTypes) => {
                let retained = module
                    .nodes
                    .resolve(node.node().operand(subprogram::RETAINED_NODES))
                    .map_or(&[][..], |list| list.operands());
                let is_allowed = |&entry: &Metadata| match kind_of(entry) {
                    Some(NodeKind::LocalVariable | NodeKind::Label) => true,
                    kind => kind == Some(NodeKind::ImportedEntity) && version.has(Feature::RetainedImports),
                };
                if !retained.iter().all(is_allowed) {
                    self.tally.add("debug-info field", "retainedNodes");
                    node.set_operand(
                        subprogram::RETAINED_NODES,
                        module.nodes.tuple(&retained.iter().copied().filter(is_allowed).collect::<Vec<_>>()),
                    );
                }
            }
            // Clang describes string literals as variables without a name.
            NodeKind::GlobalVariable if node.node().name().is_null() && !version.has(Feature::NamelessVariables) => {
                node.set_operand(global_variable::NAME, module.strings.intern(b".str").into());
            }
            NodeKind::GlobalVariableExpression
                if !has_expression(module, version, node.node().operand(global_variable_expression::EXPR)) =>
            {
                self.tally.add("location of a variable", "");
                node.set_operand(
                    global_variable_expression::EXPR,
                    fragment_of(module, node.node().operand(global_variable_expression::EXPR)),
                );
            }
            NodeKind::DerivedType
                if node.node().tag() == Some(dwarf::DW_TAG_template_alias)
                    && !version.has(Feature::TemplateAliases) =>
            {
                self.clear(node, derived_type::EXTRA_DATA);
            }
            _ => {}
        }
    }
}

/// The `language:` for a `sourceLanguageName:`. Nearly all have the same word in both.
fn plain_language(name: u64) -> Option<u64> {
    let word = dwarf::LANGUAGE_NAMES.name(name)?.strip_prefix("DW_LNAME_")?;
    let candidates =
        [format!("DW_LANG_{word}"), format!("DW_LANG_{word}95"), format!("DW_LANG_{word}85"), "DW_LANG_C99".to_owned()];
    candidates.iter().find_map(|candidate| dwarf::LANGUAGES.number(candidate.as_bytes()))
}
