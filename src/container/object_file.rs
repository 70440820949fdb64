//! The sections of object files that hold bitcode or device images.

use bytes::Bytes;
use object::{CompressionFormat, Object, ObjectSection};

use super::cursor::Cursor;
use super::{Budget, Compressed, Method, bundle};
use crate::{Error, Escaped, Result, bail};

const WASM_MAGIC: &[u8] = b"\0asm";
const EM_CUDA: u16 = 190;
const EM_AMDGPU: u16 = 224;

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The bitcode of `-ffat-lto-objects`, which a linker may take in place of the native code.
    FatLto,
    /// The bitcode of `-fembed-bitcode` and of rustc.
    EmbeddedBitcode,
    /// Offload binaries that have yet to be linked.
    Offloading,
    /// Containers that the program hands to its runtime as they are.
    Registered,
    /// One entry of a bundle, whose ID ends the section's name.
    BundleEntry,
}

impl Role {
    /// The role of the section with this name. Windows executables keep only eight bytes of a name.
    pub fn of(name: &[u8]) -> Option<Self> {
        match name {
            b".llvm.lto" => Some(Role::FatLto),
            b".llvmbc" | b"__bitcode" => Some(Role::EmbeddedBitcode),
            b".llvm.offloading" => Some(Role::Offloading),
            b".llvm.offloading.relocatable" | b".hip_fatbin" | b".hip_fat" => Some(Role::Registered),
            b".nv_fatbin" | b".nv_fatb" | b"__nv_relfatbin" | b"__nv_fatbin" => Some(Role::Registered),
            _ => name.starts_with(bundle::MAGIC).then_some(Role::BundleEntry),
        }
    }
}

/// A section that has a [`Role`].
#[derive(Clone, Debug)]
pub struct Section {
    /// Its number among all of the file's sections.
    pub index: usize,
    /// Its name.
    pub name: Bytes,
    /// What it holds.
    pub role: Role,
    /// Its contents, decompressed.
    pub contents: Bytes,
}

impl Section {
    /// The bundle entry that the section is. The host's has a byte that means "this very file".
    pub fn bundle_entry(&self) -> Option<bundle::Entry> {
        let entry = || bundle::Entry { id: self.name.slice(bundle::MAGIC.len()..), contents: self.contents.clone() };
        (self.role == Role::BundleEntry).then(entry)
    }
}

pub(super) fn is_object(bytes: &[u8]) -> bool {
    use object::FileKind::{Coff, CoffBig, MachO32, MachO64, Pe32, Pe64, Xcoff32, Xcoff64};
    bytes.starts_with(b"\x7fELF")
        || bytes.starts_with(WASM_MAGIC)
        || matches!(
            object::FileKind::parse(bytes),
            Ok(Coff | CoffBig | MachO32 | MachO64 | Pe32 | Pe64 | Xcoff32 | Xcoff64)
        )
}

/// The error for an object file that cannot be parsed.
pub fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!("damaged object file: {error}"))
}

/// The machine of a little-endian ELF file.
fn elf_machine(bytes: &[u8]) -> Option<u16> {
    const OFFSET: usize = 18;
    bytes.get(OFFSET..)?.first_chunk().filter(|_| bytes.starts_with(b"\x7fELF")).copied().map(u16::from_le_bytes)
}

/// Whether `bytes` are native code for an NVIDIA GPU.
pub(super) fn is_cubin(bytes: &[u8]) -> bool {
    elf_machine(bytes) == Some(EM_CUDA)
}

/// Whether `bytes` are native code for a GPU.
pub fn is_gpu_code(bytes: &[u8]) -> bool {
    matches!(elf_machine(bytes), Some(EM_CUDA | EM_AMDGPU))
}

/// Whether `bytes` are an object file that is still to be linked, rather than a shared library or an executable.
pub fn is_relocatable(bytes: &[u8]) -> bool {
    bytes.starts_with(WASM_MAGIC)
        || object::File::parse(bytes).is_ok_and(|file| file.kind() == object::ObjectKind::Relocatable)
}

/// The sections of an object file that have a role.
pub fn sections(bytes: &Bytes, budget: &Budget) -> Result<Vec<Section>> {
    if bytes.starts_with(WASM_MAGIC) {
        return wasm_sections(bytes);
    }
    let (mut sections, mut total) = (Vec::new(), 0);
    for section in object::File::parse(&bytes[..]).map_err(damaged)?.sections() {
        let name = section.name_bytes().map_err(damaged)?;
        let Some(mut role) = Role::of(name) else { continue };
        if role == Role::Offloading && section.address() != 0 {
            role = Role::Registered;
        }
        let stored = section.compressed_data().map_err(damaged)?;
        total += stored.data.len();
        if total > bytes.len() {
            return Err(damaged("its sections overlap"));
        }
        let (data, size) = (bytes.slice_ref(stored.data), stored.uncompressed_size);
        let decompress =
            |method, data| budget.spend(size).and_then(|()| Compressed { method, data, size }.decompress());
        let contents = match stored.format {
            CompressionFormat::None => data,
            CompressionFormat::Zlib => decompress(Method::Zlib, data)?,
            CompressionFormat::Zstandard => decompress(Method::Zstd, data)?,
            _ => bail!("the compression of section {} is not supported", Escaped(name)),
        };
        sections.push(Section { index: section.index().0, name: Bytes::copy_from_slice(name), role, contents });
    }
    Ok(sections)
}

/// After its header, a Wasm file is sections, each a kind and a size. Those of kind 0 start with a name.
fn wasm_sections(bytes: &Bytes) -> Result<Vec<Section>> {
    const HEADER_SIZE: u64 = 8;
    fn sized(cursor: &mut Cursor<'_>) -> Result<Bytes> {
        let mut size = 0;
        for shift in (0..32).step_by(7) {
            let byte = cursor.number(1)?;
            size |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                return cursor.take(size);
            }
        }
        Err(cursor.damaged("a size has more than 32 bits"))
    }
    let mut file = Cursor::new(bytes, HEADER_SIZE, "object file");
    let (mut sections, mut index) = (Vec::new(), 0);
    while file.position() != bytes.len() as u64 {
        let (kind, body) = (file.number(1)?, sized(&mut file)?);
        if kind == 0 {
            let mut custom = Cursor::new(&body, 0, "object file");
            let name = sized(&mut custom)?;
            let contents = body.slice(custom.position() as usize..);
            sections.extend(Role::of(&name).map(|role| Section { index, name, role, contents }));
        }
        index += 1;
    }
    Ok(sections)
}
