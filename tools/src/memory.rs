//! The allocator, and the size of its pages.

use std::sync::atomic::{AtomicU64, Ordering};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Huge pages save a small job a fifth of its time. In a large job they hold a fifth more memory, and on a virtual
/// machine that hands free memory back to its host they are also slower to get.
const MOST_INPUT_FOR_HUGE_PAGES: u64 = 8 << 20;

/// Says that an input of this size is about to be read.
pub fn note_input(size: u64) {
    static TOTAL: AtomicU64 = AtomicU64::new(0);
    let before = TOTAL.fetch_add(size, Ordering::Relaxed);
    if before <= MOST_INPUT_FOR_HUGE_PAGES && before.saturating_add(size) > MOST_INPUT_FOR_HUGE_PAGES {
        // It is only advice, which a sandbox may refuse.
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}
