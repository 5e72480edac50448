//! Acts as the cloud provider: it adds nodes, provisions volumes, and assigns addresses to Pods and load balancers.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::decide::history::History;
use super::decide::node_selector::Constraints;
use super::decide::nodes::{self, Node, NodeSpec};
use super::decide::placement::{self, Placement, Unscheduled};
use super::decide::storage::{self, Binding, Volume};
use super::decide::{Decision, Reconciled};
use crate::Api;
use crate::fetch::{self, STORAGE_CLASSES, core_path, pod_path};
use crate::views::{CLAIMS, Claim, Metadata, Pod, PodSpec, Service, Workload};

pub const NODES: &str = "/api/v1/nodes";
const VOLUMES: &str = "/api/v1/persistentvolumes";

pub struct Cloud {
    api: Api,
    nodes: NodeSpec,
    first_address: usize,
    /// The index of each assigned address, by the object's uid.
    addresses: Mutex<BTreeMap<String, usize>>,
    pub history: Mutex<History>,
}

/// A write that a webhook rejects is retried later. One that was based on a stale copy counts as a change.
pub async fn write(api: &Api, method: Method, path: &str, body: Value) -> Result<Reconciled> {
    let (status, _) = api.send(method, path, Some(&body)).await?;
    let has_changed = status.is_success() || matches!(status.as_u16(), 404 | 409);
    Ok(if has_changed { Reconciled::Changed } else { Reconciled::Waiting })
}

impl Cloud {
    pub fn new(api: Api, nodes: NodeSpec, first_address: usize) -> Self {
        Self { api, nodes, first_address, addresses: Mutex::default(), history: Mutex::default() }
    }

    /// Handles an unscheduled Pod, given the scheduler's `message`. Also returns whether no node can take the Pod.
    pub async fn place(&self, pod: &Pod, message: &str) -> Result<(Reconciled, bool)> {
        let mut constraints = Constraints::of(&pod.spec);
        let has_stuck_claim = self.check_claims(pod, &mut constraints).await?;
        let constraints = &constraints;
        let nodes = &fetch::list(&self.api, NODES).await?;
        let Metadata { namespace, name, uid, .. } = &pod.metadata;
        let workload = pod.workload();
        let has_added_node = self.history.lock().last_node_for(&workload).is_some();
        let pods = &if has_added_node { fetch::pods(&self.api, namespace).await? } else { vec![] };
        let unscheduled = Unscheduled { pod, message, constraints, has_stuck_claim, nodes, pods };
        let placement = unscheduled.place(&self.history.lock(), Instant::now());
        let result = match placement {
            Placement::Skip(result) => result,
            Placement::AddNode => self.add_node(workload, &pod.spec, constraints, nodes).await?,
            Placement::Bind(node) => {
                let body =
                    json!({"metadata": {"name": name, "uid": uid}, "target": {"name": node}});
                let path = format!("{}/binding", pod_path(pod));
                return Ok((write(&self.api, Method::POST, &path, body).await?, false));
            }
        };
        Ok((result, result == Reconciled::Waiting))
    }

    /// `None` if the node does not exist.
    pub async fn node_address(&self, name: &str) -> Result<Option<String>> {
        if name == nodes::FIRST {
            return Ok(Some(nodes::address(1)));
        }
        let node: Option<Node> = fetch::get(&self.api, &format!("{NODES}/{name}")).await?;
        let first = node.map(|node| node.status.addresses.into_iter().next());
        Ok(first.map(|first| first.map_or(nodes::address(1), |first| first.address)))
    }

    /// Handles a Pod whose `nodeName` does not exist.
    pub async fn add_named_node(&self, pod: &Pod) -> Result<Reconciled> {
        let nodes = fetch::list(&self.api, NODES).await?;
        self.add_node(pod.workload(), &pod.spec, &Constraints::of(&pod.spec), &nodes).await
    }

    pub async fn reconcile_daemon_set(&self, set: &Workload) -> Result<Reconciled> {
        let nodes = fetch::list(&self.api, NODES).await?;
        if let Placement::Skip(result) = placement::place_daemon_set(set, &nodes, &self.nodes) {
            return Ok(result);
        }
        let spec = &set.spec.template.spec;
        self.add_node(set.metadata.key("daemonsets"), spec, &Constraints::of(spec), &nodes).await
    }

