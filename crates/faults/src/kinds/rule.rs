//! Lets a scenario state that one of the default rules holds.

use shakedown_cluster::Capabilities;
use shakedown_judge::rules::{RuleCall, default_ids};
use shakedown_model::registry::RegistrySpec;

use crate::kind::FaultKind;

pub struct RuleHolds;

impl FaultKind for RuleHolds {
    type Settings = String;
    const NAME: &str = "rule";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "One of the rules of `check` is applied to the scenario's control. The rule's notes also count as failures. This needs no extra run";
    const FIRES_WHEN: &str = "the objects are read";
    const IS_CONDITION: bool = true;

    fn describe(id: &String) -> String {
        format!("{id} has nothing to report")
    }

    fn problems(id: &String, _: &RegistrySpec) -> Vec<String> {
        if default_ids().any(|known| known == id) {
            return Vec::new();
        }
        let known: Vec<_> = default_ids().collect();
        vec![format!("there is no rule `{id}`; use one of {}", known.join(", "))]
    }

    fn rule(id: &String) -> Option<RuleCall> {
        Some(RuleCall::new(id, ""))
    }
}
