//! Functions: the header, the blocks, the debug records, and values as operands.

use std::ops::Range;

use super::locals::{Locals, Predecessors};
use super::printer::Printer;
use super::take_while;
use crate::intrinsics::Intrinsic;
use crate::ir::{
    AttributeIndex, BlockId, Body, DebugRecord, DebugRecordKind, Function, Global, GlobalId, InstructionId,
    MetadataOperand, Module, UnnamedAddr, Value, ValueKind,
};
use crate::version::Feature;

/// The column in which the comment after a label starts.
const COMMENT_COLUMN: usize = 50;

/// The tables that printing a body needs. They are reused from function to function.
#[derive(Default)]
pub(super) struct BodyTables {
    locals: Locals,
    predecessors: Predecessors,
}

impl BodyTables {
    /// Fills the tables for `body`, whose locations have the numbers `location_slots`.
    pub fn scope<'a>(&'a mut self, module: &Module, body: &'a Body, location_slots: &'a [u32]) -> Scope<'a> {
        self.locals.reset(module, body);
        self.predecessors.reset(body);
        self.filled_scope(body, location_slots)
    }

    /// The scope of the body that the tables were last filled for.
    pub fn filled_scope<'a>(&'a self, body: &'a Body, location_slots: &'a [u32]) -> Scope<'a> {
        Scope { body, locals: &self.locals, predecessors: &self.predecessors, location_slots }
    }
}

/// The body that is being printed.
pub(super) struct Scope<'a> {
    pub body: &'a Body,
    pub locals: &'a Locals,
    pub predecessors: &'a Predecessors,
    /// The number of each of the body's locations.
    pub location_slots: &'a [u32],
}

