//! Objective-C's reference counting, whose runtime calls became intrinsics in LLVM 8.

use super::module_flags;
use crate::intrinsics::Intrinsic;
use crate::ir::metadata::{FlagBehaviour, ModuleFlag};
use crate::ir::{Body, CallForm, CastOp, Module, Op, Value, ValueKind};
use crate::version::rewrite::{CallSite, Callee, Planner};

const MARKER: &[u8] = b"clang.arc.retainAutoreleasedReturnValueMarker";

/// Turns the named metadata that holds the marker instruction into a module flag. If the module had that, it predates
/// the intrinsics, which is returned.
pub(super) fn upgrade_marker(module: &mut Module) -> bool {
    let first = module.named_metadata_operands(MARKER).first();
    let Some(text) = first.and_then(|&node| module.nodes.resolve(node)?.operands().first()?.as_string()) else {
        return false;
    };
    let mut text = module.strings[text].to_vec();
    if let [comment] = memchr::memchr_iter(b'#', &text).collect::<Vec<_>>()[..] {
        text[comment] = b';';
    }
    let (key, value) = (module.strings.intern(MARKER), module.strings.intern(&text).into());
    module_flags::add(module, ModuleFlag { behaviour: FlagBehaviour::Error, key, value });
    module.named_metadata.retain(|named| named.name != key);
    true
}

/// Has the calls of the runtime call intrinsics instead.
pub(super) fn plan(planner: &mut Planner<'_>, predates_intrinsics: bool) {
    let module = planner.module;
    if !predates_intrinsics && module.strings.find(b"clang.arc.use").is_none() {
        return;
    }
    for (id, global, _) in module.globals.functions() {
        let stem = match str::from_utf8(module.name_of(id)) {
            Ok("clang.arc.use") => "objc.clang.arc.use".to_owned(),
            Ok(name) if predates_intrinsics && name.starts_with("objc_") && !name.contains('.') => {
                name.replace('_', ".")
            }
            _ => continue,
        };
        let intrinsic = Intrinsic::named(&stem).filter(|_| stem != "objc.claimAutoreleasedReturnValue");
        let ty = intrinsic.and_then(|intrinsic| intrinsic.function_type(module, &[]));
        if let Some(callee) = ty.and_then(|ty| planner.successor_of_type(&stem, ty)) {
            planner.redirect(id, Box::new(move |site| call_intrinsic(site, callee)));
            if global.is_declaration() {
                planner.remove_if_unused(id);
            }
        }
    }
}

/// A call whose types are not those of the intrinsic is left as it is.
fn call_intrinsic(site: &mut CallSite<'_>, callee: Callee) -> Option<()> {
    let (result, parameters, vararg) = site.module.types.signature(callee.ty)?;
    let castable = |from, to| from == to || site.module.types.is_valid_cast(CastOp::BitCast, from, to);
    let fits = site.arguments.iter().zip(parameters).all(|(&argument, &ty)| castable(site.type_of(argument), ty));
    let has_count = vararg || site.arguments.len() == parameters.len();
    if !fits || !has_count || !castable(result, site.ty) || site.call.form != CallForm::Call {
        return Some(());
    }
    let mut arguments = site.arguments.clone();
    arguments
        .iter_mut()
        .zip(parameters)
        .for_each(|(argument, &ty)| *argument = site.cast(CastOp::BitCast, *argument, ty));
    let call = site.call(callee, &arguments);
    if let Op::Call(new) = &mut site.body[call.as_instruction()?].op {
        new.tail = site.call.tail;
    }
    site.pass_name(call);
    let result = site.cast(CastOp::BitCast, call, site.ty);
    site.replace(result)
}

/// Removes the empty operand bundle that used to mark a call.
pub(super) fn upgrade_calls(module: &Module, body: &mut Body) {
    let empty_bundle = module.strings.find(b"clang.arc.attachedcall").map(|tag| Value::new(ValueKind::BundleTag(tag)));
    let mut has_unused_operands = false;
    for index in 0..body.instructions.len() {
        let instruction = body.instructions[index];
        if !matches!(instruction.op, Op::Call(_)) {
            continue;
        }
        let call = body.call_operands(&instruction);
        let is_marker = |&(tag, operands): &(_, &[Value])| {
            operands.is_empty() && Some(Value::new(ValueKind::BundleTag(tag))) == empty_bundle
        };
        if call.bundles().any(|bundle| is_marker(&bundle)) {
            let operands: Vec<_> =
                body.operands(&instruction).iter().copied().filter(|&operand| Some(operand) != empty_bundle).collect();
            body.instructions[index].operands = body.add_operands(&operands);
            has_unused_operands = true;
        }
    }
    if has_unused_operands {
        body.drop_unused_operands();
    }
}
