//! The macros behind the IR's ids and vocabulary tables.

/// Declares a 32-bit index type.
macro_rules! id_type {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The id with this index, which is below [`MAX_ENTRIES`](crate::ir::MAX_ENTRIES).
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The id's place in a side table.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

/// Declares an enum from rows of variant, bitcode code, keyword and, if it is later than 3, the LLVM that brought it.
macro_rules! vocabulary {
    (@since) => { 3 };
    (@since $since:literal) => { $since };
    ($(#[$attribute:meta])* $name:ident {
        $($(#[$row:meta])* $variant:ident = $code:literal, $keyword:literal $(, since $since:literal)?;)*
    }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $keyword, "`")] $(#[$row])* $variant,)*
        }

        impl $name {
            /// Every variant, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How assembly spells it.
            #[inline]
            pub const fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $keyword,)* }
            }

            /// The variant that assembly spells this way.
            #[inline]
            pub fn from_keyword(keyword: &[u8]) -> Option<Self> {
                $(if keyword == $keyword.as_bytes() { return Some(Self::$variant); })*
                None
            }

            /// Its number in bitcode.
            #[inline]
            pub const fn code(self) -> u64 {
                match self { $(Self::$variant => $code,)* }
            }

            /// The first variant with this number in bitcode.
            #[inline]
            #[allow(unreachable_patterns)]
            pub const fn from_code(code: u64) -> Option<Self> {
                match code { $($code => Some(Self::$variant),)* _ => None }
            }

            /// The first LLVM that has it.
            pub const fn since(self) -> $crate::ir::LlvmVersion {
                $crate::ir::LlvmVersion(match self { $(Self::$variant => vocabulary!(@since $($since)?),)* })
            }
        }
    };
}
