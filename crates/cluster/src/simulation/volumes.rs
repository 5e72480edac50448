//! Plays every provisioner. The real binder says when one is wanted, and binds the user's own volumes.

use std::time::{Duration, Instant};

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::node_selector::Demands;
use super::nodes::HOSTNAME;
use super::object::{core_path, has_ended, is_going, list, meta, text};
use super::state::{Simulation, Tended};
use crate::items;

const VOLUMES: &str = "/api/v1/persistentvolumes";
pub(super) const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";
pub(super) const DRIVER: &str = "simulated.shakedown.example.com";
pub(super) const CLAIMS: &str = "persistentvolumeclaims";
const WANTED_FROM: &str = "volume.beta.kubernetes.io/storage-provisioner";
const MADE_BY: &str = "pv.kubernetes.io/provisioned-by";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// The binder looks at each claim once a second.
const TIME_TO_BIND: Duration = Duration::from_secs(4);

/// Whether all of a Pod's claims can be bound as things stand.
#[derive(PartialEq)]
pub(super) enum Claims {
    Bindable,
    Stuck,
}

impl Simulation {
    pub(super) async fn tend_claim(&self, claim: &Value) -> Result<Tended> {
        if is_going(claim) || claim["status"]["phase"] != "Pending" {
            return Ok(Tended::Steady);
        }
        let class = self.class_of(claim).await?;
        let volumes = list(&self.api, VOLUMES).await?;
        let is_its_own = |it: &Value| it["spec"]["claimRef"]["uid"] == claim["metadata"]["uid"];
        if annotation(claim, WANTED_FROM).is_string() && !volumes.iter().any(is_its_own) {
            return self.change(Method::POST, VOLUMES, self.volume_for(claim, &class)).await;
        }
        let is_due = class["volumeBindingMode"] != "WaitForFirstConsumer"
            || annotation(claim, SELECTED_NODE).is_string()
            || claim["spec"]["volumeName"].is_string();
        let can_bind = can_provision(claim, &class)
            || (volumes.iter().any(|it| may_suit(it, claim)) && self.may_yet_be_bound(claim));
        Ok(if is_due && can_bind || volumes.iter().any(is_its_own) {
            Tended::Expected
        } else {
            Tended::Waiting
        })
    }

    /// Removes one of ours once its claim has gone, if its class says so.
    pub(super) async fn tend_volume(&self, volume: &Value) -> Result<Tended> {
        let is_spent = volume["status"]["phase"] == "Released"
            && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            && volume["spec"]["csi"]["driver"] == DRIVER;
        if !is_spent || is_going(volume) {
            return Ok(Tended::Steady);
        }
        self.change(Method::DELETE, &format!("{VOLUMES}/{}", meta(volume, "name")), json!({})).await
    }

    /// Also adds to `demands` the nodes on which their volumes are.
    pub(super) async fn claims_of(&self, pod: &Value, demands: &mut Demands) -> Result<Claims> {
        let mut found = Claims::Bindable;
        for name in claim_names(pod) {
            let claim = self.api.get(&core_path(CLAIMS, meta(pod, "namespace"), name)).await?;
            let Some(claim) = claim.filter(|it| !is_going(it)) else { return Ok(Claims::Stuck) };
            let volumes = list(&self.api, VOLUMES).await?;
            let volume = volumes.iter().find(|it| may_suit(it, &claim));
            if let Some(volume) = volume {
                demands.add(&volume["spec"]["nodeAffinity"]["required"]);
            }
            let has_volume = volume.is_some() && self.may_yet_be_bound(&claim);
            if !has_volume && !can_provision(&claim, &self.class_of(&claim).await?) {
                found = Claims::Stuck;
            }
        }
        Ok(found)
    }

