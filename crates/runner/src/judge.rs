//! A case whose steps are Rust code.

use anyhow::Result;
use shakedown_model::journal::{Event, summary};
use shakedown_model::outcome::{Outcome, RunRecord, StepRecord};
use shakedown_model::scenario::{Fault, Record};

use crate::script::{excerpt, fault_lines};
use crate::{Harness, World, WorldSpec};

const STEP: &str = "the test's own code";

impl Harness {
    /// Runs `subject` in a clean world, then in another under `faults`, and judges the two runs.
    ///
    /// An error from `subject` is a run that failed. An error from here is a harness that broke.
    pub async fn judge(
        &self,
        spec: &WorldSpec,
        faults: &[Fault],
        subject: impl AsyncFn(&World) -> Result<()>,
    ) -> Result<Outcome> {
        let mut spec = spec.clone();
        spec.controllers |= faults.iter().any(Fault::needs_controllers);
        let control = self.run_code(&spec, &[], &subject).await?;
        let faulted =
            if control.passed { Some(self.run_code(&spec, faults, &subject).await?) } else { None };
        Ok(Outcome {
            tools: spec.tools.into_iter().collect(),
            faults: faults.iter().map(Fault::describe).collect(),
            ..Outcome::judge(control, faulted)
        })
    }

    async fn run_code(
        &self,
        spec: &WorldSpec,
        faults: &[Fault],
        subject: &impl AsyncFn(&World) -> Result<()>,
    ) -> Result<RunRecord> {
        let world = World::start(self, spec).await?;
        for fault in faults {
            world.arm(fault).await?;
        }
        world.journal().record(Event::Step(STEP.into()));
        let result = subject(&world).await;
        world.wind_down().await?;
        let record = world.record(&result);
        world.stop(self).await?;
        Ok(record)
    }
}

impl World {
    /// The redacted record of all that has happened here, for a subject that ended with `result`.
    pub fn record(&self, result: &Result<()>) -> RunRecord {
        let journal = self.journal().entries();
        let error = result.as_ref().err();
        let requests = summary::requests(&journal, &Record::default());
        let step = StepRecord {
            run: STEP.into(),
            requests: requests.iter().map(|line| self.redactor.redact(line)).collect(),
            ended: error.map(|_| "failed".into()),
            output: error
                .map(|error| excerpt(&format!("{error:#}"), &self.redactor))
                .unwrap_or_default(),
        };
        RunRecord {
            passed: result.is_ok(),
            fault: fault_lines(&journal, &self.redactor),
            steps: vec![step],
            checks: Vec::new(),
        }
    }
}
