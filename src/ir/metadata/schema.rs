//! The table of metadata nodes, which reader, writer, parser, printer, verifier and lowering all follow.
//!
//! Each kind has its bitcode record code, the format bits that its first slot carries beside `distinct`, and a module
//! with a constant for each field. Fields are listed in the order of printing. A reference gives its index among the
//! operands, whose order decides how nodes are numbered. Adding a field is adding a row.

use super::dwarf::{self, Names};
use super::{Field, Node, Syntax};

/// All that is known about a kind of node.
#[derive(Debug)]
pub struct Schema {
    pub fields: &'static [Field],
    /// The bits that say, in the record's first slot, that it has today's layout.
    pub format_bits: u64,
    /// Whether any number of operands may follow those of the fields.
    pub has_operand_list: bool,
    /// The words of a node whose fields have their defaults.
    pub(crate) default_words: &'static [u32],
    operand_count: usize,
    integer_word_count: usize,
    pub(super) scope: Option<&'static Field>,
    pub(super) file: Option<&'static Field>,
    pub(super) name: Option<&'static Field>,
    pub(crate) tag: Option<&'static Field>,
}

impl NodeKind {
    /// How many of a node's `words` are operands.
    #[inline]
    pub(crate) fn operand_count(self, words: usize) -> usize {
        let schema = self.schema();
        if schema.has_operand_list { words - schema.integer_word_count } else { schema.operand_count }
    }
}

macro_rules! node_kinds {
    ($($kind:ident = $code:literal, $keyword:literal, since $since:literal, format $format:literal, mod $module:ident {
        $($field:ident = $row:expr;)*
    })*) => {
        vocabulary! {
            /// A kind of metadata node. The code is that of its bitcode record, for a tuple that of a uniqued one.
            NodeKind { $($kind = $code, $keyword, since $since;)* }
        }

        impl NodeKind {
            #[inline]
            pub fn schema(self) -> &'static Schema {
                static SCHEMAS: [Schema; NodeKind::ALL.len()] = [$($module::SCHEMA),*];
                &SCHEMAS[self as usize]
            }
        }

        $(#[doc = concat!("The fields of `!", $keyword, "`.")]
        pub mod $module {
            use super::*;

            #[allow(non_camel_case_types, clippy::upper_case_acronyms, dead_code)]
            enum Position { $($field,)* }

            const FIELDS: &[Field] = &Field::lay_out(NodeKind::$kind, [$($row),*]);
            const COUNTS: (usize, usize) = Field::count(FIELDS);

            pub(super) const SCHEMA: Schema = Schema {
                fields: FIELDS,
                format_bits: $format,
                has_operand_list: matches!(NodeKind::$kind, NodeKind::Tuple | NodeKind::Generic),
                default_words: &Field::default_words::<{ COUNTS.0 + COUNTS.1 }>(FIELDS),
                operand_count: COUNTS.0,
                integer_word_count: COUNTS.1,
                scope: Field::find(FIELDS, "scope"),
                file: Field::find(FIELDS, "file"),
                name: Field::find(FIELDS, "name"),
                tag: Field::find(FIELDS, "tag"),
            };

            $(#[doc = concat!("`", stringify!($row), "`")]
            pub const $field: &Field = &FIELDS[Position::$field as usize];)*
        })*
    };
}

const fn node(name: &'static str, operand: u8) -> Field {
    Field::reference(name, Syntax::Metadata, operand)
}

const fn string(name: &'static str, operand: u8) -> Field {
    Field::reference(name, Syntax::String, operand)
}

const fn size(name: &'static str, operand: u8) -> Field {
    Field::reference(name, Syntax::Size, operand)
}

const fn bound(name: &'static str, operand: u8) -> Field {
    Field::reference(name, Syntax::Bound, operand)
}

const fn expression_bound(name: &'static str, operand: u8) -> Field {
    Field::reference(name, Syntax::ExpressionBound, operand)
}

const fn wide_integer(name: &'static str, operand: u8) -> Field {
    Field::reference(name, Syntax::WideInteger, operand)
}

const fn unsigned(name: &'static str, bits: u32) -> Field {
    Field::number(name, Syntax::Unsigned { max: u64::MAX >> (64 - bits) })
}

const fn boolean(name: &'static str) -> Field {
    Field::number(name, Syntax::Bool)
}

