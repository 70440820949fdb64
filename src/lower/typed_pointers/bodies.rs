//! Function bodies with typed pointers.

use hashbrown::HashMap;

use super::constants::indexed_type;
use super::{Typing, pointing_to};
use crate::ir::{
    Body, Call, CastOp, ConstantKind, Edits, GlobalId, InlineAsm, InstructionId, MetadataOperand, Module, Op, TypeId,
    Value, ValueKind,
};
use crate::{Result, bail};

struct Caster<'a> {
    typing: &'a Typing,
    module: &'a Module,
    body: &'a mut Body,
    edits: Edits,
    /// The neutral type of each argument and then of each instruction.
    neutral_types: Vec<TypeId>,
    argument_count: usize,
    /// The casts to the neutral type, which stand right after what they cast and so serve every use.
    neutral_values: HashMap<Value, Value>,
    /// The pointer types so far, by the neutral one and the pointee.
    pointers: HashMap<[TypeId; 2], TypeId>,
}

impl Typing {
    pub(super) fn lower_body(&self, module: &Module, function: GlobalId, body: &mut Body) -> Result<()> {
        let parameters = &module.types.get(body.function_type).parts[1..];
        let neutral_types = parameters
            .iter()
            .chain(body.instructions.iter().map(|instruction| &instruction.ty))
            .map(|&ty| self.ty(ty))
            .collect();
        body.function_type = module.globals[function].value_type;
        self.lower_debug_operands(body);
        let count = body.instructions.len();
        let mut caster = Caster {
            typing: self,
            module,
            edits: Edits::new(body),
            body,
            neutral_types,
            argument_count: parameters.len(),
            neutral_values: HashMap::new(),
            pointers: HashMap::new(),
        };
        // An operand may be defined further down, so all results get their types first.
        (0..count).map(InstructionId::new).try_for_each(|id| caster.type_result(id))?;
        caster.cast_definitions(count);
        (0..count).map(InstructionId::new).for_each(|id| caster.cast_operands(id));
        caster.edits.apply(body);
        Ok(())
    }

    /// Debug info describes the values themselves, and needs no cast.
    fn lower_debug_operands(&self, body: &mut Body) {
        for operand in &mut body.metadata_operands {
            match operand {
                MetadataOperand::Metadata(metadata) => *metadata = self.metadata(*metadata),
                MetadataOperand::ArgList(values) => {
                    body.operand_pool[values.range()].iter_mut().for_each(|value| *value = self.forms(*value).natural)
                }
                MetadataOperand::Local(_) => {}
            }
        }
    }
}

