//! What a run has left, and how that differs from what others left.

mod changes;
mod compare;
mod difference;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};

pub use changes::changes;
pub(crate) use compare::differences;
pub use difference::{Difference, Mismatch};
use serde_json::{Value, json};
pub use webhooks::Webhook;

/// Stands for the files that a command wrote in its folder.
pub const FILES: &str = "files";

/// A cluster and a folder at one moment.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// Those that the subject wrote come first, in the order of its writes.
    pub objects: Vec<Object>,
    /// Resources that the server could not list, such as those of a backend that is down.
    pub unreadable: BTreeSet<String>,
    /// The warning Events, each as the object that it is about and its message.
    pub warnings: BTreeSet<(String, String)>,
    /// What each inspection of a tool's own state has found wrong, if anything.
    pub complaints: BTreeMap<String, Option<Complaint>>,
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    /// With its group.
    pub resource: String,
    /// Empty for a built-in object, which a list does not name the kind of.
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Whether this run or its control has written it.
    pub is_written: bool,
    /// Whether it is being deleted, or lies in a namespace or has a CRD that is.
    pub is_going: bool,
    pub is_hook: bool,
    /// What the subject has had a say in, as JSON. Parsed, some thousand objects would take hundreds of megabytes.
    pub fields: Box<str>,
    /// As JSON too.
    pub status: Box<str>,
}

/// What a tool has found wrong with its own state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Complaint {
    pub says: String,
    /// What it would change. Missing where the tool failed, or the command meant to leave it so.
    pub changes: Option<Vec<String>>,
}

impl Object {
    /// Something that a subject has made outside the cluster.
    pub fn outside(resource: &str, name: String, mut fields: Value) -> Self {
        fields["metadata"] = json!({"name": name});
        Self {
            resource: resource.into(),
            name,
            is_written: true,
            fields: fields.to_string().into(),
            ..Self::default()
        }
    }

    pub fn fields(&self) -> Value {
        serde_json::from_str(&self.fields).unwrap_or_default()
    }

    pub fn status(&self) -> Value {
        serde_json::from_str(&self.status).unwrap_or_default()
    }

    fn place(&self) -> (&str, &str, &str) {
        (&self.resource, &self.namespace, &self.name)
    }

    /// Its resource without the group.
    pub fn plural(&self) -> &str {
        self.resource.split('.').next().unwrap_or_default()
    }

    /// Whether the subject has left it there.
    fn is_left(&self) -> bool {
        self.is_written && !self.is_going
    }
}
