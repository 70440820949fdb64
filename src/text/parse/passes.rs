//! The passes over a text, each of which parses one kind of entity, and needs only those before it.

use hashbrown::hash_map::Entry;
use rayon::prelude::*;

use super::findings::{Failure, Findings, Parsed};
use super::lexer::Token;
use super::outline::{Entity, Outline};
use super::parser::Parser;
use super::symbols::{Name, NodeNumbers, Symbols};
use super::types::opaque_struct;
use crate::ir::metadata::NamedMetadata;
use crate::ir::{ComdatId, GlobalId, MAX_NESTING, Module, StringId, TypeId};

/// How many entities one parser takes at least, to pay for filling its caches, and at most, to share the work evenly.
const ENTITIES_PER_TASK: std::ops::Range<usize> = 32..1024;

pub(super) struct Passes<'a> {
    pub outline: &'a Outline,
    pub module: Module,
    pub symbols: Symbols<'a>,
}

impl<'a> Passes<'a> {
    /// Fills the module. What is wrong with the text is left in the findings.
    pub fn run(&mut self) {
        self.headers();
        if !self.types() {
            return;
        }
        self.comdats();
        self.global_heads();
        self.attribute_groups();
        let numbers = &self.outline.node_numbers;
        self.symbols.nodes = NodeNumbers::new(self.module.nodes.reserve(numbers.len()), numbers);
        self.contents();
        if self.declare_undefined_globals() {
            self.contents();
        }
        if self.symbols.allow_incomplete_ir {
            self.drop_unknown_references();
        }
        self.use_list_orders();
        if self.findings().failure.is_none() {
            self.upgrade_debug_info();
        }
        super::summary::parse_summary(self);
        let mut kinds: Vec<_> = self.findings().attachment_kinds.drain().collect();
        kinds.sort_unstable_by_key(|&(_, first_use)| first_use);
        self.module.custom_attachment_kinds = kinds.into_iter().map(|(name, _)| name).collect();
    }

