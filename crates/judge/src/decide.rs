//! The one function that gives verdicts.

use shakedown_model::journal::{Answer, Entry};

use crate::baseline::Baseline;
use crate::narrow::{Narrowed, narrow};
use crate::tools::{TOOLS, Weakness};
use crate::trial::{Trial, control_to_confirm};
use crate::{
    Cause, Conclusion, Doubt, Expect, Judgement, Next, Observation, Obstacle, Policy, Preparation,
    RunRequest, Seen, Stumble, Symptom, Untouched, Variant, recovery, time_limits,
};

/// The next run that is needed to judge `variant`, or its judgement.
pub fn decide(policy: Policy, variant: &Variant, seen: &Seen<'_>) -> Next {
    let judged = Baseline::of(policy, seen).and_then(|baseline| match variant.has_faults {
        true => judge(policy, variant, &baseline, seen).map_err(Next::Run),
        false => judge_control(variant, baseline, seen).map_err(Next::Run),
    });
    judged.map_or_else(|next| next, Next::from)
}

/// How the first run of a delay has failed, if it has. Another delay that fails so too needs no repeat.
pub fn symptom(variant: &Variant, control: &Observation, run: &Observation) -> Option<Symptom> {
    if !variant.is_delay || run.record.passed || time_limits::doubt(run, Some(control)).is_some() {
        return None;
    }
    let stumble = Stumble::of(control, run, &[]);
    stumble.step.filter(|_| stumble.is_shown).map(Symptom::Stumble)
}

fn judge_control(
    variant: &Variant,
    baseline: Baseline<'_>,
    seen: &Seen<'_>,
) -> Result<Judgement, RunRequest> {
    let mut conclusion = Conclusion::Untouched(Untouched::NeverFired);
    // The points of a sweep are the requests that two controls have in common.
    if variant.expect == Expect::Recovers {
        seen.controls.get(1).ok_or(RunRequest::Control { is_fresh: false })?;
        conclusion = baseline.unsteady(seen).map_or(conclusion, Conclusion::Inconclusive);
    }
    Ok(Judgement { need: baseline.need, ..conclusion.into() })
}

fn judge(
    policy: Policy,
    variant: &Variant,
    baseline: &Baseline<'_>,
    seen: &Seen<'_>,
) -> Result<Judgement, RunRequest> {
    if variant.expect == Expect::Unchanged && baseline.need.is_some() {
        return Ok(Conclusion::Untouched(Untouched::EndsEarly).into());
    }
    if seen.attempts.is_empty() {
        return Err(RunRequest::Faulted { only: None });
    }
    let trials =
        Vec::from_iter((0..seen.attempts.len()).map(|it| Trial::of(it, variant, baseline, seen)));
    if variant.expect == Expect::Recovers && policy == Policy::Confirm {
        return recovery::judge(variant, &trials, seen);
    }
    let first = &trials[0];
    if let Some(obstacle) = first.obstacle(policy) {
        return Ok(first.judgement(Conclusion::NotRun(obstacle)));
    }
    // A breach is read from objects that the run has stored, so no repeat could say otherwise.
    if let Some(breach) = first.run.breaches().next() {
        let says = breach.says.lines().next().unwrap_or_default().trim_end_matches('.');
        let cause = Cause::Breach { first: says.into(), more: first.run.breaches().count() - 1 };
        return Ok(first.judgement(Conclusion::Exposed(cause)));
    }
    first.control_to_explain(seen).map_or(Ok(()), Err)?;
    let conclusion = match (first.run.has_fired(), first.has_passed(), policy) {
        (true, true, _) => Conclusion::Survives,
        (false, true, _) | (false, _, Policy::Once) => Conclusion::Untouched(Untouched::NeverFired),
        (true, false, Policy::Once) => {
            Conclusion::Exposed(cause(variant, first, first.stumble().suspects, false))
        }
        (_, false, Policy::Confirm) => return confirm(variant, &trials, seen),
    };
    Ok(first.judgement(conclusion))
}

