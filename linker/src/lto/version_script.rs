//! Version scripts, of which a link needs only which symbols they make local.

use bitweld_ir::demangle::demangle;
use bitweld_ir::input::Input;
use bitweld_ir::{Escaped, Result};
use glob::Pattern;
use hashbrown::HashMap;

use super::script::{Tokens, unquoted};

/// The contents of any number of version scripts.
#[derive(Clone, Debug, Default)]
pub struct VersionScript {
    /// Whether each name is local: first the plain ones, then those in `extern "C++"`.
    exact: [HashMap<Vec<u8>, bool>; 2],
    patterns: Vec<Rule>,
    version_count: usize,
    has_demangled_names: bool,
}

#[derive(Clone, Debug)]
struct Rule {
    pattern: Pattern,
    is_demangled: bool,
    is_local: bool,
    version: usize,
}

/// A glob as linkers read it, in which `**` is no more than `*`.
pub(super) fn glob(text: &str) -> Option<Pattern> {
    let mut characters: Vec<_> = text.chars().collect();
    characters.dedup_by(|next, last| [*last, *next] == ['*'; 2]);
    Pattern::new(&String::from_iter(characters).replace("[^", "[!")).ok()
}

impl VersionScript {
    /// Adds the versions of a script.
    pub fn add(&mut self, script: &Input) -> Result<()> {
        self.parse(&mut Tokens::new(&script.bytes)).map_err(|error| error.in_file(&script.name))
    }

    fn parse(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        while let Some(name) = tokens.next() {
            if name != b"{" {
                tokens.expect("{")?;
            }
            self.parse_version(tokens)?;
            while tokens.require()? != b";" {}
            self.version_count += 1;
        }
        Ok(())
    }

    fn parse_version(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let (mut is_local, mut language) = (false, None);
        loop {
            match tokens.require()? {
                b"}" if language.take().is_none() => return Ok(()),
                b"}" | b";" => {}
                label @ (b"global" | b"local") if tokens.clone().next() == Some(b":") => {
                    is_local = label == b"local";
                    tokens.next();
                }
                b"extern" if language.is_none() => {
                    language = unquoted(tokens.require()?).filter(|name| matches!(*name, b"C" | b"C++"));
                    language.ok_or_else(|| tokens.error("expected \"C\" or \"C++\""))?;
                    tokens.expect("{")?;
                }
                b"{" | b"(" | b")" | b":" | b"," => return Err(tokens.error("expected a symbol or a pattern")),
                name => self.add_name(name, is_local, language == Some(b"C++")).map_err(|error| tokens.error(error))?,
            }
        }
    }

    fn add_name(&mut self, token: &[u8], is_local: bool, is_demangled: bool) -> Result<(), String> {
        self.has_demangled_names |= is_demangled;
        match unquoted(token) {
            None if token.iter().any(|byte| b"*?[".contains(byte)) => {
                let pattern = glob(&String::from_utf8_lossy(token));
                let pattern = pattern.ok_or_else(|| format!("'{}' is no valid pattern", Escaped(token)))?;
                self.patterns.push(Rule { pattern, is_demangled, is_local, version: self.version_count });
            }
            name => _ = self.exact[usize::from(is_demangled)].entry(name.unwrap_or(token).to_vec()).or_insert(is_local),
        }
        Ok(())
    }

    /// An exact name decides. Otherwise a pattern does: any before `*`, a later version's first, and global before local.
    pub(super) fn is_local(&self, name: &[u8]) -> bool {
        if self.version_count == 0 {
            return false;
        }
        let plain = String::from_utf8_lossy(name);
        let demangled = self.has_demangled_names.then(|| demangle(name)).flatten();
        let demangled = demangled.as_deref().unwrap_or(&plain);
        self.exact[0].get(name).or_else(|| self.exact[1].get(demangled.as_bytes())).copied().unwrap_or_else(|| {
            let matching = self
                .patterns
                .iter()
                .filter(|rule| rule.pattern.matches(if rule.is_demangled { demangled } else { &plain }));
            let rank = |rule: &&Rule| (rule.pattern.as_str() != "*", rule.version, !rule.is_local);
            matching.max_by_key(rank).is_some_and(|rule| rule.is_local)
        })
    }
}
