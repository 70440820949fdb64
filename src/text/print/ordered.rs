//! Producing pieces of text on all threads, and writing them in order while later ones are produced.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// How many finished pieces, for each thread, may wait for an earlier one. This bounds the memory.
const WAITING_PER_THREAD: usize = 4;

#[derive(Default)]
struct Queue {
    /// The number of the piece to write next.
    turn: usize,
    finished: BTreeMap<usize, Vec<u8>>,
    spare_buffers: Vec<Vec<u8>>,
    error: Option<io::Error>,
}

/// A panic in a worker is passed on by the scope that the workers run in.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes the text of each of `jobs`. Each thread calls `new_worker` once, for a function that appends a job's text to
/// an empty buffer.
///
/// `jobs` is advanced by one thread at a time, so it is the place for work that has to be done in order. Neither it
/// nor the workers may use the thread pool themselves, since its threads wait for each other here.
pub(super) fn write_in_order<J, W: FnMut(J, &mut Vec<u8>)>(
    jobs: impl Iterator<Item = J> + Send,
    new_worker: impl Fn() -> W + Sync,
    out: &mut (dyn Write + Send),
) -> io::Result<()> {
    let threads = rayon::current_num_threads();
    let (jobs, out) = (Mutex::new(jobs.fuse().enumerate()), Mutex::new(out));
    let (queue, progress) = (Mutex::new(Queue::default()), Condvar::new());
    let work = || {
        let (mut worker, mut buffer) = (None, Vec::new());
        loop {
            let Some((number, job)) = lock(&jobs).next() else { return };
            worker.get_or_insert_with(&new_worker)(job, &mut buffer);
            let mut state = lock(&queue);
            state.finished.insert(number, buffer);
            // Only one thread finds the piece whose turn it is, and the turn moves on once that is written.
            while let (turn, None) = (state.turn, &state.error)
                && let Some(mut piece) = state.finished.remove(&turn)
            {
                drop(state);
                let written = lock(&out).write_all(&piece);
                piece.clear();
                state = lock(&queue);
                state.spare_buffers.push(piece);
                (state.turn, state.error) = (turn + 1, written.err());
                progress.notify_all();
            }
            let is_full =
                |state: &mut Queue| state.error.is_none() && state.finished.len() > WAITING_PER_THREAD * threads;
            state = progress.wait_while(state, is_full).unwrap_or_else(PoisonError::into_inner);
            if state.error.is_some() {
                return;
            }
            buffer = state.spare_buffers.pop().unwrap_or_default();
        }
    };
    rayon::scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| work()));
        work();
    });
    lock(&queue).error.take().map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_numbers(out: &mut (dyn Write + Send)) -> io::Result<()> {
        let worker = |number: u32, buffer: &mut Vec<u8>| buffer.extend(number.to_le_bytes());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
        pool.install(|| write_in_order(0..5000, || worker, out))
    }

    #[test]
    fn pieces_keep_their_order() {
        let mut out = Vec::new();
        write_numbers(&mut out).unwrap();
        assert!(out.into_iter().eq((0..5000).flat_map(u32::to_le_bytes)));
    }

    #[test]
    fn a_failed_write_stops_every_thread() {
        assert_eq!(write_numbers(&mut &mut [0; 100][..]).unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
