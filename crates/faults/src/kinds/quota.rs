//! Every namespace has a quota that is never used up, and that refuses a Pod only for having no requests.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::json;
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::journal::ApiRequest;

use crate::kind::{Armed, FaultKind, Target};
use crate::policy::{self, Policy};
use crate::probe::Probe;

const OBJECT: &str = "roomy";

pub struct RoomyQuota;

#[async_trait]
impl FaultKind for RoomyQuota {
    type Settings = ();
    const NAME: &str = "quota";
    const NEEDS: Capabilities = Capabilities::CONTROLLERS;
    const HOW: &str = "A namespace gets a generous ResourceQuota on CPU and memory requests just before its first workload, unless the subject gives it a LimitRange";
    const FIRES_WHEN: &str = "the server refuses a plain Pod there";
    const IS_CONDITION: bool = true;

    fn describe((): &()) -> String {
        "every namespace has a quota on requests".into()
    }

    fn probes() -> Vec<Probe<()>> {
        vec![policy::probe::<Self>(
            "Every namespace has a generous quota on requests, and every Pod must be admitted",
        )]
    }

    async fn arm((): &(), target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(policy::arm::<Self>(target.on_cluster::<Self>()?))
    }
}

fn path(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/resourcequotas")
}

#[async_trait]
impl Policy for RoomyQuota {
    const CAUSE: &str = "refused-by-quota";
    const WHERE: &str = "where there is a quota";
    const PATTERN: &str = "must specify requests";
    const FIX: &str =
        "Give every container, init containers too, `resources.requests` for CPU and memory.";

    fn is_overridden_by(request: &ApiRequest, namespace: &str) -> bool {
        request.resource == "limitranges" && request.namespace == namespace
    }

    fn conflicts_with(_: &ApiRequest) -> bool {
        false
    }

    async fn apply(api: &Api, namespace: &str) -> Result<()> {
        let hard = json!({"requests.cpu": "1M", "requests.memory": "1Ei"});
        let quota = json!({"metadata": {"name": OBJECT}, "spec": {"hard": hard}});
        api.send(http::Method::POST, &path(namespace), Some(&quota)).await.map(drop)
    }

    async fn remove(api: &Api, namespace: &str) -> Result<()> {
        api.delete(&format!("{}/{OBJECT}", path(namespace))).await
    }
}
