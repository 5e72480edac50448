//! Fills the discovery cache that kubectl and Helm share with the API server's current responses.

use std::sync::{Arc, Once};

use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;
use shakedown_cluster::Capabilities;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reply};
use shakedown_model::journal::{ApiRequest, Journal};
use shakedown_process::write_atomically;

use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion};

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let refresh = failure.wait_before(None, "kubectl api-resources >/dev/null");
    let advice = Suggestion::advice(
        "Name the resource in full (PLURAL.GROUP), or drop the discovery cache when a kind is not found.",
    );
    refresh.into_iter().chain([advice]).collect()
}

pub struct StaleCache;

#[async_trait]
impl FaultKind for StaleCache {
    type Settings = ();
    const NAME: &str = "stale-discovery";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The cache that kubectl and Helm share is filled with the server's current discovery responses";
    const FIRES_WHEN: &str = "a CRD is added";

    fn describe((): &()) -> String {
        "the discovery cache is from before the steps".into()
    }

    fn probes() -> Vec<Probe<()>> {
        let docs =
            ("creates a CRD and runs discovery", "The discovery cache is warm from the start");
        vec![Probe::new(Self::NAME, docs, suggestions, |context| {
            context.require("creates no CRD", ApiRequest::makes_crd)?;
            context.require("runs no discovery", |request| request.path == "/apis")?;
            Ok(())
        })]
    }

    async fn arm((): &(), target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let client = on.cluster.api().client();
        let dir = target
            .home
            .join(".kube/cache/discovery")
            .join(on.tap.address().to_string().replace(':', "_"));
        let mut listed = client.list_api_groups().await?;
        let core = json!({"groupVersion": "v1", "version": "v1"});
        let core = json!({"name": "", "versions": [core], "preferredVersion": core});
        listed.groups.insert(0, serde_json::from_value(core)?);
        for version in listed.groups.iter().flat_map(|group| &group.versions) {
            let name = version.group_version.as_str();
            let resources = match name {
                "v1" => client.list_core_api_resources(name).await,
                _ => client.list_api_group_resources(name).await,
            };
            if let Ok(resources) = resources {
                write_atomically(
                    &dir.join(name).join("serverresources.json"),
                    serde_json::to_vec(&resources)?,
                )?;
            }
        }
        write_atomically(&dir.join("servergroups.json"), serde_json::to_vec(&listed)?)?;
        on.tap.intercept(Arc::new(NewCrds {
            fault: on.fault,
            journal: on.journal.clone(),
            fired: Once::new(),
        }));
        Ok(Box::new(()))
    }
}

struct NewCrds {
    fault: &'static str,
    journal: Journal,
    fired: Once,
}

#[async_trait]
impl Interceptor for NewCrds {
    /// The API proxy cannot see a read of the cache, so the fault fires at the first change that
    /// makes the cache stale.
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let reply = next.run(call).await?;
        if call.completed_by(&reply).makes_crd() {
            self.fired.call_once(|| {
                self.journal.fired(self.fault, "~/.kube/cache", "filled before a CRD was added")
            });
        }
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::skip_reason;

    #[rstest]
    #[case(&["POST CRDS a", "GET /apis"], "")]
    #[case(&["POST CRDS a"], "it runs no discovery")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(skip_reason::<StaleCache>(lines), reason);
    }
}
