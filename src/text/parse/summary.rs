//! Summary entries (`^0 = ...`): settling what each number stands for, and then parsing them by the grammar.

use hashbrown::HashMap;

use super::findings::{Failure, Parsed};
use super::lexer::{Kind, Token};
use super::outline::Entity;
use super::parser::Parser;
use super::passes::Passes;
use super::symbols::Name;
use crate::ir::summary::{Access, Entry, EntryKind, Summary, Symbol, guid_of_name};
use crate::ir::{GlobalId, GlobalKind, Module, StringId};
use crate::text::summary::{Grammar, Syntax};
use crate::{Error, Escaped};

/// What a `^N` stands for.
#[derive(Clone, Copy)]
enum Referent {
    Module(u64),
    Symbol(Symbol),
    TypeId(u64),
    Other,
}

/// Parses the `^N = ...` entries, which come after all else.
pub(super) fn parse_summary(passes: &mut Passes<'_>) {
    if !passes.outline.summary.is_empty()
        && let Some(summary) = parse_entries(&mut passes.parser(), &passes.outline.summary)
    {
        attach(&mut passes.module, summary);
    }
}

/// A failure goes to the findings. As in LLVM, text with neither symbols nor flags is no summary.
fn parse_entries(parser: &mut Parser<'_, '_>, entities: &[Entity]) -> Option<Summary> {
    let mut tables = Tables::default();
    for entity in entities {
        parser.seek(entity.start);
        let declared = SummaryParser { parser, tables: &mut tables, item_start: 0 }.declare();
        declared.map_err(|failure| parser.symbols.findings().fail(failure)).ok()?;
    }
    let mut summary = Summary::default();
    for entity in entities {
        parser.entity(entity, |parser| {
            SummaryParser { parser, tables: &mut tables, item_start: 0 }.define(&mut summary)
        })?;
    }
    let has_symbols = tables.referents.values().any(|referent| matches!(referent, Referent::Symbol(_)));
    (has_symbols || summary.flags != 0).then_some(summary)
}

/// Gives `module` the summary: as a combined index if there is no module to speak of, and else as its own.
fn attach(module: &mut Module, mut summary: Summary) {
    let has_more_than_index =
        !(module.named_metadata.is_empty() && module.inline_asm.is_empty() && module.target_triple.is_empty());
    let mut warn = |message: &str| module.warnings.push(Error::new(message));
    if module.globals.order.is_empty() && !(has_more_than_index && summary.entries.is_empty()) {
        if has_more_than_index {
            warn("this is a combined index, whose bitcode holds nothing but the summary");
        }
        summary.modules.get_or_insert_default();
        module.summary = Some(summary);
        return;
    }
    let count = summary.entries.len() + summary.type_ids.len();
    let is_defined = |entry: &Entry| matches!(entry.symbol, Symbol::Global(id) if !module.globals[id].is_declaration());
    summary.entries.retain(is_defined);
    if summary.entries.len() < count {
        warn(
            "a module's own summary cannot hold a `typeid`, or the summary of what it does not define; those are dropped",
        );
    }
    (summary.modules, summary.type_ids) = (None, Vec::new());
    for entry in &mut summary.entries {
        entry.module = 0;
        if let EntryKind::Variable { .. } = entry.kind {
            // LLVM keeps a variable's references in the order of their value ids.
            entry.references.sort_by_key(|&(_, symbol)| match symbol {
                Symbol::Global(id) => Some((value_order(&module.globals[id].kind), id)),
                _ => None,
            });
        }
    }
    summary.is_for_full_lto = module.integer_flag(b"ThinLTO") == Some(0);
    module.summary = Some(summary);
}

fn value_order(kind: &GlobalKind) -> u8 {
    match kind {
        GlobalKind::Variable(_) => 0,
        GlobalKind::Function(_) => 1,
        GlobalKind::Alias { .. } => 2,
        GlobalKind::IFunc { .. } => 3,
    }
}

