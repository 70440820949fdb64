//! The attributes of a function itself, or of a call itself.

use super::{Kinds, check_set, is_one_of, vector_variant};
use crate::Escaped;
use crate::ir::AttributeKind::*;
use crate::ir::attribute_values::{ALLOC_KINDS, ALLOC_SIZE_NO_COUNT};
use crate::ir::{Attribute, AttributeIndex, AttributePlaces, AttributeSetId, TypeId};
use crate::verify::Checked;
use crate::verify::context::Context;

/// At most one of each group may be given.
const EXCLUSIVE: &[Kinds] = &[
    Kinds::of(&[AlwaysInline, NoInline]),
    Kinds::of(&[OptimizeNone, OptimizeForDebugging, OptimizeForSize]),
    Kinds::of(&[OptimizeNone, OptimizeForDebugging, MinSize]),
    Kinds::of(&[SanitizeRealtime, SanitizeRealtimeBlocking]),
];

/// Likewise for string attributes, whose keys all start with `aarch64_`.
const EXCLUSIVE_ON_AARCH64: &[&[&str]] = &[
    &["pstate_sm_enabled", "pstate_sm_compatible"],
    &["new_za", "in_za", "out_za", "inout_za", "preserves_za", "za_state_agnostic"],
    &["new_zt0", "in_zt0", "out_zt0", "inout_zt0", "preserves_zt0", "za_state_agnostic"],
];

/// Checks what does not depend on the function's type.
pub(super) fn check_alone(context: &Context<'_>, set: AttributeSetId) -> Checked {
    let module = context.module;
    check_set(context, set, AttributePlaces::FUNCTION)?;
    let kinds = context.attributes.in_set(set);
    kinds.check_exclusive(EXCLUSIVE)?;
    ensure!(kinds.has(NoInline) || !kinds.has(OptimizeNone), "optnone needs noinline");
    let has = |key: &str| module.attributes.find_string(&module.strings, set, key.as_bytes()).is_some();
    for &attribute in module.attributes.get(set) {
        match attribute {
            Attribute::Integer(AllocKind, bits) => check_alloc_kind(bits)?,
            Attribute::Integer(VScaleRange, bounds) => {
                let (least, most) = ((bounds >> 32) as u32, bounds as u32);
                ensure!(least.is_power_of_two(), "the minimum of vscale_range must be a power of two");
                ensure!(
                    most == 0 || (most.is_power_of_two() && most >= least),
                    "the maximum of vscale_range must be 0, or a power of two that is no less than the minimum"
                );
            }
            Attribute::String { key, value } => {
                let (key, value) = (&module.strings[key], &module.strings[value]);
                if let Some(expected) = unmet_expectation(key, value) {
                    crate::bail!("\"{}\" must be {expected}, not \"{}\"", Escaped(key), Escaped(value));
                }
                let state = key.strip_prefix(b"aarch64_").unwrap_or_default();
                let groups = EXCLUSIVE_ON_AARCH64.iter().filter(|group| is_one_of(state, group));
                let mut rivals = groups.copied().flatten().filter(|rival| rival.as_bytes() != state);
                if let Some(rival) = rivals.find(|rival| has(&format!("aarch64_{rival}"))) {
                    crate::bail!("the attributes \"{}\" and \"aarch64_{rival}\" exclude each other", Escaped(key));
                }
            }
            _ => {}
        }
    }
    ensure!(
        has("sign-return-address") || !has("sign-return-address-key"),
        "\"sign-return-address-key\" needs \"sign-return-address\""
    );
    Ok(())
}

fn parse_unsigned(text: &[u8]) -> Option<u32> {
    str::from_utf8(text).ok().filter(|text| !text.starts_with('+'))?.parse().ok()
}

