//! Shrinks a fault to the fewest targets that still break the command.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use shakedown_model::case::Case;
use shakedown_model::journal::{Entry, Event, Phase, inventory};
use shakedown_model::scenario::{Fault, OneOrMany};

use super::probe::Probe;
use super::{Checker, Control};
use crate::script::Ran;

const MOST_NAMED: usize = 5;

pub fn exposes(ran: &Ran) -> bool {
    !ran.record.passed && !ran.record.fault.is_empty()
}

/// The resources of which the faulted run left fewer objects, in the order of the control's writes.
pub fn missing(control: &[Entry], faulted: &[Entry]) -> Vec<String> {
    let left = inventory::counts(faulted);
    let short = inventory::counts(control)
        .into_iter()
        .filter(|(resource, count)| left.get(resource).is_none_or(|left| left < count));
    short.map(|(resource, _)| resource).collect()
}

/// The smallest case that is exposed, its run, and its cause in words.
pub(super) async fn narrow(
    checker: &Checker<'_>,
    control: &Control,
    probe: &Probe,
    mut case: Case,
    mut ran: Ran,
    missing: &[String],
) -> Result<(Case, Ran, String)> {
    let mut targets = targets(&ran.journal);
    if limited(&case, &targets).is_none() {
        let cause = match &case.script.faults[..] {
            [Fault::Action(_)] if ran.record.checks.is_empty() => "a second run fails".into(),
            [Fault::Action(_)] => "a second run changes what the first made".into(),
            _ => format!("it does not get past {}", ran.record.fault.join("; ")),
        };
        return Ok((case, ran, cause));
    }
    // A CRD has the name of its resource, so what went missing points to the culprit.
    targets.sort_by_key(|target| {
        missing.iter().position(|resource| resource == target).unwrap_or(usize::MAX)
    });
    let mut split = 1;
    'shrinking: while targets.len() > 1 {
        let _task = checker.harness.toolbox().task(format!(
            "narrowing {} down from {}",
            probe.name,
            targets.len()
        ));
        let (front, back) = targets.split_at(split);
        for part in [front.to_vec(), back.to_vec()] {
            let Some(smaller) = limited(&case, &part) else { break };
            let tried = checker
                .play(&smaller, &control.spec)
                .run(&smaller.script.faults, &format!("{}-{}-of-them", probe.name, part.len()))
                .await?;
            if exposes(&tried) {
                std::mem::replace(&mut ran, tried).world.stop(checker.harness).await?;
                (case, targets) = (smaller, part);
                split = targets.len() / 2;
                continue 'shrinking;
            }
            tried.world.stop(checker.harness).await?;
        }
        break;
    }
    let cause = match &targets[..] {
        [only] => format!("only {only} needs to be late"),
        many => format!("{} need to be late together", listed(many)),
    };
    Ok((case, ran, cause))
}

/// The first few names, and how many follow.
fn listed(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(MOST_NAMED));
    format!(
        "{}{}",
        shown.join(", "),
        if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) }
    )
}

/// What the fault took hold of: first what it never let go.
fn targets(journal: &[Entry]) -> Vec<String> {
    let in_phase = |phase| -> IndexSet<_> {
        let events = journal.iter().filter_map(|entry| {
            if let Event::Fault(event) = &entry.event { Some(event) } else { None }
        });
        events.filter(|event| event.phase == phase).map(|event| event.target.clone()).collect()
    };
    let released = in_phase(Phase::Released);
    let mut fired = Vec::from_iter(in_phase(Phase::Fired));
    fired.sort_by_cached_key(|target| (released.contains(target), target.clone()));
    fired
}

/// The case with its fault on these targets alone, if it is a fault that has targets.
fn limited(case: &Case, targets: &[String]) -> Option<Case> {
    let mut case = case.clone();
    *match Arc::make_mut(&mut case.script).faults.first_mut()? {
        Fault::CrdDelay(delay) => &mut delay.crds,
        Fault::ServiceAccountDelay(delay)
        | Fault::WebhookDelay(delay)
        | Fault::NamespaceStuck(delay) => &mut delay.names,
        _ => return None,
    } = OneOrMany(targets.into());
    Some(case)
}
