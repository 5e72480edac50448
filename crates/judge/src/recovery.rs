//! Judges the points of a sweep, at each of which a subject may fail if a second run then ends well.

use std::collections::BTreeSet;

use shakedown_model::sweep::{Harm, Swept};

use crate::inventory::Mismatch;
use crate::tools::TOOLS;
use crate::trial::{Trial, control_to_confirm};
use crate::{
    Cause, Conclusion, Criteria, Doubt, Judgement, Obstacle, Policy, RunRequest, Runs, Symptom,
    Untouched, messages, time_limits,
};

pub(crate) fn judge(
    criteria: &Criteria,
    trials: &[Trial<'_>],
    runs: &Runs,
) -> Result<Judgement, RunRequest> {
    let first = &trials[0];
    let in_doubt = |doubt| Ok(first.judgement(Conclusion::Inconclusive(doubt)));
    if let Some(doubt) = doubt(first) {
        return in_doubt(doubt);
    }
    let Some(harm) = harm(first) else {
        if let Some(request) = first.control_to_explain(runs) {
            return Err(request);
        }
        return if first.has_passed()
            && (!first.run.failed_at_first || first.baseline.need.is_some())
        {
            Ok(first.judgement(Conclusion::Untouched(Untouched::NeverFired)))
        } else {
            in_doubt(Doubt::FailedWithoutFault)
        };
    };
    let Some(cause) = cause(criteria, first, harm, runs)? else {
        return Ok(Judgement { harm: Some(harm), ..first.judgement(Conclusion::Survives) });
    };
    let differences = if first.reached_end { &first.differences[..] } else { &[] }.iter();
    let fields: BTreeSet<_> =
        differences.filter_map(|difference| difference.field().map(Into::into)).collect();
    let symptom = Symptom::Harm(messages::code(&cause).into(), fields);
    if !runs.symptoms.contains(&symptom) {
        if let Some(request) = first.control_to_explain(runs).or(control_to_confirm(runs)) {
            return Err(request);
        }
        if let Some(doubt) = first.baseline.unsteady(runs) {
            return in_doubt(doubt);
        }
        let again = trials.get(1).ok_or(RunRequest::faulted(None))?;
        let is_alike = self::harm(again) == Some(harm) && again.reached_end == first.reached_end;
        if let Some(doubt) = doubt(again).or((!is_alike).then_some(Doubt::FailedDifferently)) {
            return in_doubt(doubt);
        }
    }
    Ok(Judgement {
        harm: Some(harm),
        symptom: Some(symptom),
        ..first.judgement(Conclusion::Exposed(cause))
    })
}

fn harm(trial: &Trial<'_>) -> Option<Harm> {
    trial.run.has_fired().then(|| Harm::of(trial.run.failed_at_first, trial.has_passed()))
}

fn doubt(trial: &Trial<'_>) -> Option<Doubt> {
    if let Some(Obstacle::MissingInputs(missing)) = trial.obstacle(Policy::Confirm) {
        return Some(Doubt::NoResult(missing.join("\n")));
    }
    let doubt = time_limits::doubt(trial.run, Some(trial.baseline.control));
    doubt.filter(|doubt| !trial.reached_end || *doubt == Doubt::TimeLimit)
}

/// `None` if the harm does not count against the subject.
fn cause(
    criteria: &Criteria,
    trial: &Trial<'_>,
    harm: Harm,
    runs: &Runs,
) -> Result<Option<Cause>, RunRequest> {
    let only_adds =
        trial.differences.iter().all(|difference| difference.mismatch == Mismatch::Extra);
    // The output only names a harm. It never decides whether there is one.
    let text = if trial.reached_end {
        trial.differences.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    } else {
        trial.run.summary.steps.last().map(|step| step.output.clone()).unwrap_or_default()
    };
    Ok(Some(match harm {
        Harm::None => return Ok(None),
        // Where the control ends early, so does every first try.
        Harm::Recovers if !criteria.first_try || trial.baseline.need.is_some() => return Ok(None),
        Harm::Recovers => Cause::NeedsSecondRun,
        Harm::Wedged
            if !trial.reached_end
                && !trial.baseline.reached_end(runs.twice.as_ref().ok_or(RunRequest::Twice)?) =>
        {
            Cause::RunsOnlyOnce
        }
        _ if let Some(known) = TOOLS.known_harm(harm, &text) => Cause::Known(known),
        Harm::Wedged if !trial.reached_end => Cause::Wedged,
        Harm::Wedged if only_adds => Cause::LeftOver,
        Harm::Wedged => Cause::Unfinished,
        Harm::Silent if only_adds => Cause::SilentExtra,
        Harm::Silent => Cause::SilentlyUndone,
    }))
}

/// The verdict of a swept fault. `None` means that its worst point gives the verdict: the worst with
/// a cause, or else the worst of all if none is in doubt.
pub fn sum_up(swept: &Swept, applies_if: &str, is_interrupted: bool) -> Option<Conclusion> {
    let points = || swept.points.iter();
    let doubt = points()
        .find_map(|point| Some(Doubt::AtPoint(point.request.clone(), point.doubt.clone()?)));
    Some(match doubt {
        _ if points().any(|point| point.cause.is_some()) => return None,
        Some(doubt) => Conclusion::Inconclusive(doubt),
        None if swept.harm.is_some() => return None,
        None if swept.over_budget > 0 && is_interrupted => {
            Conclusion::NotRun(Obstacle::Interrupted)
        }
        None if swept.over_budget > 0 => Conclusion::NotRun(Obstacle::OverBudget),
        None if !swept.points.is_empty() => Conclusion::Untouched(Untouched::PointsNeverCame),
        None if swept.skipped > 0 => Conclusion::Untouched(Untouched::NoPointChosen),
        None => Conclusion::Untouched(Untouched::DoesNotApply(format!(
            "sends no request for this fault, which applies only if the command {applies_if}"
        ))),
    })
}
