//! The cases that need nothing but bitweld.

mod transcript;

use std::process::ExitCode;

const ROUND_TRIPS: &[&str] = &["bitweld dis", "bitweld as | bitweld dis"];

fn main() -> ExitCode {
    let mut trials = transcript::trials("cases", "test", |path| transcript::run(path, &[]));
    trials.extend(transcript::trials("round-trip", "ll", |path| transcript::round_trip(path, ROUND_TRIPS, &[])));
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}
