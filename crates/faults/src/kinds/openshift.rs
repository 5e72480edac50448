//! The cluster looks like OpenShift to a chart, and each workload is checked against `restricted-v2`.
//!
//! OpenShift's admission plugin is not available, so this file simulates its rules.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use shakedown_cluster::tap::{Call, Interceptor, Next, Reply};
use shakedown_cluster::{Api, Capabilities, fetch, until};
use shakedown_judge::{Examination, Violation};
use shakedown_model::journal::written::{self, pod_of};
use shakedown_model::journal::{CRDS, Journal};
use shakedown_model::views::{AnyObject, Metadata, view, views};

use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;

const CAUSE: &str = "refused-by-openshift";
const FIX: &str = "Omit `runAsUser` and `fsGroup` on OpenShift, which assigns them. A values file removes a default only with `null`. Keep them on other clusters, where existing volumes belong to those ids. If the Pod needs more rights, let its ServiceAccount use a constraint that allows them.";

const CONSTRAINTS: (&str, &str) = ("security.openshift.io", "securitycontextconstraints");
/// The APIs by which charts detect OpenShift, each with its kind and its scope.
const APIS: [((&str, &str), &str, &str); 2] = [
    (CONSTRAINTS, "SecurityContextConstraints", "Cluster"),
    (("route.openshift.io", "routes"), "Route", "Namespaced"),
];
/// OpenShift's own constraints that allow more than `restricted-v2`. Each has a ClusterRole.
const WIDER: [&str; 8] = [
    "anyuid",
    "hostaccess",
    "hostmount-anyuid",
    "hostnetwork",
    "hostnetwork-v2",
    "nonroot",
    "nonroot-v2",
    "privileged",
];
const VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
const IDS: Range<i64> = 1_000_660_000..1_000_670_000;
const DISCOVERY: Duration = Duration::from_secs(30);

pub struct OpenShift;

#[async_trait]
impl FaultKind for OpenShift {
    type Settings = ();
    const NAME: &str = "openshift";
    const NEEDS: Capabilities = Capabilities::CONTROLLERS;
    const HOW: &str = "The server lists OpenShift's security and route APIs, and every namespace has a range of user ids. A simulation of `restricted-v2` checks each workload whose ServiceAccount may use no other constraint";
    const FIRES_WHEN: &str = "those APIs are listed";
    const IS_CONDITION: bool = true;
    const CAUSES: &[(&str, &str)] = &[(
        CAUSE,
        "OpenShift's default constraint, `restricted-v2`, would refuse a workload's Pods.",
    )];

    fn describe((): &()) -> String {
        "every namespace has a range of user ids, under a simulation of restricted-v2".into()
    }

    fn probes() -> Vec<Probe<()>> {
        let docs =
            ("creates a workload, and you name this fault", "Every Pod must meet `restricted-v2`");
        let probe = Probe::condition(Self::NAME, docs, |context| {
            context.require_rbac()?;
            written::workloads(context.journal).first().map(drop).ok_or("creates no workload")
        });
        vec![probe.only_when_named()]
    }

    async fn arm((): &(), target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let api = on.cluster.api();
        let is_open = api.allows(("nobody", &[]), "use", CONSTRAINTS, ("", "")).await?;
        ensure!(!is_open, "it needs RBAC, which requires simulated Pods");
        let mut created = Vec::new();
        for (collection, name, mut object) in fixtures() {
            let path = format!("{collection}/{name}");
            // The setup may have brought the real CRDs.
            if api.get(&path).await?.is_none() {
                object["metadata"] = json!({"name": name});
                api.create(&collection, &object).await?;
                created.push(path);
            }
        }
        for ((group, plural), ..) in APIS {
            let is_listed =
                || async { Ok(api.catalog().await?.lists_resource(group, "v1", plural).await) };
            until(group, DISCOVERY, is_listed).await?;
        }
        for namespace in fetch::list::<AnyObject>(api, "/api/v1/namespaces").await? {
            allot_ids(api, &namespace.metadata.name).await?;
        }
        let admission = Arc::new(Admission {
            api: api.clone(),
            journal: on.journal.clone(),
            created,
            exempt: Mutex::default(),
        });
        on.tap.intercept(admission.clone());
        on.journal.fired(Self::NAME, "", "the cluster has OpenShift's APIs");
        Ok(Box::new(admission))
    }
}

