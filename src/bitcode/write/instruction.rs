//! The records of instructions. An operand is given by how far back its value is, and by its type if it lies ahead.

use super::function::FunctionWriter;
use crate::bitcode::codes::function;
use crate::bitcode::encoding::{BUNDLE_METADATA_MARKER, alloca, call, encode_align, encode_flags, encode_signed};
use crate::ir::{
    Align, AtomicOrdering, Call, CallForm, Flags, Instruction, MemoryAccess, Op, StringId, TailKind, TypeId, TypeKind,
    Value, ValueKind,
};
use crate::version::Feature;

impl FunctionWriter<'_, '_> {
    #[inline]
    fn push(&mut self, operand: impl Into<u64>) {
        self.scratch.record.push(operand.into());
    }

    #[inline]
    fn push_type(&mut self, ty: TypeId) {
        self.push(self.shared.numbers.ty(ty));
    }

    /// Adds a block, an index, or a value that is not given by its distance.
    #[inline]
    fn push_number(&mut self, value: Value) {
        self.push(self.number(value));
    }

    /// Adds a value whose type the reader knows.
    #[inline]
    fn push_value(&mut self, value: Value) {
        self.push(self.next_value.wrapping_sub(self.number(value)));
    }

    /// Adds a value, and its type if the reader has not seen it yet.
    #[inline]
    fn push_typed(&mut self, value: Value) {
        let number = self.number(value);
        self.push(self.next_value.wrapping_sub(number));
        if number >= self.next_value {
            self.push(self.type_number(value));
        }
    }

    fn push_align(&mut self, align: Align) {
        self.push(encode_align(Some(align)));
    }

    fn push_ordering(&mut self, ordering: AtomicOrdering, scope: StringId) {
        self.push(ordering.code());
        self.push(self.shared.numbers.sync_scopes.position(&self.shared.module.strings[scope]));
    }

    /// Adds how a load or store accesses memory, and returns whether it is atomic.
    #[inline]
    fn push_access(&mut self, access: MemoryAccess) -> bool {
        self.push_align(access.align);
        self.push(access.volatile);
        let is_atomic = access.ordering != AtomicOrdering::NotAtomic;
        if is_atomic {
            self.push_ordering(access.ordering, access.scope);
        }
        is_atomic
    }

    #[inline]
    fn flags(&self, instruction: &Instruction) -> u64 {
        if instruction.flags.is_empty() {
            return 0;
        }
        encode_flags(instruction.op.allowed_flags(&self.shared.module.types, instruction.ty), instruction.flags)
    }

    #[inline]
    fn push_flags_if_any(&mut self, instruction: &Instruction) {
        if let flags @ 1.. = self.flags(instruction) {
            self.push(flags);
        }
    }

    #[inline]
    pub(super) fn write_instruction(&mut self, instruction: &Instruction) {
        self.scratch.record.clear();
        let code = self.encode(instruction);
        self.out.record(code, &self.scratch.record);
    }

