//! The rules of nodes that go beyond what each field may refer to.

use super::fields::TYPES;
use super::graph::Classes;
use crate::ir::metadata::dwarf::*;
use crate::ir::metadata::schema::*;
use crate::ir::metadata::{Metadata, Node, NodeId, NodeKind};
use crate::verify::Checked;
use crate::verify::context::Context;

const DERIVED_TAGS: &[u64] = &[
    DW_TAG_member,
    DW_TAG_pointer_type,
    DW_TAG_typedef,
    DW_TAG_const_type,
    DW_TAG_reference_type,
    DW_TAG_rvalue_reference_type,
    DW_TAG_inheritance,
    DW_TAG_ptr_to_member_type,
    DW_TAG_volatile_type,
    DW_TAG_restrict_type,
    DW_TAG_atomic_type,
    DW_TAG_immutable_type,
    DW_TAG_LLVM_ptrauth_type,
    DW_TAG_friend,
    DW_TAG_set_type,
    DW_TAG_template_alias,
    DW_TAG_variable,
];

const COMPOSITE_TAGS: &[u64] = &[
    DW_TAG_structure_type,
    DW_TAG_class_type,
    DW_TAG_array_type,
    DW_TAG_union_type,
    DW_TAG_enumeration_type,
    DW_TAG_variant_part,
    DW_TAG_variant,
    DW_TAG_namelist,
];

/// The tags that a kind of node may have, if it is limited to some.
fn tags_of(kind: NodeKind) -> Option<&'static [u64]> {
    Some(match kind {
        NodeKind::DerivedType => DERIVED_TAGS,
        NodeKind::CompositeType => COMPOSITE_TAGS,
        NodeKind::BasicType => &[DW_TAG_base_type, DW_TAG_unspecified_type, DW_TAG_string_type],
        NodeKind::FixedPointType => &[DW_TAG_base_type],
        NodeKind::StringType => &[DW_TAG_string_type],
        NodeKind::ImportedEntity => &[DW_TAG_imported_module, DW_TAG_imported_declaration],
        NodeKind::TemplateValueParameter => {
            &[DW_TAG_template_value_parameter, DW_TAG_GNU_template_template_param, DW_TAG_GNU_template_parameter_pack]
        }
        _ => return None,
    })
}

/// Checks a node whose fields refer to the right classes of metadata.
#[inline]
pub(super) fn check(context: &Context<'_>, id: NodeId, node: Node<'_>) -> Checked {
    let has = |field| !node.operand(field).is_null();
    if let Some(tags) = tags_of(node.kind) {
        ensure!(node.tag().is_some_and(|tag| tags.contains(&tag)), "a {} cannot have this tag", node.kind.keyword());
    }
    match node.kind {
        NodeKind::Tuple => check_loop_property(context, node.operands())?,
        NodeKind::DerivedType => check_derived_type(context, node)?,
        NodeKind::CompositeType => check_composite_type(context, node)?,
        NodeKind::Subprogram => check_subprogram(context, id, node)?,
        NodeKind::SubroutineType => check_reference_flags(node.integer(subroutine_type::FLAGS))?,
        NodeKind::FixedPointType => check_fixed_point_type(context, node)?,
        NodeKind::File => check_file(context, node)?,
        NodeKind::Expression => {
            ensure!(
                node.is_valid_expression(),
                "the expression has an operation that is unknown, cut short or out of place"
            );
        }
        NodeKind::Generic => {
            ensure!(node.tag() != Some(DW_TAG_null), "a GenericDINode needs a tag");
        }
        NodeKind::Subrange | NodeKind::GenericSubrange => {
            ensure!(
                !(has(subrange::COUNT) || has(generic_subrange::COUNT))
                    || !(has(subrange::UPPER_BOUND) || has(generic_subrange::UPPER_BOUND)),
                "a subrange cannot have both count: and upperBound:"
            );
            let count = node.operand(subrange::COUNT).as_constant().and_then(|count| context.module.as_i64(count));
            ensure!(count.is_none_or(|count| count >= -1), "count: cannot be less than -1");
        }
        NodeKind::CompileUnit => {
            ensure!(node.distinct, "a compile unit must be distinct");
            let file = context.module.nodes.resolve(node.operand(compile_unit::FILE));
            ensure!(
                file.is_some_and(|it| !it.operand(file::FILENAME).is_null()),
                "the file of a compile unit needs a name"
            );
            ensure!(node.integer(compile_unit::EMISSION_KIND) <= EMISSION_KINDS.max, "emissionKind: is not known");
        }
        NodeKind::LexicalBlock => {
            let (line, column) = (node.integer(lexical_block::LINE), node.integer(lexical_block::COLUMN));
            ensure!(line != 0 || column == 0, "column: needs a line:");
        }
        NodeKind::Macro => {
            let action = node.integer(macro_definition::TYPE);
            ensure!([DW_MACINFO_define, DW_MACINFO_undef].contains(&action), "a DIMacro must define or undefine");
        }
        NodeKind::MacroFile => {
            ensure!(node.integer(macro_file::TYPE) == DW_MACINFO_start_file, "a DIMacroFile must start a file");
        }
        NodeKind::GlobalVariable => {
            ensure!(
                has(global_variable::TYPE) || node.integer(global_variable::IS_DEFINITION) == 0,
                "a definition needs a type:"
            );
        }
        NodeKind::GlobalVariableExpression => {
            let resolve = |field| context.module.nodes.resolve(node.operand(field));
            if let (Some(variable), Some(expression)) =
                (resolve(global_variable_expression::VAR), resolve(global_variable_expression::EXPR))
            {
                check_fragment(context, variable.operand(global_variable::TYPE), expression)?;
            }
        }
        NodeKind::AssignId => {
            ensure!(node.distinct, "a DIAssignID must be distinct");
        }
        _ => {}
    }
    Ok(())
}

