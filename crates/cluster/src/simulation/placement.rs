//! Follows the real scheduler's work on a Pod. An obliging cluster adds the node that it lacks, as an autoscaler would.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::kubelet::containers;
use super::node_selector::Demands;
use super::nodes::{self, FIRST, HOSTNAME, Labels};
use super::object::{core_path, is_going, list, meta, path_of, text, workload_of};
use super::state::{Simulation, Tended};
use super::volumes::Claims;
use crate::items;

const MOST_NODES: usize = 100;
/// The scheduler says nothing when it tries a Pod again and fails as before, and it pauses for a second first.
const TIME_TO_TRY_AGAIN: Duration = Duration::from_millis(1500);
/// Most clusters have nodes with these, or with any value of them.
const USUAL_LABELS: [&str; 3] = [HOSTNAME, "node-role.kubernetes.io/", "topology.kubernetes.io/"];

#[derive(Default)]
pub(super) struct Placements {
    /// Each node that was added, with the workload that it was for.
    pub(super) added: Vec<(String, String)>,
    last_added: Option<Instant>,
    /// When a Pod last went, or the subject changed a node or storage.
    pub(super) last_freed: Option<Instant>,
    pub(super) last_started: Option<Instant>,
}

fn is_recent(moment: Option<Instant>) -> bool {
    moment.is_some_and(|it| it.elapsed() < TIME_TO_TRY_AGAIN)
}

fn labels_of(node: &Value) -> Labels {
    serde_json::from_value(node["metadata"]["labels"].clone()).unwrap_or_default()
}

impl Simulation {
    /// For a Pod that has no node.
    pub(super) async fn place(&self, pod: &Value) -> Result<Tended> {
        let is_foreign = pod["spec"]["schedulerName"] != "default-scheduler";
        let is_refusal =
            |it: &&Value| it["type"] == "PodScheduled" && it["reason"] == "Unschedulable";
        let refusal = items(&pod["status"]["conditions"]).find(is_refusal);
        let words = match refusal {
            Some(refusal) => text(&refusal["message"]),
            None if is_foreign => "",
            None => return Ok(Tended::Expected),
        };
        let mut demands = Demands::of(&pod["spec"]);
        let claims = self.claims_of(pod, &mut demands).await?;
        let (nodes, workload) = (list(&self.api, nodes::PATH).await?, workload_of(pod));
        let fitting = Vec::from_iter(nodes.iter().filter(|it| demands.are_met_by(&labels_of(it))));
        let is_about_claims = words.to_lowercase().contains("persistentvolumeclaim");
        let tended = match fitting.first() {
            None => self.add_node(&workload, &pod["spec"], &demands, &nodes).await?,
            // Its own scheduler is a simulated Pod.
            Some(node) if is_foreign => return self.bind(pod, meta(node, "name")).await,
            _ if claims == Claims::Stuck => Tended::Waiting,
            _ if is_about_claims && !words.contains("ReadWriteOncePod") => Tended::Expected,
            _ if self.may_be_outdated(words, &fitting, nodes.len()) => Tended::Expected,
            _ if is_about_claims || !self.has_last_node_helped(pod).await? => Tended::Waiting,
            _ => self.add_node(&workload, &pod["spec"], &demands, &nodes).await?,
        };
        if tended == Tended::Waiting {
            self.memory.lock().report.waiting.insert(workload, words.into());
        }
        Ok(tended)
    }

    /// The address of the node that a Pod has been given, or else what was done for want of that node.
    pub(super) async fn node_address(&self, pod: &Value) -> Result<Result<String, Tended>> {
        let name = text(&pod["spec"]["nodeName"]);
        if name == FIRST {
            return Ok(Ok(nodes::address(1)));
        }
        if let Some(node) = self.api.get(&format!("{}/{name}", nodes::PATH)).await? {
            let address = node["status"]["addresses"][0]["address"].as_str();
            return Ok(Ok(address.map_or(nodes::address(1), Into::into)));
        }
        let (spec, nodes) = (&pod["spec"], list(&self.api, nodes::PATH).await?);
        self.add_node(&workload_of(pod), spec, &Demands::of(spec), &nodes).await.map(Err)
    }

