//! Constant expressions that LLVM 22 no longer has. Where an instruction uses one, it becomes instructions.

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::ir::{
    BlockId, Body, ConstantId, ConstantKind, Edits, Flags, GlobalId, InstructionId, MetadataOperand, Module, Op,
    TypeId, Value,
};
use crate::version::rewrite::Namer;

const NAME: &str = "constexpr";
const MEMBER_NAME: &str = "constexpr.ins";
const EDGE_NAME: &str = "phi.constexpr";

/// Whether LLVM 22 has `op` as a constant expression.
pub(super) fn is_supported(module: &Module, op: Op) -> bool {
    match op {
        Op::GetElementPtr { source_type } => !matches!(module.types.lanes(source_type), Some((_, true))),
        _ => op.is_constant_operator(),
    }
}

/// Expands the removed expressions of a body. What a `phi` takes is computed in a new block on its edge. Those are
/// appended, as block addresses elsewhere count on the positions of the others, and the first is returned.
pub(super) fn expand(module: &Module, body: &mut Body) -> Option<BlockId> {
    let mut removed = Removed { module, known: HashMap::new() };
    forget_in_debug_info(&mut removed, body);
    if !body.operand_pool.iter().any(|&operand| removed.is_in(operand)) {
        return None;
    }
    let (first_edge, instruction_count) = (BlockId::new(body.block_ends.len()), body.instructions.len());
    split_edges(&mut removed, body);
    let (namer, edits) = (Namer::new(body, &[NAME, EDGE_NAME]), Edits::new(body));
    let mut expander = Expander {
        removed,
        namer,
        edits,
        first_edge,
        named_edges: HashSet::new(),
        next_edge_name: None,
        built: HashMap::new(),
    };
    for id in (0..instruction_count).map(InstructionId::new) {
        expander.expand_operands(body, id);
    }
    expander.edits.apply(body);
    (body.block_ends.len() > first_edge.index()).then_some(first_edge)
}

/// Moves the blocks that [`expand`] appended before their successors, where no block address stands in the way.
pub(super) fn place_edge_blocks(module: &mut Module, functions: &[(GlobalId, BlockId)]) {
    let constants = (0..if functions.is_empty() { 0 } else { module.constants.id_bound() })
        .map(|index| module.constants.get(ConstantId::new(index)));
    let addresses = constants.filter(|constant| matches!(constant.kind, ConstantKind::BlockAddress(_)));
    let pinned: HashSet<Value> = addresses.flat_map(|address| address.operands).copied().collect();
    for &(function, first_edge) in functions.iter().filter(|(function, _)| !pinned.contains(&Value::from(*function))) {
        let Some(body) = module.globals[function].body_mut() else { continue };
        let mut order: Vec<_> = body.blocks().collect();
        order.sort_by_key(|&block| {
            if block < first_edge { (Some(block), true) } else { (body.successors(block).next(), false) }
        });
        body.reorder_blocks(&order);
    }
}

/// Knows which constants hold a removed expression.
struct Removed<'a> {
    module: &'a Module,
    known: HashMap<Value, bool>,
}

impl Removed<'_> {
    fn is_in(&mut self, value: Value) -> bool {
        let Some(constant) = self.module.constant(value).filter(|constant| !constant.operands.is_empty()) else {
            return false;
        };
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let found = match constant.kind {
            ConstantKind::Expression { op, .. } if !is_supported(self.module, op) => true,
            ConstantKind::Expression { .. } | ConstantKind::Aggregate => {
                constant.operands.iter().any(|&operand| self.is_in(operand))
            }
            _ => false,
        };
        self.known.insert(value, found);
        found
    }
}

/// Debug info never adds instructions, so a variable whose value is such an expression comes to have none.
fn forget_in_debug_info(removed: &mut Removed<'_>, body: &mut Body) {
    let mut forget = |value: &mut Value| {
        if removed.is_in(*value) {
            *value = removed.module.poison(removed.module.type_of(*value));
        }
    };
    body.debug_records
        .iter_mut()
        .flat_map(|record| record.value.iter_mut().chain(&mut record.address))
        .for_each(&mut forget);
    for operand in &mut body.metadata_operands {
        match operand {
            MetadataOperand::ArgList(values) => body.operand_pool[values.range()].iter_mut().for_each(&mut forget),
            MetadataOperand::Metadata(metadata) => {
                if let Some(mut value) = metadata.as_constant() {
                    forget(&mut value);
                    *metadata = crate::ir::metadata::Metadata::constant(value);
                }
            }
            MetadataOperand::Local(_) => {}
        }
    }
}