/// Checks the one property of loops that LLVM looks for in every tuple.
#[inline]
fn check_loop_property(context: &Context<'_>, operands: &[Metadata]) -> Checked {
    const TRIP_COUNT: &str = "llvm.loop.estimated_trip_count";
    if operands.first().and_then(|&name| context.string(name)) == Some(TRIP_COUNT.as_bytes()) {
        let count = if let [_, count] = *operands { context.integer(count) } else { None };
        let bits = count.and_then(|count| context.module.types.integer_bits(context.module.type_of(count)));
        ensure!(bits.is_some_and(|bits| bits <= 32), "{TRIP_COUNT} must be followed by one integer of up to 32 bits");
    }
    Ok(())
}

fn check_reference_flags(flags: u64) -> Checked {
    const BOTH: u64 = DIFlagLValueReference | DIFlagRValueReference;
    ensure!(flags & BOTH != BOTH, "DIFlagLValueReference and DIFlagRValueReference exclude each other");
    Ok(())
}

#[inline]
#[allow(non_upper_case_globals)]
fn check_derived_type(context: &Context<'_>, node: Node<'_>) -> Checked {
    let (graph, tag, extra) = (&context.graph, node.integer(derived_type::TAG), node.operand(derived_type::EXTRA_DATA));
    ensure!(
        tag != DW_TAG_variable || node.integer(derived_type::FLAGS) & DIFlagStaticMember != 0,
        "only a static member can have the tag DW_TAG_variable"
    );
    ensure!(
        node.integer(derived_type::DWARF_ADDRESS_SPACE) == 0
            || matches!(tag, DW_TAG_pointer_type | DW_TAG_reference_type | DW_TAG_rvalue_reference_type),
        "only a pointer or a reference can have a dwarfAddressSpace:"
    );
    if tag == DW_TAG_set_type {
        let base = node.operand(derived_type::BASE_TYPE);
        let encoding = context.module.nodes.resolve(base).map(|base| base.integer(basic_type::ENCODING));
        ensure!(
            graph.is(base, Classes::NULL.or(Classes::ENUMERATION).or(Classes::of(&[NodeKind::SubrangeType])))
                || matches!(
                    encoding,
                    Some(DW_ATE_boolean | DW_ATE_signed | DW_ATE_signed_char | DW_ATE_unsigned | DW_ATE_unsigned_char)
                ),
            "the baseType: of a set must be an enumeration, a subrange or an integer"
        );
    }
    let (fits, expected) = match tag {
        _ if extra.is_null() => return Ok(()),
        DW_TAG_ptr_to_member_type => (graph.is(extra, TYPES), "a type"),
        DW_TAG_template_alias => {
            let parameters = Classes::of(&[NodeKind::TemplateTypeParameter, NodeKind::TemplateValueParameter]);
            let is_list = graph.is(extra, Classes::TUPLE);
            (
                is_list && extra.as_node().is_some_and(|it| graph.element_classes(it).is_within(parameters)),
                "a list of template parameters",
            )
        }
        DW_TAG_inheritance | DW_TAG_member | DW_TAG_variable => (
            graph.is(extra, Classes::CONSTANT.or(Classes::STRING).or(Classes::of(&[NodeKind::ObjCProperty])))
                || (graph.is(extra, Classes::TUPLE)
                    && matches!(context.operands(extra), [only] if only.as_constant().is_some())),
            "a constant, a string, a property, or a tuple of one constant",
        ),
        _ => (true, ""),
    };
    ensure!(fits, "with this tag, extraData: must be {expected}");
    Ok(())
}

