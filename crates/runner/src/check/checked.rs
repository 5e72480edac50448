//! What a check has shown.

use std::sync::Arc;

use shakedown_model::finding::{Finding, Image, NotTested, Note};
use shakedown_model::redact::Redactor;
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;
use shakedown_scenario::Case;

/// A result for each fault, and what they add up to.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    /// In the order of the catalogue.
    pub faults: Vec<FaultResult>,
    /// One for each cause of a failure.
    pub findings: Vec<Finding>,
    /// What keeps the check from a full result.
    pub incomplete: Vec<Finding>,
    /// What is true, and no failure of the command.
    pub notes: Vec<Note>,
    /// What was left out.
    pub not_tested: Vec<NotTested>,
    /// The images of every workload.
    pub images: Vec<Image>,
    pub(super) has_control_passed: bool,
}

impl From<Checked> for Results {
    fn from(
        Checked { faults, findings, incomplete, notes, not_tested, images, .. }: Checked,
    ) -> Self {
        let cases = faults.into_iter().map(|fault| fault.result).collect();
        Self { findings, incomplete, notes, not_tested, images, ..Self::new(cases) }
    }
}

/// One fault's result, and the case that shows it.
#[derive(Clone)]
pub struct FaultResult {
    /// What happened under the fault.
    pub result: CaseResult,
    pub(super) case: Case,
    pub(super) secrets: Arc<Redactor>,
    /// Of a sweep, one point for each cause.
    pub(super) causes: Vec<FaultResult>,
    /// Whether it was skipped for one of [`Request::excused`](super::Request).
    pub(super) is_excused: bool,
}

/// The case holds secrets.
impl std::fmt::Debug for FaultResult {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FaultResult").field("result", &self.result).finish_non_exhaustive()
    }
}

impl FaultResult {
    /// What there is to [save](Self::save) of it: itself, or for a sweep, one point for each cause.
    pub fn parts(&self) -> &[Self] {
        match (&self.result.swept, &self.result.outcome) {
            (Some(_), _) => &self.causes,
            (None, Some(_)) if self.result.verdict != Verdict::Untouched => {
                std::slice::from_ref(self)
            }
            _ => &[],
        }
    }
}
