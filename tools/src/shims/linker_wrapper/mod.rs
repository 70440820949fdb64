//! `clang-linker-wrapper`: links and compiles the device code of a host link's inputs, and then runs that link.

mod device;
mod options;
mod toolchain;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bitweld_ir::container::bundle::Form;
use bitweld_ir::container::{FileKind, OffloadKind, Target, object_file, offload_binary};
use bitweld_ir::input::{Input, Packing};
use bitweld_ir::ir::LlvmVersion;
use bitweld_ir::output::Format;
use bitweld_ir::{Error, Result, bail};
use bitweld_linker::offload::{self, Group, HostInput, Registration, bundler};
use bitweld_linker::{Settings, lto};
use rayon::prelude::*;

use crate::files;
use crate::messages::{self, Outcome};
use crate::options::{ReadArgs, VersionArgs};
use device::Compiled;
use options::Options;
use toolchain::Toolchain;

const HELP: &str = "Link and compile the device code of a host link's inputs, and then run that link

Usage: clang-linker-wrapper --linker-path=FILE [OPTIONS] LINKER-ARGUMENTS...

Options:
  --linker-path=FILE              The host linker
  --host-triple=TRIPLE            The host's triple
  --cuda-path=DIR                 The CUDA installation
  --device-compiler=[TRIPLE=]ARG  An argument for the device's clang
  --device-linker=[TRIPLE=]ARG    An argument for the device's linker
  -mllvm ARG, --offload-opt=ARG   An option for the device's LLVM
  --should-extract=ARCH           Link this target even if only archives have it
  --override-image=KIND=FILE      Register this image in place of linking one
  --compress                      Compress HIP's bundle, at --compression-level=N
  --emit-fatbin-only              Write the packed images to the output, and stop
  --print-wrapped-module          Print the registration modules
  --wrapper-jobs=N                Compile at most this many targets at a time
  --dry-run                       Print the commands and run none
  --verbose, --wrapper-verbose    Print the commands
  --save-temps                    Keep the intermediate files, in the current folder

Example:
  COMPILER_PATH=$PWD/shims clang++ -fopenmp --offload-arch=gfx90a main.o -o program
";

struct Wrapper<'a> {
    options: &'a Options,
    toolchain: Toolchain<'a>,
    settings: Settings,
    version: VersionArgs,
}

pub fn run(words: Vec<OsString>, version: Option<LlvmVersion>) -> Outcome {
    let options = Options::parse(words)?;
    if options.help || (options.version && options.linker.is_none()) {
        return Ok(files::print(&if options.help {
            HELP.to_owned()
        } else {
            format!("bitweld {}\n", crate::version())
        })?);
    }
    let wrapper = Wrapper {
        options: &options,
        toolchain: Toolchain::new(&options, version)?,
        settings: Settings { open: ReadArgs::default().open_options(), ..Settings::default() },
        version: VersionArgs::for_toolchain(version)?,
    };
    let packed = wrapper.pack_all()?;
    if options.emit_fatbin_only {
        let contents: Vec<_> = packed.values().flatten().flat_map(|image| image.bytes.iter().copied()).collect();
        let output = options.output.as_deref().unwrap_or(Path::new("a.out"));
        return Ok(if options.dry_run { Ok(()) } else { files::write(output, |out| Ok(out.write_all(&contents)?)) }?);
    }
    let linker = options.linker.as_ref().ok_or_else(|| Error::new("--linker-path has to name the host linker"))?;
    let objects: Vec<_> = packed.iter().map(|(&kind, images)| wrapper.register(kind, images)).collect::<Result<_>>()?;
    let mut arguments = options.host_arguments.clone();
    arguments
        .splice(options.registration_position..options.registration_position, objects.into_iter().map(OsString::from));
    Ok(wrapper.toolchain.run_in_foreground(linker, &arguments)?)
}

