//! What the attributes and operations of older releases mean today, for the two readers to apply as they meet them.

use crate::ir::attribute_values::memory;
use crate::ir::metadata::dwarf;

/// What one of the function attributes that `memory(...)` replaced in LLVM 16 allows.
pub(crate) fn memory_effects(keyword: &[u8]) -> Option<u64> {
    let only = |names: &[&str]| memory::effects(memory::READ | memory::WRITE, |location| names.contains(&location));
    Some(match keyword {
        b"readnone" => 0,
        b"readonly" => memory::effects(memory::READ, |_| true),
        b"writeonly" => memory::effects(memory::WRITE, |_| true),
        b"argmemonly" => only(&["argmem"]),
        b"inaccessiblememonly" => only(&["inaccessiblemem"]),
        b"inaccessiblemem_or_argmemonly" => only(&["argmem", "inaccessiblemem"]),
        _ => return None,
    })
}

/// The argument of the intrinsic `name` that needs `elementtype` now that pointers are opaque.
pub(crate) fn element_typed_argument(name: &[u8]) -> Option<usize> {
    const ARGUMENTS: [(&str, usize); 10] = [
        ("preserve.array.access.index", 0),
        ("preserve.struct.access.index", 0),
        ("aarch64.ldaxr", 0),
        ("aarch64.ldxr", 0),
        ("aarch64.stlxr", 1),
        ("aarch64.stxr", 1),
        ("arm.ldaex", 0),
        ("arm.ldrex", 0),
        ("arm.stlex", 1),
        ("arm.strex", 1),
    ];
    let name = name.strip_prefix(crate::intrinsics::PREFIX)?;
    let matches = |stem: &str| matches!(name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]));
    ARGUMENTS.iter().find(|(stem, _)| matches(stem)).map(|&(_, index)| index)
}

/// The arguments of inline assembly with these constraints that need `elementtype`, as they are indirect.
pub(crate) fn indirect_arguments(constraints: &[u8]) -> impl Iterator<Item = usize> {
    let is_indirect = constraints.split(|&byte| byte == b',').filter_map(|constraint| match constraint {
        [b'*', ..] | [b'=', b'*', ..] => Some(true),
        [] | [b'=' | b'~' | b'!', ..] => None,
        _ => Some(false),
    });
    is_indirect.enumerate().filter_map(|(index, is_indirect)| is_indirect.then_some(index))
}

/// Today's elements for those of a `DIExpression` whose record has a `version` below 3.
#[allow(non_upper_case_globals)]
pub(crate) fn expression(version: u64, mut elements: Vec<u64>) -> Vec<u64> {
    use dwarf::{DW_OP_LLVM_fragment, DW_OP_bit_piece, DW_OP_constu, DW_OP_deref, DW_OP_minus, DW_OP_plus};
    if let (0, [.., last @ DW_OP_bit_piece, _, _]) = (version, elements.as_mut_slice()) {
        *last = DW_OP_LLVM_fragment;
    }
    // A leading `DW_OP_deref` used to be applied last.
    if version < 2 {
        let fragment_len = if matches!(elements[..], [.., DW_OP_LLVM_fragment, _, _]) { 3 } else { 0 };
        let end = elements.len() - fragment_len;
        if let operations @ [DW_OP_deref, ..] = &mut elements[..end] {
            operations.rotate_left(1);
        }
    }
    // Addition and subtraction used to have an argument.
    let (mut rest, mut upgraded) = (elements.as_slice(), Vec::new());
    while let Some(&operation) = rest.split_off_first() {
        let argument_count = match operation {
            DW_OP_constu | DW_OP_minus | DW_OP_plus => 1,
            DW_OP_LLVM_fragment => 2,
            _ => 0,
        };
        upgraded.push(match operation {
            DW_OP_plus => dwarf::DW_OP_plus_uconst,
            DW_OP_minus => DW_OP_constu,
            _ => operation,
        });
        upgraded.extend_from_slice(rest.split_off(..argument_count.min(rest.len())).unwrap_or_default());
        upgraded.extend((operation == DW_OP_minus).then_some(DW_OP_minus));
    }
    upgraded
}

/// Today's text for the inline assembly that marks an Objective-C call, if `text` is the one with another comment sign.
pub(crate) fn objc_marker(text: &[u8]) -> Option<Vec<u8>> {
    use memchr::memmem::find;
    let comment =
        find(text.strip_prefix(b"mov\tfp")?, b"objc_retainAutoreleaseReturnValue").and(find(text, b"# marker"))?;
    Some([&text[..comment], b";", &text[comment + 1..]].concat())
}
