//! `--sample`: one case of each scenario and verdict.

use indexmap::IndexMap;
use shakedown_model::version::order;
use shakedown_runner::suite::{Expected, SuiteCase};
use shakedown_toolbox::Toolbox;

use super::recorded;
use crate::exit::Result;

/// Prefers a case that can run, then one that `--on` has moved, then one that needs no Docker, then the newest tools.
pub fn pick(entries: Vec<SuiteCase>, toolbox: &Toolbox) -> Result<Vec<SuiteCase>> {
    let rank = |SuiteCase { case, expected, .. }: &SuiteCase| {
        let versions: Vec<_> = case.tools.values().map(|version| order(version)).collect();
        let can_run = !matches!(expected, Expected::NotRun(_));
        let has_baseline = matches!(expected, Expected::Baseline(..));
        (can_run, has_baseline, !case.cluster.needs_docker(), versions)
    };
    let mut picked = IndexMap::<_, SuiteCase>::new();
    for entry in entries {
        let verdict = recorded(&entry).recorded(toolbox)?.verdict;
        let key = (entry.case.family.clone(), entry.case.scenario.clone(), verdict);
        if picked.get(&key).is_none_or(|other| rank(&entry) > rank(other)) {
            picked.insert(key, entry);
        }
    }
    Ok(picked.into_values().collect())
}