impl Wrapper<'_> {
    /// For each runtime, the files to register with it.
    fn pack_all(&self) -> Result<BTreeMap<OffloadKind, Vec<Input>>, Vec<Error>> {
        let mut packed = BTreeMap::<_, Vec<_>>::new();
        for (kind, path) in &self.options.override_images {
            packed.entry(*kind).or_default().push(files::read(path)?);
        }
        if !packed.is_empty() {
            return Ok(packed);
        }
        let compiled = self.compile_all(self.groups()?)?;
        for kind in BTreeSet::from_iter(compiled.iter().flat_map(|image| image.group.kinds())) {
            let images: Vec<_> = compiled.iter().filter(|image| image.group.kinds().contains(&kind)).collect();
            packed.insert(kind, self.pack(kind, &images)?);
        }
        Ok(packed)
    }

    fn groups(&self) -> Result<Vec<Group>> {
        let mut inputs = Vec::new();
        for file in &self.options.files {
            let library = || lto::find_library(&file.name, &self.options.library_paths, file.is_static);
            let path = if file.is_library { library() } else { Some(PathBuf::from(&file.name)) };
            // What is missing is for the host linker to report, which knows more places to look.
            let Some(path) = path.filter(|path| path.is_file()) else { continue };
            let input = files::read(&path)?;
            let is_repeated = input.kind() == FileKind::Archive
                && inputs.iter().any(|known: &HostInput| known.input.path == input.path);
            let is_linked = input.kind() == FileKind::Object && !object_file::is_relocatable(&input.bytes);
            if input.kind() != FileKind::Other && !is_linked && !is_repeated {
                inputs.push(HostInput { input, whole_archive: file.whole_archive });
            }
        }
        let is_wanted = |target: &Target| self.options.should_extract.contains(&target.arch);
        let grouped = offload::group(&inputs, &self.settings.open, is_wanted)?;
        let images = || grouped.groups.iter().flat_map(|group| &group.images);
        if let Some(image) = images().find(|image| image.packing != Packing::OffloadBinary) {
            let problem = "it was compiled for the old offload driver; \
                compile it with --offload-new-driver, or link with --no-offload-new-driver";
            return Err(Error::new(problem).in_file(&image.file));
        }
        if self.options.relocatable && images().next().is_some() {
            bail!("bitweld's clang-linker-wrapper cannot link device code for a relocatable output (-r)");
        }
        grouped.missing.into_iter().for_each(messages::warn);
        Ok(grouped.groups)
    }

    fn compile_all(&self, groups: Vec<Group>) -> Result<Vec<Compiled>, Vec<Error>> {
        let mut results = Vec::new();
        for batch in groups.chunks(self.options.jobs.unwrap_or(groups.len()).max(1)) {
            results.par_extend(batch.par_iter().with_max_len(1).map(|group| self.compile(group.clone())));
        }
        let (mut compiled, mut errors) = (Vec::new(), Vec::new());
        for mut image in results.into_iter().filter_map(|result| result.map_err(|found| errors.extend(found)).ok()) {
            image.warnings.drain(..).for_each(messages::warn);
            toolchain::pass_on(&image.printed);
            compiled.push(image);
        }
        if errors.is_empty() { Ok(compiled) } else { Err(errors) }
    }

    fn pack(&self, kind: OffloadKind, images: &[&Compiled]) -> Result<Vec<Input>> {
        let entries: Vec<_> = images.iter().map(|image| image.entry(kind)).collect();
        let contents = match kind {
            OffloadKind::Hip => {
                let compression = super::bundler::compression(self.options.compress, self.options.compression_level)?;
                let form = Form::Binary { alignment: bundler::RUNTIME_ALIGNMENT };
                vec![bundler::bundle(&bundler::runtime_files(&entries)?, form, false, compression)?.join()]
            }
            OffloadKind::Cuda => {
                let path = self.toolchain.path("cuda", "fatbin");
                let describe = |image: &&Compiled| {
                    let sm = image.group.target.processor().trim_start_matches("sm_");
                    OsString::from_iter([format!("--image3=kind=elf,sm={sm},file=").as_ref(), image.path.as_os_str()])
                };
                let arguments = ["-64".into(), "--create".into(), path.clone().into()]
                    .into_iter()
                    .chain(images.iter().map(describe));
                toolchain::pass_on(
                    &self.toolchain.run(&self.toolchain.cuda_tool("fatbinary"), &Vec::from_iter(arguments))?,
                );
                vec![self.toolchain.result(&path)?]
            }
            _ => entries.chunks(1).map(|entry| Ok(offload_binary::write(entry)?.join())).collect::<Result<_>>()?,
        };
        Ok(contents.into_iter().map(|bytes| Input::new(kind.name(), bytes)).collect())
    }

    /// Makes the object that hands `images` to their runtime.
    fn register(&self, kind: OffloadKind, images: &[Input]) -> Result<PathBuf> {
        let triple = self.options.host_triple.as_deref().unwrap_or(offload::host_triple());
        let mut module = offload::registration_module(Registration { kind, triple, is_relocatable: false }, images)?;
        if self.options.print_wrapped_module {
            self.version.prepare(&mut module, Format::Text)?.write(&mut std::io::stderr())?;
        }
        let stem = format!("{}.image.wrapper", kind.name());
        let (source, object) = (self.toolchain.path(&stem, "bc"), self.toolchain.path(&stem, "o"));
        let lowered = self.version.prepare(&mut module, Format::Bitcode)?;
        files::write(&source, |out| lowered.write(out))?;
        let words =
            ["--no-default-config", &format!("--target={triple}"), "-fPIC", "-w", "-c", "-o"].map(OsString::from);
        let arguments = [&words[..], &[object.clone().into(), source.into()]].concat();
        toolchain::pass_on(&self.toolchain.run(&self.toolchain.clang, &arguments)?);
        Ok(object)
    }
}
