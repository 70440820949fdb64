//! Archives. Every common kind is read, as are universal Mach-O files; the GNU kind is written.

use bytes::Bytes;
use hashbrown::HashMap;
use object::read::archive::ArchiveFile;
use object::read::macho::{FatArch, MachOFatFile};

use super::Pieces;
use crate::{Error, Escaped, Result, bail};

const MAGIC: &[u8] = b"!<arch>\n";
const THIN_MAGIC: &[u8] = b"!<thin>\n";
const HEADER_SIZE: usize = 60;

/// A member as its archive describes it.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its name, which in a thin archive is a path from the archive's folder.
    pub name: Bytes,
    /// Where its header is in the archive.
    pub offset: u64,
    /// Its contents, unless the archive is thin.
    pub contents: Option<Bytes>,
}

pub(super) fn is_archive(bytes: &[u8]) -> bool {
    use object::FileKind::{MachOFat32, MachOFat64};
    bytes.starts_with(MAGIC) || is_thin(bytes) || matches!(object::FileKind::parse(bytes), Ok(MachOFat32 | MachOFat64))
}

/// Whether `bytes` are an archive that only names its members.
pub fn is_thin(bytes: &[u8]) -> bool {
    bytes.starts_with(THIN_MAGIC)
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!("damaged archive: {error}"))
}

/// The members of an archive, in order.
pub fn members(bytes: &Bytes) -> Result<Vec<Member>> {
    match object::FileKind::parse(&bytes[..]) {
        Ok(object::FileKind::MachOFat32) => return slices::<object::macho::FatArch32>(bytes),
        Ok(object::FileKind::MachOFat64) => return slices::<object::macho::FatArch64>(bytes),
        _ => {}
    }
    let archive = ArchiveFile::parse(&bytes[..]).map_err(damaged)?;
    let members = archive.members().map(|member| {
        let member = member?;
        let header = member.header().map_or(bytes.as_ptr(), |header| header.name.as_ptr());
        Ok(Member {
            name: bytes.slice_ref(member.name()),
            offset: (header.addr() - bytes.as_ptr().addr()) as u64,
            contents: if member.is_thin() { None } else { Some(bytes.slice_ref(member.data(&bytes[..])?)) },
        })
    });
    members.collect::<object::Result<_>>().map_err(damaged)
}

/// The files in a universal Mach-O file, named by their architectures.
fn slices<Arch: FatArch>(bytes: &Bytes) -> Result<Vec<Member>> {
    let (mut members, mut total) = (Vec::new(), 0);
    for arch in MachOFatFile::<Arch>::parse(&bytes[..]).map_err(damaged)?.arches() {
        let contents = bytes.slice_ref(arch.data(&bytes[..]).map_err(damaged)?);
        total += contents.len();
        if total > bytes.len() {
            return Err(damaged("its members overlap"));
        }
        let name = format!("{:?}", arch.architecture()).to_lowercase().into();
        members.push(Member { name, offset: arch.file_range().0, contents: Some(contents) });
    }
    Ok(members)
}

/// The symbols that an archive's index lists, by the offsets of their members.
pub fn index(bytes: &Bytes) -> Result<HashMap<u64, Vec<Bytes>>> {
    let mut index = HashMap::<_, Vec<_>>::new();
    let symbols = ArchiveFile::parse(&bytes[..]).and_then(|archive| archive.symbols()).map_err(damaged)?;
    for symbol in symbols.into_iter().flatten() {
        let symbol = symbol.map_err(damaged)?;
        index.entry(symbol.offset().0).or_default().push(bytes.slice_ref(symbol.name()));
    }
    Ok(index)
}

/// A member to be written.
#[derive(Clone, Debug)]
pub struct NewMember {
    /// Its name.
    pub name: Bytes,
    /// Its contents.
    pub contents: Pieces,
    /// The symbols that it defines, for the index.
    pub symbols: Vec<Bytes>,
}

/// A GNU archive with an index, and with no times or owners.
pub fn write(members: Vec<NewMember>) -> Result<Pieces> {
    let (mut long_names, mut symbol_names, mut symbol_offsets) = (Vec::new(), Vec::new(), Vec::new());
    let has_members = !members.is_empty();
    let mut body = Pieces::default();
    for NewMember { name, contents, symbols } in members {
        if name.contains(&b'\n') {
            bail!("an archive cannot hold a member named '{}'", Escaped(&name));
        }
        let mut field = [&name[..], b"/"].concat();
        if field.len() > 16 || name.contains(&b'/') || name.is_empty() {
            let reference = format!("/{}", long_names.len()).into_bytes();
            long_names.extend(std::mem::replace(&mut field, reference).iter().chain(b"\n"));
        }
        for symbol in symbols {
            symbol_names.extend(symbol.iter().chain(&[0]));
            symbol_offsets.push(body.len());
        }
        push_member(&mut body, &field, "0           0     0     644", contents)?;
    }
    let mut name_table = Pieces::default();
    if !long_names.is_empty() {
        long_names.resize(long_names.len().next_multiple_of(2), b'\n');
        push_member(&mut name_table, b"//", "", Bytes::from(long_names).into())?;
    }
    let mut out = Pieces::from(Bytes::from(MAGIC));
    if has_members {
        // The index is a count, each symbol's member and the names. Old linkers need some padding in an empty one.
        let index_size =
            |width: usize| ((1 + symbol_offsets.len()) * width + symbol_names.len()).max(8).next_multiple_of(2);
        let body_start = |width| MAGIC.len() + HEADER_SIZE + index_size(width) + name_table.len();
        let (name, width) = if u32::try_from(body_start(4) + body.len()).is_ok() { ("/", 4) } else { ("/SYM64/", 8) };
        let numbers = [symbol_offsets.len()].into_iter().chain(symbol_offsets.iter().map(|at| body_start(width) + at));
        let mut index: Vec<u8> = numbers.flat_map(|n| (n as u64).to_be_bytes().into_iter().skip(8 - width)).collect();
        index.extend(&symbol_names);
        index.resize(index_size(width), 0);
        push_member(&mut out, name.as_bytes(), "0           0     0     0", Bytes::from(index).into())?;
    }
    out.append(name_table);
    out.append(body);
    Ok(out)
}

/// `stamp` is the header's time, owner, group and mode.
fn push_member(out: &mut Pieces, name: &[u8], stamp: &str, contents: Pieces) -> Result<()> {
    let size = contents.len();
    let header = [name, format!("{:1$}{stamp:32}{size:<10}`\n", "", 16 - name.len()).as_bytes()].concat();
    if header.len() != HEADER_SIZE {
        bail!("an archive cannot hold a member of {size} bytes");
    }
    out.push(header);
    out.append(contents);
    out.push(&b"\n"[..size % 2]);
    Ok(())
}
