//! Constants, which are all checked up front. A faulty one is a problem only where it is used.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::Checked;
use super::context::{GlobalFacts, Role};
use crate::ir::{
    CastOp, Constant, ConstantId, ConstantKind, DataLayout, GlobalId, Module, Op, TypeId, Value, ValueKind,
};
use crate::{Error, bail};

/// The constants that are faulty or hold one that is, each with its problem.
pub(super) struct FaultyConstants(HashMap<ConstantId, Error>);

impl FaultyConstants {
    pub fn new(module: &Module, layout: &DataLayout, globals: &[GlobalFacts]) -> Self {
        let own_problem = |index| check_alone(module, layout, globals, ConstantId::new(index)).err();
        let count = module.constants.id_bound();
        let mut faulty = HashMap::new();
        let first = (0..count).into_par_iter().with_min_len(4096).position_first(|index| own_problem(index).is_some());
        // A constant is added after its operands.
        for index in first.unwrap_or(count)..count {
            let id = ConstantId::new(index);
            let operands = module.constants.get(id).operands;
            let inherited = || operands.iter().find_map(|operand| faulty.get(&operand.as_constant()?).cloned());
            if let Some(problem) = own_problem(index).or_else(inherited) {
                faulty.insert(id, problem);
            }
        }
        FaultyConstants(faulty)
    }

    #[inline]
    pub fn check(&self, id: ConstantId) -> Checked {
        if self.0.is_empty() { Ok(()) } else { self.0.get(&id).cloned().map_or(Ok(()), Err) }
    }
}

/// Checks a use of a global's address.
#[inline]
pub(super) fn check_global_use(module: &Module, globals: &[GlobalFacts], id: GlobalId) -> Checked {
    let name = || module.strings.display(module.globals[id].name);
    match globals[id.index()].role {
        Role::Plain => Ok(()),
        Role::Removed => bail!("@{} is used, but is no longer part of the module", name()),
        Role::SpecialList => bail!("@{} is only for LLVM to read, and cannot be used", name()),
        Role::Intrinsic(_) => bail!("the intrinsic @{} has no address, and can only be called", name()),
    }
}

/// Checks a `ptrtoaddr`, as an instruction or a constant.
pub(super) fn check_address_width(module: &Module, layout: &DataLayout, pointer: TypeId, result: TypeId) -> Checked {
    let types = &module.types;
    let width = layout.pointer(types.address_space(types.scalar(pointer)).unwrap_or(0)).index_bits;
    ensure!(types.integer_bits(types.scalar(result)) == Some(width), "ptrtoaddr must give the address type, i{width}");
    Ok(())
}

fn check_alone(module: &Module, layout: &DataLayout, globals: &[GlobalFacts], id: ConstantId) -> Checked {
    let Constant { ty, kind, operands } = module.constants.get(id);
    for operand in operands {
        match operand.kind() {
            ValueKind::Global(id) => check_global_use(module, globals, id)?,
            ValueKind::Constant(_) | ValueKind::Immediate(_) => {}
            _ => bail!("a constant cannot hold a value of a function"),
        }
    }
    match (kind, operands) {
        (ConstantKind::Expression { op: Op::Cast(CastOp::PtrToAddr), .. }, &[pointer]) => {
            check_address_width(module, layout, module.type_of(pointer), ty)
        }
        // Only incomplete IR gets here with an index into a struct that is not defined.
        (ConstantKind::Expression { op: Op::GetElementPtr { source_type }, .. }, [_, _, indexes @ ..]) => {
            let reached = indexes.iter().try_fold(source_type, |ty, &index| module.indexed_type(ty, index));
            ensure!(reached.is_some(), "a constant getelementptr indexes into a type that is not defined");
            Ok(())
        }
        (ConstantKind::BlockAddress(block), _) => {
            ensure!(block.index() != 0, "blockaddress cannot name an entry block");
            Ok(())
        }
        (ConstantKind::PtrAuth, &[pointer, key, discriminator, address, symbol]) => {
            let is_pointer = |value: Value| module.types.address_space(module.type_of(value)).is_some();
            let is_number_of = |value: Value, ty| module.type_of(value) == ty && module.as_u64(value).is_some();
            ensure!(is_pointer(pointer) && module.type_of(pointer) == ty, "ptrauth must sign a pointer of its type");
            ensure!(is_number_of(key, TypeId::I32), "the key of ptrauth must be an i32 constant");
            ensure!(is_number_of(discriminator, TypeId::I64), "the discriminator of ptrauth must be an i64 constant");
            ensure!(is_pointer(address), "the address discriminator of ptrauth must be a pointer");
            ensure!(
                is_pointer(symbol) && (symbol.as_global().is_some() || module.is_null(symbol)),
                "the deactivation symbol of ptrauth must be a global or null"
            );
            Ok(())
        }
        _ => Ok(()),
    }
}
