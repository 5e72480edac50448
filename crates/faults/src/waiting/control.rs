//! Compares the subject's requests with those at the same point of the control.
//!
//! A run is split into segments, each ending at a write that creates or deletes an object. The
//! faulted run is in the segment that leads up to the first such write that it has not yet sent.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use shakedown_model::journal::{ApiRequest, Entry};

use super::WaitSignal;

/// Clients repeat discovery by themselves when their cache lacks a kind, which is not a retry.
const AUTOMATIC_REDISCOVERIES: u32 = 1;

/// How many more times Helm reads an object that exists than one that it creates.
pub const EXTRA_READS_PER_COMMAND: u32 = 4;

/// A resource, whether an object of it was removed, and how many such writes there have been.
type Milestone = (String, bool, usize);

/// The writes that a run has made. Names are left out of a milestone, since they may be generated.
#[derive(Default)]
struct Progress {
    written: HashSet<(String, String, String)>,
    counts: HashMap<(String, bool), usize>,
}

impl Progress {
    fn record(&mut self, request: &ApiRequest) -> Option<Milestone> {
        let resource = request.qualified_resource();
        let is_removal = request.verb == "delete";
        let object = (resource.clone(), request.namespace.clone(), request.object_name().into());
        if !request.changed_an_object() {
            return None;
        }
        if is_removal {
            self.written.remove(&object);
        } else if !self.written.insert(object) {
            return None;
        }
        let count = self.counts.entry((resource.clone(), is_removal)).or_default();
        *count += 1;
        Some((resource, is_removal, *count))
    }

    fn has_reached(&self, (resource, is_removal, count): &Milestone) -> bool {
        self.counts.get(&(resource.clone(), *is_removal)).is_some_and(|seen| seen >= count)
    }
}

/// The requests of one segment.
#[derive(Default)]
struct Traffic {
    /// How often each process has sent a request, by the command and the request.
    sent: HashMap<(String, String), HashMap<String, u32>>,
    /// The processes that have sent a request, whatever object it names.
    senders: HashMap<String, HashSet<String>>,
    /// The processes of each command.
    processes: HashMap<String, HashSet<String>>,
    /// The processes that ran with each list of arguments.
    by_arguments: HashMap<Vec<String>, HashSet<i32>>,
    /// The commands that have changed an object.
    writers: HashSet<String>,
}

impl Traffic {
    fn add(&mut self, request: &ApiRequest) {
        let command = &request.detail.command;
        let process = &request.detail.process;
        *self.sent.entry(key(request)).or_default().entry(process.clone()).or_default() += 1;
        self.senders.entry(request.without_name()).or_default().insert(process.clone());
        self.processes.entry(command.clone()).or_default().insert(process.clone());
        if let Some(sender) = &request.detail.sender {
            self.by_arguments.entry(sender.args.clone()).or_default().insert(sender.id);
        }
        if request.changed_an_object() {
            self.writers.insert(command.clone());
        }
    }

    /// Whether another process ran with the same arguments as the sender of `request`. True if the
    /// sender is unknown.
    fn has_seen_arguments(&self, request: &ApiRequest) -> bool {
        let Some(sender) = &request.detail.sender else { return true };
        self.by_arguments.get(&sender.args).into_iter().flatten().any(|id| *id != sender.id)
    }

    fn counts(&self, request: &ApiRequest) -> impl Iterator<Item = u32> {
        self.sent.get(&key(request)).into_iter().flat_map(HashMap::values).copied()
    }

    fn own_count(&self, request: &ApiRequest) -> u32 {
        self.sent
            .get(&key(request))
            .and_then(|by_process| by_process.get(&request.detail.process))
            .copied()
            .unwrap_or_default()
    }

    fn processes_like(&self, request: &ApiRequest) -> usize {
        self.processes.get(&request.detail.command).map_or(0, HashSet::len)
    }

    fn senders(&self, line: &str) -> impl Iterator<Item = &String> {
        self.senders.get(line).into_iter().flatten()
    }
}

/// Leaves out the name in a dry run, since a readiness check may use a new name for each try.
fn key(request: &ApiRequest) -> (String, String) {
    let name = if request.dry_run { "" } else { &request.name };
    (request.detail.command.clone(), format!("{} {name}", request.without_name()))
}

