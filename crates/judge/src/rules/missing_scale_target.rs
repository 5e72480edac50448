//! An autoscaler whose target does not exist scales nothing.

use super::{Check, Level, Rule, Violation};
use crate::objects::{Autoscaler, Objects};

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Finding),
    causes: &[(
        ID,
        "A HorizontalPodAutoscaler, a VerticalPodAutoscaler or a KEDA ScaledObject names a workload that does not exist, or that cannot be scaled.",
    )],
    check: Check::Objects("every autoscaler's target exists", check),
};

const ID: &str = "missing-scale-target";
const FIX: &str = "Give the target the kind and the name of the workload, and create the autoscaler only when that workload is created and can be scaled.";

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for Autoscaler { object, target, kind, is_horizontal, .. } in objects.autoscalers() {
        let problem = if objects.lacks(&target) {
            let namesake = objects.workloads().find(|workload| {
                workload.id.name == target.name && workload.id.resource != target.resource
            });
            let hint = namesake.map(|workload| format!(" There is only {}.", workload.id));
            objects.absence(&target) + &hint.unwrap_or_default()
        } else if is_horizontal && kind == "DaemonSet" {
            "which has no `replicas` to scale.".into()
        } else {
            continue;
        };
        let message = format!("targets the {kind} {}, {problem}", target.name);
        let doubt = objects.doubt_about(object, &target).or_else(|| {
            objects
                .workloads()
                .next()
                .is_none()
                .then(|| "The install has no workload at all.".into())
        });
        found.push(object.violation(ID, "", &message, FIX).unless(doubt));
    }
    found
}
