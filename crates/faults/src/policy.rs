//! What the conditions have in common that make the server's own admission refuse Pods.
//!
//! A namespace gets the policy just before its first workload. A dry run of each workload's Pod gives the server's words.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::{Value, json};
use shakedown_cluster::standstill::{pod_for, refusal};
use shakedown_cluster::tap::{Call, Interceptor, Next, Reply};
use shakedown_cluster::{Api, until};
use shakedown_judge::{Breach, Examination};
use shakedown_model::journal::{ApiRequest, Entry, Journal, written};
use shakedown_process::Stopwatch;
use tokio::sync::Mutex;

use crate::kind::{Armed, FaultKind, OnCluster};
use crate::probe::{Context, Probe};

/// Admission works from a copy of the cluster's state. A server that lacks the policy never refuses.
const TIME_TO_NOTICE: Duration = Duration::from_secs(10);

#[async_trait]
pub(crate) trait Policy: FaultKind<Settings = ()> + Send + Sync + 'static {
    /// The name of the cause in a finding.
    const CAUSE: &'static str;
    /// Ends the sentence "The server refuses its Pods".
    const WHERE: &'static str;
    /// What its refusals have in them.
    const SIGN: &'static str;
    const FIX: &'static str;

    /// Whether a subject that sent `request` has settled the matter for `namespace` by itself.
    fn is_overruled_by(request: &ApiRequest, namespace: &str) -> bool;

    /// Whether the policy must be out of the way of `request`. It names a namespace.
    fn is_in_the_way_of(request: &ApiRequest) -> bool;

    async fn impose(api: &Api, namespace: &str) -> Result<()>;

    async fn withdraw(api: &Api, namespace: &str) -> Result<()>;
}

pub(crate) fn probe<P: Policy>(effect: &'static str) -> Probe<()> {
    let words = ("makes a workload, and you name this fault", effect);
    let choose = |context: &Context<'_>| {
        written::workloads(context.journal).first().map(drop).ok_or("makes no workload")
    };
    Probe::condition(P::NAME, words, choose).only_when_named()
}

pub(crate) fn arm<P: Policy>(on: OnCluster<'_>) -> Box<dyn Armed> {
    let enforcer = Arc::new(Enforcer::<P> {
        api: on.cluster.api().clone(),
        journal: on.journal.clone(),
        control: on.control.into(),
        armed_at: on.journal.count(),
        added_time: on.tap.added_time(),
        imposed: Mutex::default(),
        refusals: Mutex::default(),
        policy: PhantomData,
    });
    on.tap.intercept(enforcer.clone());
    Box::new(enforcer)
}

/// Returns whether the server then refuses a bare Pod.
pub(crate) async fn impose<P: Policy>(api: &Api, namespace: &str) -> Result<bool> {
    P::impose(api, namespace).await?;
    let canary = json!({"metadata": {"name": "canary"}, "spec": {"containers": [{"name": "canary", "image": "canary"}]}});
    let is_refused = || async { Ok(refusal(api, namespace, &pod_for(&canary)).await?.is_some()) };
    Ok(until("a policy", TIME_TO_NOTICE, is_refused).await.is_ok())
}

/// What admission says to a Pod of a workload.
pub(crate) enum Answer {
    Allowed,
    Refused(String),
    /// Something else refused it first.
    Unknown,
}

pub(crate) async fn ask<P: Policy>(api: &Api, namespace: &str, workload: &Value) -> Result<Answer> {
    let mut pod = pod_for(workload);
    // These name objects that may not be there now, and have no bearing on a policy.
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
        None => Answer::Allowed,
        Some(words) if words.contains(P::SIGN) => Answer::Refused(words),
        Some(_) => Answer::Unknown,
    })
}

struct Enforcer<P> {
    api: Api,
    journal: Journal,
    control: Vec<Entry>,
    armed_at: usize,
    added_time: Stopwatch,
    imposed: Mutex<BTreeSet<String>>,
    /// By the workload's label.
    refusals: Mutex<IndexMap<String, (ApiRequest, String)>>,
    policy: PhantomData<P>,
}

