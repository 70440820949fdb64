//! The flags that refine an operation, for instructions and constant expressions alike.

use super::LlvmVersion;

/// One flag with its spelling.
#[derive(Clone, Copy, Debug)]
pub struct FlagRow {
    pub flag: Flags,
    pub keyword: &'static str,
    /// The first LLVM that has it on any operation.
    pub since: LlvmVersion,
}

macro_rules! flags {
    ($($name:ident = $bit:literal, $keyword:literal, since $since:literal;)*) => {
        bitflags::bitflags! {
            /// A set of flags. The bits are our own; bitcode numbers them anew for each family of operations.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Flags: u16 {
                $(#[doc = concat!("`", $keyword, "`")] const $name = 1 << $bit;)*
            }
        }

        impl Flags {
            /// Every flag, in the order of printing.
            pub const ROWS: &[FlagRow] =
                &[$(FlagRow { flag: Flags::$name, keyword: $keyword, since: LlvmVersion($since) }),*];

            /// The flag that assembly spells this way.
            #[inline]
            pub fn from_keyword(keyword: &[u8]) -> Option<Self> {
                $(if keyword == $keyword.as_bytes() { return Some(Self::$name); })*
                None
            }
        }
    };
}

flags! {
    REASSOC = 0, "reassoc", since 6;
    NO_NANS = 1, "nnan", since 3;
    NO_INFS = 2, "ninf", since 3;
    NO_SIGNED_ZEROS = 3, "nsz", since 3;
    ALLOW_RECIPROCAL = 4, "arcp", since 3;
    CONTRACT = 5, "contract", since 5;
    APPROX_FUNC = 6, "afn", since 6;
    INBOUNDS = 7, "inbounds", since 3;
    NO_UNSIGNED_SIGNED_WRAP = 8, "nusw", since 19;
    NO_UNSIGNED_WRAP = 9, "nuw", since 3;
    NO_SIGNED_WRAP = 10, "nsw", since 3;
    EXACT = 11, "exact", since 3;
    DISJOINT = 12, "disjoint", since 18;
    NON_NEGATIVE = 13, "nneg", since 18;
    SAME_SIGN = 14, "samesign", since 20;
}

impl Flags {
    /// All fast-math flags, which together are spelled `fast`.
    pub const FAST: Self = Self::from_bits_retain(0x7f);
    /// `nuw` and `nsw`.
    pub const WRAP: Self = Self::NO_UNSIGNED_WRAP.union(Self::NO_SIGNED_WRAP);
    /// The flags of `getelementptr`. `inbounds` implies `nusw`, and is stored without it.
    pub const GEP: Self = Self::INBOUNDS.union(Self::NO_UNSIGNED_SIGNED_WRAP).union(Self::NO_UNSIGNED_WRAP);
}
