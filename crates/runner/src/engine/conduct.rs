//! Makes one run in a world of its own, and observes it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use shakedown_cluster::NotStarted;
use shakedown_faults::Fault;
use shakedown_judge::Record;
use shakedown_model::journal::Entry;
use shakedown_model::news::{Listener, News};
use shakedown_model::redact::Redactor;

use shakedown_process::write_private;
use tracing::Instrument;

use super::continuation::Continuations;
use super::watchdog::Watchdog;
use super::{Performed, RunSpec, Slot, Workload, logs, observation};
use crate::{Harness, World};

pub(super) const CONTROL: &str = "control";

/// The runs of one workload, and of its variants.
pub(crate) struct Experiment<'a, W> {
    pub(super) harness: &'a Harness,
    pub(super) listener: &'a dyn Listener,
    pub(super) id: String,
    logs: PathBuf,
    /// What the controls run.
    pub workload: W,
    /// Where a like case may have left the first control.
    pub slot: Slot,
    /// A run ends at once, as one that has failed, when such an entry comes.
    pub is_hopeless: fn(&Entry) -> bool,
    /// While this is set, the world of a control that passes stays up until the next run. Once it is cleared, variants may continue that control.
    pub holds_controls: bool,
    pub(super) controls: Mutex<Vec<Arc<Record>>>,
    pub(super) twice: Mutex<Option<Arc<Record>>>,
    pub(super) continuations: Mutex<Continuations<W>>,
    /// With `keep_failed`, the world of the last run stays up until the experiment is closed.
    last_world: Mutex<Option<World>>,
}

impl<'a, W: Workload> Experiment<'a, W> {
    /// Each run writes a log into the directory `logs`.
    pub fn new(
        harness: &'a Harness,
        listener: &'a dyn Listener,
        id: &str,
        logs: PathBuf,
        workload: W,
    ) -> Self {
        Self {
            harness,
            listener,
            id: id.into(),
            logs,
            workload,
            slot: Slot::default(),
            is_hopeless: |_| false,
            holds_controls: false,
            controls: Mutex::default(),
            twice: Mutex::default(),
            continuations: Mutex::default(),
            last_world: Mutex::default(),
        }
    }

    /// The first run without a fault. One that passes is left in the slot, for like cases to use.
    pub async fn first_control(&self) -> Result<Arc<Record>> {
        let mut shared = self.slot.lock().await;
        let control = match &*shared {
            Some((control, log)) => {
                write_private(&self.log(CONTROL), format!("The same run as {}\n", log.display()))?;
                control.clone()
            }
            None => {
                let control =
                    self.run(&self.workload, RunSpec::default(), &self.id, CONTROL).await?;
                if control.summary.passed {
                    *shared = Some((control.clone(), self.log(CONTROL)));
                }
                control
            }
        };
        self.controls.lock().push(control.clone());
        Ok(control)
    }

    /// The controls so far, oldest first.
    pub fn controls(&self) -> Vec<Arc<Record>> {
        self.controls.lock().clone()
    }

    /// Ends the last world.
    pub async fn close(&self) -> Result<()> {
        let control = self.continuations.lock().control.take().map(|(world, _)| world);
        let last = control.or_else(|| self.last_world.lock().take());
        match last {
            Some(world) => world.stop(self.harness).await,
            None => Ok(()),
        }
    }

    /// Leaves the last world up as that of the case `id`, if failed cases are to be kept.
    pub async fn keep(&self, id: &str) {
        let last = self.last_world.lock().take();
        if let Some(world) = last {
            world.keep(self.harness, id).await;
        }
    }

    /// Like [`Self::keep`], for the world of a new run under `faults`, since the last may have been one that passed.
    pub async fn keep_one_like(&self, faults: &[Fault], workload: &W, id: &str) -> Result<()> {
        if self.harness.settings.keep_failed {
            let controls = self.controls();
            let spec = RunSpec {
                faults,
                control: controls.first().map(Arc::as_ref),
                ..RunSpec::default()
            };
            self.run(workload, spec, id, "kept").await?;
            self.keep(id).await;
        }
        Ok(())
    }

    /// One run for the case `id`, with a log called `name`.
    pub(super) async fn run(
        &self,
        workload: &W,
        spec: RunSpec<'_>,
        id: &str,
        name: &str,
    ) -> Result<Arc<Record>> {
        self.close().await?;
        self.listener.hear(News::RunStarted { case: id, run: name });
        let span = tracing::info_span!("run", case = id, name);
        let run =
            Box::pin(self.run_in_new_world(workload, spec, self.log(name))).instrument(span).await;
        if run.is_err() {
            self.keep(id).await;
        }
        run
    }

    async fn run_in_new_world(
        &self,
        workload: &W,
        spec: RunSpec<'_>,
        log: PathBuf,
    ) -> Result<Arc<Record>> {
        static TURN: AtomicU64 = AtomicU64::new(0);
        let began = TURN.fetch_add(1, Ordering::Relaxed);
        let (world, prepared) =
            workload.prepare(self.harness, spec).await.inspect_err(|error| {
                if let Some(NotStarted { logs, .. }) = error.downcast_ref() {
                    // The first error is the one to report.
                    let _ = logs::write_servers(&log, logs, &Redactor::default());
                }
            })?;
        let mut watchdog = Watchdog::new(&world, spec);
        let performed = tokio::select! {
            performed = workload.perform(&world, prepared, spec) => performed,
            error = watchdog.watch(), if workload.is_observed() || spec.has_condition() => Err(error),
            () = world.journal().wait_until(self.is_hopeless) => {
                // A write may be under way that the request log does not yet show.
                world.forbid_reuse();
                Ok(Performed::default())
            }
        };
        let stopped = watchdog.stopped.take();
        let observed = async {
            // A dead server explains whatever else went wrong, so it is asked about first.
            let performed = world.ensure_healthy().await.and(performed)?;
            observation::complete(&world, performed, spec, workload.is_observed(), stopped).await
        };
        let observed = observed.await;
        let passed = observed.as_ref().is_ok_and(|record| record.summary.passed);
        tracing::info!(passed, "the run is over");

        let redactor = world.redactor();
        let servers = if passed { Vec::new() } else { world.server_logs().await };
        let logged =
            logs::write_run(&log, &world).and(logs::write_servers(&log, &servers, &redactor));
        let record = match observed.and_then(|observed| logged.map(|()| observed)) {
            Ok(record) => {
                let turn = began..TURN.fetch_add(1, Ordering::Relaxed);
                Ok(Arc::new(Record { turn, redactor, ..record }))
            }
            Err(error) => Err(anyhow!(redactor.hide_secrets(&format!("{error:#}")))),
        };
        match &record {
            _ if self.harness.settings.keep_failed => *self.last_world.lock() = Some(world),
            Ok(record) if passed && self.holds_controls => {
                self.continuations.lock().control = Some((world, record.clone()));
            }
            Ok(record) => {
                Box::pin(self.continue_run(&world, spec, record)).await;
                world.stop(self.harness).await?;
            }
            Err(_) => world.stop(self.harness).await?,
        }
        record
    }

    pub(super) fn log(&self, name: &str) -> PathBuf {
        self.logs.join(format!("{name}.log"))
    }
}
