//! Clang's compressed offload bundle.
//!
//! The header is the magic, a `u16` version, a `u16` method, the total size, the uncompressed size, and the first
//! eight bytes of the uncompressed data's MD5. Sizes are `u64` in version 3 and `u32` before. Version 1 has no total.

use bytes::Bytes;
use md5::{Digest, Md5};

use super::cursor::Cursor;
use super::{Budget, Compressed, Method, Pieces};
use crate::{Result, bail};

pub(super) const MAGIC: &[u8] = b"CCOB";
/// The methods, by their numbers.
const METHODS: [Method; 2] = [Method::Zlib, Method::Zstd];
const HASH_SIZE: usize = 8;

/// How a bundle is compressed.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The version of the header, from 1 to 3.
    pub version: u16,
    /// Zlib or zstd.
    pub method: Method,
    /// The method's level, if not the usual one.
    pub level: Option<i32>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings { version: 3, method: Method::Zstd, level: None }
    }
}

/// A bundle that has not been decompressed.
#[derive(Clone, Debug)]
pub struct CompressedBundle {
    version: u16,
    hash: Bytes,
    contents: Compressed,
}

impl CompressedBundle {
    /// The settings that would write such a bundle again.
    pub fn settings(&self) -> Settings {
        Settings { version: self.version, method: self.contents.method, level: None }
    }

    /// The bundle inside.
    pub fn decompress(&self, budget: &Budget) -> Result<Bytes> {
        budget.spend(self.contents.size)?;
        let bytes = self.contents.decompress()?;
        // LLVM writes zstd without a checksum, so only this tells a damaged image from a good one.
        if self.hash != Md5::digest(&bytes)[..HASH_SIZE] {
            bail!("damaged compressed bundle: its contents do not match its hash");
        }
        Ok(bytes)
    }
}

fn size_width(version: u16) -> Result<usize> {
    match version {
        1 | 2 => Ok(4),
        3 => Ok(8),
        _ => bail!("version {version} of compressed bundles is not supported, only 1 to 3"),
    }
}

/// The compressed bundle at the start of `bytes`, and its size.
pub(super) fn read(bytes: &Bytes) -> Result<(CompressedBundle, usize)> {
    let mut header = Cursor::new(bytes, MAGIC.len() as u64, "compressed bundle");
    let (version, method) = (header.u16()?, header.u16()?);
    let width = size_width(version)? as u64;
    let Some(&method) = METHODS.get(usize::from(method)) else {
        bail!("compression method {method} of compressed bundles is not supported");
    };
    let total = if version == 1 { None } else { Some(header.number(width)?) };
    let (size, hash) = (header.number(width)?, header.take(HASH_SIZE as u64)?);
    let start = header.position();
    let length = match total {
        Some(total) => total.checked_sub(start).ok_or_else(|| header.damaged("it is smaller than its header"))?,
        None => method.stream_length(&bytes[start as usize..], size)? as u64,
    };
    let contents = Compressed { method, data: header.take(length)?, size };
    Ok((CompressedBundle { version, hash, contents }, header.position() as usize))
}

/// Compresses a bundle.
pub fn write(bundle: &Pieces, settings: Settings) -> Result<Pieces> {
    let Settings { version, method, level } = settings;
    let width = size_width(version)?;
    let (data, hash) = rayon::join(
        || method.compress(bundle, level),
        || bundle.iter().fold(Md5::new(), Digest::chain_update).finalize(),
    );
    let data = data?;
    let method = METHODS.iter().position(|&known| known == method).unwrap_or_default() as u16;
    let mut header = [MAGIC, &version.to_le_bytes(), &method.to_le_bytes()].concat();
    let total = (version > 1).then_some(header.len() + 2 * width + HASH_SIZE + data.len());
    for size in total.into_iter().chain([bundle.len()]) {
        if width == 4 && u32::try_from(size).is_err() {
            bail!("version {version} of compressed bundles holds less than 4 GiB; use version 3");
        }
        header.extend(&(size as u64).to_le_bytes()[..width]);
    }
    header.extend(&hash[..HASH_SIZE]);
    let mut out = Pieces::default();
    out.push(header);
    out.push(data);
    Ok(out)
}
