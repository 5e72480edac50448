//! New fail-closed webhooks refuse connections though their Pods are Ready.

use anyhow::Result;
use async_trait::async_trait;
use shakedown_cluster::Capabilities;
use shakedown_model::journal::ApiRequest;
use shakedown_model::scalar::OneOrMany;

use crate::delay::{Delay, webhooks};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion};

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let late = failure.late.join(", ");
    let advice = format!(
        "A Ready Pod does not prove that {late} responds. First repeat a server-side dry run of an object that it checks, until that passes."
    );
    failure.retry().into_iter().chain([Suggestion::advice(advice)]).collect()
}

pub struct LaggingWebhooks;

#[async_trait]
impl FaultKind for LaggingWebhooks {
    type Settings = Delay;
    const NAME: &str = "webhook-lag";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "Each new fail-closed webhook gets a duplicate that points to a closed port. Only a retry ends the delay";
    const FIRES_WHEN: &str = "the duplicate is in effect";

    fn describe(delay: &Delay) -> String {
        delay.describe_until(
            "each new webhook",
            "refuses connections",
            "a refused write is tried again",
        )
    }

    fn probes() -> Vec<Probe<Delay>> {
        let docs = (
            "registers a webhook, and you name this fault",
            "Its Pod is Ready, and it refuses connections until the command retries",
        );
        let probe = Probe::delay(Self::NAME, docs, suggestions, |context| {
            context.require("registers no webhook", ApiRequest::makes_webhooks)?;
            Ok(Delay::for_check())
        });
        vec![probe.only_when_named()]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(webhooks::arm(delay, webhooks::Lateness::PastReady, target.on_cluster::<Self>()?))
    }
}
