//! Floating-point intrinsics as plain instructions, as older intrinsics, or as calls of the C library.

use num_bigint::BigInt;

use crate::ir::BinaryOp::{And, FAdd, Or};
use crate::ir::Predicate::{Eq, FOeq, FOge, FOgt, FOlt, FUno, Slt, Uge, Ult};
use crate::ir::{Align, AtomicOrdering, Bits, CastOp, FloatKind, MemoryAccess, Op, StringId, TypeId, TypeKind, Value};
use crate::version::rewrite::{CallSite, Declaration, Planner, Rule, rule};

pub(super) fn choose(planner: &mut Planner<'_>, new: Declaration<'_>, stem: &str) -> Option<Rule> {
    let types = &planner.module.types;
    let TypeKind::Float(format) = types.kind(types.scalar(*new.parameters.first()?)) else { return None };
    let mut same_type =
        |stem| planner.callee_of_type(stem, new.ty).and_then(|callee| rule(move |site| site.redirect(callee)));
    match stem {
        // These differ only for signalling NaNs, and where the rounding mode was changed.
        "minimumnum" => same_type("minnum"),
        "maximumnum" => same_type("maxnum"),
        "roundeven" => same_type("nearbyint"),
        "lround" | "llround" | "lrint" | "llrint" => {
            let round = planner.callee(stem.trim_start_matches('l'), new.parameters[0], new.parameters)?;
            rule(move |site| {
                let rounded = site.call(round, &[site.arguments[0]]);
                let result = site.cast(CastOp::FpToSi, rounded, site.ty);
                site.replace_keeping_name(result)
            })
        }
        "minimum" | "maximum" => expanding(
            format,
            if stem == "minimum" {
                |site, bits| extreme(site, bits, true)
            } else {
                |site, bits| extreme(site, bits, false)
            },
        ),
        "fptosi.sat" => expanding(format, |site, bits| saturate(site, bits, true)),
        "fptoui.sat" => expanding(format, |site, bits| saturate(site, bits, false)),
        "is.fpclass" => expanding(format, classify),
        "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" | "exp10" | "ldexp" | "frexp"
        | "modf" | "sincos" => library_call(planner, new, stem),
        _ => None,
    }
}

/// The layout of an IEEE format.
#[derive(Clone, Copy)]
struct Layout {
    width: u32,
    fraction: u32,
}

impl Layout {
    fn sign(self) -> u128 {
        1 << (self.width - 1)
    }

    fn infinity(self) -> u128 {
        self.sign() - (1 << self.fraction)
    }

    /// The bits of two to the power `exponent`, or of infinity if that is too great.
    fn power_of_two(self, exponent: u32) -> u128 {
        let bias = (1 << (self.width - self.fraction - 2)) - 1;
        if u128::from(exponent) > bias { self.infinity() } else { (bias + u128::from(exponent)) << self.fraction }
    }
}

