//! Measures the total time during which some work is in progress.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Runs while at least one [`Lap`] is alive, so overlapping time counts once. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Stopwatch(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    laps: usize,
    since: Option<Instant>,
    accumulated: Duration,
}

/// Keeps a [`Stopwatch`] running until it is dropped.
#[derive(Debug)]
pub struct Lap(Stopwatch);

impl Stopwatch {
    /// Starts the stopwatch, unless it is already running.
    pub fn start(&self) -> Lap {
        let mut state = self.0.lock();
        state.laps += 1;
        state.since.get_or_insert_with(Instant::now);
        Lap(self.clone())
    }

    /// Returns the total running time.
    pub fn elapsed(&self) -> Duration {
        let state = self.0.lock();
        state.accumulated + state.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Sleeps until `limit` has passed, not counting the time during which the stopwatch runs.
    pub(crate) async fn sleep_excluding(&self, limit: Duration) {
        const MIN_SLEEP: Duration = Duration::from_millis(10);
        let start = Instant::now();
        let at_start = self.elapsed();
        let used = || start.elapsed().saturating_sub(self.elapsed().saturating_sub(at_start));
        while let Some(remaining) = limit.checked_sub(used()) {
            tokio::time::sleep(remaining.max(MIN_SLEEP)).await;
        }
    }
}

impl Drop for Lap {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.laps -= 1;
        if state.laps == 0 {
            let lap = state.since.take().map_or(Duration::ZERO, |since| since.elapsed());
            state.accumulated += lap;
        }
    }
}
