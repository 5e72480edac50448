//! Creates a cluster with minikube.

use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use shakedown_process::Command;
use shakedown_process::platform::Machine;
use shakedown_toolbox::Toolbox;

use super::launch::Launcher;
use crate::ClusterSpec;

pub struct Minikube;

#[async_trait]
impl Launcher for Minikube {
    const PROGRAM: &str = "minikube";
    const NODE: &str = "minikube";
    const MAX_NODES: u8 = 1;
    const STOCK_HAS_COMPONENTS: bool = false;

    /// Puts the programs where minikube would download them to.
    async fn prepare(toolbox: &Toolbox, home: &Path, kubernetes: &str) -> Result<()> {
        let dir =
            home.join(format!(".minikube/cache/linux/{}/v{kubernetes}", Machine::current().arch));
        std::fs::create_dir_all(&dir)?;
        for name in ["kubeadm", "kubectl", "kubelet"] {
            std::os::unix::fs::symlink(
                toolbox.fetch(name, kubernetes).await?.path(),
                dir.join(name),
            )?;
        }
        Ok(())
    }

    fn create(minikube: Command, image: &str, cluster_spec: &ClusterSpec) -> Command {
        let kubernetes = cluster_spec.node_version();
        minikube
            .env("MINIKUBE_WANTUPDATENOTIFICATION", "false")
            // With containerd, minikube requires a CNI, and this one needs no image. The lab's own CNI takes precedence.
            .args([
                "start",
                "--driver=docker",
                "--force",
                "--container-runtime=containerd",
                "--cni=bridge",
            ])
            .args([format!("--base-image={image}"), format!("--kubernetes-version=v{kubernetes}")])
            .args([
                "--preload=false",
                "--cache-images=false",
                "--install-addons=false",
                "--embed-certs",
            ])
            // Not every host lets a kubelet lower its OOM score.
            .args([
                "--feature-gates=KubeletInUserNamespace=true",
                "--extra-config=kubelet.oom-score-adj=0",
            ])
    }
}
