//! The entries of a journal, and the line that each one reads as.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ApiRequest;
use crate::scalar::is_default;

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
    /// In a timeline, how many like events follow and are left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more: usize,
}

impl Entry {
    /// An event at this time.
    pub fn at(millis: u64, event: impl Into<Event>) -> Self {
        Self { millis, event: event.into(), more: 0 }
    }

    /// The request, if this is one to the API server.
    pub fn api(&self) -> Option<&ApiRequest> {
        match &self.event {
            Event::Api(request) => Some(request),
            _ => None,
        }
    }

    /// Like [`Self::api`], but a played container's request counts too.
    pub fn api_of_anyone(&self) -> Option<&ApiRequest> {
        match &self.event {
            Event::Played(played) => Some(&played.request),
            _ => self.api(),
        }
    }

    /// The request, if this is one to the gateway.
    pub fn registry(&self) -> Option<&RegistryRequest> {
        match &self.event {
            Event::Registry(request) => Some(request),
            _ => None,
        }
    }

    /// What a fault did, if this is such an event.
    pub fn fault(&self) -> Option<&FaultEvent> {
        match &self.event {
            Event::Fault(event) => Some(event),
            _ => None,
        }
    }

    /// What the faults in `entries` have taken hold of and not let go.
    pub fn still_held(entries: &[Self]) -> Vec<&FaultEvent> {
        let events = || entries.iter().filter_map(Self::fault);
        let released = events().filter(|it| it.phase == Phase::Released).map(|it| &it.target);
        let released = std::collections::HashSet::<_>::from_iter(released);
        events().filter(|it| !released.contains(&it.target)).collect()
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
    /// A request of a played container, which is none of the subject's.
    Played(PlayedRequest),
    /// A request to the gateway.
    Registry(RegistryRequest),
    /// Something that a fault did.
    Fault(FaultEvent),
}

/// A request that a played container has sent to the API server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlayedRequest {
    /// Whose it is, as `KIND/NAME`.
    pub workload: String,
    /// What it asked.
    pub request: ApiRequest,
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
    /// The program that sent it, as its User-Agent begins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub client: String,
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
    /// What it acted on: a CRD, a host, a file. Empty where `what` says it all.
    pub target: String,
    /// A short phrase that is the same on every run, such as "answered 503".
    pub what: String,
    /// How much patience the subject showed, such as "2 tries in 1.3 s". Never part of a snapshot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patience: String,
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
