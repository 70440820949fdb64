//! The few rules that speak of a value's users, which the IR does not record.

use super::Checker;
use super::flow::Groups;
use crate::Error;
use crate::ir::{AttributeKind, InstructionId, Op, Value};
use crate::verify::report::Report;

impl Checker<'_> {
    /// The instructions that use the result of `id`, once for each use.
    pub(in crate::verify) fn users(&self, id: InstructionId) -> impl Iterator<Item = InstructionId> {
        let users = self.users.get_or_init(|| {
            let uses = self.instructions().flat_map(|(user, instruction)| {
                let used = self.body.operands(instruction).iter().filter_map(|operand| operand.as_instruction());
                used.map(move |used| [used.index() as u32, user.index() as u32])
            });
            let mut users = Groups::default();
            users.fill(self.body.instructions.len(), &uses.collect::<Vec<_>>());
            users
        });
        users.get(id.index()).iter().map(|&user| InstructionId::new(user as usize))
    }

    pub(super) fn is_swifterror(&self, value: Value) -> bool {
        matches!(self.op_of(value), Some(Op::Alloca { swifterror: true, .. }))
            || self.is_argument_with(value, AttributeKind::SwiftError)
    }

    /// Checks that `swifterror` slots do not escape, since they end up in a register.
    pub(super) fn check_swifterror_uses(&self, report: &mut Report) {
        for (id, instruction) in self.instructions() {
            let operands = self.body.operands(instruction);
            let is_allowed = match (instruction.op, self.call_site(id)) {
                (Op::Load(_), _) => true,
                (Op::Store(_), _) => operands[0] == operands[1] || !self.is_swifterror(operands[0]),
                (_, Some(site)) if site.call.form != crate::ir::CallForm::CallBr => {
                    let mut slots = site.arguments.iter().enumerate().filter(|&(_, &slot)| self.is_swifterror(slot));
                    slots.all(|(index, _)| site.has_attribute(index, AttributeKind::SwiftError))
                }
                _ => !operands.iter().any(|&operand| self.is_swifterror(operand)),
            };
            if !is_allowed {
                let problem =
                    "a swifterror slot can only be loaded from, stored to, or passed as a swifterror argument";
                report.error(self.site(id), Err(Error::new(problem)));
            }
        }
    }
}
