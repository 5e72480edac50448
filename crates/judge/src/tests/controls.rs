//! What follows from the control alone.

use rstest::rstest;

use super::runs::{installs, run};
use super::*;
use crate::Conclusion::{AlwaysFails, Inconclusive, NotRun, Untouched};
use crate::Policy::{Confirm, Once};
use crate::{Conclusion, Doubt, Ending, Obstacle, Preparation, Remark, remarks};

fn alone() -> Criteria {
    Criteria { has_faults: false, ..plain() }
}

const SOUND: Conclusion = Untouched(crate::Untouched::NeverFired);

fn is_missing(sentence: &str) -> Conclusion {
    NotRun(Obstacle::MissingInputs(texts(&[sentence])))
}

fn fails() -> Record {
    installs().exits(1)
}

/// It makes a CRD, and its object gets this answer.
fn goes_on_after(status: u16) -> Record {
    run(&format!(
        "a create customresourcedefinitions/widgets.x.io 201; b create widgets.x.io/w {status}"
    ))
}

/// It reads the old schema, and then makes a CRD.
fn one_bundle() -> Record {
    run("a get /openapi/v2 200; a create customresourcedefinitions/widgets.x.io 201")
}

#[rstest]
#[case::passes(Confirm, vec![(CONTROL, installs())], SOUND)]
#[case::fails_in_the_suite(Once, vec![(CONTROL, fails())], AlwaysFails)]
#[case::fails_twice(Confirm, vec![(CONTROL, fails()), (CONTROL, fails())], AlwaysFails)]
#[case::fails_once(Confirm, vec![(CONTROL, fails()), (CONTROL, installs())], Inconclusive(Doubt::ControlRecovered))]
#[case::only_says_that_it_timed_out(Confirm, vec![(CONTROL, fails().prints("timed out")), (CONTROL, fails())], AlwaysFails)]
#[case::meets_our_time_limit_in_a_wait_with_no_blocker(Confirm, vec![(CONTROL, fails().waits(120_000).with(|run| { run.ending = Ending::TimeLimit; run.pods = Some(Default::default()) }))], Inconclusive(Doubt::TimeLimit))]
#[case::meets_our_time_limit(Confirm, vec![(CONTROL, fails().with(|run| run.ending = Ending::TimeLimit))], Inconclusive(Doubt::TimeLimit))]
#[case::passes_though_sealed_off(Once, vec![(CONTROL, installs().with(|run| run.blocked.certain = ["a cluster".into()].into()))], is_missing("a cluster"))]
#[case::passes_without_a_port(Confirm, vec![(CONTROL, installs().with(|run| run.blocked.if_failed = ["a port".into()].into()))], SOUND)]
#[case::fails_without_a_port(Once, vec![(CONTROL, fails().with(|run| run.blocked.if_failed = ["a port".into()].into()))], is_missing("a port"))]
#[case::fails_without_a_host(Confirm, vec![(CONTROL, fails().with(|run| run.missing_inputs.seen = ["a host".into()].into()))], is_missing("a host"))]
#[case::fails_without_a_tool(Confirm, vec![(CONTROL, fails().with(|run| run.missing_inputs.told = ["a tool".into()].into()))], is_missing("a tool"))]
#[case::passes_without_a_tool(Confirm, vec![(CONTROL, installs().with(|run| run.missing_inputs.told = ["a tool".into()].into()))], SOUND)]
#[case::a_scenario_may_mean_to_lack_a_host(Once, vec![(CONTROL, fails().with(|run| run.missing_inputs.seen = ["a host".into()].into()))], AlwaysFails)]
#[case::its_setup_fails(Confirm, vec![(CONTROL, fails().with(|run| run.failed_early = Some(Preparation::Setup)))], NotRun(Obstacle::SetupFailed))]
#[case::skips_a_kind_of_others(Confirm, vec![(CONTROL, run("a create monitors.y.io/m 404"))], SOUND)]
#[case::expects_a_refusal(Confirm, vec![(CONTROL, goes_on_after(422))], SOUND)]
#[case::finds_its_object_there(Confirm, vec![(CONTROL, goes_on_after(409))], SOUND)]
#[case::skips_its_own_kind(Confirm, vec![(CONTROL, goes_on_after(404)), (CONTROL, goes_on_after(404))], AlwaysFails)]
#[case::skips_its_own_kind_once(Confirm, vec![(CONTROL, goes_on_after(404)), (CONTROL, installs())], Inconclusive(Doubt::ControlRecovered))]
#[case::never_sends_its_own_kind(Confirm, vec![(CONTROL, one_bundle()), (TWICE, installs().leaves("widgets.x.io w {}"))], AlwaysFails)]
#[case::has_nothing_of_its_own_kind(Confirm, vec![(CONTROL, one_bundle()), (TWICE, one_bundle())], SOUND)]
fn a_control(#[case] policy: Policy, #[case] runs: Expected, #[case] conclusion: Conclusion) {
    assert_eq!(judge(policy, alone(), runs).conclusion, conclusion);
}

