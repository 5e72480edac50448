//! Clusters with a node: the real kind or minikube, run in a sealed lab.

mod kind;
mod kubeconfig;
mod minikube;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use shakedown_lab::{Images, Lab, LabSpec};
use shakedown_process::{Command, Lease};
use tempfile::TempDir;

use crate::{Access, Api, Cluster, Node, until};

const START_LIMIT: Duration = Duration::from_secs(420);

/// The program that makes the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    Kind,
    Minikube,
}

/// Which cluster to start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSpec {
    pub flavour: Flavour,
    /// The path of kind or minikube.
    pub program: PathBuf,
    /// The version of Kubernetes.
    pub kubernetes: String,
    /// An image in the user's engine, to use in place of the rebuilt one.
    pub node_image: Option<String>,
    /// More of the host's files for the lab to see.
    pub read_only: Vec<PathBuf>,
}

/// A cluster of one node. Dropping it starts the removal of its lab.
pub struct NodeCluster {
    access: Access,
    api: Api,
    lab: Lab,
    node: &'static str,
    _home: TempDir,
}

impl NodeCluster {
    /// Starts a lab, makes the cluster in it, and waits until the node is Ready.
    pub async fn start(images: &Images, spec: &NodeSpec) -> Result<Self> {
        let read_only = spec.read_only.iter().chain([&spec.program]).cloned().collect();
        let node_images = spec.node_image.is_none().then(|| spec.kubernetes.clone());
        let lab = Lab::start(images, LabSpec { read_only, node_images }).await?;
        let home = Lease::current()?.scratch("cluster")?;
        match create(images, spec, &lab, &home).await {
            Ok((access, api, node)) => Ok(Self { access, api, lab, node, _home: home }),
            Err(error) => {
                lab.stop().await?;
                Err(error.context("the cluster did not start"))
            }
        }
    }
}

async fn create(
    images: &Images,
    spec: &NodeSpec,
    lab: &Lab,
    home: &TempDir,
) -> Result<(Access, Api, &'static str)> {
    if let Some(image) = &spec.node_image {
        lab.copy_image(image).await?;
    }
    let image = spec.node_image.as_deref().unwrap_or(Images::NODE);
    let file = home.path().join("kubeconfig");
    let program = Command::new(&spec.program)
        .env("HOME", home.path())
        .env("KUBECONFIG", &file)
        .timeout(START_LIMIT);
    let (command, node) = match spec.flavour {
        Flavour::Kind => (kind::create(program, image), kind::NODE),
        Flavour::Minikube => {
            minikube::fill_cache(images.toolbox(), home.path(), &spec.kubernetes).await?;
            (minikube::start(program, image, &spec.kubernetes), minikube::NODE)
        }
    };
    lab.checked(&command).await?;
    let mut access = kubeconfig::read(&file).context("cannot read the cluster's kubeconfig")?;
    access.address = lab.route_out(access.address).await?;
    let api = Api::new(&access).await?;
    until("the node to be Ready", START_LIMIT, || async {
        let account = api.get("/api/v1/namespaces/default/serviceaccounts/default").await?;
        let node = api.get(&format!("/api/v1/nodes/{node}")).await?.unwrap_or_default();
        Ok(account.is_some() && Api::condition(&node, "Ready") == Some(true))
    })
    .await?;
    Ok((access, api, node))
}

#[async_trait]
impl Cluster for NodeCluster {
    fn access(&self) -> &Access {
        &self.access
    }

    fn api(&self) -> &Api {
        &self.api
    }

    fn has_controllers(&self) -> bool {
        true
    }

    async fn route_from_server(&self, local: SocketAddr) -> Result<SocketAddr> {
        self.lab.route_in(local).await
    }

    fn node(&self) -> Option<Node<'_>> {
        Some(Node { lab: &self.lab, container: self.node })
    }

    async fn ensure_running(&self) -> Result<()> {
        self.lab.ensure_running().await?;
        self.api.get("/version").await.map(drop)
    }

    async fn stop(self: Box<Self>) -> Result<()> {
        self.lab.stop().await
    }
}
