//! An APIService whose Service does not exist, as when a metrics server is still starting.

use std::sync::{Arc, Once};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use http::{Method, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reply};
use shakedown_cluster::{Api, Capabilities, until};
use shakedown_model::journal::{ApiRequest, Journal};

use crate::kind::{Armed, FaultKind, Target};
use crate::probe::{Probe, Remedy};

const ALL: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
const LIMIT: Duration = Duration::from_secs(90);

const REMEDIES: &[Remedy] = &[
    Remedy::for_client("*helm*", "Upgrade Helm, or wait for the APIService to be Available first."),
    Remedy::for_any(
        "Treat a failed discovery of one group as a warning, or wait for the APIService to be Available first.",
    ),
];

/// Which APIService is down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ApiServiceDown {
    /// `VERSION.GROUP`. The default is `v1beta1.metrics.k8s.io`.
    pub name: String,
}

impl Default for ApiServiceDown {
    fn default() -> Self {
        Self { name: "v1beta1.metrics.k8s.io".into() }
    }
}

pub struct MissingBackend;

#[async_trait]
impl FaultKind for MissingBackend {
    type Settings = ApiServiceDown;
    const NAME: &str = "apiservice-down";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "An APIService points to a Service that does not exist";
    const FIRES_WHEN: &str = "the subject runs discovery or deletes a namespace";

    fn describe(ApiServiceDown { name }: &ApiServiceDown) -> String {
        format!("{name} has no backend")
    }

    fn probes() -> Vec<Probe<ApiServiceDown>> {
        let words = (
            "uses APIServices or, if you name this fault, runs discovery",
            "One API group has no backend",
        );
        vec![Probe::new(Self::NAME, words, REMEDIES, |survey| {
            survey.needs("runs no discovery", |it| it.path == "/apis")?;
            survey.needs("uses no APIService; name the fault to try it anyway", |it| {
                survey.is_named || it.resource == "apiservices"
            })?;
            Ok(ApiServiceDown::default())
        })]
    }

    async fn arm(
        ApiServiceDown { name }: &ApiServiceDown,
        target: Target<'_>,
    ) -> Result<Box<dyn Armed>> {
        let scene = target.scene::<Self>()?;
        let (version, group) =
            name.split_once('.').with_context(|| format!("`{name}` must read VERSION.GROUP"))?;
        let api = scene.cluster.api();
        let spec = json!({
            "group": group,
            "version": version,
            "service": {"namespace": "kube-system", "name": "no-backend"},
            "insecureSkipTLSVerify": true,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        });
        api.create(ALL, &json!({"metadata": {"name": name}, "spec": spec})).await?;
        let (journal, fired) = (scene.journal.clone(), Once::new());
        let down = Arc::new(Down {
            fault: scene.fault,
            name: name.clone(),
            group: group.into(),
            api: api.clone(),
            journal,
            fired,
        });
        until("the APIService to be found down", LIMIT, || async {
            let found = api.get(&format!("{ALL}/{name}")).await?.unwrap_or_default();
            let (status, _) = api.send(Method::GET, &Api::root(group, version), None).await?;
            Ok(Api::condition(&found, "Available") == Some(false)
                && status == StatusCode::SERVICE_UNAVAILABLE
                && down.is_listed().await?)
        })
        .await?;
        scene.tap.intercept(down.clone());
        Ok(Box::new(down))
    }
}

struct Down {
    fault: &'static str,
    name: String,
    group: String,
    api: Api,
    journal: Journal,
    fired: Once,
}

impl Down {
    async fn is_listed(&self) -> Result<bool> {
        Ok(self.api.catalog().await?.lists_group(&self.group))
    }
}

#[async_trait]
impl Interceptor for Down {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let reply = next.run(call).await?;
        if meets(&call.request, &self.group) {
            self.fired.call_once(|| {
                self.journal.fired(self.fault, &self.name, "listed, with no backend")
            });
        }
        Ok(reply)
    }
}

#[async_trait]
impl Armed for Arc<Down> {
    async fn lift(&self) -> Result<()> {
        self.api.delete(&format!("{ALL}/{}", self.name)).await?;
        until("the APIService to go", LIMIT, || async { Ok(!self.is_listed().await?) }).await
    }
}

/// Removing a namespace makes a controller run discovery on the subject's behalf.
fn meets(request: &ApiRequest, group: &str) -> bool {
    request.path == "/apis" || request.group == group || request.removes_namespace()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::made_up::{request, why_not};

    #[rstest]
    #[case("GET /apis", true)]
    #[case("GET /apis/metrics.k8s.io/v1beta1", true)]
    #[case("DELETE /api/v1/namespaces/a", true)]
    #[case("GET /apis/apps/v1", false)]
    fn fires_on(#[case] line: &str, #[case] fires: bool) {
        assert_eq!(meets(&request(line), "metrics.k8s.io"), fires);
    }

    #[rstest]
    #[case(&["GET /apis", "GET /apis/apiregistration.k8s.io/v1/apiservices"], "")]
    #[case(&["GET /apis"], "it uses no APIService; name the fault to try it anyway")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(why_not::<MissingBackend>(lines), reason);
    }
}
