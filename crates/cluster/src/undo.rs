//! Takes a cluster back to its first state, where that can be done for sure.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use shakedown_model::journal::{ApiRequest, CRDS, Entry};

use crate::{Api, Cluster, until};

/// Past this, a new cluster is the quicker way.
const LIMIT: Duration = Duration::from_secs(10);
const MOST_OBJECTS: usize = 100;
/// No controller makes anything out of these, and the server keeps no copy that could lag.
const INERT: [&str; 3] = [CRDS, "configmaps", "secrets"];

/// The objects that a run made, all of which can be removed without a trace. A rewind needs no list.
#[derive(Debug)]
pub struct Undo(Option<Vec<ApiRequest>>);

impl Undo {
    /// `None` if, on a cluster with a node, the subject changed an object that it had not made, or made one that acts.
    pub fn of(journal: &[Entry], cluster: &dyn Cluster) -> Option<Self> {
        match cluster.node() {
            None => Some(Self(None)),
            Some(_) => made_objects(journal).map(|made| Self(Some(made))),
        }
    }

    /// Returns once they have gone. After an error the cluster must not be used again.
    pub async fn apply(&self, cluster: &dyn Cluster) -> Result<()> {
        match &self.0 {
            Some(made) => tokio::time::timeout(LIMIT, remove(cluster.api(), made)).await?,
            None => cluster.rewind().await,
        }
    }
}

fn made_objects(journal: &[Entry]) -> Option<Vec<ApiRequest>> {
    if !Entry::is_whole(journal) {
        return None;
    }
    let (mut made, mut paths, mut crds) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for request in journal.iter().filter_map(Entry::api) {
        // Reviews of access are answered, not stored.
        if !request.is_write() || (400..500).contains(&request.status) || request.is_review() {
            continue;
        }
        let resource = request.resource.as_str();
        let is_inert = INERT.contains(&resource) || crds.contains(&request.qualified_resource());
        if request.status == 201
            && is_inert
            && !request.name.is_empty()
            && request.subresource.is_empty()
        {
            paths.insert(Api::path_of(request));
            crds.extend((resource == CRDS).then(|| request.name.clone()));
            made.push(request.clone());
        } else if !paths.contains(&Api::path_of(request)) {
            return None;
        }
    }
    (made.len() <= MOST_OBJECTS).then_some(made)
}

async fn remove(api: &Api, made: &[ApiRequest]) -> Result<()> {
    let mut gone: Vec<_> = made.iter().map(Api::path_of).collect();
    let mut groups = BTreeSet::new();
    for (request, path) in made.iter().zip(gone.clone()).rev() {
        let Some(object) = api.get(&path).await? else { continue };
        if object["metadata"]["deletionTimestamp"].is_string() {
            api.merge(&path, &json!({"metadata": {"finalizers": null}})).await?;
        }
        api.delete(&path).await?;
        if request.resource == CRDS {
            let group = object["spec"]["group"].as_str().unwrap_or_default().to_string();
            gone.push(format!("/apis/{group}"));
            groups.insert(group);
        }
    }
    for path in &gone {
        until(path, LIMIT, || async { Ok(api.get(path).await?.is_none()) }).await?;
    }
    until("discovery", LIMIT, || async {
        let catalog = api.catalog().await?;
        Ok(!groups.iter().any(|group| catalog.lists_group(group)))
    })
    .await
}
