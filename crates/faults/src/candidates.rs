//! Picks the points of a sweep from the journals of two clean runs.

use std::collections::HashMap;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use sha2::{Digest, Sha256};
use shakedown_judge::tools::TOOLS;
use shakedown_model::journal::{ApiRequest, Entry, RegistryRequest};

use crate::settings::AtRequest;
use crate::{Fault, Point, Priority, Probe, SweptRequest};

/// Like requests of more processes than this come from a loop.
const MOST_PROCESSES: usize = 8;
/// The second request for an object is often of another kind than the first. Later ones are polls.
const MOST_TURNS: u32 = 2;

/// One way to spoil one request.
pub struct Candidate {
    /// The same in every sweep of the subject.
    pub id: String,
    /// The index of its probe.
    pub probe: usize,
    /// Of its request, among those of the control.
    pub position: usize,
    /// That request, for a reader.
    pub request: String,
    /// The program that sent the request.
    pub sender: String,
    /// How it is spoiled.
    pub point: Point<Fault>,
    /// Whether a sweep tries it by default.
    pub is_typical: bool,
}

/// Every point, likeliest first.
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
    let mut calls = steady(first, second, Entry::api, patterns);
    calls.iter_mut().for_each(|it| it.pattern.count = Some(it.turn).filter(|turn| *turn > 1));
    let loops = processes(&calls);
    let order = |it: &Steady<'_, _, AtRequest<()>>| {
        let AtRequest { resource, namespace, name, .. } = it.pattern.clone();
        (resource, namespace, name, it.turn)
    };
    let typical = least_of_each(&calls, |it| (likeness(it), process(it, &loops)), order);
    for Steady { position, request, pattern, .. } in &calls {
        let (swept, sender) = (SweptRequest::Api(request, pattern), &request.detail.command);
        add(swept, *position, pattern.words(), sender, typical.contains(position));
    }

    let fetches = steady(first, second, Entry::registry, paths);
    let typical = least_of_each(&fetches, fetch_likeness, |it| (it.pattern.clone(), it.turn));
    for Steady { position, request, pattern: (method, host, path), turn } in &fetches {
        let again = if *turn > 1 { format!(" #{turn}") } else { String::new() };
        let (swept, words) = (
            SweptRequest::Gateway(request, path, turn - 1),
            format!("{method} {host}{path}{again}"),
        );
        add(swept, *position, words, &format!("the client of {host}"), typical.contains(position));
    }
    likeliest_first(found)
}

/// The faults take turns, and each begins with the last request: what goes wrong there is least often noticed.
fn likeliest_first(mut found: Vec<Candidate>) -> Vec<Candidate> {
    found.sort_by_key(|it| std::cmp::Reverse(it.position));
    let mut taken = HashMap::new();
    let ranked = found.into_iter().map(|it| {
        let class = (!it.is_typical, it.point.priority);
        let turn = taken.entry((class, it.probe)).and_modify(|turn| *turn += 1).or_insert(0);
        ((class, *turn, it.probe), it)
    });
    let mut ranked = Vec::from_iter(ranked);
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, it)| it).collect()
}

/// A request that both clean runs have sent.
struct Steady<'a, R, P> {
    position: usize,
    request: &'a R,
    /// The narrowest pattern that finds it in both.
    pattern: P,
    /// Which of the requests that fit the pattern it is, from 1.
    turn: u32,
}

/// `patterns` gives all that a request fits, narrowest first.
fn steady<'a, R: 'a, P: Clone + Eq + Hash>(
    first: &'a [Entry],
    second: &'a [Entry],
    request: fn(&Entry) -> Option<&R>,
    patterns: fn(&R) -> IndexSet<P>,
) -> Vec<Steady<'a, R, P>> {
    let (mut in_second, mut so_far) = (HashMap::<P, u32>::new(), HashMap::<P, u32>::new());
    for pattern in second.iter().filter_map(request).flat_map(patterns) {
        *in_second.entry(pattern).or_default() += 1;
    }
    let steady = first.iter().enumerate().filter_map(|(position, entry)| {
        let request = request(entry)?;
        let patterns = patterns(request);
        patterns.iter().for_each(|it| *so_far.entry(it.clone()).or_default() += 1);
        let pattern = patterns.into_iter().find(|it| in_second.contains_key(it))?;
        let turn = so_far[&pattern];
        (turn <= in_second[&pattern]).then_some(Steady { position, request, pattern, turn })
    });
    steady.collect()
}

