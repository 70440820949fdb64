//! The attachments of globals, apart from debug info.

use super::{profile, range};
use crate::ir::metadata::{AttachmentKind, FixedKind, Metadata};
use crate::ir::{GlobalId, GlobalKind, TypeId};
use crate::verify::context::Context;
use crate::verify::{Checked, aliases};

pub(in crate::verify) fn check_on_global(context: &Context<'_>, id: GlobalId) -> Checked {
    let (mut profiles, mut kcfi_types) = (0, 0);
    for attachment in &context.module.globals[id].attachments {
        let AttachmentKind::Fixed(kind) = attachment.kind else { continue };
        profiles += usize::from(kind == FixedKind::Prof);
        kcfi_types += usize::from(kind == FixedKind::KcfiType);
        check(context, id, kind, attachment.node)
            .map_err(|error| error.context(format_args!("!{}", kind.keyword())))?;
    }
    ensure!(
        profiles.max(kcfi_types) <= 1 || context.module.globals[id].body().is_none(),
        "a function can have only one !prof and one !kcfi_type"
    );
    Ok(())
}

fn check(context: &Context<'_>, id: GlobalId, kind: FixedKind, node: Metadata) -> Checked {
    let (module, global) = (context.module, &context.module.globals[id]);
    let only_constant = if let [only] = context.operands(node) { only.as_constant() } else { None };
    match (kind, &global.kind) {
        (FixedKind::Associated | FixedKind::ImplicitRef, _) => {
            let target = only_constant.filter(|&target| module.types.address_space(module.type_of(target)).is_some());
            let Some(target) = target else { crate::bail!("the node must hold one pointer") };
            ensure!(aliases::strip_aliases(context, target) != Some(id.into()), "a global cannot name itself");
            ensure!(kind == FixedKind::Associated || !global.is_declaration(), "a declaration cannot have it");
        }
        (FixedKind::AbsoluteSymbol, _) => {
            let bits = context.layout.pointer(module.types.address_space(global.ty).unwrap_or(0)).bits;
            range::check_ranges(context, node, module.types.integer(bits), true)?;
        }
        (FixedKind::Prof, GlobalKind::Function(_) | GlobalKind::IFunc { .. }) => {
            ensure!(global.as_function().is_some() && !global.is_declaration(), "only a definition can have a profile");
            profile::check_on_function(context, node)?;
        }
        (FixedKind::KcfiType, GlobalKind::Function(_)) => {
            ensure!(
                only_constant.is_some_and(|hash| context.is_integer(hash) && module.type_of(hash) == TypeId::I32),
                "the node must hold one i32"
            );
        }
        _ => {}
    }
    Ok(())
}
