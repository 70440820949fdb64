//! Choosing abbreviations from a sample of the records that are to be written.
//!
//! No fixed set of abbreviations suits both a kernel of ten lines and a program with a million debug-info nodes. So
//! records are grouped by code, length and which operands are zero, each operand gets the encoding that is shortest
//! for its group, and the groups that save most get an abbreviation. A record that turns out not to fit falls back on
//! a looser abbreviation, or on none.

use hashbrown::HashMap;

use super::plan::{BlockPlan, MAX_SLOTS, Plan, non_zero_mask};
use crate::bitstream::abbreviation::{FIRST_ABBREV, Operand, width};

/// The widest abbreviation ids. Readers copy a block's abbreviations each time that they enter one.
const MAX_ID_WIDTH: u32 = 6;
/// What a value of several chunks counts extra, in bits, since it is slower to write and to read.
const CHUNKED_PENALTY: u64 = 3;
/// About what the definition of one operand takes, in bits.
const DEFINITION_BITS: u64 = 10;
const UNABBREVIATED: Operand = Operand::Vbr(width::UNABBREVIATED as u8);

/// Statistics of records. Each counts for as many records as it stands for.
#[derive(Default)]
pub(crate) struct Samples {
    groups: HashMap<Shape, Group>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Shape {
    block: u32,
    code: u32,
    /// One more than [`MAX_SLOTS`] for all longer records, whose operands are counted together.
    len: usize,
    non_zero: u32,
}

#[derive(Clone, Default)]
struct Group {
    count: u64,
    slots: Vec<Values>,
}

/// The values of one operand.
#[derive(Clone, Default)]
struct Values {
    /// For each number of significant bits that occurs, how often it does.
    widths: smallvec::SmallVec<[(u8, u64); 4]>,
    /// The value, as long as there is only one.
    only: Option<u64>,
}

/// An abbreviation that could be defined.
struct Candidate {
    shape: Shape,
    operands: Vec<Operand>,
    /// Whether it is for all records of its code and length, and so tried after the others.
    is_general: bool,
    saved_bits: u64,
}

impl Values {
    fn count(&mut self, width: u8, count: u64, only: Option<u64>) {
        self.only = only.filter(|_| self.widths.is_empty() || self.only == only);
        match self.widths.iter_mut().find(|(other, _)| *other == width) {
            Some((_, total)) => *total += count,
            None => self.widths.push((width, count)),
        }
    }

    fn merge(&mut self, other: &Values) {
        other.widths.iter().for_each(|&(width, count)| self.count(width, count, other.only));
    }

    /// The bits that the values take as `operand`, where each that does not fit costs `misfit`.
    fn cost(&self, operand: Operand, misfit: u64) -> u64 {
        let bits = |width: u8| match operand {
            Operand::Fixed(fixed) if width <= fixed => fixed.into(),
            Operand::Fixed(_) => misfit,
            Operand::Vbr(chunk) if width < chunk => chunk.into(),
            Operand::Vbr(chunk) => u64::from(width.div_ceil(chunk - 1) * chunk) + CHUNKED_PENALTY,
            _ => 0,
        };
        self.widths.iter().map(|&(width, count)| bits(width) * count).sum()
    }

    /// The cheapest encoding that is not a literal.
    fn best_field(&self, misfit: u64) -> Operand {
        let widths = self.widths.iter().map(|&(width, _)| width.clamp(1, width::MAX_OPERAND as u8));
        let chunked = |bits: u8| Operand::Vbr(bits.clamp(2, width::MAX_OPERAND as u8 - 1) + 1);
        let options = widths.flat_map(|width| [Operand::Fixed(width), chunked(width), chunked(width.div_ceil(2))]);
        options.min_by_key(|&operand| self.cost(operand, misfit)).unwrap_or(UNABBREVIATED)
    }
}

impl Group {
    fn merge(&mut self, other: &Group) {
        self.count += other.count;
        self.slots.resize_with(other.slots.len(), Values::default);
        self.slots.iter_mut().zip(&other.slots).for_each(|(values, other)| values.merge(other));
    }

    /// About what a record loses if it does not fit its abbreviation.
    fn misfit(&self) -> u64 {
        48 + 12 * self.slots.len() as u64
    }

    fn best_layout(&self) -> Vec<Operand> {
        let best = |values: &Values| values.only.map_or_else(|| values.best_field(self.misfit()), Operand::Literal);
        self.slots.iter().map(best).collect()
    }

    fn cost(&self, layout: &[Operand]) -> u64 {
        self.slots.iter().zip(layout).map(|(values, &operand)| values.cost(operand, self.misfit())).sum()
    }

