//! The description of one field of a debug-info node: a row of the [schema](super::schema).

use super::dwarf::Names;
use super::{Node, NodeKind};
use crate::ir::LlvmVersion;

/// A field of a kind of node.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub kind: NodeKind,
    /// The label in assembly.
    pub name: &'static str,
    pub syntax: Syntax,
    pub storage: Storage,
    /// Its place in the bitcode record, unless it is encoded in a way of its own.
    pub slot: Option<Slot>,
    /// What an integer field is when assembly or a short record leaves it out. A reference is then null.
    pub default: u64,
    pub shown: Shown,
    /// Whether assembly has to give it.
    pub required: bool,
    /// Whether assembly may not give it as `null` or `""`.
    pub non_null: bool,
    /// The first LLVM that has it, if that is later than the first with its kind of node.
    pub since: LlvmVersion,
}

/// How assembly spells a field's value.
#[derive(Clone, Copy, Debug)]
pub enum Syntax {
    /// Any metadata, or `null`.
    Metadata,
    /// A quoted string. The empty one is stored as null.
    String,
    /// A quoted string, of which the empty one is different from none.
    OptionalString,
    /// Metadata, of which an `i64` constant is spelled as a bare unsigned number, and not at all if it is zero.
    Size,
    /// Metadata, of which an integer constant is spelled as a bare signed number.
    Bound,
    /// Metadata, of which `!DIExpression(DW_OP_consts, N)` is spelled as a bare signed number.
    ExpressionBound,
    /// A number of any width. It is held as an integer constant, which bitcode has inside the record.
    WideInteger,
    Unsigned {
        max: u64,
    },
    /// A signed 32-bit number, which bitcode sign-extends.
    Signed,
    /// An unsigned 32-bit number that is stored plus one, so that zero means none.
    PlusOne,
    Bool,
    /// One of the names, or a number up to their maximum.
    Named(&'static Names),
    /// Any of the names and numbers, joined by `|`.
    Flags(&'static Names),
}

/// Where a node holds a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// As the operand with this index.
    Operand(u8),
    /// In the word this far from the end.
    Word(u8),
    /// In two words, the low one first and this far from the end.
    TwoWords(u8),
}

/// The bits of a bitcode record that hold a field. A reference is a metadata number plus one, or zero for null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub index: u8,
    pub shift: u8,
    pub width: u8,
}

/// When a field is printed.
#[derive(Clone, Copy, Debug)]
pub enum Shown {
    UnlessDefault,
    Always,
    When(fn(Node<'_>) -> bool),
}

impl Field {
    /// Whether the field is a reference, and so not an integer.
    #[inline]
    pub const fn is_operand(&self) -> bool {
        matches!(self.storage, Storage::Operand(_))
    }

    /// Whether `node` has what it would have if this field were left out.
    #[inline]
    pub fn is_default(&self, node: Node<'_>) -> bool {
        if self.is_operand() { node.operand(self).is_null() } else { node.integer(self) == self.default }
    }

    /// Writes an integer field into the words of a node.
    #[inline]
    pub(crate) const fn store(&self, words: &mut [u32], value: u64) {
        match self.storage {
            Storage::Operand(_) => {}
            Storage::Word(from_end) => words[words.len() - from_end as usize] = value as u32,
            Storage::TwoWords(from_end) => {
                let low = words.len() - from_end as usize;
                (words[low], words[low + 1]) = (value as u32, (value >> 32) as u32);
            }
        }
    }
}

/// The words that the schema's rows are written in.
impl Field {
    const fn new(name: &'static str, syntax: Syntax, storage: Storage) -> Self {
        Field {
            kind: NodeKind::Tuple,
            name,
            syntax,
            storage,
            slot: None,
            default: 0,
            shown: Shown::UnlessDefault,
            required: false,
            non_null: false,
            since: LlvmVersion::OLDEST_READ,
        }
    }

    /// A reference, which is operand number `index`.
    pub(super) const fn reference(name: &'static str, syntax: Syntax, index: u8) -> Self {
        Self::new(name, syntax, Storage::Operand(index))
    }

    /// An integer. [`Self::lay_out`] gives it its place.
    pub(super) const fn number(name: &'static str, syntax: Syntax) -> Self {
        let is_wide = matches!(syntax, Syntax::Unsigned { max } if max > u32::MAX as u64);
        Self::new(name, syntax, if is_wide { Storage::TwoWords(0) } else { Storage::Word(0) })
    }

    pub(super) const fn slot(self, index: u8) -> Self {
        self.slot_bits(index, 0, 64)
    }

    pub(super) const fn slot_bits(self, index: u8, shift: u8, width: u8) -> Self {
        Field { slot: Some(Slot { index, shift, width }), ..self }
    }

    pub(super) const fn default(self, default: u64) -> Self {
        Field { default, ..self }
    }

    pub(super) const fn always(self) -> Self {
        Field { shown: Shown::Always, ..self }
    }

    pub(super) const fn when(self, condition: fn(Node<'_>) -> bool) -> Self {
        Field { shown: Shown::When(condition), ..self }
    }

    pub(super) const fn required(self) -> Self {
        Field { required: true, ..self }
    }

    pub(super) const fn non_null(self) -> Self {
        Field { non_null: true, ..self }
    }

    pub(super) const fn since(self, major: u8) -> Self {
        Field { since: LlvmVersion(major), ..self }
    }

    /// Gives the fields their kind, and the integers their words.
    pub(super) const fn lay_out<const N: usize>(kind: NodeKind, mut fields: [Field; N]) -> [Field; N] {
        let (mut index, mut words) = (0, 0);
        while index < N {
            fields[index].kind = kind;
            (fields[index].storage, words) = match fields[index].storage {
                Storage::Operand(operand) => (Storage::Operand(operand), words),
                Storage::Word(_) => (Storage::Word(words + 1), words + 1),
                Storage::TwoWords(_) => (Storage::TwoWords(words + 2), words + 2),
            };
            index += 1;
        }
        fields
    }

    /// How many operands, and how many words of integers, a node with these fields has.
    pub(super) const fn count(mut fields: &[Field]) -> (usize, usize) {
        let (mut operands, mut words) = (0, 0);
        while let [field, rest @ ..] = fields {
            match field.storage {
                Storage::Operand(_) => operands += 1,
                Storage::Word(_) => words += 1,
                Storage::TwoWords(_) => words += 2,
            }
            fields = rest;
        }
        (operands, words)
    }

    /// The `N` words of a node whose fields have their defaults.
    pub(super) const fn default_words<const N: usize>(mut fields: &[Field]) -> [u32; N] {
        let mut words = [0; N];
        while let [field, rest @ ..] = fields {
            field.store(&mut words, field.default);
            fields = rest;
        }
        words
    }

    pub(super) const fn find<'a>(mut fields: &'a [Field], name: &str) -> Option<&'a Field> {
        while let [field, rest @ ..] = fields {
            if field.name.eq_ignore_ascii_case(name) {
                return Some(field);
            }
            fields = rest;
        }
        None
    }
}
