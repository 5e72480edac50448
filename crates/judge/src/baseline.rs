//! Judges the control, on which every other verdict rests.

use std::collections::HashSet;

use indexmap::IndexSet;
use shakedown_model::journal::{ApiRequest, CRDS};

use crate::{
    Conclusion, ContainerNeed, Doubt, FailurePoint, Judgement, Next, Obstacle, Policy, Preparation,
    Record, RunRequest, Runs, time_limits,
};

/// A control that other runs can be compared with.
pub struct Baseline<'a> {
    pub control: &'a Record,
    /// Why the control ended early, if it did.
    pub need: Option<ContainerNeed>,
}

impl<'a> Baseline<'a> {
    /// Returns the judge's response instead, if a run is needed first or the control has failed.
    pub fn of(policy: Policy, runs: &'a Runs) -> Result<Self, Next> {
        let control: &Record =
            runs.controls.first().ok_or(RunRequest::Control { is_fresh: false })?;
        let not_run = |obstacle| Err(Judgement::from(Conclusion::NotRun(obstacle)).into());
        let mut missing = control.blocked.certain.clone();
        if !control.summary.passed {
            missing.extend(control.blocked.if_failed.iter().cloned());
        }
        if missing.is_empty() && !control.summary.passed && policy == Policy::Confirm {
            missing.extend(control.missing_inputs.all().cloned());
        }
        if !missing.is_empty() {
            return not_run(Obstacle::MissingInputs(missing.into_iter().collect()));
        }
        if control.failed_early == Some(Preparation::Setup) && policy == Policy::Confirm {
            return not_run(Obstacle::SetupFailed);
        }
        let need = control.inventory.as_ref().and_then(|_| ContainerNeed::of(control));
        let baseline = Self { control, need };
        let uncreated =
            if baseline.reached_end(control) { uncreated(control, runs)? } else { Vec::new() };
        if baseline.reached_end(control) && uncreated.is_empty() {
            return Ok(baseline);
        }
        let conclusion = match (policy, runs.controls.get(1)) {
            (Policy::Once, _) => Conclusion::AlwaysFails,
            _ if let Some(doubt) = time_limits::doubt(control, None) => {
                Conclusion::Inconclusive(doubt)
            }
            // The `twice` run has already confirmed that these objects were dropped.
            _ if !uncreated.is_empty() && runs.twice.is_some() => Conclusion::AlwaysFails,
            (_, None) => return Err(RunRequest::Control { is_fresh: false }.into()),
            (_, Some(second))
                if second.summary.passed && refused_of_own_kinds(second).is_empty() =>
            {
                Conclusion::Inconclusive(Doubt::ControlRecovered)
            }
            _ => Conclusion::AlwaysFails,
        };
        let failure_point =
            Some(FailurePoint::of_control(control, refusals(control).0.first().copied()));
        Err(Judgement { uncreated, failure_point, need: baseline.need, ..conclusion.into() }.into())
    }

    /// Whether `run` has succeeded, or has got as far as a run can with no real container.
    pub fn reached_end(&self, run: &Record) -> bool {
        // A fault may keep Pods or their rights back, and the run would have ended there without it too.
        let need = || ContainerNeed::given(run, self.control.pods.as_ref()?);
        run.summary.passed || self.need.is_some() && need() == self.need
    }

    /// The doubt that follows if a later control has failed.
    pub fn unsteady(&self, runs: &Runs) -> Option<Doubt> {
        let failed = runs.controls.iter().find(|run| !self.reached_end(run))?;
        Some(Doubt::ControlFailed(failed.summary.error_text()))
    }
}

/// The custom resources of the subject's own CRDs that the control failed to create, though it went on.
fn uncreated(control: &Record, runs: &Runs) -> Result<Vec<String>, RunRequest> {
    if control.inventory.is_none() {
        return Ok(Vec::new());
    }
    let mut lines = refused_of_own_kinds(control);
    if may_have_dropped_an_object(control) {
        let twice = runs.twice.as_ref().ok_or(RunRequest::Twice)?;
        let written: HashSet<_> = control
            .requests()
            .filter(|request| request.is_write())
            .map(ApiRequest::qualified_resource)
            .collect();
        let kinds = own_kinds(control);
        let objects = twice.inventory.iter().flat_map(|inventory| &inventory.objects);
        let late = objects.filter(|object| object.is_written && !object.is_hook);
        let late = late.filter(|object| {
            kinds.contains(&*object.id.resource) && !written.contains(&object.id.resource)
        });
        lines.extend(
            late.map(|object| format!("{} {}: no matches for kind", object.kind, object.id.name)),
        );
    }
    Ok(lines)
}

/// A client sends nothing for an object whose CRD is in the same bundle, and only a second run shows that object.
/// The one trace is a look at the old schema, which comes before the CRD is made.
fn may_have_dropped_an_object(control: &Record) -> bool {
    let mut after = control.own_requests().skip_while(|request| request.path != "/openapi/v2");
    after.any(ApiRequest::makes_crd)
}

fn own_kinds(run: &Record) -> HashSet<&str> {
    let made = run
        .own_requests()
        .filter(|request| request.resource == CRDS && request.changed_an_object());
    made.map(|request| request.name.as_str()).collect()
}

fn refused_of_own_kinds(run: &Record) -> Vec<String> {
    let (own, _) = refusals(run);
    own.iter().map(ToString::to_string).collect::<IndexSet<_>>().into_iter().collect::<Vec<_>>()
}

/// The create requests that were rejected for good: those that cannot be intended, and the others.
pub fn refusals(run: &Record) -> (Vec<&ApiRequest>, Vec<&ApiRequest>) {
    let is_there = |request: &&ApiRequest| {
        (request.succeeded() || request.status == 409)
            && (request.verb == "get" || request.is_write())
    };
    // A place has no group, and a client may fall back to an older one.
    let known: HashSet<_> = run.requests().filter(is_there).map(ApiRequest::place).collect();
    let makes = |request: &ApiRequest| {
        (request.verb == "create" || request.detail.is_server_side_apply)
            && request.subresource.is_empty()
    };
    let refused =
        run.own_requests().filter(|request| request.is_on_stored_object() && makes(request));
    let refused =
        refused.filter(|request| !request.succeeded() && !known.contains(&request.place()));
    let kinds = own_kinds(run);
    // These statuses mean that the server has validated the object, which a smoke test may intend.
    let is_judged = |request: &ApiRequest| matches!(request.status, 400 | 403 | 422);
    refused
        .partition(|request| kinds.contains(&*request.qualified_resource()) && !is_judged(request))
}
