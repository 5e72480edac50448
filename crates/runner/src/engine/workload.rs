//! What an experiment runs: a scenario's script, a user's command or a closure.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use shakedown_faults::Fault;
use shakedown_judge::Record;
use shakedown_judge::inventory::Complaint;
use shakedown_model::journal::Entry;
use shakedown_project::Inputs;

use crate::{Harness, World};

/// Something that can be run again and again, each time in a clean world.
pub(crate) trait Workload: Clone {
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

    /// Whether a run under `variant` would begin just as a whole run under the faults `earlier` goes.
    fn can_continue(&self, _earlier: &[Fault], _variant: &Fault) -> bool {
        false
    }

    /// Runs the rest of such a variant, which is the fault of `spec`, in the world of the finished run `earlier`.
    async fn continue_run(
        &self,
        _: &World,
        _earlier: &Record,
        _spec: RunSpec<'_>,
    ) -> Result<Performed> {
        anyhow::bail!("this workload's runs cannot be continued")
    }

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
    pub control: Option<&'a Record>,
    /// Whether it must have a cluster that no run has used.
    pub is_fresh: bool,
    /// Whether the subject's steps are to be taken twice.
    pub is_twice: bool,
    /// Whether a simulated Job of which nothing is known waits for all that is late.
    pub jobs_wait: bool,
}

impl<'a> RunSpec<'a> {
    pub fn has_condition(&self) -> bool {
        self.faults.iter().any(Fault::is_condition)
    }

    pub fn control_journal(&self) -> &'a [Entry] {
        self.control.map_or(&[], |control| &control.journal)
    }
}

/// What a workload knows of one run.
#[derive(Default)]
pub(crate) struct Performed {
    /// The part of the record that comes from the steps. The rest is read from the world.
    pub record: Record,
    pub complaints: BTreeMap<String, Option<Complaint>>,
    /// Hosts, variables and repositories that the script names and no flag supplies.
    pub unsupplied: Arc<Inputs>,
    /// The length of the request log, and the time, when the last step ended.
    pub own_end: Option<(usize, u64)>,
}
