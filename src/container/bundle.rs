//! Clang's offload bundle: the host's and each device's version of one file, under IDs such as
//! `hip-amdgcn-amd-amdhsa--gfx90a`.
//!
//! The binary form is the magic, a `u64` count, and for each entry a `u64` offset, size and ID length, and the ID.
//! The text form puts comment lines around each entry. An object file has a section for each entry instead.

use std::fmt;

use bytes::Bytes;
use memchr::memmem;

use super::cursor::Cursor;
use super::{OffloadKind, Pieces, Target};
use crate::{Escaped, Result, bail};

/// The start of a binary bundle, and of the name of an entry's section.
pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const START: &str = " __CLANG_OFFLOAD_BUNDLE____START__ ";
const END: &str = " __CLANG_OFFLOAD_BUNDLE____END__ ";
/// The greatest alignment that is inferred from a bundle's offsets: a page, which is what clang asks for.
const LARGEST_INFERRED_ALIGNMENT: u64 = 4096;

/// A bundle.
#[derive(Clone, Debug)]
pub struct Bundle {
    /// How it is laid out.
    pub form: Form,
    /// The entries, in order.
    pub entries: Vec<Entry>,
}

/// The layout of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A header and the entries.
    Binary {
        /// What each entry's offset is a multiple of.
        alignment: usize,
    },
    /// The entries between comments.
    Text {
        /// What starts a comment in the entries' language.
        comment: &'static str,
    },
}

/// One version of the bundled file.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The ID as it is stored; see [`Id`].
    pub id: Bytes,
    /// The file.
    pub contents: Bytes,
}

/// An entry's ID, `KIND-ARCH-VENDOR-OS-ENVIRONMENT-TARGETID`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Id {
    /// `host`, `hip`, `hipv4` or `openmp`.
    pub kind: String,
    /// What the entry was compiled for.
    pub target: Target,
}

impl Id {
    /// Takes an ID apart. Before LLVM 21 the environment could be left out along with its dash.
    pub fn parse(id: &[u8]) -> Self {
        let id = Escaped(id).to_string();
        let mut parts = id.splitn(5, '-');
        let [kind, arch, vendor, os, rest] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        let (environment, target_id) = if Target::triple_arch_of(rest).is_some() {
            ("", rest)
        } else {
            rest.split_once('-').unwrap_or((rest, ""))
        };
        let target_id = if target_id == "-" { "" } else { target_id };
        Id { kind: kind.to_owned(), target: Target::new(&format!("{arch}-{vendor}-{os}-{environment}"), target_id) }
    }

    /// Whether the entry is the host's.
    pub fn is_host(&self) -> bool {
        self.kind == "host"
    }

    /// The programming model of a device's entry.
    pub fn offload_kind(&self) -> OffloadKind {
        OffloadKind::from_name(self.kind.strip_suffix("v4").unwrap_or(&self.kind)).unwrap_or(OffloadKind::None)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Target { triple, arch } = &self.target;
        let missing_parts = &"---"[triple.matches('-').count().min(3)..];
        write!(f, "{}-{triple}{missing_parts}-{arch}", self.kind)
    }
}

/// The binary bundle at the start of `bytes`, and its size.
pub(super) fn read_binary(bytes: &Bytes) -> Result<(Bundle, usize)> {
    let mut header = Cursor::new(bytes, MAGIC.len() as u64, "offload bundle");
    let (mut entries, mut end, mut total, mut offset_bits) = (Vec::new(), 0, 0, LARGEST_INFERRED_ALIGNMENT);
    for _ in 0..header.u64()? {
        let (offset, size, id_length) = (header.u64()?, header.u64()?, header.u64()?);
        entries.push(Entry { id: header.take(id_length)?, contents: header.slice(offset, size)? });
        (end, total, offset_bits) = (end.max(offset + size), total + size, offset_bits | offset);
        if total > end {
            return Err(header.damaged("its entries overlap"));
        }
    }
    let form = Form::Binary { alignment: 1 << offset_bits.trailing_zeros() };
    Ok((Bundle { form, entries }, end.max(header.position()) as usize))
}

