//! What each reference of a debug-info node may refer to. A field that has no row may refer to anything.

use super::graph::Classes;
use crate::ir::metadata::NodeKind::{self, *};
use crate::ir::metadata::schema::*;
use crate::ir::metadata::{Field, Node, Storage};
use crate::verify::Checked;
use crate::verify::context::Context;

#[derive(Clone, Copy)]
struct Expected {
    classes: Classes,
    /// What the elements may be, if the field is a list.
    elements: Classes,
    phrase: &'static str,
}

/// One of `classes`, or null.
const fn one(classes: Classes, phrase: &'static str) -> Expected {
    Expected { classes: classes.or(Classes::NULL), elements: Classes::ANY, phrase }
}

const fn kinds(kinds: &[NodeKind], phrase: &'static str) -> Expected {
    one(Classes::of(kinds), phrase)
}

/// A tuple of `elements`, or null.
const fn list(elements: Classes, phrase: &'static str) -> Expected {
    Expected { elements, ..one(Classes::TUPLE, phrase) }
}

impl Expected {
    const fn required(self) -> Self {
        Expected { classes: self.classes.without(Classes::NULL), ..self }
    }
}

pub(super) const TYPES: Classes =
    Classes::of(&[BasicType, FixedPointType, StringType, SubrangeType, DerivedType, CompositeType, SubroutineType]);
const SCOPES: Classes =
    TYPES.or(Classes::LOCAL_SCOPE).or(Classes::of(&[File, CompileUnit, Namespace, CommonBlock, Module]));
/// What has no DWARF tag.
const UNTAGGED: Classes =
    Classes::of(&[Tuple, Location, Expression, GlobalVariableExpression, Macro, MacroFile, AssignId])
        .or(Classes::STRING)
        .or(Classes::CONSTANT);
const COMPUTED: Classes = Classes::of(&[LocalVariable, GlobalVariable, Expression]);

const TYPE: Expected = one(TYPES, "a type");
const SCOPE: Expected = one(SCOPES, "a scope");
const FILE: Expected = kinds(&[File], "a DIFile");
const LOCAL_SCOPE: Expected = one(Classes::LOCAL_SCOPE, "a subprogram or a lexical block").required();
const CODE_SCOPE: Expected =
    one(Classes::BLOCK.or(Classes::DEFINITION), "the definition of a subprogram, or a lexical block").required();
const CONSTANT: Expected = one(Classes::CONSTANT, "a constant");
const DYNAMIC: Expected = one(COMPUTED, "a variable or an expression");
const AMOUNT: Expected = one(COMPUTED.or(Classes::CONSTANT), "a constant, a variable or an expression");
const BOUND: Expected =
    one(AMOUNT.classes.or(Classes::of(&[DerivedType])), "a constant, a variable, an expression or a member");
const MACROS: Expected = list(Classes::of(&[Macro, MacroFile]), "a list of macros");
const TEMPLATE_PARAMETERS: Expected =
    list(Classes::of(&[TemplateTypeParameter, TemplateValueParameter]), "a list of template parameters");