    /// Its controller makes no Pod, and so leaves none pending, where no node fits.
    pub(super) async fn tend_daemon_set(&self, set: &Value) -> Result<Tended> {
        let spec = &set["spec"]["template"]["spec"];
        let (demands, nodes) = (Demands::of(spec), list(&self.api, nodes::PATH).await?);
        let fitting = Vec::from_iter(nodes.iter().filter(|it| demands.are_met_by(&labels_of(it))));
        let untainted = fitting.iter().filter(|it| it["spec"]["taints"].is_null()).count() as u64;
        Ok(match fitting[..] {
            _ if is_going(set) => Tended::Steady,
            [] if self.spec.nodes.is_obliging() => {
                let workload =
                    format!("daemonsets/{}/{}", meta(set, "namespace"), meta(set, "name"));
                self.add_node(&workload, spec, &demands, &nodes).await?
            }
            _ if set["status"]["desiredNumberScheduled"].as_u64() < Some(untainted) => {
                Tended::Expected
            }
            _ => Tended::Steady,
        })
    }

    /// Whether the scheduler may yet take back a refusal that has these `words`.
    fn may_be_outdated(&self, words: &str, fitting: &[&Value], nodes: usize) -> bool {
        let Placements { added, last_added, last_freed, last_started } =
            &self.memory.lock().placements;
        let tried = words.strip_prefix("0/").and_then(|it| it.split(' ').next()?.parse().ok());
        let mut untried = added.iter().rev().take(nodes.saturating_sub(tried.unwrap_or(nodes)));
        let has_new_node =
            untried.any(|(name, _)| fitting.iter().any(|it| meta(it, "name") == name));
        (has_new_node && is_recent(*last_added))
            || is_recent(*last_freed)
            || (words.contains("pod affinity") && is_recent(*last_started))
    }

    /// So that a Pod which no node can help gets one at most.
    async fn has_last_node_helped(&self, pod: &Value) -> Result<bool> {
        let workload = workload_of(pod);
        let last = self.memory.lock().placements.added.iter().rfind(|it| it.1 == workload).cloned();
        let Some((node, _)) = last else { return Ok(true) };
        let pods = list(&self.api, &core_path("pods", meta(pod, "namespace"), "")).await?;
        Ok(pods.iter().any(|it| it["spec"]["nodeName"] == node && workload_of(it) == workload))
    }

    async fn add_node(
        &self,
        workload: &str,
        spec: &Value,
        demands: &Demands,
        nodes: &[Value],
    ) -> Result<Tended> {
        let number = 2 + self.memory.lock().placements.added.len();
        let usual = self.spec.nodes.labels(number);
        let labels = demands.met_from(usual.clone(), &usual[HOSTNAME]);
        let Some(labels) = labels.filter(|_| self.spec.nodes.is_obliging() && number <= MOST_NODES)
        else {
            return Ok(Tended::Waiting);
        };
        let mut node = self.spec.nodes.node(number, &labels);
        let name = meta(&node, "name").to_owned();
        if nodes.iter().any(|it| meta(it, "name") == name) {
            return Ok(Tended::Waiting);
        }
        let is_unusual = |(key, value): &(&String, &String)| {
            usual.get(*key) != Some(value) && !USUAL_LABELS.iter().any(|it| key.starts_with(it))
        };
        let unusual = labels.iter().filter(is_unusual).map(|(key, value)| format!("{key}={value}"));
        let mut unusual = BTreeSet::from_iter(unusual);
        for resource in requested_resources(spec) {
            if node["status"]["capacity"][&resource].is_null() {
                node["status"]["capacity"][&resource] = "1Ti".into();
                node["status"]["allocatable"][&resource] = "1Ti".into();
                unusual.insert(resource);
            }
        }
        if self.change(Method::POST, nodes::PATH, node).await? == Tended::Waiting {
            return Ok(Tended::Waiting);
        }
        let memory = &mut *self.memory.lock();
        memory.placements.added.push((name, workload.into()));
        memory.placements.last_added = Some(Instant::now());
        if !unusual.is_empty() {
            memory.report.unusual_nodes.insert(workload.into(), unusual);
        }
        Ok(Tended::Changed)
    }

    async fn bind(&self, pod: &Value, node: &str) -> Result<Tended> {
        let metadata = json!({"name": meta(pod, "name"), "uid": meta(pod, "uid")});
        let binding = json!({"metadata": metadata, "target": {"name": node}});
        self.change(Method::POST, &format!("{}/binding", path_of("pods", pod)), binding).await
    }
}

fn requested_resources(spec: &Value) -> BTreeSet<String> {
    let pod = json!({"spec": spec});
    let lists =
        containers(&pod).flat_map(|it| ["requests", "limits"].map(|key| &it["resources"][key]));
    lists.filter_map(Value::as_object).flat_map(|it| it.keys().cloned()).collect()
}
