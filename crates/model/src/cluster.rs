//! The names of the places where a case can run.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The matrix key for the server's version. As a tool's version, it means the same as the server's.
pub const KUBERNETES: &str = "kubernetes";
/// The version of a binary that the user brings.
pub const OWN: &str = "own";

/// The minor version: 34 for `1.34.3`. A version without one counts as the newest.
pub fn minor_of(version: &str) -> u32 {
    version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(u32::MAX)
}

/// How Pods are handled on a `control-plane`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Pods {
    /// No Pod is ever scheduled.
    #[default]
    None,
    /// A simulated kubelet marks Pods Ready, and a simulated backend responds for their Services. No container runs.
    Simulated,
}

impl Pods {
    /// The message for a version that [`Self::can_simulate`] rejects.
    pub const TOO_OLD: &str =
        "simulated Pods need Kubernetes 1.20 or later; choose one, or `none` for the Pods";

    /// Whether a server of this version can send its calls to Services to a simulated backend.
    pub fn can_simulate(kubernetes: &str) -> bool {
        minor_of(kubernetes) >= 20
    }
}

/// Where a case runs.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum ClusterKind {
    /// No cluster: only the gateway.
    None,
    /// etcd and kube-apiserver as local processes. No Pod runs.
    #[default]
    ControlPlane,
    /// A lab (an isolated Docker-in-Docker container), with no cluster until a step creates one.
    Lab,
    /// A kind cluster in a lab.
    Kind,
    /// A minikube cluster in a lab.
    Minikube,
}

impl ClusterKind {
    /// Every kind.
    pub const ALL: [Self; 5] =
        [Self::None, Self::ControlPlane, Self::Lab, Self::Kind, Self::Minikube];

    /// Its name in a scenario and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::ControlPlane => "control-plane",
            Self::Lab => "lab",
            Self::Kind => "kind",
            Self::Minikube => "minikube",
        }
    }

    /// Whether it runs in a lab.
    pub fn needs_docker(self) -> bool {
        self == Self::Lab || self.has_node()
    }

    /// Whether a run starts with an API server.
    pub fn has_api_server(self) -> bool {
        self == Self::ControlPlane || self.has_node()
    }

    /// Whether it has a node that runs containers.
    pub fn has_node(self) -> bool {
        matches!(self, Self::Kind | Self::Minikube)
    }
}

impl fmt::Display for ClusterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ClusterKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|kind| kind.name() == name);
        found.ok_or_else(|| {
            format!(
                "there is no cluster `{name}`; use one of {}",
                Self::ALL.map(Self::name).join(", ")
            )
        })
    }
}
