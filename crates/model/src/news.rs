//! All that the engine tells those who report on it.

use crate::results::{CaseInfo, CaseResult};

/// One thing that has happened, or is about to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum News<'a> {
    /// This many cases are about to run.
    Planned(usize),
    /// This many checks are about to run, whose cases are not told of.
    ChecksPlanned(usize),
    /// One of those is over, with these results.
    CheckFinished(&'a crate::results::Results),
    /// A case has begun.
    CaseStarted(&'a CaseInfo),
    /// A case has begun one of its runs, which has a log of this name.
    RunStarted {
        /// The case's id.
        case: &'a str,
        /// Such as `control`.
        run: &'a str,
    },
    /// A sweep has begun, or has finished one more point.
    Sweeping {
        /// How many points are over.
        done: usize,
        /// How many it means to try.
        total: usize,
        /// About how long the rest will take.
        left: std::time::Duration,
    },
    /// A case is over.
    CaseFinished(&'a CaseResult),
    /// Slow work that is not a case, by its label.
    Task(&'a str, Progress<'a>),
    /// A sentence for the user.
    Note(&'a str),
}

/// News of one piece of slow work, such as a download or an image build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress<'a> {
    /// The work has begun.
    Started,
    /// More bytes have arrived.
    Bytes {
        /// How many have arrived.
        done: u64,
        /// How many there are, if that is known.
        total: Option<u64>,
    },
    /// The step that the work has reached.
    Step(&'a str),
    /// The work is over, whether or not it succeeded.
    Finished,
}

/// Hears of work as it goes.
pub trait Listener: Sync {
    /// Hears one piece of news.
    fn hear(&self, news: News<'_>);
}

impl Listener for () {
    fn hear(&self, _: News<'_>) {}
}
