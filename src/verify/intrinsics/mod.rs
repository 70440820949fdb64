//! Calls of intrinsics. A declaration is matched against the table once, and gets the rule for its calls.

mod collectors;
mod frames;
mod general;
mod numbers;
mod objective_c;
mod targets;
mod vectors;

use super::Checked;
use super::body::CallSite;
use super::context::Context;
use super::report::{Report, Site};
use crate::intrinsics::{Intrinsic, Mismatch, is_left_to_llvm};
use crate::ir::metadata::{Metadata, MetadataKind};
use crate::ir::{
    Attribute, AttributeIndex, AttributeKind, CallForm, MetadataOperand, Module, TypeId, TypeKind, Types, ValueKind,
};
use crate::{Error, Escaped, Result, bail};
pub(super) use objective_c::{check_funclet_bundles, may_become_call};

/// A check of the calls of some intrinsics. It may rely on their signature, and on constants for `immarg` parameters.
type Rule = fn(&CallSite<'_>) -> Checked;

/// Each gives the rules of a family by the stem of an intrinsic.
const FAMILIES: [fn(&str) -> Option<Rule>; 6] =
    [general::rule, numbers::rule, vectors::rule, frames::rule, collectors::rule, targets::rule];

/// The intrinsics that can be invoked.
const INVOKABLE: &[&str] = &[
    "coro.await.suspend.bool",
    "coro.await.suspend.handle",
    "coro.await.suspend.void",
    "coro.destroy",
    "coro.resume",
    "donothing",
    "experimental.gc.statepoint",
    "experimental.patchpoint",
    "experimental.patchpoint.void",
    "seh.scope.begin",
    "seh.scope.end",
    "seh.try.begin",
    "seh.try.end",
    "wasm.rethrow",
    "wasm.throw",
];

/// A function whose name starts with `llvm.`.
pub(super) struct Declaration {
    stem: &'static str,
    /// Whether its type and name are right, which matters only if it is called.
    soundness: Checked,
    rule: Option<Rule>,
    takes_x86_amx: bool,
}

impl Declaration {
    pub fn new(module: &Module, name: &[u8], ty: TypeId) -> Self {
        let intrinsic = Intrinsic::find(name).filter(|_| !is_left_to_llvm(module, name, ty));
        let stem = intrinsic.map_or("", Intrinsic::stem);
        Declaration {
            stem,
            soundness: intrinsic.map_or(Ok(()), |intrinsic| check_signature(module, intrinsic, name, ty)),
            rule: FAMILIES.iter().find_map(|family| family(stem)),
            takes_x86_amx: module.types.get(ty).parts.iter().any(|&part| module.types.kind(part) == TypeKind::X86Amx),
        }
    }

    /// The name without `llvm.` and types. It is empty for an intrinsic that we do not know in this form.
    #[inline]
    pub fn stem(&self) -> &'static str {
        self.stem
    }
}

fn check_signature(module: &Module, intrinsic: Intrinsic, name: &[u8], ty: TypeId) -> Checked {
    let stem = intrinsic.stem();
    match intrinsic.overloads(module, ty) {
        Ok(overloads) if intrinsic.is_mangled(module, name, &overloads) => Ok(()),
        Ok(overloads) => bail!("with these types, the name must be {}", Escaped(&intrinsic.mangle(module, &overloads))),
        Err(Mismatch::Result) => bail!("llvm.{stem} does not return this type"),
        Err(Mismatch::Parameter(index)) => bail!("llvm.{stem} does not take this type as argument {}", index + 1),
        Err(Mismatch::ParameterCount(count)) => bail!("llvm.{stem} has {count} parameters"),
        Err(Mismatch::Vararg) => bail!("llvm.{stem} must be declared with `...` if it is variadic, and only then"),
    }
}

/// Checks a call that has passed the checks for any call.
#[inline]
pub(super) fn check_call(site: &CallSite<'_>, declaration: &Declaration) -> Checked {
    declaration.soundness.clone()?;
    let stem = declaration.stem;
    match site.call.form {
        CallForm::Call => {}
        CallForm::Invoke => {
            ensure!(INVOKABLE.contains(&stem), "this intrinsic can be called, but not invoked");
        }
        CallForm::CallBr => targets::check_callbr(site)?,
    }
    if declaration.takes_x86_amx {
        let is_tile = |index| site.types().kind(site.argument_type(index)) == TypeKind::X86Amx;
        ensure!(
            !(0..site.arguments.len()).any(|index| site.arguments[index].is_constant() && is_tile(index)),
            "an x86_amx argument cannot be a constant"
        );
    }
    declaration.rule.map_or(Ok(()), |rule| rule(site).map_err(|error| error.context(format_args!("llvm.{stem}"))))
}

