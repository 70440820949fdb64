//! `bitweld as`

use std::path::PathBuf;

use bitweld_ir::container::FileKind;
use bitweld_ir::container::join;
use bitweld_ir::input::ModuleSource;
use bitweld_ir::ir::Module;
use bitweld_ir::output::Format;
use bitweld_ir::verify;

use crate::messages::{self, Outcome};
use crate::options::{self, ReadArgs, WriteArgs};
use crate::{files, progress};

/// Write a module as bitcode
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bitweld as program.ll -o program.bc\n  bitweld as program.bc --llvm 14 -o old.bc")]
pub struct Args {
    /// Text or bitcode, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,

    /// Do not verify the module
    #[arg(long)]
    disable_verify: bool,

    /// Only read and verify the module
    #[arg(long, conflicts_with = "output")]
    disable_output: bool,

    /// Count what an older LLVM has no place for
    #[arg(short, long)]
    verbose: bool,

    #[command(flatten)]
    write: WriteArgs,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        messages::set_verbose(self.verbose);
        progress::phase("read");
        let (input, output) = (files::read(&self.input)?, self.write.output_beside(&self.input, "ll", "bc"));
        let (sources, is_bitcode) = (input.modules(&self.read.open_options())?, input.kind() == FileKind::Bitcode);
        drop(input);
        if self.disable_output {
            return sources.into_iter().try_for_each(|source| self.checked(source).map(drop));
        }
        if sources.len() == 1 || !is_bitcode {
            let mut module = self.checked(options::only(sources, &self.input)?)?;
            self.write.write(&mut module, Format::Bitcode, &output)?;
            options::abandon(module);
            return Ok(());
        }
        let mut parts = Vec::new();
        for source in sources {
            let mut bytes = Vec::new();
            self.write.version.prepare(&mut self.checked(source)?, Format::Bitcode)?.write(&mut bytes)?;
            parts.extend(bitweld_ir::bitcode::read::modules(&bytes.into())?);
        }
        Ok(files::write_binary(&output, &join(&parts))?)
    }

    fn checked(&self, source: ModuleSource) -> Outcome<Module> {
        let mut module = source.read()?;
        if !self.disable_verify {
            progress::phase("verify");
            verify::check(&mut module)?;
        }
        if module.warnings.is_empty() {
            module.keep_hash();
        }
        module.warnings.drain(..).for_each(messages::warn);
        Ok(module)
    }
}
