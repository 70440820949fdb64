//! Views of functions and of what is in them.

use std::fmt;

use super::{Global, Type};
use crate::ir::metadata::schema::{file, subprogram};
use crate::ir::metadata::{FixedKind, Location, Metadata};
use crate::ir::{self, AttributeIndex, BlockId, Body, Op, Value, ValueKind};
use crate::text::print::Describer;
use crate::{Escaped, input};

/// A function, defined or declared.
#[derive(Clone, Copy)]
pub struct Function<'m> {
    pub(super) global: Global<'m>,
    pub(super) function: &'m ir::Function,
}

impl<'m> Function<'m> {
    /// Its name, linkage and all else that other globals have too.
    pub fn global(self) -> Global<'m> {
        self.global
    }

    /// The types of its parameters.
    pub fn parameters(self) -> impl ExactSizeIterator<Item = Type<'m>> {
        self.global.value_type().parts().skip(1)
    }

    /// The number of its calling convention, as in `cc 10`. That of C is zero.
    pub fn calling_convention(self) -> u16 {
        self.function.calling_convention.0
    }

    /// Whether it defines a kernel of CUDA, HIP or OpenCL, or a target region of OpenMP.
    pub fn is_kernel(self) -> bool {
        input::is_kernel(self.global.module, self.global.id)
    }

    /// The attributes of the function itself.
    pub fn attributes(self) -> impl Iterator<Item = Attribute<'m>> {
        self.attributes_at(AttributeIndex::Function)
    }

    /// The attributes of the parameter with this position.
    pub fn parameter_attributes(self, position: usize) -> impl Iterator<Item = Attribute<'m>> {
        self.attributes_at(AttributeIndex::Parameter(position))
    }

    fn attributes_at(self, index: AttributeIndex) -> impl Iterator<Item = Attribute<'m>> {
        let module = self.global.module;
        let set = module.attributes.get(module.attributes.set_at(self.function.attributes, index));
        set.iter().map(move |&attribute| Attribute { module, attribute })
    }

    /// Where the source defines it, if it has debug info. The column is zero.
    pub fn location(self) -> Option<SourceLocation<'m>> {
        let (module, scope) = (self.global.module, self.global.ir().attachment(FixedKind::Dbg)?);
        let line = module.nodes.resolve(scope)?.integer(subprogram::LINE) as u32;
        Some(SourceLocation { module, location: Location { line, scope, ..Location::default() } })
    }

    /// Its blocks, the entry first. A declaration has none.
    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        let (module, body) = (self.global.module, self.global.ir().body());
        body.into_iter().flat_map(move |body| body.blocks().map(move |id| Block { module, body, id }))
    }

    /// The instructions of all of its blocks.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks().flat_map(Block::instructions)
    }
}

/// An attribute. It displays as assembly spells it.
#[derive(Clone, Copy)]
pub struct Attribute<'m> {
    pub(super) module: &'m ir::Module,
    pub(super) attribute: ir::Attribute,
}

impl<'m> Attribute<'m> {
    /// Its keyword, or the key of a string attribute.
    pub fn name(self) -> &'m [u8] {
        match self.attribute {
            ir::Attribute::String { key, .. } => &self.module.strings[key],
            attribute => attribute.kind().map_or("", ir::AttributeKind::keyword).as_bytes(),
        }
    }

    /// The value of a string attribute.
    pub fn string_value(self) -> Option<&'m [u8]> {
        if let ir::Attribute::String { value, .. } = self.attribute { Some(&self.module.strings[value]) } else { None }
    }
}

impl fmt::Display for Attribute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Describer::new(self.module).attribute(self.attribute))
    }
}

/// A basic block.
#[derive(Clone, Copy)]
pub struct Block<'m> {
    module: &'m ir::Module,
    body: &'m Body,
    id: BlockId,
}

impl<'m> Block<'m> {
    /// Its position in its function.
    pub fn position(self) -> usize {
        self.id.index()
    }

    /// Its instructions, of which the last is the terminator.
    pub fn instructions(self) -> impl DoubleEndedIterator<Item = Instruction<'m>> + ExactSizeIterator {
        self.body.block_range(self.id).map(move |position| Instruction {
            module: self.module,
            body: self.body,
            position,
        })
    }

    /// The blocks that it may continue in, once for each edge.
    pub fn successors(self) -> impl Iterator<Item = Block<'m>> {
        self.body.successors(self.id).map(move |id| Block { id, ..self })
    }
}

/// An instruction.
#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    module: &'m ir::Module,
    body: &'m Body,
    position: usize,
}

