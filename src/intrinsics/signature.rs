//! Signatures: matching a function type against one, and making the type that one stands for.
//!
//! The table spells a signature as `results:parameters`, each a list of patterns between commas. A pattern is a sign,
//! a number, and possibly another pattern `T`. `N` is the position of an overloaded type.
//!
//! | Pattern | Type |
//! |---|---|
//! | `i32`, `f32`, `b16`, `d128` | an integer, a float, `bfloat`, `ppc_fp128` |
//! | `v4T`, `n4T` | a fixed and a scalable vector |
//! | `p1T` | a pointer in an address space. `T` is its pointee in LLVM 14 and before |
//! | `s`, `m`, `t`, `x`, `c`, `M` | `{}`, `metadata`, `token`, `x86_amx`, SVE's counter, the former `x86_mmx` |
//! | `A`, `I`, `F`, `V`, `PT` | overloaded: any type, integers, floats, a vector, a pointer |
//! | `GN` | overloaded: a vector of pointers as long as `N` |
//! | `=N`, `eN`, `wNT` | `N` itself, its element, `T` in its shape |
//! | `+N`, `-N`, `zN` | `N` with elements twice as wide, half as wide, or integers of their width |
//! | `hN`, `qN`, `/N/3` | `N` with each element cut in two or in four, or with a third of its elements |
//! | `...` | any further arguments |

use super::{Intrinsic, Overloads};
use crate::ir::{FloatKind, Module, TypeId, TypeKind, Types};

/// The part of a function type that does not fit a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// The type of the result.
    Result,
    /// The type of the parameter with this index.
    Parameter(usize),
    /// The number of parameters, of which the signature has this many.
    ParameterCount(usize),
    /// The presence or absence of `...`.
    Vararg,
}

const VARARG: &str = "...";

