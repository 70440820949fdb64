//! The intrinsics for memory, assumptions, coroutines and deoptimization.

use super::Rule;
use crate::ir::metadata::NodeKind;
use crate::ir::{
    Attribute, AttributeIndex, AttributeKind, AttributePlaces, AttributeShape, CallForm, ConstantKind, Op, TypeId,
    Value,
};
use crate::verify::attributes::{SWITCHES, is_one_of};
use crate::verify::body::CallSite;
use crate::verify::types::Traits;
use crate::verify::{Checked, attachments};
use crate::{Escaped, bail};

pub(super) fn rule(stem: &str) -> Option<Rule> {
    Some(match stem {
        "assume" => assume,
        "lifetime.start" | "lifetime.end" => lifetime,
        "experimental.noalias.scope.decl" => scope_declaration,
        "prefetch" => |site| site.check_limits(1, &[1, 3, 1]),
        "memcpy.element.unordered.atomic" | "memmove.element.unordered.atomic" => |site| atomic_elements(site, 2),
        "memset.element.unordered.atomic" => |site| atomic_elements(site, 1),
        "preserve.array.access.index" | "preserve.struct.access.index" => |site| site.element_type(0).map(drop),
        "ptrmask" => pointer_mask,
        "threadlocal.address" => thread_local_address,
        "coro.id" => coroutine_id,
        "experimental.guard" => check_deopt_state,
        "experimental.deoptimize" => deoptimize,
        "experimental.memset.pattern" => |site| {
            ensure!(site.context.types.has(site.argument_type(1), Traits::SIZED), "the pattern must have a size");
            Ok(())
        },
        "invariant.start" => |site| {
            ensure!(site.signed(0)? >= -1, "the size must be -1, or zero or more");
            Ok(())
        },
        "thread.pointer" => |site| {
            let space = site.context.layout.globals_address_space;
            ensure!(site.types().address_space(site.result) == Some(space), "the result must be in addrspace({space})");
            Ok(())
        },
        "reloc.none" => |site| {
            ensure!(site.metadata(0).as_string().is_some(), "the argument must be a metadata string");
            Ok(())
        },
        "init.trampoline" => |site| {
            let target = site.context.global(site.strip_casts(site.arguments[1]));
            ensure!(target.is_some_and(|target| target.as_function().is_some()), "argument 2 must be a function");
            Ok(())
        },
        "eh.exceptioncode" | "eh.exceptionpointer" => |site| {
            ensure!(site.checker.op_of(site.arguments[0]) == Some(Op::CatchPad), "the argument must be a catchpad");
            Ok(())
        },
        _ => return None,
    })
}

fn assume(site: &CallSite<'_>) -> Checked {
    let module = site.context.module;
    for (tag, operands) in site.operands.bundles() {
        ensure!(module.as_u64(site.arguments[0]) == Some(1), "with operand bundles, the condition must be true");
        let tag = &module.strings[tag];
        assumption(site, tag, operands).map_err(|error| error.context(format_args!("\"{}\"", Escaped(tag))))?;
    }
    Ok(())
}

/// Checks an operand bundle of `llvm.assume`, whose tag is mostly the name of an attribute.
fn assumption(site: &CallSite<'_>, tag: &[u8], operands: &[Value]) -> Checked {
    let is_pointer = |&value: &Value| site.types().address_space(site.checker.type_of(value)).is_some();
    let is_integer = |&value: &Value| site.types().integer_bits(site.checker.type_of(value)).is_some();
    let is_pointer_and_integers = operands.first().is_some_and(is_pointer) && operands[1..].iter().all(is_integer);
    let count = operands.len();
    let (fits, expected) = match (tag, AttributeKind::from_keyword(tag)) {
        (b"separate_storage", _) => (count == 2 && operands.iter().all(is_pointer), "two pointers"),
        (b"align", _) => (matches!(count, 2 | 3) && is_pointer_and_integers, "a pointer and one or two integers"),
        (b"dereferenceable", _) => (count == 2 && is_pointer_and_integers, "a pointer and an integer"),
        (_, Some(kind)) if kind.shape() == AttributeShape::Integer => {
            (count == 2 && site.context.is_integer(operands[1]), "a value and an integer constant")
        }
        (_, Some(kind)) if kind.places().contains(AttributePlaces::PARAMETER) => (count == 1, "one value"),
        (_, Some(_)) => (count == 0, "nothing"),
        _ if tag == b"ignore" || is_one_of(tag, SWITCHES) => (count <= 2, "at most two values"),
        _ => bail!("the tag of an assumption must be an attribute, \"separate_storage\" or \"ignore\""),
    };
    ensure!(fits, "the bundle must hold {expected}");
    Ok(())
}

