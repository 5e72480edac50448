//! What follows from runs under a fault.

use rstest::rstest;
use shakedown_model::journal::{Answer, Entry, RegistryRequest};
use shakedown_model::object::ObjectRef;

use super::runs::{fails_under_delay_of, installs, run, waits_for};
use super::*;
use crate::Conclusion::{Exposed, Inconclusive, NotRun, Survives, Untouched};
use crate::Policy::{Confirm, Once};
use crate::inventory::{Difference, Mismatch};
use crate::tools::TOOLS;
use crate::{Cause, Conclusion, Doubt, Ending, Obstacle, Preparation};

const WIDGETS: &str = "widgets.x.io";
const NEVER_FIRED: Conclusion = Untouched(crate::Untouched::NeverFired);

fn race(late: &[&str]) -> Conclusion {
    Exposed(Cause::Race { late: texts(late), is_minimal: true })
}

fn passes() -> Record {
    waits_for(&[WIDGETS])
}

fn fails() -> Record {
    fails_under_delay_of(&[WIDGETS])
}

/// Our time limit ends it, a minute after its last progress.
fn is_cut_short(run: Record) -> Record {
    Record { ending: Ending::TimeLimit, millis: 60_000, ..run.exits(1) }
}

/// It gives up a watch after 10 s, in which we kept it waiting for `added_millis`.
fn gives_up(fault: &str, added_millis: u64) -> Record {
    let lines = format!(
        "a create customresourcedefinitions/{WIDGETS} 201; {fault}; w watch deployments/d 200"
    );
    Record { added_millis, ..run(&lines).exits(1).waits(10_000) }
}

fn after_a_control(mut runs: Expected) -> Expected {
    runs.insert(0, (CONTROL, installs()));
    runs
}

#[rstest]
#[case::passes(passes(), Survives)]
#[case::is_not_met(installs(), NEVER_FIRED)]
#[case::fails_and_is_not_met(installs().exits(1), NEVER_FIRED)]
#[case::fails(fails(), Exposed(Cause::Race { late: texts(&[WIDGETS]), is_minimal: false }))]
#[case::is_sealed_off(passes().with(|run| run.blocked.certain = ["a cluster".into()].into()), NotRun(Obstacle::MissingInputs(texts(&["a cluster"]))))]
fn one_run_decides_for_the_suite(#[case] faulted: Record, #[case] conclusion: Conclusion) {
    let runs = after_a_control(vec![(FAULTED, faulted)]);
    assert_eq!(judge(Once, delay(), runs).conclusion, conclusion);
}

#[rstest]
#[case::passes(vec![(FAULTED, passes())], Survives)]
#[case::passes_and_cries_wolf(vec![(FAULTED, passes().prints("error: no matches for kind"))], Survives)]
#[case::is_not_met(vec![(FAULTED, installs())], NEVER_FIRED)]
#[case::fails_twice(vec![(FAULTED, fails()), (FAULTED, fails()), (CONTROL, installs())], race(&[WIDGETS]))]
#[case::fails_in_other_words(vec![(FAULTED, fails().prints("timed out")), (FAULTED, fails().prints("permission denied")), (CONTROL, installs())], race(&[WIDGETS]))]
#[case::fails_with_a_word_of_a_tool(vec![(FAULTED, fails().with(|run| run.missing_inputs.told = ["a tool".into()].into())), (FAULTED, fails()), (CONTROL, installs())], race(&[WIDGETS]))]
#[case::fails_once(vec![(FAULTED, fails()), (FAULTED, passes())], Inconclusive(Doubt::NotRepeated))]
#[case::fails_in_two_ways(vec![(FAULTED, fails()), (FAULTED, fails().exits(2))], Inconclusive(Doubt::FailedDifferently))]
#[case::fails_and_then_leaves_less(vec![(FAULTED, fails()), (FAULTED, passes().leaves("c a {}"))], Inconclusive(Doubt::FailedDifferently))]
#[case::fails_before_the_fault(vec![(FAULTED, installs().exits(1)), (FAULTED, installs().exits(1))], Inconclusive(Doubt::FailedWithoutFault))]
#[case::fails_before_the_fault_once(vec![(FAULTED, fails_under_delay_of(&[])), (FAULTED, fails()), (CONTROL, installs())], Inconclusive(Doubt::FailedWithoutFault))]
#[case::fails_on_any_used_cluster(vec![(FAULTED, fails()), (FAULTED, fails()), (CONTROL, installs().exits(1))], Inconclusive(Doubt::ControlFailed(" (exit 1)".into())))]
#[case::falls_back_to_a_host(vec![(FAULTED, fails().with(|run| run.missing_inputs.seen = ["a host".into()].into()))], NotRun(Obstacle::MissingInputs(texts(&["a host"]))))]
fn a_failure_is_confirmed(#[case] runs: Expected, #[case] conclusion: Conclusion) {
    assert_eq!(judge(Confirm, delay(), after_a_control(runs)).conclusion, conclusion);
}