impl<P: Policy> Enforcer<P> {
    /// Returns whether the policy is in force there.
    async fn enforce(&self, namespace: &str) -> Result<bool> {
        let mut imposed = self.imposed.lock().await;
        if is_overruled::<P>(&self.control, namespace) {
            return Ok(false);
        }
        if !imposed.contains(namespace)
            && self.api.get(&format!("/api/v1/namespaces/{namespace}")).await?.is_some()
        {
            imposed.insert(namespace.into());
            if impose::<P>(&self.api, namespace).await? {
                self.journal.fired(P::NAME, namespace, "in force");
            }
        }
        Ok(imposed.contains(namespace))
    }

    async fn judge(&self, request: &ApiRequest, workload: &Value) -> Result<()> {
        let answer = ask::<P>(&self.api, &request.namespace, workload).await?;
        let mut refusals = self.refusals.lock().await;
        match answer {
            Answer::Allowed => _ = refusals.shift_remove(&request.label()),
            Answer::Refused(words) => {
                _ = refusals.insert(request.label(), (request.clone(), words))
            }
            Answer::Unknown => {}
        }
        Ok(())
    }
}

pub(crate) fn is_overruled<P: Policy>(journal: &[Entry], namespace: &str) -> bool {
    let mut writes = journal.iter().filter_map(Entry::api).filter(|it| it.changed_an_object());
    writes.any(|it| P::is_overruled_by(it, namespace))
}

#[async_trait]
impl<P: Policy> Interceptor for Enforcer<P> {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let request = &call.request;
        if P::is_in_the_way_of(request) && self.imposed.lock().await.remove(&request.name) {
            P::withdraw(&self.api, &request.name).await?;
        }
        if !request.has_pod_spec() || !request.is_write() || request.verb == "delete" {
            return next.run(call).await;
        }
        let at_work = self.added_time.start();
        let is_in_force = self.enforce(&request.namespace).await?;
        drop(at_work);
        let reply = next.run(call).await?;
        // Later on, a webhook of the subject's may refuse the dry run first.
        let request = call.answered(&reply);
        if is_in_force
            && request.changed_an_object()
            && let Some(workload) = self.api.get(&Api::path_of(&request)).await?
        {
            self.judge(&request, &workload).await?;
        }
        Ok(reply)
    }
}

#[async_trait]
impl<P: Policy> Armed for Arc<Enforcer<P>> {
    async fn lift(&self) -> Result<()> {
        for namespace in std::mem::take(&mut *self.imposed.lock().await) {
            P::withdraw(&self.api, &namespace).await?;
        }
        Ok(())
    }

    async fn examine(&self, start: usize) -> Result<Option<Examination>> {
        let journal = self.journal.entries();
        let own = written::workloads(&journal[start..]);
        let of_setup = written::workloads(&journal[..self.armed_at]);
        // A run stops at the first refusal, and the control tells what it would have made next.
        let mut unreached = written::workloads(&self.control);
        for made in own.iter().chain(&of_setup) {
            let alike = |it: &written::Written<'_>| it.request.label() == made.request.label();
            let is_same_kind = |it: &written::Written<'_>| {
                it.request.resource == made.request.resource && it.pod_spec() == made.pod_spec()
            };
            let found =
                unreached.iter().position(alike).or(unreached.iter().position(is_same_kind));
            found.map(|it| unreached.remove(it));
        }
        for workload in own.iter().chain(&unreached) {
            if self.enforce(&workload.request.namespace).await? {
                self.judge(workload.request, workload.object).await?;
            }
        }
        let breach = |(label, (request, words)): (&String, &(ApiRequest, String))| {
            let says = format!("The server refuses the Pods of {label} {}.\n{words}", P::WHERE);
            Breach::of(request, P::CAUSE, says, P::FIX)
        };
        let mut breaches = Vec::from_iter(self.refusals.lock().await.iter().map(breach));
        breaches.sort_by(|a, b| a.object.cmp(&b.object));
        let demand = format!("the server admits every Pod {}", P::WHERE);
        Ok(Some(Examination { demand, breaches, notes: Vec::new() }))
    }
}
