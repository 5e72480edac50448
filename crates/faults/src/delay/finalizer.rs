//! Keeps a deleted object terminating.

use anyhow::{Result, bail};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use shakedown_cluster::{Api, items};

const FINALIZER: &str = "shakedown.example.com/slow";
const ATTEMPTS: usize = 20;

/// Returns whether the object exists.
pub async fn add(api: &Api, path: &str) -> Result<bool> {
    set(api, path, Some(json!(FINALIZER))).await
}

pub async fn remove(api: &Api, path: &str) -> Result<()> {
    set(api, path, None).await.map(drop)
}

async fn set(api: &Api, path: &str, ours: Option<Value>) -> Result<bool> {
    let mut response = Value::Null;
    for _ in 0..ATTEMPTS {
        let Some(object) = api.get(path).await? else { return Ok(false) };
        let metadata = &object["metadata"];
        let others = items(&metadata["finalizers"]).filter(|finalizer| *finalizer != FINALIZER);
        let finalizers: Vec<_> = others.chain(&ours).collect();
        let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"], "finalizers": finalizers}});
        let status;
        (status, response) = api.send(Method::PATCH, path, Some(&patch)).await?;
        match status {
            StatusCode::OK => return Ok(true),
            StatusCode::CONFLICT | StatusCode::NOT_FOUND => {}
            _ => break,
        }
    }
    bail!("cannot change the finalizers of {path}: {}", response["message"])
}
