//! The phases of a run: a progress bar on a terminal once it has taken a second, and the report of `--time`.

use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);

static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    Mutex::new(State { phase: "start", since: Instant::now(), totals: Vec::new(), count: None, bar: Bar::NotYet })
});

struct State {
    phase: &'static str,
    since: Instant,
    /// The time of each phase so far, in the order in which they first ended.
    totals: Vec<(&'static str, Duration)>,
    /// How many inputs are done, and of how many.
    count: Option<(usize, usize)>,
    bar: Bar,
}

enum Bar {
    NotYet,
    Shown(ProgressBar),
    Never,
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts the clock, and on a terminal the thread that draws the bar.
pub fn start() {
    let started = state().since;
    if io::stderr().is_terminal() {
        // Without the thread there is only no bar.
        let _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(PATIENCE);
            while draw(started) {
                std::thread::sleep(REDRAW);
            }
        });
    }
}

/// Returns whether to draw again.
fn draw(started: Instant) -> bool {
    let mut state = state();
    if matches!(state.bar, Bar::NotYet) {
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
        state.bar = Bar::Shown(bar.with_elapsed(started.elapsed()));
    }
    let Bar::Shown(bar) = &state.bar else { return false };
    let template = match state.count {
        Some((done, total)) if done < total => {
            bar.update(|position| {
                position.set_len(total as u64);
                position.set_pos(done as u64);
            });
            "{spinner} {elapsed:>3} {msg:8} [{bar:30}] {pos}/{len}"
        }
        _ => "{spinner} {elapsed:>3} {msg}",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("a valid template").progress_chars("=> "));
    bar.set_message(state.phase);
    bar.tick();
    true
}

/// Ends the present phase and begins the next. The times of phases with the same name add up.
pub fn phase(name: &'static str) {
    let (mut state, now) = (state(), Instant::now());
    let (ended, spent) = (state.phase, now - state.since);
    match state.totals.iter_mut().find(|(name, _)| *name == ended) {
        Some((_, total)) => *total += spent,
        None => state.totals.push((ended, spent)),
    }
    (state.phase, state.since) = (name, now);
}

/// Says how many of the command's inputs are done.
pub fn count(done: usize, total: usize) {
    state().count = Some((done, total));
}

/// Takes the bar off the screen while `print` runs.
pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    match &state().bar {
        Bar::Shown(bar) => bar.suspend(print),
        _ => print(),
    }
}

/// Removes the bar for good, as standard output may end up on the same terminal, directly or through a pager.
pub fn make_way_for_stdout() {
    if let Bar::Shown(bar) = std::mem::replace(&mut state().bar, Bar::Never) {
        bar.finish_and_clear();
    }
}

/// Ends the last phase, and with `report` lists them all on standard error.
pub fn finish(report: bool) {
    make_way_for_stdout();
    if report {
        phase("end");
        let totals = std::mem::take(&mut state().totals);
        let total = ("total", totals.iter().map(|(_, spent)| *spent).sum());
        for (name, spent) in totals.into_iter().chain([total]) {
            let _ = writeln!(io::stderr(), "{name:12}{:10.1} ms", spent.as_secs_f64() * 1000.0);
        }
    }
}
