//! Removes the fields of an object that the subject did not set.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use shakedown_cluster::items;
use shakedown_faults::MARK;
use shakedown_model::journal::Entry;
use shakedown_model::views::{view, views};

const SET_BY_THE_SERVER: [&str; 10] = [
    "/status",
    "/spec/nodeName",
    "/metadata/creationTimestamp",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/selfLink",
    "/metadata/uid",
    "/metadata/annotations/deployment.kubernetes.io~1revision",
    "/metadata/annotations/deprecated.daemonset.template.generation",
];
/// This annotation repeats the object, including its secrets, and only shows which command wrote it last.
const LAST_APPLIED: &str =
    "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";

views! {
    struct Managed { metadata: ManagedMetadata }
    struct ManagedMetadata { uid: Value, managed_fields: Vec<Owner> }
    struct Owner { manager: Option<String>, operation: String, fields_v1: Value }
}

/// The subject's field managers.
pub fn managers(journal: &[Entry]) -> BTreeSet<String> {
    let writes = journal.iter().filter_map(Entry::api).filter(|request| request.is_write());
    let named = writes.map(|request| request.detail.manager.to_lowercase());
    // The server uses these managers for a client with no name, and for fields that predate field tracking.
    named.chain(["unknown", "before-first-apply"].map(String::from)).collect()
}

/// `object` without what the server, a controller or a fault has written into it.
pub fn own_fields(resource: &str, mut object: Value, managers: &BTreeSet<String>) -> Value {
    let ManagedMetadata { uid, managed_fields } = view::<Managed>(&object).metadata;
    let (own, others): (Vec<_>, Vec<_>) =
        managed_fields.iter().partition(|owner| is_own(owner, managers));
    let own: Vec<_> = own.into_iter().map(|owner| &owner.fields_v1).collect();
    for owner in others {
        remove_foreign(&mut object, &owner.fields_v1, &own);
    }

    for path in SET_BY_THE_SERVER.into_iter().chain([LAST_APPLIED]) {
        remove(&mut object, path);
    }
    remove_volatile(&mut object, &uid);
    if let Some(role) = object.as_object_mut().filter(|role| role.contains_key("aggregationRule")) {
        role.shift_remove("rules");
    }
    if resource == "services" {
        forget_allocated_ports(&mut object, &own);
    }
    if resource == "secrets"
        && let Some(data) = object.get_mut("data")
    {
        decode(data);
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|_, value| !is_empty(value));
    }
    object
}

fn is_own(owner: &Owner, managers: &BTreeSet<String>) -> bool {
    managers.contains(&owner.manager.as_deref().unwrap_or("unknown").to_lowercase())
}

/// The paths in the `spec` of `object` that the subject has not applied. Empty unless it only used server-side apply.
pub fn defaulted(object: &Value, managers: &BTreeSet<String>) -> Vec<String> {
    let mut own = view::<Managed>(object).metadata.managed_fields;
    own.retain(|owner| is_own(owner, managers));
    match &own[..] {
        [owner] if owner.operation == "Apply" => {
            unowned("spec", &object["spec"], &owner.fields_v1["f:spec"])
        }
        _ => Vec::new(),
    }
}

/// The paths below `path` that the field set `owned` lacks.
fn unowned(path: &str, value: &Value, owned: &Value) -> Vec<String> {
    // An empty set stands for the whole value.
    let Some(owned) = owned.as_object().filter(|set| !set.is_empty()) else { return Vec::new() };
    let mut paths = Vec::new();
    for (name, field) in value.as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        match owned.get(&format!("f:{name}")) {
            Some(below) => paths.extend(unowned(&path, field, below)),
            None => paths.push(path),
        }
    }
    for (index, item) in items(value).enumerate() {
        let names_item = |key: &str| key.strip_prefix("k:").is_some_and(|key| is_item(key, item));
        for (_, below) in owned.iter().filter(|(key, _)| names_item(key)) {
            paths.extend(unowned(&format!("{path}[{index}]"), item, below));
        }
    }
    paths
}

/// Whether `identity`, from a key of a field set, names this item of a list.
fn is_item(identity: &str, item: &Value) -> bool {
    match serde_json::from_str(identity).unwrap_or_default() {
        Value::Object(keys) => keys.iter().all(|(key, value)| item[key] == *value),
        identity => *item == identity,
    }
}

/// An object that the subject has not written. Of a Secret, only the keys are kept.
pub fn all_fields(resource: &str, mut object: Value) -> Value {
    for path in ["/status", "/metadata/managedFields", LAST_APPLIED] {
        remove(&mut object, path);
    }
    if resource == "secrets"
        && let Some(Value::Object(data)) = object.get_mut("data")
    {
        for value in data.values_mut() {
            *value = "".into();
        }
    }
    object
}

fn remove(object: &mut Value, path: &str) {
    let (parent, key) = path.rsplit_once('/').unwrap_or_default();
    if let Some(Value::Object(fields)) = object.pointer_mut(parent) {
        fields.shift_remove(&key.replace("~1", "/"));
    }
}

