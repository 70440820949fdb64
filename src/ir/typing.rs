//! The typing rules of types and operations, which the parser, the bitcode reader and the verifier share.
//!
//! These are the rules without which an operation has no result type or no meaning. What depends on the data layout
//! or on the surrounding function, such as sizes, atomic widths and the type that `ret` returns, is the verifier's.

use super::{AtomicRmwOp, CallForm, CastOp, ConstantKind, Module, Op, Type, TypeId, TypeKind, Types, Value, ValueKind};

/// A type that breaks a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The position of the operand, or of the part of a type, at fault. Without one it is the result.
    pub operand: Option<usize>,
    pub expected: Expected,
    /// The type that is there, unless the fault is not in a type.
    pub found: Option<TypeId>,
}

/// What a rule asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Type(TypeId),
    /// A phrase such as "an integer".
    Described(&'static str),
}

impl Mismatch {
    /// Says what was expected and found. `name` spells a type.
    #[cold]
    pub fn message(self, name: impl Fn(TypeId) -> String) -> String {
        let expected = match self.expected {
            Expected::Type(ty) => format!("the type {}", name(ty)),
            Expected::Described(phrase) => phrase.to_owned(),
        };
        match self.found {
            Some(found) => format!("expected {expected}, and found {}", name(found)),
            None => format!("expected {expected}"),
        }
    }
}

type Checked<T = ()> = Result<T, Mismatch>;

#[inline]
fn require(holds: bool, operand: Option<usize>, expected: &'static str, found: Option<TypeId>) -> Checked {
    if holds { Ok(()) } else { Err(Mismatch { operand, expected: Expected::Described(expected), found }) }
}

/// Classes of types.
impl Types {
    /// Whether an instruction can produce or take a value of this type.
    #[inline]
    pub fn is_first_class(&self, id: TypeId) -> bool {
        use TypeKind::{Function, IdentifiedStruct, Void};
        !matches!(self.kind(id), Void | Function { .. } | IdentifiedStruct { opaque: true, .. })
    }

    /// Whether this is a struct or an array.
    #[inline]
    pub fn is_aggregate(&self, id: TypeId) -> bool {
        matches!(self.kind(id), TypeKind::Struct { .. } | TypeKind::IdentifiedStruct { .. } | TypeKind::Array { .. })
    }

    /// Whether this is an integer or a vector of integers.
    #[inline]
    pub fn is_integer_like(&self, id: TypeId) -> bool {
        self.integer_bits(self.scalar(id)).is_some()
    }

    /// Whether this is a floating-point type or a vector of one.
    #[inline]
    pub fn is_float_like(&self, id: TypeId) -> bool {
        matches!(self.kind(self.scalar(id)), TypeKind::Float(_))
    }

    /// Whether this is a pointer or a vector of pointers.
    #[inline]
    pub fn is_pointer_like(&self, id: TypeId) -> bool {
        self.address_space(self.scalar(id)).is_some()
    }

    /// The length of a vector, and whether it is scalable.
    #[inline]
    pub fn lanes(&self, id: TypeId) -> Option<(u32, bool)> {
        if let TypeKind::Vector { len, scalable } = self.kind(id) { Some((len, scalable)) } else { None }
    }

    /// The size of a type whose size does not depend on the data layout, and whether that is scalable.
    fn primitive_size(&self, id: TypeId) -> Option<(u64, bool)> {
        let bits = if self.kind(id) == TypeKind::X86Amx { 8192 } else { self.number_bits(self.scalar(id))? };
        let (len, scalable) = self.lanes(id).unwrap_or((1, false));
        Some((u64::from(bits) * u64::from(len), scalable))
    }

