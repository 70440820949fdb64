//! The merge that `link` and `lto` share.
//!
//! A policy decides the [`Fate`] of each definition of a [`Unit`]. [`Merger::add`] then follows references from what
//! is kept, decoding bodies as it goes (`plan`), gives each global its place (`place`), and moves it there with its
//! ids translated through plain vectors (`values`, `nodes`). Inputs and result share one table of strings, so names
//! are never translated or hashed again.

mod appending;
mod comdats;
mod flags;
mod nodes;
mod odr;
mod place;
mod plan;
mod structs;
mod target;
mod unit;
mod values;

use bitweld_ir::ir::metadata::{Metadata, ModuleFlag, NamedMetadata};
use bitweld_ir::ir::{ComdatId, Global, GlobalId, LlvmVersion, Module, StringId, Strings};
use bitweld_ir::{Error, Result};
use hashbrown::{HashMap, HashSet};

use crate::by_name::ByName;
use crate::liveness::Liveness;
use crate::rewrite;
pub(crate) use place::private_copy;
pub(crate) use plan::{Fate, Resolution};
pub(crate) use unit::{Footprint, Unit};
pub(crate) use values::{cast_pointer, rebuild_constant};

/// A module that takes part in the link, by the order in which they were admitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InputId(pub u32);

/// What the merge knows about a global of the result.
#[derive(Clone, Copy)]
pub(crate) struct Record {
    /// Where its definition, or else its first declaration, came from.
    pub origin: InputId,
    /// Its comdat, or for an alias that of its object.
    pub comdat: Option<ComdatId>,
    /// Whether `llvm.used` lists it.
    pub is_used: bool,
    /// Whether a `blockaddress` points into its body.
    has_block_addresses: bool,
    /// Orders the result: definitions stand in the order of their inputs.
    rank: u32,
}

/// The result so far.
pub(crate) struct Merger {
    pub module: Module,
    /// By global.
    pub records: Vec<Record>,
    /// By input.
    pub input_names: Vec<String>,
    /// The problems so far. Merging goes on after one, so that a single run reports them all.
    pub errors: Vec<Error>,
    /// The globals that are not local. Until [`Self::finish`], local ones may have any name.
    symbols: ByName<GlobalId>,
    next_rank: u32,
    /// Globals that gave way to one that could not take their place, with that one.
    superseded: Vec<(GlobalId, GlobalId)>,
    comdats: comdats::Comdats,
    structs: structs::Structs,
    odr: odr::Odr,
    arrays: appending::Arrays,
    flags: flags::Flags,
    target: target::Target,
    named_positions: HashMap<StringId, usize>,
    named_operands: HashSet<(StringId, Metadata)>,
    attachment_kinds: HashSet<StringId>,
}

/// The merged module, and where its globals came from.
pub(crate) struct Merged {
    pub module: Module,
    /// By global.
    pub records: Vec<Record>,
    /// By input.
    pub input_names: Vec<String>,
}

impl Merger {
    /// Starts an empty result called `name`. All inputs have to be read into `strings`.
    pub fn new(name: &str, strings: Strings, merges_odr_types: bool) -> Self {
        Merger {
            module: Module { name: name.into(), source_filename: name.into(), ..Module::with_strings(strings) },
            records: Vec::new(),
            input_names: Vec::new(),
            errors: Vec::new(),
            symbols: ByName::default(),
            next_rank: 0,
            superseded: Vec::new(),
            comdats: comdats::Comdats::default(),
            structs: structs::Structs::default(),
            odr: odr::Odr::new(merges_odr_types),
            arrays: appending::Arrays::default(),
            flags: flags::Flags::default(),
            target: target::Target::default(),
            named_positions: HashMap::new(),
            named_operands: HashSet::new(),
            attachment_kinds: HashSet::new(),
        }
    }

    /// The global that other inputs mean by `name`.
    #[inline]
    pub fn symbol(&self, name: StringId) -> Option<GlobalId> {
        self.symbols.get(name)
    }

    /// The global that `global`, of an input, is linked against.
    #[inline]
    pub fn counterpart(&self, global: &Global) -> Option<GlobalId> {
        self.symbol(global.name).filter(|_| !global.linkage.is_local())
    }

    /// Hides the symbol `name` from later inputs, if it is `id`.
    pub fn forget_symbol(&mut self, name: StringId, id: GlobalId) {
        if self.symbols.get(name) == Some(id) {
            self.symbols.remove(name);
        }
    }

    /// The name of the input that a global came from.
    pub fn origin_name(&self, id: GlobalId) -> &str {
        &self.input_names[self.records[id.index()].origin.0 as usize]
    }

