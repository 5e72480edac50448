//! Creates a cluster with kind.

use shakedown_process::Command;

use super::launch::Launcher;
use crate::ClusterSpec;

/// With one control plane there is no leader to elect, and waiting for a lease only slows the start.
const CONFIGURATION: &str = "\
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
- |
  kind: ClusterConfiguration
  controllerManager: {extraArgs: {leader-elect: 'false'}}
  scheduler: {extraArgs: {leader-elect: 'false'}}
nodes:
- role: control-plane
";
/// Lets Pods run on the control plane when there are workers. kind only does that for a single node.
const UNTAINTED: &str =
    "  kubeadmConfigPatches: ['{kind: InitConfiguration, nodeRegistration: {taints: []}}']\n";
const WORKER: &str = "- role: worker\n";

pub struct Kind;

impl Launcher for Kind {
    const PROGRAM: &str = "kind";
    const NODE: &str = "kind-control-plane";
    const MAX_NODES: u8 = 8;
    const STOCK_HAS_COMPONENTS: bool = true;

    fn create(kind: Command, image: &str, cluster_spec: &ClusterSpec) -> Command {
        let configuration = match cluster_spec.node_count() - 1 {
            0 => CONFIGURATION.into(),
            workers => format!("{CONFIGURATION}{UNTAINTED}{}", WORKER.repeat(workers)),
        };
        kind.args(["create", "cluster", "--image", image, "--config", "-"]).stdin(configuration)
    }
}
