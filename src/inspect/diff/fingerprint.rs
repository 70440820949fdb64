//! Hashes of what a module's parts mean, which leave out their ids, their order and the names that do not matter.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::DefaultHashBuilder;
use num_bigint::BigInt;
use rayon::prelude::*;

use crate::ir::metadata::{
    Attachment, Field, FixedKind, Location, Metadata, MetadataKind, Node, NodeId, NodeKind, Syntax,
};
use crate::ir::{
    Attribute, AttributeListId, AttributeSetId, Body, ConstantId, ConstantKind, GlobalId, GlobalKind, MetadataOperand,
    Module, Op, TypeId, TypeKind, Value, ValueKind,
};

/// How far the hash of a tuple looks into the tuples within it.
const TUPLE_DEPTH: usize = 8;

/// The hashes of one module. Those of two are comparable if they share their strings and `hasher`.
pub(super) struct Fingerprints<'a> {
    pub module: &'a Module,
    hasher: &'a DefaultHashBuilder,
    /// By global: what a reference to it counts as.
    labels: Vec<u64>,
    types: Vec<u64>,
    constants: Vec<u64>,
    lists: Vec<u64>,
    /// A debug-info node counts only with its own fields, so that a change does not spread to all that is near it.
    nodes: Vec<u64>,
}

/// `name` without the `.N` suffixes that keep local names apart.
pub(super) fn stem(mut name: &[u8]) -> &[u8] {
    loop {
        let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        match name[..name.len() - digits].strip_suffix(b".") {
            Some(shorter) if digits > 0 => name = shorter,
            _ => return name,
        }
    }
}

/// What pairs a global with the other module's.
pub(super) fn key(module: &Module, id: GlobalId) -> &[u8] {
    if module.globals[id].linkage.is_local() { stem(module.name_of(id)) } else { module.name_of(id) }
}

impl<'a> Fingerprints<'a> {
    pub fn new(module: &'a Module, hasher: &'a DefaultHashBuilder) -> Self {
        let mut this = Fingerprints {
            module,
            hasher,
            labels: Vec::new(),
            types: Vec::new(),
            constants: Vec::new(),
            lists: Vec::new(),
            nodes: Vec::new(),
        };
        let mut known = vec![None; module.types.id_bound()];
        this.types = (0..known.len()).map(|index| this.hash_type(TypeId::new(index), &mut known)).collect();
        this.relabel(
            (0..module.globals.id_bound()).map(|index| hasher.hash_one(key(module, GlobalId::new(index)))).collect(),
        );
        let list = |index| {
            this.of(|state| {
                module.attributes.sets(AttributeListId::new(index)).iter().for_each(|&set| this.set(set, state))
            })
        };
        this.lists = (0..module.attributes.list_id_bound()).into_par_iter().map(list).collect();
        this.hash_nodes();
        this
    }

    fn of(&self, feed: impl FnOnce(&mut <DefaultHashBuilder as BuildHasher>::Hasher)) -> u64 {
        let mut state = self.hasher.build_hasher();
        feed(&mut state);
        state.finish()
    }

    fn hash_type(&self, id: TypeId, known: &mut [Option<u64>]) -> u64 {
        if let Some(hash) = known[id.index()] {
            return hash;
        }
        let ty = self.module.types.get(id);
        let kind = match ty.kind {
            TypeKind::IdentifiedStruct { packed, opaque: false, .. } => TypeKind::Struct { packed },
            TypeKind::IdentifiedStruct { packed, opaque, .. } => {
                TypeKind::IdentifiedStruct { name: Default::default(), packed, opaque }
            }
            kind => kind,
        };
        let parts: Vec<_> = ty.parts.iter().map(|&part| self.hash_type(part, known)).collect();
        *known[id.index()].insert(self.hasher.hash_one((kind, parts)))
    }

    pub fn labels(&self) -> &[u64] {
        &self.labels
    }

