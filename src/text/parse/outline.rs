//! The first pass: where each top-level entity starts and what it is called.
//!
//! It follows tokens, and passes over everything in parentheses or braces. It reports no errors, since each entity is
//! then parsed in full, and has to end where the next one starts.

use rayon::prelude::*;

use super::lexer::{Kind, Token};
use super::search::group_end;

/// How much text one task scans, and so the longest run of metadata that one task parses.
const PART_SIZE: usize = 256 << 10;

/// A top-level entity, from its first token to the first token of the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entity {
    pub start: usize,
    pub end: usize,
    category: Category,
    /// The position of a global's name.
    pub name: usize,
    /// The position of what tells a global's address space: its `addrspace`, `alias` or `ifunc`.
    pub address_space: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Category {
    Header,
    Type,
    Comdat,
    Global,
    AttributeGroup,
    Nodes,
    NamedMetadata,
    UseListOrder,
    Summary,
}

/// The entities of a text by their kind, each kind in the order of the text.
#[derive(Default)]
pub(super) struct Outline {
    /// `target`, `source_filename`, `module asm`, and whatever stands before the first entity.
    pub headers: Vec<Entity>,
    pub types: Vec<Entity>,
    pub comdats: Vec<Entity>,
    pub globals: Vec<Entity>,
    pub attribute_groups: Vec<Entity>,
    /// Runs of numbered metadata, each with the position of its first node among all.
    pub nodes: Vec<(Entity, usize)>,
    /// The number of each node.
    pub node_numbers: Vec<u32>,
    pub named_metadata: Vec<Entity>,
    pub use_list_orders: Vec<Entity>,
    pub summary: Vec<Entity>,
}

/// What the scan of one part of the text found.
#[derive(Default)]
struct Part {
    /// Each entity, with the count of the nodes before it.
    entities: Vec<(Entity, usize)>,
    node_numbers: Vec<u32>,
    /// Whether the part ends within a string, a comment, brackets or the head of a global.
    is_cut: bool,
}

impl Outline {
    pub fn of(text: &[u8]) -> Self {
        // Lines only suggest where to split. A guess is right if the part before it is not cut.
        let mut starts = vec![0];
        starts.extend((PART_SIZE..text.len()).step_by(PART_SIZE).filter_map(|from| likely_entity(text, from)));
        let end_of = |index: usize| starts.get(index + 1).copied().unwrap_or(text.len());
        let mut parts: Vec<_> = (0..starts.len())
            .into_par_iter()
            .with_max_len(4)
            .map(|index| Part::scan(&text[..end_of(index)], starts[index]))
            .collect();
        if let Some(cut) = parts[..starts.len() - 1].iter().position(|part| part.is_cut) {
            parts.truncate(cut);
            parts.push(Part::scan(text, starts[cut]));
        }

        let mut outline = Outline::default();
        let mut open = (Entity::new(Token::at(text, 0).start, Category::Header), 0);
        for part in parts {
            for (entity, nodes_before) in part.entities {
                outline.add(Entity { end: entity.start, ..open.0 }, open.1);
                open = (entity, outline.node_numbers.len() + nodes_before);
            }
            outline.node_numbers.extend(part.node_numbers);
        }
        outline.add(Entity { end: text.len(), ..open.0 }, open.1);
        outline
    }

    fn add(&mut self, entity: Entity, nodes_before: usize) {
        match entity.category {
            _ if entity.start == entity.end => {}
            Category::Header => self.headers.push(entity),
            Category::Type => self.types.push(entity),
            Category::Comdat => self.comdats.push(entity),
            Category::Global => self.globals.push(entity),
            Category::AttributeGroup => self.attribute_groups.push(entity),
            Category::Nodes => self.nodes.push((entity, nodes_before)),
            Category::NamedMetadata => self.named_metadata.push(entity),
            Category::UseListOrder => self.use_list_orders.push(entity),
            Category::Summary => self.summary.push(entity),
        }
    }
}

impl Entity {
    fn new(start: usize, category: Category) -> Self {
        Entity { start, end: start, category, name: start, address_space: None }
    }
}

