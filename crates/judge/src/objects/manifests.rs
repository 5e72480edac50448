//! Rendered manifests, which no server has seen, in place of a subject's objects.

use serde_json::{Map, Value};
use shakedown_model::journal::CRDS;
use shakedown_model::object::ObjectRef;

use super::{Object, Objects, Origin, Source};
use crate::Record;
use crate::views::{AnyObject, view};

/// Beside these, a kind is taken to be cluster-scoped if its name begins with `Cluster` or ends with `Class`.
const CLUSTER_SCOPED: [&str; 9] = [
    "APIService",
    "CSIDriver",
    "CustomResourceDefinition",
    "MutatingWebhookConfiguration",
    "Namespace",
    "PersistentVolume",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

impl<'a> Objects<'a> {
    /// The cluster of `control`, had its subject installed `manifests` into `namespace` instead.
    pub fn of_manifests(
        control: &'a Record,
        namespace: &str,
        manifests: impl IntoIterator<Item = &'a Value>,
    ) -> Self {
        let mut objects = Self::of(control).unwrap_or_default();
        objects.ended_early = false;
        for known in objects.by_resource.values_mut() {
            // Helm creates the release's namespace and the CRDs in `crds` without rendering them.
            known.retain(|object| match object.origin {
                Origin::Subject => matches!(object.id.plural(), "namespaces" | CRDS),
                _ => !object.is_derived(),
            });
            for object in known.iter_mut().filter(|object| object.origin == Origin::Subject) {
                object.origin = Origin::Setup;
            }
        }
        for manifest in manifests {
            let is_list =
                view::<AnyObject>(manifest).kind.is_some_and(|kind| kind.ends_with("List"));
            match manifest["items"].as_array() {
                Some(items) if is_list => {
                    for item in items {
                        objects.add_manifest(item, namespace);
                    }
                }
                _ => objects.add_manifest(manifest, namespace),
            }
        }
        objects
    }

    fn add_manifest(&mut self, manifest: &'a Value, namespace: &str) {
        let Some(id) = id_of(manifest, namespace) else { return };
        if let Some(known) = self.by_resource.get_mut(&id.resource) {
            known.retain(|object| object.id != id);
        }
        self.add(Object {
            sets_replicas: !view::<AnyObject>(manifest).spec.replicas.is_null(),
            ..Object::new(id, Origin::Subject, Source::Manifest(manifest))
        });
    }
}

/// The name by which violations refer to a manifest that is installed into `namespace`. `None` if it has no kind.
pub fn id_of(manifest: &Value, namespace: &str) -> Option<ObjectRef> {
    let AnyObject { api_version, kind, metadata, .. } = view(manifest);
    let kind = &*kind?;
    let mut resource = plural(kind);
    if let Some((group, _)) = api_version?.split_once('/') {
        resource += &format!(".{group}");
    }
    let is_cluster_scoped =
        kind.starts_with("Cluster") || kind.ends_with("Class") || CLUSTER_SCOPED.contains(&kind);
    let namespace = match metadata.namespace.as_str() {
        _ if is_cluster_scoped => "",
        "" => namespace,
        own => own,
    };
    let name = if metadata.name.is_empty() { "*" } else { &metadata.name };
    Some(ObjectRef::new(&resource, namespace, name))
}

/// The resource of a kind, by the convention that nearly all kinds follow.
pub(crate) fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e']) => format!("{stem}ies"),
        _ if kind == "endpoints" => kind,
        _ if kind.ends_with('s') => format!("{kind}es"),
        _ => format!("{kind}s"),
    }
}

/// `manifest` with the changes that rules rely on a server to make.
pub(super) fn as_stored(manifest: &Value) -> Value {
    let mut object = copy(manifest);
    if let Some(Value::Object(text)) = object.get_mut("stringData").map(Value::take) {
        let mut data: Map<_, _> = view(&object["data"]);
        data.extend(text);
        object["data"] = data.into();
    }
    object
}

