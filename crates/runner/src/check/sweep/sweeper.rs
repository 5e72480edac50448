//! Makes the runs of a sweep, within its budget, and confirms each cause once.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use parking_lot::Mutex;
use shakedown_faults::{Fault, Probe, Traces};
use shakedown_model::news::News;
use shakedown_model::sweep::{Harm, Point};
use shakedown_model::verdict::Verdict;
use tokio::sync::OnceCell;

use super::findings::Tally;
use super::points::{Candidate, candidates};
use super::reading::{self, Blame, Setting};
use crate::check::checker::{Checker, own_part};
use crate::check::{Finding, INTERRUPTED, Sweep};
use crate::experiment::{CleanRuns, Experiment, Run, Trial};
use crate::script::Script;
use crate::search;

struct Sweeper<'a> {
    checker: &'a Checker<'a>,
    clean: &'a CleanRuns,
    probes: &'a [Probe<Fault>],
    scope: &'a Sweep,
    runs_only_once: OnceCell<bool>,
    /// The causes that have shown twice, each with the fields that differed.
    confirmed: Mutex<HashSet<(String, BTreeSet<String>)>>,
}

/// One finding for each of `probes`. The budget counts from `start`.
pub async fn conduct(
    checker: &Checker<'_>,
    clean: &CleanRuns,
    probes: &[Probe<Fault>],
    workers: usize,
    start: Instant,
) -> Result<Vec<Finding>> {
    let scope = &checker.request.sweep.clone().unwrap_or_default();
    let interruption = &checker.harness.interruption;
    let surveyed = interruption.run_until_cancelled(survey(checker, clean, probes)).await;
    let all = match surveyed.unwrap_or(Err((Verdict::NotRun, INTERRUPTED.into()))) {
        Ok(all) => all,
        Err((verdict, reason)) => {
            return Ok(probes
                .iter()
                .map(|it| checker.without_run(it, verdict, reason.clone()))
                .collect());
        }
    };
    if let Some(unknown) = scope.points.iter().find(|id| all.iter().all(|it| it.id != **id)) {
        bail!(
            "the command has no point `{unknown}`; if it has changed, sweep again to get the new ids"
        );
    }
    let is_wanted = |it: &&Candidate| match &scope.points[..] {
        [] => {
            (it.is_typical || scope.is_exhaustive)
                && scope.shard.is_none_or(|shard| shard.has(&it.id))
        }
        ids => ids.contains(&it.id),
    };
    let chosen = Vec::from_iter(all.iter().filter(is_wanted));
    let (runs_only_once, confirmed) = Default::default();
    let sweeper = &Sweeper { checker, clean, probes, scope, runs_only_once, confirmed };
    let (tally, total, began) =
        (&Mutex::new(Tally::new(checker, probes)), chosen.len(), Instant::now());
    let time_left = || scope.budget.map_or(Duration::MAX, |it| it.saturating_sub(start.elapsed()));
    let announce = |done: usize| {
        let each = match done {
            0 => Duration::from_millis(2 * clean.first.millis).div_f64(workers as f64),
            _ => began.elapsed().div_f64(done as f64),
        };
        let left = each.mul_f64((total - done) as f64).min(time_left());
        checker.listener.hear(News::Sweeping { done, total, left });
    };
    announce(0);
    let try_in_time = |candidate| async move {
        let has_time = time_left() > Duration::from_millis(clean.first.millis);
        let start = Instant::now();
        let trying = interruption.run_until_cancelled(sweeper.try_point(candidate));
        let trying = tokio::time::timeout(time_left(), trying);
        match if has_time { trying.await.ok().flatten() } else { None } {
            Some((point, trial)) => {
                announce(tally.lock().add(candidate, point, trial, start.elapsed()))
            }
            None => tally.lock().run_out(candidate),
        }
    };
    search::scan(chosen, workers, |_| 1, try_in_time).await;
    Ok(tally.lock().findings(&all, &clean.first))
}

/// Every point there is, or else the verdict that all the faults get.
async fn survey(
    checker: &Checker<'_>,
    clean: &CleanRuns,
    probes: &[Probe<Fault>],
) -> Result<Vec<Candidate>, (Verdict, String)> {
    let _task =
        checker.harness.toolbox().task("running it again with no fault, to see what varies");
    let experiment = checker.experiment(&checker.case.id, &checker.case);
    let controls = async {
        let controls = clean.vary(&experiment, clean.first.began).await?;
        experiment.close(false).await.map(|()| controls)
    };
    let controls = controls.await.map_err(|error| (Verdict::Error, format!("{error:#}")))?;
    if let Some(doubt) = controls.iter().find_map(|run| unsteady(run)) {
        return Err((Verdict::Inconclusive, doubt));
    }
    let [first, second] = [0, 1].map(|index| {
        own_part(&controls[index].journal, checker.case.script.setup.len()).unwrap_or_default()
    });
    Ok(candidates(probes, first, second))
}

fn unsteady(control: &Run) -> Option<String> {
    (!control.record.passed).then(|| {
        format!("with no fault it passed once and then failed:\n{}", control.record.error_text())
    })
}

