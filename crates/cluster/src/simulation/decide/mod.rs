//! The simulation's decisions: objects in, what to do out. Nothing here sends a request, takes a lock or reads a clock.

pub mod container;
pub mod history;
pub mod jobs;
pub mod lifecycle;
pub mod node_selector;
pub mod nodes;
pub mod placement;
pub mod pod_status;
pub mod progress;
pub mod storage;
pub mod webhooks;

pub use shakedown_model::kubelet::{probes, startup};

/// The result of reconciling one object once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reconciled {
    Changed,
    /// A controller, the scheduler or a played container is about to act on the object.
    Expected,
    Waiting,
    Steady,
}

/// What to write, or the result to return if there is nothing to write.
#[derive(Debug, PartialEq)]
pub enum Decision<T> {
    Write(T),
    Skip(Reconciled),
}

/// How far the cluster has got in reacting to a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    UnderWay,
    /// Nothing more will happen until something else changes.
    Blocked,
}

impl Progress {
    pub fn done_if(is_done: bool) -> Self {
        if is_done { Self::Done } else { Self::UnderWay }
    }
}