const fn named(name: &'static str, names: &'static Names) -> Field {
    Field::number(name, Syntax::Named(names))
}

const fn tag() -> Field {
    named("tag", &dwarf::TAGS)
}

const fn line() -> Field {
    unsigned("line", 32)
}

const fn align() -> Field {
    unsigned("align", 32)
}

const fn flags() -> Field {
    Field::number("flags", Syntax::Flags(&dwarf::DI_FLAGS))
}

fn is_ptrauth(node: Node<'_>) -> bool {
    node.tag() == Some(dwarf::DW_TAG_LLVM_ptrauth_type)
}

fn is_rational(node: Node<'_>) -> bool {
    node.integer(fixed_point_type::KIND) == dwarf::Rational
}

fn has_factor(node: Node<'_>) -> bool {
    !is_rational(node) && node.integer(fixed_point_type::FACTOR) != 0
}

fn has_checksum(node: Node<'_>) -> bool {
    node.integer(file::CHECKSUM_KIND) != 0
}

fn has_plain_language(node: Node<'_>) -> bool {
    node.integer(compile_unit::SOURCE_LANGUAGE_NAME) == 0
}

fn has_virtual_index(node: Node<'_>) -> bool {
    let virtuality = dwarf::DISPFlagVirtual | dwarf::DISPFlagPureVirtual;
    node.integer(subprogram::SP_FLAGS) & virtuality != 0 || node.integer(subprogram::VIRTUAL_INDEX) != 0
}

