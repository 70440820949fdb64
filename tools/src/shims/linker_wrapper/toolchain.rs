//! Finding and running the user's tools, and the files that they are given.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use bitweld_ir::ir::LlvmVersion;
use bitweld_ir::{Error, Escaped, Result, bail};
use bitweld_linker::offload::FileNames;
use tempfile::TempDir;

use super::options::Options;
use crate::files;

/// A longer command line goes into a response file.
const MAX_COMMAND_LINE: usize = 100_000;

pub struct Toolchain<'a> {
    options: &'a Options,
    pub clang: PathBuf,
    /// Where the intermediate files are, unless they are to be kept.
    scratch: Option<TempDir>,
    names: Mutex<FileNames>,
}

fn on_path(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// `BITWELD_CLANG`, or the clang that started this process, or one on the path.
fn find_clang(version: Option<LlvmVersion>) -> PathBuf {
    let parent = || {
        let path = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id())).ok()?;
        let name =
            path.file_name()?.to_str()?.trim_end_matches(|last: char| last.is_ascii_digit() || "-+".contains(last));
        (name == "clang").then(|| path.with_file_name("clang")).filter(|path| path.is_file())
    };
    let versioned = || on_path(&format!("clang-{}", version.unwrap_or(LlvmVersion::CURRENT).0));
    std::env::var_os("BITWELD_CLANG")
        .map(PathBuf::from)
        .or_else(parent)
        .or_else(versioned)
        .unwrap_or_else(|| "clang".into())
}

impl<'a> Toolchain<'a> {
    pub fn new(options: &'a Options, version: Option<LlvmVersion>) -> Result<Self> {
        let scratch = (!options.save_temps).then(|| tempfile::Builder::new().prefix("bitweld").tempdir()).transpose();
        let scratch = scratch.map_err(|error| Error::from(error).context("cannot make a temporary folder"))?;
        Ok(Toolchain { options, clang: find_clang(version), scratch, names: Mutex::default() })
    }

    /// One of NVIDIA's tools.
    pub fn cuda_tool(&self, name: &str) -> PathBuf {
        let in_installation = self.options.cuda_path.as_ref().map(|path| path.join("bin").join(name));
        in_installation.filter(|path| path.is_file()).unwrap_or_else(|| name.into())
    }

    /// A path for an intermediate file. It starts with a folder, so that no tool takes it for an option.
    pub fn path(&self, stem: &str, extension: &str) -> PathBuf {
        let program = self.options.output.as_deref().and_then(Path::file_name).unwrap_or(OsStr::new("a.out"));
        let stem = format!("{}.{stem}", program.display()).replace(':', "_");
        let name = self.names.lock().unwrap_or_else(PoisonError::into_inner).take(&stem, extension);
        self.scratch.as_ref().map_or(Path::new("."), TempDir::path).join(name)
    }

    /// Runs a tool, and gives what it printed. A failure names the tool, with its output.
    pub fn run(&self, tool: &Path, arguments: &[OsString]) -> Result<Vec<u8>> {
        let Some(mut command) = self.command(tool, arguments)? else { return Ok(Vec::new()) };
        let output = command.stdin(Stdio::null()).output().map_err(|error| cannot_run(tool, &error))?;
        let printed = [output.stdout, output.stderr].concat();
        if !output.status.success() {
            let lines: String = printed
                .trim_ascii_end()
                .split(|&byte| byte == b'\n')
                .map(|line| format!("\n  {}", Escaped(line)))
                .collect();
            bail!("{} failed ({}){}", tool.display(), output.status, lines.trim_end());
        }
        Ok(printed)
    }

    /// Runs a tool that talks to the user itself.
    pub fn run_in_foreground(&self, tool: &Path, arguments: &[OsString]) -> Result<()> {
        let Some(mut command) = self.command(tool, arguments)? else { return Ok(()) };
        match command.status().map_err(|error| cannot_run(tool, &error))? {
            status if status.success() => Ok(()),
            status => bail!("{} failed ({status})", tool.display()),
        }
    }

    /// The command, unless this is a dry run.
    fn command(&self, tool: &Path, arguments: &[OsString]) -> Result<Option<Command>> {
        if self.options.verbose || self.options.dry_run {
            let words: String = arguments.iter().map(|word| format!(" {}", Escaped(word.as_bytes()))).collect();
            pass_on(format!(" \"{}\"{words}\n", tool.display()).as_bytes());
        }
        crate::memory::prepare_for_tools();
        let mut command = Command::new(tool);
        if arguments.iter().map(|word| word.len() + 1).sum::<usize>() <= MAX_COMMAND_LINE {
            command.args(arguments);
        } else {
            let escape = |&byte: &u8| if b" \t\r\n\\\"'".contains(&byte) { vec![b'\\', byte] } else { vec![byte] };
            let text: Vec<_> =
                arguments.iter().flat_map(|word| word.as_bytes().iter().flat_map(escape).chain([b'\n'])).collect();
            let path = self.path("arguments", "txt");
            files::write(&path, |out| Ok(out.write_all(&text)?))?;
            command.arg(OsString::from_iter([OsStr::new("@"), path.as_os_str()]));
        }
        Ok((!self.options.dry_run).then_some(command))
    }

    /// What a tool wrote, which in a dry run is nothing.
    pub fn result(&self, path: &Path) -> Result<bytes::Bytes> {
        if self.options.dry_run { Ok(bytes::Bytes::new()) } else { Ok(files::read(path)?.bytes) }
    }
}

fn cannot_run(tool: &Path, error: &std::io::Error) -> Error {
    Error::new(format!("cannot run {}: {error}", tool.display()))
}

/// Shows what a tool printed.
pub fn pass_on(printed: &[u8]) {
    // There is nowhere left to report a failure to write to standard error.
    let _ = std::io::stderr().write_all(printed);
}
