//! Which labels a Pod requires of its node.

use super::nodes::HOSTNAME;
use crate::views::{Expression, Labels, NodeSelector, NodeSelectorTerm, PodSpec};

/// A node must match one term of each list, and every expression of that term.
pub struct Constraints(Vec<Vec<Vec<Expression>>>);

impl Constraints {
    pub fn of(spec: &PodSpec) -> Self {
        let expression = |key: &str, value: Option<&String>| Expression {
            key: key.into(),
            operator: if value.is_some() { "In" } else { "Exists" }.into(),
            values: value.into_iter().cloned().collect(),
        };
        let labels = spec.node_selector.iter().map(|(key, value)| expression(key, Some(value)));
        let name = spec.node_name.iter().map(|name| expression(HOSTNAME, Some(name)));
        // A node that lacks one of these topology keys is ruled out.
        let spread = spec.topology_spread_constraints.iter();
        let spread = spread.filter(|term| term.when_unsatisfiable == "DoNotSchedule");
        let terms = spread.chain(&spec.affinity.pod_affinity.required);
        let keys = terms.map(|term| expression(&term.topology_key, None));
        let mut constraints = Self(vec![vec![labels.chain(name).chain(keys).collect()]]);
        constraints.add(&spec.affinity.node_affinity.required);
        constraints
    }

    pub fn add(&mut self, selector: &NodeSelector) {
        // The only field is the node's name, which is its host name too.
        let by_label = |field: &Expression| Expression { key: HOSTNAME.into(), ..field.clone() };
        let expressions = |term: &NodeSelectorTerm| {
            let fields = term.match_fields.iter().map(by_label);
            term.match_expressions.iter().cloned().chain(fields).collect()
        };
        if !selector.node_selector_terms.is_empty() {
            self.0.push(selector.node_selector_terms.iter().map(expressions).collect());
        }
    }

    pub fn are_met_by(&self, labels: &Labels) -> bool {
        self.0.iter().all(|terms| matches_any(labels, terms))
    }

    /// Changes `labels` as little as possible to meet the constraints. `None` if those contradict each other.
    /// `unique` is the value for a label that may have any.
    pub fn satisfy(&self, mut labels: Labels, unique: &str) -> Option<Labels> {
        for terms in &self.0 {
            if !matches_any(&labels, terms) {
                for expression in &terms[0] {
                    satisfy(&mut labels, expression, unique);
                }
            }
        }
        self.are_met_by(&labels).then_some(labels)
    }
}

fn bound(expression: &Expression) -> i64 {
    expression.values.first().and_then(|value| value.parse().ok()).unwrap_or_default()
}

fn matches_any(labels: &Labels, terms: &[Vec<Expression>]) -> bool {
    terms.iter().any(|term| term.iter().all(|expression| matches(labels, expression)))
}

fn matches(labels: &Labels, expression: &Expression) -> bool {
    let value = labels.get(&expression.key);
    let is_listed = value.is_some_and(|value| expression.values.contains(value));
    let number = value.and_then(|value| value.parse::<i64>().ok());
    match &*expression.operator {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => value.is_some(),
        "Gt" => number.is_some_and(|number| number > bound(expression)),
        "Lt" => number.is_some_and(|number| number < bound(expression)),
        _ => value.is_none(),
    }
}

fn satisfy(labels: &mut Labels, expression: &Expression, unique: &str) {
    let value = match &*expression.operator {
        _ if matches(labels, expression) => return,
        "In" => expression.values.first().cloned().unwrap_or_default(),
        "Exists" => unique.into(),
        "Gt" => bound(expression).saturating_add(1).to_string(),
        "Lt" => bound(expression).saturating_sub(1).to_string(),
        _ => return drop(labels.remove(&expression.key)),
    };
    labels.insert(expression.key.clone(), value);
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

    fn affinity(terms: &str) -> String {
        format!("affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{terms}]}}}}}}")
    }

    #[rstest::rstest]
    #[case("{}", Some("os=linux"))]
    #[case("nodeSelector: {disk: ssd}", Some("disk=ssd os=linux"))]
    #[case("nodeName: big", Some("kubernetes.io/hostname=big os=linux"))]
    #[case(&affinity("{matchFields: [{key: metadata.name, operator: In, values: [big]}]}"), Some("kubernetes.io/hostname=big os=linux"))]
    #[case(&affinity("{matchExpressions: [{key: os, operator: In, values: [windows, linux]}]}"), Some("os=linux"))]
    #[case(&affinity("{matchExpressions: [{key: a, operator: Exists}]}, {matchExpressions: [{key: os, operator: Exists}]}"), Some("os=linux"))]
    #[case(&affinity("{matchExpressions: [{key: cores, operator: Gt, values: ['8']}, {key: os, operator: NotIn, values: [linux]}]}"), Some("cores=9"))]
    #[case(&affinity("{matchExpressions: [{key: a, operator: Exists}, {key: a, operator: DoesNotExist}]}"), None)]
    #[case(&format!("affinity: {{podAffinity: {{{REQUIRED}: [{{topologyKey: rack}}]}}}}"), Some("os=linux rack=2"))]
    #[case(
        "topologySpreadConstraints: [{topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]",
        Some("os=linux rack=2")
    )]
    #[case(
        "topologySpreadConstraints: [{topologyKey: rack, whenUnsatisfiable: ScheduleAnyway}]",
        Some("os=linux")
    )]
    fn labels_a_node_for_a_pod(#[case] spec: &str, #[case] expected: Option<&str>) {
        let constraints = Constraints::of(&crate::views::parse(spec));
        let labels = constraints.satisfy([("os".into(), "linux".into())].into(), "2");
        let show = |labels: Labels| {
            labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(labels.map(show).as_deref(), expected);
    }
}
