//! The names of LLVM's tools, under which the binary takes their command lines.

mod bundler;
mod linker_wrapper;
mod modextract;
mod packager;

use std::ffi::OsString;
use std::path::Path;

use bitweld_ir::ir::LlvmVersion;
use bitweld_ir::{Error, Result, bail};

use crate::messages::Outcome;
use crate::{arguments, files};

/// What a name does with its command line.
#[derive(Clone, Copy)]
enum Action {
    /// One of our commands takes the same options. The flag says whether it has `--llvm`.
    Command(&'static [&'static str], bool),
    Own(fn(Vec<OsString>, Option<LlvmVersion>) -> Outcome),
}

const SHIMS: [(&str, Action); 12] = [
    ("llvm-as", Action::Command(&["as"], true)),
    ("llvm-dis", Action::Command(&["dis"], true)),
    ("llvm-link", Action::Command(&["link"], true)),
    ("llvm-nm", Action::Command(&["nm"], false)),
    ("llvm-extract", Action::Command(&["extract"], true)),
    ("llvm-cat", Action::Command(&["cat"], false)),
    ("llvm-modextract", Action::Own(modextract::run)),
    ("llvm-offload-wrapper", Action::Command(&["offload", "wrap"], true)),
    ("llvm-offload-binary", Action::Own(packager::run)),
    ("clang-offload-packager", Action::Own(packager::run)),
    ("clang-offload-bundler", Action::Own(bundler::run)),
    ("clang-linker-wrapper", Action::Own(linker_wrapper::run)),
];

/// Options of LLVM's tools that ask for what bitweld does anyway, or that only make LLVM faster.
const WITHOUT_EFFECT: [&str; 5] = [
    "preserve-bc-uselistorder=false",
    "preserve-bc-uselistorder=0",
    "preserve-ll-uselistorder=false",
    "preserve-ll-uselistorder=0",
    "disable-auto-upgrade-debug-info",
];

/// What the process was started to do.
pub enum Invocation {
    /// A command line of `bitweld`.
    Command(Vec<OsString>),
    Shim(Box<dyn FnOnce() -> Outcome + Send>),
}

impl Invocation {
    /// Goes by the program's name, which may end in an LLVM release as in `llvm-link-17`.
    pub fn of(words: Vec<OsString>) -> Self {
        let program = words.first().and_then(|word| Path::new(word).file_name()?.to_str()).unwrap_or_default();
        let versioned =
            program.rsplit_once('-').and_then(|(name, suffix)| Some((name, Some(LlvmVersion(suffix.parse().ok()?)))));
        let (name, version) = versioned.unwrap_or((program, None));
        let Some(&(_, action)) = SHIMS.iter().find(|shim| shim.0 == name) else { return Invocation::Command(words) };
        match action {
            Action::Own(run) => Invocation::Shim(Box::new(move || run(words, version))),
            Action::Command(command, has_version) => {
                let option =
                    |word: &OsString| Some(word.to_str()?.strip_prefix('-')?.trim_start_matches('-').to_owned());
                if words.iter().any(|word| option(word).is_some_and(|option| option == "version")) {
                    return Invocation::Command(vec!["bitweld".into(), "--version".into()]);
                }
                let version = version.filter(|_| has_version).map(|version| format!("--llvm={}", version.0));
                let start = ["bitweld"].iter().chain(command).map(OsString::from).chain(version.map(OsString::from));
                let has_effect =
                    |word: &OsString| option(word).is_none_or(|option| !WITHOUT_EFFECT.contains(&&*option));
                Invocation::Command(start.chain(words.into_iter().skip(1).filter(has_effect)).collect())
            }
        }
    }
}

/// Parses the command line of a shim that has options of its own.
fn parse<Args: clap::Parser>(words: Vec<OsString>) -> Outcome<Args> {
    let definition = Args::command().version(crate::version());
    let words = arguments::prepare(&definition, words);
    Ok(Args::from_arg_matches(&definition.try_get_matches_from(words)?)?)
}

/// Makes a link for each name, and for each with every suffix. Only links are replaced.
pub fn install(folder: &Path, suffixes: &[u8]) -> Result<()> {
    files::create_folder(folder)?;
    let binary = std::env::current_exe()?;
    let endings = std::iter::once(String::new()).chain(suffixes.iter().map(|release| format!("-{release}")));
    let links: Vec<_> =
        endings.flat_map(|ending| SHIMS.map(|(name, _)| folder.join(format!("{name}{ending}")))).collect();
    let is_ours = |link: &Path| std::fs::read_link(link).is_ok_and(|target| target.file_name() == binary.file_name());
    if let Some(taken) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_ours(link)) {
        bail!("{} exists and is no link to bitweld; choose a folder without LLVM's tools", taken.display());
    }
    links.iter().try_for_each(|link| {
        let cleared = if is_ours(link) { std::fs::remove_file(link) } else { Ok(()) };
        cleared
            .and_then(|()| std::os::unix::fs::symlink(&binary, link))
            .map_err(|error| Error::from(error).in_file(&link.to_string_lossy()))
    })
}
