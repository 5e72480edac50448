//! Decides when a subject has shown that it waits.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use shakedown_model::journal::{ApiRequest, Entry};

use super::control::{Control, READS_OF_ONE_COMMAND};
use super::{Look, Release};

/// A client that reads every group asks for a failing one up to three times in a row.
const GROUP_READS_PER_DISCOVERY: u32 = 3;

const WAITING_COMMANDS: [&str; 2] = ["kubectl rollout status", "kubectl wait"];

/// Whether it comes from a command whose only work is to wait.
pub fn is_meant_as_a_wait(request: &ApiRequest) -> bool {
    WAITING_COMMANDS.contains(&&*request.detail.command)
}

/// What the subject has done so far about the things that are held.
pub struct Detector {
    rules: Release,
    /// In place of the counts of `rules`.
    control: Option<Control>,
    /// The writes that have been refused, whatever object they named.
    refused: HashSet<String>,
    /// How often each request has been seen for each target: in all, and on one connection.
    seen: HashMap<(String, String, Option<u64>), u32>,
    /// Connections that have waited one hold out in this way, and so need not prove it for each.
    patient: BTreeSet<(u64, Look)>,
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

    /// Takes in a request that has been answered.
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

    /// Counts one look at `target`. If the subject has now waited for it, returns how many it has taken.
    ///
    /// A look that is not `direct` is at something that is not itself held. It goes as in the
    /// control, so only its number can tell.
    pub fn has_waited(
        &mut self,
        request: &ApiRequest,
        target: &str,
        look: Look,
        is_direct: bool,
    ) -> Option<u32> {
        let needed = self.needed(look);
        let mut count = |connection| {
            let count =
                self.seen.entry((target.into(), request.to_string(), connection)).or_default();
            *count += 1;
            *count
        };
        // Counted apart, since the reads of other processes prove nothing of this one.
        let (in_all, own) = (count(None), count(Some(request.detail.connection)));
        let is_unhindered = look == Look::Retry
            && (request.is_write() || request.dry_run)
            && !self.refused.contains(&request.without_name());
        // What is not held may be ready at once, so that a true wait for it is over in one look.
        let is_meant_as_a_wait = look == Look::Watch || is_meant_as_a_wait(request);
        if self.control.is_some() && !is_direct && is_meant_as_a_wait {
            return Some(in_all);
        }
        if look == Look::Watch || request.detail.is_later_page || is_unhindered {
            return None;
        }
        let (has_waited, is_patient) = match self.control.as_ref().filter(|_| is_direct) {
            Some(control) => {
                let has_waited = control.is_exceeded_by(request, look);
                (has_waited, has_waited && own > 1)
            }
            None => (in_all >= needed, own >= needed),
        };
        let was_patient =
            look == Look::Read && self.patient.contains(&(request.detail.connection, look));
        self.patient.extend(is_patient.then_some((request.detail.connection, look)));
        (has_waited || was_patient).then_some(in_all.max(2))
    }

    /// How long a watch must stay open to count.
    pub fn watch_needed(
        &mut self,
        request: &ApiRequest,
        is_direct: bool,
        is_foremost: bool,
    ) -> Duration {
        let idle = self.control.as_ref().filter(|_| is_direct).map(|it| it.idle_watch(request));
        match is_foremost && self.patient.contains(&(request.detail.connection, Look::Watch)) {
            true => Duration::ZERO,
            false => self.rules.watch.0 + idle.unwrap_or_default(),
        }
    }

    pub fn has_watched(&mut self, request: &ApiRequest) {
        self.patient.insert((request.detail.connection, Look::Watch));
    }

    fn needed(&self, look: Look) -> u32 {
        let rules = &self.rules;
        match look {
            Look::Watch => u32::MAX,
            Look::Read | Look::Retry => rules.reads,
            Look::IncidentalRead => rules.reads.saturating_add(READS_OF_ONE_COMMAND),
            Look::List | Look::Discovery => rules.discoveries,
            Look::GroupDiscovery => rules.discoveries.saturating_mul(GROUP_READS_PER_DISCOVERY),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use shakedown_cluster::tap::made_up;

    use super::*;

    #[rstest]
    #[case::reads("GET /api/v1/pods/a", 200, Look::Read, Some(3))]
    #[case::discoveries("GET /apis", 200, Look::Discovery, Some(4))]
    #[case::one_group("GET /apis/a/v1", 404, Look::GroupDiscovery, Some(12))]
    #[case::refused_writes("POST /api/v1/pods", 500, Look::Retry, Some(3))]
    #[case::writes_that_pass("POST /api/v1/pods", 201, Look::Retry, None)]
    #[case::pages_of_one_list("GET /api/v1/pods?continue=a", 200, Look::List, None)]
    fn the_default_rules_are_met_by(
        #[case] line: &str,
        #[case] status: u16,
        #[case] look: Look,
        #[case] times: Option<u32>,
    ) {
        let request = made_up(line, "").request;
        let mut detector = Detector::new(Release::default(), &[]);
        let mut send = || {
            let waited = detector.has_waited(&request, "a", look, true);
            detector.follow(&ApiRequest { status, ..request.clone() });
            waited
        };
        assert_eq!((1..20).find(|_| send().is_some()), times);
    }

    #[rstest]
    fn one_watch_is_a_wait_for_what_is_not_itself_held(#[values(true, false)] is_held: bool) {
        let mut detector = Detector::new(Release::for_check(), &[]);
        let request = made_up("GET /api/v1/pods?watch=true", "").request;
        assert_eq!(detector.has_waited(&request, "a", Look::Watch, is_held).is_none(), is_held);
    }

    #[test]
    fn only_the_connection_that_has_waited_gets_the_next_target_at_once() {
        let mut detector = Detector::new(Release::default(), &[]);
        let request = made_up("GET /any", "").request;
        while detector.has_waited(&request, "a", Look::Read, true).is_none() {}
        assert!(detector.has_waited(&request, "b", Look::Read, true).is_some());
        let mut other = request;
        other.detail.connection = 1;
        assert!(detector.has_waited(&other, "c", Look::Read, true).is_none());
    }
}