/// What starts a comment in `bytes`, if they are a text bundle.
pub(super) fn text_comment(bytes: &[u8]) -> Option<&'static str> {
    let first_line = bytes[..bytes.len().min(64)].trim_ascii_start();
    let starts = |rest: &[u8]| rest.starts_with(START.as_bytes());
    [";", "//", "#"].into_iter().find(|comment| first_line.strip_prefix(comment.as_bytes()).is_some_and(starts))
}

pub(super) fn read_text(bytes: &Bytes, comment: &'static str) -> Result<Bundle> {
    let (start_marker, end_marker) = (format!("{comment}{START}"), format!("\n{comment}{END}"));
    let mut entries = Vec::new();
    let mut rest = bytes.trim_ascii_start();
    while !rest.is_empty() {
        let Some((id, body)) = rest.strip_prefix(start_marker.as_bytes()).map(split_line) else {
            bail!("damaged offload bundle: the text at offset {} is in no entry", bytes.len() - rest.len());
        };
        let is_own_end = |&at: &usize| split_line(&body[at + end_marker.len()..]).0 == id;
        let Some(end) = memmem::find_iter(body, &end_marker).find(is_own_end) else {
            bail!("damaged offload bundle: the entry '{}' has no end", Escaped(id));
        };
        entries.push(Entry { id: bytes.slice_ref(id), contents: bytes.slice_ref(&body[..end]) });
        rest = split_line(&body[end + 1..]).1.trim_ascii_start();
    }
    Ok(Bundle { form: Form::Text { comment }, entries })
}

/// The first line without its ending, and all that follows it.
fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    let (line, rest) = text.split_at(memchr::memchr(b'\n', text).map_or(text.len(), |newline| newline + 1));
    (line.trim_ascii_end(), rest)
}

impl Bundle {
    /// The bundle's bytes.
    pub fn write(&self) -> Pieces {
        let mut out = Pieces::default();
        match self.form {
            Form::Text { comment } => {
                for Entry { id, contents } in &self.entries {
                    let marker = |marker: &str| [b"\n", comment.as_bytes(), marker.as_bytes(), id, b"\n"].concat();
                    out.push(marker(START));
                    out.push(contents.clone());
                    out.push(marker(END));
                }
            }
            Form::Binary { alignment } => {
                let mut header = [MAGIC, &(self.entries.len() as u64).to_le_bytes()].concat();
                let mut end = header.len() + self.entries.iter().map(|entry| 24 + entry.id.len()).sum::<usize>();
                for Entry { id, contents } in &self.entries {
                    let offset = end.next_multiple_of(alignment);
                    header.extend([offset, contents.len(), id.len()].iter().flat_map(|&n| (n as u64).to_le_bytes()));
                    header.extend_from_slice(id);
                    end = offset + contents.len();
                }
                out.push(header);
                for entry in &self.entries {
                    out.pad_to(out.len().next_multiple_of(alignment));
                    out.push(entry.contents.clone());
                }
            }
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_of_every_age_have_one_spelling() {
        for (given, stored) in [
            ("host-x86_64-unknown-linux-gnu", "host-x86_64-unknown-linux-gnu-"),
            ("host-x86_64-unknown-linux--", "host-x86_64-unknown-linux--"),
            ("hip-amdgcn-amd-amdhsa-gfx906", "hip-amdgcn-amd-amdhsa--gfx906"),
            ("hip-amdgcn-amd-amdhsa-unknown-gfx90a:xnack-", "hip-amdgcn-amd-amdhsa--gfx90a:xnack-"),
            ("hipv4-amdgcn-amd-amdhsa--gfx10-3-generic", "hipv4-amdgcn-amd-amdhsa--gfx10-3-generic"),
        ] {
            assert_eq!(Id::parse(given.as_bytes()).to_string(), stored);
        }
    }
}
