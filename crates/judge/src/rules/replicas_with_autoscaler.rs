//! A manifest that sets `replicas` takes that field back from an autoscaler each time that it is applied.

use super::{Check, Level, Rule, Violation};
use crate::objects::{Lookup, Objects};

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Note),
    causes: &[(
        ID,
        "A workload's manifest sets `replicas`, though an autoscaler manages that field.",
    )],
    check: Check::Objects("no autoscaled workload sets `replicas`", check),
};

const ID: &str = "replicas-with-autoscaler";
const FIX: &str = "Leave `replicas` out while the autoscaler is on. The upgrade that first leaves it out scales the workload to one Pod for a moment.";

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for autoscaler in objects.autoscalers().filter(|autoscaler| autoscaler.is_horizontal) {
        if let Lookup::Found(workload) = objects.get(&autoscaler.target)
            && workload.sets_replicas
        {
            let message = format!(
                "sets `replicas`, which {} manages. Each upgrade undoes the autoscaler's work, or conflicts with it.",
                autoscaler.object.id
            );
            found.push(workload.violation(ID, "", &message, FIX));
        }
    }
    found
}
