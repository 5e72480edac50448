//! The end state of a run, and how it differs from that of other runs.

mod changes;
mod compare;
mod difference;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};

pub use changes::changes;
pub(crate) use compare::differences;
pub use difference::{Difference, Mismatch};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shakedown_model::object::ObjectRef;
pub use webhooks::Webhook;

use crate::tools::TOOLS;
use crate::views::{AnyObject, view};

/// The pseudo-resource for the files that a command wrote in its directory.
pub const FILES: &str = "files";

/// A cluster and a directory at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    /// The objects that the subject wrote come first, in the order of its writes.
    pub objects: Vec<Object>,
    /// Whether every built-in resource was listed, as it is for a first control. Other runs list the resources
    /// that were written, those that controllers create for workloads, and Events.
    #[serde(default)]
    pub is_complete: bool,
    /// Resources that the server could not list, such as those of a backend that is down.
    pub unreadable: BTreeSet<String>,
    /// The warning Events, each as the object that it is about and its message.
    pub warnings: BTreeSet<(String, String)>,
    /// What each inspection of a tool's own state has found wrong, if anything.
    pub complaints: BTreeMap<String, Option<Complaint>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Object {
    pub id: ObjectRef,
    /// Empty for a built-in object, since a list does not name the kind of those.
    pub kind: String,
    /// All labels, including those that controllers have added.
    pub labels: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    pub has_owner: bool,
    /// Whether an annotation tells the tool to keep the object at an uninstall.
    pub is_kept: bool,
    /// Whether the object itself has a deletion timestamp.
    pub is_deleted: bool,
    /// Whether this run or its control has written it.
    pub is_written: bool,
    /// Whether the object, its namespace or its CRD is being deleted.
    pub is_terminating: bool,
    pub is_hook: bool,
    /// The fields that the subject has set, or all fields of an object that it has not written, as JSON.
    /// Parsed, some thousand objects would take hundreds of megabytes.
    #[serde(with = "embedded")]
    pub fields: Box<str>,
    /// The paths in `fields` that the server has filled in. They are known only after a server-side apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defaulted: Vec<String>,
    /// The status, as JSON.
    #[serde(with = "embedded")]
    pub status: Box<str>,
}

/// What a tool has found wrong with its own state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Complaint {
    pub message: String,
    /// What the tool would change. `None` if the tool failed, or the command meant to apply only a part.
    pub changes: Option<Vec<String>>,
}

impl Inventory {
    /// Whether the objects of a built-in `resource` were listed, so that any other is known not to exist.
    pub fn has_read(&self, resource: &str) -> bool {
        !self.unreadable.contains(resource)
            && (self.is_complete
                || self.objects.iter().any(|object| object.id.resource == resource))
    }
}

impl Object {
    /// Reads an object as the server returned it. `fields` is left empty.
    pub fn of(resource: &str, object: &Value) -> Self {
        let AnyObject { kind, metadata, .. } = view(object);
        let annotations = &metadata.annotations;
        let is_deleted = metadata.is_terminating();
        Self {
            id: ObjectRef::new(resource, &metadata.namespace, &metadata.name),
            kind: kind.unwrap_or_default(),
            labels: metadata.labels,
            finalizers: metadata.finalizers,
            has_owner: !metadata.owner_references.is_empty(),
            is_kept: TOOLS
                .keep_annotations
                .iter()
                .any(|(key, value)| annotations.get(key) == Some(value)),
            is_deleted,
            is_terminating: is_deleted,
            is_hook: TOOLS.hook_annotations.iter().any(|key| annotations.contains_key(key)),
            status: object["status"].to_string().into(),
            ..Self::default()
        }
    }

    /// A pseudo-object for something that a subject created outside the cluster, such as a file.
    pub fn outside(resource: &str, name: String, mut fields: Value) -> Self {
        fields["metadata"] = json!({"name": name});
        Self {
            id: ObjectRef::new(resource, "", &name),
            is_written: true,
            fields: fields.to_string().into(),
            ..Self::default()
        }
    }

    pub fn fields(&self) -> Value {
        serde_json::from_str(&self.fields).unwrap_or_default()
    }

    fn is_defaulted(&self, path: &str) -> bool {
        let mut below = self.defaulted.iter().filter_map(|field| path.strip_prefix(field.as_str()));
        below.any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }

    /// Whether the subject wrote the object, and it is not being deleted.
    fn is_left(&self) -> bool {
        self.is_written && !self.is_terminating
    }
}

/// Serializes JSON text as the value that it holds, so that redaction reaches the strings in it.
mod embedded {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use serde_json::Value;

    pub fn serialize<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<Value>(text).unwrap_or_default().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<str>, D::Error> {
        Ok(Value::deserialize(deserializer)?.to_string().into())
    }
}
