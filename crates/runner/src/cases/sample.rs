//! Chooses the cases of a short test run.

use shakedown_model::cluster::ClusterKind;
use shakedown_model::outcome::Outcome;
use shakedown_model::verdict::Verdict;
use shakedown_model::version::order;

use crate::plan;
use crate::suite::SuiteCase;

/// One case of each scenario, and one more on each kind of cluster that no scenario has chosen.
pub(super) fn one_per_scenario(entries: Vec<SuiteCase>) -> Vec<SuiteCase> {
    let scenarios = entries.chunk_by(|a, b| a.file == b.file);
    let mut chosen: Vec<_> = scenarios.filter_map(|cases| best(cases.iter())).collect();
    for cluster in ClusterKind::ALL.into_iter().filter(|cluster| cluster.has_node()) {
        if chosen.iter().all(|entry| entry.case.cluster != cluster) {
            chosen.extend(best(entries.iter().filter(|entry| entry.case.cluster == cluster)));
        }
    }
    chosen.into_iter().cloned().collect()
}

/// Prefers a case that needs no Docker, then one that shows the failure, then the newest tools.
fn best<'a>(entries: impl DoubleEndedIterator<Item = &'a SuiteCase>) -> Option<&'a SuiteCase> {
    // Among equals `max_by_key` takes the last, and the first subject is the plainest.
    entries.rev().max_by_key(|entry| {
        let snapshot = entry.snapshot().ok().flatten();
        let outcome = snapshot.and_then(|text| Outcome::from_yaml(&text).ok());
        let is_exposed = outcome.is_some_and(|outcome| outcome.verdict == Verdict::Exposed);
        let versions: Vec<_> = entry.case.tools.values().map(|version| order(version)).collect();
        (!plan::needs_docker(&entry.case), is_exposed, versions)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_sample_has_every_scenario_and_every_kind_of_cluster() {
        let scenarios = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scenarios");
        let all = crate::cases::server::load(scenarios.as_ref()).unwrap();
        let sample = one_per_scenario(all.clone());
        let files = |entries: &[SuiteCase]| -> BTreeSet<_> {
            entries.iter().map(|entry| entry.file.clone()).collect()
        };
        let clusters: BTreeSet<_> = sample.iter().map(|entry| entry.case.cluster).collect();
        assert_eq!(files(&sample), files(&all));
        assert_eq!(clusters, ClusterKind::ALL.into());
        assert!(sample.len() <= files(&all).len() + 2);
    }
}
