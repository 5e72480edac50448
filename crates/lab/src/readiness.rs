//! Whether this machine can run labs.

use crate::engine::connect;
use crate::images::debian;

/// Why labs can't run here and how to mend that, or `None` if they can.
pub async fn docker_problem() -> Option<String> {
    let check = async { debian::ensure_obtainable(&connect().await?).await };
    check.await.err().map(|problem| problem.to_string())
}

/// Whether a local engine answers, be it one that cannot run labs.
pub async fn has_engine() -> bool {
    connect().await.is_ok()
}
