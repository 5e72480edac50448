//! A request to the API server, parsed as the server parses it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::object::ObjectRef;
use crate::scalar::is_default;

/// The resource of CRDs.
pub const CRDS: &str = "customresourcedefinitions";
/// The resources whose objects own Pods.
pub const WORKLOADS: [&str; 5] =
    ["daemonsets", "deployments", "jobs", "replicasets", "statefulsets"];
const MAX_COMMAND_LEN: usize = 100;
/// These groups' reviews get a response but are not stored.
const REVIEW_GROUPS: [&str; 2] = ["authentication.k8s.io", "authorization.k8s.io"];

/// A request from the subject to the API server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApiRequest {
    /// The verb, as RBAC names it: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete`.
    pub verb: String,
    /// The path, without the query.
    pub path: String,
    /// The API group. Empty for the core group.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// The group's version.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// The resource's plural name. Empty for discovery and other non-resource paths.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub resource: String,
    /// The subresource, such as `status`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subresource: String,
    /// Empty for a cluster-scoped resource, or for all namespaces.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// The object's name, from the path, a field selector or the request body.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Whether the server was asked to store nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// The response's status code.
    pub status: u16,
    /// The program that sent the request, from the start of its User-Agent.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub client: String,
    /// Details that only the judge needs.
    #[serde(skip_serializing_if = "is_default")]
    #[doc(hidden)]
    pub detail: Box<Detail>,
}

/// The parts of a request that a record keeps and a result file leaves out.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[doc(hidden)]
pub struct Detail {
    /// The program and its subcommand, if the client reports them.
    pub command: String,
    /// A best-effort id that is the same for all requests of one process.
    pub process: String,
    /// Whether the client identifies its process, so that `process` is not a guess.
    pub is_process_known: bool,
    /// The sending process, if the sandbox saw it.
    pub sender: Option<Arc<Sender>>,
    /// The connection's id.
    pub connection: u64,
    /// The field manager of a write.
    pub manager: String,
    pub label_selector: String,
    pub field_selector: String,
    pub is_later_page: bool,
    pub is_server_side_apply: bool,
    /// Whether the write must fail if the object has changed since it was read.
    pub is_conditional: bool,
    /// Whether the body is a token Secret or an aggregated role, which a controller completes.
    pub is_filled_in_later: bool,
    /// Whether the body is a workload's manifest that has `spec.replicas`.
    #[serde(skip_serializing_if = "is_default")]
    pub sets_replicas: bool,
    /// Whether the body is an object that a finalizer will keep for a while after deletion.
    pub may_linger: bool,
    /// The name that the server generated for a new object.
    pub generated_name: String,
    /// The values of a Secret that was sent.
    #[serde(skip)]
    pub secrets: Vec<String>,
    /// When a watch ended, in milliseconds since the log was opened.
    pub closed: Option<u64>,
    /// The server's error message, if it rejected the request.
    pub refusal: String,
    /// The total delay that the harness had added to the subject when this request arrived.
    pub added_millis: u64,
    /// Whether the client disconnected while the harness was holding the request.
    pub is_abandoned: bool,
    /// The object as the server stored it, if a condition may need it. For a Secret, only the registries that it has logins for.
    pub stored: Option<Arc<serde_json::Value>>,
    /// The server's warnings, for a write.
    pub warnings: Vec<String>,
}

/// A process that has sent a request to the API server. Its arguments may hold secrets.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Sender {
    pub id: i32,
    pub args: Vec<String>,
    /// The working directory and arguments of each ancestor process within the run, nearest first.
    pub parents: Vec<(PathBuf, Vec<String>)>,
}

impl Sender {
    /// Returns the arguments, with the program reduced to its file name.
    pub fn words(&self) -> Vec<&str> {
        let mut words: Vec<_> = self.args.iter().map(String::as_str).collect();
        if let Some(program) = words.first_mut() {
            *program = program.rsplit('/').next().unwrap_or_default();
        }
        words
    }

