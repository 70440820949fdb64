//! The `bitweld` command: arguments, files, messages and exit codes. All logic is in the libraries.

mod arguments;
mod colour;
mod commands;
mod draft;
mod files;
mod json;
mod linker_inputs;
mod linking;
mod memory;
mod messages;
mod options;
mod progress;
mod shims;
mod table;

use std::io::Write;

use bitweld_ir::ir::LlvmVersion;
use clap::{CommandFactory, FromArgMatches, Parser};

use messages::Outcome;
use shims::Invocation;

/// Room for recursion over types and constants as deep as the readers allow. Untouched stack costs nothing.
const STACK_SIZE: usize = 16 << 20;

/// LLVM bitcode tools with no LLVM inside
#[derive(Parser)]
#[command(name = "bitweld", version = version(), after_help = "Example:\n  bitweld link main.bc libhelpers.a -o program.bc")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Use at most this many threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,

    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,

    /// Report the time of each phase on standard error
    #[arg(long, global = true)]
    time: bool,
}

fn version() -> &'static str {
    let (newest, read, written) = (LlvmVersion::NEWEST.0, LlvmVersion::OLDEST_READ, LlvmVersion::OLDEST_WRITTEN);
    let current = LlvmVersion::CURRENT.0;
    format!("{}\nreads {read} to {newest}, and writes {written} to {current}", env!("CARGO_PKG_VERSION")).leak()
}

fn run() -> Outcome {
    memory::start();
    progress::start();
    let words = match Invocation::of(arguments::expand_response_files(std::env::args_os())?) {
        Invocation::Shim(run) => return run_in_pool(None, false, run),
        Invocation::Command(words) => words,
    };
    let definition = Cli::command();
    let words = arguments::prepare(&definition, words);
    let cli = Cli::from_arg_matches(&definition.try_get_matches_from(words)?)?;
    colour::choose(cli.color);
    run_in_pool(cli.threads, cli.time, || cli.command.run())
}

fn run_in_pool(threads: Option<u16>, report_time: bool, command: impl FnOnce() -> Outcome + Send) -> Outcome {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).stack_size(STACK_SIZE);
    let pool = pool.build().map_err(|error| bitweld_ir::Error::new(format!("cannot start threads: {error}")))?;
    pool.install(|| {
        let outcome = command();
        progress::finish(report_time);
        exit(outcome)
    })
}

/// Ends the process at once. Stopping the threads and emptying the allocator would take longer than a small job.
fn exit(outcome: Outcome) -> ! {
    let status = outcome.map_or_else(messages::Failure::report, |()| 0);
    let _ = std::io::stdout().flush();
    // SAFETY: `_exit` has no requirements. Every output is complete, and every temporary file is gone.
    #[allow(unsafe_code)]
    unsafe {
        libc::_exit(status.into())
    }
}

fn main() {
    exit(run())
}
