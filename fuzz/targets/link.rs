//! Both kinds of link, and the comparison, on the modules between form feeds.

#![no_main]

use bitweld_ir::input::OpenOptions;
use bitweld_ir::inspect::diff::diff;
use bitweld_ir::output::{self, WriteOptions};
use bitweld_linker::link::{LinkOptions, link};
use bitweld_linker::lto::{LtoInput, LtoOptions, OutputKind, lto};
use bitweld_linker::{LinkFile, Settings};

libfuzzer_sys::fuzz_target!(|data: &[u8]| bitweld_fuzz::run(|| {
    let inputs: Vec<_> = data.split(|&byte| byte == 0x0c).take(3).map(bitweld_fuzz::input).collect();
    let files: Vec<_> = inputs.iter().cloned().map(LinkFile::Open).collect();
    let bit = |position: usize| data.len() >> position & 1 != 0;
    let settings = Settings { disable_verify: bit(2), explain: true, ..Settings::default() };
    let merged = link(
        &files,
        &LinkOptions { only_needed: bit(0), internalize: bit(1), settings: settings.clone(), ..LinkOptions::default() },
    );
    let output_kind = if bit(0) { OutputKind::Shared } else { OutputKind::Executable };
    let resolved = lto(
        &files.into_iter().map(LtoInput::from).collect::<Vec<_>>(),
        &LtoOptions { output_kind, settings, ..LtoOptions::default() },
    );
    for mut linked in [merged, resolved].into_iter().flatten() {
        linked.map().expect("the link kept its explanation");
        let _ = output::write(&mut linked.module, &WriteOptions::default(), &mut std::io::sink());
    }
    let sources = inputs.iter().flat_map(|input| input.modules(&OpenOptions::default()).unwrap_or_default());
    if let Ok(pair) = sources.take(2).collect::<Vec<_>>().try_into() {
        let _ = diff(pair, bit(1));
    }
}));
