//! Instructions.

use super::function::Scope;
use super::printer::{BAD_REFERENCE, Printer};
use crate::ir::metadata::Attachment;
use crate::ir::{
    Align, AtomicOrdering, AttributeIndex, Call, CallForm, Instruction, InstructionId, MemoryAccess, Op, StringId,
    TailKind, TypeId, TypeKind, Value,
};
use crate::version::Feature;

/// What starts each further line of an instruction that has several.
const CONTINUATION: &str = "\n          ";

impl Printer<'_> {
    /// An instruction with its result and its attachments, from `%x =` on.
    #[inline]
    pub fn instruction(
        &mut self,
        scope: &Scope<'_>,
        id: InstructionId,
        attachments: &[(InstructionId, Attachment)],
    ) -> &mut Self {
        let instruction = &scope.body[id];
        if scope.locals.copy_result(id, &mut self.out) {
            self.text(" = ");
        }
        self.operation(scope, instruction);
        if let Some(&slot) = instruction.location.and_then(|id| scope.location_slots.get(id.index())) {
            self.text(", !dbg !").unsigned(slot);
        } else if let Some(location) = scope.body.location(instruction).filter(|_| self.context.is_self_contained) {
            self.text(", !dbg ").location_in_place(location);
        }
        if !attachments.is_empty() {
            self.attachments(", ", attachments.iter().map(|(_, attachment)| *attachment));
        }
        if matches!(instruction.op, Op::Call(Call { form: CallForm::Call, .. })) {
            self.relocation_comment(scope, instruction);
        }
        self
    }

    fn operation(&mut self, scope: &Scope<'_>, instruction: &Instruction) -> &mut Self {
        let Instruction { op, flags, ty, .. } = *instruction;
        let operands = scope.body.operands(instruction);
        match op {
            Op::Call(call) => return self.call(scope, instruction, call),
            Op::Load(access) => {
                self.text("load").access_marks(access).ty(ty).text(", ").typed_operands(scope, operands);
                return self.ordering(access.scope, access.ordering).alignment(access.align);
            }
            Op::Store(access) => {
                self.text("store").access_marks(access).typed_operands(scope, operands);
                return self.ordering(access.scope, access.ordering).alignment(access.align);
            }
            _ => self.text(op.keyword()).flags(flags),
        };
        match (op, operands) {
            (Op::Ret, []) => self.text(" void"),
            (Op::Unreachable, _) => self,
            (Op::Switch, [condition, default, cases @ ..]) => {
                self.text(" ").typed_operands(scope, &[*condition, *default]).text(" [");
                for case in cases.chunks(2) {
                    self.text("\n    ").typed_operands(scope, case);
                }
                self.text("\n  ]")
            }
            (Op::IndirectBr, [address, destinations @ ..]) => {
                self.text(" ").typed_operand(scope, *address).text(", [").typed_operands(scope, destinations).text("]")
            }
            (Op::CleanupRet, [pad, unwind @ ..]) => self.text(" from ").operand(scope, *pad).unwind(scope, unwind),
            (Op::CatchRet, &[pad, destination]) => {
                self.text(" from ").operand(scope, pad).text(" to ").typed_operand(scope, destination)
            }
            (Op::CatchSwitch { has_unwind_destination }, [parent, blocks @ ..]) => {
                let (handlers, unwind) = blocks.split_at(blocks.len().saturating_sub(has_unwind_destination.into()));
                self.pad(scope, *parent, handlers).unwind(scope, unwind)
            }
            (Op::CleanupPad | Op::CatchPad, [parent, arguments @ ..]) => self.pad(scope, *parent, arguments),
            (Op::LandingPad { cleanup }, _) => self.text(" ").ty(ty).clauses(scope, cleanup, operands),
            (Op::Binary(_), &[left, right]) => self.text(" ").pair(scope, left, right),
            (Op::Compare(predicate), &[left, right]) => {
                self.text(" ").text(predicate.keyword()).text(" ").pair(scope, left, right)
            }
            (Op::Cast(_), _) => self.text(" ").typed_operands(scope, operands).text(" to ").ty(ty),
            (Op::VaArg, _) => self.text(" ").typed_operands(scope, operands).text(", ").ty(ty),
            (Op::Alloca { allocated_type, align, inalloca, swifterror }, &[count]) => {
                self.text(" ").text_if(inalloca, "inalloca ").text_if(swifterror, "swifterror ").ty(allocated_type);
                if self.module.type_of(count) != TypeId::I32 || self.module.as_u64(count) != Some(1) {
                    self.text(", ").typed_operand(scope, count);
                }
                let address_space = self.address_space_of(ty);
                self.alignment(align).text_if(address_space != 0, ",").address_space(address_space, address_space != 0)
            }
            (Op::GetElementPtr { source_type }, _) => {
                self.text(" ").ty(source_type).text(", ").typed_operands(scope, operands)
            }
            (Op::Fence { ordering, scope: sync_scope }, _) => self.ordering(sync_scope, ordering),
            (Op::CmpXchg { align, volatile, weak, orderings, scope: sync_scope }, _) => {
                self.text_if(weak, " weak").text_if(volatile, " volatile").text(" ").typed_operands(scope, operands);
                self.ordering(sync_scope, orderings.success()).text(" ").text(orderings.failure().keyword());
                self.atomic_alignment(align)
            }
            (Op::AtomicRmw { op, align, volatile, ordering, scope: sync_scope }, _) => {
                self.text_if(volatile, " volatile").text(" ").text(op.keyword()).text(" ");
                self.typed_operands(scope, operands).ordering(sync_scope, ordering).atomic_alignment(align)
            }
            (Op::Phi, _) => self.text(" ").ty(ty).text(" ").list(operands.as_chunks().0, |this, &[value, block]| {
                this.text("[ ").operand(scope, value).text(", ").operand(scope, block).text(" ]")
            }),
            (Op::ShuffleVector, &[left, right, mask]) if mask.is_constant() => {
                self.text(" ").typed_operands(scope, &[left, right]).text(", ").shuffle_mask(mask)
            }
            _ => self.text(" ").list(operands, |this, &operand| match operand.as_immediate() {
                Some(index) => this.unsigned(index),
                None => this.typed_operand(scope, operand),
            }),
        }
    }

    /// Two operands, with their type once if they share it as they should.
    fn pair(&mut self, scope: &Scope<'_>, left: Value, right: Value) -> &mut Self {
        let [left_type, right_type] = [left, right].map(|operand| scope.body.type_of(self.module, operand));
        self.ty(left_type).text(" ").operand(scope, left).text(", ");
        if left_type == right_type { self.operand(scope, right) } else { self.typed_operand(scope, right) }
    }

    #[inline]
    fn access_marks(&mut self, access: MemoryAccess) -> &mut Self {
        let is_atomic = access.ordering != AtomicOrdering::NotAtomic;
        self.text_if(is_atomic, " atomic").text_if(access.volatile, " volatile").text(" ")
    }

    #[inline]
    fn ordering(&mut self, sync_scope: StringId, ordering: AtomicOrdering) -> &mut Self {
        if ordering == AtomicOrdering::NotAtomic {
            return self;
        }
        self.optional_string(" syncscope(", sync_scope).text_if(!sync_scope.is_empty(), ")");
        self.text(" ").text(ordering.keyword())
    }

    #[inline]
    fn alignment(&mut self, align: Align) -> &mut Self {
        self.text(", align ").unsigned(align.bytes())
    }

    fn atomic_alignment(&mut self, align: Align) -> &mut Self {
        if self.has(Feature::AtomicAlignment) { self.alignment(align) } else { self }
    }

    fn pad(&mut self, scope: &Scope<'_>, parent: Value, operands: &[Value]) -> &mut Self {
        self.text(" within ").operand(scope, parent).text(" [").typed_operands(scope, operands).text("]")
    }

    fn unwind(&mut self, scope: &Scope<'_>, destination: &[Value]) -> &mut Self {
        self.text(" unwind ").text_if(destination.is_empty(), "to caller").typed_operands(scope, destination)
    }

    fn clauses(&mut self, scope: &Scope<'_>, cleanup: bool, clauses: &[Value]) -> &mut Self {
        self.text_if(cleanup, CONTINUATION).text_if(cleanup, "cleanup");
        for &clause in clauses {
            let is_filter =
                matches!(self.module.types.kind(scope.body.type_of(self.module, clause)), TypeKind::Array { .. });
            self.text(CONTINUATION).text(if is_filter { "filter " } else { "catch " }).typed_operand(scope, clause);
        }
        self
    }

    #[inline]
    fn address_space_of(&self, pointer: TypeId) -> u32 {
        if pointer == TypeId::PTR { 0 } else { self.module.types.address_space(pointer).unwrap_or(0) }
    }

    /// The address space of a function or a callee of type `pointer`, where it has to be given.
    #[inline]
    pub fn code_address_space(&mut self, pointer: TypeId) -> &mut Self {
        let address_space = self.address_space_of(pointer);
        self.address_space(address_space, self.context.spells_code_address_space(address_space))
    }

    fn call(&mut self, scope: &Scope<'_>, instruction: &Instruction, call: Call) -> &mut Self {
        let (module, body) = (self.module, scope.body);
        let (operands, sets) = (body.call_operands(instruction), module.attributes.sets(call.attributes));
        let set_at = |index: AttributeIndex| sets.get(index.position()).copied().unwrap_or_default();
        let is_vararg = |ty| module.types.kind(ty) == TypeKind::Function { vararg: true };
        if call.tail != TailKind::None {
            self.text(call.tail.keyword()).text(" ");
        }
        self.text(instruction.op.keyword()).flags(instruction.flags).calling_convention(call.calling_convention);
        self.attribute_set(set_at(AttributeIndex::Result));
        if call.form != CallForm::CallBr {
            self.code_address_space(body.type_of(module, operands.callee));
        }
        self.text(" ").ty(if is_vararg(call.function_type) { call.function_type } else { instruction.ty });
        self.text(" ").operand(scope, operands.callee).text("(");
        self.list(operands.arguments.iter().enumerate(), |this, (index, &argument)| {
            this.ty(body.type_of(module, argument)).attribute_set(set_at(AttributeIndex::Parameter(index)));
            this.text(" ").operand(scope, argument)
        });
        self.ellipsis(call.tail == TailKind::MustTail && is_vararg(body.function_type), operands.arguments.len());
        self.text(")").group_reference(set_at(AttributeIndex::Function));
        if !operands.bundle_operands.is_empty() {
            self.text(" [ ").list(operands.bundles(), |this, (tag, inputs)| {
                this.quoted(tag).text("(").typed_operands(scope, inputs).text(")")
            });
            self.text(" ]");
        }
        let Some((&normal, others)) = operands.destinations.split_first() else { return self };
        self.text(CONTINUATION).text("to ").typed_operand(scope, normal);
        match call.form {
            CallForm::CallBr => self.text(" [").typed_operands(scope, others).text("]"),
            _ => self.unwind(scope, others),
        }
    }

    /// After a call of `gc.relocate`, the base and derived pointers that its indexes stand for.
    #[inline]
    fn relocation_comment(&mut self, scope: &Scope<'_>, instruction: &Instruction) {
        let body = scope.body;
        let &[callee, token, base, derived, ..] = body.operands(instruction) else { return };
        if body.type_of(self.module, token) != TypeId::TOKEN
            || !callee
                .as_global()
                .is_some_and(|id| self.module.name_of(id).starts_with(b"llvm.experimental.gc.relocate"))
        {
            return;
        }
        self.text(" ; (").list([base, derived], |this, index| match this.relocated(scope, token, index) {
            Some(pointer) => this.operand(scope, pointer),
            None => this.text(if token.is_constant() { "undef" } else { BAD_REFERENCE }),
        });
        self.text(")");
    }

    /// Live pointer number `index` of the statepoint that `token` comes from.
    fn relocated(&self, scope: &Scope<'_>, token: Value, index: Value) -> Option<Value> {
        let (body, token) = (scope.body, token.as_instruction()?);
        let statepoint = match body[token].op {
            Op::LandingPad { .. } => body.terminator(*scope.predecessors.of(body.block_of(token)).first()?),
            _ => &body[token],
        };
        let operands = matches!(statepoint.op, Op::Call(_)).then(|| body.call_operands(statepoint))?;
        let live = operands.bundles().find(|(tag, _)| &self.module.strings[*tag] == b"gc-live");
        live.map_or(operands.arguments, |(_, live)| live)
            .get(usize::try_from(self.module.as_u64(index)?).ok()?)
            .copied()
    }
}
