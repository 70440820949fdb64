//! The problems found so far. They are spelled out only at the end, since that numbers the whole module.

use hashbrown::HashMap;

use super::context::Context;
use super::{Checked, Problems};
use crate::ir::metadata::Metadata;
use crate::ir::{GlobalId, InstructionId};
use crate::{Error, ErrorKind};

/// What a problem is about.
#[derive(Clone, Copy)]
pub(super) enum Site {
    Module,
    Global(GlobalId),
    Instruction(GlobalId, InstructionId),
    /// A debug record: the instruction that it stands before, and its position among the records of the body.
    Record(GlobalId, InstructionId, usize),
    Node(Metadata),
}

/// A use of a `DIAssignID`, which all have to be in one function.
pub(super) struct Assignment {
    pub id: Metadata,
    pub function: GlobalId,
    pub instruction: InstructionId,
    pub is_record: bool,
}

#[derive(Default)]
pub(super) struct Report {
    errors: Vec<(Site, Error)>,
    debug_info: Vec<(Site, Error)>,
    pub assignments: Vec<Assignment>,
}

impl Report {
    /// Notes a failed check that makes the module invalid.
    #[inline]
    pub fn error(&mut self, site: Site, checked: Checked) {
        if let Err(problem) = checked {
            self.errors.push((site, problem));
        }
    }

    /// Notes a failed check that dropping the debug info would cure.
    #[inline]
    pub fn debug_info(&mut self, site: Site, checked: Checked) {
        if let Err(problem) = checked {
            self.debug_info.push((site, problem));
        }
    }

    pub fn append(&mut self, mut later: Report) {
        self.errors.append(&mut later.errors);
        self.debug_info.append(&mut later.debug_info);
        self.assignments.append(&mut later.assignments);
    }

    /// Runs the checks of one body, which take several walks, and lists what they find from top to bottom.
    pub fn in_order_of_instructions(&mut self, check: impl FnOnce(&mut Report)) {
        let starts = [self.errors.len(), self.debug_info.len()];
        check(self);
        for (problems, start) in [&mut self.errors, &mut self.debug_info].into_iter().zip(starts) {
            problems[start..].sort_by_key(|(site, _)| match *site {
                Site::Record(_, before, _) => Some((before, false)),
                Site::Instruction(_, id) => Some((id, true)),
                _ => None,
            });
        }
    }

    /// Gives each problem its file, its function, and the line of assembly that it is about.
    pub fn explain(self, context: &Context<'_>) -> Problems {
        let (module, describer) = (context.module, &context.describer);
        let mut bodies = HashMap::new();
        let mut explain = |(site, problem): (Site, Error)| {
            let (function, line) = match site {
                Site::Module => return problem.of_kind(ErrorKind::Invalid).in_file(&module.name),
                Site::Node(node) => (None, describer.node(node)),
                Site::Global(id) => (None, describer.global(id)),
                Site::Instruction(function, id) | Site::Record(function, id, _) => {
                    let body = module.globals[function].body().expect("only bodies have instructions");
                    let lines = bodies.entry(function).or_insert_with(|| describer.body(function, body));
                    match site {
                        Site::Record(.., index) => (Some(function), lines.debug_record(&body.debug_records[index])),
                        _ => (Some(function), lines.instruction(id)),
                    }
                }
            };
            let error = Error::new(format!("{}\n  {line}", problem.message()))
                .of_kind(ErrorKind::Invalid)
                .in_file(&module.name);
            match function {
                Some(function) => error.context(format_args!("in {}", describer.value(function))),
                None => error,
            }
        };
        Problems {
            errors: self.errors.into_iter().map(&mut explain).collect(),
            debug_info: self.debug_info.into_iter().map(&mut explain).collect(),
        }
    }
}
