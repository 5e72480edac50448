//! Whether this machine can run labs.

use crate::Images;
use crate::engine::connect;

/// Why labs can't run here and how to fix that, or `None` if they can.
pub async fn docker_problem(images: &Images) -> Option<String> {
    crate::sharing::probe(images).await.err().map(|problem| format!("{problem:#}"))
}

/// Whether a local engine responds, even one that cannot run labs.
pub async fn has_engine() -> bool {
    connect().await.is_ok()
}
