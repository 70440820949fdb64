//! Searching the table that `scripts/generate_intrinsics.py` writes.
//!
//! It is text, and is searched where it lies, so that it costs nothing until it is used. A line holds a stem, the first
//! and the last release of a run, the [signature](super::signature) in that run and, if the run reaches LLVM 22, the
//! [attributes](super::attributes). Lines are sorted by stem and then by release.

use super::Intrinsic;
use crate::ir::LlvmVersion;

static TABLE: &str = include_str!("table.txt");

/// No stem is longer, so the rest of a name cannot matter to the search.
const LONGEST_STEM: usize = 160;

/// The rows from the first whose stem is not less than `stem`.
pub(super) fn rows_from(stem: &[u8]) -> impl Iterator<Item = Intrinsic> + use<> {
    let bytes = TABLE.as_bytes();
    // Both bounds are starts of lines.
    let (mut low, mut high) = (0, bytes.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = memchr::memrchr(b'\n', &bytes[low..middle]).map_or(low, |newline| low + newline + 1);
        let line = &bytes[start..];
        let end_of = |separator| memchr::memchr(separator, line).unwrap_or(line.len());
        if line[..end_of(b' ')] < *stem {
            low = start + end_of(b'\n') + 1;
        } else {
            high = start;
        }
    }
    TABLE[low..].lines().map_while(parse_row)
}

fn parse_row(line: &'static str) -> Option<Intrinsic> {
    let mut fields = line.split(' ');
    let stem = fields.next()?;
    let mut release = || fields.next()?.parse().ok().map(LlvmVersion);
    let (first, last) = (release()?, release()?);
    Some(Intrinsic { stem, first, last, signature: fields.next()?, attributes: fields.next().unwrap_or("") })
}

/// As in LLVM, the only candidate is the first of the rows that share the most dotted components with `name`.
pub(super) fn find(release: LlvmVersion, name: &[u8]) -> Option<Intrinsic> {
    let head = &name[..name.len().min(LONGEST_STEM)];
    let candidate = std::iter::once(head.len()).chain(memchr::memrchr_iter(b'.', head)).find_map(|end| {
        rows_from(&head[..end])
            .take_while(|row| row.stem.as_bytes().starts_with(&head[..end]))
            .find(|row| row.releases().contains(&release))
    })?;
    match name.strip_prefix(candidate.stem.as_bytes())? {
        [] => Some(candidate),
        [b'.', ..] if candidate.is_overloaded() => Some(candidate),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found_by_its_stem() {
        let rows: Vec<_> = rows_from(b"").collect();
        assert_eq!(rows.len(), TABLE.lines().count());
        for row in rows {
            assert!(row.stem.len() < LONGEST_STEM);
            assert_eq!(find(row.last, row.stem.as_bytes()), Some(row));
        }
    }

    #[test]
    fn only_overloaded_intrinsics_take_suffixes() {
        let stem = |name: &str| Intrinsic::find(name.as_bytes()).map(Intrinsic::stem);
        assert_eq!(stem("llvm.memcpy.inline.p0.p0.i64"), Some("memcpy.inline"));
        assert_eq!(stem("llvm.memcpy.p0.p0.i64"), Some("memcpy"));
        assert_eq!([stem("llvm.trap.i32"), stem("llvm.memcpy.element.x"), stem("llvm."), stem("llvm.zz")], [None; 4]);
    }
}
