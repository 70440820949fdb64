//! What a linker tells the optimizer about each symbol of each module, worked out from the symbol table.

use bitweld_ir::demangle::Demangled;
use bitweld_ir::ir::{Arch, Linkage, StringId, Strings, Triple, Visibility};
use bitweld_ir::{Error, Escaped, Result, symbols};
use glob::Pattern;
use hashbrown::{HashMap, HashSet};

use super::object::{Binding, Kind, ModuleFacts, Object, Symbol, Traits};
use super::symbol_table::{Entry, State, SymbolTable};
use super::{LtoOptions, OutputKind, libcalls, version_script};
use crate::messages::{defining_line, duplicate_symbol, place};
use crate::report::Report;
use crate::session::Session;

bitflags::bitflags! {
    /// The letters of `resolution.txt`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Verdict: u8 {
        /// This is the copy that the link uses.
        const PREVAILING = 1;
        /// Nothing can take its place when the program is loaded.
        const FINAL = 1 << 1;
        /// Something outside the merged module may use it.
        const VISIBLE = 1 << 2;
        /// The linker gives its name another meaning, as `--wrap` does.
        const REDEFINED = 1 << 3;
    }
}

/// A module that takes part in the link.
pub(super) struct ResolvedModule {
    pub facts: ModuleFacts,
    pub has_summary: bool,
    pub symbols: Vec<(Symbol, Verdict)>,
}

impl ResolvedModule {
    pub fn new(object: Object, verdicts: Vec<Verdict>) -> Option<Self> {
        let Kind::Module(facts) = object.kind else { return None };
        let symbols = object.symbols.into_iter().zip(verdicts).collect();
        Some(ResolvedModule { has_summary: facts.references.is_some(), facts: *facts, symbols })
    }
}

#[derive(Default)]
pub(super) struct Outcome {
    pub modules: Vec<ResolvedModule>,
    /// The symbols that something refers to strongly, and that no input defines.
    pub undefined: HashSet<StringId>,
    /// Why each [`Verdict::VISIBLE`] symbol is, if the link is to be explained.
    pub reasons: HashMap<StringId, &'static str>,
    pub warnings: Vec<Error>,
}

pub(super) fn decide(
    objects: Vec<Object>,
    options: &LtoOptions<'_>,
    session: &Session<'_>,
    mut report: Option<&mut Report>,
) -> Result<Outcome, Vec<Error>> {
    let mut judge = Judge::new(&objects, options, &session.strings)?;
    let mut outcome = Outcome::default();
    judge.resolve(&mut outcome.warnings);
    if !options.allow_multiple_definition && !judge.table.duplicates.is_empty() {
        return Err(duplicate_errors(&judge.table, &objects, &session.strings));
    }
    check_architectures(judge.table.loaded.iter().map(|&index| &objects[index]))?;
    let mut is_handed_over = HashSet::new();
    let mut verdicts = Vec::new();
    for &index in judge.table.loaded.iter().filter(|&&index| objects[index].module().is_some()) {
        let judge_symbol = |symbol: &Symbol| {
            let (mut verdict, reason) = judge.verdict(index, symbol);
            // lld forgets a definition once it has passed it to the optimizer.
            if is_handed_over.contains(&symbol.name) && !judge.is_nvptx {
                verdict.remove(Verdict::FINAL);
            }
            is_handed_over.extend(verdict.contains(Verdict::PREVAILING).then_some(symbol.name));
            outcome.reasons.extend(reason.filter(|_| report.is_some()).map(|reason| (symbol.name, reason)));
            verdict
        };
        verdicts.push((index, objects[index].symbols.iter().map(judge_symbol).collect::<Vec<_>>()));
    }
    let is_undefined =
        |entry: &&Entry| entry.state == State::Undefined { is_weak: false } && !judge.is_provided(entry.name);
    outcome.undefined = judge.table.entries.iter().filter(is_undefined).map(|entry| entry.name).collect();
    report.iter_mut().for_each(|report| note_others(report, &judge.table, &objects));
    if verdicts.is_empty() {
        return Err(Error::new("no input that takes part in the link has bitcode; compile with -flto").into());
    }
    let mut objects: Vec<_> = objects.into_iter().map(Some).collect();
    let resolved = |(index, verdicts): (usize, _)| ResolvedModule::new(objects[index].take()?, verdicts);
    outcome.modules = verdicts.into_iter().filter_map(resolved).collect();
    Ok(outcome)
}

