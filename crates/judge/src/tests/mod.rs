//! Tables of runs, and what the judge makes of them.

mod archives;
mod controls;
mod faults;
mod findings;
mod inventories;
mod jobs;
mod needs;
mod replays;
mod runs;
mod sweeps;
mod waits;

use std::sync::Arc;

use crate::{
    Attempt, Criteria, Expect, Judgement, Next, Policy, Record, RunRequest, Runs, Symptom, decide,
};

/// Each run that the judge must ask for, in order, with what it then shows.
type Expected = Vec<(RunRequest, Record)>;

const CONTROL: RunRequest = RunRequest::Control { is_fresh: false };
const FRESH: RunRequest = RunRequest::Control { is_fresh: true };
const TWICE: RunRequest = RunRequest::Twice;
const FAULTED: RunRequest = RunRequest::Faulted { only: None, jobs_wait: false };

fn plain() -> Criteria {
    Criteria { has_faults: true, ..Criteria::default() }
}

fn delay() -> Criteria {
    Criteria { is_delay: true, ..plain() }
}

fn only(targets: &[&str]) -> RunRequest {
    RunRequest::faulted(Some(texts(targets)))
}

fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

fn judge(policy: Policy, variant: Criteria, runs: Expected) -> Judgement {
    judge_after(&[], policy, variant, runs)
}

/// Fails unless the judge asks for exactly `runs`. Other variants have shown the `symptoms`.
fn judge_after(
    symptoms: &[Symptom],
    policy: Policy,
    variant: Criteria,
    mut runs: Expected,
) -> Judgement {
    for (turn, (request, run)) in (0..).zip(&mut runs) {
        run.turn = turn..turn + 1;
        run.is_fresh = *request == FRESH;
    }
    let mut seen = Runs { symptoms: symptoms.into(), ..Runs::default() };
    for (turn, (request, run)) in runs.into_iter().enumerate() {
        match decide(policy, &variant, &seen) {
            Next::Run(asked) => assert_eq!(asked, request, "as run {turn}"),
            Next::Done(early) => panic!("{:?} before run {turn}", early.conclusion),
        }
        let run = Arc::new(run);
        match request {
            RunRequest::Control { .. } => seen.controls.push(run),
            RunRequest::Twice => seen.twice = Some(run),
            RunRequest::Faulted { only, .. } => seen.attempts.push(Attempt { only, run }),
        }
    }
    match decide(policy, &variant, &seen) {
        Next::Run(request) => panic!("it also asks for {request:?}"),
        Next::Done(judgement) => *judgement,
    }
}
