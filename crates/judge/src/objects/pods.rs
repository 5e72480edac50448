//! Pods, and the templates from which controllers will create more.

use shakedown_model::journal::written::pod_of;

use super::{Object, Objects, Origin, Selector, Source};
use crate::views::{ContainerPort, Pod, StatefulSetSpec, WorkloadSpec, view};

/// Pods, and the resources that have a Pod template.
pub const POD_SOURCES: [&str; 8] = [
    "deployments.apps",
    "statefulsets.apps",
    "daemonsets.apps",
    "replicasets.apps",
    "replicationcontrollers",
    "cronjobs.batch",
    "jobs.batch",
    "pods",
];

impl<'a> Objects<'a> {
    /// Every Pod, and every workload that no other controls. A ReplicaSet of an old revision will create no Pod.
    pub fn pods(&self) -> impl Iterator<Item = &Object<'a>> {
        let all = POD_SOURCES.iter().flat_map(|resource| self.all(resource));
        all.filter(|object| object.id.resource == "pods" || !object.is_derived())
    }

    /// The subject's workloads and bare Pods, including hooks that are gone.
    pub fn workloads(&self) -> impl Iterator<Item = &Object<'a>> {
        self.pods().filter(|object| object.origin == Origin::Subject)
    }

    /// The Pods in `namespace` that `selector` matches, and the workloads whose Pods it would.
    pub fn selected(&self, namespace: &str, selector: &Selector) -> Vec<&Object<'a>> {
        let is_selected = |object: &&Object<'_>| {
            object.id.namespace == namespace
                && selector.matches_with(&object.pod().metadata.labels, |key, value| {
                    object.adds_label(key, value)
                })
        };
        self.pods().filter(is_selected).collect()
    }
}

impl Object<'_> {
    /// The Pod, or the workload's template with the defaults that a server gives it.
    pub fn pod(&self) -> &Pod {
        self.pod.get_or_init(|| {
            let mut pod: Pod = view(pod_of(self.value()));
            pod.metadata.namespace.clone_from(&self.id.namespace);
            if self.id.resource == "pods" {
                pod.metadata.labels = self.labels();
            }
            let spec = &mut pod.spec;
            // A StatefulSet's controller replaces these volumes.
            let claims = self.spec::<StatefulSetSpec>().volume_claim_templates;
            spec.volumes
                .retain(|volume| claims.iter().all(|claim| claim.metadata.name != volume.name));
            if spec.service_account_name.is_empty() {
                let legacy = &spec.service_account;
                spec.service_account_name =
                    if legacy.is_empty() { "default" } else { legacy }.into();
            }
            if spec.restart_policy.is_empty() {
                spec.restart_policy = "Always".into();
            }
            pod
        })
    }

    /// Whether it is a workload that creates no Pod during the run.
    pub fn is_idle(&self) -> bool {
        let WorkloadSpec { replicas, suspend, .. } = self.spec();
        let is_idle = replicas == Some(0) || suspend || self.id.plural() == "cronjobs";
        !self.is_gone && (is_idle || matches!(self.source, Source::Manifest(_)))
    }

    /// Whether it is a workload that keeps its Pods running.
    pub fn is_server(&self) -> bool {
        !self.is_gone && !matches!(self.id.plural(), "cronjobs" | "jobs" | "pods")
    }

    /// The ports that the Pod's containers and sidecars declare.
    pub fn ports(&self) -> impl Iterator<Item = &ContainerPort> {
        self.pod().spec.all_containers().flat_map(|container| &container.ports)
    }

    /// Whether a service mesh or the like is asked to add to the Pod.
    pub(super) fn asks_for_injection(&self) -> bool {
        let Pod { metadata, spec, .. } = self.pod();
        let mut marks = metadata.labels.iter().chain(&metadata.annotations);
        marks
            .any(|(key, value)| key.contains("inject") && !matches!(&**value, "false" | "disabled"))
            || spec.containers.iter().any(|container| container.image == "auto")
    }

    /// Whether the workload's controller gives its Pods this label, with this value if one is given.
    fn adds_label(&self, key: &str, value: Option<&str>) -> bool {
        match (self.id.plural(), key) {
            ("statefulsets", "statefulset.kubernetes.io/pod-name") => value.is_none_or(|value| {
                value.rsplit_once('-').is_some_and(|(name, _)| name == self.id.name)
            }),
            ("statefulsets", "apps.kubernetes.io/pod-index")
            | ("statefulsets" | "daemonsets", "controller-revision-hash")
            | ("daemonsets", "pod-template-generation")
            | ("deployments", "pod-template-hash")
            | ("jobs" | "cronjobs", "controller-uid" | "job-name") => true,
            ("jobs" | "cronjobs", _) if key.starts_with("batch.kubernetes.io/") => true,
            // Since 1.35, a Pod gets these from its node.
            _ => key.starts_with("topology.kubernetes.io/"),
        }
    }
}
