//! How judgements are grouped into findings, and what their ids are.

use rstest::rstest;

use super::runs::{installs, run, stumbles_on, waits_for};
use super::*;
use crate::Levels;
use crate::findings::report;
use crate::{Examination, PhaseRecord, Requirement, SweptPoint, Violation};

const CRD: &str = "widgets.x.io";

fn control(run: fn() -> Record) -> Judgement {
    let times = if run().summary.passed { 1 } else { 2 };
    judge(Policy::Confirm, Criteria::default(), (0..times).map(|_| (CONTROL, run())).collect())
}

fn once(name: &str, criteria: Criteria, faulted: Record) -> Judgement {
    let criteria = Criteria { name: name.into(), ..criteria };
    judge(Policy::Once, criteria, vec![(CONTROL, installs()), (FAULTED, faulted)])
}

fn race(name: &str) -> Judgement {
    once(name, delay(), stumbles_on(&[CRD]))
}

fn unhandled(name: &str, object: &str) -> Judgement {
    once(name, plain(), run(&format!("hold x; a create {object} 500")).exits(1))
}

fn point(name: &str, request: &str) -> Judgement {
    let mut judgement = unhandled(name, "secrets/a");
    judgement.criteria.point = Some(SweptPoint { request: request.into(), sender: "a".into() });
    judgement
}

fn complies() -> Criteria {
    Criteria { expect: Expect::Complies, ..plain() }
}

fn violates(containers: &[&str]) -> Judgement {
    let mut faulted = run("hold x; a create deployments.apps/web 201");
    faulted.last_request().namespace = "shop".into();
    let violation = Violation::new("bad-image", "Bad.".into(), "").at(faulted.last_request());
    let in_container = |name: &&str| Violation { container: name.to_string(), ..violation.clone() };
    faulted.examinations = vec![Examination {
        violations: containers.iter().map(in_container).collect(),
        ..Examination::default()
    }];
    once("policy", complies(), faulted)
}

/// A run whose required phase sends `requests` and fails.
fn fails_in_phase(requests: &str) -> Judgement {
    let mut faulted = run(&format!("hold x; {requests}")).exits(1);
    faulted.phases.push(PhaseRecord {
        name: "rollback".into(),
        entries: Some(1..faulted.journal.len()),
        error: Some("Error".into()),
        inventory: None,
        requirement: Some(Requirement { message: "It fails.".into(), fix: String::new() }),
    });
    once("rollback", complies(), faulted)
}

#[rstest]
#[case::nothing_fails(vec![control(installs), once("a", delay(), waits_for(&[CRD]))], &[])]
#[case::the_control_fails(vec![control(|| run("a create secrets/s 500").exits(1))], &["my-app/always-fails/secrets/s []"])]
#[case::a_diagnosis_names_the_cause(
    vec![control(|| run("a create pods/p 403").exits(1).prints(r#"serviceaccount "web" not found"#))],
    &["my-app/missing-account/pods/p []"],
)]
#[case::two_delays_show_one_race(vec![race("a"), race("b")], &["my-app/race/widgets.x.io/w [a, b]"])]
#[case::two_causes_at_one_object(
    vec![race("a"), unhandled("b", "widgets.x.io/w")],
    &["my-app/race/widgets.x.io/w [a]", "my-app/unhandled-fault/widgets.x.io/w [b]"],
)]
#[case::one_cause_at_two_objects(
    vec![unhandled("a", "secrets/s"), unhandled("b", "secrets/t")],
    &["my-app/unhandled-fault/secrets/s [a]", "my-app/unhandled-fault/secrets/t [b]"],
)]
#[case::points_are_grouped_by_cause(vec![point("a", "get x"), point("a", "get y"), point("b", "get x")], &["my-app/unhandled-fault [a, b]"])]
#[case::each_violation_stands_alone(
    vec![violates(&["init", "main"])],
    &["my-app/bad-image/deployments.apps/web@shop/init [policy]", "my-app/bad-image/deployments.apps/web@shop/main [policy]"],
)]
#[case::a_phase_is_rejected(vec![fails_in_phase("a patch claims/b 422; a patch claims/a 422")], &["my-app/rollback-fails/claims/a [rollback]"])]
#[case::a_phase_that_sent_no_write_was_not_tested(vec![fails_in_phase("a get secrets/a 404")], &[])]
fn judgements_give_findings(#[case] judgements: Vec<Judgement>, #[case] expected: &[&str]) {
    let drafts =
        report("my app", &judgements.iter().collect::<Vec<_>>(), &Levels::default()).findings;
    let found: Vec<_> = drafts
        .iter()
        .map(|draft| format!("{} [{}]", draft.finding.id, draft.finding.faults.join(", ")))
        .collect();
    assert_eq!(found, expected);
}

#[test]
fn no_part_of_a_finding_has_a_secret() {
    let mut faulted = run("hold hunter2; a create secrets/hunter2 500").exits(1);
    faulted.redactor.secret("hunter2");
    let finding =
        &report("app", &[&once("a", delay(), faulted)], &Levels::default()).findings[0].finding;
    assert_eq!(finding.id, "app/race/secrets/[SECRET]");
    assert!(!format!("{finding:?}").contains("hunter2"), "{finding:?}");
}
