//! The fields that integer attributes pack into their number, with their keywords.

/// The number of `memory(...)`: two bits of access for each location.
pub mod memory {
    /// The keyword of each access: nothing, reading, writing and both.
    pub const ACCESSES: [&str; 4] = ["none", "read", "write", "readwrite"];
    /// The keyword of each location, by its position. [`OTHER`] has none.
    pub const LOCATIONS: [&str; 6] = ["argmem", "inaccessiblemem", "errnomem", "", "target_mem0", "target_mem1"];
    /// The position of the memory that arguments point to.
    pub const ARGUMENTS: usize = 0;

    /// The position of the memory that the module cannot reach.
    pub const INACCESSIBLE: usize = 1;

    /// The position of the memory that no other location covers.
    pub const OTHER: usize = 3;

    /// The bit of an access that allows reading.
    pub const READ: usize = 1;
    /// The bit of an access that allows writing.
    pub const WRITE: usize = 2;

    /// The effects that are `access` at the locations whose keyword `applies` accepts, and nothing elsewhere.
    pub fn effects(access: usize, applies: impl Fn(&str) -> bool) -> u64 {
        let locations = (0..LOCATIONS.len()).filter(|&location| applies(LOCATIONS[location]));
        locations.fold(0, |effects, location| with_access(effects, location, access))
    }

    /// The access that `effects` allow to a location, as an index of [`ACCESSES`].
    pub const fn access(effects: u64, location: usize) -> usize {
        (effects >> (2 * location) & 3) as usize
    }

    /// `effects` with the access to one location replaced.
    pub const fn with_access(effects: u64, location: usize, access: usize) -> u64 {
        effects & !(3 << (2 * location)) | (access as u64) << (2 * location)
    }
}

/// The number of `denormal_fpenv(...)`: two bits each for outputs and inputs, and then the same for `float` alone.
pub mod denormal {
    /// The keyword of each mode.
    pub const MODES: [&str; 4] = ["ieee", "preservesign", "positivezero", "dynamic"];

    /// The string attributes that say the same before LLVM 23.
    pub fn as_strings(modes: u64) -> impl Iterator<Item = (&'static str, String)> {
        const OLD_MODES: [&str; 4] = ["ieee", "preserve-sign", "positive-zero", "dynamic"];
        let spell = |pair: u64| format!("{},{}", OLD_MODES[pair as usize & 3], OLD_MODES[pair as usize >> 2 & 3]);
        let (all, float) = (modes & 0xf, modes >> 4);
        let rows = [
            (all != 0).then(|| ("denormal-fp-math", spell(all))),
            (float != all).then(|| ("denormal-fp-math-f32", spell(float))),
        ];
        rows.into_iter().flatten()
    }
}

/// The parts of a pointer that `captures(...)` names. Its number has those captured by returning in the low four bits,
/// and those captured in any other way in the next four.
///
/// In this table and the next two, taking the rows that match in order splits a number as LLVM prints it.
pub const CAPTURE_COMPONENTS: &[(&str, u64)] =
    &[("address", 3), ("address_is_null", 1), ("provenance", 12), ("read_provenance", 4)];

/// The classes of `nofpclass(...)`.
pub const FLOAT_CLASSES: &[(&str, u64)] = &[
    ("all", 0x3ff),
    ("nan", 0x3),
    ("snan", 0x1),
    ("qnan", 0x2),
    ("inf", 0x204),
    ("ninf", 0x4),
    ("pinf", 0x200),
    ("zero", 0x60),
    ("nzero", 0x20),
    ("pzero", 0x40),
    ("sub", 0x90),
    ("nsub", 0x10),
    ("psub", 0x80),
    ("norm", 0x108),
    ("nnorm", 0x8),
    ("pnorm", 0x100),
];

/// The words of `allockind("...")`.
pub const ALLOC_KINDS: &[(&str, u64)] =
    &[("alloc", 1), ("realloc", 2), ("free", 4), ("uninitialized", 8), ("zeroed", 16), ("aligned", 32)];

/// The low half of `allocsize(size)`, where `allocsize(size, count)` has the count. The size is the high half.
pub const ALLOC_SIZE_NO_COUNT: u64 = 0xffff_ffff;

/// The number of `uwtable(sync)`.
pub const UWTABLE_SYNC: u64 = 1;
/// The number of `uwtable(async)`, which is also spelled `uwtable`.
pub const UWTABLE_ASYNC: u64 = 2;
