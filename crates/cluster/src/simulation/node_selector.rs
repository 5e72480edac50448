//! Which labels a Pod demands of its node.

use serde_json::{Value, json};

use super::nodes::{HOSTNAME, Labels};
use super::object::text;
use crate::items;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// A node must meet one term of each list, and every expression of that term.
#[derive(Default)]
pub struct Demands(Vec<Vec<Vec<Value>>>);

impl Demands {
    /// `spec` is that of a Pod or of a template.
    pub fn of(spec: &Value) -> Self {
        let selector = spec["nodeSelector"].as_object().into_iter().flatten();
        let mut plain =
            Vec::from_iter(selector.map(|(key, value)| is_one_of(key, &json!([value]))));
        if spec["nodeName"].is_string() {
            plain.push(is_one_of(HOSTNAME, &json!([spec["nodeName"]])));
        }
        // A node that lacks the key of one of these is ruled out.
        let spread = items(&spec["topologySpreadConstraints"]);
        let spread = spread.filter(|it| it["whenUnsatisfiable"] == "DoNotSchedule");
        let keys = spread.chain(items(&spec["affinity"]["podAffinity"][REQUIRED]));
        plain.extend(keys.map(|it| json!({"key": it["topologyKey"], "operator": "Exists"})));
        let mut this = Self(vec![vec![plain]]);
        this.add(&spec["affinity"]["nodeAffinity"][REQUIRED]);
        this
    }

    /// Adds a NodeSelector, if `selector` is one.
    pub fn add(&mut self, selector: &Value) {
        let term = |term: &Value| {
            // The only field is the node's name, which is its host name too.
            let names = items(&term["matchFields"]).map(
                |it| json!({"key": HOSTNAME, "operator": it["operator"], "values": it["values"]}),
            );
            items(&term["matchExpressions"]).cloned().chain(names).collect()
        };
        let terms = Vec::from_iter(items(&selector["nodeSelectorTerms"]).map(term));
        if !terms.is_empty() {
            self.0.push(terms);
        }
    }

    pub fn are_met_by(&self, labels: &Labels) -> bool {
        self.0.iter().all(|terms| terms.iter().any(|term| meets_all(labels, term)))
    }

    /// `labels`, changed no more than they must be. `unique` is for a label whose value is free.
    ///
    /// Missing if the demands contradict each other.
    pub fn met_from(&self, mut labels: Labels, unique: &str) -> Option<Labels> {
        for terms in &self.0 {
            if !terms.iter().any(|term| meets_all(&labels, term)) {
                terms[0].iter().for_each(|expression| meet(&mut labels, expression, unique));
            }
        }
        self.are_met_by(&labels).then_some(labels)
    }
}

fn is_one_of(key: &str, values: &Value) -> Value {
    json!({"key": key, "operator": "In", "values": values})
}

fn bound(expression: &Value) -> i64 {
    text(&expression["values"][0]).parse().unwrap_or_default()
}

fn meets_all(labels: &Labels, expressions: &[Value]) -> bool {
    expressions.iter().all(|expression| meets(labels, expression))
}

fn meets(labels: &Labels, expression: &Value) -> bool {
    let value = labels.get(text(&expression["key"]));
    let is_listed = value.is_some_and(|value| items(&expression["values"]).any(|it| it == value));
    let number = value.and_then(|it| it.parse::<i64>().ok());
    match text(&expression["operator"]) {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => value.is_some(),
        "Gt" => number.is_some_and(|it| it > bound(expression)),
        "Lt" => number.is_some_and(|it| it < bound(expression)),
        _ => value.is_none(),
    }
}

fn meet(labels: &mut Labels, expression: &Value, unique: &str) {
    if meets(labels, expression) {
        return;
    }
    let key = text(&expression["key"]);
    let value = match text(&expression["operator"]) {
        "In" => text(&expression["values"][0]).into(),
        "Exists" => unique.into(),
        "Gt" => bound(expression).saturating_add(1).to_string(),
        "Lt" => bound(expression).saturating_sub(1).to_string(),
        _ => return drop(labels.remove(key)),
    };
    labels.insert(key.into(), value);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn affinity(terms: &str) -> String {
        format!("affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{terms}]}}}}}}")
    }

    #[rstest::rstest]
    #[case("{}", Some("os=linux"))]
    #[case("nodeSelector: {disk: ssd}", Some("disk=ssd os=linux"))]
    #[case("nodeName: big", Some("kubernetes.io/hostname=big os=linux"))]
    #[case(&affinity("{matchExpressions: [{key: os, operator: In, values: [windows, linux]}]}"), Some("os=linux"))]
    #[case(&affinity("{matchExpressions: [{key: a, operator: Exists}]}, {matchExpressions: [{key: os, operator: Exists}]}"), Some("os=linux"))]
    #[case(&affinity("{matchExpressions: [{key: cores, operator: Gt, values: ['8']}, {key: os, operator: NotIn, values: [linux]}]}"), Some("cores=9"))]
    #[case(&affinity("{matchExpressions: [{key: a, operator: Exists}, {key: a, operator: DoesNotExist}]}"), None)]
    #[case(
        "topologySpreadConstraints: [{topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]",
        Some("os=linux rack=2")
    )]
    #[case(
        "topologySpreadConstraints: [{topologyKey: rack, whenUnsatisfiable: ScheduleAnyway}]",
        Some("os=linux")
    )]
    fn a_node_for(#[case] spec: &str, #[case] expected: Option<&str>) {
        let demands = Demands::of(&shakedown_model::yaml::read(spec).unwrap());
        let labels = demands.met_from([("os".into(), "linux".into())].into(), "2");
        let shown = |it: Labels| {
            Vec::from_iter(it.iter().map(|(key, value)| format!("{key}={value}"))).join(" ")
        };
        assert_eq!(labels.map(shown).as_deref(), expected);
    }
}
