//! Function bodies: the walk over a body, and what holds for every instruction.

mod bundles;
mod calls;
mod convergence;
mod cycles;
mod dominators;
mod flow;
mod inline_asm;
mod operations;
mod pads;
mod phis;
mod tail_calls;
mod unwinding;
mod users;

use std::cell::OnceCell;

use super::context::{Context, Memo};
use super::report::{Report, Site};
use super::{Checked, attachments, debug_info, intrinsics};
use crate::ir::{
    AttributeIndex, AttributeKind, BlockId, Body, Call, CallForm, ConstantKind, Function, Global, GlobalId,
    Instruction, InstructionId, Mismatch, Module, Op, TypeId, Value, ValueKind,
};
use crate::{Error, bail};
pub(super) use calls::CallSite;
use dominators::Dominators;
use flow::{Flow, Groups};

/// The memory that one thread uses for one body after another.
#[derive(Default)]
pub(super) struct Scratch {
    flow: Flow,
    dominators: Dominators,
    state: State,
}

/// What changes during the walk.
#[derive(Default)]
struct State {
    memo: Memo,
    phis: phis::Scratch,
    debug_info: debug_info::Scratch,
    seen: Seen,
}

/// What the walk has come across in this body. Rules that are rarely needed get a walk of their own if they are.
#[derive(Default)]
struct Seen {
    /// The type that `landingpad` gives and `resume` takes.
    exception_type: Option<TypeId>,
    funclets: bool,
    swifterror: bool,
    convergence_control: bool,
}

impl Scratch {
    pub fn memo(&mut self) -> &mut Memo {
        &mut self.state.memo
    }
}

/// A function that is being checked.
pub(super) struct Checker<'a> {
    pub context: &'a Context<'a>,
    pub module: &'a Module,
    pub id: GlobalId,
    pub global: &'a Global,
    pub function: &'a Function,
    pub body: &'a Body,
    pub result: TypeId,
    pub parameters: &'a [TypeId],
    pub vararg: bool,
    pub flow: &'a Flow,
    dominators: &'a Dominators,
    users: OnceCell<Groups>,
}

/// Checks the body of a global, if it has one.
pub(super) fn check(context: &Context<'_>, id: GlobalId, scratch: &mut Scratch, report: &mut Report) {
    let (module, global) = (context.module, &context.module.globals[id]);
    let (Some(function), Some(body)) = (global.as_function(), global.body()) else { return };
    body.prefetch();
    let signature = module.types.signature(body.function_type).filter(|_| body.function_type == global.value_type);
    let Some((result, parameters, vararg)) = signature.filter(|_| !body.block_ends.is_empty()) else {
        return report.error(Site::Global(id), Err(Error::new("the body must have the function's type, and a block")));
    };
    let Scratch { flow, dominators, state } = scratch;
    flow.compute(body);
    dominators.compute(flow);
    let users = OnceCell::new();
    let checker =
        Checker { context, module, id, global, function, body, result, parameters, vararg, flow, dominators, users };
    report.in_order_of_instructions(|report| checker.check_all(state, report));
}

impl<'a> Checker<'a> {
    fn check_all(&self, state: &mut State, report: &mut Report) {
        state.seen = Seen::default();
        let mut has_operands_of_right_kinds = true;
        for block in self.body.blocks() {
            let range = self.body.block_range(block);
            for (position, instruction) in range.clone().zip(&self.body.instructions[range.clone()]) {
                let id = InstructionId::new(position);
                let typed = self.check_types(instruction);
                if typed.is_err() {
                    has_operands_of_right_kinds = false;
                    report.error(self.site(id), typed);
                    continue;
                }
                report.error(self.site(id), self.check_operands(id, instruction, block, range.start));
                report.error(self.site(id), self.check_operation(id, instruction, block, state));
            }
        }
        let entry = BlockId::new(0);
        for block in self.flow.predecessors(entry) {
            report
                .error(self.site(self.terminator_of(block)), Err(Error::new("nothing can branch to the entry block")));
        }
        if has_operands_of_right_kinds {
            self.check_rare_rules(&state.seen, report);
            attachments::check_on_instructions(self, &mut state.memo, report);
        }
        debug_info::check_body(self, &mut state.debug_info, report);
    }

    fn check_rare_rules(&self, seen: &Seen, report: &mut Report) {
        let attributes = self.context.attributes.in_list(self.function.attributes);
        if seen.funclets {
            self.check_unwinding(report);
            intrinsics::check_funclet_bundles(self, report);
        }
        if seen.convergence_control {
            self.check_convergence(report);
        }
        if seen.swifterror || attributes.has(AttributeKind::SwiftError) {
            self.check_swifterror_uses(report);
        }
        if attributes.has(AttributeKind::Naked) {
            let is_argument = |operand: &Value| matches!(operand.kind(), ValueKind::Argument(_));
            for (id, _) in self.instructions().filter(|(_, user)| self.body.operands(user).iter().any(is_argument)) {
                report.error(self.site(id), Err(Error::new("a naked function cannot use its arguments")));
            }
        }
    }

    #[inline]
    fn check_types(&self, instruction: &Instruction) -> Checked {
        let operands = self.body.operands(instruction);
        match self.module.result_type(instruction.op, instruction.ty, operands, |index| self.type_of(operands[index])) {
            Ok(ty) if ty == instruction.ty => Ok(()),
            Ok(ty) => bail!("the result must have the type {}", self.context.type_name(ty)),
            Err(mismatch) => Err(self.explain(mismatch, instruction.op)),
        }
    }

