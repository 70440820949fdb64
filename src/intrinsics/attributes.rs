//! The attributes that LLVM 22 gives an intrinsic.
//!
//! A row lists, for the function, its result and each parameter, the number of a line of `attributes.txt` or nothing.
//! Such a line is a set: keywords, each with its numbers after `=`.

use std::sync::LazyLock;

use super::Intrinsic;
use crate::ir::{Attribute, AttributeKind, AttributeListId, AttributeSetId, Module, TypeId};

static SETS: LazyLock<Vec<&str>> = LazyLock::new(|| include_str!("attributes.txt").lines().collect());

impl Intrinsic {
    /// The attributes of a declaration of the type `function_type`, which fits the signature.
    pub fn attributes(self, module: &Module, function_type: TypeId) -> AttributeListId {
        let types = std::iter::once(&function_type).chain(module.types.get(function_type).parts);
        let set = |(line, &ty): (&str, &TypeId)| {
            let Some(words) = line.parse().ok().and_then(|line: usize| SETS.get(line)) else {
                return AttributeSetId::EMPTY;
            };
            let mut attributes = words.split(' ').filter_map(|word| attribute(module, word, ty)).collect();
            module.attributes.add_set(&module.strings, &mut attributes)
        };
        module.attributes.add_list(&self.attributes.split(',').zip(types).map(set).collect::<Vec<_>>())
    }
}

fn attribute(module: &Module, word: &str, ty: TypeId) -> Option<Attribute> {
    let mut parts = word.split('=');
    let kind = AttributeKind::from_keyword(parts.next()?.as_bytes())?;
    let mut number = || parts.next()?.parse::<i64>().ok();
    Some(match (number(), number()) {
        (Some(lower), Some(upper)) => {
            let scalar = module.types.scalar(ty);
            module.types.integer_bits(scalar)?;
            let bounds = [lower, upper].map(|bound| module.integer(scalar, bound));
            (bounds[0] != bounds[1]).then_some(Attribute::Range(kind, bounds))?
        }
        (Some(number), None) => Attribute::Integer(kind, number as u64),
        _ => Attribute::Flag(kind),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_is_an_attribute() {
        let module = Module::default();
        for word in SETS.iter().flat_map(|set| set.split_whitespace()) {
            assert!(attribute(&module, word, TypeId::I32).is_some(), "{word}");
        }
    }
}
