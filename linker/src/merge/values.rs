//! Translating the constants, attributes and bodies of an input into the ids of the result.

use bitweld_ir::ir::metadata::{Metadata, MetadataKind};
use bitweld_ir::ir::{
    Attribute, AttributeIndex, AttributeKind, AttributeListId, AttributeSetId, Body, CastOp, Constant, ConstantId,
    ConstantKind, Flags, GlobalId, Module, Op, TypeId, Value, ValueKind,
};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::nodes::NodeMap;
use super::unit::State;
use super::{Merger, Unit};

/// What the ids of an input are in the result. Each vector is indexed by them.
#[derive(Default)]
pub(super) struct Map {
    pub types: Vec<Option<TypeId>>,
    /// None for a global that the result lacks.
    pub globals: Vec<Option<Value>>,
    /// None for a constant that holds such a global.
    constants: Vec<Option<Value>>,
    /// Those constants, which may have a place when more of the input is added.
    missing_constants: Vec<ConstantId>,
    sets: Vec<AttributeSetId>,
    lists: Vec<AttributeListId>,
    /// The lists without `nocallback`, which promises something only as long as caller and callee are not linked.
    linked_lists: Vec<AttributeListId>,
    pub nodes: NodeMap,
}

impl Map {
    pub fn new(global_count: usize) -> Self {
        Map { globals: vec![None; global_count], ..Map::default() }
    }

    #[inline]
    pub fn ty(&self, id: TypeId) -> TypeId {
        self.types[id.index()].expect("types are translated first")
    }

    #[inline]
    fn try_value(&self, value: Value) -> Option<Value> {
        match value.kind() {
            ValueKind::Global(id) => self.globals[id.index()],
            ValueKind::Constant(id) => self.constants[id.index()],
            _ => Some(value),
        }
    }

    /// An operand of a definition that the plan keeps.
    #[inline]
    pub fn value(&self, value: Value) -> Value {
        self.try_value(value).expect("the plan has every global that a definition uses")
    }

    /// Metadata does not keep a global that only named metadata leads to: such a reference becomes null.
    #[inline]
    pub fn metadata(&self, metadata: Metadata) -> Metadata {
        match metadata.kind() {
            MetadataKind::Node(id) => self.nodes.get(id).expect("nodes are copied before their users").into(),
            MetadataKind::Constant(value) => self.try_value(value).map_or(Metadata::NULL, Metadata::constant),
            _ => metadata,
        }
    }

    pub fn set(&self, id: AttributeSetId) -> AttributeSetId {
        self.sets[id.index()]
    }

    pub fn list(&self, id: AttributeListId, is_intrinsic: bool) -> AttributeListId {
        if is_intrinsic { self.lists[id.index()] } else { self.linked_lists[id.index()] }
    }

    pub fn translate_body(&self, body: &mut Body) {
        body.prefetch();
        body.function_type = self.ty(body.function_type);
        for instruction in &mut body.instructions {
            instruction.ty = self.ty(instruction.ty);
            if let Some(ty) = instruction.op.type_mut() {
                *ty = self.ty(*ty);
            }
            if let Op::Call(call) = &mut instruction.op {
                call.attributes = self.linked_lists[call.attributes.index()];
            }
        }
        body.for_each_value_mut(|value| *value = self.value(*value));
        body.for_each_metadata_mut(|metadata| *metadata = self.metadata(*metadata));
    }

    /// The target of an alias or ifunc, which points to the copies that were made for it.
    pub fn alias_target(
        &self,
        (source, result): (&Module, &Module),
        copies: &HashMap<GlobalId, Option<GlobalId>>,
        value: Value,
        known: &mut HashMap<Value, Value>,
    ) -> Value {
        let Some(constant) = source.constant(value) else {
            let copy = value.as_global().and_then(|id| *copies.get(&id)?);
            return copy.map_or_else(|| self.value(value), Value::from);
        };
        if !known.contains_key(&value) {
            let translate = |&operand| self.alias_target((source, result), copies, operand, known);
            let operands: Vec<_> = constant.operands.iter().map(translate).collect();
            known.insert(value, self.constant(result, constant, &operands));
        }
        known[&value]
    }

    fn constant(&self, result: &Module, mut constant: Constant<'_>, operands: &[Value]) -> Value {
        constant.ty = self.ty(constant.ty);
        match &mut constant.kind {
            ConstantKind::Expression { op, .. } => op.type_mut().into_iter().for_each(|ty| *ty = self.ty(*ty)),
            ConstantKind::InlineAsm(assembly) => assembly.function_type = self.ty(assembly.function_type),
            _ => {}
        }
        if let ConstantKind::Expression { in_range: Some(bounds), .. } = &mut constant.kind {
            *bounds = bounds.map(|bound| self.value(bound));
        }
        rebuild_constant(result, constant, operands)
    }

