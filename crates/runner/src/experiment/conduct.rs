//! Makes the runs of an experiment, each in a world of its own.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use shakedown_cluster::NotStarted;
use shakedown_faults::Fault;
use shakedown_model::news::{Listener, News};
use shakedown_model::redact::Redactor;
use shakedown_process::write_private;
use tracing::Instrument;

use super::controls::Slot;
use super::{Performance, Run, Trial, Workload, logs};
use crate::{Harness, World};

const CONTROL: &str = "control";

/// The runs of one workload for one case.
pub(crate) struct Experiment<'a, W> {
    harness: &'a Harness,
    listener: &'a dyn Listener,
    id: &'a str,
    logs: PathBuf,
    workload: W,
    /// With `keep_failed`, the world of the last run stays up until the experiment is closed.
    last_world: Mutex<Option<World>>,
}

impl<'a, W: Workload> Experiment<'a, W> {
    /// Each run writes a log into the folder `logs`.
    pub fn new(
        harness: &'a Harness,
        listener: &'a dyn Listener,
        id: &'a str,
        logs: PathBuf,
        workload: W,
    ) -> Self {
        Self { harness, listener, id, logs, workload, last_world: Mutex::default() }
    }

    /// The run without a fault. One that passes is left in `slot`, for like cases to use.
    pub async fn control(&self, slot: &Slot) -> Result<Arc<Run>> {
        let mut shared = slot.lock().await;
        if let Some(control) = &*shared {
            write_private(
                &self.log(CONTROL),
                format!("The same run as {}\n", control.log.display()),
            )?;
            return Ok(control.clone());
        }
        let control = Arc::new(self.run(&[], CONTROL).await?);
        *shared = control.record.passed.then(|| control.clone());
        Ok(control)
    }

    /// Runs under `faults`, with a log called `name`, unless the control has failed.
    pub async fn trial(&self, control: Arc<Run>, faults: &[Fault], name: &str) -> Result<Trial> {
        let faulted =
            if control.record.passed { Some(self.run(faults, name).await?) } else { None };
        Ok(Trial { faults: faults.into(), control, faulted })
    }

    /// Ends the last world, unless the case has `failed` and is to be kept.
    pub async fn close(&self, failed: bool) -> Result<()> {
        let last = self.last_world.lock().take();
        match last {
            Some(world) if failed => world.keep(self.harness, self.id).await,
            Some(world) => world.stop(self.harness).await?,
            None => {}
        }
        Ok(())
    }

    async fn run(&self, faults: &[Fault], name: &str) -> Result<Run> {
        self.close(false).await?;
        self.listener.hear(News::RunStarted { case: self.id, run: name });
        let is_armed =
            |fault: &&Fault| !self.harness.settings.disarmed.iter().any(|it| it == fault.name());
        let faults: Vec<_> = faults.iter().filter(is_armed).cloned().collect();
        let span = tracing::info_span!("run", case = self.id, name);
        let run = Box::pin(self.stage_and_perform(&faults, self.log(name))).instrument(span).await;
        if run.is_err() {
            self.close(true).await?;
        }
        run
    }

    async fn stage_and_perform(&self, faults: &[Fault], log: PathBuf) -> Result<Run> {
        let (world, props) =
            self.workload.stage(self.harness, faults).await.inspect_err(|error| {
                if let Some(NotStarted { logs, .. }) = error.downcast_ref() {
                    // The first error is the one to report.
                    let _ = logs::write_servers(&log, logs, &Redactor::default());
                }
            })?;
        let performed = self.workload.perform(&world, props, faults).await;
        // A dead server explains whatever else went wrong, so it is asked about first.
        let performed = world.ensure_healthy().await.and(performed);
        let passed = performed.as_ref().is_ok_and(|it| it.record.passed);
        tracing::info!(passed, "the run is over");

        let (journal, redactor) = (world.journal().entries(), world.redactor());
        let servers = if passed { Vec::new() } else { world.server_logs().await };
        let logged =
            logs::write_run(&log, &world).and(logs::write_servers(&log, &servers, &redactor));
        if self.harness.settings.keep_failed {
            *self.last_world.lock() = Some(world);
        } else {
            world.stop(self.harness).await?;
        }
        let Performance { record, heading, vars } = performed
            .and_then(|performance| logged.map(|()| performance))
            .map_err(|error| anyhow!(redactor.hide_secrets(&format!("{error:#}"))))?;
        Ok(Run { record, journal, redactor, log, heading, vars })
    }

    fn log(&self, name: &str) -> PathBuf {
        self.logs.join(format!("{name}.log"))
    }
}
