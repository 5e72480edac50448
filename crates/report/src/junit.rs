//! JUnit XML: a suite for each family, and one failure for each finding.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use shakedown_model::finding::Finding;
use shakedown_model::results::{CaseResult, Results};
use shakedown_model::verdict::Verdict;

use crate::diagnostic::Diagnostic;
use crate::overview;
use crate::status::{Status, full_explanation, full_id, headline, is_model};

/// The whole document.
pub fn render(results: &Results) -> Result<String> {
    let mut suites = BTreeMap::new();
    let has_finding = |case: &CaseResult| {
        results.findings.iter().any(|finding| Some(&finding.check) == case.info.name.as_ref())
    };
    for case in &results.cases {
        let is_reported_as_finding = Status::of(case) == Status::Failed && has_finding(case);
        if is_reported_as_finding
            || case.verdict == Verdict::Untouched && case.info.setting.is_some()
        {
            continue;
        }
        let family = &case.info.family;
        suites
            .entry(family)
            .or_insert_with(|| TestSuite::new(family))
            .add_test_case(test_case(case));
    }
    let checks = String::from("check");
    for finding in results.with_ids() {
        suites
            .entry(&checks)
            .or_insert_with(|| TestSuite::new(&checks))
            .add_test_case(of_finding(finding));
    }
    if let Some(suite) = suites.get_mut(&checks) {
        suite.set_system_out(overview::limits(results).join("\n"));
    }
    let mut report = Report::new("shakedown");
    report.add_test_suites(suites.into_values());
    Ok(report.to_string()?)
}

fn test_case(case: &CaseResult) -> TestCase {
    let mut status = match Status::of(case) {
        Status::Passed => TestCaseStatus::success(),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Unsure | Status::Broken => TestCaseStatus::non_success(NonSuccessKind::Error),
        Status::Skipped => TestCaseStatus::skipped(),
    };
    status.set_message(headline(case)).set_description(full_explanation(case));
    let mut test = TestCase::new(
        format!("{}{}", full_id(case), if is_model(case) { " (model)" } else { "" }),
        status,
    );
    test.set_classname(&case.info.family)
        .set_time(Duration::try_from_secs_f64(case.seconds).unwrap_or_default())
        .set_system_out(format!("{}\n{}", case.verdict, full_explanation(case)))
        .add_property(("verdict", case.verdict.name()))
        .add_property(("evidence", case.info.evidence.to_string().as_str()));
    if let Some(seal) = case.seal {
        test.add_property(("seal", seal.to_string().as_str()));
    }
    test
}

fn of_finding(finding: &Finding) -> TestCase {
    let mut status = if finding.known {
        TestCaseStatus::skipped()
    } else if finding.is_incomplete() {
        TestCaseStatus::non_success(NonSuccessKind::Error)
    } else {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    };
    let diagnostic = Diagnostic::of_finding(finding);
    status.set_message(diagnostic.heading()).set_description(diagnostic.text());
    let mut test = TestCase::new(&finding.id, status);
    test.set_classname(&finding.check);
    test
}