impl Printer<'_> {
    /// A declaration or a definition, with the comments before it. `scope` is that of its body.
    pub fn function(&mut self, id: GlobalId, scope: Option<&Scope<'_>>) {
        self.function_start(id, scope);
        scope.into_iter().for_each(|scope| self.blocks(scope, 0..scope.body.block_ends.len()));
    }

    /// All that comes before the first block.
    pub fn function_start(&mut self, id: GlobalId, scope: Option<&Scope<'_>>) {
        let global = &self.module.globals[id];
        let Some(function) = global.as_function() else { return };
        self.function_comments(global, function);
        let attachments = global.attachments.iter().copied();
        let Some(scope) = scope else {
            self.text("declare").attachments(" ", attachments).function_header(id, function, None).text("\n");
            return;
        };
        self.text("define").function_header(id, function, Some(scope)).attachments(" ", attachments).text(" {");
    }

    fn function_comments(&mut self, global: &Global, function: &Function) {
        let attributes = &self.module.attributes;
        let set = attributes.get(attributes.set_at(function.attributes, AttributeIndex::Function));
        let with_keywords = &set[..set.partition_point(|attribute| attribute.kind().is_some())];
        if !with_keywords.is_empty() {
            self.text("; Function Attrs:");
            for &attribute in with_keywords {
                self.text(" ").attribute(attribute);
            }
            self.text("\n");
        }
        let name = &self.module.strings[global.name];
        self.text_if(name.starts_with(b"llvm.") && Intrinsic::find(name).is_none(), "; Unknown intrinsic\n");
    }

    /// All from the space before the linkage up to the personality.
    pub fn function_header(&mut self, id: GlobalId, function: &Function, scope: Option<&Scope<'_>>) -> &mut Self {
        let (module, global) = (self.module, &self.module.globals[id]);
        let set_at = |index| module.attributes.set_at(function.attributes, index);
        let (result, parameters, vararg) =
            module.types.signature(global.value_type).unwrap_or((global.value_type, &[], false));
        self.text(" ").linkage(global).out.0.pop();
        self.calling_convention(function.calling_convention).attribute_set(set_at(AttributeIndex::Result));
        self.text(" ").ty(result).text(" ").global_name(id).text("(");
        self.list(parameters.iter().enumerate(), |this, (index, &ty)| {
            this.ty(ty).attribute_set(set_at(AttributeIndex::Parameter(index)));
            let argument = Value::argument(index);
            match scope.filter(|scope| this.has(Feature::NumberedArguments) || !scope.locals.is_numbered(argument)) {
                Some(scope) => this.text(" ").operand(scope, argument),
                None => this,
            }
        });
        self.ellipsis(vararg, parameters.len()).text(")");
        self.text_if(global.unnamed_addr != UnnamedAddr::None, " ").text(global.unnamed_addr.keyword());
        self.code_address_space(global.ty).group_reference(set_at(AttributeIndex::Function));
        self.optional_string(" section ", global.section).optional_string(" partition ", global.partition);
        self.comdat_and_alignment(" ", global).optional_string(" gc ", function.gc);
        let constants =
            [(" prefix ", function.prefix), (" prologue ", function.prologue), (" personality ", function.personality)];
        for (lead, constant) in constants {
            if let Some(constant) = constant {
                self.text(lead).typed_constant(constant);
            }
        }
        self
    }

    /// A run of blocks, and after the last block the closing brace.
    pub fn blocks(&mut self, scope: &Scope<'_>, blocks: Range<usize>) {
        let body = scope.body;
        let first = blocks.start.checked_sub(1).map_or(0, |previous| body.block_ends[previous] as usize);
        let mut attachments = &body.attachments[body.attachments.partition_point(|(owner, _)| owner.index() < first)..];
        let mut records =
            &body.debug_records[body.debug_records.partition_point(|record| record.before.index() < first)..];
        for block in blocks.clone().map(BlockId::new) {
            self.label(scope, block).text("\n");
            for index in body.block_range(block) {
                for record in take_while(&mut records, |record| record.before.index() == index) {
                    self.text("    ").debug_record(scope, record).text("\n");
                }
                let own = take_while(&mut attachments, |(owner, _)| owner.index() == index);
                self.text("  ").instruction(scope, InstructionId::new(index), own).text("\n");
            }
        }
        self.text_if(blocks.end == body.block_ends.len(), "}\n");
    }

    fn label(&mut self, scope: &Scope<'_>, block: BlockId) -> &mut Self {
        let (label, is_entry) = (scope.locals.label(block), block.index() == 0);
        let is_numbered = scope.locals.is_numbered(block.into());
        let lead = if is_numbered && !self.has(Feature::NumberedLabels) { "; <label>:" } else { "" };
        if !(is_entry && is_numbered) {
            self.out.text("\n").text(lead).bytes(label).text(":");
        }
        if is_entry {
            return self;
        }
        self.out.prefix(&[b' '; COMMENT_COLUMN], COMMENT_COLUMN.saturating_sub(lead.len() + label.len() + 1).max(1));
        match scope.predecessors.of(block) {
            [] => self.text("; No predecessors!"),
            blocks => self.text("; preds = ").list(blocks, |this, &block| this.operand(scope, block.into())),
        }
    }

    pub fn debug_record(&mut self, scope: &Scope<'_>, record: &DebugRecord) -> &mut Self {
        self.text("#").text(record.kind.keyword()).text("(");
        if record.kind == DebugRecordKind::Label {
            self.metadata(record.variable);
        } else {
            self.record_value(scope, record.value).text(", ").metadata(record.variable);
            self.text(", ").metadata(record.expression);
        }
        if record.kind == DebugRecordKind::Assign {
            self.text(", ").metadata(record.assign_id).text(", ").record_value(scope, record.address);
            self.text(", ").metadata(record.address_expression);
        }
        self.text(", ").metadata(record.location).text(")")
    }

    fn record_value(&mut self, scope: &Scope<'_>, value: Option<Value>) -> &mut Self {
        match value {
            None => self.text("(null)"),
            Some(value) if matches!(value.kind(), ValueKind::Metadata(_)) => self.operand(scope, value),
            Some(value) => self.typed_operand(scope, value),
        }
    }

    pub fn typed_operand(&mut self, scope: &Scope<'_>, value: Value) -> &mut Self {
        self.ty(scope.body.type_of(self.module, value)).text(" ").operand(scope, value)
    }

    #[inline]
    pub fn operand(&mut self, scope: &Scope<'_>, value: Value) -> &mut Self {
        match value.kind() {
            ValueKind::Global(_) | ValueKind::Constant(_) => self.constant(value),
            ValueKind::Metadata(index) => self.metadata_operand(scope, scope.body.metadata_operands[index as usize]),
            _ => {
                scope.locals.copy(value, &mut self.out);
                self
            }
        }
    }

    fn metadata_operand(&mut self, scope: &Scope<'_>, operand: MetadataOperand) -> &mut Self {
        match operand {
            MetadataOperand::Metadata(metadata) => self.metadata(metadata),
            MetadataOperand::Local(value) => self.typed_operand(scope, value),
            MetadataOperand::ArgList(values) => {
                self.text("!DIArgList(").typed_operands(scope, &scope.body.operand_pool[values.range()]).text(")")
            }
        }
    }

    #[inline]
    pub fn typed_operands(&mut self, scope: &Scope<'_>, values: &[Value]) -> &mut Self {
        self.list(values, |this, &value| this.typed_operand(scope, value))
    }
}
