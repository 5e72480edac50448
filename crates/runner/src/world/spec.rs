//! What a world is to hold.

use anyhow::{Context, Result};
use shakedown_cluster::{ControlPlaneSpec, Flavour, NodeSpec};
use shakedown_lab::Images;
use shakedown_model::registry::RegistrySpec;
use shakedown_model::scenario::{ClusterKind, KUBERNETES, OWN, Values};
use shakedown_toolbox::Tool;

use crate::Harness;
use crate::pool::Blueprint;

/// What a world is to hold. The default is a control plane of the lock's default version.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WorldSpec {
    pub cluster: ClusterKind,
    /// The tools to put on PATH, and `kubernetes` for the server, each with its version.
    pub tools: Values,
    /// Run the controller manager beside a control plane.
    pub controllers: bool,
    /// More flags for a control plane's API server.
    pub server_flags: Vec<String>,
    /// What the gateway serves.
    pub registry: RegistrySpec,
    /// Give a lab's engine the node images.
    pub node_images: bool,
    /// Never use a cluster that another run has used.
    pub fresh: bool,
}

impl WorldSpec {
    /// Adds a tool, or with the name `kubernetes` chooses the server's version.
    pub fn tool(mut self, name: &str, version: &str) -> Self {
        self.tools.insert(name.into(), version.into());
        self
    }

    /// Chooses the kind of cluster.
    pub fn on(self, cluster: ClusterKind) -> Self {
        Self { cluster, ..self }
    }

    /// Runs the controller manager beside a control plane.
    pub fn with_controllers(self) -> Self {
        Self { controllers: true, ..self }
    }

    pub(crate) fn node_version(&self) -> String {
        self.tools.get(KUBERNETES).map_or(Images::KUBERNETES, String::as_str).into()
    }

    pub(super) async fn fetch_tools(&self, harness: &Harness) -> Result<Vec<Tool>> {
        let wanted = self.tools.iter().filter(|(name, _)| *name != KUBERNETES);
        let mut tools = futures::future::try_join_all(
            wanted.map(|(name, version)| harness.toolbox().fetch(name, version)),
        )
        .await?;
        if self.cluster.has_node() && !self.tools.contains_key(self.cluster.name()) {
            tools.push(harness.toolbox().fetch_default(self.cluster.name()).await?);
        }
        Ok(tools)
    }

    pub(super) fn blueprint(&self, harness: &Harness, tools: &[Tool]) -> Result<Option<Blueprint>> {
        let flavour = match self.cluster {
            ClusterKind::None | ClusterKind::Lab => return Ok(None),
            ClusterKind::ControlPlane => {
                return Ok(Some(Blueprint::ControlPlane(ControlPlaneSpec {
                    kubernetes: self.tools.get(KUBERNETES).cloned(),
                    controllers: self.controllers,
                    server_flags: self.server_flags.clone(),
                })));
            }
            ClusterKind::Kind => Flavour::Kind,
            ClusterKind::Minikube => Flavour::Minikube,
        };
        let program = tools.iter().find(|tool| tool.name() == self.cluster.name());
        Ok(Some(Blueprint::Node(NodeSpec {
            flavour,
            program: program.context("the cluster's program was not fetched")?.path().into(),
            kubernetes: self.node_version(),
            node_image: harness.settings.node_image.clone(),
            read_only: own_paths(tools),
        })))
    }
}

/// The binaries that lie outside the cache, which a lab must be shown.
pub(super) fn own_paths(tools: &[Tool]) -> Vec<std::path::PathBuf> {
    tools.iter().filter(|tool| tool.version() == OWN).map(|tool| tool.path().into()).collect()
}
