//! Measures what a subject does against what it did at the same point of the control.
//!
//! A run is cut into stretches, each ending at a write that makes or removes an object. The faulted
//! run is in the stretch that leads up to the first such write that it has yet to make.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use shakedown_model::journal::{ApiRequest, Entry};

use super::Look;

/// Clients look again by themselves when their cache lacks a kind, and that is no retry.
const OWN_LOOKS_AT_DISCOVERY: u32 = 1;

/// Helm reads an object this often more when it finds one there than when it makes it.
pub const READS_OF_ONE_COMMAND: u32 = 4;

/// A resource, whether an object of it was removed, and how many such writes there have been.
type Milestone = (String, bool, usize);

/// The writes that a run has made. Names are left out of a milestone, since they may be generated.
#[derive(Default)]
struct Progress {
    written: HashSet<(String, String, String)>,
    counts: HashMap<(String, bool), usize>,
}

impl Progress {
    fn note(&mut self, request: &ApiRequest) -> Option<Milestone> {
        let (resource, is_removal) = (request.qualified_resource(), request.verb == "delete");
        let object = (resource.clone(), request.namespace.clone(), request.object_name().into());
        let is_new = match (request.changed_an_object(), is_removal) {
            (false, _) => false,
            (true, true) => {
                self.written.remove(&object);
                true
            }
            (true, false) => self.written.insert(object),
        };
        let count =
            is_new.then(|| self.counts.entry((resource.clone(), is_removal)).or_default())?;
        *count += 1;
        Some((resource, is_removal, *count))
    }

    fn has_reached(&self, (resource, is_removal, count): &Milestone) -> bool {
        self.counts.get(&(resource.clone(), *is_removal)).is_some_and(|made| made >= count)
    }
}

/// The requests of one stretch.
#[derive(Default)]
struct Traffic {
    /// How often each process has sent a request, by the command and the request.
    sent: HashMap<(String, String), HashMap<String, u32>>,
    /// The processes that have sent a request, whatever object it names.
    senders: HashMap<String, HashSet<String>>,
    /// The processes of each command.
    processes: HashMap<String, HashSet<String>>,
    /// The processes that have had each list of arguments.
    by_arguments: HashMap<Vec<String>, HashSet<i32>>,
    /// The commands that have changed an object.
    writers: HashSet<String>,
}

