//! Picks the points of a sweep from the request logs of two clean runs.

use std::collections::HashMap;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use sha2::{Digest, Sha256};
use shakedown_judge::tools::TOOLS;
use shakedown_model::journal::{ApiRequest, Entry, RegistryRequest};

use crate::settings::AtRequest;
use crate::{Fault, Point, Priority, Probe, SweptRequest};

/// If more processes than this send similar requests, they are taken for iterations of a loop.
const MAX_PROCESSES: usize = 8;
/// The second request for an object often has a different purpose from the first. Later ones are
/// polls.
const MAX_OCCURRENCES: u32 = 2;

/// One way to fail one request.
pub struct Candidate {
    /// Stable across sweeps of the same subject.
    pub id: String,
    /// The index of its probe.
    pub probe: usize,
    /// The index of the request in the control's request log.
    pub position: usize,
    /// A description of the request.
    pub request: String,
    /// The program that sent the request.
    pub sender: String,
    /// The fault to inject.
    pub point: Point<Fault>,
    /// Whether a sweep tries it by default.
    pub is_typical: bool,
}

/// Returns every point, with those most likely to find a bug first.
pub fn candidates(probes: &[Probe<Fault>], first: &[Entry], second: &[Entry]) -> Vec<Candidate> {
    let mut found = Vec::new();
    let mut add = |swept, position, request: String, sender: &str, is_typical: bool| {
        for (probe, kind) in probes.iter().enumerate() {
            found.extend(kind.points(swept).into_iter().map(|point| Candidate {
                id: hex::encode(&Sha256::digest(serde_json::json!(point.fault).to_string())[..4]),
                probe,
                position,
                request: request.clone(),
                sender: sender.into(),
                is_typical: is_typical && point.priority != Priority::Slight,
                point,
            }));
        }
    };
    let mut calls = stable(first, second, Entry::api, patterns);
    for call in &mut calls {
        call.pattern.count = (call.turn > 1).then_some(call.turn);
    }
    let loops = processes(&calls);
    let order = |call: &StableRequest<'_, _, AtRequest<()>>| {
        let AtRequest { resource, namespace, name, .. } = call.pattern.clone();
        (resource, namespace, name, call.turn)
    };
    let typical = representatives(&calls, |call| (api_class(call), process(call, &loops)), order);
    for StableRequest { position, request, pattern, .. } in &calls {
        let swept = SweptRequest::Api(request, pattern);
        let sender = &request.detail.command;
        add(swept, *position, pattern.words(), sender, typical.contains(position));
    }

    let fetches = stable(first, second, Entry::registry, paths);
    let typical =
        representatives(&fetches, fetch_class, |fetch| (fetch.pattern.clone(), fetch.turn));
    for StableRequest { position, request, pattern: (method, host, path), turn } in &fetches {
        let again = if *turn > 1 { format!(" #{turn}") } else { String::new() };
        let swept = SweptRequest::Gateway(request, path, turn - 1);
        let description = format!("{method} {host}{path}{again}");
        add(
            swept,
            *position,
            description,
            &format!("the client of {host}"),
            typical.contains(position),
        );
    }
    likeliest_first(found)
}

/// Interleaves the faults. Each starts from the last request, where a failure most often goes
/// unnoticed.
fn likeliest_first(mut found: Vec<Candidate>) -> Vec<Candidate> {
    found.sort_by_key(|candidate| std::cmp::Reverse(candidate.position));
    let mut taken = HashMap::new();
    let ranked = found.into_iter().map(|candidate| {
        let class = (!candidate.is_typical, candidate.point.priority);
        let turn = taken.entry((class, candidate.probe)).and_modify(|turn| *turn += 1).or_insert(0);
        ((class, *turn, candidate.probe), candidate)
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, candidate)| candidate).collect()
}

/// A request that both clean runs have sent.
struct StableRequest<'a, R, P> {
    position: usize,
    request: &'a R,
    /// The narrowest pattern that matches the request in both runs.
    pattern: P,
    /// The request's index among those that match the pattern, counted from 1.
    turn: u32,
}

