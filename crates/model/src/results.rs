//! Result files: what `--format json` prints and `shakedown report` reads.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::cluster::ClusterKind;
use crate::finding::{Finding, Image, NotTested, Note};
use crate::journal::Entry;
use crate::outcome::Outcome;
use crate::scalar::is_default;
use crate::seal::SealKind;
use crate::sweep::{Point, Swept};
use crate::verdict::{Evidence, Verdict};

/// The version of the result format that this release reads and writes.
pub const SCHEMA: u32 = 1;

/// What a run or a check has shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Results {
    /// The version of the result format.
    pub schema: u32,
    /// One for each cause of a failure under `check`.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// What keeps the results from being whole. Each entry gives the exit status 3, unless it is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub incomplete: Vec<Finding>,
    /// What is true, and no failure of the installer.
    #[serde(default)]
    pub notes: Vec<Note>,
    /// What was left out.
    #[serde(default)]
    pub not_tested: Vec<NotTested>,
    /// The images of every workload.
    #[serde(default)]
    pub images: Vec<Image>,
    /// The shares that these results come from, if the work was split.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shards: Vec<ShardInfo>,
    /// The cases.
    pub cases: Vec<CaseResult>,
}

/// One share of some work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardInfo {
    /// A hash of all the work, which is the same in each of its shares.
    pub of: String,
    /// Which share it is, from 1.
    pub number: u32,
    /// How many shares there are.
    pub count: u32,
}

impl Results {
    /// Takes in `other`. Findings that have one id become one, and nothing else is listed twice.
    pub fn absorb(&mut self, other: Self) {
        for finding in other.findings.into_iter().chain(other.incomplete) {
            let list =
                if finding.is_incomplete() { &mut self.incomplete } else { &mut self.findings };
            match list.iter_mut().find(|known| known.id == finding.id) {
                Some(known) => known.absorb(finding),
                None => list.push(finding),
            }
        }
        add_new(&mut self.shards, other.shards);
        add_new(&mut self.notes, other.notes);
        add_new(&mut self.not_tested, other.not_tested);
        add_new(&mut self.images, other.images);
        self.cases.extend(other.cases);
    }

    /// The findings and the entries under `incomplete`, which is all that a known-failures file can accept.
    pub fn with_ids(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.findings.iter().chain(&self.incomplete)
    }

    /// Whether it comes from `check` or `charts` alone.
    pub fn is_of_checks(&self) -> bool {
        self.cases.iter().all(|case| case.info.fault.is_some())
    }

    /// These cases alone, in the present format.
    pub fn new(cases: Vec<CaseResult>) -> Self {
        Self {
            schema: SCHEMA,
            findings: Vec::new(),
            incomplete: Vec::new(),
            shards: Vec::new(),
            notes: Vec::new(),
            not_tested: Vec::new(),
            images: Vec::new(),
            cases,
        }
    }
}

/// What a scenario says of its failure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Story {
    /// The failure, in one line.
    pub title: String,
    #[serde(skip_serializing_if = "is_default")]
    /// What sets the subject apart.
    pub about: String,
    #[serde(skip_serializing_if = "is_default")]
    /// A link to the report that it replays.
    pub source: Option<String>,
    #[serde(rename = "inspired-by", skip_serializing_if = "is_default")]
    /// A link to a report that gave the idea, and that it does not replay.
    pub inspired_by: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    /// The id of the requirement that it tests.
    pub requirement: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    /// The cause of the failure.
    pub cause: String,
    #[serde(skip_serializing_if = "is_default")]
    /// How to fix or avoid the failure.
    pub remedy: String,
}

impl Story {
    /// How it stands to a report, as `Replays` or `Inspired by`, and the link.
    pub fn credit(&self) -> Option<(&'static str, &str)> {
        let inspiration = self.inspired_by.as_deref().map(|link| ("Inspired by", link));
        self.source.as_deref().map(|link| ("Replays", link)).or(inspiration)
    }
}

/// What is known of a case before it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseInfo {
    /// The case's stable id.
    pub id: String,
    /// The first part of the id.
    pub family: String,
    #[serde(default)]
    /// The scenario's name. Empty under `check`.
    pub scenario: String,
    #[serde(default, skip_serializing_if = "is_default")]
    /// The subject's name, if it has one.
    pub subject: String,
    /// Where it runs.
    pub cluster: ClusterKind,
    /// What became of its Pods, on a `control-plane`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pods: Option<crate::cluster::Pods>,
    /// The tools under test, with their versions.
    pub tools: BTreeMap<String, String>,
    /// Those of `tools` that were the user's own, from PATH.
    #[serde(default, rename = "from-path", skip_serializing_if = "is_default")]
    pub from_path: Vec<String>,
    /// Whether the subject is the real tool or a model.
    pub evidence: Evidence,
    /// What tells one `check` from another.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The values file and the versions, if its check has several.
    #[serde(default, skip_serializing_if = "is_default")]
    pub setting: Option<String>,
    /// The fault that `check` tried.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fault: Option<String>,
    #[serde(flatten)]
    /// What its scenario says of the failure.
    pub story: Story,
}