fn patterns(list: &'static str) -> impl Iterator<Item = &'static str> + Clone {
    // An array of characters is searched for in place, which for lists this short beats a call of `memchr`.
    list.split([',']).filter(|&pattern| !pattern.is_empty() && pattern != VARARG)
}

/// The sign, the number and the rest of a pattern.
fn split(pattern: &str) -> Option<(u8, u32, &str)> {
    let (sign, tail) = pattern.split_at_checked(1)?;
    let (digits, rest) = tail.split_at(tail.bytes().take_while(u8::is_ascii_digit).count());
    Some((sign.as_bytes()[0], digits.parse().unwrap_or(0), rest))
}

fn is_overloaded(pattern: &str) -> bool {
    pattern.starts_with(['A', 'I', 'F', 'V', 'P', 'G'])
}

impl Intrinsic {
    /// Whether it has declarations of several types, which their names spell.
    pub fn is_overloaded(self) -> bool {
        self.patterns().any(is_overloaded)
    }

    /// The overloaded types of a declaration of the type `function_type`, or where that does not fit.
    pub fn overloads(self, module: &Module, function_type: TypeId) -> Result<Overloads, Mismatch> {
        let types = &module.types;
        let (result, parameters, vararg) = types.signature(function_type).ok_or(Mismatch::Result)?;
        let (result_patterns, parameter_patterns) = self.sides();
        let result_count = patterns(result_patterns).count();
        let results = match (result_count, types.get(result)) {
            (0, _) if result == TypeId::VOID => &[],
            (1, _) => std::slice::from_ref(&result),
            (2.., found) if found.kind == (TypeKind::Struct { packed: false }) => found.parts,
            _ => return Err(Mismatch::Result),
        };
        let parameter_count = patterns(parameter_patterns).count();
        if results.len() != result_count {
            return Err(Mismatch::Result);
        } else if parameters.len() != parameter_count {
            return Err(Mismatch::ParameterCount(parameter_count));
        } else if vararg != self.signature.ends_with(VARARG) {
            return Err(Mismatch::Vararg);
        }
        let pairs = self.patterns().zip(results.iter().chain(parameters).copied());
        let overloads: Overloads =
            pairs.clone().filter(|(pattern, _)| is_overloaded(pattern)).map(|(_, ty)| ty).collect();
        let maker = Maker { module, overloads: &overloads, typed_pointers: false };
        let fits = |(pattern, ty)| match is_overloaded(pattern) {
            true => maker.admits(pattern, ty),
            false => maker.make(pattern) == Some(ty),
        };
        match pairs.map(fits).position(|fits| !fits) {
            Some(position) => Err(position.checked_sub(result_count).map_or(Mismatch::Result, Mismatch::Parameter)),
            None => Ok(overloads),
        }
    }

    /// The type of the declaration with these overloaded types, unless they do not fit.
    pub fn function_type(self, module: &Module, overloads: &[TypeId]) -> Option<TypeId> {
        self.make_type(Maker { module, overloads, typed_pointers: false })
    }

    /// The type of the declaration that has the types of `function_type` wherever the signature leaves a choice.
    pub fn nearest_type(self, module: &Module, function_type: TypeId) -> Option<TypeId> {
        let (result, parameters, _) = module.types.signature(function_type)?;
        let results = match patterns(self.sides().0).count() {
            0 => &[],
            1 => std::slice::from_ref(&result),
            _ => module.types.get(result).parts,
        };
        let pairs = self.patterns().zip(results.iter().chain(parameters));
        let overloads: Overloads = pairs.filter(|(pattern, _)| is_overloaded(pattern)).map(|(_, &ty)| ty).collect();
        self.function_type(module, &overloads)
    }

    /// [`Self::function_type`] for a release with typed pointers, which the `overloads` are made to have too.
    ///
    /// An opaque pointer comes to point to what the signature says, or else to `i8`.
    pub fn typed_function_type(self, module: &Module, overloads: &mut [TypeId]) -> Option<TypeId> {
        let types = &module.types;
        // Pointees refer only to overloaded types that are no pointers, or that come earlier.
        for (index, pattern) in self.patterns().filter(|pattern| is_overloaded(pattern)).enumerate() {
            let ty = *overloads.get(index)?;
            let TypeKind::Pointer { address_space } = types.kind(types.scalar(ty)) else { continue };
            let maker = Maker { module, overloads, typed_pointers: true };
            let pointee = match split(pattern)? {
                (b'P', _, pointee) => maker.make(pointee),
                (b'G', number, _) => overloads.get(number as usize).map(|&vector| types.scalar(vector)),
                _ => None,
            };
            overloads[index] = types.with_shape_of(ty, maker.pointer(address_space, pointee));
        }
        self.make_type(Maker { module, overloads, typed_pointers: true })
    }

    fn make_type(self, maker: Maker<'_>) -> Option<TypeId> {
        let mut chosen = maker.overloads.iter().copied();
        let make = |pattern| match is_overloaded(pattern) {
            true => chosen.next().filter(|&ty| maker.admits(pattern, ty)),
            false => maker.make(pattern),
        };
        let all: Vec<_> = self.patterns().map(make).collect::<Option<_>>()?;
        let (results, parameters) = all.split_at(patterns(self.sides().0).count());
        let types = &maker.module.types;
        let result = match results {
            [] => TypeId::VOID,
            [result] => *result,
            _ => types.literal_struct(results, false),
        };
        chosen.next().is_none().then(|| types.function(result, parameters, self.signature.ends_with(VARARG)))
    }

    fn sides(self) -> (&'static str, &'static str) {
        self.signature.split_once(':').unwrap_or_default()
    }

    fn patterns(self) -> impl Iterator<Item = &'static str> + Clone {
        let (results, parameters) = self.sides();
        patterns(results).chain(patterns(parameters))
    }
}

/// Makes the types that patterns stand for.
#[derive(Clone, Copy)]
struct Maker<'a> {
    module: &'a Module,
    overloads: &'a [TypeId],
    typed_pointers: bool,
}

