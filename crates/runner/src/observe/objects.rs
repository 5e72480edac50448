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

use super::fields::{managers, own_fields};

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
    let writes =
        || control.iter().chain(journal).filter_map(Entry::api).filter(|it| it.changed_an_object());
    let places: IndexSet<_> =
        writes().map(|it| (it.qualified_resource(), &*it.namespace, it.object_name())).collect();
    let mut paths = IndexMap::new();
    for write in writes() {
        let path = format!("{}/{}", Api::root(&write.group, &write.version), write.resource);
        paths.entry(write.qualified_resource()).or_insert(path);
    }
    for (resource, path) in MADE_BY_CONTROLLERS.into_iter().filter(|_| cluster.has_controllers()) {
        paths.entry(resource.into()).or_insert(path.into());
    }
    let (api, managers) = (cluster.api(), &Arc::new(managers(journal)));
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
    let going = found.objects.iter().filter(|it| it.is_going);
    let going: HashSet<_> = going.map(|it| (it.plural().to_owned(), it.name.clone())).collect();
    let turn = |it: &Object| places.get_index_of(&(it.resource.clone(), &*it.namespace, &*it.name));
    for object in &mut found.objects {
        let holders = [("namespaces", &object.namespace), (CRDS, &object.resource)];
        object.is_going |= holders
            .into_iter()
            .any(|(resource, name)| going.contains(&(resource.into(), name.clone())));
        object.is_written = turn(object).is_some();
    }
    found.objects.sort_by_cached_key(|it| turn(it).unwrap_or(usize::MAX));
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
    let (mut objects, mut next) = (Vec::new(), Some(String::new()));
    while let Some(after) = next {
        let page;
        (page, next) = api.page(path, &after).await?;
        let (resource, managers) = (resource.to_owned(), managers.clone());
        let read =
            move || Vec::from_iter(page.into_iter().map(|it| object(&resource, it, &managers)));
        objects.extend(tokio::task::spawn_blocking(read).await?);
    }
    Ok(objects)
}

fn object(resource: &str, mut value: Value, managers: &BTreeSet<String>) -> Object {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let metadata = &value["metadata"];
    let mut object = Object {
        resource: resource.into(),
        kind: text(&value["kind"]),
        namespace: text(&metadata["namespace"]),
        name: text(&metadata["name"]),
        is_going: !metadata["deletionTimestamp"].is_null(),
        is_hook: TOOLS.is_hook(&value),
        status: value["status"].to_string().into(),
        ..Object::default()
    };
    // It holds a whole chart, and only its labels are looked at.
    if TOOLS.is_history(&format!("{resource}/{}", object.name)) {
        value["data"] = Value::Null;
    }
    object.fields = own_fields(resource, value, managers).to_string().into();
    object
}

/// A server that cannot list them has none to tell of.
async fn warnings(api: &Api) -> BTreeSet<(String, String)> {
    let (events, _) = api.page(WARNINGS, "").await.unwrap_or_default();
    let warning = |event: &Value| {
        let object = &event["involvedObject"];
        let label =
            format!("{}/{}", object["kind"].as_str()?.to_lowercase(), object["name"].as_str()?);
        Some((label, event["message"].as_str()?.to_owned()))
    };
    // A Pod's own condition tells whether the scheduler's refusal still stands.
    events.iter().filter(|it| it["reason"] != "FailedScheduling").filter_map(warning).collect()
}

fn pushes(journal: &[Entry]) -> impl Iterator<Item = Object> {
    let pushes = journal.iter().filter_map(Entry::registry);
    let pushes = pushes.filter(|it| it.method == "PUT" && it.answer == Answer::Status(201));
    let names = pushes.filter_map(|it| {
        let (repository, reference) = it.path.strip_prefix("/v2")?.rsplit_once("/manifests/")?;
        Some(format!("{}{repository}:{reference}", it.host))
    });
    BTreeSet::from_iter(names)
        .into_iter()
        .map(|name| Object::outside(inventory::IMAGES, name, json!({})))
}
