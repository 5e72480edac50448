//! The events that the engine sends to reporters.

use crate::results::{CaseInfo, CaseResult};

/// A progress event.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum News<'a> {
    /// This many cases are about to run.
    Planned(usize),
    /// This many checks are about to run. Their cases are not reported individually.
    ChecksPlanned(usize),
    /// A check has finished with these results.
    CheckFinished(&'a crate::results::Results),
    /// A case has started.
    CaseStarted(&'a CaseInfo),
    /// A case has started one of its runs.
    RunStarted {
        /// The case's id.
        case: &'a str,
        /// The name of the run and its log, such as `control`.
        run: &'a str,
    },
    /// A sweep has started, or has finished another point.
    Sweeping {
        /// The number of finished points.
        done: usize,
        /// The number of planned points.
        total: usize,
        /// The estimated time remaining.
        left: std::time::Duration,
    },
    /// A case has finished.
    CaseFinished(&'a CaseResult),
    /// Progress of slow work other than a case, with its label.
    Task(&'a str, Progress<'a>),
    /// A message for the user.
    Note(&'a str),
}

/// The progress of one slow task, such as a download or an image build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress<'a> {
    /// The task has started.
    Started,
    /// More bytes have arrived.
    Bytes {
        /// The number of bytes received.
        done: u64,
        /// The total size, if known.
        total: Option<u64>,
    },
    /// The step that the task has reached.
    Step(&'a str),
    /// The task has finished, successfully or not.
    Finished,
}

/// Receives progress events.
pub trait Listener: Sync {
    /// Handles one event.
    fn hear(&self, news: News<'_>);
}

impl Listener for () {
    fn hear(&self, _: News<'_>) {}
}
