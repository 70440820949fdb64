//! The runtime functions that a code generator may call although no input does, such as `memcpy`.

use bitweld_ir::ir::{Arch, Triple};

/// A name and the letters of its targets on each line. `scripts/generate_libcalls.py` writes it.
const TABLE: &str = include_str!("libcalls.txt");

/// The runtime functions of a target. For one that the table does not tell apart, they are those of all targets.
pub(super) fn of_target(triple: Triple<'_>) -> impl Iterator<Item = &'static [u8]> + use<> {
    let letter = match triple.arch() {
        Arch::X86_64 if triple.has_os(&["linux"]) => Some('x'),
        Arch::AArch64 if triple.has_os(&["linux"]) => Some('a'),
        Arch::AmdGcn => Some('g'),
        Arch::Nvptx => Some('n'),
        _ => None,
    };
    let rows = TABLE.lines().filter_map(|line| line.split_once(' '));
    rows.filter(move |(_, targets)| letter.is_none_or(|letter| targets.contains(letter)))
        .map(|(name, _)| name.as_bytes())
}