    /// Returns the command line, without the last arguments if it is long.
    /// An argument is never cut in two, since it may hold a secret.
    pub fn in_short(&self) -> String {
        let words = self.words();
        let mut length = 0;
        let fits = |word: &&&str| {
            length += word.len() + 1;
            length <= MAX_COMMAND_LEN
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
    /// Returns the resource with its group, as in `widgets.example.io`.
    pub fn qualified_resource(&self) -> String {
        match self.group.as_str() {
            "" => self.resource.clone(),
            group => format!("{}.{group}", self.resource),
        }
    }

    /// Whether this is a mutating request and not a dry run.
    pub fn is_write(&self) -> bool {
        !self.dry_run && !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }

    /// Whether this is an authentication or authorization review.
    pub fn is_review(&self) -> bool {
        REVIEW_GROUPS.contains(&self.group.as_str())
    }

    /// Whether this is a write to a stored object other than an Event or a Lease.
    pub fn is_on_stored_object(&self) -> bool {
        let is_event_or_lease = matches!(
            &*self.qualified_resource(),
            "events" | "events.events.k8s.io" | "leases.coordination.k8s.io"
        );
        self.is_write() && !self.resource.is_empty() && !self.is_review() && !is_event_or_lease
    }

    /// Whether an object was created, updated or deleted.
    pub fn changed_an_object(&self) -> bool {
        self.is_on_stored_object()
            && self.succeeded()
            && matches!(&*self.subresource, "" | "status" | "scale")
    }

    /// Whether this is a watch that the server has started to serve, over HTTP or a WebSocket.
    pub fn is_open_watch(&self) -> bool {
        self.verb == "watch" && (self.succeeded() || self.status == 101)
    }

    /// Whether the request comes from a command whose only purpose is to wait.
    pub fn is_explicit_wait(&self) -> bool {
        matches!(&*self.detail.command, "kubectl rollout status" | "kubectl wait")
    }

    /// Returns `name`, or else the name that the server generated.
    pub fn object_name(&self) -> &str {
        if self.name.is_empty() { &self.detail.generated_name } else { &self.name }
    }

    /// Returns the object that the request is for.
    pub fn object(&self) -> ObjectRef {
        ObjectRef::new(&self.qualified_resource(), &self.namespace, self.object_name())
    }

    /// Returns the object as `RESOURCE/NAMESPACE/NAME`.
    pub fn place(&self) -> String {
        self.object().target()
    }

    /// Describes the request without its object's name.
    pub fn without_name(&self) -> String {
        if self.resource.is_empty() {
            return format!("{} {}", self.verb, self.path.trim_end_matches('/'));
        }
        let Self { verb, subresource, namespace, dry_run, .. } = self;
        format!("{verb} {}/{subresource} {namespace} {dry_run}", self.qualified_resource())
    }

    /// Like [`Self::object`], with `*` in place of a generated name.
    pub fn stable_object(&self) -> ObjectRef {
        let name = if self.name.is_empty() { "*" } else { &self.name };
        ObjectRef::new(&self.qualified_resource(), &self.namespace, name)
    }

    /// Returns the object's display name. A generated name is shown as `*`.
    pub fn label(&self) -> String {
        self.stable_object().to_string()
    }

    /// Whether the request is for Pods, their controllers or their endpoints.
    pub fn is_on_workload(&self) -> bool {
        matches!(&*self.resource, "endpoints" | "endpointslices" | "pods")
            || WORKLOADS.contains(&&*self.resource)
    }

    /// Whether the API group comes from a CRD or an aggregated API server.
    pub fn is_custom(&self) -> bool {
        is_custom_group(&self.group)
    }

    /// Whether the same process sent both requests, which must be from one run.
    pub fn shares_process_with(&self, other: &Self) -> bool {
        match (&self.detail.sender, &other.detail.sender) {
            (Some(ours), Some(theirs)) => ours.id == theirs.id,
            _ => self.detail.process == other.detail.process,
        }
    }

    /// Whether processes with the same arguments sent both requests, as far as is known.
    pub fn shares_arguments_with(&self, other: &Self) -> bool {
        match (&self.detail.sender, &other.detail.sender) {
            (Some(ours), Some(theirs)) => ours.words() == theirs.words(),
            _ => self.detail.command == other.detail.command,
        }
    }

    /// Whether the request created an object.
    pub fn created(&self) -> bool {
        self.is_write() && self.status == 201
    }

    /// Whether the request created a CRD.
    pub fn makes_crd(&self) -> bool {
        self.created() && self.resource == CRDS
    }

    /// Whether the request created an admission webhook configuration.
    pub fn makes_webhooks(&self) -> bool {
        self.created() && self.resource.ends_with("webhookconfigurations")
    }

    /// Whether the request deletes a namespace.
    pub fn removes_namespace(&self) -> bool {
        self.is_write() && self.verb == "delete" && self.resource == "namespaces"
    }

    /// Whether the status is 2xx.
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

/// Whether an API group comes from a CRD or an aggregated API server.
pub fn is_custom_group(group: &str) -> bool {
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
    let is_built_in = group.strip_suffix(".k8s.io").is_some_and(|group| BUILT_IN.contains(&group));
    group.contains('.') && !is_built_in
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
