//! Reads from a cluster what blocks its workloads.

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};
use shakedown_model::journal::written::pod_of;
use shakedown_model::standstill::{Blocker, Standstill};

use crate::fetch::{self, STORAGE_CLASSES, core_path};
use crate::views::{
    CLAIMS, Claim, Metadata, Pod, StatefulSet, Status, StorageClass, Workload, condition, view,
};
use crate::{Api, items};

const OWNERS: [(&str, &str); 4] =
    [("apps", "deployments"), ("apps", "statefulsets"), ("apps", "daemonsets"), ("batch", "jobs")];

/// Finds the workloads and claims that are blocked now.
pub async fn read(api: &Api) -> Result<Standstill> {
    // A resource that the server cannot list has nothing to report.
    let all = async |group: &str, resource: &str| -> Vec<Value> {
        fetch::list(api, &format!("{}/{resource}", Api::root(group, "v1")))
            .await
            .unwrap_or_default()
    };
    let owners = futures::future::join_all(OWNERS.map(|(group, resource)| all(group, resource)));
    let (owners, pods, claims) = tokio::join!(owners, all("", "pods"), all("", CLAIMS));
    let mut pods: Vec<Pod> = pods.iter().map(view).collect();
    pods.retain(|pod| !pod.metadata.is_terminating() && !pod.has_ended());

    let mut found = Standstill::default();
    for ((group, resource), objects) in OWNERS.into_iter().zip(owners) {
        for object in &objects {
            let workload @ Workload { metadata, .. } = &view(object);
            if metadata.is_terminating() || !is_unfinished(resource, workload) {
                continue;
            }
            let mut own = pods.iter().filter(|pod| pod.workload() == metadata.key(resource));
            let message = match own.find_map(why_pending) {
                Some(message) => Some(message),
                None => refusal(api, &metadata.namespace, &pod_for(object)).await?,
            };
            let resource = format!("{resource}.{group}");
            match message {
                Some(message) => found.blockers.push(blocker(&resource, metadata, message)),
                None => found.is_moving = true,
            }
        }
    }
    for pod in pods.iter().filter(|pod| pod.is_bare() && !pod.is_ready()) {
        match why_pending(pod) {
            Some(message) => found.blockers.push(blocker("pods", &pod.metadata, message)),
            None => found.is_moving = true,
        }
    }
    for claim in &claims {
        let claim = view(claim);
        if let Some(message) = why_unbound(api, &claim, &pods).await? {
            found.blockers.push(blocker(CLAIMS, &claim.metadata, message));
        }
    }
    Ok(found)
}

/// A Pod like those of `workload`, with the workload's name. It is sent to the server, so it keeps every field.
pub fn pod_for(workload: &Value) -> Value {
    let template = pod_of(workload);
    let mut spec = template["spec"].clone();
    let claims = view::<StatefulSet>(workload).spec.volume_claim_templates;
    let claims = claims.iter().map(|claim| claim.metadata.name.as_str());
    let others = items(&template["spec"]["volumes"])
        .filter(|volume| claims.clone().all(|name| volume["name"] != name));
    spec["volumes"] =
        others.cloned().chain(claims.clone().map(|name| json!({"name": name}))).collect();
    let [labels, annotations] = ["labels", "annotations"].map(|key| &template["metadata"][key]);
    json!({"metadata": {"name": Metadata::of(workload).name, "labels": labels, "annotations": annotations}, "spec": spec})
}

/// The server's message, if it would reject `pod`.
pub async fn refusal(api: &Api, namespace: &str, pod: &Value) -> Result<Option<String>> {
    let path = format!("{}?dryRun=All", core_path("pods", namespace, ""));
    let (status, response) = api.send(Method::POST, &path, Some(pod)).await?;
    let is_rejected = matches!(status.as_u16(), 400 | 403 | 422 | 500);
    Ok(is_rejected.then(|| view::<Status>(&response).message))
}

fn blocker(resource: &str, object: &Metadata, message: String) -> Blocker {
    let Metadata { namespace, name, .. } = object.clone();
    Blocker { resource: resource.into(), namespace, name, message }
}