fn lifetime(site: &CallSite<'_>) -> Checked {
    let object = site.arguments[0];
    ensure!(
        matches!(site.checker.op_of(object), Some(Op::Alloca { .. }))
            || site.context.constant_kind(object) == Some(ConstantKind::Poison),
        "the argument must be an alloca, or poison"
    );
    Ok(())
}

fn scope_declaration(site: &CallSite<'_>) -> Checked {
    let list = site.metadata(0);
    ensure!(
        site.context.module.nodes.resolve_as(list, NodeKind::Tuple).is_some_and(|list| list.operands().len() == 1),
        "the argument must be a list of one scope"
    );
    attachments::check_scope_list(site.context, list)
}

/// Checks a copy or a fill by elements, whose first arguments are that many pointers.
fn atomic_elements(site: &CallSite<'_>, pointers: usize) -> Checked {
    let size = site.number(3)?;
    ensure!(size.is_power_of_two(), "the size of an element must be a power of two");
    for index in 0..pointers {
        let align = site.attribute(AttributeIndex::Parameter(index), AttributeKind::Alignment);
        ensure!(
            matches!(align, Some(Attribute::Integer(_, bytes)) if bytes >= size),
            "argument {} needs an alignment of at least the size of an element",
            index + 1
        );
    }
    Ok(())
}

fn pointer_mask(site: &CallSite<'_>) -> Checked {
    let (types, pointer) = (site.types(), site.argument_type(0));
    let Some(space) = types.address_space(types.scalar(pointer)) else {
        bail!("argument 1 must be a pointer or a vector of them");
    };
    let mask = types.with_shape_of(pointer, types.integer(site.context.layout.pointer(space).index_bits));
    ensure!(site.argument_type(1) == mask, "the mask must have the type {}", site.context.type_name(mask));
    Ok(())
}

fn thread_local_address(site: &CallSite<'_>) -> Checked {
    let global = site.context.global(site.arguments[0]);
    ensure!(global.is_some_and(|global| global.thread_local.is_some()), "the argument must be a thread_local global");
    Ok(())
}

fn coroutine_id(site: &CallSite<'_>) -> Checked {
    let (context, info) = (site.context, site.strip_casts(site.arguments[3]));
    let contents = context.global(info).filter(|global| !context.is_interposable(global)).and_then(|global| {
        global.as_variable().filter(|variable| variable.is_constant && !variable.externally_initialized)?.initializer
    });
    ensure!(
        context.module.is_null(info)
            || contents.and_then(|it| context.constant_kind(it)) == Some(ConstantKind::Aggregate),
        "argument 4 must be null, or a constant that is initialized with a struct or an array"
    );
    Ok(())
}

fn check_deopt_state(site: &CallSite<'_>) -> Checked {
    ensure!(site.bundle(b"deopt").is_some(), "the call needs a \"deopt\" bundle");
    Ok(())
}

fn deoptimize(site: &CallSite<'_>) -> Checked {
    check_deopt_state(site)?;
    ensure!(site.result == site.checker.result, "the call must return the type that the function does");
    let returns_result = site.next_instruction().is_some_and(|(_, next)| {
        next.op == Op::Ret && (site.result == TypeId::VOID || site.checker.body.operands(next) == [site.id.into()])
    });
    ensure!(site.call.form == CallForm::Call && returns_result, "the call must be followed by a ret of its result");
    Ok(())
}
