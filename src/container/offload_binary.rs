//! LLVM's offload binary, which the new offload driver embeds in host objects.
//!
//! The header is the magic, a `u32` version, and a `u64` size, entry offset and entry size; version 2 has a count of
//! entries in place of the last. An entry is a `u16` image kind and offload kind, `u32` flags, and the `u64` offset
//! and count of its strings and offset and size of its image. A string is the offsets of a key and a value, and in
//! version 2 the value's size. All offsets count from the magic.

use bytes::Bytes;

use super::cursor::Cursor;
use super::{ImageFormat, OffloadKind, Pieces, Target};
use crate::{Escaped, Result, bail};

pub(super) const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const FORMAT: &str = "offload binary";
const HEADER_SIZE: usize = 32;
const ENTRY_SIZE: usize = 40;
const STRING_ENTRY_SIZE: usize = 16;
const ALIGNMENT: usize = 8;
/// Entries may share their strings, but not so much that reading them takes more than linear time.
const MAX_STRING_REUSE: u64 = 16;

/// An image and what is known of it.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// The number of an [`ImageFormat`].
    pub image_kind: u16,
    /// The number of an [`OffloadKind`].
    pub offload_kind: u16,
    /// Flags, which are passed on as they are.
    pub flags: u32,
    /// Keys and values, among them `triple` and `arch`.
    pub strings: Vec<(Bytes, Bytes)>,
    /// The image.
    pub image: Bytes,
}

impl Entry {
    /// An entry with no strings but the triple and the arch.
    pub fn new(kind: OffloadKind, target: &Target, format: ImageFormat, image: Bytes) -> Self {
        let strings = [("triple", &target.triple), ("arch", &target.arch)];
        let strings = strings.map(|(key, value)| (key.into(), value.clone().into())).into();
        Entry { image_kind: format.number(), offload_kind: kind.number(), flags: 0, strings, image }
    }

    /// What the image was compiled for.
    pub fn target(&self) -> Target {
        let text = |key: &str| {
            self.strings.iter().rfind(|pair| pair.0 == key).map(|pair| Escaped(&pair.1).to_string()).unwrap_or_default()
        };
        Target::new(&text("triple"), &text("arch"))
    }
}

/// The entries of the offload binary at the start of `bytes`, and its size.
pub(super) fn read(bytes: &Bytes) -> Result<(Vec<Entry>, usize)> {
    let mut header = Cursor::new(bytes, MAGIC.len() as u64, FORMAT);
    let (version, size, entries_offset, count) = (header.u32()?, header.u64()?, header.u64()?, header.u64()?);
    let count = match version {
        1 => 1,
        2 => count,
        _ => bail!("version {version} of offload binaries is not supported, only 1 and 2"),
    };
    if size < HEADER_SIZE as u64 {
        return Err(header.damaged("it is smaller than its header"));
    }
    let binary = header.slice(0, size)?;
    let mut table = Cursor::new(&binary, entries_offset, FORMAT);
    let (mut entries, mut image_bytes, mut string_bytes) = (Vec::new(), 0, 0);
    for _ in 0..count {
        let (image_kind, offload_kind, flags) = (table.u16()?, table.u16()?, table.u32()?);
        let mut pairs = Cursor::new(&binary, table.u64()?, FORMAT);
        let mut strings = Vec::new();
        for _ in 0..table.u64()? {
            let (key, value) = (string_at(&binary, pairs.u64()?)?, pairs.u64()?);
            let value = if version == 1 { string_at(&binary, value)? } else { table.slice(value, pairs.u64()?)? };
            string_bytes += (key.len() + value.len() + size_of::<(Bytes, Bytes)>()) as u64;
            if string_bytes / MAX_STRING_REUSE > size {
                return Err(table.damaged("its strings overlap"));
            }
            strings.push((key, value));
        }
        let (image_offset, image_size) = (table.u64()?, table.u64()?);
        entries.push(Entry { image_kind, offload_kind, flags, strings, image: table.slice(image_offset, image_size)? });
        image_bytes += image_size;
        if image_bytes > size {
            return Err(table.damaged("its images overlap"));
        }
    }
    Ok((entries, binary.len()))
}

fn string_at(binary: &Bytes, offset: u64) -> Result<Bytes> {
    let rest = usize::try_from(offset).ok().and_then(|offset| binary.get(offset..)).unwrap_or_default();
    let Some(length) = memchr::memchr(0, rest) else { bail!("damaged {FORMAT}: no string at offset {offset}") };
    Ok(binary.slice_ref(&rest[..length]))
}

/// A binary of version 1 for each entry, end to end.
pub fn write(entries: &[Entry]) -> Result<Pieces> {
    let mut out = Pieces::default();
    for entry in entries {
        let table_offset = HEADER_SIZE + ENTRY_SIZE + STRING_ENTRY_SIZE * entry.strings.len();
        let (table, offsets) = string_table(entry.strings.iter().flat_map(|(key, value)| [&key[..], value]).collect())?;
        let image_offset = (table_offset + table.len()).next_multiple_of(ALIGNMENT);
        let size = (image_offset + entry.image.len()).next_multiple_of(ALIGNMENT);
        let words = |numbers: &[usize]| numbers.iter().flat_map(|&n| (n as u64).to_le_bytes()).collect::<Vec<u8>>();
        let start = out.len();
        out.push(
            [
                MAGIC,
                &1u32.to_le_bytes(),
                &words(&[size, HEADER_SIZE, ENTRY_SIZE]),
                &entry.image_kind.to_le_bytes(),
                &entry.offload_kind.to_le_bytes(),
                &entry.flags.to_le_bytes(),
                &words(&[HEADER_SIZE + ENTRY_SIZE, entry.strings.len(), image_offset, entry.image.len()]),
                &words(&offsets.iter().map(|offset| table_offset + offset).collect::<Vec<_>>()),
                &table,
            ]
            .concat(),
        );
        out.pad_to(start + image_offset);
        out.push(entry.image.clone());
        out.pad_to(start + size);
    }
    Ok(out)
}

/// A table of `strings`, and where each is in it. As in LLVM's, a string that ends another shares its bytes.
fn string_table(strings: Vec<&[u8]>) -> Result<(Vec<u8>, Vec<usize>)> {
    if let Some(string) = strings.iter().find(|string| string.contains(&0)) {
        bail!("version 1 of offload binaries cannot hold the string '{}'", Escaped(string));
    }
    let mut order: Vec<_> = (0..strings.len()).collect();
    order.sort_by(|&a, &b| strings[b].iter().rev().cmp(strings[a].iter().rev()));
    let (mut table, mut offsets) = (vec![0], vec![0; strings.len()]);
    for index in order {
        if !table[..table.len() - 1].ends_with(strings[index]) {
            table.extend(strings[index].iter().chain(&[0]));
        }
        offsets[index] = table.len() - 1 - strings[index].len();
    }
    Ok((table, offsets))
}
