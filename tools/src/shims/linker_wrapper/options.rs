//! The command line of `clang-linker-wrapper`, in which its own options are mixed with the host linker's.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bitweld_ir::container::OffloadKind;
use bitweld_ir::{Error, Result, bail};

/// The host linker's options whose value is the next word, and might be taken for an input.
const WITH_VALUE: [&str; 22] = [
    "m",
    "z",
    "e",
    "u",
    "T",
    "h",
    "R",
    "y",
    "Map",
    "dynamic-linker",
    "soname",
    "rpath",
    "rpath-link",
    "plugin",
    "plugin-opt",
    "entry",
    "script",
    "version-script",
    "dynamic-list",
    "dependency-file",
    "just-symbols",
    "out-implib",
];

/// The wrapper's own options that bitweld has no way to honour.
const REFUSED: [&str; 3] = ["embed-bitcode", "wrapper-time-trace", "wrapper-time-trace-granularity"];

/// A file or a library among the host linker's arguments.
pub struct HostFile {
    pub name: OsString,
    pub is_library: bool,
    pub whole_archive: bool,
    pub is_static: bool,
}

#[derive(Default)]
pub struct Options {
    pub linker: Option<PathBuf>,
    /// What the host linker is given.
    pub host_arguments: Vec<OsString>,
    /// Where among those the registration objects go.
    pub registration_position: usize,
    pub files: Vec<HostFile>,
    pub library_paths: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub host_triple: Option<String>,
    pub cuda_path: Option<PathBuf>,
    /// The arguments of the device's clang, each with the triple that it is only for.
    pub device_arguments: Vec<(Option<String>, OsString)>,
    pub should_extract: Vec<String>,
    pub override_images: Vec<(OffloadKind, PathBuf)>,
    pub jobs: Option<usize>,
    pub compression_level: Option<i32>,
    pub compress: bool,
    pub relocatable: bool,
    pub emit_fatbin_only: bool,
    pub print_wrapped_module: bool,
    pub dry_run: bool,
    pub verbose: bool,
    pub save_temps: bool,
    pub help: bool,
    pub version: bool,
    whole_archive: bool,
    is_static: bool,
}

fn split_at_equals(text: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}

impl Options {
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let (mut options, mut words) = (Options::default(), words.into_iter().skip(1));
        while let Some(word) = words.next() {
            let (head, joined) = split_at_equals(&word);
            let name =
                head.to_str().and_then(|head| head.strip_prefix("--").or(head.strip_prefix('-'))).unwrap_or_default();
            let mut value = || {
                let value = joined.map(OsStr::to_owned).or_else(|| words.next());
                value.ok_or_else(|| Error::new(format!("{} needs a value", word.display())))
            };
            if word != "--" && !options.take_own(name, &mut value)? {
                options.take_hosts(word, &mut words)?;
            }
        }
        Ok(options)
    }

    /// Takes an option that the host linker is not to see, and says whether it is one.
    fn take_own(&mut self, name: &str, value: &mut dyn FnMut() -> Result<OsString>) -> Result<bool> {
        let not_a_number = |_| Error::new(format!("--{name} takes a number"));
        match name {
            "linker-path" => self.linker = Some(value()?.into()),
            "host-triple" => self.host_triple = Some(value()?.to_string_lossy().into_owned()),
            "cuda-path" => self.cuda_path = Some(value()?.into()),
            "should-extract" => self.should_extract.push(value()?.to_string_lossy().into_owned()),
            "device-compiler" => self.add_device_argument(&[], &value()?),
            "device-linker" => self.add_device_argument(&["-Xlinker"], &value()?),
            "mllvm" => self.device_arguments.extend(["-mllvm".into(), value()?].map(|word| (None, word))),
            "offload-opt" => {
                let option = OsString::from_iter([OsStr::new("--plugin-opt="), &value()?]);
                self.device_arguments.extend(["-Xlinker".into(), option].map(|word| (None, word)));
            }
            "override-image" => {
                let value = value()?;
                let (kind, file) = split_at_equals(&value);
                let image = kind.to_str().and_then(OffloadKind::from_name).zip(file.map(PathBuf::from));
                self.override_images.push(image.ok_or_else(|| Error::new("expected --override-image=KIND=FILE"))?);
            }
            "wrapper-jobs" => self.jobs = Some(value()?.to_string_lossy().parse().map_err(not_a_number)?),
            "compression-level" => {
                self.compression_level = Some(value()?.to_string_lossy().parse().map_err(not_a_number)?)
            }
            "compress" => self.compress = true,
            "emit-fatbin-only" => self.emit_fatbin_only = true,
            "print-wrapped-module" => self.print_wrapped_module = true,
            "dry-run" => self.dry_run = true,
            "wrapper-verbose" => self.verbose = true,
            "save-temps" => self.save_temps = true,
            "help" | "help-hidden" => self.help = true,
            _ if REFUSED.contains(&name) => bail!("bitweld's clang-linker-wrapper does not have --{name}"),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn add_device_argument(&mut self, prefix: &[&str], text: &OsStr) {
        let (triple, argument) = match split_at_equals(text) {
            (triple, Some(argument)) if !triple.as_bytes().starts_with(b"-") => {
                (Some(triple.to_string_lossy().into_owned()), argument)
            }
            _ => (None, text),
        };
        let words = prefix.iter().map(OsString::from).chain([argument.to_owned()]);
        self.device_arguments.extend(words.map(|word| (triple.clone(), word)));
    }

    /// Passes an argument on to the host linker, and notes what the device links need to know of it.
    fn take_hosts(&mut self, word: OsString, rest: &mut impl Iterator<Item = OsString>) -> Result<()> {
        self.host_arguments.push(word.clone());
        let mut value_of = |short: &str, long: &str| -> Result<Option<OsString>> {
            let after = |prefix: &str| {
                word.as_bytes().strip_prefix(prefix.as_bytes()).map(|value| OsStr::from_bytes(value).to_owned())
            };
            if word != short && word != long {
                return Ok(after(&format!("{long}=")).or_else(|| after(short).filter(|_| short != "-o")));
            }
            let value = rest.next().ok_or_else(|| Error::new(format!("{} needs a value", word.display())))?;
            self.host_arguments.push(value.clone());
            Ok(Some(value))
        };
        let (whole_archive, is_static) = (self.whole_archive, self.is_static);
        if let Some(output) = value_of("-o", "--output")? {
            (self.output, self.registration_position) = (Some(output.into()), self.host_arguments.len());
        } else if let Some(folder) = value_of("-L", "--library-path")? {
            self.library_paths.push(folder.into());
        } else if let Some(name) = value_of("-l", "--library")? {
            self.files.push(HostFile { name, is_library: true, whole_archive, is_static });
        } else if !word.as_bytes().starts_with(b"-") {
            self.files.push(HostFile { name: word, is_library: false, whole_archive, is_static });
        } else {
            match word.to_str().unwrap_or_default().trim_start_matches('-') {
                name @ ("whole-archive" | "no-whole-archive") => self.whole_archive = name == "whole-archive",
                name @ ("Bstatic" | "static" | "Bdynamic") => self.is_static = name != "Bdynamic",
                "r" | "relocatable" => self.relocatable = true,
                "v" | "verbose" => self.verbose = true,
                "version" => self.version = true,
                name if name.starts_with("sysroot=") => self.device_arguments.push((None, word)),
                name if WITH_VALUE.contains(&name) => self.host_arguments.extend(rest.next()),
                _ => {}
            }
        }
        Ok(())
    }
}
