//! Linking as llvm-link does: inputs are merged in order, and each is weighed against the result so far.

mod comdats;
mod internalize;
mod reserve;
mod resolve;

use bitweld_ir::container::FileKind;
use bitweld_ir::input::{ModuleSource, PartKind};
use bitweld_ir::ir::{GlobalId, Linkage};
use bitweld_ir::{Error, Result};

use crate::merge::{InputId, Merger, Unit};
use crate::report::Report;
use crate::session::Session;
use crate::{Event, LinkFile, Linked, Settings, read_ahead};
use internalize::Internalizer;
use reserve::{Reserve, Shelf};
use resolve::{Clashes, Mode};

/// How to [`link`].
#[derive(Clone, Debug, Default)]
pub struct LinkOptions {
    /// Takes from each input after the first only what the result refers to.
    pub only_needed: bool,
    /// Makes local what is taken from each input after the first.
    pub internalize: bool,
    /// Inputs that are linked last, and whose definitions replace any others.
    pub overrides: Vec<LinkFile>,
    /// Passes over the members of archives that have no bitcode, which are otherwise an error.
    pub ignore_non_bitcode: bool,
    /// What all links have.
    pub settings: Settings,
}

/// Merges the modules of `inputs` into one. It fails with every problem that it found.
pub fn link(inputs: &[LinkFile], options: &LinkOptions) -> Result<Linked, Vec<Error>> {
    Session::run(&options.settings, |session| {
        let mut link = Link {
            session,
            merger: session.new_merger("llvm-link"),
            report: session.new_report(),
            clashes: Clashes::default(),
            reserve: Reserve::default(),
            internalizer: Internalizer::default(),
        };
        let files = [(inputs, false), (&options.overrides[..], true)].into_iter().flat_map(|(files, overrides)| {
            files.iter().enumerate().map(move |(position, file)| {
                let (only_needed, internalize) = (options.only_needed, options.internalize);
                let is_later = position > 0;
                (file, Mode { only_needed: only_needed && is_later, internalize: internalize && is_later, overrides })
            })
        });
        let steps = files.flat_map(|(file, mode)| match steps_for(file, mode, options) {
            Ok(steps) => steps.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        let (mut done, total) = (0, inputs.len() + options.overrides.len());
        read_ahead::for_each(
            steps,
            |step| match step {
                Ok(Step::Merge(source, ..) | Step::Offer(source, ..)) => source.size(),
                _ => 0,
            },
            |step| step.map_err(|error| vec![error])?.prepare(session),
            |step| {
                let step = step?;
                done += usize::from(matches!(step, Step::EndOfFile(_)));
                session.tell(Event::Progress(done, total));
                link.take(step)
            },
        )?;
        link.finish()
    })
}

/// A piece of a link's work. `T` is a module, first as it was found and then as it was read.
enum Step<'a, T> {
    Merge(T, Shelf<'a>, Mode),
    /// A member of an archive, which is merged only once it is needed.
    Offer(T, ModuleSource, Mode),
    EndOfFile(Mode),
}

fn steps_for<'a>(file: &'a LinkFile, mode: Mode, options: &LinkOptions) -> Result<Vec<Step<'a, ModuleSource>>> {
    let (input, open) = (file.open(&options.settings.open)?, &options.settings.open);
    let (is_archive, mut sources) = (input.kind() == FileKind::Archive, Vec::new());
    for part in input.parts(open)? {
        // The metadata of a Rust library is no code, although it is wrapped in an object.
        let is_metadata = part.member.as_ref().is_some_and(|member| member.name.starts_with(b"lib.rmeta"));
        match part.kind {
            PartKind::Native | PartKind::Data if is_archive && (options.ignore_non_bitcode || is_metadata) => {}
            PartKind::Native | PartKind::Data if is_archive => {
                let problem = "the member has no bitcode; --ignore-non-bitcode passes over such members";
                return Err(Error::new(problem).in_file(&part.input.name));
            }
            _ if is_archive || !part.modules.is_empty() => sources.extend(part.modules),
            PartKind::OtherTarget if open.offload_arch.is_some() => {}
            _ => sources.extend(input.modules(open)?),
        }
    }
    let step = |(position, source): (usize, ModuleSource)| match file {
        _ if is_archive && mode.only_needed => Step::Offer(source.clone(), source, mode),
        LinkFile::Path(_) if !is_archive => Step::Merge(source, Shelf::File(file, position), mode),
        _ => Step::Merge(source.clone(), Shelf::Source(source), mode),
    };
    Ok(sources.into_iter().enumerate().map(step).chain([Step::EndOfFile(mode)]).collect())
}