    #[inline]
    fn encode(&mut self, instruction: &Instruction) -> u32 {
        let operands = self.body.operands(instruction);
        match instruction.op {
            Op::Call(call) => self.encode_call(instruction, call),
            Op::Load(access) => {
                self.push_typed(operands[0]);
                self.push_type(instruction.ty);
                if self.push_access(access) { function::INST_LOADATOMIC } else { function::INST_LOAD }
            }
            Op::Store(access) => {
                self.push_typed(operands[1]);
                self.push_typed(operands[0]);
                if self.push_access(access) { function::INST_STOREATOMIC } else { function::INST_STORE }
            }
            Op::Alloca { allocated_type, align, inalloca, swifterror } => {
                self.push_type(allocated_type);
                self.push(self.type_number(operands[0]));
                self.push_number(operands[0]);
                let markers = u64::from(inalloca) * alloca::IN_ALLOCA + u64::from(swifterror) * alloca::SWIFT_ERROR;
                self.push(alloca::encode_align(align) | alloca::EXPLICIT_TYPE | markers);
                let address_space = self.shared.module.types.address_space(instruction.ty).unwrap_or(0);
                if address_space != self.shared.alloca_address_space {
                    self.push(address_space);
                }
                function::INST_ALLOCA
            }
            Op::GetElementPtr { source_type } => {
                let has_flags = self.shared.version.has(Feature::GepFlags);
                self.push(if has_flags {
                    self.flags(instruction)
                } else {
                    instruction.flags.contains(Flags::INBOUNDS).into()
                });
                self.push_type(source_type);
                operands.iter().for_each(|&operand| self.push_typed(operand));
                function::INST_GEP
            }
            Op::Br => {
                let (condition, destinations) = operands.split_at(usize::from(operands.len() > 1));
                destinations.iter().for_each(|&block| self.push_number(block));
                condition.iter().for_each(|&condition| self.push_value(condition));
                function::INST_BR
            }
            Op::Ret | Op::Resume | Op::Freeze | Op::ExtractElement | Op::Unreachable => {
                operands.iter().for_each(|&operand| self.push_typed(operand));
                match instruction.op {
                    Op::Ret => function::INST_RET,
                    Op::Resume => function::INST_RESUME,
                    Op::Freeze => function::INST_FREEZE,
                    Op::ExtractElement => function::INST_EXTRACTELT,
                    _ => function::INST_UNREACHABLE,
                }
            }
            Op::Binary(op) => self.encode_pair(instruction, op.code(), function::INST_BINOP),
            Op::Compare(predicate) => self.encode_pair(instruction, predicate.code(), function::INST_CMP2),
            Op::Cast(op) => {
                self.push_typed(operands[0]);
                self.push_type(instruction.ty);
                self.push(op.code());
                self.push_flags_if_any(instruction);
                function::INST_CAST
            }
            Op::FNeg => {
                self.push_typed(operands[0]);
                self.push(0u64);
                self.push_flags_if_any(instruction);
                function::INST_UNOP
            }
            Op::Select => {
                self.push_typed(operands[1]);
                self.push_value(operands[2]);
                self.push_typed(operands[0]);
                self.push_flags_if_any(instruction);
                function::INST_VSELECT
            }
            Op::Phi => {
                self.push_type(instruction.ty);
                for &[value, block] in operands.as_chunks().0 {
                    self.push(encode_signed(i64::from(self.next_value) - i64::from(self.number(value))));
                    self.push_number(block);
                }
                self.push_flags_if_any(instruction);
                function::INST_PHI
            }
            Op::ExtractValue | Op::InsertValue => {
                let is_insert = instruction.op == Op::InsertValue;
                let (values, indices) = operands.split_at(1 + usize::from(is_insert));
                values.iter().for_each(|&value| self.push_typed(value));
                indices.iter().for_each(|&index| self.push_number(index));
                if is_insert { function::INST_INSERTVAL } else { function::INST_EXTRACTVAL }
            }
            Op::InsertElement | Op::ShuffleVector => {
                self.push_typed(operands[0]);
                self.push_value(operands[1]);
                self.push_typed(operands[2]);
                if instruction.op == Op::InsertElement { function::INST_INSERTELT } else { function::INST_SHUFFLEVEC }
            }
            Op::Switch | Op::IndirectBr => {
                self.push(self.type_number(operands[0]));
                self.push_value(operands[0]);
                operands[1..].iter().for_each(|&operand| self.push_number(operand));
                if instruction.op == Op::Switch { function::INST_SWITCH } else { function::INST_INDIRECTBR }
            }
            Op::VaArg => {
                self.push(self.type_number(operands[0]));
                self.push_value(operands[0]);
                self.push_type(instruction.ty);
                function::INST_VAARG
            }
            Op::Fence { ordering, scope } => {
                self.push_ordering(ordering, scope);
                function::INST_FENCE
            }
            Op::CmpXchg { align, volatile, weak, orderings, scope } => {
                self.push_typed(operands[0]);
                self.push_typed(operands[1]);
                self.push_value(operands[2]);
                self.push(volatile);
                self.push_ordering(orderings.success(), scope);
                self.push(orderings.failure().code());
                self.push(weak);
                self.push_atomic_align(align);
                function::INST_CMPXCHG
            }
            Op::AtomicRmw { op, align, volatile, ordering, scope } => {
                let has_type = self.shared.version.has(Feature::AtomicRmwValueType);
                self.push_typed(operands[0]);
                if has_type {
                    self.push_typed(operands[1])
                } else {
                    self.push_value(operands[1])
                }
                self.push(op.code());
                self.push(volatile);
                self.push_ordering(ordering, scope);
                self.push_atomic_align(align);
                if has_type { function::INST_ATOMICRMW } else { function::INST_ATOMICRMW_OLD }
            }
            Op::LandingPad { cleanup } => {
                self.push_type(instruction.ty);
                self.push(cleanup);
                self.push(operands.len() as u64);
                for &clause in operands {
                    let module = self.shared.module;
                    self.push(matches!(module.types.kind(self.body.type_of(module, clause)), TypeKind::Array { .. }));
                    self.push_typed(clause);
                }
                function::INST_LANDINGPAD
            }
            Op::CleanupPad | Op::CatchPad => {
                self.push_value(operands[0]);
                self.push(operands.len() as u64 - 1);
                operands[1..].iter().for_each(|&argument| self.push_typed(argument));
                if instruction.op == Op::CatchPad { function::INST_CATCHPAD } else { function::INST_CLEANUPPAD }
            }
            Op::CatchSwitch { has_unwind_destination } => {
                self.push_value(operands[0]);
                self.push(operands.len() as u64 - 1 - u64::from(has_unwind_destination));
                operands[1..].iter().for_each(|&block| self.push_number(block));
                function::INST_CATCHSWITCH
            }
            Op::CleanupRet | Op::CatchRet => {
                self.push_value(operands[0]);
                operands[1..].iter().for_each(|&block| self.push_number(block));
                if instruction.op == Op::CatchRet { function::INST_CATCHRET } else { function::INST_CLEANUPRET }
            }
        }
    }

