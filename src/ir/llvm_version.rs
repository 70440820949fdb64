//! LLVM release numbers.

use std::fmt;

/// The major number of an LLVM release. All 3.x releases count as 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LlvmVersion(pub u8);

impl LlvmVersion {
    /// The oldest release whose bitcode is read.
    pub const OLDEST_READ: Self = Self(3);
    /// The oldest release that modules can be written for.
    pub const OLDEST_WRITTEN: Self = Self(7);
    /// The release whose IR this is, and which is written by default.
    pub const CURRENT: Self = Self(22);
    /// The newest release whose additions are understood.
    pub const NEWEST: Self = Self(24);

    /// The release that a producer such as `LLVM22.1.8` names.
    pub fn of_producer(producer: &[u8]) -> Option<Self> {
        Self::from_dotted(producer.strip_prefix(b"LLVM")?)
    }

    pub(super) fn from_dotted(version: &[u8]) -> Option<Self> {
        str::from_utf8(version.split(|&byte| byte == b'.').next()?).ok()?.parse().ok().map(Self)
    }
}

impl fmt::Display for LlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LLVM {}", self.0)
    }
}