#[rstest]
#[case::ours_while_held(vec![(FAULTED, is_cut_short(fails()))], Inconclusive(Doubt::TimeLimit))]
#[case::ours_in_the_repeat(vec![(FAULTED, fails()), (FAULTED, is_cut_short(fails()))], Inconclusive(Doubt::TimeLimit))]
#[case::ours_with_nothing_left_to_wait_for(vec![(FAULTED, is_cut_short(passes())), (FAULTED, is_cut_short(passes())), (CONTROL, installs())], race(&[WIDGETS]))]
#[case::its_own_mostly_spent_by_us(vec![(FAULTED, gives_up("hold x; release x", 6000))], Inconclusive(Doubt::KeptWaiting { millis: 6000 }))]
#[case::its_own_in_a_request_that_we_held(vec![(FAULTED, fails().with(|run| { run.added_millis = 50; run.last_request().detail.is_abandoned = true }))], Inconclusive(Doubt::KeptWaiting { millis: 50 }))]
#[case::its_own_while_held(vec![(FAULTED, gives_up("hold x", 0))], Inconclusive(Doubt::StillHeld(texts(&["x"]))))]
#[case::its_own_through_no_doing_of_ours(vec![(FAULTED, gives_up("hold x; release x", 1000)), (FAULTED, gives_up("hold x; release x", 1000)), (CONTROL, installs())], race(&["x"]))]
#[case::stopped_as_hopeless(vec![(FAULTED, fails().with(|run| run.ending = Ending::Stopped)), (FAULTED, fails()), (CONTROL, installs())], race(&[WIDGETS]))]
fn a_time_limit_counts_unless_we_caused_it(#[case] runs: Expected, #[case] conclusion: Conclusion) {
    assert_eq!(judge(Confirm, delay(), after_a_control(runs)).conclusion, conclusion);
}

#[rstest]
#[case::the_likeliest(vec![(FAULTED, fails_under_delay_of(&["a", WIDGETS])), (only(&[WIDGETS]), fails()), (CONTROL, installs())], race(&[WIDGETS]), 1)]
#[case::another(vec![(FAULTED, fails_under_delay_of(&["a", "b"])), (only(&["a"]), waits_for(&["a"])), (FAULTED, fails_under_delay_of(&["a", "b"])), (CONTROL, installs()), (only(&["b"]), fails_under_delay_of(&["b"]))], race(&["b"]), 3)]
#[case::two_together(vec![(FAULTED, fails_under_delay_of(&["a", "b"])), (only(&["a"]), waits_for(&["a"])), (FAULTED, fails_under_delay_of(&["a", "b"])), (CONTROL, installs()), (only(&["b"]), waits_for(&["b"]))], race(&["a", "b"]), 2)]
#[case::not_one_that_fails_otherwise(vec![(FAULTED, fails_under_delay_of(&["a", "b"])), (only(&["a"]), fails_under_delay_of(&["a"]).exits(2)), (FAULTED, fails_under_delay_of(&["a", "b"])), (CONTROL, installs()), (only(&["b"]), fails_under_delay_of(&["b"]))], race(&["b"]), 3)]
fn a_race_is_narrowed(
    #[case] runs: Expected,
    #[case] conclusion: Conclusion,
    #[case] shown: usize,
) {
    let judgement = judge(Confirm, delay(), after_a_control(runs));
    assert_eq!((judgement.conclusion, judgement.attempt), (conclusion, Some(shown)));
}

#[rstest]
#[case::an_unknown_kind_stops_all_writes("b get /apis 200")]
#[case::in_order(
    "b create namespaces/n 201; b create widgets.x.io/v 404; b create widgets.x.io/w 404"
)]
#[case::out_of_order(
    "b create namespaces/n 201; b create widgets.x.io/w 404; b create widgets.x.io/v 404"
)]
fn the_object_at_fault_is_the_same_each_time(#[case] requests: &str) {
    let crd = format!("a create customresourcedefinitions/{WIDGETS} 201");
    let control = run(&format!(
        "{crd}; b create namespaces/n 201; b create {WIDGETS}/w 201; b create {WIDGETS}/v 201"
    ));
    let faulted = run(&format!("{crd}; hold a; hold {WIDGETS}; {requests}")).exits(1);
    let failure_point =
        judge(Once, delay(), vec![(CONTROL, control), (FAULTED, faulted)]).failure_point.unwrap();
    assert_eq!(failure_point.object().unwrap().to_string(), "widgets.x.io/v");
    assert_eq!(failure_point.suspects, [WIDGETS, "a"]);
}

#[test]
fn a_failure_that_another_delay_has_shown_needs_no_repeat() {
    let symptom = crate::symptom(&delay(), &installs(), &fails()).unwrap();
    let runs = vec![(FAULTED, fails_under_delay_of(&["a", WIDGETS])), (CONTROL, installs())];
    let judgement = judge_after(&[symptom], Confirm, delay(), after_a_control(runs));
    assert_eq!(judgement.conclusion, race(&[WIDGETS]));
    assert_eq!(crate::symptom(&delay(), &installs(), &fails_under_delay_of(&["a"])), None);
}

