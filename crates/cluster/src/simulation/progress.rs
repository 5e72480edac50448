//! Checks whether the controllers and the simulation have caught up with one object, and reconciles it on the way.

use anyhow::Result;
use serde_json::Value;
use shakedown_model::journal::WORKLOADS;

use super::decide::progress::{self as decide, Object};
use super::decide::{Progress, Reconciled};
use super::runtime::Simulation;
use crate::Api;
use crate::fetch::{self, core_path};
use crate::standstill::{pod_for, refusal};
use crate::views::{CLAIMS, Data, SECRETS, condition, view};

/// `target` is `RESOURCE/NAMESPACE/NAME`, and `path` is its path on the server.
pub async fn progress(simulation: &Simulation, target: &str, path: &str) -> Result<Progress> {
    let api = &simulation.api;
    let mut parts = target.split('/');
    let resource = parts.next().unwrap_or_default();
    let namespace = parts.next().unwrap_or_default();
    let raw = api.get(path).await?;
    if resource == "pods" || WORKLOADS.contains(&resource) {
        return of_workload(simulation, target, (resource, namespace), raw).await;
    }
    let Some(raw) = raw else { return Ok(Progress::Done) };
    let object: Object = view(&raw);
    Ok(match resource {
        _ if object.metadata.is_terminating() => decide::of_deletion(&object.metadata),
        "services" => {
            Progress::done_if(simulation.reconcile("Service", &raw).await? != Reconciled::Changed)
        }
        CLAIMS => match simulation.reconcile("PersistentVolumeClaim", &raw).await? {
            Reconciled::Waiting => Progress::Blocked,
            result => Progress::done_if(result == Reconciled::Steady),
        },
        "certificatesigningrequests" => decide::of_signing_request(&object),
        "resourcequotas" => Progress::done_if(object.status.hard == object.spec.hard),
        SECRETS => of_token(api, &view(&raw)).await?,
        "clusterroles" => of_aggregated_role(api, &object).await?,
        _ => {
            let of_bundles = simulation.trust.reconcile(path, &raw).await?;
            let is_available = condition(&object.status.conditions, "Available") == Some(true);
            match &object.spec.service {
                Some(service) if of_bundles != Progress::UnderWay && !is_available => {
                    let is_served =
                        fetch::is_served(api, &service.namespace, &service.name).await?;
                    if is_served { Progress::UnderWay } else { Progress::Blocked }
                }
                _ => of_bundles,
            }
        }
    })
}

async fn of_workload(
    simulation: &Simulation,
    target: &str,
    (resource, namespace): (&str, &str),
    raw: Option<Value>,
) -> Result<Progress> {
    let mut pods = fetch::pods(&simulation.api, namespace).await?;
    pods.retain(|pod| pod.workload() == target || pod.metadata.key("pods") == target);
    let mut results = Vec::new();
    for pod in &pods {
        results.push(simulation.reconcile_pod(pod).await?);
    }
    if let ("daemonsets", Some(set)) = (resource, &raw) {
        results.push(simulation.reconcile("DaemonSet", set).await?);
    }
    let workload = raw.as_ref().map(view);
    if let Some(progress) = decide::of_workload(resource, workload.as_ref(), pods, &results) {
        return Ok(progress);
    }
    let rejection = refusal(&simulation.api, namespace, &pod_for(&raw.unwrap_or_default())).await?;
    Ok(if rejection.is_some() { Progress::Blocked } else { Progress::UnderWay })
}

async fn of_token(api: &Api, Data { metadata, data, .. }: &Data) -> Result<Progress> {
    let account = metadata.annotations.get("kubernetes.io/service-account.name");
    let account = account.map_or("", String::as_str);
    if account.is_empty() || data.get("token").is_some_and(Option::is_some) {
        return Ok(Progress::Done);
    }
    let account = api.get(&core_path("serviceaccounts", &metadata.namespace, account)).await?;
    Ok(if account.is_some() { Progress::UnderWay } else { Progress::Blocked })
}

/// Never `Done`, since any later role may add to this one.
async fn of_aggregated_role(api: &Api, role: &Object) -> Result<Progress> {
    for selector in decide::aggregation_selectors(role) {
        let path =
            format!("/apis/rbac.authorization.k8s.io/v1/clusterroles?labelSelector={selector}");
        let parts: Vec<Object> = fetch::list(api, &path).await?;
        if parts.iter().flat_map(|part| &part.rules).any(|rule| !role.rules.contains(rule)) {
            return Ok(Progress::UnderWay);
        }
    }
    Ok(Progress::Blocked)
}
