//! Which globals of a loaded module are needed, through which references, and the removal of the others.

use bitweld_ir::ir::metadata::FixedKind;
use bitweld_ir::ir::{Global, GlobalId, Module, Value};
use bitweld_ir::symbols;
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::references::{ConstantWalker, may_hold_global};
use crate::rewrite;

/// Why a global is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Root,
    UsedBy(GlobalId),
    InComdatWith(GlobalId),
}

/// By global, the last step of a shortest chain from a root to it.
pub(crate) struct Liveness(Vec<Option<Cause>>);

impl Liveness {
    /// Follows references from `roots`. Comdats are kept whole, and debug info keeps nothing.
    pub fn new(module: &Module, roots: impl IntoIterator<Item = GlobalId>) -> Self {
        let bases = symbols::base_objects(module);
        let comdat_of = |id: GlobalId| module.globals[bases[id.index()]?].comdat;
        let mut members = vec![SmallVec::<[GlobalId; 2]>::new(); module.comdats.len()];
        for &id in &module.globals.order {
            comdat_of(id).into_iter().for_each(|comdat| members[comdat.index()].push(id));
        }
        let (mut causes, mut walker) = (vec![None; module.globals.id_bound()], ConstantWalker::default());
        let mut reach = |wave: &mut Vec<GlobalId>, id: GlobalId, cause| {
            if causes[id.index()].is_none() {
                causes[id.index()] = Some(cause);
                wave.push(id);
            }
        };
        let mut wave = Vec::new();
        roots.into_iter().for_each(|id| reach(&mut wave, id, Cause::Root));
        while !wave.is_empty() {
            let used: Vec<_> =
                wave.par_iter().with_min_len(16).map(|&id| values_needed_by(module, &module.globals[id])).collect();
            for (user, values) in std::mem::take(&mut wave).into_iter().zip(used) {
                walker.walk(module, values, |id| reach(&mut wave, id, Cause::UsedBy(user)));
                let others = comdat_of(user).map(|comdat| std::mem::take(&mut members[comdat.index()]));
                others.into_iter().flatten().for_each(|id| reach(&mut wave, id, Cause::InComdatWith(user)));
            }
        }
        Liveness(causes)
    }

    pub fn cause(&self, id: GlobalId) -> Option<Cause> {
        self.0[id.index()]
    }

    /// Removes the globals that are not needed, and says whether there were any.
    pub fn remove_dead(&self, module: &mut Module) -> bool {
        let count = module.globals.order.len();
        module.globals.retain(|id, _| self.cause(id).is_some());
        let has_removed = module.globals.order.len() < count;
        if has_removed {
            rewrite::replace_globals(module, |id| self.cause(id).map(|_| id));
        }
        has_removed
    }
}

/// The globals, and the constants that may hold some, without which a global's code or data would be incomplete.
pub(crate) fn values_needed_by(module: &Module, global: &Global) -> Vec<Value> {
    let mut values: Vec<_> = global.operands().collect();
    for attachment in &global.attachments {
        if [FixedKind::Associated, FixedKind::ImplicitRef].iter().any(|&kind| attachment.kind == kind.into()) {
            let operands = module.nodes.resolve(attachment.node).map_or(&[][..], |node| node.operands());
            values.extend(operands.iter().filter_map(|operand| operand.as_constant()));
        }
    }
    if let Some(body) = global.body() {
        let is_relevant = |value: &&Value| may_hold_global(module, **value);
        if body.metadata_operands.is_empty() {
            values.extend(body.operand_pool.iter().filter(is_relevant));
        } else {
            values.extend(
                body.instructions.iter().flat_map(|instruction| body.operands(instruction)).filter(is_relevant),
            );
        }
    }
    values
}