    fn translate_attributes(&mut self, source: &Module, result: &Module) {
        for id in (self.sets.len()..source.attributes.set_id_bound()).map(AttributeSetId::new) {
            let translate = |&attribute| match attribute {
                Attribute::Type(kind, ty) => Attribute::Type(kind, self.ty(ty)),
                Attribute::Range(kind, bounds) => Attribute::Range(kind, bounds.map(|bound| self.value(bound))),
                _ => attribute,
            };
            let mut attributes = source.attributes.get(id).iter().map(translate).collect();
            self.sets.push(result.attributes.add_set(&result.strings, &mut attributes));
        }
        for id in (self.lists.len()..source.attributes.list_id_bound()).map(AttributeListId::new) {
            let sets: SmallVec<[_; 16]> = source.attributes.sets(id).iter().map(|&set| self.set(set)).collect();
            let mut list = result.attributes.add_list(&sets);
            self.lists.push(list);
            if source.attributes.has(id, AttributeIndex::Function, AttributeKind::NoCallback) {
                list = result.attributes.edit(&result.strings, list, AttributeIndex::Function, |attributes| {
                    attributes.retain(|attribute| attribute.kind() != Some(AttributeKind::NoCallback));
                });
            }
            self.linked_lists.push(list);
        }
    }
}

impl Merger {
    /// Extends the unit's map to all of its constants and attributes, once its globals have their places.
    pub(super) fn translate_values(&mut self, unit: &mut Unit) {
        let Unit { module: source, map, states, survey, .. } = unit;
        // Nodes and constants that nothing keeps still mean the result's symbol of the same name.
        let counterpart = |merger: &Merger, map: &Map, id: GlobalId| {
            let global = &source.globals[id];
            Some(cast_pointer(&merger.module, merger.counterpart(global)?.into(), map.ty(global.ty)))
        };
        for &id in &survey.mentioned_globals {
            map.globals[id.index()] = map.globals[id.index()].or_else(|| counterpart(self, map, id));
        }
        // A constant is made after its operands, so its id is greater.
        let new = (map.constants.len()..source.constants.id_bound()).map(ConstantId::new);
        map.constants.resize(source.constants.id_bound(), None);
        let mut operands = Vec::new();
        for id in std::mem::take(&mut map.missing_constants).into_iter().chain(new) {
            let constant = source.constants.get(id);
            operands.clear();
            operands.extend(constant.operands.iter().map_while(|&operand| map.try_value(operand)));
            if operands.len() < constant.operands.len() {
                map.missing_constants.push(id);
                continue;
            }
            if let (ConstantKind::BlockAddress(_), [function]) = (constant.kind, constant.operands) {
                match function
                    .as_global()
                    .filter(|id| states[id.index()] == State::Defined)
                    .and(operands[0].as_global())
                {
                    Some(function) => self.records[function.index()].has_block_addresses = true,
                    None => operands[0] = self.module.null(map.ty(constant.ty)),
                }
            }
            map.constants[id.index()] = Some(map.constant(&self.module, constant, &operands));
        }
        map.translate_attributes(source, &self.module);
    }
}

/// `pointer` as one of type `ty`, which may be in another address space.
#[inline]
pub(crate) fn cast_pointer(module: &Module, pointer: Value, ty: TypeId) -> Value {
    if module.type_of(pointer) == ty {
        return pointer;
    }
    module.expression(Op::Cast(CastOp::AddrSpaceCast), Flags::empty(), ty, &[pointer], None)
}

/// `constant` with other operands, in which a cast may stand for a global.
///
/// A `blockaddress` whose operand is no function has lost its block, and becomes the address 1 as it does in LLVM.
#[inline]
pub(crate) fn rebuild_constant(module: &Module, constant: Constant<'_>, operands: &[Value]) -> Value {
    let Constant { ty, kind, .. } = constant;
    let is_cast = |(old, new): (&Value, &Value)| old.as_global().is_some() && new.as_global().is_none();
    match kind {
        ConstantKind::Aggregate => {}
        _ if !constant.operands.iter().zip(operands).any(is_cast) => {}
        ConstantKind::BlockAddress(_) => {
            let one = module.integer(TypeId::I32, 1);
            return module.expression(Op::Cast(CastOp::IntToPtr), Flags::empty(), ty, &[one], None);
        }
        ConstantKind::Expression { op, flags, in_range } => {
            return module.expression(op, flags, ty, operands, in_range);
        }
        ConstantKind::DsoLocalEquivalent | ConstantKind::NoCfi => {
            let global = module.strip_pointer_casts(operands[0]);
            return cast_pointer(module, module.constants.add(module.type_of(global), kind, &[global]), ty);
        }
        _ => {}
    }
    module.constants.add(ty, kind, operands)
}
