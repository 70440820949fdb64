//! Half-open ranges of integers, which may wrap around.

use num_bigint::BigInt;

use crate::bail;
use crate::ir::metadata::Metadata;
use crate::ir::{ConstantKind, TypeId, Value};
use crate::verify::Checked;
use crate::verify::context::Context;

struct Range {
    lower: BigInt,
    upper: BigInt,
}

impl Range {
    fn new(context: &Context<'_>, [lower, upper]: [Value; 2]) -> Option<Self> {
        Some(Range { lower: signed(context, lower)?, upper: signed(context, upper)? })
    }

    /// With equal bounds, a range holds everything if they are all ones, and else nothing.
    fn is_full(&self) -> bool {
        self.lower == self.upper && self.lower == BigInt::from(-1)
    }

    fn contains(&self, number: &BigInt) -> bool {
        match self.lower.cmp(&self.upper) {
            std::cmp::Ordering::Less => self.lower <= *number && *number < self.upper,
            std::cmp::Ordering::Equal => self.is_full(),
            std::cmp::Ordering::Greater => self.lower <= *number || *number < self.upper,
        }
    }

    fn check_apart(&self, other: &Self) -> Checked {
        ensure!(!self.contains(&other.lower) && !other.contains(&self.lower), "the ranges cannot overlap");
        ensure!(self.upper != other.lower && other.upper != self.lower, "ranges that touch must be merged");
        Ok(())
    }
}

fn signed(context: &Context<'_>, value: Value) -> Option<BigInt> {
    let module = context.module;
    let constant = module.constant(value)?;
    let ConstantKind::Number(bits) = constant.kind else { return None };
    Some(bits.to_signed(&module.strings, module.types.integer_bits(constant.ty)?))
}

/// Checks an argument against the bounds of a `range` attribute.
pub(in crate::verify) fn check_in_range(context: &Context<'_>, argument: Value, bounds: [Value; 2]) -> Checked {
    let (Some(range), Some(number)) = (Range::new(context, bounds), signed(context, argument)) else { return Ok(()) };
    ensure!(range.contains(&number), "{number} is outside the range from {} to before {}", range.lower, range.upper);
    Ok(())
}

/// Checks a node of pairs of bounds of the type `ty`.
pub(super) fn check_ranges(context: &Context<'_>, node: Metadata, ty: TypeId, may_be_full: bool) -> Checked {
    let (pairs @ [_, ..], []) = context.operands(node).as_chunks() else { bail!("the node must hold pairs of bounds") };
    let mut ranges = Vec::<Range>::new();
    for &[lower, upper] in pairs {
        let bound = |bound| context.integer(bound).filter(|&bound| context.module.type_of(bound) == ty);
        let Some(range) = bound(lower).zip(bound(upper)).and_then(|bounds| Range::new(context, bounds.into())) else {
            bail!("the bounds must be integer constants of the type {}", context.type_name(ty));
        };
        ensure!(range.lower != range.upper || (may_be_full && range.is_full()), "a range cannot be empty or full");
        if let Some(previous) = ranges.last() {
            range.check_apart(previous)?;
            ensure!(range.lower > previous.lower, "the ranges must be in the signed order of their lower bounds");
        }
        ranges.push(range);
    }
    if let [first, _, .., last] = &ranges[..] { first.check_apart(last) } else { Ok(()) }
}
