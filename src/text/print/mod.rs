//! Printing assembly, as `llvm-dis` does.
//!
//! The text is cut into pieces of a few thousand lines, which all threads print and which are written in order as they
//! are done. Only the numbering of metadata is serial, and it runs alongside.

mod attributes;
mod buffer;
mod constants;
mod describe;
mod float;
mod function;
mod globals;
mod instruction;
mod locals;
mod metadata;
mod ordered;
mod printer;
mod self_contained;
mod slots;
mod struct_order;
mod summary;
mod types;

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

pub use describe::{BodyDescriber, Describer, name};
use function::BodyTables;
use ordered::write_in_order;
use printer::{Context, Printer, section_of};
use slots::{Numbered, Numberer, Slots};
use summary::SummaryOutline;

use crate::ir::metadata::Attachment;
use crate::ir::{AttributeSetId, Body, ComdatId, FunctionBody, GlobalId, LlvmVersion, Module, TypeId};
use crate::{Result, bail};

/// About how many lines a piece has. Its text then stays in the processor's cache until it is written.
const LINES_PER_PIECE: usize = 2048;
const NODES_PER_FETCH: usize = 64;

/// A part of the text that is printed independently of the others.
enum Piece<'a> {
    Header,
    BlankLine,
    Structs(&'a [TypeId]),
    Comdats(&'a [ComdatId]),
    /// Variables, aliases or ifuncs.
    Globals(&'a [GlobalId]),
    /// Functions, and the numbers of the locations of each body in turn.
    Functions(&'a [GlobalId], Vec<u32>),
    /// Blocks of a long function, whose tables and numbers of locations all of its pieces share.
    Blocks(GlobalId, &'a Body, Arc<(BodyTables, Vec<u32>)>, Range<usize>),
    AttributeGroups(&'a [AttributeSetId]),
    NamedMetadata,
    /// Nodes, from this number on.
    Nodes(usize, &'a [Numbered]),
    /// Lines of the summary.
    Summary(&'a SummaryOutline<'a>, Range<usize>),
}

/// Prints a module whose bodies are loaded and that `version` can express.
pub fn print(module: &Module, version: LlvmVersion, out: &mut (dyn Write + Send)) -> Result<()> {
    let mut globals: [Vec<GlobalId>; 4] = Default::default();
    for (id, global) in module.globals.iter() {
        if global.as_function().is_some_and(|function| matches!(function.body, FunctionBody::Deferred)) {
            bail!("cannot print {}, whose body has not been read", name('@', module.name_of(id)));
        }
        globals[section_of(&global.kind)].push(id);
    }
    let [variables, aliases, ifuncs, functions] = &globals;
    let (context, slots) = (Context::new(module, version), Slots::new(module));
    let (mut numberer, structs) = rayon::join(|| Numberer::new(module, &slots), || struct_order::find(module));
    let mut structs = context.structs.get_or_init(|| structs).clone();
    structs.sort_by_key(|&ty| context.struct_number(ty).is_none());
    let comdats = used_comdats(module, functions.iter().chain(variables));
    let new_worker = || {
        let (mut printer, mut tables) = (Printer::with_memory(&context, &slots), BodyTables::default());
        move |piece: Piece<'_>, buffer: &mut Vec<u8>| {
            printer.print_into(buffer, |printer| printer.piece(piece, &mut tables))
        }
    };

    let pieces = std::iter::once(Piece::Header)
        .chain(section(&structs, Piece::Structs))
        .chain(comdats.chunks(LINES_PER_PIECE).map(Piece::Comdats))
        .chain([variables, aliases, ifuncs].into_iter().flat_map(|globals| section(globals, Piece::Globals)))
        .chain(function_pieces(module, functions, &mut numberer));
    write_in_order(pieces, new_worker, out)?;

    let summary = module.summary.as_ref().map(|summary| SummaryOutline::new(module, summary));
    let mut starts = (0..).step_by(LINES_PER_PIECE);
    let pieces = section(&numberer.groups, Piece::AttributeGroups)
        .chain([Piece::NamedMetadata])
        .chain(section(&numberer.metadata, |nodes| Piece::Nodes(starts.next().unwrap_or_default(), nodes)))
        .chain(summary.iter().flat_map(summary_pieces));
    Ok(write_in_order(pieces, new_worker, out)?)
}

/// A line for each of `items`, after a blank one if there are any.
fn section<'a, T>(items: &'a [T], piece: impl FnMut(&'a [T]) -> Piece<'a>) -> impl Iterator<Item = Piece<'a>> {
    (!items.is_empty()).then_some(Piece::BlankLine).into_iter().chain(items.chunks(LINES_PER_PIECE).map(piece))
}

fn summary_pieces<'a>(outline: &'a SummaryOutline<'a>) -> impl Iterator<Item = Piece<'a>> {
    let count = outline.line_count();
    let piece = move |start| Piece::Summary(outline, start..count.min(start + LINES_PER_PIECE));
    std::iter::once(Piece::BlankLine).chain((0..count).step_by(LINES_PER_PIECE).map(piece))
}

/// Cuts `functions` into pieces, and numbers what each uses as it is handed out.
fn function_pieces<'a>(
    module: &'a Module,
    mut functions: &'a [GlobalId],
    numberer: &mut Numberer<'_>,
) -> impl Iterator<Item = Piece<'a>> {
    let long_body =
        |id: GlobalId| module.globals[id].body().filter(|body| body.instructions.len() > 8 * LINES_PER_PIECE);
    let next_pieces = move || {
        let (mut lines, mut location_slots, &first) = (0, Vec::new(), functions.first()?);
        if let Some(body) = long_body(first) {
            functions = &functions[1..];
            numberer.add_function(first, &mut location_slots);
            return Some(block_pieces(module, first, body, location_slots));
        }
        let run = take_while(&mut functions, |&id| {
            let has_room = lines < LINES_PER_PIECE && long_body(id).is_none();
            if has_room {
                lines += 3 + module.globals[id].body().map_or(0, |body| body.instructions.len());
                numberer.add_function(id, &mut location_slots);
            }
            has_room
        });
        Some(vec![Piece::Functions(run, location_slots)])
    };
    std::iter::from_fn(next_pieces).flatten()
}

fn block_pieces<'a>(module: &Module, id: GlobalId, body: &'a Body, location_slots: Vec<u32>) -> Vec<Piece<'a>> {
    let mut tables = BodyTables::default();
    tables.scope(module, body, &[]);
    let (shared, mut start) = (Arc::new((tables, location_slots)), 0);
    let runs = body.block_ends.chunk_by(|&a, &b| a as usize / LINES_PER_PIECE == b as usize / LINES_PER_PIECE);
    let piece = |run: &[u32]| {
        start += run.len();
        Piece::Blocks(id, body, shared.clone(), start - run.len()..start)
    };
    runs.map(piece).collect()
}

