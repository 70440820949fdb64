//! The names that instances of one template, and the members of one namespace or crate, share.

use crate::Escaped;
use crate::demangle::qualified_name;

/// The qualified name of a symbol, with `<>` for each list of template arguments.
pub(super) fn template_of(symbol: &[u8]) -> String {
    let Some(name) = qualified_name(symbol) else { return Escaped(symbol).to_string() };
    // Rust puts the type of a method in brackets of its own, as in `<Vec<T> as Drop>::drop`.
    let kept_depth = usize::from(name.starts_with('<'));
    let (mut template, mut depth, mut is_in_prefix, mut previous) = (String::new(), 0, true, ' ');
    for character in name.chars() {
        let kept_depth = if is_in_prefix { kept_depth } else { 0 };
        let is_operator = || template.trim_end_matches(['<', '>', '=']).ends_with("operator");
        let change = match character {
            '<' | '>' if depth <= kept_depth && is_operator() && previous != ' ' => 0,
            '<' => 1,
            '>' if previous != '-' && depth > 0 => -1,
            _ => 0,
        };
        let after = depth.saturating_add_signed(change);
        if depth.min(after) <= kept_depth {
            template.push(character);
        }
        (depth, previous, is_in_prefix) = (after, character, is_in_prefix && after > 0);
    }
    Escaped(template.as_bytes()).to_string()
}

/// The outermost namespace or the crate of a qualified name.
pub(super) fn namespace_of(name: &str) -> &str {
    let Some((before, _)) = name.split_once("::") else { return "(global)" };
    if before.ends_with(')') {
        before
    } else {
        before.trim_end_matches("<>").rsplit([' ', '<', '&', '*', '[', '(']).next().unwrap_or(before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_share_a_template_and_a_namespace() {
        let cases = [
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<>::push_back", "std"),
            ("_ZN2nsltIiEEbT_S1_", "ns::operator< <>", "ns"),
            (
                "_ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE",
                "<alloc::vec::Vec<> as core::ops::drop::Drop>::drop",
                "alloc",
            ),
            ("main", "main", "(global)"),
        ];
        for (symbol, template, namespace) in cases {
            assert_eq!((template_of(symbol.as_bytes()).as_str(), namespace_of(template)), (template, namespace));
        }
    }
}
