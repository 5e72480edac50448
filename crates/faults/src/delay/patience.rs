//! Decides when a subject has shown that it waits.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use shakedown_cluster::tap::Call;

use super::{Look, Release};

/// A client that reads every group asks for a failing one up to three times in a row.
const GROUP_READS_PER_DISCOVERY: u32 = 3;

/// What the subject has done so far about the things that are held.
pub struct Patience {
    rules: Release,
    /// How often each request has been seen for each target: in all, and on one connection.
    seen: HashMap<(String, String, Option<u64>), u32>,
    /// Connections that have waited one hold out in this way, and so need not prove it for each.
    patient: BTreeSet<(u64, Look)>,
}

impl Patience {
    pub fn new(rules: Release) -> Self {
        Self { rules, seen: HashMap::new(), patient: BTreeSet::new() }
    }

    /// Counts one look at `target`. Returns whether the subject has now waited for it.
    pub fn has_waited(&mut self, call: &Call, target: &str, look: Look) -> bool {
        let (needed, is_patient) =
            (self.needed(look), self.patient.contains(&(call.connection, look)));
        let mut count = |connection| {
            let count =
                self.seen.entry((target.into(), call.request.to_string(), connection)).or_default();
            *count += 1;
            *count
        };
        // Counted apart, since the reads of other processes prove nothing of this one.
        let (in_all, own) = (count(None), count(Some(call.connection)));
        if own >= needed {
            self.patient.insert((call.connection, look));
        }
        in_all >= needed || (look == Look::Read && is_patient)
    }

    /// How long a watch must stay open to count.
    pub fn watch_needed(&self, call: &Call) -> Duration {
        if self.patient.contains(&(call.connection, Look::Watch)) {
            Duration::ZERO
        } else {
            self.rules.watch.0
        }
    }

    pub fn has_watched(&mut self, call: &Call) {
        self.patient.insert((call.connection, Look::Watch));
    }

    fn needed(&self, look: Look) -> u32 {
        let rules = &self.rules;
        match look {
            Look::Watch => u32::MAX,
            Look::Read | Look::Retry => rules.reads,
            Look::List | Look::Discovery => rules.discoveries,
            Look::GroupDiscovery => rules.discoveries.saturating_mul(GROUP_READS_PER_DISCOVERY),
        }
    }
}

#[cfg(test)]
mod tests {
    use shakedown_cluster::tap::made_up;

    use super::*;

    #[rstest::rstest]
    #[case(Look::Read, 3)]
    #[case(Look::Retry, 3)]
    #[case(Look::Discovery, 4)]
    #[case(Look::GroupDiscovery, 12)]
    fn the_default_rules_are_met_by(#[case] look: Look, #[case] times: u32) {
        let (mut patience, call) = (Patience::new(Release::default()), made_up("GET /any", ""));
        assert_eq!((1..20).find(|_| patience.has_waited(&call, "a", look)), Some(times));
    }

    #[test]
    fn only_the_connection_that_has_waited_gets_the_next_target_at_once() {
        let (mut patience, call) = (Patience::new(Release::default()), made_up("GET /any", ""));
        while !patience.has_waited(&call, "a", Look::Read) {}
        assert!(patience.has_waited(&call, "b", Look::Read));
        assert!(!patience.has_waited(&Call { connection: 1, ..call }, "c", Look::Read));
    }
}