/// Finds the requests that both runs sent. `patterns` returns every pattern that a request matches,
/// narrowest first.
fn stable<'a, R: 'a, P: Clone + Eq + Hash>(
    first: &'a [Entry],
    second: &'a [Entry],
    request: fn(&Entry) -> Option<&R>,
    patterns: fn(&R) -> IndexSet<P>,
) -> Vec<StableRequest<'a, R, P>> {
    let mut in_second = HashMap::<P, u32>::new();
    let mut so_far = HashMap::<P, u32>::new();
    for pattern in second.iter().filter_map(request).flat_map(patterns) {
        *in_second.entry(pattern).or_default() += 1;
    }
    let stable = first.iter().enumerate().filter_map(|(position, entry)| {
        let request = request(entry)?;
        let patterns = patterns(request);
        for pattern in &patterns {
            *so_far.entry(pattern.clone()).or_default() += 1;
        }
        let pattern = patterns.into_iter().find(|pattern| in_second.contains_key(pattern))?;
        let turn = so_far[&pattern];
        (turn <= in_second[&pattern]).then_some(StableRequest { position, request, pattern, turn })
    });
    stable.collect()
}

fn patterns(request: &ApiRequest) -> IndexSet<AtRequest<()>> {
    let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    let namespace = given(&request.namespace);
    let name = given(&request.name);
    let pattern = |(namespace, name): (&Option<String>, &Option<String>)| AtRequest {
        verb: Some(request.verb.clone()),
        resource: Some(AtRequest::<()>::resource_of(request)),
        namespace: namespace.clone(),
        name: name.clone(),
        ..AtRequest::default()
    };
    [(&namespace, &name), (&namespace, &None), (&None, &name), (&None, &None)].map(pattern).into()
}

/// A method, a host and a path.
type Fetch = (String, String, String);

/// The last segment of a path can vary between runs: it may be an upload id, or the digest of
/// content with a timestamp.
fn paths(request: &RegistryRequest) -> IndexSet<Fetch> {
    let directory = request.path.rsplit_once('/').map_or("", |(parent, _)| parent);
    let paths = [request.path.clone(), format!("{directory}/*")];
    paths.map(|path| (request.method.clone(), request.host.clone(), path)).into()
}

type ApiCall<'a> = StableRequest<'a, ApiRequest, AtRequest<()>>;

/// A key shared by requests that probably come from the same place in a client's code.
fn api_class(StableRequest { request, turn, .. }: &ApiCall<'_>) -> String {
    let ApiRequest { verb, resource, subresource, name, dry_run, status, detail, .. } = request;
    let what = if resource.is_empty() {
        request.path.split('/').nth(1).unwrap_or_default().into()
    } else if TOOLS.is_history(&format!("{resource}/{name}")) {
        format!("{resource}/{name} {turn}")
    } else {
        format!("{resource}/{subresource} {}", turn.min(&MAX_OCCURRENCES))
    };
    format!("{} {verb} {what} {dry_run} {status}", detail.command)
}

fn fetch_class(fetch: &StableRequest<'_, RegistryRequest, Fetch>) -> String {
    let RegistryRequest { host, method, path, answer, .. } = fetch.request;
    let part =
        ["/blobs/uploads/", "/blobs/", "/manifests/"].into_iter().find(|part| path.contains(part));
    format!("{method} {host} {} {answer} {}", part.unwrap_or(path), fetch.turn.min(MAX_OCCURRENCES))
}

/// For each class of request, the processes that are known to have sent one.
fn processes<'a>(calls: &[ApiCall<'a>]) -> HashMap<String, IndexSet<&'a str>> {
    let mut processes = HashMap::<_, IndexSet<_>>::new();
    for call in calls {
        let ApiRequest { resource, detail, .. } = call.request;
        if detail.is_process_known && !resource.is_empty() {
            processes.entry(api_class(call)).or_default().insert(detail.process.as_str());
        }
    }
    processes
}

