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
use shakedown_model::journal::{Answer, CRDS, Entry, inventory, is_custom_group};
use shakedown_model::object::ObjectRef;
use shakedown_model::views::{view, views};

use super::fields::{all_fields, defaulted, managers, own_fields};

/// The resources that controllers create for a subject. Apart from these, a run changes only what it writes.
const CREATED_BY_CONTROLLERS: [(&str, &str); 4] = [
    ("jobs.batch", "/apis/batch/v1/jobs"),
    ("persistentvolumeclaims", "/api/v1/persistentvolumeclaims"),
    ("persistentvolumes", "/api/v1/persistentvolumes"),
    ("pods", "/api/v1/pods"),
];
const EVENTS: &str = "events";
const LISTS_AT_ONCE: usize = 4;

views! {
    struct GroupList { groups: Vec<Group> }
    struct Group { name: String, preferred_version: GroupVersion }
    struct GroupVersion { version: String }
    struct ResourceList { resources: Vec<Resource> }
    struct Resource { name: String, verbs: Vec<String> }
    struct Event { r#type: String, reason: String, message: String, involved_object: Involved }
    struct Involved { kind: String, name: String }
}

/// The Events, and every object of each resource that this run, its `control` or a controller has written.
/// If it `is_complete`, every other built-in resource is listed too.
pub async fn read(
    cluster: &dyn Cluster,
    journal: &[Entry],
    control: &[Entry],
    is_complete: bool,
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
        for (resource, path) in CREATED_BY_CONTROLLERS {
            paths.entry(resource.into()).or_insert(path.into());
        }
    }
    let api = cluster.api();
    paths.insert(EVENTS.into(), "/api/v1/events".into());
    // A rule must not take an object for absent because discovery has failed.
    let built_in = if is_complete { built_in_resources(api).await.ok() } else { None };
    let is_complete = built_in.is_some();
    for (resource, path) in built_in.into_iter().flatten() {
        paths.entry(resource).or_insert(path);
    }
    let writer = &Arc::new(Writer { managers: managers(journal), written });
    let list = |(resource, path): (String, String)| async move {
        (list(api, &resource, &path, writer).await, resource)
    };
    let mut lists = futures::stream::iter(paths).map(list).buffered(LISTS_AT_ONCE);

    let mut found = Inventory { is_complete, ..Inventory::default() };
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
    }
    found
        .objects
        .sort_by_cached_key(|object| writer.written.get_index_of(&object.id).unwrap_or(usize::MAX));
    found.objects.extend(pushes(journal));
    found.warnings = warnings(&found.objects);
    Ok(found)
}

/// The name and the path of each stored resource of the server's own groups.
///
/// Listing a custom resource makes the server set up its storage, and may call a webhook.
async fn built_in_resources(api: &Api) -> Result<Vec<(String, String)>> {
    let listed: GroupList = view(&api.get("/apis").await?.unwrap_or_default());
    // These two repeat the resources of other groups.
    let groups = listed.groups.iter().filter(|group| {
        !is_custom_group(&group.name) && !matches!(&*group.name, "events.k8s.io" | "extensions")
    });
    let versions = groups.map(|group| (&*group.name, &*group.preferred_version.version));
    let lists = versions.chain([("", "v1")]).map(|(group, version)| async move {
        let root = Api::root(group, version);
        let list: ResourceList = view(&api.get(&root).await?.unwrap_or_default());
        let stored = list.resources.into_iter().filter(|resource| {
            resource.verbs.iter().any(|verb| verb == "watch") && !resource.name.contains('/')
        });
        let named = stored.map(|Resource { name, .. }| {
            (format!("{name}.{group}").trim_end_matches('.').to_owned(), format!("{root}/{name}"))
        });
        anyhow::Ok(named.collect::<Vec<_>>())
    });
    Ok(futures::future::try_join_all(lists.collect::<Vec<_>>()).await?.concat())
}

/// Identifies the objects and fields that the subject wrote.
struct Writer {
    managers: BTreeSet<String>,
    written: IndexSet<ObjectRef>,
}

async fn list(api: &Api, resource: &str, path: &str, writer: &Arc<Writer>) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    let mut next = Some(String::new());
    while let Some(after) = next {
        let page;
        (page, next) = api.page(path, &after).await?;
        let resource = resource.to_owned();
        let writer = writer.clone();
        let read = move || {
            page.into_iter().map(|value| object(&resource, value, &writer)).collect::<Vec<_>>()
        };
        objects.extend(tokio::task::spawn_blocking(read).await?);
    }
    Ok(objects)
}

fn object(resource: &str, mut value: Value, writer: &Writer) -> Object {
    let mut object = Object::of(resource, &value);
    object.is_written = writer.written.contains(&object.id);
    // A release record holds a whole chart, and only its labels are compared.
    if TOOLS.is_history(&object.id.short()) {
        value["data"] = Value::Null;
    }
    let fields = if object.is_written {
        object.defaulted = defaulted(&value, &writer.managers);
        own_fields(resource, value, &writer.managers)
    } else {
        all_fields(resource, value)
    };
    object.fields = fields.to_string().into();
    object
}

fn warnings(objects: &[Object]) -> BTreeSet<(String, String)> {
    let events = objects.iter().filter(|object| object.id.resource == EVENTS);
    events
        .map(|event| view::<Event>(&event.fields()))
        // A Pod's own condition tells whether the scheduler's refusal still stands.
        .filter(|event| event.r#type == "Warning" && event.reason != "FailedScheduling")
        .map(|Event { involved_object: Involved { kind, name }, message, .. }| {
            (format!("{}/{name}", kind.to_lowercase()), message)
        })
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
