//! What a check has found under one fault.

use shakedown_model::redact::Redactor;
use shakedown_model::results::CaseResult;
use shakedown_model::verdict::Verdict;
use shakedown_scenario::Case;

/// One fault's result, and the case that shows it.
#[derive(Clone)]
pub struct Finding {
    /// What happened under the fault.
    pub result: CaseResult,
    pub(super) case: Case,
    pub(super) secrets: Redactor,
    /// Of a sweep, one point for each cause.
    pub(super) causes: Vec<Finding>,
}

/// The case holds secrets.
impl std::fmt::Debug for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Finding").field("result", &self.result).finish_non_exhaustive()
    }
}

impl Finding {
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
