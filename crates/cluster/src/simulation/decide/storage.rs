//! What every provisioner would do. The real binder says when one is needed, and binds the user's own volumes.

use std::time::Instant;

use serde_json::{Value, json};

use super::history::History;
use super::nodes::HOSTNAME;
use super::startup::is_single_node;
use super::{Decision, Reconciled};
use crate::views::{
    Claim, Metadata, NodeAffinity, ObjectReference, StorageClass, StorageStatus, views,
};

pub const DRIVER: &str = "simulated.shakedown.example.com";
const PROVISIONER: &str = "volume.beta.kubernetes.io/storage-provisioner";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const LEGACY_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

views! {
    struct Volume { metadata: Metadata, spec: VolumeSpec, status: StorageStatus }
    struct VolumeSpec {
        storage_class_name: String, access_modes: Vec<String>, claim_ref: Option<ObjectReference>,
        persistent_volume_reclaim_policy: String, csi: Csi, node_affinity: NodeAffinity,
    }
    struct Csi { driver: String }
}

/// A claim, and the objects that decide whether it can be bound.
pub struct Binding {
    pub claim: Claim,
    /// The default, if the claim names no class or one that does not exist.
    pub class: StorageClass,
    pub volumes: Vec<Volume>,
}

impl Binding {
    /// The volume to create for a pending claim.
    pub fn provision(
        &self,
        autoscales: bool,
        history: &mut History,
        now: Instant,
    ) -> Decision<Value> {
        let Claim { metadata, spec, .. } = &self.claim;
        let mut holders = self.volumes.iter().flat_map(|volume| &volume.spec.claim_ref);
        let has_volume = holders.any(|holder| holder.uid == metadata.uid);
        if metadata.annotations.contains_key(PROVISIONER) && !has_volume {
            return Decision::Write(self.new_volume(autoscales));
        }
        let is_due = self.class.volume_binding_mode != "WaitForFirstConsumer"
            || metadata.annotations.contains_key(SELECTED_NODE)
            || spec.volume_name.is_some();
        let can_bind = self.can_provision() || self.may_bind_existing(history, now);
        let is_expected = is_due && can_bind || has_volume;
        Decision::Skip(if is_expected { Reconciled::Expected } else { Reconciled::Waiting })
    }

    pub fn is_stuck(&self, history: &mut History, now: Instant) -> bool {
        !self.may_bind_existing(history, now) && !self.can_provision()
    }

    /// The first volume that may suit the claim. The binder also checks sizes and selectors.
    pub fn candidate(&self) -> Option<&Volume> {
        let Claim { metadata, spec, .. } = &self.claim;
        self.volumes.iter().find(|volume| match &volume.spec.claim_ref {
            Some(ObjectReference { namespace, name, uid }) => {
                (namespace, name) == (&metadata.namespace, &metadata.name)
                    && (uid.is_empty() || *uid == metadata.uid)
            }
            None => {
                spec.volume_name.as_ref().is_none_or(|name| *name == volume.metadata.name)
                    && spec.access_modes.iter().all(|mode| volume.spec.access_modes.contains(mode))
                    && class_name(&volume.metadata, &volume.spec.storage_class_name)
                        == class_name(metadata, &spec.storage_class_name)
            }
        })
    }

    fn may_bind_existing(&self, history: &mut History, now: Instant) -> bool {
        self.candidate().is_some() && history.may_yet_bind(&self.claim, now)
    }

    fn can_provision(&self) -> bool {
        self.claim.spec.volume_name.is_none()
            && !matches!(&*self.class.provisioner, "" | "kubernetes.io/no-provisioner")
    }

    fn new_volume(&self, autoscales: bool) -> Value {
        let Claim { metadata, spec, .. } = &self.claim;
        let name = format!("pvc-{}", metadata.uid);
        let mut volume = json!({
            "metadata": {"name": name, "annotations": {PROVISIONED_BY: metadata.annotations.get(PROVISIONER)}},
            "spec": {
                "capacity": spec.resources.requests,
                "accessModes": spec.access_modes,
                "volumeMode": spec.volume_mode,
                "storageClassName": class_name(metadata, &spec.storage_class_name),
                "persistentVolumeReclaimPolicy": self.class.reclaim_policy,
                "csi": {"driver": DRIVER, "volumeHandle": name},
                "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": metadata.namespace, "name": metadata.name, "uid": metadata.uid},
            },
        });
        // A node that was added for another workload must not draw a Pod away from its volume.
        let node = metadata.annotations.get(SELECTED_NODE);
        if autoscales && is_single_node(&spec.access_modes) && node.is_some() {
            let term = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node]}]});
            volume["spec"]["nodeAffinity"] = json!({"required": {"nodeSelectorTerms": [term]}});
        }
        volume
    }
}

