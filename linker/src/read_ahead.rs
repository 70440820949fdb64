//! Preparing the next inputs on other threads while one thread takes them in order.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use rayon::Yield;

/// Gives `consume` what `prepare` makes of each item, in order, until it fails.
///
/// Only a few items are prepared ahead, which bounds the memory that they hold.
pub(crate) fn for_each<I: Send, T: Send, E>(
    items: impl IntoIterator<Item = I>,
    prepare: impl Fn(I) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let threads = rayon::current_num_threads();
    let window = if threads == 1 { 1 } else { threads + 2 };
    let (mut items, mut pending, prepare) = (items.into_iter(), VecDeque::new(), &prepare);
    rayon::in_place_scope_fifo(|scope| {
        loop {
            for item in items.by_ref().take(window - pending.len()) {
                let (sender, receiver) = mpsc::sync_channel(1);
                pending.push_back(receiver);
                // Nobody is listening any more once `consume` has failed.
                scope.spawn_fifo(move |_| drop(sender.send(prepare(item))));
            }
            let Some(prepared) = pending.pop_front().and_then(help_until_received) else { return Ok(()) };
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
