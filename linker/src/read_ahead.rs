//! Preparing the next inputs side by side while they are taken one at a time, in order.
//!
//! Taking is the part that cannot be shared, so it always comes first, on whichever thread finds the next input ready.
//! No thread ever waits: one that finds nothing to do goes back to the pool, and helps the others with their inputs.

use std::collections::VecDeque;
use std::iter::Fuse;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::Scope;

/// Merging an input takes longer than reading it at some times and less long at others. This much evens that out.
const SLACK_BYTES: usize = 20 << 20;
const BYTES_PER_THREAD: usize = 4 << 20;
const ITEMS_PER_THREAD: usize = 32;

/// Gives `consume` what `prepare` makes of each item, in order, until it fails.
///
/// Only so many bytes of input, by `size`, are prepared ahead, which bounds the memory that they hold.
pub(crate) fn for_each<I, T: Send, E: Send>(
    items: impl IntoIterator<Item = I, IntoIter: Send>,
    size: impl Fn(&I) -> usize + Sync,
    prepare: impl Fn(I) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let (items, window) = (Some(items.into_iter().fuse()), VecDeque::new());
    let state = State { items, consume: Some(&mut consume), window, consumed: 0, workers: 1, outcome: Ok(()) };
    let pipeline = Pipeline { size: &size, prepare: &prepare, state: Mutex::new(state) };
    rayon::scope(|scope| pipeline.work(scope));
    pipeline.state.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

struct Pipeline<'a, Items: Iterator, T, E> {
    size: &'a (dyn Fn(&Items::Item) -> usize + Sync),
    prepare: &'a (dyn Fn(Items::Item) -> T + Sync),
    state: Mutex<State<'a, Items, T, E>>,
}

/// A worker takes `items` or `consume` out to use it. The lock is never held meanwhile, since a thread that waits for
/// parallel work may start another worker.
struct State<'a, Items, T, E> {
    items: Option<Fuse<Items>>,
    consume: Option<&'a mut (dyn FnMut(T) -> Result<(), E> + Send)>,
    /// The items from the start of their preparation until they have been consumed, with their sizes.
    window: VecDeque<(Option<T>, usize)>,
    consumed: usize,
    workers: usize,
    outcome: Result<(), E>,
}

impl<Items, T, E> State<'_, Items, T, E> {
    fn has_room(&self) -> bool {
        let threads = rayon::current_num_threads();
        let sizes = || self.window.iter().map(|&(_, size)| size).filter(|&size| size > 0);
        self.window.len() < ITEMS_PER_THREAD * threads
            && (sizes().count() < threads || sizes().sum::<usize>() < SLACK_BYTES + BYTES_PER_THREAD * threads)
    }
}

impl<'a, Items: Iterator + Send, T: Send, E: Send> Pipeline<'a, Items, T, E> {
    fn state(&self) -> MutexGuard<'_, State<'a, Items, T, E>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work<'s>(&'s self, scope: &Scope<'s>) {
        let mut state = self.state();
        let mut is_exhausted = false;
        while state.outcome.is_ok() {
            if let Some(consume) = state.consume.take() {
                if let Some(prepared) = state.window.front_mut().and_then(|(prepared, _)| prepared.take()) {
                    self.add_worker(state, scope);
                    let outcome = consume(prepared);
                    state = self.state();
                    state.window.pop_front();
                    (state.consume, state.consumed, state.outcome) = (Some(consume), state.consumed + 1, outcome);
                    continue;
                }
                state.consume = Some(consume);
            }
            let has_room = !is_exhausted && state.has_room();
            let Some(mut items) = state.items.take_if(|_| has_room) else { break };
            drop(state);
            let item = items.next().map(|item| ((self.size)(&item), item));
            state = self.state();
            (state.items, is_exhausted) = (Some(items), item.is_none());
            if let Some((size, item)) = item {
                let position = state.consumed + state.window.len();
                state.window.push_back((None, size));
                self.add_worker(state, scope);
                let prepared = (self.prepare)(item);
                state = self.state();
                let offset = position - state.consumed;
                state.window[offset].0 = Some(prepared);
            }
        }
        state.workers -= 1;
    }

    /// Lets go of the state, and has an idle thread, if there is one, look for work.
    fn add_worker<'s>(&'s self, mut state: MutexGuard<'_, State<'a, Items, T, E>>, scope: &Scope<'s>) {
        if state.workers < rayon::current_num_threads() && state.has_room() {
            state.workers += 1;
            scope.spawn(|scope| self.work(scope));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use rayon::prelude::*;

    use super::*;

    #[test]
    fn items_come_in_order_until_one_fails_and_few_are_prepared_after_it() {
        for threads in [1, 2, 8] {
            let (prepared, mut seen) = (AtomicUsize::new(0), Vec::new());
            let spin = |item: usize| (0..item % 7 * 100).into_par_iter().count();
            let prepare = |item| (item, spin(item), prepared.fetch_add(1, Ordering::Relaxed)).0;
            let consume = |item| {
                seen.push(item);
                spin(item + 3);
                if item == 2000 { Err(item) } else { Ok(()) }
            };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert_eq!(pool.install(|| for_each(0.., |_| SLACK_BYTES * 4, prepare, consume)), Err(2000));
            assert_eq!(seen, Vec::from_iter(0..=2000));
            assert!(prepared.into_inner() <= 2000 + threads);
        }
    }
}
