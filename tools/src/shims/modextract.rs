//! `llvm-modextract`

use std::ffi::OsString;
use std::path::PathBuf;

use bitweld_ir::Error;
use bitweld_ir::container::join;
use bitweld_ir::ir::LlvmVersion;

use crate::files;
use crate::messages::Outcome;
use crate::options::ReadArgs;

/// Take one module out of a file that has several
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  llvm-modextract -n 1 both.bc -o second.bc")]
struct Args {
    /// The file, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,

    /// Which module, counted from 0
    #[arg(short, value_name = "INDEX")]
    number: usize,

    /// The output file, or - for standard output
    #[arg(short, value_name = "FILE")]
    output: PathBuf,

    /// Has no effect: bitcode is always copied as it is
    #[arg(short)]
    binary: bool,
}

pub fn run(words: Vec<OsString>, _: Option<LlvmVersion>) -> Outcome {
    let args: Args = super::parse(words)?;
    let sources = ReadArgs::default().modules(&args.input)?;
    let missing = Error::new(format!("it has no module {}, as its last is {}", args.number, sources.len() - 1));
    let source = sources.into_iter().nth(args.number).ok_or_else(|| missing.in_file(&args.input.to_string_lossy()))?;
    Ok(files::write_binary(&args.output, &join(&[source.into_bitcode()?]))?)
}
