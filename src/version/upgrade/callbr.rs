//! `callbr` before LLVM 15, which passed the address of each indirect destination as an argument.

use crate::ir::{Body, Call, CallForm, ConstantKind, GlobalId, InlineAsm, Instruction, Module, Op, Value};

pub(super) fn upgrade(module: &Module, function: GlobalId, body: &mut Body) {
    let mut has_unused_operands = false;
    for block in body.blocks() {
        if let Some((call, operands)) = upgraded(module, function, body, body.terminator(block)) {
            let (position, operands) = (body.block_range(block).end - 1, body.add_operands(&operands));
            body.instructions[position] = Instruction { op: Op::Call(call), operands, ..body.instructions[position] };
            has_unused_operands = true;
        }
    }
    if has_unused_operands {
        body.drop_unused_operands();
    }
}

/// The operation and operands of an old `callbr` whose label arguments have become label constraints.
fn upgraded(module: &Module, function: GlobalId, body: &Body, instruction: &Instruction) -> Option<(Call, Vec<Value>)> {
    let Op::Call(call @ Call { form: CallForm::CallBr, .. }) = instruction.op else { return None };
    let operands = body.call_operands(instruction);
    let callee = module.constant(operands.callee)?;
    let ConstantKind::InlineAsm(assembly) = callee.kind else { return None };
    let labels = operands.destinations.get(1..).filter(|labels| !labels.is_empty())?;
    let kept = operands.arguments.len().checked_sub(labels.len())?;
    let is_address_of = |(&argument, label): (&Value, &Value)| {
        module.constant(argument).is_some_and(|address| {
            Some(address.kind) == label.as_block().map(ConstantKind::BlockAddress)
                && address.operands == [function.into()]
        })
    };
    let mut constraints: Vec<_> =
        module.strings[assembly.constraints].split(|&byte| byte == b',').map(<[u8]>::to_vec).collect();
    if constraints.iter().any(|constraint| constraint.starts_with(b"!"))
        || !operands.arguments[kept..].iter().zip(labels).all(is_address_of)
    {
        return None;
    }
    // Inputs and indirect outputs have arguments. Clobbers and direct outputs do not.
    let has_argument =
        |constraint: &&mut Vec<u8>| constraint.starts_with(b"=*") || !matches!(constraint[..], [b'~' | b'=', ..]);
    constraints.iter_mut().filter(has_argument).skip(kept).for_each(|constraint| constraint.insert(0, b'!'));

    let (result, parameters, vararg) = module.types.signature(call.function_type)?;
    let function_type = module.types.function(result, parameters.get(..kept)?, vararg);
    let constraints = module.strings.intern(&constraints.join(&b','));
    let callee = module.constants.add(
        callee.ty,
        ConstantKind::InlineAsm(InlineAsm { function_type, constraints, ..assembly }),
        &[],
    );
    let rest = &body.operands(instruction)[1 + operands.arguments.len()..];
    Some((Call { function_type, ..call }, [&[callee], &operands.arguments[..kept], rest].concat()))
}
