//! The named numbers of debug info: DWARF's, and LLVM's own flags and kinds. Constants are spelled as in assembly.

#![allow(non_upper_case_globals)]

/// One family of named numbers.
#[derive(Debug)]
pub struct Names {
    /// Each name with its number.
    pub rows: &'static [(&'static str, u64)],
    /// The greatest number that may stand in place of a name.
    pub max: u64,
    name: fn(u64) -> Option<&'static str>,
    number: fn(&[u8]) -> Option<u64>,
}

impl Names {
    #[inline]
    pub fn name(&self, number: u64) -> Option<&'static str> {
        (self.name)(number)
    }

    #[inline]
    pub fn number(&self, name: &[u8]) -> Option<u64> {
        (self.number)(name)
    }
}

macro_rules! names {
    ($(#[$attribute:meta])* $table:ident, max $max:expr; $($name:ident = $number:expr,)*) => {
        $(#[doc = concat!("`", stringify!($name), "`")] pub const $name: u64 = $number;)*

        $(#[$attribute])*
        #[allow(unreachable_patterns)]
        pub static $table: $crate::ir::metadata::dwarf::Names = $crate::ir::metadata::dwarf::Names {
            rows: &[$((stringify!($name), $name)),*],
            max: $max,
            name: |number| match number { $($name => Some(stringify!($name)),)* _ => Option::None },
            number: |name| {
                $(if name == stringify!($name).as_bytes() { return Some($name); })*
                Option::None
            },
        };
    };
}

mod generated;

pub use generated::*;

names! {
    /// The flags of types, members and variables. A row of several bits comes before the rows that it overlaps, so
    /// that taking matching rows in order splits a number as LLVM prints it.
    DI_FLAGS, max 0xffff_ffff;
    DIFlagZero = 0,
    DIFlagPublic = 3,
    DIFlagPrivate = 1,
    DIFlagProtected = 2,
    DIFlagVirtualInheritance = 3 << 16,
    DIFlagSingleInheritance = 1 << 16,
    DIFlagMultipleInheritance = 2 << 16,
    DIFlagIndirectVirtualBase = 1 << 2 | 1 << 5,
    DIFlagFwdDecl = 1 << 2,
    DIFlagAppleBlock = 1 << 3,
    DIFlagReservedBit4 = 1 << 4,
    DIFlagVirtual = 1 << 5,
    DIFlagArtificial = 1 << 6,
    DIFlagExplicit = 1 << 7,
    DIFlagPrototyped = 1 << 8,
    DIFlagObjcClassComplete = 1 << 9,
    DIFlagObjectPointer = 1 << 10,
    DIFlagVector = 1 << 11,
    DIFlagStaticMember = 1 << 12,
    DIFlagLValueReference = 1 << 13,
    DIFlagRValueReference = 1 << 14,
    DIFlagExportSymbols = 1 << 15,
    DIFlagIntroducedVirtual = 1 << 18,
    DIFlagBitField = 1 << 19,
    DIFlagNoReturn = 1 << 20,
    DIFlagTypePassByValue = 1 << 22,
    DIFlagTypePassByReference = 1 << 23,
    DIFlagEnumClass = 1 << 24,
    DIFlagThunk = 1 << 25,
    DIFlagNonTrivial = 1 << 26,
    DIFlagBigEndian = 1 << 27,
    DIFlagLittleEndian = 1 << 28,
    DIFlagAllCallsDescribed = 1 << 29,
    DIFlagNameIsSimplified = 1 << 30,
}

names! {
    /// The flags of subprograms.
    SUBPROGRAM_FLAGS, max 0xffff_ffff;
    DISPFlagZero = 0,
    DISPFlagVirtual = 1,
    DISPFlagPureVirtual = 1 << 1,
    DISPFlagLocalToUnit = 1 << 2,
    DISPFlagDefinition = 1 << 3,
    DISPFlagOptimized = 1 << 4,
    DISPFlagPure = 1 << 5,
    DISPFlagElemental = 1 << 6,
    DISPFlagRecursive = 1 << 7,
    DISPFlagMainSubprogram = 1 << 8,
    DISPFlagDeleted = 1 << 9,
    DISPFlagObjCDirect = 1 << 11,
}

names! {
    /// The `virtuality:` that subprograms had before `spFlags:`, whose low bits it is.
    VIRTUALITIES, max 2;
    DW_VIRTUALITY_none = 0,
    DW_VIRTUALITY_virtual = 1,
    DW_VIRTUALITY_pure_virtual = 2,
}

names! {
    /// The kinds of macro records.
    MACRO_TYPES, max 0xff;
    DW_MACINFO_define = 1,
    DW_MACINFO_undef = 2,
    DW_MACINFO_start_file = 3,
    DW_MACINFO_end_file = 4,
    DW_MACINFO_vendor_ext = 0xff,
}

names! {
    /// Whether an enumeration may have other values than its enumerators.
    ENUM_KINDS, max 1;
    DW_APPLE_ENUM_KIND_Closed = 0,
    DW_APPLE_ENUM_KIND_Open = 1,
}

names! {
    /// The ways in which a language's code runs on a GPU.
    DIALECTS, max 2;
    DW_LLVM_LANG_DIALECT_simt = 1,
    DW_LLVM_LANG_DIALECT_tile = 2,
}

names! {
    /// The hash functions of files.
    CHECKSUM_KINDS, max 3;
    CSK_MD5 = 1,
    CSK_SHA1 = 2,
    CSK_SHA256 = 3,
}

names! {
    /// How much debug info a compile unit emits.
    EMISSION_KINDS, max 3;
    NoDebug = 0,
    FullDebug = 1,
    LineTablesOnly = 2,
    DebugDirectivesOnly = 3,
}

names! {
    /// How a fixed-point type is scaled.
    FIXED_POINT_KINDS, max 2;
    Binary = 0,
    Decimal = 1,
    Rational = 2,
}

pub use name_table_kinds::NAME_TABLE_KINDS;

/// These are kept apart, since a glob import of them would hide `None` and `Default`.
pub mod name_table_kinds {
    names! {
        /// Which accelerator tables a compile unit emits.
        NAME_TABLE_KINDS, max 3;
        Default = 0,
        GNU = 1,
        None = 2,
        Apple = 3,
    }
}
