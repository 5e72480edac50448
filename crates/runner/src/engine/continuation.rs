//! Lets a variant continue another run that is the same as its own beginning, which saves it that part.
//!
//! An uninstall continues the control, and a rollback the second run or the upgrade. The first run's record is complete
//! before anything follows it, and a variant that could not continue a run gets one of its own.

use std::sync::Arc;

use anyhow::Result;
use shakedown_faults::{Fault, Phase};
use shakedown_judge::Record;

use super::watchdog::Watchdog;
use super::{Experiment, RunSpec, Workload, logs, observation};
use crate::World;

#[derive(Default)]
pub(super) struct Continuations {
    /// The variants that wait for a run to continue.
    wanted: Vec<Fault>,
    made: Vec<(Fault, Arc<Record>)>,
}

impl<W: Workload> Experiment<'_, W> {
    /// Has each of `variants` continue the next run that it can, in place of those that were named before.
    pub fn continue_runs_with(&self, variants: Vec<Fault>) {
        // A world that is to be kept must show the run that failed.
        if !self.harness.settings.keep_failed {
            self.continuations.lock().wanted = variants;
        }
    }

    /// Whether the first run under `fault` is still to be made.
    pub fn needs_run(&self, fault: &Fault) -> bool {
        !fault.only_reads() && self.continuations.lock().made.iter().all(|(made, _)| made != fault)
    }

    pub(super) fn take_continued(&self, faults: &[Fault]) -> Option<Arc<Record>> {
        let made = &mut self.continuations.lock().made;
        let index = made.iter().position(|(variant, _)| std::slice::from_ref(variant) == faults)?;
        Some(made.remove(index).1)
    }

    /// Continues the finished run `earlier` with each variant that only inspects it, and then with one that changes it.
    pub(super) async fn continue_run(
        &self,
        workload: &W,
        world: &World,
        spec: RunSpec<'_>,
        earlier: &Record,
    ) {
        let fits =
            |variant: &mut Fault| !spec.is_twice && workload.can_continue(spec.faults, variant);
        let variants: Vec<_> = self.continuations.lock().wanted.extract_if(.., fits).collect();
        if !earlier.summary.passed {
            return;
        }
        let (inspecting, changing): (Vec<_>, Vec<_>) = variants
            .into_iter()
            .partition(|variant| variant.phases(&[]).iter().all(Phase::inspects));
        for variant in inspecting.into_iter().chain(changing.into_iter().take(1)) {
            let faults = std::slice::from_ref(&variant);
            let spec = RunSpec { faults, control: spec.control.or(Some(earlier)), ..spec };
            match self.continued(workload, world, spec, earlier).await {
                Ok(record) => self.continuations.lock().made.push((variant, record.into())),
                Err(_) => {
                    tracing::info!(variant = variant.name(), "cannot continue the run");
                    world.forbid_reuse();
                    return;
                }
            }
        }
    }

    async fn continued(
        &self,
        workload: &W,
        world: &World,
        spec: RunSpec<'_>,
        earlier: &Record,
    ) -> Result<Record> {
        let variant = &spec.faults[0];
        let mut watchdog = Watchdog::new(world, spec);
        let performed = tokio::select! {
            performed = workload.continue_run(world, earlier, variant) => performed?,
            error = watchdog.watch() => return Err(error),
        };
        world.ensure_healthy().await?;
        let stopped = watchdog.stopped.take();
        // A failure is explained by what the cluster holds.
        let is_observed = workload.is_observed() && !performed.record.summary.passed;
        let record = observation::complete(world, performed, spec, is_observed, stopped).await?;
        logs::write_run(&self.log(variant.name()), world)?;
        // It is no second sign that the subject passes on a used cluster.
        Ok(Record { redactor: world.redactor(), is_rewound: false, ..record })
    }
}
