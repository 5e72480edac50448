//! The faults that the gateway can inject into a request.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Host, Reference, has_variable, problem_as};
use crate::journal::Matcher;

/// Injects a fault into the registry requests that match `host`, `method` and `path`. `*` is a wildcard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct GatewayFault {
    /// The host. `docker.io` covers Docker Hub's other names. The default is every host that exists.
    pub host: Option<String>,
    /// The method, such as `GET`.
    pub method: Option<String>,
    /// The path without its query, such as `*/manifests/*`.
    pub path: Option<String>,
    /// Let this many matching requests pass first.
    #[serde(default)]
    pub after: u32,
    /// Inject the fault into only this many requests. The default is all.
    pub times: Option<u32>,
    /// The fault to inject.
    #[serde(rename = "do")]
    pub action: GatewayAction,
    /// With `status`: the seconds to put in a Retry-After header.
    pub retry_after: Option<u32>,
}

/// A fault to inject into a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub enum GatewayAction {
    /// Refuse the connection before any request. Counts connections.
    Refuse,
    /// Present an untrusted certificate. Counts connections.
    UntrustedCertificate,
    /// Read the request, then reset the connection.
    Reset,
    /// Respond with this status, from 400 to 599.
    Status(u16),
    /// Delay the response until the fault is removed.
    Stall,
    /// Delay the response until a line of the request log matches this pattern.
    StallUntil(Matcher),
    /// Send half of the body, then close the connection. Without `path`, acts on downloads of blobs and files.
    Truncate,
    /// Change one byte of the body. Without `path`, acts on downloads of blobs and files.
    Corrupt,
    /// Respond to a request for a tag with this other image of the scenario.
    MoveTag(String),
    /// Reject the request's bearer token from now on. A new token works.
    ExpireToken,
    /// Redirect to the same path on this host, which then serves what the first would have.
    Redirect(String),
}

impl GatewayFault {
    /// Creates a fault that applies `action` to every request.
    pub fn new(action: GatewayAction) -> Self {
        Self {
            host: None,
            method: None,
            path: None,
            after: 0,
            times: None,
            action,
            retry_after: None,
        }
    }

    /// Returns every problem that can be found statically. Strings with variables are skipped.
    pub fn problems(&self) -> Vec<String> {
        let action_problem = match &self.action {
            GatewayAction::Status(status) if !(400..600).contains(status) => {
                Some(format!("`status` must be from 400 to 599, not {status}"))
            }
            GatewayAction::MoveTag(image) => problem_as::<Reference>(image),
            GatewayAction::Redirect(host) => problem_as::<Host>(host),
            _ => None,
        };
        let mut problems: Vec<_> = action_problem.into_iter().collect();
        let exact_host = self.host.as_ref().filter(|host| !host.contains('*'));
        problems.extend(exact_host.and_then(|host| problem_as::<Host>(host)));
        if self.action.acts_on_connections() && (self.method.is_some() || self.path.is_some()) {
            problems.push(format!(
                "`{}` acts before there is a request: remove `method` and `path`, or use `reset`",
                self.action
            ));
        }
        if let Some(path) =
            self.path.as_ref().filter(|path| !path.starts_with(['/', '*']) && !has_variable(path))
        {
            problems.push(format!("no path matches `{path}`: start it with `/` or `*`"));
        }
        if self.retry_after.is_some() && !matches!(self.action, GatewayAction::Status(_)) {
            problems.push("`retry-after` goes with `do: {status: CODE}` only".into());
        }
        if self.times == Some(0) {
            problems.push(
                "with `times: 0` the fault never fires; omit it to inject the fault into every request".into(),
            );
        }
        problems
    }
}

impl GatewayAction {
    /// Whether the action takes effect before a client has sent its request.
    pub fn acts_on_connections(&self) -> bool {
        matches!(self, Self::Refuse | Self::UntrustedCertificate)
    }
}

impl fmt::Display for GatewayFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.action.fmt(f)?;
        if let Some(seconds) = self.retry_after {
            write!(f, " (Retry-After {seconds})")?;
        }
        let method = self.method.as_ref().map(|method| format!("{method} ")).unwrap_or_default();
        write!(f, " for {method}{}", self.host.as_deref().unwrap_or("every host"))?;
        if let Some(path) = &self.path {
            write!(f, " {path}")?;
        }
        match self.times {
            None => {}
            Some(1) => f.write_str(", once")?,
            Some(times) => write!(f, ", {times} times")?,
        }
        if self.after > 0 {
            write!(f, ", after the first {}", self.after)?;
        }
        Ok(())
    }
}

impl fmt::Display for GatewayAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refuse => f.write_str("refuse"),
            Self::UntrustedCertificate => f.write_str("untrusted-certificate"),
            Self::Reset => f.write_str("reset"),
            Self::Status(status) => write!(f, "status {status}"),
            Self::Stall => f.write_str("stall"),
            Self::StallUntil(Matcher(pattern)) => write!(f, "stall until `{pattern}`"),
            Self::Truncate => f.write_str("truncate"),
            Self::Corrupt => f.write_str("corrupt"),
            Self::MoveTag(image) => write!(f, "move the tag to {image}"),
            Self::ExpireToken => f.write_str("expire the token"),
            Self::Redirect(host) => write!(f, "redirect to {host}"),
        }
    }
}
