//! Archives, objects, bundles, offload binaries and fat binaries.

#![no_main]

use bitweld_ir::container::Selector;
use bitweld_ir::input::OpenOptions;
use bitweld_ir::inspect::size::Sizes;
use bitweld_linker::offload;

libfuzzer_sys::fuzz_target!(|data: &[u8]| bitweld_fuzz::run(|| {
    let (input, options) = (bitweld_fuzz::input(data), OpenOptions::default());
    let _ = offload::list(&input, &options);
    let _ = offload::bundler::list(&input, &options);
    let _ = offload::prune(&input, &options, &[Selector("gfx90a".into())]);
    let _ = Sizes::of(&input, &options);
    let _ = offload::group(&[offload::HostInput { input, whole_archive: true }], &options, |_| true);
}));
