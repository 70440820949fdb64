//! The record of what became of each definition, for `--why` and `--map`.

use std::fmt::Write;

use bitweld_ir::demangle::{self, Demangled};
use bitweld_ir::ir::{GlobalId, Linkage, Module, StringId};
use bitweld_ir::{Error, Escaped, Result};
use hashbrown::{HashMap, HashSet};

use crate::liveness::{Cause, Liveness};
use crate::merge::{InputId, Merged, Unit};

/// Where a definition is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Site {
    /// In a module that was merged, and from there it went to this global, if to any.
    Merged(InputId, Option<GlobalId>),
    /// In a native file, where it either prevails or does not.
    Native { prevails: bool },
    /// In an archive member, which has other entries if it was extracted.
    Member,
}

struct Definition {
    name: StringId,
    input: usize,
    linkage: Linkage,
    is_in_comdat: bool,
    overrides: bool,
    site: Site,
}

/// Every definition that a link saw, and why the result needs what it does.
#[derive(Default)]
pub(crate) struct Report {
    input_names: Vec<String>,
    definitions: Vec<Definition>,
    /// For each merged module, where its definitions start and where its name is.
    starts: HashMap<u32, (usize, usize)>,
    /// What is kept whether or not anything uses it, and why.
    roots: Vec<(GlobalId, String)>,
    /// By global of the result.
    origins: Vec<InputId>,
}

/// The report with the questions that it can answer about a finished module.
struct Answers<'a> {
    report: &'a Report,
    module: &'a Module,
    is_present: Vec<bool>,
    /// The definition that each symbol got.
    winners: HashMap<StringId, &'a Definition>,
}

impl Report {
    fn add_input(&mut self, name: &str) -> usize {
        self.input_names.push(Escaped(name.as_bytes()).to_string());
        self.input_names.len() - 1
    }

    /// Notes what has become of a unit's definitions so far.
    pub fn note_unit(&mut self, unit: &Unit, id: InputId, overrides: bool) {
        let listed =
            unit.module.globals.iter().filter(|(_, global)| !global.is_declaration() && !global.name.is_empty());
        if let Some(&(start, _)) = self.starts.get(&id.0) {
            for (definition, (global, _)) in self.definitions[start..].iter_mut().zip(listed) {
                definition.site = Site::Merged(id, unit.definition_of(global));
            }
            return;
        }
        let input = self.add_input(&unit.module.name);
        self.starts.insert(id.0, (self.definitions.len(), input));
        self.definitions.extend(listed.map(|(source, global)| Definition {
            name: global.name,
            input,
            linkage: unit.original_linkage(source),
            is_in_comdat: unit.comdats[source.index()].is_some(),
            overrides,
            site: Site::Merged(id, unit.definition_of(source)),
        }));
    }

    /// Notes the symbols that an archive member offers.
    pub fn note_member(&mut self, member: &str, names: impl Iterator<Item = StringId>) {
        self.note(member, names.map(|name| (name, Linkage::External, Site::Member)));
    }

    /// Notes a native file's definitions, each with whether it prevails.
    pub fn note_native(&mut self, file: &str, symbols: impl Iterator<Item = (StringId, Linkage, bool)>) {
        self.note(file, symbols.map(|(name, linkage, prevails)| (name, linkage, Site::Native { prevails })));
    }

    fn note(&mut self, file: &str, symbols: impl Iterator<Item = (StringId, Linkage, Site)>) {
        let input = self.add_input(file);
        let definition =
            |(name, linkage, site)| Definition { name, input, linkage, is_in_comdat: false, overrides: false, site };
        self.definitions.extend(symbols.map(definition));
    }

    /// Completes the report of a link whose result keeps all that another module could use.
    pub fn finish_link(&mut self, merged: &Merged) {
        let kept = merged
            .module
            .globals
            .iter()
            .filter(|(_, global)| !global.is_declaration() && !global.linkage.is_discardable());
        let reason = |linkage| if linkage == Linkage::Appending { "LLVM reads it" } else { "other modules may use it" };
        self.finish(merged, kept.map(|(id, global)| (id, reason(global.linkage).to_owned())).collect());
    }

