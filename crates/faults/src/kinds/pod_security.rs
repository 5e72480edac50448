//! Every namespace enforces the Pod Security level `restricted`, unless the subject gives it a level itself.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::journal::{ApiRequest, Entry, written};

use crate::kind::{Armed, FaultKind, Target};
use crate::policy::{self, Answer, Policy};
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

    /// Whoever has hardened some Pods has most likely overlooked the others.
    async fn survey(api: &Api, journal: &[Entry]) -> Result<Option<String>> {
        let mut workloads = written::workloads(journal);
        workloads.retain(|it| !policy::is_overruled::<Self>(journal, &it.request.namespace));
        let may_comply =
            workloads.iter().any(|it| it.pod_spec().to_string().contains("seccompProfile"));
        if workloads.len() < 2 || !may_comply || !Self::is_known_to(api).await? {
            return Ok(None);
        }
        let (mut refused, mut is_one_allowed) = (Vec::new(), false);
        policy::impose::<Self>(api, UNUSED).await?;
        for workload in workloads {
            match policy::ask::<Self>(api, UNUSED, workload.object).await? {
                Answer::Allowed => is_one_allowed = true,
                Answer::Refused(_) => refused.push(workload.request.label()),
                Answer::Unknown => {}
            }
        }
        Self::withdraw(api, UNUSED).await?;
        refused.sort();
        Ok((is_one_allowed && !refused.is_empty()).then(|| {
            format!(
                "Some of its Pods meet the Pod Security level `restricted`, and those of {} do not. `--fault {}` says why.",
                refused.join(", "),
                Self::NAME
            )
        }))
    }

    async fn arm((): &(), target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(policy::arm::<Self>(target.on_cluster::<Self>()?))
    }
}

impl Restricted {
    async fn is_known_to(api: &Api) -> Result<bool> {
        let version = api.client().apiserver_version().await?.git_version;
        Ok(shakedown_model::cluster::minor_of(&version) >= 23)
    }

    /// A webhook of the subject's may refuse this, and then the policy is simply not in force.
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
    const SIGN: &str = "violates PodSecurity";
    const FIX: &str = "Set the fields that the server names. If the Pod needs its rights, give it a namespace of its own, and have the installer label that with a level that allows them.";

    fn is_overruled_by(request: &ApiRequest, namespace: &str) -> bool {
        let level = request.detail.stored.as_ref().map(|it| &it["metadata"]["labels"][LABEL]);
        request.resource == "namespaces"
            && request.name == namespace
            && level.is_some_and(|it| it.is_string() && it != "restricted")
    }

    /// `kubectl label` refuses to overwrite a label.
    fn is_in_the_way_of(request: &ApiRequest) -> bool {
        request.resource == "namespaces" && request.detail.command == "kubectl label"
    }

    async fn impose(api: &Api, namespace: &str) -> Result<()> {
        Self::label(api, namespace, "restricted".into()).await
    }

    async fn withdraw(api: &Api, namespace: &str) -> Result<()> {
        Self::label(api, namespace, Value::Null).await
    }
}