/// Distinguishes processes, since each line of a script handles errors differently. In a loop, only
/// the last iteration is distinguished from the rest.
fn process(call: &ApiCall<'_>, loops: &HashMap<String, IndexSet<&str>>) -> Option<usize> {
    let all = loops.get(&api_class(call))?;
    let index = all.get_index_of(call.request.detail.process.as_str())?;
    (all.len() <= MAX_PROCESSES || index + 1 == all.len()).then_some(index)
}

/// Returns the position of one request in each class. The choice goes by content, since the order
/// of requests can vary.
fn representatives<'a, R, P, C: Eq + Hash, O: Ord>(
    all: &[StableRequest<'a, R, P>],
    class: impl Fn(&StableRequest<'a, R, P>) -> C,
    order: impl Fn(&StableRequest<'a, R, P>) -> O,
) -> IndexSet<usize> {
    let mut classes = IndexMap::<_, Vec<_>>::new();
    for request in all {
        classes.entry(class(request)).or_default().push(request);
    }
    let least =
        classes.values().filter_map(|alike| alike.iter().min_by_key(|request| order(request)));
    least.map(|request| request.position).collect()
}

#[cfg(test)]
mod tests {
    use shakedown_cluster::tap::fake_call;

    use super::*;

    const MAPS: &str = "/api/v1/namespaces/app/configmaps";

    fn journal(names: &[&str]) -> Vec<Entry> {
        let entry = |name: &&str| {
            let body = format!(r#"{{"metadata": {{"name": "{name}"}}}}"#);
            Entry::at(
                0,
                ApiRequest { status: 201, ..fake_call(&format!("POST {MAPS}"), &body).request },
            )
        };
        names.iter().map(entry).collect()
    }

    /// The request, the id and `is_typical` of each SIGKILL point.
    fn kills(first: &[Entry], second: &[Entry]) -> Vec<(String, String, bool)> {
        let found = candidates(&Fault::probes(), first, second).into_iter();
        let mut kills: Vec<_> = found
            .filter(|candidate| candidate.point.form == "sigkill")
            .map(|candidate| (candidate.request, candidate.id, candidate.is_typical))
            .collect();
        kills.sort();
        kills
    }

    #[test]
    fn the_order_of_parallel_requests_changes_no_point() {
        let one = journal(&["a", "b", "c"]);
        let other = journal(&["c", "a", "b"]);
        assert_eq!(kills(&one, &other), kills(&other, &one));
        let typical: Vec<_> = kills(&other, &one)
            .into_iter()
            .filter(|(.., is_typical)| *is_typical)
            .map(|(request, ..)| request)
            .collect();
        assert_eq!(typical, ["create configmaps/a in app"]);
    }

    #[test]
    fn a_request_whose_name_varies_is_selected_by_count() {
        let found = kills(&journal(&["a", "x1"]), &journal(&["a", "y2"]));
        let requests: Vec<_> = found.into_iter().map(|(request, ..)| request).collect();
        assert_eq!(requests, ["create configmaps in app #2", "create configmaps/a in app"]);
    }

    #[test]
    fn a_request_that_only_one_clean_run_sends_is_no_point() {
        assert_eq!(kills(&journal(&["a", "a", "a"]), &journal(&["a", "a"])).len(), 2);
    }

    #[test]
    fn each_line_of_a_script_is_tried_but_not_each_iteration_of_a_long_loop() {
        let typical = |count: usize| {
            let names: Vec<_> = (0..count).map(|index| format!("n{index}")).collect();
            let mut entries = journal(&names.iter().map(String::as_str).collect::<Vec<_>>());
            for (entry, name) in entries.iter_mut().zip(names) {
                let mut request = entry.api().unwrap().clone();
                request.detail.process = name;
                request.detail.is_process_known = true;
                *entry = Entry::at(0, request);
            }
            kills(&entries, &entries).iter().filter(|(.., is_typical)| *is_typical).count()
        };
        assert_eq!((typical(3), typical(500)), (3, 2));
    }
}
