//! The nodes, which are only objects.

use std::collections::BTreeMap;
use std::num::NonZeroU8;

use serde_json::{Value, json};

pub(super) const PATH: &str = "/api/v1/nodes";
pub(super) const FIRST: &str = "simulated";
pub(super) const HOSTNAME: &str = "kubernetes.io/hostname";
/// A range that is set aside for tests: its addresses are only ever written down.
pub(crate) const ADDRESSES: &str = "198.18.0.0/16";

pub(super) type Labels = BTreeMap<String, String>;

/// What the nodes of a cluster are like.
#[derive(Clone, Debug)]
pub(crate) struct NodeSpec {
    /// The version of Kubernetes.
    pub version: String,
    /// Exactly this many plain nodes. With none given, the cluster is obliging.
    pub count: Option<NonZeroU8>,
}

impl NodeSpec {
    pub(super) fn is_obliging(&self) -> bool {
        self.count.is_none()
    }

    /// Those of the node with this `number`, from 1, if nothing asks for others.
    pub(super) fn labels(&self, number: usize) -> Labels {
        let arch = shakedown_process::platform::Machine::current().arch;
        let name = if number == 1 { FIRST.into() } else { format!("{FIRST}-{number}") };
        let mut labels = Labels::from([(HOSTNAME.into(), name)]);
        for prefix in ["kubernetes.io", "beta.kubernetes.io"] {
            labels.insert(format!("{prefix}/os"), "linux".into());
            labels.insert(format!("{prefix}/arch"), arch.into());
        }
        if self.is_obliging() {
            labels.insert("topology.kubernetes.io/region".into(), FIRST.into());
            labels.insert("topology.kubernetes.io/zone".into(), format!("{FIRST}-{number}"));
        }
        labels
    }

    pub(super) fn node(&self, number: usize, labels: &Labels) -> Value {
        let room = match self.is_obliging() {
            true => {
                json!({"cpu": "1k", "memory": "16Ti", "ephemeral-storage": "1Pi", "pods": "1000"})
            }
            false => {
                json!({"cpu": "8", "memory": "32Gi", "ephemeral-storage": "100Gi", "pods": "110"})
            }
        };
        let label = |key: &str| labels.get(key);
        let name = label(HOSTNAME).cloned().unwrap_or(format!("{FIRST}-{number}"));
        json!({"metadata": {"name": name, "labels": labels}, "status": {
            "capacity": room,
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [{"type": "InternalIP", "address": address(number)}],
            "nodeInfo": {
                "kubeletVersion": format!("v{}", self.version),
                "operatingSystem": label("kubernetes.io/os"),
                "architecture": label("kubernetes.io/arch"),
            },
        }})
    }
}

pub(super) fn address(number: usize) -> String {
    format!("198.18.0.{number}")
}
