//! Any bitstream can be listed and measured, up to its damage.

#![no_main]

use bitweld_ir::bitcode::dump::{self, Detail, Statistics};

libfuzzer_sys::fuzz_target!(|data: &[u8]| bitweld_fuzz::run(|| {
    let _ = dump::list(data, &mut std::io::sink());
    let statistics = Statistics::gather(data, Detail::Records);
    let bits: u64 = statistics.blocks.iter().map(|block| block.bits).sum();
    assert_eq!(bits + statistics.other_bits, 8 * data.len() as u64);
}));
