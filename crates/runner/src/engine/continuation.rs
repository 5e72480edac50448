//! Takes a run through the rest of a release's life in one pass, which saves each variant its own beginning.
//!
//! The renderings, a second run, a rollback and an uninstall follow the control, and a rollback follows the upgrade.
//! Each record is complete before anything follows it. A variant that could not continue a run gets one of its own.

use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;
use shakedown_faults::Fault;
use shakedown_judge::Record;

use super::watchdog::Watchdog;
use super::{Experiment, RunSpec, Variant, Workload, logs, observation};
use crate::World;

pub(super) struct Continuations<W> {
    /// The variants that wait for a run to continue. Each has one fault.
    wanted: Vec<Variant<W>>,
    /// The records that they have got, by their names.
    made: Vec<(String, Arc<Record>)>,
    /// The last control, if its world is still up.
    pub control: Option<(World, Arc<Record>)>,
}

impl<W> Default for Continuations<W> {
    fn default() -> Self {
        Self { wanted: Vec::new(), made: Vec::new(), control: None }
    }
}

/// The run that a variant continues.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Earlier {
    Control,
    /// The first run of the variant at this index.
    Variant(usize),
}

impl<W: Workload> Experiment<'_, W> {
    /// Whether any of `variants` needs a world of its own.
    pub fn needs_another_world(&self, variants: &[Variant<W>]) -> bool {
        let mut all = variants.iter().zip(self.earlier_runs(variants));
        all.any(|(variant, earlier)| variant.needs_run() && earlier.is_none())
    }

    fn earlier_runs(&self, variants: &[Variant<W>]) -> Vec<Option<Earlier>> {
        let has_control = !self.holds_controls && self.continuations.lock().control.is_some();
        let earlier_of = |variant: &Variant<W>| {
            let [fault] = &variant.faults[..] else { return None };
            let fits = |earlier: &[Fault]| self.workload.can_continue(earlier, fault);
            // A world that is to be kept must show the run that failed.
            if !fault.is_variant() || self.harness.settings.keep_failed {
                None
            } else if has_control && fits(&[]) {
                Some(Earlier::Control)
            } else {
                variants.iter().position(|other| fits(&other.faults)).map(Earlier::Variant)
            }
        };
        variants.iter().map(earlier_of).collect()
    }

    /// Has each of `variants` continue another run if it can, in place of those that were named before.
    pub(super) fn plan_continuations(&self, variants: &[Variant<W>]) -> Vec<Option<Earlier>> {
        let earlier = self.earlier_runs(variants);
        let continuing = variants.iter().zip(&earlier).filter(|(_, earlier)| earlier.is_some());
        self.continuations.lock().wanted = continuing.map(|(variant, _)| variant.clone()).collect();
        earlier
    }

    /// Returns the work of continuing the last control, if that is due.
    pub(super) fn continue_control(&self) -> Option<impl Future<Output = ()>> {
        let (world, record) =
            self.continuations.lock().control.take_if(|_| !self.holds_controls)?;
        Some(async move {
            let controls = self.controls();
            let spec = RunSpec { control: controls.first().map(Arc::as_ref), ..RunSpec::default() };
            self.continue_run(&world, spec, &record).await;
            if let Err(error) = world.stop(self.harness).await {
                tracing::warn!("cannot stop the control's cluster: {error:#}");
            }
        })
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
        let (inspecting, mut changing): (Vec<_>, Vec<_>) =
            variants.iter().partition(|variant| variant.inspects());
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
