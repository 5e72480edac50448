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

/// The result of `work`, or `None` if a signal came first.
pub async fn guarded<T>(
    harness: &Harness,
    reporters: &Reporters,
    work: impl Future<Output = T>,
) -> Result<Option<T>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Lease::sweep()?;
    let mut work = Box::pin(work);
    let done = tokio::select! {
        done = &mut work => Some(done),
        _ = interrupt.recv() => None,
        _ = terminate.recv() => None,
    };
    if done.is_none() {
        harness.interrupt();
        let _ = tokio::time::timeout(HAND_OVER_LIMIT, work).await;
    }
    reporters.live.clear();
    let cleaned = match done {
        Some(_) => harness.stop().await,
        None => {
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
