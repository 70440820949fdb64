//! Making one target's image: bitweld links its modules, and the user's clang compiles the result.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bitweld_ir::Error;
use bitweld_ir::container::{ImageFormat, OffloadKind, Target, offload_binary};
use bitweld_ir::ir::{Arch, Triple};
use bitweld_ir::output::Format;
use bitweld_linker::offload::{self, DeviceLinkOptions, Group};

use super::Wrapper;
use crate::files;

/// A target's finished image.
pub struct Compiled {
    pub group: Group,
    pub path: PathBuf,
    pub contents: bytes::Bytes,
    pub warnings: Vec<Error>,
    /// What its tools printed.
    pub printed: Vec<u8>,
}

impl Compiled {
    pub fn entry(&self, kind: OffloadKind) -> offload_binary::Entry {
        offload_binary::Entry::new(kind, &self.group.target, ImageFormat::Object, self.contents.clone())
    }
}

fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([OsStr::new(option), value.as_ref()])
}

impl Wrapper<'_> {
    pub fn compile(&self, group: Group) -> Result<Compiled, Vec<Error>> {
        let (target, stem) = (&group.target, group.target.to_string());
        let triple = Triple(target.triple.as_bytes());
        let is_for_target =
            |only: &Option<String>| only.as_ref().is_none_or(|only| Target::new(only, "").triple == target.triple);
        let extra: Vec<_> = self
            .options
            .device_arguments
            .iter()
            .filter(|(only, _)| is_for_target(only))
            .map(|(_, word)| word.clone())
            .collect();
        // A runtime library, or code that is compiled already, may use any symbol.
        let is_partial = !group.images.iter().all(offload::is_ir)
            || (triple.is_gpu() && group.kinds().contains(&OffloadKind::OpenMp))
            || extra.iter().any(|word| {
                word == "-Xlinker"
                    || !word.as_encoded_bytes().starts_with(b"-")
                    || word.as_encoded_bytes().starts_with(b"-l")
            });
        let link = DeviceLinkOptions { is_partial, settings: self.settings.clone(), ..DeviceLinkOptions::default() };

        // Each input of the code generator, with what the user knows it as.
        let (mut inputs, mut warnings) = (Vec::new(), Vec::new());
        if group.images.iter().any(offload::is_ir) {
            let mut module = offload::link_group(&group, &link)?.module;
            warnings.append(&mut module.warnings);
            // For a GPU the linker generates the code, and clang hands it only what is named like an object.
            let path = self.toolchain.path(&format!("{stem}.ld-temp"), if triple.is_gpu() { "o" } else { "bc" });
            let lowered = self.version.prepare(&mut module, Format::Bitcode)?;
            files::write(&path, |out| lowered.write(out))?;
            inputs.push((path, format!("the device code for {}", target.name())));
        }
        for image in group.images.iter().filter(|image| !offload::is_ir(image)) {
            let (path, input) = (
                self.toolchain.path(&stem, if image.format == ImageFormat::Ptx { "s" } else { "o" }),
                image.to_input()?,
            );
            files::write(&path, |out| Ok(out.write_all(&input.bytes)?))?;
            inputs.push((path, input.name));
        }

        let path = self.toolchain.path(&stem, "img");
        let mut arguments = self.target_arguments(target, &path);
        arguments.extend(inputs.iter().map(|input| input.0.clone().into()));
        if !triple.is_gpu() {
            arguments.extend(self.host_library_arguments());
        }
        arguments.extend(extra);
        let printed = self.toolchain.run(&self.toolchain.clang, &arguments).map_err(|failure| {
            let rename = |text: String, (path, name): &(PathBuf, String)| text.replace(&*path.to_string_lossy(), name);
            let message = inputs.iter().fold(failure.message().to_owned(), rename);
            let mut errors = Vec::new();
            if !is_partial && triple.is_gpu() && message.contains("ndefined") {
                errors.extend(
                    offload::link_group(&group, &DeviceLinkOptions { no_undefined: true, ..link })
                        .err()
                        .unwrap_or_default(),
                );
            }
            errors.push(Error::new(message).context(format_args!("compiling for {}", target.name())));
            errors
        })?;
        Ok(Compiled { contents: self.toolchain.result(&path)?, group, path, warnings, printed })
    }

    fn target_arguments(&self, target: &Target, output: &Path) -> Vec<OsString> {
        let mut arguments =
            vec!["--no-default-config".into(), "-o".into(), output.into(), joined("--target=", &target.triple)];
        let arch = Triple(target.triple.as_bytes()).arch();
        let processor = if arch == Arch::AmdGcn { "-mcpu=" } else { "-march=" };
        arguments.extend((!target.is_generic()).then(|| joined(processor, &target.arch)));
        match arch {
            Arch::AmdGcn => arguments.extend(["-flto", "-Wl,--no-undefined"].map(OsString::from)),
            Arch::Nvptx => arguments.extend(self.options.cuda_path.iter().map(|path| joined("--cuda-path=", path))),
            _ => arguments.extend(["-fPIC", "-shared", "-Wl,--no-undefined", "-Wl,-Bsymbolic"].map(OsString::from)),
        }
        arguments
    }

    /// Where the device is the host's own processor, its code may use the host's libraries.
    fn host_library_arguments(&self) -> Vec<OsString> {
        let folders = self.options.library_paths.iter().map(|path| joined("-L", path));
        let is_library = |name: &OsString| {
            Path::new(name).extension().is_some_and(|extension| extension == "a")
                || name.to_string_lossy().contains(".so")
        };
        let libraries = self.options.files.iter().filter_map(|file| match file.is_library {
            true => Some(joined("-l", &file.name)),
            false => Some(file.name.clone()).filter(is_library),
        });
        folders.chain(libraries).collect()
    }
}
