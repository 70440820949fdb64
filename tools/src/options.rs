//! The options that several commands share, and the reading and writing that they steer.

use std::path::{Path, PathBuf};

use bitweld_ir::container::Selector;
use bitweld_ir::input::{ModuleSource, OpenOptions};
use bitweld_ir::ir::Module;
use bitweld_ir::output::{self, Format, WriteOptions};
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
        <[_; 1]>::try_from(self.modules(path)?).map(|[module]| module).map_err(|modules| {
            let hint = match modules.iter().find(|module| module.name != modules[0].name) {
                Some(_) => format!("name one, as in '{}'", Escaped(modules[0].name.as_bytes())),
                None => "`bitweld split` takes them apart".to_owned(),
            };
            Error::new(format!("expected one module, and found {}; {hint}", modules.len()))
                .in_file(&path.to_string_lossy())
        })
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
        module.drop_outdated_summary();
        module.warnings.drain(..).for_each(messages::warn);
        if format == Format::Bitcode && !self.force {
            files::refuse_terminal(path)?;
        }
        progress::phase("write");
        let options = WriteOptions { format };
        if format == Format::Text && files::is_standard_stream(path) {
            return colour::print_ir(|out| output::write(module, &options, out));
        }
        files::write(path, |out| output::write(module, &options, out))
    }
}

/// Lets go of the last module of a run without freeing it, which the end of the process does at no cost.
pub fn abandon(module: Module) {
    std::mem::forget(module);
}
