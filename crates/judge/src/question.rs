//! What the judge is asked, and the two ways in which it can answer.

use crate::{Judgement, Observation, Symptom};

/// How sure a verdict must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// One run decides, since a snapshot or the caller will tell if it was chance.
    Once,
    /// A failure must come twice, through no doing of the harness's, and is narrowed to its cause.
    Confirm,
}

/// What a run is held to, beyond succeeding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Expect {
    /// It passes its checks and, where the cluster was read, leaves that as the control does.
    #[default]
    Passes,
    /// It runs on top of a first run, and changes nothing.
    Unchanged,
    /// It runs on top of an older version, and leaves what the control leaves.
    FreshInstall,
    /// It may fail, if a second run then leaves what the control leaves.
    Recovers,
    /// It meets what its condition demands, whatever else it leaves.
    Complies,
}

/// One way of running a subject, as far as the judge must know it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variant {
    pub expect: Expect,
    /// Without any, only the control is judged.
    pub has_faults: bool,
    /// Whether its fault holds some targets back, and can be limited to fewer.
    pub is_delay: bool,
    /// Whether the user asked for its fault by name.
    pub is_named: bool,
    /// Whether it counts against the subject to need the second run that [`Expect::Recovers`] allows.
    pub first_try: bool,
}

/// The runs that bear on one variant.
#[derive(Clone, Default)]
pub struct Seen<'a> {
    /// The runs with no fault, oldest first.
    pub controls: Vec<&'a Observation>,
    /// The run that [`RunRequest::Twice`] asks for.
    pub twice: Option<&'a Observation>,
    /// Its own runs, oldest first.
    pub attempts: Vec<Attempt<'a>>,
    /// How other variants of the subject have failed.
    pub symptoms: Vec<&'a Symptom>,
    /// Whether another variant has passed on a used cluster, and so shown what a second control would.
    pub has_other_passed: bool,
}

/// One run under a variant's faults.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    /// The targets that it was limited to.
    pub only: Option<&'a [String]>,
    pub run: &'a Observation,
}

/// A run that the judge needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunRequest {
    /// One more with no fault.
    Control {
        /// Whether it must have a cluster that no run has used.
        is_fresh: bool,
    },
    /// One with no fault that takes the subject's steps twice.
    Twice,
    /// One under the variant's faults.
    Faulted {
        /// The targets to limit them to.
        only: Option<Vec<String>>,
    },
}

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
