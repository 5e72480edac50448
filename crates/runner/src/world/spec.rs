//! What a world is to hold.

use std::num::NonZeroU8;
use std::path::PathBuf;

use anyhow::Result;
use shakedown_cluster::{ClusterSpec, provider};
use shakedown_lab::Images;
use shakedown_model::cluster::{ClusterKind, KUBERNETES, OWN, Pods};
use shakedown_model::provider::RequiredProvider;
use shakedown_model::registry::RegistrySpec;
use shakedown_model::scalar::Values;
use shakedown_toolbox::Tool;

use crate::Harness;

/// What a world is to hold. The default is a control plane of the lock's default version.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WorldSpec {
    /// The kind of cluster.
    pub cluster: ClusterKind,
    /// The tools to put on PATH, and `kubernetes` for the server, each with its version.
    pub tools: Values,
    /// Run the controller manager beside a control plane.
    pub controllers: bool,
    /// Whether a control plane has stand-ins for Pods. Those bring controllers and RBAC with them.
    pub pods: Pods,
    /// On kind or with simulated Pods, exactly this many nodes. By default simulated nodes are added to fit.
    pub nodes: Option<NonZeroU8>,
    /// More flags for a control plane's API server.
    pub server_flags: Vec<String>,
    /// What the gateway serves.
    pub registry: RegistrySpec,
    /// Give a lab's engine the node images.
    pub node_images: bool,
    /// Never use a cluster that another run has used.
    pub fresh: bool,
    /// Files, directories and sockets of yours that commands use directly, and may change.
    pub shared: Vec<PathBuf>,
    /// Ports of your own loopback that commands may reach.
    pub shared_ports: Vec<u16>,
    /// Whether its Pods only fill the place of simulated ones, and so leave a real node as it was.
    pub(crate) are_pods_inert: bool,
    /// Programs of the machine that must be on PATH.
    pub(crate) programs: Vec<PathBuf>,
    /// Pinned tools that are not given, but whose use is noted.
    pub(crate) offered_tools: Vec<String>,
    /// Programs that see the user's plugins.
    pub(crate) plugins: Vec<String>,
    /// Additional names for the kubeconfig context.
    pub(crate) contexts: Vec<String>,
    /// The addresses at which Terraform looks for its providers.
    pub(crate) providers: Vec<RequiredProvider>,
    /// Where the gateway finds what it lacks.
    pub(crate) recordings: Option<std::sync::Arc<shakedown_registry::Recordings>>,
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

    /// Lets commands use this path itself, and change it.
    pub fn share(mut self, path: impl Into<PathBuf>) -> Self {
        self.shared.push(path.into());
        self
    }

    /// Lets commands reach this port of your own loopback.
    pub fn share_port(mut self, port: u16) -> Self {
        self.shared_ports.push(port);
        self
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
        if let Some(launcher) =
            provider(self.cluster).launcher().filter(|launcher| !self.tools.contains_key(*launcher))
        {
            tools.push(harness.toolbox().fetch_default(launcher).await?);
        }
        Ok(tools)
    }

    /// Leaves out what the provider has no use for, so that like clusters have equal blueprints.
    pub(super) fn cluster_spec(&self, harness: &Harness, tools: &[Tool]) -> ClusterSpec {
        let provider = provider(self.cluster);
        let offered = provider.capabilities();
        let launcher = tools.iter().find(|tool| provider.launcher() == Some(tool.name()));
        // A lab must be shown the binaries that lie outside the cache.
        let own = tools.iter().filter(|tool| offered.docker && tool.version() == OWN);
        let simulated = self.pods == Pods::Simulated && !offered.pods;
        ClusterSpec {
            simulated,
            nodes: self.nodes.filter(|nodes| simulated || offered.pods && nodes.get() > 1),
            kind: self.cluster,
            kubernetes: self
                .tools
                .get(KUBERNETES)
                .cloned()
                .or(provider.default_kubernetes().map(Into::into)),
            etcd: self.tools.get("etcd").cloned(),
            controllers: self.controllers || offered.pods || simulated,
            server_flags: self.server_flags.clone(),
            launcher: launcher.map(|tool| tool.path().into()),
            node_image: harness.settings.node_image.clone(),
            node_images: self.node_images && !offered.api_server,
            read_only: own.map(|tool| tool.path().into()).collect(),
        }
    }
}
