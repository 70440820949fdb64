//! The formats that hold modules and device images: archives, object files and the offload containers.
//!
//! Each file here knows one format and nothing of IR. Readers hand out slices of their input, and writers give
//! [`Pieces`], so payloads are never copied. [`input`](crate::input) puts the formats together.

pub mod archive;
pub mod bundle;
pub mod compressed_bundle;
mod compression;
mod cursor;
pub mod elf;
pub mod fatbin;
mod join;
pub mod object_file;
pub mod offload_binary;
mod pieces;
mod target;

use std::ops::Range;

use bytes::Bytes;

pub use compression::{Budget, Compressed, Method};
pub use join::join;
pub use pieces::Pieces;
pub use target::{ImageFormat, OffloadKind, Selector, Target};

use crate::{Result, bail};

/// How deep containers may lie within each other.
pub const MAX_DEPTH: usize = 16;

/// Refuses a container that lies within `depth` others, if that is too many.
pub fn check_depth(depth: usize) -> Result<()> {
    if depth >= MAX_DEPTH {
        bail!("containers are nested more than {MAX_DEPTH} deep");
    }
    Ok(())
}

/// What a file is, going by its first bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// Bitcode, bare or in the Darwin wrapper.
    Bitcode,
    /// A GNU, BSD, COFF or thin archive, or a universal Mach-O file.
    Archive,
    /// An ELF, COFF, Mach-O, XCOFF or Wasm object, shared library or executable.
    Object,
    /// One or more of the formats of [`Container`].
    Offload,
    /// Anything else, such as assembly.
    Other,
}

impl FileKind {
    /// The kind of the file with these contents.
    pub fn of(bytes: &[u8]) -> Self {
        const MAGICS: [&[u8]; 4] = [offload_binary::MAGIC, bundle::MAGIC, compressed_bundle::MAGIC, fatbin::MAGIC];
        if crate::bitcode::read::is_bitcode(bytes) {
            FileKind::Bitcode
        } else if MAGICS.iter().any(|magic| bytes.starts_with(magic)) || bundle::text_comment(bytes).is_some() {
            FileKind::Offload
        } else if archive::is_archive(bytes) {
            FileKind::Archive
        } else if object_file::is_object(bytes) {
            FileKind::Object
        } else {
            FileKind::Other
        }
    }
}

/// A container of device images.
#[derive(Clone, Debug)]
pub enum Container {
    /// LLVM's offload binary.
    OffloadBinary(Vec<offload_binary::Entry>),
    /// Clang's offload bundle, binary or text.
    Bundle(bundle::Bundle),
    /// A bundle, compressed as a whole.
    CompressedBundle(compressed_bundle::CompressedBundle),
    /// NVIDIA's fat binary.
    Fatbin(Vec<fatbin::Entry>),
}

impl Container {
    /// The containers in `bytes` with their places. Linkers join them end to end, with zeros between.
    ///
    /// Each is found from the size of the one before, so magic bytes within a payload mean nothing.
    pub fn read_all(bytes: &Bytes) -> Result<Vec<(Range<usize>, Container)>> {
        let (mut containers, mut end) = (Vec::new(), 0);
        while let Some(padding) = bytes[end..].iter().position(|&byte| byte != 0) {
            let start = end + padding;
            let (container, size) = Self::read(&bytes.slice(start..))
                .map_err(|error| if start == 0 { error } else { error.context(format!("at offset {start}")) })?;
            end = start + size;
            containers.push((start..end, container));
        }
        Ok(containers)
    }

    fn read(bytes: &Bytes) -> Result<(Container, usize)> {
        if bytes.starts_with(offload_binary::MAGIC) {
            offload_binary::read(bytes).map(|(entries, size)| (Container::OffloadBinary(entries), size))
        } else if bytes.starts_with(compressed_bundle::MAGIC) {
            compressed_bundle::read(bytes).map(|(bundle, size)| (Container::CompressedBundle(bundle), size))
        } else if bytes.starts_with(fatbin::MAGIC) {
            fatbin::read(bytes).map(|(entries, size)| (Container::Fatbin(entries), size))
        } else if bytes.starts_with(bundle::MAGIC) {
            bundle::read_binary(bytes).map(|(bundle, size)| (Container::Bundle(bundle), size))
        } else if let Some(comment) = bundle::text_comment(bytes) {
            Ok((Container::Bundle(bundle::read_text(bytes, comment)?), bytes.len()))
        } else {
            bail!("expected an offload container, and found the bytes {}", hex::encode(&bytes[..bytes.len().min(8)]))
        }
    }
}
