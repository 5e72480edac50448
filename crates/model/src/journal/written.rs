//! The objects that a subject has written, as the server stored them. They stay here after they are deleted.

use indexmap::IndexMap;
use serde_json::Value;

use super::{ApiRequest, Entry, WORKLOADS};

/// The last version of one object.
#[derive(Clone, Copy, Debug)]
pub struct Written<'a> {
    /// The write that stored it.
    pub request: &'a ApiRequest,
    /// What the server then had.
    pub object: &'a Value,
}

/// Those whose contents the journal keeps, in the order of their first writes.
pub fn objects(entries: &[Entry]) -> Vec<Written<'_>> {
    let written = entries.iter().filter_map(Entry::api_of_anyone).filter_map(|request| {
        let object = request.detail.stored.as_deref()?;
        Some(((&request.group, request.place()), Written { request, object }))
    });
    IndexMap::<_, _>::from_iter(written).into_values().collect()
}

/// The Pods, and all that has a template for them.
pub fn workloads(entries: &[Entry]) -> Vec<Written<'_>> {
    objects(entries).into_iter().filter(|it| it.request.has_pod_spec()).collect()
}

/// The template of a workload, or else the Pod itself.
pub fn pod_of(object: &Value) -> &Value {
    let templates = ["/spec/jobTemplate/spec/template", "/spec/template"];
    templates.into_iter().find_map(|path| object.pointer(path)).unwrap_or(object)
}

impl ApiRequest {
    /// Whether it is about a Pod, or an object with a template for Pods.
    pub fn has_pod_spec(&self) -> bool {
        let others = ["cronjobs", "pods", "replicationcontrollers"];
        !self.is_custom() && WORKLOADS.iter().chain(&others).any(|it| *it == self.resource)
    }
}

impl<'a> Written<'a> {
    /// The `spec` of its Pods.
    pub fn pod_spec(self) -> &'a Value {
        &pod_of(self.object)["spec"]
    }

    /// Its init containers, and then the others.
    pub fn containers(self) -> impl Iterator<Item = &'a Value> {
        let lists = ["initContainers", "containers"].map(|key| self.pod_spec()[key].as_array());
        lists.into_iter().flatten().flatten()
    }

    /// The name and the image of each container.
    pub fn images(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let images =
            self.containers().filter_map(|it| it["name"].as_str().zip(it["image"].as_str()));
        // Istio's placeholder, which a webhook replaces.
        images.filter(|(_, image)| *image != "auto")
    }
}