    #[inline]
    fn encode_pair(&mut self, instruction: &Instruction, operator: u64, code: u32) -> u32 {
        let operands = self.body.operands(instruction);
        self.push_typed(operands[0]);
        self.push_value(operands[1]);
        self.push(operator);
        self.push_flags_if_any(instruction);
        code
    }

    fn push_atomic_align(&mut self, align: Align) {
        if self.shared.version.has(Feature::AtomicAlignment) {
            self.push_align(align);
        }
    }

    fn encode_call(&mut self, instruction: &Instruction, call: Call) -> u32 {
        let operands = self.body.call_operands(instruction);
        operands.bundles().for_each(|(tag, inputs)| self.write_bundle(tag, inputs));
        self.push(self.shared.numbers.attributes(call.attributes));
        let convention = u64::from(call.calling_convention.0);
        let code = match call.form {
            CallForm::Call => {
                let tail = match call.tail {
                    TailKind::None => 0,
                    TailKind::Tail => call::TAIL,
                    TailKind::MustTail => call::TAIL | call::MUST_TAIL,
                    TailKind::NoTail => call::NO_TAIL,
                };
                let fast_math = if self.flags(instruction) == 0 { 0 } else { call::HAS_FAST_MATH };
                self.push(convention << call::CONVENTION_SHIFT | call::EXPLICIT_TYPE | tail | fast_math);
                self.push_flags_if_any(instruction);
                function::INST_CALL
            }
            CallForm::Invoke => {
                self.push(convention | call::INVOKE_EXPLICIT_TYPE);
                operands.destinations.iter().for_each(|&block| self.push_number(block));
                function::INST_INVOKE
            }
            CallForm::CallBr => {
                self.push(convention << call::CONVENTION_SHIFT | call::EXPLICIT_TYPE);
                self.push_number(operands.destinations[0]);
                self.push(operands.destinations.len() as u64 - 1);
                operands.destinations[1..].iter().for_each(|&block| self.push_number(block));
                function::INST_CALLBR
            }
        };
        self.push_type(call.function_type);
        self.push_typed(operands.callee);
        let parameter_count = self.shared.module.types.get(call.function_type).parts.len() - 1;
        for (index, &argument) in operands.arguments.iter().enumerate() {
            match argument.kind() {
                _ if index >= parameter_count => self.push_typed(argument),
                ValueKind::Block(_) => self.push_number(argument),
                _ => self.push_value(argument),
            }
        }
        code
    }

    /// Writes a bundle, whose record comes before that of its call.
    fn write_bundle(&mut self, tag: StringId, inputs: &[Value]) {
        self.push_number(Value::new(ValueKind::BundleTag(tag)));
        for &input in inputs {
            if let ValueKind::Metadata(_) = input.kind() {
                self.push(BUNDLE_METADATA_MARKER);
                self.push_value(input);
            } else {
                self.push_typed(input);
            }
        }
        self.out.record(function::OPERAND_BUNDLE, &self.scratch.record);
        self.scratch.record.clear();
    }
}