/// The first line of the part at `from` that starts as an entity does.
fn likely_entity(text: &[u8], from: usize) -> Option<usize> {
    let window = &text[from..text.len().min(from + PART_SIZE)];
    memchr::memchr_iter(b'\n', window).map(|newline| from + newline + 1).find(|&line| {
        let line = &text[line..];
        matches!(line, [b'!' | b'^', b'0'..=b'9', ..] | [b'@', ..])
            || line.starts_with(b"define ")
            || line.starts_with(b"declare ")
    })
}

/// What the scan still looks for in the head of a global.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Nothing,
    FunctionName,
    /// The address space after the parameters.
    FunctionSpace,
    VariableSpace,
}

impl Part {
    /// Scans from `start` to the end of `text`.
    fn scan(text: &[u8], start: usize) -> Part {
        let mut part = Part::default();
        let mut wanted = Wanted::Nothing;
        let mut token = Token::at(text, start);
        while token.kind != Kind::End {
            let current = token;
            let group = match current.kind {
                Kind::OpenParen => group_end::<b'(', b')'>(text, current.end),
                Kind::OpenBrace => group_end::<b'{', b'}'>(text, current.end),
                Kind::Invalid if current.end == text.len() => None,
                _ => Some(current.end),
            };
            part.is_cut = group.is_none();
            token.end = group.unwrap_or(text.len());
            token.advance(text);
            let category = match (current.kind, token.kind) {
                (Kind::MetadataNumber, Kind::Equals) => Category::Nodes,
                (Kind::MetadataName, Kind::Equals) => Category::NamedMetadata,
                (Kind::Local | Kind::LocalNumber, Kind::Equals) => Category::Type,
                (Kind::Global | Kind::GlobalNumber, Kind::Equals) => Category::Global,
                (Kind::Comdat, Kind::Equals) => Category::Comdat,
                (Kind::Summary, Kind::Equals) => Category::Summary,
                _ => match current.word() {
                    b"define" | b"declare" => Category::Global,
                    b"attributes" => Category::AttributeGroup,
                    b"module" | b"source_filename" | b"deplibs" => Category::Header,
                    b"target" if token.kind != Kind::OpenParen => Category::Header,
                    b"uselistorder" | b"uselistorder_bb" => Category::UseListOrder,
                    _ => {
                        if let Some((entity, _)) = part.entities.last_mut().filter(|_| wanted != Wanted::Nothing) {
                            wanted = wanted.after(&current, entity);
                        }
                        continue;
                    }
                },
            };
            wanted = match category {
                Category::Global if current.kind == Kind::Word => Wanted::FunctionName,
                Category::Global => Wanted::VariableSpace,
                _ => Wanted::Nothing,
            };
            if category != Category::Nodes || part.entities.last().is_none_or(|(last, _)| last.category != category) {
                part.entities.push((Entity::new(current.start, category), part.node_numbers.len()));
            }
            if category == Category::Nodes {
                part.node_numbers.push(current.number as u32);
            }
        }
        part.is_cut |= matches!(wanted, Wanted::FunctionName | Wanted::VariableSpace);
        part
    }
}

impl Wanted {
    /// Notes in `entity` what `token` tells about it.
    fn after(self, token: &Token<'_>, entity: &mut Entity) -> Wanted {
        match (self, token.kind, token.word()) {
            (Wanted::FunctionName, Kind::Global | Kind::GlobalNumber, _) => {
                entity.name = token.start;
                Wanted::FunctionSpace
            }
            (Wanted::FunctionSpace | Wanted::VariableSpace, _, b"addrspace" | b"alias" | b"ifunc") => {
                entity.address_space = Some(token.start);
                Wanted::Nothing
            }
            (Wanted::FunctionSpace, Kind::OpenParen, _) => self,
            (Wanted::FunctionSpace, _, b"unnamed_addr" | b"local_unnamed_addr") => self,
            (Wanted::FunctionSpace, ..) | (Wanted::VariableSpace, _, b"global" | b"constant") => Wanted::Nothing,
            _ => self,
        }
    }
}
