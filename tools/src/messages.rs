//! Errors and warnings on standard error, and the exit status that goes with them.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use bitweld_ir::Error;

use crate::{colour, progress};

/// How a command ends.
pub type Outcome<T = ()> = Result<T, Failure>;

/// Why a command stops early.
#[derive(Debug)]
pub enum Failure {
    Errors(Vec<Error>),
    /// A wrong command line, or a request for help.
    Usage(clap::Error),
    /// All has been said, and this is the exit status.
    Status(u8),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Errors(vec![error])
    }
}

impl From<Vec<Error>> for Failure {
    fn from(errors: Vec<Error>) -> Self {
        Failure::Errors(errors)
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Failure::Usage(error)
    }
}

impl Failure {
    /// Tells the user, and gives the exit status.
    pub fn report(self) -> u8 {
        let failed = match self {
            Failure::Status(status) => return status,
            // Whoever closed the pipe has read all that they wanted.
            Failure::Errors(errors) if errors.iter().all(|error| error.io_kind() == Some(ErrorKind::BrokenPipe)) => {
                false
            }
            Failure::Errors(errors) => {
                errors.iter().for_each(|error| say("error", AnsiColor::Red, error));
                true
            }
            Failure::Usage(error) => {
                let _ = error.print();
                error.use_stderr()
            }
        };
        u8::from(failed)
    }
}

pub fn warn(message: impl Display) {
    say("warning", AnsiColor::Magenta, message);
}

/// Says what the user asked to hear, as with `-v`.
pub fn note(message: impl Display) {
    say("note", AnsiColor::Cyan, message);
}

static IS_VERBOSE: AtomicBool = AtomicBool::new(false);

pub fn set_verbose(is_verbose: bool) {
    IS_VERBOSE.store(is_verbose, Ordering::Relaxed);
}

/// Says what only `-v` shows.
pub fn detail(message: impl Display) {
    if IS_VERBOSE.load(Ordering::Relaxed) {
        note(message);
    }
}

fn say(level: &str, hue: AnsiColor, message: impl Display) {
    let style = if colour::on_stderr() { hue.on_default().bold() } else { Style::new() };
    let line = format!("bitweld: {style}{level}:{style:#} {message}\n");
    // There is nowhere left to report a failure to write to standard error.
    let _ = progress::suspend(|| std::io::stderr().write_all(line.as_bytes()));
}
