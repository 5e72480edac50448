//! Acts as the kubelet of every node: it writes the status of Pods, and finishes their deletion.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use anyhow::Result;
use http::Method;
use parking_lot::Mutex;
use serde_json::json;

use super::cloud::{Cloud, write};
use super::decide::jobs::HeldJobs;
use super::decide::lifecycle::{self, State, completes};
use super::decide::nodes::Node;
use super::decide::startup::{self, Dependencies, Lookup, Refusal};
use super::decide::{Decision, Reconciled, placement, pod_status, probes};
use super::mutation;
use super::play::Players;
use super::rbac::Rbac;
use crate::Api;
use crate::fetch::{self, core_path, pod_path};
use crate::views::{CLAIMS, Pod};

/// A namespace and a name.
pub type ServiceName = (String, String);

/// A summary of a run's simulated Pods.
#[derive(Clone, Debug, Default)]
pub struct PodReport {
    /// The images of the Pods that have started.
    pub images: BTreeSet<String>,
    /// By workload, what a Pod that could not start is waiting for.
    pub waiting: BTreeMap<String, String>,
    /// The unusual labels and resources of the nodes that were added, by the workload that asked for them.
    pub unusual_nodes: BTreeMap<String, BTreeSet<String>>,
}

pub struct Kubelet {
    api: Api,
    cloud: Arc<Cloud>,
    rbac: Arc<Rbac>,
    players: Arc<Players>,
    report: Mutex<PodReport>,
    pub jobs: Mutex<HeldJobs>,
    /// The Services whose Pods are kept unready, by who asked for that.
    pub unready: Mutex<BTreeMap<String, Vec<ServiceName>>>,
}

impl Kubelet {
    pub fn new(api: Api, cloud: Arc<Cloud>, rbac: Arc<Rbac>, players: Arc<Players>) -> Self {
        Self {
            api,
            cloud,
            rbac,
            players,
            report: Mutex::default(),
            jobs: Mutex::default(),
            unready: Mutex::default(),
        }
    }

    pub fn report(&self) -> PodReport {
        let unusual_nodes = self.cloud.history.lock().unusual_nodes.clone();
        PodReport { unusual_nodes, ..self.report.lock().clone() }
    }

    /// Moves a Pod one step on. Each write names the version that was read, so a stale copy does no harm.
    pub async fn reconcile(&self, pod: &Pod) -> Result<Reconciled> {
        if pod.metadata.is_terminating() {
            return self.delete(pod).await;
        }
        if pod.has_ended() || !pod.spec.scheduling_gates.is_empty() {
            return Ok(Reconciled::Steady);
        }
        let Some(node) = &pod.spec.node_name else { return self.schedule(pod).await };
        let Some(host_ip) = self.cloud.node_address(node).await? else {
            return self.cloud.add_named_node(pod).await;
        };
        if !pod.is_running()
            && let Some(refusal) = self.refusal(pod, node).await?
        {
            self.report.lock().waiting.insert(pod.workload(), refusal.message.clone());
            return self.apply(pod, lifecycle::refused(pod, &refusal), &host_ip).await;
        }
        let played = self.players.play(pod, || self.cloud.pod_address(pod)).await?;
        if !pod.is_running() {
            self.start(pod, played.is_some()).await?;
        }
        let decision = lifecycle::next_state(pod, played, self.is_held(pod).await?);
        self.apply(pod, decision, &host_ip).await
    }

    async fn schedule(&self, pod: &Pod) -> Result<Reconciled> {
        let Some(message) = placement::scheduler_message(pod) else {
            return Ok(Reconciled::Expected);
        };
        let (result, is_unschedulable) = self.cloud.place(pod, message).await?;
        if is_unschedulable {
            self.report.lock().waiting.insert(pod.workload(), message.into());
        }
        Ok(result)
    }

