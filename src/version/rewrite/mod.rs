//! Rewriting the calls of intrinsics, which upgrading and lowering both do.
//!
//! It takes two steps, so that bodies can be rewritten in parallel, and when they are loaded. A [`Planner`] looks at
//! declarations alone: it chooses a [`Rule`] for each that has to go, and declares what the rules will call. The
//! resulting [`Rewriter`] then runs the rules on a body, giving each a [`CallSite`] to build on.

mod builder;
mod names;
mod plan;
mod retype;

use hashbrown::HashMap;
use rayon::prelude::*;

pub(crate) use builder::CallSite;
pub(crate) use names::Namer;
pub(crate) use plan::{Callee, Declaration, Planner};
pub(crate) use retype::{convertible, retyped_call};

use crate::ir::metadata::NodeId;
use crate::ir::{Body, ConstantId, GlobalId, InstructionId, Module, Op, TypeId, Value};
use crate::{Result, bail};

/// Rewrites one call, or fails if an operand is not what the intrinsic requires.
pub(crate) type Rule = Box<dyn Fn(&mut CallSite<'_>) -> Option<()> + Send + Sync>;

/// Makes a [`Rule`] of a closure.
pub(crate) fn rule(rewrite: impl Fn(&mut CallSite<'_>) -> Option<()> + Send + Sync + 'static) -> Option<Rule> {
    Some(Box::new(rewrite))
}

/// The rules for a module's calls.
#[derive(Default)]
pub(crate) struct Rewriter {
    /// In the order of the declarations, each with the function type that its calls have.
    rules: Vec<(TypeId, Rule)>,
    /// For each global up to the last that has one, the position of its rule.
    rule_of: Vec<Option<u32>>,
    /// The declarations that are no longer part of the module.
    retired: Vec<GlobalId>,
    /// The declarations that stay only if something uses them.
    provisional: Vec<GlobalId>,
}

impl Rewriter {
    /// Rewrites the calls of a body.
    pub fn rewrite(&self, module: &Module, body: &mut Body) -> Result<()> {
        if self.rules.is_empty() {
            return Ok(());
        }
        let mut changes = builder::Changes::new(body);
        for id in (0..body.instructions.len()).map(InstructionId::new) {
            let Op::Call(call) = body[id].op else { continue };
            let Some(callee) = body.operands(&body[id])[0].as_global() else { continue };
            let Some(&Some(position)) = self.rule_of.get(callee.index()) else { continue };
            let (function_type, rule) = &self.rules[position as usize];
            if call.function_type == *function_type && CallSite::rewrite(module, body, &mut changes, id, rule).is_none()
            {
                let name = module.strings.display(module.globals[callee].name);
                bail!("a call of @{name} cannot be converted, as it is not of the form that the intrinsic requires");
            }
        }
        changes.apply(body);
        Ok(())
    }

    /// Settles the declarations once every body is rewritten. Those added on demand go last, in the order of first use.
    pub fn finish(&self, module: &mut Module) -> Result<()> {
        if self.retired.is_empty() && self.provisional.is_empty() {
            return Ok(());
        }
        let mut is_watched = vec![false; module.globals.id_bound()];
        self.retired.iter().chain(&self.provisional).for_each(|id| is_watched[id.index()] = true);
        let mut first_use = HashMap::new();
        for (position, id) in uses(module, &is_watched).into_iter().enumerate() {
            first_use.entry(id).or_insert(position);
        }
        if let Some(&id) = self.retired.iter().find(|id| first_use.contains_key(*id)) {
            let name = module.strings.display(module.globals[id].name);
            bail!("the intrinsic @{name} is used other than by a call of its own type");
        }
        module.globals.retain(|id, _| !is_watched[id.index()] || first_use.contains_key(&id));
        module.globals.order.sort_by_key(|id| is_watched[id.index()].then(|| first_use[id]));
        Ok(())
    }
}

/// The uses of the globals that are watched, with those by bodies first and in order.
fn uses(module: &Module, is_watched: &[bool]) -> Vec<GlobalId> {
    let watched = |value: Value| value.as_global().filter(|id| is_watched[id.index()]);
    let by_globals = module.globals.order.par_iter().flat_map_iter(|&id| {
        let global = &module.globals[id];
        global.operands().chain(global.body().into_iter().flat_map(values_of)).filter_map(watched)
    });
    let by_constants = (0..module.constants.id_bound()).into_par_iter().with_min_len(1 << 14).flat_map_iter(|index| {
        module.constants.get(ConstantId::new(index)).operands.iter().filter_map(|&operand| watched(operand))
    });
    let by_nodes = (0..module.nodes.id_bound()).into_par_iter().with_min_len(1 << 14).flat_map_iter(|index| {
        module.nodes.get(NodeId::new(index)).operands().iter().filter_map(|operand| watched(operand.as_constant()?))
    });
    by_globals.chain(by_constants).chain(by_nodes).collect()
}

fn values_of(body: &Body) -> impl Iterator<Item = Value> {
    let in_records = body.debug_records.iter().flat_map(|record| record.value.into_iter().chain(record.address));
    let in_metadata = body.metadata_operands.iter().filter_map(|operand| match operand {
        crate::ir::MetadataOperand::Metadata(metadata) => metadata.as_constant(),
        _ => None,
    });
    body.operand_pool.iter().copied().chain(in_records).chain(in_metadata)
}
