//! Reads objects from the API server as [views](shakedown_model::views).

use anyhow::Result;
use serde::de::DeserializeOwned;

use crate::views::{Pod, Service, view};
use crate::{Api, items};

pub const STORAGE_CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";

/// The path of a namespaced object of the core group, or of its collection if `name` is empty.
pub fn core_path(resource: &str, namespace: &str, name: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/{resource}/{name}").trim_end_matches('/').into()
}

pub fn pod_path(pod: &Pod) -> String {
    core_path("pods", &pod.metadata.namespace, &pod.metadata.name)
}

pub async fn get<T: DeserializeOwned + Default>(api: &Api, path: &str) -> Result<Option<T>> {
    Ok(api.get(path).await?.as_ref().map(view))
}

pub async fn list<T: DeserializeOwned + Default>(api: &Api, path: &str) -> Result<Vec<T>> {
    Ok(items(&api.get(path).await?.unwrap_or_default()["items"]).map(view).collect())
}

pub async fn pods(api: &Api, namespace: &str) -> Result<Vec<Pod>> {
    list(api, &core_path("pods", namespace, "")).await
}

/// A Service that does not exist selects no Pod.
pub async fn service(api: &Api, namespace: &str, name: &str) -> Result<Service> {
    Ok(get(api, &core_path("services", namespace, name)).await?.unwrap_or_default())
}

/// Whether a Service selects a ready Pod.
pub async fn is_served(api: &Api, namespace: &str, name: &str) -> Result<bool> {
    let service = service(api, namespace, name).await?;
    Ok(pods(api, namespace).await?.iter().any(|pod| pod.is_ready() && service.selects(pod)))
}