/// Removes the fields in the set `theirs`, unless one of the sets `own` has them too.
fn remove_foreign(value: &mut Value, theirs: &Value, own: &[&Value]) {
    for (key, below) in theirs.as_object().into_iter().flatten() {
        let own: Vec<_> = own.iter().filter_map(|set| set.get(key)).collect();
        let is_whole = own.is_empty() && below.as_object().is_none_or(|fields| fields.is_empty());
        match (key.split_once(':'), &mut *value) {
            (Some(("f", name)), Value::Object(fields)) => {
                let Some(field) = fields.get_mut(name) else { continue };
                remove_foreign(field, below, &own);
                if is_whole || (own.is_empty() && is_empty(field)) {
                    fields.shift_remove(name);
                }
            }
            (Some(("k" | "v", identity)), Value::Array(list)) => {
                let is_named = |item: &Value| is_item(identity, item);
                if is_whole || (own.is_empty() && below.get(".").is_some()) {
                    list.retain(|item| !is_named(item));
                }
                for item in list.iter_mut().filter(|item| is_named(item)) {
                    remove_foreign(item, below, &own);
                }
            }
            _ => {}
        }
    }
}

/// A node port that the subject has not asked for is the server's choice, and belongs to no manager.
fn forget_allocated_ports(service: &mut Value, own: &[&Value]) {
    let is_asked_for = |field: &str| own.iter().any(|set| set.to_string().contains(field));
    let Some(spec) = service["spec"].as_object_mut() else { return };
    if !is_asked_for("f:healthCheckNodePort") {
        spec.shift_remove("healthCheckNodePort");
    }
    if is_asked_for("f:nodePort") {
        return;
    }
    let ports = spec.get_mut("ports");
    for port in ports.and_then(Value::as_array_mut).into_iter().flatten() {
        port.as_object_mut().map(|port| port.shift_remove("nodePort"));
    }
}

/// Decodes a Secret's values, so that a comparison can separate their stable and varying parts.
fn decode(data: &mut Value) {
    for value in data.as_object_mut().into_iter().flat_map(|data| data.values_mut()) {
        let bytes = value.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        if let Some(text) = bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
            *value = text.into();
        }
    }
}

/// Removes the harness's marks, and the addresses and ids that the server picks.
fn remove_volatile(value: &mut Value, uid: &Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, value| match key.as_str() {
                "clusterIP" => value == "None",
                "clusterIPs" => false,
                "caBundle" => {
                    let own = value
                        .as_str()
                        .and_then(shakedown_cluster::simulation::without_our_authority);
                    if let Some(own) = own {
                        *value = own.into();
                    }
                    true
                }
                _ => !key.starts_with(MARK) && (value != uid || uid.is_null()),
            });
            for value in fields.values_mut() {
                remove_volatile(value, uid);
            }
        }
        Value::Array(list) => {
            list.retain(|item| !item.as_str().is_some_and(|text| text.starts_with(MARK)));
            for item in list.iter_mut() {
                remove_volatile(item, uid);
            }
        }
        _ => {}
    }
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| fields.is_empty())
        || value.as_array().is_some_and(Vec::is_empty)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[rstest::rstest]
    #[case("f:port", json!({"ports": [{"port": 80}]}))]
    #[case("f:nodePort", json!({"ports": [{"port": 80, "nodePort": 30080}]}))]
    fn a_node_port_counts_only_if_it_was_asked_for(
        #[case] field: &str,
        #[case] left: serde_json::Value,
    ) {
        let owned = json!({"f:spec": {"f:ports": {"k:{\"port\":80}": {field: {}}}}});
        let service = json!({
            "metadata": {"managedFields": [{"manager": "installer", "fieldsV1": owned}]},
            "spec": {"healthCheckNodePort": 31000, "ports": [{"port": 80, "nodePort": 30080}]},
        });
        let found = super::own_fields("services", service, &["installer".into()].into());
        assert_eq!(found["spec"], left);
    }

    #[rstest::rstest]
    #[case("Apply", &["spec.containers[0].imagePullPolicy", "spec.dnsPolicy"])]
    #[case("Update", &[])]
    fn only_an_apply_shows_the_defaults(#[case] operation: &str, #[case] expected: &[&str]) {
        let container = json!({"k:{\"name\":\"a\"}": {".": {}, "f:name": {}}});
        let owned = json!({"f:spec": {"f:containers": container, "f:nodeSelector": {}}});
        let pod = json!({
            "metadata": {"managedFields": [{"manager": "helm", "operation": operation, "fieldsV1": owned}]},
            "spec": {
                "containers": [{"name": "a", "imagePullPolicy": "Always"}],
                "nodeSelector": {"disk": "ssd"},
                "dnsPolicy": "ClusterFirst",
            },
        });
        assert_eq!(super::defaulted(&pod, &["helm".into()].into()), expected);
    }

    #[test]
    fn only_what_the_subject_wrote_is_left() {
        let object = json!({
            "metadata": {
                "name": "a", "uid": "u", "labels": {"job": "u", "mine": "x"},
                "annotations": {"shakedown.example.com/released": "true"},
                "managedFields": [
                    {"manager": "Installer", "fieldsV1": {"f:data": {"f:mine": {}, "f:both": {}}}},
                    {"manager": "controller", "fieldsV1": {
                        "f:data": {"f:token": {}, "f:both": {}},
                        "f:secrets": {".": {}, "k:{\"name\":\"t\"}": {".": {}}},
                    }},
                ],
            },
            "data": {"mine": "1", "both": "2", "token": "3"},
            "secrets": [{"name": "t"}],
            "status": {"ready": true},
        });
        let left = json!({"metadata": {"name": "a", "labels": {"mine": "x"}}, "data": {"mine": "1", "both": "2"}});
        assert_eq!(super::own_fields("configmaps", object, &["installer".into()].into()), left);
    }
}
