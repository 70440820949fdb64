//! The intrinsics for integer, fixed-point and floating-point arithmetic.

use super::Rule;
use crate::ir::attribute_values::FLOAT_CLASSES;
use crate::ir::{CastOp, Predicate, TypeId};
use crate::verify::Checked;
use crate::verify::body::CallSite;

const CONSTRAINED: &str = "experimental.constrained.";

/// The first is the mode of the environment, and the rest are fixed.
const ROUNDING_MODES: &[&str] =
    &["round.dynamic", "round.tonearest", "round.tonearestaway", "round.downward", "round.upward", "round.towardzero"];
const EXCEPTION_BEHAVIOURS: &[&str] = &["fpexcept.ignore", "fpexcept.maytrap", "fpexcept.strict"];

pub(super) fn rule(stem: &str) -> Option<Rule> {
    Some(match stem {
        "bswap" => |site| {
            ensure!(scalar_bits(site, site.result).is_multiple_of(16), "the width must be an even number of bytes");
            Ok(())
        },
        "scmp" | "ucmp" => |site| {
            ensure!(scalar_bits(site, site.result) >= 2, "the result needs at least two bits");
            site.check_same_shape()
        },
        "smul.fix" | "smul.fix.sat" | "sdiv.fix" | "sdiv.fix.sat" => {
            |site| site.check_limits(2, &[scalar_bits(site, site.result) - 1])
        }
        "umul.fix" | "umul.fix.sat" | "udiv.fix" | "udiv.fix.sat" => {
            |site| site.check_limits(2, &[scalar_bits(site, site.result)])
        }
        "lrint" | "llrint" | "lround" | "llround" => |site| site.check_same_shape(),
        "is.fpclass" | "vp.is.fpclass" => |site| site.check_limits(1, &[FLOAT_CLASSES[0].1]),
        "fptrunc.round" => |site| site.check_word(1, &ROUNDING_MODES[1..]),
        "vp.fcmp" => |site| check_predicate(site, true),
        "vp.icmp" => |site| check_predicate(site, false),
        "vp.lrint" | "vp.llrint" => |site| check_cast(site, CastOp::FpToSi),
        _ if stem.starts_with(CONSTRAINED) => constrained,
        _ if stem.starts_with("vp.") && cast_in(stem).is_some() => {
            |site| cast_in(site.stem()).map_or(Ok(()), |op| check_cast(site, op))
        }
        _ => return None,
    })
}

fn scalar_bits(site: &CallSite<'_>, ty: TypeId) -> u64 {
    site.types().number_bits(site.types().scalar(ty)).map_or(1, u64::from)
}

/// The cast that the last part of a stem names.
fn cast_in(stem: &str) -> Option<CastOp> {
    CastOp::from_keyword(stem.rsplit('.').next()?.as_bytes())
}

fn check_cast(site: &CallSite<'_>, op: CastOp) -> Checked {
    let (from, name) = (site.argument_type(0), |ty| site.context.type_name(ty));
    ensure!(
        site.types().is_valid_cast(op, from, site.result),
        "{} does not convert {} to {}",
        op.keyword(),
        name(from),
        name(site.result)
    );
    Ok(())
}

fn check_predicate(site: &CallSite<'_>, is_float: bool) -> Checked {
    let predicate = site.context.string(site.metadata(2)).and_then(|word| Predicate::parse(word, is_float));
    ensure!(
        predicate.is_some_and(|predicate| !matches!(predicate, Predicate::FFalse | Predicate::FTrue)),
        "argument 3 must be a metadata string that names a condition of {}",
        if is_float { "fcmp" } else { "icmp" }
    );
    Ok(())
}

fn constrained(site: &CallSite<'_>) -> Checked {
    let last = site.arguments.len() - 1;
    site.check_word(last, EXCEPTION_BEHAVIOURS)?;
    let operation = &site.stem()[CONSTRAINED.len()..];
    match operation {
        "fcmp" | "fcmps" => return check_predicate(site, true),
        "lrint" | "llrint" | "lround" | "llround" => {
            let is_scalar = |ty| site.types().lanes(ty).is_none();
            ensure!(is_scalar(site.result) && is_scalar(site.argument_type(0)), "vectors are not supported");
        }
        // This one rounds, unlike the cast of its name.
        "trunc" => {}
        _ => cast_in(operation).map_or(Ok(()), |op| check_cast(site, op))?,
    }
    if site.argument_type(last - 1) == TypeId::METADATA { site.check_word(last - 1, ROUNDING_MODES) } else { Ok(()) }
}