    /// Whether `op` converts `from` to `to`.
    pub fn is_valid_cast(&self, op: CastOp, from: TypeId, to: TypeId) -> bool {
        use TypeKind::{Byte, Float, Integer};
        let (source, target) = (self.scalar(from), self.scalar(to));
        let same_lanes = self.lanes(from) == self.lanes(to);
        let spaces = (self.address_space(source), self.address_space(target));
        match (op, self.kind(source), self.kind(target)) {
            (CastOp::Trunc, Integer { bits: from }, Integer { bits: to }) => same_lanes && from > to,
            (CastOp::ZExt | CastOp::SExt, Integer { bits: from }, Integer { bits: to }) => same_lanes && from < to,
            (CastOp::FpTrunc, Float(from), Float(to)) => same_lanes && from.bits() > to.bits(),
            (CastOp::FpExt, Float(from), Float(to)) => same_lanes && from.bits() < to.bits(),
            (CastOp::UiToFp | CastOp::SiToFp, Integer { .. }, Float(_))
            | (CastOp::FpToUi | CastOp::FpToSi, Float(_), Integer { .. }) => same_lanes,
            (CastOp::PtrToInt | CastOp::PtrToAddr, _, Integer { .. }) => same_lanes && spaces.0.is_some(),
            (CastOp::IntToPtr, Integer { .. }, _) => same_lanes && spaces.1.is_some(),
            (CastOp::AddrSpaceCast, ..) => same_lanes && matches!(spaces, (Some(from), Some(to)) if from != to),
            // Bytes can hold a pointer.
            (CastOp::BitCast, Byte { .. }, _) if spaces.1.is_some() => true,
            (CastOp::BitCast, _, Byte { .. }) if spaces.0.is_some() => true,
            (CastOp::BitCast, ..) if spaces != (None, None) => {
                let lanes = |ty| self.lanes(ty).unwrap_or((1, false));
                spaces.0 == spaces.1 && lanes(from) == lanes(to)
            }
            (CastOp::BitCast, ..) => {
                let size = |ty| self.primitive_size(ty);
                size(from) == size(to) && self.is_first_class(from) && self.is_first_class(to) && {
                    !self.is_aggregate(from) && !self.is_aggregate(to)
                }
            }
            _ => false,
        }
    }
}

impl Module {
    /// Checks a type before it is added: its own numbers, and that each of its parts may stand where it does.
    pub fn check_type(&self, kind: TypeKind, parts: &[TypeId]) -> Result<(), Mismatch> {
        use TypeKind::{Byte, Float, Function, Integer, Label, Metadata, Pointer, Token, TypedPointer, Void, X86Amx};
        match kind {
            Integer { bits } | Byte { bits } => {
                require((1..=Types::MAX_INTEGER_BITS).contains(&bits), None, "a width from 1 to 8388608", None)?;
            }
            Pointer { address_space } => require(address_space < 1 << 24, None, "a 24-bit address space", None)?,
            TypeKind::Vector { len, .. } => require(len > 0, None, "a vector of at least one element", None)?,
            TypeKind::Target { name, integers } => {
                let counts = (parts.len(), Types::target_integers(&self.strings, integers).count());
                let (wanted, phrase) = match &self.strings[name] {
                    b"aarch64.svcount" => ((0, 0), "no parameters for this target type"),
                    b"riscv.vector.tuple" => ((1, 1), "one type and one integer as this target type's parameters"),
                    b"amdgcn.named.barrier" => ((0, 1), "one integer as this target type's parameter"),
                    _ => (counts, ""),
                };
                require(counts == wanted, None, phrase, None)?;
            }
            _ => {}
        }
        parts.iter().enumerate().try_for_each(|(index, &part)| {
            let found = self.types.kind(part);
            let is_field = !matches!(found, Void | Label | Metadata | Token | Function { .. });
            let (allowed, expected) = match kind {
                TypeKind::Array { .. } => (is_field && found != X86Amx, "a type that an array can hold"),
                TypeKind::Struct { .. } | TypeKind::IdentifiedStruct { .. } => {
                    (is_field, "a type that a struct can hold")
                }
                TypeKind::Vector { .. } => {
                    let allowed = match found {
                        Integer { .. } | Byte { .. } | Float(_) | Pointer { .. } | TypedPointer { .. } => true,
                        TypeKind::Target { name, .. } => &self.strings[name] == b"llvm.test.vectorelement",
                        _ => false,
                    };
                    (allowed, "an integer, floating-point or pointer element")
                }
                Function { .. } if index == 0 => {
                    (!matches!(found, Function { .. } | Label | Metadata), "a type that a function can return")
                }
                Function { .. } => (self.types.is_first_class(part) && found != Label, "a type that can be passed"),
                _ => (true, ""),
            };
            require(allowed, Some(index), expected, Some(part))
        })
    }

    /// Whether `zeroinitializer` is a value of this first-class type. Only a target type can lack one.
    pub fn has_zero(&self, ty: TypeId) -> bool {
        let TypeKind::Target { name, .. } = self.types.kind(ty) else { return true };
        match &self.strings[name] {
            b"spirv.Image" | b"spirv.SignedImage" | b"spirv.Type" => false,
            b"spirv.IntegralConstant" | b"spirv.Literal" | b"spirv.Padding" => false,
            name => name.starts_with(b"spirv.") || matches!(name, b"aarch64.svcount" | b"riscv.vector.tuple"),
        }
    }

