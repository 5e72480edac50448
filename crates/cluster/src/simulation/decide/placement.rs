//! What to do when the real scheduler cannot place a Pod. An autoscaling cluster adds the node that it lacks.

use std::collections::BTreeSet;
use std::time::Instant;

use serde_json::Value;
use shakedown_model::limits;

use super::Reconciled::{self, Expected, Steady, Waiting};
use super::history::History;
use super::node_selector::Constraints;
use super::nodes::{self, HOSTNAME, Node, NodeSpec};
use crate::views::{Pod, PodSpec, Workload};

const MAX_NODES: usize = 100;
/// Most clusters have nodes with labels that start with these.
const USUAL_LABELS: [&str; 2] = ["node-role.kubernetes.io/", "topology.kubernetes.io/"];

#[derive(Debug, PartialEq)]
pub enum Placement {
    AddNode,
    /// Holds the node's name.
    Bind(String),
    Skip(Reconciled),
}

/// A Pod that its scheduler has not placed, and the objects that bear on that.
pub struct Unscheduled<'a> {
    pub pod: &'a Pod,
    /// From [`scheduler_message`].
    pub message: &'a str,
    /// The node constraints of the Pod and of its volumes.
    pub constraints: &'a Constraints,
    pub has_stuck_claim: bool,
    pub nodes: &'a [Node],
    /// The Pods of its namespace, if a node has been added for its workload.
    pub pods: &'a [Pod],
}

/// Why a Pod has no node. `None` if the default scheduler has yet to try.
pub fn scheduler_message(pod: &Pod) -> Option<&str> {
    let mut scheduled = pod.status.conditions.iter().filter(|found| found.r#type == "PodScheduled");
    match scheduled.find(|found| found.reason == "Unschedulable") {
        Some(condition) => Some(condition.message.as_deref().unwrap_or_default()),
        None if has_custom_scheduler(pod) => Some(""),
        None => None,
    }
}

fn has_custom_scheduler(pod: &Pod) -> bool {
    pod.spec.scheduler_name != "default-scheduler"
}

fn matching<'a>(nodes: &'a [Node], constraints: &Constraints) -> Vec<&'a Node> {
    nodes.iter().filter(|node| constraints.are_met_by(&node.metadata.labels)).collect()
}

impl Unscheduled<'_> {
    pub fn place(&self, history: &History, now: Instant) -> Placement {
        let matching = matching(self.nodes, self.constraints);
        let is_about_claims = self.message.to_lowercase().contains("persistentvolumeclaim");
        Placement::Skip(match matching.first() {
            None => return Placement::AddNode,
            // The custom scheduler is itself a simulated Pod.
            Some(node) if has_custom_scheduler(self.pod) => {
                return Placement::Bind(node.metadata.name.clone());
            }
            _ if self.has_stuck_claim => Waiting,
            _ if is_about_claims && !self.message.contains("ReadWriteOncePod") => Expected,
            _ if self.may_succeed_on_retry(&matching, history, now) => Expected,
            _ if is_about_claims || !self.has_last_node_helped(history) => Waiting,
            _ => return Placement::AddNode,
        })
    }

    fn may_succeed_on_retry(&self, matching: &[&Node], history: &History, now: Instant) -> bool {
        let is_recent =
            |event: Option<Instant>| event.is_some_and(|at| now - at < limits::SCHEDULER_RETRY);
        // The message begins with "0/N nodes are available".
        let tried = self.message.strip_prefix("0/").and_then(|rest| rest.split(' ').next());
        let tried = tried.and_then(|count| count.parse().ok()).unwrap_or(self.nodes.len());
        let mut untried =
            history.added_nodes.iter().rev().take(self.nodes.len().saturating_sub(tried));
        let has_new_node =
            untried.any(|(name, _)| matching.iter().any(|node| node.metadata.name == *name));
        (has_new_node && is_recent(history.last_added))
            || is_recent(history.last_freed)
            || (self.message.contains("pod affinity") && is_recent(history.last_started))
    }

    /// A Pod that no new node can help must cause at most one to be added.
    fn has_last_node_helped(&self, history: &History) -> bool {
        let workload = self.pod.workload();
        let Some(node) = history.last_node_for(&workload) else { return true };
        let mut pods = self.pods.iter();
        pods.any(|pod| pod.spec.node_name.as_ref() == Some(node) && pod.workload() == workload)
    }
}

