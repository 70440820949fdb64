//! Decoding the records of nodes, as the schema lays them out.

use std::sync::LazyLock;

use super::super::values::{Numbering, integer_type, wide_integer};
use super::super::{undefined, unknown};
use super::old_layouts;
use crate::bitcode::codes::{block, metadata as code};
use crate::bitstream::read::{Fields, Record, Stream};
use crate::ir::metadata::schema::{compile_unit, enumerator, fixed_point_type, subprogram};
use crate::ir::metadata::{Field, Metadata, Node, NodeKind, NodeWriter, Storage, Syntax, dwarf};
use crate::ir::{Module, TypeId, Value};
use crate::version::upgrade::debug_links::OldLinks;
use crate::{Error, Result, bail};

/// One word of a node, and the bits of the record that it is taken from.
struct Move {
    slot: u8,
    shift: u8,
    word: u8,
    mask: u32,
}

/// The schema of a kind of node, in the form that is fastest to follow.
#[derive(Default)]
struct Plan {
    moves: Vec<Move>,
    /// A record whose fields all have their defaults, from which one from before a field was added is filled up.
    defaults: Vec<u64>,
    shortest: usize,
    /// A bit for each operand that has to be a string.
    strings: u64,
    /// The fields that were plain numbers until LLVM 21, with their slots.
    sizes: Vec<(&'static Field, usize)>,
}

static PLANS: LazyLock<Vec<Plan>> = LazyLock::new(|| NodeKind::ALL.iter().map(|&kind| Plan::new(kind)).collect());

impl Plan {
    fn new(kind: NodeKind) -> Self {
        let mut plan = Plan { defaults: vec![0], shortest: 1, ..Plan::default() };
        let len = kind.schema().default_words.len() as u8;
        for field in kind.schema().fields {
            let Some(slot) = field.slot else { continue };
            let index = usize::from(slot.index);
            plan.defaults.resize(plan.defaults.len().max(index + 1), 0);
            plan.defaults[index] |= field.default << slot.shift;
            if field.required {
                plan.shortest = plan.shortest.max(index + 1);
            }
            let mask = match field.syntax {
                Syntax::Unsigned { max } => max as u32,
                Syntax::Bool => 1,
                _ => u32::MAX,
            };
            let mut add = |word, shift| plan.moves.push(Move { slot: slot.index, shift, word, mask });
            match field.storage {
                Storage::Operand(operand) => add(operand, 0),
                Storage::Word(from_end) => add(len - from_end, slot.shift),
                Storage::TwoWords(from_end) => {
                    [0, 1].into_iter().for_each(|half| add(len - from_end + half, 32 * half))
                }
            }
            match (field.syntax, field.storage) {
                (Syntax::String | Syntax::OptionalString, Storage::Operand(operand)) => plan.strings |= 1 << operand,
                (Syntax::Size, _) => plan.sizes.push((field, index)),
                _ => {}
            }
        }
        plan
    }
}

/// A node whose references are still the file's.
struct Decoded {
    kind: NodeKind,
    distinct: bool,
    /// Its own number plus one.
    reference: usize,
    /// The end of its run of [`Batch::words`].
    end: usize,
    bit_offset: u64,
}

/// An operand of a tuple from before LLVM 3.6.
pub(super) enum OldOperand {
    Reference(u64),
    Constant(Value),
}

/// Nodes that have been decoded and not yet stored.
#[derive(Default)]
pub(in crate::bitcode::read) struct Batch {
    nodes: Vec<Decoded>,
    words: Vec<u32>,
    /// The operands that a record holds by value, each with its place among the words.
    constants: Vec<(usize, Value)>,
    pub old: OldLinks,
}

impl Batch {
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The number plus one of each node.
    pub(super) fn references(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().map(|node| node.reference)
    }

    /// Gives a field of the node that is being decoded a constant.
    pub(super) fn set_constant(&mut self, field: &Field, value: Value) {
        if let Storage::Operand(operand) = field.storage {
            self.constants.push((self.words.len() + usize::from(operand), value));
        }
    }

    /// Adds the node of `record`, whose number plus one is `reference`. The operands are left in disorder.
    #[inline]
    pub(super) fn decode(&mut self, module: &Module, record: &mut Record, reference: usize) -> Result<()> {
        let kind = match record.code {
            code::DISTINCT_NODE => NodeKind::Tuple,
            code => NodeKind::from_code(code.into()).ok_or_else(|| unknown("metadata record", code))?,
        };
        let slots = &mut record.operands;
        let distinct = match kind {
            NodeKind::Tuple => {
                self.words.extend(slots.iter().map(|&operand| narrow(operand)));
                record.code == code::DISTINCT_NODE
            }
            _ if slots.is_empty() => bail!("the record has no operands"),
            _ => {
                old_layouts::modernize(self, module, kind, slots, reference)?;
                self.decode_fields(module, kind, slots)?;
                slots[0] & 1 != 0
            }
        };
        self.nodes.push(Decoded { kind, distinct, reference, end: self.words.len(), bit_offset: record.bit_offset });
        Ok(())
    }

    pub(super) fn add_old_tuple(&mut self, record: &Record, reference: usize, operands: &[OldOperand]) {
        for operand in operands {
            match *operand {
                OldOperand::Reference(reference) => self.words.push(narrow(reference)),
                OldOperand::Constant(value) => {
                    self.constants.push((self.words.len(), value));
                    self.words.push(0);
                }
            }
        }
        let (end, bit_offset) = (self.words.len(), record.bit_offset);
        self.nodes.push(Decoded { kind: NodeKind::Tuple, distinct: false, reference, end, bit_offset });
    }

