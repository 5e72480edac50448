//! The entries of a journal, and the line that each one reads as.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The resource of CRDs.
pub const CRDS: &str = "customresourcedefinitions";
/// A subject in a tight retry loop must not fill the harness's memory.
pub(super) const MOST_REQUESTS: usize = 100_000;

/// An event and its time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Since the journal was opened. Never part of a snapshot.
    pub millis: u64,
    #[serde(flatten)]
    /// What happened.
    pub event: Event,
}

impl Entry {
    /// An event at this time.
    pub fn at(millis: u64, event: impl Into<Event>) -> Self {
        Self { millis, event: event.into() }
    }

    /// The request, if this is one to the API server.
    pub fn api(&self) -> Option<&ApiRequest> {
        match &self.event {
            Event::Api(request) => Some(request),
            _ => None,
        }
    }

    /// The request, if this is one to the gateway.
    pub fn registry(&self) -> Option<&RegistryRequest> {
        match &self.event {
            Event::Registry(request) => Some(request),
            _ => None,
        }
    }

    /// Whether a journal with these entries has had room for every request.
    pub fn is_whole(entries: &[Self]) -> bool {
        entries.len() < MOST_REQUESTS
    }
}

/// Something that happened during a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// The step of this name began.
    Step(String),
    /// A request to the API server.
    Api(ApiRequest),
    /// A request to the gateway.
    Registry(RegistryRequest),
    /// Something that a fault did.
    Fault(FaultEvent),
}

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

    /// Whether it is about Pods, what makes them, or what leads to them.
    pub fn is_on_workload(&self) -> bool {
        const WORKLOADS: [&str; 8] = [
            "daemonsets",
            "deployments",
            "endpoints",
            "endpointslices",
            "jobs",
            "pods",
            "replicasets",
            "statefulsets",
        ];
        WORKLOADS.contains(&self.resource.as_str())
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

/// A request that reached the gateway.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegistryRequest {
    /// As the subject named it, with the port unless that is 443 or 80.
    pub host: String,
    /// `CONNECT`, with an empty path, where the connection ended before any request.
    pub method: String,
    /// Without the query.
    pub path: String,
    /// What the gateway did with it.
    pub answer: Answer,
}

/// What the gateway did with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    /// It answered with this status.
    Status(u16),
    /// It knows no such host.
    UnknownHost,
    /// It turned the connection away.
    Refused,
    /// It reset the connection.
    Reset,
    /// It held the answer back.
    Stalled,
    /// It sent half of the body.
    Truncated,
    /// It changed a byte of the body.
    Corrupted,
    /// It presented a certificate that nothing trusts.
    UntrustedCertificate,
}

/// Something that a fault did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultEvent {
    /// The fault's name.
    pub fault: String,
    /// Whether it took hold or let go.
    pub phase: Phase,
    /// What it acted on: a CRD, a host, a file.
    pub target: String,
    /// A short phrase that is the same on every run, such as "answered 503".
    pub what: String,
}

/// Whether a fault took hold or let go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// It took hold.
    Fired,
    /// It let go.
    Released,
}

impl From<ApiRequest> for Event {
    fn from(request: ApiRequest) -> Self {
        Self::Api(request)
    }
}

impl From<RegistryRequest> for Event {
    fn from(request: RegistryRequest) -> Self {
        Self::Registry(request)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step(name) => write!(f, "$ {name}"),
            Self::Api(request) => request.fmt(f),
            Self::Registry(RegistryRequest { host, method, path, answer }) => {
                write!(f, "{method} {host}{path} -> {answer}")
            }
            Self::Fault(FaultEvent { fault, target, what, .. }) => {
                write!(f, "{fault} on {target} - {what}")
            }
        }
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

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Status(status) => return status.fmt(f),
            Self::UnknownHost => "unknown-host",
            Self::Refused => "refused",
            Self::Reset => "reset",
            Self::Stalled => "stalled",
            Self::Truncated => "truncated",
            Self::Corrupted => "corrupted",
            Self::UntrustedCertificate => "untrusted-certificate",
        })
    }
}