    /// Changes what references to globals count as, other than in nodes.
    pub fn relabel(&mut self, labels: Vec<u64>) {
        (self.labels, self.constants) = (labels, Vec::new());
        // A constant is made after its operands, so its id is greater.
        for constant in
            (0..self.module.constants.id_bound()).map(|index| self.module.constants.get(ConstantId::new(index)))
        {
            let hash = self.of(|state| {
                match constant.kind {
                    ConstantKind::Expression { op, flags, in_range } => {
                        self.op(op, state);
                        (flags, in_range.map(|bounds| bounds.map(|bound| self.module.as_i64(bound)))).hash(state);
                    }
                    ConstantKind::InlineAsm(asm) => {
                        crate::ir::InlineAsm { function_type: TypeId::VOID, ..asm }.hash(state)
                    }
                    kind => kind.hash(state),
                }
                self.types[constant.ty.index()].hash(state);
                constant.operands.iter().for_each(|&operand| self.value(operand).hash(state));
            });
            self.constants.push(hash);
        }
    }

    fn op(&self, mut op: Op, state: &mut impl Hasher) {
        op.type_mut().map(|ty| self.types[std::mem::replace(ty, TypeId::VOID).index()]).hash(state);
        if let Op::Call(call) = &mut op {
            self.lists[std::mem::take(&mut call.attributes).index()].hash(state);
        }
        op.hash(state);
    }

    #[inline]
    fn value(&self, value: Value) -> u64 {
        match value.kind() {
            ValueKind::Global(id) => self.labels[id.index()],
            ValueKind::Constant(id) => self.constants[id.index()],
            _ => self.hasher.hash_one(value),
        }
    }

    fn set(&self, set: AttributeSetId, state: &mut impl Hasher) {
        self.module.attributes.get(set).len().hash(state);
        for &attribute in self.module.attributes.get(set) {
            match attribute {
                Attribute::Type(kind, ty) => (kind, self.types[ty.index()]).hash(state),
                Attribute::Range(kind, bounds) => (kind, bounds.map(|bound| self.value(bound))).hash(state),
                _ => attribute.hash(state),
            }
        }
    }

    pub fn metadata(&self, metadata: Metadata) -> u64 {
        match metadata.kind() {
            MetadataKind::Node(id) => self.nodes.get(id.index()).copied().unwrap_or_default(),
            MetadataKind::Constant(value) => self.value(value),
            _ => self.hasher.hash_one(metadata),
        }
    }

    /// The hash of a node with those of its operands.
    pub fn node(&self, node: Node<'_>) -> u64 {
        self.of(|state| {
            (node.kind, node.integer_words()).hash(state);
            let mut rest = node.to_builder();
            if node.operands().iter().any(|operand| operand.as_constant().is_some()) {
                for (position, field) in node.kind.schema().fields.iter().enumerate() {
                    let Some(number) = self.bare_number(node, field) else { continue };
                    rest.set_operand(field, Metadata::NULL);
                    if !matches!(field.syntax, Syntax::Size) || number != BigInt::ZERO {
                        (position, number).hash(state);
                    }
                }
            }
            rest.node().operands().iter().for_each(|&operand| self.metadata(operand).hash(state));
        })
    }

    /// The value of a field that text spells without a type. Its width is no change, and a size of zero equals none.
    fn bare_number(&self, node: Node<'_>, field: &Field) -> Option<BigInt> {
        let is_signed = match field.syntax {
            Syntax::Size => false,
            Syntax::Bound => true,
            Syntax::WideInteger => node.has_signed_integers(),
            _ => return None,
        };
        let constant = self.module.constant(node.operand(field).as_constant()?)?;
        let (ConstantKind::Number(bits), strings) = (constant.kind, &self.module.strings) else { return None };
        let width = self.module.types.integer_bits(constant.ty)?;
        Some(if is_signed { bits.to_signed(strings, width) } else { bits.to_unsigned(strings).into() })
    }

    fn hash_nodes(&mut self) {
        let (nodes, all) = (
            &self.module.nodes,
            (0..self.module.nodes.id_bound()).into_par_iter().with_min_len(1 << 12).map(NodeId::new),
        );
        self.nodes = all.clone().map(|id| self.node(nodes.get(id))).collect();
        let has_depth = |&id: &NodeId| {
            nodes.get(id).kind == NodeKind::Tuple
                && nodes.get(id).operands().iter().any(|operand| operand.as_node().is_some())
        };
        let tuples: Vec<_> = all.filter(has_depth).collect();
        for _ in 0..TUPLE_DEPTH {
            let deeper: Vec<_> = tuples.par_iter().with_min_len(1 << 10).map(|&id| self.node(nodes.get(id))).collect();
            tuples.iter().zip(deeper).for_each(|(id, hash)| self.nodes[id.index()] = hash);
        }
    }

