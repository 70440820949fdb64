//! `bitweld split`

use std::path::PathBuf;

use bitweld_ir::container::join;
use bitweld_linker::offload::FileNames;

use crate::files;
use crate::messages::Outcome;
use crate::options::ReadArgs;

/// Write each module of a file, a section or an archive to a bitcode file of its own, unchanged
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bitweld split program -o modules")]
pub struct Args {
    /// Bitcode with several modules, an object or a program with a .llvmbc section, or an archive
    input: PathBuf,

    /// The folder for the modules, which are numbered in order, as in 0-NAME.bc
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (sources, mut names) = (self.read.modules(&self.input)?, FileNames::default());
        // With leading zeros, a shell's pattern lists the files in their order.
        let digits = (sources.len() - 1).to_string().len();
        files::create_folder(&self.output)?;
        for (index, source) in sources.into_iter().enumerate() {
            let name = names.take(&format!("{index:0digits$}-{}", FileNames::stem(&source.name)), "bc");
            let contents = join(&[source.into_bitcode()?]);
            files::write_in_folder(&self.output, &name, |out| Ok(contents.write_to(out)?))?;
        }
        Ok(())
    }
}
