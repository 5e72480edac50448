//! What keeps a cluster's workloads from getting on.

use crate::journal::{ApiRequest, label};

/// A cluster at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Standstill {
    /// What can get no further by itself.
    pub blockers: Vec<Blocker>,
    /// Whether some other workload is still on its way.
    pub is_moving: bool,
}

/// A workload or a claim that can get no further.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocker {
    /// With its group.
    pub resource: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Why, in the cluster's own words where it has any.
    pub words: String,
}

impl Blocker {
    /// Its object, as a reader would name it.
    pub fn label(&self) -> String {
        label(&self.resource, &self.namespace, &self.name)
    }

    /// Whether `request` looks at it, or at its Pods.
    pub fn is_seen_by(&self, request: &ApiRequest) -> bool {
        let is_at_it = request.qualified_resource() == self.resource
            && ["", &self.name].contains(&&*request.name);
        let is_at_its_pods = matches!(&*request.resource, "pods" | "endpoints" | "endpointslices")
            && self.resource != "persistentvolumeclaims"
            && (request.name.is_empty() || request.name.starts_with(&self.name));
        !request.is_write()
            && ["", &self.namespace].contains(&&*request.namespace)
            && (is_at_it || is_at_its_pods)
    }
}

impl Standstill {
    /// Whether a process that has sent `requests` is looking at a blocker, while nothing else may yet clear that.
    pub fn blocks<'a>(&self, mut requests: impl Iterator<Item = &'a ApiRequest>) -> bool {
        !self.is_moving && requests.any(|it| self.blockers.iter().any(|own| own.is_seen_by(it)))
    }
}
