//! Exception handling: each pad, the edges into it, and the instructions that leave it.

use super::{Checker, Seen};
use crate::bail;
use crate::ir::{
    AttributeIndex, AttributeKind, BlockId, Call, CallForm, ConstantKind, Instruction, InstructionId, Op, TypeKind,
    Value,
};
use crate::verify::{Checked, chains, intrinsics};

impl Checker<'_> {
    pub(super) fn check_exception_handling(
        &self,
        id: InstructionId,
        instruction: &Instruction,
        block: BlockId,
        seen: &mut Seen,
    ) -> Checked {
        let (op, operands) = (instruction.op, self.body.operands(instruction));
        let name = op.keyword();
        seen.funclets |= matches!(op, Op::CleanupPad | Op::CatchPad | Op::CatchSwitch { .. });
        ensure!(
            self.function.personality.is_some() || matches!(op, Op::CleanupRet | Op::CatchRet),
            "a function with a {name} needs a personality"
        );
        if op.is_exception_pad() {
            ensure!(block.index() != 0, "a {name} cannot be in the entry block");
            ensure!(id == self.head_of(block), "a {name} must be the first instruction of its block, after any phis");
        }
        if let Op::LandingPad { .. } | Op::Resume = op {
            let ty = if op == Op::Resume { self.type_of(operands[0]) } else { instruction.ty };
            let expected = *seen.exception_type.get_or_insert(ty);
            ensure!(
                ty == expected,
                "every landingpad and resume of a function must have the same type, here {}",
                self.context.type_name(expected)
            );
        }
        match op {
            Op::LandingPad { cleanup } => return self.check_landing_pad(cleanup, operands, block),
            Op::CatchPad => return self.check_catch_pad(operands[0], block),
            Op::CleanupRet => {
                ensure!(self.op_of(operands[0]) == Some(Op::CleanupPad), "a cleanupret must name a cleanuppad");
            }
            Op::CatchRet => {
                ensure!(self.op_of(operands[0]) == Some(Op::CatchPad), "a catchret must name a catchpad");
            }
            Op::CleanupPad | Op::CatchSwitch { .. } => {
                ensure!(
                    self.module.is_null(operands[0]) || self.is_funclet(operands[0]),
                    "a {name} must be within none, a cleanuppad or a catchpad"
                );
                self.flow.predecessors(block).try_for_each(|source| self.check_unwind_edge(source, id))?;
            }
            _ => {}
        }
        if let Op::CatchSwitch { has_unwind_destination } = op {
            let handlers = &operands[1..operands.len() - usize::from(has_unwind_destination)];
            let is_catch = |handler: &Value| handler.as_block().is_some_and(|it| self.head_op(it) == Op::CatchPad);
            ensure!(!handlers.is_empty(), "a catchswitch needs a handler");
            ensure!(handlers.iter().all(is_catch), "each handler of a catchswitch must start with a catchpad");
        }
        ensure!(
            self.unwind_destination(instruction).is_none_or(|destination| {
                matches!(self.head_op(destination), Op::CleanupPad | Op::CatchPad | Op::CatchSwitch { .. })
            }),
            "a {name} must unwind to a block that starts with a cleanuppad or a catchswitch"
        );
        Ok(())
    }

    fn head_op(&self, block: BlockId) -> Op {
        self.body[self.head_of(block)].op
    }

    pub(super) fn is_funclet(&self, value: Value) -> bool {
        matches!(self.op_of(value), Some(Op::CleanupPad | Op::CatchPad))
    }

    /// What a `cleanuppad`, `catchpad` or `catchswitch` is within, which is `none` at the top.
    pub(in crate::verify) fn parent_pad(&self, pad: Value) -> Option<Value> {
        let pad = &self.body[pad.as_instruction()?];
        let has_parent = matches!(pad.op, Op::CleanupPad | Op::CatchPad | Op::CatchSwitch { .. });
        self.body.operands(pad).first().copied().filter(|_| has_parent)
    }

    /// The block that a terminator unwinds to.
    pub(super) fn unwind_destination(&self, terminator: &Instruction) -> Option<BlockId> {
        match terminator.op {
            Op::CleanupRet
            | Op::CatchSwitch { has_unwind_destination: true }
            | Op::Call(Call { form: CallForm::Invoke, .. }) => self.body.operands(terminator).last()?.as_block(),
            _ => None,
        }
    }

    /// Whether `source` ends in an `invoke` that unwinds to `target`, and does not return there.
    fn only_unwinds_to(&self, source: BlockId, target: BlockId) -> bool {
        self.normal_destination(self.terminator_of(source)).is_some_and(|normal| normal != target)
    }

    fn check_landing_pad(&self, cleanup: bool, clauses: &[Value], block: BlockId) -> Checked {
        ensure!(cleanup || !clauses.is_empty(), "a landingpad must be a cleanup, or have a clause");
        ensure!(
            self.flow.predecessors(block).all(|source| self.only_unwinds_to(source, block)),
            "only the unwind edge of an invoke can lead to a landingpad"
        );
        for &clause in clauses {
            let is_listed =
                || matches!(self.context.constant_kind(clause), Some(ConstantKind::Aggregate | ConstantKind::Null));
            match self.module.types.kind(self.type_of(clause)) {
                TypeKind::Pointer { .. } => {}
                TypeKind::Array { .. } if is_listed() => {}
                _ => bail!("a clause must catch a pointer, or filter by a constant array of pointers"),
            }
        }
        Ok(())
    }

    fn check_catch_pad(&self, parent: Value, block: BlockId) -> Checked {
        let Some(switch) = parent.as_instruction().filter(|&id| matches!(self.body[id].op, Op::CatchSwitch { .. }))
        else {
            bail!("a catchpad must be within a catchswitch");
        };
        ensure!(
            self.flow.predecessors(block).all(|source| source == self.flow.block_of(switch)),
            "only its catchswitch can lead to a catchpad"
        );
        ensure!(
            self.unwind_destination(&self.body[switch]) != Some(block),
            "a catchswitch cannot unwind to one of its handlers"
        );
        Ok(())
    }

    /// Checks that the edge from `source` leaves any number of pads, and enters only `pad`.
    fn check_unwind_edge(&self, source: BlockId, pad: InstructionId) -> Checked {
        let terminator = self.terminator_of(source);
        let destination_parent = self.parent_pad(pad.into());
        let origin = match (self.body[terminator].op, self.call_site(terminator)) {
            (Op::CatchSwitch { .. }, _) => Value::from(terminator),
            (Op::CleanupRet, _) => {
                let left = self.body.operands(&self.body[terminator]).first().copied();
                ensure!(left != destination_parent, "a cleanupret cannot unwind to a pad within its own cleanuppad");
                left.unwrap_or(terminator.into())
            }
            (_, Some(site)) if self.only_unwinds_to(source, self.flow.block_of(pad)) => {
                let cannot_throw = site.attribute(AttributeIndex::Function, AttributeKind::NoUnwind).is_some();
                if site.intrinsic.is_some() && cannot_throw && !intrinsics::may_become_call(site.stem()) {
                    return Ok(());
                }
                let funclet = site.bundle(b"funclet").and_then(|operands| operands.first().copied());
                funclet.unwrap_or_else(|| self.module.null(crate::ir::TypeId::TOKEN))
            }
            _ => bail!("only an unwind edge can lead to this pad"),
        };
        let is_left = |inner: &Value| *inner != pad.into() && Some(*inner) != destination_parent;
        match chains::end_of(origin, |inner| self.parent_pad(Some(inner).filter(is_left)?)) {
            Some(reached) if reached == pad.into() => bail!("a pad cannot handle the exceptions raised within it"),
            Some(reached) if Some(reached) == destination_parent => Ok(()),
            _ => bail!("an unwind edge to this pad must come from within the pad's parent"),
        }
    }
}
