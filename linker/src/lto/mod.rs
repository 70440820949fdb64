//! Linking as a linker does before it optimizes: resolve, merge into `ld-temp.o`, internalize, and drop what is dead.
//!
//! The symbol tables of all inputs are read first (`inputs`, `object`), and decide which copy of each symbol prevails
//! (`symbol_table`, `verdict`). Only then are the modules read, a few at a time, and merged (`policy`).

mod finish;
mod inputs;
mod libcalls;
mod object;
mod policy;
mod reachability;
mod replay;
mod script;
mod symbol_table;
mod verdict;
mod version_script;

use std::path::PathBuf;

use bitweld_ir::ir::Module;
use bitweld_ir::{Error, Result};

use crate::session::Session;
use crate::{Event, LinkFile, Linked, Settings, read_ahead};
pub use inputs::find_library;
pub use replay::Resolutions;
pub use version_script::VersionScript;

/// A file or a library on a linker's command line, with the options that are in force there.
#[derive(Clone, Debug)]
pub struct LtoInput {
    /// Where it is.
    pub source: Source,
    /// `--whole-archive`: every member of an archive takes part.
    pub whole_archive: bool,
    /// `--start-lib`: the file takes part only if it is needed, as a member of an archive does.
    pub is_lazy: bool,
    /// `-Bstatic`: a library is never a shared one.
    pub is_static: bool,
    /// As for a device library: its symbols are not exported, and give way to any other definition.
    pub is_private: bool,
}

/// Where an [`LtoInput`] is.
#[derive(Clone, Debug)]
pub enum Source {
    /// A file.
    File(LinkFile),
    /// What follows `-l`, which is looked for in [`LtoOptions::library_paths`].
    Library(std::ffi::OsString),
}

impl From<LinkFile> for LtoInput {
    fn from(file: LinkFile) -> Self {
        LtoInput {
            source: Source::File(file),
            whole_archive: false,
            is_lazy: false,
            is_static: false,
            is_private: false,
        }
    }
}

/// What the link's result is going to become.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputKind {
    /// A program.
    #[default]
    Executable,
    /// `-shared`
    Shared,
    /// `-r`: an input of another link.
    Relocatable,
}

/// A point of a link at which `--save-temps` writes something.
#[doc(hidden)]
pub enum Stage<'a> {
    /// The symbols are resolved. The text is that of `resolution.txt`.
    Resolved(&'a [u8]),
    /// The modules are merged.
    Merged(&'a mut Module),
    /// What need not be seen is local.
    Internalized(&'a mut Module),
}

/// Is shown each [`Stage`].
#[doc(hidden)]
pub type StageHook<'a> = &'a (dyn Fn(Stage<'_>) -> Result<()> + Sync);

/// How to run [`lto`]. The names are those of a linker's options.
#[derive(Clone, Default)]
pub struct LtoOptions<'a> {
    /// What the result is going to become.
    pub output_kind: OutputKind,
    /// `-e`. The default is `_start` if an input defines it, and `main` otherwise.
    pub entry: Option<Vec<u8>>,
    /// `-u`: symbols to pull from archives, and to keep.
    pub undefined: Vec<Vec<u8>>,
    /// `-L`
    pub library_paths: Vec<PathBuf>,
    /// `--export-dynamic`
    pub export_dynamic: bool,
    /// `--export-dynamic-symbol`: names or glob patterns.
    pub export_dynamic_symbols: Vec<String>,
    /// `--version-script`
    pub version_script: VersionScript,
    /// `--wrap`
    pub wrap: Vec<Vec<u8>>,
    /// `--no-undefined`: it is an error if kept code uses a symbol that no input defines.
    pub no_undefined: bool,
    /// `--allow-multiple-definition`: the first of several strong definitions wins.
    pub allow_multiple_definition: bool,
    /// A linker's decisions, which take the place of ours.
    pub resolutions: Option<Resolutions>,
    /// Is shown each stage.
    #[doc(hidden)]
    pub save_temps: Option<StageHook<'a>>,
    /// What all links have.
    pub settings: Settings,
}

impl LtoOptions<'_> {
    fn show(&self, stage: Stage<'_>) -> Result<()> {
        self.save_temps.map_or(Ok(()), |hook| hook(stage))
    }
}

/// Links `inputs` into the module that a linker would hand to the optimizer, less its dead code.
pub fn lto(inputs: &[LtoInput], options: &LtoOptions<'_>) -> Result<Linked, Vec<Error>> {
    Session::run(&options.settings, |session| {
        let files = inputs::read(inputs, options, session)?;
        let mut report = session.new_report();
        let mut outcome = match &options.resolutions {
            Some(resolutions) => resolutions.replay(files.objects, session)?,
            None => verdict::decide(files.objects, options, session, report.as_mut())?,
        };
        if options.save_temps.is_some() {
            options.show(Stage::Resolved(&replay::describe(&outcome.modules, &session.strings)))?;
        }
        let symbols = policy::Symbols::gather(&mut outcome.modules, session);

        // A linker merges the modules with a summary last, once it knows what is dead in them.
        let mut modules = std::mem::take(&mut outcome.modules);
        modules.sort_by_key(|module| module.has_summary);
        let (mut merger, total) = (session.new_merger("ld-temp.o"), modules.len());
        let prepare = |module| policy::prepare(module, &symbols, session);
        read_ahead::for_each(
            modules,
            |module| module.facts.source.size(),
            prepare,
            |prepared| {
                let (mut unit, mut resolution) = prepared?;
                session.tell(Event::Merging(&unit.module.name));
                let input = merger.admit(&mut unit);
                policy::drop_needless_copies(&merger, &unit, &mut resolution);
                merger.add(&mut unit, &resolution)?;
                report.iter_mut().for_each(|report| report.note_unit(&unit, input, false));
                session.tell(Event::Progress(merger.input_names.len(), total));
                Ok::<_, Vec<Error>>(())
            },
        )?;
        let mut merged = merger.finish()?;
        merged.module.warnings.append(&mut outcome.warnings);
        finish::finish(&mut merged, &symbols, &outcome, options, report.as_mut())?;
        Ok(Linked { module: merged.module, dependencies: files.paths, report })
    })
}
