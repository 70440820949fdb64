//! Where the funclets of a function unwind to. Each has one place, as the tables of funclet-based runtimes need.

use hashbrown::HashMap;

use super::Checker;
use crate::Error;
use crate::ir::{CallForm, InstructionId, Op, Value};
use crate::verify::report::Report;
use crate::verify::{Checked, chains};

/// The pad that an exception goes to next, or none for the caller.
type Destination = Option<InstructionId>;

impl Checker<'_> {
    pub(super) fn check_unwinding(&self, report: &mut Report) {
        let mut exits = HashMap::new();
        for (id, instruction) in self.instructions() {
            for pad in self.body.operands(instruction).iter().copied().filter(|&operand| self.is_funclet(operand)) {
                report.error(self.site(id), self.record_exit(id, pad, &mut exits));
            }
        }
        let destination_of = |id: InstructionId| match self.body[id].op {
            Op::CatchSwitch { .. } => Some(self.destination_pad(id)),
            _ => exits.get(&id).copied(),
        };
        let parent_of = |id: InstructionId| self.parent_pad(id.into());
        let mut fail = |id, problem: &str| report.error(self.site(id), Err(Error::new(problem)));
        for (id, _) in self.instructions().filter(|(_, instruction)| instruction.op == Op::CatchPad) {
            let of_switch = parent_of(id).and_then(Value::as_instruction).and_then(destination_of);
            if destination_of(id).zip(of_switch).is_some_and(|(own, of_switch)| own != of_switch) {
                fail(id, "the unwind edges out of a catchpad must lead where its catchswitch unwinds to");
            }
        }

        let count = self.body.instructions.len();
        let parent = |position| Some(parent_of(InstructionId::new(position))?.as_instruction()?.index());
        for position in chains::cycles(count, parent) {
            fail(InstructionId::new(position), "a pad cannot be within itself");
        }
        let sibling = |position| {
            let id = InstructionId::new(position);
            destination_of(id)?.filter(|&next| parent_of(next) == parent_of(id)).map(InstructionId::index)
        };
        for position in chains::cycles(count, sibling) {
            fail(InstructionId::new(position), "pads cannot handle each other's exceptions in a cycle");
        }
    }

    fn destination_pad(&self, terminator: InstructionId) -> Destination {
        self.unwind_destination(&self.body[terminator]).map(|block| self.head_of(block))
    }

    /// Notes the destination of the funclets that `user`, which uses `pad`, leaves when it unwinds.
    fn record_exit(&self, user: InstructionId, pad: Value, exits: &mut HashMap<InstructionId, Destination>) -> Checked {
        let destination = self.destination_pad(user);
        match self.body[user].op {
            Op::CleanupRet => {}
            // A catchswitch has no way to say that it does not unwind at all.
            Op::CatchSwitch { has_unwind_destination: true } => {}
            Op::Call(call) if call.form == CallForm::Invoke => {}
            Op::Call(_) | Op::CatchSwitch { .. } | Op::CleanupPad | Op::CatchRet => return Ok(()),
            op => crate::bail!("a {} cannot use a cleanuppad or a catchpad", op.keyword()),
        }
        let outermost_kept = destination.map(|destination| self.parent_pad(destination.into()));
        if outermost_kept == Some(None) {
            return Ok(());
        }
        let mut current = Some(pad);
        while let Some(left) = current.filter(|&pad| self.is_funclet(pad) && Some(pad) != outermost_kept.flatten()) {
            let Some(id) = left.as_instruction() else { break };
            if let Some(&earlier) = exits.get(&id) {
                ensure!(earlier == destination, "all unwind edges out of a funclet must lead to the same place");
                break;
            }
            exits.insert(id, destination);
            current = self.parent_pad(left);
        }
        Ok(())
    }
}
