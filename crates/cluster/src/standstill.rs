//! Reads from a cluster what keeps its workloads from getting on.

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};
use shakedown_model::journal::written::pod_of;
use shakedown_model::standstill::{Blocker, Standstill};

use crate::simulation::object::{
    core_path, has_ended, is_going, is_ready, list, meta, text, workload_of,
};
use crate::{Api, items};

const OWNERS: [(&str, &str); 4] =
    [("apps", "deployments"), ("apps", "statefulsets"), ("apps", "daemonsets"), ("batch", "jobs")];
const CLAIMS: &str = "persistentvolumeclaims";

/// The cluster as it is now.
pub async fn read(api: &Api) -> Result<Standstill> {
    // A server that cannot list a resource has none of it to tell of.
    let all = async |group: &str, resource: &str| {
        list(api, &format!("{}/{resource}", Api::root(group, "v1"))).await.unwrap_or_default()
    };
    let owners = futures::future::join_all(OWNERS.map(|(group, resource)| all(group, resource)));
    let (owners, mut pods, claims) = tokio::join!(owners, all("", "pods"), all("", CLAIMS));
    pods.retain(|pod| !is_going(pod) && !has_ended(pod));

    let mut found = Standstill::default();
    for ((group, resource), objects) in OWNERS.into_iter().zip(owners) {
        for object in objects.iter().filter(|it| !is_going(it) && is_unfinished(resource, it)) {
            let namespace = meta(object, "namespace");
            let place = format!("{resource}/{namespace}/{}", meta(object, "name"));
            let mut own = pods.iter().filter(|it| workload_of(it) == place);
            let words = match own.find_map(why_pending) {
                Some(words) => Some(words),
                None => refusal(api, namespace, &pod_for(object)).await?,
            };
            found.is_moving |= words.is_none();
            found
                .blockers
                .extend(words.map(|it| blocker(&format!("{resource}.{group}"), object, it)));
        }
    }
    for pod in pods.iter().filter(|it| workload_of(it).starts_with("pods/") && !is_ready(it)) {
        match why_pending(pod) {
            Some(words) => found.blockers.push(blocker("pods", pod, words)),
            None => found.is_moving = true,
        }
    }
    for claim in claims.iter().filter(|it| it["status"]["phase"] == "Pending" && !is_going(it)) {
        found
            .blockers
            .extend(why_unbound(api, claim, &pods).await?.map(|it| blocker(CLAIMS, claim, it)));
    }
    Ok(found)
}

/// A Pod like those of `workload`, with its name.
pub fn pod_for(workload: &Value) -> Value {
    let template = pod_of(workload);
    let mut spec = template["spec"].clone();
    let claims = items(&workload["spec"]["volumeClaimTemplates"]).map(|it| meta(it, "name"));
    let others = items(&template["spec"]["volumes"])
        .filter(|volume| claims.clone().all(|name| volume["name"] != name));
    spec["volumes"] = others.cloned().chain(claims.clone().map(|it| json!({"name": it}))).collect();
    let [labels, annotations] = ["labels", "annotations"].map(|key| &template["metadata"][key]);
    let name = meta(workload, "name");
    json!({"metadata": {"name": name, "labels": labels, "annotations": annotations}, "spec": spec})
}

/// The server's words, if it would turn `pod` away.
pub async fn refusal(api: &Api, namespace: &str, pod: &Value) -> Result<Option<String>> {
    let path = format!("{}?dryRun=All", core_path("pods", namespace, ""));
    let (status, answer) = api.send(Method::POST, &path, Some(pod)).await?;
    let is_refused = matches!(status.as_u16(), 400 | 403 | 422 | 500);
    Ok(is_refused.then(|| text(&answer["message"]).into()))
}

fn blocker(resource: &str, object: &Value, words: String) -> Blocker {
    let [namespace, name] = ["namespace", "name"].map(|key| meta(object, key).into());
    Blocker { resource: resource.into(), namespace, name, words }
}

fn is_unfinished(resource: &str, object: &Value) -> bool {
    let (spec, status) = (&object["spec"], &object["status"]);
    if resource == "jobs" {
        let has_ended =
            ["Complete", "Failed"].iter().any(|it| Api::condition(object, it) == Some(true));
        return !has_ended && spec["suspend"] != true;
    }
    let count = |keys: &[&str]| keys.iter().find_map(|it| status[it].as_u64()).unwrap_or_default();
    let wanted = spec["replicas"].as_u64().unwrap_or(count(&["desiredNumberScheduled"]));
    let updates_itself = spec["updateStrategy"]["type"] != "OnDelete"
        && spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64() <= Some(0);
    let is_behind = count(&["availableReplicas", "numberAvailable", "readyReplicas"]) < wanted
        || count(&["replicas"]) > wanted
        || updates_itself && count(&["updatedReplicas", "updatedNumberScheduled"]) < wanted;
    is_behind && spec["paused"] != true
}

fn why_pending(pod: &Value) -> Option<String> {
    let status = &pod["status"];
    let unplaced = items(&status["conditions"]).filter(|it| it["reason"] == "Unschedulable");
    let containers =
        items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    let mut reasons = unplaced.chain(containers.map(|it| &it["state"]["waiting"]));
    let words = reasons.find_map(|it| it["message"].as_str())?;
    // What follows tells only that no other Pod could be evicted for it.
    Some(words.split(" preemption: ").next()?.trim_end_matches(',').into())
}

async fn why_unbound(api: &Api, claim: &Value, pods: &[Value]) -> Result<Option<String>> {
    let name = text(&claim["spec"]["storageClassName"]);
    if name.is_empty() {
        return Ok(Some("the claim has no class, and no volume suits it".into()));
    }
    let Some(class) = api.get(&format!("/apis/storage.k8s.io/v1/storageclasses/{name}")).await?
    else {
        return Ok(Some(format!("storageclass \"{name}\" not found")));
    };
    let uses_it = |pod: &Value| {
        let mut volumes = items(&pod["spec"]["volumes"]);
        meta(pod, "namespace") == meta(claim, "namespace")
            && volumes.any(|it| it["persistentVolumeClaim"]["claimName"] == meta(claim, "name"))
    };
    let is_unused =
        class["volumeBindingMode"] == "WaitForFirstConsumer" && !pods.iter().any(uses_it);
    Ok(is_unused.then(|| "waiting for first consumer to be created before binding".into()))
}
