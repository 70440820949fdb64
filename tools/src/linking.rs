//! The options that `link` and `lto` share, and what both do with their result.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bitweld_ir::{Error, Escaped};
use bitweld_linker::{Event, LinkFile, Linked, Settings};

use crate::messages::{self, Outcome};
use crate::options::{ModuleOutput, ReadArgs};
use crate::{files, progress};

/// How a link is run, explained and written.
#[derive(clap::Args)]
pub struct LinkArgs {
    #[command(flatten)]
    pub output: ModuleOutput,

    /// Do not verify the result
    #[arg(long)]
    disable_verify: bool,

    /// Keep each input's own copy of a debug type
    #[arg(long)]
    disable_debug_info_type_map: bool,

    /// Show no warnings
    #[arg(long)]
    suppress_warnings: bool,

    /// Name each module as it is merged, and count what an older LLVM has no place for
    #[arg(short, long)]
    verbose: bool,

    /// Say which copy of a symbol won, and which references keep it
    #[arg(long, value_name = "SYMBOL")]
    why: Vec<OsString>,

    /// List every symbol with its input and its fate
    #[arg(long, value_name = "FILE", alias = "Map")]
    map: Option<PathBuf>,

    #[command(flatten)]
    pub read: ReadArgs,
}

/// A regular file is left for the linker to open.
pub fn link_file(path: &Path) -> bitweld_ir::Result<LinkFile> {
    if !files::is_standard_stream(path) && path.is_file() {
        return Ok(LinkFile::Path(path.to_owned()));
    }
    files::read(path).map(LinkFile::Open)
}

fn show_progress(event: Event<'_>) {
    match event {
        Event::Merging(_) => {}
        Event::Progress(done, total) => progress::count(done, total),
        Event::Verifying => progress::phase("verify"),
        _ => {}
    }
}

fn narrate(event: Event<'_>) {
    if let Event::Merging(name) = event {
        messages::note(format_args!("linking in {}", Escaped(name.as_bytes())));
    }
    show_progress(event);
}

impl LinkArgs {
    pub fn settings(&self) -> Settings {
        messages::set_verbose(self.verbose);
        Settings {
            open: self.read.open_options(),
            disable_verify: self.disable_verify,
            disable_debug_type_merging: self.disable_debug_info_type_map,
            explain: !self.why.is_empty() || self.map.is_some(),
            observer: Some(if self.verbose { narrate } else { show_progress }),
        }
    }

    /// Answers the questions about a link, and writes its result. With only questions and no `-o`, there is none.
    pub fn finish(&self, mut linked: Linked) -> Outcome {
        if self.suppress_warnings {
            linked.module.warnings.clear();
        }
        linked.module.warnings.drain(..).for_each(messages::warn);
        let write_text = |path: &Path, text: &str| files::write(path, |out| Ok(out.write_all(text.as_bytes())?));
        let answers: Result<String, _> = self.why.iter().map(|symbol| linked.why(symbol.as_bytes())).collect();
        let (answers, output) = (answers?, self.output.write.output_or_stdout());
        if self.output.write.output.is_some() && files::is_standard_stream(output) {
            answers.strip_suffix('\n').into_iter().for_each(messages::note);
        } else if !answers.is_empty() {
            write_text(Path::new("-"), &answers)?;
        }
        if self.map.as_deref().is_some_and(|map| map == output && !files::is_standard_stream(map)) {
            return Err(Error::new("--map and -o name the same file").into());
        }
        let map = self.map.as_ref().map(|path| linked.map().map(|text| (path, text))).transpose()?;
        let has_used_stdout = !answers.is_empty() || self.map.as_deref().is_some_and(files::is_standard_stream);
        if self.output.write.output.is_some() || !has_used_stdout {
            self.output.write(linked.module)?;
        }
        map.into_iter().try_for_each(|(path, text)| write_text(path, &text))?;
        Ok(())
    }
}
