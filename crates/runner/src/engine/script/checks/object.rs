//! Checks on the objects in the cluster.

use anyhow::Result;
use kube::core::GroupVersion;
use serde_json::Value;
use shakedown_cluster::{Api, fetch};
use shakedown_model::document::{mismatches, plain};
use shakedown_model::outcome::CheckRecord;
use shakedown_model::views::Metadata;

pub async fn present(like: &Value, api: &Api) -> Result<CheckRecord> {
    let candidates = candidates(like, api).await?;
    let nearest = candidates.iter().map(|object| mismatches(like, object)).min_by_key(Vec::len);
    let failed = nearest.unwrap_or_else(|| vec!["there is none".into()]);
    Ok(CheckRecord { check: format!("the cluster has {}", words(like)), failed })
}

pub async fn absent(like: &Value, api: &Api) -> Result<CheckRecord> {
    let candidates = candidates(like, api).await?;
    let fitting = candidates.iter().filter(|object| mismatches(like, object).is_empty());
    let failed = fitting.map(|object| format!("there is {}", Metadata::of(object).name)).collect();
    Ok(CheckRecord { check: format!("the cluster has no {}", words(like)), failed })
}

fn words(like: &Value) -> String {
    let name = like["metadata"]["name"].as_str().map(|name| format!(" {name}"));
    format!("{}{}", plain(&like["kind"]), name.unwrap_or_default())
}

/// The objects of that kind, and of that name if one is given. A kind that is not served has none.
async fn candidates(like: &Value, api: &Api) -> Result<Vec<Value>> {
    let version: GroupVersion = plain(&like["apiVersion"]).parse()?;
    let Some(resource) = api.resource_of(&version.with_kind(&plain(&like["kind"]))).await? else {
        return Ok(Vec::new());
    };
    let path = format!("{}/{}", Api::root(&resource.group, &resource.version), resource.plural);
    let mut found: Vec<Value> = fetch::list(api, &path).await?;
    let name = &like["metadata"]["name"];
    found.retain(|object| name.is_null() || *name == Metadata::of(object).name);
    // The items of a list of built-in objects don't say what they are.
    for object in &mut found {
        object["apiVersion"] = like["apiVersion"].clone();
        object["kind"] = like["kind"].clone();
    }
    Ok(found)
}
