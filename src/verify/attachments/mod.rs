//! Metadata attachments other than debug info: where each may stand, and what it has to hold.

mod global;
mod hints;
mod profile;
mod range;
mod tbaa;

use super::body::Checker;
use super::context::{Context, Memo, Subject};
use super::report::Report;
use super::{Checked, debug_info};
use crate::ir::metadata::{AttachmentKind, FixedKind, Metadata};
use crate::ir::{Call, CallForm, CastOp, InstructionId, Op, TypeId};
pub(super) use global::check_on_global;
pub(super) use hints::check_scope_list;
pub(super) use range::check_in_range;
pub(super) use tbaa::check_access_tag;

pub(super) fn check_on_instructions(checker: &Checker<'_>, memo: &mut Memo, report: &mut Report) {
    let context = checker.context;
    for &(id, attachment) in &checker.body.attachments {
        let mut locations = Ok(());
        let checked = match attachment.kind {
            AttachmentKind::Fixed(FixedKind::Dbg | FixedKind::Loop | FixedKind::DiAssignId) => continue,
            AttachmentKind::Fixed(kind) => check_place(checker, id, kind, attachment.node).and_then(|ty| {
                memo.once(Subject::Attachment(kind, attachment.node, ty), |memo| {
                    // This one may name a loop's own node.
                    if kind != FixedKind::MemParallelLoopAccess {
                        locations = debug_info::check_no_locations(context, attachment.node, memo);
                    }
                    check_contents(context, kind, attachment.node, ty, memo)
                })
            }),
            AttachmentKind::Custom(_) => {
                locations = debug_info::check_no_locations(context, attachment.node, memo);
                Ok(())
            }
        };
        let name = || crate::Escaped(attachment.kind.name(&context.module.strings));
        report.error(checker.site(id), checked.map_err(|error| error.context(format_args!("!{}", name()))));
        report.debug_info(checker.site(id), locations);
    }
}

/// Checks that an instruction may have an attachment, and gives the type that its contents depend on, or `void`.
#[inline]
fn check_place(checker: &Checker<'_>, id: InstructionId, kind: FixedKind, node: Metadata) -> crate::Result<TypeId> {
    use FixedKind::*;
    let (instruction, types) = (&checker.body[id], &checker.module.types);
    let op = instruction.op;
    let (is_load, is_store, is_call) =
        (matches!(op, Op::Load(_)), matches!(op, Op::Store(_)), matches!(op, Op::Call(_)));
    let is_access = is_load || is_store || matches!(op, Op::AtomicRmw { .. } | Op::CmpXchg { .. });
    let is_plain_call = matches!(op, Op::Call(Call { form: CallForm::Call, .. }));
    let is_pointer = |ty| types.address_space(ty).is_some();
    let makes_pointer = || op == Op::Cast(CastOp::IntToPtr) && is_pointer(instruction.ty);
    let (fits, place) = match kind {
        Tbaa => (is_access || is_plain_call || op == Op::VaArg, "an access to memory, or a call"),
        NoaliasAddrspace => (is_access || is_plain_call, "an access to memory, or a call"),
        Mmra => (is_access || matches!(op, Op::Fence { .. }) || accesses_memory(checker, id), "what accesses memory"),
        Range => (
            is_load || is_plain_call || matches!(op, Op::Call(Call { form: CallForm::Invoke, .. })),
            "a load, a call or an invoke",
        ),
        InvariantGroup => (is_load || is_store, "a load or a store"),
        Nonnull | Align => (is_load && is_pointer(instruction.ty), "a load of a pointer"),
        Dereferenceable | DereferenceableOrNull => {
            ((is_load && is_pointer(instruction.ty)) || makes_pointer(), "a load of a pointer, or an inttoptr")
        }
        Nofree => (makes_pointer(), "an inttoptr"),
        Captures => {
            (is_store && is_pointer(checker.type_of(checker.body.operands(instruction)[0])), "a store of a pointer")
        }
        Fpmath => (types.supports_fast_math(instruction.ty), "an instruction with a floating-point result"),
        Memprof | Callsite | CalleeType | AllocToken => (is_call, "a call"),
        Prof => return profile::check_on_instruction(checker, id, node).map(|()| TypeId::VOID),
        _ => (true, ""),
    };
    ensure!(fits, "it can only be attached to {place}");
    Ok(if kind == Range { types.scalar(instruction.ty) } else { TypeId::VOID })
}

fn accesses_memory(checker: &Checker<'_>, id: InstructionId) -> bool {
    use crate::ir::{Attribute, AttributeIndex, AttributeKind};
    checker.call_site(id).is_some_and(|site| {
        !matches!(site.attribute(AttributeIndex::Function, AttributeKind::Memory), Some(Attribute::Integer(_, 0)))
    })
}

fn check_contents(context: &Context<'_>, kind: FixedKind, node: Metadata, ty: TypeId, memo: &mut Memo) -> Checked {
    match kind {
        FixedKind::Tbaa => check_access_tag(context, node, memo),
        FixedKind::Range => range::check_ranges(context, node, ty, false),
        FixedKind::NoaliasAddrspace => range::check_ranges(context, node, TypeId::I32, false),
        FixedKind::Memprof => profile::check_allocation_profile(context, node),
        FixedKind::Callsite => profile::check_call_stack(context, node),
        _ => hints::check(context, kind, node),
    }
}