/// Gives a block to each edge on which a `phi` takes a removed expression, if the edge can have one.
fn split_edges(removed: &mut Removed<'_>, body: &mut Body) {
    let blocks = body.blocks();
    let phis_of = |body: &Body, block| {
        let range = body.block_range(block);
        range.start
            ..range.start + body.instructions[range].iter().take_while(|instruction| instruction.op == Op::Phi).count()
    };
    let mut edges = HashMap::new();
    for block in blocks {
        let phis = phis_of(body, block);
        if body.instructions[phis.end].op.is_exception_pad() {
            continue;
        }
        for position in
            phis.clone().flat_map(|phi| body.instructions[phi].operands.range().step_by(2)).collect::<Vec<_>>()
        {
            let Some(from) = body.operand_pool[position + 1].as_block() else { continue };
            if body.terminator(from).op != Op::IndirectBr && removed.is_in(body.operand_pool[position]) {
                edges.entry((from, block)).or_insert_with(|| {
                    body.push(Op::Br, Flags::empty(), TypeId::VOID, &[block.into()]);
                    BlockId::new(body.block_ends.len() - 1)
                });
            }
        }
    }
    if edges.is_empty() {
        return;
    }
    for block in body.blocks().take(body.block_ends.len() - edges.len()) {
        let successors = body.terminator(block).operands.range();
        for operand in &mut body.operand_pool[successors] {
            *operand = operand.as_block().and_then(|to| edges.get(&(block, to))).map_or(*operand, |&edge| edge.into());
        }
        for phi in phis_of(body, block) {
            // Several edges between two blocks now share the one that leaves the new block.
            let mut seen = HashSet::new();
            let incoming = body.operands(&body.instructions[phi]).as_chunks().0.iter().filter_map(|&[value, from]| {
                let Some(&edge) = from.as_block().and_then(|from| edges.get(&(from, block))) else {
                    return Some([value, from]);
                };
                seen.insert(edge).then_some([value, edge.into()])
            });
            body.instructions[phi].operands = body.add_operands(&incoming.flatten().collect::<Vec<_>>());
        }
    }
    body.block_use_orders.clear();
}

/// Expands operands in the order in which LLVM reads them, so that the names have the same numbers.
struct Expander<'a> {
    removed: Removed<'a>,
    namer: Namer,
    edits: Edits,
    first_edge: BlockId,
    named_edges: HashSet<BlockId>,
    /// LLVM names a block as soon as it meets an edge that might need one.
    next_edge_name: Option<String>,
    /// The parts of the present operand that are expanded.
    built: HashMap<Value, Value>,
}

impl Expander<'_> {
    fn expand_operands(&mut self, body: &mut Body, id: InstructionId) {
        let instruction = body[id];
        let mut positions: SmallVec<[usize; 8]> = instruction.operands.range().collect();
        match instruction.op {
            Op::Phi => return self.expand_incoming(body, id),
            op if op.is_exception_pad() => return,
            Op::Store(_) | Op::Select => positions.rotate_left(1),
            Op::Call(_) => positions.rotate_left(1 + body.call_operands(&instruction).arguments.len()),
            _ => {}
        }
        for position in positions {
            self.built.clear();
            body.operand_pool[position] = self.expand(body, id, body.operand_pool[position]);
        }
    }

    fn expand_incoming(&mut self, body: &mut Body, phi: InstructionId) {
        let mut expanded = HashMap::new();
        for position in body[phi].operands.range().step_by(2) {
            let Some(from) = body.operand_pool[position + 1].as_block() else { continue };
            if !self.named_edges.contains(&from) {
                let name = self.next_edge_name.take().unwrap_or_else(|| self.namer.propose(EDGE_NAME));
                if from >= self.first_edge && self.removed.is_in(body.operand_pool[position]) {
                    self.namer.give(body, from.into(), &name);
                    self.named_edges.insert(from);
                } else {
                    self.next_edge_name = Some(name);
                }
            }
            let (terminator, value) = (InstructionId::new(body.block_range(from).end - 1), body.operand_pool[position]);
            self.built.clear();
            body.operand_pool[position] =
                *expanded.entry((from, value)).or_insert_with(|| self.expand(body, terminator, value));
        }
    }

    /// Computes `value` before `anchor`, unless it can stay a constant.
    fn expand(&mut self, body: &mut Body, anchor: InstructionId, value: Value) -> Value {
        let module = self.removed.module;
        let Some(constant) = module.constant(value).filter(|_| self.removed.is_in(value)) else { return value };
        if let Some(&built) = self.built.get(&value) {
            return built;
        }
        let operands: Vec<_> = constant.operands.iter().map(|&operand| self.expand(body, anchor, operand)).collect();
        let mut insert = |op, flags, name, operands: &[Value]| {
            let id = self.edits.insert_before(body, anchor, op, constant.ty, operands);
            (body[id].flags, body[id].location) = (flags, None);
            self.namer.name(body, id.into(), name);
            Value::from(id)
        };
        let built = match constant.kind {
            ConstantKind::Expression { op, flags, .. } => insert(op, flags, NAME, &operands),
            _ => (0..).zip(operands).fold(module.poison(constant.ty), |whole, (index, member)| {
                let (op, index) = match module.types.lanes(constant.ty) {
                    Some(_) => (Op::InsertElement, module.integer(TypeId::I32, index.into())),
                    None => (Op::InsertValue, Value::immediate(index)),
                };
                insert(op, Flags::empty(), MEMBER_NAME, &[whole, member, index])
            }),
        };
        self.built.insert(value, built);
        built
    }
}
