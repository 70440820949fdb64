//! Symbol resolution by the rules of ELF linkers. A member of an archive is extracted wherever the archive stands.

use bitweld_ir::ir::{StringId, Visibility};

use super::object::{Binding, Kind, Object, Symbol, Traits};
use crate::by_name::ByName;

/// The best that is known of a symbol. The numbers are those of objects.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Unknown,
    Undefined {
        is_weak: bool,
    },
    /// A member that has not been extracted defines it.
    Lazy(usize),
    Shared,
    Common {
        object: usize,
        size: u64,
    },
    Defined {
        object: usize,
        is_weak: bool,
    },
}

#[derive(Clone)]
pub(super) struct Entry {
    pub name: StringId,
    pub state: State,
    /// The narrowest that any object gives it.
    pub visibility: Visibility,
    pub is_referenced: bool,
    pub is_in_native_object: bool,
    pub is_in_shared_library: bool,
    /// Whether every definition is [`Traits::OMITTABLE`].
    pub is_omittable: bool,
}

impl Entry {
    /// The object whose definition prevails.
    pub fn definer(&self) -> Option<usize> {
        match self.state {
            State::Common { object, .. } | State::Defined { object, .. } => Some(object),
            _ => None,
        }
    }
}

pub(super) struct SymbolTable<'a> {
    objects: &'a [Object],
    pub entries: Vec<Entry>,
    positions: ByName<usize>,
    comdat_owners: ByName<usize>,
    is_loaded: Vec<bool>,
    /// The objects that take part, in the order that they came to.
    pub loaded: Vec<usize>,
    /// Each further strong definition of a symbol, with its object.
    pub duplicates: Vec<(StringId, usize)>,
    /// The loaded objects whose references are yet to be followed, each with its next symbol.
    unfollowed: Vec<(usize, usize)>,
}

impl<'a> SymbolTable<'a> {
    pub fn new(objects: &'a [Object]) -> Self {
        SymbolTable {
            objects,
            entries: Vec::new(),
            positions: ByName::default(),
            comdat_owners: ByName::default(),
            is_loaded: vec![false; objects.len()],
            loaded: Vec::new(),
            duplicates: Vec::new(),
            unfollowed: Vec::new(),
        }
    }

    pub fn get(&self, name: StringId) -> Option<&Entry> {
        self.positions.get(name).map(|position| &self.entries[position])
    }

    fn entry(&mut self, name: StringId) -> &mut Entry {
        if self.positions.insert_new(name, self.entries.len()) {
            self.entries.push(Entry {
                name,
                state: State::Unknown,
                visibility: Visibility::Default,
                is_referenced: false,
                is_in_native_object: false,
                is_in_shared_library: false,
                is_omittable: true,
            });
        }
        let position = self.positions.get(name).unwrap_or_default();
        &mut self.entries[position]
    }

    pub fn is_loaded(&self, object: usize) -> bool {
        self.is_loaded[object]
    }

    /// Takes the next object of the command line.
    pub fn add(&mut self, object: usize) {
        let is_needed = self.objects[object].is_lazy && self.offer(object);
        if is_needed || !self.objects[object].is_lazy {
            self.load(object);
            self.follow_references();
        }
    }

    /// Refers to a symbol from the command line.
    pub fn require(&mut self, name: StringId) {
        self.refer(name, false);
        self.follow_references();
    }

    /// Notes what a member defines, and says whether any of it is needed.
    fn offer(&mut self, object: usize) -> bool {
        for symbol in self.objects[object].symbols.iter().filter(|symbol| symbol.binding != Binding::Undefined) {
            let entry = self.entry(symbol.key);
            match entry.state {
                State::Undefined { is_weak: false } => return true,
                State::Unknown | State::Undefined { is_weak: true } => entry.state = State::Lazy(object),
                _ => {}
            }
        }
        false
    }

    /// Whether `symbol` is a definition that counts, which one in a comdat that an earlier object has does not.
    fn defines(&self, object: usize, symbol: &Symbol) -> bool {
        let owner = |comdat: u32| self.comdat_owners.get(self.objects[object].comdats[comdat as usize]);
        symbol.binding != Binding::Undefined && symbol.comdat.is_none_or(|comdat| owner(comdat) == Some(object))
    }

    fn load(&mut self, object: usize) {
        self.is_loaded[object] = true;
        self.loaded.push(object);
        self.unfollowed.push((object, 0));
        let Object { symbols, comdats, kind, .. } = &self.objects[object];
        for comdat in symbols.iter().filter_map(|symbol| symbol.comdat) {
            self.comdat_owners.insert_new(comdats[comdat as usize], object);
        }
        for symbol in symbols {
            let defines = self.defines(object, symbol);
            let entry = self.entry(symbol.key);
            if let Kind::SharedLibrary = kind {
                entry.is_in_shared_library = true;
                if defines && entry.definer().is_none() && entry.visibility == Visibility::Default {
                    entry.state = State::Shared;
                }
                continue;
            }
            entry.is_in_native_object |= matches!(kind, Kind::Native);
            // An explicit instantiation has to be exported, even if its comdat loses to an implicit one.
            entry.is_omittable &= symbol.binding == Binding::Undefined || symbol.traits.contains(Traits::OMITTABLE);
            if symbol.visibility != Visibility::Default && entry.visibility != Visibility::Hidden {
                entry.visibility = symbol.visibility;
            }
            if defines && !define(entry, object, symbol) {
                self.duplicates.push((symbol.key, object));
            }
        }
    }

    /// Goes depth first, as linkers do, which decides the order of the members and so of their constructors.
    fn follow_references(&mut self) {
        while let Some((object, position)) = self.unfollowed.pop() {
            let Some(symbol) = self.objects[object].symbols.get(position) else { continue };
            self.unfollowed.push((object, position + 1));
            if !self.defines(object, symbol) {
                self.entry(symbol.key).is_referenced = true;
                self.refer(symbol.key, symbol.traits.contains(Traits::WEAK));
            }
        }
    }

    fn refer(&mut self, name: StringId, is_weak: bool) {
        match (self.entry(name).state, is_weak) {
            (State::Lazy(object), false) if !self.is_loaded[object] => {
                self.entry(name).state = State::Undefined { is_weak };
                self.load(object);
            }
            (State::Unknown, _) | (State::Undefined { .. } | State::Lazy(_), false) => {
                self.entry(name).state = State::Undefined { is_weak };
            }
            _ => {}
        }
    }
}

/// Weighs a definition against the best so far. It fails if both are strong.
fn define(entry: &mut Entry, object: usize, symbol: &Symbol) -> bool {
    let is_weak = symbol.traits.contains(Traits::WEAK);
    entry.state = match (entry.state, symbol.binding) {
        (State::Defined { is_weak: false, object: first }, binding) => {
            return is_weak || binding != Binding::Defined || first == object;
        }
        (State::Common { size: largest, .. }, Binding::Common { size, .. }) if size <= largest => return true,
        (_, Binding::Common { size, .. }) => State::Common { object, size },
        (State::Defined { .. } | State::Common { .. }, _) if is_weak => return true,
        _ => State::Defined { object, is_weak },
    };
    true
}
