//! Expected that end for want of a real container.

use rstest::rstest;

use super::runs::run;
use super::*;
use crate::{Cause, Conclusion, ContainerNeed, Pods, Untouched};

fn plain_pods() -> Pods {
    Pods { images: ["app:1".into()].into(), ..Pods::default() }
}

fn operator() -> Pods {
    Pods {
        has_operator: true,
        creators_of_awaited: ["deployments/a/op".into()].into(),
        ..plain_pods()
    }
}

fn fails(lines: &str, pods: Pods) -> Record {
    Record { pods: Some(pods), ..run(lines).exits(1) }
}

fn change(object: &str) -> Option<ContainerNeed> {
    Some(ContainerNeed::Change(object.into()))
}

#[rstest]
#[case::a_status(fails("a watch widgets.x.io/w 200", plain_pods()).waits(5000), change("widgets.x.io/w"))]
#[case::a_status_with_no_pod_to_write_it(fails("a watch widgets.x.io/w 200", Pods::default()).waits(5000), None)]
#[case::a_wait_that_ended_at_once(fails("a watch widgets.x.io/w 200", plain_pods()).waits(100), None)]
#[case::a_wait_that_we_drew_out(fails("a watch widgets.x.io/w 200", plain_pods()).waits(5000).with(|run| run.added_millis = 4900), None)]
#[case::an_error_after_a_wait(
    fails("a watch jobs/j 200; b create configmaps/c 422", operator()),
    None
)]
#[case::a_rollout(fails("a watch deployments/d 200", plain_pods()).waits(5000), None)]
#[case::a_rollout_that_an_operator_makes(fails("a watch deployments/d 200", operator()).waits(5000), change("deployments/d"))]
#[case::a_pod_that_cannot_start(fails("a watch deployments/d 200", Pods { is_one_waiting: true, ..operator() }).waits(5000), None)]
#[case::a_rollout_with_a_warning(fails("a watch deployments/d 200", operator()).waits(5000).with(|run| run.inventory.as_mut().unwrap().warnings = [("d".into(), "refused".into())].into()), None)]
#[case::a_poll_of_discovery(fails("a get /apis 200", operator()).waits(5000), Some(ContainerNeed::Kind))]
#[case::a_shell(fails("a create pods/p/exec 400", plain_pods()), Some(ContainerNeed::Access("exec".into(), "pods".into())))]
#[case::an_unknown_kind(
    fails("a get /openapi/v3 200; a get /openapi/v2 200", operator()),
    Some(ContainerNeed::Kind)
)]
#[case::an_unknown_kind_with_no_operator(
    fails("a get /openapi/v3 200; a get /openapi/v2 200", plain_pods()),
    None
)]
#[case::a_read_of_an_unknown_kind(
    fails("get get /apis 200", operator()),
    Some(ContainerNeed::Kind)
)]
#[case::a_secret(fails("a get secrets/s 404", operator()), Some(ContainerNeed::Object("secrets/s".into())))]
#[case::a_secret_that_no_pod_may_make(fails("a get secrets/s 404", Pods { creators_of_awaited: [].into(), ..operator() }), None)]
#[case::a_secret_that_a_job_may_make(fails("a get secrets/s 404", Pods { creators_of_awaited: ["jobs/a/certs".into()].into(), ..plain_pods() }), Some(ContainerNeed::Object("secrets/s".into())))]
#[case::a_secret_that_any_pod_may_make(fails("a get secrets/s 404", Pods { has_operator: false, ..operator() }), None)]
fn what_only_a_container_could_give(#[case] run: Record, #[case] need: Option<ContainerNeed>) {
    assert_eq!(ContainerNeed::of(&run), need);
}

fn ends_early(fault: &str) -> Record {
    fails(&format!("{fault} a create widgets.x.io/w 201; b watch widgets.x.io/w 200"), plain_pods())
        .waits(5000)
}

fn fails_sooner() -> Record {
    fails("hold widgets.x.io; a create widgets.x.io/w 404", plain_pods())
}

#[rstest]
#[case::as_far(delay(), vec![(FAULTED, ends_early("hold x; release x;"))], Conclusion::Survives)]
#[case::less_far(delay(), vec![(FAULTED, fails_sooner()), (FAULTED, fails_sooner()), (CONTROL, ends_early(""))], Conclusion::Exposed(Cause::Race { late: texts(&["widgets.x.io"]), is_minimal: true }))]
#[case::twice(Criteria { expect: Expect::Unchanged, ..plain() }, vec![], Conclusion::Untouched(Untouched::EndsEarly))]
fn what_comes_before_is_still_judged(
    #[case] variant: Criteria,
    #[case] mut runs: Expected,
    #[case] conclusion: Conclusion,
) {
    runs.insert(0, (CONTROL, ends_early("")));
    assert_eq!(judge(Policy::Confirm, variant, runs).conclusion, conclusion);
}
