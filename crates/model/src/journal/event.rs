//! The entries of a request log, and how each one is displayed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ApiRequest;
use crate::scalar::is_default;

/// A subject in a tight retry loop must not fill the harness's memory.
pub(super) const MAX_REQUESTS: usize = 100_000;

/// An event and its time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The time since the log was opened. Never part of a snapshot.
    pub millis: u64,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
    /// In a timeline, the number of similar events that follow and are omitted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more: usize,
}

impl Entry {
    /// Creates an entry for an event at this time.
    pub fn at(millis: u64, event: impl Into<Event>) -> Self {
        Self { millis, event: event.into(), more: 0 }
    }

    /// Returns the request, if this is an API request.
    pub fn api(&self) -> Option<&ApiRequest> {
        match &self.event {
            Event::Api(request) => Some(request),
            _ => None,
        }
    }

    /// Like [`Self::api`], but includes the requests of played containers.
    pub fn api_of_anyone(&self) -> Option<&ApiRequest> {
        match &self.event {
            Event::Played(played) => Some(&played.request),
            _ => self.api(),
        }
    }

    /// Returns the request, if this is a gateway request.
    pub fn registry(&self) -> Option<&RegistryRequest> {
        match &self.event {
            Event::Registry(request) => Some(request),
            _ => None,
        }
    }

    /// Returns the fault event, if this is one.
    pub fn fault(&self) -> Option<&FaultEvent> {
        match &self.event {
            Event::Fault(event) => Some(event),
            _ => None,
        }
    }

    /// Returns the fault events in `entries` whose target has not been released.
    pub fn still_held(entries: &[Self]) -> Vec<&FaultEvent> {
        let events = || entries.iter().filter_map(Self::fault);
        let released: std::collections::HashSet<_> = events()
            .filter(|event| event.phase == Phase::Released)
            .map(|event| &event.target)
            .collect();
        events().filter(|event| !released.contains(&event.target)).collect()
    }

    /// Whether a log with these entries is below the limit, and so has dropped no request.
    pub fn is_whole(entries: &[Self]) -> bool {
        entries.len() < MAX_REQUESTS
    }
}

/// Something that happened during a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// The step with this name started.
    Step(String),
    /// A request to the API server.
    Api(ApiRequest),
    /// A request from a played container, as opposed to the subject.
    Played(PlayedRequest),
    /// A request to the gateway.
    Registry(RegistryRequest),
    /// Something that a fault did.
    Fault(FaultEvent),
}

/// A request that a played container has sent to the API server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlayedRequest {
    /// The workload that sent the request, as `KIND/NAME`.
    pub workload: String,
    /// The request.
    pub request: ApiRequest,
}

/// A request that reached the gateway.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegistryRequest {
    /// The host as the subject named it, with the port unless that is 443 or 80.
    pub host: String,
    /// The HTTP method. `CONNECT`, with an empty path, if the connection ended before any request.
    pub method: String,
    /// The path, without the query.
    pub path: String,
    /// The gateway's response.
    pub answer: Answer,
    /// The program that sent the request, from the start of its User-Agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub client: String,
}

/// The gateway's response to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    /// Responded with this status.
    Status(u16),
    /// The host is unknown.
    UnknownHost,
    /// Refused the connection.
    Refused,
    /// Reset the connection.
    Reset,
    /// Withheld the response.
    Stalled,
    /// Sent half of the body.
    Truncated,
    /// Changed a byte of the body.
    Corrupted,
    /// Presented an untrusted certificate.
    UntrustedCertificate,
}

/// Something that a fault did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultEvent {
    /// The fault's name.
    pub fault: String,
    /// Whether the fault fired or was released.
    pub phase: Phase,
    /// What the fault acted on, such as a CRD, a host or a file. Empty if `what` is enough.
    pub target: String,
    /// A short phrase that is the same on every run, such as "answered 503".
    pub what: String,
    /// How long the subject kept trying, such as "2 tries in 1.3 s". Never part of a snapshot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patience: String,
}

/// Whether a fault fired or was released.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// The fault took effect.
    Fired,
    /// The fault released its target.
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
            Self::Played(PlayedRequest { workload, request }) => write!(f, "{workload}: {request}"),
            Self::Registry(RegistryRequest { host, method, path, answer, .. }) => {
                write!(f, "{method} {host}{path} -> {answer}")
            }
            Self::Fault(FaultEvent { fault, target, what, .. }) if target.is_empty() => {
                write!(f, "{fault}: {what}")
            }
            Self::Fault(FaultEvent { fault, target, what, .. }) => {
                write!(f, "{fault} on {target} - {what}")
            }
        }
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
