//! How judgements are grouped into findings, and what their ids are.

use rstest::rstest;
use shakedown_model::object::ObjectRef;
use shakedown_model::standstill::Blocker;
use shakedown_model::verdict::Verdict;

use super::runs::{fails_under_delay_of, installs, run, waits_for};
use super::*;
use crate::Levels;
use crate::findings::report;
use crate::inventory::{Difference, Mismatch};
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
    once(name, delay(), fails_under_delay_of(&[CRD]))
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
    once("rollback", complies(), failed_phase(requests, ""))
}

/// `refusal` is the server's message for the last request.
fn failed_phase(requests: &str, refusal: &str) -> Record {
    let mut faulted = run(&format!("hold x; {requests}")).exits(1);
    faulted.last_request().detail.refusal = refusal.into();
    faulted.phases.push(PhaseRecord {
        name: "rollback".into(),
        entries: Some(1..faulted.journal.len()),
        error: Some("Error".into()),
        inventory: None,
        requirement: Some(Requirement {
            message: "It fails.".into(),
            unavoidable: vec![("cannot shrink".into(), String::new())],
            ..Requirement::default()
        }),
    });
    faulted
}

#[rstest]
#[case::rejected(false, "a patch claims/a 422", "", Verdict::Exposed)]
#[case::unavoidable(false, "a patch claims/a 422", "it cannot shrink", Verdict::NotRun)]
#[case::unavoidable_and_extra(true, "a patch claims/a 422", "it cannot shrink", Verdict::Untouched)]
#[case::beside_another(
    true,
    "a patch claims/b 422; a patch claims/a 422",
    "it cannot shrink",
    Verdict::Exposed
)]
#[case::untested_and_extra(true, "a get secrets/a 404", "", Verdict::Untouched)]
fn a_phase_counts_only_if_it_was_a_fair_test(
    #[case] is_extra: bool,
    #[case] requests: &str,
    #[case] refusal: &str,
    #[case] expected: Verdict,
) {
    let judgement =
        once("rollback", Criteria { is_extra, ..complies() }, failed_phase(requests, refusal));
    assert_eq!(judgement.conclusion.verdict(), expected);
}

fn explained_by(name: &str) -> Judgement {
    let criteria = Criteria { explained_by: Some(name.into()), ..complies() };
    once("rollback", criteria, failed_phase("a patch claims/a 422", ""))
}

/// A run whose last write gets this message.
fn rejected_with(requests: &str, message: &str) -> Record {
    run(requests).exits(1).with(|run| run.last_request().detail.refusal = message.into())
}

/// A run that has given up waiting for `a`, while these Deployments and claims are blocked.
fn blocked(blockers: &[(&str, &str)]) -> Record {
    let lines = "a create deployments.apps/a 201; a create deployments.apps/b 201; a watch deployments.apps/a 200";
    let mut run = run(lines).exits(1).waits(1000);
    for (name, message) in blockers {
        run.standstill.blockers.push(Blocker {
            resource: if name.starts_with("claim") {
                "persistentvolumeclaims"
            } else {
                "deployments.apps"
            }
            .into(),
            namespace: String::new(),
            name: name.to_string(),
            message: message.to_string(),
        });
    }
    run
}

fn second_run_changes(names: &[&str]) -> Judgement {
    let change = |name: &&str| Difference {
        object: ObjectRef::new("secrets", "shop", name),
        mismatch: Mismatch::Field("$.data".into(), "has changed".into()),
    };
    let mut faulted = Record { changes: names.iter().map(change).collect(), ..run("hold x") };
    faulted.summary.passed = false;
    once("twice", Criteria { expect: Expect::Unchanged, ..plain() }, faulted)
}

fn fails_at_names(first: &str, second: &str) -> Judgement {
    let fails = |name| (CONTROL, run(&format!("a create pods/{name} 500")).exits(1));
    judge(Policy::Confirm, Criteria::default(), vec![fails(first), fails(second)])
}

