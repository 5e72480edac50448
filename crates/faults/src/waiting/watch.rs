//! Decides when an open watch has become a wait.

use std::time::Duration;

use shakedown_model::limits::{BLOCKED_POLL, BLOCKED_POLLS};
use tokio::time::{sleep, timeout};

/// How long a watch must stay open to count as waiting.
#[derive(Clone, Copy, Default)]
pub struct OpenWatch {
    /// If the command then does nothing else.
    pub if_blocked: Duration,
    pub otherwise: Duration,
}

impl OpenWatch {
    /// Returns once the watch counts.
    pub async fn wait(self, is_blocked: impl Fn() -> bool) {
        let blocking = async {
            sleep(self.if_blocked).await;
            let mut polls = 0;
            while polls < BLOCKED_POLLS {
                sleep(BLOCKED_POLL).await;
                polls = if is_blocked() { polls + 1 } else { 0 };
            }
        };
        let _ = timeout(self.otherwise, blocking).await;
    }
}
