//! A case whose steps are Rust code.

use anyhow::{Context, Result};
use shakedown_faults::Fault;
use shakedown_judge::Policy;
use shakedown_model::journal::summary::Record;
use shakedown_model::journal::{Event, summary};
use shakedown_model::outcome::{Outcome, RunRecord, StepRecord};
use shakedown_report::words::{self, Names};

use crate::experiment::{Experiment, Heading, Performed, RunSpec, Variant, Workload};
use crate::script::{excerpt, fault_lines};
use crate::{Ending, Harness, Output, World, WorldSpec};

const STEP: &str = "the test's own code";

impl Harness {
    /// Runs `subject` in a clean world, then in another under `faults`, and judges the two runs.
    ///
    /// An error from `subject` is a run that failed. An error from here is a harness that broke,
    /// or a command that tried to reach something outside the seal.
    /// The logs go into the cache, under `logs/library/` and the name of the thread.
    pub async fn judge(
        &self,
        spec: &WorldSpec,
        faults: &[Fault],
        subject: impl AsyncFn(&World) -> Result<()>,
    ) -> Result<Outcome> {
        let mut spec = spec.clone();
        spec.controllers |= faults.iter().any(Fault::needs_controllers);
        // A test's thread has the test's name.
        let id = format!(
            "library/{}",
            std::thread::current().name().unwrap_or("unnamed").replace('/', "-")
        );
        let logs = self.new_logs(&id)?;
        let experiment =
            Experiment::new(self, &(), &id, logs.path.clone(), Closure { spec, subject });
        let judged =
            experiment.judge(Policy::Once, Variant::new(&id, "faulted", faults.into())).await;
        match judged.shown() {
            Some(run) if !run.seen.record.passed => experiment.keep(&id).await,
            _ => experiment.close().await?,
        }
        let reason =
            || words::reason(&judged.judgement.conclusion, Names::default()).unwrap_or_default();
        judged.outcome().with_context(reason)
    }
}

struct Closure<F> {
    spec: WorldSpec,
    subject: F,
}

impl<F: AsyncFn(&World) -> Result<()>> Workload for Closure<F> {
    type Prepared = ();

    async fn prepare(&self, harness: &Harness, _: RunSpec<'_>) -> Result<(World, ())> {
        Ok((World::start(harness, &self.spec).await?, ()))
    }

    async fn perform(&self, world: &World, (): (), spec: RunSpec<'_>) -> Result<Performed> {
        for fault in spec.faults {
            world.arm_against(fault, spec.control_journal()).await?;
        }
        world.journal().record(Event::Step(STEP.into()));
        let result = (self.subject)(world).await;
        world.wind_down().await?;
        let (ending, stderr) = match &result {
            Ok(()) => (Ending::Exited(0), String::new()),
            Err(error) => (Ending::Exited(1), format!("{error:#}\n")),
        };
        world.transcribe(STEP, &Output { ending, stdout: String::new(), stderr });
        let heading =
            Heading { tools: self.spec.tools.clone().into_iter().collect(), ..Heading::default() };
        Ok(Performed { record: world.record(&result), heading, ..Performed::default() })
    }
}

impl World {
    /// The redacted record of all that has happened here, for a subject that ended with `result`.
    pub fn record(&self, result: &Result<()>) -> RunRecord {
        let journal = self.journal().entries();
        let (error, redactor) = (result.as_ref().err(), self.redactor());
        let requests = summary::requests(&journal, &Record::default());
        let step = StepRecord {
            run: STEP.into(),
            requests: requests.iter().map(|line| redactor.redact(line)).collect(),
            ended: error.map(|_| "failed".into()),
            output: error
                .map(|error| excerpt(&format!("{error:#}"), &redactor))
                .unwrap_or_default(),
        };
        RunRecord {
            passed: result.is_ok(),
            fault: fault_lines(&journal, &redactor),
            steps: vec![step],
            checks: Vec::new(),
        }
    }
}
