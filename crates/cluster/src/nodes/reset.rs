//! Restores a cluster with a real node to its initial state, so that another run can reuse it.
//!
//! etcd does not hold all of a node's state, so this goes through the API server and the node's containerd.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::Method;
use kube::discovery::{Discovery, verbs};
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_model::journal::{CRDS, Entry};
use shakedown_process::Command;

use crate::rewind::groups;
use crate::views::{CrdSpec, view};
use crate::{Api, Node, until};

/// Beyond these limits, starting a new cluster is faster.
const LIMIT: Duration = Duration::from_secs(20);
const MAX_OBJECTS: usize = 100;
/// The cluster changes these by itself, so they cannot be compared with the initial state.
const SYSTEM_NAMESPACES: [&str; 3] = ["kube-system", "kube-public", "kube-node-lease"];
const SYSTEM_RESOURCES: [&str; 5] =
    ["certificatesigningrequests", "componentstatuses", "csinodes", "nodes", "servicecidrs"];
const WORKLOADS: [&str; 8] = [
    "cronjobs",
    "daemonsets",
    "deployments",
    "jobs",
    "pods",
    "replicasets",
    "replicationcontrollers",
    "statefulsets",
];

/// Whether a reset undoes every write in `journal`.
///
/// A container can change its node in ways that no request shows, unless its Pods are known to be inert.
pub fn can_undo(journal: &[Entry], are_pods_inert: bool) -> bool {
    let mut writes = journal.iter().filter_map(Entry::api).filter(|request| request.is_write());
    Entry::is_whole(journal)
        && writes.all(|request| {
            let resource = request.resource.as_str();
            !SYSTEM_NAMESPACES.contains(&request.namespace.as_str())
                && !SYSTEM_RESOURCES.contains(&resource)
                && (are_pods_inert || !WORKLOADS.contains(&resource))
        })
}

/// An API resource, such as `secrets` below `/api/v1`.
#[derive(Clone)]
struct Resource {
    root: String,
    plural: String,
}

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
    #[serde(flatten)]
    fields: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    namespace: String,
    uid: String,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    finalizers: Vec<String>,
    deletion_timestamp: Option<String>,
}

/// Objects by their paths, each with the plural name of its resource.
type Objects = BTreeMap<String, (String, Object)>;

pub struct InitialState {
    resources: Vec<Resource>,
    objects: Objects,
    groups: Vec<String>,
    images: BTreeSet<String>,
}

impl InitialState {
    pub async fn take(api: &Api, node: Node<'_>) -> Result<Self> {
        let discovery = Discovery::new(api.client()).run().await?;
        let listed = discovery.groups().flat_map(|group| group.recommended_resources());
        let resources: Vec<_> = listed
            .filter(|(_, capabilities)| capabilities.supports_operation(verbs::LIST))
            .map(|(resource, _)| Resource {
                root: Api::root(&resource.group, &resource.version),
                plural: resource.plural,
            })
            .filter(|Resource { plural, .. }| {
                plural != "events" && !SYSTEM_RESOURCES.contains(&plural.as_str())
            })
            .collect();
        let objects = list(api, &resources).await?;
        Ok(Self { resources, objects, groups: groups(api).await?, images: images(node).await? })
    }

    /// After an error the cluster must not be reused.
    pub async fn restore(&self, api: &Api, node: Node<'_>) -> Result<()> {
        until("the cluster's first state", LIMIT, || async {
            Ok(self.remove_new_objects(api).await? && groups(api).await? == self.groups)
        })
        .await?;
        api.delete("/api/v1/namespaces/default/events").await?;
        let pulled: Vec<_> = images(node).await?.difference(&self.images).cloned().collect();
        if !pulled.is_empty() {
            let remove = ctr().args(["remove", "--sync"]).args(pulled);
            node.lab.run_in(node.container, &remove).await?.ensure_success(&remove)?;
        }
        Ok(())
    }

