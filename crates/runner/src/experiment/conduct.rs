//! Makes the runs of an experiment, each in a world of its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use shakedown_cluster::NotStarted;
use shakedown_faults::Fault;
use shakedown_model::journal::Entry;
use shakedown_model::news::{Listener, News};
use shakedown_model::outcome::CheckRecord;
use shakedown_model::redact::Redactor;
use shakedown_process::{Ending, write_private};
use tracing::Instrument;

use super::controls::Slot;
use super::{Circumstances, Performance, Run, Trial, Workload, logs, stall};
use crate::state::{EndState, unmade};
use crate::{Harness, World};

const CONTROL: &str = "control";

/// The runs of one workload for one case.
pub(crate) struct Experiment<'a, W> {
    harness: &'a Harness,
    listener: &'a dyn Listener,
    id: &'a str,
    logs: PathBuf,
    workload: W,
    /// A run ends at once, as one that has failed, when such an entry comes.
    is_hopeless: Box<dyn Fn(&Entry) -> bool + Send + Sync>,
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
        Self {
            harness,
            listener,
            id,
            logs,
            workload,
            is_hopeless: Box::new(|_| false),
            last_world: Mutex::default(),
        }
    }

    pub fn giving_up_on(
        self,
        is_hopeless: impl Fn(&Entry) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { is_hopeless: Box::new(is_hopeless), ..self }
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
        let control = Arc::new(self.run(Circumstances::default(), CONTROL).await?);
        *shared = control.record.passed.then(|| control.clone());
        Ok(control)
    }

    /// Another run without a fault.
    pub async fn control_again(&self, first: &Run, number: usize, is_fresh: bool) -> Result<Run> {
        let given = Circumstances { control: &first.journal, is_fresh, faults: &[] };
        self.run(given, &format!("{CONTROL}-{number}")).await
    }

    /// Runs under `faults`, with a log called `name`, unless the control has failed.
    pub async fn trial(&self, control: Arc<Run>, faults: &[Fault], name: &str) -> Result<Trial> {
        let given = Circumstances { faults, control: &control.journal, is_fresh: false };
        let is_sound = control.record.passed && control.blocked.certain.is_empty();
        let faulted = if is_sound { Some(self.run(given, name).await?) } else { None };
        let mut trial = Trial { faults: faults.into(), faulted, ..Trial::of(control.clone()) };
        trial.compare_with(&[control]);
        Ok(trial)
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

    async fn run(&self, given: Circumstances<'_>, name: &str) -> Result<Run> {
        self.close(false).await?;
        self.listener.hear(News::RunStarted { case: self.id, run: name });
        let is_armed =
            |fault: &&Fault| !self.harness.settings.disarmed.iter().any(|it| it == fault.name());
        let faults: Vec<_> = given.faults.iter().filter(is_armed).cloned().collect();
        let span = tracing::info_span!("run", case = self.id, name);
        let run = Box::pin(
            self.stage_and_perform(Circumstances { faults: &faults, ..given }, self.log(name)),
        )
        .instrument(span)
        .await;
        if run.is_err() {
            self.close(true).await?;
        }
        run
    }

    async fn stage_and_perform(&self, given: Circumstances<'_>, log: PathBuf) -> Result<Run> {
        let began = Instant::now();
        let (world, props) =
            self.workload.stage(self.harness, given).await.inspect_err(|error| {
                if let Some(NotStarted { logs, .. }) = error.downcast_ref() {
                    // The first error is the one to report.
                    let _ = logs::write_servers(&log, logs, &Redactor::default());
                }
            })?;
        let performed = tokio::select! {
            performed = self.perform(&world, props, given) => performed,
            () = world.journal().wait_until(&self.is_hopeless) => {
                // A write may be under way that the journal does not yet show.
                world.spoil();
                Ok(Default::default())
            }
            () = stall::is_stalled(&world), if given.faults.is_empty() && self.workload.must_end_as_control() => {
                Ok(Default::default())
            }
        };
        let (millis, added_time, output) =
            (world.journal().millis(), world.added_time().elapsed(), world.output());
        let is_timed_out =
            world.transcript().iter().any(|(_, output)| output.ending == Ending::TimedOut);
        // A dead server explains whatever else went wrong, so it is asked about first.
        let performed = world.ensure_healthy().await.and(performed);
        let passed = performed.as_ref().is_ok_and(|(it, _)| it.record.passed);
        tracing::info!(passed, "the run is over");

        let (mut journal, redactor) = (world.journal().entries(), world.redactor());
        let blocked = world.find_blocked();
        let takes_ports = world.folder.seal.as_ref().is_some_and(|seal| seal.report().takes_ports);
        let pods = match world.simulation() {
            Some(simulation) if !passed => simulation.report().await.ok(),
            simulation => simulation.map(|it| it.pods()),
        };
        let servers = if passed { Vec::new() } else { world.server_logs().await };
        let logged =
            logs::write_run(&log, &world).and(logs::write_servers(&log, &servers, &redactor));
        if self.harness.settings.keep_failed {
            *self.last_world.lock() = Some(world);
        } else {
            world.stop(self.harness).await?;
        }
        let (Performance { record, heading, vars, failed_at_first, own_entries, .. }, state) =
            performed
                .and_then(|performance| logged.map(|()| performance))
                .map_err(|error| anyhow!(redactor.hide_secrets(&format!("{error:#}"))))?;
        journal.truncate(own_entries.unwrap_or(usize::MAX));
        Ok(Run {
            record,
            failed_at_first,
            journal,
            redactor,
            log,
            heading,
            vars,
            state,
            output,
            pods,
            began,
            millis,
            added_time,
            is_timed_out,
            blocked,
            takes_ports,
        })
    }

    async fn perform(
        &self,
        world: &World,
        props: W::Props,
        given: Circumstances<'_>,
    ) -> Result<(Performance, Option<EndState>)> {
        let mut performance = self.workload.perform(world, props, given).await?;
        if !self.workload.must_end_as_control() || world.cluster().is_err() {
            return Ok((performance, None));
        }
        let (api, journal, record) =
            (world.cluster()?.api(), world.journal().entries(), &mut performance.record);
        // Under a fault a probe may well be refused, and what matters shows in the end state.
        if given.faults.is_empty() && record.passed {
            let (unmade, redactor) =
                (unmade(api, &journal, &world.output()).await?, world.redactor());
            let failed: Vec<_> = unmade.iter().map(|line| redactor.redact(line)).collect();
            record.passed = failed.is_empty();
            record.checks.push(CheckRecord { check: "it makes all that it sends".into(), failed });
        }
        let mut state = EndState::read(api, &journal, given.control).await?;
        state.complaints = std::mem::take(&mut performance.inspections);
        Ok((performance, Some(state)))
    }

    fn log(&self, name: &str) -> PathBuf {
        self.logs.join(format!("{name}.log"))
    }
}