    #[cold]
    fn explain(&self, mismatch: Mismatch, op: Op) -> Error {
        let error = Error::new(mismatch.message(|ty| self.context.type_name(ty)));
        match (mismatch.operand, op) {
            (Some(position @ 1..), Op::Call(_)) => error.context(format_args!("argument {position}")),
            (Some(position), _) => error.context(format_args!("operand {}", position + 1)),
            (None, _) => error,
        }
    }

    /// Checks that each operand may be used here. `block_start` is the position of the first instruction of `block`.
    #[inline]
    fn check_operands(&self, id: InstructionId, user: &Instruction, block: BlockId, block_start: usize) -> Checked {
        let operands = self.body.operands(user);
        for (position, &operand) in operands.iter().enumerate() {
            match operand.kind() {
                ValueKind::Instruction(definition) => {
                    let is_available = match user.op {
                        Op::Phi => self.is_available_on_edge(definition, operands[position + 1], block),
                        _ if (block_start..id.index()).contains(&definition.index()) => true,
                        _ => self.is_available_at_start(definition, block),
                    };
                    if !is_available {
                        return Err(self.explain_unavailable(id, definition));
                    }
                    ensure!(self.body[definition].ty != TypeId::VOID, "an operand is an instruction with no result");
                }
                ValueKind::Global(_) | ValueKind::Constant(_) => {
                    self.check_constant_operand(user, position, operand)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn check_constant_operand(&self, user: &Instruction, position: usize, operand: Value) -> Checked {
        let is_call = matches!(user.op, Op::Call(_));
        if is_call && position == 0 {
            return if self.context.intrinsic(operand).is_some() {
                Ok(())
            } else {
                self.context.check_constant(operand)
            };
        }
        ensure!(
            !matches!(self.context.constant_kind(operand), Some(ConstantKind::InlineAsm(_))),
            "inline assembly has no address, and can only be called"
        );
        let checked = self.context.check_constant(operand);
        if checked.is_err() && is_call && self.is_attached_call(user, position) { Ok(()) } else { checked }
    }

    #[cold]
    fn explain_unavailable(&self, user: InstructionId, definition: InstructionId) -> Error {
        Error::new(if user == definition {
            "only a phi can use its own result"
        } else if matches!(self.body[definition].op, Op::Call(Call { form: CallForm::Invoke, .. })) {
            "the result of an invoke is used where it may not have returned normally"
        } else {
            "a value is used where it may not be defined: its definition must dominate this use"
        })
    }

    /// Whether every path to the start of `block` passes `definition`, which then has its result.
    #[inline]
    fn is_available_at_start(&self, definition: InstructionId, block: BlockId) -> bool {
        let home = self.flow.block_of(definition);
        match self.normal_destination(definition) {
            _ if !self.dominators.is_reachable(block) => true,
            Some(destination) => self.dominators.edge_dominates(home, destination, block),
            None => home != block && self.dominators.dominates(home, block),
        }
    }

    /// Whether `definition` has its result whenever control passes from the block `source` to `target`.
    #[inline]
    fn is_available_on_edge(&self, definition: InstructionId, source: Value, target: BlockId) -> bool {
        let Some(source) = source.as_block() else { return true };
        let is_own_edge = self.flow.block_of(definition) == source
            && self.normal_destination(definition).is_none_or(|destination| destination == target);
        is_own_edge || self.is_available_at_start(definition, source)
    }

    /// The block in which an `invoke` has its result.
    #[inline]
    fn normal_destination(&self, id: InstructionId) -> Option<BlockId> {
        let instruction = &self.body[id];
        let Op::Call(Call { form: CallForm::Invoke, .. }) = instruction.op else { return None };
        self.body.operands(instruction).iter().nth_back(1)?.as_block()
    }
}

/// Shorthands for the checks.
impl<'a> Checker<'a> {
    #[inline]
    pub fn site(&self, id: InstructionId) -> Site {
        Site::Instruction(self.id, id)
    }

    /// [`Body::type_of`], from the checker's denser tables.
    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Instruction(id) => self.body[id].ty,
            ValueKind::Argument(index) => self.parameters[index as usize],
            ValueKind::Global(id) => self.context.globals[id.index()].ty,
            _ => self.body.type_of(self.module, value),
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = (InstructionId, &'a Instruction)> + use<'a> {
        self.body.instructions.iter().enumerate().map(|(index, instruction)| (InstructionId::new(index), instruction))
    }

    /// The operation that computes `value`, if it is an instruction.
    pub fn op_of(&self, value: Value) -> Option<Op> {
        value.as_instruction().map(|id| self.body[id].op)
    }

    pub fn terminator_of(&self, block: BlockId) -> InstructionId {
        InstructionId::new(self.body.block_range(block).end - 1)
    }

    /// The first instruction of a block that is no `phi`.
    pub fn head_of(&self, block: BlockId) -> InstructionId {
        self.flow.head_of(block)
    }

    /// Whether `value` is an argument of this function that has an attribute.
    pub fn is_argument_with(&self, value: Value, kind: AttributeKind) -> bool {
        let ValueKind::Argument(index) = value.kind() else { return false };
        self.module.attributes.has(self.function.attributes, AttributeIndex::Parameter(index as usize), kind)
    }
}
