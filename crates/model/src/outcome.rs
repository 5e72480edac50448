//! The redacted, stable record of a case: what a snapshot holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::cluster::Pods;
use crate::redact::Redactor;
use crate::scalar::is_default;
use crate::verdict::{Evidence, Verdict};
use crate::yaml;

/// The version of the snapshot format that this release reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// What a case showed. Every run of the case gives the same one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Outcome {
    /// The version of the snapshot format.
    pub format: u32,
    /// What it says about the subject.
    pub verdict: Verdict,
    /// Whether the subject was the real tool or a model.
    pub evidence: Evidence,
    /// The tools under test, with their versions.
    pub tools: BTreeMap<String, String>,
    /// `rebuilt` where a node image was made from packages, or `stock`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub node_image: Option<String>,
    /// `simulated` where the kubelet was simulated.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pods: Pods,
    /// The faults that were asked for, with their release rules.
    #[serde(default, skip_serializing_if = "is_default")]
    pub faults: Vec<String>,
    /// Missing where the control failed, since the fault can then show nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub faulted: Option<RunRecord>,
    /// The run without a fault.
    pub control: RunRecord,
}

/// What one run showed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct RunRecord {
    /// Whether every step and check passed.
    pub passed: bool,
    /// What the faults did. Empty if none fired.
    #[serde(skip_serializing_if = "is_default")]
    pub fault: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    /// The steps that ran.
    pub steps: Vec<StepRecord>,
    #[serde(skip_serializing_if = "is_default")]
    /// The checks that ran.
    pub checks: Vec<CheckRecord>,
}

/// What one step did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct StepRecord {
    /// The command, or the step's name.
    pub run: String,
    /// The requests that mattered.
    #[serde(skip_serializing_if = "is_default")]
    pub requests: Vec<String>,
    /// Such as `exit 1` or `timed out`. Missing where it succeeded at once.
    #[serde(skip_serializing_if = "is_default")]
    pub ended: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    /// The part of its output that matters.
    pub output: String,
}

/// What one check found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct CheckRecord {
    /// The label, which says what the check expects.
    pub check: String,
    /// Every way in which it failed. Empty if it passed.
    #[serde(skip_serializing_if = "is_default")]
    pub failed: Vec<String>,
}

/// A snapshot that cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum OutcomeError {
    #[error(
        "it has format version {0}, and this release reads {FORMAT_VERSION}; upgrade Shakedown"
    )]
    /// A later release wrote it, in this format.
    Newer(u64),
    #[error("it is not a valid snapshot ({0}); record it again")]
    /// It is not an outcome.
    Malformed(#[from] yaml::WriteError),
}

impl Outcome {
    /// The control keeps only the steps and checks that went otherwise than under the fault.
    pub fn new(verdict: Verdict, mut control: RunRecord, faulted: Option<RunRecord>) -> Self {
        if let Some(faulted) = &faulted {
            control.steps.retain(|step| !faulted.steps.contains(step));
            control.checks.retain(|check| !faulted.checks.contains(check));
        }
        Self {
            format: FORMAT_VERSION,
            verdict,
            evidence: Evidence::Real,
            tools: BTreeMap::new(),
            node_image: None,
            pods: Pods::None,
            faults: Vec::new(),
            faulted,
            control,
        }
    }

    /// The text that a snapshot holds below its header.
    pub fn to_yaml(&self) -> String {
        yaml::write(self).expect("an outcome holds only text, numbers and lists")
    }

    /// Reads what [`Self::to_yaml`] wrote.
    pub fn from_yaml(text: &str) -> Result<Self, OutcomeError> {
        let malformed = <yaml::WriteError as serde::de::Error>::custom;
        let value: serde_json::Value = yaml::read(text).map_err(malformed)?;
        match value["format"].as_u64() {
            Some(format) if format > FORMAT_VERSION.into() => Err(OutcomeError::Newer(format)),
            _ => Ok(yaml::read(text).map_err(malformed)?),
        }
    }

    /// Whether `snapshot`, which is text from [`Self::to_yaml`], records the same events.
    ///
    /// The label of a check only restates what was asked, and a release may reword it, so it is not compared.
    pub fn matches(&self, snapshot: &str) -> bool {
        Self::from_yaml(snapshot).is_ok_and(|old| self.with_labels_of(&old).to_yaml() == snapshot)
    }

    /// This outcome, with each check labelled as the one in the same position of `other` is.
    pub(crate) fn with_labels_of(&self, other: &Self) -> Self {
        let mut outcome = self.clone();
        let faulted = outcome.faulted.as_mut().zip(other.faulted.as_ref());
        for (run, other) in faulted.into_iter().chain([(&mut outcome.control, &other.control)]) {
            for (check, other) in run.checks.iter_mut().zip(&other.checks) {
                check.check.clone_from(&other.check);
            }
        }
        outcome
    }

    /// What went wrong for the subject, if anything did.
    pub fn error_text(&self) -> Option<String> {
        let run = self.faulted.as_ref().unwrap_or(&self.control);
        (!run.passed).then(|| run.error_text())
    }
}

impl RunRecord {
    /// Redacts all but the steps' output, which is redacted before it is cut to an excerpt.
    pub(crate) fn redact(&mut self, redactor: &Redactor) {
        let steps =
            self.steps.iter_mut().flat_map(|step| step.requests.iter_mut().chain([&mut step.run]));
        let checks = self
            .checks
            .iter_mut()
            .flat_map(|check| check.failed.iter_mut().chain([&mut check.check]));
        for text in self.fault.iter_mut().chain(steps).chain(checks) {
            *text = redactor.redact(text);
        }
    }

    /// The output of the steps that failed, and the findings of the checks that did.
    pub fn error_text(&self) -> String {
        let steps = self.steps.iter().filter_map(|step| {
            let ended = step.ended.as_ref()?;
            Some(format!("{} ({ended})\n{}", step.run, step.output).trim_end().to_string())
        });
        let checks = self.checks.iter().flat_map(|check| {
            check.failed.iter().map(|why| format!("Expected: {}. Found: {why}", check.check))
        });
        steps.chain(checks).collect::<Vec<_>>().join("\n")
    }
}
