//! The unified diff of two definitions.

use std::fmt::Write;

use similar::{Algorithm, ChangeTag};

use super::fingerprint::stem;

const CONTEXT_LINES: usize = 3;

/// Lines are compared without the names of values, since one new instruction renumbers all after it.
pub(super) fn unified(texts: [&str; 2]) -> String {
    let lines = texts.map(|text| text.lines().collect::<Vec<_>>());
    let masked = lines.each_ref().map(|lines| lines.iter().map(|line| mask(line)).collect::<Vec<_>>());
    let keys = if masked[0] == masked[1] {
        lines.each_ref().map(|lines| lines.iter().map(|&line| line.to_owned()).collect())
    } else {
        masked
    };
    let mut text = String::new();
    for hunk in
        similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Patience, &keys[0], &keys[1]), CONTEXT_LINES)
    {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let [old, new] = [first.old_range().start..last.old_range().end, first.new_range().start..last.new_range().end];
        let _ = writeln!(text, "@@ -{},{} +{},{} @@", old.start + 1, old.len(), new.start + 1, new.len());
        for change in hunk.iter().flat_map(|op| op.iter_changes(&lines[0], &lines[1])) {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            let _ = writeln!(text, "{sign}{}", change.value());
        }
    }
    text
}

/// `line` without its comment, its label, the names after `%`, and the suffixes of those after `@`.
fn mask(line: &str) -> String {
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || "-_.$".contains(character);
    if !line.starts_with([' ', '@', '}']) && line.split(';').next().is_some_and(|label| label.trim_end().ends_with(':'))
    {
        return ":".to_owned();
    }
    let (mut masked, mut rest) = (String::new(), line);
    while let Some(at) = rest.find(['%', '@', '"']) {
        let (sigil, after) = (&rest[at..=at], &rest[at + 1..]);
        let quoted = |text: &str| text.find('"').map_or(text.len(), |end| end + 1);
        let len = match after.strip_prefix('"') {
            _ if sigil == "\"" => quoted(after),
            Some(inner) => 1 + quoted(inner),
            None => after.find(|character| !is_in_name(character)).unwrap_or(after.len()),
        };
        let kept = match sigil {
            "%" => 0,
            "@" if after[..len].bytes().all(|byte| byte.is_ascii_digit()) => 0,
            "@" => stem(&after.as_bytes()[..len]).len(),
            _ => len,
        };
        masked += &rest[..at + 1 + kept];
        rest = &after[len..];
    }
    masked + rest
}
