//! Calling an intrinsic through another signature, in which the same bits have other types.

use smallvec::SmallVec;

use super::{CallSite, Callee};
use crate::ir::{CastOp, Module, TypeId, Value};

/// The cast that keeps the meaning of an operand or result of an intrinsic whose type has changed.
fn conversion(module: &Module, from: TypeId, to: TypeId) -> Option<CastOp> {
    let types = &module.types;
    let is_scalar = types.lanes(from).is_none();
    [CastOp::BitCast, CastOp::AddrSpaceCast, CastOp::ZExt, CastOp::Trunc]
        .into_iter()
        .find(|&op| (from == to || types.is_valid_cast(op, from, to)) && (is_scalar || op == CastOp::BitCast))
}

/// Whether a [`retyped_call`] can call a function of the type `to` for one of the type `from`.
pub(crate) fn convertible(module: &Module, from: TypeId, to: TypeId) -> bool {
    let (from, to) = (module.types.get(from).parts, module.types.get(to).parts);
    from.len() == to.len() && from.iter().zip(to).all(|(&from, &to)| conversion(module, from, to).is_some())
}

/// Calls `callee` with `arguments` cast to its types. Returns that call, and its result in the type of the old one.
pub(crate) fn retyped_call(site: &mut CallSite<'_>, callee: Callee, arguments: &[Value]) -> Option<(Value, Value)> {
    let (result, parameters, _) = site.module.types.signature(callee.ty)?;
    let mut converted = SmallVec::<[Value; 8]>::new();
    for (&argument, &ty) in arguments.iter().zip(parameters) {
        converted.push(site.cast(conversion(site.module, site.type_of(argument), ty)?, argument, ty));
    }
    let call = site.call(callee, &converted);
    Some((call, site.cast(conversion(site.module, result, site.ty)?, call, site.ty)))
}