impl Maker<'_> {
    /// Whether an overloaded pattern may stand for `ty`.
    fn admits(self, pattern: &str, ty: TypeId) -> bool {
        let types = &self.module.types;
        let scalar = types.scalar(ty);
        match split(pattern) {
            Some((b'I', ..)) => types.integer_bits(scalar).is_some(),
            Some((b'F', ..)) => matches!(types.kind(scalar), TypeKind::Float(_)),
            Some((b'V', ..)) => scalar != ty,
            Some((b'P', ..)) => types.address_space(ty).is_some(),
            Some((b'G', number, _)) => {
                let is_as_long = self.vector(number).is_some_and(|vector| types.kind(vector) == types.kind(ty));
                is_as_long && types.address_space(scalar).is_some()
            }
            _ => true,
        }
    }

    /// The type of a pattern that is not overloaded.
    fn make(self, pattern: &str) -> Option<TypeId> {
        let Module { types, strings, .. } = self.module;
        let (sign, number, rest) = split(pattern)?;
        let referred = || self.overloads.get(number as usize).copied();
        let with_element = |ty: TypeId, element: TypeId| types.with_shape_of(ty, element);
        Some(match sign {
            b'i' => types.integer(number),
            b'f' => self.float(number)?,
            b'b' => types.add(TypeKind::Float(FloatKind::BFloat), &[]),
            b'd' => types.add(TypeKind::Float(FloatKind::PpcFp128), &[]),
            b'v' | b'n' => types.vector(self.make(rest)?, number, sign == b'n'),
            b'p' if self.typed_pointers => self.pointer(number, self.make(rest)),
            b'p' => types.pointer(number),
            b's' => types.literal_struct(&[], false),
            b'm' => TypeId::METADATA,
            b't' => TypeId::TOKEN,
            b'x' => types.add(TypeKind::X86Amx, &[]),
            b'c' => types.target(strings, strings.intern(b"aarch64.svcount"), &[], &[]),
            b'=' => referred()?,
            b'e' => types.scalar(self.vector(number)?),
            b'w' => with_element(referred()?, self.make(rest)?),
            b'+' => {
                let bits = types.integer_bits(types.scalar(referred()?))? * 2;
                with_element(referred()?, (bits <= Types::MAX_INTEGER_BITS).then(|| types.integer(bits))?)
            }
            b'-' => with_element(referred()?, self.halved(types.scalar(referred()?))?),
            b'z' => with_element(self.vector(number)?, types.integer(types.number_bits(types.scalar(referred()?))?)),
            b'h' => self.subdivided(self.vector(number)?)?,
            b'q' => self.subdivided(self.subdivided(self.vector(number)?)?)?,
            b'/' => {
                let (TypeKind::Vector { len, scalable }, (_, parts, _)) = (types.kind(referred()?), split(rest)?)
                else {
                    return None;
                };
                types.vector(types.scalar(referred()?), len.is_multiple_of(parts).then(|| len / parts)?, scalable)
            }
            _ => return None,
        })
    }

    fn vector(self, number: u32) -> Option<TypeId> {
        self.overloads.get(number as usize).copied().filter(|&ty| self.module.types.scalar(ty) != ty)
    }

    fn pointer(self, address_space: u32, pointee: Option<TypeId>) -> TypeId {
        self.module.types.add(TypeKind::TypedPointer { address_space }, &[pointee.unwrap_or(TypeId::I8)])
    }

    /// The IEEE format of a width, or x86's.
    fn float(self, bits: u32) -> Option<TypeId> {
        let format = FloatKind::ALL.iter().find(|format| format.bits() == bits)?;
        Some(self.module.types.add(TypeKind::Float(*format), &[]))
    }

    fn halved(self, scalar: TypeId) -> Option<TypeId> {
        match self.module.types.kind(scalar) {
            TypeKind::Integer { bits } if bits.is_multiple_of(2) => Some(self.module.types.integer(bits / 2)),
            TypeKind::Float(format @ (FloatKind::Float | FloatKind::Double)) => self.float(format.bits() / 2),
            _ => None,
        }
    }

    fn subdivided(self, vector: TypeId) -> Option<TypeId> {
        let types = &self.module.types;
        let TypeKind::Vector { len, scalable } = types.kind(vector) else { return None };
        Some(types.vector(self.halved(types.scalar(vector))?, len.checked_mul(2)?, scalable))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_gives_back_its_overloads() {
        let module = Module::default();
        let (data, pointers) = (module.types.vector(TypeId::I32, 4, false), module.types.vector(TypeId::PTR, 4, false));
        let gather = Intrinsic::named("masked.gather").unwrap();
        let ty = gather.function_type(&module, &[data, pointers]).unwrap();
        assert_eq!(gather.overloads(&module, ty).unwrap()[..], [data, pointers]);
        assert_eq!(gather.mangle(&module, &[data, pointers]), b"llvm.masked.gather.v4i32.v4p0");

        let mut typed = [data, pointers];
        gather.typed_function_type(&module, &mut typed).unwrap();
        assert_eq!(gather.mangle(&module, &typed), b"llvm.masked.gather.v4i32.v4p0i32");
    }

    #[test]
    fn the_part_that_does_not_fit_is_named() {
        let module = Module::default();
        let check = |result, parameters: &[TypeId]| {
            Intrinsic::named("smax").unwrap().overloads(&module, module.types.function(result, parameters, false))
        };
        assert_eq!(check(TypeId::FLOAT, &[TypeId::FLOAT; 2]), Err(Mismatch::Result));
        assert_eq!(check(TypeId::I8, &[TypeId::I8, TypeId::I16]), Err(Mismatch::Parameter(1)));
        assert_eq!(check(TypeId::I8, &[TypeId::I8]), Err(Mismatch::ParameterCount(2)));
    }
}
