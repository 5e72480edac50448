//! Decides when a subject has shown that it waits.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use shakedown_cluster::tap::Call;
use shakedown_model::journal::{Entry, Journal};

use super::yardstick::{GLANCES_OF_ONE_COMMAND, Yardstick};
use super::{Look, Release};

/// A client that reads every group asks for a failing one up to three times in a row.
const GROUP_READS_PER_DISCOVERY: u32 = 3;

const WAITING_COMMANDS: [&str; 2] = ["kubectl rollout status", "kubectl wait"];

/// What the subject has done so far about the things that are held.
pub struct Patience {
    rules: Release,
    /// In place of the counts of `rules`.
    yardstick: Option<Yardstick>,
    journal: Journal,
    /// How much of the journal has been taken in.
    read: usize,
    /// The writes that have been refused, whatever object they named.
    refused: HashSet<String>,
    /// How often each request has been seen for each target: in all, and on one connection.
    seen: HashMap<(String, String, Option<u64>), u32>,
    /// Connections that have waited one hold out in this way, and so need not prove it for each.
    patient: BTreeSet<(u64, Look)>,
}

impl Patience {
    pub fn new(rules: Release, journal: Journal, control: &[Entry]) -> Self {
        let yardstick = rules.beyond_control.then(|| Yardstick::new(control));
        let (read, refused, seen, patient) = Default::default();
        Self { rules, yardstick, journal, read, refused, seen, patient }
    }

    /// Counts one look at `target`. If the subject has now waited for it, returns how many it has taken.
    ///
    /// A look that is not `direct` is at something that is not itself held. It goes as in the
    /// control, so only its number can tell.
    pub fn has_waited(
        &mut self,
        call: &Call,
        target: &str,
        look: Look,
        is_direct: bool,
    ) -> Option<u32> {
        self.catch_up();
        let (request, needed) = (&call.request, self.needed(look));
        let mut count = |connection| {
            let count =
                self.seen.entry((target.into(), request.to_string(), connection)).or_default();
            *count += 1;
            *count
        };
        // Counted apart, since the reads of other processes prove nothing of this one.
        let (in_all, own) = (count(None), count(Some(call.connection)));
        let is_unhindered = look == Look::Retry
            && (request.is_write() || request.dry_run)
            && !self.refused.contains(&request.without_name());
        // What is not held may be ready at once, so that a true wait for it is over in one look.
        let is_meant_as_a_wait =
            look == Look::Watch || WAITING_COMMANDS.contains(&&*request.detail.command);
        if self.yardstick.is_some() && !is_direct && is_meant_as_a_wait {
            return Some(in_all);
        }
        if look == Look::Watch || request.detail.is_later_page || is_unhindered {
            return None;
        }
        let (has_waited, is_patient) = match self.yardstick.as_ref().filter(|_| is_direct) {
            Some(yardstick) => {
                let has_waited = yardstick.is_exceeded_by(request, look);
                (has_waited, has_waited && own > 1)
            }
            None => (in_all >= needed, own >= needed),
        };
        let was_patient = look == Look::Read && self.patient.contains(&(call.connection, look));
        self.patient.extend(is_patient.then_some((call.connection, look)));
        (has_waited || was_patient).then_some(in_all.max(2))
    }

    /// How long a watch must stay open to count.
    pub fn watch_needed(&mut self, call: &Call, is_direct: bool, is_foremost: bool) -> Duration {
        self.catch_up();
        let idle =
            self.yardstick.as_ref().filter(|_| is_direct).map(|it| it.idle_watch(&call.request));
        match is_foremost && self.patient.contains(&(call.connection, Look::Watch)) {
            true => Duration::ZERO,
            false => self.rules.watch.0 + idle.unwrap_or_default(),
        }
    }

    pub fn has_watched(&mut self, call: &Call) {
        self.patient.insert((call.connection, Look::Watch));
    }

    fn catch_up(&mut self) {
        let entries = self.journal.entries_from(self.read);
        self.read += entries.len();
        for request in entries.iter().filter_map(Entry::api) {
            self.refused.extend((!request.succeeded()).then(|| request.without_name()));
            self.yardstick.iter_mut().for_each(|yardstick| yardstick.follow(request));
        }
    }

    fn needed(&self, look: Look) -> u32 {
        let rules = &self.rules;
        match look {
            Look::Watch => u32::MAX,
            Look::Read | Look::Retry => rules.reads,
            Look::Glance => rules.reads.saturating_add(GLANCES_OF_ONE_COMMAND),
            Look::List | Look::Discovery => rules.discoveries,
            Look::GroupDiscovery => rules.discoveries.saturating_mul(GROUP_READS_PER_DISCOVERY),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use shakedown_cluster::tap::made_up;
    use shakedown_model::journal::ApiRequest;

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
        let (journal, call) = (Journal::default(), made_up(line, ""));
        let mut patience = Patience::new(Release::default(), journal.clone(), &[]);
        let mut send = || {
            let waited = patience.has_waited(&call, "a", look, true);
            journal.record(ApiRequest { status, ..call.request.clone() });
            waited
        };
        assert_eq!((1..20).find(|_| send().is_some()), times);
    }

    #[rstest]
    fn one_watch_is_a_wait_for_what_is_not_itself_held(#[values(true, false)] is_held: bool) {
        let mut patience = Patience::new(Release::for_check(), Journal::default(), &[]);
        let call = made_up("GET /api/v1/pods?watch=true", "");
        assert_eq!(patience.has_waited(&call, "a", Look::Watch, is_held).is_none(), is_held);
    }

    #[test]
    fn only_the_connection_that_has_waited_gets_the_next_target_at_once() {
        let mut patience = Patience::new(Release::default(), Journal::default(), &[]);
        let call = made_up("GET /any", "");
        while patience.has_waited(&call, "a", Look::Read, true).is_none() {}
        assert!(patience.has_waited(&call, "b", Look::Read, true).is_some());
        assert!(
            patience.has_waited(&Call { connection: 1, ..call }, "c", Look::Read, true).is_none()
        );
    }
}
