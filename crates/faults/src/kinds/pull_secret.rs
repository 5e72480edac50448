//! The mirror requires a login. No container runs, so this checks the stored workloads,
//! ServiceAccounts and Secrets.

use shakedown_cluster::Capabilities;
use shakedown_judge::rules::RuleCall;
use shakedown_judge::rules::pull_secret::{RULE, is_login_for};
use shakedown_model::journal::written;
use shakedown_model::registry::RegistrySpec;

use crate::kind::FaultKind;
use crate::mirror;
use crate::probe::Probe;

pub struct PrivateMirror;

impl FaultKind for PrivateMirror {
    type Settings = String;
    const NAME: &str = "pull-secret";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "Checks that each of the subject's workloads has a pull secret for the mirror, directly or else through its ServiceAccount. This needs no extra run";
    const FIRES_WHEN: &str = "the request log is read";

    fn describe(mirror: &String) -> String {
        format!("{mirror} wants a login")
    }

    fn problems(mirror: &String, _: &RegistrySpec) -> Vec<String> {
        mirror::problems(mirror)
    }

    fn probes() -> Vec<Probe<String>> {
        let docs = (
            "creates a pull secret for the mirror (or `--setup` does), with `--mirror`",
            "Every Pod with an image from the mirror must have such a secret",
        );
        let probe = Probe::condition(Self::NAME, docs, |context| {
            let mirror = mirror::of(context)?;
            let mut objects =
                [context.setup, context.journal].into_iter().flat_map(written::objects);
            objects
                .find(|secret| is_login_for(mirror, *secret))
                .ok_or("has no pull secret for the mirror; create one with --setup")?;
            Ok(mirror.to_string())
        });
        vec![probe.with_flag(mirror::FLAG)]
    }

    fn rule(mirror: &String) -> Option<RuleCall> {
        Some(RULE.with(mirror))
    }
}