struct Judge<'a> {
    objects: &'a [Object],
    options: &'a LtoOptions<'a>,
    strings: &'a Strings,
    table: SymbolTable<'a>,
    exported: Vec<Pattern>,
    /// The symbols that the command line keeps, with the reason.
    kept: HashMap<StringId, &'static str>,
    redefined: HashSet<StringId>,
    /// The sections that a `__start_` or `__stop_` symbol marks.
    marked_sections: HashSet<StringId>,
    /// NVIDIA's linker exports all that is not hidden, and knows no interposition.
    is_nvptx: bool,
}

impl<'a> Judge<'a> {
    fn new(objects: &'a [Object], options: &'a LtoOptions<'a>, strings: &'a Strings) -> Result<Self> {
        let pattern = |text: &String| {
            version_script::glob(text).ok_or_else(|| Error::new(format!("'{text}' is no valid pattern")))
        };
        Ok(Judge {
            objects,
            options,
            strings,
            table: SymbolTable::new(objects),
            exported: options.export_dynamic_symbols.iter().map(pattern).collect::<Result<_>>()?,
            kept: HashMap::new(),
            redefined: HashSet::new(),
            marked_sections: HashSet::new(),
            is_nvptx: triple_of(objects).arch() == Arch::Nvptx,
        })
    }

    fn resolve(&mut self, warnings: &mut Vec<Error>) {
        for name in &self.options.undefined {
            self.keep(self.strings.intern(name), "-u names it");
        }
        (0..self.objects.len()).for_each(|object| self.table.add(object));
        warnings.extend(self.keep_entry());
        for name in [b"_init", b"_fini"].into_iter().filter_map(|name| self.strings.find(name)) {
            self.kept.entry(name).or_insert("the loader calls it");
        }
        for name in libcalls::of_target(triple_of(self.objects)).filter_map(|name| self.strings.find(name)) {
            if let Some(Entry { state: State::Lazy(object), .. }) = self.table.get(name)
                && self.objects[*object].module().is_some()
            {
                self.table.require(name);
            }
        }
        self.options.wrap.iter().for_each(|name| self.wrap(name));
        let marked =
            self.table.entries.iter().filter_map(|entry| self.strings.find(marked_section(&self.strings[entry.name])?));
        self.marked_sections = marked.filter(|section| !section.is_empty()).collect();
    }

    fn keep(&mut self, name: StringId, reason: &'static str) {
        self.table.require(name);
        self.kept.insert(name, reason);
    }

    /// Keeps the entry point, and gives a warning if one is needed and there is none.
    fn keep_entry(&mut self) -> Option<Error> {
        let needs_one = self.options.output_kind == OutputKind::Executable && !triple_of(self.objects).is_gpu();
        let candidates: &[&[u8]] = match &self.options.entry {
            Some(name) => &[name],
            None if needs_one && triple_of(self.objects).is_darwin() => &[b"_main"],
            None if needs_one => &[b"_start", b"main"],
            None => &[b"_start"],
        };
        for name in candidates.iter().filter_map(|name| self.strings.find(name)) {
            if self.table.get(name).is_some_and(|entry| !matches!(entry.state, State::Undefined { .. })) {
                self.keep(name, "it is the entry point");
                return None;
            }
        }
        let name = Demangled(candidates[candidates.len() - 1]);
        let warning = format!(
            "no input defines the entry point '{name}', and a program keeps only what that uses; see -e and -shared"
        );
        (needs_one || self.options.entry.is_some()).then(|| Error::new(warning))
    }

