//! The headers of functions: their types, attributes and calling conventions.

use super::Checked;
use super::attributes::{self, Callee};
use super::context::{Context, Memo};
use super::types::Traits;
use crate::bail;
use crate::intrinsics::PREFIX;
use crate::ir::{
    AttributeIndex, AttributeKind, CallingConvention, Function, Global, Module, TypeId, TypeKind, UnnamedAddr,
};

fn is_intrinsic(module: &Module, global: &Global) -> bool {
    module.strings[global.name].starts_with(PREFIX)
}

pub(super) fn check_signature(context: &Context<'_>, global: &Global, function: &Function) -> Checked {
    let (module, types) = (context.module, &context.module.types);
    let Some((result, parameters, _)) = types.signature(global.value_type) else {
        bail!("a function must have a function type");
    };
    ensure!(function.personality.is_none() || !global.is_declaration(), "a declaration cannot have a personality");
    if is_intrinsic(module, global) {
        ensure!(global.is_declaration(), "a function whose name starts with llvm. cannot be defined");
        return Ok(());
    }
    for &ty in parameters.iter().chain([&result]) {
        ensure!(
            !matches!(types.kind(ty), TypeKind::Metadata | TypeKind::X86Amx)
                && !context.types.has(ty, Traits::TOKEN_LIKE),
            "only an intrinsic can take or return {}",
            context.type_name(ty)
        );
    }
    Ok(())
}

pub(super) fn check_attributes(
    context: &Context<'_>,
    global: &Global,
    function: &Function,
    memo: &mut Memo,
) -> Checked {
    use AttributeKind::{Builtin, ElementType, JumpTable, StructRet};
    let (module, list) = (context.module, function.attributes);
    let Some((result, parameters, _)) = module.types.signature(global.value_type) else { return Ok(()) };
    ensure!(
        module.attributes.sets(list).len() <= AttributeIndex::Parameter(parameters.len()).position(),
        "there are attributes for more parameters than the function has"
    );
    let callee = if is_intrinsic(module, global) { Callee::Intrinsic } else { Callee::Function };
    attributes::check_list(context, list, global.value_type, callee, memo)?;

    let anywhere = context.attributes.in_list(list);
    ensure!(!anywhere.has(StructRet) || result == TypeId::VOID, "a function with an sret parameter must return void");
    for kind in [Builtin, ElementType] {
        ensure!(!anywhere.has(kind), "only a call can have the attribute {}", kind.keyword());
    }
    let own = module.attributes.set_at(list, AttributeIndex::Function);
    ensure!(
        module.attributes.find_string(&module.strings, own, b"aarch64_zt0_undef").is_none(),
        "only a call can have the attribute \"aarch64_zt0_undef\""
    );
    ensure!(
        !anywhere.has(JumpTable) || global.unnamed_addr == UnnamedAddr::Global,
        "a jumptable function must be unnamed_addr"
    );
    Ok(())
}

bitflags::bitflags! {
    /// What a calling convention has no room for.
    struct Limits: u8 {
        const NO_VARARGS = 1;
        const NO_SRET = 1 << 1;
        const NO_RESULT = 1 << 2;
        const NO_STACK_ARGUMENTS = 1 << 3;
    }
}

fn limits(convention: CallingConvention) -> Limits {
    use CallingConvention as C;
    match convention {
        C::AMDGPU_KERNEL | C::AMDGPU_CS_CHAIN | C::AMDGPU_CS_CHAIN_PRESERVE => Limits::all(),
        C::SPIR_KERNEL => Limits::all() - Limits::NO_STACK_ARGUMENTS,
        C::AMDGPU_VS | C::AMDGPU_HS | C::AMDGPU_GS | C::AMDGPU_PS | C::AMDGPU_CS => Limits::all() - Limits::NO_RESULT,
        C::FAST | C::COLD | C::INTEL_OCL_BI | C::PTX_KERNEL | C::PTX_DEVICE | C::AMDGPU_GFX_WHOLE_WAVE => {
            Limits::NO_VARARGS
        }
        _ => Limits::empty(),
    }
}

pub(super) fn check_calling_convention(context: &Context<'_>, global: &Global, function: &Function) -> Checked {
    use AttributeKind::{ByRef, ByVal, InAlloca, InReg, Preallocated, StructRet};
    let (types, convention) = (&context.module.types, function.calling_convention);
    let Some((result, parameters, vararg)) = types.signature(global.value_type) else { return Ok(()) };
    let (name, limits) = (convention.keyword().unwrap_or_default(), limits(convention));
    let has = |index, kind| context.module.attributes.has(function.attributes, AttributeIndex::Parameter(index), kind);
    let anywhere = context.attributes.in_list(function.attributes);
    ensure!(!(vararg && limits.contains(Limits::NO_VARARGS)), "{name} does not allow variable arguments");
    ensure!(result == TypeId::VOID || !limits.contains(Limits::NO_RESULT), "{name} needs a void result");
    ensure!(!(anywhere.has(StructRet) && limits.contains(Limits::NO_SRET)), "{name} does not allow sret");
    if limits.contains(Limits::NO_STACK_ARGUMENTS) {
        for (index, &ty) in parameters.iter().enumerate() {
            for kind in [ByVal, Preallocated, InAlloca] {
                ensure!(!has(index, kind), "{name} does not allow {}", kind.keyword());
            }
            let is_on_stack = types.address_space(ty) == Some(context.layout.alloca_address_space);
            ensure!(!(has(index, ByRef) && is_on_stack), "{name} does not allow byref in the stack's address space");
        }
    }
    match convention {
        CallingConvention::X86_INTR => {
            ensure!(parameters.is_empty() || has(0, ByVal), "{name} needs its first parameter to be byval");
        }
        CallingConvention::AMDGPU_GFX_WHOLE_WAVE => {
            ensure!(
                parameters.first() == Some(&TypeId::I1) && !has(0, InReg),
                "{name} needs a first parameter of type i1 that is not inreg"
            );
        }
        _ => {}
    }
    Ok(())
}
