//! Whether the controllers have caught up with an object.

use serde_json::Value;

use super::{Progress, Reconciled};
use crate::views::{Condition, Labels, Metadata, ObjectReference, Pod, Workload, condition, views};

views! {
    /// A CertificateSigningRequest, a ResourceQuota, an APIService or a ClusterRole.
    struct Object { metadata: Metadata, spec: Spec, status: Status, aggregation_rule: Aggregation, rules: Vec<Value> }
    struct Spec { signer_name: String, hard: Value, service: Option<ObjectReference> }
    struct Status { conditions: Vec<Condition>, certificate: Option<String>, hard: Value }
    struct Aggregation { cluster_role_selectors: Vec<LabelSelector> }
    struct LabelSelector { match_labels: Option<Labels>, match_expressions: Vec<Value> }
}

/// `results` come from reconciling the workload and its `pods`.
/// `None` means that the workload is incomplete, and is blocked if the server rejects its Pods.
pub fn of_workload(
    resource: &str,
    workload: Option<&Workload>,
    mut pods: Vec<Pod>,
    results: &[Reconciled],
) -> Option<Progress> {
    if results.contains(&Reconciled::Changed) || results.contains(&Reconciled::Expected) {
        return Some(Progress::UnderWay);
    }
    pods.retain(|pod| !pod.metadata.is_terminating());
    let Some(workload @ Workload { metadata, spec, status }) = workload else {
        return Some(Progress::done_if(pods.is_empty()));
    };
    let ready = pods.iter().filter(|pod| pod.is_ready()).count() as u64;
    let is_done = match resource {
        _ if metadata.is_terminating() => return Some(of_deletion(metadata)),
        "pods" => true,
        // Such a Job is done only once it has been deleted.
        "jobs" if spec.ttl_seconds_after_finished == Some(0) && !spec.suspend => false,
        // A Job's own status follows a second later, and only a request for the Job would notice.
        "jobs" => pods.iter().any(Pod::has_ended) || spec.suspend || !status.conditions.is_empty(),
        _ if status.observed_generation != metadata.generation
            || status.ready_replicas.or(status.number_ready).unwrap_or_default() != ready =>
        {
            return Some(Progress::UnderWay);
        }
        _ => {
            let is_gradual = spec.min_ready_seconds > 0 || !workload.updates_all_pods();
            let updated = status.updated_replicas.or(status.fully_labeled_replicas);
            let counts = [ready, updated.unwrap_or_default(), pods.len() as u64];
            spec.paused || (is_gradual && ready > 0) || counts == [workload.desired_replicas(); 3]
        }
    };
    if results.contains(&Reconciled::Waiting) {
        return Some(Progress::Blocked);
    }
    is_done.then_some(Progress::Done)
}

/// Only the finalizers of the server and the garbage collector are sure to be removed.
pub fn of_deletion(metadata: &Metadata) -> Progress {
    let built_in = ["customresourcecleanup.apiextensions.k8s.io", "foregroundDeletion", "orphan"];
    let will_finish = metadata.finalizers.iter().all(|name| built_in.contains(&name.as_str()));
    if will_finish { Progress::UnderWay } else { Progress::Blocked }
}

pub fn of_signing_request(Object { spec, status, .. }: &Object) -> Progress {
    let awaits_signer = condition(&status.conditions, "Approved") == Some(true)
        && condition(&status.conditions, "Failed").is_none()
        && spec.signer_name.starts_with("kubernetes.io/")
        && status.certificate.is_none();
    Progress::done_if(!awaits_signer)
}