    /// Once the result is compiled, the linker makes `name` mean `__wrap_name`, and `__real_name` mean `name`.
    fn wrap(&mut self, name: &[u8]) {
        let [plain, wrapper, real] =
            [&b""[..], b"__wrap_", b"__real_"].map(|prefix| self.strings.intern(&[prefix, name].concat()));
        if self.table.get(plain).is_none() {
            return;
        }
        self.table.require(wrapper);
        if self.table.get(real).is_some() {
            self.table.require(plain);
        }
        self.redefined.extend([plain, real]);
        for (old, new) in [(plain, wrapper), (real, plain)] {
            if self.table.get(old).is_some_and(|entry| entry.is_referenced || entry.definer().is_some()) {
                self.kept.insert(new, "--wrap refers to it");
            }
        }
    }

    /// Whether the linker itself defines a symbol that no input does.
    fn is_provided(&self, name: StringId) -> bool {
        let text = &self.strings[name];
        let is_array_bound =
            text.starts_with(b"__") && (text.ends_with(b"_array_start") || text.ends_with(b"_array_end"));
        self.redefined.contains(&name)
            || marked_section(text).is_some()
            || is_array_bound
            || reserved_visibility(text).is_some()
            || matches!(text, b"_DYNAMIC" | b"_TLS_MODULE_BASE_")
    }

    fn verdict(&self, object: usize, symbol: &Symbol) -> (Verdict, Option<&'static str>) {
        let Some(entry) = self.table.get(symbol.key) else { return (Verdict::empty(), None) };
        let prevails = symbol.binding != Binding::Undefined && entry.definer() == Some(object);
        let is_reserved =
            entry.definer().is_none() && self.options.output_kind != OutputKind::Relocatable && !self.is_nvptx;
        let reserved = is_reserved.then(|| reserved_visibility(&self.strings[entry.name])).flatten();
        let is_closed = self.options.output_kind == OutputKind::Executable
            || entry.visibility != Visibility::Default
            || reserved == Some(Visibility::Hidden);
        let is_defined = matches!(entry.state, State::Defined { .. }) || reserved.is_some();
        let reason = match self.kept.get(&symbol.key) {
            Some(&reason) => Some(reason),
            None if self.options.output_kind == OutputKind::Relocatable => Some("a later link may use it"),
            None if reserved.is_some() && &self.strings[entry.name] != b"_GLOBAL_OFFSET_TABLE_" => {
                Some("the linker defines it")
            }
            None if entry.is_in_native_object => Some("a native object refers to it"),
            None if self.marked_sections.contains(&symbol.section) => Some("__start_ or __stop_ marks its section"),
            None if prevails && symbol.traits.contains(Traits::KERNEL) => Some("it is a kernel"),
            None => (prevails && self.is_exported(entry)).then_some("it is exported"),
        };
        let mut verdict = Verdict::empty();
        verdict.set(Verdict::PREVAILING, prevails);
        verdict.set(Verdict::FINAL, self.is_nvptx || (is_closed && is_defined));
        verdict.set(Verdict::VISIBLE, reason.is_some());
        verdict.set(Verdict::REDEFINED, self.redefined.contains(&symbol.name));
        (verdict, reason)
    }

    fn is_exported(&self, entry: &Entry) -> bool {
        let name = &self.strings[entry.name];
        let exports_all =
            self.options.output_kind == OutputKind::Shared || self.options.export_dynamic || self.is_nvptx;
        let is_named = || self.exported.iter().any(|pattern| pattern.matches(&String::from_utf8_lossy(name)));
        entry.visibility != Visibility::Hidden
            && (entry.is_in_shared_library || (exports_all && !entry.is_omittable) || is_named())
            && !self.options.version_script.is_local(name)
    }
}

/// Refuses modules for different kinds of processor, whose code would all be compiled for the first.
fn check_architectures<'a>(objects: impl Iterator<Item = &'a Object>) -> Result<()> {
    let triples = objects.filter_map(|object| Some((&object.name, Triple(&object.module()?.triple))));
    let mut stated = triples.filter(|(_, triple)| !triple.0.is_empty());
    let Some((first, expected)) = stated.next() else { return Ok(()) };
    let Some((other, found)) = stated.find(|(_, triple)| triple.arch() != expected.arch()) else { return Ok(()) };
    let [first, expected, found] = [first.as_bytes(), expected.0, found.0].map(Escaped);
    Err(Error::new(format!("it is for {found}, and cannot be linked with {first}, which is for {expected}"))
        .in_file(other))
}