/// If no node matches a DaemonSet, its controller creates no Pod, so none is left pending.
pub fn place_daemon_set(set: &Workload, nodes: &[Node], spec: &NodeSpec) -> Placement {
    let matching = matching(nodes, &Constraints::of(&set.spec.template.spec));
    let untainted = matching.iter().filter(|node| node.spec.taints.is_empty()).count() as u64;
    match matching[..] {
        _ if set.metadata.is_terminating() => Placement::Skip(Steady),
        [] if spec.autoscales() => Placement::AddNode,
        _ if set.status.desired_number_scheduled < Some(untainted) => Placement::Skip(Expected),
        _ => Placement::Skip(Steady),
    }
}

pub struct NewNode {
    pub name: String,
    pub object: Value,
    /// The labels and resources that most clusters' nodes lack.
    pub unusual: BTreeSet<String>,
}

/// The node to add for `pod`, if one can be added.
pub fn new_node(
    spec: &NodeSpec,
    number: usize,
    pod: &PodSpec,
    constraints: &Constraints,
    nodes: &[Node],
) -> Option<NewNode> {
    let usual = spec.labels(number);
    let labels = constraints.satisfy(usual.clone(), &usual[HOSTNAME])?;
    let name = nodes::name(number, &labels);
    let is_taken = nodes.iter().any(|node| node.metadata.name == name);
    if !spec.autoscales() || number > MAX_NODES || is_taken {
        return None;
    }
    let changed = labels.iter().filter(|(key, value)| usual.get(*key) != Some(value));
    let rare = changed.filter(|(key, _)| !USUAL_LABELS.iter().any(|usual| key.starts_with(usual)));
    let mut unusual: BTreeSet<_> = rare.map(|(key, value)| format!("{key}={value}")).collect();
    let mut object = spec.node(number, &labels);
    let resources = pod.all_containers().map(|container| &container.resources);
    for resource in resources.flat_map(|lists| lists.requests.keys().chain(lists.limits.keys())) {
        if object["status"]["capacity"][resource].is_null() {
            object["status"]["capacity"][resource] = "1Ti".into();
            object["status"]["allocatable"][resource] = "1Ti".into();
            unusual.insert(resource.clone());
        }
    }
    Some(NewNode { name, object, unusual })
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU8;

    use rstest::rstest;

    use super::Placement::{AddNode, Bind, Skip};
    use super::*;
    use crate::views::parse;

    const DEFAULT: &str = "schedulerName: default-scheduler";
    const NO_CPU: &str = "0/2 nodes are available: 2 Insufficient cpu.";
    const NO_AFFINITY: &str = "0/2 nodes are available: 2 node(s) didn't match pod affinity rules.";

    fn nodes() -> Vec<Node> {
        parse("[{metadata: {name: one}}, {metadata: {name: two}, spec: {taints: [{key: a}]}}]")
    }

    /// With 0 nodes, the cluster autoscales.
    fn node_spec(count: u8) -> NodeSpec {
        NodeSpec { version: "1.34.0".into(), count: NonZeroU8::new(count) }
    }

    #[rstest]
    #[case("schedulerName: default-scheduler, nodeSelector: {disk: ssd}", NO_CPU, "freed", AddNode)]
    #[case("schedulerName: custom", "", "", Bind("one".into()))]
    #[case(DEFAULT, NO_CPU, "", AddNode)]
    #[case(DEFAULT, NO_CPU, "stuck claim", Skip(Waiting))]
    #[case(DEFAULT, "pod has unbound immediate PersistentVolumeClaims", "", Skip(Expected))]
    #[case(DEFAULT, "PersistentVolumeClaim with ReadWriteOncePod access mode", "", Skip(Waiting))]
    #[case(DEFAULT, NO_CPU, "freed", Skip(Expected))]
    #[case(DEFAULT, NO_CPU, "freed long ago", AddNode)]
    #[case(DEFAULT, NO_CPU, "started", AddNode)]
    #[case(DEFAULT, NO_AFFINITY, "started", Skip(Expected))]
    #[case(DEFAULT, "0/1 nodes are available", "added", Skip(Expected))]
    #[case(DEFAULT, NO_CPU, "added", Skip(Waiting))]
    #[case(DEFAULT, NO_CPU, "added and used", AddNode)]
    fn places_a_pod(
        #[case] spec: &str,
        #[case] message: &str,
        #[case] event: &str,
        #[case] expected: Placement,
    ) {
        let pod: Pod = parse(&format!("spec: {{{spec}}}"));
        let then = Instant::now();
        let mut history = History::default();
        match event {
            "freed" | "freed long ago" => history.last_freed = Some(then),
            "started" => history.last_started = Some(then),
            "added" | "added and used" => {
                history.added_nodes.push(("two".into(), pod.workload()));
                history.last_added = Some(then);
            }
            _ => {}
        }
        let pods = if event == "added and used" { "[{spec: {nodeName: two}}]" } else { "[]" };
        let unscheduled = Unscheduled {
            pod: &pod,
            message,
            constraints: &Constraints::of(&pod.spec),
            has_stuck_claim: event == "stuck claim",
            nodes: &nodes(),
            pods: &parse::<Vec<_>>(pods),
        };
        let now = if event == "freed long ago" { then + limits::SCHEDULER_RETRY } else { then };
        assert_eq!(unscheduled.place(&history, now), expected);
    }

    #[rstest]
    #[case("spec: {schedulerName: default-scheduler}", None)]
    #[case("spec: {schedulerName: custom}", Some(""))]
    #[case(
        "status: {conditions: [{type: PodScheduled, reason: Unschedulable, message: why}]}",
        Some("why")
    )]
    fn reads_the_scheduler_message(#[case] pod: &str, #[case] expected: Option<&str>) {
        assert_eq!(scheduler_message(&parse(pod)), expected);
    }

    #[rstest]
    #[case("{}", 1, 0, Skip(Steady))]
    #[case("{}", 0, 0, Skip(Expected))]
    #[case("{disk: ssd}", 0, 0, AddNode)]
    #[case("{disk: ssd}", 0, 2, Skip(Steady))]
    fn places_a_daemon_set(
        #[case] selector: &str,
        #[case] desired: u64,
        #[case] count: u8,
        #[case] expected: Placement,
    ) {
        let spec = format!("{{template: {{spec: {{nodeSelector: {selector}}}}}}}");
        let set = parse(&format!("spec: {spec}\nstatus: {{desiredNumberScheduled: {desired}}}"));
        assert_eq!(place_daemon_set(&set, &nodes(), &node_spec(count)), expected);
    }

    #[rstest]
    #[case("{}", 0, 3, Some(vec![]))]
    #[case("nodeSelector: {disk: ssd, topology.kubernetes.io/zone: a}", 0, 3, Some(vec!["disk=ssd"]))]
    #[case("containers: [{resources: {limits: {cpu: '1', example.com/gpu: '1'}}}]", 0, 3, Some(vec!["example.com/gpu"]))]
    #[case("nodeSelector: {kubernetes.io/hostname: laptop}", 0, 3, Some(vec!["kubernetes.io/hostname=laptop"]))]
    #[case::name_taken("nodeName: two", 0, 3, None)]
    #[case::fixed_size("{}", 2, 3, None)]
    #[case::too_many("{}", 0, 101, None)]
    fn reports_what_is_unusual_about_a_new_node(
        #[case] pod: &str,
        #[case] count: u8,
        #[case] number: usize,
        #[case] expected: Option<Vec<&str>>,
    ) {
        let pod = parse(pod);
        let node = new_node(&node_spec(count), number, &pod, &Constraints::of(&pod), &nodes());
        let unusual = node.as_ref().map(|node| node.unusual.iter().map(String::as_str).collect());
        assert_eq!(unusual, expected);
    }
}
