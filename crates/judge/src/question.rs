//! The inputs and the output of [`decide`](crate::decide).

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Level;
use crate::rules::RuleCall;
use crate::{Judgement, Record, Symptom};

/// How certain a verdict must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// One run decides, since a snapshot or the caller will notice a chance result.
    Once,
    /// A failure must occur twice, must not be the harness's doing, and is narrowed to its cause.
    Confirm,
}

/// How a faulted run is compared with the control.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expect {
    /// The run passes its checks and, if the cluster was read, leaves the control's end state.
    #[default]
    Passes,
    /// The run follows a first run, and changes nothing.
    Unchanged,
    /// The run follows an older version, and leaves the control's end state.
    FreshInstall,
    /// The run may fail, if a second run then leaves the control's end state.
    Recovers,
    /// The run has no violations. Its end state is not compared.
    Complies,
}

/// What the judge knows of one fault or variant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// The name that `--fault` takes. It only labels findings.
    pub name: String,
    pub expect: Expect,
    /// The rules that the faulted run must follow.
    pub rules: Vec<RuleCall>,
    /// If false, only the control is judged.
    pub has_faults: bool,
    /// Whether the fault delays targets, and can be limited to some of them.
    pub is_delay: bool,
    /// Whether the user asked for the fault by name.
    pub is_named: bool,
    /// Whether the subject is a chart alone, with no installer that could do what Helm leaves out.
    pub is_chart: bool,
    /// How a failure is reported.
    pub level: Level,
    /// Whether `charts` has added the variant unasked. If it cannot be tested, the run is still complete.
    pub is_extra: bool,
    /// The name of a variant whose failure explains this one's.
    pub explained_by: Option<String>,
    /// Whether needing the second run that [`Expect::Recovers`] allows counts as a failure.
    pub first_try: bool,
    pub point: Option<SweptPoint>,
}

/// The request that one point of a sweep fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SweptPoint {
    pub request: String,
    /// The program that sends the request.
    pub sender: String,
}

/// The runs on which one judgement rests. An archive holds an index in place of each record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Runs<R = Arc<Record>> {
    /// The runs with no fault, oldest first.
    pub controls: Vec<R>,
    /// The run that [`RunRequest::Twice`] asks for.
    pub twice: Option<R>,
    /// The faulted runs, oldest first.
    pub attempts: Vec<Attempt<R>>,
    /// How the subject has failed under other faults.
    pub symptoms: Vec<Symptom>,
    /// Whether a run under another fault has passed on a used cluster, which saves a second control.
    pub has_other_passed: bool,
}

/// One faulted run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt<R = Arc<Record>> {
    /// The targets to which the fault was limited.
    pub only: Option<Vec<String>>,
    pub run: R,
}

impl<R> Runs<R> {
    pub(crate) fn map<S>(&self, mut convert: impl FnMut(&R) -> S) -> Runs<S> {
        Runs {
            controls: self.controls.iter().map(&mut convert).collect(),
            twice: self.twice.as_ref().map(&mut convert),
            attempts: self
                .attempts
                .iter()
                .map(|attempt| Attempt { only: attempt.only.clone(), run: convert(&attempt.run) })
                .collect(),
            symptoms: self.symptoms.clone(),
            has_other_passed: self.has_other_passed,
        }
    }
}

/// A run that the judge needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunRequest {
    /// One more run with no fault.
    Control {
        /// Whether the run needs a cluster that no run has used.
        is_fresh: bool,
    },
    /// A run with no fault that takes the subject's steps twice.
    Twice,
    /// A run under the faults.
    Faulted {
        /// The targets to limit the faults to.
        only: Option<Vec<String>>,
        /// Whether each simulated Job of which nothing is known is to wait for all that is late.
        jobs_wait: bool,
    },
}

impl RunRequest {
    /// A run under the faults in which no Job waits, unless it is known to.
    pub(crate) fn faulted(only: Option<Vec<String>>) -> Self {
        Self::Faulted { only, jobs_wait: false }
    }

    /// The same run, with every Job waiting that might.
    pub(crate) fn with_waiting_jobs(self) -> Self {
        match self {
            Self::Faulted { only, .. } => Self::Faulted { only, jobs_wait: true },
            other => other,
        }
    }
}

/// The judge's response.
#[derive(Debug)]
pub enum Next {
    Run(RunRequest),
    Done(Box<Judgement>),
}

impl From<RunRequest> for Next {
    fn from(request: RunRequest) -> Self {
        Self::Run(request)
    }
}

impl From<Judgement> for Next {
    fn from(judgement: Judgement) -> Self {
        Self::Done(judgement.into())
    }
}
