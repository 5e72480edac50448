//! The node, volumes and load balancers.

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::object::{is_going, meta, path_of};
use super::state::{Simulation, Tended};
use crate::Api;

pub(super) const NODE: &str = "simulated";
/// An address set aside for documents: it is only ever written down.
pub(crate) const NODE_ADDRESS: &str = "192.0.2.2";
const PROVISIONER: &str = "simulated.shakedown.example.com";

/// Gives a new cluster its node and a default StorageClass.
pub async fn furnish(api: &Api, version: &str) -> Result<()> {
    let arch = shakedown_process::platform::Machine::current().arch;
    let room = json!({"cpu": "64", "memory": "256Gi", "pods": "1000"});
    let labels = json!({"kubernetes.io/hostname": NODE, "kubernetes.io/os": "linux", "kubernetes.io/arch": arch});
    let status = json!({
        "capacity": room,
        "allocatable": room,
        "conditions": [{"type": "Ready", "status": "True"}],
        "addresses": [{"type": "InternalIP", "address": NODE_ADDRESS}],
        "nodeInfo": {"kubeletVersion": format!("v{version}"), "operatingSystem": "linux", "architecture": arch},
    });
    let node = json!({"metadata": {"name": NODE, "labels": labels}, "status": status});
    api.create("/api/v1/nodes", &node).await?;
    // The server taints every new node as not ready.
    api.merge(&format!("/api/v1/nodes/{NODE}"), &json!({"spec": {"taints": null}})).await?;
    let is_default = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let class =
        json!({"metadata": {"name": NODE, "annotations": is_default}, "provisioner": PROVISIONER});
    api.create("/apis/storage.k8s.io/v1/storageclasses", &class).await
}

impl Simulation {
    /// Makes a volume for a claim, which the real controller then binds.
    pub(super) async fn tend_claim(&self, claim: &Value) -> Result<Tended> {
        let (spec, name) = (&claim["spec"], format!("pvc-{}", meta(claim, "uid")));
        // With no class it asks for a volume that the subject makes.
        let is_ours = spec["volumeName"].is_null() && spec["storageClassName"] != "";
        if is_going(claim) || !is_ours {
            return Ok(Tended::Steady);
        }
        let [namespace, claimant, uid] = ["namespace", "name", "uid"].map(|key| meta(claim, key));
        let volume = json!({"metadata": {"name": name}, "spec": {
            "capacity": spec["resources"]["requests"],
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": spec["storageClassName"],
            "csi": {"driver": PROVISIONER, "volumeHandle": name},
            "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": namespace, "name": claimant, "uid": uid},
        }});
        self.change(Method::POST, "/api/v1/persistentvolumes", volume).await
    }

    pub(super) async fn tend_service(&self, service: &Value) -> Result<Tended> {
        let has_address = !service["status"]["loadBalancer"]["ingress"].is_null();
        if service["spec"]["type"] != "LoadBalancer" || has_address {
            return Ok(Tended::Steady);
        }
        let address = format!("198.51.100.{}", self.address_of(service).1);
        let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": address}]}}});
        self.change(Method::PATCH, &format!("{}/status", path_of("services", service)), status)
            .await
    }
}
