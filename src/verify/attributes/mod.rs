//! Attributes: the rules for a list as a whole, on a function or a call.

mod function;
mod value;
mod vector_variant;

use super::Checked;
use super::context::{Context, Memo, Subject};
use crate::ir::attribute_values::memory;
use crate::ir::{
    Attribute, AttributeIndex, AttributeKind, AttributeListId, AttributePlaces, AttributeSetId, Module, TypeId,
    TypeKind,
};
use crate::{Error, Escaped};
use value::check_value;

/// A set of kinds of attribute.
#[derive(Clone, Copy, Default)]
pub(super) struct Kinds(u128);

const _: () = assert!(AttributeKind::ALL.len() <= u128::BITS as usize);

impl Kinds {
    pub const fn of(mut kinds: &[AttributeKind]) -> Self {
        let mut bits = 0;
        while let [kind, rest @ ..] = kinds {
            (bits, kinds) = (bits | 1 << *kind as u32, rest);
        }
        Kinds(bits)
    }

    #[inline]
    pub fn has(self, kind: AttributeKind) -> bool {
        self.has_any(Self::of(&[kind]))
    }

    #[inline]
    pub fn has_any(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The kinds that are also in `other`.
    pub fn among(self, other: Self) -> impl Iterator<Item = AttributeKind> {
        let without_first = |&bits: &u128| Some(bits & bits.wrapping_sub(1));
        let rests = std::iter::successors(Some(self.0 & other.0), without_first).take_while(|&bits| bits != 0);
        rests.map(|bits| AttributeKind::ALL[bits.trailing_zeros() as usize])
    }

    fn union(self, other: Self) -> Self {
        Kinds(self.0 | other.0)
    }

    /// Checks that there is at most one of each group.
    fn check_exclusive(self, groups: &[Kinds]) -> Checked {
        for &group in groups {
            let mut found = self.among(group);
            if let (Some(first), Some(second)) = (found.next(), found.next()) {
                crate::bail!("the attributes {} and {} exclude each other", first.keyword(), second.keyword());
            }
        }
        Ok(())
    }
}

/// The kinds in every set and every list.
pub(super) struct AttributeFacts {
    sets: Vec<Kinds>,
    lists: Vec<Kinds>,
}

impl AttributeFacts {
    pub fn new(module: &Module) -> Self {
        let attributes = &module.attributes;
        let of_set = |index| {
            let kinds = attributes.get(AttributeSetId::new(index)).iter().filter_map(|attribute| attribute.kind());
            kinds.map(|kind| Kinds::of(&[kind])).fold(Kinds::default(), Kinds::union)
        };
        // Other threads may add to the tables meanwhile, and a list is added after its sets.
        let list_count = attributes.list_id_bound();
        let sets: Vec<_> = (0..attributes.set_id_bound()).map(of_set).collect();
        let of_list = |index| {
            let members = attributes.sets(AttributeListId::new(index));
            members.iter().map(|set| sets[set.index()]).fold(Kinds::default(), Kinds::union)
        };
        AttributeFacts { lists: (0..list_count).map(of_list).collect(), sets }
    }

    #[inline]
    pub fn in_set(&self, set: AttributeSetId) -> Kinds {
        self.sets[set.index()]
    }

    /// The kinds at any place of a list.
    #[inline]
    pub fn in_list(&self, list: AttributeListId) -> Kinds {
        self.lists[list.index()]
    }
}

/// What a list of attributes describes, or describes a call of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Callee {
    Function,
    Intrinsic,
    InlineAsm,
}

/// Checks the attributes of a function or a call, apart from those of arguments that `...` stands for.
#[inline]
pub(super) fn check_list(
    context: &Context<'_>,
    list: AttributeListId,
    ty: TypeId,
    callee: Callee,
    memo: &mut Memo,
) -> Checked {
    if list == AttributeListId::EMPTY {
        return Ok(());
    }
    memo.once(Subject::Attributes(list, ty, callee), |memo| {
        let Some((result, parameters, _)) = context.module.types.signature(ty) else { return Ok(()) };
        let set_at = |index| context.module.attributes.set_at(list, index);
        check_value(context, set_at(AttributeIndex::Result), result, AttributePlaces::RESULT)
            .map_err(|error| error.context("result"))?;
        check_parameters(context, list, parameters.iter().copied(), ty)?;
        let anywhere = context.attributes.in_list(list);
        if anywhere.has_any(Kinds::of(&[AttributeKind::ImmArg, AttributeKind::ElementType])) {
            check_intrinsic_only(context, list, parameters.len(), callee)?;
        }
        let own = set_at(AttributeIndex::Function);
        memo.once(Subject::FunctionAttributes(own), |_| function::check_alone(context, own))?;
        function::check_against_type(context, own, ty)?;
        if anywhere.has(AttributeKind::Writable)
            && let Some(Attribute::Integer(_, effects)) = context.module.attributes.find(own, AttributeKind::Memory)
        {
            let access = memory::ACCESSES[memory::access(effects, 0)];
            ensure!(access.ends_with("write"), "a writable parameter needs memory(...) to allow writing argmem");
        }
        Ok(())
    })
}

