//! `musttail`, whose callee has to be able to take over the caller's frame.

use super::CallSite;
use crate::bail;
use crate::ir::AttributeKind::*;
use crate::ir::{Attribute, AttributeIndex, AttributeListId, CallingConvention, CastOp, ConstantKind, Op, Value};
use crate::verify::Checked;
use crate::verify::attributes::Kinds;

/// The attributes that decide how an argument is passed.
const ABI: Kinds = Kinds::of(&[
    ByRef,
    ByVal,
    InAlloca,
    InReg,
    Preallocated,
    StackAlignment,
    StructRet,
    SwiftAsync,
    SwiftError,
    SwiftSelf,
]);

/// Those that the conventions for tail calls cannot rearrange.
const IMMOVABLE: Kinds = Kinds::of(&[ByRef, InAlloca, InReg, Preallocated, SwiftError]);

impl CallSite<'_> {
    pub(super) fn check_musttail(&self) -> Checked {
        let (caller, context) = (self.checker, self.context);
        let Some((_, parameters, vararg)) = context.module.types.signature(self.call.function_type) else {
            return Ok(());
        };
        let convention = self.call.calling_convention;
        ensure!(
            !matches!(context.constant_kind(self.operands.callee), Some(ConstantKind::InlineAsm(_))),
            "inline assembly cannot be a musttail call"
        );
        ensure!(vararg == caller.vararg, "with musttail, caller and callee must both be variadic, or neither");
        ensure!(self.result == caller.result, "with musttail, caller and callee must return the same type");
        ensure!(
            convention == caller.function.calling_convention,
            "with musttail, caller and callee must have the same calling convention"
        );
        self.check_returned_at_once()?;

        let lists = [caller.function.attributes, self.call.attributes];
        if matches!(convention, CallingConvention::TAIL | CallingConvention::SWIFT_TAIL) {
            let name = convention.keyword().unwrap_or_default();
            ensure!(!vararg, "a musttail call in {name} cannot be variadic");
            let sets = lists.iter().flat_map(|&list| context.module.attributes.sets(list).iter().skip(2));
            if let Some(kind) = sets.flat_map(|&set| context.attributes.in_set(set).among(IMMOVABLE)).next() {
                bail!(
                    "with musttail in {name}, neither caller nor callee can have a parameter that is {}",
                    kind.keyword()
                );
            }
            return Ok(());
        }
        ensure!(
            parameters == caller.parameters || !self.stem().is_empty(),
            "with musttail, caller and callee must have the same parameter types"
        );
        for index in 0..caller.parameters.len() {
            ensure!(
                self.abi_attributes(lists[0], index).eq(self.abi_attributes(lists[1], index)),
                "with musttail, argument {} must have the same attributes for passing it as the caller's parameter",
                index + 1
            );
        }
        Ok(())
    }

    fn check_returned_at_once(&self) -> Checked {
        let body = self.checker.body;
        let (mut result, mut rest) = (Value::from(self.id), self.checker.instructions().skip(self.id.index() + 1));
        let mut next = rest.next();
        if let Some((id, cast)) = next.filter(|(_, next)| next.op == Op::Cast(CastOp::BitCast)) {
            ensure!(body.operands(cast) == [result], "a bitcast after a musttail call must convert its result");
            (result, next) = (id.into(), rest.next());
        }
        let Some((_, ret)) = next.filter(|(_, next)| next.op == Op::Ret) else {
            bail!("a musttail call must be followed by ret, with at most a bitcast between them");
        };
        ensure!(
            body.operands(ret).iter().all(|&value| value == result || self.context.module.is_undefined(value)),
            "the result of a musttail call must be returned"
        );
        Ok(())
    }

    fn abi_attributes(&self, list: AttributeListId, index: usize) -> impl Iterator<Item = Attribute> {
        let attributes = &self.context.module.attributes;
        let set = attributes.set_at(list, AttributeIndex::Parameter(index));
        let is_in_memory = self.context.attributes.in_set(set).has_any(Kinds::of(&[ByRef, ByVal]));
        let matters = move |kind| ABI.has(kind) || (kind == Alignment && is_in_memory);
        attributes.get(set).iter().copied().filter(move |attribute| attribute.kind().is_some_and(matters))
    }
}