fn confirm(
    variant: &Variant,
    trials: &[Trial<'_>],
    seen: &Seen<'_>,
) -> Result<Judgement, RunRequest> {
    let first = &trials[0];
    let (stumble, control) = (first.stumble(), first.baseline.control);
    let in_doubt = |doubt| Ok(first.judgement(Conclusion::Inconclusive(doubt)));
    if variant.expect == Expect::FreshInstall && first.run.failed_early == Some(Preparation::Before)
    {
        return Ok(first.judgement(Conclusion::NotRun(Obstacle::OldVersionFailed)));
    }
    let doubt_of = |trial: &Trial<'_>| {
        let doubt = time_limits::doubt(trial.run, Some(control));
        let doubt = doubt.or_else(|| {
            time_limits::still_held(trial.run, &trial.stumble()).filter(|_| variant.is_delay)
        });
        doubt.filter(|_| !trial.is_through)
    };
    if let Some(doubt) = doubt_of(first) {
        return in_doubt(doubt);
    }
    if let Some(weakness) = weakness(first).filter(|_| !variant.is_named) {
        return Ok(first.judgement(Conclusion::Exposed(Cause::ToolWeakness(weakness))));
    }

    let bears_out = |trial: &Trial<'_>| {
        trial.run.has_fired() && trial.fails_like(first) && doubt_of(trial).is_none()
    };
    let attempt_at = |only: Option<&[String]>| {
        trials[1..].iter().find(|it| seen.attempts[it.index].only == only)
    };
    let is_seen_elsewhere =
        symptom(variant, control, first.run).is_some_and(|it| seen.symptoms.contains(&&it));
    if !is_seen_elsewhere && !trials[1..].iter().any(bears_out) {
        // If the likeliest target alone breaks it, one run has both repeated the failure and found its cause.
        let likeliest =
            stumble.suspects.get(..1).filter(|_| variant.is_delay && stumble.suspects.len() > 1);
        if likeliest.is_some() && attempt_at(likeliest).is_none() {
            return Err(RunRequest::Faulted { only: likeliest.map(Into::into) });
        }
        let again = attempt_at(None).ok_or(RunRequest::Faulted { only: None })?;
        let doubt = match doubt_of(again) {
            _ if again.has_passed() => Doubt::NotRepeated,
            Some(doubt) => doubt,
            None if !again.run.has_fired() => Doubt::FailedWithoutFault,
            None => Doubt::FailedDifferently,
        };
        return in_doubt(doubt);
    }
    control_to_confirm(seen).map_or(Ok(()), Err)?;
    if let Some(doubt) = first.baseline.unsteady(seen) {
        return in_doubt(doubt);
    }
    if !first.run.has_fired() {
        return in_doubt(Doubt::FailedWithoutFault);
    }

    let Narrowed { targets, is_minimal } = match variant.is_delay {
        false => Narrowed { targets: Vec::new(), is_minimal: true },
        true if is_seen_elsewhere && trials.len() == 1 => {
            Narrowed { targets: stumble.suspects[..1].into(), is_minimal: true }
        }
        true => {
            let breaks = |part: &[String]| attempt_at(Some(part)).map(bears_out);
            narrow(stumble.suspects, breaks)
                .map_err(|part| RunRequest::Faulted { only: Some(part) })?
        }
    };
    let repeat = attempt_at(Some(&targets)).or(attempt_at(None)).filter(|it| bears_out(it));
    let shown = repeat.unwrap_or(first);
    let mut judgement =
        shown.judgement(Conclusion::Exposed(cause(variant, shown, targets, is_minimal)));
    if shown.is_through {
        judgement.differences.retain(|own| first.differences.iter().any(|it| own.is_like(it)));
    }
    Ok(judgement)
}

fn cause(variant: &Variant, trial: &Trial<'_>, late: Vec<String>, is_minimal: bool) -> Cause {
    match variant.expect {
        Expect::Unchanged if trial.run.changes.is_empty() => Cause::SecondRunFails,
        Expect::Unchanged => Cause::SecondRunChanges,
        Expect::FreshInstall if trial.is_through => Cause::UpgradeDiffers,
        Expect::FreshInstall => Cause::UpgradeFails,
        _ if variant.is_delay => Cause::Race { late, is_minimal },
        _ => Cause::Unhandled,
    }
}

/// What is known of the client, if the run failed after that had a download spoiled and did not repeat it.
fn weakness(trial: &Trial<'_>) -> Option<&'static Weakness> {
    let requests = || trial.run.journal.iter().filter_map(Entry::registry);
    let spoiled = requests().rfind(|it| !matches!(it.answer, Answer::Status(..=404)))?;
    let mut later = requests().rev().take_while(|it| !std::ptr::eq(*it, spoiled));
    let is_repeated = later.any(|it| (&it.method, &it.path) == (&spoiled.method, &spoiled.path));
    TOOLS
        .weakness_of(&spoiled.client)
        .filter(|_| !trial.is_through && trial.run.has_fired() && !is_repeated)
}
