//! The name of an object in a cluster.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Names one object. It displays as a reader would write it: `deployments.apps/web in shop`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectRef {
    /// The plural name of the resource, followed by its group if that is known: `deployments.apps`.
    pub resource: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The object's name, or `*` if it varies from run to run.
    pub name: String,
}

impl ObjectRef {
    /// Creates a reference from its parts.
    pub fn new(resource: &str, namespace: &str, name: &str) -> Self {
        Self { resource: resource.into(), namespace: namespace.into(), name: name.into() }
    }

    /// Parses the result of [`Self::target`]. Missing parts are empty.
    pub fn from_target(target: &str) -> Self {
        let mut parts = target.splitn(3, '/');
        let [resource, namespace, name] = [(); 3].map(|()| parts.next().unwrap_or_default());
        Self::new(resource, namespace, name)
    }

    /// The resource without its group.
    pub fn plural(&self) -> &str {
        self.resource.split('.').next().unwrap_or_default()
    }

    /// Whether the object is a Job.
    pub fn is_job(&self) -> bool {
        self.plural() == "jobs"
    }

    /// `deployments/shop/web`, as the targets of a fault are written.
    pub fn target(&self) -> String {
        format!("{}/{}/{}", self.plural(), self.namespace, self.name)
    }

    /// `deployments/web`, as the `unchanged` check writes it.
    pub fn short(&self) -> String {
        format!("{}/{}", self.plural(), self.name)
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { resource, namespace, name } = self;
        match namespace.as_str() {
            "" | "default" => write!(f, "{resource}/{name}"),
            _ => write!(f, "{resource}/{name} in {namespace}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ObjectRef;

    #[rstest::rstest]
    #[case("deployments.apps", "shop", ["deployments.apps/a in shop", "deployments/shop/a", "deployments/a"])]
    #[case("secrets", "default", ["secrets/a", "secrets/default/a", "secrets/a"])]
    #[case("namespaces", "", ["namespaces/a", "namespaces//a", "namespaces/a"])]
    fn spellings(#[case] resource: &str, #[case] namespace: &str, #[case] expected: [&str; 3]) {
        let object = ObjectRef::new(resource, namespace, "a");
        assert_eq!([object.to_string(), object.target(), object.short()], expected);
        let parsed = ObjectRef::from_target(&object.target());
        assert_eq!(parsed, ObjectRef::new(object.plural(), namespace, "a"));
    }
}