    pub fn finish(&mut self, merged: &Merged, roots: Vec<(GlobalId, String)>) {
        self.roots = roots;
        self.origins = merged.records.iter().map(|record| record.origin).collect();
        let is_merged = |definition: &&Definition| matches!(definition.site, Site::Merged(..));
        let names = &self.input_names;
        let extracted: HashSet<_> =
            self.definitions.iter().filter(is_merged).map(|found| &names[found.input]).collect();
        self.definitions.retain(|found| found.site != Site::Member || !extracted.contains(&names[found.input]));
    }

    fn answers<'a>(&'a self, module: &'a Module) -> Answers<'a> {
        let mut is_present = vec![false; module.globals.id_bound()];
        module.globals.order.iter().for_each(|id| is_present[id.index()] = true);
        let mut answers = Answers { report: self, module, is_present, winners: HashMap::new() };
        for definition in self.definitions.iter().filter(|definition| !definition.linkage.is_local()) {
            if definition.site == (Site::Native { prevails: true }) {
                answers.winners.insert(definition.name, definition);
            } else if answers.placed(definition).is_some() {
                answers.winners.entry(definition.name).or_insert(definition);
            }
        }
        answers
    }

    /// A line for each definition and each undefined symbol: its input, linkage, fate and name, with tabs between.
    pub fn map(&self, module: &Module) -> String {
        let (answers, mut text) = (self.answers(module), "input\tlinkage\tfate\tsymbol\n".to_owned());
        for definition in &self.definitions {
            let (input, name) = (&self.input_names[definition.input], module.strings.display(definition.name));
            let linkage = if definition.site == Site::Member { "-" } else { definition.linkage.keyword() };
            let _ = writeln!(text, "{input}\t{linkage}\t{}\t{name}", answers.fate(definition));
        }
        for (id, global) in module.globals.iter().filter(|(id, _)| answers.is_undefined(*id)) {
            let (input, linkage) = (answers.origin_name(id), global.linkage.keyword());
            let _ = writeln!(text, "{input}\t{linkage}\tundefined\t{}", module.strings.display(global.name));
        }
        text
    }

    pub fn why(&self, module: &Module, query: &[u8]) -> Result<String> {
        let answers = self.answers(module);
        let undefined =
            module.globals.iter().filter(|(id, _)| answers.is_undefined(*id)).map(|(_, global)| global.name);
        let mut seen = HashSet::new();
        let all = self.definitions.iter().map(|definition| definition.name).chain(undefined);
        let names: Vec<_> = all.filter(|&name| seen.insert(name)).collect();
        let matching: Vec<_> = names.iter().filter(|&&name| demangle::matches(&module.strings[name], query)).collect();
        if matching.is_empty() {
            let suggestion = demangle::suggest(query, names.iter().map(|&name| &module.strings[name]));
            let hint = suggestion.map(|name| format!("; did you mean '{name}'?")).unwrap_or_default();
            return Err(Error::new(format!("no input has a symbol '{}'{hint}", Escaped(query))));
        }
        let liveness = Liveness::new(module, self.roots.iter().map(|(id, _)| *id));
        Ok(matching.into_iter().map(|&name| answers.why(name, &liveness)).collect())
    }
}

