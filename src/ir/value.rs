//! Operands: anything that an instruction or a constant refers to, packed into 32 bits.

use std::fmt;

use super::{ConstantId, GlobalId, StringId};

id_type! {
    /// An instruction, by its position in its function.
    #[derive(PartialOrd, Ord)]
    InstructionId
}

id_type! {
    /// A basic block, by its position in its function.
    #[derive(PartialOrd, Ord)]
    BlockId
}

/// An operand. [`Value::kind`] unpacks it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u32);

/// What a [`Value`] is. Constants have only globals and other constants as operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueKind {
    Instruction(InstructionId),
    Argument(u32),
    Block(BlockId),
    Global(GlobalId),
    Constant(ConstantId),
    /// An entry of [`Body::metadata_operands`](super::Body::metadata_operands).
    Metadata(u32),
    /// A plain number among the operands, such as an index of `extractvalue`. It has no type.
    Immediate(u32),
    /// Starts an operand bundle among a call's operands. It has no type.
    BundleTag(StringId),
}

const TAG_BITS: u32 = 3;

impl Value {
    /// Packs `kind`, whose number is below [`MAX_ENTRIES`](super::MAX_ENTRIES).
    #[inline]
    pub const fn new(kind: ValueKind) -> Self {
        let (tag, number) = match kind {
            ValueKind::Instruction(id) => (0, id.index() as u32),
            ValueKind::Argument(index) => (1, index),
            ValueKind::Block(id) => (2, id.index() as u32),
            ValueKind::Global(id) => (3, id.index() as u32),
            ValueKind::Constant(id) => (4, id.index() as u32),
            ValueKind::Metadata(index) => (5, index),
            ValueKind::Immediate(number) => (6, number),
            ValueKind::BundleTag(tag) => (7, tag.index() as u32),
        };
        Value(number << TAG_BITS | tag)
    }

    #[inline]
    pub const fn kind(self) -> ValueKind {
        let number = self.0 >> TAG_BITS;
        match self.0 & ((1 << TAG_BITS) - 1) {
            0 => ValueKind::Instruction(InstructionId(number)),
            1 => ValueKind::Argument(number),
            2 => ValueKind::Block(BlockId(number)),
            3 => ValueKind::Global(GlobalId::new(number as usize)),
            4 => ValueKind::Constant(ConstantId::new(number as usize)),
            5 => ValueKind::Metadata(number),
            6 => ValueKind::Immediate(number),
            _ => ValueKind::BundleTag(StringId::new(number as usize)),
        }
    }

    #[inline]
    pub const fn argument(index: usize) -> Self {
        Self::new(ValueKind::Argument(index as u32))
    }

    #[inline]
    pub const fn immediate(number: u32) -> Self {
        Self::new(ValueKind::Immediate(number))
    }

    /// The number, if this is a [`ValueKind::Immediate`].
    #[inline]
    pub const fn as_immediate(self) -> Option<u32> {
        if let ValueKind::Immediate(number) = self.kind() { Some(number) } else { None }
    }

    /// Whether this is a constant in LLVM's sense, which includes globals.
    #[inline]
    pub const fn is_constant(self) -> bool {
        matches!(self.kind(), ValueKind::Global(_) | ValueKind::Constant(_))
    }
}

macro_rules! conversions {
    ($($variant:ident($id:ty), $accessor:ident;)*) => {$(
        impl From<$id> for Value {
            #[inline]
            fn from(id: $id) -> Self {
                Value::new(ValueKind::$variant(id))
            }
        }

        impl Value {
            #[doc = concat!("The id, if this is a [`ValueKind::", stringify!($variant), "`].")]
            #[inline]
            pub const fn $accessor(self) -> Option<$id> {
                match self.kind() {
                    ValueKind::$variant(id) => Some(id),
                    _ => None,
                }
            }
        }
    )*};
}

conversions! {
    Instruction(InstructionId), as_instruction;
    Block(BlockId), as_block;
    Global(GlobalId), as_global;
    Constant(ConstantId), as_constant;
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}
