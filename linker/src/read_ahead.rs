//! Preparing the next inputs on other threads while one thread takes them in order.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use rayon::Yield;

/// Merging an input takes longer than reading it at some times and less long at others. This much evens that out.
const BYTES_PER_THREAD: usize = 4 << 20;
const ITEMS_PER_THREAD: usize = 16;

/// Gives `consume` what `prepare` makes of each item, in order, until it fails.
///
/// Only so many bytes of input, by `size`, are prepared ahead, which bounds the memory that they hold.
pub(crate) fn for_each<I: Send, T: Send, E>(
    items: impl IntoIterator<Item = I>,
    size: impl Fn(&I) -> usize,
    prepare: impl Fn(I) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let threads = rayon::current_num_threads();
    let (mut bytes, mut inputs) = (0, 0);
    let (mut items, mut pending, prepare) = (items.into_iter(), VecDeque::new(), &prepare);
    rayon::in_place_scope_fifo(|scope| {
        loop {
            while (pending.is_empty() || threads > 1 && (inputs < threads || bytes < BYTES_PER_THREAD * threads))
                && pending.len() < ITEMS_PER_THREAD * threads
                && let Some(item) = items.next()
            {
                let ((sender, receiver), size) = (mpsc::sync_channel(1), size(&item));
                pending.push_back((receiver, size));
                (bytes, inputs) = (bytes + size, inputs + usize::from(size > 0));
                // Nobody is listening any more once `consume` has failed.
                scope.spawn_fifo(move |_| drop(sender.send(prepare(item))));
            }
            let Some((receiver, size)) = pending.pop_front() else { return Ok(()) };
            let Some(prepared) = help_until_received(receiver) else { return Ok(()) };
            (bytes, inputs) = (bytes - size, inputs - usize::from(size > 0));
            consume(prepared)?;
        }
    })
}

/// Gives none if the sender panicked, which its scope then passes on.
fn help_until_received<T>(receiver: Receiver<T>) -> Option<T> {
    let mut patience = Duration::ZERO;
    loop {
        match receiver.recv_timeout(patience) {
            Ok(value) => return Some(value),
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let has_helped = rayon::yield_now() == Some(Yield::Executed);
        patience = if has_helped { Duration::ZERO } else { Duration::from_micros(100) };
    }
}