node_kinds! {
    Tuple = 3, "", since 3, format 0, mod tuple {}

    // Its elements are its integers, and follow the first slot.
    Expression = 29, "DIExpression", since 3, format 6, mod expression {}

    Location = 7, "DILocation", since 3, format 0, mod location {
        LINE = line().slot(1).always();
        COLUMN = unsigned("column", 16).slot(2);
        // The one reference that bitcode holds without adding one.
        SCOPE = node("scope", 0).slot(3).always().required().non_null();
        INLINED_AT = node("inlinedAt", 1).slot(4);
        IS_IMPLICIT_CODE = boolean("isImplicitCode").slot(5).since(8);
        ATOM_GROUP = unsigned("atomGroup", 64).slot(6).since(21);
        ATOM_RANK = unsigned("atomRank", 8).slot(7).since(21);
    }

    // Slot 2 is zero. The `operands:` follow the header.
    Generic = 12, "GenericDINode", since 3, format 0, mod generic {
        TAG = tag().slot(1).always().required();
        HEADER = string("header", 0).slot(3);
    }

    Subrange = 13, "DISubrange", since 3, format 4, mod subrange {
        COUNT = bound("count", 0).slot(1);
        LOWER_BOUND = bound("lowerBound", 1).slot(2);
        UPPER_BOUND = bound("upperBound", 2).slot(3).since(11);
        STRIDE = bound("stride", 3).slot(4).since(11);
    }

    GenericSubrange = 45, "DIGenericSubrange", since 12, format 0, mod generic_subrange {
        COUNT = expression_bound("count", 0).slot(1);
        LOWER_BOUND = expression_bound("lowerBound", 1).slot(2);
        UPPER_BOUND = expression_bound("upperBound", 2).slot(3);
        STRIDE = expression_bound("stride", 3).slot(4);
    }

    // The value's width is in slot 1, and its words follow the name.
    Enumerator = 14, "DIEnumerator", since 3, format 4, mod enumerator {
        NAME = string("name", 0).slot(2).always().required();
        VALUE = wide_integer("value", 1).always().required();
        IS_UNSIGNED = boolean("isUnsigned").slot_bits(0, 1, 1).since(7);
    }

    BasicType = 15, "DIBasicType", since 3, format 2, mod basic_type {
        TAG = tag().slot(1).default(dwarf::DW_TAG_base_type);
        NAME = string("name", 0).slot(2);
        SCOPE = node("scope", 3).slot(11).since(23);
        FILE = node("file", 2).slot(9).since(23);
        LINE = line().slot(10).since(23);
        SIZE = size("size", 1).slot(3);
        ALIGN = align().slot(4);
        DATA_SIZE = unsigned("dataSize", 32).slot(8).since(22);
        ENCODING = named("encoding", &dwarf::ENCODINGS).slot(5);
        NUM_EXTRA_INHABITANTS = unsigned("num_extra_inhabitants", 32).slot(7).since(20);
        FLAGS = flags().slot(6).since(8);
    }

    // Numerator and denominator follow the factor, each as `word count << 32 | width` and then its words.
    FixedPointType = 49, "DIFixedPointType", since 21, format 2, mod fixed_point_type {
        TAG = tag().slot(1).default(dwarf::DW_TAG_base_type);
        NAME = string("name", 0).slot(2);
        SIZE = size("size", 1).slot(3);
        ALIGN = align().slot(4);
        ENCODING = named("encoding", &dwarf::ENCODINGS).slot(5);
        FLAGS = flags().slot(6);
        KIND = named("kind", &dwarf::FIXED_POINT_KINDS).slot(7).always();
        FACTOR = Field::number("factor", Syntax::Signed).slot(8).when(has_factor);
        NUMERATOR = wide_integer("numerator", 2).when(is_rational);
        DENOMINATOR = wide_integer("denominator", 3).when(is_rational);
    }

    StringType = 41, "DIStringType", since 12, format 2, mod string_type {
        TAG = tag().slot(1).default(dwarf::DW_TAG_string_type);
        NAME = string("name", 0).slot(2);
        STRING_LENGTH = node("stringLength", 2).slot(3);
        STRING_LENGTH_EXPRESSION = node("stringLengthExpression", 3).slot(4);
        STRING_LOCATION_EXPRESSION = node("stringLocationExpression", 4).slot(5).since(14);
        SIZE = size("size", 1).slot(6);
        ALIGN = align().slot(7);
        ENCODING = named("encoding", &dwarf::ENCODINGS).slot(8);
    }

    DerivedType = 17, "DIDerivedType", since 3, format 2, mod derived_type {
        TAG = tag().slot(1).always().required();
        NAME = string("name", 2).slot(2);
        SCOPE = node("scope", 1).slot(5);
        FILE = node("file", 0).slot(3);
        LINE = line().slot(4);
        BASE_TYPE = node("baseType", 5).slot(6).always().required();
        SIZE = size("size", 3).slot(7);
        ALIGN = align().slot(8);
        OFFSET = size("offset", 4).slot(9);
        FLAGS = flags().slot(10);
        EXTRA_DATA = node("extraData", 6).slot(11);
        DWARF_ADDRESS_SPACE = Field::number("dwarfAddressSpace", Syntax::PlusOne).slot(12).since(5);
        ANNOTATIONS = node("annotations", 7).slot(13).since(14);
        PTRAUTH_KEY = unsigned("ptrAuthKey", 3).slot_bits(14, 0, 4).since(19);
        PTRAUTH_IS_ADDRESS_DISCRIMINATED =
            boolean("ptrAuthIsAddressDiscriminated").slot_bits(14, 4, 1).when(is_ptrauth).since(19);
        PTRAUTH_EXTRA_DISCRIMINATOR = unsigned("ptrAuthExtraDiscriminator", 16).slot_bits(14, 5, 16).since(19);
        PTRAUTH_ISA_POINTER = boolean("ptrAuthIsaPointer").slot_bits(14, 21, 1).when(is_ptrauth).since(19);
        PTRAUTH_AUTHENTICATES_NULL_VALUES =
            boolean("ptrAuthAuthenticatesNullValues").slot_bits(14, 22, 1).when(is_ptrauth).since(19);
    }

    SubrangeType = 48, "DISubrangeType", since 21, format 2, mod subrange_type {
        NAME = string("name", 2).slot(1);
        SCOPE = node("scope", 1).slot(4);
        FILE = node("file", 0).slot(2);
        LINE = line().slot(3);
        SIZE = size("size", 3).slot(5);
        ALIGN = align().slot(6);
        FLAGS = flags().slot(7);
        BASE_TYPE = node("baseType", 4).slot(8).always();
        LOWER_BOUND = node("lowerBound", 5).slot(9);
        UPPER_BOUND = node("upperBound", 6).slot(10);
        STRIDE = node("stride", 7).slot(11);
        BIAS = node("bias", 8).slot(12);
    }

    CompositeType = 18, "DICompositeType", since 3, format 6, mod composite_type {
        TAG = tag().slot(1).always().required();
        NAME = string("name", 2).slot(2);
        SCOPE = node("scope", 1).slot(5);
        FILE = node("file", 0).slot(3);
        LINE = line().slot(4);
        BASE_TYPE = node("baseType", 5).slot(6);
        SIZE = size("size", 3).slot(7);
        ALIGN = align().slot(8);
        OFFSET = size("offset", 4).slot(9);
        NUM_EXTRA_INHABITANTS = unsigned("num_extra_inhabitants", 32).slot(22).since(20);
        FLAGS = flags().slot(10);
        ELEMENTS = node("elements", 6).slot(11);
        RUNTIME_LANG = named("runtimeLang", &dwarf::LANGUAGES).slot(12);
        VTABLE_HOLDER = node("vtableHolder", 7).slot(13);
        TEMPLATE_PARAMS = node("templateParams", 8).slot(14);
        IDENTIFIER = string("identifier", 9).slot(15);
        DISCRIMINATOR = node("discriminator", 10).slot(16).since(7);
        DATA_LOCATION = node("dataLocation", 11).slot(17).since(11);
        ASSOCIATED = node("associated", 12).slot(18).since(12);
        ALLOCATED = node("allocated", 13).slot(19).since(12);
        RANK = bound("rank", 14).slot(20).since(12);
        ANNOTATIONS = node("annotations", 15).slot(21).since(14);
        SPECIFICATION = node("specification", 16).slot(23).since(20);
        ENUM_KIND = named("enumKind", &dwarf::ENUM_KINDS).slot(24).default(u32::MAX as u64).since(21);
        BIT_STRIDE = node("bitStride", 17).slot(25).since(21);
    }

    SubroutineType = 19, "DISubroutineType", since 3, format 2, mod subroutine_type {
        FLAGS = flags().slot(1);
        CC = named("cc", &dwarf::CONVENTIONS).slot(3);
        TYPES = node("types", 0).slot(2).always().required();
    }

    File = 16, "DIFile", since 3, format 0, mod file {
        FILENAME = string("filename", 0).slot(1).always().required();
        DIRECTORY = string("directory", 1).slot(2).always().required();
        CHECKSUM_KIND = named("checksumkind", &dwarf::CHECKSUM_KINDS).slot(3).since(4);
        CHECKSUM = string("checksum", 2).slot(4).when(has_checksum).since(4);
        SOURCE = Field::reference("source", Syntax::OptionalString, 3).slot(5).since(7);
    }

    // With its top bit set, slot 1 holds `sourceLanguageName` instead. Slot 11 held the subprograms until LLVM 3.9.
    CompileUnit = 20, "DICompileUnit", since 3, format 0, mod compile_unit {
        LANGUAGE = named("language", &dwarf::LANGUAGES).slot(1).when(has_plain_language);
        SOURCE_LANGUAGE_NAME = named("sourceLanguageName", &dwarf::LANGUAGE_NAMES).since(22);
        SOURCE_LANGUAGE_VERSION = unsigned("sourceLanguageVersion", 32).slot(22).since(22);
        FILE = node("file", 0).slot(2).always().required().non_null();
        PRODUCER = string("producer", 1).slot(3);
        IS_OPTIMIZED = boolean("isOptimized").slot(4).always();
        FLAGS = string("flags", 2).slot(5);
        RUNTIME_VERSION = unsigned("runtimeVersion", 32).slot(6).always();
        SPLIT_DEBUG_FILENAME = string("splitDebugFilename", 3).slot(7);
        EMISSION_KIND = named("emissionKind", &dwarf::EMISSION_KINDS).slot(8).always();
        ENUMS = node("enums", 4).slot(9);
        RETAINED_TYPES = node("retainedTypes", 5).slot(10);
        GLOBALS = node("globals", 6).slot(12);
        IMPORTS = node("imports", 7).slot(13);
        MACROS = node("macros", 8).slot(15);
        DWO_ID = unsigned("dwoId", 64).slot(14);
        SPLIT_DEBUG_INLINING = boolean("splitDebugInlining").slot(16).default(1).since(4);
        DEBUG_INFO_FOR_PROFILING = boolean("debugInfoForProfiling").slot(17).since(5);
        NAME_TABLE_KIND = named("nameTableKind", &dwarf::NAME_TABLE_KINDS).slot(18).since(8);
        RANGES_BASE_ADDRESS = boolean("rangesBaseAddress").slot(19).since(11);
        SYSROOT = string("sysroot", 9).slot(20).since(11);
        SDK = string("sdk", 10).slot(21).since(11);
        DIALECT = named("dialect", &dwarf::DIALECTS).slot(23).since(23);
    }

    Subprogram = 21, "DISubprogram", since 3, format 6, mod subprogram {
        NAME = string("name", 2).slot(2);
        LINKAGE_NAME = string("linkageName", 3).slot(3);
        SCOPE = node("scope", 1).slot(1).always();
        FILE = node("file", 0).slot(4);
        LINE = line().slot(5);
        TYPE = node("type", 4).slot(6);
        SCOPE_LINE = unsigned("scopeLine", 32).slot(7);
        CONTAINING_TYPE = node("containingType", 8).slot(8);
        VIRTUAL_INDEX = unsigned("virtualIndex", 32).slot(10).when(has_virtual_index);
        THIS_ADJUSTMENT = Field::number("thisAdjustment", Syntax::Signed).slot(16);
        FLAGS = flags().slot(11);
        SP_FLAGS = Field::number("spFlags", Syntax::Flags(&dwarf::SUBPROGRAM_FLAGS)).slot(9).always().since(8);
        UNIT = node("unit", 5).slot(12);
        TEMPLATE_PARAMS = node("templateParams", 9).slot(13);
        DECLARATION = node("declaration", 6).slot(14);
        RETAINED_NODES = node("retainedNodes", 7).slot(15);
        THROWN_TYPES = node("thrownTypes", 10).slot(17).since(5);
        ANNOTATIONS = node("annotations", 11).slot(18).since(14);
        TARGET_FUNC_NAME = string("targetFuncName", 12).slot(19).since(15);
        KEY_INSTRUCTIONS = boolean("keyInstructions").slot(20).since(21);
    }

    LexicalBlock = 22, "DILexicalBlock", since 3, format 0, mod lexical_block {
        SCOPE = node("scope", 1).slot(1).always().required().non_null();
        FILE = node("file", 0).slot(2);
        LINE = line().slot(3);
        COLUMN = unsigned("column", 16).slot(4);
    }

    LexicalBlockFile = 23, "DILexicalBlockFile", since 3, format 0, mod lexical_block_file {
        SCOPE = node("scope", 1).slot(1).always().required().non_null();
        FILE = node("file", 0).slot(2);
        DISCRIMINATOR = unsigned("discriminator", 32).slot(3).always().required();
    }

    Namespace = 24, "DINamespace", since 3, format 0, mod namespace {
        NAME = string("name", 1).slot(2);
        SCOPE = node("scope", 0).slot(1).always().required();
        EXPORT_SYMBOLS = boolean("exportSymbols").slot_bits(0, 1, 1).since(4);
    }

    CommonBlock = 44, "DICommonBlock", since 9, format 0, mod common_block {
        SCOPE = node("scope", 0).slot(1).always().required();
        DECLARATION = node("declaration", 1).slot(2).always();
        NAME = string("name", 2).slot(3);
        FILE = node("file", 3).slot(4);
        LINE = line().slot(5);
    }

    Macro = 33, "DIMacro", since 3, format 0, mod macro_definition {
        TYPE = named("type", &dwarf::MACRO_TYPES).slot(1).always().required();
        LINE = line().slot(2);
        NAME = string("name", 0).slot(3).required();
        VALUE = string("value", 1).slot(4);
    }

    MacroFile = 34, "DIMacroFile", since 3, format 0, mod macro_file {
        TYPE = named("type", &dwarf::MACRO_TYPES).slot(1).default(dwarf::DW_MACINFO_start_file).when(|_| false);
        LINE = line().slot(2);
        FILE = node("file", 0).slot(3).always().required();
        NODES = node("nodes", 1).slot(4);
    }

    Module = 32, "DIModule", since 3, format 0, mod module {
        SCOPE = node("scope", 1).slot(2).always().required();
        NAME = string("name", 2).slot(3).required();
        CONFIG_MACROS = string("configMacros", 3).slot(4);
        INCLUDE_PATH = string("includePath", 4).slot(5);
        APINOTES = string("apinotes", 5).slot(6).since(11);
        FILE = node("file", 0).slot(1).since(11);
        LINE = line().slot(7).since(11);
        IS_DECL = boolean("isDecl").slot(8).since(12);
    }

    TemplateTypeParameter = 25, "DITemplateTypeParameter", since 3, format 0, mod template_type_parameter {
        NAME = string("name", 0).slot(1);
        TYPE = node("type", 1).slot(2).always().required();
        DEFAULTED = boolean("defaulted").slot(3).since(11);
    }

    TemplateValueParameter = 26, "DITemplateValueParameter", since 3, format 0, mod template_value_parameter {
        TAG = tag().slot(1).default(dwarf::DW_TAG_template_value_parameter);
        NAME = string("name", 0).slot(2);
        TYPE = node("type", 1).slot(3);
        DEFAULTED = boolean("defaulted").slot(4).since(11);
        VALUE = node("value", 2).slot(5).always().required();
    }

    GlobalVariable = 27, "DIGlobalVariable", since 3, format 4, mod global_variable {
        NAME = string("name", 1).slot(2).non_null();
        LINKAGE_NAME = string("linkageName", 4).slot(3);
        SCOPE = node("scope", 0).slot(1).always();
        FILE = node("file", 2).slot(4);
        LINE = line().slot(5);
        TYPE = node("type", 3).slot(6);
        IS_LOCAL = boolean("isLocal").slot(7).always();
        IS_DEFINITION = boolean("isDefinition").slot(8).default(1).always();
        DECLARATION = node("declaration", 5).slot(9);
        TEMPLATE_PARAMS = node("templateParams", 6).slot(10).since(8);
        ALIGN = align().slot(11).since(4);
        ANNOTATIONS = node("annotations", 7).slot(12).since(14);
    }

    LocalVariable = 28, "DILocalVariable", since 3, format 2, mod local_variable {
        NAME = string("name", 1).slot(2);
        ARG = unsigned("arg", 16).slot(6);
        SCOPE = node("scope", 0).slot(1).always().required().non_null();
        FILE = node("file", 2).slot(3);
        LINE = line().slot(4);
        TYPE = node("type", 3).slot(5);
        FLAGS = flags().slot(7);
        ALIGN = align().slot(8).since(4);
        ANNOTATIONS = node("annotations", 4).slot(9).since(14);
    }

    Label = 40, "DILabel", since 7, format 0, mod label {
        SCOPE = node("scope", 0).slot(1).always().required().non_null();
        NAME = string("name", 1).slot(2).required();
        FILE = node("file", 2).slot(3).required();
        LINE = line().slot(4).required();
        COLUMN = unsigned("column", 16).slot(5).since(21);
        IS_ARTIFICIAL = boolean("isArtificial").slot_bits(0, 1, 1).since(21);
        CORO_SUSPEND_IDX = unsigned("coroSuspendIdx", 64).slot(6).default(u64::MAX).since(21);
    }

    GlobalVariableExpression = 37, "DIGlobalVariableExpression", since 4, format 0, mod global_variable_expression {
        VAR = node("var", 0).slot(1).required();
        EXPR = node("expr", 1).slot(2).required();
    }

    ObjCProperty = 30, "DIObjCProperty", since 3, format 0, mod objc_property {
        NAME = string("name", 0).slot(1);
        FILE = node("file", 1).slot(2);
        LINE = line().slot(3);
        SETTER = string("setter", 3).slot(4);
        GETTER = string("getter", 2).slot(5);
        ATTRIBUTES = unsigned("attributes", 32).slot(6);
        TYPE = node("type", 4).slot(7);
    }

    ImportedEntity = 31, "DIImportedEntity", since 3, format 0, mod imported_entity {
        TAG = tag().slot(1).always().required();
        NAME = string("name", 2).slot(5);
        SCOPE = node("scope", 0).slot(2).always().required();
        ENTITY = node("entity", 1).slot(3);
        FILE = node("file", 3).slot(6).since(5);
        LINE = line().slot(4);
        ELEMENTS = node("elements", 4).slot(7).since(14);
    }

    AssignId = 47, "DIAssignID", since 16, format 0, mod assign_id {}
}

#[cfg(test)]
mod tests {
    use super::super::Storage;
    use super::*;

    #[test]
    fn each_operand_belongs_to_one_field() {
        for kind in NodeKind::ALL {
            let index = |field: &Field| if let Storage::Operand(index) = field.storage { Some(index) } else { None };
            let mut indices: Vec<_> = kind.schema().fields.iter().filter_map(index).collect();
            indices.sort_unstable();
            assert!(indices.iter().copied().eq(0..indices.len() as u8), "{kind:?}");
        }
    }
}
