//! Shared by the conditions that make the API server's built-in admission reject Pods.
//!
//! A namespace gets the policy just before its first workload. A dry run of each workload's Pod
//! yields the API server's message.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::{Value, json};
use shakedown_cluster::standstill::{pod_for, refusal};
use shakedown_cluster::tap::{Call, Interceptor, Next, Reply};
use shakedown_cluster::{Api, until};
use shakedown_judge::{Examination, Violation};
use shakedown_model::journal::{ApiRequest, Entry, Journal, written};
use shakedown_model::limits;
use shakedown_process::Stopwatch;
use tokio::sync::Mutex;

use crate::kind::{Armed, FaultKind, OnCluster};
use crate::probe::{Context, Probe};

#[async_trait]
pub(crate) trait Policy: FaultKind<Settings = ()> + Send + Sync + 'static {
    /// The name of the cause in a finding.
    const CAUSE: &'static str;
    /// Ends the sentence "The server refuses its Pods".
    const WHERE: &'static str;
    /// A substring of the API server's message when this policy rejects a Pod.
    const PATTERN: &'static str;
    const FIX: &'static str;

    /// Whether the subject overrides the policy for `namespace` with `request`.
    fn is_overridden_by(request: &ApiRequest, namespace: &str) -> bool;

    /// Whether the policy must be removed before `request`, whose object is then a namespace.
    fn conflicts_with(request: &ApiRequest) -> bool;

    async fn apply(api: &Api, namespace: &str) -> Result<()>;

    async fn remove(api: &Api, namespace: &str) -> Result<()>;
}

pub(crate) fn probe<P: Policy>(effect: &'static str) -> Probe<()> {
    let docs = ("creates a workload, and you name this fault", effect);
    let choose = |context: &Context<'_>| {
        written::workloads(context.journal).first().map(drop).ok_or("creates no workload")
    };
    Probe::condition(P::NAME, docs, choose).only_when_named().causing(const { &[P::CAUSE] })
}

pub(crate) fn arm<P: Policy>(on: OnCluster<'_>) -> Box<dyn Armed> {
    let enforcer = Arc::new(Enforcer::<P> {
        api: on.cluster.api().clone(),
        journal: on.journal.clone(),
        control: on.control.into(),
        armed_at: on.journal.count(),
        added_time: on.tap.added_time(),
        applied: Mutex::default(),
        refusals: Mutex::default(),
        policy: PhantomData,
    });
    on.tap.intercept(enforcer.clone());
    Box::new(enforcer)
}

/// Applies the policy. Returns whether it then takes effect.
pub(crate) async fn apply<P: Policy>(api: &Api, namespace: &str) -> Result<bool> {
    P::apply(api, namespace).await?;
    let is_in_force = || rejects_canary::<P>(api, namespace);
    Ok(until("a policy", limits::POLICY_PROPAGATION, is_in_force).await.is_ok())
}

/// Whether the policy itself rejects a bare Pod. Any other rejection proves nothing.
async fn rejects_canary<P: Policy>(api: &Api, namespace: &str) -> Result<bool> {
    let canary = json!({"metadata": {"name": "canary"}, "spec": {"containers": [{"name": "canary", "image": "canary"}]}});
    Ok(matches!(dry_run::<P>(api, namespace, &canary).await?, Admission::Refused(_)))
}

/// The result of a dry run of a workload's Pod.
pub(crate) enum Admission {
    Allowed,
    Refused(String),
    /// Something other than the policy rejected the Pod first.
    Unknown,
}

pub(crate) async fn dry_run<P: Policy>(
    api: &Api,
    namespace: &str,
    workload: &Value,
) -> Result<Admission> {
    let mut pod = pod_for(workload);
    // These fields refer to objects that may not exist now, and do not affect a policy.
    for key in [
        "serviceAccount",
        "serviceAccountName",
        "priority",
        "priorityClassName",
        "preemptionPolicy",
        "runtimeClassName",
    ] {
        pod["spec"][key].take();
    }
    Ok(match refusal(api, namespace, &pod).await? {
        None => Admission::Allowed,
        Some(message) if message.contains(P::PATTERN) => Admission::Refused(message),
        Some(_) => Admission::Unknown,
    })
}

struct Enforcer<P> {
    api: Api,
    journal: Journal,
    control: Vec<Entry>,
    armed_at: usize,
    added_time: Stopwatch,
    /// The namespaces that have the policy, and whether a canary has confirmed it there.
    applied: Mutex<BTreeMap<String, bool>>,
    /// The request and the API server's message, by the workload's label.
    refusals: Mutex<IndexMap<String, (ApiRequest, String)>>,
    policy: PhantomData<P>,
}

impl<P: Policy> Enforcer<P> {
    /// Applies the policy to `namespace` if necessary. Returns whether that namespace has it.
    async fn enforce(&self, namespace: &str) -> Result<bool> {
        let mut applied = self.applied.lock().await;
        if is_overridden::<P>(&self.control, namespace) {
            return Ok(false);
        }
        let is_confirmed = match applied.get(namespace) {
            Some(true) => return Ok(true),
            // One of the subject's webhooks may have rejected the earlier canaries first.
            Some(false) => rejects_canary::<P>(&self.api, namespace).await?,
            None if self.api.get(&format!("/api/v1/namespaces/{namespace}")).await?.is_none() => {
                return Ok(false);
            }
            None => {
                // So that `lift` removes the policy even if this future is dropped.
                applied.insert(namespace.into(), false);
                apply::<P>(&self.api, namespace).await?
            }
        };
        if is_confirmed {
            applied.insert(namespace.into(), true);
            self.journal.fired(P::NAME, namespace, "in force");
        }
        Ok(true)
    }