#[derive(Default)]
struct Segment {
    traffic: Traffic,
    /// The start and the end, in the request log's milliseconds.
    span: (u64, u64),
    end: Option<Milestone>,
}

/// The control's segments, and how far the faulted run has come.
pub struct Control {
    segments: Vec<Segment>,
    /// Each watch of the control, with when it opened and closed.
    watches: Vec<((String, String), u64, u64)>,
    position: usize,
    progress: Progress,
    traffic: Traffic,
}

impl Control {
    pub fn new(control: &[Entry]) -> Self {
        let mut segments = Vec::new();
        let mut watches = Vec::new();
        let mut progress = Progress::default();
        let mut segment = Segment::default();
        let last = control
            .iter()
            .flat_map(|entry| {
                [Some(entry.millis), entry.api().and_then(|request| request.detail.closed)]
            })
            .flatten()
            .max();
        for (entry, request) in control.iter().filter_map(|entry| Some((entry, entry.api()?))) {
            segment.traffic.add(request);
            if request.verb == "watch" {
                watches.push((
                    key(request),
                    entry.millis,
                    request.detail.closed.or(last).unwrap_or_default(),
                ));
            }
            if let Some(milestone) = progress.record(request) {
                segment.span.1 = entry.millis;
                segment.end = Some(milestone);
                segments.push(std::mem::take(&mut segment));
                segment.span.0 = entry.millis;
            }
        }
        segment.span.1 = u64::MAX;
        segments.push(segment);
        Self {
            segments,
            watches,
            position: 0,
            progress: Progress::default(),
            traffic: Traffic::default(),
        }
    }

    /// Records a completed request of the faulted run.
    pub fn follow(&mut self, request: &ApiRequest) {
        self.traffic.add(request);
        self.progress.record(request);
        while self.segments[self.position]
            .end
            .as_ref()
            .is_some_and(|end| self.progress.has_reached(end))
        {
            self.position += 1;
            self.traffic = Traffic::default();
        }
    }

    /// Whether `request`, which is about to be sent, is a repeat that the control did not need.
    pub fn is_exceeded_by(&self, request: &ApiRequest, signal: WaitSignal) -> bool {
        let control = &self.segments[self.position].traffic;
        let now = &self.traffic;
        let process = &request.detail.process;
        let is_repeated = match signal {
            // A client that reads every group asks for a failing one several times in a row.
            WaitSignal::GroupDiscovery
                if now.senders("get /apis").any(|sender| sender == process) =>
            {
                false
            }
            WaitSignal::Discovery | WaitSignal::GroupDiscovery => {
                now.own_count(request)
                    >= control.counts(request).max().unwrap_or(1) + AUTOMATIC_REDISCOVERIES
            }
            WaitSignal::IncidentalRead => {
                now.own_count(request)
                    >= control.counts(request).max().unwrap_or(1) + EXTRA_READS_PER_COMMAND
            }
            _ => now.counts(request).sum::<u32>() >= control.counts(request).sum::<u32>().max(1),
        };
        // Whether a process runs discovery depends on its cache, so count processes and not
        // requests.
        let is_known = now
            .processes
            .get(&request.detail.command)
            .is_some_and(|processes| processes.contains(process));
        let is_run_again =
            matches!(
                signal,
                WaitSignal::Discovery
                    | WaitSignal::GroupDiscovery
                    | WaitSignal::Retry
                    | WaitSignal::IncidentalRead
            ) && now.senders(&request.without_name()).any(|sender| sender != process)
                && now.processes_like(request) + usize::from(!is_known)
                    > control.processes_like(request);
        // A command that only reads, and with other arguments, is trying something else.
        let is_same_work = !matches!(signal, WaitSignal::Discovery | WaitSignal::GroupDiscovery)
            || control.writers.contains(&request.detail.command)
            || now.has_seen_arguments(request);
        is_repeated || is_run_again && is_same_work
    }

