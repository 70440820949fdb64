//! What every global has (linkage, visibility, comdat and attachments), and variables.

use super::context::{Context, Memo};
use super::report::{Report, Site};
use super::types::Traits;
use super::{Checked, aliases, attachments, debug_info, functions};
use crate::ir::{
    ConstantKind, DllStorage, Global, GlobalId, GlobalKind, Linkage, ObjectFormat, Type, TypeId, TypeKind, Variable,
    Visibility,
};
use crate::{Error, bail};

const CONSTRUCTOR_LISTS: [&[u8]; 2] = [b"llvm.global_ctors", b"llvm.global_dtors"];
const USED_LISTS: [&[u8]; 2] = [b"llvm.used", b"llvm.compiler.used"];

/// Whether a variable of this name is a list that LLVM gives a meaning to.
pub(super) fn is_special_list(name: &[u8]) -> bool {
    CONSTRUCTOR_LISTS.contains(&name) || USED_LISTS.contains(&name)
}

/// Checks all of a global but its body.
pub(super) fn check(context: &Context<'_>, id: GlobalId, memo: &mut Memo, report: &mut Report) {
    let (global, site) = (&context.module.globals[id], Site::Global(id));
    report.error(site, check_linkage(global));
    report.error(site, check_dll_storage(global));
    report.error(site, global.operands().try_for_each(|operand| context.check_constant(operand)));
    match &global.kind {
        GlobalKind::Variable(variable) => {
            report.error(site, check_variable(context, global, variable));
            report.error(site, check_special_list(context, global, variable));
        }
        GlobalKind::Function(function) => {
            report.error(site, functions::check_signature(context, global, function));
            report.error(site, functions::check_attributes(context, global, function, memo));
            report.error(site, functions::check_calling_convention(context, global, function));
        }
        GlobalKind::Alias { aliasee } => report.error(site, aliases::check_alias(context, global, *aliasee)),
        GlobalKind::IFunc { resolver } => report.error(site, aliases::check_ifunc(context, global, *resolver)),
    }
    report.error(site, attachments::check_on_global(context, id));
    report.debug_info(site, debug_info::check_global(context, global));
}

/// Checks that COFF can name the leader of each comdat.
pub(super) fn check_comdats(context: &Context<'_>, report: &mut Report) {
    let module = context.module;
    if module.triple().object_format() != ObjectFormat::Coff {
        return;
    }
    for comdat in &module.comdats {
        if context.find_global(&module.strings[comdat.name]).is_some_and(|leader| leader.linkage == Linkage::Private) {
            let name = module.strings.display(comdat.name);
            let problem = format!("@{name} cannot be private, since COFF needs its symbol to name the comdat ${name}");
            report.error(Site::Module, Err(Error::new(problem)));
        }
    }
}

fn check_linkage(global: &Global) -> Checked {
    let (linkage, keyword) = (global.linkage, global.linkage.keyword());
    let is_external = matches!(linkage, Linkage::External | Linkage::ExternWeak);
    ensure!(is_external || !global.is_declaration(), "a declaration must be external or extern_weak, not {keyword}");
    ensure!(
        global.as_variable().is_some() || !matches!(linkage, Linkage::Appending | Linkage::Common),
        "only a variable can have {keyword} linkage"
    );
    ensure!(
        global.comdat.is_none() || !global.is_declaration_for_linker(),
        "a declaration, or an available_externally definition, cannot be in a comdat"
    );
    ensure!(global.dso_local || !global.implies_dso_local(), "a local, hidden or protected global must be dso_local");
    Ok(())
}

fn check_dll_storage(global: &Global) -> Checked {
    match global.dll_storage {
        DllStorage::Default => {}
        DllStorage::Export => {
            ensure!(global.visibility != Visibility::Hidden, "a dllexport global cannot be hidden");
        }
        DllStorage::Import => {
            ensure!(global.visibility == Visibility::Default, "a dllimport global must have default visibility");
            ensure!(!global.dso_local, "a dllimport global cannot be dso_local");
            ensure!(global.is_declaration_for_linker(), "a dllimport global must be declared or available_externally");
        }
    }
    Ok(())
}

fn check_variable(context: &Context<'_>, global: &Global, variable: &Variable) -> Checked {
    let (module, ty) = (context.module, global.value_type);
    let name = |ty| context.type_name(ty);
    if let Some(initializer) = variable.initializer {
        let found = module.type_of(initializer);
        ensure!(found == ty, "the initializer has the type {}, not {}", name(found), name(ty));
        ensure!(context.types.has(ty, Traits::SIZED), "a variable of the unsized type {} cannot be defined", name(ty));
        if global.linkage == Linkage::Common {
            ensure!(module.is_null(initializer), "a common variable must be initialized with zero");
            ensure!(!variable.is_constant, "a common variable cannot be constant");
            ensure!(global.comdat.is_none(), "a common variable cannot be in a comdat");
        }
    }
    ensure!(
        global.linkage != Linkage::Appending || matches!(module.types.kind(ty), TypeKind::Array { .. }),
        "only an array can have appending linkage"
    );
    ensure!(!context.types.has(ty, Traits::SCALABLE), "a variable cannot have the scalable type {}", name(ty));
    ensure!(!context.types.has(ty, Traits::NOT_GLOBAL), "a variable cannot hold the target type in {}", name(ty));
    Ok(())
}

fn check_special_list(context: &Context<'_>, global: &Global, variable: &Variable) -> Checked {
    let (module, types) = (context.module, &context.module.types);
    let name = &module.strings[global.name];
    if !is_special_list(name) {
        return Ok(());
    }
    ensure!(global.linkage == Linkage::Appending || global.is_declaration(), "this list must have appending linkage");
    let Type { kind: TypeKind::Array { .. }, parts: &[element] } = types.get(global.value_type) else { return Ok(()) };
    if CONSTRUCTOR_LISTS.contains(&name) {
        let code = types.pointer(context.layout.program_address_space);
        let fits = matches!(
            types.get(element).parts,
            &[TypeId::I32, function, key] if function == code && types.address_space(key).is_some()
        );
        let code = || context.type_name(code);
        ensure!(fits && types.is_struct(element), "the entries of this list must be {{ i32, {}, ptr }}", code());
        return Ok(());
    }
    ensure!(types.address_space(element).is_some(), "the entries of this list must be pointers");
    let Some(initializer) = variable.initializer else { return Ok(()) };
    let Some(list) = module.constant(initializer).filter(|list| list.kind == ConstantKind::Aggregate) else {
        bail!("this list must name at least one global");
    };
    for (index, &entry) in list.operands.iter().enumerate() {
        let member = context.global(module.strip_pointer_casts(entry));
        ensure!(
            member.is_some_and(|member| !member.name.is_empty() && !matches!(member.kind, GlobalKind::IFunc { .. })),
            "entry {index} must be a variable, a function or an alias that has a name"
        );
    }
    Ok(())
}
