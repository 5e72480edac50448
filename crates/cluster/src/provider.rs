//! The trait that creates clusters, and the capabilities that a provider declares.

use std::num::NonZeroU8;
use std::path::PathBuf;

use anyhow::{Result, bail};
use async_trait::async_trait;
use shakedown_lab::{Images, Lab};
use shakedown_model::cluster::ClusterKind;

use crate::Cluster;

/// What a provider offers, or what a fault or a step needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// A run starts with an API server.
    pub api_server: bool,
    /// A controller manager runs, at least when it is asked for.
    pub controllers: bool,
    /// A node runs containers.
    pub pods: bool,
    /// The cluster runs in a lab, so it needs Docker and has its own engine.
    pub docker: bool,
    /// A run's changes can often be undone, so that another run can reuse the cluster.
    pub reuse: bool,
}

impl Capabilities {
    pub const NONE: Self =
        Self { api_server: false, controllers: false, pods: false, docker: false, reuse: false };
    pub const API_SERVER: Self = Self { api_server: true, ..Self::NONE };
    pub const CONTROLLERS: Self = Self { controllers: true, ..Self::API_SERVER };
    pub const PODS: Self = Self { pods: true, ..Self::CONTROLLERS };
    pub const DOCKER: Self = Self { docker: true, ..Self::NONE };

    /// Whether every capability in `needed` is present.
    pub fn covers(self, needed: Self) -> bool {
        let flags = |set: Self| [set.api_server, set.controllers, set.pods, set.docker, set.reuse];
        flags(self).into_iter().zip(flags(needed)).all(|(has, needs)| has || !needs)
    }
}

/// Everything that distinguishes one cluster from another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterSpec {
    pub kind: ClusterKind,
    /// The version of Kubernetes. `None` is the provider's default.
    pub kubernetes: Option<String>,
    /// The version of etcd for a control plane. `None` is the lock's default.
    pub etcd: Option<String>,
    /// Run the controller manager, where that is a choice.
    pub controllers: bool,
    /// Prepare the cluster for simulated Pods, with RBAC on.
    pub simulated: bool,
    /// Exactly this many nodes. `None` is one real node, or as many simulated ones as the Pods need.
    pub nodes: Option<NonZeroU8>,
    /// More flags for an API server that we start ourselves.
    pub server_flags: Vec<String>,
    /// The path of [`Provider::launcher`].
    pub launcher: Option<PathBuf>,
    /// An image in the user's engine, to use in place of the rebuilt node.
    pub node_image: Option<String>,
    /// Give a lab that has no cluster the node images.
    pub node_images: bool,
    /// More of the host's files for a lab to see.
    pub read_only: Vec<PathBuf>,
}

impl ClusterSpec {
    /// The version of Kubernetes for a node's images.
    pub fn node_version(&self) -> &str {
        self.kubernetes.as_deref().unwrap_or(Images::KUBERNETES)
    }

    /// How many real nodes it has.
    pub fn node_count(&self) -> usize {
        self.nodes.map_or(1, |nodes| nodes.get().into())
    }
}

/// Where a run takes place.
pub enum Environment {
    /// Only this machine.
    Host,
    /// A lab with no cluster.
    Lab(Box<Lab>),
    Cluster(Box<dyn Cluster>),
}

/// One way of creating clusters.
#[async_trait]
pub trait Provider: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    /// The tool that creates the cluster, whose version is part of an outcome.
    fn launcher(&self) -> Option<&'static str> {
        None
    }

    /// The version of Kubernetes when none is asked for, unless that is the lock's default.
    fn default_kubernetes(&self) -> Option<&'static str> {
        None
    }

    /// An error if it cannot run this version, on a stock node image or else on ours.
    fn ensure_can_run(&self, _kubernetes: &str, _is_stock: bool) -> Result<()> {
        Ok(())
    }

    /// An error if it cannot have this many real nodes.
    fn ensure_can_have(&self, _nodes: NonZeroU8) -> Result<()> {
        bail!(
            "`nodes` needs `cluster: kind`, or `control-plane` with `requires: {{pods: simulated}}`"
        )
    }

    /// Returns once the cluster is ready for a subject.
    async fn start(&self, images: &Images, cluster_spec: &ClusterSpec) -> Result<Environment>;
}
