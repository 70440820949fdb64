//! The parser, and then the verifier, the writers and lowering.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| bitweld_fuzz::run(|| {
    let mut options = bitweld_ir::input::OpenOptions::default();
    options.parse.allow_incomplete_ir = data.len().is_multiple_of(4);
    for source in bitweld_fuzz::input(data).modules(&options).unwrap_or_default() {
        bitweld_fuzz::check_module(source, data.len());
    }
}));