#[inline]
fn check_composite_type(context: &Context<'_>, node: Node<'_>) -> Checked {
    use composite_type::*;
    let (tag, flags) = (node.integer(TAG), node.integer(FLAGS));
    let has = |field| !node.operand(field).is_null();
    check_reference_flags(flags)?;
    ensure!(flags & DIFlagReservedBit4 == 0, "DIFlagBlockByrefStruct is no longer supported");
    ensure!(tag == DW_TAG_variant_part || !has(DISCRIMINATOR), "only a variant part can have a discriminator:");
    if tag == DW_TAG_array_type {
        ensure!(has(BASE_TYPE), "an array needs a baseType:");
    } else if let Some(field) = [DATA_LOCATION, ASSOCIATED, ALLOCATED, RANK].into_iter().find(|field| has(field)) {
        crate::bail!("only an array can have {}:", field.name);
    }
    if flags & DIFlagVector != 0 {
        let ranges = Classes::of(&[NodeKind::Subrange, NodeKind::SubrangeType]);
        ensure!(
            matches!(*context.operands(node.operand(ELEMENTS)), [only] if context.graph.is(only, ranges)),
            "the elements: of a vector must be one subrange"
        );
    }
    Ok(())
}

#[inline]
fn check_subprogram(context: &Context<'_>, id: NodeId, node: Node<'_>) -> Checked {
    use subprogram::*;
    let has = |field| !node.operand(field).is_null();
    ensure!(has(FILE) || node.integer(LINE) == 0, "line: needs a file:");
    check_reference_flags(node.integer(FLAGS))?;
    if node.integer(SP_FLAGS) & DISPFlagDefinition != 0 {
        ensure!(node.distinct, "the definition of a subprogram must be distinct");
        ensure!(has(UNIT), "the definition of a subprogram needs a unit:");
    } else {
        ensure!(!has(UNIT) && !has(DECLARATION), "only the definition of a subprogram can have unit: or declaration:");
        ensure!(
            node.integer(FLAGS) & DIFlagAllCallsDescribed == 0,
            "only a definition can have DIFlagAllCallsDescribed"
        );
    }
    let is_own = |&retained: &Metadata| {
        let scope = context.module.nodes.resolve(retained).map_or(Metadata::NULL, Node::scope);
        context.graph.subprogram_of(scope) == id.into()
    };
    ensure!(
        context.operands(node.operand(RETAINED_NODES)).iter().all(is_own),
        "the scope of each of the retainedNodes: must be within this subprogram"
    );
    Ok(())
}

fn check_fixed_point_type(context: &Context<'_>, node: Node<'_>) -> Checked {
    use fixed_point_type::*;
    let is_zero = |field| node.operand(field).as_constant().is_none_or(|number| context.module.is_null(number));
    ensure!(
        [DW_ATE_signed_fixed, DW_ATE_unsigned_fixed].contains(&node.integer(ENCODING)),
        "encoding: must be DW_ATE_signed_fixed or DW_ATE_unsigned_fixed"
    );
    ensure!(node.integer(KIND) <= FIXED_POINT_KINDS.max, "kind: is not known");
    if node.integer(KIND) == Rational {
        ensure!(node.integer(FACTOR) == 0, "a rational type cannot have a factor:");
    } else {
        ensure!(
            is_zero(NUMERATOR) && is_zero(DENOMINATOR),
            "only a rational type can have numerator: and denominator:"
        );
    }
    Ok(())
}

#[allow(non_upper_case_globals)]
fn check_file(context: &Context<'_>, node: Node<'_>) -> Checked {
    let Some(checksum) = context.string(node.operand(file::CHECKSUM)) else { return Ok(()) };
    let digits = match node.integer(file::CHECKSUM_KIND) {
        0 => return Ok(()),
        CSK_MD5 => 32,
        CSK_SHA1 => 40,
        CSK_SHA256 => 64,
        _ => crate::bail!("checksumkind: is not known"),
    };
    ensure!(
        checksum.len() == digits && checksum.iter().all(u8::is_ascii_hexdigit),
        "a checksum of this kind must have {digits} hexadecimal digits"
    );
    Ok(())
}

/// Checks the fragment that an expression may end with, against the type of its variable.
#[inline]
pub(super) fn check_fragment(context: &Context<'_>, ty: Metadata, expression: Node<'_>) -> Checked {
    let Some(fragment) = expression.operations().find(|operation| operation.code == DW_OP_LLVM_fragment) else {
        return Ok(());
    };
    let (&[offset, size], Some(whole)) = (fragment.arguments(), context.graph.size_of(ty)) else { return Ok(()) };
    // LLVM adds them as 32-bit numbers.
    let (offset, size) = (offset as u32, size as u32);
    ensure!(u64::from(offset.wrapping_add(size)) <= whole, "the fragment runs past the {whole} bits of its variable");
    ensure!(u64::from(size) != whole, "a fragment cannot cover all of its variable");
    Ok(())
}
