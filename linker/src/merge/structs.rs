//! Translating types. Identified structs with the same name, but for a `.N` suffix, and the same body become one.

use bitweld_ir::ir::{Module, StringId, Strings, Type, TypeId, TypeKind};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::with_suffix;

type Parts = SmallVec<[TypeId; 8]>;

/// The result's identified structs.
#[derive(Default)]
pub(super) struct Structs {
    by_name: HashMap<StringId, TypeId>,
    /// By the name without its suffix, whether it is packed, and the fields.
    by_body: HashMap<(StringId, bool, Parts), TypeId>,
    last_suffix: usize,
}

impl Structs {
    /// Extends `map` to every type of `source`.
    pub fn translate_types(&mut self, source: &Module, result: &Module, map: &mut Vec<Option<TypeId>>) {
        let start = map.len();
        map.resize(source.types.id_bound(), None);
        let new = || (start..source.types.id_bound()).map(TypeId::new);
        // Structs go first, since only their order is the same in every run, and it decides who gets a name.
        let structs = new().filter(|&id| matches!(source.types.kind(id), TypeKind::IdentifiedStruct { .. }));
        for id in structs.chain(new()) {
            self.translate(source, result, map, id);
        }
    }

    fn translate(&mut self, source: &Module, result: &Module, map: &mut [Option<TypeId>], id: TypeId) -> TypeId {
        if let Some(known) = map[id.index()] {
            return known;
        }
        let Type { kind, parts } = source.types.get(id);
        let parts: Parts = parts.iter().map(|&part| self.translate(source, result, map, part)).collect();
        *map[id.index()].insert(match kind {
            TypeKind::IdentifiedStruct { name, opaque: true, .. } => match self.by_name.get(&name) {
                Some(&known) => known,
                None => self.add(result, name, false, None),
            },
            TypeKind::IdentifiedStruct { name, packed, .. } => self.define(result, name, packed, parts),
            _ => result.types.add(kind, &parts),
        })
    }

    fn define(&mut self, result: &Module, name: StringId, packed: bool, fields: Parts) -> TypeId {
        let key = (stem(&result.strings, name), packed, fields);
        let is_opaque = |&id: &TypeId| matches!(result.types.kind(id), TypeKind::IdentifiedStruct { opaque: true, .. });
        let declared = self.by_name.get(&name).copied().filter(|id| is_opaque(id) && !holds(result, &key.2, *id));
        let id = match (declared, self.by_body.get(&key)) {
            (Some(id), _) => {
                result.types.redefine_struct(id, TypeKind::IdentifiedStruct { name, packed, opaque: false }, &key.2);
                id
            }
            (None, Some(&known)) => return known,
            (None, None) => self.add(result, name, packed, Some(&key.2)),
        };
        self.by_body.entry(key).or_insert(id);
        id
    }

    fn add(&mut self, result: &Module, mut name: StringId, packed: bool, fields: Option<&[TypeId]>) -> TypeId {
        if self.by_name.contains_key(&name) {
            let is_free = |candidate| !self.by_name.contains_key(&candidate);
            name = with_suffix(&result.strings, stem(&result.strings, name), &mut self.last_suffix, is_free);
        }
        let kind = TypeKind::IdentifiedStruct { name, packed, opaque: fields.is_none() };
        let id = result.types.add(kind, fields.unwrap_or_default());
        if !name.is_empty() {
            self.by_name.insert(name, id);
        }
        id
    }
}

/// `name` without the `.N` that tells namesakes apart.
fn stem(strings: &Strings, name: StringId) -> StringId {
    let text = &strings[name];
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    match text[..text.len() - digits].strip_suffix(b".") {
        Some(stem @ [_, ..]) if digits > 0 => strings.intern(stem),
        _ => name,
    }
}

/// Whether `wanted` is among `types` or their parts.
fn holds(module: &Module, types: &[TypeId], wanted: TypeId) -> bool {
    let (mut stack, mut seen) = (types.to_vec(), HashSet::new());
    while let Some(id) = stack.pop() {
        if seen.insert(id) {
            stack.extend(module.types.get(id).parts);
        }
    }
    seen.contains(&wanted)
}
