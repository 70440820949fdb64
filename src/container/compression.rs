//! The compression methods of containers, and the limit on what an input may expand to.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;

use super::Pieces;
use crate::{Error, Result, bail};

/// A compression method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Deflate, with zlib's header.
    Zlib,
    /// Zstandard.
    Zstd,
    /// One LZ4 block, as in NVIDIA's fat binaries. It is only read.
    Lz4,
}

impl Method {
    /// The method's usual name.
    pub fn name(self) -> &'static str {
        match self {
            Method::Zlib => "zlib",
            Method::Zstd => "zstd",
            Method::Lz4 => "lz4",
        }
    }

    /// Compresses `data`, at the level that LLVM would take unless one is given.
    pub(super) fn compress(self, data: &Pieces, level: Option<i32>) -> Result<Vec<u8>> {
        match self {
            Method::Zlib => {
                let level = flate2::Compression::new(level.unwrap_or(6).clamp(0, 9) as u32);
                let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), level);
                data.write_to(&mut encoder as &mut dyn Write)?;
                Ok(encoder.finish()?)
            }
            Method::Zstd => zstandard::compress(data, level.unwrap_or(3)),
            Method::Lz4 => bail!("bundles cannot be compressed with lz4"),
        }
    }

    /// The length of the stream at the start of `data`, which expands to `size` bytes.
    pub(super) fn stream_length(self, data: &[u8], size: u64) -> Result<usize> {
        if self == Method::Zstd {
            return zstandard::frame_length(data);
        }
        let mut decoder = flate2::bufread::ZlibDecoder::new(data);
        std::io::copy(&mut decoder.by_ref().take(size.saturating_add(1)), &mut std::io::sink()).map_err(damaged)?;
        Ok(decoder.total_in() as usize)
    }
}

/// How many more bytes may be decompressed from one file, so that nesting cannot multiply the limit.
#[derive(Clone, Debug)]
pub struct Budget(Arc<AtomicU64>);

impl Budget {
    const BASE: u64 = 1 << 30;
    const RATIO: u64 = 1000;

    /// The budget of a file of `size` bytes.
    pub fn for_file(size: usize) -> Self {
        Budget(Arc::new((size as u64).saturating_mul(Self::RATIO).saturating_add(Self::BASE).into()))
    }

    /// Takes `size` bytes from the budget.
    pub fn spend(&self, size: u64) -> Result<()> {
        if self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(size)).is_err() {
            bail!("the compressed data expands past the limit of 1 GiB plus {} times the file's size", Self::RATIO);
        }
        Ok(())
    }
}

/// Compressed bytes.
#[derive(Clone, Debug)]
pub struct Compressed {
    /// How they are compressed.
    pub method: Method,
    /// The compressed stream.
    pub data: Bytes,
    /// The size that the container claims for the result.
    pub size: u64,
}

impl Compressed {
    /// The original bytes. The caller has held [`Self::size`] against a [`Budget`].
    pub fn decompress(&self) -> Result<Bytes> {
        let Compressed { method, data, size } = self;
        let is_possible = match method {
            Method::Zlib => *size / 1032 <= data.len() as u64,
            Method::Lz4 => *size / 255 <= data.len() as u64,
            Method::Zstd => zstandard::content_size(data)?.is_none_or(|stated| stated == *size),
        };
        let wrong_size = || damaged(format_args!("it does not expand to the {size} bytes that its header gives"));
        let size = usize::try_from(*size).ok().filter(|_| is_possible).ok_or_else(wrong_size)?;
        let mut out = Vec::new();
        out.try_reserve_exact(size).map_err(|_| Error::new(format!("no memory to decompress {size} bytes")))?;
        match method {
            Method::Zlib => {
                let decoder = flate2::bufread::ZlibDecoder::new(&data[..]);
                decoder.take(size as u64 + 1).read_to_end(&mut out).map_err(damaged)?;
            }
            Method::Zstd => zstandard::decompress(data, &mut out)?,
            Method::Lz4 => {
                out.resize(size, 0);
                let written = lz4_flex::block::decompress_into(data, &mut out).map_err(damaged)?;
                out.truncate(written);
            }
        }
        if out.len() == size { Ok(out.into()) } else { Err(wrong_size()) }
    }
}

fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::new(format!("damaged compressed data: {problem}"))
}

#[cfg(feature = "zstd")]
mod zstandard {
    use zstd::zstd_safe;

    use super::{Pieces, Result, damaged};

    pub fn compress(data: &Pieces, level: i32) -> Result<Vec<u8>> {
        let mut encoder = zstd::Encoder::new(Vec::new(), level)?;
        encoder.set_pledged_src_size(Some(data.len() as u64))?;
        // The images of related GPUs are much alike, and lie far apart.
        encoder.long_distance_matching(true)?;
        data.write_to(&mut encoder)?;
        Ok(encoder.finish()?)
    }

    pub fn frame_length(data: &[u8]) -> Result<usize> {
        zstd_safe::find_frame_compressed_size(data).map_err(|code| damaged(zstd_safe::get_error_name(code)))
    }

    pub fn content_size(data: &[u8]) -> Result<Option<u64>> {
        zstd_safe::get_frame_content_size(data).map_err(damaged)
    }

    pub fn decompress(data: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let frame = &data[..frame_length(data)?];
        zstd_safe::decompress(out, frame).map(drop).map_err(|code| damaged(zstd_safe::get_error_name(code)))
    }
}

#[cfg(not(feature = "zstd"))]
mod zstandard {
    use super::{Pieces, Result, bail};

    fn missing<T>() -> Result<T> {
        bail!("zstd is needed, and bitweld was built without its `zstd` feature")
    }

    pub fn compress(_: &Pieces, _: i32) -> Result<Vec<u8>> {
        missing()
    }

    pub fn frame_length(_: &[u8]) -> Result<usize> {
        missing()
    }

    pub fn content_size(_: &[u8]) -> Result<Option<u64>> {
        missing()
    }

    pub fn decompress(_: &[u8], _: &mut Vec<u8>) -> Result<()> {
        missing()
    }
}
