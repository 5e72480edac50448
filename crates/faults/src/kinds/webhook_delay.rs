//! New fail-closed webhooks are not serving yet.
//!
//! The subject's configuration stays as it is. A twin with the same rules points to a closed port.

use std::collections::{HashMap, HashSet};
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
    Remedy::for_client("*helm*", "Install the webhook in a release of its own with --wait, before the objects that it judges.").only_if(|it| !it.says("--wait|--atomic")),
    Remedy::for_any("Its dry run does not meet this webhook, or is not repeated. Repeat a dry run of an object that the webhook judges until it passes.").only_if(|it| it.says("--dry-run.server")),
    Remedy::for_client("kubectl", "Retry `kubectl apply --dry-run=server -f OBJECT` until it passes, then apply for real."),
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
            Ok(Delay::for_check())
        })]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let scene = target.scene::<Self>()?;
        let twins = Twins { api: scene.cluster.api().clone(), by_name: Mutex::default() };
        let holds = Holds::intercepting(twins, &delay.names, delay.release, scene);
        scene.tap.intercept(Arc::new(NewWebhooks { holds: holds.clone(), made: Mutex::default() }));
        Ok(Box::new(holds))
    }
}

struct Twins {
    api: Api,
    /// For each name, the twin of each resource that has a configuration of that name.
    by_name: Mutex<HashMap<String, Vec<Twin>>>,
}

struct Twin {
    resource: String,
    entries: Vec<Value>,
    registration: Registration,
}

struct NewWebhooks {
    holds: Arc<Holds<Twins>>,
    /// The configurations that were made under the fault. An older one has had time to start.
    made: Mutex<HashSet<String>>,
}

#[async_trait]
impl Interceptor for NewWebhooks {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let reply = next.run(call).await?;
        let request = &call.answered(&reply);
        if writes_webhooks(request) {
            let _at_work = self.holds.at_work();
            let known = Vec::from_iter(self.holds.delayed.by_name.lock().await.keys().cloned());
            let names = if request.object_name().is_empty() {
                known
            } else {
                vec![request.object_name().into()]
            };
            for name in names {
                self.follow(&ApiRequest { name, ..request.clone() }).await?;
            }
        }
        Ok(reply)
    }
}

impl NewWebhooks {
    /// Gives the twin the rules that the subject's configuration now has.
    async fn follow(&self, request: &ApiRequest) -> Result<()> {
        let Twins { api, by_name } = &self.holds.delayed;
        let original = api.get(&Api::path_of(request)).await?.unwrap_or_default();
        let mut by_name = by_name.lock().await;
        // A mutating and a validating configuration often have the same name.
        let twins = by_name.entry(request.name.clone()).or_default();
        let own = twins.iter().position(|twin| twin.resource == request.resource);
        let is_first_name_taken = twins.iter().any(|twin| {
            twin.resource != request.resource && twin.registration.name.starts_with("late-")
        });
        let name =
            format!("{}-{}", if is_first_name_taken { "later" } else { "late" }, request.name);
        let fail_closed =
            items(&original["webhooks"]).filter(|entry| entry["failurePolicy"] == "Fail");
        let entries: Vec<_> = fail_closed.map(|entry| twin_of(entry, &name)).collect();
        match own {
            Some(own) if twins[own].entries == entries => return Ok(()),
            Some(own) => twins.remove(own).registration.remove().await?,
            None => {}
        }
        let is_new = request.created() || self.made.lock().await.contains(&request.name);
        self.made.lock().await.extend(is_new.then(|| request.name.clone()));
        if is_new && !entries.is_empty() && self.holds.hold(&request.name) {
            let registration = Registration::add(api, &name, entries.clone()).await?;
            twins.push(Twin { resource: request.resource.clone(), entries, registration });
        }
        Ok(())
    }
}

fn writes_webhooks(request: &ApiRequest) -> bool {
    request.changed_an_object() && request.resource.ends_with("webhookconfigurations")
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
        let is_try = request.is_write() || request.dry_run;
        if is_try { Some(Look::Retry) } else { Look::at_workload(request) }
    }

    /// A twin holds no Pod back.
    fn is_direct(&self, request: &ApiRequest, _: &str) -> bool {
        request.is_write() || request.dry_run
    }

    async fn let_go(&self, name: &str) -> Result<()> {
        for twin in self.by_name.lock().await.remove(name).unwrap_or_default() {
            twin.registration.remove().await?;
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