    async fn check_workload(&self, request: &ApiRequest, workload: &Value) -> Result<()> {
        let admission = dry_run::<P>(&self.api, &request.namespace, workload).await?;
        let mut refusals = self.refusals.lock().await;
        match admission {
            Admission::Allowed => {
                refusals.shift_remove(&request.label());
            }
            Admission::Refused(message) => {
                refusals.insert(request.label(), (request.clone(), message));
            }
            Admission::Unknown => {}
        }
        Ok(())
    }
}

pub(crate) fn is_overridden<P: Policy>(journal: &[Entry], namespace: &str) -> bool {
    let mut writes =
        journal.iter().filter_map(Entry::api).filter(|request| request.changed_an_object());
    writes.any(|request| P::is_overridden_by(request, namespace))
}

#[async_trait]
impl<P: Policy> Interceptor for Enforcer<P> {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let request = &call.request;
        if P::conflicts_with(request) && self.applied.lock().await.remove(&request.name).is_some() {
            P::remove(&self.api, &request.name).await?;
        }
        if !request.has_pod_spec() || !request.is_write() || request.verb == "delete" {
            return next.run(call).await;
        }
        let overhead = self.added_time.start();
        let has_policy = self.enforce(&request.namespace).await?;
        drop(overhead);
        let reply = next.run(call).await?;
        // Do the dry run now: later, one of the subject's webhooks may reject it first.
        let request = call.completed_by(&reply);
        if has_policy
            && request.changed_an_object()
            && let Some(workload) = self.api.get(&Api::path_of(&request)).await?
        {
            self.check_workload(&request, &workload).await?;
        }
        Ok(reply)
    }
}

#[async_trait]
impl<P: Policy> Armed for Arc<Enforcer<P>> {
    async fn lift(&self) -> Result<()> {
        for namespace in std::mem::take(&mut *self.applied.lock().await).into_keys() {
            P::remove(&self.api, &namespace).await?;
        }
        Ok(())
    }

    async fn examine(&self, start: usize, _: bool) -> Result<Option<Examination>> {
        let journal = self.journal.entries();
        let own = written::workloads(&journal[start..]);
        let from_setup = written::workloads(&journal[..self.armed_at]);
        // A run stops at the first rejection, so the control shows what it would have created next.
        let mut unreached = written::workloads(&self.control);
        for created in own.iter().chain(&from_setup) {
            let has_same_label =
                |other: &written::Written<'_>| other.request.label() == created.request.label();
            let has_same_spec = |other: &written::Written<'_>| {
                other.request.resource == created.request.resource
                    && other.pod_spec() == created.pod_spec()
            };
            let found = unreached
                .iter()
                .position(has_same_label)
                .or(unreached.iter().position(has_same_spec));
            if let Some(index) = found {
                unreached.remove(index);
            }
        }
        for workload in own.iter().chain(&unreached) {
            if self.enforce(&workload.request.namespace).await? {
                self.check_workload(workload.request, workload.object).await?;
            }
        }
        let violation = |(label, (request, reason)): (&String, &(ApiRequest, String))| {
            let message = format!("The server refuses the Pods of {label} {}.\n{reason}", P::WHERE);
            Violation::new(P::CAUSE, message, P::FIX).at(request)
        };
        let mut violations: Vec<_> = self.refusals.lock().await.iter().map(violation).collect();
        violations
            .sort_by_cached_key(|violation| violation.object.as_ref().map(ToString::to_string));
        let demand = format!("the server admits every Pod {}", P::WHERE);
        Ok(Some(Examination { violations, ..Examination::new(demand) }))
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;
    use shakedown_tls::{Server, bind_loopback, respond, serve_connection};

    use super::*;
    use crate::kinds::quota::RoomyQuota;

    #[rstest::rstest]
    #[case::its_own(403, "failed quota: roomy: must specify requests.cpu", true)]
    #[case::not_loaded_yet(403, "status unknown for quota: roomy", false)]
    #[case::no_service_account(403, r#"serviceaccount "default" not found"#, false)]
    #[case::a_webhook(500, r#"failed calling webhook "guard.example.com""#, false)]
    #[case::admitted(201, "", false)]
    #[tokio::test]
    async fn only_its_own_rejection_confirms_a_policy(
        #[case] status: u16,
        #[case] message: &'static str,
        #[case] expected: bool,
    ) {
        let handle = move |_| async move {
            let body = json!({"message": message}).to_string();
            Ok(respond(StatusCode::from_u16(status)?, "application/json", body))
        };
        let listener = bind_loopback().await.unwrap();
        let server =
            Server::spawn(listener, move |stream| serve_connection(stream, handle)).unwrap();
        shakedown_tls::install_provider();
        let url = format!("http://{}", server.address()).parse().unwrap();
        let api = Api::new(&kube::Config::new(url)).unwrap();
        assert_eq!(rejects_canary::<RoomyQuota>(&api, "shop").await.unwrap(), expected);
    }
}
