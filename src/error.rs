//! The library's one error type: what went wrong, in which file, and where in it.

use std::fmt;

/// The result of anything that reads, checks or writes a module.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A problem with an input or an output. It is one word wide, so that results stay cheap on hot paths.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    file: Option<String>,
    place: Option<Place>,
    kind: ErrorKind,
}

/// What kind of problem an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Reading or writing failed.
    Io(std::io::ErrorKind),
    /// An input cannot be parsed or decoded. The error has a [`Place`].
    Malformed,
    /// A module breaks a rule of LLVM IR.
    Invalid,
    /// A module has something that the chosen LLVM lacks, and that this one is the first to have.
    NeedsRelease(crate::ir::LlvmVersion),
    /// A symbol has several strong definitions.
    DuplicateSymbol,
    /// A symbol that is needed has no definition.
    UndefinedSymbol,
    /// Any other.
    Other,
}

/// Where in a file a problem is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// A position in assembly.
    Text {
        /// The line, counted from 1.
        line: usize,
        /// The byte within the line, counted from 1.
        column: usize,
        /// The line as it is safe to show, shortened around the position if it is long.
        excerpt: String,
        /// How many characters of the excerpt precede the position.
        caret: usize,
    },
    /// A position in a bitstream.
    Bitstream {
        /// The name of the innermost open block.
        block: Option<String>,
        /// The name of the record being read.
        record: Option<String>,
        /// The offset from the start of the bitstream.
        bit_offset: u64,
    },
}

impl Place {
    /// The place of the byte at `offset` in `text`. Lines are counted here, and so only on failure.
    pub fn in_text(text: &[u8], offset: usize) -> Self {
        const CONTEXT: usize = 120;
        let (before, after) = text.split_at(offset.min(text.len()));
        let lead = &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..];
        let rest = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let shown = |bytes: &[u8]| {
            let untabbed: Vec<u8> = bytes.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect();
            Escaped(&untabbed).to_string()
        };
        let ellipsis = |part: &[u8]| if part.len() > CONTEXT { "..." } else { "" };
        let head = format!("{}{}", ellipsis(lead), shown(&lead[lead.len().saturating_sub(CONTEXT)..]));
        Place::Text {
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: lead.len() + 1,
            caret: head.chars().count(),
            excerpt: format!("{head}{}{}", shown(&rest[..rest.len().min(CONTEXT)]), ellipsis(rest)),
        }
    }
}

impl Error {
    /// An error with no file or place yet. Text from an input goes into `message` through [`Escaped`].
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Error(Box::new(Details { message: message.into(), file: None, place: None, kind: ErrorKind::Other }))
    }

    /// Sets the place, unless a more precise caller already has.
    #[cold]
    pub fn at(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self.of_kind(ErrorKind::Malformed)
    }

    /// Sets the kind, unless a more precise caller already has.
    #[cold]
    pub fn of_kind(mut self, kind: ErrorKind) -> Self {
        if self.0.kind == ErrorKind::Other {
            self.0.kind = kind;
        }
        self
    }

    /// What kind of problem it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Names the file, unless a more precise caller already has.
    #[cold]
    pub fn in_file(mut self, file: &str) -> Self {
        self.0.file.get_or_insert_with(|| file.to_owned());
        self
    }

    /// Puts what was being done, such as "in function @f", before the message.
    #[cold]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file at fault, if one is known.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// Where in the file the problem is, if that is known.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The kind of the I/O error behind this one, if there is one.
    pub fn io_kind(&self) -> Option<std::io::ErrorKind> {
        if let ErrorKind::Io(kind) = self.0.kind { Some(kind) } else { None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, file, place, .. } = &*self.0;
        if let Some(file) = file {
            let separator = if matches!(place, Some(Place::Text { .. })) { ":" } else { ": " };
            write!(f, "{}{separator}", Escaped(file.as_bytes()))?;
        }
        match place {
            None => f.write_str(message),
            Some(Place::Text { line, column, excerpt, caret }) => {
                write!(f, "{line}:{column}: {message}\n{excerpt}\n{:caret$}^", "")
            }
            Some(Place::Bitstream { block, record, bit_offset }) => {
                write!(f, "{message} (")?;
                if let Some(block) = block {
                    write!(f, "block {block}, ")?;
                }
                if let Some(record) = record {
                    write!(f, "record {record}, ")?;
                }
                write!(f, "bit offset {bit_offset})")
            }
        }
    }
}

impl std::error::Error for Error {}

impl From<Error> for Vec<Error> {
    fn from(error: Error) -> Self {
        vec![error]
    }
}

impl From<std::io::Error> for Error {
    fn from(source: std::io::Error) -> Self {
        Error::new(source.to_string()).of_kind(ErrorKind::Io(source.kind()))
    }
}

/// Returns an [`Error`] with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => {
        return Err($crate::Error::new(format!($($format)*)))
    };
}

/// Shows bytes from a file as inert text: control characters, bidirectional overrides and invalid UTF-8 become `\XX`.
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a [u8]);

impl Escaped<'_> {
    /// Whether a terminal would do more with a character than show it.
    pub fn is_unsafe(character: char) -> bool {
        character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use fmt::Write;
        let escape =
            |f: &mut fmt::Formatter<'_>, bytes: &[u8]| bytes.iter().try_for_each(|byte| write!(f, "\\{byte:02X}"));
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                if Self::is_unsafe(character) {
                    escape(f, character.encode_utf8(&mut [0; 4]).as_bytes())?;
                } else {
                    f.write_char(character)?;
                }
            }
            escape(f, chunk.invalid())?;
        }
        Ok(())
    }
}