/// The visibility of a symbol that a linker defines before it optimizes, unless an input does.
fn reserved_visibility(name: &[u8]) -> Option<Visibility> {
    match name {
        b"_GLOBAL_OFFSET_TABLE_" | b"__dso_handle" | b"__ehdr_start" | b"__executable_start" => {
            Some(Visibility::Hidden)
        }
        b"__bss_start" | b"end" | b"_end" | b"etext" | b"_etext" | b"edata" | b"_edata" => Some(Visibility::Default),
        _ => None,
    }
}

fn triple_of(objects: &[Object]) -> Triple<'_> {
    Triple(objects.iter().find_map(Object::module).map_or(&[], |module| &module.triple))
}

fn marked_section(symbol: &[u8]) -> Option<&[u8]> {
    symbol.strip_prefix(b"__start_").or_else(|| symbol.strip_prefix(b"__stop_"))
}

/// Tells the report of the definitions that the merge never sees.
fn note_others(report: &mut Report, table: &SymbolTable<'_>, objects: &[Object]) {
    for (index, object) in objects.iter().enumerate() {
        let definitions = object.symbols.iter().filter(|symbol| symbol.binding != Binding::Undefined);
        let describe = |symbol: &Symbol| {
            let entry =
                table.get(symbol.name).filter(|entry| entry.is_referenced || matches!(object.kind, Kind::Native))?;
            let linkage = if symbol.traits.contains(Traits::WEAK) { Linkage::Weak } else { Linkage::External };
            Some((symbol.name, linkage, entry.definer() == Some(index) || entry.state == State::Shared))
        };
        if !table.is_loaded(index) {
            report.note_member(&object.name, definitions.map(|symbol| symbol.name));
        } else if object.module().is_none() {
            report.note_native(&object.name, definitions.filter_map(describe));
        }
    }
}

fn duplicate_errors(table: &SymbolTable<'_>, objects: &[Object], strings: &Strings) -> Vec<Error> {
    let (mut order, mut definers) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    let mut names_by_object = HashMap::<_, HashSet<_>>::new();
    for &(name, object) in &table.duplicates {
        let is_first = !definers.contains_key(&name);
        order.extend(is_first.then_some(name));
        for object in table.get(name).and_then(Entry::definer).filter(|_| is_first).into_iter().chain([object]) {
            definers.entry(name).or_default().push(object);
            names_by_object.entry(object).or_default().insert(name);
        }
    }
    let mut lines = HashMap::new();
    for (object, names) in names_by_object {
        let found = source_lines(&objects[object], &names, strings).unwrap_or_default();
        lines.extend(found.into_iter().map(|(name, line)| ((object, name), line)));
    }
    let error = |name| {
        let places = definers[&name].iter().map(|&object| place(&objects[object].name, lines.remove(&(object, name))));
        duplicate_symbol(&strings[name], places)
    };
    order.into_iter().map(error).collect()
}

/// Where the source of a module defines these symbols, as far as its debug info can be read and tells.
fn source_lines(object: &Object, names: &HashSet<StringId>, strings: &Strings) -> Option<Vec<(StringId, String)>> {
    let mut module = object.module()?.source.clone().read_lazily_with(strings.clone()).ok()?;
    let wanted = symbols::symbols(&module).into_iter().filter(|symbol| names.contains(&symbol.name));
    let (names, ids): (Vec<_>, Vec<_>) = wanted.filter_map(|symbol| Some((symbol.name, symbol.global?))).unzip();
    module.materialize(&ids).ok()?;
    Some(names.into_iter().zip(ids).filter_map(|(name, id)| Some((name, defining_line(&module, id)?))).collect())
}
