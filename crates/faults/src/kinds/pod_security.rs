//! Every namespace enforces the Pod Security level `restricted`, unless the subject gives it a level itself.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::journal::{ApiRequest, Entry, written};
use shakedown_model::views::Metadata;

use crate::kind::{Armed, FaultKind, Target};
use crate::policy::{self, Admission, Policy};
use crate::probe::Probe;

const LABEL: &str = "pod-security.kubernetes.io/enforce";
/// Every cluster has this namespace, and none has Pods in it.
const UNUSED: &str = "kube-node-lease";

pub struct Restricted;

#[async_trait]
impl FaultKind for Restricted {
    type Settings = ();
    const NAME: &str = "pod-security";
    const NEEDS: Capabilities = Capabilities::CONTROLLERS;
    const HOW: &str = "A namespace gets the label that enforces `restricted` just before its first workload, unless the subject gives it a level itself";
    const FIRES_WHEN: &str = "the server refuses a plain Pod there";
    const IS_CONDITION: bool = true;

    fn describe((): &()) -> String {
        "every namespace enforces restricted".into()
    }

    fn probes() -> Vec<Probe<()>> {
        vec![policy::probe::<Self>(
            "Every namespace enforces `restricted`, and every Pod must be admitted",
        )]
    }

    /// Notes the Pods that are not hardened if others are, since that is most likely an oversight.
    async fn survey(api: &Api, journal: &[Entry]) -> Result<Option<String>> {
        let mut workloads = written::workloads(journal);
        workloads.retain(|workload| {
            !policy::is_overridden::<Self>(journal, &workload.request.namespace)
        });
        let may_comply = workloads
            .iter()
            .any(|workload| workload.pod_spec().to_string().contains("seccompProfile"));
        if workloads.len() < 2 || !may_comply || !Self::is_supported(api).await? {
            return Ok(None);
        }
        let mut refused = Vec::new();
        let mut is_one_allowed = false;
        policy::apply::<Self>(api, UNUSED).await?;
        for workload in workloads {
            match policy::dry_run::<Self>(api, UNUSED, workload.object).await? {
                Admission::Allowed => is_one_allowed = true,
                Admission::Refused(_) => refused.push(workload.request.label()),
                Admission::Unknown => {}
            }
        }
        Self::remove(api, UNUSED).await?;
        refused.sort();
        if !is_one_allowed || refused.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "Some Pods meet the Pod Security level `restricted`, but those of {} do not. `--fault {}` shows why.",
            refused.join(", "),
            Self::NAME
        )))
    }

    async fn arm((): &(), target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(policy::arm::<Self>(target.on_cluster::<Self>()?))
    }
}

impl Restricted {
    async fn is_supported(api: &Api) -> Result<bool> {
        let version = api.client().apiserver_version().await?.git_version;
        Ok(shakedown_model::cluster::minor_of(&version) >= 23)
    }

    /// One of the subject's webhooks may reject the patch, and then the policy is simply not in
    /// force.
    async fn label(api: &Api, namespace: &str, level: Value) -> Result<()> {
        let patch = json!({"metadata": {"labels": {LABEL: level}}});
        let path = format!("/api/v1/namespaces/{namespace}");
        api.send(http::Method::PATCH, &path, Some(&patch)).await.map(drop)
    }
}

#[async_trait]
impl Policy for Restricted {
    const CAUSE: &str = "refused-by-policy";
    const WHERE: &str = "where `restricted` is enforced";
    const PATTERN: &str = "violates PodSecurity";
    const FIX: &str = "Set the fields that the error names. If the Pod needs its privileges, give it a separate namespace, and label that with a level that allows them.";

    fn is_overridden_by(request: &ApiRequest, namespace: &str) -> bool {
        let level = || Metadata::of(request.detail.stored.as_ref()?).labels.remove(LABEL);
        request.resource == "namespaces"
            && request.name == namespace
            && level().is_some_and(|level| level != "restricted")
    }

    /// `kubectl label` refuses to overwrite a label.
    fn conflicts_with(request: &ApiRequest) -> bool {
        request.resource == "namespaces" && request.detail.command == "kubectl label"
    }

    async fn apply(api: &Api, namespace: &str) -> Result<()> {
        Self::label(api, namespace, "restricted".into()).await
    }

    async fn remove(api: &Api, namespace: &str) -> Result<()> {
        Self::label(api, namespace, Value::Null).await
    }
}
