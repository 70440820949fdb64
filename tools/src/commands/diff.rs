//! `bitweld diff`

use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use bitweld_ir::Escaped;
use bitweld_ir::demangle::demangle;
use bitweld_ir::inspect::diff::{self, Change, Status};
use serde_json::json;

use crate::messages::{Failure, Outcome};
use crate::options::ReadArgs;
use crate::{colour, files};

/// Show what changed between two modules. The exit status is 0 if nothing did, 1 if something did, and 2 on an error
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld diff before.bc after.bc")]
pub struct Args {
    /// The module before
    old: PathBuf,

    /// The module after
    new: PathBuf,

    /// Compare the modules as they would be without debug info
    #[arg(long)]
    ignore_debug_info: bool,

    /// List what differs, without the diffs
    #[arg(short = 'q', long)]
    brief: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    read: ReadArgs,
}

fn word(status: Status) -> &'static str {
    match status {
        Status::Added => "added",
        Status::Removed => "removed",
        Status::Changed => "changed",
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        match self.compare() {
            Ok(false) => Ok(()),
            Ok(true) => Err(Failure::Status(1)),
            Err(error) => {
                Failure::from(error).report();
                Err(Failure::Status(2))
            }
        }
    }

    /// Returns whether the modules differ.
    fn compare(&self) -> bitweld_ir::Result<bool> {
        let changes = diff::diff(
            [self.read.single_module(&self.old)?, self.read.single_module(&self.new)?],
            self.ignore_debug_info,
        )?;
        let to_json = |Change { status, kind, name, diff }: &Change| json!({ "status": word(*status), "kind": kind, "name": String::from_utf8_lossy(name), "diff": diff });
        let text = match self.json {
            true => crate::json::to_text(&json!({ "changes": Vec::from_iter(changes.iter().map(to_json)) })),
            false => changes.iter().map(|change| self.to_text(change)).collect(),
        };
        match files::print(&text) {
            Err(error) if error.io_kind() != Some(std::io::ErrorKind::BrokenPipe) => Err(error),
            _ => Ok(!changes.is_empty()),
        }
    }

    fn to_text(&self, change: &Change) -> String {
        let line = |style: Style, text: &str| {
            let style = if colour::on_stdout() { style } else { Style::new() };
            format!("{style}{text}{style:#}\n")
        };
        let demangled =
            demangle(&change.name).map(|name| format!(" ({})", Escaped(name.as_bytes()))).unwrap_or_default();
        let title = format!("{} {} {}{demangled}", word(change.status), change.kind, Escaped(&change.name));
        let lines = change.diff.lines().filter(|_| !self.brief).map(|text| match text.chars().next() {
            Some('-') => line(AnsiColor::Red.on_default(), text),
            Some('+') => line(AnsiColor::Green.on_default(), text),
            Some('@') => line(AnsiColor::Cyan.on_default(), text),
            _ => line(Style::new(), text),
        });
        [line(Style::new().bold(), title.trim_end())].into_iter().chain(lines).collect()
    }
}
