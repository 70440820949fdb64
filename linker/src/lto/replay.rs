//! `resolution.txt`: each module's name on a line, and then `-r=MODULE,SYMBOL,LETTERS` for each of its symbols.

use std::collections::VecDeque;
use std::path::PathBuf;

use bitweld_ir::demangle::Demangled;
use bitweld_ir::input::{Input, path_from_bytes};
use bitweld_ir::ir::Strings;
use bitweld_ir::{Error, Escaped, Place, Result};
use hashbrown::{HashMap, HashSet};

use super::object::{Object, Symbol};
use super::verdict::{Outcome, ResolvedModule, Verdict};
use crate::session::Session;

const LETTERS: [(Verdict, u8); 4] =
    [(Verdict::PREVAILING, b'p'), (Verdict::FINAL, b'l'), (Verdict::VISIBLE, b'x'), (Verdict::REDEFINED, b'r')];

pub(super) fn describe(modules: &[ResolvedModule], strings: &Strings) -> Vec<u8> {
    let mut text = Vec::new();
    for module in modules {
        let label = module.facts.label.as_bytes();
        text.extend([label, b"\n"].concat());
        for (symbol, verdict) in &module.symbols {
            text.extend([b"-r=", label, b",", &strings[symbol.name], b","].concat());
            text.extend(
                LETTERS.iter().filter(|(flag, _)| verdict.contains(*flag)).map(|(_, letter)| letter).chain(b"\n"),
            );
        }
    }
    text
}

/// A linker's decisions, as it saved them.
#[derive(Clone, Debug)]
pub struct Resolutions {
    file: String,
    modules: Vec<Listed>,
}

#[derive(Clone, Debug)]
struct Listed {
    label: Vec<u8>,
    /// A name stands twice if both the IR and its assembly have it.
    verdicts: HashMap<Vec<u8>, VecDeque<Verdict>>,
}

impl Resolutions {
    /// Reads a `resolution.txt`.
    pub fn parse(file: &Input) -> Result<Self> {
        let (mut modules, mut offset) = (Vec::<Listed>::new(), 0);
        for raw in file.bytes.split_inclusive(|&byte| byte == b'\n') {
            let start = offset;
            offset += raw.len();
            let fail = |problem: &str| Error::new(problem).at(Place::in_text(&file.bytes, start)).in_file(&file.name);
            let line = raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(raw).trim_ascii_end();
            let Some(fields) = line.strip_prefix(b"-r=") else {
                modules.extend((!line.is_empty()).then(|| Listed { label: line.to_vec(), verdicts: HashMap::new() }));
                continue;
            };
            let module = modules.last_mut().ok_or_else(|| fail("expected the name of a module"))?;
            let rest = fields.strip_prefix(&module.label[..]).and_then(|rest| rest.strip_prefix(b","));
            let split = rest.and_then(|rest| Some(rest.split_at(rest.iter().rposition(|&byte| byte == b',')?)));
            let (name, letters) =
                split.ok_or_else(|| fail("expected -r=MODULE,SYMBOL,LETTERS for the module above"))?;
            let flag = |letter: &u8| LETTERS.iter().find(|row| row.1 == *letter).map(|row| row.0);
            let verdict: Option<Verdict> = letters[1..].iter().map(flag).collect();
            let verdict = verdict.ok_or_else(|| fail("the letters can be p, l, x and r"))?;
            module.verdicts.entry(name.to_vec()).or_default().push_back(verdict);
        }
        Ok(Resolutions { file: file.name.clone(), modules })
    }

    /// The files that the modules are in, each once.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut seen = HashSet::new();
        let paths = self.modules.iter().map(|module| {
            let whole = path_from_bytes(&module.label);
            let opening = (0..module.label.len()).filter(|&at| module.label[at] == b'(');
            let archive = opening.map(|at| path_from_bytes(&module.label[..at])).find(|path| path.is_file());
            archive.filter(|_| !whole.is_file()).unwrap_or(whole)
        });
        paths.filter(|path| seen.insert(path.clone())).collect()
    }

    pub(super) fn replay(&self, objects: Vec<Object>, session: &Session<'_>) -> Result<Outcome, Vec<Error>> {
        let (mut outcome, mut errors) = (Outcome::default(), Vec::new());
        let mut by_label = HashMap::<_, VecDeque<_>>::new();
        for object in objects {
            let Some(label) = object.module().map(|module| module.label.clone().into_bytes()) else { continue };
            by_label.entry(label).or_default().push_back(object);
        }
        let fail = |problem: String| Error::new(problem).in_file(&self.file);
        for Listed { label, mut verdicts } in self.modules.iter().cloned() {
            let Some(object) = by_label.get_mut(&label).and_then(VecDeque::pop_front) else {
                errors.push(fail(format!("it lists {}, which is not among the inputs", Escaped(&label))));
                continue;
            };
            let verdict_of = |symbol: &Symbol| {
                let name = &session.strings[symbol.name];
                verdicts.get_mut(name).and_then(VecDeque::pop_front).unwrap_or_else(|| {
                    errors.push(fail(format!("it has no line for '{}' of {}", Demangled(name), Escaped(&label))));
                    Verdict::empty()
                })
            };
            let found = object.symbols.iter().map(verdict_of).collect();
            if let Some(name) = verdicts.iter().filter(|(_, left)| !left.is_empty()).map(|(name, _)| name).min() {
                errors.push(fail(format!("{} has no symbol '{}'", Escaped(&label), Demangled(name))));
            }
            outcome.modules.extend(ResolvedModule::new(object, found));
        }
        let unlisted =
            by_label.into_values().flatten().filter(|object| !object.is_lazy).map(|object| object.name).min();
        errors.extend(unlisted.map(|name| fail(format!("it does not list {}", Escaped(name.as_bytes())))));
        if errors.is_empty() { Ok(outcome) } else { Err(errors) }
    }
}