impl<'a> Step<'a, ModuleSource> {
    /// Does all that does not depend on the inputs before this one.
    fn prepare(self, session: &Session<'_>) -> Result<Step<'a, Box<Unit>>, Vec<Error>> {
        Ok(match self {
            Step::Merge(source, shelf, mode) => {
                let mut unit = session.read(source)?;
                if !mode.only_needed {
                    unit.decode_ahead(|_, global| global.linkage == Linkage::External && global.comdat.is_none())?;
                }
                Step::Merge(Box::new(unit), shelf, mode)
            }
            Step::Offer(source, again, mode) => {
                Step::Offer(Box::new(Unit::new(source.read_symbols(session.strings.clone())?)), again, mode)
            }
            Step::EndOfFile(mode) => Step::EndOfFile(mode),
        })
    }
}

/// A link under way.
struct Link<'a> {
    session: &'a Session<'a>,
    merger: Merger,
    report: Option<Report>,
    clashes: Clashes,
    reserve: Reserve<'a>,
    internalizer: Internalizer,
}

impl<'a> Link<'a> {
    fn take(&mut self, step: Step<'a, Box<Unit>>) -> Result<(), Vec<Error>> {
        match step {
            Step::Merge(mut unit, shelf, mode) => {
                let defined = self.merge(&mut unit, mode)?;
                self.internalizer.note(&defined, mode.internalize);
                self.reserve.shelve_passed_over(&unit, shelf, mode, &self.merger);
            }
            Step::Offer(unit, source, mode) => {
                let names = self.reserve.offer(&unit.module, source, mode, &self.merger);
                if let Some(report) = &mut self.report {
                    report.note_member(&unit.module.name, names.into_iter());
                }
            }
            Step::EndOfFile(mode) => {
                self.draw_on_reserve(false)?;
                if mode.internalize {
                    self.internalizer.run(&mut self.merger);
                }
            }
        }
        Ok(())
    }

    /// Merges what the result takes of `unit`, and returns the new definitions.
    fn merge(&mut self, unit: &mut Unit, mode: Mode) -> Result<Vec<GlobalId>> {
        self.session.tell(Event::Merging(&unit.module.name));
        let input: InputId = self.merger.admit(unit);
        let resolution = resolve::resolve(&mut self.merger, unit, mode, &mut self.clashes);
        let defined = self.merger.add(unit, &resolution)?;
        if let Some(report) = &mut self.report {
            report.note_unit(unit, input, mode.overrides);
        }
        Ok(defined)
    }

    /// Defines what is undefined from the members of archives, and at the end also from the copies passed over.
    fn draw_on_reserve(&mut self, is_end: bool) -> Result<(), Vec<Error>> {
        while let Some((position, mut unit, mode)) = self.reserve.next_needed(&self.merger, self.session, is_end)? {
            let defined = self.merge(&mut unit, mode)?;
            self.internalizer.note_for_end(&defined, mode.internalize);
            self.reserve.put_back(position, unit, &self.merger);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Linked, Vec<Error>> {
        self.draw_on_reserve(true)?;
        self.internalizer.finish(&mut self.merger);
        self.merger.errors.extend(self.clashes.into_errors(&self.merger.module));
        let merged = self.merger.finish()?;
        self.report.iter_mut().for_each(|report| report.finish_link(&merged));
        Ok(Linked { module: merged.module, dependencies: Vec::new(), report: self.report })
    }
}
