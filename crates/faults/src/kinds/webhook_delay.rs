//! New fail-closed webhooks are not serving yet.

use anyhow::Result;
use async_trait::async_trait;
use shakedown_cluster::Capabilities;
use shakedown_model::journal::{ApiRequest, Entry};
use shakedown_model::scalar::OneOrMany;

use crate::delay::{Delay, webhooks};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::{Probe, Remedy};

const REMEDIES: &[Remedy] = &[
    Remedy::for_client("*helm*", "Install the webhook in a release of its own with --wait, before the objects that it judges.").only_if(|it| !it.says("--wait|--atomic")),
    webhooks::DRY_RUN_MISSES,
    Remedy::for_client("kubectl", "Before the first object that the webhook judges, add `kubectl rollout status` for the webhook's workload.").only_if(|it| !it.says("rollout status") && it.control.iter().filter_map(Entry::api).any(|it| it.created() && it.is_on_workload())),
    Remedy::for_client("kubectl", "Retry `kubectl apply --dry-run=server -f OBJECT` until it passes, then apply for real."),
    Remedy::for_any("Retry a write that fails with \"failed calling webhook\"."),
];

pub struct LateWebhooks;

#[async_trait]
impl FaultKind for LateWebhooks {
    type Settings = Delay;
    const NAME: &str = "webhook-delay";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The simulated Pods of each new fail-closed webhook are kept unready. Any other such webhook gets a twin with the same rules that points to a closed port";
    const FIRES_WHEN: &str = "the server has loaded the webhook";

    fn describe(delay: &Delay) -> String {
        delay.describe("each new webhook", "is not serving")
    }

    fn probes() -> Vec<Probe<Delay>> {
        let words = (
            "registers a webhook",
            "If that fails closed, it is not serving until the command waits or retries",
        );
        vec![Probe::new(Self::NAME, words, REMEDIES, |survey| {
            survey.needs("registers no webhook", ApiRequest::makes_webhooks)?;
            Ok(Delay::for_check())
        })]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(webhooks::arm(delay, webhooks::Lateness::UntilReady, target.scene::<Self>()?))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::made_up::why_not;

    #[rstest]
    #[case(&["POST /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations a"], "")]
    #[case(&["POST CRDS a"], "it registers no webhook")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(why_not::<LateWebhooks>(lines), reason);
    }
}
