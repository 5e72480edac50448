//! Detects a run that has failed only because no real container ran.

use shakedown_model::journal::ApiRequest;
use shakedown_model::limits::{WAIT_FOR_CONTAINER, in_millis};
use shakedown_model::object::ObjectRef;

use crate::{Pods, Record, Wait};

/// What only a real container could have given a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ContainerNeed {
    /// A change to this object, which it waited for.
    Change(String),
    /// This subresource, such as `exec`, of that resource.
    Access(String, String),
    /// A kind whose CRD an operator may make.
    Kind,
    /// This object, which an operator or a Job may make.
    Object(String),
}

impl ContainerNeed {
    /// What the last process of a run that failed was asking for, if it is such a thing.
    pub fn of(run: &Record) -> Option<Self> {
        Self::given(run, run.pods.as_ref()?)
    }

    /// Like [`Self::of`], had the Pods of `run` been these.
    pub(crate) fn given(run: &Record, pods: &Pods) -> Option<Self> {
        if pods.images.is_empty() || !run.has_failed_step() {
            return None;
        }
        let last = run.own_requests().next_back()?;
        let mut process = run.process_of(last);
        if let Some(wait) = &run.wait {
            let added = run.added_millis.saturating_sub(wait.request.detail.added_millis);
            let has_warnings =
                run.inventory.as_ref().is_some_and(|inventory| !inventory.warnings.is_empty());
            let is_in_vain = wait.span.end.saturating_sub(wait.span.start + added)
                >= in_millis(WAIT_FOR_CONTAINER);
            if is_in_vain {
                let is_blocked = has_warnings && wait.request.is_on_workload();
                return if is_blocked { None } else { Self::awaited(wait, pods) };
            }
        }
        if let Some(request) = process.clone().rfind(|request| reaches_into_a_pod(request)) {
            return Some(Self::Access(request.subresource.clone(), request.resource.clone()));
        }
        if process
            .clone()
            .any(|request| request.makes_crd() || request.is_write() && !request.succeeded())
        {
            return None;
        }
        if meets_unknown_kind(process.clone()) {
            return pods.has_operator.then_some(Self::Kind);
        }
        let asked = process
            .rfind(|request| !request.resource.is_empty() && request.resource != "namespaces")?;
        let is_missing = asked.verb == "get" && asked.status == 404 && !asked.name.is_empty();
        // Many a Pod may make Secrets and never does, but a Job is there to make something.
        let is_likely =
            |maker: &String| pods.has_operator || ObjectRef::from_target(maker).is_job();
        (is_missing && pods.creators_of_awaited.iter().any(is_likely))
            .then(|| Self::Object(asked.label()))
    }

    /// What a real container would have to do to end `wait`, if one could.
    pub fn awaited(wait: &Wait, pods: &Pods) -> Option<Self> {
        let request = &wait.request;
        if pods.images.is_empty() {
            return None;
        }
        if request.resource.is_empty() {
            return pods.has_operator.then_some(Self::Kind);
        }
        let could_come = if request.is_on_workload() {
            // A Pod that cannot start would not on a real node either.
            pods.has_operator && !pods.is_one_waiting
        } else {
            (request.is_custom() && pods.played.is_empty())
                || !pods.creators_of_awaited.is_empty()
                || pods.has_operator
        };
        could_come.then(|| Self::Change(request.label()))
    }
}

pub(crate) fn reaches_into_a_pod(request: &ApiRequest) -> bool {
    matches!(&*request.subresource, "exec" | "attach" | "portforward" | "proxy" | "log")
}

/// Whether one process has asked for a kind that the server does not have. No request names that kind.
///
/// kubectl and Helm read the old schema only for a kind that the new one lacks. A kubectl that was to read
/// some objects ends after discovery.
pub(crate) fn meets_unknown_kind<'a>(
    process: impl Iterator<Item = &'a ApiRequest> + Clone,
) -> bool {
    let asks_for = |path: &str| process.clone().any(|request| request.path == path);
    let reads = |request: &ApiRequest| {
        matches!(
            &*request.detail.command,
            "kubectl get" | "kubectl wait" | "kubectl describe" | "kubectl patch"
        )
    };
    let ends_after_discovery = asks_for("/apis")
        && process.clone().all(|request| reads(request) && request.resource.is_empty());
    asks_for("/openapi/v3") && asks_for("/openapi/v2") || ends_after_discovery
}
