//! An input module on its way into the result, and the decoding of its bodies.

use bitweld_ir::Result;
use bitweld_ir::ir::metadata::{Metadata, NodeId};
use bitweld_ir::ir::{Body, ComdatId, FunctionBody, Global, GlobalId, Linkage, Module, Value};
use bitweld_ir::symbols;
use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::InputId;
use super::odr::Survey;
use super::values::Map;
use crate::references::{ConstantWalker, may_hold_global};

/// How far a global of an input has come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Unreached,
    /// Kept code refers to it, and gets whatever the result has under its name.
    Declared,
    /// Its definition is in the result.
    Defined,
}

/// A body that was decoded, with what it refers to.
pub(super) struct Decoded {
    pub body: Box<Body>,
    /// The globals, and the constants that may hold some.
    pub values: Vec<Value>,
    pub nodes: Vec<NodeId>,
}

/// An input module and its state in the merge.
pub(crate) struct Unit {
    pub module: Module,
    /// By global: its comdat, or for an alias that of its object.
    pub comdats: Vec<Option<ComdatId>>,
    /// By global: the object that an alias leads to, or the global itself.
    pub bases: Vec<Option<GlobalId>>,
    /// By comdat: whether it has nothing to do with others of its name.
    pub is_comdat_private: Vec<bool>,
    /// By global: its linkage before a policy changed it.
    linkages: Vec<Linkage>,
    pub(super) input: Option<InputId>,
    /// By global.
    pub(super) states: Vec<State>,
    /// By global: its position in the module.
    pub(super) positions: Vec<u32>,
    /// By global. A body waits here between being decoded and being moved.
    pub(super) decoded: Vec<Option<Decoded>>,
    /// The private copies of losing definitions that kept aliases point to.
    pub(super) alias_targets: HashMap<GlobalId, Option<GlobalId>>,
    pub(super) survey: Survey,
    pub(super) map: Map,
    /// What the operands of its named metadata became.
    pub(super) listed_nodes: Vec<Metadata>,
}

/// What a unit has left in the result that a second reading of its module must not add again.
#[derive(Clone)]
pub(crate) struct Footprint {
    input: Option<InputId>,
    definitions: Vec<(GlobalId, Value)>,
    listed_nodes: Vec<Metadata>,
}

impl Unit {
    /// Does for a module that was read lazily all that does not depend on the other inputs.
    pub fn new(mut module: Module) -> Self {
        if module.materializer.is_none() {
            module.unique_nodes();
        }
        let bases = symbols::base_objects(&module);
        let count = module.globals.id_bound();
        let mut positions = vec![0; count];
        (0..).zip(&module.globals.order).for_each(|(position, id)| positions[id.index()] = position);
        Unit {
            comdats: bases.iter().map(|base| module.globals[(*base)?].comdat).collect(),
            bases,
            linkages: (0..count).map(|index| module.globals[GlobalId::new(index)].linkage).collect(),
            is_comdat_private: super::comdats::find_private(&module),
            input: None,
            states: vec![State::Unreached; count],
            positions,
            decoded: std::iter::repeat_with(|| None).take(count).collect(),
            alias_targets: HashMap::new(),
            survey: Survey::new(&module),
            map: Map::new(count),
            listed_nodes: Vec::new(),
            module,
        }
    }

