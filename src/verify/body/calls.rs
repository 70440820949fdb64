//! `call`, `invoke` and `callbr`: the callee, the arguments and their attributes.

use super::{Checker, State};
use crate::bail;
use crate::ir::{
    Attribute, AttributeIndex, AttributeKind, AttributeListId, Call, CallForm, CallOperands, CallingConvention, CastOp,
    ConstantKind, Flags, Instruction, InstructionId, Op, TailKind, TypeId, TypeKind, Value,
};
use crate::verify::Checked;
use crate::verify::attributes::{self, Callee, Kinds};
use crate::verify::context::{Context, Memo};
use crate::verify::intrinsics::{self, Declaration};
use crate::verify::types::Traits;

/// The conventions of functions that only hardware or a special intrinsic can start.
const ENTRY_CONVENTIONS: &[CallingConvention] = &[
    CallingConvention::AMDGPU_CS,
    CallingConvention::AMDGPU_CS_CHAIN,
    CallingConvention::AMDGPU_CS_CHAIN_PRESERVE,
    CallingConvention::AMDGPU_ES,
    CallingConvention::AMDGPU_GFX_WHOLE_WAVE,
    CallingConvention::AMDGPU_GS,
    CallingConvention::AMDGPU_HS,
    CallingConvention::AMDGPU_KERNEL,
    CallingConvention::AMDGPU_LS,
    CallingConvention::AMDGPU_PS,
    CallingConvention::AMDGPU_VS,
    CallingConvention::SPIR_KERNEL,
];

/// A call, taken apart.
pub(in crate::verify) struct CallSite<'a> {
    pub checker: &'a Checker<'a>,
    pub context: &'a Context<'a>,
    pub id: InstructionId,
    pub call: Call,
    pub result: TypeId,
    pub operands: CallOperands<'a>,
    pub arguments: &'a [Value],
    /// The attributes of the callee, if that is a function of the call's type.
    pub callee_attributes: Option<AttributeListId>,
    pub intrinsic: Option<&'a Declaration>,
}

impl Checker<'_> {
    /// The call that an instruction is.
    pub(in crate::verify) fn call_site(&self, id: InstructionId) -> Option<CallSite<'_>> {
        let instruction = &self.body[id];
        let Op::Call(call) = instruction.op else { return None };
        Some(CallSite::new(self, id, instruction, call))
    }

    /// The call of the intrinsic with this stem that `value` is.
    pub(in crate::verify) fn intrinsic_call(&self, value: Value, stem: &str) -> Option<CallSite<'_>> {
        self.call_site(value.as_instruction()?).filter(|site| site.stem() == stem)
    }

    #[inline]
    pub(super) fn check_call(
        &self,
        id: InstructionId,
        instruction: &Instruction,
        call: Call,
        state: &mut State,
    ) -> Checked {
        let site = CallSite::new(self, id, instruction, call);
        let inline_asm = match self.context.constant_kind(site.operands.callee) {
            Some(ConstantKind::InlineAsm(inline_asm)) => Some(inline_asm),
            _ => None,
        };
        ensure!(
            call.calling_convention == CallingConvention::C || !ENTRY_CONVENTIONS.contains(&call.calling_convention),
            "a function of the convention {} cannot be called",
            call.calling_convention.keyword().unwrap_or_default()
        );
        let callee = match site.intrinsic {
            Some(declaration) => {
                state.seen.convergence_control |= declaration.stem().starts_with(super::convergence::STEM_PREFIX);
                ensure!(site.callee_attributes.is_some(), "an intrinsic must be called with the type that it has");
                Callee::Intrinsic
            }
            None => {
                site.check_passed_types()?;
                if inline_asm.is_some() { Callee::InlineAsm } else { Callee::Function }
            }
        };
        site.check_attributes(callee, &mut state.memo)?;
        if !site.operands.bundle_operands.is_empty() {
            site.check_bundles(&mut state.seen)?;
        }
        if let Some(inline_asm) = inline_asm {
            site.check_inline_asm(inline_asm)?;
        }
        match call.form {
            CallForm::Call if call.tail == TailKind::MustTail => site.check_musttail()?,
            CallForm::Call => {}
            CallForm::Invoke => site.check_invoke()?,
            CallForm::CallBr => {
                ensure!(
                    inline_asm.is_some() || site.intrinsic.is_some(),
                    "callbr can only call inline assembly or an intrinsic"
                );
            }
        }
        site.intrinsic.map_or(Ok(()), |declaration| intrinsics::check_call(&site, declaration))
    }
}