    /// The order of attachments does not matter, so their hashes are added up.
    fn attachment(&self, place: usize, attachment: &Attachment) -> u64 {
        self.hasher.hash_one((place, attachment.kind, self.metadata(attachment.node)))
    }

    pub fn global(&self, id: GlobalId) -> u64 {
        let global = &self.module.globals[id];
        self.of(|state| {
            let comdat = global.comdat.map(|id| self.module.comdats[id.index()]);
            comdat.map(|comdat| (stem(&self.module.strings[comdat.name]), comdat.kind)).hash(state);
            (
                global.linkage,
                global.visibility,
                global.dll_storage,
                global.thread_local,
                global.unnamed_addr,
                global.dso_local,
            )
                .hash(state);
            (
                global.align,
                global.section,
                global.partition,
                [global.ty, global.value_type].map(|ty| self.types[ty.index()]),
            )
                .hash(state);
            global.operands().for_each(|operand| self.value(operand).hash(state));
            global
                .attachments
                .iter()
                .fold(0u64, |sum, attachment| sum.wrapping_add(self.attachment(0, attachment)))
                .hash(state);
            std::mem::discriminant(&global.kind).hash(state);
            match &global.kind {
                GlobalKind::Variable(variable) => {
                    (
                        variable.is_constant,
                        variable.externally_initialized,
                        variable.sanitizer.bits(),
                        variable.code_model,
                    )
                        .hash(state);
                    self.set(variable.attributes, state);
                }
                GlobalKind::Function(function) => {
                    (function.calling_convention, function.gc, self.lists[function.attributes.index()]).hash(state);
                    (function.prefix.is_some(), function.prologue.is_some()).hash(state);
                    global.body().into_iter().for_each(|body| self.body(body, state));
                }
                GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => {}
            }
        })
    }

    fn body(&self, body: &Body, state: &mut impl Hasher) {
        for instruction in &body.instructions {
            self.op(instruction.op, state);
            (instruction.flags, self.types[instruction.ty.index()], instruction.operands.len).hash(state);
            body.operands(instruction).iter().for_each(|&operand| self.operand(body, operand, state));
            body.location(instruction).map(|location| self.location(location)).hash(state);
        }
        body.attachments
            .iter()
            .fold(0u64, |sum, (id, attachment)| sum.wrapping_add(self.attachment(id.index(), attachment)))
            .hash(state);
        self.alias_scopes(body).hash(state);
        for record in &body.debug_records {
            let nodes = [record.variable, record.location, record.expression, record.address_expression];
            (record.before, record.kind, nodes.map(|node| self.metadata(node))).hash(state);
            record.value.into_iter().chain(record.address).for_each(|value| self.operand(body, value, state));
        }
    }

    /// Alias scopes look alike, so each counts as the places that list it.
    fn alias_scopes(&self, body: &Body) -> u64 {
        let mut places = hashbrown::HashMap::<Metadata, u64>::new();
        for (id, Attachment { kind, node }) in &body.attachments {
            if [FixedKind::AliasScope, FixedKind::Noalias].iter().any(|&listing| *kind == listing.into()) {
                for &scope in self.module.nodes.resolve(*node).map_or(&[][..], Node::operands) {
                    let sum = places.entry(scope).or_default();
                    *sum = sum.wrapping_add(self.hasher.hash_one((id, kind)));
                }
            }
        }
        places.values().fold(0, |sum, places| sum.wrapping_add(self.hasher.hash_one(places)))
    }

    fn location(&self, location: &Location) -> (u32, u16, [u64; 2]) {
        (location.line, location.column, [location.scope, location.inlined_at].map(|node| self.metadata(node)))
    }

    fn operand(&self, body: &Body, operand: Value, state: &mut impl Hasher) {
        let ValueKind::Metadata(index) = operand.kind() else { return self.value(operand).hash(state) };
        match body.metadata_operands[index as usize] {
            MetadataOperand::Metadata(metadata) => self.metadata(metadata).hash(state),
            MetadataOperand::Local(value) => value.hash(state),
            MetadataOperand::ArgList(values) => {
                body.operand_pool[values.range()].iter().for_each(|&value| self.value(value).hash(state))
            }
        }
    }
}
