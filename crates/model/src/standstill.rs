//! What blocks a cluster's workloads from making progress.

use crate::journal::ApiRequest;
use crate::object::ObjectRef;

/// The blocked workloads of a cluster at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Standstill {
    /// The objects that cannot progress on their own.
    pub blockers: Vec<Blocker>,
    /// Whether some other workload is still progressing.
    pub is_moving: bool,
}

/// A workload or PersistentVolumeClaim that cannot progress.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Blocker {
    /// The resource, with its group.
    pub resource: String,
    /// The object's namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// The reason, using the cluster's own message if there is one.
    pub message: String,
}

impl Blocker {
    /// Returns the blocked object.
    pub fn object(&self) -> ObjectRef {
        ObjectRef::new(&self.resource, &self.namespace, &self.name)
    }

    /// Returns the object's display name.
    pub fn label(&self) -> String {
        self.object().to_string()
    }

    /// Whether `request` reads this object or its Pods.
    pub fn is_seen_by(&self, request: &ApiRequest) -> bool {
        let targets_object = request.qualified_resource() == self.resource
            && ["", &self.name].contains(&&*request.name);
        let targets_pods = matches!(&*request.resource, "pods" | "endpoints" | "endpointslices")
            && self.resource != "persistentvolumeclaims"
            && (request.name.is_empty() || request.name.starts_with(&self.name));
        !request.is_write()
            && ["", &self.namespace].contains(&&*request.namespace)
            && (targets_object || targets_pods)
    }
}

impl Standstill {
    /// Whether the sender of `requests` is reading a blocker, while no progress elsewhere could still clear it.
    pub fn blocks<'a>(&self, mut requests: impl Iterator<Item = &'a ApiRequest>) -> bool {
        !self.is_moving
            && requests
                .any(|request| self.blockers.iter().any(|blocker| blocker.is_seen_by(request)))
    }
}