/// Checks what holds for declarations whether or not they are called.
pub(super) fn check_declarations(context: &Context<'_>, report: &mut Report) {
    let mut deoptimize_convention = None;
    for &id in &context.module.globals.order {
        let Some(declaration) = context.intrinsic(id.into()) else { continue };
        let global = &context.module.globals[id];
        report.error(Site::Global(id), collectors::check_declaration(context, declaration.stem, global.value_type));
        let convention = global.as_function().map(|function| function.calling_convention);
        if declaration.stem == "experimental.deoptimize"
            && *deoptimize_convention.get_or_insert(convention) != convention
        {
            let problem = "all declarations of llvm.experimental.deoptimize must have the same calling convention";
            report.error(Site::Global(id), Err(Error::new(problem)));
        }
    }
}

/// Shorthands for the rules. Their messages count arguments from 1.
impl<'a> CallSite<'a> {
    fn types(&self) -> &'a Types {
        &self.context.module.types
    }

    /// The zero-extended value of a constant integer argument, or the greatest number if it is wider.
    fn number(&self, index: usize) -> Result<u64> {
        let argument = self.arguments.get(index).filter(|&&argument| self.context.is_integer(argument));
        let Some(&argument) = argument else { bail!("argument {} must be an integer constant", index + 1) };
        Ok(self.context.module.as_u64(argument).unwrap_or(u64::MAX))
    }

    /// The sign-extended value of a constant integer argument.
    fn signed(&self, index: usize) -> Result<i64> {
        self.number(index)?;
        Ok(self.context.module.as_i64(self.arguments[index]).unwrap_or(i64::MAX))
    }

    /// Checks that each of the constant arguments from `first` on is no greater than its limit.
    fn check_limits(&self, first: usize, limits: &[u64]) -> Checked {
        for (index, &limit) in (first..).zip(limits) {
            ensure!(self.number(index)? <= limit, "argument {} must be from 0 to {limit}", index + 1);
        }
        Ok(())
    }

    /// The metadata that an argument is, which is null if it is none or is local to the function.
    fn metadata(&self, index: usize) -> Metadata {
        match self.arguments.get(index).map(|argument| argument.kind()) {
            Some(ValueKind::Metadata(entry)) => match self.checker.body.metadata_operands[entry as usize] {
                MetadataOperand::Metadata(metadata) => metadata,
                _ => Metadata::NULL,
            },
            _ => Metadata::NULL,
        }
    }

    /// Checks that an argument is a metadata string, and one of `words`.
    fn check_word(&self, index: usize, words: &[&str]) -> Checked {
        ensure!(
            matches!(self.metadata(index).kind(), MetadataKind::String(id)
                if super::attributes::is_one_of(&self.context.module.strings[id], words)),
            "argument {} must be one of the metadata strings {words:?}",
            index + 1
        );
        Ok(())
    }

    fn element_type(&self, index: usize) -> Result<TypeId> {
        match self.attribute(AttributeIndex::Parameter(index), AttributeKind::ElementType) {
            Some(Attribute::Type(_, ty)) => Ok(ty),
            _ => bail!("argument {} needs the attribute elementtype", index + 1),
        }
    }

    /// Checks that the result has as many lanes as the first argument, or is a scalar as that is.
    fn check_same_shape(&self) -> Checked {
        let lanes = |ty| self.types().lanes(ty);
        ensure!(
            lanes(self.result) == lanes(self.argument_type(0)),
            "the result and the first argument must both be scalars, or vectors of the same length"
        );
        Ok(())
    }

    /// The instruction after the call, which a terminator does not have in its block.
    fn next_instruction(&self) -> Option<(crate::ir::InstructionId, &'a crate::ir::Instruction)> {
        self.checker.instructions().nth(self.id.index() + 1).filter(|_| self.call.form == CallForm::Call)
    }
}
