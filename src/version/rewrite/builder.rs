//! Building the instructions that take the place of a call.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Callee, Namer, Rule};
use crate::ir::metadata::{Attachment, AttachmentKind, Metadata};
use crate::ir::{
    Align, AttributeListId, BinaryOp, Body, Call, CallForm, CallingConvention, CastOp, ConstantKind, Edits, Flags,
    InstructionId, Module, Op, Predicate, TailKind, TypeId, Value,
};

/// What the rules have done to one body.
pub(super) struct Changes {
    edits: Edits,
    /// For each call that is replaced, the instruction that takes its name, if any does.
    heirs: HashMap<Value, Option<Value>>,
    /// The new instructions that have names.
    names: Vec<(Value, &'static str)>,
    has_unused_operands: bool,
    /// For each original instruction, whether anything used it. It is filled when it is first asked for.
    is_used: Vec<bool>,
}

impl Changes {
    pub fn new(body: &Body) -> Self {
        Changes {
            edits: Edits::new(body),
            heirs: HashMap::new(),
            names: Vec::new(),
            has_unused_operands: false,
            is_used: Vec::new(),
        }
    }

    pub fn apply(self, body: &mut Body) {
        if !self.names.is_empty() {
            let mut stems: Vec<_> = self.names.iter().map(|&(_, stem)| stem).collect();
            stems.sort_unstable();
            stems.dedup();
            let mut namer = Namer::new(body, &stems);
            self.names.iter().for_each(|&(value, stem)| namer.name(body, value, stem));
        }
        if !self.heirs.is_empty() {
            body.names.retain_mut(|name| match self.heirs.get(&name.value) {
                Some(heir) => heir.map(|heir| name.value = heir).is_some(),
                None => true,
            });
        }
        body.debug_records.sort_by_key(|record| record.before);
        if self.has_unused_operands {
            body.drop_unused_operands();
        }
        self.edits.apply(body);
    }
}

/// A call that is being rewritten. What is built goes before it, and has its source location.
///
/// Operations on constants are folded. Ones whose types do not fit make the rule fail.
pub(crate) struct CallSite<'a> {
    pub module: &'a Module,
    pub body: &'a mut Body,
    pub id: InstructionId,
    /// The call as it was.
    pub call: Call,
    pub arguments: SmallVec<[Value; 8]>,
    /// The type of the call's result.
    pub ty: TypeId,
    changes: &'a mut Changes,

    has_failed: bool,
}

impl CallSite<'_> {
    pub(super) fn rewrite(
        module: &Module,
        body: &mut Body,
        changes: &mut Changes,
        id: InstructionId,

        rule: &Rule,
    ) -> Option<()> {
        let Op::Call(call) = body[id].op else { return None };
        let (arguments, ty) = (SmallVec::from_slice(body.call_operands(&body[id]).arguments), body[id].ty);
        if arguments.len() < module.types.signature(call.function_type)?.1.len() {
            return None;
        }
        let mut site = CallSite { module, body, id, call, arguments, ty, changes, has_failed: false };
        rule(&mut site).filter(|()| !site.has_failed)
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.body.type_of(self.module, value)
    }

    /// Whether any instruction uses the call's result.
    pub fn is_result_used(&mut self) -> bool {
        let is_used = &mut self.changes.is_used;
        if is_used.is_empty() {
            is_used.resize(self.body.instructions.len(), false);
            self.body
                .operand_pool
                .iter()
                .filter_map(|operand| operand.as_instruction())
                .for_each(|id| is_used[id.index()] = true);
        }
        is_used[self.id.index()]
    }

    /// `number` in an integer type, or in every lane of a vector type.
    pub fn integer(&self, ty: TypeId, number: i64) -> Value {
        self.module.splat(ty, self.module.integer(self.module.types.scalar(ty), number))
    }

    /// The argument at `index`, if it is an integer constant.
    pub fn constant_argument(&self, index: usize) -> Option<u64> {
        self.module.as_u64(*self.arguments.get(index)?)
    }
}

/// Ending the rewrite.
impl CallSite<'_> {
    /// Makes the call's users use `value`, and removes it. Its name goes with it, unless it was
    /// [passed on](Self::pass_name).
    pub fn replace(&mut self, value: Value) -> Option<()> {
        if self.ty == TypeId::VOID {
            return self.remove();
        }
        let itself = Value::from(self.id);
        // In unreachable code a value may be made of itself, and replacements must not go round in a circle.
        let lies_ahead = value.as_instruction().is_some_and(|id| id >= self.id) && !self.is_new(value);
        let value = if lies_ahead { self.emit(Op::Freeze, self.ty, &[value]) } else { value };
        self.changes.heirs.entry(itself).or_default();
        self.changes.edits.replace(self.id, value);
        (self.call.form == CallForm::Call && self.type_of(value) == self.ty).then_some(())
    }

    /// As [`Self::replace`], with the call's name going to `value`.
    pub fn replace_keeping_name(&mut self, value: Value) -> Option<()> {
        self.pass_name(value);
        self.replace(value)
    }

    /// Has a new instruction take the name of the call.
    pub fn pass_name(&mut self, heir: Value) {
        if self.is_new(heir) && self.ty != TypeId::VOID && self.type_of(heir) != TypeId::VOID {
            self.changes.heirs.insert(self.id.into(), Some(heir));
        }
    }

    /// Removes a call that has no result.
    pub fn remove(&mut self) -> Option<()> {
        self.changes.edits.remove(self.id);
        (self.call.form == CallForm::Call && self.ty == TypeId::VOID).then_some(())
    }

    /// Replaces the call by one of `callee` that has only its name and location.
    pub fn replace_by_call(&mut self, callee: Callee, arguments: &[Value]) -> Option<()> {
        let call = self.call(callee, arguments);
        self.replace_keeping_name(call)
    }

    /// Changes whom the call calls, and with what. All else stays, the type of the result too.
    pub fn retarget(&mut self, callee: Callee, arguments: &[Value], attributes: AttributeListId) -> Option<()> {
        let instruction = self.body[self.id];
        let rest = &self.body.operands(&instruction)[1 + self.arguments.len()..];
        let operands: SmallVec<[Value; 8]> = [callee.id.into()].iter().chain(arguments).chain(rest).copied().collect();
        if arguments.len() == self.arguments.len() {
            self.body.operand_pool[instruction.operands.range()].copy_from_slice(&operands);
        } else {
            self.body[self.id].operands = self.body.add_operands(&operands);
            self.changes.has_unused_operands = true;
        }
        self.body[self.id].op = Op::Call(Call { function_type: callee.ty, attributes, ..self.call });
        (self.module.types.signature(callee.ty)?.0 == self.ty).then_some(())
    }

    /// Changes only whom the call calls.
    pub fn redirect(&mut self, callee: Callee) -> Option<()> {
        self.retarget(callee, &self.arguments.clone(), self.call.attributes)
    }
}

