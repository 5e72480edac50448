//! The objects that a subject has written, as the server stored them, including those deleted since.

use indexmap::IndexMap;
use serde_json::Value;

use super::{ApiRequest, Entry, WORKLOADS};

/// The last version of one object.
#[derive(Clone, Copy, Debug)]
pub struct Written<'a> {
    /// The write that stored it.
    pub request: &'a ApiRequest,
    /// The object as the server stored it.
    pub object: &'a Value,
}

/// Returns the objects whose contents the log keeps, ordered by first write.
pub fn objects(entries: &[Entry]) -> Vec<Written<'_>> {
    let written = entries.iter().filter_map(Entry::api_of_anyone).filter_map(|request| {
        let object = request.detail.stored.as_deref()?;
        Some(((&request.group, request.place()), Written { request, object }))
    });
    written.collect::<IndexMap<_, _>>().into_values().collect()
}

/// Returns the Pods, and every object with a Pod template.
pub fn workloads(entries: &[Entry]) -> Vec<Written<'_>> {
    objects(entries).into_iter().filter(|written| written.request.has_pod_spec()).collect()
}

/// Returns a workload's Pod template, or else the Pod itself.
pub fn pod_of(object: &Value) -> &Value {
    let templates = ["/spec/jobTemplate/spec/template", "/spec/template"];
    templates.into_iter().find_map(|path| object.pointer(path)).unwrap_or(object)
}

impl ApiRequest {
    /// Whether the request is for a Pod, or for an object with a Pod template.
    pub fn has_pod_spec(&self) -> bool {
        let others = ["cronjobs", "pods", "replicationcontrollers"];
        !self.is_custom()
            && WORKLOADS.iter().chain(&others).any(|resource| *resource == self.resource)
    }
}

impl<'a> Written<'a> {
    /// Returns the Pod `spec`.
    pub fn pod_spec(self) -> &'a Value {
        &pod_of(self.object)["spec"]
    }

    /// Returns the init containers, followed by the regular ones.
    pub fn containers(self) -> impl Iterator<Item = &'a Value> {
        let lists = ["initContainers", "containers"].map(|key| self.pod_spec()[key].as_array());
        lists.into_iter().flatten().flatten()
    }

    /// Returns the name and image of each container, and then of each image volume.
    pub fn images(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let containers = self.containers().map(|container| (container, &container["image"]));
        let volumes = self.pod_spec()["volumes"].as_array().into_iter().flatten();
        let volumes = volumes.map(|volume| (volume, &volume["image"]["reference"]));
        let parts = containers.chain(volumes);
        let images = parts.filter_map(|(part, image)| part["name"].as_str().zip(image.as_str()));
        // Istio's placeholder, which a webhook replaces.
        images.filter(|(_, image)| *image != "auto")
    }

    /// Describes the container or the volume that [`Self::images`] gives this name.
    pub fn describe(self, name: &str) -> String {
        let is_container = self.containers().any(|container| container["name"] == name);
        let kind = if is_container { "container" } else { "volume" };
        format!("{kind} `{name}` of {}", self.request.label())
    }
}
