//! The summary: numbering its entries, and printing them by the grammar.

use std::convert::Infallible;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::buffer::Buffer;
use super::printer::BAD_REFERENCE;
use crate::ir::summary::{CompatibleVtables, Digest160, Entry, Summary, Symbol, TypeIdResolution, guid_of_name};
use crate::ir::{GlobalId, Module, StringId};
use crate::text::summary::{Grammar, Step, Syntax};

/// A summary's entries in the order of their numbers, which run through these lists in turn.
pub(super) struct SummaryOutline<'a> {
    module: &'a Module,
    summary: &'a Summary,
    modules: Vec<(StringId, Digest160)>,
    /// Sorted by GUID, each with its name if that is known.
    symbols: Vec<(u64, StringId)>,
    compatible_vtables: Vec<&'a CompatibleVtables>,
    /// Sorted by GUID.
    type_ids: Vec<(u64, &'a TypeIdResolution)>,
    /// The number of each of [`Summary::modules`].
    module_slots: Vec<u64>,
    global_guids: Vec<u64>,
    definitions: HashMap<u64, Vec<&'a Entry>>,
}

impl<'a> SummaryOutline<'a> {
    pub fn new(module: &'a Module, summary: &'a Summary) -> Self {
        let strings = &module.strings;
        let own = [(strings.intern(module.name.as_bytes()), module.hash.map(|hash| hash.words).unwrap_or_default())];
        let mut modules: Vec<_> = summary.modules.as_deref().unwrap_or(&own).iter().copied().enumerate().collect();
        modules.sort_by_key(|(_, (path, _))| &strings[*path]);
        let mut module_slots = vec![0; modules.len()];
        modules.iter().zip(0..).for_each(|((index, _), slot)| module_slots[*index] = slot);
        let ids = (0..module.globals.id_bound()).into_par_iter().with_min_len(1024).map(GlobalId::new);
        let global_guids: Vec<_> = ids.map(|id| module.guid(id)).collect();
        let named = module.globals.iter().map(|(id, global)| (global_guids[id.index()], global.name));
        let mut symbols: Vec<_> = named.chain(summary.guids.iter().map(|&guid| (guid, StringId::EMPTY))).collect();
        symbols.sort_by_key(|(guid, _)| *guid);
        symbols.dedup_by_key(|(guid, _)| *guid);
        let mut compatible_vtables: Vec<_> = summary.compatible_vtables.iter().collect();
        compatible_vtables.sort_by_key(|compatible| &strings[compatible.name]);
        let mut type_ids: Vec<_> = summary.type_ids.iter().map(|id| (guid_of_name(&strings[id.name]), id)).collect();
        type_ids.sort_by_key(|(guid, _)| *guid);
        let mut outline = SummaryOutline {
            module,
            summary,
            modules: modules.into_iter().map(|(_, module)| module).collect(),
            symbols,
            compatible_vtables,
            type_ids,
            module_slots,
            global_guids,
            definitions: HashMap::new(),
        };
        for entry in &summary.entries {
            if let Some(guid) = outline.guid(entry.symbol) {
                outline.definitions.entry(guid).or_default().push(entry);
            }
        }
        outline
    }

    fn guid(&self, symbol: Symbol) -> Option<u64> {
        match symbol {
            Symbol::Null => None,
            Symbol::Global(id) => Some(self.global_guids[id.index()]),
            Symbol::Guid(guid) => Some(guid),
        }
    }

    /// How many lines [`Self::print`] takes.
    pub fn line_count(&self) -> usize {
        self.first_type_id_slot() + self.type_ids.len() + usize::from(self.summary.flags != 0) + 1
    }

    fn first_type_id_slot(&self) -> usize {
        self.modules.len() + self.symbols.len() + self.compatible_vtables.len()
    }

    /// Prints some of the lines.
    pub fn print(&self, lines: std::ops::Range<usize>, out: &mut Buffer) {
        let mut printer = SummaryPrinter { outline: self, out };
        for line in lines {
            let Ok(()) = printer.line(line);
            printer.out.text("\n");
        }
    }
}

struct SummaryPrinter<'a> {
    outline: &'a SummaryOutline<'a>,
    out: &'a mut Buffer,
}

