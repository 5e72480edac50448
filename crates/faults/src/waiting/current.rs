//! Finds the wait that a run is in.

use std::collections::HashMap;

use shakedown_judge::Wait;
use shakedown_model::journal::{ApiRequest, Entry, Event};
use shakedown_model::limits;

use super::{Detector, Release, WaitSignal};

/// Returns the watch or the poll of the process that sent the last request, unless an object has
/// since been created or deleted.
pub fn current_wait(journal: &[Entry], now: u64) -> Option<Wait> {
    let is_progress = |entry: &Entry| match &entry.event {
        Event::Api(request) => {
            request.changed_an_object() && (request.created() || request.verb == "delete")
        }
        Event::Step(_) => true,
        Event::Played(_) | Event::Registry(_) | Event::Fault(_) => false,
    };
    let since = &journal[journal.iter().rposition(is_progress).map_or(0, |index| index + 1)..];
    let last = since.iter().rev().find_map(Entry::api)?;
    let mut detector = Detector::new(Release::default(), &[]);
    let mut starts = HashMap::new();
    let mut waits = Vec::new();
    for (entry, request) in since.iter().filter_map(|entry| Some((entry, entry.api()?))) {
        // Neither is a wait: a client follows Events to display them, and reads the server's
        // version for its own use.
        if request.resource == "events" || request.resource.is_empty() && request.path != "/apis" {
            continue;
        }
        let line = request.to_string();
        let (start, first): (u64, &ApiRequest) =
            *starts.entry(line.clone()).or_insert((entry.millis, request));
        let end = if request.is_open_watch() {
            request.detail.closed.unwrap_or(now)
        } else if detector.has_waited(request, &line, WaitSignal::Read, true).is_some() {
            entry.millis
        } else {
            continue;
        };
        let is_current = now.saturating_sub(end)
            <= end.saturating_sub(start).max(limits::in_millis(limits::EXIT_AFTER_WAIT));
        if is_current && request.shares_process_with(last) {
            let mut request = request.clone();
            request.detail.added_millis = first.detail.added_millis;
            waits.push(Wait { request, span: start..end.max(start) });
        }
    }
    // A client that waits for a release watches all its kinds, and the workloads are what takes time.
    waits
        .into_iter()
        .max_by_key(|wait| (wait.request.is_on_workload(), !wait.request.resource.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::testing::request;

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
        let journal: Vec<_> = lines.iter().enumerate().map(entry).collect();
        let wait = current_wait(&journal, 1000 * lines.len() as u64);
        assert_eq!(wait.as_ref().map(|wait| &*wait.request.resource), resource);
    }
}