/// The collection, name and body of each object that OpenShift has from the start.
fn fixtures() -> Vec<(String, String, Value)> {
    let crds = APIS.map(|((group, plural), kind, scope)| {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
        let spec = json!({"group": group, "scope": scope, "names": {"plural": plural, "kind": kind}, "versions": [version]});
        (format!("/apis/apiextensions.k8s.io/v1/{CRDS}"), format!("{plural}.{group}"), json!({"spec": spec}))
    });
    let roles = WIDER.map(|name| {
        let (group, resource) = CONSTRAINTS;
        let rule = json!({"apiGroups": [group], "resources": [resource], "resourceNames": [name], "verbs": ["use"]});
        let collection = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
        (collection.into(), format!("system:openshift:scc:{name}"), json!({"rules": [rule]}))
    });
    crds.into_iter().chain(roles).collect()
}

/// Charts read these annotations with `lookup`.
async fn allot_ids(api: &Api, namespace: &str) -> Result<()> {
    let range = format!("{}/{}", IDS.start, IDS.end - IDS.start);
    let annotations = json!({"openshift.io/sa.scc.uid-range": range, "openshift.io/sa.scc.supplemental-groups": range});
    let patch = json!({"metadata": {"annotations": annotations}});
    // One of the subject's webhooks may reject the patch.
    api.send(http::Method::PATCH, &format!("/api/v1/namespaces/{namespace}"), Some(&patch))
        .await
        .map(drop)
}

struct Admission {
    api: Api,
    journal: Journal,
    /// The paths of the objects that arming has created.
    created: Vec<String>,
    /// The workloads that could use a wider constraint when they were written. A hook's roles are deleted with it.
    exempt: Mutex<HashSet<String>>,
}

