//! Checks on the objects in the cluster.

use anyhow::Result;
use kube::core::GroupVersion;
use serde_json::Value;
use shakedown_cluster::{Api, fetch};
use shakedown_model::document::{mismatches, plain};
use shakedown_model::outcome::CheckRecord;
use shakedown_model::views::Metadata;

pub async fn present(pattern: &Value, api: &Api) -> Result<CheckRecord> {
    let candidates = candidates(pattern, api).await?;
    let nearest = candidates.iter().map(|object| mismatches(pattern, object)).min_by_key(Vec::len);
    let failed = nearest.unwrap_or_else(|| vec!["there is none".into()]);
    Ok(CheckRecord { check: format!("the cluster has {}", describe(pattern)), failed })
}

pub async fn absent(pattern: &Value, api: &Api) -> Result<CheckRecord> {
    let candidates = candidates(pattern, api).await?;
    let matching = candidates.iter().filter(|object| mismatches(pattern, object).is_empty());
    let failed = matching.map(|object| format!("there is {}", Metadata::of(object).name)).collect();
    Ok(CheckRecord { check: format!("the cluster has no {}", describe(pattern)), failed })
}

fn describe(pattern: &Value) -> String {
    let name = pattern["metadata"]["name"].as_str().map(|name| format!(" {name}"));
    format!("{}{}", plain(&pattern["kind"]), name.unwrap_or_default())
}

/// The objects of that kind, and of that name if one is given. A kind that is not served has none.
async fn candidates(pattern: &Value, api: &Api) -> Result<Vec<Value>> {
    let version: GroupVersion = plain(&pattern["apiVersion"]).parse()?;
    let Some(resource) = api.resource_of(&version.with_kind(&plain(&pattern["kind"]))).await?
    else {
        return Ok(Vec::new());
    };
    let path = format!("{}/{}", Api::root(&resource.group, &resource.version), resource.plural);
    let mut found: Vec<Value> = fetch::list(api, &path).await?;
    let name = &pattern["metadata"]["name"];
    found.retain(|object| name.is_null() || *name == Metadata::of(object).name);
    // The items of a list of built-in objects have no `apiVersion` or `kind`.
    for object in &mut found {
        object["apiVersion"] = pattern["apiVersion"].clone();
        object["kind"] = pattern["kind"].clone();
    }
    Ok(found)
}