    /// Returns `true` if there was nothing left to remove, and all else is as it was.
    async fn remove_new_objects(&self, api: &Api) -> Result<bool> {
        let mut objects = list(api, &self.resources).await?;
        let crds = objects.values().filter(|(plural, _)| plural == CRDS);
        let custom: Vec<_> = crds.filter_map(|(_, crd)| custom_resource(crd)).collect();
        // Listing can fail for a CRD that has just been created. That CRD is a new object, so another pass follows.
        objects.extend(list(api, &custom).await.unwrap_or_default());
        let new: Vec<_> =
            objects.iter().filter(|(path, _)| !self.objects.contains_key(*path)).collect();
        ensure!(new.len() <= MAX_OBJECTS, "it has {} new objects", new.len());

        // A webhook may refuse any other deletion, and a namespace must outlive what is in it.
        let deletion_order = |plural: &str| match plural {
            _ if plural.ends_with("webhookconfigurations") => 0,
            "namespaces" => 2,
            _ => 1,
        };
        let first = new.iter().map(|(_, (plural, _))| deletion_order(plural)).min();
        for (path, (plural, object)) in &new {
            if Some(deletion_order(plural)) == first || plural == "namespaces" {
                remove(api, path, plural, object, first == Some(2)).await?;
            }
        }
        // A controller may yet put back a field, such as the rules of an aggregated role.
        let mut is_restored = new.is_empty();
        for (path, (_, old)) in &self.objects {
            let now = objects.get(path).filter(|(_, now)| now.metadata == old.metadata);
            let (_, now) = now.with_context(|| format!("{path} has changed"))?;
            is_restored &= now.fields == old.fields;
        }
        Ok(is_restored)
    }
}

/// Takes one step towards removing an object. A namespace is finalized only if it `is_last`.
async fn remove(api: &Api, path: &str, plural: &str, object: &Object, is_last: bool) -> Result<()> {
    let Metadata { name, finalizers, deletion_timestamp, .. } = &object.metadata;
    // The server may still enforce a deleted webhook, so a rejected request is retried in the next pass.
    let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
    api.send(Method::DELETE, path, Some(&options)).await?;
    // A CRD's finalizer removes its objects, which would otherwise come back with the next CRD of that name.
    if deletion_timestamp.is_some() && !finalizers.is_empty() && plural != CRDS {
        api.send(Method::PATCH, path, Some(&json!({"metadata": {"finalizers": null}}))).await?;
    }
    // The namespace controller would first wait for five seconds.
    if plural == "namespaces" && is_last && deletion_timestamp.is_some() {
        let finalized = json!({"metadata": {"name": name}, "spec": {"finalizers": []}});
        api.send(Method::PUT, &format!("{path}/finalize"), Some(&finalized)).await?;
    }
    Ok(())
}

/// The resource that a CRD defines, in a version that it serves.
fn custom_resource(crd: &Object) -> Option<Resource> {
    let CrdSpec { group, names, versions } = view(crd.fields.get("spec")?);
    let version = versions.iter().find(|version| version.served)?;
    Some(Resource { root: Api::root(&group, &version.name), plural: names.plural })
}

/// Every object outside the system's namespaces, without its status.
async fn list(api: &Api, resources: &[Resource]) -> Result<Objects> {
    let lists = resources.iter().map(async |Resource { root, plural }| {
        let mut list = api.get(&format!("{root}/{plural}")).await?.unwrap_or_default();
        let items = list.get_mut("items").map(Value::take).unwrap_or_default();
        anyhow::Ok(serde_json::from_value::<Option<Vec<Object>>>(items)?.unwrap_or_default())
    });
    let mut objects = Objects::new();
    let lists = futures::future::try_join_all(lists).await?;
    for (Resource { root, plural }, list) in resources.iter().zip(lists) {
        for mut object in list {
            object.fields.remove("status");
            let path = match &object.metadata {
                Metadata { namespace, .. } if SYSTEM_NAMESPACES.contains(&namespace.as_str()) => {
                    continue;
                }
                Metadata { namespace, name, .. } if namespace.is_empty() => {
                    format!("{root}/{plural}/{name}")
                }
                Metadata { namespace, name, .. } => {
                    format!("{root}/namespaces/{namespace}/{plural}/{name}")
                }
            };
            objects.insert(path, (plural.clone(), object));
        }
    }
    Ok(objects)
}

fn ctr() -> Command {
    Command::new("ctr").args(["--namespace", "k8s.io", "images"])
}

async fn images(node: Node<'_>) -> Result<BTreeSet<String>> {
    let list = ctr().args(["list", "--quiet"]);
    let output = node.lab.run_in(node.container, &list).await?.ensure_success(&list)?;
    Ok(output.stdout.lines().map(Into::into).collect())
}
