//! Attribute groups, and the lists that are made of them.

use super::ModuleWriter;
use super::constants::push_range;
use crate::bitcode::codes::{attribute, block};
use crate::bitcode::encoding::{attribute_form, encode_signed};
use crate::bitstream::write::{Writer, runs};
use crate::ir::attribute_values::memory;
use crate::ir::{Attribute, AttributeKind, AttributeSetId, StringId};
use crate::version::Feature;
use crate::{Result, bail};

/// Marks the number of `memory(...)` as one that has a place for `errnomem`.
const MEMORY_WITH_ERRNO: u64 = 1 << 56;

impl ModuleWriter<'_> {
    /// Bitcode ends each key and each value with a null byte.
    pub(super) fn check_string_attributes(&self) -> Result<()> {
        let (attributes, strings) = (&self.module.attributes, &self.module.strings);
        for attribute in self.numbers.attribute_groups.items.iter().flat_map(|&(_, set)| attributes.get(set)) {
            if let Attribute::String { key, value } = *attribute
                && (strings[key].contains(&0) || strings[value].contains(&0))
            {
                bail!("the attribute \"{}\" has a null byte, which bitcode cannot hold", strings.display(key));
            }
        }
        Ok(())
    }

    pub(super) fn write_attributes(&self, out: &mut Writer<'_>) {
        let (groups, lists) = (&self.numbers.attribute_groups, &self.numbers.attribute_lists.items);
        if lists.is_empty() {
            return;
        }
        out.enter_block(block::PARAMATTR_GROUP);
        out.write_runs(&runs(groups.items.len()), |out, run| {
            for (number, &(position, set)) in (run.start as u64 + 1..).zip(&groups.items[run]) {
                // The function's index is -1, which leaves zero for the result.
                let mut record = vec![number, (position as u32).wrapping_sub(1).into()];
                self.module.attributes.get(set).iter().for_each(|&found| self.push_attribute(found, &mut record));
                out.record(attribute::GROUP_ENTRY, &record);
            }
        });
        out.end_block();

        out.enter_block(block::PARAMATTR);
        out.write_runs(&runs(lists.len()), |out, run| {
            let mut record = Vec::new();
            for &list in &lists[run] {
                let sets = self.module.attributes.sets(list).iter().copied().enumerate();
                record.clear();
                record
                    .extend(sets.filter(|(_, set)| *set != AttributeSetId::EMPTY).map(|key| groups.position(key) + 1));
                out.record(attribute::ENTRY, &record);
            }
        });
        out.end_block();
    }

    fn push_attribute(&self, attribute: Attribute, record: &mut Vec<u64>) {
        let terminated = |text: StringId| self.module.strings[text].iter().map(|&byte| u64::from(byte)).chain([0]);
        match attribute {
            Attribute::Flag(kind) => record.extend([attribute_form::FLAG, kind.code()]),
            Attribute::Integer(kind, _) | Attribute::Type(kind, _) if !self.version.has_argument_of(kind) => {
                record.extend([attribute_form::FLAG, kind.code()]);
            }
            Attribute::Integer(kind @ AttributeKind::Memory, effects) => {
                record.extend([attribute_form::INTEGER, kind.code(), self.encode_memory(effects)]);
            }
            Attribute::Integer(kind, value) => record.extend([attribute_form::INTEGER, kind.code(), value]),
            Attribute::Type(kind, ty) => record.extend([attribute_form::TYPE, kind.code(), self.numbers.ty(ty)]),
            Attribute::Range(kind, bounds) => {
                record.extend([attribute_form::RANGE, kind.code()]);
                push_range(self.module, bounds, record);
            }
            Attribute::RangeList(kind, list) => {
                let ranges = || Attribute::ranges(&self.module.strings, list);
                record.extend([attribute_form::RANGE_LIST, kind.code(), ranges().count() as u64, i64::BITS.into()]);
                record.extend(ranges().flatten().map(encode_signed));
            }
            Attribute::String { key, value } if value.is_empty() => {
                record.extend([attribute_form::KEY].into_iter().chain(terminated(key)));
            }
            Attribute::String { key, value } => {
                record.extend(
                    [attribute_form::KEY_AND_VALUE].into_iter().chain(terminated(key)).chain(terminated(value)),
                );
            }
        }
    }

    /// Lowering has made the locations that the target lacks equal to the other memory, so they can be left out.
    fn encode_memory(&self, effects: u64) -> u64 {
        let locations = self.version.memory_locations();
        let packed =
            locations.iter().rfold(0, |packed, &location| packed << 2 | memory::access(effects, location) as u64);
        if self.version.has(Feature::ErrnoMemory) { packed | MEMORY_WITH_ERRNO } else { packed }
    }
}
