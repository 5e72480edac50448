//! Gives a new cluster what every cluster has: nodes, a default StorageClass and DNS.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::nodes::{self, NodeSpec};
use super::object::{core_path, list};
use super::state::{Simulation, SimulationSpec};
use super::volumes::{CLASSES, DRIVER};
use crate::{Api, items, until};

/// kind and minikube call theirs so, and installers that were written for those name it.
const DEFAULT_CLASS: &str = "standard";
const DNS: &str = "/apis/apps/v1/namespaces/kube-system/deployments/coredns";
/// Far from the addresses that a run hands out.
const FIRST_DNS_ADDRESS: usize = 60_000;

#[derive(Deserialize)]
struct Document {
    path: String,
    object: Value,
}

pub async fn furnish(api: &Api, spec: &NodeSpec) -> Result<()> {
    for number in 1..=spec.count.map_or(1, |it| it.get().into()) {
        api.create(nodes::PATH, &spec.node(number, &spec.labels(number))).await?;
    }
    let is_default = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let class = json!({
        "metadata": {"name": DEFAULT_CLASS, "annotations": is_default},
        "provisioner": DRIVER,
        "volumeBindingMode": "WaitForFirstConsumer",
    });
    api.create(CLASSES, &class).await?;
    for Document { path, object } in
        shakedown_model::yaml::read::<Vec<_>>(include_str!("dns.yaml"))?
    {
        api.create(&path, &object).await?;
    }
    Ok(())
}

/// Returns once DNS is Ready, which shows that the controllers and the scheduler are at work.
pub async fn start_dns<F: Future<Output = Result<()>>>(
    api: &Api,
    spec: SimulationSpec,
    limit: Duration,
    ensure_running: impl Fn() -> F,
) -> Result<()> {
    let kubelet = Simulation::new(api, spec);
    kubelet.memory.lock().first_address = FIRST_DNS_ADDRESS;
    until("CoreDNS", limit, || async {
        ensure_running().await?;
        for pod in list(api, &core_path("pods", "kube-system", "")).await? {
            kubelet.tend("Pod", &pod).await?;
        }
        let is_ready = api.get(DNS).await?.is_some_and(|it| it["status"]["availableReplicas"] == 1);
        let path = "/api/v1/namespaces/kube-system/endpoints/kube-dns";
        let endpoints = api.get(path).await?.unwrap_or_default();
        Ok(is_ready && items(&endpoints["subsets"][0]["addresses"]).len() > 0)
    })
    .await
}
