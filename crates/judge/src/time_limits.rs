//! Whether the harness may be to blame for a run that ran out of time.

use shakedown_model::journal::Entry;
use shakedown_model::limits::{self, in_millis};

use crate::{Doubt, Ending, FailurePoint, Record};

/// A run is stuck only once it has made no progress for as long as this many controls take.
const CONTROLS_IN_A_STANDSTILL: u64 = 3;

/// The doubt about a failed run, if a time limit may have caused the failure. The run's output is not used.
pub fn doubt(run: &Record, control: Option<&Record>) -> Option<Doubt> {
    match run.ending {
        // The watchdog stops a wait only on evidence.
        Ending::Stopped => None,
        Ending::TimeLimit if control.is_some_and(|control| is_stuck(run, control)) => None,
        Ending::TimeLimit if is_blocked(run) => None,
        Ending::TimeLimit => Some(Doubt::TimeLimit),
        Ending::ByItself if !run.has_failed_step() => None,
        Ending::ByItself => own_limit(run),
    }
}

fn own_limit(run: &Record) -> Option<Doubt> {
    let added_since = |before: u64| run.added_millis.saturating_sub(before);
    let last = run.requests().next_back()?;
    if last.detail.is_abandoned {
        return Some(Doubt::KeptWaiting { millis: added_since(last.detail.added_millis) });
    }
    let wait = run.wait.as_ref()?;
    let millis = added_since(wait.request.detail.added_millis);
    let is_mostly_ours = millis > 0 && 2 * millis >= wait.span.end - wait.span.start;
    is_mostly_ours.then_some(Doubt::KeptWaiting { millis })
}

/// The doubt that follows if a run gave up a wait while a delay was still on, and had lost nothing before that.
pub fn still_held(run: &Record, failure_point: &FailurePoint) -> Option<Doubt> {
    if run.ending != Ending::ByItself || !run.has_failed_step() {
        return None;
    }
    let wait = run.wait.as_ref()?;
    let held: Vec<_> =
        Entry::still_held(&run.journal).into_iter().map(|event| event.target.clone()).collect();
    let is_at_the_wait = failure_point
        .request
        .as_ref()
        .is_some_and(|request| request.shares_arguments_with(&wait.request) && !request.is_write());
    (is_at_the_wait && !held.is_empty()).then_some(Doubt::StillHeld(held))
}

/// Whether it had nothing left to wait for, and yet got nowhere for half of its time.
fn is_stuck(run: &Record, control: &Record) -> bool {
    let is_progress = |entry: &&Entry| {
        entry.fault().is_some() || entry.api().is_some_and(|request| request.created())
    };
    let still = run
        .millis
        .saturating_sub(run.journal.iter().rfind(is_progress).map_or(0, |entry| entry.millis));
    let shortest = in_millis(limits::NO_PROGRESS)
        .max(run.millis / 2)
        .max(CONTROLS_IN_A_STANDSTILL * control.millis);
    Entry::still_held(&run.journal).is_empty() && still >= shortest
}

/// Whether it was in a wait for which the cluster shows a blocker.
fn is_blocked(run: &Record) -> bool {
    let Some(wait) = &run.wait else { return false };
    Entry::still_held(&run.journal).is_empty()
        && run.standstill.blocks(run.process_of(&wait.request))
}
