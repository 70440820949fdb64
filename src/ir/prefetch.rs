//! Asking for memory before it is needed. Passes over a large module otherwise spend half of their time waiting.

pub(super) const CACHE_LINE: usize = 64;

/// Starts to bring the memory at an address into the cache.
#[inline(always)]
pub(super) fn prefetch(_address: *const u8) {
    // SAFETY: every x86-64 has SSE, and a prefetch reads nothing, whatever the address.
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Starts to bring the first of `items` into the cache. In a long list, the processor takes over from there.
#[inline]
pub(super) fn prefetch_start<T>(items: &[T]) {
    let offsets = (0..size_of_val(items).min(12 * CACHE_LINE)).step_by(CACHE_LINE);
    offsets.for_each(|offset| prefetch(items.as_ptr().cast::<u8>().wrapping_add(offset)));
}
