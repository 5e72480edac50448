//! Checks on the objects in the cluster.

use anyhow::Result;
use serde_json::Value;
use shakedown_cluster::{Api, items};
use shakedown_model::document::{mismatches, plain};
use shakedown_model::outcome::CheckRecord;

pub async fn present(like: &Value, api: &Api) -> Result<CheckRecord> {
    let candidates = candidates(like, api).await?;
    let nearest = candidates.iter().map(|object| mismatches(like, object)).min_by_key(Vec::len);
    let failed = nearest.unwrap_or_else(|| vec!["there is none".into()]);
    Ok(CheckRecord { check: format!("the cluster has {}", words(like)), failed })
}

pub async fn absent(like: &Value, api: &Api) -> Result<CheckRecord> {
    let candidates = candidates(like, api).await?;
    let fitting = candidates.iter().filter(|object| mismatches(like, object).is_empty());
    let failed =
        fitting.map(|object| format!("there is {}", plain(&object["metadata"]["name"]))).collect();
    Ok(CheckRecord { check: format!("the cluster has no {}", words(like)), failed })
}

fn words(like: &Value) -> String {
    let name = like["metadata"]["name"].as_str().map(|name| format!(" {name}"));
    format!("{}{}", plain(&like["kind"]), name.unwrap_or_default())
}

/// The objects of that kind, and of that name if one is given. A kind that is not served has none.
async fn candidates(like: &Value, api: &Api) -> Result<Vec<Value>> {
    let version = plain(&like["apiVersion"]);
    let (group, number) = version.split_once('/').unwrap_or(("", &version));
    let root = Api::root(group, number);
    let served = api.get(&root).await?.unwrap_or_default();
    let mut plurals = items(&served["resources"])
        .filter(|it| it["kind"] == like["kind"])
        .map(|it| plain(&it["name"]));
    let Some(plural) = plurals.find(|name| !name.contains('/')) else { return Ok(Vec::new()) };
    let list = api.get(&format!("{root}/{plural}")).await?.unwrap_or_default();
    let name = &like["metadata"]["name"];
    let mut found: Vec<_> = items(&list["items"])
        .filter(|it| name.is_null() || it["metadata"]["name"] == *name)
        .cloned()
        .collect();
    // The items of a list of built-in objects don't say what they are.
    for object in &mut found {
        object["apiVersion"] = like["apiVersion"].clone();
        object["kind"] = like["kind"].clone();
    }
    Ok(found)
}
