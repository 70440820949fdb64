//! Definitions that a link has not taken, and comes back for if their symbols would otherwise stay undefined.
//!
//! They are those of archive members under `--only-needed`, and the `linkonce` copies that nothing had a use for yet.

use std::collections::VecDeque;

use bitweld_ir::input::ModuleSource;
use bitweld_ir::ir::{GlobalId, Linkage, Module, StringId};
use bitweld_ir::{Error, Result};

use super::resolve::Mode;
use crate::LinkFile;
use crate::by_name::ByName;
use crate::merge::{Footprint, Merger, Unit};
use crate::session::Session;

/// Where a module can be read again.
pub(super) enum Shelf<'a> {
    /// By its position in a file, which meanwhile takes no memory.
    File(&'a LinkFile, usize),
    Source(ModuleSource),
}

struct Entry<'a> {
    shelf: Shelf<'a>,
    mode: Mode,
    footprint: Option<Footprint>,
    /// A module that was needed once is likely to be needed again, so it stays in memory.
    unit: Option<Box<Unit>>,
}

#[derive(Default)]
pub(super) struct Reserve<'a> {
    entries: Vec<Entry<'a>>,
    /// For each name, the first member that defines it.
    members: ByName<usize>,
    /// For each name, the first module whose copy was passed over.
    passed_over: ByName<usize>,
    /// The symbols that were undefined when they were last looked at.
    wanted: VecDeque<StringId>,
    /// The globals of the result below this id have been looked at.
    seen_bound: usize,
    has_reached_end: bool,
}

/// A module of the reserve, with its place there and the way to merge it.
type Needed = (usize, Box<Unit>, Mode);

fn is_undefined(merger: &Merger, name: StringId) -> bool {
    merger.symbol(name).is_some_and(|id| merger.module.globals[id].is_declaration())
}

impl<'a> Reserve<'a> {
    pub fn shelve_passed_over(&mut self, unit: &Unit, shelf: Shelf<'a>, mode: Mode, merger: &Merger) {
        let mut is_first_with_any = false;
        for (_, global) in unit.module.globals.iter() {
            if global.linkage.is_link_once() && merger.symbol(global.name).is_none() && !global.name.is_empty() {
                is_first_with_any |= self.passed_over.insert_new(global.name, self.entries.len());
            }
        }
        if is_first_with_any {
            self.entries.push(Entry { shelf, mode, footprint: Some(unit.footprint()), unit: None });
        }
    }

    /// Adds a member of an archive, and returns the names that it defines.
    pub fn offer(&mut self, symbols: &Module, source: ModuleSource, mode: Mode, merger: &Merger) -> Vec<StringId> {
        let globals = symbols.globals.iter().map(|(_, global)| global);
        let names: Vec<_> = globals
            .filter(|global| !global.is_declaration_for_linker() && !global.name.is_empty())
            .filter(|global| !global.linkage.is_local() && global.linkage != Linkage::Appending)
            .map(|global| global.name)
            .collect();
        for &name in &names {
            if self.members.insert_new(name, self.entries.len()) && is_undefined(merger, name) {
                self.wanted.push_back(name);
            }
        }
        self.entries.push(Entry { shelf: Shelf::Source(source), mode, footprint: None, unit: None });
        names
    }

    /// The next module that defines something undefined, with its place for [`Self::put_back`].
    pub fn next_needed(
        &mut self,
        merger: &Merger,
        session: &Session<'_>,
        is_end: bool,
    ) -> Result<Option<Needed>, Vec<Error>> {
        if is_end && !std::mem::replace(&mut self.has_reached_end, true) {
            self.seen_bound = 0;
        }
        self.look_at_new_globals(merger);
        while let Some(name) = self.wanted.pop_front() {
            let position = self.members.get(name).or_else(|| self.passed_over.get(name).filter(|_| is_end));
            let Some(position) = position.filter(|_| is_undefined(merger, name)) else { continue };
            let entry = &mut self.entries[position];
            let unit = match entry.unit.take() {
                Some(unit) => unit,
                None => Box::new(entry.read(session)?),
            };
            return Ok(Some((position, unit, Mode { only_needed: true, overrides: false, ..entry.mode })));
        }
        Ok(None)
    }

    pub fn put_back(&mut self, position: usize, unit: Box<Unit>, merger: &Merger) {
        self.entries[position].unit = Some(unit);
        self.look_at_new_globals(merger);
    }

    fn look_at_new_globals(&mut self, merger: &Merger) {
        let globals = &merger.module.globals;
        let new = std::mem::replace(&mut self.seen_bound, globals.id_bound())..globals.id_bound();
        if !self.entries.is_empty() {
            let undefined = new.map(|index| &globals[GlobalId::new(index)]).filter(|global| global.is_declaration());
            self.wanted.extend(undefined.map(|global| global.name));
        }
    }
}

impl Entry<'_> {
    fn read(&self, session: &Session<'_>) -> Result<Unit, Vec<Error>> {
        let source = match &self.shelf {
            Shelf::Source(source) => source.clone(),
            Shelf::File(file, position) => {
                let input = file.open(&session.settings.open)?;
                let source = input.modules(&session.settings.open)?.into_iter().nth(*position);
                source.ok_or_else(|| Error::new("the file has changed during the link").in_file(&input.name))?
            }
        };
        let mut unit = session.read(source)?;
        self.footprint.iter().for_each(|footprint| unit.resume(footprint));
        Ok(unit)
    }
}
