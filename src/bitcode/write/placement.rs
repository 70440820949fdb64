//! Deciding whether each piece of metadata, and each constant operand, goes into one function's block or the module's.
//!
//! What only one function reaches is written inside it, where a lazy reader never sees it. Functions are walked in
//! parallel: each claims what it reaches first, and what it finds claimed becomes shared, with all below it. Who claims
//! a node first depends on timing, but the result does not:
//!
//! - In the end a node is shared exactly if two functions, or the module, reach it.
//! - Every path to a function's own node runs through its own nodes, so their order is the same whether or not the walk
//!   also went into nodes that turned out shared.
//! - The shared nodes are ordered by a second, serial walk from those that the functions met. Whatever a function met
//!   only by timing lies below something that it met earlier, and so has been ordered already.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::ir::metadata::{Metadata, MetadataKind, NodeId, NodeKind, Nodes};
use crate::ir::{ConstantId, MAX_ENTRIES, Module};

const UNCLAIMED: u32 = 0;
/// Owners up to this one are functions. Those above it mean shared; see [`Claimant::shared`].
const LAST_FUNCTION: u32 = MAX_ENTRIES as u32;

/// A word for each piece of metadata and each constant operand: first its owner, and then its number.
pub(super) struct Cells {
    cells: Vec<AtomicU32>,
    /// Where the cells of each of [`Metadata::table_and_index`]'s tables start, and then those of the operands.
    starts: [usize; Metadata::TABLES + 1],
}

impl Cells {
    pub fn new(module: &Module) -> Self {
        let (mut starts, mut len) = ([0; Metadata::TABLES + 1], 0);
        let sizes = Metadata::table_sizes(module).into_iter().chain([module.constants.id_bound()]);
        for (start, size) in starts.iter_mut().zip(sizes) {
            *start = len;
            len += size;
        }
        Cells { cells: (0..len).map(|_| AtomicU32::new(UNCLAIMED)).collect(), starts }
    }

    #[inline]
    fn index(&self, metadata: Metadata) -> usize {
        let (table, index) = metadata.table_and_index();
        self.starts[table] + index
    }

    /// The cell of null stays zero.
    #[inline]
    pub fn metadata(&self, metadata: Metadata) -> &AtomicU32 {
        &self.cells[self.index(metadata)]
    }

    #[inline]
    pub fn operand(&self, id: ConstantId) -> &AtomicU32 {
        &self.cells[self.starts[Metadata::TABLES] + id.index()]
    }
}

/// Whether the owner in `cell` is not a single function.
#[inline]
pub(super) fn is_shared(cell: &AtomicU32) -> bool {
    cell.load(Relaxed) > LAST_FUNCTION
}

/// Puts nodes in the order that LLVM loads fastest: a uniqued node after its operands, since one that refers forward
/// has to be uniqued again, and a distinct node before them, which breaks most cycles.
#[derive(Default)]
struct Walk<'a> {
    /// The open nodes, each with the operands that are left.
    stack: Vec<(Metadata, std::slice::Iter<'a, Metadata>)>,
    /// The operands of the distinct nodes that were met, for when no uniqued node is open.
    postponed: Vec<&'a [Metadata]>,
}

impl<'a> Walk<'a> {
    /// Adds to `order` the nodes below `root` that `enter` accepts. It is asked about every reference but null.
    #[inline]
    fn run(
        &mut self,
        nodes: &'a Nodes,
        root: Metadata,
        order: &mut Vec<Metadata>,
        mut enter: impl FnMut(Metadata) -> bool,
    ) {
        let mut open = (Metadata::NULL, [].iter());
        let mut next = Some(root);
        loop {
            match next {
                Some(operand) if operand.is_null() || !enter(operand) => {}
                Some(operand) => match operand.as_node().map(|id| nodes.visit(id)) {
                    None => {}
                    Some(node) if node.distinct => {
                        order.push(operand);
                        self.postponed.push(node.operands());
                    }
                    Some(node) => {
                        if node.kind == NodeKind::Tuple {
                            node.operands().iter().for_each(|&operand| nodes.prefetch(operand));
                        }
                        self.stack.push(std::mem::replace(&mut open, (operand, node.operands().iter())));
                    }
                },
                None => match self.stack.pop() {
                    Some(parent) => order.push(std::mem::replace(&mut open, parent).0),
                    None => match self.postponed.pop() {
                        Some(operands) => open.1 = operands.iter(),
                        None => return,
                    },
                },
            }
            next = open.1.next().copied();
        }
    }
}

/// What a run of functions reaches, function after function.
#[derive(Default)]
pub(super) struct Reached {
    /// The metadata that they claimed or found shared, in the order of meeting it.
    pub metadata: Vec<Metadata>,
    /// The nodes that they claimed, in the order of writing.
    pub nodes: Vec<Metadata>,
    /// The constant operands that they claimed or found shared.
    pub constants: Vec<ConstantId>,
}

