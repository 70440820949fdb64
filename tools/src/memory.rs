//! The allocator, and the size of its pages.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Huge pages save a job with this much input a fifth of its time. A smaller one would clear far more memory than it
/// uses. In a larger one they hold a fifth more, and on a virtual machine that hands free memory back to its host they
/// are also slower to get.
const INPUT_FOR_HUGE_PAGES: Range<u64> = 256 << 10..8 << 20;

/// Prepares for a job that has no input yet.
pub fn start() {
    allow_huge_pages(false);
}

/// Says that an input of this size is about to be read.
pub fn note_input(size: u64) {
    static TOTAL: AtomicU64 = AtomicU64::new(0);
    let before = TOTAL.fetch_add(size, Ordering::Relaxed);
    let [had, has] = [before, before.saturating_add(size)].map(|total| INPUT_FOR_HUGE_PAGES.contains(&total));
    if had != has {
        allow_huge_pages(has);
    }
}

/// Goes back to the setting that the process started with, since the tools that it runs inherit it.
pub fn prepare_for_tools() {
    allow_huge_pages(true);
}

/// It is only advice, which a sandbox may refuse.
fn allow_huge_pages(_allows: bool) {
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};
        static WERE_ALLOWED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        if *WERE_ALLOWED.get_or_init(|| transparent_huge_pages_are_disabled() == Ok(false)) {
            let _ = disable_transparent_huge_pages(!_allows);
        }
    }
}
