//! How kind is asked for a cluster.

use shakedown_process::Command;

pub const NODE: &str = "kind-control-plane";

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

pub fn create(kind: Command, image: &str) -> Command {
    kind.args(["create", "cluster", "--image", image, "--config", "-"]).stdin(CONFIGURATION)
}
