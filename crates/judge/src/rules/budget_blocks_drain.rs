//! A PodDisruptionBudget that needs every Pod allows no eviction, so their nodes can never be drained.

use serde_json::Value;

use super::{Check, Level, Rule, Violation};
use crate::objects::{BUDGETS, BudgetSpec, Object, Objects};
use crate::views::WorkloadSpec;

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Note),
    causes: &[(ID, "A PodDisruptionBudget allows no eviction even when all its Pods are Ready.")],
    check: Check::Objects("every disruption budget allows an eviction", check),
};

const ID: &str = "budget-blocks-drain";
const FIX: &str = "Use `maxUnavailable: 1`, or create the budget only when there are more replicas than it requires.";

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let mut found = Vec::new();
    for budget in objects.own(BUDGETS) {
        let BudgetSpec { selector: Some(selector), min_available, max_unavailable } = budget.spec()
        else {
            continue;
        };
        let mut workloads = objects.selected(&budget.id.namespace, &selector);
        workloads.retain(|workload| workload.is_server());
        let counts = workloads.iter().map(|workload| replicas(objects, workload));
        let Some(pods @ 1..) = counts.sum::<Option<u64>>() else { continue };
        let setting = match (scaled(&min_available, pods), scaled(&max_unavailable, pods)) {
            (_, Some(0)) => format!("maxUnavailable: {max_unavailable}"),
            (Some(needed), None) if needed >= pods => format!("minAvailable: {min_available}"),
            _ => continue,
        };
        let pods = if pods == 1 { "one Pod".into() } else { format!("{pods} Pods") };
        let message = format!(
            "has `{setting}` for {pods}. The budget allows no eviction, so a drain of their nodes never ends."
        );
        found.push(budget.violation(ID, "", &message, FIX));
    }
    found
}

/// The fewest Pods that a workload has. `None` for a DaemonSet, whose Pods a drain leaves alone.
fn replicas(objects: &Objects<'_>, workload: &Object<'_>) -> Option<u64> {
    if workload.id.plural() == "daemonsets" {
        return None;
    }
    let mut autoscalers = objects.autoscalers();
    match autoscalers.find(|scaler| scaler.is_horizontal && scaler.target == workload.id) {
        Some(autoscaler) => Some(autoscaler.min_replicas),
        None => Some(workload.spec::<WorkloadSpec>().replicas.unwrap_or(1)),
    }
}

/// A number, or a percentage of `pods`, which the controller rounds up.
fn scaled(value: &Value, pods: u64) -> Option<u64> {
    value.as_u64().or_else(|| {
        let percent: u64 = value.as_str()?.strip_suffix('%')?.parse().ok()?;
        Some(percent.saturating_mul(pods).div_ceil(100))
    })
}