/// Claims what the functions of one run reach.
pub(super) struct Claimant<'a> {
    nodes: &'a Nodes,
    cells: &'a Cells,
    /// The owner that stands for the function being walked.
    function: u32,
    /// The owner that says that this run has noted a shared entry. Earlier runs have greater ones.
    shared: u32,
    walk: Walk<'a>,
    to_share: Vec<NodeId>,
    pub reached: Reached,
}

/// What a function finds when it reaches an entry.
#[derive(PartialEq)]
enum Claim {
    /// It is the function's own already, or shared and noted by this run or an earlier one.
    Known,
    New,
    /// It was another function's.
    Contested,
    /// It is shared, but only later runs have noted it.
    Shared,
}

#[inline]
fn claim(cell: &AtomicU32, function: u32, shared: u32) -> Claim {
    let owner = cell.load(Relaxed);
    if owner == function || owner >= shared {
        Claim::Known
    } else if owner == UNCLAIMED && cell.compare_exchange(UNCLAIMED, function, Relaxed, Relaxed).is_ok() {
        Claim::New
    } else if cell.fetch_max(shared, Relaxed) > LAST_FUNCTION {
        Claim::Shared
    } else {
        Claim::Contested
    }
}

impl<'a> Claimant<'a> {
    pub fn new(module: &'a Module, cells: &'a Cells, run: usize) -> Self {
        let (walk, to_share, reached) = Default::default();
        Claimant {
            nodes: &module.nodes,
            cells,
            function: UNCLAIMED,
            shared: u32::MAX - run as u32,
            walk,
            to_share,
            reached,
        }
    }

    /// Goes on to the function with this position among all that have a body.
    pub fn start_function(&mut self, position: usize) {
        self.function = position as u32 + 1;
    }

    #[inline]
    pub fn constant(&mut self, id: ConstantId) {
        if claim(self.cells.operand(id), self.function, self.shared) != Claim::Known {
            self.reached.constants.push(id);
        }
    }

    #[inline]
    pub fn metadata(&mut self, root: Metadata) {
        let owner = self.cells.metadata(root).load(Relaxed);
        if !(root.is_null() || owner == self.function || owner >= self.shared) {
            self.walk_from(root);
        }
    }

    fn walk_from(&mut self, root: Metadata) {
        let Claimant { nodes, cells, function, shared, ref mut walk, ref mut to_share, ref mut reached } = *self;
        walk.run(nodes, root, &mut reached.nodes, |metadata| {
            let claim = claim(cells.metadata(metadata), function, shared);
            if claim != Claim::Known {
                reached.metadata.push(metadata);
            }
            if claim == Claim::Contested {
                to_share.extend(metadata.as_node());
                share_operands(nodes, cells, shared, to_share);
            }
            claim == Claim::New
        });
    }
}

/// Shares all that is below the nodes of `to_share`.
fn share_operands(nodes: &Nodes, cells: &Cells, shared: u32, to_share: &mut Vec<NodeId>) {
    while let Some(id) = to_share.pop() {
        for &operand in nodes.get(id).operands().iter().filter(|operand| !operand.is_null()) {
            let cell = cells.metadata(operand);
            if !is_shared(cell) && cell.fetch_max(shared, Relaxed) <= LAST_FUNCTION {
                to_share.extend(operand.as_node());
            }
        }
    }
}

/// The metadata of the module's own block, in the order of writing.
pub(super) struct SharedMetadata<'a> {
    table: &'a Nodes,
    walk: Walk<'a>,
    /// A bit for each cell.
    is_listed: Vec<u64>,
    pub strings: Vec<Metadata>,
    pub constants: Vec<Metadata>,
    pub nodes: Vec<Metadata>,
}

impl<'a> SharedMetadata<'a> {
    pub fn new(module: &'a Module, cells: &Cells) -> Self {
        let (walk, strings, constants, nodes) = Default::default();
        let is_listed = vec![0; cells.cells.len().div_ceil(64)];
        SharedMetadata { table: &module.nodes, walk, is_listed, strings, constants, nodes }
    }

    /// Shares and lists `root` and all below it. Functions may be claiming meanwhile.
    pub fn add(&mut self, cells: &Cells, root: Metadata) {
        self.walk.run(self.table, root, &mut self.nodes, |metadata| {
            let index = cells.index(metadata);
            let (word, bit) = (&mut self.is_listed[index / 64], 1 << (index % 64));
            if *word & bit != 0 {
                return false;
            }
            *word |= bit;
            cells.cells[index].store(u32::MAX, Relaxed);
            match metadata.kind() {
                MetadataKind::String(_) => self.strings.push(metadata),
                MetadataKind::Constant(_) => self.constants.push(metadata),
                MetadataKind::Node(_) | MetadataKind::Null => {}
            }
            true
        });
    }
}
