//! Decides when a subject has shown that it waits.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::limits::OPEN_WATCH;
use shakedown_model::scalar::Span;

use super::control::{Control, EXTRA_READS_PER_COMMAND};
use super::{OpenWatch, Release, WaitSignal};

/// A client that reads every group asks for a failing one up to three times in a row.
const GROUP_READS_PER_DISCOVERY: u32 = 3;

/// Tracks the subject's requests about held targets.
pub struct Detector {
    rules: Release,
    /// If set, replaces the fixed counts of `rules`.
    control: Option<Control>,
    /// The writes that have been refused, whatever object they named.
    refused: HashSet<String>,
    /// How often each request has been seen for each target: in all, and on one connection.
    seen: HashMap<(String, String, Option<u64>), u32>,
    /// Connections that have waited out one hold in this way, and need not prove it again for each
    /// target.
    patient: BTreeSet<(u64, WaitSignal)>,
}

impl Detector {
    pub fn new(rules: Release, control: &[Entry]) -> Self {
        let control = rules.beyond_control.then(|| Control::new(control));
        Self {
            rules,
            control,
            refused: HashSet::new(),
            seen: HashMap::new(),
            patient: BTreeSet::new(),
        }
    }

    /// Records a completed request.
    pub fn follow(&mut self, request: &ApiRequest) {
        if !request.succeeded() {
            self.refused.insert(request.without_name());
        }
        if let Some(control) = &mut self.control {
            control.follow(request);
        }
    }

    /// Whether the subject is measured against its control, and not by fixed counts.
    pub fn has_control(&self) -> bool {
        self.control.is_some()
    }

    /// Counts one request about `target`. Returns the number of tries if the subject has now waited
    /// for it.
    ///
    /// `is_direct` is false if the request reads a related object, such as the Deployment behind a
    /// held webhook. That object behaves as in the control, so only the number of requests can show
    /// a wait.
    pub fn has_waited(
        &mut self,
        request: &ApiRequest,
        target: &str,
        signal: WaitSignal,
        is_direct: bool,
    ) -> Option<u32> {
        let needed = self.needed(signal);
        let mut count = |connection| {
            let count =
                self.seen.entry((target.into(), request.to_string(), connection)).or_default();
            *count += 1;
            *count
        };
        // Counted separately, since the reads of other processes prove nothing about this one.
        let in_all = count(None);
        let own = count(Some(request.detail.connection));
        let is_unhindered = signal == WaitSignal::Retry
            && (request.is_write() || request.dry_run)
            && !self.refused.contains(&request.without_name());
        // An object that is not held may be ready at once, so a real wait for it can end after one
        // request.
        let is_explicit_wait = signal == WaitSignal::Watch || request.is_explicit_wait();
        if self.control.is_some() && !is_direct && is_explicit_wait {
            return Some(in_all);
        }
        if signal == WaitSignal::Watch || request.detail.is_later_page || is_unhindered {
            return None;
        }
        let (has_waited, is_patient) = match &self.control {
            Some(control) if is_direct => {
                let has_waited = control.is_exceeded_by(request, signal);
                (has_waited, has_waited && own > 1)
            }
            _ => (in_all >= needed, own >= needed),
        };
        let was_patient = signal == WaitSignal::Read
            && self.patient.contains(&(request.detail.connection, signal));
        if is_patient {
            self.patient.insert((request.detail.connection, signal));
        }
        (has_waited || was_patient).then_some(in_all.max(2))
    }

    /// How long a watch must stay open to count.
    pub fn watch_needed(
        &mut self,
        request: &ApiRequest,
        is_direct: bool,
        names_target: bool,
    ) -> OpenWatch {
        if names_target && self.patient.contains(&(request.detail.connection, WaitSignal::Watch)) {
            return OpenWatch::default();
        }
        let limit = self.rules.watch.0;
        let Some(control) = self.control.as_ref().filter(|_| is_direct) else {
            return OpenWatch { if_blocked: limit, otherwise: limit };
        };
        let idle = control.idle_watch(request);
        let otherwise = limit + idle;
        let may_end_early = limit == OPEN_WATCH && !may_give_up_within(request, limit);
        OpenWatch {
            if_blocked: if may_end_early { otherwise.min(2 * idle) } else { otherwise },
            otherwise,
        }
    }

