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

// Faults.

/// A watch ends a delay once it has stayed open this long. Tools also open watches that they close at once.
pub const OPEN_WATCH: Duration = seconds(1);
/// In a check it ends the delay sooner, once the command is seen to be blocked on it so many times in a row.
pub const BLOCKED_POLLS: usize = 4;
/// The kernel reports no event when a process goes to sleep.
pub const BLOCKED_POLL: Duration = millis(20);
/// A process takes a moment to exit, so a wait that ended this recently is the one that it ended in.
pub const EXIT_AFTER_WAIT: Duration = seconds(1);
/// How long a response is held back for a signal to act. A tool that shuts down gracefully may wait for it.
pub const SIGNAL_BEFORE_RESPONSE: Duration = seconds(1);
/// A rejected canary shows that a policy is in force. A server that lacks the policy never rejects one.
pub const POLICY_PROPAGATION: Duration = seconds(10);
/// How long controllers get to finish deleting after a phase such as an uninstall. What is still terminating then is not reported.
pub const PHASE_SETTLING: Duration = seconds(10);

// The control plane, which does not report that it has nothing left to do.

/// One of the subject's admission policies may reject our canary first. The server has reloaded several times by then.
pub const POLICY_RELOAD: Duration = seconds(5);
/// A controller may have its own reasons to do nothing, so it is waited for no longer than this.
pub const CONTROLLER_REACTION: Duration = seconds(30);
/// A used cluster is clean once three reads of etcd, this far apart, show no change.
pub const REWIND_POLL: Duration = millis(30);
/// How long a webhook's rejection is retried, while the server's cache may lack a backend that is Ready.
pub const STALE_REJECTION: Duration = seconds(10);
/// The server delays creates for 2 s after a CRD is Established. The condition is backdated by this much.
pub const CRD_BACKDATING: Duration = seconds(3);
/// How long the server's cache gets to see that. If it is still behind, the server delays as usual.
pub const CRD_CACHE_DELAY: Duration = millis(20);
/// How long a tool on PATH may take to report its version. If it does not, it is used as it is.
pub const VERSION_QUERY: Duration = seconds(20);

// Simulated Pods.

/// A Job runs until its creator looks at it, or for this long, since it may never look.
pub const UNWATCHED_JOB: Duration = seconds(5);
/// The scheduler backs off for a second, and reports nothing if its retry fails in the same way.
pub const SCHEDULER_RETRY: Duration = millis(1500);
/// The binder retries a claim once a second, so a claim that is still pending after this is stuck.
pub const CLAIM_BINDING: Duration = seconds(4);
/// A played process is idle once it has slept for this long.
pub const PLAYED_IDLE: Duration = millis(150);
/// One that never sleeps holds the subject up for no longer than this.
pub const PLAYED_BUSY: Duration = seconds(20);
/// The pause before it is restarted. A kubelet waits ten times as long, and longer each time.
pub const PLAYED_RESTART: Duration = seconds(1);
/// How long its readiness probe may take.
pub const PLAYED_PROBE: Duration = seconds(2);