    #[inline]
    fn decode_fields(&mut self, module: &Module, kind: NodeKind, slots: &mut Vec<u64>) -> Result<()> {
        let (plan, schema) = (&PLANS[kind as usize], kind.schema());
        Fields(slots).take_many(plan.shortest as u64)?;
        if let Some(missing) = plan.defaults.get(slots.len()..) {
            slots.extend_from_slice(missing);
        }
        let mut extra = Fields(&slots[plan.defaults.len()..]);
        let mut language_name = None;
        match kind {
            NodeKind::Expression => {
                self.words.extend(extra.0.iter().flat_map(|&element| [element as u32, (element >> 32) as u32]));
                return Ok(());
            }
            NodeKind::Generic => {
                self.words.extend(slots[plan.defaults.len() - 1..].iter().map(|&operand| narrow(operand)));
                self.words.push(slots[1] as u32);
                return Ok(());
            }
            NodeKind::Enumerator if !extra.is_empty() => {
                self.set_constant(
                    enumerator::VALUE,
                    wide_integer(module, integer_type(module, slots[1])?, extra.rest()),
                );
            }
            NodeKind::FixedPointType => {
                for field in [fixed_point_type::NUMERATOR, fixed_point_type::DENOMINATOR] {
                    let sizes = extra.take()?;
                    let ty = integer_type(module, sizes & 0xffff_ffff)?;
                    self.set_constant(field, wide_integer(module, ty, extra.take_many(sizes >> 32)?));
                }
            }
            _ => {}
        }
        extra.finish()?;
        match kind {
            NodeKind::Location => slots[3] = slots[3].saturating_add(1),
            NodeKind::CompileUnit => {
                slots[0] |= 1;
                language_name = (slots[1] >> 63 != 0).then(|| std::mem::take(&mut slots[1]));
            }
            NodeKind::Subprogram if slots[slot_of(subprogram::SP_FLAGS)] & dwarf::DISPFlagDefinition != 0 => {
                slots[0] |= 1;
            }
            _ => {}
        }
        // The highest format bit of a type says that its sizes are references.
        if !plan.sizes.is_empty() && slots[0] & 1 << schema.format_bits.ilog2() == 0 {
            for &(field, slot) in &plan.sizes {
                self.set_constant(field, module.integer(TypeId::I64, std::mem::take(&mut slots[slot]) as i64));
            }
        }
        let start = self.words.len();
        self.words.extend_from_slice(schema.default_words);
        let words = &mut self.words[start..];
        for step in &plan.moves {
            words[usize::from(step.word)] = (slots[usize::from(step.slot)] >> step.shift) as u32 & step.mask;
        }
        if let Some(name) = language_name {
            compile_unit::SOURCE_LANGUAGE_NAME.store(words, name);
        }
        Ok(())
    }

    /// Translates the references of all nodes, and stores each under the id that `table` has for it.
    pub(super) fn store(
        &mut self,
        writer: &mut NodeWriter<'_>,
        table: &Numbering<'_, Metadata>,
        stream: Stream<'_>,
    ) -> Result<()> {
        let (plans, mut start) = (&*PLANS, 0);
        // A node's constants are noted in any order, but before those of the next.
        let mut constants = self.constants.drain(..).peekable();
        for Decoded { kind, distinct, reference, end, bit_offset } in self.nodes.drain(..) {
            let words = &mut self.words[start..end];
            let operand_count = kind.operand_count(words.len());
            translate(&mut words[..operand_count], plans[kind as usize].strings, table)
                .map_err(|error| stream.locate(error, Some(block::METADATA), Some(kind.code() as u32), bit_offset))?;
            while let Some((place, value)) = constants.next_if(|&(place, _)| place < end) {
                words[place - start] = bytemuck::cast(Metadata::constant(value));
            }
            if let Some(id) = table.get(reference as u64).and_then(Metadata::as_node) {
                writer.set(id, Node::from_words(kind, distinct, words));
            }
            start = end;
        }
        self.words.clear();
        Ok(())
    }
}

/// Replaces numbers plus one with what they refer to. `strings` has a bit for each that has to be a string or null.
#[inline]
fn translate(operands: &mut [u32], mut strings: u64, table: &Numbering<'_, Metadata>) -> Result<()> {
    for operand in operands.iter_mut() {
        let found = table.get((*operand).into()).unwrap_or_default();
        if found.is_null() & (*operand != 0) {
            return Err(undefined("metadata", *operand - 1));
        }
        *operand = bytemuck::cast(found);
    }
    while strings != 0 {
        let found: Metadata = bytemuck::cast(operands[strings.trailing_zeros() as usize]);
        if !found.is_null() & found.as_string().is_none() {
            return Err(Error::new("a field that has to be a string is something else"));
        }
        strings &= strings - 1;
    }
    Ok(())
}

/// The slot of a field that has one.
pub(super) const fn slot_of(field: &Field) -> usize {
    field.slot.expect("the field has a slot").index as usize
}

/// A reference in 32 bits. One that is too large stays so.
#[inline]
fn narrow(reference: u64) -> u32 {
    u32::try_from(reference).unwrap_or(u32::MAX)
}