impl Answers<'_> {
    /// The global that a definition went to and was not replaced in. It may have been removed since.
    fn placed(&self, definition: &Definition) -> Option<GlobalId> {
        let Site::Merged(input, Some(id)) = definition.site else { return None };
        let is_its_own = self.report.origins[id.index()] == input || definition.linkage == Linkage::Appending;
        (is_its_own && !self.module.globals[id].is_declaration()).then_some(id)
    }

    fn is_undefined(&self, id: GlobalId) -> bool {
        let global = &self.module.globals[id];
        global.is_declaration()
            && !self.winners.contains_key(&global.name)
            && !self.module.name_of(id).starts_with(b"llvm.")
    }

    fn origin_name(&self, id: GlobalId) -> &str {
        let start = self.report.starts.get(&self.report.origins[id.index()].0);
        start.map_or("", |&(_, input)| &self.report.input_names[input])
    }

    fn fate(&self, definition: &Definition) -> String {
        let winner = self.winners.get(&definition.name).filter(|_| !definition.linkage.is_local());
        match (definition.site, self.placed(definition), winner) {
            (Site::Member, ..) => "not extracted".to_owned(),
            (Site::Native { prevails: true }, ..) => "native".to_owned(),
            (_, Some(id), _) if self.is_present[id.index()] => {
                let global = &self.module.globals[id];
                let fate =
                    if global.linkage.is_local() && !definition.linkage.is_local() { "internalized" } else { "kept" };
                match global.name == definition.name {
                    true => fate.to_owned(),
                    false => format!("{fate} as {}", self.module.strings.display(global.name)),
                }
            }
            (_, None, Some(winner)) => format!("lost to {}", self.report.input_names[winner.input]),
            _ => "unused".to_owned(),
        }
    }

    fn why(&self, name: StringId, liveness: &Liveness) -> String {
        let copies: Vec<_> = self.report.definitions.iter().filter(|definition| definition.name == name).collect();
        let mut text = format!("{}\n", Demangled(&self.module.strings[name]));
        for copy in &copies {
            let (input, fate) = (&self.report.input_names[copy.input], self.fate(copy));
            let linkage = if copy.site == Site::Member { "a" } else { copy.linkage.keyword() };
            let has_won = self.winners.get(&name).is_some_and(|winner| std::ptr::eq(*winner, *copy));
            let reason = has_won.then(|| reason_for_winning(copy, &copies)).flatten();
            let reason = reason.map(|reason| format!("; it wins as {reason}")).unwrap_or_default();
            let _ = writeln!(text, "  {linkage} definition in {input}: {fate}{reason}");
            if let Some(id) = self.placed(copy).filter(|id| self.is_present[id.index()]) {
                self.write_chain(&mut text, id, liveness);
            }
        }
        for (id, _) in self.module.globals.iter().filter(|(_, global)| global.name == name && global.is_declaration()) {
            text += if self.is_undefined(id) { "  undefined\n" } else { "  declared in the result\n" };
            self.write_chain(&mut text, id, liveness);
        }
        text
    }

    fn write_chain(&self, text: &mut String, mut id: GlobalId, liveness: &Liveness) {
        let mut subject = "it".to_owned();
        loop {
            let (relation, next) = match liveness.cause(id) {
                Some(Cause::UsedBy(user)) => ("used by", user),
                Some(Cause::InComdatWith(member)) => ("in one comdat with", member),
                Some(Cause::Root) => {
                    let reason = self.report.roots.iter().find(|root| root.0 == id).map_or("", |root| &root.1);
                    let _ = writeln!(text, "    {subject} is kept because {reason}");
                    return;
                }
                None => return text.push_str("    nothing that has to be kept uses it\n"),
            };
            subject = match self.module.name_of(next) {
                [] => "an unnamed global".to_owned(),
                name => Demangled(name).to_string(),
            };
            let _ = writeln!(text, "    {relation} {subject} in {}", self.origin_name(next));
            id = next;
        }
    }
}

/// Why `winner` is the one that was taken of `copies`, unless it had no rival.
fn reason_for_winning(winner: &Definition, copies: &[&Definition]) -> Option<&'static str> {
    let competes = |copy: &&&Definition| copy.site != Site::Member && !copy.linkage.is_local();
    let rivals: Vec<_> = copies.iter().filter(competes).collect();
    let is_weaker = |linkage: Linkage| linkage.is_weak_for_linker() || linkage == Linkage::AvailableExternally;
    let count = |wanted: &dyn Fn(Linkage) -> bool| rivals.iter().filter(|rival| wanted(rival.linkage)).count();
    let is_first = rivals
        .iter()
        .find(|rival| rival.linkage != Linkage::AvailableExternally)
        .is_some_and(|first| std::ptr::eq(**first, winner));
    Some(match winner.linkage {
        _ if rivals.len() < 2 || winner.linkage == Linkage::Appending => return None,
        _ if winner.overrides => "an override",
        Linkage::External if count(&|linkage| !is_weaker(linkage)) == 1 => "the only strong one",
        Linkage::Common if count(&|linkage| linkage == Linkage::Common) > 1 => "the largest common",
        Linkage::Common => "a common among weak ones",
        _ if is_first && winner.is_in_comdat => "a member of the first copy of its comdat",
        _ if is_first => "the first",
        linkage if linkage.is_link_once() => "the first that its input had a use for",
        _ if winner.is_in_comdat => "a member of the comdat that was chosen",
        _ => "the first that is more than linkonce",
    })
}
