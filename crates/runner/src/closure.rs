//! A case whose steps are Rust code.

use anyhow::{Context, Result};
use shakedown_faults::Fault;
use shakedown_judge::{Heading, Policy, Record};
use shakedown_model::journal::{Event, summary};
use shakedown_model::outcome::{Outcome, RunRecord, StepRecord};

use crate::engine::script::excerpt;
use crate::engine::{Experiment, Performed, RunSpec, Variant, Workload};
use crate::{Ending, Harness, Output, World, WorldSpec};

const STEP: &str = "the test's own code";

impl Harness {
    /// Runs `subject` in a clean world, then in another under `faults`, and judges the two runs.
    ///
    /// An error from `subject` is a run that failed. An error from here is a harness that broke,
    /// or a command that tried to reach something outside the sandbox.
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
            Experiment::new(self, &(), &id, logs.path.clone(), Closure { spec, subject: &subject });
        let variant = Variant::new(&id, "faulted", faults.into());
        let judgement = experiment.judge(Policy::Once, &variant).await;
        match judgement.faulted_summary().or_else(|| judgement.control_summary()) {
            Some(summary) if !summary.passed => experiment.keep(&id).await,
            _ => experiment.close().await?,
        }
        variant.outcome(&judgement).with_context(|| judgement.reason().unwrap_or_default())
    }
}

#[derive(Clone)]
struct Closure<F> {
    spec: WorldSpec,
    subject: F,
}

impl<F: AsyncFn(&World) -> Result<()> + Clone> Workload for Closure<F> {
    type Prepared = ();

    async fn prepare(&self, harness: &Harness, _: RunSpec<'_>) -> Result<(World, ())> {
        Ok((World::start(harness, &self.spec).await?, ()))
    }

    async fn perform(&self, world: &World, (): (), spec: RunSpec<'_>) -> Result<Performed> {
        for fault in spec.faults.iter().filter(|fault| !fault.only_reads()) {
            world.arm_against(fault, spec.control_journal(), &Default::default()).await?;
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
        let record = Record { summary: world.record(&result), heading, ..Record::default() };
        Ok(Performed { record, ..Performed::default() })
    }
}

impl World {
    /// The redacted record of all that has happened here, for a subject that ended with `result`.
    pub fn record(&self, result: &Result<()>) -> RunRecord {
        let journal = self.journal().entries();
        let error = result.as_ref().err();
        let redactor = self.redactor();
        let step = StepRecord {
            run: STEP.into(),
            requests: summary::requests(&journal, &Default::default()),
            ended: error.map(|_| "failed".into()),
            output: error
                .map(|error| excerpt(&format!("{error:#}"), &redactor))
                .unwrap_or_default(),
        };
        redactor.redact_summary(RunRecord {
            passed: result.is_ok(),
            fault: summary::faults(&journal),
            steps: vec![step],
            checks: Vec::new(),
        })
    }
}