#[derive(Default)]
struct Tables {
    /// Made when the first `guid:` needs it.
    globals_by_guid: Option<HashMap<u64, GlobalId>>,
    referents: HashMap<u64, Referent>,
    module_count: u64,
}

struct SummaryParser<'p, 'a, 'm> {
    parser: &'p mut Parser<'a, 'm>,
    tables: &'p mut Tables,
    /// Where the token after the last opening bracket or comma starts.
    item_start: usize,
}

impl SummaryParser<'_, '_, '_> {
    /// `^N =`
    fn head(&mut self) -> Parsed<u64> {
        let number = self.parser.token.number;
        self.parser.expect(Kind::Summary)?;
        self.parser.expect(Kind::Equals)?;
        self.item_start = self.parser.token.start;
        Ok(number)
    }

    /// Reads as much of an entry as tells what it stands for.
    fn declare(&mut self) -> Parsed {
        let start = self.parser.token.start;
        let number = self.head()?;
        let referent = if self.optional("module", true)? {
            self.tables.module_count += 1;
            Referent::Module(self.tables.module_count - 1)
        } else if self.optional("gv", true)? {
            self.bracket(b'(')?;
            Referent::Symbol(self.symbol_name()?)
        } else if self.optional("typeid", true)? {
            self.bracket(b'(')?;
            Referent::TypeId(guid_of_name(&self.label("name")?.parser.string()?))
        } else {
            Referent::Other
        };
        if self.tables.referents.insert(number, referent).is_some() {
            fail!(start, "^{number} is defined twice");
        }
        Ok(())
    }

    /// `name: "..."` or `guid: N`
    fn symbol_name(&mut self) -> Parsed<Symbol> {
        let module = self.parser.module;
        if self.optional("guid", true)? {
            let guid = self.parser.unsigned(u64::MAX)?;
            let all = || module.globals.iter().map(|(id, _)| (module.guid(id), id)).collect();
            let global = self.tables.globals_by_guid.get_or_insert_with(all).get(&guid);
            return Ok(global.map_or(Symbol::Guid(guid), |&id| Symbol::Global(id)));
        }
        let start = self.label("name")?.parser.token.start;
        let name = Name::Text(self.parser.string()?);
        match self.parser.symbols.globals.get(&name) {
            Some(&id) => Ok(Symbol::Global(id)),
            None => fail!(start, "the summary names `{}`, which the module does not have", Escaped(name.text())),
        }
    }

    fn define(&mut self, summary: &mut Summary) -> Parsed {
        self.head()?;
        if self.optional("module", true)? {
            let mut module = Default::default();
            self.module_entry(&mut module)?;
            summary.modules.get_or_insert_default().push(module);
        } else if self.optional("gv", true)? {
            self.group(|this| this.symbol_entry(summary))?;
        } else if self.optional("typeid", true)? {
            let mut type_id = Default::default();
            self.type_id_entry(&mut type_id)?;
            summary.type_ids.push(type_id);
        } else if self.optional("typeidCompatibleVTable", true)? {
            let mut compatible = Default::default();
            self.compatible_vtables_entry(&mut compatible)?;
            summary.compatible_vtables.push(compatible);
        } else if self.optional("flags", true)? {
            self.wide(&mut summary.flags)?;
        } else if self.optional("blockcount", true)? {
            self.wide(&mut summary.block_count)?;
        } else {
            self.missing("`module:`, `gv:`, `typeid:`, `typeidCompatibleVTable:`, `flags:` or `blockcount:`")?;
        }
        Ok(())
    }

    fn symbol_entry(&mut self, summary: &mut Summary) -> Parsed {
        let (symbol, mut entries) = (self.symbol_name()?, Vec::new());
        self.optional_items("summaries", &mut entries, Self::definition)?;
        for entry in &mut entries {
            entry.symbol = symbol;
            entry.references.sort_by_key(|&(access, _): &(Access, _)| access);
        }
        summary.entries.append(&mut entries);
        if let Symbol::Guid(guid) = symbol {
            summary.guids.push(guid);
        }
        Ok(())
    }

    /// Takes a `^N` that stands for what `pick` accepts.
    fn reference<T>(&mut self, what: &str, pick: fn(Referent) -> Option<T>) -> Parsed<T> {
        let Token { kind, number, start, .. } = self.parser.token;
        if kind != Kind::Summary {
            return self.parser.expected(&format!("a reference to {what}, such as `^0`"));
        }
        self.parser.advance();
        match self.tables.referents.get(&number).map(|&referent| pick(referent)) {
            Some(Some(found)) => Ok(found),
            Some(None) => fail!(start, "^{number} is not {what}"),
            None => fail!(start, "^{number} is not defined"),
        }
    }
}