fn patterns(request: &ApiRequest) -> IndexSet<AtRequest<()>> {
    let given = |text: &String| Some(text.clone()).filter(|it| !it.is_empty());
    let (namespace, name) = (given(&request.namespace), given(&request.name));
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

/// The last part of a path may be an upload's id, or the digest of something that holds the time.
fn paths(request: &RegistryRequest) -> IndexSet<Fetch> {
    let folder = request.path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let paths = [request.path.clone(), format!("{folder}/*")];
    paths.map(|path| (request.method.clone(), request.host.clone(), path)).into()
}

type ApiStep<'a> = Steady<'a, ApiRequest, AtRequest<()>>;

/// The same for requests that one piece of a client's code has likely sent.
fn likeness(Steady { request, turn, .. }: &ApiStep<'_>) -> String {
    let ApiRequest { verb, resource, subresource, name, dry_run, status, detail, .. } = request;
    let what = if resource.is_empty() {
        request.path.split('/').nth(1).unwrap_or_default().into()
    } else if TOOLS.is_history(&format!("{resource}/{name}")) {
        format!("{resource}/{name} {turn}")
    } else {
        format!("{resource}/{subresource} {}", turn.min(&MOST_TURNS))
    };
    format!("{} {verb} {what} {dry_run} {status}", detail.command)
}

fn fetch_likeness(it: &Steady<'_, RegistryRequest, Fetch>) -> String {
    let RegistryRequest { host, method, path, answer, .. } = it.request;
    let part =
        ["/blobs/uploads/", "/blobs/", "/manifests/"].into_iter().find(|it| path.contains(it));
    format!("{method} {host} {} {answer} {}", part.unwrap_or(path), it.turn.min(MOST_TURNS))
}

/// For each likeness, the processes that are known to have sent such a request.
fn processes<'a>(calls: &[ApiStep<'a>]) -> HashMap<String, IndexSet<&'a str>> {
    let mut processes = HashMap::<_, IndexSet<_>>::new();
    for call in calls {
        let ApiRequest { resource, detail, .. } = call.request;
        if detail.is_process_known && !resource.is_empty() {
            processes.entry(likeness(call)).or_default().insert(detail.process.as_str());
        }
    }
    processes
}

/// Each line of a script has its own way with errors. Of a loop, only the last turn is told from the rest.
fn process(call: &ApiStep<'_>, loops: &HashMap<String, IndexSet<&str>>) -> Option<usize> {
    let all = loops.get(&likeness(call))?;
    let index = all.get_index_of(call.request.detail.process.as_str())?;
    Some(index).filter(|index| all.len() <= MOST_PROCESSES || index + 1 == all.len())
}

/// The position of one request of each class. It is chosen by what it is, since its place may be chance.
fn least_of_each<'a, R, P, C: Eq + Hash, O: Ord>(
    all: &[Steady<'a, R, P>],
    class: impl Fn(&Steady<'a, R, P>) -> C,
    order: impl Fn(&Steady<'a, R, P>) -> O,
) -> IndexSet<usize> {
    let mut classes = IndexMap::<_, Vec<_>>::new();
    all.iter().for_each(|it| classes.entry(class(it)).or_default().push(it));
    let least = classes.values().filter_map(|alike| alike.iter().min_by_key(|it| order(it)));
    least.map(|it| it.position).collect()
}

#[cfg(test)]
mod tests {
    use shakedown_cluster::tap::made_up;

    use super::*;

    const MAPS: &str = "/api/v1/namespaces/app/configmaps";

    fn journal(names: &[&str]) -> Vec<Entry> {
        let entry = |name: &&str| {
            let body = format!(r#"{{"metadata": {{"name": "{name}"}}}}"#);
            Entry::at(
                0,
                ApiRequest { status: 201, ..made_up(&format!("POST {MAPS}"), &body).request },
            )
        };
        names.iter().map(entry).collect()
    }

    /// The request, the id and the typicality of each point that kills.
    fn kills(first: &[Entry], second: &[Entry]) -> Vec<(String, String, bool)> {
        let found = candidates(&Fault::probes(), first, second).into_iter();
        let kills = found.filter(|it| it.point.form == "sigkill");
        let mut kills = Vec::from_iter(kills.map(|it| (it.request, it.id, it.is_typical)));
        kills.sort();
        kills
    }

    #[test]
    fn the_order_of_parallel_requests_changes_no_point() {
        let (one, other) = (journal(&["a", "b", "c"]), journal(&["c", "a", "b"]));
        assert_eq!(kills(&one, &other), kills(&other, &one));
        let typical =
            Vec::from_iter(kills(&other, &one).into_iter().filter(|it| it.2).map(|it| it.0));
        assert_eq!(typical, ["create configmaps/a in app"]);
    }

    #[test]
    fn a_name_that_varies_is_found_by_its_turn() {
        let found = kills(&journal(&["a", "x1"]), &journal(&["a", "y2"]));
        let requests = Vec::from_iter(found.into_iter().map(|it| it.0));
        assert_eq!(requests, ["create configmaps in app #2", "create configmaps/a in app"]);
    }

    #[test]
    fn a_request_that_only_one_clean_run_sends_is_no_point() {
        assert_eq!(kills(&journal(&["a", "a", "a"]), &journal(&["a", "a"])).len(), 2);
    }

    #[test]
    fn each_line_of_a_script_is_tried_and_each_turn_of_a_long_loop_is_not() {
        let typical = |count: usize| {
            let names = Vec::from_iter((0..count).map(|it| format!("n{it}")));
            let mut entries = journal(&Vec::from_iter(names.iter().map(String::as_str)));
            for (entry, name) in entries.iter_mut().zip(names) {
                let mut request = entry.api().unwrap().clone();
                (request.detail.process, request.detail.is_process_known) = (name, true);
                *entry = Entry::at(0, request);
            }
            kills(&entries, &entries).iter().filter(|it| it.2).count()
        };
        assert_eq!((typical(3), typical(500)), (3, 2));
    }
}