#[rstest]
#[case::a_random_value(vec![(FAULTED, passes().leaves("c a {k: qrst}")), (CONTROL, installs().leaves("c a {k: wxyz}"))], Survives)]
#[case::a_value_of_each_cluster(vec![(FAULTED, passes().leaves("c a {k: qrst}").on_cluster("2")), (CONTROL, installs().leaves("c a {k: abcd}")), (FRESH, installs().leaves("c a {k: wxyz}").on_cluster("3"))], Survives)]
#[case::an_empty_value(vec![(FAULTED, passes().leaves("c a {k: ''}")), (CONTROL, installs().leaves("c a {k: wxyz}")), (FAULTED, passes().leaves("c a {k: ''}"))], race(&[WIDGETS]))]
#[case::a_lost_object(vec![(FAULTED, passes()), (CONTROL, installs().leaves("c a {k: abcd}")), (FAULTED, passes())], race(&[WIDGETS]))]
#[case::two_unlike_differences(vec![(FAULTED, passes()), (CONTROL, installs().leaves("c a {k: abcd}")), (FAULTED, passes().leaves("c a {}"))], Inconclusive(Doubt::FailedDifferently))]
fn a_difference_is_held_against_a_second_control(
    #[case] mut runs: Expected,
    #[case] conclusion: Conclusion,
) {
    runs.insert(0, (CONTROL, installs().leaves("c a {k: abcd}")));
    assert_eq!(judge(Confirm, delay(), runs).conclusion, conclusion);
}

fn changes_something() -> Record {
    let change = Difference { object: ObjectRef::new("c", "", "a"), mismatch: Mismatch::Missing };
    Record { changes: vec![change], ..passes() }.with(|run| run.summary.passed = false)
}

#[rstest]
#[case::twice_passes(Expect::Unchanged, vec![(FAULTED, passes().leaves("c other {}"))], Survives)]
#[case::twice_fails(Expect::Unchanged, vec![(FAULTED, fails()), (FAULTED, fails()), (CONTROL, installs())], Exposed(Cause::SecondRunFails))]
#[case::twice_changes(Expect::Unchanged, vec![(FAULTED, changes_something()), (FAULTED, changes_something()), (CONTROL, installs())], Exposed(Cause::SecondRunChanges))]
#[case::upgrade_leaves_a_hook(Expect::FreshInstall, vec![(FAULTED, passes().leaves("jobs old {hook: true}"))], Survives)]
#[case::upgrade_fails(Expect::FreshInstall, vec![(FAULTED, fails()), (FAULTED, fails()), (CONTROL, installs())], Exposed(Cause::UpgradeFails))]
#[case::upgrade_leaves_more(Expect::FreshInstall, vec![(FAULTED, passes().leaves("c old {}")), (CONTROL, installs()), (FAULTED, passes().leaves("c old {}"))], Exposed(Cause::UpgradeDiffers))]
#[case::old_version_fails(Expect::FreshInstall, vec![(FAULTED, fails().with(|run| run.failed_early = Some(Preparation::Before)))], NotRun(Obstacle::OldVersionFailed))]
#[case::no_delay(Expect::Passes, vec![(FAULTED, fails()), (FAULTED, fails()), (CONTROL, installs())], Exposed(Cause::Unhandled))]
fn each_expectation_has_its_causes(
    #[case] expect: Expect,
    #[case] runs: Expected,
    #[case] conclusion: Conclusion,
) {
    let variant = Criteria { expect, ..plain() };
    assert_eq!(judge(Confirm, variant, after_a_control(runs)).conclusion, conclusion);
}

/// It fails after `client` has had these answers to one download.
fn downloads(client: &str, answers: &[Answer]) -> Record {
    let request = |answer: &Answer| RegistryRequest {
        host: "registry.example.io".into(),
        method: "GET".into(),
        path: "/v2/app/blobs/1".into(),
        answer: *answer,
        client: client.into(),
    };
    let entries = answers.iter().map(|answer| Entry::at(0, request(answer)));
    run("hold registry").exits(1).with(|run| run.journal.extend(entries))
}

#[rstest]
#[case::helm("Helm", &[Answer::Reset], false, true)]
#[case::a_fault_that_the_user_named("Helm", &[Answer::Reset], true, false)]
#[case::a_failure_after_a_retry("Helm", &[Answer::Status(503), Answer::Status(200)], false, false)]
#[case::another_client("curl", &[Answer::Reset], false, false)]
fn a_tool_s_own_weakness_is_told_apart(
    #[case] client: &str,
    #[case] answers: &[Answer],
    #[case] is_named: bool,
    #[case] is_weakness: bool,
) {
    let mut runs = vec![(CONTROL, installs()), (FAULTED, downloads(client, answers))];
    let mut cause = Cause::ToolWeakness(TOOLS.weakness_of("helm").unwrap());
    if !is_weakness {
        runs.extend([(FAULTED, downloads(client, answers)), (CONTROL, installs())]);
        cause = Cause::Unhandled;
    }
    assert_eq!(judge(Confirm, Criteria { is_named, ..plain() }, runs).conclusion, Exposed(cause));
}
