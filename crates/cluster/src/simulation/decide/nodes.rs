//! The nodes, which are only objects.

use std::num::NonZeroU8;

use serde_json::{Value, json};

use crate::views::{Labels, Metadata, views};

pub const FIRST: &str = "simulated";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
/// A range that is reserved for tests. Its addresses are never dialled.
pub const ADDRESSES: &str = "198.18.0.0/16";

views! {
    struct Node { metadata: Metadata, spec: Taints, status: NodeStatus }
    struct Taints { taints: Vec<Value> }
    struct NodeStatus { addresses: Vec<NodeAddress> }
    struct NodeAddress { address: String }
}

/// What the nodes of a cluster are like.
#[derive(Clone, Debug)]
pub struct NodeSpec {
    /// The version of Kubernetes.
    pub version: String,
    /// Exactly this many plain nodes. With `None`, the cluster autoscales.
    pub count: Option<NonZeroU8>,
}

impl NodeSpec {
    pub fn autoscales(&self) -> bool {
        self.count.is_none()
    }

    /// The default labels of a node. `number` counts from 1.
    pub fn labels(&self, number: usize) -> Labels {
        let arch = shakedown_process::platform::Machine::current().arch;
        let name = if number == 1 { FIRST.into() } else { format!("{FIRST}-{number}") };
        let mut labels = Labels::from([(HOSTNAME.into(), name)]);
        for prefix in ["kubernetes.io", "beta.kubernetes.io"] {
            labels.insert(format!("{prefix}/os"), "linux".into());
            labels.insert(format!("{prefix}/arch"), arch.into());
        }
        if self.autoscales() {
            labels.insert("topology.kubernetes.io/region".into(), FIRST.into());
            labels.insert("topology.kubernetes.io/zone".into(), format!("{FIRST}-{number}"));
        }
        labels
    }

    pub fn node(&self, number: usize, labels: &Labels) -> Value {
        let capacity = if self.autoscales() {
            json!({"cpu": "1k", "memory": "16Ti", "ephemeral-storage": "1Pi", "pods": "1000"})
        } else {
            json!({"cpu": "8", "memory": "32Gi", "ephemeral-storage": "100Gi", "pods": "110"})
        };
        json!({"metadata": {"name": name(number, labels), "labels": labels}, "status": {
            "capacity": capacity,
            "allocatable": capacity,
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [{"type": "InternalIP", "address": address(number)}],
            "nodeInfo": {
                "kubeletVersion": format!("v{}", self.version),
                "operatingSystem": labels.get("kubernetes.io/os"),
                "architecture": labels.get("kubernetes.io/arch"),
            },
        }})
    }
}

pub fn name(number: usize, labels: &Labels) -> String {
    labels.get(HOSTNAME).cloned().unwrap_or(format!("{FIRST}-{number}"))
}

pub fn address(number: usize) -> String {
    format!("198.18.0.{number}")
}