impl Admission {
    async fn may_use_another(&self, namespace: &str, pod: &PodSpec) -> Result<bool> {
        let account = pod.service_account_name.as_deref().unwrap_or("default");
        let user = format!("system:serviceaccount:{namespace}:{account}");
        let of_namespace = format!("system:serviceaccounts:{namespace}");
        let groups = ["system:authenticated", "system:serviceaccounts", &of_namespace];
        let mut names = Vec::from(WIDER.map(String::from));
        let (group, plural) = CONSTRAINTS;
        for constraint in
            fetch::list::<Constraint>(&self.api, &format!("/apis/{group}/v1/{plural}")).await?
        {
            let mut holders = constraint.users.iter().chain(&constraint.groups);
            if holders.any(|holder| *holder == user || groups.contains(&holder.as_str())) {
                return Ok(true);
            }
            names.push(constraint.metadata.name);
        }
        for name in &names {
            if self.api.allows((&user, &groups), "use", CONSTRAINTS, (namespace, name)).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[async_trait]
impl Interceptor for Admission {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let reply = next.run(call).await?;
        let request = call.completed_by(&reply);
        if request.created() && request.resource == "namespaces" {
            allot_ids(&self.api, request.object_name()).await?;
        } else if request.has_pod_spec()
            && request.created()
            && let Some(workload) = self.api.get(&Api::path_of(&request)).await?
            && self.may_use_another(&request.namespace, &PodSpec::of(&workload)).await?
        {
            self.exempt.lock().insert(request.label());
        }
        Ok(reply)
    }
}

#[async_trait]
impl Armed for Arc<Admission> {
    async fn lift(&self) -> Result<()> {
        for path in &self.created {
            self.api.delete(path).await?;
        }
        Ok(())
    }

    async fn examine(&self, start: usize, has_passed: bool) -> Result<Option<Examination>> {
        let mut found = Examination::new("every Pod meets restricted-v2");
        let journal = self.journal.entries();
        let mut workloads = written::workloads(&journal[start..]);
        workloads.sort_by_cached_key(|workload| workload.request.label());
        for workload in workloads {
            let label = workload.request.label();
            let pod = PodSpec::of(workload.object);
            let refused = pod.refused_fields().join(", ");
            if refused.is_empty() {
                continue;
            }
            let was_exempt = self.exempt.lock().contains(&label);
            if was_exempt || self.may_use_another(&workload.request.namespace, &pod).await? {
                found.notes.push(format!("On OpenShift, {label} needs the wider constraint that its ServiceAccount may use, which was not simulated: {refused}."));
            } else {
                let message = format!(
                    "OpenShift would refuse the Pods of {label}, by a simulation of `restricted-v2`: {refused}."
                );
                found.violations.push(Violation::new(CAUSE, message, FIX).at(workload.request));
            }
        }
        if !has_passed && found.violations.is_empty() {
            found.obstacle = Some("the command fails once it detects OpenShift, and may need a component that is not simulated; install that with --setup".into());
        }
        Ok(Some(found))
    }
}

views! {
    struct Constraint { metadata: Metadata, users: Vec<String>, groups: Vec<String> }
    struct Pod { spec: PodSpec }
    struct PodSpec {
        service_account_name: Option<String>, security_context: SecurityContext,
        host_network: bool, #[serde(rename = "hostPID")] host_pid: bool, #[serde(rename = "hostIPC")] host_ipc: bool,
        init_containers: Vec<Container>, containers: Vec<Container>, volumes: Vec<BTreeMap<String, Value>>,
    }
    struct Container { name: String, security_context: SecurityContext, ports: Vec<Port> }
    struct Port { host_port: u16 }
    struct SecurityContext {
        run_as_user: Option<i64>, fs_group: Option<i64>, privileged: bool, allow_privilege_escalation: bool,
        capabilities: LinuxCapabilities, seccomp_profile: SeccompProfile,
    }
    struct LinuxCapabilities { add: Vec<String> }
    struct SeccompProfile { r#type: Option<String> }
}

impl PodSpec {
    fn of(workload: &Value) -> Self {
        view::<Pod>(pod_of(workload)).spec
    }

    /// Each setting that `restricted-v2` forbids. Unset fields are allowed, since OpenShift fills them in.
    fn refused_fields(&self) -> Vec<String> {
        let mut refused = self.security_context.refused_fields();
        let shared = [
            ("hostNetwork", self.host_network),
            ("hostPID", self.host_pid),
            ("hostIPC", self.host_ipc),
        ];
        refused
            .extend(shared.iter().filter(|(_, is_on)| *is_on).map(|(field, _)| field.to_string()));
        let sources = self.volumes.iter().flat_map(BTreeMap::keys);
        let forbidden = sources.filter(|key| *key != "name" && !VOLUMES.contains(&key.as_str()));
        refused.extend(forbidden.map(|source| format!("a {source} volume")));
        for container in self.init_containers.iter().chain(&self.containers) {
            let mut fields = container.security_context.refused_fields();
            if container.ports.iter().any(|port| port.host_port != 0) {
                fields.push("hostPort".into());
            }
            refused.extend(fields.iter().map(|field| format!("{field} in {}", container.name)));
        }
        refused.dedup();
        refused
    }
}

impl SecurityContext {
    fn refused_fields(&self) -> Vec<String> {
        let mut refused = Vec::new();
        for (field, id) in [("runAsUser", self.run_as_user), ("fsGroup", self.fs_group)] {
            refused.extend(id.filter(|id| !IDS.contains(id)).map(|id| format!("{field} {id}")));
        }
        let rights = [
            ("privileged", self.privileged),
            ("allowPrivilegeEscalation", self.allow_privilege_escalation),
        ];
        refused
            .extend(rights.iter().filter(|(_, is_on)| *is_on).map(|(field, _)| field.to_string()));
        let forbidden = self.capabilities.add.iter().filter(|name| *name != "NET_BIND_SERVICE");
        refused.extend(forbidden.map(|name| format!("the capability {name}")));
        let profile = self.seccomp_profile.r#type.as_ref().filter(|kind| *kind != "RuntimeDefault");
        refused.extend(profile.map(|kind| format!("the seccomp profile {kind}")));
        refused
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("{containers: [{name: a}], volumes: [{name: b, emptyDir: {}}]}", &[])]
    #[case("{securityContext: {runAsUser: 1000660000, runAsGroup: 1, seccompProfile: {type: RuntimeDefault}}}", &[])]
    #[case("{securityContext: {runAsUser: 1001, fsGroup: 0}}", &["runAsUser 1001", "fsGroup 0"])]
    #[case("{hostPID: true, volumes: [{name: b, hostPath: {path: /}}]}", &["hostPID", "a hostPath volume"])]
    #[case("{initContainers: [{name: a, securityContext: {privileged: true}}]}", &["privileged in a"])]
    #[case("{containers: [{name: a, securityContext: {capabilities: {add: [NET_BIND_SERVICE, CHOWN]}}}]}", &["the capability CHOWN in a"])]
    fn restricted_v2_refuses(#[case] spec: &str, #[case] expected: &[&str]) {
        let pod: PodSpec = shakedown_model::views::parse(spec);
        assert_eq!(pod.refused_fields(), expected);
    }
}
