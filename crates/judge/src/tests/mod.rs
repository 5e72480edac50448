//! Tables of runs, and what the judge makes of them.

mod controls;
mod faults;
mod inventories;
mod needs;
mod runs;
mod sweeps;
mod waits;

use crate::{
    Attempt, Expect, Judgement, Next, Observation, Policy, RunRequest, Seen, Symptom, Variant,
    decide,
};

/// Each run that the judge must ask for, in order, with what it then shows.
type Runs = Vec<(RunRequest, Observation)>;

const CONTROL: RunRequest = RunRequest::Control { is_fresh: false };
const FRESH: RunRequest = RunRequest::Control { is_fresh: true };
const TWICE: RunRequest = RunRequest::Twice;
const FAULTED: RunRequest = RunRequest::Faulted { only: None };

const PLAIN: Variant = Variant {
    expect: Expect::Passes,
    has_faults: true,
    is_delay: false,
    is_named: false,
    first_try: false,
};
const DELAY: Variant = Variant { is_delay: true, ..PLAIN };

fn only(targets: &[&str]) -> RunRequest {
    RunRequest::Faulted { only: Some(texts(targets)) }
}

fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(ToString::to_string).collect()
}

fn judge(policy: Policy, variant: Variant, runs: Runs) -> Judgement {
    judge_after(&[], policy, variant, runs)
}

/// Fails unless the judge asks for exactly `runs`. Other variants have shown the `symptoms`.
fn judge_after(
    symptoms: &[Symptom],
    policy: Policy,
    variant: Variant,
    mut runs: Runs,
) -> Judgement {
    for (turn, (request, run)) in (0..).zip(&mut runs) {
        run.turn = turn..turn + 1;
        run.is_fresh = *request == FRESH;
    }
    let mut seen = Seen { symptoms: symptoms.iter().collect(), ..Seen::default() };
    for (turn, (request, run)) in runs.iter().enumerate() {
        match decide(policy, &variant, &seen) {
            Next::Run(asked) => assert_eq!(asked, *request, "as run {turn}"),
            Next::Done(early) => panic!("{:?} before run {turn}", early.conclusion),
        }
        match request {
            RunRequest::Control { .. } => seen.controls.push(run),
            RunRequest::Twice => seen.twice = Some(run),
            RunRequest::Faulted { only } => {
                seen.attempts.push(Attempt { only: only.as_deref(), run })
            }
        }
    }
    match decide(policy, &variant, &seen) {
        Next::Run(request) => panic!("it also asks for {request:?}"),
        Next::Done(judgement) => *judgement,
    }
}
