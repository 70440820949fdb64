//! The ids of bitcode's blocks and the codes of their records, each with the name that dumps and errors give it.

use crate::bitstream::abbreviation::block_info;

/// Declares constants, and a function that names them. A constant is its own name unless the row gives another.
macro_rules! named_codes {
    (@name $name:ident) => { stringify!($name) };
    (@name $name:ident $shown:literal) => { $shown };
    ($($name:ident = $code:literal $(as $shown:literal)?;)*) => {
        $(#[doc = concat!("`", named_codes!(@name $name $($shown)?), "`")] pub const $name: u32 = $code;)*

        /// The name of `code`.
        pub const fn name(code: u32) -> Option<&'static str> {
            match code { $($name => Some(named_codes!(@name $name $($shown)?)),)* _ => None }
        }
    };
}

/// Declares a module for each family of records, with the blocks that hold it.
macro_rules! record_families {
    ($(mod $family:ident in $($block:ident)|+ { $($rows:tt)* })*) => {
        $(#[doc = concat!("The records of `", stringify!($($block)|+), "` blocks.")]
        pub mod $family {
            named_codes! { $($rows)* }
        })*

        /// The name of the record `code` in a block.
        pub const fn record_name(block: u32, code: u32) -> Option<&'static str> {
            match (block, code) {
                $(($(block::$block)|+, _) => $family::name(code),)*
                (block_info::BLOCK, block_info::SETBID) => Some("SETBID"),
                (block_info::BLOCK, block_info::BLOCKNAME) => Some("BLOCKNAME"),
                (block_info::BLOCK, block_info::SETRECORDNAME) => Some("SETRECORDNAME"),
                _ => None,
            }
        }
    };
}

/// The first bytes of bitcode.
pub const MAGIC: [u8; 4] = *b"BC\xc0\xde";

/// The first bytes of the Darwin wrapper. Its other four words are version, offset, size and CPU type.
pub const WRAPPER_MAGIC: [u8; 4] = *b"\xde\xc0\x17\x0b";

/// The ids of blocks.
pub mod block {
    named_codes! {
        BLOCKINFO = 0 as "BLOCKINFO_BLOCK";
        MODULE = 8 as "MODULE_BLOCK";
        PARAMATTR = 9 as "PARAMATTR_BLOCK";
        PARAMATTR_GROUP = 10 as "PARAMATTR_GROUP_BLOCK_ID";
        CONSTANTS = 11 as "CONSTANTS_BLOCK";
        FUNCTION = 12 as "FUNCTION_BLOCK";
        IDENTIFICATION = 13 as "IDENTIFICATION_BLOCK_ID";
        VALUE_SYMTAB = 14 as "VALUE_SYMTAB";
        METADATA = 15 as "METADATA_BLOCK";
        METADATA_ATTACHMENT = 16 as "METADATA_ATTACHMENT_BLOCK";
        TYPE = 17 as "TYPE_BLOCK_ID";
        USELIST = 18 as "USELIST_BLOCK_ID";
        MODULE_STRTAB = 19 as "MODULE_STRTAB_BLOCK";
        SUMMARY = 20 as "GLOBALVAL_SUMMARY_BLOCK";
        OPERAND_BUNDLE_TAGS = 21 as "OPERAND_BUNDLE_TAGS_BLOCK";
        METADATA_KIND = 22 as "METADATA_KIND_BLOCK";
        STRTAB = 23 as "STRTAB_BLOCK";
        FULL_LTO_SUMMARY = 24 as "FULL_LTO_GLOBALVAL_SUMMARY_BLOCK";
        SYMTAB = 25 as "SYMTAB_BLOCK";
        SYNC_SCOPE_NAMES = 26 as "SYNC_SCOPE_NAMES_BLOCK";
    }
}

