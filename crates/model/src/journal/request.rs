//! A request to the API server, as the server reads it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The resource of CRDs.
pub const CRDS: &str = "customresourcedefinitions";
/// The resources whose objects own Pods.
pub const WORKLOADS: [&str; 5] =
    ["daemonsets", "deployments", "jobs", "replicasets", "statefulsets"];
const LONGEST_COMMAND: usize = 100;
/// Their reviews are answered, and not stored.
const REVIEW_GROUPS: [&str; 2] = ["authentication.k8s.io", "authorization.k8s.io"];

/// A request of the subject to the API server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApiRequest {
    /// As RBAC names it: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete`.
    pub verb: String,
    /// Without the query.
    pub path: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    /// The API group. Empty for the core group.
    pub group: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    /// The group's version.
    pub version: String,
    /// The plural. Empty for discovery and other paths that name no resource.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub resource: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    /// Such as `status`.
    pub subresource: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    /// Empty for what has none, or for all namespaces.
    pub namespace: String,
    /// From the path, a selector on the name, or the object that was sent.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    /// Whether the server was asked to store nothing.
    pub dry_run: bool,
    /// The status of the answer.
    pub status: u16,
    /// The program that sent it, as its User-Agent begins.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub client: String,
    /// What only a live run needs.
    #[serde(skip)]
    #[doc(hidden)]
    pub detail: Box<Detail>,
}

/// The parts of a request that no file holds.
#[derive(Clone, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Detail {
    /// The program with its subcommand, where the client tells that.
    pub command: String,
    /// The same for all requests of one process, as far as can be told.
    pub process: String,
    /// Whether the client names its process, and so `process` is no guess.
    pub is_process_known: bool,
    /// Its process, where the seal has seen that.
    pub sender: Option<Arc<Sender>>,
    /// Tells one connection from another.
    pub connection: u64,
    /// The name under which the server files the fields that it writes.
    pub manager: String,
    pub label_selector: String,
    pub field_selector: String,
    pub is_later_page: bool,
    pub is_server_side_apply: bool,
    /// Whether it is to fail if the object has changed since it was read.
    pub is_conditional: bool,
    /// Whether it sends a token's Secret or an aggregated role, which a controller completes.
    pub is_filled_in_later: bool,
    /// Whether it sends a Job whose name or command says that its work is to wait.
    pub is_waiting_job: bool,
    /// Whether it sends what a finalizer will keep for a while after it is deleted.
    pub may_linger: bool,
    /// The name that the server made up for a new object.
    pub generated_name: String,
    /// The values of a Secret that was sent.
    pub secrets: Vec<String>,
    /// When a watch ended, in the journal's milliseconds.
    pub closed: Option<u64>,
    /// The server's words, if it refused.
    pub refusal: String,
    /// For how long the harness had kept the subject waiting in all, when this came.
    pub added_millis: u64,
    /// Whether its sender left while the harness was keeping it waiting.
    pub is_abandoned: bool,
    /// The object as the server stored it, if a condition may ask about it. Of a Secret, only the registries that it has logins for.
    pub stored: Option<Arc<serde_json::Value>>,
    /// What the server warned of, if it is a write.
    pub warnings: Vec<String>,
}

/// A process that has talked to the API server. Its arguments may hold secrets.
#[derive(Clone, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Sender {
    pub id: i32,
    pub args: Vec<String>,
    /// The folder and the arguments of each process above it in its run, nearest first.
    pub parents: Vec<(PathBuf, Vec<String>)>,
}

impl Sender {
    /// Its arguments, with the program by its name alone.
    pub fn words(&self) -> Vec<&str> {
        let mut words = Vec::from_iter(self.args.iter().map(String::as_str));
        if let Some(program) = words.first_mut() {
            *program = program.rsplit('/').next().unwrap_or_default();
        }
        words
    }

    /// As it would be typed, but for the last words of a long one. No word is cut, since it may hold a secret.
    pub fn in_short(&self) -> String {
        let (words, mut length) = (self.words(), 0);
        let fits = |word: &&&str| {
            length += word.len() + 1;
            length <= LONGEST_COMMAND
        };
        let count = words.iter().take_while(fits).count();
        let rest = if count < words.len() { " ..." } else { "" };
        crate::shell::join(words[..count].iter().copied()) + rest
    }

    pub fn has(&self, word: &str) -> bool {
        self.words().contains(&word)
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").field("id", &self.id).finish_non_exhaustive()
    }
}

impl fmt::Debug for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Detail").field("command", &self.command).finish_non_exhaustive()
    }
}

impl ApiRequest {
    /// The resource with its group, as in `widgets.example.io`.
    pub fn qualified_resource(&self) -> String {
        match self.group.as_str() {
            "" => self.resource.clone(),
            group => format!("{}.{group}", self.resource),
        }
    }

    /// Whether it asks for a change.
    pub fn is_write(&self) -> bool {
        !self.dry_run && !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }

