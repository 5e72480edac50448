//! Recent events that the scheduler and the volume binder may not have reacted to yet.

use shakedown_model::limits;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use crate::views::Claim;

#[derive(Default)]
pub struct History {
    /// The name of each added node, with the workload that it was added for.
    pub added_nodes: Vec<(String, String)>,
    /// The unusual labels and resources of the added nodes, by workload.
    pub unusual_nodes: BTreeMap<String, BTreeSet<String>>,
    pub last_added: Option<Instant>,
    /// When a Pod last ended or was deleted, or the subject changed a node or storage.
    pub last_freed: Option<Instant>,
    pub last_started: Option<Instant>,
    /// When each `resourceVersion` of a claim was first seen.
    pub seen_claims: BTreeMap<String, Instant>,
}

impl History {
    pub fn last_node_for(&self, workload: &str) -> Option<&String> {
        self.added_nodes.iter().rfind(|(_, owner)| owner == workload).map(|(node, _)| node)
    }

    /// Whether a claim is bound, or the binder may not have tried it yet. The binder does not report an unsuitable volume.
    pub fn may_yet_bind(&mut self, claim: &Claim, now: Instant) -> bool {
        let seen = *self.seen_claims.entry(claim.metadata.resource_version.clone()).or_insert(now);
        let since = self.last_freed.map_or(seen, |freed| freed.max(seen));
        claim.status.phase == "Bound" || now - since < limits::CLAIM_BINDING
    }
}