/// The rows of each kind of node stand together.
const ROWS: &[(&Field, Expected)] = &[
    (location::SCOPE, CODE_SCOPE),
    (location::INLINED_AT, kinds(&[Location], "a DILocation")),
    (subrange::COUNT, AMOUNT),
    (subrange::LOWER_BOUND, AMOUNT),
    (subrange::UPPER_BOUND, AMOUNT),
    (subrange::STRIDE, AMOUNT),
    (generic_subrange::COUNT, DYNAMIC),
    (generic_subrange::LOWER_BOUND, DYNAMIC.required()),
    (generic_subrange::UPPER_BOUND, DYNAMIC),
    (generic_subrange::STRIDE, DYNAMIC.required()),
    (basic_type::SIZE, CONSTANT),
    (fixed_point_type::SIZE, CONSTANT),
    (derived_type::SCOPE, SCOPE),
    (derived_type::FILE, FILE),
    (derived_type::BASE_TYPE, TYPE),
    (derived_type::SIZE, AMOUNT),
    (subrange_type::SIZE, CONSTANT),
    (subrange_type::BASE_TYPE, TYPE),
    (subrange_type::LOWER_BOUND, BOUND),
    (subrange_type::UPPER_BOUND, BOUND),
    (subrange_type::STRIDE, AMOUNT),
    (subrange_type::BIAS, AMOUNT),
    (composite_type::SCOPE, SCOPE),
    (composite_type::FILE, FILE),
    (composite_type::BASE_TYPE, TYPE),
    (composite_type::SIZE, AMOUNT),
    (composite_type::ELEMENTS, list(Classes::ANY.without(Classes::NULL), "a list with no null in it")),
    (composite_type::VTABLE_HOLDER, TYPE),
    (composite_type::TEMPLATE_PARAMS, TEMPLATE_PARAMETERS),
    (composite_type::DISCRIMINATOR, kinds(&[DerivedType], "a member")),
    (subroutine_type::TYPES, list(TYPE.classes, "a list of types")),
    (compile_unit::FILE, FILE.required()),
    (compile_unit::ENUMS, list(Classes::ENUMERATION, "a list of enumeration types")),
    (compile_unit::RETAINED_TYPES, list(TYPES.or(Classes::DECLARATION), "a list of types and declared subprograms")),
    (compile_unit::GLOBALS, list(Classes::of(&[GlobalVariableExpression]), "a list of DIGlobalVariableExpressions")),
    (compile_unit::IMPORTS, list(Classes::of(&[ImportedEntity]), "a list of imported entities")),
    (compile_unit::MACROS, MACROS),
    (subprogram::SCOPE, SCOPE),
    (subprogram::FILE, FILE),
    (subprogram::TYPE, kinds(&[SubroutineType], "a DISubroutineType")),
    (subprogram::CONTAINING_TYPE, TYPE),
    (subprogram::UNIT, kinds(&[CompileUnit], "a compile unit")),
    (subprogram::TEMPLATE_PARAMS, TEMPLATE_PARAMETERS),
    (subprogram::DECLARATION, one(Classes::DECLARATION, "a subprogram that is no definition")),
    (
        subprogram::RETAINED_NODES,
        list(
            Classes::of(&[LocalVariable, Label, ImportedEntity]),
            "a list of local variables, labels and imported entities",
        ),
    ),
    (subprogram::THROWN_TYPES, list(TYPES, "a list of types")),
    (lexical_block::SCOPE, CODE_SCOPE),
    (lexical_block_file::SCOPE, CODE_SCOPE),
    (namespace::SCOPE, SCOPE),
    (common_block::SCOPE, SCOPE),
    (common_block::DECLARATION, kinds(&[GlobalVariable], "a global variable")),
    (macro_definition::NAME, one(Classes::STRING, "given").required()),
    (macro_file::FILE, FILE),
    (macro_file::NODES, MACROS),
    (module::NAME, one(Classes::STRING, "given").required()),
    (template_type_parameter::TYPE, TYPE),
    (template_value_parameter::TYPE, TYPE),
    (global_variable::SCOPE, SCOPE),
    (global_variable::FILE, FILE),
    (global_variable::TYPE, TYPE),
    (global_variable::DECLARATION, kinds(&[DerivedType], "a member")),
    (local_variable::SCOPE, LOCAL_SCOPE),
    (local_variable::FILE, FILE),
    (local_variable::TYPE, one(TYPES.without(Classes::of(&[SubroutineType])), "a type other than a subroutine's")),
    (label::SCOPE, LOCAL_SCOPE),
    (label::FILE, FILE),
    (global_variable_expression::VAR, kinds(&[GlobalVariable], "a global variable").required()),
    (global_variable_expression::EXPR, kinds(&[Expression], "an expression")),
    (objc_property::FILE, FILE),
    (objc_property::TYPE, TYPE),
    (imported_entity::SCOPE, SCOPE),
    (imported_entity::ENTITY, one(Classes::ANY.without(UNTAGGED), "a debug-info node with a tag")),
];

/// The rows of each kind of node.
static ROWS_BY_KIND: [&[(&Field, Expected)]; NodeKind::ALL.len()] = {
    let (mut by_kind, mut rest) = ([&[] as &[_]; NodeKind::ALL.len()], ROWS);
    while let [(first, _), ..] = rest {
        let mut len = 1;
        while len < rest.len() && rest[len].0.kind as usize == first.kind as usize {
            len += 1;
        }
        assert!(by_kind[first.kind as usize].is_empty());
        (by_kind[first.kind as usize], rest) = rest.split_at(len);
    }
    by_kind
};

#[inline]
pub(super) fn check(context: &Context<'_>, node: Node<'_>) -> Checked {
    let (graph, operands) = (&context.graph, node.operands());
    for (field, expected) in ROWS_BY_KIND[node.kind as usize] {
        let Storage::Operand(index) = field.storage else { continue };
        let operand = operands[usize::from(index)];
        let has_right_elements = |list| graph.element_classes(list).is_within(expected.elements);
        ensure!(
            graph.is(operand, expected.classes)
                && (expected.elements == Classes::ANY || operand.as_node().is_none_or(has_right_elements)),
            "{}: must be {}",
            field.name,
            expected.phrase
        );
    }
    Ok(())
}
