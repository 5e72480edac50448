//! The summary of each check, over all its values files and versions.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use shakedown_model::cluster::Pods;
use shakedown_model::finding::Finding;
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use crate::Status;
use crate::text::counted;

const SIMULATED: &str = "Pods were simulated, so no container ran and no image was pulled.";

pub(crate) struct Row<'a> {
    pub name: &'a str,
    pub cases: Vec<&'a CaseResult>,
    pub findings: Vec<&'a Finding>,
    pub incomplete: Vec<&'a Finding>,
}

/// One row for each check. Failed checks come first.
pub(crate) fn rows(results: &Results) -> Vec<Row<'_>> {
    let mut by_name = IndexMap::<_, Vec<_>>::new();
    for case in &results.cases {
        by_name
            .entry(case.info.name.as_ref().unwrap_or(&case.info.story.title))
            .or_default()
            .push(case);
    }
    let mut rows: Vec<_> = by_name
        .into_iter()
        .map(|(name, cases)| Row {
            name,
            cases,
            findings: results.findings.iter().filter(|finding| finding.check == *name).collect(),
            incomplete: results.incomplete.iter().filter(|entry| entry.check == *name).collect(),
        })
        .collect();
    rows.sort_by_key(|row| !row.is_failed());
    rows
}

/// The notice that every format must show if Pods were simulated.
pub(crate) fn simulation(results: &Results) -> Option<&'static str> {
    results.cases.iter().any(|case| case.info.pods == Some(Pods::Simulated)).then_some(SIMULATED)
}

/// Each version of each tool that these cases have used.
pub(crate) fn versions(cases: &[CaseResult]) -> String {
    let mut versions = BTreeSet::new();
    for CaseResult { info, .. } in cases {
        versions.extend(info.tools.iter().map(|(tool, version)| {
            let source = if info.from_path.contains(tool) { " from PATH" } else { "" };
            format!("{tool} {version}{source}")
        }));
    }
    versions.into_iter().collect::<Vec<_>>().join(", ")
}

pub(crate) fn headline(results: &Results) -> String {
    let (known, new): (Vec<_>, Vec<_>) = results.findings.iter().partition(|finding| finding.known);
    let rows = rows(results);
    let mut parts = vec![counted(rows.len(), "check"), counted(new.len(), "new finding")];
    let old = known.iter().filter(|finding| finding.already_there).count();
    if known.len() > old {
        parts.push(format!("{} known", known.len() - old));
    }
    if old > 0 {
        parts.push(format!("{old} already there"));
    }
    let incomplete = results.incomplete.iter().filter(|entry| !entry.known).count();
    if incomplete > 0 {
        parts.push(format!("{incomplete} incomplete"));
    }
    let unresolved = rows.iter().filter(|row| !row.unresolved().is_empty()).count();
    if unresolved > 0 {
        parts.push(format!("{unresolved} with no complete result"));
    }
    parts.join(", ") + "."
}

impl<'a> Row<'a> {
    /// The results of earlier releases have no findings.
    pub fn is_failed(&self) -> bool {
        if self.findings.is_empty() {
            self.cases.iter().any(|case| Status::of(case) == Status::Failed)
        } else {
            self.findings.iter().any(|finding| !finding.known)
        }
    }

    /// The cases that have no verdict on the command, or that failed with no finding: one for each distinct reason.
    pub fn unresolved(&self) -> Vec<&'a CaseResult> {
        let is_unresolved = |case: &&&CaseResult| match Status::of(case) {
            Status::Failed => self.findings.is_empty(),
            status => status.needs_attention() || case.verdict == Verdict::NotRun,
        };
        let mut reasons = BTreeSet::new();
        self.cases
            .iter()
            .filter(is_unresolved)
            .filter(|case| reasons.insert(&case.reason))
            .copied()
            .collect()
    }

    pub fn result(&self) -> String {
        let known = self.findings.iter().filter(|finding| finding.known).count();
        let mut parts = Vec::new();
        if self.findings.len() > known {
            parts.push(counted(self.findings.len() - known, "new finding"));
        }
        let old = self.findings.iter().filter(|finding| finding.already_there).count();
        if known > old {
            parts.push(counted(known - old, "known failure"));
        }
        if old > 0 {
            parts.push(format!("{old} already there"));
        }
        if self.incomplete.iter().any(|entry| !entry.known) {
            parts.push("incomplete".into());
        } else if !self.incomplete.is_empty() {
            parts.push("incomplete, as accepted".into());
        }
        parts.extend(
            self.unresolved().iter().map(|case| case.verdict.to_string()).collect::<BTreeSet<_>>(),
        );
        if !parts.is_empty() {
            parts.join(", ")
        } else if self.survived().is_empty() {
            "installs; no fault applied".into()
        } else {
            "passed".into()
        }
    }

    /// The number of combinations of values file and versions.
    pub fn settings(&self) -> usize {
        self.cases.iter().map(|case| &case.info.setting).collect::<BTreeSet<_>>().len()
    }

    /// The faults that the check survived wherever they applied.
    pub fn survived(&self) -> String {
        let mut faults = IndexMap::<_, bool>::new();
        for case in self.cases.iter().filter(|case| case.verdict != Verdict::Untouched) {
            *faults.entry(case.info.fault.as_deref().unwrap_or_default()).or_insert(true) &=
                case.verdict == Verdict::Survives;
        }
        faults.retain(|_, has_survived| *has_survived);
        faults.into_keys().collect::<Vec<_>>().join(", ")
    }
}

/// What is incomplete, whether Pods were simulated, and each thing that was not tested.
pub(crate) fn limits(results: &Results) -> Vec<String> {
    let not_tested =
        results.not_tested.iter().map(|gap| format!("Not tested in {}: {}", gap.check, gap.says));
    let incomplete = results.incomplete.iter().map(crate::findings::text);
    incomplete.chain(simulation(results).map(String::from)).chain(not_tested).collect()
}
