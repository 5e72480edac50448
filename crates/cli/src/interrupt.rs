//! Ends a harness's work on Ctrl-C or SIGTERM, and cleans up either way.

use std::time::Duration;

use anyhow::Result;
use shakedown_process::Lease;
use shakedown_runner::Harness;
use tokio::signal::unix::{SignalKind, signal};

use crate::output::Reporters;

/// A lab that takes longer to remove ends by itself once this process has gone.
const CLEAN_UP_LIMIT: Duration = Duration::from_secs(6);
/// How long work has to hand over the results that it has.
const HAND_OVER_LIMIT: Duration = Duration::from_secs(1);

/// How some work has ended.
pub enum Ended<T> {
    Whole(T),
    /// A signal came. The work has returned what it had, unless it was too slow to.
    Interrupted(Option<T>),
}

impl<T> Ended<T> {
    pub fn whole(self) -> Option<T> {
        match self {
            Self::Whole(done) => Some(done),
            Self::Interrupted(_) => None,
        }
    }
}

pub async fn guarded<T>(
    harness: &Harness,
    reporters: &Reporters,
    work: impl Future<Output = T>,
) -> Result<Ended<T>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Lease::sweep()?;
    let mut work = Box::pin(work);
    let done = tokio::select! {
        done = &mut work => Some(done),
        _ = interrupt.recv() => None,
        _ = terminate.recv() => None,
    };
    let done = match done {
        Some(done) => Ended::Whole(done),
        None => {
            harness.interrupt();
            Ended::Interrupted(tokio::time::timeout(HAND_OVER_LIMIT, work).await.ok())
        }
    };
    reporters.live.clear();
    let cleaned = match done {
        Ended::Whole(_) => harness.stop().await,
        Ended::Interrupted(_) => {
            reporters.note("Interrupted. Cleaning up.");
            tokio::time::timeout(CLEAN_UP_LIMIT, harness.abort()).await.unwrap_or(Ok(()))
        }
    };
    // The results are worth more than a tidy end, which the lease brings about anyway.
    if let Err(error) = cleaned {
        reporters.note(&format!("warning: {error:#}; run `shakedown clean`"));
    }
    harness.hand_over_kept()?.inspect(|ways_in| reporters.note(ways_in));
    Ok(done)
}