/// The comdats of `globals`, in the order of their first use.
fn used_comdats<'a>(module: &Module, globals: impl Iterator<Item = &'a GlobalId>) -> Vec<ComdatId> {
    let mut is_listed = vec![false; module.comdats.len()];
    let comdats = globals.filter_map(|&id| module.globals[id].comdat);
    comdats.filter(|comdat| !std::mem::replace(&mut is_listed[comdat.index()], true)).collect()
}

impl Printer<'_> {
    fn piece(&mut self, piece: Piece<'_>, tables: &mut BodyTables) {
        let module = self.module;
        match piece {
            Piece::Header => self.module_header(),
            Piece::BlankLine => _ = self.text("\n"),
            Piece::Structs(structs) => self.lines(structs.iter().copied(), Self::struct_definition),
            Piece::Comdats(comdats) => self.lines(comdats, |this, &id| this.text("\n").comdat_definition(id)),
            Piece::Globals(globals) => self.lines(globals.iter().copied(), Self::global_definition),
            Piece::Functions(functions, location_slots) => {
                let mut location_slots = &location_slots[..];
                for &id in functions {
                    let scope = module.globals[id].body().map(|body| {
                        let own = location_slots.split_off(..body.locations.len()).unwrap_or_default();
                        tables.scope(module, body, own)
                    });
                    self.text("\n").function(id, scope.as_ref());
                }
            }
            Piece::Blocks(id, body, shared, blocks) => {
                let scope = shared.0.filled_scope(body, &shared.1);
                if blocks.start == 0 {
                    self.text("\n").function_start(id, Some(&scope));
                }
                self.blocks(&scope, blocks);
            }
            Piece::AttributeGroups(sets) => self.lines(sets.iter().copied(), Self::group_definition),
            Piece::NamedMetadata => {
                self.text_if(!module.named_metadata.is_empty(), "\n")
                    .lines(&module.named_metadata, Self::named_metadata);
            }
            Piece::Summary(outline, lines) => outline.print(lines, &mut self.out),
            Piece::Nodes(first, nodes) => {
                for (nodes, first) in nodes.chunks(NODES_PER_FETCH).zip((first as u32..).step_by(NODES_PER_FETCH)) {
                    prefetch(module, nodes);
                    self.lines(nodes.iter().zip(first..), |this, (&node, slot)| this.node_definition(slot, node));
                }
            }
        }
    }

    fn lines<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T) -> &mut Self) {
        for item in items {
            print(self, item).text("\n");
        }
    }
}

/// Brings nodes and their strings into the cache together, which printing would wait for one by one.
fn prefetch(module: &Module, nodes: &[Numbered]) {
    let ids = nodes.iter().filter_map(|numbered| if let Numbered::Node(id) = *numbered { Some(id) } else { None });
    ids.clone().for_each(|id| module.nodes.prefetch(id.into()));
    let operands = ids.flat_map(|id| module.nodes.get(id).operands());
    operands.filter_map(|operand| operand.as_string()).for_each(|id| module.strings.prefetch(id));
}

/// Takes the leading items that pass `test` off `items`.
#[inline(always)]
fn take_while<'a, T>(items: &mut &'a [T], mut test: impl FnMut(&T) -> bool) -> &'a [T] {
    let (taken, rest) = items.split_at(items.iter().take_while(|item| test(item)).count());
    *items = rest;
    taken
}

#[inline]
fn in_printed_order(module: &Module, attachments: impl Iterator<Item = Attachment>) -> SmallVec<[Attachment; 8]> {
    let mut sorted: SmallVec<_> = attachments.collect();
    sorted.sort_by_key(|attachment: &Attachment| module.attachment_rank(attachment.kind));
    sorted
}