    /// Makes `unit` an input, unless it is one, and takes in its target and its assembly.
    pub fn admit(&mut self, unit: &mut Unit) -> InputId {
        debug_assert!(unit.module.strings.is_shared_with(&self.module.strings));
        *unit.input.get_or_insert_with(|| {
            self.input_names.push(unit.module.name.clone());
            self.module.warnings.append(&mut unit.module.warnings);
            // An input that does not say who made it may need all that the current LLVM has.
            let release = unit.module.release().unwrap_or(match unit.module.materializer {
                Some(_) if unit.module.producer.is_none() => LlvmVersion::OLDEST_READ,
                _ => LlvmVersion::CURRENT,
            });
            if Some(release) > self.module.producer.as_deref().and_then(LlvmVersion::of_producer) {
                self.module.producer = Some(format!("LLVM{}", release.0).into());
            }
            self.target.merge(&unit.module, &mut self.module);
            InputId(self.input_names.len() as u32 - 1)
        })
    }

    /// Merges what `resolution` keeps of `unit`, and returns the new definitions. More of the unit may be added later.
    pub fn add(&mut self, unit: &mut Unit, resolution: &Resolution) -> Result<Vec<GlobalId>> {
        let input = self.admit(unit);
        let plan = self.plan(unit, resolution)?;
        self.structs.translate_types(&unit.module, &self.module, &mut unit.map.types);
        let placements = self.place(unit, input, plan);
        self.translate_values(unit);
        let named = std::mem::take(&mut unit.module.named_metadata);
        self.translate_nodes(unit, &placements, &named);
        let defined = self.fill(unit, placements);
        named.into_iter().for_each(|list| self.merge_named_metadata(unit, input, list));
        let kinds = unit.module.custom_attachment_kinds.iter().filter(|&&kind| self.attachment_kinds.insert(kind));
        self.module.custom_attachment_kinds.extend(kinds);
        self.module.check_size().map(|()| defined)
    }

    fn merge_named_metadata(&mut self, unit: &mut Unit, input: InputId, list: NamedMetadata) {
        let lists = &mut self.module.named_metadata;
        let position = *self.named_positions.entry(list.name).or_insert_with(|| {
            lists.push(NamedMetadata { name: list.name, operands: Vec::new() });
            lists.len() - 1
        });
        let operands: Vec<_> = list.operands.iter().map(|&operand| unit.map.metadata(operand)).collect();
        unit.listed_nodes.extend(&operands);
        if &self.module.strings[list.name] == ModuleFlag::LIST {
            return self.merge_flags(input, &operands);
        }
        let new = operands.into_iter().filter(|&operand| self.named_operands.insert((list.name, operand)));
        self.module.named_metadata[position].operands.extend(new);
    }

    /// Completes the result, unless there were errors.
    pub fn finish(mut self) -> Result<Merged, Vec<Error>> {
        self.errors.extend(self.flags.finish(&mut self.module, &self.input_names));
        if !self.errors.is_empty() {
            return Err(self.errors);
        }
        self.arrays.finish(&mut self.module);
        self.redirect_superseded();
        self.module.globals.order.sort_unstable_by_key(|id| self.records[id.index()].rank);
        if !self.comdats.orphans.is_empty() {
            let orphans = &self.comdats.orphans;
            let roots = self.module.globals.order.iter().filter(|id| !orphans.contains(*id));
            Liveness::new(&self.module, roots.copied()).remove_dead(&mut self.module);
        }
        self.name_locals();
        self.comdats.name_private(&mut self.module);
        self.module.check_size().map_err(|error| vec![error])?;
        Ok(Merged { module: self.module, records: self.records, input_names: self.input_names })
    }

    fn redirect_superseded(&mut self) {
        if self.superseded.is_empty() {
            return;
        }
        let mut heirs = HashMap::new();
        // An heir may be superseded in its turn, which is always later.
        for &(old, new) in self.superseded.iter().rev() {
            heirs.insert(old, heirs.get(&new).copied().unwrap_or(new));
        }
        self.module.globals.retain(|id, _| !heirs.contains_key(&id));
        rewrite::replace_globals(&mut self.module, |id| Some(heirs.get(&id).copied().unwrap_or(id)));
    }

    /// Gives a suffix to each local whose name a symbol or an earlier local has.
    fn name_locals(&mut self) {
        let Module { globals, strings, .. } = &mut self.module;
        let is_named_local = |global: &Global| global.linkage.is_local() && !global.name.is_empty();
        let clashing: Vec<_> = globals
            .iter()
            .filter(|(id, global)| is_named_local(global) && !self.symbols.insert_new(global.name, *id))
            .map(|(id, _)| id)
            .collect();
        let mut suffix = 0;
        for id in clashing {
            let name = globals[id].name;
            globals[id].name = with_suffix(strings, name, &mut suffix, |name| self.symbols.insert_new(name, id));
        }
    }
}

/// `name.N` for the first number after `last` that `claim` accepts.
fn with_suffix(
    strings: &Strings,
    name: StringId,
    last: &mut usize,
    mut claim: impl FnMut(StringId) -> bool,
) -> StringId {
    loop {
        *last += 1;
        let candidate = strings.intern(&[&strings[name], format!(".{last}").as_bytes()].concat());
        if claim(candidate) {
            return candidate;
        }
    }
}