fn expanding(format: FloatKind, expand: fn(&mut CallSite<'_>, Layout) -> Option<Value>) -> Option<Rule> {
    let fraction = match format {
        FloatKind::Half => 10,
        FloatKind::BFloat => 7,
        FloatKind::Float => 23,
        FloatKind::Double => 52,
        FloatKind::Fp128 => 112,
        FloatKind::X86Fp80 | FloatKind::PpcFp128 => return None,
    };
    rule(move |site| {
        let result = expand(site, Layout { width: format.bits(), fraction })?;
        site.replace_keeping_name(result)
    })
}

fn with_bits(site: &CallSite<'_>, ty: TypeId, bits: u128) -> Value {
    let module = site.module;
    module.splat(ty, module.number(module.types.scalar(ty), Bits::from_le_bytes(&module.strings, &bits.to_le_bytes())))
}

fn bits_of(site: &mut CallSite<'_>, layout: Layout, value: Value) -> Value {
    let types = &site.module.types;
    site.cast(CastOp::BitCast, value, types.with_shape_of(site.type_of(value), types.integer(layout.width)))
}

/// A NaN wins, and a negative zero is less than a positive one.
fn extreme(site: &mut CallSite<'_>, layout: Layout, is_least: bool) -> Option<Value> {
    let (a, b) = (site.arguments[0], site.arguments[1]);
    let is_first = site.compare(if is_least { FOlt } else { FOgt }, a, b);
    let ordered = site.select(is_first, a, b);
    let [a_bits, b_bits] = [a, b].map(|value| bits_of(site, layout, value));
    let joined = site.binary(if is_least { Or } else { And }, a_bits, b_bits);
    let (of_equals, are_equal) = (site.cast(CastOp::BitCast, joined, site.ty), site.compare(FOeq, a, b));
    let number = site.select(are_equal, of_equals, ordered);
    let (has_nan, nan) = (site.compare(FUno, a, b), site.binary(FAdd, a, b));
    Some(site.select(has_nan, nan, number))
}

fn saturate(site: &mut CallSite<'_>, layout: Layout, is_signed: bool) -> Option<Value> {
    let (module, value, ty) = (site.module, site.arguments[0], site.ty);
    let (float, scalar) = (site.type_of(value), module.types.scalar(ty));
    let magnitude = module.types.integer_bits(scalar)? - u32::from(is_signed);
    let integer = |number: BigInt| module.splat(ty, module.big_integer(scalar, &number));
    let (end, past_greatest) = (layout.power_of_two(magnitude), BigInt::from(1) << magnitude);
    let converted = site.cast(if is_signed { CastOp::FpToSi } else { CastOp::FpToUi }, value, ty);
    let is_within = site.compare(FOgt, value, with_bits(site, float, if is_signed { end | layout.sign() } else { 0 }));
    let floored =
        site.select(is_within, converted, integer(if is_signed { -past_greatest.clone() } else { BigInt::ZERO }));
    let is_past = site.compare(FOge, value, with_bits(site, float, end));
    let clamped = site.select(is_past, integer(past_greatest - 1), floored);
    let is_nan = site.compare(FUno, value, value);
    Some(site.select(is_nan, module.null(ty), clamped))
}

/// Each class is a range of magnitudes, and all but the NaNs have a sign.
fn classify(site: &mut CallSite<'_>, layout: Layout) -> Option<Value> {
    let (classes, bits) = (site.constant_argument(1)?, bits_of(site, layout, site.arguments[0]));
    let ty = site.type_of(bits);
    let (magnitude, is_negative) =
        (site.binary(And, bits, with_bits(site, ty, layout.sign() - 1)), site.compare(Slt, bits, site.integer(ty, 0)));
    let (infinity, normal) = (layout.infinity(), 1 << layout.fraction);
    let quiet = infinity | normal >> 1;
    // The bits of the negative and the positive class, and their range.
    let ranges = [
        ([0, 0], infinity + 1..quiet),
        ([1, 1], quiet..layout.sign()),
        ([2, 9], infinity..infinity + 1),
        ([3, 8], normal..infinity),
        ([4, 7], 1..normal),
        ([5, 6], 0..1),
    ];
    let mut result = site.integer(site.ty, 0);
    for (positions, range) in ranges {
        let [negative, positive] = positions.map(|position| classes >> position & 1 != 0);
        if !negative && !positive {
            continue;
        }
        let (from_start, before_end) = (
            site.compare(Uge, magnitude, with_bits(site, ty, range.start)),
            site.compare(Ult, magnitude, with_bits(site, ty, range.end)),
        );
        let mut matches = site.binary(And, from_start, before_end);
        if negative != positive {
            let has_sign = site.compare(Eq, is_negative, site.integer(site.ty, negative.into()));
            matches = site.binary(And, matches, has_sign);
        }
        result = site.binary(Or, result, matches);
    }
    Some(result)
}

/// The call that the code generator would have made. A GPU has no such library.
fn library_call(planner: &mut Planner<'_>, new: Declaration<'_>, stem: &str) -> Option<Rule> {
    let (module, float) = (planner.module, new.parameters[0]);
    let suffix = match module.types.kind(float) {
        _ if module.triple().is_gpu()
            || new.parameters[1..].iter().any(|&other| other != float && other != TypeId::I32) =>
        {
            return None;
        }
        TypeKind::Float(FloatKind::Float) => "f",
        TypeKind::Float(FloatKind::Double) => "",
        TypeKind::Float(FloatKind::X86Fp80) => "l",
        _ => return None,
    };
    let mut declare =
        |stem: &str, parameters: &[TypeId]| planner.library_function(&format!("{stem}{suffix}"), float, parameters);
    let pair = |site: &mut CallSite<'_>, members: [Value; 2]| {
        let first = site.insert_value(site.module.undef(site.ty), members[0], 0);
        let both = site.insert_value(first, members[1], 1);
        site.replace_keeping_name(both)
    };
    match (stem, module.types.member(new.result, 1)) {
        ("sincos", _) => {
            let callees = [declare("sin", &[float])?, declare("cos", &[float])?];
            rule(move |site| {
                let members = callees.map(|callee| site.call(callee, &[site.arguments[0]]));
                pair(site, members)
            })
        }
        (_, Some(second)) if second == TypeId::I32 || second == float => {
            let callee = declare(stem, &[float, TypeId::PTR])?;
            let align: Align = planner.layout()?.layout_of(module, second)?.abi_align;
            rule(move |site| {
                let slot = site.stack_slot(second, align);
                let first = site.call(callee, &[site.arguments[0], slot]);
                let access = MemoryAccess {
                    align,
                    volatile: false,
                    ordering: AtomicOrdering::NotAtomic,
                    scope: StringId::EMPTY,
                };
                let second = site.emit(Op::Load(access), second, &[slot]);
                pair(site, [first, second])
            })
        }
        (_, Some(_)) => None,
        (_, None) => {
            let callee = declare(stem, new.parameters)?;
            rule(move |site| site.replace_by_call(callee, &site.arguments.clone()))
        }
    }
}
