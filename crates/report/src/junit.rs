//! JUnit XML: a suite for each family.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use shakedown_model::results::{CaseResult, Results};

use crate::status::{Status, full_id, headline, is_model, particulars};

/// The whole document.
pub fn render(results: &Results) -> Result<String> {
    let mut suites = BTreeMap::new();
    for case in &results.cases {
        let family = &case.info.family;
        suites
            .entry(family)
            .or_insert_with(|| TestSuite::new(family))
            .add_test_case(test_case(case));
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
    status.set_message(headline(case)).set_description(particulars(case));
    let mut test = TestCase::new(
        format!("{}{}", full_id(case), if is_model(case) { " (model)" } else { "" }),
        status,
    );
    test.set_classname(&case.info.family)
        .set_time(Duration::try_from_secs_f64(case.seconds).unwrap_or_default())
        .set_system_out(format!("{}\n{}", case.verdict, particulars(case)))
        .add_property(("verdict", case.verdict.name()))
        .add_property(("evidence", case.info.evidence.to_string().as_str()));
    if let Some(seal) = case.seal {
        test.add_property(("seal", seal.to_string().as_str()));
    }
    test
}
