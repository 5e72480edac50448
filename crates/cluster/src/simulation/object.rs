//! Small questions about Pods and Services.

use anyhow::Result;
use serde_json::Value;

use crate::{Api, items};

/// A namespace and a name.
pub type ServiceName = (String, String);

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn meta<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"][key])
}

pub fn core_path(resource: &str, namespace: &str, name: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/{resource}/{name}").trim_end_matches('/').into()
}

pub fn path_of(resource: &str, object: &Value) -> String {
    core_path(resource, meta(object, "namespace"), meta(object, "name"))
}

pub fn is_going(object: &Value) -> bool {
    !meta(object, "deletionTimestamp").is_empty()
}

pub fn is_ready(pod: &Value) -> bool {
    !is_going(pod) && Api::condition(pod, "Ready") == Some(true)
}

pub fn has_ended(pod: &Value) -> bool {
    matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
}

pub fn selects(service: &Value, pod: &Value) -> bool {
    let selector = service["spec"]["selector"].as_object().filter(|it| !it.is_empty());
    let labels = &pod["metadata"]["labels"];
    selector.is_some_and(|selector| selector.iter().all(|(key, value)| labels[key] == *value))
}

/// What a Pod belongs to, as `RESOURCE/NAMESPACE/NAME`. One with no owner belongs to itself.
pub fn workload_of(pod: &Value) -> String {
    let (namespace, metadata) = (meta(pod, "namespace"), &pod["metadata"]);
    let Some(owner) = items(&metadata["ownerReferences"]).find(|it| it["controller"] == true)
    else {
        return format!("pods/{namespace}/{}", meta(pod, "name"));
    };
    let hash = format!("-{}", text(&metadata["labels"]["pod-template-hash"]));
    match (text(&owner["kind"]), text(&owner["name"])) {
        ("ReplicaSet", name) if name.ends_with(&hash) => {
            format!("deployments/{namespace}/{}", &name[..name.len() - hash.len()])
        }
        (kind, name) => format!("{}s/{namespace}/{name}", kind.to_lowercase()),
    }
}

pub async fn list(api: &Api, path: &str) -> Result<Vec<Value>> {
    Ok(items(&api.get(path).await?.unwrap_or_default()["items"]).cloned().collect())
}

/// Whether a Service leads to a ready Pod.
pub async fn is_served(api: &Api, namespace: &str, name: &str) -> Result<bool> {
    let service = api.get(&core_path("services", namespace, name)).await?.unwrap_or_default();
    let pods = list(api, &core_path("pods", namespace, "")).await?;
    Ok(pods.iter().any(|pod| is_ready(pod) && selects(&service, pod)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[rstest::rstest]
    #[case("ReplicaSet", "web-5d8f", "deployments/a/web")]
    #[case("ReplicaSet", "bare", "replicasets/a/bare")]
    #[case("Job", "migrate", "jobs/a/migrate")]
    fn a_pod_belongs_to(#[case] kind: &str, #[case] name: &str, #[case] workload: &str) {
        let pod = json!({"metadata": {
            "namespace": "a",
            "labels": {"pod-template-hash": "5d8f"},
            "ownerReferences": [{"kind": kind, "name": name, "controller": true}],
        }});
        assert_eq!(super::workload_of(&pod), workload);
    }
}