    /// Checks an operation against its operands, in number and type, and gives the type of its result.
    ///
    /// `type_at` gives the type of the operand at a position, which is `label` for a block. `stated` is the result type
    /// of the operations that state theirs: casts, `alloca`, `load`, `phi`, `va_arg` and `landingpad`.
    #[inline]
    pub fn result_type(
        &self,
        op: Op,
        stated: TypeId,
        operands: &[Value],
        type_at: impl Fn(usize) -> TypeId,
    ) -> Result<TypeId, Mismatch> {
        Operation { module: self, types: &self.types, operands, type_at }.check(op, stated)
    }

    /// The type of the field or element that a `getelementptr` index selects in `aggregate`.
    #[inline]
    pub fn indexed_type(&self, aggregate: TypeId, index: Value) -> Option<TypeId> {
        if !self.types.is_struct(aggregate) {
            return self.types.member(aggregate, 0);
        }
        let ty = self.constant(index)?.ty;
        let field = match self.types.lanes(ty) {
            None => index,
            Some((_, scalable)) => self.splat_value(index).filter(|_| !scalable)?,
        };
        self.types.member(aggregate, self.as_u64(field).filter(|_| self.types.scalar(ty) == TypeId::I32)?)
    }
}

struct Operation<'a, F> {
    module: &'a Module,
    types: &'a Types,
    operands: &'a [Value],
    type_at: F,
}

