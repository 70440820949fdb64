//! Rearranging the records of debug-info nodes from older releases into today's layout.
//!
//! Fields that were only appended need nothing here: a short record is filled up with defaults.

use super::super::unknown;
use super::Batch;
use super::batch::slot_of;
use crate::Result;
use crate::bitstream::read::Fields;
use crate::ir::metadata::schema::{composite_type, derived_type, enumerator, imported_entity, subprogram, subrange};
use crate::ir::metadata::{NodeKind, dwarf};
use crate::ir::{Module, TypeId};
use crate::version::upgrade::retired;

/// Changes `slots`, of which there is at least one, if they have an old layout. What has no place in the new one is
/// noted in `batch`, for the node whose number plus one is `reference`.
#[inline]
pub(super) fn modernize(
    batch: &mut Batch,
    module: &Module,
    kind: NodeKind,
    slots: &mut Vec<u64>,
    reference: usize,
) -> Result<()> {
    let (version, len) = (slots[0] >> 1, slots.len());
    let integer = |value: u64| module.integer(TypeId::I64, value as i64);
    match (kind, len) {
        (NodeKind::Expression, _) if version != 3 => return expression(batch, slots),
        (NodeKind::Subprogram, _) => return subprogram(batch, slots, reference),
        (NodeKind::GlobalVariable, _) if version != 2 => return global_variable(batch, slots, reference),
        // Until LLVM 11 the lower bound was a number, and until LLVM 7 the count too.
        (NodeKind::Subrange, 3) if version < 2 => {
            batch.set_constant(subrange::LOWER_BOUND, integer(unrotate_sign(std::mem::take(&mut slots[2]))));
            if version == 0 {
                batch.set_constant(subrange::COUNT, integer(std::mem::take(&mut slots[1])));
            }
        }
        (NodeKind::Subrange, _) if version != 2 => return Err(unknown("version of DISubrange", version)),
        (NodeKind::Enumerator, 3) if version & 2 == 0 => {
            batch.set_constant(enumerator::VALUE, integer(unrotate_sign(slots[1])));
        }
        // A number that is zero may have no words.
        (NodeKind::Enumerator, 3) => slots.push(0),
        // Until LLVM 19 this slot was the last, and vendors had different fields in it. LLVM reads neither.
        (NodeKind::DerivedType, 14) => slots.truncate(slot_of(derived_type::ANNOTATIONS)),
        (NodeKind::CompositeType, 16..) if version == 0 && slots[slot_of(composite_type::IDENTIFIER)] != 0 => {
            batch.old.identified_types.push(reference);
        }
        (NodeKind::CompileUnit, 12..) if slots[11] != 0 => batch.old.unit_subprograms.push((reference, slots[11])),
        // A checksum and its kind count only together.
        (NodeKind::File, 5..) if slots[3] == 0 || slots[4] == 0 => slots[3..5].fill(0),
        // Until LLVM 4 there was no alignment. Before that there was an `inlinedAt:` at the end, and a tag in front.
        (NodeKind::LocalVariable, 9..) if version & 1 == 0 => {
            slots.remove(1);
            slots.truncate(8);
        }
        // `[flags, scope, file, name, line]` until LLVM 5.
        (NodeKind::Namespace, 5) => *slots = vec![slots[0], slots[1], slots[3]],
        (NodeKind::Module, ..8) => {
            slots.truncate(6);
            slots.insert(1, 0);
        }
        (NodeKind::TemplateValueParameter, 5) => slots.insert(4, 0),
        (NodeKind::StringType, 8) => slots.insert(5, 0),
        // A line means nothing without the file, which came with LLVM 5.
        (NodeKind::ImportedEntity, 6) => slots[slot_of(imported_entity::LINE)] = 0,
        _ => {}
    }
    Ok(())
}

/// The sign is the lowest bit, and a negative number has its other bits inverted.
fn unrotate_sign(encoded: u64) -> u64 {
    if encoded & 1 == 0 { encoded >> 1 } else { !(encoded >> 1) }
}

#[inline]
fn subprogram(batch: &mut Batch, slots: &mut Vec<u64>, reference: usize) -> Result<()> {
    const HAS_UNIT: u64 = 2;
    const HAS_SP_FLAGS: u64 = 4;
    /// Where `DISPFlagMainSubprogram` was among the `flags:` until LLVM 9.
    const OLD_MAIN_FLAG: u64 = 1 << 21;
    if slots[0] & HAS_SP_FLAGS == 0 {
        let mut fields = Fields(slots);
        let head = fields.take_many(7)?;
        let [local, definition, scope_line, containing_type, virtuality, virtual_index, flags, optimized] =
            fields.take_array()?;
        // This slot held the function in LLVM 3.7, was absent in 3.8, and has held the unit since.
        let mut unit = if slots.len() >= 19 { fields.take()? } else { 0 };
        if slots[0] & HAS_UNIT == 0 && unit != 0 {
            batch.old.subprogram_functions.push((reference, std::mem::take(&mut unit)));
        }
        let flag = |value: u64, flag: u64| if value == 0 { 0 } else { flag };
        let sp_flags = virtuality & (dwarf::DISPFlagVirtual | dwarf::DISPFlagPureVirtual)
            | flag(local, dwarf::DISPFlagLocalToUnit)
            | flag(definition, dwarf::DISPFlagDefinition)
            | flag(optimized, dwarf::DISPFlagOptimized);
        *slots = [head, &[scope_line, containing_type, sp_flags, virtual_index, flags, unit], fields.rest()].concat();
    }
    if let Some(flags) = slots.get_mut(slot_of(subprogram::FLAGS)).filter(|flags| **flags & OLD_MAIN_FLAG != 0) {
        *flags &= !OLD_MAIN_FLAG;
        slots[slot_of(subprogram::SP_FLAGS)] |= dwarf::DISPFlagMainSubprogram;
    }
    Ok(())
}

/// Until LLVM 8 the declaration came one slot later. Until LLVM 4 the slot before it held the global or its value.
fn global_variable(batch: &mut Batch, slots: &mut [u64], reference: usize) -> Result<()> {
    let [flags, .., value, declaration] = Fields(slots).take_array::<11>()?;
    match flags >> 1 {
        0 => batch.old.variable_values.push((reference, value)),
        1 => {}
        version => return Err(unknown("version of DIGlobalVariable", version)),
    }
    (slots[9], slots[10]) = (declaration, 0);
    Ok(())
}

fn expression(batch: &mut Batch, slots: &mut Vec<u64>) -> Result<()> {
    let (elements, version) = (slots.split_off(1), slots[0] >> 1);
    if version > 3 {
        return Err(unknown("version of DIExpression", version));
    }
    batch.old.has_old_expressions |= version < 2;
    slots.extend(retired::expression(version, elements));
    Ok(())
}
