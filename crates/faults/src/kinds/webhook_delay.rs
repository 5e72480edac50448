//! New fail-closed webhooks are not serving yet.

use anyhow::Result;
use async_trait::async_trait;
use shakedown_cluster::Capabilities;
use shakedown_model::journal::ApiRequest;
use shakedown_model::scalar::OneOrMany;

use crate::delay::{Delay, webhooks};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion, wait_for_workload};

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let webhooks = failure.control.inventory.iter().flat_map(|inventory| inventory.webhooks());
    let workload = webhooks
        .filter(|webhook| failure.late.contains(&webhook.configuration))
        .flat_map(|webhook| webhook.workloads)
        .next();
    let mut suggestions = Vec::new();
    if let Some(workload) = workload {
        let write = failure.write(|request| request.place() == workload);
        suggestions.extend(failure.helm_wait(write));
        suggestions.extend(failure.wait_before(write, &wait_for_workload(&workload)));
    }
    suggestions.extend(failure.retry());
    let late = failure.late.join(", ");
    suggestions.push(Suggestion::advice(format!("Install {late} in a separate step, and wait until it responds before sending the objects that it checks.")));
    suggestions
}

pub struct LateWebhooks;

#[async_trait]
impl FaultKind for LateWebhooks {
    type Settings = Delay;
    const NAME: &str = "webhook-delay";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The simulated Pods of each new fail-closed webhook are kept unready. Any other such webhook gets a duplicate with the same rules that points to a closed port";
    const FIRES_WHEN: &str = "the server has loaded the webhook";

    fn describe(delay: &Delay) -> String {
        delay.describe("each new webhook", "is not serving")
    }

    fn probes() -> Vec<Probe<Delay>> {
        let docs = (
            "registers a webhook",
            "If that fails closed, it is not serving until the command waits or retries",
        );
        vec![Probe::delay(Self::NAME, docs, suggestions, |context| {
            context.require("registers no webhook", ApiRequest::makes_webhooks)?;
            Ok(Delay::for_check())
        })]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(webhooks::arm(delay, webhooks::Lateness::UntilReady, target.on_cluster::<Self>()?))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::skip_reason;

    #[rstest]
    #[case(&["POST /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations a"], "")]
    #[case(&["POST CRDS a"], "it registers no webhook")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(skip_reason::<LateWebhooks>(lines), reason);
    }
}
