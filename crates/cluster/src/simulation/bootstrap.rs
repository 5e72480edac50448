//! Gives a new cluster what every cluster has: nodes, a default StorageClass and DNS.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::cloud::NODES;
use super::decide::nodes::NodeSpec;
use super::decide::storage::DRIVER;
use super::runtime::Simulation;
use crate::fetch::{self, STORAGE_CLASSES};
use crate::views::{Workload, views};
use crate::{Api, until};

/// The name in kind and minikube, which installers that were written for those rely on.
const DEFAULT_CLASS: &str = "standard";
const DNS: &str = "/apis/apps/v1/namespaces/kube-system/deployments/coredns";
/// Far from the addresses that a run assigns.
const FIRST_DNS_ADDRESS: usize = 60_000;

views! {
    struct Endpoints { subsets: Vec<Subset> }
    struct Subset { addresses: Vec<Value> }
}

#[derive(Deserialize)]
struct Document {
    path: String,
    object: Value,
}

pub async fn create_defaults(api: &Api, spec: &NodeSpec) -> Result<()> {
    for number in 1..=spec.count.map_or(1, |count| count.get().into()) {
        api.create(NODES, &spec.node(number, &spec.labels(number))).await?;
    }
    let is_default = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let class = json!({
        "metadata": {"name": DEFAULT_CLASS, "annotations": is_default},
        "provisioner": DRIVER,
        "volumeBindingMode": "WaitForFirstConsumer",
    });
    api.create(STORAGE_CLASSES, &class).await?;
    for Document { path, object } in
        shakedown_model::yaml::read::<Vec<_>>(include_str!("dns.yaml"))?
    {
        api.create(&path, &object).await?;
    }
    Ok(())
}

/// Returns once DNS is Ready, which shows that the controllers and the scheduler are running.
pub async fn start_dns<F: Future<Output = Result<()>>>(
    api: &Api,
    nodes: NodeSpec,
    timeout: Duration,
    ensure_running: impl Fn() -> F,
) -> Result<()> {
    let simulation = Simulation::new(api, nodes, FIRST_DNS_ADDRESS);
    until("CoreDNS", timeout, || async {
        ensure_running().await?;
        for pod in fetch::pods(api, "kube-system").await? {
            simulation.reconcile_pod(&pod).await?;
        }
        let dns: Workload = fetch::get(api, DNS).await?.unwrap_or_default();
        let is_ready = dns.status.available_replicas == Some(1);
        let path = "/api/v1/namespaces/kube-system/endpoints/kube-dns";
        let Endpoints { subsets } = fetch::get(api, path).await?.unwrap_or_default();
        Ok(is_ready && subsets.iter().any(|subset| !subset.addresses.is_empty()))
    })
    .await
}
