//! The provider of each kind of cluster.

use anyhow::Result;
use async_trait::async_trait;
use shakedown_lab::{Images, Lab, LabSpec};
use shakedown_model::cluster::ClusterKind;

use crate::control_plane::LocalProcesses;
use crate::nodes::{Kind, Minikube};
use crate::{Capabilities, ClusterSpec, Environment, Provider};

/// Returns the provider for a kind of cluster.
pub fn provider(kind: ClusterKind) -> &'static dyn Provider {
    match kind {
        ClusterKind::None => &NoCluster,
        ClusterKind::ControlPlane => &LocalProcesses,
        ClusterKind::Lab => &BareLab,
        ClusterKind::Kind => &Kind,
        ClusterKind::Minikube => &Minikube,
    }
}

struct NoCluster;

#[async_trait]
impl Provider for NoCluster {
    fn capabilities(&self) -> Capabilities {
        Capabilities::NONE
    }

    async fn start(&self, _: &Images, _: &ClusterSpec) -> Result<Environment> {
        Ok(Environment::Host)
    }
}

struct BareLab;

#[async_trait]
impl Provider for BareLab {
    fn capabilities(&self) -> Capabilities {
        Capabilities::DOCKER
    }

    async fn start(&self, images: &Images, cluster_spec: &ClusterSpec) -> Result<Environment> {
        let node_images = cluster_spec.node_images.then(|| cluster_spec.node_version().into());
        let spec = LabSpec { read_only: cluster_spec.read_only.clone(), node_images };
        Lab::start(images, spec).await.map(|lab| Environment::Lab(lab.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cluster_kind_predicates_match_the_provider() {
        for kind in ClusterKind::ALL {
            let Capabilities { api_server, pods, docker, .. } = provider(kind).capabilities();
            let declared = (kind.has_api_server(), kind.has_node(), kind.needs_docker());
            assert_eq!(declared, (api_server, pods, docker), "{kind}");
        }
    }
}
