//! A PodDisruptionBudget whose selector matches no Pod protects nothing.

use super::{Check, Level, Rule, Violation};
use crate::objects::{BUDGETS, BudgetSpec, Object, Objects};

pub const RULE: Rule = Rule {
    id: ID,
    level: Some(Level::Finding),
    causes: &[(
        ID,
        "A PodDisruptionBudget's selector matches no Pod and no Pod template. It is a note if the closest matching workload has another budget.",
    )],
    check: Check::Objects("every disruption budget selects a Pod", check),
};

const ID: &str = "budget-selects-no-pod";
const FIX: &str = "Give the budget the selector of the workload that it is meant for, and create both under the same condition.";

fn check(objects: &Objects<'_>) -> Vec<Violation> {
    let is_protected = |workload: &Object<'_>| {
        let mut selectors =
            objects.own(BUDGETS).flat_map(|budget| budget.spec::<BudgetSpec>().selector);
        selectors.any(|selector| selector.matches(&workload.pod().metadata.labels))
    };
    let mut found = Vec::new();
    for budget in objects.own(BUDGETS) {
        let Some(selector) = budget.spec::<BudgetSpec>().selector else { continue };
        let namespace = &budget.id.namespace;
        if !objects.selected(namespace, &selector).is_empty()
            || objects.expects_pods(budget, namespace, &selector)
        {
            continue;
        }
        let overlap = |workload: &Object<'_>| selector.overlap(&workload.pod().metadata.labels);
        let servers = objects.workloads().filter(|workload| workload.is_server());
        let nearest = servers.max_by_key(|workload| (overlap(workload), is_protected(workload)));
        let doubt = objects.doubt_about_pods(budget, namespace, &selector).or_else(|| {
            let is_spare = nearest.is_none_or(is_protected);
            is_spare.then(|| "It may be for a component that is turned off.".into())
        });
        let message = format!("selects {selector}, and no Pod or Pod template has those labels.");
        found.push(budget.violation(ID, "", &message, FIX).unless(doubt));
    }
    found
}
