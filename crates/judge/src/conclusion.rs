//! What the judge can conclude. Every verdict comes from here.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use shakedown_model::verdict::Verdict;

use crate::tools::{KnownHarm, Weakness};

/// A verdict and its reason.
#[derive(Clone, Debug, PartialEq)]
pub enum Conclusion {
    Survives,
    Exposed(Cause),
    AlwaysFails,
    Untouched(Untouched),
    Inconclusive(Doubt),
    NotRun(Obstacle),
    /// The harness broke, with this error.
    Error(String),
}

impl Conclusion {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Survives => Verdict::Survives,
            Self::Exposed(_) => Verdict::Exposed,
            Self::AlwaysFails => Verdict::AlwaysFails,
            Self::Untouched(_) => Verdict::Untouched,
            Self::Inconclusive(_) => Verdict::Inconclusive,
            Self::NotRun(_) => Verdict::NotRun,
            Self::Error(_) => Verdict::Error,
        }
    }
}

/// Why a subject is exposed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It uses something before that is ready.
    Race {
        /// The targets whose delay breaks it.
        late: Vec<String>,
        /// Whether it needs every one of them.
        is_minimal: bool,
    },
    /// It does not recover from a fault other than a delay.
    Unhandled,
    /// The fault defeats every user of this tool, and not only the subject.
    ToolWeakness(&'static Weakness),
    SecondRunFails,
    SecondRunChanges,
    UpgradeFails,
    UpgradeDiffers,
    /// The run breaks a rule or a condition. Holds the first message, and the number of other violations.
    Violation {
        first: String,
        more: usize,
    },
    /// One bad request makes it fail, and a second run succeeds.
    NeedsSecondRun,
    /// A second run fails even after one that succeeded.
    RunsOnlyOnce,
    /// A second run fails on what the first has left.
    Wedged,
    /// A second run succeeds, and duplicates what the first created.
    LeftOver,
    /// A second run succeeds, and does not finish what the first began.
    Unfinished,
    /// It exits 0 after a bad request, and leaves an extra object.
    SilentExtra,
    /// It exits 0 after a bad request, and leaves its work undone.
    SilentlyUndone,
    /// A harm that one tool is known for.
    Known(&'static KnownHarm),
}

/// Why the runs show nothing for sure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The harness's time limit ended a run that may still have been making progress.
    TimeLimit,
    /// The subject's own time limit ran out in a wait, of which the harness had caused this much.
    KeptWaiting {
        millis: u64,
    },
    /// The subject's own time limit ran out while these targets were still delayed.
    StillHeld(Vec<String>),
    /// It passes only if one of these simulated Jobs waits for what is late.
    JobMayWait(Vec<String>),
    /// With no fault it failed, and then passed.
    ControlRecovered,
    /// With no fault it passed, and then failed with this error.
    ControlFailed(String),
    /// Under the fault it failed once and passed once.
    NotRepeated,
    FailedDifferently,
    FailedWithoutFault,
    /// At one point of a sweep, it was denied something or the harness broke.
    NoResult(String),
    /// A sweep has this doubt, at this request.
    AtPoint(String, String),
}

/// Why a subject could not be put to the test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It was not given something. Each sentence names the next step.
    MissingInputs(Vec<String>),
    SetupFailed,
    OldVersionFailed,
    /// A phase of a variant could not be tested, for this reason.
    Phase(String),
    Interrupted,
    OverBudget,
}

/// Why a fault had no effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Untouched {
    /// The subject lacks what the fault acts on. The text ends the sentence "The command".
    DoesNotApply(String),
    NeverFired,
    /// The variant needs a complete first run, which is impossible without a real container.
    EndsEarly,
    /// A variant that the user did not ask for could not be tested, for this reason.
    Untestable(String),
    NoPointChosen,
    PointsNeverCame,
}

/// What two variants have in common if they fail for one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Symptom {
    /// The work of the control's process that begins at this place in its request log was not done.
    FailurePoint(usize),
    /// A point of a sweep was confirmed to do this harm, with these fields differing.
    Harm(String, BTreeSet<String>),
}
