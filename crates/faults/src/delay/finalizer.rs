//! Keeps a deleted object terminating.

use anyhow::{Result, bail};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use shakedown_cluster::Api;
use shakedown_model::views::{Metadata, Status, view};

const FINALIZER: &str = "shakedown.example.com/slow";
const ATTEMPTS: usize = 20;

/// Returns whether the object exists.
pub async fn add(api: &Api, path: &str) -> Result<bool> {
    set(api, path, Some(FINALIZER)).await
}

pub async fn remove(api: &Api, path: &str) -> Result<()> {
    set(api, path, None).await.map(drop)
}

async fn set(api: &Api, path: &str, ours: Option<&str>) -> Result<bool> {
    let mut response = Value::Null;
    for _ in 0..ATTEMPTS {
        let Some(object) = api.get(path).await? else { return Ok(false) };
        let Metadata { resource_version, mut finalizers, .. } = Metadata::of(&object);
        finalizers.retain(|finalizer| finalizer != FINALIZER);
        finalizers.extend(ours.map(String::from));
        let patch =
            json!({"metadata": {"resourceVersion": resource_version, "finalizers": finalizers}});
        let status;
        (status, response) = api.send(Method::PATCH, path, Some(&patch)).await?;
        match status {
            StatusCode::OK => return Ok(true),
            StatusCode::CONFLICT | StatusCode::NOT_FOUND => {}
            _ => break,
        }
    }
    bail!("cannot change the finalizers of {path}: {:?}", view::<Status>(&response).message)
}
