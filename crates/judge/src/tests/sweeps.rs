//! The points of a sweep, and what they add up to.

use rstest::rstest;
use shakedown_model::sweep::{Harm, Point, Swept};

use super::runs::run;
use super::*;
use crate::Conclusion::{Exposed, Inconclusive, NotRun, Survives};
use crate::tools::TOOLS;
use crate::{Cause, Conclusion, Doubt, Ending, Obstacle, Untouched, sum_up};

fn swept_point() -> Criteria {
    Criteria { expect: Expect::Recovers, ..plain() }
}

const WHOLE: &str = "c a {}";

fn control() -> Record {
    run("a create c/a 201").leaves(WHOLE)
}

/// It exits 0 after a failed request.
fn goes_on(objects: &str) -> Record {
    run("hold request; a create c/a 500").leaves(objects)
}

/// It fails at a failed request, and its second run exits 0.
fn runs_again(objects: &str) -> Record {
    Record { failed_at_first: true, ..goes_on(objects) }
}

fn is_wedged() -> Record {
    runs_again("").exits(1)
}

/// The runs in which `faulted` comes twice, and no control has anything against it.
fn confirmed(faulted: impl Fn() -> Record) -> Expected {
    vec![(FAULTED, faulted()), (CONTROL, control()), (FAULTED, faulted())]
}

fn with_twice(twice: Record, mut runs: Expected) -> Expected {
    runs.insert(1, (TWICE, twice));
    runs
}

fn in_the_way() -> Conclusion {
    Exposed(Cause::Known(TOOLS.known_harm(Harm::Wedged, "AlreadyExists").unwrap()))
}

#[rstest]
#[case::never_comes(vec![(FAULTED, control())], Conclusion::Untouched(Untouched::NeverFired), None)]
#[case::fails_with_no_fault(vec![(FAULTED, control().exits(1))], Inconclusive(Doubt::FailedWithoutFault), None)]
#[case::meets_our_time_limit(vec![(FAULTED, is_wedged().with(|run| run.ending = Ending::TimeLimit))], Inconclusive(Doubt::TimeLimit), None)]
#[case::lacks_a_host(vec![(FAULTED, is_wedged().with(|run| run.missing_inputs.seen = ["a host".into()].into()))], Inconclusive(Doubt::NoResult("a host".into())), None)]
#[case::no_harm(vec![(FAULTED, goes_on(WHOLE))], Survives, Some(Harm::None))]
#[case::recovers(vec![(FAULTED, runs_again(WHOLE))], Survives, Some(Harm::Recovers))]
#[case::silently_undone(confirmed(|| goes_on("")), Exposed(Cause::SilentlyUndone), Some(Harm::Silent))]
#[case::silent_extra(confirmed(|| goes_on("c a {}; c b {}")), Exposed(Cause::SilentExtra), Some(Harm::Silent))]
#[case::unfinished(confirmed(|| runs_again("")), Exposed(Cause::Unfinished), Some(Harm::Wedged))]
#[case::left_over(confirmed(|| runs_again("c a {}; c b {}")), Exposed(Cause::LeftOver), Some(Harm::Wedged))]
#[case::wedged(
    with_twice(control(), confirmed(is_wedged)),
    Exposed(Cause::Wedged),
    Some(Harm::Wedged)
)]
#[case::a_known_harm(with_twice(control(), confirmed(|| is_wedged().prints("AlreadyExists"))), in_the_way(), Some(Harm::Wedged))]
#[case::runs_only_once(with_twice(control().exits(1), confirmed(is_wedged)), Exposed(Cause::RunsOnlyOnce), Some(Harm::Wedged))]
#[case::not_repeated(vec![(FAULTED, goes_on("")), (CONTROL, control()), (FAULTED, goes_on(WHOLE))], Inconclusive(Doubt::FailedDifferently), None)]
#[case::a_control_fails(vec![(FAULTED, goes_on("")), (CONTROL, control().exits(1))], Inconclusive(Doubt::ControlFailed(" (exit 1)".into())), None)]
fn a_point(#[case] mut runs: Expected, #[case] conclusion: Conclusion, #[case] harm: Option<Harm>) {
    runs.insert(0, (CONTROL, control()));
    let judgement = judge(Policy::Confirm, swept_point(), runs);
    assert_eq!((judgement.conclusion, judgement.harm), (conclusion, harm));
}

#[test]
fn a_cause_is_confirmed_at_one_point_for_all() {
    let strict = || Criteria { first_try: true, ..swept_point() };
    let mut runs = confirmed(|| runs_again(WHOLE));
    runs.insert(0, (CONTROL, control()));
    let first = judge(Policy::Confirm, strict(), runs);
    let runs = vec![(CONTROL, control()), (FAULTED, runs_again(WHOLE))];
    let second = judge_after(&[first.symptom.unwrap()], Policy::Confirm, strict(), runs);
    assert_eq!(first.conclusion, Exposed(Cause::NeedsSecondRun));
    assert_eq!(second.conclusion, first.conclusion);
}

fn point(harm: Option<Harm>, doubt: Option<&str>, cause: Option<&str>) -> Point {
    Point { harm, doubt: doubt.map(Into::into), cause: cause.map(Into::into), ..Point::default() }
}

#[rstest]
#[case::a_cause_outweighs_doubt(Swept::new(vec![point(None, Some("d"), None), point(Some(Harm::Silent), None, Some("c"))], 2, 0), false, None)]
#[case::doubt_outweighs_a_pass(Swept::new(vec![point(None, Some("d"), None), point(Some(Harm::None), None, None)], 2, 0), false, Some(Inconclusive(Doubt::AtPoint("".into(), "d".into()))))]
#[case::a_pass(Swept::new(vec![point(Some(Harm::None), None, None)], 2, 1), false, None)]
#[case::interrupted(Swept::new(vec![], 2, 2), true, Some(NotRun(Obstacle::Interrupted)))]
#[case::out_of_time(Swept::new(vec![], 2, 2), false, Some(NotRun(Obstacle::OverBudget)))]
#[case::never_came(Swept::new(vec![point(None, None, None)], 1, 0), false, Some(Conclusion::Untouched(Untouched::PointsNeverCame)))]
#[case::in_other_shards(Swept::new(vec![], 2, 0), false, Some(Conclusion::Untouched(Untouched::NoPointChosen)))]
#[case::none(Swept::default(), false, Some(Conclusion::Untouched(Untouched::DoesNotApply("sends no request for this fault, which applies only if the command writes".into()))))]
fn points_add_up(
    #[case] swept: Swept,
    #[case] is_interrupted: bool,
    #[case] conclusion: Option<Conclusion>,
) {
    assert_eq!(sum_up(&swept, "writes", is_interrupted), conclusion);
}
