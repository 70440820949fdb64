//! The entries of a summary.

use super::passes::Passes;

/// Parses the `^N = ...` entries, which come after all else.
pub(super) fn parse_summary(passes: &mut Passes<'_>) {
    if let Some(entry) = passes.outline.summary.first() {
        passes.fail_at(entry.start, "is an entry of a summary, and those are not supported yet");
    }
}
