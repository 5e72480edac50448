//! Only the mirror can be reached. No container runs, so this checks the images of the stored
//! workloads.

use shakedown_cluster::Capabilities;
use shakedown_judge::rules::{RuleCall, air_gap};
use shakedown_model::registry::RegistrySpec;

use crate::kind::FaultKind;
use crate::mirror;
use crate::probe::Probe;

pub struct OnlyTheMirror;

impl FaultKind for OnlyTheMirror {
    type Settings = String;
    const NAME: &str = "air-gap";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "Checks that every container image in the subject's workloads comes from the mirror. This needs no extra run";
    const FIRES_WHEN: &str = "the request log is read";

    fn describe(mirror: &String) -> String {
        format!("only {mirror} can be reached")
    }

    fn problems(mirror: &String, _: &RegistrySpec) -> Vec<String> {
        mirror::problems(mirror)
    }

    fn probes() -> Vec<Probe<String>> {
        let docs = ("creates a workload, with `--mirror`", "Every image must come from the mirror");
        let probe =
            Probe::condition(Self::NAME, docs, |context| Ok(mirror::of(context)?.to_string()));
        vec![probe.with_flag(mirror::FLAG)]
    }

    fn rule(mirror: &String) -> Option<RuleCall> {
        Some(air_gap::RULE.with(mirror))
    }
}
