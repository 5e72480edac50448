//! Reads the trial of one point: its harm, and the cause that it shares with others.

use std::collections::BTreeSet;

use regex::Regex;
use shakedown_model::sweep::Harm;

use crate::experiment::Trial;
use crate::habits::HABITS;
use crate::state::Difference;

const ONLY_ONCE: &str =
    "it cannot be run twice, even with no fault, so a run that stops half-way cannot be finished";
const REPEATABLE: &str = "Make each step safe to repeat: `kubectl apply` for `create`, `--ignore-not-found` on a \
                          delete, `--overwrite` on a label, and `helm upgrade --install` for `helm install`.";
const UNFINISHED: &str = "a second run succeeds, and does not finish what the first began";
const FINISH: &str = "Do not skip steps because one object exists. Repeat each step, in a form that is safe to repeat.";
const LEFT_OVER: &str = "a second run succeeds, and what the first made is left beside its own";
const FIXED_NAMES: &str = "Give each object a fixed name, or remove what an earlier run has left.";

/// Why a point counts against the command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blame {
    pub cause: String,
    /// Missing where the fault's own advice applies.
    pub fix: Option<String>,
}

/// What is known of a point beyond its trial.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub fault: &'a str,
    /// The program whose request was spoiled.
    pub sender: &'a str,
    pub first_try: bool,
    /// Whether a second run fails even after a first that succeeded.
    pub runs_only_once: bool,
}

/// Missing where the fault never fired.
pub fn harm(trial: &Trial) -> Option<Harm> {
    let run = trial.last();
    (!run.record.fault.is_empty()).then(|| Harm::of(run.failed_at_first, trial.passed()))
}

pub fn blame(trial: &Trial, setting: Setting<'_>) -> Option<Blame> {
    let (harm, record) = (harm(trial)?, &trial.last().record);
    let Setting { fault, sender, .. } = setting;
    let differences = || trial.differences.iter().filter(|_| record.passed);
    let last_error = record.steps.last().filter(|_| !record.passed).map(|step| &step.output);
    let text =
        differences().map(|it| &it.line).chain(last_error).cloned().collect::<Vec<_>>().join("\n");
    let known = HABITS.harms.iter().find(|it| {
        it.harm == harm && Regex::new(&it.sign).expect("a test reads every sign").is_match(&text)
    });
    let only_adds = differences().all(Difference::is_extra);
    let (cause, fix) = match harm {
        Harm::None => return None,
        Harm::Recovers if !setting.first_try => return None,
        Harm::Recovers => {
            (format!("one {fault} makes it fail, though a second run succeeds"), None)
        }
        Harm::Wedged if !record.passed && setting.runs_only_once => {
            (ONLY_ONCE.into(), Some(REPEATABLE))
        }
        _ if let Some(known) = known => (known.cause.clone(), Some(&*known.fix)),
        Harm::Wedged if !record.passed => {
            ("a second run fails on what the first has left".into(), None)
        }
        Harm::Wedged if only_adds => (LEFT_OVER.into(), Some(FIXED_NAMES)),
        Harm::Wedged => (UNFINISHED.into(), Some(FINISH)),
        Harm::Silent if only_adds => (
            format!(
                "when a request of {sender} goes wrong, it exits 0 and leaves an object too many"
            ),
            None,
        ),
        Harm::Silent => (
            format!("when a request of {sender} goes wrong, it exits 0 and leaves its work undone"),
            None,
        ),
    };
    Some(Blame { cause, fix: fix.map(Into::into) })
}

/// The fields that differ. Any of them might only hold the time of day.
pub fn fields(trial: &Trial) -> BTreeSet<String> {
    let differences = trial.differences.iter().filter(|_| trial.last().record.passed);
    differences.filter_map(Difference::field).map(Into::into).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sign_is_a_pattern() {
        let signs = HABITS.harms.iter().map(|it| &it.sign);
        for sign in signs.chain(HABITS.inspections.iter().map(|it| &it.passes_on)) {
            assert!(Regex::new(sign).is_ok(), "{sign}");
        }
    }
}
