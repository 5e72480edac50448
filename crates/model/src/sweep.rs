//! The results of a sweep: one point for each request and each fault injected into it.

use std::cmp::Reverse;
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::scalar::is_default;

/// The effect of one failed request on an installer, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harm {
    /// The installer succeeded, with the same end state as the control.
    None,
    /// The installer failed, and a second run reached the control's end state.
    Recovers,
    /// The installer failed, and a second run failed too or reached another end state.
    Wedged,
    /// The installer succeeded, but with another end state.
    Silent,
}

impl Harm {
    /// Classifies the observed runs.
    pub fn of(failed_at_first: bool, ends_well: bool) -> Self {
        match (failed_at_first, ends_well) {
            (false, true) => Self::None,
            (true, true) => Self::Recovers,
            (true, false) => Self::Wedged,
            (false, false) => Self::Silent,
        }
    }
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Recovers => "recovers",
            Self::Wedged => "wedged",
            Self::Silent => "silent",
        })
    }
}

/// One request of the control, with one fault injected.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Point {
    /// The argument for `--point`. Derived from the request and the form, so it is the same in every sweep.
    pub id: String,
    /// The request, such as `update secrets/app`.
    pub request: String,
    /// The request's position in the control's request log.
    pub position: usize,
    /// The form of the injected fault.
    pub form: String,
    /// `None` if the request never arrived, or the result is inconclusive.
    pub harm: Option<Harm>,
    /// Why the result is inconclusive.
    #[serde(skip_serializing_if = "is_default")]
    pub doubt: Option<String>,
    /// Why the point counts against the installer. Points with the same cause form one finding.
    #[serde(skip_serializing_if = "is_default")]
    pub cause: Option<String>,
    /// The errors, and how the cluster differs from the control's.
    #[serde(skip_serializing_if = "is_default")]
    pub evidence: String,
    /// How to fix the cause.
    #[serde(skip_serializing_if = "is_default")]
    pub fix: String,
    /// A command that tries only this point.
    #[serde(skip_serializing_if = "is_default")]
    pub replay: String,
}

impl Point {
    /// A sort key. The smallest point represents its cause: the worst, with ties broken the same way in every sweep.
    pub fn rank(&self) -> (Reverse<Option<Harm>>, &str, &str) {
        (Reverse(self.harm), &self.request, &self.form)
    }
}

/// The points of one fault.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Swept {
    /// The worst harm among the points.
    pub harm: Option<Harm>,
    /// The points that were tried, in the order of the control's requests.
    pub points: Vec<Point>,
    /// The number of points not tried: similar ones, those of other shards, and those over the time budget.
    pub skipped: usize,
    /// How many of the skipped points were over the time budget.
    #[serde(default, rename = "over-budget", skip_serializing_if = "is_default")]
    pub over_budget: usize,
}

impl Swept {
    /// Summarizes the tried `points`, out of `total` candidates.
    pub fn new(mut points: Vec<Point>, total: usize, over_budget: usize) -> Self {
        points.sort_by(|a, b| (a.position, &a.form).cmp(&(b.position, &b.form)));
        let harm = points.iter().filter_map(|point| point.harm).max();
        let skipped = total.saturating_sub(points.len());
        Self { harm, skipped, points, over_budget: over_budget.min(skipped) }
    }

    /// Merges two shards. For a point that both have, the worse result is kept.
    pub fn merged(self, other: Self) -> Self {
        let total = (self.points.len() + self.skipped).max(other.points.len() + other.skipped);
        let mut points = [self.points, other.points].concat();
        points.sort_by_key(|point| (point.cause.is_some(), point.doubt.is_some(), point.harm));
        let by_id: IndexMap<_, _> =
            points.into_iter().map(|point| (point.id.clone(), point)).collect();
        Self::new(by_id.into_values().collect(), total, self.over_budget + other.over_budget)
    }
}

impl fmt::Display for Swept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} tried", self.points.len())?;
        let mut counts = Vec::new();
        for harm in [Harm::Silent, Harm::Wedged, Harm::Recovers, Harm::None] {
            let count = self.points.iter().filter(|point| point.harm == Some(harm)).count();
            counts.push((count, harm.to_string()));
        }
        for (has_doubt, label) in [(true, "in doubt"), (false, "never reached")] {
            let is_counted =
                |point: &&Point| point.harm.is_none() && point.doubt.is_some() == has_doubt;
            counts.push((self.points.iter().filter(is_counted).count(), label.into()));
        }
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let counts: Vec<_> = counts.map(|(count, label)| format!("{count} {label}")).collect();
        if !counts.is_empty() {
            write!(f, " ({})", counts.join(", "))?;
        }
        write!(f, ", {} skipped", self.skipped)?;
        if self.over_budget > 0 {
            write!(f, " ({} over --budget)", self.over_budget)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_shards_keeps_the_worse_harm_of_a_duplicate_point() {
        let point = |id: &str, harm| Point { id: id.into(), harm: Some(harm), ..Point::default() };
        let first = Swept::new(vec![point("a", Harm::Wedged), point("b", Harm::None)], 9, 1);
        let second = Swept::new(vec![point("a", Harm::None), point("c", Harm::Recovers)], 9, 0);
        let both = first.merged(second);
        assert_eq!(both.harm, Some(Harm::Wedged));
        let expected = "3 tried (1 wedged, 1 recovers, 1 none), 6 skipped (1 over --budget)";
        assert_eq!(both.to_string(), expected);
    }
}