    async fn add_node(
        &self,
        workload: String,
        pod: &PodSpec,
        constraints: &Constraints,
        nodes: &[Node],
    ) -> Result<Reconciled> {
        let number = 2 + self.history.lock().added_nodes.len();
        let Some(node) = placement::new_node(&self.nodes, number, pod, constraints, nodes) else {
            return Ok(Reconciled::Waiting);
        };
        let result = write(&self.api, Method::POST, NODES, node.object).await?;
        if result == Reconciled::Changed {
            let history = &mut *self.history.lock();
            if !node.unusual.is_empty() {
                history.unusual_nodes.insert(workload.clone(), node.unusual);
            }
            history.added_nodes.push((node.name, workload));
            history.last_added = Some(Instant::now());
        }
        Ok(result)
    }

    pub async fn reconcile_claim(&self, claim: Claim) -> Result<Reconciled> {
        if claim.metadata.is_terminating() || claim.status.phase != "Pending" {
            return Ok(Reconciled::Steady);
        }
        let binding = self.binding(claim).await?;
        let decision =
            binding.provision(self.nodes.autoscales(), &mut self.history.lock(), Instant::now());
        match decision {
            Decision::Write(volume) => write(&self.api, Method::POST, VOLUMES, volume).await,
            Decision::Skip(result) => Ok(result),
        }
    }

    pub async fn reconcile_volume(&self, volume: &Volume) -> Result<Reconciled> {
        if !storage::should_delete(volume) {
            return Ok(Reconciled::Steady);
        }
        let path = format!("{VOLUMES}/{}", volume.metadata.name);
        write(&self.api, Method::DELETE, &path, json!({})).await
    }

    /// Adds the node affinity of a Pod's volumes to `constraints`. Returns whether one of its claims is stuck.
    async fn check_claims(&self, pod: &Pod, constraints: &mut Constraints) -> Result<bool> {
        let mut is_stuck = false;
        for name in pod.claim_names() {
            let path = core_path(CLAIMS, &pod.metadata.namespace, name);
            let binding = match fetch::get::<Claim>(&self.api, &path).await? {
                Some(claim) if !claim.metadata.is_terminating() => self.binding(claim).await?,
                _ => return Ok(true),
            };
            if let Some(volume) = binding.candidate() {
                constraints.add(&volume.spec.node_affinity.required);
            }
            is_stuck |= binding.is_stuck(&mut self.history.lock(), Instant::now());
        }
        Ok(is_stuck)
    }

    async fn binding(&self, claim: Claim) -> Result<Binding> {
        let class = match storage::class_name(&claim.metadata, &claim.spec.storage_class_name) {
            "" => None,
            name => fetch::get(&self.api, &format!("{STORAGE_CLASSES}/{name}")).await?,
        };
        let volumes = fetch::list(&self.api, VOLUMES).await?;
        Ok(Binding { claim, class: class.unwrap_or_default(), volumes })
    }

    pub async fn reconcile_service(&self, service: &Service) -> Result<Reconciled> {
        let Service { metadata, spec, status } = service;
        if spec.r#type != "LoadBalancer" || !status.load_balancer.ingress.is_empty() {
            return Ok(Reconciled::Steady);
        }
        let address = format!("198.51.100.{}", self.last_octets(metadata).1);
        let patch = json!({"status": {"loadBalancer": {"ingress": [{"ip": address}]}}});
        let path = core_path("services", &metadata.namespace, &metadata.name) + "/status";
        write(&self.api, Method::PATCH, &path, patch).await
    }

    pub fn pod_address(&self, pod: &Pod) -> String {
        let (high, low) = self.last_octets(&pod.metadata);
        pod.status.pod_ip.clone().unwrap_or(format!("10.244.{high}.{low}"))
    }

    /// The last two octets of an object's address, which no other object gets.
    fn last_octets(&self, object: &Metadata) -> (usize, usize) {
        let addresses = &mut *self.addresses.lock();
        let next = self.first_address + addresses.len();
        let index = *addresses.entry(object.uid.clone()).or_insert(next);
        (index / 250, index % 250 + 2)
    }
}
