//! Reading and writing files. `-` is standard input or output.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bitweld_ir::container::Pieces;
use bitweld_ir::input::{Input, OpenOptions};
use bitweld_ir::{Error, Result, bail};
use bytes::Bytes;
use rayon::prelude::*;

use crate::draft::Draft;
use crate::{memory, progress};

/// Smaller files are read, which is faster, and lets any number of them be open under the limit on mappings.
const SMALLEST_MAPPED: u64 = 256 << 10;

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Opens an input. Unless a file has that name, `lib.a(member.o)` is a member of an archive.
pub fn read(path: &Path) -> Result<Input> {
    let (name, file) = if is_standard_stream(path) {
        ("<stdin>".to_owned(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
    } else {
        (path.to_string_lossy().into_owned(), File::open(path))
    };
    match file.and_then(|file| contents(file, !is_standard_stream(path))) {
        Ok(bytes) => Ok(Input { name, bytes, path: Some(path.to_owned()) }),
        Err(error) => match split_member(path).filter(|_| error.kind() == io::ErrorKind::NotFound) {
            Some((archive, member)) => {
                read(archive)?.member(member, &OpenOptions { load: Some(load), ..OpenOptions::default() })
            }
            None => Err(Error::from(error).in_file(&name)),
        },
    }
}

/// The archive and the member in `lib.a(member.o)`. Either name may have parentheses of its own.
fn split_member(path: &Path) -> Option<(&Path, &[u8])> {
    let text = path.as_os_str().as_bytes().strip_suffix(b")")?;
    let splits = (0..text.len()).filter(|&at| text[at] == b'(');
    splits.map(|at| (Path::new(OsStr::from_bytes(&text[..at])), &text[at + 1..])).find(|split| split.0.is_file())
}

/// The contents of a file.
pub fn load(path: &Path) -> io::Result<Bytes> {
    contents(File::open(path)?, true)
}

fn contents(mut file: File, may_map: bool) -> io::Result<Bytes> {
    let metadata = file.metadata()?;
    memory::note_input(metadata.len());
    if may_map && metadata.is_file() && metadata.len() >= SMALLEST_MAPPED {
        // SAFETY: the bytes could change only if another process wrote to the file during the run, which no reader of
        // files can guard against without a copy. Our own outputs replace files, and never write into them.
        #[allow(unsafe_code)]
        return unsafe { memmap2::Mmap::map(&file) }.map(Bytes::from_owner);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// Refuses to send binary data to a terminal.
pub fn refuse_terminal(path: &Path) -> Result<()> {
    if is_standard_stream(path) && io::stdout().is_terminal() {
        bail!("binary output would garble the terminal; name a file with -o, or pass -f");
    }
    Ok(())
}

/// Writes what `produce` gives. A file appears whole or not at all, so a failure leaves an existing one as it was.
pub fn write(path: &Path, produce: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    let name = if is_standard_stream(path) { "<stdout>".into() } else { path.to_string_lossy() };
    write_to(path, produce).map_err(|error| if error.io_kind().is_some() { error.in_file(&name) } else { error })
}

/// Writes bytes that are not meant for a terminal.
pub fn write_binary(path: &Path, contents: &Pieces) -> Result<()> {
    refuse_terminal(path)?;
    write(path, |out| Ok(contents.write_to(out)?))
}

/// Writes files side by side, unless their order could matter.
pub fn write_all(outputs: &[(PathBuf, Pieces)]) -> Result<()> {
    let write_one = |(path, contents): &(PathBuf, Pieces)| write(path, |out| Ok(contents.write_to(out)?));
    if outputs.iter().map(|output| &output.0).collect::<HashSet<_>>().len() < outputs.len() {
        return outputs.iter().try_for_each(write_one);
    }
    outputs.par_iter().map(write_one).collect::<Vec<_>>().into_iter().collect()
}

/// Writes a file whose name came from an input. Whatever has that name is replaced, so a link leads nowhere else.
pub fn write_in_folder(
    folder: &Path,
    name: &str,
    produce: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<()> {
    let path = folder.join(name);
    let write = || {
        let draft = Draft::beside(&path)?;
        fill(draft.file(), produce)?;
        Ok(draft.publish(&path)?)
    };
    write().map_err(|error: Error| error.in_file(&path.to_string_lossy()))
}

/// Writes text to standard output.
pub fn print(text: &str) -> Result<()> {
    write(Path::new("-"), |out| Ok(out.write_all(text.as_bytes())?))
}

fn fill(file: &File, produce: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, file);
    produce(&mut out)?;
    Ok(out.flush()?)
}

/// Makes a folder, unless it exists.
pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| Error::from(error).in_file(&path.to_string_lossy()))
}

fn write_to(path: &Path, produce: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    let fill = |file: &File| fill(file, produce);
    if is_standard_stream(path) {
        progress::make_way_for_stdout();
        return fill(&io::stdout().as_fd().try_clone_to_owned()?.into());
    }
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fill(&File::options().write(true).open(path)?);
    }
    let target = follow_links(path)?;
    let draft = Draft::beside(&target)?;
    if let Some(existing) = existing {
        draft.file().set_permissions(existing.permissions())?;
    }
    fill(draft.file())?;
    Ok(draft.publish(&target)?)
}

/// The file that writing to `path` would reach, which need not exist.
fn follow_links(path: &Path) -> Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links").into())
}
