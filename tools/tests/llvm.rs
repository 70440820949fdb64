//! The cases that compare bitweld with LLVM 22's tools.

mod transcript;

use std::path::PathBuf;
use std::process::ExitCode;

const ROUND_TRIPS: &[&str] = &["llvm-as --preserve-bc-uselistorder=false | bitweld dis", "bitweld as | llvm-dis"];

fn tools() -> [PathBuf; 1] {
    [std::env::var_os("LLVM_BIN").map_or("/usr/lib/llvm-22/bin".into(), PathBuf::from)]
}

fn main() -> ExitCode {
    let [llvm] = tools();
    assert!(llvm.join("llvm-dis").exists(), "no LLVM 22 in {}: install it, or set LLVM_BIN", llvm.display());
    let mut trials = transcript::trials("llvm", "test", |path| transcript::run(path, &tools()));
    trials.extend(transcript::trials("round-trip", "ll", |path| transcript::round_trip(path, ROUND_TRIPS, &tools())));
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}
