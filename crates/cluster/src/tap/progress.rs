//! Checks whether the cluster has finished a reaction.

use anyhow::Result;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::Reaction;
use crate::simulation::{Progress, Simulation, progress};
use crate::{Api, Catalog, items, policies};

/// `path` is the path of the written object. `discovery` is cached for one round of polling.
pub async fn of(
    api: &Api,
    simulation: Option<&Simulation>,
    reaction: &Reaction,
    path: &str,
    discovery: &OnceCell<Catalog>,
) -> Result<Progress> {
    match (reaction, simulation) {
        (Reaction::Reconcile(target), Some(simulation)) => {
            return progress(simulation, target, path).await;
        }
        (Reaction::LoadPolicies, _) => {
            return policies::catch_up(api).await.map(|()| Progress::Done);
        }
        _ => {}
    }
    let Some(object) = api.get(path).await? else { return Ok(Progress::Done) };
    let is_terminating = !object["metadata"]["deletionTimestamp"].is_null();
    let has_happened = match reaction {
        Reaction::ServeCrd(_)
            if is_terminating || Api::condition(&object, "NamesAccepted") == Some(false) =>
        {
            true
        }
        Reaction::ServeCrd(_) => {
            Api::condition(&object, "Established") == Some(true)
                && is_served(api, &object, discovery).await?
        }
        Reaction::AddServiceAccount(_) => {
            is_terminating || api.get(&format!("{path}/serviceaccounts/default")).await?.is_some()
        }
        // Any condition means that the controller has tried, and is blocked.
        Reaction::RemoveNamespace(_) => {
            !is_terminating
                || items(&object["status"]["conditions"])
                    .any(|condition| condition["status"] == "True")
        }
        Reaction::Reconcile(_) | Reaction::LoadPolicies => true,
    };
    Ok(Progress::done_if(has_happened))
}

async fn is_served(api: &Api, crd: &Value, discovery: &OnceCell<Catalog>) -> Result<bool> {
    let spec = &crd["spec"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let group = text(&spec["group"]);
    let plural = text(&spec["names"]["plural"]);
    let catalog = discovery.get_or_try_init(|| api.catalog()).await?;
    for version in items(&spec["versions"]).filter(|version| version["served"] == true) {
        if !catalog.lists_resource(&group, &text(&version["name"]), &plural).await {
            return Ok(false);
        }
    }
    Ok(true)
}
