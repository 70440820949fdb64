//! Single things as assembly spells them, for messages. The text is safe to show on a terminal.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::buffer::Buffer;
use super::function::{BodyTables, Scope};
use super::printer::{Context, Printer};
use super::slots::{Numberer, Slots};
use crate::Escaped;
use crate::ir::metadata::{Metadata, NodeKind};
use crate::ir::{Attribute, Body, DebugRecord, GlobalId, InstructionId, LlvmVersion, Module, TypeId, Value};

/// Longer descriptions are cut off.
const MAX_LEN: usize = 2000;

/// `name` after its sigil (`@`, `%` or `$`), in quotes if it needs them.
pub fn name(sigil: char, name: &[u8]) -> String {
    format!("{sigil}{}", Escaped(&Buffer::default().name(name).0))
}

/// Describes parts of a module, which may be incomplete or invalid.
///
/// It costs nothing to make. The first description that needs a number such as `!7` numbers the whole module as
/// [`print`](super::print) would, so keep one for many messages. Threads may share it.
pub struct Describer<'a> {
    context: Context<'a>,
    numbers: OnceLock<Numbers>,
}

struct Numbers {
    slots: Slots,
    location_slots: HashMap<GlobalId, Vec<u32>>,
}

impl<'a> Describer<'a> {
    /// A describer for parts of `module`.
    pub fn new(module: &'a Module) -> Self {
        Describer { context: Context::new(module, LlvmVersion::CURRENT), numbers: OnceLock::new() }
    }

    /// A describer that numbers nothing, and spells metadata and attributes where they are used. That is no assembly.
    pub(crate) fn self_contained(module: &'a Module) -> Self {
        let mut context = Context::new(module, LlvmVersion::CURRENT);
        context.is_self_contained = true;
        Describer { context, numbers: Numbers { slots: Slots::default(), location_slots: HashMap::new() }.into() }
    }

    /// All lines of a global, with its body.
    pub(crate) fn definition(&self, id: GlobalId) -> String {
        let (module, mut tables) = (self.context.module, BodyTables::default());
        let mut printer = Printer::new(&self.context, &self.numbers().slots);
        match module.globals[id].as_function() {
            Some(_) => {
                printer.function(id, module.globals[id].body().map(|body| tables.scope(module, body, &[])).as_ref())
            }
            None => _ = printer.global_definition(id),
        }
        let lines =
            printer.out.0.split(|&byte| byte == b'\n').filter(|line| !line.is_empty() && !line.starts_with(b";"));
        lines.map(|line| format!("{}\n", Escaped(line))).collect()
    }

    /// `[4 x i32]`
    pub fn ty(&self, ty: TypeId) -> String {
        self.line(&Slots::default(), |printer| printer.ty(ty))
    }

    /// A constant or a global without its type: `@f`, `7`.
    pub fn value(&self, value: impl Into<Value>) -> String {
        self.line(&Slots::default(), |printer| printer.constant(value.into()))
    }

    /// A constant or a global after its type: `ptr @f`, `i32 7`.
    pub fn typed_value(&self, value: impl Into<Value>) -> String {
        self.line(&Slots::default(), |printer| printer.typed_constant(value.into()))
    }

    /// `align 8`
    pub fn attribute(&self, attribute: Attribute) -> String {
        self.line(&Slots::default(), |printer| printer.attribute(attribute))
    }

    /// The line that defines a global. For a function it is the header, without the body.
    pub fn global(&self, id: GlobalId) -> String {
        let global = &self.context.module.globals[id];
        self.line(&self.numbers().slots, |printer| match global.as_function() {
            Some(function) => printer
                .text(if global.is_declaration() { "declare" } else { "define" })
                .function_header(id, function, None),
            None => printer.global_definition(id),
        })
    }

