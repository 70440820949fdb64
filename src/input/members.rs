//! The members of archives, as inputs.

use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::{Input, OpenOptions};
use crate::container::{self, FileKind, archive};
use crate::{Error, Escaped, Result, bail};

/// A member of an archive.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its name in the archive.
    pub name: Bytes,
    /// Where its header is in the archive, which tells members of one name apart.
    pub offset: u64,
    /// Its contents, under the name `lib.a(member.o)`.
    pub input: Input,
}

impl Input {
    /// What kind of file this is.
    #[doc(hidden)]
    pub fn kind(&self) -> FileKind {
        FileKind::of(&self.bytes)
    }

    /// The members of an archive, in order. An archive among them gives its own members in its place.
    #[doc(hidden)]
    pub fn members(&self, options: &OpenOptions) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        self.add_members(options, 0, &mut members)?;
        Ok(members)
    }

    /// The member of an archive that is called `name`, or `name at OFFSET` where several are.
    #[doc(hidden)]
    pub fn member(&self, name: &[u8], options: &OpenOptions) -> Result<Input> {
        let fail = |message: String| Err(Error::new(message).in_file(&self.name));
        if self.kind() != FileKind::Archive {
            return fail(format!("it is not an archive, so it has no member '{}'", Escaped(name)));
        }
        let placed = |member: &Member| [&member.name[..], format!(" at {}", member.offset).as_bytes()].concat();
        let mut members = self.members(options)?;
        members.retain(|member| member.name == name || placed(member) == name);
        match &members[..] {
            [] => fail(format!("it has no member '{}'", Escaped(name))),
            [member] => Ok(member.input.clone()),
            _ => {
                let choices: Vec<_> = members.iter().map(|member| format!("'{}'", Escaped(&placed(member)))).collect();
                fail(format!("several members have that name; write {}", choices.join(" or ")))
            }
        }
    }

    /// The files that this stands for: the members of an archive, or else itself.
    #[doc(hidden)]
    pub fn files(&self, options: &OpenOptions) -> Result<Vec<Input>> {
        if self.kind() != FileKind::Archive {
            return Ok(vec![self.clone()]);
        }
        Ok(self.members(options)?.into_iter().map(|member| member.input).collect())
    }

    fn add_members(&self, options: &OpenOptions, depth: usize, members: &mut Vec<Member>) -> Result<()> {
        let list = || {
            container::check_depth(depth)?;
            // Archivers never write this, and it could name its own file.
            if depth > 0 && archive::is_thin(&self.bytes) {
                bail!("a thin archive cannot be a member of another archive");
            }
            archive::members(&self.bytes)
        };
        for archive::Member { name, offset, contents } in list().map_err(|error| error.in_file(&self.name))? {
            let label = format!("{}({})", self.name, String::from_utf8_lossy(&name));
            let contents = contents.map_or_else(|| self.load_member(&name, options), Ok);
            let input = Input::new(&label, contents.map_err(|error| error.in_file(&label))?);
            if input.kind() == FileKind::Archive {
                input.add_members(options, depth + 1, members)?;
            } else {
                members.push(Member { name, offset, input });
            }
        }
        Ok(())
    }

    fn load_member(&self, name: &[u8], options: &OpenOptions) -> Result<Bytes> {
        let path = self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).join(path_from_bytes(name));
        let load = || {
            // A device or a pipe might never end.
            if !std::fs::metadata(&path)?.is_file() {
                bail!("it is not a regular file");
            }
            Ok(options.load_file(&path)?)
        };
        let shown = Escaped(path.as_os_str().as_encoded_bytes());
        load().map_err(|error| error.context(format_args!("cannot read the thin archive's member {shown}")))
    }
}

/// The path that these bytes spell. Only Unix has paths that are not Unicode.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
