//! The options that several commands share, and the reading and writing that they steer.

use std::io::Write;
use std::path::{Path, PathBuf};

use bitweld_ir::container::Selector;
use bitweld_ir::input::{Input, ModuleSource, OpenOptions};
use bitweld_ir::ir::{LlvmVersion, Module};
use bitweld_ir::output::{self, Format, Prepared, Release, WriteOptions};
use bitweld_ir::text::parse::ParseOptions;
use bitweld_ir::{Error, Escaped, Result};

use crate::{colour, files, messages, progress};

/// How inputs are opened.
#[derive(clap::Args, Default)]
pub struct ReadArgs {
    /// Take what a text input refers to but does not define as unknown
    #[arg(long)]
    pub allow_incomplete_ir: bool,

    /// Read this target's device images, such as gfx90a or sm_90, in place of the host's code
    #[arg(long, value_name = "ARCH")]
    pub offload_arch: Option<String>,
}

impl ReadArgs {
    pub fn open_options(&self) -> OpenOptions {
        OpenOptions {
            parse: ParseOptions { allow_incomplete_ir: self.allow_incomplete_ir },
            offload_arch: self.offload_arch.clone().map(Selector),
            load: Some(files::load),
        }
    }

    /// The modules of an input.
    pub fn modules(&self, path: &Path) -> Result<Vec<ModuleSource>> {
        progress::phase("read");
        files::read(path)?.modules(&self.open_options())
    }

    /// The only module of an input.
    pub fn single_module(&self, path: &Path) -> Result<ModuleSource> {
        only(self.modules(path)?, path)
    }
}

/// The only one of the modules of the input `path`.
pub fn only(modules: Vec<ModuleSource>, path: &Path) -> Result<ModuleSource> {
    <[_; 1]>::try_from(modules).map(|[module]| module).map_err(|modules| {
        let hint = match modules.iter().find(|module| module.name != modules[0].name) {
            Some(_) => format!("name one, as in '{}'", Escaped(modules[0].name.as_bytes())),
            None => "`bitweld split` takes them apart".to_owned(),
        };
        Error::new(format!("expected one module, and found {}; {hint}", modules.len())).in_file(&path.to_string_lossy())
    })
}

/// The LLVM that modules are written for.
#[derive(clap::Args, Default)]
pub struct VersionArgs {
    /// Write for this LLVM, from 7 to 22, or with 'input' for the newest that made an input
    #[arg(long, value_name = "N", env = "BITWELD_LLVM", overrides_with = "llvm", value_parser = parse_release)]
    llvm: Option<Release>,
}

fn parse_release(text: &str) -> Result<Release> {
    if text.is_empty() { Ok(Release::Current) } else { text.parse() }
}

impl VersionArgs {
    /// For what the user's own clang will read: the release in a shim's name, `BITWELD_LLVM`, or that of the inputs.
    pub fn for_toolchain(suffix: Option<LlvmVersion>) -> Result<Self> {
        let given = suffix.map(|version| version.0.to_string()).or_else(|| std::env::var("BITWELD_LLVM").ok());
        Ok(VersionArgs { llvm: Some(given.as_deref().map_or(Ok(Release::Input), parse_release)?) })
    }

    /// Makes a module ready to be written, and shows its warnings.
    pub fn prepare<'a>(&self, module: &'a mut Module, format: Format) -> Result<Prepared<'a>> {
        module.warnings.drain(..).for_each(messages::warn);
        if self.llvm.is_some() {
            progress::phase("lower");
        }
        let prepared = output::prepare(module, &WriteOptions { format, release: self.llvm.unwrap_or_default() })?;
        prepared.warnings().iter().for_each(messages::warn);
        prepared.dropped.iter().for_each(|(kind, count)| messages::detail(format_args!("dropped {kind}: {count}")));
        Ok(prepared)
    }
}

/// Where and how a module is written.
#[derive(clap::Args, Default)]
pub struct WriteArgs {
    /// The output file, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Write bitcode even to a terminal
    #[arg(short, long)]
    pub force: bool,

    #[command(flatten)]
    pub version: VersionArgs,
}

impl WriteArgs {
    /// The output that was asked for, or else standard output.
    pub fn output_or_stdout(&self) -> &Path {
        self.output.as_deref().unwrap_or(Path::new("-"))
    }

    /// The output that was asked for, or else `input` with the extension `old` changed to `new`, as in LLVM's tools.
    pub fn output_beside(&self, input: &Path, old: &str, new: &str) -> PathBuf {
        match &self.output {
            Some(output) => output.clone(),
            None if files::is_standard_stream(input) => input.to_owned(),
            None if input.extension().is_some_and(|extension| extension == old) => input.with_extension(new),
            None => input.with_added_extension(new),
        }
    }

    /// Shows the module's warnings and writes it.
    pub fn write(&self, module: &mut Module, format: Format, path: &Path) -> Result<()> {
        if format == Format::Bitcode && !self.force {
            files::refuse_terminal(path)?;
        }
        let prepared = self.version.prepare(module, format)?;
        progress::phase("write");
        if format == Format::Text && files::is_standard_stream(path) {
            return colour::print_ir(|out| prepared.write(out));
        }
        files::write(path, |out| prepared.write(out))
    }

    /// Writes the bitcode of a module that is still being worked on, and so must not be lowered itself.
    pub fn write_snapshot(&self, module: &mut Module, path: &Path) -> Result<()> {
        let write =
            |module: &mut Module, out: &mut (dyn Write + Send)| output::write(module, &WriteOptions::default(), out);
        if self.version.llvm.is_none() {
            return files::write(path, |out| write(module, out));
        }
        let mut bytes = Vec::new();
        write(module, &mut bytes)?;
        let mut copy = only(Input::new(&module.name, bytes).modules(&OpenOptions::default())?, path)?.read()?;
        copy.producer.clone_from(&module.producer);
        self.write(&mut copy, Format::Bitcode, path)
    }
}

/// The output of a command whose result is a module in either form.
#[derive(clap::Args)]
pub struct ModuleOutput {
    #[command(flatten)]
    pub write: WriteArgs,

    /// Write text instead of bitcode
    #[arg(short = 'S')]
    text: bool,
}

impl ModuleOutput {
    pub fn write(&self, mut module: Module) -> Result<()> {
        self.write.write(
            &mut module,
            if self.text { Format::Text } else { Format::Bitcode },
            self.write.output_or_stdout(),
        )?;
        abandon(module);
        Ok(())
    }
}

/// Lets go of the last module of a run without freeing it, which the end of the process does at no cost.
pub fn abandon(module: Module) {
    std::mem::forget(module);
}