impl Syntax for SummaryParser<'_, '_, '_> {
    type Error = Failure;

    fn bracket(&mut self, bracket: u8) -> Parsed {
        self.parser.expect(Token::at(&[bracket], 0).kind)?;
        if bracket == b'(' {
            self.item_start = self.parser.token.start;
        }
        Ok(())
    }

    fn comma(&mut self, _: bool) -> Parsed<bool> {
        let found = self.parser.eat(Kind::Comma);
        if found {
            self.item_start = self.parser.token.start;
        }
        Ok(found)
    }

    fn optional(&mut self, label: &str, _: bool) -> Parsed<bool> {
        let mut token = match self.parser.token {
            token if token.start == self.item_start => token,
            Token { kind: Kind::Comma, .. } => self.parser.peek(),
            _ => return Ok(false),
        };
        if !matches!(token.kind, Kind::Label | Kind::Word) || token.text != label.as_bytes() {
            return Ok(false);
        }
        let has_colon = token.kind == Kind::Label;
        token.advance(self.parser.source);
        self.parser.token = token;
        if !has_colon {
            self.parser.expect(Kind::Colon)?;
        }
        Ok(true)
    }

    fn word(&mut self, word: &str, _: bool) -> Parsed<bool> {
        Ok(if word == ")" { self.parser.eat(Kind::CloseParen) } else { self.parser.eat_word(word.trim_end()) })
    }

    fn missing(&mut self, what: &str) -> Parsed {
        self.parser.eat(Kind::Comma);
        self.parser.expected(what)
    }

    fn any_order(&mut self, mut fields: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        while !self.parser.at(Kind::CloseParen) {
            let before = self.parser.token.start;
            fields(self)?;
            if self.parser.token.start == before {
                return self.missing("a field that belongs here, or `)`");
            }
        }
        Ok(())
    }

    fn number(&mut self, number: &mut u64, max: u64) -> Parsed {
        self.parser.unsigned(max).map(|found| *number = found)
    }

    fn signed(&mut self, number: &mut i64) -> Parsed {
        self.parser.signed(i64::MIN, i64::MAX).map(|found| *number = found)
    }

    fn string(&mut self, string: &mut StringId) -> Parsed {
        self.parser.interned_string().map(|found| *string = found)
    }

    fn symbol(&mut self, symbol: &mut Symbol) -> Parsed {
        if !self.parser.eat_word("null") {
            *symbol = self
                .reference("a `gv`", |found| if let Referent::Symbol(symbol) = found { Some(symbol) } else { None })?;
        }
        Ok(())
    }

    fn module(&mut self, index: &mut u64) -> Parsed {
        *index =
            self.reference("a `module`", |found| if let Referent::Module(index) = found { Some(index) } else { None })?;
        Ok(())
    }

    fn type_id_reference(&mut self, guid: &mut u64) -> Parsed<bool> {
        let found = self.parser.at(Kind::Summary);
        if found {
            *guid = self
                .reference("a `typeid`", |found| if let Referent::TypeId(guid) = found { Some(guid) } else { None })?;
        }
        Ok(found)
    }
}