impl<'a> CallSite<'a> {
    #[inline]
    fn new(checker: &'a Checker<'a>, id: InstructionId, instruction: &Instruction, call: Call) -> Self {
        let (context, operands) = (checker.context, checker.body.call_operands(instruction));
        let callee = operands.callee.as_global().map(|callee| &context.globals[callee.index()]);
        CallSite {
            checker,
            context,
            id,
            call,
            result: instruction.ty,
            operands,
            arguments: operands.arguments,
            callee_attributes: callee.filter(|it| it.value_type == call.function_type).and_then(|it| it.attributes),
            intrinsic: context.intrinsic(operands.callee),
        }
    }

    /// The name of the intrinsic that is called, such as `memcpy`. Any other callee gives the empty one.
    pub fn stem(&self) -> &'static str {
        self.intrinsic.map_or("", Declaration::stem)
    }

    pub fn argument_type(&self, index: usize) -> TypeId {
        self.checker.type_of(self.arguments[index])
    }

    /// An attribute that the call gives a place, or else that its callee does.
    pub fn attribute(&self, place: AttributeIndex, kind: AttributeKind) -> Option<Attribute> {
        let find = |list| self.attribute_in(list, place, kind);
        find(self.call.attributes).or_else(|| find(self.callee_attributes?))
    }

    /// Whether the call or its callee gives an argument an attribute.
    pub fn has_attribute(&self, index: usize, kind: AttributeKind) -> bool {
        self.attribute(AttributeIndex::Parameter(index), kind).is_some()
    }

    fn attribute_in(&self, list: AttributeListId, place: AttributeIndex, kind: AttributeKind) -> Option<Attribute> {
        let attributes = &self.context.module.attributes;
        let set = attributes.set_at(list, place);
        self.context.attributes.in_set(set).has(kind).then(|| attributes.find(set, kind))?
    }

    /// The types of the result and the parameters.
    #[inline]
    fn signature(&self) -> &'a [TypeId] {
        self.context.module.types.get(self.call.function_type).parts
    }

    /// Checks the type of a callee that is no intrinsic.
    #[inline]
    fn check_passed_types(&self) -> Checked {
        let context = self.context;
        for (position, &ty) in self.signature().iter().enumerate() {
            if ty == TypeId::METADATA || context.types.has(ty, Traits::TOKEN_LIKE | Traits::OVERALIGNED) {
                let name = context.type_name(ty);
                ensure!(!context.types.has(ty, Traits::OVERALIGNED), "{name} is too large to pass or return");
                bail!("only an intrinsic can {} {name}", if position == 0 { "return" } else { "take" });
            }
        }
        ensure!(
            self.callee_attributes.is_some() || context.module.types.kind(self.result) != TypeKind::X86Amx,
            "only an intrinsic can return x86_amx"
        );
        Ok(())
    }

    #[inline]
    fn check_attributes(&self, callee: Callee, memo: &mut Memo) -> Checked {
        use AttributeKind::{ImmArg, InAlloca, Preallocated, Speculatable, SwiftError};
        const TIED_TO_ARGUMENTS: Kinds = Kinds::of(&[ImmArg, InAlloca, Preallocated, SwiftError]);
        let (context, list) = (self.context, self.call.attributes);
        attributes::check_list(context, list, self.call.function_type, callee, memo)?;
        let described = context.module.attributes.sets(list).len();
        if described > AttributeIndex::Parameter(self.signature().len() - 1).position() {
            self.check_variadic_attributes(described)?;
        }
        let own = context.attributes.in_list(list);
        if own.has(Speculatable) {
            let callee = context.module.strip_pointer_casts(self.operands.callee).as_global();
            let declared = callee.and_then(|callee| context.globals[callee.index()].attributes);
            ensure!(
                declared.is_some_and(|declared| context.attributes.in_list(declared).has(Speculatable)),
                "a call can be speculatable only if its callee is"
            );
        }
        let declared = context.attributes.in_list(self.callee_attributes.unwrap_or_default());
        if own.has_any(TIED_TO_ARGUMENTS) || declared.has_any(TIED_TO_ARGUMENTS) {
            ensure!(
                self.attribute_in(list, AttributeIndex::Function, Preallocated).is_none()
                    || self.stem() == "call.preallocated.arg",
                "only a call of llvm.call.preallocated.arg can itself be preallocated"
            );
            for index in 0..self.arguments.len() {
                self.check_argument(index).map_err(|error| error.context(format_args!("argument {}", index + 1)))?;
            }
        }
        Ok(())
    }

    /// Checks a list that describes more places than the callee has parameters.
    fn check_variadic_attributes(&self, described: usize) -> Checked {
        let (count, list) = (self.arguments.len(), self.call.attributes);
        ensure!(
            described <= AttributeIndex::Parameter(count).position(),
            "there are attributes for more arguments than the call has"
        );
        // A statepoint passes its further arguments on to a callee, which takes them as its parameters.
        let is_wrapper = self.stem() == "experimental.gc.statepoint";
        let is_sret =
            |index| self.attribute_in(list, AttributeIndex::Parameter(index), AttributeKind::StructRet).is_some();
        ensure!(is_wrapper || !(self.signature().len() - 1..count).any(is_sret), "a variadic argument cannot be sret");
        let types = (0..count).map(|index| self.argument_type(index));
        attributes::check_parameters(self.context, list, types, self.call.function_type)
    }

    /// Checks the attributes that ask for a particular kind of argument.
    fn check_argument(&self, index: usize) -> Checked {
        use AttributeKind::{ImmArg, InAlloca, Preallocated, Range, SwiftError};
        let (checker, argument, place) = (self.checker, self.arguments[index], AttributeIndex::Parameter(index));
        if index + 1 == self.arguments.len() && self.has_attribute(index, InAlloca) {
            ensure!(
                !matches!(checker.op_of(self.base_of(argument)), Some(Op::Alloca { inalloca: false, .. })),
                "an inalloca argument must come from an alloca that is marked inalloca"
            );
        }
        if index + 1 >= self.signature().len() {
            return Ok(());
        }
        if self.has_attribute(index, SwiftError) {
            let base = self.base_of(argument);
            ensure!(
                checker.is_swifterror(if base.as_instruction().is_some() { base } else { argument }),
                "a swifterror argument must be a swifterror alloca or parameter"
            );
        }
        if self.has_attribute(index, ImmArg) {
            ensure!(
                self.callee_attributes.is_some_and(|declared| self.attribute_in(declared, place, ImmArg).is_some()),
                "an argument can be immarg only if the parameter is"
            );
            let Some(ConstantKind::Number(_)) = self.context.constant_kind(argument) else {
                bail!("the parameter is immarg, and so needs a literal number");
            };
            if let Some(Attribute::Range(_, bounds)) = self.attribute(place, Range) {
                crate::verify::attachments::check_in_range(self.context, argument, bounds)?;
            }
        }
        if self.has_attribute(index, Preallocated) {
            ensure!(
                self.bundle(b"preallocated").is_some() != (self.call.tail == TailKind::MustTail),
                "a preallocated argument needs either a \"preallocated\" bundle or musttail, and not both"
            );
        }
        Ok(())
    }

    /// A pointer without casts and `getelementptr inbounds`.
    fn base_of(&self, pointer: Value) -> Value {
        self.strip(pointer, |instruction, _| instruction.flags.contains(Flags::INBOUNDS))
    }

    /// A pointer without casts and offsets of zero.
    pub fn strip_casts(&self, pointer: Value) -> Value {
        let module = self.context.module;
        module.strip_pointer_casts(self.strip(pointer, |_, indices| indices.iter().all(|&index| module.is_null(index))))
    }

    fn strip(&self, pointer: Value, skips_offset: impl Fn(&Instruction, &[Value]) -> bool) -> Value {
        let checker = self.checker;
        let source = |value: Value| {
            let id = value.as_instruction()?;
            let (instruction, operands) = (&checker.body[id], checker.body.operands(&checker.body[id]));
            let (&first, rest) = operands.split_first()?;
            match instruction.op {
                Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => Some(first),
                Op::GetElementPtr { .. } => skips_offset(instruction, rest).then_some(first),
                _ => {
                    let site = checker.call_site(id)?;
                    let returned =
                        (0..site.arguments.len()).find(|&it| site.has_attribute(it, AttributeKind::Returned));
                    returned.map(|index| site.arguments[index])
                }
            }
        };
        crate::verify::chains::end_of(pointer, source).unwrap_or(pointer)
    }

    fn check_invoke(&self) -> Checked {
        let unwinds_to_pad = self.operands.destinations[1]
            .as_block()
            .is_some_and(|block| self.checker.body[self.checker.head_of(block)].op.is_exception_pad());
        ensure!(unwinds_to_pad, "an invoke must unwind to a block that starts with an exception pad");
        Ok(())
    }
}
