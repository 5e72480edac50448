//! Which of a fault's targets are to blame, and the words for it.

use indexmap::IndexSet;
use shakedown_model::journal::{Entry, Event, Phase, inventory};

const MOST_NAMED: usize = 5;

/// The resources of which the faulted run left fewer objects, in the order of the control's writes.
pub fn missing(control: &[Entry], faulted: &[Entry]) -> Vec<String> {
    let left = inventory::counts(faulted);
    let short = inventory::counts(control)
        .into_iter()
        .filter(|(resource, count)| left.get(resource).is_none_or(|left| left < count));
    short.map(|(resource, _)| resource).collect()
}

/// What the fault took hold of, likeliest first.
pub fn suspects(journal: &[Entry], missing: &[String]) -> Vec<String> {
    let in_phase = |phase| -> IndexSet<_> {
        let events = journal.iter().filter_map(|entry| {
            if let Event::Fault(event) = &entry.event { Some(event) } else { None }
        });
        events.filter(|event| event.phase == phase).map(|event| event.target.clone()).collect()
    };
    let released = in_phase(Phase::Released);
    let mut fired = Vec::from_iter(in_phase(Phase::Fired));
    fired.sort_by_cached_key(|target| {
        // A CRD has the name of its resource, so what went missing points to the culprit.
        let position = missing.iter().position(|resource| resource == target);
        (position.unwrap_or(usize::MAX), released.contains(target), target.clone())
    });
    fired
}

/// The first few names, and how many follow.
pub fn listed(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(MOST_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}