    /// How long the control kept such a watch open in this segment, with nothing to wait for.
    pub fn idle_watch(&self, request: &ApiRequest) -> Duration {
        let (start, end) = self.segments[self.position].span;
        let key = key(request);
        let alike = self.watches.iter().filter(|(other, ..)| *other == key);
        let open =
            alike.map(|(_, opened, closed)| end.min(*closed).saturating_sub(start.max(*opened)));
        Duration::from_millis(open.max().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use shakedown_model::journal::Sender;

    use super::*;
    use crate::kinds::testing::request;

    const CRD: &str = "a1 POST CRDS widgets.example.io";
    const WIDGET: &str = "a2 POST /apis/example.io/v1/widgets w";

    /// Each line starts with its process, whose first letter stands for its command.
    fn sent(line: &str) -> ApiRequest {
        let (process, line) = line.split_once(' ').unwrap();
        let mut request = request(line);
        request.detail.command = process[..1].into();
        request.detail.process = process.into();
        request
    }

    #[rstest]
    #[case::the_same_three_reads(&["g1 GET CRDS/w", "g2 GET CRDS/w", "g3 GET CRDS/w"], &["g1 GET CRDS/w", "g2 GET CRDS/w", "g3 GET CRDS/w"], false)]
    #[case::one_read_more(&["g1 GET CRDS/w"], &["g1 GET CRDS/w", "g2 GET CRDS/w"], true)]
    #[case::a_second_try(&["a2 GET /apis"], &["a2 GET /apis", "a3 GET /apis"], true)]
    #[case::second_discovery_by_one_process(&["a2 GET /apis"], &["a2 GET /apis", "a2 GET /apis"], false)]
    #[case::third_discovery_by_one_process(&["a2 GET /apis"], &["a2 GET /apis", "a2 GET /apis", "a2 GET /apis"], true)]
    #[case::the_control_had_cached_discovery(&["g1 GET /apis"], &["g1 GET /apis", "a2 GET /apis"], false)]
    #[case::later_segments_do_not_count(&["a2 GET /apis", WIDGET, "a3 GET /apis", "a4 GET /apis"], &["a2 GET /apis", "a3 GET /apis"], true)]
    fn the_last_request_shows_waiting(
        #[case] control: &[&str],
        #[case] faulted: &[&str],
        #[case] waits: bool,
    ) {
        let lines = [CRD].iter().chain(control).chain(&[WIDGET]);
        let entries: Vec<_> = lines.map(|line| Entry::at(0, sent(line))).collect();
        let mut baseline = Control::new(&entries);
        let (last, earlier) = faulted.split_last().unwrap();
        for line in [CRD].iter().chain(earlier) {
            baseline.follow(&sent(line));
        }
        let signal = if last.ends_with("/apis") { WaitSignal::Discovery } else { WaitSignal::Read };
        assert_eq!(baseline.is_exceeded_by(&sent(last), signal), waits);
    }

    #[rstest]
    #[case::the_same_again("get widgets", true)]
    #[case::another_spelling("get widgets.example.io", false)]
    fn a_second_read_shows_waiting_if_it_is(#[case] second: &str, #[case] waits: bool) {
        let with = |line: &str, arguments: &str| {
            let mut request = sent(line);
            let args = arguments.split(' ').map(Into::into).collect();
            let id = line[1..2].parse().unwrap();
            request.detail.sender = Some(Sender { id, args, ..Sender::default() }.into());
            request
        };
        let first = with("g1 GET /apis", "get widgets");
        let mut baseline = Control::new(
            &[sent(CRD), first.clone(), sent(WIDGET)].map(|request| Entry::at(0, request)),
        );
        baseline.follow(&sent(CRD));
        baseline.follow(&first);
        assert_eq!(
            baseline.is_exceeded_by(&with("g2 GET /apis", second), WaitSignal::Discovery),
            waits
        );
    }

    #[test]
    fn an_idle_watch_in_the_control_sets_the_threshold() {
        let mut watch = sent("g1 GET CRDS?watch=true");
        watch.detail.closed = Some(2100);
        let control = [
            Entry::at(50, sent(CRD)),
            Entry::at(100, watch.clone()),
            Entry::at(9000, sent(WIDGET)),
        ];
        let mut baseline = Control::new(&control);
        baseline.follow(&sent(CRD));
        assert_eq!(baseline.idle_watch(&watch), Duration::from_secs(2));
    }
}