/// What happened to a case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    #[serde(flatten)]
    /// Which case it is.
    pub info: CaseInfo,
    /// What it says about the subject.
    pub verdict: Verdict,
    /// Missing where there was nothing to compare.
    pub snapshot: Option<Comparison>,
    /// Why it did not run, what broke, or what else a reader must know.
    pub reason: Option<String>,
    /// How long it took.
    pub seconds: f64,
    /// What kept its subject from the user's machine. Missing where nothing ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seal: Option<SealKind>,
    #[serde(default, skip_serializing_if = "is_default")]
    /// Missing where nothing ran.
    pub outcome: Option<Outcome>,
    /// The pinned case that it was compared with, in place of a snapshot of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub baseline: Option<Baseline>,
    /// The text that the outcome differs from: its snapshot, its baseline's, or another repeat.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expected: Option<String>,
    /// How the subject waited out a delay, in words. It differs from run to run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patience: Option<String>,
    /// The points of a sweep.
    #[serde(flatten)]
    pub swept: Option<Swept>,
    /// What a reader must know of all the runs, such as that none used the cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
    /// Whether it is exposed without failing the run: a tool's known weakness, a note, or a requirement that may fail.
    #[serde(default, rename = "known-weakness", skip_serializing_if = "is_default")]
    pub is_tolerated: bool,
    /// Whether an entry under `incomplete` is why the fault was not tried, or has no verdict.
    #[serde(default, rename = "incomplete", skip_serializing_if = "is_default")]
    pub is_incomplete: bool,
    /// Under `check`, whether a failure or a skipped point may hide further findings of this fault.
    #[serde(skip)]
    #[doc(hidden)]
    pub is_partial: bool,
    /// Whether repeats of the case disagreed.
    #[serde(default, rename = "unstable", skip_serializing_if = "is_default")]
    pub is_unstable: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    /// What happened when.
    pub timelines: Timelines,
    /// The directory with its logs. A result file is the same on any machine, so it leaves this out.
    #[serde(skip)]
    pub logs: Option<PathBuf>,
}

/// The case that another build, or the same case on another cluster, is compared with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    /// Its id.
    pub id: String,
    /// Where it runs.
    pub cluster: ClusterKind,
    /// Its verdict.
    pub verdict: Verdict,
}

/// How an outcome compares with its snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Comparison {
    /// They are the same.
    Match,
    /// They differ. Against a baseline, this is a regression or a disagreement between clusters.
    Mismatch,
    /// There is no snapshot.
    Missing,
    /// Its verdict is better than its baseline's.
    Fixed,
    /// It has its baseline's verdict, with other output or requests.
    Reworded,
}

impl Comparison {
    /// Compares the outcome of one build of a tool with that of another, the baseline.
    pub fn of_builds(baseline: &Outcome, outcome: &Outcome) -> Self {
        match (baseline.verdict, outcome.verdict) {
            (before, after) if before == after => {
                let outcome = outcome.with_labels_of(baseline);
                let is_same =
                    (&baseline.control, &baseline.faulted) == (&outcome.control, &outcome.faulted);
                if is_same { Self::Match } else { Self::Reworded }
            }
            // A fault that no longer fires shows nothing, so `untouched` is no fix for `exposed`.
            (_, Verdict::Survives) | (Verdict::AlwaysFails, _) => Self::Fixed,
            _ => Self::Mismatch,
        }
    }
}

/// The redacted request logs of a case's two runs, thinned out where they are long.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timelines {
    /// The run without a fault.
    pub control: Vec<Entry>,
    /// The run with the faults.
    pub faulted: Vec<Entry>,
}

impl CaseResult {
    /// The points that a sweep has tried. Empty for any other case.
    pub fn points(&self) -> &[Point] {
        self.swept.as_ref().map_or(&[], |swept| &swept.points)
    }

    /// A result with no outcome yet.
    pub fn new(info: CaseInfo, verdict: Verdict, reason: Option<String>) -> Self {
        Self {
            info,
            verdict,
            snapshot: None,
            reason,
            seconds: 0.0,
            seal: None,
            outcome: None,
            baseline: None,
            expected: None,
            patience: None,
            swept: None,
            warnings: Vec::new(),
            is_tolerated: false,
            is_incomplete: false,
            is_partial: false,
            is_unstable: false,
            timelines: Timelines::default(),
            logs: None,
        }
    }
}

pub(crate) fn add_new<T: PartialEq>(list: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Comparison::*;
    use super::Verdict::*;
    use super::*;
    use crate::outcome::RunRecord;

    #[rstest]
    #[case(Survives, Survives, Match)]
    #[case(Survives, Exposed, Mismatch)]
    #[case(Survives, Untouched, Mismatch)]
    #[case(Exposed, AlwaysFails, Mismatch)]
    #[case(Exposed, Untouched, Mismatch)]
    #[case(Untouched, Exposed, Mismatch)]
    #[case(Exposed, Survives, Fixed)]
    #[case(AlwaysFails, Exposed, Fixed)]
    fn a_build_is_compared_by_its_verdict(
        #[case] before: Verdict,
        #[case] after: Verdict,
        #[case] expected: Comparison,
    ) {
        let outcome = |verdict| Outcome::new(verdict, RunRecord::default(), None);
        assert_eq!(Comparison::of_builds(&outcome(before), &outcome(after)), expected);
    }

    #[test]
    fn other_details_are_a_rewording_and_another_version_is_not() {
        let baseline = Outcome::new(Exposed, RunRecord::default(), None);
        let mut outcome = baseline.clone();
        outcome.tools.insert("helm".into(), "own".into());
        assert_eq!(Comparison::of_builds(&baseline, &outcome), Match);
        outcome.control.fault.push("other words".into());
        assert_eq!(Comparison::of_builds(&baseline, &outcome), Reworded);
    }
}