fn is_unfinished(resource: &str, workload @ Workload { spec, status, .. }: &Workload) -> bool {
    if resource == "jobs" {
        let is_true = |name| condition(&status.conditions, name) == Some(true);
        return !is_true("Complete") && !is_true("Failed") && !spec.suspend;
    }
    let desired = workload.desired_replicas();
    let is_behind = status.available_replicas.or(status.ready_replicas).unwrap_or_default()
        < desired
        || status.replicas > desired
        || workload.updates_all_pods() && status.updated_replicas.unwrap_or_default() < desired;
    is_behind && !spec.paused
}

fn why_pending(pod @ Pod { status, .. }: &Pod) -> Option<String> {
    if pod.is_running()
        && !pod.is_ready()
        && let Some(message) = crate::simulation::unknown_port(pod)
    {
        return Some(message);
    }
    let unschedulable = status.conditions.iter().filter(|found| found.reason == "Unschedulable");
    let containers = status.init_container_statuses.iter().chain(&status.container_statuses);
    let waiting = containers.map(|container| &container.state.waiting.message);
    let message = unschedulable.map(|found| &found.message).chain(waiting).flatten().next()?;
    // The rest only says that no other Pod could be evicted.
    Some(message.split(" preemption: ").next()?.trim_end_matches(',').into())
}

async fn why_unbound(api: &Api, claim: &Claim, pods: &[Pod]) -> Result<Option<String>> {
    if claim.status.phase != "Pending" || claim.metadata.is_terminating() {
        return Ok(None);
    }
    let name = &claim.spec.storage_class_name;
    if name.is_empty() {
        return Ok(Some("the claim has no class, and no volume suits it".into()));
    }
    let Some(class) = fetch::get::<StorageClass>(api, &format!("{STORAGE_CLASSES}/{name}")).await?
    else {
        return Ok(Some(format!("storageclass \"{name}\" not found")));
    };
    let neighbours = pods.iter().filter(|pod| pod.metadata.namespace == claim.metadata.namespace);
    let is_used = neighbours.flat_map(Pod::claim_names).any(|name| name == claim.metadata.name);
    let is_waiting = class.volume_binding_mode == "WaitForFirstConsumer" && !is_used;
    Ok(is_waiting.then(|| "waiting for first consumer to be created before binding".into()))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::views::parse;

    #[rstest]
    #[case(
        "deployments",
        "{spec: {replicas: 1}, status: {availableReplicas: 1, updatedReplicas: 1}}",
        false
    )]
    #[case("deployments", "{spec: {replicas: 1}, status: {availableReplicas: 1}}", true)]
    #[case("deployments", "{spec: {replicas: 0}, status: {replicas: 1}}", true)]
    #[case("deployments", "spec: {replicas: 1, paused: true}", false)]
    #[case(
        "statefulsets",
        "{spec: {replicas: 1, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {readyReplicas: 1}}",
        false
    )]
    #[case(
        "daemonsets",
        "status: {desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1}",
        false
    )]
    #[case(
        "daemonsets",
        "status: {desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 1}",
        true
    )]
    #[case("jobs", "{}", true)]
    #[case("jobs", "status: {conditions: [{type: Failed, status: 'True'}]}", false)]
    fn finds_an_unfinished_workload(
        #[case] resource: &str,
        #[case] workload: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(is_unfinished(resource, &parse(workload)), expected);
    }

    #[rstest]
    #[case(
        "conditions: [{reason: Unschedulable, message: 'no room, preemption: none'}]",
        Some("no room")
    )]
    #[case(
        "containerStatuses: [{state: {running: {}}}, {state: {waiting: {message: why}}}]",
        Some("why")
    )]
    #[case("conditions: [{reason: ContainersNotReady, message: unready}]", None)]
    fn explains_a_pending_pod(#[case] status: &str, #[case] expected: Option<&str>) {
        assert_eq!(why_pending(&parse(&format!("status: {{{status}}}"))).as_deref(), expected);
    }
}