    pub fn has_watched(&mut self, request: &ApiRequest) {
        self.patient.insert((request.detail.connection, WaitSignal::Watch));
    }

    fn needed(&self, signal: WaitSignal) -> u32 {
        let rules = &self.rules;
        match signal {
            WaitSignal::Watch => u32::MAX,
            WaitSignal::Read | WaitSignal::Retry => rules.reads,
            WaitSignal::IncidentalRead => rules.reads.saturating_add(EXTRA_READS_PER_COMMAND),
            WaitSignal::List | WaitSignal::Discovery => rules.discoveries,
            WaitSignal::GroupDiscovery => {
                rules.discoveries.saturating_mul(GROUP_READS_PER_DISCOVERY)
            }
        }
    }
}

/// Whether the sender has an argument such as `--timeout=500ms`, with which a wait is no better than a sleep.
fn may_give_up_within(request: &ApiRequest, limit: Duration) -> bool {
    let args = request.detail.sender.iter().flat_map(|sender| &sender.args);
    let mut spans = args.flat_map(|arg| Span::try_from(arg.rsplit('=').next()?.to_owned()).ok());
    spans.any(|span| !span.0.is_zero() && span.0 <= limit)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use shakedown_cluster::tap::fake_call;
    use shakedown_model::journal::Sender;

    use super::*;

    #[rstest]
    #[case::reads("GET /api/v1/pods/a", 200, WaitSignal::Read, Some(3))]
    #[case::discoveries("GET /apis", 200, WaitSignal::Discovery, Some(4))]
    #[case::one_group("GET /apis/a/v1", 404, WaitSignal::GroupDiscovery, Some(12))]
    #[case::refused_writes("POST /api/v1/pods", 500, WaitSignal::Retry, Some(3))]
    #[case::writes_that_pass("POST /api/v1/pods", 201, WaitSignal::Retry, None)]
    #[case::pages_of_one_list("GET /api/v1/pods?continue=a", 200, WaitSignal::List, None)]
    fn the_default_rules_are_met_by(
        #[case] line: &str,
        #[case] status: u16,
        #[case] signal: WaitSignal,
        #[case] times: Option<u32>,
    ) {
        let request = fake_call(line, "").request;
        let mut detector = Detector::new(Release::default(), &[]);
        let mut send = || {
            let waited = detector.has_waited(&request, "a", signal, true);
            detector.follow(&ApiRequest { status, ..request.clone() });
            waited
        };
        assert_eq!((1..20).find(|_| send().is_some()), times);
    }

    #[rstest]
    fn one_watch_is_a_wait_for_what_is_not_itself_held(#[values(true, false)] is_held: bool) {
        let mut detector = Detector::new(Release::for_check(), &[]);
        let request = fake_call("GET /api/v1/pods?watch=true", "").request;
        assert_eq!(
            detector.has_waited(&request, "a", WaitSignal::Watch, is_held).is_none(),
            is_held
        );
    }

    #[rstest]
    #[case::a_wait(Release::for_check(), "--timeout=60s", 0)]
    #[case::a_short_timeout(Release::for_check(), "--timeout=500ms", 1)]
    #[case::a_fraction(Release::for_check(), "0.5s", 1)]
    #[case::in_a_scenario(Release::default(), "--timeout=60s", 1)]
    fn a_command_that_blocks_on_a_watch_has_waited_after(
        #[case] rules: Release,
        #[case] arg: &str,
        #[case] seconds: u64,
    ) {
        let mut request = fake_call("GET /api/v1/pods?watch=true", "").request;
        request.detail.sender = Some(Sender { args: vec![arg.into()], ..Sender::default() }.into());
        let needed = Detector::new(rules, &[]).watch_needed(&request, true, true);
        assert_eq!((needed.if_blocked.as_secs(), needed.otherwise), (seconds, OPEN_WATCH));
    }

    #[test]
    fn only_the_connection_that_has_waited_gets_the_next_target_at_once() {
        let mut detector = Detector::new(Release::default(), &[]);
        let request = fake_call("GET /any", "").request;
        while detector.has_waited(&request, "a", WaitSignal::Read, true).is_none() {}
        assert!(detector.has_waited(&request, "b", WaitSignal::Read, true).is_some());
        let mut other = request;
        other.detail.connection = 1;
        assert!(detector.has_waited(&other, "c", WaitSignal::Read, true).is_none());
    }
}