/// What the value of a string attribute has to be, unless it is that.
fn unmet_expectation(key: &[u8], value: &[u8]) -> Option<String> {
    let one_of = |words: &[&str]| (!is_one_of(value, words)).then(|| format!("one of {words:?}"));
    let unless = |holds: bool, expected: &str| (!holds).then(|| expected.to_owned());
    let is_comma = |byte: &u8| *byte == b',';
    match key {
        b"frame-pointer" => one_of(&["all", "non-leaf", "non-leaf-no-reserve", "none", "reserved"]),
        b"sign-return-address" => one_of(&["all", "non-leaf", "none"]),
        b"sign-return-address-key" => one_of(&["a_key", "b_key"]),
        b"branch-target-enforcement" | b"branch-protection-pauth-lr" | b"guarded-control-stack" => {
            one_of(&["", "true", "false"])
        }
        b"patchable-function-prefix" | b"patchable-function-entry" | b"warn-stack-size" => {
            unless(parse_unsigned(value).is_some(), "an unsigned number")
        }
        b"patchable-function-entry-section" | b"alloc-variant-zeroed" => unless(!value.is_empty(), "a name"),
        b"denormal-fp-math" | b"denormal-fp-math-f32" => {
            let is_mode = |mode| is_one_of(mode, &["", "ieee", "preserve-sign", "positive-zero", "dynamic"]);
            unless(value.splitn(2, is_comma).all(is_mode), "one or two of ieee, preserve-sign, positive-zero, dynamic")
        }
        b"target-features" => unless(
            value.is_empty() || value.split(is_comma).all(|feature| matches!(feature, [b'+' | b'-', ..])),
            "a list of features that each start with + or -",
        ),
        _ => None,
    }
}

fn alloc_kinds(bits: u64, words: &[&str]) -> usize {
    ALLOC_KINDS.iter().filter(|(word, bit)| bits & bit != 0 && words.contains(word)).count()
}

fn check_alloc_kind(bits: u64) -> Checked {
    let count = |words| alloc_kinds(bits, words);
    ensure!(count(&["alloc", "realloc", "free"]) == 1, "allockind needs exactly one of alloc, realloc and free");
    ensure!(count(&["zeroed", "uninitialized"]) < 2, "allockind cannot be both zeroed and uninitialized");
    ensure!(
        count(&["free"]) == 0 || count(&["zeroed", "uninitialized", "aligned"]) == 0,
        "allockind(\"free\") takes no modifiers"
    );
    Ok(())
}

/// Checks the attributes that speak of parameters.
pub(super) fn check_against_type(context: &Context<'_>, set: AttributeSetId, ty: TypeId) -> Checked {
    let module = context.module;
    let Some((_, parameters, vararg)) = module.types.signature(ty) else { return Ok(()) };
    for &attribute in module.attributes.get(set) {
        match attribute {
            Attribute::Integer(AllocSize, packed) => {
                let count = Some(packed & ALLOC_SIZE_NO_COUNT).filter(|&count| count != ALLOC_SIZE_NO_COUNT);
                for index in [packed >> 32].into_iter().chain(count) {
                    ensure!(
                        parameters.get(index as usize).is_some_and(|&ty| module.types.integer_bits(ty).is_some()),
                        "allocsize must name integer parameters, and there is none with the index {index}"
                    );
                }
            }
            Attribute::String { key, value } => match (&module.strings[key], &module.strings[value]) {
                (b"alloc-variant-zeroed", name) => check_zeroed_variant(context, set, ty, name)?,
                (b"vector-function-abi-variant", name) => {
                    ensure!(
                        vector_variant::fits(module, name, ty),
                        "\"{}\" is no name for a vector variant of this function",
                        Escaped(name)
                    );
                }
                (b"modular-format", value) => {
                    let fields: Vec<_> = value.split(|&byte| byte == b',').collect();
                    ensure!(fields.len() >= 5, "\"modular-format\" needs at least five fields");
                    let last = parameters.len() + usize::from(vararg);
                    ensure!(
                        parse_unsigned(fields[2]).is_some_and(|first| first as usize <= last),
                        "the third field of \"modular-format\" must be the number of a parameter"
                    );
                }
                _ => {}
            },
            _ => {}
        }
    }
    Ok(())
}

fn check_zeroed_variant(context: &Context<'_>, set: AttributeSetId, ty: TypeId, name: &[u8]) -> Checked {
    let attributes = &context.module.attributes;
    let Some((variant, function)) = context.find_global(name).and_then(|found| Some((found, found.as_function()?)))
    else {
        return Ok(());
    };
    let (name, its_set) = (Escaped(name), attributes.set_at(function.attributes, AttributeIndex::Function));
    let family = |set| attributes.find_string(&context.module.strings, set, b"alloc-family");
    ensure!(
        family(set).is_none() || family(set) == family(its_set),
        "the zeroed variant @{name} must be of the same \"alloc-family\""
    );
    ensure!(
        matches!(attributes.find(its_set, AllocKind), Some(Attribute::Integer(_, bits))
            if alloc_kinds(bits, &["zeroed"]) > 0),
        "the zeroed variant @{name} must have allockind(\"zeroed\")"
    );
    ensure!(variant.value_type == ty, "the zeroed variant @{name} must have the same type");
    Ok(())
}