impl<'m> Instruction<'m> {
    fn ir(self) -> &'m ir::Instruction {
        &self.body.instructions[self.position]
    }

    /// Its position among all instructions of its function.
    pub fn position(self) -> usize {
        self.position
    }

    /// Its keyword, such as `load` or `invoke`.
    pub fn opcode(self) -> &'static str {
        self.ir().op.keyword()
    }

    /// The type of its result.
    pub fn ty(self) -> Type<'m> {
        Type { module: self.module, id: self.ir().ty }
    }

    /// The values and blocks that it uses. Those of a call start with the callee and the arguments.
    pub fn operands(self) -> impl Iterator<Item = Operand<'m>> {
        self.body.operands(self.ir()).iter().filter_map(move |&value| self.operand(value))
    }

    /// What a `call`, `invoke` or `callbr` calls.
    pub fn callee(self) -> Option<Operand<'m>> {
        self.operands().next().filter(|_| matches!(self.ir().op, Op::Call(_)))
    }

    /// Its `!dbg`.
    pub fn location(self) -> Option<SourceLocation<'m>> {
        self.body.location(self.ir()).map(|&location| SourceLocation { module: self.module, location })
    }

    fn operand(self, value: Value) -> Option<Operand<'m>> {
        Some(match value.kind() {
            ValueKind::Global(_) | ValueKind::Constant(_) => Operand::constant(self.module, value),
            ValueKind::Argument(position) => Operand::Argument(position as usize),
            ValueKind::Instruction(id) => Operand::Instruction(Instruction { position: id.index(), ..self }),
            ValueKind::Block(id) => Operand::Block(Block { module: self.module, body: self.body, id }),
            ValueKind::Metadata(_) => Operand::Metadata,
            ValueKind::Immediate(_) | ValueKind::BundleTag(_) => return None,
        })
    }
}

/// What an instruction or a global uses.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Operand<'m> {
    /// The address of a global.
    Global(Global<'m>),
    /// Any other constant.
    Constant(Constant<'m>),
    /// The parameter with this position.
    Argument(usize),
    /// The result of an instruction.
    Instruction(Instruction<'m>),
    /// A label.
    Block(Block<'m>),
    /// An argument of type `metadata`.
    Metadata,
}

impl<'m> Operand<'m> {
    pub(super) fn constant(module: &'m ir::Module, value: Value) -> Self {
        value
            .as_global()
            .map_or(Operand::Constant(Constant { module, value }), |id| Operand::Global(Global { module, id }))
    }
}

/// A constant that is not a global. It displays as assembly spells it, cut off if that is very long.
#[derive(Clone, Copy)]
pub struct Constant<'m> {
    module: &'m ir::Module,
    value: Value,
}

impl<'m> Constant<'m> {
    /// Its type.
    pub fn ty(self) -> Type<'m> {
        Type { module: self.module, id: self.module.type_of(self.value) }
    }

    /// The signed value of an integer that fits.
    pub fn as_i64(self) -> Option<i64> {
        self.module.as_i64(self.value)
    }

    /// The members of an aggregate, unless they are all plain numbers, or the operands of an expression.
    pub fn operands(self) -> impl Iterator<Item = Operand<'m>> {
        let operands = self.module.constant(self.value).map_or(&[][..], |constant| constant.operands);
        operands.iter().filter(|value| value.is_constant()).map(move |&value| Operand::constant(self.module, value))
    }
}

impl fmt::Display for Constant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Describer::new(self.module).value(self.value))
    }
}

/// A place in the source. It displays as `file:line`, and then the column if that is known.
#[derive(Clone, Copy)]
pub struct SourceLocation<'m> {
    module: &'m ir::Module,
    location: Location,
}

impl<'m> SourceLocation<'m> {
    /// The file, as the compiler was given it.
    pub fn file(self) -> &'m [u8] {
        self.file_field(file::FILENAME)
    }

    /// The directory that a relative file is in.
    pub fn directory(self) -> &'m [u8] {
        self.file_field(file::DIRECTORY)
    }

    fn file_field(self, field: &ir::metadata::Field) -> &'m [u8] {
        let ir::Module { nodes, strings, .. } = self.module;
        let file = nodes.resolve(self.location.scope).map_or(Metadata::NULL, |scope| scope.file());
        nodes.resolve(file).and_then(|file| file.operand(field).as_string()).map_or(&[], |text| &strings[text])
    }

    /// The line, counted from 1, or zero for code that belongs to none.
    pub fn line(self) -> u32 {
        self.location.line
    }

    /// The column, counted from 1, or zero if it is not known.
    pub fn column(self) -> u16 {
        self.location.column
    }

    /// The call through which the code was inlined.
    pub fn inlined_at(self) -> Option<Self> {
        let location = Location::from_node(self.module.nodes.resolve(self.location.inlined_at)?)?;
        Some(SourceLocation { location, ..self })
    }
}

impl fmt::Display for SourceLocation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", Escaped(self.file()), self.line())?;
        if self.column() == 0 { Ok(()) } else { write!(f, ":{}", self.column()) }
    }
}