    /// Most Pods start, so whatever could excuse a refusal is fetched only once there is one.
    async fn refusal(&self, pod: &Pod, node: &str) -> Result<Option<Refusal>> {
        let mut dependencies = self.dependencies(pod).await?;
        if startup::refusal(pod, &dependencies).is_none() && pod.spec.os.name != "windows" {
            return Ok(None);
        }
        for key in startup::missing_keys(pod, &dependencies) {
            if self.rbac.may_be_updated(key.object, pod, key.pod_may_add).await? {
                dependencies.objects.insert(key.object, Lookup::Assumed);
            }
        }
        let node: Option<Node> = fetch::get(&self.api, &format!("/api/v1/nodes/{node}")).await?;
        dependencies.node_labels = node.unwrap_or_default().metadata.labels;
        dependencies.may_be_mutated = mutation::is_simulated(&self.api).await?;
        Ok(startup::refusal(pod, &dependencies))
    }

    async fn dependencies<'a>(&self, pod: &'a Pod) -> Result<Dependencies<'a>> {
        let namespace = &pod.metadata.namespace;
        let mut dependencies = Dependencies::default();
        for key @ (resource, name) in startup::references(pod) {
            let lookup = match self.api.get(&core_path(resource, namespace, name)).await? {
                Some(object) => Lookup::Found(object),
                None if resource == CLAIMS => Lookup::Missing,
                None if self.rbac.others_may_create(resource, pod).await? => Lookup::Assumed,
                None => Lookup::Missing,
            };
            if let Lookup::Missing = dependencies.objects.entry(key).or_insert(lookup) {
                return Ok(dependencies);
            }
        }
        if pod.claim_names().next().is_some() {
            dependencies.pods = fetch::pods(&self.api, namespace).await?;
        }
        Ok(dependencies)
    }

    async fn start(&self, pod: &Pod, is_played: bool) -> Result<()> {
        if !is_played {
            self.rbac.on_start(pod, completes(pod)).await?;
            let images = pod.spec.all_containers().map(|container| container.image.clone());
            self.report.lock().images.extend(images);
        }
        self.report.lock().waiting.remove(&pod.workload());
        self.cloud.history.lock().last_started = Some(Instant::now());
        if completes(pod) {
            self.jobs.lock().on_start(pod, Instant::now());
        }
        Ok(())
    }

    async fn is_held(&self, pod: &Pod) -> Result<bool> {
        if completes(pod) {
            return Ok(self.jobs.lock().holds(pod, Instant::now()));
        }
        if probes::unknown_port(pod).is_some() && !mutation::is_simulated(&self.api).await? {
            return Ok(true);
        }
        let services: Vec<_> = self.unready.lock().values().flatten().cloned().collect();
        for (namespace, name) in &services {
            if *namespace == pod.metadata.namespace
                && fetch::service(&self.api, namespace, name).await?.selects(pod)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn apply(
        &self,
        pod: &Pod,
        next: Decision<State<'_>>,
        host_ip: &str,
    ) -> Result<Reconciled> {
        let state = match next {
            Decision::Write(state) => state,
            Decision::Skip(result) => return Ok(result),
        };
        if matches!(state, State::Ended(_)) {
            self.cloud.history.lock().last_freed = Some(Instant::now());
        }
        let pod_ip = self.cloud.pod_address(pod);
        let status = pod_status::status(pod, state, host_ip, &pod_ip, SystemTime::now());
        let patch = json!({"metadata": {"resourceVersion": pod.metadata.resource_version}, "status": status});
        write(&self.api, Method::PATCH, &format!("{}/status", pod_path(pod)), patch).await
    }

    async fn delete(&self, pod: &Pod) -> Result<Reconciled> {
        self.players.stop(pod);
        self.report.lock().waiting.remove(&pod.workload());
        if pod.metadata.deletion_grace_period_seconds == Some(0) {
            return Ok(Reconciled::Steady);
        }
        self.cloud.history.lock().last_freed = Some(Instant::now());
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.metadata.uid}});
        write(&self.api, Method::DELETE, &pod_path(pod), options).await
    }
}
