//! What a sweep found: one point for each request that was spoiled, in each way.

use std::cmp::Reverse;
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::scalar::is_default;

/// What one bad request did to an installer. The worst is last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Harm {
    /// It succeeded, and ended as the control did.
    None,
    /// It failed, and a second run ended as the control did.
    Recovers,
    /// It failed, and a second run failed too or ended otherwise.
    Wedged,
    /// It succeeded, and ended otherwise.
    Silent,
}

impl Harm {
    /// The harm that follows from what was observed.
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

/// One request of the control, spoiled in one way.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Point {
    /// What `--point` takes. It follows from the request and the way, and so is the same in every sweep.
    pub id: String,
    /// The request, such as `update secrets/app`.
    pub request: String,
    /// Where the request came in the control's journal.
    pub position: usize,
    /// The way in which it was spoiled.
    pub form: String,
    /// Missing where the request never came, or there is doubt.
    pub harm: Option<Harm>,
    /// Why its runs show nothing for sure.
    #[serde(skip_serializing_if = "is_default")]
    pub doubt: Option<String>,
    /// Why it counts against the installer. Points with one cause are one finding.
    #[serde(skip_serializing_if = "is_default")]
    pub cause: Option<String>,
    /// The errors, and how the cluster differs from the control's.
    #[serde(skip_serializing_if = "is_default")]
    pub evidence: String,
    /// What to do about its cause.
    #[serde(skip_serializing_if = "is_default")]
    pub fix: String,
    /// A command that tries this point alone.
    #[serde(skip_serializing_if = "is_default")]
    pub replay: String,
}

impl Point {
    /// The least stands for the others of its cause: the worst, and of those the same one in every sweep.
    pub fn rank(&self) -> (Reverse<Option<Harm>>, &str, &str) {
        (Reverse(self.harm), &self.request, &self.form)
    }
}

/// The points of one fault.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Swept {
    /// The worst among the points.
    pub harm: Option<Harm>,
    /// Those that were tried, in the order of the control's requests.
    pub points: Vec<Point>,
    /// How many others there are: like ones, those of other shards, and those that time ran out for.
    pub skipped: usize,
    /// How many of the skipped ones time ran out for.
    #[serde(default, rename = "over-budget", skip_serializing_if = "is_default")]
    pub over_budget: usize,
}

impl Swept {
    /// These `points` were tried, of so many `in_all`.
    pub fn new(mut points: Vec<Point>, in_all: usize, over_budget: usize) -> Self {
        points.sort_by(|a, b| (a.position, &a.form).cmp(&(b.position, &b.form)));
        let harm = points.iter().filter_map(|point| point.harm).max();
        let skipped = in_all.saturating_sub(points.len());
        Self { harm, skipped, points, over_budget: over_budget.min(skipped) }
    }

    /// Two shards as one. Of a point that both have, the worse result is kept.
    pub fn merged(self, other: Self) -> Self {
        let in_all = (self.points.len() + self.skipped).max(other.points.len() + other.skipped);
        let mut points = [self.points, other.points].concat();
        points.sort_by_key(|point| (point.cause.is_some(), point.doubt.is_some(), point.harm));
        let by_id = IndexMap::<_, _>::from_iter(points.into_iter().map(|it| (it.id.clone(), it)));
        Self::new(by_id.into_values().collect(), in_all, self.over_budget + other.over_budget)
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
        for (is_doubted, words) in [(true, "in doubt"), (false, "never reached")] {
            let is_it = |it: &&Point| it.harm.is_none() && it.doubt.is_some() == is_doubted;
            counts.push((self.points.iter().filter(is_it).count(), words.into()));
        }
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let counts = Vec::from_iter(counts.map(|(count, words)| format!("{count} {words}")));
        if !counts.is_empty() {
            write!(f, " ({})", counts.join(", "))?;
        }
        write!(f, ", {} skipped", self.skipped)?;
        match self.over_budget {
            0 => Ok(()),
            count => write!(f, " ({count} for lack of time)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_add_up_and_a_point_that_comes_twice_keeps_its_worse_harm() {
        let point = |id: &str, harm| Point { id: id.into(), harm: Some(harm), ..Point::default() };
        let first = Swept::new(vec![point("a", Harm::Wedged), point("b", Harm::None)], 9, 1);
        let second = Swept::new(vec![point("a", Harm::None), point("c", Harm::Recovers)], 9, 0);
        let both = first.merged(second);
        assert_eq!(both.harm, Some(Harm::Wedged));
        let words = "3 tried (1 wedged, 1 recovers, 1 none), 6 skipped (1 for lack of time)";
        assert_eq!(both.to_string(), words);
    }
}
