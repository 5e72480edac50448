//! Runs one case of a suite, and compares its outcome with its snapshot.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use shakedown_judge::{Conclusion, Obstacle, Policy};
use shakedown_model::news::{Listener, News};
use shakedown_model::outcome::Outcome;
use shakedown_model::results::{Baseline, CaseResult, Comparison};
use shakedown_scenario::Case;

use crate::engine::script::Script;
use crate::engine::{Controls, Experiment, Variant, result_without_run, seconds};
use crate::suite::{Expected, Origin, SuiteCase};
use crate::world::{plan, seal};
use crate::{Harness, WorldSpec};

impl Harness {
    /// Like [`Self::seal_problem_for`], but the built-in scenarios need no sandbox.
    pub(crate) fn seal_problem_for_entry(&self, entry: &SuiteCase) -> Option<String> {
        match entry.origin {
            Origin::Embedded(_) => None,
            Origin::Directory(_) => self.seal_problem_for(&entry.case),
        }
    }

    /// Like [`Self::obstacle`], and also for the lack of a sandbox.
    pub async fn obstacle_for(&self, entry: &SuiteCase) -> Option<String> {
        self.obstacle(&entry.case).await.or(self.seal_problem_for_entry(entry))
    }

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
        let info = plan::info(&entry.case, self.toolbox());
        let start = Instant::now();
        listener.hear(News::CaseStarted(&info));
        let spec = match (&entry.expected, self.seal_problem_for_entry(entry)) {
            (Expected::NotRun(reason), _) => Err(reason.clone()),
            (_, Some(problem)) => Err(self.obstacle(&entry.case).await.unwrap_or(problem)),
            (_, None) => self.ready_world_for(&entry.case).await,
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
        let case = &entry.case;
        let snapshot = entry.snapshot()?;
        let script = Script::of_scenario(case, &entry.origin, spec)?;
        let mut first = None;
        for round in 1.. {
            let mut experiment =
                Experiment::new(self, listener, &case.id, logs.into(), script.clone());
            experiment.slot = controls.slot(case, round);
            let variant = Variant::new(&case.id, "faulted", case.script.faults.clone());
            let judgement = experiment.judge(Policy::Once, &variant).await;
            let mut result = variant.result(&judgement, plan::info(case, self.toolbox()));
            let Some(text) = result.outcome.as_ref().map(Outcome::to_yaml) else {
                experiment.keep(&case.id).await;
                return Ok(result);
            };
            let agrees = *first.get_or_insert_with(|| text.clone()) == text;
            if agrees {
                compare(entry, snapshot.as_deref(), &mut result);
            } else {
                result.snapshot = Some(Comparison::Mismatch);
                result.expected = first.clone();
                result.reason = Some(format!(
                    "run {round} of {times} differs from the first: the case is flaky"
                ));
            }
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

/// Fills in how the outcome of `result` compares with what `entry` expects.
fn compare(entry: &SuiteCase, snapshot: Option<&str>, result: &mut CaseResult) {
    let Some(outcome) = &result.outcome else { return };
    let (comparison, expected) = match (&entry.expected, snapshot) {
        (Expected::Baseline(pinned, Some(baseline)), _) => {
            let comparison = if pinned.cluster == entry.case.cluster {
                Comparison::of_builds(baseline, outcome)
            } else if baseline.verdict == outcome.verdict {
                Comparison::Match
            } else {
                Comparison::Mismatch
            };
            let Case { id, cluster, .. } = (**pinned).clone();
            result.baseline = Some(Baseline { id, cluster, verdict: baseline.verdict });
            // The versions differ by design, so a diff leaves them out.
            let baseline = Outcome { tools: outcome.tools.clone(), ..(**baseline).clone() };
            (comparison, Some(baseline.to_yaml()))
        }
        (Expected::Nothing, _) => return,
        (Expected::Snapshot, Some(text)) if outcome.matches(text) => (Comparison::Match, None),
        (Expected::Snapshot, Some(text)) => (Comparison::Mismatch, Some(text.into())),
        _ => {
            result.reason = entry.case.script.reported.map(|reported| {
                let relation =
                    if reported == outcome.verdict { "agrees with" } else { "differs from" };
                format!("this run {relation} the report, which saw `{reported}`")
            });
            (Comparison::Missing, None)
        }
    };
    result.snapshot = Some(comparison);
    result.expected = if comparison == Comparison::Match { None } else { expected };
}
