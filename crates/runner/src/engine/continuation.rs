//! Takes a run through the rest of a release's life in one pass, which saves each variant its own beginning.
//!
//! The renderings, a second run, a rollback and an uninstall follow the control, and a rollback follows the upgrade.
//! Each record is complete before anything follows it. A variant that could not continue a run gets one of its own.

use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;
use shakedown_faults::{Fault, Phase};
use shakedown_judge::Record;

use super::watchdog::Watchdog;
use super::{Experiment, RunSpec, Variant, Workload, logs, observation};
use crate::World;

pub(super) struct Continuations<W> {
    /// The variants that wait for a run to continue. Each has one fault.
    wanted: Vec<Variant<W>>,
    /// The records that they have got, by their names.
    made: Vec<(String, Arc<Record>)>,
}

impl<W> Default for Continuations<W> {
    fn default() -> Self {
        Self { wanted: Vec::new(), made: Vec::new() }
    }
}

impl<W: Workload> Experiment<'_, W> {
    /// Has each of `variants` continue the next run that it can, in place of those that were named before.
    pub fn continue_runs_with(&self, mut variants: Vec<Variant<W>>) {
        // A world that is to be kept must show the run that failed.
        if !self.harness.settings.keep_failed {
            variants.retain(|variant| self.needs_run(variant));
            self.continuations.lock().wanted = variants;
        }
    }

    /// Whether the first run of `variant` is still to be made.
    pub fn needs_run(&self, variant: &Variant<W>) -> bool {
        !variant.faults.iter().all(Fault::only_reads)
            && self.continuations.lock().made.iter().all(|(name, _)| *name != variant.name)
    }

    pub(super) fn take_continued(&self, variant: &Variant<W>) -> Option<Arc<Record>> {
        let made = &mut self.continuations.lock().made;
        let index = made.iter().position(|(name, _)| *name == variant.name)?;
        Some(made.remove(index).1)
    }

    /// Continues the finished run `earlier` with every variant that can. Returns whether all have passed.
    pub(super) async fn continue_run(
        &self,
        world: &World,
        spec: RunSpec<'_>,
        earlier: &Record,
    ) -> bool {
        let fits = |variant: &mut Variant<W>| {
            !spec.is_twice && self.workload.can_continue(spec.faults, &variant.faults[0])
        };
        let variants: Vec<_> = self.continuations.lock().wanted.extract_if(.., fits).collect();
        if !earlier.summary.passed {
            return false;
        }
        let spec = RunSpec { control: spec.control.or(Some(earlier)), ..spec };
        let (inspecting, mut changing): (Vec<_>, Vec<_>) = variants
            .iter()
            .partition(|variant| variant.faults[0].phases(&[]).iter().all(Phase::inspects));
        let inspections = inspecting
            .iter()
            .map(|variant| self.continue_with(variant, world, spec, earlier, true));
        if join_all(inspections).await.iter().any(Option::is_none) {
            return false;
        }
        // A second run must find the cluster just as the first has left it.
        changing.sort_by_key(|variant| variant.faults[0].has_later_phases());
        for (index, variant) in changing.into_iter().enumerate() {
            let Some(record) = self.continue_with(variant, world, spec, earlier, index == 0).await
            else {
                return false;
            };
            let spec = RunSpec { faults: &variant.faults, ..spec };
            if !Box::pin(self.continue_run(world, spec, &record)).await {
                return false;
            }
        }
        true
    }

    /// Unless the variant `is_first` to change the cluster since `earlier`, a failure may be another's doing, and is left to a run of its own.
    async fn continue_with(
        &self,
        variant: &Variant<W>,
        world: &World,
        spec: RunSpec<'_>,
        earlier: &Record,
        is_first: bool,
    ) -> Option<Arc<Record>> {
        let spec = RunSpec { faults: &variant.faults, ..spec };
        let Ok(record) = self.continued(variant, world, spec, earlier).await else {
            tracing::info!(variant.name, "cannot continue the run");
            world.forbid_reuse();
            return None;
        };
        let is_clean = || {
            let mut examinations =
                variant.criteria.rules.iter().flat_map(|rule| rule.apply(&record));
            record.summary.passed && examinations.all(|found| found.violations.is_empty())
        };
        if !is_first && !is_clean() {
            return None;
        }
        let record = Arc::new(record);
        self.continuations.lock().made.push((variant.name.clone(), record.clone()));
        Some(record)
    }

    async fn continued(
        &self,
        variant: &Variant<W>,
        world: &World,
        spec: RunSpec<'_>,
        earlier: &Record,
    ) -> Result<Record> {
        let workload = variant.workload.as_ref().unwrap_or(&self.workload);
        let mut watchdog = Watchdog::new(world, spec);
        let performed = tokio::select! {
            performed = workload.continue_run(world, earlier, spec) => performed?,
            error = watchdog.watch() => return Err(error),
        };
        world.ensure_healthy().await?;
        let stopped = watchdog.stopped.take();
        // A failure is explained by what the cluster holds.
        let is_observed = workload.is_observed() && !performed.record.summary.passed;
        let record = observation::complete(world, performed, spec, is_observed, stopped).await?;
        logs::write_run(&self.log(&variant.name), world)?;
        // It is no second sign that the subject passes on a used cluster.
        Ok(Record { redactor: world.redactor(), is_rewound: false, ..record })
    }
}
