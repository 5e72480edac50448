//! Finds a fix for a finding, by changing a run's own copy of the command and running that under the same faults.

use std::sync::Arc;

use indexmap::IndexSet;
use shakedown_faults::{Failure, Fault, Remedy};
use shakedown_judge::{Conclusion, Policy};
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_project::script::Patch;

use super::Request;
use super::checker::Checker;
use super::findings::Exposure;
use crate::experiment::{Judged, Run, Variant};
use crate::script::Script;

/// Each try is at least one whole run.
pub(super) const MOST_TRIES: usize = 4;

pub(super) struct Fix {
    pub says: String,
    pub patch: Option<String>,
    pub is_checked: bool,
}

impl Checker<'_> {
    pub(super) async fn fix(&self, group: &[Exposure<'_>], tries: usize) -> Fix {
        let control = self.experiment.controls().remove(0);
        let mut runs = Vec::from_iter(
            group.iter().flat_map(|it| &it.judged.attempts).chain([&control]).cloned(),
        );
        // The first run had every target held, so its remedies cover the most.
        let remedies_for = |it: &Exposure<'_>| {
            let first = &it.judged.attempts[0].seen;
            let mut stumble = it.stumble.clone();
            stumble.suspects =
                Entry::still_held(&first.journal).into_iter().map(|it| it.target.clone()).collect();
            stumble.suspects.sort();
            let run = it.judged.faulted().map_or(first, |it| &it.seen);
            it.probe.remedies(&Failure {
                control: &control.seen,
                run,
                stumble: &stumble,
                late: it.late(),
            })
        };
        let mut options = Vec::from_iter(group.iter().map(remedies_for));
        let mut stumbles = Vec::from_iter(group.iter().filter_map(|it| it.stumble.request.clone()));
        let (mut further, mut tried) = (Vec::new(), IndexSet::new());
        for turn in 1..=tries {
            let can_be_tried = |it: &&Remedy| self.patch(std::slice::from_ref(it), &runs).is_some();
            let Some(mut plan) = options
                .iter()
                .map(|it| it.iter().find(can_be_tried).cloned())
                .collect::<Option<Vec<_>>>()
            else {
                break;
            };
            plan.extend(further.iter().cloned());
            let Some(patch) = self.patch(&plan, &runs) else { break };
            let trying = self
                .harness
                .interruption
                .run_until_cancelled(self.first_failure(group, &patch, turn));
            let failure = match trying.await.flatten() {
                Some(Ok(())) => {
                    return Fix {
                        says: sentences(&plan),
                        patch: Some(patch.shown),
                        is_checked: true,
                    };
                }
                Some(Err(failure)) => failure,
                None => break,
            };
            tried.extend(plan.iter().map(|it| it.says.clone()));
            runs.extend(failure.attempts.iter().cloned());
            // One race often hides the next.
            let next = next_remedies(group, &control, &failure, &mut stumbles).into_iter();
            match next
                .filter(|it| !tried.contains(&it.says))
                .find(|it| self.patch(std::slice::from_ref(it), &runs).is_some())
            {
                Some(remedy) => further.push(remedy),
                None => {
                    further.clear();
                    options
                        .iter_mut()
                        .for_each(|it| it.retain(|remedy| !tried.contains(&remedy.says)));
                }
            }
        }
        let untried =
            options.iter().filter_map(|it| it.iter().find(|remedy| !tried.contains(&remedy.says)));
        Fix { says: sentences(&Vec::from_iter(untried.cloned())), patch: None, is_checked: false }
    }

    fn patch(&self, plan: &[Remedy], runs: &[Arc<Run>]) -> Option<Patch> {
        let edits = Vec::from_iter(plan.iter().flat_map(|it| &it.edits).cloned());
        let senders = Vec::from_iter(runs.iter().map(|run| run.seen.senders()));
        self.scripts.patch(&edits, &senders).filter(|_| !edits.is_empty())
    }

    /// Runs the patched command under the faults of `group`. Missing where that shows nothing.
    async fn first_failure(
        &self,
        group: &[Exposure<'_>],
        patch: &Patch,
        turn: usize,
    ) -> Option<Result<(), Judged>> {
        let _task = self.harness.toolbox().task("trying a fix");
        let (script, control) = (self.patched(patch)?, self.experiment.controls().remove(0));
        let mut variants = Vec::<Variant<Script>>::new();
        for exposure in group {
            let mut variant = self.variant(exposure.probe, script.clone(), &control.seen).ok()?;
            variant.name = format!("{}-fix-{turn}", variant.name);
            // Delays do not get in each other's way, so one run has them all.
            match variants
                .last_mut()
                .filter(|it| it.faults.iter().chain(&variant.faults).all(Fault::is_delay))
            {
                Some(others) => others.faults.append(&mut variant.faults),
                None => variants.push(variant),
            }
        }
        for variant in variants {
            let judged = self.experiment.judge(Policy::Once, variant).await;
            match judged.judgement.conclusion {
                Conclusion::Error(_) | Conclusion::NotRun(_) => return None,
                _ if judged.judgement.has_passed() => {}
                _ => return Some(Err(judged)),
            }
        }
        Some(Ok(()))
    }

    fn patched(&self, patch: &Patch) -> Option<Script> {
        let mut script = self.script().clone();
        let steps = Request { command: patch.command.clone(), ..self.request.clone() }
            .steps(&script.secrets)
            .ok()?;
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

/// The remedies for where a patched run has gone wrong, if that is at a command that is none of the `earlier`.
fn next_remedies(
    group: &[Exposure<'_>],
    control: &Run,
    failure: &Judged,
    earlier: &mut Vec<ApiRequest>,
) -> Vec<Remedy> {
    let Some((stumble, run)) = failure.judgement.stumble.as_ref().zip(failure.faulted()) else {
        return Vec::new();
    };
    let Some(request) = stumble
        .request
        .as_ref()
        .filter(|new| !earlier.iter().any(|it| it.shares_arguments_with(new)))
    else {
        return Vec::new();
    };
    earlier.push(request.clone());
    let late = stumble.suspects.get(..1).unwrap_or_default();
    let holder =
        run.seen.journal.iter().filter_map(Entry::fault).find(|it| late.contains(&it.target));
    let exposure = group
        .iter()
        .find(|it| holder.is_some_and(|holder| holder.fault == it.probe.name))
        .unwrap_or(&group[0]);
    exposure.probe.remedies(&Failure { control: &control.seen, run: &run.seen, stumble, late })
}

fn sentences(plan: &[Remedy]) -> String {
    Vec::from_iter(IndexSet::<_>::from_iter(plan.iter().map(|it| it.says.as_str()))).join("\n")
}
