//! Autoscalers and disruption budgets.

use serde_json::Value;
use shakedown_model::object::ObjectRef;

use super::manifests::plural;
use super::{Object, Objects, POD_SOURCES, Selector};
use crate::views::views;

pub const BUDGETS: &str = "poddisruptionbudgets.policy";
const VERTICAL: &str = "verticalpodautoscalers.autoscaling.k8s.io";
const AUTOSCALERS: [&str; 3] =
    ["horizontalpodautoscalers.autoscaling", "scaledobjects.keda.sh", VERTICAL];

views! {
    struct BudgetSpec { selector: Option<Selector>, min_available: Value, max_unavailable: Value }
    struct AutoscalerSpec {
        #[serde(alias = "targetRef")] scale_target_ref: Target,
        #[serde(alias = "minReplicaCount")] min_replicas: Option<u64>,
    }
    struct Target { api_version: String, kind: Option<String>, name: String }
}

/// An autoscaler whose target is a built-in workload.
pub struct Autoscaler<'set, 'a> {
    pub object: &'set Object<'a>,
    pub target: ObjectRef,
    /// The target's kind.
    pub kind: String,
    pub is_horizontal: bool,
    pub min_replicas: u64,
}

impl<'a> Objects<'a> {
    /// The subject's autoscalers.
    pub fn autoscalers(&self) -> impl Iterator<Item = Autoscaler<'_, 'a>> {
        AUTOSCALERS.iter().flat_map(|resource| self.own(resource)).filter_map(|object| {
            let AutoscalerSpec { scale_target_ref: target, min_replicas } = object.spec();
            let kind = target.kind.unwrap_or_else(|| "Deployment".into());
            let plural = plural(&kind);
            let resource =
                POD_SOURCES.iter().find(|resource| resource.split('.').next() == Some(&plural))?;
            // Other projects have kinds with the same names.
            if target.api_version.contains('.') || target.name.is_empty() {
                return None;
            }
            Some(Autoscaler {
                object,
                target: object.neighbour(resource, &target.name),
                kind,
                is_horizontal: object.id.resource != VERTICAL,
                min_replicas: min_replicas.unwrap_or(1),
            })
        })
    }
}