/// Converts label values to strings, or a view would drop the whole map. Omits schemas, which are large and which no rule reads.
fn copy(value: &Value) -> Value {
    let text = |value: &Value| match value {
        Value::Null => "".into(),
        Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        _ => copy(value),
    };
    let field = |(key, value): (&String, &Value)| {
        let value = match (key.as_str(), value) {
            ("openAPIV3Schema", _) => Value::Null,
            ("annotations" | "labels" | "matchLabels" | "selector", Value::Object(labels)) => {
                labels.iter().map(|(key, value)| (key.clone(), text(value))).collect()
            }
            _ => copy(value),
        };
        (key.clone(), value)
    };
    match value {
        Value::Object(fields) => fields.iter().map(field).collect(),
        Value::Array(items) => items.iter().filter(|item| !item.is_null()).map(copy).collect(),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::Value;

    use crate::rules::apply_to_manifests;
    use crate::rules::fixtures::Fixture;
    use crate::views::parse;
    use crate::{Level, Levels};

    /// The subject has installed `web` and `old`, and the cluster has a Pod of `old` and a role.
    const CONTROL: &str = "
objects:
  services/old: {spec: {ports: [{port: 80}]}}
  deployments.apps/web: {spec: {template: {metadata: {labels: {app: old}}}}}
others:
  pods/web-1: {metadata: {labels: {app: old}, ownerReferences: [{}]}}
  clusterroles.rbac.authorization.k8s.io/edit: {rules: [{apiGroups: [''], resources: [pods], verbs: [patch]}]}";
    const WEB: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {app: web, tier: null}}, spec: {containers: [{image: web, env: [{valueFrom: {secretKeyRef: {name: s, key: k}}}]}]}}}}";
    const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: v}}";
    const EDIT: &str = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: web, namespace: other}, roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: ServiceAccount, name: default, namespace: default}]}";

    fn service(selector: &str) -> String {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: web}}, spec: {{selector: {{{selector}}}}}}}"
        )
    }

    #[rstest]
    #[case::sound(&[WEB, SECRET, &service("app: web, pod-template-hash: a")], &[])]
    #[case::the_controls_pod_is_gone(&[WEB, SECRET, &service("app: old")], &["Finding service-selects-no-pod services/web"])]
    #[case::in_a_list(&[WEB, SECRET, &format!("{{kind: List, items: [{}]}}", service("app: old"))], &["Finding service-selects-no-pod services/web"])]
    #[case::the_clusters_role_stays(&[WEB, SECRET, EDIT, &service("app: web, role: leader")], &[])]
    #[case::another_key(&[WEB, &SECRET.replace("k: v", "l: v")], &["Finding pod-cannot-start deployments.apps/web"])]
    #[case::a_doubt(&[WEB, "null"], &["Note pod-cannot-start deployments.apps/web"])]
    fn manifests_replace_the_subjects_objects(
        #[case] manifests: &[&str],
        #[case] expected: &[&str],
    ) {
        let control = parse::<Fixture>(CONTROL).record();
        let manifests: Vec<Value> = manifests.iter().map(|yaml| parse(yaml)).collect();
        let found = apply_to_manifests(&control, "default", &manifests, &Levels::default());
        let line = |(rule, level, violation): (_, Level, crate::Violation)| {
            format!("{level:?} {rule} {}", violation.object.unwrap())
        };
        assert_eq!(found.into_iter().map(line).collect::<Vec<_>>(), expected);
    }

    #[rstest]
    #[case::absent(true, 1)]
    #[case::not_read(false, 0)]
    fn only_what_was_read_can_be_absent(#[case] is_complete: bool, #[case] expected: usize) {
        let mut control = parse::<Fixture>(CONTROL).record();
        control.inventory.as_mut().unwrap().is_complete = is_complete;
        let found = apply_to_manifests(&control, "default", [&parse(WEB)], &Levels::default());
        assert_eq!(found.len(), expected);
    }
}
