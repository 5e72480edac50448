//! An APIService whose Service does not exist, as when a metrics server is still starting.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use http::{Method, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply};
use shakedown_cluster::{Api, Capabilities, fetch, until};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scalar::OneOrMany;
use shakedown_model::views::{ClientConfig, views};

use crate::delay::{Delayed, Holds};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion};
use crate::waiting::{Release, WaitSignal};

const ALL: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
const APISERVICES: &str = "apiservices";
const NO_BACKEND: &str = "no-backend";
const TIMEOUT: Duration = Duration::from_secs(90);

views! {
    struct ApiService { spec: ClientConfig }
}

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let advice = if failure.is_client("helm") {
        "Upgrade Helm, or wait for the APIService to be Available first."
    } else {
        "Treat a failed discovery of one group as a warning, or wait for the APIService to be Available first."
    };
    vec![Suggestion::advice(advice)]
}

/// Which APIService is down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ApiServiceDown {
    /// `VERSION.GROUP`. The default is `v1beta1.metrics.k8s.io`.
    pub name: String,
    /// What counts as waiting for it. Without this, it stays down whatever the subject does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<Release>,
}

impl Default for ApiServiceDown {
    fn default() -> Self {
        Self { name: "v1beta1.metrics.k8s.io".into(), release: None }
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

    fn describe(ApiServiceDown { name, release }: &ApiServiceDown) -> String {
        let until = release.map(|release| {
            format!(
                " until {}",
                release.describe(format!(
                    ", {} reads or {} discoveries",
                    release.reads, release.discoveries
                ))
            )
        });
        format!("{name} has no backend{}", until.unwrap_or_default())
    }

    fn probes() -> Vec<Probe<ApiServiceDown>> {
        let docs = (
            "uses APIServices or, if you name this fault, runs discovery",
            "One API group has no backend",
        );
        vec![
            Probe::new(Self::NAME, docs, suggestions, |context| {
                context.require("runs no discovery", |request| request.path == "/apis")?;
                context
                    .require("uses no APIService; name the fault to try it anyway", |request| {
                        context.is_named || request.resource == APISERVICES
                    })?;
                // Many installers create the metrics API's APIService, but none uses this name.
                Ok(ApiServiceDown {
                    name: "v1.unready.example.com".into(),
                    release: Some(Release::for_check()),
                })
            })
            .selective(),
        ]
    }

    async fn arm(
        ApiServiceDown { name, release }: &ApiServiceDown,
        target: Target<'_>,
    ) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let (version, group) =
            name.split_once('.').with_context(|| format!("`{name}` must read VERSION.GROUP"))?;
        let api = on.cluster.api();
        let spec = json!({
            "group": group,
            "version": version,
            "service": {"namespace": "kube-system", "name": NO_BACKEND},
            "insecureSkipTLSVerify": true,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        });
        api.create(ALL, &json!({"metadata": {"name": name}, "spec": spec})).await?;
        let down = Down { name: name.clone(), group: group.into(), api: api.clone() };
        until("the APIService to be found down", TIMEOUT, || async {
            let found = api.get(&format!("{ALL}/{name}")).await?.unwrap_or_default();
            let (status, _) = api.send(Method::GET, &Api::root(group, version), None).await?;
            Ok(Api::condition(&found, "Available") == Some(false)
                && status == StatusCode::SERVICE_UNAVAILABLE
                && down.is_listed().await?)
        })
        .await?;
        let holds = Holds::new(down, &OneOrMany::default(), release.unwrap_or_default(), on);
        on.tap.intercept(Arc::new(Trigger(holds.clone())));
        if release.is_some() {
            on.tap.intercept(holds.clone());
        }
        Ok(Box::new(Trigger(holds)))
    }
}

struct Down {
    name: String,
    group: String,
    api: Api,
}

impl Down {
    async fn is_listed(&self) -> Result<bool> {
        Ok(self.api.catalog().await?.lists_group(&self.group))
    }

    /// Deletes the APIService, unless the subject has replaced it with its own.
    async fn remove(&self) -> Result<()> {
        let path = format!("{ALL}/{}", self.name);
        let Some(ApiService { spec }) = fetch::get(&self.api, &path).await? else { return Ok(()) };
        if spec.service.is_some_and(|service| service.name != NO_BACKEND) {
            return Ok(());
        }
        self.api.delete(&path).await?;
        until("the APIService to go", TIMEOUT, || async { Ok(!self.is_listed().await?) }).await
    }
}

#[async_trait]
impl Delayed for Down {
    fn state(&self) -> &'static str {
        "listed, with no backend"
    }

    fn reaction(&self, _: &str) -> Option<Reaction> {
        None
    }

    fn classify(request: &ApiRequest, name: &str) -> Option<WaitSignal> {
        match request.resource.as_str() {
            APISERVICES => WaitSignal::for_object(request, name),
            _ if request.path == "/apis" => Some(WaitSignal::Discovery),
            _ => None,
        }
    }

    /// Removes the Service first. That makes the APIService Available, which a watch must see
    /// before the deletion.
    async fn release(&self, name: &str) -> Result<()> {
        let path = format!("{ALL}/{name}");
        self.api
            .merge(&path, &json!({"spec": {"service": null, "insecureSkipTLSVerify": null}}))
            .await?;
        until("the APIService to be Available", TIMEOUT, || async {
            let found = self.api.get(&path).await?;
            Ok(found.is_none_or(|service| Api::condition(&service, "Available") == Some(true)))
        })
        .await?;
        self.remove().await
    }
}

struct Trigger(Arc<Holds<Down>>);

#[async_trait]
impl Interceptor for Trigger {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let Self(holds) = self;
        let request = &call.request;
        let Down { name, group, .. } = &holds.delayed;
        if request.verb == "create" && request.resource == APISERVICES && request.name == *name {
            let _overhead = holds.overhead();
            holds.give_up(name, "released because the subject made it");
            holds.delayed.remove().await?;
        } else if triggers(request, group) {
            holds.hold_object(APISERVICES, name, Default::default());
        }
        next.run(call).await
    }
}

#[async_trait]
impl Armed for Trigger {
    async fn lift(&self) -> Result<()> {
        self.0.delayed.remove().await
    }

    fn ensure_healthy(&self) -> Result<()> {
        self.0.ensure_healthy()
    }
}

/// Removing a namespace makes a controller run discovery on the subject's behalf.
fn triggers(request: &ApiRequest, group: &str) -> bool {
    request.path == "/apis" || request.group == group || request.removes_namespace()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::{request, skip_reason};

    #[rstest]
    #[case("GET /apis", true)]
    #[case("GET /apis/metrics.k8s.io/v1beta1", true)]
    #[case("DELETE /api/v1/namespaces/a", true)]
    #[case("GET /apis/apps/v1", false)]
    fn fires_on(#[case] line: &str, #[case] fires: bool) {
        assert_eq!(triggers(&request(line), "metrics.k8s.io"), fires);
    }

    #[rstest]
    #[case(&["GET /apis", "GET /apis/apiregistration.k8s.io/v1/apiservices"], "")]
    #[case(&["GET /apis"], "it uses no APIService; name the fault to try it anyway")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(skip_reason::<MissingBackend>(lines), reason);
    }
}
