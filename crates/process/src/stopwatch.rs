//! Adds up the time during which some work is going on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Runs while at least one [`Lap`] lives, so time that overlaps counts once. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Stopwatch(Arc<Mutex<Reading>>);

#[derive(Debug, Default)]
struct Reading {
    laps: usize,
    since: Option<Instant>,
    before: Duration,
}

/// Keeps a [`Stopwatch`] running until it is dropped.
#[derive(Debug)]
pub struct Lap(Stopwatch);

impl Stopwatch {
    /// Starts it, unless it runs already.
    pub fn start(&self) -> Lap {
        let mut reading = self.0.lock();
        reading.laps += 1;
        reading.since.get_or_insert_with(Instant::now);
        Lap(self.clone())
    }

    /// How long it has run in all.
    pub fn elapsed(&self) -> Duration {
        let reading = self.0.lock();
        reading.before + reading.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Returns once `limit` has passed, not counting the time during which it runs.
    pub(crate) async fn sleep_beside(&self, limit: Duration) {
        const SHORTEST: Duration = Duration::from_millis(10);
        let (start, at_start) = (Instant::now(), self.elapsed());
        let used = || start.elapsed().saturating_sub(self.elapsed().saturating_sub(at_start));
        while let Some(left) = limit.checked_sub(used()) {
            tokio::time::sleep(left.max(SHORTEST)).await;
        }
    }
}

impl Drop for Lap {
    fn drop(&mut self) {
        let mut reading = self.0.0.lock();
        reading.laps -= 1;
        if reading.laps == 0 {
            let lap = reading.since.take().map_or(Duration::ZERO, |since| since.elapsed());
            reading.before += lap;
        }
    }
}
