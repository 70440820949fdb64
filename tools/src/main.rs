//! The `bitweld` command: arguments, files, messages and exit codes. All logic is in the libraries.

mod arguments;
mod commands;
mod files;
mod messages;
mod options;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use messages::Outcome;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Room for recursion over types and constants as deep as the readers allow. Untouched stack costs nothing.
const STACK_SIZE: usize = 16 << 20;

/// LLVM bitcode tools with no LLVM inside
#[derive(Parser)]
#[command(name = "bitweld", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Use at most this many threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
}

fn run() -> Outcome {
    let definition = Cli::command();
    let words = arguments::prepare(&definition, std::env::args_os())?;
    let cli = Cli::from_arg_matches(&definition.try_get_matches_from(words)?)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.map_or(0, usize::from)).stack_size(STACK_SIZE);
    let pool = pool.build().map_err(|error| bitweld_ir::Error::new(format!("cannot start threads: {error}")))?;
    pool.install(|| cli.command.run())
}

fn main() -> ExitCode {
    run().map_or_else(messages::Failure::report, |()| ExitCode::SUCCESS)
}
