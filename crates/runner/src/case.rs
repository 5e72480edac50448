//! Runs one case of a suite, and compares its outcome with its snapshot.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use shakedown_judge::{Conclusion, Obstacle, Policy};
use shakedown_model::news::{Listener, News};
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseResult, Comparison};

use crate::experiment::{Controls, Experiment, Variant, result_without_run};
use crate::script::Script;
use crate::suite::SuiteCase;
use crate::{Harness, WorldSpec, plan, seal};

impl Harness {
    /// Runs a case `repeat` times and compares it with its snapshot. Nothing is written but logs.
    pub async fn run_case(&self, entry: &SuiteCase, repeat: usize) -> CaseResult {
        self.run_among(entry, repeat, &Controls::default(), &()).await
    }

    /// Like [`Self::run_case`], where another case may have run the same control.
    pub(crate) async fn run_among(
        &self,
        entry: &SuiteCase,
        repeat: usize,
        controls: &Controls,
        listener: &dyn Listener,
    ) -> CaseResult {
        let (info, start) = (plan::info(&entry.case, self.toolbox()), Instant::now());
        listener.hear(News::CaseStarted(&info));
        let spec = match self.seal_problem_for_entry(entry) {
            Some(problem) => Err(self.obstacle(&entry.case).await.unwrap_or(problem)),
            None => self.ready_world_for(&entry.case).await,
        };
        let spec = match spec {
            Ok(spec) => spec,
            Err(reason) => {
                return result_without_run(
                    info,
                    &Conclusion::NotRun(Obstacle::MissingInputs(vec![reason])),
                );
            }
        };
        let broken =
            |error| result_without_run(info.clone(), &Conclusion::Error(format!("{error:#}")));
        let logs = match self.new_logs(&entry.case.id) {
            Ok(logs) => logs,
            Err(error) => return broken(error),
        };
        let result = self.repeat(entry, spec, repeat, controls, listener, &logs.path).await;
        CaseResult {
            seconds: seconds(start.elapsed()),
            seal: Some(seal::kind_for(&entry.case)),
            logs: Some(logs.path),
            ..result.unwrap_or_else(broken)
        }
    }

    async fn repeat(
        &self,
        entry: &SuiteCase,
        spec: WorldSpec,
        times: usize,
        controls: &Controls,
        listener: &dyn Listener,
        logs: &Path,
    ) -> Result<CaseResult> {
        let (case, snapshot) = (&entry.case, entry.snapshot()?);
        let script = Script::of_scenario(entry, spec)?;
        let mut first = None;
        for round in 1.. {
            let mut experiment =
                Experiment::new(self, listener, &case.id, logs.into(), script.clone());
            experiment.slot = controls.slot(case, round);
            let variant = Variant::new(&case.id, "faulted", case.script.faults.clone());
            let mut result = experiment
                .judge(Policy::Once, variant)
                .await
                .result(plan::info(case, self.toolbox()));
            let Some(text) = result.outcome.as_ref().map(Outcome::to_yaml) else {
                experiment.keep(&case.id).await;
                return Ok(result);
            };
            let agrees = *first.get_or_insert_with(|| text.clone()) == text;
            (result.snapshot, result.expected) = match &snapshot {
                _ if !agrees => (Some(Comparison::Mismatch), first.clone()),
                Some(expected) if *expected == text => (Some(Comparison::Match), None),
                Some(expected) => (Some(Comparison::Mismatch), Some(expected.clone())),
                None => (Some(Comparison::Missing), None),
            };
            result.reason = match case.script.reported {
                _ if !agrees => Some(format!(
                    "run {round} of {times} differs from the first: the case is not stable"
                )),
                Some(reported) if snapshot.is_none() => {
                    let relation =
                        if reported == result.verdict { "agrees with" } else { "differs from" };
                    Some(format!("this run {relation} the report, which saw `{reported}`"))
                }
                _ => None,
            };
            let is_last = !agrees || round >= times;
            match result.snapshot {
                Some(Comparison::Mismatch | Comparison::Missing) if is_last => {
                    experiment.keep(&case.id).await
                }
                _ => experiment.close().await?,
            }
            if is_last {
                return Ok(CaseResult { is_unstable: !agrees, ..result });
            }
        }
        unreachable!("the rounds are endless")
    }
}

/// Rounded, since a result file is no place for nanoseconds.
pub(crate) fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}
