//! Whether a case counts as passed, which every report must agree on.

use std::collections::{BTreeMap, BTreeSet};

use shakedown_model::outcome::Outcome;
use shakedown_model::results::{CaseResult, Comparison};
use shakedown_model::verdict::{Evidence, Verdict};

use crate::causes::causes;
use crate::diagnostic::Diagnostic;
use crate::text::counted;

/// A case's status as a test. Its verdict describes the subject instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// The case matches its snapshot, is no worse than its baseline or, under `check`, survives or shows only a known weakness of a tool.
    Passed,
    /// Its runs disagreed, or the harness cut one short.
    Unsure,
    /// Its snapshot differs or is missing or, under `check`, it is exposed or always fails.
    Failed,
    /// It did not run or, under `check`, its fault never fired.
    Skipped,
    /// The harness broke.
    Broken,
}

impl Status {
    /// Whether the case needs attention.
    pub fn needs_attention(self) -> bool {
        matches!(self, Self::Unsure | Self::Failed | Self::Broken)
    }

    /// The status that follows from a case's verdict and snapshot.
    pub fn of(case: &CaseResult) -> Self {
        match (case.verdict, case.snapshot) {
            (Verdict::Error, _) => Self::Broken,
            // The entry under `incomplete` counts in its place, and can be accepted.
            _ if case.is_incomplete => Self::Skipped,
            (Verdict::Inconclusive, _) => Self::Unsure,
            (Verdict::NotRun, _) | (Verdict::Untouched, None) => Self::Skipped,
            (Verdict::Exposed, None) if case.is_tolerated => Self::Passed,
            (_, Some(Comparison::Match | Comparison::Fixed | Comparison::Reworded))
            | (Verdict::Survives, None) => Self::Passed,
            _ => Self::Failed,
        }
    }
}

/// What happened in a few words, such as `mismatch: survives -> exposed`.
pub(crate) fn headline(case: &CaseResult) -> String {
    let verdict = case.verdict;
    let snapshot = case.expected.as_deref().and_then(|text| Outcome::from_yaml(text).ok());
    match (case.snapshot, snapshot.map(|outcome| outcome.verdict)) {
        _ if case.is_unstable => "mismatch: repeated runs disagree".into(),
        (Some(Comparison::Mismatch), Some(before)) if is_replayed(case) => {
            format!("disagrees: {before} on the control plane, {verdict} on {}", case.info.cluster)
        }
        (Some(Comparison::Mismatch), Some(before)) if case.baseline.is_some() => {
            format!("regression: {before} -> {verdict}")
        }
        (Some(Comparison::Mismatch), Some(before)) if before != verdict => {
            format!("mismatch: {before} -> {verdict}")
        }
        (Some(Comparison::Mismatch), _) => format!("mismatch: snapshot changed, still {verdict}"),
        (Some(Comparison::Fixed), Some(before)) => format!("fixed: {before} -> {verdict}"),
        (Some(Comparison::Reworded), _) => format!("reworded: still {verdict}"),
        (Some(Comparison::Missing), _) => format!("no snapshot: {verdict}"),
        _ => verdict.to_string(),
    }
}

/// Whether `--on` ran the case on another cluster than its baseline's.
pub(crate) fn is_replayed(case: &CaseResult) -> bool {
    case.baseline.as_ref().is_some_and(|baseline| baseline.cluster != case.info.cluster)
}

/// Why a case did not pass: the reason, the error and the diff.
pub(crate) fn full_explanation(case: &CaseResult) -> String {
    let parts = [Some(explanation(case)), crate::diff::of(case)];
    let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
    parts.join("\n\n")
}

/// [`full_explanation`] without the diff against the snapshot.
pub(crate) fn explanation(case: &CaseResult) -> String {
    let mut parts = Vec::new();
    if let Some(swept) = case.swept.as_ref().filter(|swept| !swept.points.is_empty()) {
        parts.push(format!("Points: {swept}."));
        parts.extend(causes([case]).iter().map(|cause| Diagnostic::of_cause(cause).text()));
    } else {
        let is_in_reason =
            |error: &String| case.reason.as_ref().is_some_and(|reason| reason.contains(error));
        let error = case.outcome.as_ref().and_then(Outcome::error_text);
        parts.extend(case.reason.clone());
        parts.extend(case.patience.clone());
        parts.extend(error.filter(|error| !is_in_reason(error)));
    }
    parts.extend(case.warnings.clone());
    crate::text::plain(&parts.join("\n\n"))
}

/// The case's id, with the name and the setting of its check.
pub(crate) fn full_id(case: &CaseResult) -> String {
    let parts: Vec<_> =
        case.info.name.iter().chain(&case.info.setting).map(String::as_str).collect();
    if parts.is_empty() {
        case.info.id.clone()
    } else {
        format!("{} ({})", case.info.id, parts.join(", "))
    }
}

pub(crate) fn is_model(case: &CaseResult) -> bool {
    case.info.evidence == Evidence::Model
}

/// The closing lines of a report: real cases, then models, then the cases that have no result.
pub(crate) fn totals(cases: &[CaseResult]) -> Vec<String> {
    let count = |verdict| cases.iter().filter(|case| case.verdict == verdict).count();
    let ran = cases.iter().filter(|case| !matches!(case.verdict, Verdict::NotRun | Verdict::Error));
    let (models, real): (Vec<_>, Vec<_>) = ran.partition(|case| is_model(case));
    let mut lines = vec![tally(&real, "real case")];
    if !models.is_empty() {
        lines.push(tally(&models, "model") + ". A model says nothing about the real tool");
    }
    for (verdict, what) in
        [(Verdict::NotRun, "did not run"), (Verdict::Error, "hit an error in Shakedown")]
    {
        if count(verdict) > 0 {
            lines.push(format!("{} {what}", counted(count(verdict), "case")));
        }
    }
    lines.extend(sandboxes(cases));
    lines
}

/// Which kinds of sandbox were used, unless nothing ran.
pub(crate) fn sandboxes(cases: &[CaseResult]) -> Option<String> {
    let kinds: BTreeSet<_> = cases.iter().filter_map(|case| case.seal).collect();
    let kinds: Vec<_> = kinds.iter().map(ToString::to_string).collect();
    (!kinds.is_empty()).then(|| format!("Sandbox: {}", kinds.join(", ")))
}

fn tally(cases: &[&CaseResult], noun: &str) -> String {
    let mut verdicts = BTreeMap::<Verdict, usize>::new();
    for case in cases {
        *verdicts.entry(case.verdict).or_default() += 1;
    }
    let verdicts: Vec<_> = verdicts.iter().map(|(name, count)| format!("{count} {name}")).collect();
    let labels = [
        (Comparison::Match, "matching"),
        (Comparison::Mismatch, "mismatched"),
        (Comparison::Missing, "missing"),
        (Comparison::Fixed, "fixed"),
        (Comparison::Reworded, "reworded"),
    ];
    let snapshots = labels.iter().filter_map(|(comparison, label)| {
        let count = cases.iter().filter(|case| case.snapshot == Some(*comparison)).count();
        (count > 0).then(|| format!("{count} {label}"))
    });
    let mut line = format!("{} ran", counted(cases.len(), noun));
    for (lead, parts) in [(": ", verdicts), (". Snapshots: ", snapshots.collect())] {
        if !parts.is_empty() {
            line += &format!("{lead}{}", parts.join(", "));
        }
    }
    line
}