impl Traffic {
    fn add(&mut self, request: &ApiRequest) {
        let (command, process) = (&request.detail.command, &request.detail.process);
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

    /// Whether another process has had the arguments of the one that sends `request`, as far as can be told.
    fn has_had_its_arguments(&self, request: &ApiRequest) -> bool {
        let Some(sender) = &request.detail.sender else { return true };
        self.by_arguments.get(&sender.args).into_iter().flatten().any(|id| *id != sender.id)
    }

    fn counts(&self, request: &ApiRequest) -> impl Iterator<Item = u32> {
        self.sent.get(&key(request)).into_iter().flat_map(HashMap::values).copied()
    }

    fn own_count(&self, request: &ApiRequest) -> u32 {
        self.sent
            .get(&key(request))
            .and_then(|by| by.get(&request.detail.process))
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

/// A probe may take a new name for each try.
fn key(request: &ApiRequest) -> (String, String) {
    let name = if request.dry_run { "" } else { &request.name };
    (request.detail.command.clone(), format!("{} {name}", request.without_name()))
}

#[derive(Default)]
struct Stretch {
    traffic: Traffic,
    /// In the journal's milliseconds.
    span: (u64, u64),
    end: Option<Milestone>,
}

/// The control's stretches, and how far the faulted run has come.
pub struct Control {
    stretches: Vec<Stretch>,
    /// Each watch of the control, with when it opened and closed.
    watches: Vec<((String, String), u64, u64)>,
    position: usize,
    progress: Progress,
    traffic: Traffic,
}

impl Control {
    pub fn new(control: &[Entry]) -> Self {
        let (mut stretches, mut watches) = (Vec::new(), Vec::new());
        let (mut progress, mut stretch) = (Progress::default(), Stretch::default());
        let last = control
            .iter()
            .flat_map(|it| [Some(it.millis), it.api().and_then(|it| it.detail.closed)])
            .flatten()
            .max();
        for (entry, request) in control.iter().filter_map(|entry| Some((entry, entry.api()?))) {
            stretch.traffic.add(request);
            if request.verb == "watch" {
                watches.push((
                    key(request),
                    entry.millis,
                    request.detail.closed.or(last).unwrap_or_default(),
                ));
            }
            if let Some(milestone) = progress.note(request) {
                (stretch.span.1, stretch.end) = (entry.millis, Some(milestone));
                stretches.push(std::mem::take(&mut stretch));
                stretch.span.0 = entry.millis;
            }
        }
        stretch.span.1 = u64::MAX;
        stretches.push(stretch);
        Self {
            stretches,
            watches,
            position: 0,
            progress: Progress::default(),
            traffic: Traffic::default(),
        }
    }

    /// Takes in a request of the faulted run that has been answered.
    pub fn follow(&mut self, request: &ApiRequest) {
        self.traffic.add(request);
        self.progress.note(request);
        while self.stretches[self.position]
            .end
            .as_ref()
            .is_some_and(|end| self.progress.has_reached(end))
        {
            (self.position, self.traffic) = (self.position + 1, Traffic::default());
        }
    }

    /// Whether `request`, which is about to be sent, is a repeat that the control had no need of.
    pub fn is_exceeded_by(&self, request: &ApiRequest, look: Look) -> bool {
        let (control, now, process) =
            (&self.stretches[self.position].traffic, &self.traffic, &request.detail.process);
        let is_repeated = match look {
            // A client that reads every group asks for a failing one several times in a row.
            Look::GroupDiscovery if now.senders("get /apis").any(|it| it == process) => false,
            Look::Discovery | Look::GroupDiscovery => {
                now.own_count(request)
                    >= control.counts(request).max().unwrap_or(1) + OWN_LOOKS_AT_DISCOVERY
            }
            Look::IncidentalRead => {
                now.own_count(request)
                    >= control.counts(request).max().unwrap_or(1) + READS_OF_ONE_COMMAND
            }
            _ => now.counts(request).sum::<u32>() >= control.counts(request).sum::<u32>().max(1),
        };
        // Whether a process runs discovery hangs on its cache, so it is the processes that are counted.
        let is_known =
            now.processes.get(&request.detail.command).is_some_and(|it| it.contains(process));
        let is_run_again = matches!(
            look,
            Look::Discovery | Look::GroupDiscovery | Look::Retry | Look::IncidentalRead
        ) && now.senders(&request.without_name()).any(|it| it != process)
            && now.processes_like(request) + usize::from(!is_known)
                > control.processes_like(request);
        // A command that only reads, and with other arguments, is trying something else.
        let is_same_work = !matches!(look, Look::Discovery | Look::GroupDiscovery)
            || control.writers.contains(&request.detail.command)
            || now.has_had_its_arguments(request);
        is_repeated || is_run_again && is_same_work
    }

    /// How long the control kept such a watch open in this stretch, with nothing to wait for.
    pub fn idle_watch(&self, request: &ApiRequest) -> Duration {
        let ((start, end), key) = (self.stretches[self.position].span, key(request));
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
    use crate::kinds::made_up::request;

    const CRD: &str = "a1 POST CRDS widgets.example.io";
    const WIDGET: &str = "a2 POST /apis/example.io/v1/widgets w";

    /// Each line starts with its process, whose first letter stands for its command.
    fn sent(line: &str) -> ApiRequest {
        let (process, line) = line.split_once(' ').unwrap();
        let mut request = request(line);
        (request.detail.command, request.detail.process) = (process[..1].into(), process.into());
        request
    }

    #[rstest]
    #[case::the_same_three_reads(&["g1 GET CRDS/w", "g2 GET CRDS/w", "g3 GET CRDS/w"], &["g1 GET CRDS/w", "g2 GET CRDS/w", "g3 GET CRDS/w"], false)]
    #[case::one_read_more(&["g1 GET CRDS/w"], &["g1 GET CRDS/w", "g2 GET CRDS/w"], true)]
    #[case::a_second_try(&["a2 GET /apis"], &["a2 GET /apis", "a3 GET /apis"], true)]
    #[case::its_own_second_look(&["a2 GET /apis"], &["a2 GET /apis", "a2 GET /apis"], false)]
    #[case::its_own_third_look(&["a2 GET /apis"], &["a2 GET /apis", "a2 GET /apis", "a2 GET /apis"], true)]
    #[case::a_cache_spared_the_control_a_look(&["g1 GET /apis"], &["g1 GET /apis", "a2 GET /apis"], false)]
    #[case::later_work_is_no_excuse(&["a2 GET /apis", WIDGET, "a3 GET /apis", "a4 GET /apis"], &["a2 GET /apis", "a3 GET /apis"], true)]
    fn the_last_request_shows_waiting(
        #[case] control: &[&str],
        #[case] faulted: &[&str],
        #[case] waits: bool,
    ) {
        let lines = [CRD].iter().chain(control).chain(&[WIDGET]);
        let mut measure = Control::new(&Vec::from_iter(lines.map(|line| Entry::at(0, sent(line)))));
        let (last, earlier) = faulted.split_last().unwrap();
        [CRD].iter().chain(earlier).for_each(|line| measure.follow(&sent(line)));
        let look = if last.ends_with("/apis") { Look::Discovery } else { Look::Read };
        assert_eq!(measure.is_exceeded_by(&sent(last), look), waits);
    }

    #[rstest]
    #[case::the_same_again("get widgets", true)]
    #[case::another_spelling("get widgets.example.io", false)]
    fn a_second_read_shows_waiting_if_it_is(#[case] second: &str, #[case] waits: bool) {
        let with = |line: &str, arguments: &str| {
            let (mut request, args) = (sent(line), arguments.split(' ').map(Into::into).collect());
            let id = line[1..2].parse().unwrap();
            request.detail.sender = Some(Sender { id, args, ..Sender::default() }.into());
            request
        };
        let first = with("g1 GET /apis", "get widgets");
        let mut measure =
            Control::new(&[sent(CRD), first.clone(), sent(WIDGET)].map(|it| Entry::at(0, it)));
        [sent(CRD), first].iter().for_each(|request| measure.follow(request));
        assert_eq!(measure.is_exceeded_by(&with("g2 GET /apis", second), Look::Discovery), waits);
    }

    #[test]
    fn a_watch_that_only_passes_the_time_sets_the_bar() {
        let mut watch = sent("g1 GET CRDS?watch=true");
        watch.detail.closed = Some(2100);
        let control = [
            Entry::at(50, sent(CRD)),
            Entry::at(100, watch.clone()),
            Entry::at(9000, sent(WIDGET)),
        ];
        let mut measure = Control::new(&control);
        measure.follow(&sent(CRD));
        assert_eq!(measure.idle_watch(&watch), Duration::from_secs(2));
    }
}
