//! NVIDIA's fat binary. The format is not published: this is what `fatbinary` writes and `cuobjdump` reads.
//!
//! The header is the magic, a `u16` version and header size, and the `u64` size of the entries. Each entry is a header
//! of at least 64 bytes, whose fields `read` names, and then its payload.

use bytes::Bytes;

use super::cursor::Cursor;
use super::{Compressed, ImageFormat, Method, Pieces, Target};
use crate::{Result, bail};

pub(super) const MAGIC: &[u8] = b"\x50\xed\x55\xba";
const FORMAT: &str = "fat binary";
const VERSION: u16 = 1;
const HEADER_SIZE: u16 = 16;
const SMALLEST_ENTRY_HEADER: u32 = 64;

const KIND_PTX: u16 = 1;
const KIND_ELF: u16 = 2;

const FLAG_64_BIT: u64 = 1;
const METHOD_FLAGS: [(u64, Method); 3] = [(0x1000, Method::Zlib), (0x2000, Method::Lz4), (0x8000, Method::Zstd)];
/// The flags of code for one chip alone and for one family, with their letters in the arch's name.
const SUFFIX_FLAGS: [(u64, &str); 2] = [(0x10_0000, "a"), (0x20_0000, "f")];

/// One image of a fat binary.
#[derive(Clone, Debug)]
pub struct Entry {
    /// PTX, a cubin, or one of NVIDIA's private formats.
    pub format: ImageFormat,
    /// What it was compiled for.
    pub target: Target,
    /// The payload as it is stored. PTX ends in zeros.
    pub payload: Bytes,
    /// The payload's compression, if it has any.
    pub compressed: Option<Compressed>,
    /// The entry's header and payload.
    stored: Bytes,
}

/// The entries of the fat binary at the start of `bytes`, and its size.
pub(super) fn read(bytes: &Bytes) -> Result<(Vec<Entry>, usize)> {
    let mut header = Cursor::new(bytes, MAGIC.len() as u64, FORMAT);
    let (version, header_size, size) = (header.u16()?, header.u16()?, header.u64()?);
    if (version, header_size) != (VERSION, HEADER_SIZE) {
        bail!("version {version} of fat binaries, with a header of {header_size} bytes, is not supported");
    }
    let body = header.take(size)?;
    let (mut entries, mut start) = (Vec::new(), 0);
    while start < size {
        let mut fields = Cursor::new(&body, start, FORMAT);
        let (kind, _version, header_size, payload_size) = (fields.u16()?, fields.u16()?, fields.u32()?, fields.u64()?);
        let (compressed_size, _options, _code_version, sm) =
            (fields.u32()?, fields.u32()?, fields.u32()?, fields.u32()?);
        let (_name, flags, _reserved, full_size) = (fields.u64()?, fields.u64()?, fields.u64()?, fields.u64()?);
        if header_size < SMALLEST_ENTRY_HEADER || u64::from(compressed_size) > payload_size {
            return Err(fields.damaged(format_args!("the entry at offset {start} has impossible sizes")));
        }
        let payload = fields.slice(start + u64::from(header_size), payload_size)?;
        let stored = fields.slice(start, u64::from(header_size) + payload_size)?;
        start += stored.len() as u64;

        let compressed = METHOD_FLAGS.iter().find(|row| flags & row.0 != 0).map(|&(_, method)| Compressed {
            method,
            data: payload.slice(..compressed_size as usize),
            size: full_size,
        });
        let suffix = SUFFIX_FLAGS.iter().find(|row| flags & row.0 != 0).map_or("", |row| row.1);
        let triple = if flags & FLAG_64_BIT != 0 { "nvptx64-nvidia-cuda" } else { "nvptx-nvidia-cuda" };
        let format = match kind {
            KIND_PTX => ImageFormat::Ptx,
            KIND_ELF => ImageFormat::Cubin,
            _ => ImageFormat::Unknown,
        };
        entries.push(Entry {
            format,
            target: Target::new(triple, &format!("sm_{sm}{suffix}")),
            payload,
            compressed,
            stored,
        });
    }
    Ok((entries, header.position() as usize))
}

/// A fat binary of entries that were read from one, each exactly as it was stored.
pub fn write(entries: &[Entry]) -> Pieces {
    let size: u64 = entries.iter().map(|entry| entry.stored.len() as u64).sum();
    let mut out = Pieces::default();
    out.push([MAGIC, &VERSION.to_le_bytes(), &HEADER_SIZE.to_le_bytes(), &size.to_le_bytes()].concat());
    entries.iter().for_each(|entry| out.push(entry.stored.clone()));
    out
}