    /// A kubelet's words, if a ReadWriteOnce volume of this Pod is in use on another node.
    pub(super) async fn volume_in_use_elsewhere(&self, pod: &Value) -> Result<Option<String>> {
        let namespace = meta(pod, "namespace");
        for name in claim_names(pod) {
            let claim =
                self.api.get(&core_path(CLAIMS, namespace, name)).await?.unwrap_or_default();
            let is_in_the_way = |other: &Value| {
                other["spec"]["nodeName"] != pod["spec"]["nodeName"]
                    && other["status"]["phase"] != "Pending"
                    && !has_ended(other)
                    && claim_names(other).any(|it| it == name)
            };
            if is_for_one_node(&claim["status"])
                && list(&self.api, &core_path("pods", namespace, ""))
                    .await?
                    .iter()
                    .any(is_in_the_way)
            {
                return Ok(Some(format!(
                    "Multi-Attach error for the volume of \"{name}\": it is ReadWriteOnce, and a Pod on another node uses it"
                )));
            }
        }
        Ok(None)
    }

    /// Whether it is bound, or the binder has yet to have its turn. It says nothing when it finds a volume unfit.
    fn may_yet_be_bound(&self, claim: &Value) -> bool {
        let memory = &mut *self.memory.lock();
        let version = meta(claim, "resourceVersion").to_owned();
        let seen = *memory.seen_claims.entry(version).or_insert_with(Instant::now);
        let since = memory.placements.last_freed.map_or(seen, |it| it.max(seen));
        claim["status"]["phase"] == "Bound" || since.elapsed() < TIME_TO_BIND
    }

    /// Null if it names none, or one that does not exist.
    async fn class_of(&self, claim: &Value) -> Result<Value> {
        Ok(match class_name(claim) {
            "" => Value::Null,
            name => self.api.get(&format!("{CLASSES}/{name}")).await?.unwrap_or_default(),
        })
    }

    fn volume_for(&self, claim: &Value, class: &Value) -> Value {
        let (spec, name) = (&claim["spec"], format!("pvc-{}", meta(claim, "uid")));
        let [namespace, claimant, uid] = ["namespace", "name", "uid"].map(|key| meta(claim, key));
        let mut volume = json!({
            "metadata": {"name": name, "annotations": {MADE_BY: annotation(claim, WANTED_FROM)}},
            "spec": {
                "capacity": spec["resources"]["requests"],
                "accessModes": spec["accessModes"],
                "volumeMode": spec["volumeMode"],
                "storageClassName": class_name(claim),
                "persistentVolumeReclaimPolicy": class["reclaimPolicy"],
                "csi": {"driver": DRIVER, "volumeHandle": name},
                "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": namespace, "name": claimant, "uid": uid},
            },
        });
        // A node that was added for another workload must not draw a Pod away from its volume.
        let node = annotation(claim, SELECTED_NODE);
        if self.spec.nodes.is_obliging() && is_for_one_node(spec) && node.is_string() {
            let term = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node]}]});
            volume["spec"]["nodeAffinity"] = json!({"required": {"nodeSelectorTerms": [term]}});
        }
        volume
    }
}

fn annotation<'a>(object: &'a Value, key: &str) -> &'a Value {
    &object["metadata"]["annotations"][key]
}

fn class_name(object: &Value) -> &str {
    let old = annotation(object, "volume.beta.kubernetes.io/storage-class").as_str();
    old.unwrap_or(text(&object["spec"]["storageClassName"]))
}

fn claim_names(pod: &Value) -> impl Iterator<Item = &str> {
    items(&pod["spec"]["volumes"])
        .filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str())
}

fn is_for_one_node(part: &Value) -> bool {
    items(&part["accessModes"]).all(|mode| text(mode).starts_with("ReadWriteOnce"))
}

fn can_provision(claim: &Value, class: &Value) -> bool {
    claim["spec"]["volumeName"].is_null()
        && !matches!(text(&class["provisioner"]), "" | "kubernetes.io/no-provisioner")
}

/// The binder also looks at sizes and selectors.
fn may_suit(volume: &Value, claim: &Value) -> bool {
    let holder = &volume["spec"]["claimRef"];
    let has_modes = items(&claim["spec"]["accessModes"])
        .all(|mode| items(&volume["spec"]["accessModes"]).any(|it| it == mode));
    let is_named = [meta(volume, "name"), ""].contains(&text(&claim["spec"]["volumeName"]));
    match holder.is_null() {
        true => is_named && has_modes && class_name(volume) == class_name(claim),
        false => {
            ["namespace", "name"].iter().all(|key| holder[key] == claim["metadata"][key])
                && [meta(claim, "uid"), ""].contains(&text(&holder["uid"]))
        }
    }
}
