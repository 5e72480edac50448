//! Ends a harness's work on Ctrl-C or SIGTERM, and cleans up either way.

use std::time::Duration;

use anyhow::Result;
use shakedown_process::Lease;
use shakedown_runner::Harness;
use tokio::signal::unix::{SignalKind, signal};

use crate::output::Reporters;

/// A lab that takes longer to remove stops by itself once this process has exited.
const CLEAN_UP_LIMIT: Duration = Duration::from_secs(6);
/// How long interrupted work has to report its partial results.
const HAND_OVER_LIMIT: Duration = Duration::from_secs(1);

/// The result of `work`, or `None` if a signal came first.
pub async fn run_until_signal<T>(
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
    // A failed cleanup must not lose the results, and the lease cleans up later anyway.
    if let Err(error) = cleaned {
        reporters.note(&format!("warning: {error:#}; run `shakedown clean`"));
    }
    if let Some(instructions) = harness.hand_over_kept()? {
        reporters.note(&instructions);
    }
    Ok(done)
}