record_families! {
    mod identification in IDENTIFICATION {
        STRING = 1;
        EPOCH = 2;
    }

    mod module in MODULE {
        VERSION = 1;
        TRIPLE = 2;
        DATALAYOUT = 3;
        ASM = 4;
        SECTIONNAME = 5;
        DEPLIB = 6;
        GLOBALVAR = 7;
        FUNCTION = 8;
        ALIAS_OLD = 9;
        GCNAME = 11;
        COMDAT = 12;
        VSTOFFSET = 13;
        ALIAS = 14;
        METADATA_VALUES_UNUSED = 15;
        SOURCE_FILENAME = 16;
        HASH = 17;
        IFUNC = 18;
        ASM_PROPERTY = 19;
        GUIDLIST = 20;
    }

    mod attribute in PARAMATTR | PARAMATTR_GROUP {
        ENTRY_OLD = 1;
        ENTRY = 2;
        GROUP_ENTRY = 3 as "ENTRY";
    }

    mod types in TYPE {
        NUMENTRY = 1;
        VOID = 2;
        FLOAT = 3;
        DOUBLE = 4;
        LABEL = 5;
        OPAQUE = 6;
        INTEGER = 7;
        POINTER = 8;
        FUNCTION_OLD = 9;
        HALF = 10;
        ARRAY = 11;
        VECTOR = 12;
        X86_FP80 = 13;
        FP128 = 14;
        PPC_FP128 = 15;
        METADATA = 16;
        X86_MMX = 17;
        STRUCT_ANON = 18;
        STRUCT_NAME = 19;
        STRUCT_NAMED = 20;
        FUNCTION = 21;
        TOKEN = 22;
        BFLOAT = 23;
        X86_AMX = 24;
        OPAQUE_POINTER = 25;
        TARGET_TYPE = 26;
        BYTE = 27;
    }

    mod constant in CONSTANTS {
        SETTYPE = 1;
        NULL = 2;
        UNDEF = 3;
        INTEGER = 4;
        WIDE_INTEGER = 5;
        FLOAT = 6;
        AGGREGATE = 7;
        STRING = 8;
        CSTRING = 9;
        CE_BINOP = 10;
        CE_CAST = 11;
        CE_GEP_OLD = 12;
        CE_SELECT = 13;
        CE_EXTRACTELT = 14;
        CE_INSERTELT = 15;
        CE_SHUFFLEVEC = 16;
        CE_CMP = 17;
        INLINEASM_OLD = 18;
        CE_SHUFVEC_EX = 19;
        CE_INBOUNDS_GEP = 20;
        BLOCKADDRESS = 21;
        DATA = 22;
        INLINEASM_OLD2 = 23;
        CE_GEP_WITH_INRANGE_INDEX_OLD = 24;
        CE_UNOP = 25;
        POISON = 26;
        DSO_LOCAL_EQUIVALENT = 27;
        INLINEASM_OLD3 = 28;
        NO_CFI_VALUE = 29;
        INLINEASM = 30;
        CE_GEP_WITH_INRANGE = 31;
        CE_GEP = 32;
        PTRAUTH = 33;
        PTRAUTH2 = 34;
        BYTE = 35;
        WIDE_BYTE = 36;
    }

    mod metadata in METADATA | METADATA_KIND | METADATA_ATTACHMENT {
        STRING_OLD = 1;
        VALUE = 2;
        NODE = 3;
        NAME = 4;
        DISTINCT_NODE = 5;
        KIND = 6;
        LOCATION = 7;
        OLD_NODE = 8;
        OLD_FN_NODE = 9;
        NAMED_NODE = 10;
        ATTACHMENT = 11;
        GENERIC_DEBUG = 12;
        SUBRANGE = 13;
        ENUMERATOR = 14;
        BASIC_TYPE = 15;
        FILE = 16;
        DERIVED_TYPE = 17;
        COMPOSITE_TYPE = 18;
        SUBROUTINE_TYPE = 19;
        COMPILE_UNIT = 20;
        SUBPROGRAM = 21;
        LEXICAL_BLOCK = 22;
        LEXICAL_BLOCK_FILE = 23;
        NAMESPACE = 24;
        TEMPLATE_TYPE = 25;
        TEMPLATE_VALUE = 26;
        GLOBAL_VAR = 27;
        LOCAL_VAR = 28;
        EXPRESSION = 29;
        OBJC_PROPERTY = 30;
        IMPORTED_ENTITY = 31;
        MODULE = 32;
        MACRO = 33;
        MACRO_FILE = 34;
        STRINGS = 35;
        GLOBAL_DECL_ATTACHMENT = 36;
        GLOBAL_VAR_EXPR = 37;
        INDEX_OFFSET = 38;
        INDEX = 39;
        LABEL = 40;
        STRING_TYPE = 41;
        COMMON_BLOCK = 44;
        GENERIC_SUBRANGE = 45;
        ARG_LIST = 46;
        ASSIGN_ID = 47;
        SUBRANGE_TYPE = 48;
        FIXED_POINT_TYPE = 49;
    }

    mod function in FUNCTION {
        DECLAREBLOCKS = 1;
        INST_BINOP = 2;
        INST_CAST = 3;
        INST_GEP_OLD = 4;
        INST_SELECT = 5;
        INST_EXTRACTELT = 6;
        INST_INSERTELT = 7;
        INST_SHUFFLEVEC = 8;
        INST_CMP = 9;
        INST_RET = 10;
        INST_BR = 11;
        INST_SWITCH = 12;
        INST_INVOKE = 13;
        INST_UNREACHABLE = 15;
        INST_PHI = 16;
        INST_ALLOCA = 19;
        INST_LOAD = 20;
        INST_VAARG = 23;
        INST_STORE_OLD = 24;
        INST_EXTRACTVAL = 26;
        INST_INSERTVAL = 27;
        INST_CMP2 = 28;
        INST_VSELECT = 29;
        INST_INBOUNDS_GEP_OLD = 30;
        INST_INDIRECTBR = 31;
        DEBUG_LOC_AGAIN = 33;
        INST_CALL = 34;
        DEBUG_LOC = 35;
        INST_FENCE = 36;
        INST_CMPXCHG_OLD = 37;
        INST_ATOMICRMW_OLD = 38;
        INST_RESUME = 39;
        INST_LANDINGPAD_OLD = 40;
        INST_LOADATOMIC = 41;
        INST_STOREATOMIC_OLD = 42;
        INST_GEP = 43;
        INST_STORE = 44;
        INST_STOREATOMIC = 45;
        INST_CMPXCHG = 46;
        INST_LANDINGPAD = 47;
        INST_CLEANUPRET = 48;
        INST_CATCHRET = 49;
        INST_CATCHPAD = 50;
        INST_CLEANUPPAD = 51;
        INST_CATCHSWITCH = 52;
        OPERAND_BUNDLE = 55;
        INST_UNOP = 56;
        INST_CALLBR = 57;
        INST_FREEZE = 58;
        INST_ATOMICRMW = 59;
        BLOCKADDR_USERS = 60;
        DEBUG_RECORD_VALUE = 61;
        DEBUG_RECORD_DECLARE = 62;
        DEBUG_RECORD_ASSIGN = 63;
        DEBUG_RECORD_VALUE_SIMPLE = 64;
        DEBUG_RECORD_LABEL = 65;
        DEBUG_RECORD_DECLARE_VALUE = 66;
    }

    mod value_symtab in VALUE_SYMTAB {
        ENTRY = 1;
        BBENTRY = 2;
        FNENTRY = 3;
        COMBINED_ENTRY = 5;
    }

    mod use_list in USELIST {
        DEFAULT = 1 as "USELIST_CODE_DEFAULT";
        BB = 2 as "USELIST_CODE_BB";
    }

    mod bundle_tag in OPERAND_BUNDLE_TAGS {
        OPERAND_BUNDLE_TAG = 1;
    }

    mod sync_scope in SYNC_SCOPE_NAMES {
        SYNC_SCOPE_NAME = 1;
    }

    mod strtab in STRTAB | SYMTAB {
        BLOB = 1;
    }

    mod module_strtab in MODULE_STRTAB {
        ENTRY = 1;
        HASH = 2;
    }

    mod summary in SUMMARY | FULL_LTO_SUMMARY {
        PERMODULE = 1;
        PERMODULE_PROFILE = 2;
        PERMODULE_GLOBALVAR_INIT_REFS = 3;
        COMBINED = 4;
        COMBINED_PROFILE = 5;
        COMBINED_GLOBALVAR_INIT_REFS = 6;
        ALIAS = 7;
        COMBINED_ALIAS = 8;
        COMBINED_ORIGINAL_NAME = 9;
        VERSION = 10;
        TYPE_TESTS = 11;
        TYPE_TEST_ASSUME_VCALLS = 12;
        TYPE_CHECKED_LOAD_VCALLS = 13;
        TYPE_TEST_ASSUME_CONST_VCALL = 14;
        TYPE_CHECKED_LOAD_CONST_VCALL = 15;
        VALUE_GUID = 16;
        CFI_FUNCTION_DEFS = 17;
        CFI_FUNCTION_DECLS = 18;
        PERMODULE_RELBF = 19;
        FLAGS = 20;
        TYPE_ID = 21;
        TYPE_ID_METADATA = 22;
        PERMODULE_VTABLE_GLOBALVAR_INIT_REFS = 23;
        BLOCK_COUNT = 24;
        PARAM_ACCESS = 25;
        PERMODULE_CALLSITE_INFO = 26;
        PERMODULE_ALLOC_INFO = 27;
        COMBINED_CALLSITE_INFO = 28;
        COMBINED_ALLOC_INFO = 29;
        STACK_IDS = 30;
        ALLOC_CONTEXT_IDS = 31;
        CONTEXT_RADIX_TREE_ARRAY = 32;
        COMBINED_ALLOC_INFO_NO_CONTEXT = 33;
    }
}
