//! How kind is asked for a cluster.

use shakedown_process::Command;

use super::launch::Launcher;

/// With one node there is no leader to elect, and waiting for a lease only slows the start.
const CONFIGURATION: &str = "\
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  controllerManager: {extraArgs: {leader-elect: 'false'}}
  scheduler: {extraArgs: {leader-elect: 'false'}}
";

pub struct Kind;

impl Launcher for Kind {
    const PROGRAM: &str = "kind";
    const NODE: &str = "kind-control-plane";
    const STOCK_HAS_COMPONENTS: bool = true;

    fn create(kind: Command, image: &str, _: &str) -> Command {
        kind.args(["create", "cluster", "--image", image, "--config", "-"]).stdin(CONFIGURATION)
    }
}
