//! Reads a cluster's objects from its server.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};
use shakedown_cluster::{Api, Cluster};
use shakedown_judge::inventory::{Inventory, Object};
use shakedown_judge::tools::TOOLS;
use shakedown_model::journal::{Answer, CRDS, Entry, inventory};

use super::fields::{defaulted, managers, own_fields};

/// What controllers make for a subject. A run changes nothing else but what it writes itself.
const MADE_BY_CONTROLLERS: [(&str, &str); 4] = [
    ("jobs.batch", "/apis/batch/v1/jobs"),
    ("persistentvolumeclaims", "/api/v1/persistentvolumeclaims"),
    ("persistentvolumes", "/api/v1/persistentvolumes"),
    ("pods", "/api/v1/pods"),
];
const WARNINGS: &str = "/api/v1/events?fieldSelector=type%3DWarning";
const LISTS_AT_ONCE: usize = 4;

/// Every object of each resource that this run, its `control` or a controller has written.
pub async fn read(
    cluster: &dyn Cluster,
    journal: &[Entry],
    control: &[Entry],
) -> Result<Inventory> {
    let writes = || {
        control
            .iter()
            .chain(journal)
            .filter_map(Entry::api)
            .filter(|request| request.changed_an_object())
    };
    let written: IndexSet<_> = writes().map(|request| request.object()).collect();
    let of_played_containers =
        journal.iter().filter(|entry| entry.api().is_none()).filter_map(Entry::api_of_anyone);
    let mut paths = IndexMap::new();
    for write in writes().chain(of_played_containers.filter(|request| request.changed_an_object()))
    {
        let path = format!("{}/{}", Api::root(&write.group, &write.version), write.resource);
        paths.entry(write.qualified_resource()).or_insert(path);
    }
    if cluster.has_controllers() {
        for (resource, path) in MADE_BY_CONTROLLERS {
            paths.entry(resource.into()).or_insert(path.into());
        }
    }
    let api = cluster.api();
    let managers = &Arc::new(managers(journal));
    let list = |(resource, path): (String, String)| async move {
        (list(api, &resource, &path, managers).await, resource)
    };
    let mut lists = futures::stream::iter(paths).map(list).buffered(LISTS_AT_ONCE);

    let mut found = Inventory::default();
    while let Some((objects, resource)) = lists.next().await {
        match objects {
            Ok(objects) => found.objects.extend(objects),
            Err(_) => _ = found.unreadable.insert(resource),
        }
    }
    let deleted = found.objects.iter().filter(|object| object.is_deleted);
    let deleted: HashSet<_> = deleted.map(|object| object.id.short()).collect();
    for object in &mut found.objects {
        let id = &object.id;
        object.is_terminating |= deleted.contains(&format!("namespaces/{}", id.namespace))
            || deleted.contains(&format!("{CRDS}/{}", id.resource));
        object.is_written = written.contains(id);
    }
    found
        .objects
        .sort_by_cached_key(|object| written.get_index_of(&object.id).unwrap_or(usize::MAX));
    found.objects.extend(pushes(journal));
    found.warnings = warnings(api).await;
    Ok(found)
}

async fn list(
    api: &Api,
    resource: &str,
    path: &str,
    managers: &Arc<BTreeSet<String>>,
) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    let mut next = Some(String::new());
    while let Some(after) = next {
        let page;
        (page, next) = api.page(path, &after).await?;
        let resource = resource.to_owned();
        let managers = managers.clone();
        let read = move || {
            page.into_iter().map(|value| object(&resource, value, &managers)).collect::<Vec<_>>()
        };
        objects.extend(tokio::task::spawn_blocking(read).await?);
    }
    Ok(objects)
}

fn object(resource: &str, mut value: Value, managers: &BTreeSet<String>) -> Object {
    let mut object = Object::of(resource, &value);
    // It holds a whole chart, and only its labels are looked at.
    if TOOLS.is_history(&object.id.short()) {
        value["data"] = Value::Null;
    }
    object.defaulted = defaulted(&value, managers);
    object.fields = own_fields(resource, value, managers).to_string().into();
    object
}

/// The warning Events. If they cannot be listed, there are none.
async fn warnings(api: &Api) -> BTreeSet<(String, String)> {
    let (events, _) = api.page(WARNINGS, "").await.unwrap_or_default();
    let warning = |event: &Value| {
        let object = &event["involvedObject"];
        let label =
            format!("{}/{}", object["kind"].as_str()?.to_lowercase(), object["name"].as_str()?);
        Some((label, event["message"].as_str()?.to_owned()))
    };
    // A Pod's own condition tells whether the scheduler's refusal still stands.
    events
        .iter()
        .filter(|event| event["reason"] != "FailedScheduling")
        .filter_map(warning)
        .collect()
}

fn pushes(journal: &[Entry]) -> impl Iterator<Item = Object> {
    let pushes = journal.iter().filter_map(Entry::registry);
    let pushes =
        pushes.filter(|request| request.method == "PUT" && request.answer == Answer::Status(201));
    let names = pushes.filter_map(|request| {
        let (repository, reference) =
            request.path.strip_prefix("/v2")?.rsplit_once("/manifests/")?;
        Some(format!("{}{repository}:{reference}", request.host))
    });
    names
        .into_iter()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|name| Object::outside(inventory::IMAGES, name, json!({})))
}
