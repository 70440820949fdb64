//! What a module's records are numbered against, which is kept for as long as bodies remain to be read.

use std::sync::OnceLock;

use bytes::Bytes;
use hashbrown::HashMap;

use super::attributes::AttributeTable;
use super::types::{FileType, TypeTable};
use super::values::Typed;
use super::{NAMES, undefined};
use crate::bitcode::codes::function;
use crate::bitstream::read::{BlockInfo, BlockSpan, Record, Stream};
use crate::ir::metadata::{AttachmentKind, Metadata};
use crate::ir::{DataLayout, GlobalId, Module, StringId};
use crate::version::upgrade;
use crate::{Error, Result, bail};

/// Where a function's body is.
#[derive(Clone, Copy)]
pub(super) struct BodyPlace {
    pub span: BlockSpan,
    pub function_type: FileType,
}

/// The module-level tables of a file.
#[derive(Default)]
pub(super) struct Tables {
    pub bytes: Bytes,
    pub block_info: BlockInfo,
    /// The version of the module's format. From 1 on, operands count back from their instruction. From 2 on, the
    /// names of globals are in the string table.
    pub version: u64,
    pub types: TypeTable,
    pub attributes: AttributeTable,
    /// The globals, each at the index of its id, and then the constants.
    pub values: Vec<Typed>,
    /// By number plus one, which is how most records refer to it, so null is first.
    pub metadata: Vec<Metadata>,
    /// Whether expressions are from before LLVM 5, when declaring an argument took a `DW_OP_deref`.
    pub has_old_expressions: bool,
    pub attachment_kinds: HashMap<u64, AttachmentKind>,
    pub bundle_tags: Vec<StringId>,
    pub sync_scopes: Vec<StringId>,
    /// By the id of the function.
    pub bodies: Vec<Option<BodyPlace>>,
    pub data_layout: OnceLock<Result<DataLayout>>,
}

impl Tables {
    pub fn stream(&self) -> Stream<'_> {
        Stream { bytes: &self.bytes, block_info: &self.block_info, names: NAMES }
    }

    /// The data layout, for the alignments and address spaces that a record may leave out.
    #[inline]
    pub fn data_layout(&self, module: &Module) -> Result<&DataLayout> {
        let parse = || DataLayout::parse(&upgrade::data_layout(&module.data_layout, module.triple()));
        self.data_layout.get_or_init(parse).as_ref().map_err(Error::clone)
    }

    #[inline]
    pub fn attachment_kind(&self, number: u64) -> Result<AttachmentKind> {
        self.attachment_kinds.get(&number).copied().ok_or_else(|| undefined("attachment kind", number))
    }

    pub fn body(&self, function: GlobalId) -> Option<BodyPlace> {
        self.bodies.get(function.index()).copied().flatten()
    }

    /// How many basic blocks the first record of a function's block declares.
    pub fn block_count(&self, span: BlockSpan, first: &Record) -> Result<u32> {
        match (first.code, first.fields().take_u32()) {
            (function::DECLAREBLOCKS, Ok(count @ 1..)) if u64::from(count) <= span.end - span.start => Ok(count),
            _ => bail!("a function does not start with the number of its blocks"),
        }
    }
}
