//! A scorecard as JUnit XML, with a test for each requirement.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use shakedown_model::conformance::{Grade, Score, Scorecard};

use super::text;

/// Agrees with the exit status: a failed SHOULD or a known failure is skipped, never passed.
pub fn junit(card: &Scorecard) -> Result<String> {
    let mut report = Report::new(text::title(card));
    for (profile, scores) in text::by_profile(card) {
        let mut suite = TestSuite::new(profile);
        suite.add_test_cases(scores.iter().map(|score| test(card, score)));
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}

fn test(card: &Scorecard, score: &Score) -> TestCase {
    let requirement = &score.requirement;
    let mut status = match score.mark.grade {
        Grade::Pass => TestCaseStatus::success(),
        _ if score.is_breach() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ if card.is_in_doubt(score) => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ => TestCaseStatus::skipped(),
    };
    status
        .set_message(format!("{}: {}", text::result(score), requirement.says))
        .set_description(text::evidence(card, score));
    let mut test = TestCase::new(format!("{} ({})", requirement.id, requirement.level), status);
    test.set_classname(&card.tool)
        .add_property(("result", text::result(score).as_str()))
        .add_property(("pinned", score.pinned.to_string().as_str()));
    if score.is_fixed() {
        test.set_system_out("This known failure now passes. Remove it from the file.");
    }
    test
}