    fn unabbreviated_cost(&self, code: u32) -> u64 {
        let frame = u64::from(width::UNABBREVIATED) * if code >> (width::UNABBREVIATED - 1) == 0 { 2 } else { 3 };
        frame * self.count + self.slots.iter().map(|values| values.cost(UNABBREVIATED, 0)).sum::<u64>()
    }
}

impl Samples {
    pub(super) fn add(&mut self, block: u32, code: u32, operands: &[u64], weight: u64) {
        let is_long = operands.len() > MAX_SLOTS;
        let (len, non_zero) = if is_long { (MAX_SLOTS + 1, 0) } else { (operands.len(), non_zero_mask(operands)) };
        let new = || Group { count: 0, slots: vec![Values::default(); if is_long { 1 } else { len }] };
        let group = self.groups.entry(Shape { block, code, len, non_zero }).or_insert_with(new);
        group.count += weight;
        for (index, &value) in operands.iter().enumerate() {
            let width = (u64::BITS - value.leading_zeros()) as u8;
            group.slots[if is_long { 0 } else { index }].count(width, weight, Some(value));
        }
    }

    pub(super) fn merge(&mut self, other: &Samples) {
        other.groups.iter().for_each(|(&shape, group)| self.groups.entry(shape).or_default().merge(group));
    }

    /// Adds the abbreviations that pay for themselves to those of `plan`'s blocks.
    pub fn choose_abbreviations(self, plan: &mut Plan) {
        let mut groups: Vec<_> = self.groups.into_iter().collect();
        groups.sort_unstable_by_key(|(shape, _)| *shape);
        for groups in groups.chunk_by(|(a, _), (b, _)| a.block == b.block) {
            if let Some(block) = plan.blocks.get_mut(groups[0].0.block as usize) {
                choose_for_block(block, groups);
            }
        }
    }
}

fn choose_for_block(plan: &mut BlockPlan, groups: &[(Shape, Group)]) {
    let mut candidates = Vec::new();
    for groups in groups.chunk_by(|(a, _), (b, _)| a.code == b.code) {
        add_candidates(&mut candidates, groups);
    }
    candidates.retain(|candidate| candidate.saved_bits > DEFINITION_BITS * (candidate.operands.len() as u64 + 2));
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.saved_bits));

    // Each bit more in the ids makes room for more abbreviations, and costs every record.
    let records: u64 = groups.iter().map(|(_, group)| group.count).sum();
    let room = |id_width: u32| (1 << id_width) - FIRST_ABBREV as usize - plan.definitions.len();
    let worth = |&id_width: &u32| {
        let saved: u64 = candidates.iter().take(room(id_width)).map(|candidate| candidate.saved_bits).sum();
        saved + records * u64::from(MAX_ID_WIDTH - id_width)
    };
    candidates.truncate((plan.id_width()..=MAX_ID_WIDTH).max_by_key(worth).map_or(0, room));

    candidates.sort_by_key(|Candidate { shape, is_general, .. }| {
        (shape.code, shape.len, *is_general, shape.non_zero.count_ones())
    });
    for Candidate { shape, operands, .. } in candidates {
        match shape.len {
            ..=MAX_SLOTS => plan.add_layout(shape.code, &operands),
            _ => plan.add_list(shape.code, operands[0]),
        }
    }
}

/// Proposes abbreviations for the groups of one code.
fn add_candidates(candidates: &mut Vec<Candidate>, groups: &[(Shape, Group)]) {
    let total: u64 = groups.iter().map(|(_, group)| group.count).sum();
    let mut rare = Group { count: 0, slots: vec![Values::default()] };
    for groups in groups.chunk_by(|(a, _), (b, _)| a.len == b.len) {
        let (shape, mut all) = (groups[0].0, Group::default());
        groups.iter().for_each(|(_, group)| all.merge(group));
        // A list serves the lengths that are too rare for a layout of their own.
        if shape.len > MAX_SLOTS || all.count * 32 < total {
            rare.count += all.count;
            all.slots.iter().for_each(|values| rare.slots[0].merge(values));
        }
        if shape.len > MAX_SLOTS || all.count < 2 {
            continue;
        }
        let general = all.best_layout();
        for (shape, group) in groups.iter().filter(|(_, group)| group.count > 2 && group.count < all.count) {
            let operands = group.best_layout();
            let saved_bits = group.cost(&general).saturating_sub(group.cost(&operands));
            candidates.push(Candidate { shape: *shape, operands, is_general: false, saved_bits });
        }
        let saved_bits = all.unabbreviated_cost(shape.code).saturating_sub(all.cost(&general));
        candidates.push(Candidate { shape, operands: general, is_general: true, saved_bits });
    }
    let shape = Shape { len: MAX_SLOTS + 1, ..groups[0].0 };
    let operands = vec![rare.slots[0].best_field(1 << 10)];
    let cost = rare.cost(&operands) + rare.count * u64::from(width::UNABBREVIATED);
    let saved_bits = rare.unabbreviated_cost(shape.code).saturating_sub(cost);
    candidates.push(Candidate { shape, operands, is_general: true, saved_bits });
}
