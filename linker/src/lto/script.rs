//! The language of linker scripts, as far as a library's stand-in such as `libc.so` and a version script need it.

use bitweld_ir::{Error, Escaped, Place, Result};

/// The words, quoted names and punctuation of a script.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    /// Where the last token starts.
    start: usize,
    end: usize,
}

const PUNCTUATION: &[u8] = b"(){};,";

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let start = text.len() - text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).len();
        Tokens { text, start, end: start }
    }

    /// An error at the last token.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(Place::in_text(self.text, self.start))
    }

    pub fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.next() == Some(wanted.as_bytes()) { Ok(()) } else { Err(self.error(format!("expected '{wanted}'"))) }
    }

    /// The next token, where the script cannot end.
    pub fn require(&mut self) -> Result<&'a [u8]> {
        self.next().ok_or_else(|| self.error("the script ends too early"))
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let rest = self.text[self.end..].trim_ascii_start();
            self.start = self.text.len() - rest.len();
            let after = |end: &[u8], skip: usize| {
                rest[skip..]
                    .windows(end.len())
                    .position(|found| found == end)
                    .map_or(rest.len(), |at| skip + at + end.len())
            };
            // A single colon ends a label, and two are part of a C++ name.
            let is_label_end =
                |at: usize| rest[at] == b':' && rest.get(at + 1) != Some(&b':') && (at == 0 || rest[at - 1] != b':');
            let ends_word =
                |at: usize| rest[at].is_ascii_whitespace() || PUNCTUATION.contains(&rest[at]) || is_label_end(at);
            let (len, is_comment) = match rest {
                [] => return None,
                [b'/', b'*', ..] => (after(b"*/", 2), true),
                [b'#', ..] => (after(b"\n", 1), true),
                [b'"', ..] => (after(b"\"", 1), false),
                _ => ((0..rest.len()).find(|&at| ends_word(at)).unwrap_or(rest.len()).max(1), false),
            };
            self.end = self.start + len;
            if !is_comment {
                return Some(&rest[..len]);
            }
        }
    }
}

pub(super) fn unquoted(token: &[u8]) -> Option<&[u8]> {
    token.strip_prefix(b"\"")?.strip_suffix(b"\"")
}

/// Whether text is a linker script, and not assembly.
pub(super) fn is_script(text: &[u8]) -> bool {
    const COMMANDS: [&str; 8] =
        ["GROUP", "INPUT", "OUTPUT_FORMAT", "OUTPUT_ARCH", "SEARCH_DIR", "SECTIONS", "ENTRY", "MEMORY"];
    Tokens::new(text).next().is_some_and(|first| COMMANDS.iter().any(|command| command.as_bytes() == first))
}

/// The files and `-l` options that a script names.
pub(super) fn inputs(text: &[u8]) -> Result<Vec<&[u8]>> {
    let (mut tokens, mut inputs) = (Tokens::new(text), Vec::new());
    while let Some(command) = tokens.next() {
        let names_inputs = match command {
            b"GROUP" | b"INPUT" => true,
            b"OUTPUT_FORMAT" | b"OUTPUT_ARCH" => false,
            b";" => continue,
            _ => {
                return Err(
                    tokens.error(format!("only GROUP and INPUT are read in a linker script, not {}", Escaped(command)))
                );
            }
        };
        tokens.expect("(")?;
        let mut depth = 1;
        while depth > 0 {
            match tokens.require()? {
                b"(" => depth += 1,
                b")" => depth -= 1,
                b"," | b"AS_NEEDED" => {}
                name if names_inputs => inputs.push(unquoted(name).unwrap_or(name)),
                _ => {}
            }
        }
    }
    Ok(inputs)
}
