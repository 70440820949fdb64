//! The module's metadata block, and the parts that it has in common with a function's.

use super::ModuleWriter;
use super::placement::SharedMetadata;
use crate::bitcode::codes::{block, metadata};
use crate::bitstream::abbreviation::width;
use crate::bitstream::write::{BitBuffer, Writer, runs};
use crate::ir::metadata::{Attachment, AttachmentKind, FixedKind, Metadata, MetadataKind};

/// With fewer records than this, loading them all is as fast as looking them up.
const LEAST_INDEXED: usize = 26;
/// How many records before its turn a node is fetched from memory.
const AHEAD: usize = 8;

impl ModuleWriter<'_> {
    /// Names the kinds of attachment. A reader learns from their order how to print the custom ones.
    pub(super) fn write_attachment_kinds(&self, out: &mut Writer<'_>) {
        let fixed = FixedKind::ALL.iter().filter(|&&kind| self.numbers.fixed_kinds[kind as usize]);
        let custom = self.module.custom_attachment_kinds.iter().map(|&name| AttachmentKind::Custom(name));
        out.enter_block(block::METADATA_KIND);
        for kind in fixed.map(|&kind| kind.into()).chain(custom) {
            out.text(metadata::KIND, Some(self.numbers.attachment_kind(kind)), kind.name(&self.module.strings));
        }
        out.end_block();
    }

    pub(super) fn write_module_metadata(&self, out: &mut Writer<'_>) {
        if self.numbers.module_metadata_count() == 0 && self.module.named_metadata.is_empty() {
            return;
        }
        let SharedMetadata { strings, constants, nodes, .. } = &self.numbers.metadata;
        out.enter_block(block::METADATA);
        self.write_strings(strings, &mut BitBuffer::default(), out, |out| {
            out.write_runs(&runs(strings.len()), |out, run| self.write_characters(&strings[run], out));
        });
        self.write_indexed_records(&[constants.as_slice(), nodes].concat(), out);
        for named in &self.module.named_metadata {
            out.text(metadata::NAME, None, &self.module.strings[named.name]);
            let operands: Vec<_> = named.operands.iter().map(|&node| self.numbers.metadata(node)).collect();
            out.record(metadata::NAMED_NODE, &operands);
        }
        let mut record = Vec::new();
        for &id in &self.numbers.globals.items {
            let global = &self.module.globals[id];
            if !global.attachments.is_empty() && global.body().is_none() {
                record.clear();
                record.push(self.numbers.global(id));
                self.push_attachments(global.attachments.iter().copied(), &mut record);
                out.record(metadata::GLOBAL_DECL_ATTACHMENT, &record);
            }
        }
        out.end_block();
    }

    /// Writes constants and nodes, and after them the distance from each to the next, for readers that load only some.
    fn write_indexed_records(&self, items: &[Metadata], out: &mut Writer<'_>) {
        let is_indexed = items.len() >= LEAST_INDEXED;
        if is_indexed {
            out.record(metadata::INDEX_OFFSET, &[0, 0]);
        }
        let start = out.position();
        let sizes = out.write_runs(&runs(items.len()), |out, run| {
            let mut record = Vec::new();
            let write = |position: usize| {
                items.get(position + AHEAD).into_iter().for_each(|&later| self.module.nodes.prefetch(later));
                let before = out.position();
                self.write_metadata(items[position], &mut record, out);
                out.position() - before
            };
            run.map(write).collect::<Vec<_>>()
        });
        if is_indexed && !out.is_sampling() {
            let offset = out.position() - start;
            let mut distances = vec![0];
            sizes.iter().for_each(|(_, sizes)| distances.extend_from_slice(sizes));
            out.record(metadata::INDEX, &distances[..items.len()]);
            out.patch(start - 64, offset as u32);
            out.patch(start - 32, (offset >> 32) as u32);
        }
    }

    /// Writes the record that holds a block's strings. `fill` has to call [`Self::write_characters`] for them all.
    pub(super) fn write_strings<'p>(
        &self,
        strings: &[Metadata],
        lengths: &mut BitBuffer,
        out: &mut Writer<'p>,
        fill: impl FnOnce(&mut Writer<'p>),
    ) {
        if strings.is_empty() || out.is_sampling() {
            return;
        }
        lengths.clear();
        let mut characters = 0;
        for len in strings.iter().map(|&string| self.string(string).len()) {
            characters += len;
            lengths.fill(128, |bits| bits.vbr(len as u64, width::UNABBREVIATED));
        }
        let padding = (lengths.len().wrapping_neg() % 32) as u32;
        lengths.fill(32, |bits| bits.put(0, padding));
        let lengths = lengths.bytes();
        out.blob(metadata::STRINGS, &[strings.len() as u64, lengths.len() as u64], lengths.len() + characters, |out| {
            out.bytes(lengths);
            fill(out);
        });
    }

    pub(super) fn write_characters(&self, strings: &[Metadata], out: &mut Writer<'_>) {
        strings.iter().for_each(|&string| out.bytes(self.string(string)));
    }

    #[inline]
    fn string(&self, metadata: Metadata) -> &[u8] {
        metadata.as_string().map_or(&[], |id| &self.module.strings[id])
    }

    /// Writes the record of a node or a constant.
    #[inline]
    pub(super) fn write_metadata(&self, item: Metadata, record: &mut Vec<u64>, out: &mut Writer<'_>) {
        match item.kind() {
            MetadataKind::Node(id) => {
                let code = self.encode_node(self.module.nodes.get(id), record);
                out.record(code, record);
            }
            MetadataKind::Constant(value) => out.record(metadata::VALUE, &self.typed(value)),
            MetadataKind::String(_) | MetadataKind::Null => unreachable!("these have no record of their own"),
        }
    }

    pub(super) fn push_attachments(&self, attachments: impl Iterator<Item = Attachment>, record: &mut Vec<u64>) {
        for Attachment { kind, node } in attachments {
            record.extend([self.numbers.attachment_kind(kind), self.numbers.metadata(node)]);
        }
    }
}