    pub fn findings(&mut self) -> &mut Findings {
        self.symbols.findings.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn parser(&self) -> Parser<'a, '_> {
        Parser::new(&self.module, &self.symbols)
    }

    /// Runs `visit` on each entity, in parallel.
    fn visit<T: Send>(&self, entities: &[Entity], visit: impl Fn(&mut Parser<'a, '_>, &Entity) -> T + Sync) -> Vec<T> {
        let entities = entities.par_iter().with_min_len(ENTITIES_PER_TASK.start).with_max_len(ENTITIES_PER_TASK.end);
        entities.map_init(|| self.parser(), &visit).collect()
    }

    /// Parses each entity by `rule`, in parallel. One that fails gives nothing.
    pub fn parse<T: Send>(
        &self,
        entities: &[Entity],
        rule: impl Fn(&mut Parser<'a, '_>) -> Parsed<T> + Sync,
    ) -> Vec<Option<T>> {
        self.visit(entities, |parser, entity| parser.entity(entity, &rule))
    }

    #[cold]
    pub fn fail_at(&mut self, offset: usize, complaint: &str) {
        let message = format!("{} {complaint}", self.parser().spelling(offset));
        self.findings().fail(Failure::new(offset, message));
    }

    fn headers(&mut self) {
        for header in self.parse(&self.outline.headers, |parser| parser.header()).into_iter().flatten() {
            header.apply(&mut self.module, &mut self.symbols.layout);
        }
    }

    /// Structs may refer to each other in any order. Another name for a type has to come before its uses in others.
    ///
    /// It tells whether the types are safe to recurse over.
    fn types(&mut self) -> bool {
        let (mut structs, mut aliases): (Vec<(&Entity, TypeId, StringId)>, _) = (Vec::new(), Vec::new());
        let heads = self.visit(&self.outline.types, |parser, entity| {
            parser.seek(entity.start);
            (Name::of(&parser.token), parser.type_definition_head().unwrap_or(false))
        });
        for (entity, (name, is_struct)) in self.outline.types.iter().zip(heads) {
            if is_struct {
                let text = self.module.strings.intern(name.text());
                let id = self.module.types.add(opaque_struct(text), &[]);
                structs.push((entity, id, text));
                self.define_type(entity, name, id);
            } else {
                aliases.push((entity, name));
            }
        }
        for (entity, name) in aliases {
            let alias = self.parser().entity(entity, |parser| parser.type_definition_head().and_then(|_| parser.ty()));
            self.define_type(entity, name, alias.unwrap_or(TypeId::I8));
        }
        let mut parser = self.parser();
        for &(entity, id, name) in &structs {
            parser.entity(entity, |parser| {
                parser.type_definition_head().and_then(|_| parser.struct_definition(id, name))
            });
        }
        let complaint = match self.module.types.settle_depths() {
            Err(cyclic) => {
                structs.iter().find(|(_, id, _)| cyclic.contains(id)).zip(Some("contains itself".to_owned()))
            }
            Ok(()) => structs
                .iter()
                .find(|&&(_, id, _)| self.module.types.depth(id) > MAX_NESTING)
                .zip(Some(format!("is nested too deeply: the limit is {MAX_NESTING} levels"))),
        };
        complaint.map(|((entity, ..), complaint)| self.fail_at(entity.start, &complaint)).is_none()
    }

    fn define_type(&mut self, entity: &Entity, name: Name<'a>, id: TypeId) {
        if self.symbols.types.try_insert(name, id).is_err() {
            self.fail_at(entity.start, "is already defined");
        }
    }

    fn comdats(&mut self) {
        let comdats = self.parse(&self.outline.comdats, |parser| parser.comdat_definition());
        self.symbols.comdats.reserve(comdats.len());
        for (entity, parsed) in self.outline.comdats.iter().zip(comdats) {
            let Some((name, comdat)) = parsed else { continue };
            if self.symbols.comdats.try_insert(name, ComdatId::new(self.module.comdats.len())).is_err() {
                self.fail_at(entity.start, "is already defined");
            }
            self.module.comdats.push(comdat);
        }
    }

    /// Gives each global its id, which is its position in the text.
    fn global_heads(&mut self) {
        let entities = &self.outline.globals;
        let heads = self.visit(entities, |parser, entity| parser.global_head(entity));
        self.symbols.globals.reserve(entities.len());
        self.symbols.global_entities = entities;
        self.symbols.labels.resize_with(entities.len(), Default::default);
        let mut next_number = 0u32;
        for (entity, (mut name, global)) in entities.iter().zip(heads) {
            let id: GlobalId = self.module.globals.push(global);
            match name {
                // A function with no name is reported when it is parsed.
                _ if self.symbols.source[entity.name] != b'@' => continue,
                Name::Number(number) if number < next_number => {
                    self.fail_at(
                        entity.name,
                        &format!("has to be numbered {next_number} or greater, since numbers rise"),
                    );
                }
                Name::Text(ref text) if text.is_empty() => name = Name::Number(next_number),
                _ => {}
            }
            if let Name::Number(number) = name {
                next_number = number.saturating_add(1);
            }
            if self.symbols.globals.try_insert(name, id).is_err() {
                self.fail_at(entity.name, "is already defined");
            }
        }
    }

    /// A group that is defined again gains the new attributes.
    fn attribute_groups(&mut self) {
        let groups = self.parse(&self.outline.attribute_groups, |parser| parser.attribute_group_definition());
        let mut merged = hashbrown::HashMap::<u32, Vec<_>>::new();
        let (attributes, strings) = (&self.module.attributes, &self.module.strings);
        for (number, set) in groups.into_iter().flatten() {
            merged.entry(number).or_default().extend_from_slice(attributes.get(set));
        }
        let sets = merged.into_iter().map(|(number, mut group)| (number, attributes.add_set(strings, &mut group)));
        self.symbols.attribute_groups = sets.collect();
    }

    /// All that can refer to globals. Nodes come first, since an instruction holds its location by value.
    fn contents(&mut self) {
        let outline = self.outline;
        outline.nodes.par_iter().with_max_len(4).for_each_init(
            || self.parser(),
            |parser, (run, position)| {
                parser.entity(run, |parser| parser.node_definitions(*position, run.end));
            },
        );
        let globals = self.parse(&outline.globals, |parser| parser.global_definition());
        self.module.globals.by_id_mut().par_iter_mut().zip(globals).for_each(|(head, global)| {
            if let Some(global) = global {
                *head = global;
            }
        });

        let mut lists: Vec<NamedMetadata> = Vec::new();
        let mut positions = hashbrown::HashMap::<_, usize>::new();
        for named in self.parse(&outline.named_metadata, |parser| parser.named_metadata()).into_iter().flatten() {
            match positions.entry(named.name) {
                Entry::Occupied(position) => lists[*position.get()].operands.extend(named.operands),
                Entry::Vacant(position) => {
                    position.insert(lists.len());
                    lists.push(named);
                }
            }
        }
        self.module.named_metadata = lists;
    }

    /// The module, or the first thing that is wrong with it.
    pub fn finish(mut self) -> Result<Module, Failure> {
        let findings = std::mem::take(self.findings());
        if let Some(failure) = findings.failure {
            return Err(failure);
        }
        let undefined = findings.undefined_globals.iter().map(|undefined| undefined.offset).chain(findings.undefined);
        let Some(offset) = undefined.min() else { return Ok(self.module) };
        Err(Failure::new(
            offset,
            match Token::at(self.symbols.source, offset).word() {
                b"comdat" => "the comdat of this name is not defined".to_owned(),
                _ => format!("{} is not defined", self.parser().spelling(offset)),
            },
        ))
    }
}
