//! Attributes. Each list of a module is lowered once, however many functions and calls have it.

use rayon::prelude::*;

use super::support::Lack;
use super::{Tally, refusal};
use crate::Result;
use crate::ir::attribute_values::{denormal, memory};
use crate::ir::{Attribute, AttributeKind, AttributeListId, AttributeSetId, Body, LlvmVersion, Module, Op};
use crate::version::Feature;

/// The attributes that change how a function is called, and so cannot be dropped.
const PART_OF_THE_ABI: [AttributeKind; 4] =
    [AttributeKind::ByRef, AttributeKind::Preallocated, AttributeKind::SwiftAsync, AttributeKind::HybridPatchable];

#[derive(Default)]
struct Lowered<Id> {
    id: Id,
    dropped: Tally,
    lack: Option<Lack>,
}

pub(super) struct Lowering {
    version: LlvmVersion,
    /// By the original's id. What is made after this table is right already.
    sets: Vec<Lowered<AttributeSetId>>,
    lists: Vec<Lowered<AttributeListId>>,
}

impl Lowering {
    pub fn new(module: &Module, version: LlvmVersion) -> Self {
        let (set_count, list_count) = (module.attributes.set_id_bound(), module.attributes.list_id_bound());
        let sets: Vec<_> = (0..set_count)
            .into_par_iter()
            .map(|index| lower_set(module, version, AttributeSetId::new(index)))
            .collect();
        let lower_list = |index| {
            let parts = module.attributes.sets(AttributeListId::new(index)).iter().map(|set| &sets[set.index()]);
            let id = module.attributes.add_list(&parts.clone().map(|part| part.id).collect::<Vec<_>>());
            let mut dropped = Tally::default();
            parts.clone().for_each(|part| dropped.absorb(&part.dropped));
            Lowered { id, dropped, lack: parts.clone().find_map(|part| part.lack) }
        };
        Lowering { version, lists: (0..list_count).into_par_iter().map(lower_list).collect(), sets }
    }

    fn take<Id: Copy>(&self, lowered: Option<&Lowered<Id>>, id: &mut Id, tally: &mut Tally) -> Result<()> {
        let Some(lowered) = lowered else { return Ok(()) };
        if let Some((keyword, since)) = lowered.lack {
            return Err(refusal(self.version, format_args!("the attribute {keyword}"), since));
        }
        tally.absorb(&lowered.dropped);
        *id = lowered.id;
        Ok(())
    }

    pub fn lower_set(&self, set: &mut AttributeSetId, tally: &mut Tally) -> Result<()> {
        self.take(self.sets.get(set.index()), set, tally)
    }

    pub fn lower_list(&self, list: &mut AttributeListId, tally: &mut Tally) -> Result<()> {
        self.take(self.lists.get(list.index()), list, tally)
    }

    pub fn lower_calls(&self, body: &mut Body, tally: &mut Tally) -> Result<()> {
        body.instructions.iter_mut().try_for_each(|instruction| match &mut instruction.op {
            Op::Call(call) => self.lower_list(&mut call.attributes, tally),
            _ => Ok(()),
        })
    }
}