/// The label selectors by which a ClusterRole aggregates others. Those with expressions are left out.
pub fn aggregation_selectors(role: &Object) -> Vec<String> {
    let selectors = role.aggregation_rule.cluster_role_selectors.iter();
    let plain = selectors.filter(|selector| selector.match_expressions.is_empty());
    let query = |labels: &Labels| {
        labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
    };
    plain.flat_map(|selector| &selector.match_labels).map(query).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Progress::{Blocked, Done, UnderWay};
    use super::Reconciled::{Changed, Expected, Steady, Waiting};
    use super::*;
    use crate::views::parse;

    const READY: &str = "[{status: {conditions: [{type: Ready, status: 'True'}]}}]";
    const ENDED: &str = "[{status: {phase: Succeeded}}]";
    const ROLLED_OUT: &str =
        "{spec: {replicas: 1}, status: {readyReplicas: 1, updatedReplicas: 1}}";

    #[rstest]
    #[case("deployments", ROLLED_OUT, READY, Steady, Some(Done))]
    #[case("deployments", ROLLED_OUT, READY, Changed, Some(UnderWay))]
    #[case("deployments", ROLLED_OUT, READY, Expected, Some(UnderWay))]
    #[case("deployments", ROLLED_OUT, READY, Waiting, Some(Blocked))]
    #[case::stale_status("deployments", ROLLED_OUT, "[]", Waiting, Some(UnderWay))]
    #[case::unobserved(
        "deployments",
        "{metadata: {generation: 2}, status: {observedGeneration: 1}}",
        "[]",
        Steady,
        Some(UnderWay)
    )]
    #[case::no_pods("deployments", "{spec: {replicas: 1}}", "[]", Steady, None)]
    #[case::paused("deployments", "{spec: {replicas: 1, paused: true}}", "[]", Steady, Some(Done))]
    #[case::deleted("deployments", "null", "[]", Steady, Some(Done))]
    #[case::deleted_with_pods("deployments", "null", READY, Steady, Some(UnderWay))]
    #[case::orphaning(
        "deployments",
        "metadata: {deletionTimestamp: t, finalizers: [orphan]}",
        "[]",
        Steady,
        Some(UnderWay)
    )]
    #[case::finalizer(
        "deployments",
        "metadata: {deletionTimestamp: t, finalizers: [a.io/b]}",
        "[]",
        Steady,
        Some(Blocked)
    )]
    #[case(
        "replicasets",
        "{spec: {replicas: 1}, status: {readyReplicas: 1, fullyLabeledReplicas: 1}}",
        READY,
        Steady,
        Some(Done)
    )]
    #[case(
        "daemonsets",
        "status: {desiredNumberScheduled: 1, numberReady: 1, updatedNumberScheduled: 1}",
        READY,
        Steady,
        Some(Done)
    )]
    #[case(
        "statefulsets",
        "{spec: {replicas: 1, updateStrategy: {type: OnDelete}}, status: {readyReplicas: 1}}",
        READY,
        Steady,
        Some(Done)
    )]
    #[case("jobs", "{}", "[]", Steady, None)]
    #[case("jobs", "{}", ENDED, Steady, Some(Done))]
    #[case("jobs", "spec: {ttlSecondsAfterFinished: 0}", ENDED, Steady, None)]
    #[case("jobs", "spec: {ttlSecondsAfterFinished: 0, suspend: true}", "[]", Steady, Some(Done))]
    fn follows_a_workload(
        #[case] resource: &str,
        #[case] workload: &str,
        #[case] pods: &str,
        #[case] result: Reconciled,
        #[case] expected: Option<Progress>,
    ) {
        let workload: Option<Workload> = parse(workload);
        assert_eq!(of_workload(resource, workload.as_ref(), parse(pods), &[result]), expected);
    }

    #[rstest]
    #[case("kubernetes.io/a", "{conditions: [{type: Approved, status: 'True'}]}", UnderWay)]
    #[case(
        "kubernetes.io/a",
        "{conditions: [{type: Approved, status: 'True'}], certificate: c}",
        Done
    )]
    #[case("example.com/a", "{conditions: [{type: Approved, status: 'True'}]}", Done)]
    #[case("kubernetes.io/a", "{}", Done)]
    fn follows_a_signing_request(
        #[case] signer: &str,
        #[case] status: &str,
        #[case] expected: Progress,
    ) {
        let request = parse(&format!("spec: {{signerName: {signer}}}\nstatus: {status}"));
        assert_eq!(of_signing_request(&request), expected);
    }

    #[test]
    fn aggregates_by_plain_selectors_only() {
        let role = parse(
            "aggregationRule:
              clusterRoleSelectors: [{matchLabels: {a: b, c: d}}, {matchLabels: {e: f}, matchExpressions: [{}]}, {}]",
        );
        assert_eq!(aggregation_selectors(&role), ["a=b,c=d"]);
    }
}
