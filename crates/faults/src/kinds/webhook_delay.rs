//! New fail-closed webhooks are not serving yet.
//!
//! The subject's configuration stays as it is. A twin with the same rules points to a closed port.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply};
use shakedown_cluster::{Api, Capabilities, items};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scalar::OneOrMany;
use tokio::sync::Mutex;

use crate::admission::Registration;
use crate::delay::{Delay, Delayed, Holds, Look};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::{Probe, Remedy};

const SELECTING_FIELDS: [&str; 6] =
    ["name", "rules", "matchPolicy", "matchConditions", "namespaceSelector", "objectSelector"];

const REMEDIES: &[Remedy] = &[
    Remedy::for_client(
        "*helm*",
        "Install the webhook in a release of its own with --wait, and retry the first object that it judges.",
    ),
    Remedy::for_client(
        "kubectl",
        "Retry `kubectl apply --dry-run=server -f OBJECT` until it passes, then apply for real.",
    ),
    Remedy::for_any("Retry a write that fails with \"failed calling webhook\"."),
];

pub struct LateWebhooks;

#[async_trait]
impl FaultKind for LateWebhooks {
    type Settings = Delay;
    const NAME: &str = "webhook-delay";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str =
        "Each new fail-closed webhook gets a twin with the same rules that points to a closed port";
    const FIRES_WHEN: &str = "the twin is in force";

    fn describe(delay: &Delay) -> String {
        delay.describe("each new webhook", "is not serving")
    }

    fn probes() -> Vec<Probe<Delay>> {
        let words = (
            "registers a webhook",
            "If that fails closed, it refuses connections until the command waits or retries",
        );
        vec![Probe::new(Self::NAME, words, REMEDIES, |survey| {
            survey.needs("registers no webhook", ApiRequest::makes_webhooks)?;
            Ok(Delay::default())
        })]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let scene = target.scene::<Self>()?;
        let twins = Twins { api: scene.cluster.api().clone(), by_name: Mutex::default() };
        let holds = Holds::intercepting(twins, &delay.names, delay.release, scene);
        scene.tap.intercept(Arc::new(NewWebhooks(holds.clone())));
        Ok(Box::new(holds))
    }
}

struct Twins {
    api: Api,
    by_name: Mutex<HashMap<String, Vec<Registration>>>,
}

struct NewWebhooks(Arc<Holds<Twins>>);

#[async_trait]
impl Interceptor for NewWebhooks {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let reply = next.run(call).await?;
        let request = &call.answered(&reply);
        if !request.makes_webhooks() || request.name.is_empty() {
            return Ok(reply);
        }
        let Twins { api, by_name } = &self.0.delayed;
        let original = api.get(&Api::path_of(request)).await?.unwrap_or_default();
        let mut by_name = by_name.lock().await;
        // A mutating and a validating configuration often have the same name.
        let twins = by_name.entry(request.name.clone()).or_default();
        let name = format!("{}-{}", ["late", "later"][twins.len().min(1)], request.name);
        let fail_closed =
            items(&original["webhooks"]).filter(|entry| entry["failurePolicy"] == "Fail");
        let entries: Vec<_> = fail_closed.map(|entry| twin_of(entry, &name)).collect();
        if !entries.is_empty() && twins.len() < 2 && self.0.hold(&request.name) {
            twins.push(Registration::add(api, &name, entries).await?);
        }
        Ok(reply)
    }
}

fn twin_of(entry: &Value, name: &str) -> Value {
    let mut twin = json!({"clientConfig": {"url": Registration::dead_end(name)}});
    for field in SELECTING_FIELDS.into_iter().filter(|field| !entry[field].is_null()) {
        twin[field] = entry[field].clone();
    }
    twin
}

#[async_trait]
impl Delayed for Twins {
    fn state(&self) -> &'static str {
        "kept from serving"
    }

    fn reaction(&self, _: &str) -> Option<Reaction> {
        None
    }

    fn look(request: &ApiRequest, _: &str) -> Option<Look> {
        let is_try = (request.is_write() || request.dry_run) && !request.name.is_empty();
        if is_try { Some(Look::Retry) } else { Look::at_workload(request) }
    }

    async fn let_go(&self, name: &str) -> Result<()> {
        for twin in self.by_name.lock().await.remove(name).unwrap_or_default() {
            twin.remove().await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::made_up::{request, why_not};

    #[rstest]
    #[case("POST /api/v1/namespaces/a/configmaps?dryRun=All b", Some(Look::Retry))]
    #[case("GET /apis/apps/v1/namespaces/a/deployments?watch=true", Some(Look::Watch))]
    #[case("GET /api/v1/namespaces/a/configmaps/b", None)]
    fn looks(#[case] line: &str, #[case] look: Option<Look>) {
        assert_eq!(Twins::look(&request(line), "guard"), look);
    }

    #[rstest]
    #[case(&["POST /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations a"], "")]
    #[case(&["POST CRDS a"], "it registers no webhook")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(why_not::<LateWebhooks>(lines), reason);
    }
}