#[rstest]
#[case::a_hooks_404_is_harmless(
    vec![control(|| rejected_with("a delete jobs/hook 404; a create jobs/hook 201; a delete secrets/hook 404; a update secrets/r 200; a create pods/p 422", r#"Pod "p" is invalid: [spec.b[1].c: Required value, spec.a: Invalid value: 1]"#))],
    &["my-app/always-fails/pods/p/spec.a+spec.b.c []"],
)]
#[case::each_rejected_object(
    vec![control(|| rejected_with("a create pods/q 422; a create pods/p 422", "other"))],
    &["my-app/always-fails/pods/p []", "my-app/always-fails/pods/q []"],
)]
#[case::objects_that_exist_are_one_defect(vec![control(|| rejected_with("a create pods/q 409; a create pods/p 409", "p exists"))], &["my-app/always-fails/pods/p []"])]
#[case::each_blocked_workload_and_no_bystander(
    vec![control(|| blocked(&[("b", r#"secret "t" not found"#), ("a", "couldn't find key k in Secret s"), ("c", r#"secret "u" not found"#)]))],
    &["my-app/missing-key/deployments.apps/a/k []", "my-app/missing-object/deployments.apps/b/secret/t []"],
)]
#[case::the_claim_that_a_workload_waits_for(
    vec![control(|| blocked(&[("a", "pod has unbound claims"), ("claim", r#"storageclass "x" not found"#), ("claim-2", "waiting for first consumer")]))],
    &["my-app/missing-class/persistentvolumeclaims/claim/x []"],
)]
#[case::a_template(
    vec![control(|| run("a get /version 200").exits(1).prints("parse error at (web/templates/a.yaml:4): unexpected EOF"))],
    &["my-app/always-fails/web/templates/a.yaml []"],
)]
#[case::each_unknown_kind(
    vec![control(|| run("a get /apis 200").exits(1).prints(r#"no matches for kind "B", no matches for kind "A""#))],
    &["my-app/unknown-kind/A []", "my-app/unknown-kind/B []"],
)]
#[case::a_failed_read(vec![control(|| run("a get secrets/s 404; a get namespaces/n 200").exits(1))], &["my-app/always-fails/secrets/s []"])]
#[case::a_wait_that_ended_well(
    vec![control(|| run("a create jobs/j 201; b watch jobs/j 200").waits(10).exits(1).prints("no such file"))],
    &["my-app/always-fails/after/jobs/j []"],
)]
#[case::each_changed_object(
    vec![second_run_changes(&["b", "a"])],
    &["my-app/second-run-changes/secrets/b@shop [twice]", "my-app/second-run-changes/secrets/a@shop [twice]"],
)]
#[case::a_random_name(vec![fails_at_names("p-abxde-init", "p-abzzz-init")], &["my-app/always-fails/pods/p-*-init []"])]
#[case::a_name_with_a_date(vec![fails_at_names("p-2027-01-59", "p-2027-01-60")], &["my-app/always-fails/pods/p-*-*-* []"])]
#[case::nothing_fails(vec![control(installs), once("a", delay(), waits_for(&[CRD]))], &[])]
#[case::the_control_fails(vec![control(|| run("a create secrets/s 500").exits(1))], &["my-app/always-fails/secrets/s []"])]
#[case::a_diagnosis_names_the_cause(
    vec![control(|| run("a create pods/p 403").exits(1).prints(r#"serviceaccount "web" not found"#))],
    &["my-app/missing-account/pods/p/web []"],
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
#[case::another_failure_explains_it(vec![unhandled("a", "secrets/s"), explained_by("a")], &["my-app/unhandled-fault/secrets/s [a]"])]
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
fn merged_faults_show_each_error() {
    let fails = |name, error| {
        once(name, plain(), run("hold x; a create secrets/s 500").exits(1).prints(error))
    };
    let found =
        report("app", &[&fails("a", "one"), &fails("b", "two")], &Default::default()).findings;
    assert_eq!(found.len(), 1);
    assert!(["\none", "\ntwo"].iter().all(|error| found[0].finding.says.contains(error)));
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
