//! Checks whether the cluster has finished a reaction.

use anyhow::Result;
use tokio::sync::OnceCell;

use super::Reaction;
use crate::simulation::{Progress, Simulation, progress};
use crate::views::{AnyObject, Crd, condition, view};
use crate::{Api, Catalog, policies};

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
    let AnyObject { metadata, status, .. } = view(&object);
    let is_terminating = metadata.is_terminating();
    let condition = |name| condition(&status.conditions, name);
    let has_happened = match reaction {
        Reaction::ServeCrd(_) if is_terminating || condition("NamesAccepted") == Some(false) => {
            true
        }
        Reaction::ServeCrd(_) => {
            condition("Established") == Some(true)
                && is_served(api, view(&object), discovery).await?
        }
        Reaction::AddServiceAccount(_) => {
            is_terminating || api.get(&format!("{path}/serviceaccounts/default")).await?.is_some()
        }
        // Any condition means that the controller has tried, and is blocked.
        Reaction::RemoveNamespace(_) => {
            !is_terminating || status.conditions.iter().any(|condition| condition.status == "True")
        }
        Reaction::Reconcile(_) | Reaction::LoadPolicies => true,
    };
    Ok(Progress::done_if(has_happened))
}

async fn is_served(api: &Api, Crd { spec }: Crd, discovery: &OnceCell<Catalog>) -> Result<bool> {
    let catalog = discovery.get_or_try_init(|| api.catalog()).await?;
    for version in spec.versions.iter().filter(|version| version.served) {
        if !catalog.lists_resource(&spec.group, &version.name, &spec.names.plural).await {
            return Ok(false);
        }
    }
    Ok(true)
}
