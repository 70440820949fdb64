//! Symbol names as people know them: demangled, matched against what they type, and suggested when they mistype.

use std::fmt;

use rayon::prelude::*;

use crate::Escaped;

/// Longer results are given up on, since substitutions let a short name expand without bound.
const MAX_DEMANGLED_LEN: usize = 1 << 16;

/// A string that refuses to grow past [`MAX_DEMANGLED_LEN`].
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_LEN { Err(fmt::Error) } else { Ok(()) }
    }
}

fn demangle_as(name: &[u8], cxx_options: &cpp_demangle::DemangleOptions) -> Option<String> {
    use fmt::Write;
    // `\01` only tells LLVM not to add the target's prefix.
    let name = str::from_utf8(name.strip_prefix(b"\x01").unwrap_or(name)).ok()?;
    if !["_Z", "__Z", "_R", "__R"].iter().any(|prefix| name.starts_with(prefix)) {
        return None;
    }
    let mut text = Bounded(String::new());
    // Rust's older names are valid C++ names too, and are told apart by the hash that ends them.
    let may_be_rust = !name.trim_start_matches('_').starts_with('Z') || name.contains("17h");
    match may_be_rust.then(|| rustc_demangle::try_demangle(name).ok()).flatten() {
        Some(rust) => write!(text, "{rust:#}").ok()?,
        None => cpp_demangle::Symbol::new(name).ok()?.structured_demangle(&mut text, cxx_options).ok()?,
    }
    Some(text.0)
}

/// The source-level name of a C++ (Itanium) or Rust symbol, without Rust's hash. It is not escaped.
pub fn demangle(name: &[u8]) -> Option<String> {
    demangle_as(name, &cpp_demangle::DemangleOptions::new())
}

/// As [`demangle`], but without a C++ function's parameters and result: `ns::f<int>`.
pub fn qualified_name(name: &[u8]) -> Option<String> {
    demangle_as(name, &cpp_demangle::DemangleOptions::new().no_params().no_return_type())
}

/// Shows a symbol in a message: demangled if it can be, and safe for a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Demangled<'a>(pub &'a [u8]);

impl fmt::Display for Demangled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Escaped(demangle(self.0).as_ref().map_or(self.0, |text| text.as_bytes())).fmt(f)
    }
}

/// Whether a user who types `query` means the symbol `name`: as it is, demangled, or demangled without parameters.
pub fn matches(name: &[u8], query: &[u8]) -> bool {
    if name == query {
        return true;
    }
    // Demangling is slow. The query's last identifier stands in the mangled name too, unless it is abbreviated there.
    let is_identifier = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let before_arguments = query.split(|byte| b"(<".contains(byte)).next().unwrap_or(query);
    let last = before_arguments.rsplit(|byte| !is_identifier(byte)).next().unwrap_or_default();
    let may_be_abbreviated = query.starts_with(b"std::") || memchr::memmem::find(query, b"operator").is_some();
    if !may_be_abbreviated && memchr::memmem::find(name, last).is_none() {
        return false;
    }
    [demangle, qualified_name].iter().any(|form| form(name).is_some_and(|text| text.as_bytes() == query))
}

/// The symbol among `names` that `query` is most likely a misspelling of, in the form that is closest to `query`.
pub fn suggest<'a>(query: &[u8], names: impl IntoIterator<Item = &'a [u8]>) -> Option<String> {
    const LONGEST_COMPARED: usize = 512;
    let query = String::from_utf8_lossy(query);
    let tolerance = (query.len() / 3).clamp(1, 4);
    let distance = |form: &str| {
        let comparable = form.len().abs_diff(query.len()) <= tolerance && form.len() <= LONGEST_COMPARED;
        comparable.then(|| strsim::osa_distance(form, &query)).filter(|&distance| distance <= tolerance)
    };
    let candidates = names.into_iter().filter_map(|name| {
        let shown = qualified_name(name);
        // Leaving out the namespace is as common a mistake as a wrong letter.
        let unqualified =
            shown.as_deref().and_then(|shown| shown.rsplit_once("::")).and_then(|(_, last)| distance(last));
        let plain = String::from_utf8_lossy(name);
        match shown.as_deref().and_then(distance).or(unqualified.map(|distance| distance + 1)) {
            Some(distance) => Some((distance, shown?)),
            None => Some((distance(&plain)?, plain.into_owned())),
        }
    });
    candidates.min_by_key(|(distance, _)| *distance).map(|(_, name)| Escaped(name.as_bytes()).to_string())
}

/// Those of `items` whose names [match](matches) `query`, found in parallel.
pub fn filter<'a, T: Copy + Send + Sync>(items: &[T], name_of: impl Fn(&T) -> &'a [u8] + Sync, query: &[u8]) -> Vec<T> {
    items.par_iter().with_min_len(256).filter(|item| matches(name_of(item), query)).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CXX: &[u8] = b"_ZN5shape4areaEi";
    const RUST: &[u8] = b"_ZN4core3fmt5write17h0123456789abcdefE";

    #[test]
    fn both_languages_are_demangled() {
        assert_eq!(demangle(CXX).as_deref(), Some("shape::area(int)"));
        assert_eq!(demangle(RUST).as_deref(), Some("core::fmt::write"));
        assert_eq!(demangle(b"i"), None);
    }

    #[test]
    fn a_symbol_matches_in_each_form() {
        for query in [CXX, b"shape::area(int)", b"shape::area"] {
            assert!(matches(CXX, query));
        }
        assert!(!matches(CXX, b"area"));
    }

    #[test]
    fn near_misses_are_suggested() {
        let names = [CXX, RUST, b"main"];
        assert_eq!(suggest(b"mian", names).as_deref(), Some("main"));
        assert_eq!(suggest(b"area", names).as_deref(), Some("shape::area"));
        assert_eq!(suggest(b"unrelated", names), None);
    }
}
