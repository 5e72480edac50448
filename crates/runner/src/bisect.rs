//! Finds the versions of a tool at which a case's verdict changes.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use shakedown_model::results::CaseResult;

use crate::suite::Entry;
use crate::{Harness, Listener, plan};

/// Two neighbouring versions with different verdicts.
#[derive(Clone, Debug)]
pub struct Change {
    pub before: CaseResult,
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
        entry: &Entry,
        tool: &str,
        versions: &[String],
        known: &[String],
        listener: &dyn Listener,
    ) -> Result<Found> {
        let is_seed = |index: &usize| {
            *index == 0 || *index + 1 == versions.len() || known.contains(&versions[*index])
        };
        let mut next: Vec<_> = (0..versions.len()).filter(is_seed).collect();
        let mut tried = BTreeMap::new();
        while !next.is_empty() {
            for index in next {
                let entry = Entry {
                    case: entry.case.with_version(tool, &versions[index]),
                    origin: entry.origin.clone(),
                };
                listener.started(&plan::info(&entry.case, self.toolbox()));
                // Most of these versions have no snapshot, and a search compares with none.
                let result =
                    CaseResult { snapshot: None, expected: None, ..self.run_case(&entry, 1).await };
                listener.finished(&result);
                if result.outcome.is_none() {
                    bail!("{}: {}", result.info.id, result.reason.unwrap_or_default());
                }
                tried.insert(index, result);
            }
            next = differing(&tried)
                .filter(|(old, new)| new - old > 1)
                .map(|(old, new)| old.midpoint(new))
                .collect();
        }
        let changes = differing(&tried)
            .map(|(old, new)| Change { before: tried[&old].clone(), after: tried[&new].clone() });
        Ok(Found { changes: changes.collect(), tried: tried.into_values().collect() })
    }
}

fn differing(tried: &BTreeMap<usize, CaseResult>) -> impl Iterator<Item = (usize, usize)> {
    let pairs = tried.iter().zip(tried.iter().skip(1));
    pairs
        .filter(|((_, old), (_, new))| old.verdict != new.verdict)
        .map(|((old, _), (new, _))| (*old, *new))
}
