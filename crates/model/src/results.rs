//! Result files: what `--format json` prints and `shakedown report` reads.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::case::Story;
use crate::journal::Entry;
use crate::outcome::Outcome;
use crate::scenario::{ClusterKind, is_default};
use crate::verdict::{Evidence, Verdict};

/// The version of the result format that this release reads and writes.
pub const SCHEMA: u32 = 1;

/// A list of cases: [`CaseResult`] after a run, and [`CaseInfo`] from `list`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results<C = CaseResult> {
    pub schema: u32,
    pub cases: Vec<C>,
}

impl<C> Results<C> {
    pub fn new(cases: Vec<C>) -> Self {
        Self { schema: SCHEMA, cases }
    }
}

/// What is known of a case before it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseInfo {
    pub id: String,
    pub family: String,
    #[serde(default)]
    pub scenario: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: String,
    pub cluster: ClusterKind,
    pub tools: BTreeMap<String, String>,
    pub evidence: Evidence,
    /// The fault that `check` tried.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fault: Option<String>,
    #[serde(flatten)]
    pub story: Story,
}

/// What happened to a case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    #[serde(flatten)]
    pub info: CaseInfo,
    pub verdict: Verdict,
    /// Missing where there was nothing to compare.
    pub snapshot: Option<Comparison>,
    /// Why it did not run, what broke, or what else a reader must know.
    pub reason: Option<String>,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub outcome: Option<Outcome>,
    /// On a mismatch, the text that the outcome differs from: its snapshot, or another repeat.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expected: Option<String>,
    /// Whether repeats of the case disagreed.
    #[serde(default, rename = "unstable", skip_serializing_if = "is_default")]
    pub is_unstable: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub timelines: Timelines,
    /// The folder with its logs. A result file is the same on any machine, so it leaves this out.
    #[serde(skip)]
    pub logs: Option<PathBuf>,
}

/// How an outcome compares with its snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Comparison {
    Match,
    Mismatch,
    Missing,
}

/// The redacted journals of a case's two runs, thinned out where they are long.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timelines {
    pub control: Vec<Entry>,
    pub faulted: Vec<Entry>,
}

impl CaseResult {
    /// The result of a case that gave no outcome: `not-run`, `error`, or a fault that did not apply.
    pub fn without_outcome(info: CaseInfo, verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::bare(info, verdict) }
    }

    /// The result of a case that ran, not yet compared with anything.
    pub fn with_outcome(info: CaseInfo, outcome: Outcome, timelines: Timelines) -> Self {
        let bare = Self::bare(info, outcome.verdict);
        Self { outcome: Some(outcome), timelines, ..bare }
    }

    fn bare(info: CaseInfo, verdict: Verdict) -> Self {
        Self {
            info,
            verdict,
            snapshot: None,
            reason: None,
            seconds: 0.0,
            outcome: None,
            expected: None,
            is_unstable: false,
            timelines: Timelines::default(),
            logs: None,
        }
    }
}
