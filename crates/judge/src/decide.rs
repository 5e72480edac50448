//! The one function that gives verdicts.

use shakedown_model::journal::{Answer, ApiRequest, Entry};

use crate::baseline::Baseline;
use crate::narrow::{Narrowed, narrow};
use crate::tools::{TOOLS, Weakness};
use crate::trial::{Trial, control_to_confirm};
use crate::{
    Cause, Conclusion, Criteria, Doubt, Ending, Expect, FailurePoint, Judgement, Next, Obstacle,
    Policy, Preparation, Record, RunRequest, Runs, Symptom, Untouched, jobs, recovery, time_limits,
};

/// The next run that is needed to judge `variant`, or its judgement.
pub fn decide(policy: Policy, criteria: &Criteria, runs: &Runs) -> Next {
    let judged = Baseline::of(policy, runs).and_then(|baseline| {
        let judgement = if criteria.has_faults {
            judge(policy, criteria, &baseline, runs)
        } else {
            judge_control(criteria, baseline, runs)
        };
        judgement.map_err(Next::Run)
    });
    let mut next = judged.map_or_else(|next| next, Next::from);
    if let Next::Done(judgement) = &mut next {
        judgement.criteria = criteria.clone();
        judgement.runs = runs.clone();
        excuse(judgement);
    }
    next
}

/// How the first run of a delay has failed, if it has. Another delay that fails so too needs no repeat.
pub fn symptom(criteria: &Criteria, control: &Record, run: &Record) -> Option<Symptom> {
    if !criteria.is_delay || run.summary.passed || time_limits::doubt(run, Some(control)).is_some()
    {
        return None;
    }
    let failure_point = FailurePoint::of(control, run, &[]);
    if failure_point.is_shown { failure_point.step.map(Symptom::FailurePoint) } else { None }
}

fn judge_control(
    criteria: &Criteria,
    baseline: Baseline<'_>,
    runs: &Runs,
) -> Result<Judgement, RunRequest> {
    let mut conclusion = Conclusion::Untouched(Untouched::NeverFired);
    // The points of a sweep are the requests that two controls have in common.
    if criteria.expect == Expect::Recovers {
        runs.controls.get(1).ok_or(RunRequest::Control { is_fresh: false })?;
        conclusion = baseline.unsteady(runs).map_or(conclusion, Conclusion::Inconclusive);
    }
    Ok(Judgement { need: baseline.need, ..conclusion.into() })
}

/// An extra variant that has no answer is listed as not tested, and leaves the exit status alone.
fn excuse(judgement: &mut Judgement) {
    if judgement.criteria.is_extra
        && judgement.attempt.is_some()
        && matches!(judgement.conclusion, Conclusion::NotRun(_) | Conclusion::Inconclusive(_))
        && let Some(reason) = judgement.reason()
    {
        judgement.conclusion = Conclusion::Untouched(Untouched::Untestable(reason));
    }
}

fn judge(
    policy: Policy,
    criteria: &Criteria,
    baseline: &Baseline<'_>,
    runs: &Runs,
) -> Result<Judgement, RunRequest> {
    if (criteria.expect == Expect::Unchanged || criteria.is_extra) && baseline.need.is_some() {
        return Ok(Conclusion::Untouched(Untouched::EndsEarly).into());
    }
    if runs.attempts.is_empty() {
        return Err(RunRequest::faulted(None));
    }
    let trials: Vec<_> =
        (0..runs.attempts.len()).map(|index| Trial::of(index, criteria, baseline, runs)).collect();
    if criteria.expect == Expect::Recovers && policy == Policy::Confirm {
        return recovery::judge(criteria, &trials, runs);
    }
    let first = &trials[0];
    let jobs = jobs::in_doubt(first.run);
    let may_depend_on_a_job = policy == Policy::Confirm && criteria.is_delay && !jobs.is_empty();
    if !may_depend_on_a_job || first.has_passed() || first.obstacle(policy).is_some() {
        return judge_trials(policy, criteria, &trials, runs);
    }
    if let Some(request) = first.control_to_explain(runs) {
        return Err(request);
    }
    // It failed while its Jobs waited for nothing. In all later runs they wait for everything, and those decide.
    if trials.len() == 1 {
        return Err(RunRequest::faulted(None).with_waiting_jobs());
    }
    let judgement = judge_trials(policy, criteria, &trials[1..], runs)
        .map_err(RunRequest::with_waiting_jobs)?;
    if !judgement.has_passed() {
        return Ok(judgement);
    }
    let jobs = jobs.into_iter().map(ApiRequest::label).collect();
    Ok(first.judgement(Conclusion::Inconclusive(Doubt::JobMayWait(jobs))))
}

