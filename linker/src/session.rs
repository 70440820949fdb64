//! What every kind of link shares: its settings, how it reads inputs, and how its result is checked.

use std::path::PathBuf;

use bitweld_ir::input::{Input, ModuleSource, OpenOptions};
use bitweld_ir::ir::{Module, Strings};
use bitweld_ir::{Error, Result, bail, verify};

use crate::merge::{Merger, Unit};
use crate::report::Report;

/// An input of a link.
#[derive(Clone, Debug)]
pub enum LinkFile {
    /// A file that the link opens when its turn comes, so that only a few are in memory at a time.
    Path(PathBuf),
    /// Contents that are at hand.
    Open(Input),
}

impl LinkFile {
    pub(crate) fn open(&self, options: &OpenOptions) -> Result<Input> {
        match self {
            LinkFile::Path(path) => Input::open(path, options),
            LinkFile::Open(input) => Ok(input.clone()),
        }
    }
}

/// The settings that all kinds of link have.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How to open the inputs.
    pub open: OpenOptions,
    /// Skips the check of the result.
    pub disable_verify: bool,
    /// Keeps each input's own copy of a debug type, even where they have the same identifier.
    pub disable_debug_type_merging: bool,
    /// Keeps the records that [`Linked::why`] and [`Linked::map`] need.
    pub explain: bool,
    /// Is told how the link proceeds.
    pub observer: Option<fn(Event<'_>)>,
}

/// A step of a link.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The module with this name is about to be merged.
    Merging(&'a str),
    /// So many of the inputs are done, of so many.
    Progress(usize, usize),
    /// The result is about to be verified.
    Verifying,
}

/// The result of a link.
pub struct Linked {
    /// The module. Its `warnings` are those of the whole link.
    #[doc(hidden)]
    pub module: Module,
    /// The files that [`lto`](crate::lto::lto) read, libraries included.
    pub dependencies: Vec<PathBuf>,
    pub(crate) report: Option<Report>,
}

impl Linked {
    /// The module. Its warnings are those of the whole link.
    pub fn into_module(self) -> bitweld_ir::Module {
        bitweld_ir::Module::from_ir(self.module)
    }

    /// Says which copy of a symbol won and why, and through which references it is needed.
    ///
    /// The symbol may be given demangled. This needs [`Settings::explain`].
    pub fn why(&self, symbol: &[u8]) -> Result<String> {
        self.report()?.why(&self.module, symbol)
    }

    /// Lists every symbol of every input with its fate. This needs [`Settings::explain`].
    pub fn map(&self) -> Result<String> {
        Ok(self.report()?.map(&self.module))
    }

    fn report(&self) -> Result<&Report> {
        let Some(report) = &self.report else { bail!("the link was not asked to keep an explanation") };
        Ok(report)
    }
}

/// How closely inputs are looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scrutiny {
    None,
    DebugInfo,
    All,
}

/// One attempt at a link.
pub(crate) struct Session<'a> {
    pub settings: &'a Settings,
    pub strings: Strings,
    scrutiny: Scrutiny,
}

impl Session<'_> {
    /// Runs `link` and verifies its result.
    ///
    /// Verifying each input would cost more than the link, so that is left for a second attempt, which is made only if
    /// the result is invalid. It finds the input at fault, and drops that one's debug info if nothing else is wrong.
    pub fn run(
        settings: &Settings,
        mut link: impl FnMut(&Session<'_>) -> Result<Linked, Vec<Error>>,
    ) -> Result<Linked, Vec<Error>> {
        let session = |scrutiny| Session { settings, strings: Strings::default(), scrutiny };
        let first = session(Scrutiny::None);
        let linked = link(&first)?;
        if settings.disable_verify {
            return Ok(linked);
        }
        first.tell(Event::Verifying);
        let problems = verify::verify(&linked.module);
        let scrutiny = match (problems.errors.is_empty(), problems.debug_info.is_empty()) {
            (true, true) => return Ok(linked),
            (true, false) => Scrutiny::DebugInfo,
            (false, _) => Scrutiny::All,
        };
        drop((first, linked));
        let mut linked = link(&session(scrutiny))?;
        verify::check(&mut linked.module)?;
        Ok(linked)
    }

    pub fn tell(&self, event: Event<'_>) {
        self.settings.observer.into_iter().for_each(|observer| observer(event));
    }

    pub fn new_merger(&self, name: &str) -> Merger {
        Merger::new(name, self.strings.clone(), !self.settings.disable_debug_type_merging)
    }

    pub fn new_report(&self) -> Option<Report> {
        self.settings.explain.then(Report::default)
    }

    /// Reads an input for merging.
    pub fn read(&self, source: ModuleSource) -> Result<Unit, Vec<Error>> {
        let mut module = source.read_lazily_with(self.strings.clone())?;
        if self.scrutiny != Scrutiny::None {
            module.materialize_all()?;
            module.unique_nodes();
        }
        match self.scrutiny {
            Scrutiny::None => {}
            Scrutiny::DebugInfo => drop(verify::drop_invalid_debug_info(&mut module)),
            Scrutiny::All => verify::check(&mut module)?,
        }
        Ok(Unit::new(module))
    }
}