/// Adding instructions.
impl CallSite<'_> {
    /// Adds an instruction. `stated` is the type of the result where the operands do not give it.
    pub fn emit(&mut self, op: Op, stated: TypeId, operands: &[Value]) -> Value {
        let module = self.module;
        let Ok(ty) = module.result_type(op, stated, operands, |index| self.type_of(operands[index])) else {
            self.has_failed = true;
            return module.poison(stated);
        };
        let is_pure = matches!(op, Op::Cast(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::ShuffleVector);
        if is_pure && operands.iter().all(|operand| operand.is_constant()) {
            let folded = module.expression(op, Flags::empty(), ty, operands, None);
            match module.constant(folded).map(|constant| constant.kind) {
                Some(ConstantKind::Expression { op, .. }) if !op.is_constant_operator() => {}
                _ => return folded,
            }
        }
        self.changes.edits.insert_before(self.body, self.id, op, ty, operands).into()
    }

    /// Adds an `alloca` at the start of the function, so that a loop does not repeat it.
    pub fn stack_slot(&mut self, allocated_type: TypeId, align: Align) -> Value {
        let op = Op::Alloca { allocated_type, align, inalloca: false, swifterror: false };
        let one = self.integer(TypeId::I32, 1);
        self.changes.edits.insert_before(self.body, InstructionId::new(0), op, TypeId::PTR, &[one]).into()
    }

    /// `value` as a `ty`, which it may be already.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: TypeId) -> Value {
        if self.type_of(value) == ty { value } else { self.emit(Op::Cast(op), ty, &[value]) }
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.type_of(left), &[left, right])
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.emit(Op::Compare(predicate), TypeId::I1, &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, self.type_of(if_true), &[condition, if_true, if_false])
    }

    pub fn extract_value(&mut self, aggregate: Value, index: usize) -> Value {
        self.emit(Op::ExtractValue, self.ty, &[aggregate, Value::immediate(index as u32)])
    }

    pub fn insert_value(&mut self, aggregate: Value, member: Value, index: usize) -> Value {
        self.emit(Op::InsertValue, self.type_of(aggregate), &[aggregate, member, Value::immediate(index as u32)])
    }

    pub fn call(&mut self, callee: Callee, arguments: &[Value]) -> Value {
        self.call_with(callee, arguments, AttributeListId::EMPTY)
    }

    pub fn call_with(&mut self, callee: Callee, arguments: &[Value], attributes: AttributeListId) -> Value {
        let call = Call {
            form: CallForm::Call,
            tail: TailKind::None,
            calling_convention: CallingConvention::C,
            function_type: callee.ty,
            attributes,
        };
        let operands: SmallVec<[Value; 8]> = [callee.id.into()].iter().chain(arguments).copied().collect();
        let result = self.module.types.get(callee.ty).parts[0];
        self.changes.edits.insert_before(self.body, self.id, Op::Call(call), result, &operands).into()
    }

    /// Names a new instruction, and returns it.
    pub fn named(&mut self, name: &'static str, value: Value) -> Value {
        if self.is_new(value) {
            self.changes.names.push((value, name));
        }
        value
    }

    /// Gives a new instruction those of `flags` that it can have, and returns it.
    pub fn flagged(&mut self, flags: Flags, value: Value) -> Value {
        if let Some(id) = value.as_instruction().filter(|_| self.is_new(value)) {
            let instruction = &mut self.body[id];
            instruction.flags = flags & instruction.op.allowed_flags(&self.module.types, instruction.ty);
        }
        value
    }

    /// Attaches `node` to a new instruction.
    pub fn attach(&mut self, value: Value, kind: impl Into<AttachmentKind>, node: Metadata) {
        if let Some(id) = value.as_instruction().filter(|_| self.is_new(value)) {
            self.body.attachments.push((id, Attachment { kind: kind.into(), node }));
        }
    }

    fn is_new(&self, value: Value) -> bool {
        value.as_instruction().is_some_and(|id| self.changes.edits.is_inserted(id))
    }
}
