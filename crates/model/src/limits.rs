//! Every time limit that can change a verdict.
//!
//! Faults start and end on events. These are the places where no event exists, each with the reason.
//! A limit that only paces a poll, or bounds a wait with an error, stays beside its code.

use std::time::Duration;

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Returns `limit` in the unit of the request log's clock.
pub const fn in_millis(limit: Duration) -> u64 {
    limit.as_millis() as u64
}

// Stopping a wait. That nothing will ever happen is no event.

/// How often the watchdog looks at a run.
pub const WATCHDOG_TICK: Duration = millis(250);
/// How often it reads the cluster's workloads during a wait.
pub const BLOCKER_POLL: Duration = seconds(1);
/// How long a wait must face the same blockers, under a fault that is meant to block it.
pub const BLOCKED_BY_FAULT: Duration = seconds(1);
/// The same with simulated Pods, whose controllers may yet retry.
pub const BLOCKED: Duration = seconds(4);
/// The same for a loop of short processes, which may give up by itself and go on.
pub const BLOCKED_LOOP: Duration = seconds(30);
/// The same where real containers or played commands run, and may clear the blocker.
pub const BLOCKED_WITH_CONTAINERS: Duration = seconds(60);
/// How long a faulted run must be in the wait that ended its control, before it is ended there too.
pub const SAME_WAIT: Duration = millis(1500);
/// How much longer than any pause of the control a wait may last. Controllers have long finished by then.
pub const LONG_WAIT: Duration = seconds(10);

// Judging a wait that has ended.

/// A simulation gives all that it can at once, so a failed wait of this length needed a real container.
pub const WAIT_FOR_CONTAINER: Duration = millis(900);
/// A faulted run that reaches the step's limit is stuck only if it has made no progress for this long.
pub const NO_PROGRESS: Duration = seconds(30);
