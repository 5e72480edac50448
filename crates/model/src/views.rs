//! Typed views of the fields that the harness reads from Kubernetes objects.
//!
//! Servers of many versions supply the objects, so reading never fails: unknown fields are ignored, and a field that is
//! missing, null or of another type has its default. A view is partial, so it is never written back.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::object::ObjectRef;

/// Declares views. Read them with [`view`] only: a streaming parser could not go on after a field of the wrong type.
#[macro_export]
#[doc(hidden)]
macro_rules! __views {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$attr:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attr])* #[serde(deserialize_with = "shakedown_model::views::or_default")] pub $field: $type),*
        }
    )*};
}
pub use __views as views;

pub fn view<T: DeserializeOwned + Default>(object: &Value) -> T {
    T::deserialize(object).unwrap_or_default()
}

pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    field: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(field).unwrap_or_default())
}

pub const SECRETS: &str = "secrets";
pub const CONFIG_MAPS: &str = "configmaps";
pub const CLAIMS: &str = "persistentvolumeclaims";

pub type Labels = BTreeMap<String, String>;

views! {
    /// An object or a manifest of any kind. The items of a list of built-in objects have no `apiVersion` or `kind`.
    struct AnyObject { api_version: Option<String>, kind: Option<String>, metadata: Metadata, spec: AnySpec, status: AnyStatus }
    struct AnySpec { replicas: Value }
    struct AnyStatus { conditions: Vec<Condition> }
    /// The body of an error response.
    struct Status { message: String }

    struct Metadata {
        name: String, generate_name: Option<String>, namespace: String, uid: String, resource_version: String, generation: Option<i64>,
        labels: Labels, annotations: Labels, owner_references: Vec<OwnerReference>,
        deletion_timestamp: Option<String>, deletion_grace_period_seconds: Option<i64>, finalizers: Vec<String>,
    }
    struct OwnerReference { kind: String, name: String, controller: bool }
    struct ObjectReference { namespace: String, name: String, uid: String }
    struct Condition { r#type: String, status: String, reason: String, message: Option<String> }

    struct Pod { metadata: Metadata, spec: PodSpec, status: PodStatus }
    struct PodSpec {
        init_containers: Vec<Container>, containers: Vec<Container>, volumes: Vec<Source>,
        restart_policy: String, service_account_name: String, service_account: String, readiness_gates: Vec<ReadinessGate>,
        scheduler_name: String, scheduling_gates: Vec<Value>, node_name: Option<String>, node_selector: Labels,
        affinity: Affinities, topology_spread_constraints: Vec<TopologyTerm>,
        security_context: SecurityContext, os: PodOs,
    }
    struct SecurityContext { run_as_user: Option<i64>, run_as_non_root: Option<bool> }
    struct PodOs { name: String }
    struct ReadinessGate { condition_type: String }
    struct PodStatus {
        phase: String, conditions: Vec<Condition>, start_time: Option<String>,
        init_container_statuses: Vec<ContainerStatus>, container_statuses: Vec<ContainerStatus>,
        #[serde(rename = "podIP")] pod_ip: Option<String>,
    }
    struct ContainerStatus { state: ContainerState }
    struct ContainerState { waiting: Waiting }
    struct Waiting { message: Option<String> }

    struct Container {
        name: String, image: String, command: Vec<String>, args: Vec<String>, restart_policy: String,
        env: Vec<EnvVar>, env_from: Vec<Source>, volume_mounts: Vec<VolumeMount>,
        resources: Resources, ports: Vec<ContainerPort>, readiness_probe: Probe, startup_probe: Probe,
        security_context: SecurityContext,
    }
    struct EnvVar { name: String, value: String, value_from: Option<Source> }
    struct VolumeMount { name: String, mount_path: String, sub_path: String }
    struct Resources { requests: BTreeMap<String, Value>, limits: BTreeMap<String, Value> }
    struct ContainerPort { name: Value, container_port: Value, protocol: String }
    struct Probe { http_get: ProbeAction, tcp_socket: ProbeAction, grpc: ProbeAction }
    struct ProbeAction { port: Value, scheme: String, path: String }

    /// Where data comes from: a volume, a part of a projected volume, an entry of `envFrom`, or a `valueFrom`.
    struct Source {
        name: String, prefix: String, projected: Projected, service_account_token: Option<Value>,
        #[serde(alias = "secretRef", alias = "secretKeyRef")] secret: Option<Reference>,
        #[serde(alias = "configMapRef", alias = "configMapKeyRef")] config_map: Option<Reference>,
        #[serde(rename = "downwardAPI")] downward_api: Option<Reference>,
        persistent_volume_claim: Option<Reference>, field_ref: FieldRef, resource_field_ref: FieldRef,
    }
    struct Projected { sources: Vec<Source> }
    struct Reference {
        #[serde(alias = "secretName", alias = "claimName")] name: Option<String>,
        key: Option<String>, optional: bool, items: Vec<Item>,
    }
    struct Item { key: String, path: String, field_ref: FieldRef, resource_field_ref: FieldRef }
    struct FieldRef { field_path: String, resource: String }

    struct Affinities { node_affinity: NodeAffinity, pod_affinity: PodAffinity }
    struct NodeAffinity { #[serde(alias = "requiredDuringSchedulingIgnoredDuringExecution")] required: NodeSelector }
    struct PodAffinity { #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")] required: Vec<TopologyTerm> }
    struct TopologyTerm { topology_key: String, when_unsatisfiable: String }
    struct NodeSelector { node_selector_terms: Vec<NodeSelectorTerm> }
    struct NodeSelectorTerm { match_expressions: Vec<Expression>, match_fields: Vec<Expression> }
    struct Expression { key: String, operator: String, values: Vec<String> }

    /// A Deployment, StatefulSet, ReplicaSet, DaemonSet or Job.
    struct Workload { metadata: Metadata, spec: WorkloadSpec, status: WorkloadStatus }
    struct WorkloadSpec {
        template: Pod, replicas: Option<u64>, min_ready_seconds: u64, update_strategy: UpdateStrategy,
        paused: bool, suspend: bool, ttl_seconds_after_finished: Option<i64>,
    }
    struct StatefulSet { spec: StatefulSetSpec }
    struct StatefulSetSpec { volume_claim_templates: Vec<Claim> }
    struct UpdateStrategy { r#type: String, rolling_update: RollingUpdate }
    struct RollingUpdate { partition: u64 }
    struct WorkloadStatus {
        observed_generation: Option<i64>, conditions: Vec<Condition>,
        replicas: u64, ready_replicas: Option<u64>, fully_labeled_replicas: Option<u64>,
        desired_number_scheduled: Option<u64>, number_ready: Option<u64>,
        #[serde(alias = "numberAvailable")] available_replicas: Option<u64>,
        #[serde(alias = "updatedNumberScheduled")] updated_replicas: Option<u64>,
    }

    struct Service { metadata: Metadata, spec: ServiceSpec, status: ServiceStatus }
    struct ServiceSpec {
        r#type: String, selector: Labels, ports: Vec<ServicePort>, #[serde(rename = "clusterIP")] cluster_ip: String,
    }
    struct ServicePort { name: String, port: u64, target_port: Value, protocol: String }
    struct ServiceStatus { load_balancer: LoadBalancer }
    struct LoadBalancer { ingress: Vec<Value> }

    /// A Secret or a ConfigMap.
    struct Data { metadata: Metadata, r#type: String, data: BTreeMap<String, Option<String>>, binary_data: BTreeMap<String, Option<String>> }

    struct Claim { metadata: Metadata, spec: ClaimSpec, status: StorageStatus }
    struct ClaimSpec {
        storage_class_name: String, access_modes: Vec<String>, resources: Resources,
        volume_name: Option<String>, volume_mode: Option<String>,
    }
    struct StorageStatus { phase: String, access_modes: Vec<String> }
    struct StorageClass { provisioner: String, volume_binding_mode: String, reclaim_policy: Option<String> }

    struct WebhookConfiguration { webhooks: Vec<Webhook> }
    struct Webhook { name: String, failure_policy: String, client_config: ClientConfig, rules: Vec<PolicyRule> }
    /// How the server reaches a webhook. The `spec` of an APIService has the same fields.
    struct ClientConfig {
        service: Option<ObjectReference>, ca_bundle: String, #[serde(rename = "insecureSkipTLSVerify")] skips_verification: bool,
    }
    /// A rule of a role or of a webhook.
    struct PolicyRule {
        api_groups: Vec<String>, resources: Vec<String>, resource_names: Vec<String>, verbs: Vec<String>, operations: Vec<String>,
    }

    struct Crd { spec: CrdSpec }
    struct CrdSpec { group: String, names: CrdNames, versions: Vec<CrdVersion> }
    struct CrdNames { plural: String }
    struct CrdVersion { name: String, served: bool }
}

impl Metadata {
    pub fn of(object: &Value) -> Self {
        view(&object["metadata"])
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// `RESOURCE/NAMESPACE/NAME`.
    pub fn key(&self, resource: &str) -> String {
        ObjectRef::new(resource, &self.namespace, &self.name).target()
    }
}

/// Whether the condition of this type is true, if there is one.
pub fn condition(conditions: &[Condition], name: &str) -> Option<bool> {
    conditions.iter().find(|found| found.r#type == name).map(|found| found.status == "True")
}

impl Pod {
    pub fn is_running(&self) -> bool {
        self.status.phase == "Running"
    }

    pub fn is_ready(&self) -> bool {
        !self.metadata.is_terminating() && condition(&self.status.conditions, "Ready") == Some(true)
    }

    pub fn has_ended(&self) -> bool {
        matches!(&*self.status.phase, "Succeeded" | "Failed")
    }

    pub fn is_bare(&self) -> bool {
        self.workload().starts_with("pods/")
    }

    /// The Pod's workload, as `RESOURCE/NAMESPACE/NAME`. A Pod with no controller is its own workload.
    pub fn workload(&self) -> String {
        let Metadata { namespace, labels, owner_references, .. } = &self.metadata;
        let Some(owner) = owner_references.iter().find(|owner| owner.controller) else {
            return self.metadata.key("pods");
        };
        let hash = labels.get("pod-template-hash").map_or("", String::as_str);
        match owner.name.strip_suffix(&format!("-{hash}")) {
            Some(name) if owner.kind == "ReplicaSet" => format!("deployments/{namespace}/{name}"),
            _ => format!("{}s/{namespace}/{}", owner.kind.to_lowercase(), owner.name),
        }
    }

    pub fn claim_names(&self) -> impl Iterator<Item = &str> {
        let volumes = self.spec.volumes.iter();
        volumes.filter_map(|volume| volume.persistent_volume_claim.as_ref()?.name.as_deref())
    }
}

impl PodSpec {
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }
}

impl Container {
    pub fn env_sources(&self) -> impl Iterator<Item = &Source> {
        self.env.iter().flat_map(|variable| &variable.value_from).chain(&self.env_from)
    }
}

impl Workload {
    pub fn desired_replicas(&self) -> u64 {
        self.spec.replicas.or(self.status.desired_number_scheduled).unwrap_or_default()
    }

    /// Whether the controller replaces every outdated Pod by itself.
    pub fn updates_all_pods(&self) -> bool {
        let strategy = &self.spec.update_strategy;
        strategy.r#type != "OnDelete" && strategy.rolling_update.partition == 0
    }
}

impl Webhook {
    pub fn fails_closed(&self) -> bool {
        self.failure_policy == "Fail"
    }

    /// The namespace and the name of its Service, unless it has a URL.
    pub fn service(&self) -> Option<(String, String)> {
        self.client_config.service.clone().map(|service| (service.namespace, service.name))
    }
}

impl PolicyRule {
    /// `None` unless the rule covers `resource`. Otherwise, whether it names it.
    pub fn names(&self, resource: &str) -> Option<bool> {
        let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
        let lists = |list: &[String], wanted: &str| list.iter().any(|item| item == wanted);
        let is_named = lists(&self.resources, plural);
        let covers = (lists(&self.api_groups, group) || lists(&self.api_groups, "*"))
            && (is_named || lists(&self.resources, "*") || lists(&self.resources, "*/*"));
        covers.then_some(is_named)
    }
}

impl ServiceSpec {
    /// Describes the ports, as in `only 80 (http), 9090`.
    pub fn port_list(&self) -> String {
        let ports = self.ports.iter().map(|ServicePort { name, port, .. }| {
            if name.is_empty() { port.to_string() } else { format!("{port} ({name})") }
        });
        if self.ports.is_empty() {
            "none".into()
        } else {
            format!("only {}", crate::text::listed(ports, 8))
        }
    }
}

impl Service {
    pub fn selects(&self, pod: &Pod) -> bool {
        let has_label = |(key, value)| pod.metadata.labels.get::<String>(key) == Some(value);
        !self.spec.selector.is_empty() && self.spec.selector.iter().all(has_label)
    }
}

/// Reads a view from YAML, for tests.
pub fn parse<T: DeserializeOwned + Default>(yaml: &str) -> T {
    view(&crate::yaml::read(yaml).unwrap())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::unknown("spec: {containers: [{name: app, fromTheFuture: {a: 1}}]}")]
    #[case::null("spec: {volumes: null, affinity: null, containers: [{name: app, env: null}]}")]
    #[case::wrong_type("spec: {nodeSelector: [1], containers: [{args: {a: b}, name: app}]}")]
    fn an_odd_field_leaves_the_others_intact(#[case] spec: &str) {
        let pod: Pod = parse(&format!("{spec}\nmetadata: {{name: web}}"));
        assert_eq!(pod.metadata.name, "web");
        assert_eq!(pod.spec.containers[0].name, "app");
    }

    #[rstest]
    #[case("metadata: {name: web, labels: {a: 1}, annotations: [b]}")]
    #[case("metadata: {name: web}\nspec: text\nstatus: {conditions: {a: b}}")]
    fn an_invalid_manifest_keeps_its_identity(#[case] fields: &str) {
        let object: AnyObject = parse(&format!("{fields}\nkind: Pod"));
        assert_eq!((object.kind.as_deref(), &*object.metadata.name), (Some("Pod"), "web"));
    }

    #[rstest]
    #[case("ReplicaSet", "web-5d8f", "deployments/a/web")]
    #[case("ReplicaSet", "bare", "replicasets/a/bare")]
    #[case("Job", "migrate", "jobs/a/migrate")]
    #[case("Job", "migrate-5d8f", "jobs/a/migrate-5d8f")]
    fn finds_the_workload_of_a_pod(#[case] kind: &str, #[case] name: &str, #[case] workload: &str) {
        let pod = serde_json::json!({"metadata": {
            "namespace": "a",
            "labels": {"pod-template-hash": "5d8f"},
            "ownerReferences": [{"kind": kind, "name": name, "controller": true}],
        }});
        assert_eq!(view::<Pod>(&pod).workload(), workload);
    }

    #[rstest]
    #[case("{app: web}", true)]
    #[case("{app: web, tier: ''}", false)]
    #[case("{app: db}", false)]
    #[case("{}", false)]
    fn a_service_selects_a_pod(#[case] selector: &str, #[case] expected: bool) {
        let service: Service = parse(&format!("spec: {{selector: {selector}}}"));
        assert_eq!(service.selects(&parse("metadata: {labels: {app: web}}")), expected);
    }
}