    /// Adds an object to the module.
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        self.comdats.push(global.comdat);
        self.linkages.push(global.linkage);
        self.positions.push(self.module.globals.order.len() as u32);
        let id = self.module.globals.push(global);
        self.bases.push(Some(id));
        self.states.push(State::Unreached);
        self.decoded.push(None);
        self.map.globals.push(None);
        id
    }

    /// Which input it is, once it has been admitted.
    pub fn input(&self) -> Option<InputId> {
        self.input
    }

    /// The objects that aliases lead to.
    pub fn aliased_objects(&self) -> HashSet<GlobalId> {
        let aliased = |&id: &GlobalId| self.bases[id.index()].filter(|&base| base != id);
        self.module.globals.order.iter().filter_map(aliased).collect()
    }

    pub fn leave_comdat(&mut self, id: GlobalId) {
        (self.module.globals[id].comdat, self.comdats[id.index()]) = (None, None);
    }

    /// The linkage that the input gave a global.
    pub fn original_linkage(&self, id: GlobalId) -> Linkage {
        self.linkages[id.index()]
    }

    /// The global of the result that has this one's definition.
    pub fn definition_of(&self, id: GlobalId) -> Option<GlobalId> {
        self.map.globals[id.index()].filter(|_| self.states[id.index()] == State::Defined)?.as_global()
    }

    /// Decodes ahead of the merge the definitions that `is_kept` is sure of, and the locals that those use.
    pub fn decode_ahead(&mut self, is_kept: impl Fn(GlobalId, &Global) -> bool) -> Result<()> {
        let roots = self.module.globals.iter().filter(|(id, global)| is_kept(*id, global));
        let mut wave: Vec<_> = roots.map(|(id, _)| id).collect();
        let (mut is_reached, mut walker) = (vec![false; self.states.len()], ConstantWalker::default());
        wave.iter().for_each(|id| is_reached[id.index()] = true);
        while !wave.is_empty() {
            self.decode(&wave)?;
            for id in std::mem::take(&mut wave) {
                walker.walk(&self.module, self.values_used_by(id), |used| {
                    let is_local = self.module.globals[used].linkage.is_local();
                    if is_local && !std::mem::replace(&mut is_reached[used.index()], true) {
                        wave.push(used);
                    }
                });
            }
        }
        self.survey.extend(&self.module);
        Ok(())
    }

    /// Decodes those of `globals` that are functions with a body, in parallel.
    pub(super) fn decode(&mut self, globals: &[GlobalId]) -> Result<()> {
        let mut jobs = Vec::new();
        for &id in globals {
            let global = &self.module.globals[id];
            if global.as_function().is_some() && !global.is_declaration() && self.decoded[id.index()].is_none() {
                jobs.push((id, self.module.set_body(id, FunctionBody::Deferred)));
            }
        }
        let module = &self.module;
        let decode = |(id, body)| {
            let (body, attachments) = match (body, &module.materializer) {
                (FunctionBody::Loaded(body), _) => (body, Vec::new()),
                (_, Some(source)) => source.materialize(module, id).map(|(body, rest)| (Box::new(body), rest))?,
                (_, None) => bitweld_ir::bail!("the body of @{} is missing", bitweld_ir::Escaped(module.name_of(id))),
            };
            Ok((id, Decoded::new(module, body), attachments))
        };
        let results: Vec<Result<_>> = jobs.into_par_iter().with_min_len(4).with_max_len(32).map(decode).collect();
        for result in results {
            let (id, decoded, attachments) = result.map_err(|error| error.in_file(&self.module.name))?;
            self.module.globals[id].attachments.extend(attachments);
            self.decoded[id.index()] = Some(decoded);
        }
        self.module.check_size()
    }

    /// Loads the attachments of a function, for a message about it.
    pub fn decode_for_message(&mut self, id: GlobalId) {
        if self.states[id.index()] != State::Defined {
            // The message is then only less precise.
            let _ = self.decode(&[id]);
        }
    }

    /// The globals and constants that a decoded definition uses, apart from those behind nodes.
    pub(super) fn values_used_by(&self, id: GlobalId) -> impl Iterator<Item = Value> {
        let in_body = self.decoded[id.index()].iter().flat_map(|decoded| &decoded.values);
        self.module.globals[id].operands().chain(in_body.copied())
    }

    /// The nodes that a decoded definition uses.
    pub(super) fn nodes_used_by(&self, id: GlobalId) -> impl Iterator<Item = NodeId> {
        let in_body = self.decoded[id.index()].iter().flat_map(|decoded| &decoded.nodes);
        let attached = self.module.globals[id].attachments.iter().filter_map(|attachment| attachment.node.as_node());
        attached.chain(in_body.copied())
    }

    /// What to give [`Self::resume`], should the module have to be read again.
    pub fn footprint(&self) -> Footprint {
        let defined = self.module.globals.order.iter().filter_map(|&id| Some((id, self.definition_of(id)?.into())));
        Footprint { input: self.input, definitions: defined.collect(), listed_nodes: self.listed_nodes.clone() }
    }

    /// Carries on where the merge of an earlier reading stopped, so that statics and compile units stay single.
    pub fn resume(&mut self, footprint: &Footprint) {
        self.input = footprint.input;
        let count = self.states.len();
        for &(id, value) in footprint.definitions.iter().filter(|(id, _)| id.index() < count) {
            self.states[id.index()] = State::Defined;
            self.map.globals[id.index()] = Some(value);
        }
        let listed = std::mem::take(&mut self.module.named_metadata).into_iter().flat_map(|list| list.operands);
        self.map.nodes.grow(self.module.nodes.id_bound());
        for (source, result) in listed.zip(&footprint.listed_nodes) {
            if let Some((source, result)) = source.as_node().zip(result.as_node()) {
                self.map.nodes.insert(source, result, false);
            }
        }
    }
}

impl Decoded {
    fn new(module: &Module, mut body: Box<Body>) -> Self {
        let (mut values, mut nodes) = (Vec::new(), Vec::new());
        let mut note = |value: Value| {
            if may_hold_global(module, value) && values.last() != Some(&value) {
                values.push(value);
            }
        };
        body.for_each_value_mut(|value| note(*value));
        // Most references repeat one of the last few, such as the scope of consecutive locations.
        let mut recent = [Metadata::NULL; 16];
        body.for_each_metadata_mut(|&mut metadata| match metadata.as_node() {
            Some(id) if std::mem::replace(&mut recent[id.index() % 16], metadata) != metadata => nodes.push(id),
            Some(_) => {}
            None => metadata.as_constant().into_iter().for_each(&mut note),
        });
        Decoded { body, values, nodes }
    }
}
