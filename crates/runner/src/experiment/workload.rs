//! What an experiment runs: a scenario's script, a user's command or a closure.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use shakedown_faults::Fault;
use shakedown_judge::Examination;
use shakedown_judge::inventory::{Complaint, Difference};
use shakedown_judge::{Observation, Preparation};
use shakedown_model::journal::Entry;
use shakedown_model::outcome::RunRecord;
use shakedown_model::vars::Vars;
use shakedown_model::verdict::Evidence;
use shakedown_project::Inputs;

use crate::{Harness, World};

/// Something that can be run again and again, each time in a clean world.
pub(crate) trait Workload {
    /// What it carries from [`Self::prepare`] to [`Self::perform`].
    type Prepared;

    /// Starts a world. Some faults act from the very start.
    async fn prepare(
        &self,
        harness: &Harness,
        spec: RunSpec<'_>,
    ) -> Result<(World, Self::Prepared)>;

    /// Arms the faults and runs the subject. An error means that the harness broke.
    async fn perform(
        &self,
        world: &World,
        prepared: Self::Prepared,
        spec: RunSpec<'_>,
    ) -> Result<Performed>;

    /// Whether its cluster is read at the end, and a wait that can never end is stopped.
    fn is_observed(&self) -> bool {
        false
    }
}

/// What tells one run of a workload from another.
#[derive(Clone, Copy, Default)]
pub(crate) struct RunSpec<'a> {
    pub faults: &'a [Fault],
    /// The first control, unless this is it.
    pub control: Option<&'a Observation>,
    /// Whether it must have a cluster that no run has used.
    pub is_fresh: bool,
    /// Whether the subject's steps are to be taken twice.
    pub is_twice: bool,
}

impl<'a> RunSpec<'a> {
    pub fn has_condition(&self) -> bool {
        self.faults.iter().any(Fault::is_condition)
    }

    pub fn control_journal(&self) -> &'a [Entry] {
        self.control.map_or(&[], |it| &it.journal)
    }
}

/// What a workload says of one run. [`Observation`] explains most of it.
#[derive(Default)]
pub(crate) struct Performed {
    pub record: RunRecord,
    pub heading: Heading,
    /// As they stood at the end, for describing the faults.
    pub vars: Vars,
    pub failed_at_first: bool,
    pub failed_early: Option<Preparation>,
    pub changes: Vec<Difference>,
    pub examinations: Vec<Examination>,
    pub complaints: BTreeMap<String, Option<Complaint>>,
    /// The errors that its steps printed and went on after, redacted. They are for a reader, and no snapshot has them.
    pub ignored_errors: String,
    /// What its text shows that it takes for granted, and that it was not given.
    pub ungiven: Arc<Inputs>,
    pub own_start: usize,
    /// How many entries the journal had, and what time it was, when its last step ended.
    pub own_end: Option<(usize, u64)>,
}

/// What a run was a run of.
#[derive(Clone, Default)]
pub(crate) struct Heading {
    pub evidence: Evidence,
    pub tools: BTreeMap<String, String>,
    pub node_image: Option<String>,
}