/// Whether a volume is one of ours whose claim is gone, and whose reclaim policy is to delete it.
pub fn should_delete(volume: &Volume) -> bool {
    volume.status.phase == "Released"
        && volume.spec.persistent_volume_reclaim_policy == "Delete"
        && volume.spec.csi.driver == DRIVER
        && !volume.metadata.is_terminating()
}

/// The legacy annotation overrides the `storageClassName` field.
pub fn class_name<'a>(metadata: &'a Metadata, field: &'a str) -> &'a str {
    metadata.annotations.get(LEGACY_CLASS).map_or(field, String::as_str)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rstest::rstest;

    use super::Reconciled::{Expected, Waiting};
    use super::*;
    use crate::views::parse;

    const CLAIM: &str =
        "metadata: {namespace: a, name: data, uid: u}\nspec: {accessModes: [ReadWriteOnce]}";

    fn binding(claim: &str, class: &str, volumes: &str) -> Binding {
        Binding { claim: parse(claim), class: parse(class), volumes: parse(volumes) }
    }

    fn provision(binding: &Binding) -> Decision<Value> {
        binding.provision(true, &mut History::default(), Instant::now())
    }

    #[rstest]
    #[case("{}", "[]", Waiting)]
    #[case("{provisioner: csi}", "[]", Expected)]
    #[case("{provisioner: kubernetes.io/no-provisioner}", "[]", Waiting)]
    #[case("{provisioner: csi, volumeBindingMode: WaitForFirstConsumer}", "[]", Waiting)]
    #[case("{}", "[{spec: {accessModes: [ReadWriteOnce]}}]", Expected)]
    #[case("{}", "[{spec: {accessModes: [ReadOnlyMany]}}]", Waiting)]
    #[case("{}", "[{spec: {accessModes: [ReadWriteOnce], storageClassName: fast}}]", Waiting)]
    #[case("{}", "[{spec: {claimRef: {namespace: a, name: data}}}]", Expected)]
    #[case("{}", "[{spec: {claimRef: {namespace: a, name: data, uid: old}}}]", Waiting)]
    #[case("{volumeBindingMode: WaitForFirstConsumer}", "[{spec: {claimRef: {uid: u}}}]", Expected)]
    fn leaves_a_claim_to_the_binder(
        #[case] class: &str,
        #[case] volumes: &str,
        #[case] expected: Reconciled,
    ) {
        assert_eq!(provision(&binding(CLAIM, class, volumes)), Decision::Skip(expected));
    }

    #[test]
    fn provisions_a_volume_on_the_selected_node() {
        let claim = format!(
            "metadata: {{uid: u, annotations: {{{PROVISIONER}: csi, {SELECTED_NODE}: two}}}}\n\
             spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}"
        );
        let Decision::Write(volume) = provision(&binding(&claim, "{reclaimPolicy: Retain}", "[]"))
        else {
            panic!("no volume was provisioned");
        };
        assert_eq!(volume["spec"]["capacity"], json!({"storage": "1Gi"}));
        let Volume { spec, .. } = crate::views::view(&volume);
        assert_eq!(spec.persistent_volume_reclaim_policy, "Retain");
        assert_eq!(spec.claim_ref.unwrap().uid, "u");
        assert_eq!(
            spec.node_affinity.required.node_selector_terms[0].match_expressions[0].values,
            ["two"]
        );
    }

    #[test]
    fn a_claim_is_stuck_once_the_binder_has_had_its_time() {
        let binding = binding(CLAIM, "{}", "[{spec: {accessModes: [ReadWriteOnce]}}]");
        let mut history = History::default();
        let start = Instant::now();
        let later = start + Duration::from_secs(4);
        assert!(!binding.is_stuck(&mut history, start));
        assert!(binding.is_stuck(&mut history, later));
        history.last_freed = Some(later);
        assert!(!binding.is_stuck(&mut history, later));
    }

    #[rstest]
    #[case("Released", "Delete", DRIVER, true)]
    #[case("Bound", "Delete", DRIVER, false)]
    #[case("Released", "Retain", DRIVER, false)]
    #[case("Released", "Delete", "other", false)]
    fn deletes_a_volume(
        #[case] phase: &str,
        #[case] policy: &str,
        #[case] driver: &str,
        #[case] expected: bool,
    ) {
        let spec =
            format!("{{persistentVolumeReclaimPolicy: {policy}, csi: {{driver: {driver}}}}}");
        assert_eq!(
            should_delete(&parse(&format!("spec: {spec}\nstatus: {{phase: {phase}}}"))),
            expected
        );
    }
}