/// Checks the attributes of parameters or arguments of these types, each alone and against the others.
pub(super) fn check_parameters(
    context: &Context<'_>,
    list: AttributeListId,
    types: impl ExactSizeIterator<Item = TypeId>,
    function_type: TypeId,
) -> Checked {
    use AttributeKind::{InAlloca, Nest, Returned, StructRet, SwiftAsync, SwiftError, SwiftSelf};
    const AT_MOST_ONCE: Kinds = Kinds::of(&[Nest, Returned, StructRet, SwiftAsync, SwiftError, SwiftSelf]);
    let Some((result, declared, _)) = context.module.types.signature(function_type) else { return Ok(()) };
    let (count, mut earlier) = (types.len(), Kinds::default());
    let sets = context.module.attributes.sets(list).iter().skip(AttributeIndex::Parameter(0).position());
    for (index, (&set, ty)) in sets.zip(types).enumerate() {
        let (kinds, is_variadic) = (context.attributes.in_set(set), index >= declared.len());
        let check = || {
            check_value(context, set, ty, AttributePlaces::PARAMETER)?;
            let at_most_once = if is_variadic { Kinds::of(&[Nest, Returned]) } else { AT_MOST_ONCE };
            if let Some(kind) = kinds.among(Kinds(earlier.0 & at_most_once.0)).next() {
                crate::bail!("only one parameter can be {}", kind.keyword());
            }
            let last = if is_variadic { count } else { declared.len() };
            ensure!(index + 1 == last || !kinds.has(InAlloca), "only the last parameter can be inalloca");
            ensure!(
                index < 2 || is_variadic || !kinds.has(StructRet),
                "only the first or second parameter can be sret"
            );
            ensure!(
                !kinds.has(Returned) || has_same_bits(context.module, ty, result),
                "a returned parameter must have the type of the result"
            );
            Ok(())
        };
        check().map_err(|error: Error| error.context(format_args!("parameter {}", index + 1)))?;
        earlier = earlier.union(kinds);
    }
    Ok(())
}

fn check_intrinsic_only(context: &Context<'_>, list: AttributeListId, count: usize, callee: Callee) -> Checked {
    let has =
        |kind| (0..count).any(|index| context.module.attributes.has(list, AttributeIndex::Parameter(index), kind));
    ensure!(callee == Callee::Intrinsic || !has(AttributeKind::ImmArg), "immarg is only for intrinsics");
    ensure!(
        callee != Callee::Function || !has(AttributeKind::ElementType),
        "elementtype is only for calls of intrinsics and inline assembly"
    );
    Ok(())
}

/// Whether one type can stand for the other in a register.
fn has_same_bits(module: &Module, one: TypeId, other: TypeId) -> bool {
    let types = &module.types;
    let size = |ty| match types.kind(ty) {
        TypeKind::X86Amx => Some((8192, false)),
        TypeKind::Vector { len, scalable } => {
            Some((u64::from(len) * u64::from(types.number_bits(types.scalar(ty)).unwrap_or(0)), scalable))
        }
        _ => None,
    };
    one == other || (size(one).is_some() && size(one) == size(other))
}

/// The string attributes that are switches, wherever they stand.
pub(super) const SWITCHES: &[&str] = &[
    "allow_direct_access_in_hot_patch_function",
    "less-precise-fpmad",
    "loader-replaceable",
    "marked_for_windows_hot_patching",
    "no-infs-fp-math",
    "no-inline-line-tables",
    "no-jump-tables",
    "no-nans-fp-math",
    "no-signed-zeros-fp-math",
    "profile-sample-accurate",
    "use-sample-profile",
];

pub(super) fn is_one_of(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| word.as_bytes() == text)
}

/// Checks what holds of a set at any place.
fn check_set(context: &Context<'_>, set: AttributeSetId, place: AttributePlaces) -> Checked {
    let strings = &context.module.strings;
    for &attribute in context.module.attributes.get(set) {
        if let Attribute::String { key, value } = attribute {
            let (key, value) = (&strings[key], &strings[value]);
            ensure!(
                is_one_of(value, &["", "true", "false"]) || !is_one_of(key, SWITCHES),
                "\"{}\" must be \"true\" or \"false\", not \"{}\"",
                Escaped(key),
                Escaped(value)
            );
        } else if let Some(kind) = attribute.kind().filter(|kind| !kind.places().contains(place)) {
            let place = match place {
                AttributePlaces::FUNCTION => "functions",
                AttributePlaces::RESULT => "results",
                _ => "parameters",
            };
            crate::bail!("the attribute {} does not apply to {place}", kind.keyword());
        }
    }
    Ok(())
}
