//! The intrinsics that took an alignment or a size as an argument.

use crate::ir::{
    Align, Attribute, AttributeIndex, AttributeKind, AttributeListId, CastOp, Flags, MAX_NESTING, Module, Op, TypeId,
    Value,
};
use crate::version::rewrite::{CallSite, Declaration, Planner, Rule, rule};

/// Each masked access, with the position of its pointer. The alignment followed that.
const MASKED: &[(&str, usize)] =
    &[("masked.load", 0), ("masked.gather", 0), ("masked.store", 1), ("masked.scatter", 1)];

pub(super) fn choose(planner: &mut Planner<'_>, old: Declaration<'_>) -> Option<Rule> {
    let stem = |stems: &[&'static str]| stems.iter().copied().find(|stem| old.is(stem));
    match *old.parameters {
        [_, pointer] => lifetime(planner, stem(&["lifetime.start", "lifetime.end"])?, pointer),
        [_, _, _, _] => masked(planner, old, *MASKED.iter().find(|(stem, _)| old.is(stem))?),
        [target, source, len, _, volatile] => {
            let stem = stem(&["memcpy", "memmove", "memset"])?;
            let callee = planner.successor(stem, old.result, &[target, source, len, volatile])?;
            rule(move |site| {
                let (module, align) = (site.module, alignment(site, 3)?);
                let mut sets = module.attributes.sets(site.call.attributes).to_vec();
                if let position = AttributeIndex::Parameter(3).position()
                    && position < sets.len()
                {
                    sets.remove(position);
                }
                let pointers = 0..if stem == "memset" { 1 } else { 2 };
                let attributes =
                    pointers.fold(module.attributes.add_list(&sets), |list, index| aligned(module, list, index, align));
                site.arguments.remove(3);
                site.call_with(callee, &site.arguments.clone(), attributes);
                site.remove()
            })
        }
        _ => None,
    }
}

/// The alignment that an argument gives, where zero means none.
fn alignment(site: &CallSite<'_>, index: usize) -> Option<Option<Align>> {
    match site.constant_argument(index)? {
        0 => Some(None),
        bytes => Align::from_bytes(bytes).map(Some),
    }
}

fn aligned(module: &Module, list: AttributeListId, parameter: usize, align: Option<Align>) -> AttributeListId {
    module.attributes.edit(&module.strings, list, AttributeIndex::Parameter(parameter), |set| {
        set.retain(|attribute| attribute.kind() != Some(AttributeKind::Alignment));
        set.extend(align.map(|align| Attribute::Integer(AttributeKind::Alignment, align.bytes())));
    })
}

fn masked(planner: &mut Planner<'_>, old: Declaration<'_>, (stem, pointer): (&str, usize)) -> Option<Rule> {
    let (module, mut parameters) = (planner.module, old.parameters.to_vec());
    parameters.remove(pointer + 1);
    let callee = planner.successor(stem, old.result, &parameters)?;
    // Only the accesses through a vector of pointers could leave the alignment to the type.
    let element = module.types.scalar(if pointer == 0 { old.result } else { parameters[0] });
    let natural = module
        .types
        .lanes(parameters[pointer])
        .and_then(|_| Some(planner.layout()?.layout_of(module, element)?.abi_align));
    rule(move |site| {
        let align = alignment(site, pointer + 1)?.or(natural)?;
        let mut arguments = site.arguments.clone();
        arguments.remove(pointer + 1);
        site.body[site.id].flags = Flags::empty();
        site.retarget(callee, &arguments, aligned(site.module, AttributeListId::EMPTY, pointer, Some(align)))
    })
}

/// A marker now takes an `alloca` itself. One for anything else is dropped, which only keeps the memory alive.
fn lifetime(planner: &mut Planner<'_>, stem: &str, pointer: TypeId) -> Option<Rule> {
    // The pointer may be cast from the address space of the stack.
    let stack = planner.module.types.pointer(planner.layout().map_or(0, |layout| layout.alloca_address_space));
    let declare = |ty| Some((ty, planner.callee(stem, TypeId::VOID, &[ty])?));
    let callees: Vec<_> = [pointer, stack, TypeId::PTR].into_iter().map(declare).collect::<Option<_>>()?;
    rule(move |site| {
        if let Some(alloca) = underlying_alloca(site, site.arguments[1]) {
            let ty = site.type_of(alloca);
            if let Some(&(_, callee)) = callees.iter().find(|(pointer, _)| *pointer == ty) {
                site.call(callee, &[alloca]);
            }
        }
        site.remove()
    })
}

fn underlying_alloca(site: &CallSite<'_>, mut pointer: Value) -> Option<Value> {
    // Casts may form a circle in unreachable code.
    for _ in 0..MAX_NESTING {
        let instruction = &site.body[pointer.as_instruction()?];
        let operands = site.body.operands(instruction);
        pointer = match instruction.op {
            Op::Alloca { .. } => return Some(pointer),
            Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => operands[0],
            Op::GetElementPtr { .. } if operands[1..].iter().all(|&index| site.module.is_null(index)) => operands[0],
            Op::Call(call) => {
                let callee = operands[0].as_global().and_then(|callee| site.module.globals[callee].as_function());
                let lists = [call.attributes, callee.map_or(AttributeListId::EMPTY, |callee| callee.attributes)];
                let is_returned = |index| {
                    lists.iter().any(|&list| {
                        site.module.attributes.has(list, AttributeIndex::Parameter(index), AttributeKind::Returned)
                    })
                };
                let arguments = site.body.call_operands(instruction).arguments;
                arguments[(0..arguments.len()).find(|&index| is_returned(index))?]
            }
            _ => return None,
        };
    }
    None
}
