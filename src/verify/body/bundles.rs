//! Operand bundles. Those with a tag that LLVM does not know may hold anything.

use super::{CallSite, Checker, Seen};
use crate::Escaped;
use crate::intrinsics::PREFIX;
use crate::ir::{AttributeIndex, AttributeKind, Instruction, Op, TypeId, Value, ValueKind};
use crate::verify::Checked;
use crate::verify::attributes::is_one_of;

const ATTACHED_CALL: &[u8] = b"clang.arc.attachedcall";

/// The tags that a call may have only once.
const SINGLE_TAGS: [&[u8]; 10] = [
    b"cfguardtarget",
    ATTACHED_CALL,
    b"convergencectrl",
    b"deopt",
    b"funclet",
    b"gc-live",
    b"gc-transition",
    b"kcfi",
    b"preallocated",
    b"ptrauth",
];

/// What can be attached to a call, after `objc_` or `llvm.objc.`.
const ATTACHABLE: &[&str] =
    &["retainAutoreleasedReturnValue", "claimAutoreleasedReturnValue", "unsafeClaimAutoreleasedReturnValue"];

impl Checker<'_> {
    /// Whether the operand at `position` names the function to run after a call, which may be an intrinsic.
    pub(super) fn is_attached_call(&self, call: &Instruction, position: usize) -> bool {
        let previous = self.body.operands(call)[position - 1];
        matches!(previous.kind(), ValueKind::BundleTag(tag) if &self.module.strings[tag] == ATTACHED_CALL)
    }
}

impl<'a> CallSite<'a> {
    /// The operands of the first bundle with a tag.
    pub(in crate::verify) fn bundle(&self, tag: &[u8]) -> Option<&'a [Value]> {
        let strings = &self.context.module.strings;
        self.operands.bundles().find(|&(found, _)| &strings[found] == tag).map(|(_, operands)| operands)
    }

    pub(super) fn check_bundles(&self, seen: &mut Seen) -> Checked {
        let mut is_taken = [false; SINGLE_TAGS.len()];
        for (tag, operands) in self.operands.bundles() {
            let tag = &self.context.module.strings[tag];
            let Some(index) = SINGLE_TAGS.iter().position(|&single| single == tag) else { continue };
            ensure!(
                !std::mem::replace(&mut is_taken[index], true),
                "a call can have only one \"{}\" bundle",
                Escaped(tag)
            );
            seen.convergence_control |= tag == b"convergencectrl";
            self.check_bundle(tag, operands)?;
        }
        Ok(())
    }

    fn check_bundle(&self, tag: &[u8], operands: &[Value]) -> Checked {
        let (checker, context) = (self.checker, self.context);
        let is_i32_constant = |value| context.is_integer(value) && checker.type_of(value) == TypeId::I32;
        let only = |fits: &dyn Fn(Value) -> bool| matches!(operands, &[operand] if fits(operand));
        let (fits, expected) = match tag {
            b"funclet" => (
                only(&|pad| matches!(checker.op_of(pad), Some(Op::CleanupPad | Op::CatchPad))),
                "one cleanuppad or catchpad",
            ),
            b"cfguardtarget" => (operands.len() == 1, "one operand"),
            b"kcfi" => (only(&is_i32_constant), "one i32 constant"),
            b"preallocated" => (
                only(&|token| checker.intrinsic_call(token, "call.preallocated.setup").is_some()),
                "one token from llvm.call.preallocated.setup",
            ),
            b"convergencectrl" => {
                (only(&|token| checker.is_convergence_token(token)), "one token from a convergence control intrinsic")
            }
            b"ptrauth" => {
                ensure!(self.callee_attributes.is_none(), "only an indirect call can have a \"ptrauth\" bundle");
                let fits =
                    matches!(operands, &[key, data] if is_i32_constant(key) && checker.type_of(data) == TypeId::I64);
                (fits, "an i32 constant and an i64")
            }
            ATTACHED_CALL => {
                let never_returns = self.attribute(AttributeIndex::Function, AttributeKind::NoReturn).is_some();
                ensure!(
                    context.module.types.address_space(self.result).is_some()
                        || (never_returns && self.result == TypeId::VOID),
                    "a call with an attached call must return a pointer, or be void and noreturn"
                );
                (only(&|function| self.is_attachable(function)), "a function that takes an autoreleased result")
            }
            _ => (true, ""),
        };
        ensure!(fits, "a \"{}\" bundle must hold {expected}", Escaped(tag));
        Ok(())
    }

    fn is_attachable(&self, value: Value) -> bool {
        let Some(function) = self.context.global(value).filter(|global| global.as_function().is_some()) else {
            return false;
        };
        let name = &self.context.module.strings[function.name];
        let stem = name.strip_prefix(b"objc_").or_else(|| name.strip_prefix(PREFIX)?.strip_prefix(b"objc."));
        stem.is_some_and(|stem| is_one_of(stem, ATTACHABLE))
    }
}
