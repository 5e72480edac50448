//! Finds a fix for a finding, by editing a run's own copy of the command and running that under the same faults.

use std::slice;
use std::sync::Arc;

use indexmap::IndexSet;
use shakedown_faults::{Failure, Fault, Suggestion};
use shakedown_judge::{Conclusion, Judgement, Policy, Record};
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_project::script::Patch;

use super::Request;
use super::checker::Checker;
use super::findings::Trial;
use crate::engine::Variant;
use crate::engine::script::Script;

/// Each try takes at least one whole run.
pub(super) const MAX_TRIES: usize = 4;

pub(super) struct Fix {
    pub message: String,
    pub patch: Option<String>,
    pub is_checked: bool,
}

/// The result of running a patched command.
enum Verification {
    Passed,
    Failed(Box<Judgement>),
    /// The runs show nothing about the patch.
    Unknown,
}

impl Checker<'_> {
    pub(super) async fn fix(&self, group: &[&Trial<'_>], tries: usize) -> Fix {
        let control = self.experiment.controls().remove(0);
        let mut runs: Vec<_> = group.iter().flat_map(|trial| attempts(&trial.judgement)).collect();
        runs.push(control.clone());
        let mut options: Vec<_> = group.iter().map(|trial| suggestions(trial, &control)).collect();
        let failure_points = group.iter().flat_map(|trial| &trial.judgement.failure_point);
        let mut failed_requests: Vec<_> =
            failure_points.filter_map(|point| point.request.clone()).collect();
        let mut further = Vec::new();
        let mut tried = IndexSet::new();
        for turn in 1..=tries {
            let first_applicable = |suggestions: &Vec<Suggestion>| {
                suggestions.iter().find(|suggestion| self.can_apply(suggestion, &runs)).cloned()
            };
            let Some(mut plan) = options.iter().map(first_applicable).collect::<Option<Vec<_>>>()
            else {
                break;
            };
            plan.extend(further.iter().cloned());
            let Some(patch) = self.patch(&plan, &runs) else { break };
            let verifying = self.verify(group, &patch, turn);
            let failure = match self.harness.interruption.run_until_cancelled(verifying).await {
                Some(Verification::Passed) => {
                    return Fix {
                        message: sentences(&plan),
                        patch: Some(patch.shown),
                        is_checked: true,
                    };
                }
                Some(Verification::Failed(failure)) => failure,
                Some(Verification::Unknown) | None => break,
            };
            tried.extend(plan.iter().map(|suggestion| suggestion.message.clone()));
            runs.extend(attempts(&failure));
            // One race often hides the next.
            let mut next =
                next_suggestions(group, &control, &failure, &mut failed_requests).into_iter();
            match next.find(|suggestion| {
                !tried.contains(&suggestion.message) && self.can_apply(suggestion, &runs)
            }) {
                Some(suggestion) => further.push(suggestion),
                None => {
                    further.clear();
                    for suggestions in &mut options {
                        suggestions.retain(|suggestion| !tried.contains(&suggestion.message));
                    }
                }
            }
        }
        let untried = options.iter().filter_map(|suggestions| {
            suggestions.iter().find(|suggestion| !tried.contains(&suggestion.message))
        });
        Fix { message: sentences(untried), patch: None, is_checked: false }
    }

    fn can_apply(&self, suggestion: &Suggestion, runs: &[Arc<Record>]) -> bool {
        self.patch(slice::from_ref(suggestion), runs).is_some()
    }

    fn patch(&self, plan: &[Suggestion], runs: &[Arc<Record>]) -> Option<Patch> {
        let edits: Vec<_> = plan.iter().flat_map(|suggestion| &suggestion.edits).cloned().collect();
        if edits.is_empty() {
            return None;
        }
        let senders: Vec<_> = runs.iter().map(|run| run.senders()).collect();
        self.scripts.patch(&edits, &senders)
    }

    /// Runs the patched command under the faults of `group`.
    async fn verify(&self, group: &[&Trial<'_>], patch: &Patch, turn: usize) -> Verification {
        let _task = self.harness.toolbox().task("verifying a fix");
        let Some(script) = self.patched(patch) else { return Verification::Unknown };
        let control = self.experiment.controls().remove(0);
        let mut variants = Vec::<Variant<Script>>::new();
        for trial in group {
            let Ok(mut variant) = self.variant(trial.probe, script.clone(), &control) else {
                return Verification::Unknown;
            };
            variant.name = format!("{}-fix-{turn}", variant.name);
            match variants.last_mut() {
                // Delays do not interfere with each other, so one run has them all.
                Some(last) if last.faults.iter().chain(&variant.faults).all(Fault::is_delay) => {
                    last.faults.append(&mut variant.faults);
                }
                _ => variants.push(variant),
            }
        }
        for variant in &variants {
            let judgement = self.experiment.judge(Policy::Once, variant).await;
            if matches!(judgement.conclusion, Conclusion::Error(_) | Conclusion::NotRun(_)) {
                return Verification::Unknown;
            }
            if !judgement.has_passed() {
                return Verification::Failed(judgement.into());
            }
        }
        Verification::Passed
    }

    fn patched(&self, patch: &Patch) -> Option<Script> {
        let mut script = self.script().clone();
        let request = Request { command: patch.command.clone(), ..self.request.clone() };
        let steps = request.steps(&self.given_secrets).ok()?;
        let subject = Arc::make_mut(&mut script.case.script);
        subject.steps = vec![steps.command];
        subject.setup = steps.setup;
        subject.play = steps.play;
        subject.vars = steps.vars;
        subject.env.extend(steps.env);
        script.patched.clone_from(&patch.files);
        Some(script)
    }
}

fn attempts(judgement: &Judgement) -> impl Iterator<Item = Arc<Record>> {
    judgement.runs.attempts.iter().map(|attempt| attempt.run.clone())
}

fn suggestions(Trial { probe, judgement, .. }: &Trial<'_>, control: &Record) -> Vec<Suggestion> {
    // The first run had every target held, so its suspects cover the most.
    let first = &*judgement.runs.attempts[0].run;
    let mut failure_point = judgement.failure_point.clone().unwrap_or_default();
    let held = Entry::still_held(&first.journal);
    failure_point.suspects = held.into_iter().map(|event| event.target.clone()).collect();
    failure_point.suspects.sort();
    let run = judgement.faulted().unwrap_or(first);
    probe.suggestions(&Failure {
        control,
        run,
        failure_point: &failure_point,
        late: judgement.late(),
    })
}

/// The fixes for the point at which a patched run has failed, unless one of the `earlier` requests came from that command.
fn next_suggestions(
    group: &[&Trial<'_>],
    control: &Record,
    failure: &Judgement,
    earlier: &mut Vec<ApiRequest>,
) -> Vec<Suggestion> {
    let (Some(failure_point), Some(run)) = (&failure.failure_point, failure.faulted()) else {
        return Vec::new();
    };
    match &failure_point.request {
        Some(new) if !earlier.iter().any(|old| old.shares_arguments_with(new)) => {
            earlier.push(new.clone())
        }
        _ => return Vec::new(),
    }
    let late = failure_point.suspects.get(..1).unwrap_or_default();
    let hold =
        run.journal.iter().filter_map(Entry::fault).find(|event| late.contains(&event.target));
    let holder =
        group.iter().find(|trial| hold.is_some_and(|event| event.fault == trial.probe.name));
    holder.unwrap_or(&group[0]).probe.suggestions(&Failure { control, run, failure_point, late })
}

fn sentences<'a>(plan: impl IntoIterator<Item = &'a Suggestion>) -> String {
    let distinct: IndexSet<_> =
        plan.into_iter().map(|suggestion| suggestion.message.as_str()).collect();
    distinct.into_iter().collect::<Vec<_>>().join("\n")
}
