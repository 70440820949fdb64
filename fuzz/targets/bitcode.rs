//! The bitcode reader, and then the verifier, the writers and lowering.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if data.starts_with(b"BC") {
        bitweld_fuzz::run(|| bitweld_fuzz::check_modules(data));
    }
});
