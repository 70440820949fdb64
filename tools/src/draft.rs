//! An output file while it is being written. It takes its name only when it is whole.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

pub enum Draft {
    /// A file with no name, of which nothing is left however the process ends.
    #[cfg(target_os = "linux")]
    Anonymous(File),
    /// A hidden file, where the system has no such thing.
    Named(NamedTempFile),
}

impl Draft {
    /// Starts a file in the folder of `target`.
    pub fn beside(target: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = anonymous::create(folder_of(target)) {
            return Ok(Draft::Anonymous(file));
        }
        // The errors of `tempfile_in` would name the draft, whose name is random.
        hidden().make_in(folder_of(target), |name| File::create_new(name)).map(Draft::Named)
    }

    pub fn file(&self) -> &File {
        match self {
            #[cfg(target_os = "linux")]
            Draft::Anonymous(file) => file,
            Draft::Named(file) => file.as_file(),
        }
    }

    /// Puts the file in the place of `target`, in one step.
    pub fn publish(self, target: &Path) -> io::Result<()> {
        let name = match self {
            #[cfg(target_os = "linux")]
            Draft::Anonymous(file) => match anonymous::link(&file, target) {
                // A link cannot replace a file, but a rename can.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    hidden().make_in(folder_of(target), |name| anonymous::link(&file, name))?.into_temp_path()
                }
                result => return result,
            },
            Draft::Named(file) => file.into_temp_path(),
        };
        name.persist(target).map_err(|failure| failure.error)
    }
}

fn hidden() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".bitweld");
    builder
}

fn folder_of(target: &Path) -> &Path {
    target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(target_os = "linux")]
mod anonymous {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// The permissions of a new file, before the umask.
    const MODE: u32 = 0o666;

    /// Fails on a file system without `O_TMPFILE`, and in a sandbox without `/proc`.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(MODE)).ok()?.into();
        handle(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}
