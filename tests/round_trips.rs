//! Seeded properties of the round trips, on damaged copies of the modules in `round-trip/`.

use bitweld_ir::{Format, Module, WriteOptions};
use proptest::prelude::*;
use proptest::sample::{Index, select};

const SEEDS: &[&str] = &[
    include_str!("round-trip/attributes.ll"),
    include_str!("round-trip/constants.ll"),
    include_str!("round-trip/debug-nodes.ll"),
    include_str!("round-trip/debug-records.ll"),
    include_str!("round-trip/exceptions.ll"),
    include_str!("round-trip/globals.ll"),
    include_str!("round-trip/instructions.ll"),
    include_str!("round-trip/types.ll"),
];

fn convert(bytes: &[u8], format: Format) -> bitweld_ir::Result<Vec<u8>> {
    let mut written = Vec::new();
    Module::from_bytes("module", bytes.to_vec())?
        .write(&WriteOptions { format, ..Default::default() }, &mut written)?;
    Ok(written)
}

fn without_comments(text: &[u8]) -> Vec<String> {
    let line = |line: &str| line.split("  ; ").next().unwrap().trim_end().to_owned();
    String::from_utf8_lossy(text).lines().filter(|line| !line.starts_with(';')).map(line).collect()
}

/// What is accepted can be printed, and what verifies and can be written reads back the same.
fn check(bytes: &[u8]) {
    let Ok(module) = Module::from_bytes("module", bytes.to_vec()) else { return };
    let text = convert(bytes, Format::Text).unwrap();
    if let (Ok(()), Ok(bitcode)) = (module.verify(), convert(bytes, Format::Bitcode)) {
        assert_eq!(without_comments(&convert(&bitcode, Format::Text).unwrap()), without_comments(&text));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn text_with_one_word_replaced(seed in select(SEEDS), to: Index, from: Index) {
        let mut words: Vec<_> = seed.split(' ').collect();
        let position = to.index(words.len());
        words[position] = *from.get(&words);
        check(words.join(" ").as_bytes());
    }

    #[test]
    fn bitcode_with_one_bit_flipped(seed in select(SEEDS), byte: Index, bit in 0..8) {
        let mut bitcode = convert(seed.as_bytes(), Format::Bitcode).unwrap();
        *byte.get_mut(&mut bitcode) ^= 1u8 << bit;
        check(&bitcode);
    }
}