impl Sweeper<'_> {
    async fn try_point(&self, candidate: &Candidate) -> (Point, Option<Trial>) {
        let Candidate { id, position, request, strike, .. } = candidate;
        let (checker, probe) = (self.checker, &self.probes[candidate.probe]);
        let mut point = Point {
            id: id.clone(),
            request: checker.secrets.hide_secrets(request),
            position: *position,
            form: strike.form.clone(),
            ..Point::default()
        };
        let (trial, blame) = match self.confirmed_trial(candidate).await {
            Ok((trial, Ok(blame))) => {
                point.harm = reading::harm(&trial);
                (Some(trial), blame)
            }
            Ok((trial, Err(doubt))) => {
                (point.doubt, point.evidence) = (Some(doubt), trial.evidence());
                (None, None)
            }
            Err(error) => {
                point.doubt = Some(format!("the harness broke: {error:#}"));
                (None, None)
            }
        };
        if let Some((trial, Blame { cause, fix })) = trial.as_ref().zip(blame) {
            let (text, control) = (&checker.request.text(), &self.clean.first.journal);
            let traces = Traces { text, control, faulted: &trial.last().journal };
            (point.cause, point.evidence) = (Some(cause), trial.evidence());
            point.fix = fix.unwrap_or_else(|| probe.remedy(&traces));
        }
        if point.cause.is_some() || point.doubt.is_some() {
            point.replay = self.replay(probe, id);
        }
        (point, trial)
    }

    fn replay(&self, probe: &Probe<Fault>, id: &str) -> String {
        let (secrets, request) = (&self.checker.secrets, self.checker.request);
        let own = ["--fault", probe.name, "--point", id].map(String::from);
        let words =
            Vec::from_iter(self.scope.replay.iter().map(|it| secrets.hide_secrets(it)).chain(own));
        let flags = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        format!("{flags} -- {}", request.title(secrets))
    }

    /// A trial, and what it is to blame for. The inner error is a reason for doubt.
    async fn confirmed_trial(
        &self,
        candidate: &Candidate,
    ) -> Result<(Trial, Result<Option<Blame>, String>)> {
        let checker = self.checker;
        let experiment = checker.experiment(&checker.case.id, &checker.case);
        let name = format!("{}-{}", self.probes[candidate.probe].name, candidate.id);
        let mut first = self.trial(&experiment, candidate, &name).await?;
        let mut blame = self.blame(&first, candidate).await?;
        let key = |blame: &Blame, trial: &Trial| (blame.cause.clone(), reading::fields(trial));
        let mut is_new = false;
        if let Ok(Some(found)) = &blame
            && !self.confirmed.lock().contains(&key(found, &first))
        {
            if !reading::fields(&first).is_empty() {
                self.clean.vary(&experiment, Instant::now()).await?;
            }
            let controls = self.clean.repeat(&experiment).await?;
            first.compare_with(&controls);
            blame = self.blame(&first, candidate).await?;
            blame = controls.iter().find_map(|run| unsteady(run)).map_or(blame, Err);
            if let Ok(Some(found)) = blame.clone() {
                let second = self.trial(&experiment, candidate, &format!("{name}-again")).await?;
                match self.blame(&second, candidate).await? {
                    again if again == blame => {
                        is_new = self.confirmed.lock().insert(key(&found, &first))
                    }
                    Ok(_) => {
                        blame = Err("two runs under the same fault ended in different ways".into())
                    }
                    doubt => blame = doubt,
                }
            }
        }
        experiment.close(is_new).await?;
        Ok((first, blame))
    }

    async fn trial(
        &self,
        experiment: &Experiment<'_, Script<'_>>,
        candidate: &Candidate,
        name: &str,
    ) -> Result<Trial> {
        let faults = std::slice::from_ref(&candidate.strike.fault);
        let mut trial = experiment.trial(self.clean.first.clone(), faults, name).await?;
        trial.compare_with(&self.clean.all().await);
        Ok(trial)
    }

    async fn blame(
        &self,
        trial: &Trial,
        candidate: &Candidate,
    ) -> Result<Result<Option<Blame>, String>> {
        let (run, harm) = (trial.last(), reading::harm(trial));
        let is_stray = harm.is_none() && (run.failed_at_first || !trial.passed());
        let doubt = is_stray.then(|| "it went wrong though the fault never took effect".into());
        let doubt = doubt
            .or_else(|| run.cut_short(Some(&trial.control)))
            .or_else(|| self.checker.new_lacks(trial));
        if let Some(doubt) = doubt {
            return Ok(Err(doubt));
        }
        let fails_again = harm == Some(Harm::Wedged) && !run.record.passed;
        let setting = Setting {
            fault: self.probes[candidate.probe].name,
            sender: &candidate.sender,
            first_try: self.scope.first_try,
            runs_only_once: fails_again
                && *self.runs_only_once.get_or_try_init(|| self.fails_the_second_time()).await?,
        };
        Ok(Ok(reading::blame(trial, setting)))
    }

    async fn fails_the_second_time(&self) -> Result<bool> {
        let (checker, case) = (self.checker, self.checker.single_try());
        let experiment = checker.experiment(&case.id, &case);
        let first_run = [Fault::Action(case.script.steps.clone())];
        let trial = experiment.trial(self.clean.first.clone(), &first_run, "run-twice").await?;
        experiment.close(false).await?;
        Ok(trial.last().failed_at_first)
    }
}