#[test]
fn no_fault_is_tried_after_a_control_that_fails() {
    let refused = || goes_on_after(404).exits(1);
    let judgement = judge(Confirm, delay(), vec![(CONTROL, refused()), (CONTROL, refused())]);
    assert_eq!(judgement.conclusion, AlwaysFails);
    assert_eq!(judgement.failure_point.unwrap().object().unwrap().to_string(), "widgets.x.io/w");
}

#[test]
fn no_other_object_is_blamed_for_an_unknown_kind() {
    let lines = "a get /openapi/v3 200; a get /openapi/v2 200; a create configmaps/c 201";
    let failure_point =
        judge(Once, alone(), vec![(CONTROL, run(lines).exits(1))]).failure_point.unwrap();
    assert_eq!((failure_point.is_at_unknown_kind, failure_point.object()), (true, None));
}

#[rstest]
#[case::steady(installs(), SOUND)]
#[case::unsteady(fails(), Inconclusive(Doubt::ControlFailed(" (exit 1)".into())))]
fn a_sweep_has_two_controls(#[case] second: Record, #[case] conclusion: Conclusion) {
    let sweep = Criteria { expect: Expect::Recovers, ..alone() };
    let runs = vec![(CONTROL, installs()), (CONTROL, second)];
    assert_eq!(judge(Confirm, sweep, runs).conclusion, conclusion);
}

#[rstest]
#[case::nothing(installs(), vec![])]
#[case::a_refusal(run("a create configmaps/c 403").with(|run| run.last_request().detail.refusal = "no".into()), vec![Remark::Refused("configmaps/c".into(), "no".into())])]
#[case::a_refusal_that_a_retry_mends(run("a create configmaps/c 403; a create configmaps/c 201"), vec![])]
#[case::a_webhook_with_no_rules(run("").leaves("validatingwebhookconfigurations v {webhooks: [{failurePolicy: Fail}]}"), vec![Remark::WebhookWithoutRules("v".into())])]
#[case::a_webhook_that_fails_open(run("").leaves("validatingwebhookconfigurations v {webhooks: [{failurePolicy: Ignore}]}"), vec![])]
#[case::an_awaited_job(run("a create jobs.batch/j 201; a watch jobs.batch/j 200").with(|run| run.pods = Some(Default::default())), vec![Remark::SimulatedJobs { names: texts(&["j"]), do_wait: false }])]
#[case::an_ignored_exec(run("a get pods/p/exec 400").with(|run| run.pods = Some(Default::default())), vec![Remark::WentOnWithout("exec".into())])]
#[case::a_job_that_is_left_to_run(run("a create jobs.batch/j 201").with(|run| run.pods = Some(Default::default())), vec![])]
fn what_is_remarked_on(#[case] control: Record, #[case] expected: Vec<Remark>) {
    assert_eq!(remarks(&control), expected);
}

#[rstest]
#[case::reaches_its_end(installs(), None)]
#[case::sends_no_request(run(""), Some("no-request"))]
#[case::only_its_setup_does(installs().with(|run| run.own_start = 2), Some("no-request"))]
#[case::stops_at_exec(run("a create pods/p/exec 400").exits(1), Some("exec"))]
#[case::waits_for_a_status(run("a watch widgets.x.io/w 200").exits(1).waits(5000), Some("widgets.x.io/w"))]
fn what_is_incomplete(#[case] mut control: Record, #[case] detail: Option<&str>) {
    control.cluster = "ours".into();
    control.pods = Some(crate::Pods { images: ["app:1".into()].into(), ..Default::default() });
    let judgement = judge(Confirm, alone(), vec![(CONTROL, control)]);
    let report = crate::findings::report("app", &[&judgement], &Default::default());
    let id = report.incomplete.first().map(|draft| draft.finding.id.clone());
    assert_eq!(id, detail.map(|detail| format!("app/incomplete/{detail}")));
    assert!(report.findings.is_empty());
}