impl Caster<'_> {
    fn pointing_to(&mut self, pointer: TypeId, pointee: TypeId) -> TypeId {
        *self.pointers.entry([pointer, pointee]).or_insert_with(|| pointing_to(self.module, pointer, pointee))
    }

    /// The neutral type of an original operand.
    #[inline]
    fn neutral_type(&self, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Argument(index) => self.neutral_types[index as usize],
            ValueKind::Instruction(id) => self.neutral_types[self.argument_count + id.index()],
            _ => self.body.type_of(self.module, self.typing.forms(value).neutral),
        }
    }

    fn type_result(&mut self, id: InstructionId) -> Result<()> {
        let (typing, module, mut instruction) = (self.typing, self.module, self.body[id]);
        instruction.ty = typing.ty(instruction.ty);
        match &mut instruction.op {
            Op::Alloca { allocated_type, .. } => {
                *allocated_type = typing.ty(*allocated_type);
                instruction.ty = self.pointing_to(instruction.ty, *allocated_type);
            }
            Op::GetElementPtr { source_type } => {
                *source_type = typing.ty(*source_type);
                let indexed = indexed_type(module, *source_type, &self.body.operands(&self.body[id])[1..]);
                instruction.ty = self.pointing_to(instruction.ty, indexed);
            }
            Op::Call(call) => {
                self.type_call(id, call);
                let result = module.types.get(call.function_type).parts[0];
                if result != instruction.ty && (instruction.op.is_terminator() || !module.types.is_pointer_like(result))
                {
                    bail!("the result of an intrinsic cannot be given the type that it has with typed pointers");
                }
                instruction.ty = result;
            }
            _ => {}
        }
        self.body[id] = instruction;
        Ok(())
    }

    /// A direct call has the type of its callee, unless the two differ in more than what pointers point to.
    fn type_call(&mut self, id: InstructionId, call: &mut Call) {
        let (typing, module, position) = (self.typing, self.module, self.body[id].operands.start as usize);
        let callee = self.body.operand_pool[position].as_global();
        let callee = callee.map(|callee| typing.variants.get(&(callee, call.attributes)).copied().unwrap_or(callee));
        let own = typing.signature(module, call.function_type, call.attributes);
        let declared = callee.map(|callee| module.globals[callee].value_type).filter(|&declared| {
            let [theirs, ours, neutral] = [declared, own, typing.ty(call.function_type)].map(|ty| module.types.get(ty));
            let is_intrinsic =
                || callee.is_some_and(|callee| module.name_of(callee).starts_with(crate::intrinsics::PREFIX));
            let agrees = |index: usize| {
                let [a, b] = [theirs.parts[index], ours.parts[index]];
                a == b
                    || (b == neutral.parts[index]
                        && module
                            .types
                            .address_space(a)
                            .is_some_and(|space| module.types.address_space(b) == Some(space)))
            };
            declared == own
                || is_intrinsic()
                || (theirs.kind == ours.kind
                    && theirs.parts.len() == ours.parts.len()
                    && (0..ours.parts.len()).all(agrees))
        });
        if let Some(callee) = callee {
            self.body.operand_pool[position] = callee.into();
        }
        call.function_type = declared.unwrap_or(own);
    }

    /// Makes the neutral form of each value whose natural type is another, if any use may need it.
    fn cast_definitions(&mut self, count: usize) {
        let mut is_needed = vec![false; self.neutral_types.len()];
        for instruction in &self.body.instructions {
            let address = match instruction.op {
                Op::Load(_) | Op::GetElementPtr { .. } | Op::CmpXchg { .. } | Op::AtomicRmw { .. } => Some(0),
                Op::Store(_) => Some(1),
                _ => None,
            };
            let argument_count =
                matches!(instruction.op, Op::Call(_)).then(|| self.body.call_operands(instruction).arguments.len());
            for (index, operand) in self.body.operands(instruction).iter().enumerate() {
                let position = match operand.kind() {
                    ValueKind::Argument(index) => index as usize,
                    ValueKind::Instruction(id) => self.argument_count + id.index(),
                    _ => continue,
                };
                is_needed[position] |= Some(index) != address && Some(index) > argument_count;
            }
        }
        let values = (0..self.argument_count)
            .map(Value::argument)
            .chain((0..count).map(|index| InstructionId::new(index).into()));
        for (position, value) in values.enumerate().filter(|(position, _)| is_needed[*position]) {
            let neutral = self.neutral_types[position];
            if self.body.type_of(self.module, value) != neutral {
                let next = InstructionId::new(value.as_instruction().map_or(0, |id| id.index() + 1));
                let cast = self.edits.insert_before(self.body, next, Op::Cast(CastOp::BitCast), neutral, &[value]);
                self.body[cast].location = None;
                self.neutral_values.insert(value, cast.into());
            }
        }
    }

    fn cast_operands(&mut self, id: InstructionId) {
        let (module, instruction) = (self.module, self.body[id]);
        let range = instruction.operands.range();
        let accessed = |this: &Self, index: usize| this.neutral_type(this.body.operand_pool[range.start + index]);
        let address = match instruction.op {
            Op::Load(_) => Some((0, instruction.ty)),
            Op::Store(_) => Some((1, accessed(self, 0))),
            Op::CmpXchg { .. } | Op::AtomicRmw { .. } => Some((0, accessed(self, 1))),
            Op::GetElementPtr { source_type } => Some((0, source_type)),
            Op::Call(call) => Some((0, call.function_type)),
            _ => None,
        };
        let (call, argument_count) = match instruction.op {
            Op::Call(call) => (Some(call), self.body.call_operands(&instruction).arguments.len()),
            _ => (None, 0),
        };
        for (index, position) in range.clone().enumerate() {
            let operand = self.body.operand_pool[position];
            let wanted = match (address, call) {
                (Some((address, pointee)), _) if address == index => {
                    Some(self.pointing_to(self.neutral_type(operand), pointee))
                }
                (_, Some(call)) if index <= argument_count => Some(self.argument_type(call, index - 1, operand)),
                _ => None,
            };
            self.body.operand_pool[position] = match (wanted, module.constant(operand).map(|constant| constant.kind)) {
                (Some(ty), Some(ConstantKind::InlineAsm(asm))) => {
                    let function_type = module.types.get(ty).parts[0];
                    module.constants.add(ty, ConstantKind::InlineAsm(InlineAsm { function_type, ..asm }), &[])
                }
                (Some(ty), _) if operand.is_constant() => self.typing.constant_as(module, operand, ty),
                (Some(ty), _) if self.body.type_of(module, operand) != ty => {
                    self.edits.insert_before(self.body, id, Op::Cast(CastOp::BitCast), ty, &[operand]).into()
                }
                (Some(_), _) => operand,
                (None, _) if operand.is_constant() || self.neutral_values.is_empty() => {
                    self.typing.forms(operand).neutral
                }
                (None, _) => self.neutral_values.get(&operand).copied().unwrap_or(operand),
            };
        }
        if let Op::Call(call) = &mut self.body[id].op {
            call.attributes = self.typing.lists[call.attributes.index()];
        }
    }

    fn argument_type(&mut self, call: Call, index: usize, argument: Value) -> TypeId {
        self.module.types.get(call.function_type).parts.get(index + 1).copied().unwrap_or_else(|| {
            let neutral = self.neutral_type(argument);
            self.typing
                .pointee(self.module, call.attributes, index, TypeId::PTR)
                .map_or(neutral, |pointee| self.pointing_to(neutral, pointee))
        })
    }
}
