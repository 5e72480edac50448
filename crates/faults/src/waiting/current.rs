//! Finds the wait that a run is in.

use std::collections::HashMap;

use shakedown_judge::Wait;
use shakedown_model::journal::{ApiRequest, Entry, Event};

use super::{Detector, Look, Release};

/// A process takes a moment to end after its wait has.
const RECENT_MILLIS: u64 = 1000;

/// The watch or the poll of the process that has sent the last request, unless that has since made or removed an object.
pub fn current_wait(journal: &[Entry], now: u64) -> Option<Wait> {
    let is_progress = |entry: &Entry| match &entry.event {
        Event::Api(it) => it.changed_an_object() && (it.created() || it.verb == "delete"),
        Event::Step(_) => true,
        Event::Played(_) | Event::Registry(_) | Event::Fault(_) => false,
    };
    let since = &journal[journal.iter().rposition(is_progress).map_or(0, |it| it + 1)..];
    let last = since.iter().rev().find_map(Entry::api)?;
    let mut detector = Detector::new(Release::default(), &[]);
    let (mut starts, mut waits) = (HashMap::new(), Vec::new());
    for (entry, request) in since.iter().filter_map(|it| Some((it, it.api()?))) {
        // Events are followed for a reader's sake, and a client reads its server's version for its own.
        if request.resource == "events" || request.resource.is_empty() && request.path != "/apis" {
            continue;
        }
        let line = request.to_string();
        let (start, first): (u64, &ApiRequest) =
            *starts.entry(line.clone()).or_insert((entry.millis, request));
        let end = match request.is_open_watch() {
            true => request.detail.closed.unwrap_or(now),
            false if detector.has_waited(request, &line, Look::Read, true).is_some() => {
                entry.millis
            }
            false => continue,
        };
        let is_current = now.saturating_sub(end) <= end.saturating_sub(start).max(RECENT_MILLIS);
        if is_current && request.shares_process_with(last) {
            let mut request = request.clone();
            request.detail.added_millis = first.detail.added_millis;
            waits.push(Wait { request, span: start..end.max(start) });
        }
    }
    // A client that waits for a release watches all its kinds, and the workloads are what takes time.
    waits
        .into_iter()
        .max_by_key(|it| (it.request.is_on_workload(), !it.request.resource.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::made_up::request;

    const WIDGETS: &str = "/apis/example.io/v1/widgets";

    #[rstest::rstest]
    #[case::a_watch(&["a GET WIDGETS?watch=true"], Some("widgets"))]
    #[case::a_poll(&["a GET WIDGETS/w", "b GET WIDGETS/w", "c GET WIDGETS/w"], Some("widgets"))]
    #[case::two_reads(&["a GET WIDGETS/w", "b GET WIDGETS/w"], None)]
    #[case::before_a_write(&["a GET WIDGETS?watch=true", "a POST WIDGETS w"], None)]
    #[case::of_an_earlier_process(&["a GET WIDGETS?watch=true", "b GET /version"], None)]
    #[case::of_events(&["a GET /api/v1/events?watch=true"], None)]
    #[case::of_a_release(&["a GET /api/v1/pods?watch=true", "a GET WIDGETS?watch=true"], Some("pods"))]
    fn a_run_waits_for(#[case] lines: &[&str], #[case] resource: Option<&str>) {
        let entry = |(turn, line): (usize, &&str)| {
            let (process, line) = line.split_once(' ').unwrap();
            let mut request = request(&line.replace("WIDGETS", WIDGETS));
            request.detail.process = process.into();
            request.detail.connection = turn as u64;
            Entry::at(1000 * turn as u64, request)
        };
        let journal = Vec::from_iter(lines.iter().enumerate().map(entry));
        let wait = current_wait(&journal, 1000 * lines.len() as u64);
        assert_eq!(wait.as_ref().map(|it| &*it.request.resource), resource);
    }
}
