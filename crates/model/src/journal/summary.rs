//! Summarizes a request log as the lines that are the same on every run.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, Entry, Event, Matcher};
use crate::scalar::is_default;

/// Similar requests or targets beyond this number are counted instead of listed.
const MAX_LISTED: usize = 3;
const MAX_REQUEST_LINES: usize = 40;
const MAX_TIMELINE_LEN: usize = 200;

/// Which requests a snapshot shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Record {
    /// Show these requests instead of the default, which is API writes, manifests, files and every failed download.
    #[serde(skip_serializing_if = "is_default")]
    pub only: Vec<Matcher>,
    /// Omit these requests.
    #[serde(skip_serializing_if = "is_default")]
    pub except: Vec<Matcher>,
    /// Sort each step's requests, for a subject that sends them in parallel.
    #[serde(skip_serializing_if = "is_default")]
    pub sorted: bool,
}

/// Returns the significant requests, without duplicates, in order of first occurrence.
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
    // Clients send objects of one kind concurrently, so the order within a group is nondeterministic.
    for similar in events.chunk_by(|a, b| group(a) == group(b)) {
        match similar[0] {
            Event::Api(first) if similar.len() > MAX_LISTED => {
                lines.push(format!(
                    "{} {} {} -> {}",
                    first.verb,
                    similar.len(),
                    first.resource,
                    first.status
                ));
            }
            _ => lines.extend(similar.iter().map(ToString::to_string).collect::<BTreeSet<_>>()),
        }
    }
    if lines.len() > MAX_REQUEST_LINES {
        let more = lines.drain(MAX_REQUEST_LINES..).count();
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

/// Returns the faults' events, sorted, since faults act concurrently with the subject.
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
        let named = crate::text::listed(targets, MAX_LISTED);
        if named.is_empty() { what.clone() } else { format!("{named} - {what}") }
    };
    targets.into_iter().map(line).collect()
}

/// Shortens a log for a result file: drops routine requests, then collapses similar events, then cuts the middle.
pub fn timeline(mut entries: Vec<Entry>) -> Vec<Entry> {
    if entries.len() > MAX_TIMELINE_LEN {
        entries.retain(is_in_timeline);
    }
    if entries.len() > MAX_TIMELINE_LEN {
        entries = collapse_runs(entries);
    }
    if entries.len() > MAX_TIMELINE_LEN {
        let middle = MAX_TIMELINE_LEN / 2..entries.len() - MAX_TIMELINE_LEN / 2;
        let left_out: usize = entries[middle.clone()].iter().map(|entry| entry.more + 1).sum();
        let gap = Entry::at(
            entries[middle.start].millis,
            Event::Step(format!("[{left_out} events omitted]")),
        );
        entries.splice(middle, [gap]);
    }
    entries
}

fn is_in_timeline(entry: &Entry) -> bool {
    matters(&entry.event)
        || entry.api().is_some_and(|request| request.verb == "watch" || request.path == "/apis")
}

/// Collapses each run of similar events into its first, with a count of the rest.
fn collapse_runs(entries: Vec<Entry>) -> Vec<Entry> {
    let kind = |entry: &Entry| match &entry.event {
        Event::Fault(event) => Some(event.what.clone()),
        Event::Step(_) => None,
        Event::Api(request) if request.path == "/apis" => None,
        other => Some(group(other)),
    };
    let mut runs: Vec<Entry> = Vec::new();
    for entry in entries {
        // Fault events interleave with a run of requests, and must not split that run.
        let is_interleaved = |last: &Entry| {
            last.fault().is_some() != entry.fault().is_some() && kind(last).is_some()
        };
        let lookback = if runs.last().is_some_and(is_interleaved) { 2 } else { 1 };
        match runs
            .iter_mut()
            .rev()
            .take(lookback)
            .find(|first| kind(&entry).is_some() && kind(first) == kind(&entry))
        {
            Some(first) => first.more += entry.more + 1,
            None => runs.push(entry),
        }
    }
    runs
}

/// Renders the log as at most `limit` timestamped lines, with one line for each run of similar events.
pub fn story(entries: &[Entry], limit: usize) -> Vec<String> {
    let runs =
        collapse_runs(entries.iter().filter(|entry| is_in_timeline(entry)).cloned().collect());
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
    if lines.len() > limit {
        lines.splice(limit / 2..lines.len() - limit / 2, ["   ...".to_string()]);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::ApiRequest;

    #[test]
    fn a_shortened_timeline_still_counts_every_write() {
        let create = |number: usize| {
            Entry::at(
                0,
                ApiRequest {
                    verb: "create".into(),
                    resource: "pods".into(),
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