impl<F: Fn(usize) -> TypeId> Operation<'_, F> {
    /// The type of an operand, which `fits` has to accept.
    #[inline]
    fn operand(&self, index: usize, expected: &'static str, fits: impl FnOnce(TypeId) -> bool) -> Checked<TypeId> {
        let ty = (self.type_at)(index);
        require(fits(ty), Some(index), expected, Some(ty)).map(|()| ty)
    }

    #[inline]
    fn exactly(&self, index: usize, expected: TypeId) -> Checked<TypeId> {
        let found = (self.type_at)(index);
        if found == expected {
            return Ok(found);
        }
        Err(Mismatch { operand: Some(index), expected: Expected::Type(expected), found: Some(found) })
    }

    #[inline]
    fn pointer(&self, index: usize) -> Checked<TypeId> {
        self.operand(index, "a pointer", |ty| self.types.address_space(ty).is_some())
    }

    #[inline]
    fn integer(&self, index: usize) -> Checked<TypeId> {
        self.operand(index, "an integer", |ty| self.types.integer_bits(ty).is_some())
    }

    #[inline]
    fn integers(&self, index: usize) -> Checked<TypeId> {
        self.operand(index, "an integer or a vector of integers", |ty| self.types.is_integer_like(ty))
    }

    fn floats(&self, index: usize) -> Checked<TypeId> {
        self.operand(index, "a floating-point value or a vector of them", |ty| self.types.is_float_like(ty))
    }

    fn vector(&self, index: usize) -> Checked<TypeId> {
        self.operand(index, "a vector", |ty| self.types.lanes(ty).is_some())
    }

    #[inline]
    fn first_class(&self, index: usize) -> Checked<TypeId> {
        self.operand(index, "a first-class value", |ty| self.types.is_first_class(ty))
    }

    fn blocks(&self, positions: impl IntoIterator<Item = usize>) -> Checked {
        positions.into_iter().try_for_each(|index| self.exactly(index, TypeId::LABEL).map(drop))
    }

    #[inline]
    fn check(&self, op: Op, stated: TypeId) -> Checked<TypeId> {
        let (types, count) = (self.types, self.operands.len());
        let void = |_| TypeId::VOID;
        let stated_first_class =
            || require(types.is_first_class(stated), None, "a first-class result", Some(stated)).map(|()| stated);
        match (op, count) {
            (Op::Ret, 0) | (Op::Unreachable | Op::Fence { .. }, 0) | (Op::Ret | Op::Resume, 1) => Ok(TypeId::VOID),
            (Op::Br, 1) => self.blocks([0]).map(void),
            (Op::Br, 3) => self.exactly(0, TypeId::I1).and_then(|_| self.blocks([1, 2])).map(void),
            (Op::Switch, 2..) if count % 2 == 0 => self.switch().map(void),
            (Op::IndirectBr, 1..) => self.pointer(0).and_then(|_| self.blocks(1..count)).map(void),
            (Op::CleanupRet, 1 | 2) | (Op::CatchRet, 2) => {
                self.exactly(0, TypeId::TOKEN).and_then(|_| self.blocks(1..count)).map(void)
            }
            (Op::CatchSwitch { has_unwind_destination }, _) if count > usize::from(has_unwind_destination) => {
                self.blocks(1..count).and_then(|()| self.exactly(0, TypeId::TOKEN))
            }
            (Op::CleanupPad | Op::CatchPad, 1..) => self.exactly(0, TypeId::TOKEN),
            (Op::Call(call), 1..) => self.call(call.form, call.function_type),
            (Op::FNeg, 1) => self.floats(0),
            (Op::Binary(op), 2) => self.exactly(1, if op.is_float() { self.floats(0)? } else { self.integers(0)? }),
            (Op::Cast(op), 1) => {
                let from = (self.type_at)(0);
                let valid = types.is_valid_cast(op, from, stated);
                require(valid, Some(0), "an operand that this cast converts to its result type", Some(from))?;
                Ok(stated)
            }
            (Op::Compare(predicate), 2) => {
                let comparable = |ty| types.is_integer_like(ty) || types.is_pointer_like(ty);
                let ty = match predicate.is_float() {
                    true => self.floats(0)?,
                    false => self.operand(0, "integers or pointers", comparable)?,
                };
                Ok(types.with_shape_of(self.exactly(1, ty)?, TypeId::I1))
            }
            (Op::Alloca { .. }, 1) => {
                require(types.address_space(stated).is_some(), None, "a pointer result", Some(stated))?;
                self.integer(0).map(|_| stated)
            }
            (Op::Load(_), 1) => self.pointer(0).and_then(|_| stated_first_class()),
            (Op::Store(_), 2) => self.pointer(1).and_then(|_| self.first_class(0)).map(|_| TypeId::VOID),
            (Op::GetElementPtr { source_type }, 1..) => self.get_element_ptr(source_type),
            (Op::CmpXchg { .. }, 3) => {
                self.pointer(0)?;
                Ok(types.literal_struct(&[self.exactly(2, self.first_class(1)?)?, TypeId::I1], false))
            }
            (Op::AtomicRmw { op, .. }, 2) => self.pointer(0).and_then(|_| self.atomic_operand(op)),
            (Op::Phi, _) if count % 2 == 0 => {
                (0..count).step_by(2).try_for_each(|index| self.exactly(index, stated).map(drop))?;
                self.blocks((1..count).step_by(2)).and_then(|()| stated_first_class())
            }
            (Op::Select, 3) => {
                let ty = self.exactly(2, self.operand(1, "a value that is not a token", |ty| ty != TypeId::TOKEN)?)?;
                let fits = |found| found == TypeId::I1 || found == types.with_shape_of(ty, TypeId::I1);
                self.operand(0, "i1, or a vector of i1 as long as the values", fits).map(|_| ty)
            }
            (Op::Freeze, 1) => Ok((self.type_at)(0)),
            (Op::VaArg, 1) => stated_first_class(),
            (Op::LandingPad { .. }, _) => Ok(stated),
            (Op::ExtractElement, 2) => self.vector(0).and_then(|ty| self.integer(1).map(|_| types.scalar(ty))),
            (Op::InsertElement, 3) => {
                let ty = self.vector(0)?;
                self.exactly(1, types.scalar(ty)).and_then(|_| self.integer(2)).map(|_| ty)
            }
            (Op::ShuffleVector, 3) => self.shuffle_vector(),
            (Op::ExtractValue, 2..) => self.member_at(1),
            (Op::InsertValue, 3..) => self.exactly(1, self.member_at(2)?).map(|_| (self.type_at)(0)),
            _ => Err(Mismatch { operand: None, expected: Expected::Described("other operands"), found: None }),
        }
    }

    fn switch(&self) -> Checked {
        let ty = self.integer(0)?;
        for index in (2..self.operands.len()).step_by(2) {
            self.exactly(index, ty)?;
            let case = self.module.constant(self.operands[index]);
            let is_number = case.is_some_and(|case| matches!(case.kind, ConstantKind::Number(_)));
            require(is_number, Some(index), "an integer constant as the case", None)?;
        }
        self.blocks((1..self.operands.len()).step_by(2))
    }

    #[inline]
    fn call(&self, form: CallForm, function_type: TypeId) -> Checked<TypeId> {
        let Some((result, parameters, vararg)) = self.types.signature(function_type) else {
            return require(false, None, "a function type", Some(function_type)).map(|()| function_type);
        };
        self.pointer(0)?;
        let after_bundles = match (form, self.operands[self.operands.len() - 1].kind()) {
            (CallForm::Invoke, _) => 2,
            (CallForm::CallBr, ValueKind::Immediate(destinations)) => destinations as usize + 1,
            _ => 0,
        };
        let inputs = self.operands.get(1..self.operands.len().saturating_sub(after_bundles)).unwrap_or_default();
        let count = inputs.iter().take_while(|input| !matches!(input.kind(), ValueKind::BundleTag(_))).count();
        for (index, &parameter) in parameters.iter().take(count).enumerate() {
            self.exactly(index + 1, parameter)?;
        }
        require(count >= parameters.len(), None, "an argument for each parameter", None)?;
        require(vararg || count == parameters.len(), Some(parameters.len() + 1), "no further argument", None)?;
        Ok(result)
    }

    #[inline]
    fn get_element_ptr(&self, source_type: TypeId) -> Checked<TypeId> {
        let types = self.types;
        let mut result = self.operand(0, "a pointer or a vector of pointers", |ty| types.is_pointer_like(ty))?;
        let mut indexed = source_type;
        for (index, &operand) in self.operands.iter().enumerate().skip(1) {
            let ty = self.integers(index)?;
            if let Some(lanes) = types.lanes(ty) {
                let agrees = types.lanes(result).is_none_or(|other| other == lanes);
                require(agrees, Some(index), "a vector as long as the other vectors", Some(ty))?;
                result = types.with_shape_of(ty, types.scalar(result));
            }
            if index > 1 {
                let expected = match types.is_struct(indexed) {
                    true => "the number of a field, as an i32 constant",
                    false => "no index into a type that has no members",
                };
                let member = self.module.indexed_type(indexed, operand);
                require(member.is_some(), Some(index), expected, None)?;
                indexed = member.unwrap_or(indexed);
            }
        }
        Ok(result)
    }

    fn atomic_operand(&self, op: AtomicRmwOp) -> Checked<TypeId> {
        use AtomicRmwOp::{FAdd, FMax, FMaximum, FMaximumNum, FMin, FMinimum, FMinimumNum, FSub, Xchg};
        let types = self.types;
        match op {
            Xchg => self.operand(1, "an integer, a floating-point value or a pointer", |ty| {
                types.number_bits(ty).or(types.address_space(ty)).is_some()
            }),
            FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum => {
                self.operand(1, "a floating-point value or a fixed vector of them", |ty| {
                    types.is_float_like(ty) && types.lanes(ty).is_none_or(|(_, scalable)| !scalable)
                })
            }
            _ => self.integer(1),
        }
    }

    fn shuffle_vector(&self) -> Checked<TypeId> {
        let (module, types) = (self.module, self.types);
        let ty = self.exactly(1, self.vector(0)?)?;
        let (len, scalable) = types.lanes(ty).unwrap_or_default();
        let mask_type = self.operand(2, "a vector of i32 that is scalable if the values are", |mask| {
            types.scalar(mask) == TypeId::I32 && types.lanes(mask).is_some_and(|lanes| lanes.1 == scalable)
        })?;
        let in_range = |lane: u64| lane < 2 * u64::from(len);
        let is_valid = module.constant(self.operands[2]).is_some_and(|mask| match mask.kind {
            ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison => true,
            ConstantKind::Data(bytes) => {
                module.strings[bytes].as_chunks().0.iter().all(|&lane| in_range(u32::from_le_bytes(lane).into()))
            }
            ConstantKind::Aggregate => {
                mask.operands.iter().all(|&lane| module.is_undefined(lane) || module.as_u64(lane).is_some_and(in_range))
            }
            _ => false,
        });
        require(is_valid, Some(2), "a constant mask that selects lanes of the two vectors", None)?;
        Ok(types.with_shape_of(mask_type, types.scalar(ty)))
    }

    /// The type of the member of operand 0 that the indices from position `first` on select.
    fn member_at(&self, first: usize) -> Checked<TypeId> {
        let mut ty = self.operand(0, "a struct or an array", |ty| self.types.is_aggregate(ty))?;
        for (position, operand) in self.operands.iter().enumerate().skip(first) {
            let member = match (operand.kind(), self.types.get(ty)) {
                (_, Type { kind: TypeKind::Vector { .. }, .. }) => None,
                (ValueKind::Immediate(index), _) if Some(index.into()) < self.types.member_count(ty) => {
                    self.types.member(ty, index.into())
                }
                _ => None,
            };
            require(member.is_some(), Some(position), "the index of a member", None)?;
            ty = member.unwrap_or(ty);
        }
        Ok(ty)
    }
}
