//! What an experiment runs: a scenario's script, a user's command or a closure.

use std::collections::BTreeMap;

use anyhow::Result;
use shakedown_faults::Fault;
use shakedown_model::journal::Entry;
use shakedown_model::outcome::RunRecord;
use shakedown_model::vars::Vars;
use shakedown_model::verdict::Evidence;

use crate::state::Complaints;
use crate::{Harness, World};

/// Something that can be run again and again, each time in a clean world.
pub(crate) trait Workload {
    /// What it carries from [`Self::stage`] to [`Self::perform`].
    type Props;

    /// Starts a world. Some faults act from the very start.
    async fn stage(
        &self,
        harness: &Harness,
        given: Circumstances<'_>,
    ) -> Result<(World, Self::Props)>;

    /// Arms the faults and runs the subject. An error means that the harness broke.
    async fn perform(
        &self,
        world: &World,
        props: Self::Props,
        given: Circumstances<'_>,
    ) -> Result<Performance>;

    /// Whether a run must also leave the cluster as the control does.
    fn must_end_as_control(&self) -> bool {
        false
    }
}

/// What tells one run of a workload from another.
#[derive(Clone, Copy, Default)]
pub(crate) struct Circumstances<'a> {
    pub faults: &'a [Fault],
    /// The journal of the control, unless this is the control.
    pub control: &'a [Entry],
    /// Whether it must have a cluster that no run has used.
    pub is_fresh: bool,
}

/// What a workload says of one run.
#[derive(Default)]
pub(crate) struct Performance {
    pub record: RunRecord,
    pub heading: Heading,
    /// As they stood at the end, for describing the faults.
    pub vars: Vars,
    /// Whether its steps failed when they were first taken.
    pub failed_at_first: bool,
    pub inspections: Complaints,
    /// How many entries of the journal are its own, where inspections have added more.
    pub own_entries: Option<usize>,
}

/// What a run was a run of.
#[derive(Clone, Default)]
pub(crate) struct Heading {
    pub evidence: Evidence,
    pub tools: BTreeMap<String, String>,
    pub node_image: Option<String>,
}
