//! Boils a journal down to the lines that are the same on every run.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, Entry, Event, Matcher};
use crate::scalar::is_default;

/// More like requests or targets than this are counted, not listed.
const MOST_LISTED: usize = 3;
const MOST_REQUEST_LINES: usize = 40;
const LONGEST_TIMELINE: usize = 200;

/// Which requests a snapshot shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Record {
    /// Show these, in place of the default: API writes, manifests, files and every failed download.
    #[serde(skip_serializing_if = "is_default")]
    pub only: Vec<Matcher>,
    /// Leave these out.
    #[serde(skip_serializing_if = "is_default")]
    pub except: Vec<Matcher>,
    /// Sort each step's requests, for a subject that sends them in parallel.
    #[serde(skip_serializing_if = "is_default")]
    pub sorted: bool,
}

/// The requests that mattered, each once, in the order in which they first came.
pub fn requests(entries: &[Entry], record: &Record) -> Vec<String> {
    let any = |matchers: &[Matcher], event| matchers.iter().any(|matcher| matcher.matches(event));
    let events = entries.iter().map(|entry| &entry.event).filter(|event| {
        let wanted = if record.only.is_empty() { matters(event) } else { any(&record.only, event) };
        wanted && matches!(event, Event::Api(_) | Event::Registry(_)) && !any(&record.except, event)
    });
    let mut seen = IndexSet::new();
    let mut events: Vec<_> = events.filter(|event| seen.insert(event.to_string())).collect();
    if record.sorted {
        events.sort_by_cached_key(|event| (group(event), event.to_string()));
    }
    let mut lines = Vec::new();
    // Clients send objects of one kind side by side, so their order within a group is chance.
    for alike in events.chunk_by(|a, b| group(a) == group(b)) {
        match alike[0] {
            Event::Api(first) if alike.len() > MOST_LISTED => {
                lines.push(format!(
                    "{} {} {} -> {}",
                    first.verb,
                    alike.len(),
                    first.resource,
                    first.status
                ));
            }
            _ => lines.extend(alike.iter().map(ToString::to_string).collect::<BTreeSet<_>>()),
        }
    }
    if lines.len() > MOST_REQUEST_LINES {
        let more = lines.drain(MOST_REQUEST_LINES..).count();
        lines.push(format!("and {more} more"));
    }
    lines
}

fn group(event: &Event) -> String {
    match event {
        Event::Api(request) if !request.resource.is_empty() => {
            format!("{} {} {}", request.resource, request.verb, request.status)
        }
        other => other.to_string(),
    }
}

/// Whether a reader would want to see this event.
pub fn matters(event: &Event) -> bool {
    match event {
        Event::Api(request) => request.is_write() && !request.is_review(),
        Event::Played(played) => played.request.is_on_stored_object(),
        Event::Registry(request) => {
            let is_routine = request.path.contains("/blobs/") || request.path.ends_with("/v2/");
            !is_routine || !matches!(request.answer, Answer::Status(200..=399 | 401 | 404))
        }
        Event::Step(_) | Event::Fault(_) => true,
    }
}

/// What the faults did, sorted, since they act beside the subject and not in step with it.
pub fn faults(entries: &[Entry]) -> Vec<String> {
    let mut targets = BTreeMap::<_, BTreeSet<&str>>::new();
    for entry in entries {
        if let Event::Fault(event) = &entry.event
            && event.what != super::WAITED
        {
            targets
                .entry((event.phase, &event.fault, &event.what))
                .or_default()
                .insert(&event.target);
        }
    }
    let line = |((_, _, what), targets): ((_, _, &String), BTreeSet<&str>)| {
        let mut named = targets.iter().take(MOST_LISTED).copied().collect::<Vec<_>>().join(", ");
        if targets.len() > MOST_LISTED {
            named += &format!(" and {} more", targets.len() - MOST_LISTED);
        }
        if named.is_empty() { what.clone() } else { format!("{named} - {what}") }
    };
    targets.into_iter().map(line).collect()
}

/// A journal short enough for a result file. Routine requests go first, then like events are counted.
pub fn timeline(mut entries: Vec<Entry>) -> Vec<Entry> {
    if entries.len() > LONGEST_TIMELINE {
        entries.retain(is_told);
    }
    if entries.len() > LONGEST_TIMELINE {
        entries = folded(entries);
    }
    if entries.len() > LONGEST_TIMELINE {
        let middle = LONGEST_TIMELINE / 2..entries.len() - LONGEST_TIMELINE / 2;
        let left_out: usize = entries[middle.clone()].iter().map(|entry| entry.more + 1).sum();
        let gap = Entry::at(
            entries[middle.start].millis,
            Event::Step(format!("[{left_out} events are left out]")),
        );
        entries.splice(middle, [gap]);
    }
    entries
}

fn is_told(entry: &Entry) -> bool {
    matters(&entry.event) || entry.api().is_some_and(|it| it.verb == "watch" || it.path == "/apis")
}

/// Each run of like events as its first, with a count of the rest.
fn folded(entries: Vec<Entry>) -> Vec<Entry> {
    let kind = |entry: &Entry| match &entry.event {
        Event::Fault(event) => Some(event.what.clone()),
        Event::Step(_) => None,
        Event::Api(request) if request.path == "/apis" => None,
        other => Some(group(other)),
    };
    let mut runs: Vec<Entry> = Vec::new();
    for entry in entries {
        // A fault acts beside a run of requests, which must not break that run up.
        let is_beside = |last: &Entry| {
            last.fault().is_some() != entry.fault().is_some() && kind(last).is_some()
        };
        let reach = if runs.last().is_some_and(is_beside) { 2 } else { 1 };
        match runs
            .iter_mut()
            .rev()
            .take(reach)
            .find(|first| kind(&entry).is_some() && kind(first) == kind(&entry))
        {
            Some(first) => first.more += entry.more + 1,
            None => runs.push(entry),
        }
    }
    runs
}

/// At most `most` timed lines that tell what happened, with each run of like events on one.
pub fn story(entries: &[Entry], most: usize) -> Vec<String> {
    let runs = folded(entries.iter().filter(|entry| is_told(entry)).cloned().collect());
    let start = entries.first().map_or(0, |entry| entry.millis);
    let line = |entry: Entry| {
        let more = entry.more;
        let seconds = entry.millis.saturating_sub(start) as f64 / 1000.0;
        let mark = if matches!(entry.event, Event::Fault(_)) { "! " } else { "" };
        format!(
            "{seconds:5.2}s {mark}{}{}",
            entry.event,
            if more > 0 { format!(" (and {more} more like it)") } else { String::new() }
        )
    };
    let mut lines: Vec<_> = runs.into_iter().map(line).collect();
    if lines.len() > most {
        lines.splice(most / 2..lines.len() - most / 2, ["   ...".to_string()]);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::ApiRequest;

    #[test]
    fn a_thinned_timeline_still_counts_every_write() {
        let create = |number: usize| {
            let (verb, resource) = ("create".into(), "pods".into());
            Entry::at(
                0,
                ApiRequest {
                    verb,
                    resource,
                    name: number.to_string(),
                    status: 201,
                    ..Default::default()
                },
            )
        };
        let timeline = timeline((0..500).map(create).collect());
        assert_eq!(story(&timeline, 10), [" 0.00s create pods/0 -> 201 (and 499 more like it)"]);
    }
}