    /// Metadata as an operand: `!7`, `!"text"`, `i32 1`, `null`.
    pub fn metadata(&self, metadata: Metadata) -> String {
        let unnumbered = Slots::default();
        let slots = if metadata.as_node().is_some() { &self.numbers().slots } else { &unnumbered };
        self.line(slots, |printer| printer.metadata(metadata))
    }

    /// The line that defines a node, such as `!7 = !{i32 1, !8}`. Other metadata is as in [`Self::metadata`].
    pub fn node(&self, metadata: Metadata) -> String {
        let Some(node) = self.context.module.nodes.resolve(metadata).filter(|node| node.kind != NodeKind::Expression)
        else {
            return self.metadata(metadata);
        };
        let slots = &self.numbers().slots;
        let is_numbered = metadata.as_node().is_some_and(|id| slots.nodes.get(id.index()).is_some());
        self.line(slots, |printer| {
            if is_numbered {
                printer.metadata(metadata).text(" = ");
            }
            printer.node(node)
        })
    }

    /// A describer for what is in `body`, which is that of `function`. Making it takes a pass over the body.
    pub fn body<'b>(&'b self, function: GlobalId, body: &'b Body) -> BodyDescriber<'b> {
        let mut tables = BodyTables::default();
        tables.scope(self.context.module, body, &[]);
        BodyDescriber { describer: self, function, body, tables }
    }

    fn numbers(&self) -> &Numbers {
        self.numbers.get_or_init(|| {
            let module = self.context.module;
            let slots = Slots::new(module);
            let mut numberer = Numberer::new(module, &slots);
            let number = |(id, _, _)| {
                let mut location_slots = Vec::new();
                numberer.add_function(id, &mut location_slots);
                (id, location_slots)
            };
            let location_slots = module.globals.functions().map(number).collect();
            Numbers { slots, location_slots }
        })
    }

    fn line(
        &self,
        slots: &Slots,
        print: impl for<'p, 'c> FnOnce(&'p mut Printer<'c>) -> &'p mut Printer<'c>,
    ) -> String {
        let mut printer = Printer::new(&self.context, slots);
        let text = &print(&mut printer).out.0;
        let lines = text[..text.len().min(MAX_LEN)].split(|&byte| byte == b'\n');
        let lines: Vec<_> = lines.map(|line| Escaped(line.trim_ascii_start()).to_string()).collect();
        lines.join(" ") + if text.len() > MAX_LEN { "..." } else { "" }
    }
}

/// Describes parts of one function's body.
pub struct BodyDescriber<'a> {
    describer: &'a Describer<'a>,
    function: GlobalId,
    body: &'a Body,
    tables: BodyTables,
}

impl BodyDescriber<'_> {
    /// Any operand, a block too, without its type: `%x`, `%7`, `@f`.
    pub fn value(&self, value: impl Into<Value>) -> String {
        self.line(|printer, scope| printer.operand(scope, value.into()))
    }

    /// Any operand after its type: `i32 %x`.
    pub fn typed_value(&self, value: impl Into<Value>) -> String {
        self.line(|printer, scope| printer.typed_operand(scope, value.into()))
    }

    /// An instruction, on one line.
    pub fn instruction(&self, id: InstructionId) -> String {
        let attachments: Vec<_> = self.body.attachments_of(id).map(|attachment| (id, attachment)).collect();
        self.line(|printer, scope| printer.instruction(scope, id, &attachments))
    }

    /// `#dbg_value(...)`
    pub fn debug_record(&self, record: &DebugRecord) -> String {
        self.line(|printer, scope| printer.debug_record(scope, record))
    }

    fn line(&self, print: impl for<'p, 'c> FnOnce(&'p mut Printer<'c>, &Scope<'_>) -> &'p mut Printer<'c>) -> String {
        let numbers = self.describer.numbers();
        let location_slots = numbers.location_slots.get(&self.function).map_or(&[][..], Vec::as_slice);
        let scope = self.tables.filled_scope(self.body, location_slots);
        self.describer.line(&numbers.slots, |printer| print(printer, &scope))
    }
}