fn judge_trials(
    policy: Policy,
    criteria: &Criteria,
    trials: &[Trial<'_>],
    runs: &Runs,
) -> Result<Judgement, RunRequest> {
    let first = &trials[0];
    if let Some(obstacle) = first.obstacle(policy) {
        return Ok(first.judgement(Conclusion::NotRun(obstacle)));
    }
    if first.run.has_failed_requirement()
        && first.run.ending == Ending::TimeLimit
        && let Some(doubt) = time_limits::doubt(first.run, Some(first.baseline.control))
    {
        return Ok(first.judgement(Conclusion::Inconclusive(doubt)));
    }
    // A violation is read from objects that the run has stored, so no repeat could say otherwise.
    if let Some(violation) = first.violations().next() {
        let message = violation.message.lines().next().unwrap_or_default().trim_end_matches('.');
        let cause =
            Cause::Violation { first: message.into(), more: first.violations().count() - 1 };
        return Ok(first.judgement(Conclusion::Exposed(cause)));
    }
    if let Some(request) = first.control_to_explain(runs) {
        return Err(request);
    }
    // A rule takes effect by being applied.
    let has_fired = first.run.has_fired() || first.has_applied_rule;
    let conclusion = match (has_fired, first.has_passed(), policy) {
        (true, true, _) => Conclusion::Survives,
        (false, true, _) | (false, _, Policy::Once) => Conclusion::Untouched(Untouched::NeverFired),
        (true, false, Policy::Once) => {
            Conclusion::Exposed(cause(criteria, first, first.failure_point().suspects, false))
        }
        (_, false, Policy::Confirm) => return confirm(criteria, trials, runs),
    };
    Ok(first.judgement(conclusion))
}

fn confirm(
    criteria: &Criteria,
    trials: &[Trial<'_>],
    runs: &Runs,
) -> Result<Judgement, RunRequest> {
    let first = &trials[0];
    let failure_point = first.failure_point();
    let control = first.baseline.control;
    let in_doubt = |doubt| Ok(first.judgement(Conclusion::Inconclusive(doubt)));
    if criteria.expect == Expect::FreshInstall
        && first.run.failed_early == Some(Preparation::Before)
    {
        return Ok(first.judgement(Conclusion::NotRun(Obstacle::OldVersionFailed)));
    }
    let doubt_of = |trial: &Trial<'_>| {
        if trial.reached_end {
            return None;
        }
        match time_limits::doubt(trial.run, Some(control)) {
            None if criteria.is_delay => time_limits::still_held(trial.run, &trial.failure_point()),
            doubt => doubt,
        }
    };
    if let Some(doubt) = doubt_of(first) {
        return in_doubt(doubt);
    }
    if !criteria.is_named
        && let Some(weakness) = weakness(first)
    {
        return Ok(first.judgement(Conclusion::Exposed(Cause::ToolWeakness(weakness))));
    }

    let confirms = |trial: &Trial<'_>| {
        trial.run.has_fired() && trial.fails_like(first) && doubt_of(trial).is_none()
    };
    let attempt_at = |only: Option<&[String]>| {
        trials[1..].iter().find(|trial| runs.attempts[trial.index].only.as_deref() == only)
    };
    let is_seen_elsewhere = symptom(criteria, control, first.run)
        .is_some_and(|symptom| runs.symptoms.contains(&symptom));
    if !is_seen_elsewhere && !trials[1..].iter().any(confirms) {
        // If the likeliest target alone breaks it, one run has both repeated the failure and found its cause.
        if criteria.is_delay && failure_point.suspects.len() > 1 {
            let likeliest = &failure_point.suspects[..1];
            if attempt_at(Some(likeliest)).is_none() {
                return Err(RunRequest::faulted(Some(likeliest.into())));
            }
        }
        let again = attempt_at(None).ok_or(RunRequest::faulted(None))?;
        let doubt = match doubt_of(again) {
            _ if again.has_passed() => Doubt::NotRepeated,
            Some(doubt) => doubt,
            None if !again.run.has_fired() => Doubt::FailedWithoutFault,
            None => Doubt::FailedDifferently,
        };
        return in_doubt(doubt);
    }
    if let Some(request) = control_to_confirm(runs) {
        return Err(request);
    }
    if let Some(doubt) = first.baseline.unsteady(runs) {
        return in_doubt(doubt);
    }
    if !first.run.has_fired() {
        return in_doubt(Doubt::FailedWithoutFault);
    }

    let Narrowed { targets, is_minimal } = if !criteria.is_delay {
        Narrowed { targets: Vec::new(), is_minimal: true }
    } else if is_seen_elsewhere && trials.len() == 1 {
        Narrowed { targets: failure_point.suspects[..1].into(), is_minimal: true }
    } else {
        let breaks = |part: &[String]| attempt_at(Some(part)).map(confirms);
        narrow(failure_point.suspects, breaks).map_err(|part| RunRequest::faulted(Some(part)))?
    };
    let repeat = attempt_at(Some(&targets)).or(attempt_at(None)).filter(|trial| confirms(trial));
    let shown = repeat.unwrap_or(first);
    let mut judgement =
        shown.judgement(Conclusion::Exposed(cause(criteria, shown, targets, is_minimal)));
    if shown.reached_end {
        judgement
            .differences
            .retain(|own| first.differences.iter().any(|other| own.is_like(other)));
    }
    Ok(judgement)
}

fn cause(criteria: &Criteria, trial: &Trial<'_>, late: Vec<String>, is_minimal: bool) -> Cause {
    match criteria.expect {
        Expect::Unchanged if trial.run.changes.is_empty() => Cause::SecondRunFails,
        Expect::Unchanged => Cause::SecondRunChanges,
        Expect::FreshInstall if trial.reached_end => Cause::UpgradeDiffers,
        Expect::FreshInstall => Cause::UpgradeFails,
        _ if criteria.is_delay => Cause::Race { late, is_minimal },
        _ => Cause::Unhandled,
    }
}

/// The client's known weakness, if the run failed after a download of that client failed and was not retried.
fn weakness(trial: &Trial<'_>) -> Option<&'static Weakness> {
    let requests = || trial.run.journal.iter().filter_map(Entry::registry);
    let failed = requests().rfind(|request| !matches!(request.answer, Answer::Status(..=404)))?;
    let mut later = requests().rev().take_while(|request| !std::ptr::eq(*request, failed));
    let is_repeated =
        later.any(|request| (&request.method, &request.path) == (&failed.method, &failed.path));
    if trial.reached_end || !trial.run.has_fired() || is_repeated {
        return None;
    }
    TOOLS.weakness_of(&failed.client)
}