impl SummaryPrinter<'_> {
    fn line(&mut self, line: usize) -> Step<Self> {
        let outline = self.outline;
        let SummaryOutline { modules, symbols, compatible_vtables, type_ids, summary, .. } = outline;
        if let Some(&(mut module)) = modules.get(line) {
            if module.0.is_empty() {
                module.0 = outline.module.strings.intern(b"[Regular LTO]");
            }
            return self.start(line, "module").module_entry(&mut module);
        }
        let index = line - modules.len();
        if let Some(&(guid, name)) = symbols.get(index) {
            return self.start(line, "gv").symbol_entry(guid, name);
        }
        // Type identifiers are printed before the vtables, and numbered after them.
        let index = index - symbols.len();
        if let Some(&(guid, type_id)) = type_ids.get(index) {
            self.start(line + compatible_vtables.len(), "typeid").type_id_entry(&mut type_id.clone())?;
            return self.guid_comment(guid);
        }
        let index = index - type_ids.len();
        if let Some(&compatible) = compatible_vtables.get(index) {
            self.start(line - type_ids.len(), "typeidCompatibleVTable")
                .compatible_vtables_entry(&mut compatible.clone())?;
            return self.guid_comment(guid_of_name(&outline.module.strings[compatible.name]));
        }
        let is_last = line + 1 == outline.line_count();
        let (label, mut number) = if is_last { ("blockcount", summary.block_count) } else { ("flags", summary.flags) };
        self.start(line, label).wide(&mut number)
    }

    fn start(&mut self, slot: usize, label: &str) -> &mut Self {
        self.out.text("^").unsigned(slot as u64).text(" = ").text(label).text(": ");
        self
    }

    fn symbol_entry(&mut self, mut guid: u64, mut name: StringId) -> Step<Self> {
        let definitions = self.outline.definitions.get(&guid).into_iter().flatten();
        let mut definitions = definitions.map(|&entry| entry.clone()).collect();
        self.group(|this| {
            if name.is_empty() {
                this.label("guid")?.wide(&mut guid)?
            } else {
                this.label("name")?.string(&mut name)?
            }
            this.optional_items("summaries", &mut definitions, Self::definition)
        })?;
        if name.is_empty() { Ok(()) } else { self.guid_comment(guid) }
    }

    fn guid_comment(&mut self, mut guid: u64) -> Step<Self> {
        self.out.text(" ; guid = ");
        self.wide(&mut guid)
    }

    fn slot(&mut self, slot: Option<u64>) -> Step<Self> {
        match slot {
            Some(slot) => self.out.text("^").unsigned(slot),
            None => self.out.text(BAD_REFERENCE),
        };
        Ok(())
    }
}

impl Syntax for SummaryPrinter<'_> {
    type Error = Infallible;

    fn bracket(&mut self, bracket: u8) -> Step<Self> {
        self.out.bytes(&[bracket]);
        Ok(())
    }

    fn comma(&mut self, shown: bool) -> Step<Self, bool> {
        self.word(", ", shown)
    }

    fn optional(&mut self, label: &str, shown: bool) -> Step<Self, bool> {
        if shown {
            let is_first = matches!(self.out.0.last(), Some(b'(' | b' '));
            self.out.text_if(!is_first, ", ").text(label).text(": ");
        }
        Ok(shown)
    }

    fn word(&mut self, word: &str, shown: bool) -> Step<Self, bool> {
        self.out.text_if(shown, word);
        Ok(shown)
    }

    fn missing(&mut self, _: &str) -> Step<Self> {
        Ok(())
    }

    fn any_order(&mut self, mut fields: impl FnMut(&mut Self) -> Step<Self>) -> Step<Self> {
        fields(self)
    }

    fn number(&mut self, number: &mut u64, _: u64) -> Step<Self> {
        self.out.unsigned(*number);
        Ok(())
    }

    fn signed(&mut self, number: &mut i64) -> Step<Self> {
        self.out.signed(*number);
        Ok(())
    }

    fn string(&mut self, string: &mut StringId) -> Step<Self> {
        self.out.quoted(&self.outline.module.strings[*string]);
        Ok(())
    }

    fn symbol(&mut self, symbol: &mut Symbol) -> Step<Self> {
        let Some(guid) = self.outline.guid(*symbol) else { return self.word("null", true).map(drop) };
        let index = self.outline.symbols.binary_search_by_key(&guid, |(guid, _)| *guid).ok();
        self.slot(index.map(|index| (self.outline.modules.len() + index) as u64))
    }

    fn module(&mut self, index: &mut u64) -> Step<Self> {
        self.slot(self.outline.module_slots.get(*index as usize).copied())
    }

    fn type_id_reference(&mut self, guid: &mut u64) -> Step<Self, bool> {
        let Ok(index) = self.outline.type_ids.binary_search_by_key(guid, |(guid, _)| *guid) else { return Ok(false) };
        self.slot(Some((self.outline.first_type_id_slot() + index) as u64)).map(|()| true)
    }
}