    /// Whether it only asks who may do what.
    pub fn is_review(&self) -> bool {
        REVIEW_GROUPS.contains(&self.group.as_str())
    }

    /// Whether it asks for a change to an object, and not just for a record of what has happened.
    pub fn is_on_stored_object(&self) -> bool {
        let is_chatter = matches!(
            &*self.qualified_resource(),
            "events" | "events.events.k8s.io" | "leases.coordination.k8s.io"
        );
        self.is_write() && !self.resource.is_empty() && !self.is_review() && !is_chatter
    }

    /// Whether an object was made, changed or removed.
    pub fn changed_an_object(&self) -> bool {
        self.is_on_stored_object()
            && self.succeeded()
            && matches!(&*self.subresource, "" | "status" | "scale")
    }

    /// Whether it is a watch that the server has begun to serve, be it over a WebSocket.
    pub fn is_open_watch(&self) -> bool {
        self.verb == "watch" && (self.succeeded() || self.status == 101)
    }

    /// Its `name`, or else the one that the server made up.
    pub fn object_name(&self) -> &str {
        if self.name.is_empty() { &self.detail.generated_name } else { &self.name }
    }

    /// Its object, as `RESOURCE/NAMESPACE/NAME`.
    pub fn place(&self) -> String {
        format!("{}/{}/{}", self.resource, self.namespace, self.object_name())
    }

    /// What it asks for, whichever object it names.
    pub fn without_name(&self) -> String {
        if self.resource.is_empty() {
            return format!("{} {}", self.verb, self.path.trim_end_matches('/'));
        }
        let Self { verb, subresource, namespace, dry_run, .. } = self;
        format!("{verb} {}/{subresource} {namespace} {dry_run}", self.qualified_resource())
    }

    /// Its object as a reader would name it. A name that the server made up is a `*`.
    pub fn label(&self) -> String {
        let name = if self.name.is_empty() { "*" } else { &self.name };
        label(&self.qualified_resource(), &self.namespace, name)
    }

    /// Whether it is about Pods, what makes them, or what leads to them.
    pub fn is_on_workload(&self) -> bool {
        matches!(&*self.resource, "endpoints" | "endpointslices" | "pods")
            || WORKLOADS.contains(&&*self.resource)
    }

    /// Whether its API group is one that a CRD or an aggregated server has added.
    pub fn is_custom(&self) -> bool {
        const BUILT_IN: [&str; 16] = [
            "admissionregistration",
            "apiextensions",
            "apiregistration",
            "authentication",
            "authorization",
            "certificates",
            "coordination",
            "discovery",
            "events",
            "flowcontrol.apiserver",
            "networking",
            "node",
            "rbac.authorization",
            "resource",
            "scheduling",
            "storage",
        ];
        let is_built_in =
            self.group.strip_suffix(".k8s.io").is_some_and(|it| BUILT_IN.contains(&it));
        self.group.contains('.') && !is_built_in
    }

    /// Whether one process has sent both. They must be of one run.
    pub fn shares_process_with(&self, other: &Self) -> bool {
        match (&self.detail.sender, &other.detail.sender) {
            (Some(own), Some(theirs)) => own.id == theirs.id,
            _ => self.detail.process == other.detail.process,
        }
    }

    /// Whether processes with the same arguments have sent both, as far as can be told.
    pub fn shares_arguments_with(&self, other: &Self) -> bool {
        match (&self.detail.sender, &other.detail.sender) {
            (Some(own), Some(theirs)) => own.words() == theirs.words(),
            _ => self.detail.command == other.detail.command,
        }
    }

    /// Whether it made a new object.
    pub fn created(&self) -> bool {
        self.is_write() && self.status == 201
    }

    /// Whether it made a new CRD.
    pub fn makes_crd(&self) -> bool {
        self.created() && self.resource == CRDS
    }

    /// Whether it made a new configuration of admission webhooks.
    pub fn makes_webhooks(&self) -> bool {
        self.created() && self.resource.ends_with("webhookconfigurations")
    }

    /// Whether it asks for a namespace to go.
    pub fn removes_namespace(&self) -> bool {
        self.is_write() && self.verb == "delete" && self.resource == "namespaces"
    }

    /// Whether the server did as it asked.
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

/// An object as a reader would name it, such as `secrets/token in shop`.
pub fn label(resource: &str, namespace: &str, name: &str) -> String {
    match namespace {
        "" | "default" => format!("{resource}/{name}"),
        _ => format!("{resource}/{name} in {namespace}"),
    }
}

impl fmt::Display for ApiRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.verb)?;
        f.write_str(if self.resource.is_empty() { &self.path } else { &self.resource })?;
        for part in [&self.name, &self.subresource] {
            if !part.is_empty() {
                write!(f, "/{part}")?;
            }
        }
        write!(f, "{} -> {}", if self.dry_run { " (dry run)" } else { "" }, self.status)
    }
}
