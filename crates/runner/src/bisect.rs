//! Finds the versions of a tool at which a case's verdict changes.

use anyhow::{Result, bail};
use shakedown_model::results::CaseResult;

use crate::engine::{Controls, search};
use crate::suite::{Expected, SuiteCase};
use crate::{Harness, Listener, News};

/// Two neighbouring versions with different verdicts.
#[derive(Clone, Debug)]
pub struct Change {
    /// The older version's result.
    pub before: CaseResult,
    /// The newer version's result.
    pub after: CaseResult,
}

/// What a search showed.
#[derive(Clone, Debug)]
pub struct Found {
    /// Oldest first.
    pub changes: Vec<Change>,
    /// Every case that ran, oldest first.
    pub tried: Vec<CaseResult>,
}

impl Harness {
    /// Searches `versions`, oldest first, of `tool`.
    ///
    /// It tries both ends and each version in `known`, then halves every gap whose ends differ.
    /// A verdict that changes and changes back within one gap is not seen.
    pub async fn bisect(
        &self,
        entry: &SuiteCase,
        tool: &str,
        versions: &[String],
        known: &[String],
        listener: &dyn Listener,
    ) -> Result<Found> {
        let is_seed = |index: &usize| {
            *index == 0 || *index + 1 == versions.len() || known.contains(&versions[*index])
        };
        let try_version = |index: usize| async move {
            let case = entry.case.with_version(tool, &versions[index]);
            let entry = entry.with(case, Expected::Nothing);
            let result = self.run_among(&entry, 1, &Controls::default(), listener).await;
            listener.hear(News::CaseFinished(&result));
            if result.outcome.is_none() {
                bail!("{}: {}", result.info.id, result.reason.unwrap_or_default());
            }
            Ok(result)
        };
        let differ = |old: &CaseResult, new: &CaseResult| old.verdict != new.verdict;
        let tried =
            search::halve((0..versions.len()).filter(is_seed).collect(), differ, try_version)
                .await?;
        let changes = search::differing(&tried, differ)
            .into_iter()
            .map(|(old, new)| Change { before: tried[&old].clone(), after: tried[&new].clone() });
        Ok(Found { changes: changes.collect(), tried: tried.into_values().collect() })
    }
}
