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
use shakedown_cluster::{Api, Capabilities, until};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scalar::OneOrMany;

use crate::delay::{Delayed, Holds};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::remedy::{Failure, Remedy};
use crate::waiting::{Look, Release};

const ALL: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
const APISERVICES: &str = "apiservices";
const NO_BACKEND: &str = "no-backend";
const LIMIT: Duration = Duration::from_secs(90);

fn remedies(failure: &Failure<'_>) -> Vec<Remedy> {
    vec![Remedy::advice(match failure.is_of("helm") {
        true => "Upgrade Helm, or wait for the APIService to be Available first.",
        false => {
            "Treat a failed discovery of one group as a warning, or wait for the APIService to be Available first."
        }
    })]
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
        let until = release.map(|it| {
            format!(
                " until {}",
                it.describe(format!(", {} reads or {} discoveries", it.reads, it.discoveries))
            )
        });
        format!("{name} has no backend{}", until.unwrap_or_default())
    }

    fn probes() -> Vec<Probe<ApiServiceDown>> {
        let words = (
            "uses APIServices or, if you name this fault, runs discovery",
            "One API group has no backend",
        );
        vec![Probe::new(Self::NAME, words, remedies, |context| {
            context.needs("runs no discovery", |it| it.path == "/apis")?;
            context.needs("uses no APIService; name the fault to try it anyway", |it| {
                context.is_named || it.resource == APISERVICES
            })?;
            // No installer has a use for this name, as many have for that of the metrics API.
            Ok(ApiServiceDown {
                name: "v1.unready.example.com".into(),
                release: Some(Release::for_check()),
            })
        })]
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
        until("the APIService to be found down", LIMIT, || async {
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

    /// The subject may have put one of its own in its place, and that stays.
    async fn remove(&self) -> Result<()> {
        let path = format!("{ALL}/{}", self.name);
        let Some(found) = self.api.get(&path).await? else { return Ok(()) };
        if found["spec"]["service"]["name"].as_str().is_some_and(|name| name != NO_BACKEND) {
            return Ok(());
        }
        self.api.delete(&path).await?;
        until("the APIService to go", LIMIT, || async { Ok(!self.is_listed().await?) }).await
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

    fn look(request: &ApiRequest, name: &str) -> Option<Look> {
        match request.resource.as_str() {
            APISERVICES => Look::at_object(request, name),
            _ => (request.path == "/apis").then_some(Look::Discovery),
        }
    }

    /// With no Service it is Available, which a watch must see before it goes.
    async fn let_go(&self, name: &str) -> Result<()> {
        let path = format!("{ALL}/{name}");
        self.api
            .merge(&path, &json!({"spec": {"service": null, "insecureSkipTLSVerify": null}}))
            .await?;
        until("the APIService to be Available", LIMIT, || async {
            Ok(self
                .api
                .get(&path)
                .await?
                .is_none_or(|it| Api::condition(&it, "Available") == Some(true)))
        })
        .await?;
        self.remove().await
    }
}

struct Trigger(Arc<Holds<Down>>);

#[async_trait]
impl Interceptor for Trigger {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let (Self(holds), request) = (self, &call.request);
        let Down { name, group, .. } = &holds.delayed;
        if request.verb == "create" && request.resource == APISERVICES && request.name == *name {
            let _at_work = holds.at_work();
            holds.give_up(name, "released because the subject made it");
            holds.delayed.remove().await?;
        } else if meets(request, group) {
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
