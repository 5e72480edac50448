//! Rows of tools and versions, and where they run.

use std::fmt;
use std::str::FromStr;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OneOrMany, Values};

/// The matrix key for the server's version. As a tool's version, it means the same as the server's.
pub const KUBERNETES: &str = "kubernetes";
/// The version of a binary that the user brings.
pub const OWN: &str = "own";
/// Starts a matrix key that sets a variable.
const VARIABLE: &str = "vars.";
/// The most cases that one scenario may have.
pub const MOST_CASES: usize = 1000;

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
    /// A sealed lab with a Docker engine, and no cluster until a step makes one.
    Lab,
    /// A kind cluster in a lab.
    Kind,
    /// A minikube cluster in a lab.
    Minikube,
}

impl ClusterKind {
    const ALL: [Self; 5] = [Self::None, Self::ControlPlane, Self::Lab, Self::Kind, Self::Minikube];

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::ControlPlane => "control-plane",
            Self::Lab => "lab",
            Self::Kind => "kind",
            Self::Minikube => "minikube",
        }
    }

    pub fn needs_docker(self) -> bool {
        self == Self::Lab || self.has_node()
    }

    pub fn has_api_server(self) -> bool {
        self == Self::ControlPlane || self.has_node()
    }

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

/// Tools and their versions, such as `{helm: [3.19.0, 4.2.0], kubernetes: 1.34.3}`.
///
/// The version `own` asks for the user's binary, and `kubernetes` for the server's version. The key
/// `cluster` lists clusters. Values such as `tf: [tofu@1.11.5, terraform@1.15.5]` vary the tool
/// itself, and set `${{ tf }}` to its name. A key such as `vars.api` sets a variable for the row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Row(pub IndexMap<String, OneOrMany>);

/// One combination of a row's values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cell {
    pub cluster: Option<ClusterKind>,
    pub tools: Values,
    pub vars: Values,
}

impl Row {
    /// How many combinations it has, counted without making them.
    pub(crate) fn size(&self) -> usize {
        self.0.values().fold(1, |size, values| size.saturating_mul(values.0.len()))
    }

    pub(crate) fn cells(&self) -> Result<Vec<Cell>, String> {
        let mut cells = vec![Cell::default()];
        for (key, values) in &self.0 {
            if values.0.is_empty() {
                return Err(format!(
                    "`{key}` has no values in the matrix; give it one, or remove it"
                ));
            }
            if key.starts_with(VARIABLE) && values.0.len() > 1 {
                return Err(format!(
                    "`{key}` is no part of a case's id, so it takes one value; use subjects"
                ));
            }
            let pairs =
                cells.iter().flat_map(|cell| values.0.iter().map(move |value| (cell, value)));
            cells = pairs
                .map(|(cell, value)| cell.clone().with(key, value))
                .collect::<Result<_, _>>()?;
        }
        cells.into_iter().map(Cell::with_server_version).collect()
    }
}

impl Cell {
    fn with(mut self, key: &str, value: &str) -> Result<Self, String> {
        if key == "cluster" {
            self.cluster = Some(value.parse()?);
            return Ok(self);
        }
        if let Some(name) = key.strip_prefix(VARIABLE) {
            self.vars.insert(name.into(), value.into());
            return Ok(self);
        }
        let (tool, version) = value.split_once('@').unwrap_or((key, value));
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if [tool, version].iter().any(|part| part.is_empty() || !part.chars().all(plain)) {
            return Err(format!("`{value}` is not a version of `{key}`; write it like `1.34.3`"));
        }
        if tool != key {
            self.vars.insert(key.into(), tool.into());
        }
        self.tools.insert(tool.into(), version.into());
        Ok(self)
    }

    fn with_server_version(mut self) -> Result<Self, String> {
        let server = self.tools.get(KUBERNETES).cloned();
        for (tool, version) in self.tools.iter_mut().filter(|(_, version)| *version == KUBERNETES) {
            let missing =
                || format!("`{tool}: {KUBERNETES}` needs a `{KUBERNETES}` version in the same row");
            *version = server.clone().ok_or_else(missing)?;
        }
        Ok(self)
    }
}