fn lower_set(module: &Module, version: LlvmVersion, set: AttributeSetId) -> Lowered<AttributeSetId> {
    use AttributeKind::*;
    let string = |key: &str, value: &str| Attribute::String {
        key: module.strings.intern(key.as_bytes()),
        value: module.strings.intern(value.as_bytes()),
    };
    let (mut lowered, mut kept) = (Lowered::default(), Vec::new());
    for &attribute in module.attributes.get(set) {
        let is_known = attribute.kind().is_none_or(|kind| kind.since() <= version);
        match attribute {
            Attribute::String { key, value } if &module.strings[key] == b"frame-pointer" => {
                kept.extend(
                    frame_pointer(version, &module.strings[value])
                        .map_or(vec![attribute], |rows| rows.iter().map(|row| string(row.0, row.1)).collect()),
                );
            }
            // Without the `allockind` of the function that it names, later releases would refuse the module.
            Attribute::String { key, .. }
                if version < AllocKind.since() && &module.strings[key] == b"alloc-variant-zeroed" =>
            {
                lowered.dropped.add("attribute", "alloc-variant-zeroed")
            }
            Attribute::Integer(Memory, effects) if is_known => {
                kept.push(Attribute::Integer(Memory, merge_locations(version, effects)))
            }
            Attribute::Integer(Memory, effects) => {
                kept.extend(old_memory_attributes(merge_locations(version, effects)).map(Attribute::Flag))
            }
            Attribute::Integer(Alignment, bytes) => {
                kept.push(Attribute::Integer(Alignment, bytes.min(version.max_align().bytes())))
            }
            // Typed pointers are made from it, and then it is dropped.
            Attribute::Type(ElementType, _) => kept.push(attribute),
            _ if is_known => kept.push(attribute),
            Attribute::Integer(Captures, 0) => kept.push(Attribute::Flag(NoCapture)),
            Attribute::Integer(DenormalFpEnv, modes) => {
                kept.extend(denormal::as_strings(modes).map(|(key, value)| string(key, &value)))
            }
            Attribute::Flag(NullPointerIsValid) => kept.push(string("null-pointer-is-valid", "true")),
            Attribute::Flag(PresplitCoroutine) => kept.push(string("coroutine.presplit", "0")),
            _ => match attribute.kind() {
                Some(kind) if PART_OF_THE_ABI.contains(&kind) => lowered.lack = Some((kind.keyword(), kind.since())),
                kind => lowered.dropped.add("attribute", kind.map_or("", AttributeKind::keyword)),
            },
        }
    }
    lowered.id = module.attributes.add_set(&module.strings, &mut kept);
    lowered
}

/// The attributes that stand for `"frame-pointer"="value"`, unless the release has that.
fn frame_pointer(version: LlvmVersion, value: &[u8]) -> Option<&'static [(&'static str, &'static str)]> {
    match (value, version.has(Feature::FramePointerAttribute)) {
        (b"all", false) => Some(&[("no-frame-pointer-elim", "true")]),
        (b"none", false) => Some(&[("no-frame-pointer-elim", "false")]),
        (_, false) => Some(&[("no-frame-pointer-elim", "false"), ("no-frame-pointer-elim-non-leaf", "")]),
        (b"reserved", _) if !version.has(Feature::ReservedFramePointer) => Some(&[("frame-pointer", "non-leaf")]),
        (b"non-leaf-no-reserve", _) if !version.has(Feature::UnreservedFramePointer) => {
            Some(&[("frame-pointer", "non-leaf")])
        }
        _ => None,
    }
}

/// Allows the access to each location that the release lacks to the location that covers it there.
fn merge_locations(version: LlvmVersion, mut effects: u64) -> u64 {
    let missing = || (0..memory::LOCATIONS.len()).filter(|location| !version.memory_locations().contains(location));
    for location in missing() {
        let covering = if memory::LOCATIONS[location] == "errnomem" { memory::OTHER } else { memory::INACCESSIBLE };
        effects = memory::with_access(
            effects,
            covering,
            memory::access(effects, covering) | memory::access(effects, location),
        );
    }
    missing().fold(effects, |effects, location| {
        memory::with_access(effects, location, memory::access(effects, memory::OTHER))
    })
}

/// The strongest promises of the time before `memory(...)` that follow from `effects`.
fn old_memory_attributes(effects: u64) -> impl Iterator<Item = AttributeKind> {
    let [arguments, inaccessible, other] =
        [memory::ARGUMENTS, memory::INACCESSIBLE, memory::OTHER].map(|location| memory::access(effects, location));
    let access = match arguments | inaccessible | other {
        0 => Some(AttributeKind::ReadNone),
        memory::READ => Some(AttributeKind::ReadOnly),
        memory::WRITE => Some(AttributeKind::WriteOnly),
        _ => None,
    };
    let locations = match (arguments != 0, inaccessible != 0, other != 0) {
        (true, false, false) => Some(AttributeKind::ArgMemOnly),
        (false, true, false) => Some(AttributeKind::InaccessibleMemOnly),
        (true, true, false) => Some(AttributeKind::InaccessibleMemOrArgMemOnly),
        _ => None,
    };
    access.into_iter().chain(locations)
}
