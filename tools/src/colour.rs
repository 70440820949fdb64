//! Colour: whether a stream gets it, and the highlighting of IR.

use std::io::{self, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use bitweld_ir::Result;

use crate::files;

/// Applies `--color`. Its default looks at the stream, and at `NO_COLOR`, `CLICOLOR` and `TERM`.
pub fn choose(when: clap::ColorChoice) {
    let choice = match when {
        clap::ColorChoice::Auto => ColorChoice::Auto,
        clap::ColorChoice::Always => ColorChoice::Always,
        clap::ColorChoice::Never => ColorChoice::Never,
    };
    choice.write_global();
}

pub fn on_stdout() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub fn on_stderr() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

/// Writes the IR that `produce` gives to standard output, highlighted if that gets colour.
pub fn print_ir(produce: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    files::write(Path::new("-"), |out| {
        if !on_stdout() {
            return produce(out);
        }
        let mut highlighter = Highlighter { out, line: Vec::new() };
        produce(&mut highlighter)?;
        Ok(highlighter.end_line()?)
    })
}

/// Colours IR as the printer writes it, where no token spans two lines.
struct Highlighter<W> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> Highlighter<W> {
    fn end_line(&mut self) -> io::Result<()> {
        let mut rest = &self.line[..];
        while !rest.is_empty() {
            let (length, style) = token(rest);
            let (text, after) = rest.split_at(length);
            style.write_to(&mut self.out)?;
            self.out.write_all(text)?;
            style.write_reset_to(&mut self.out)?;
            rest = after;
        }
        self.line.clear();
        Ok(())
    }
}

impl<W: Write> Write for Highlighter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(part);
            if part.ends_with(b"\n") {
                self.end_line()?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// The length and the style of the token that `line` starts with.
fn token(line: &[u8]) -> (usize, Style) {
    let end_of =
        |from: usize, continues: fn(&u8) -> bool| from + line[from..].iter().copied().take_while(continues).count();
    let word = |from| end_of(from, |byte| byte.is_ascii_alphanumeric() || b"$._-+\\".contains(byte));
    let string = |from: usize| line.len().min(end_of(from + 1, |byte| !b"\"\n".contains(byte)) + 1);
    let name = || if line.get(1) == Some(&b'"') { string(1) } else { word(1) };
    match line[0] {
        b';' => (end_of(0, |&byte| byte != b'\n'), Style::new().dimmed()),
        b'"' => (string(0), AnsiColor::Green.on_default()),
        b'@' | b'$' => (name(), AnsiColor::Yellow.on_default()),
        b'%' => (name(), AnsiColor::Cyan.on_default()),
        b'!' | b'#' | b'^' => (name(), AnsiColor::Magenta.on_default()),
        b'0'..=b'9' | b'-' => (word(0), AnsiColor::Red.on_default()),
        b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' if is_type(&line[..word(0)]) => (word(0), AnsiColor::Blue.on_default()),
        _ => (word(0).max(1), Style::new()),
    }
}

fn is_type(word: &[u8]) -> bool {
    match word {
        [b'i' | b'b', width @ ..] if !width.is_empty() && width.iter().all(u8::is_ascii_digit) => true,
        b"void" | b"ptr" | b"label" | b"metadata" | b"token" => true,
        _ => bitweld_ir::ir::FloatKind::from_keyword(word).is_some(),
    }
}
