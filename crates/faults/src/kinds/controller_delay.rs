//! Controllers are slow: a webhook denies what they write for the subject's objects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use kube::core::ResourceExt;
use parking_lot::Mutex;
use serde_json::json;
use shakedown_cluster::simulation::workload_of;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply};
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::journal::{ApiRequest, WORKLOADS};
use shakedown_model::object::ObjectRef;
use shakedown_model::scalar::OneOrMany;

use crate::admission::WriteUnderReview;
use crate::delay::{Delay, Delayed, Holds, Veto, requeue_patch};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion, kubectl_wait, wait_for_workload};
use crate::waiting::WaitSignal;

const QUOTAS: &str = "resourcequotas";

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let mut suggestions = Vec::new();
    if let Some(target) = failure.late.first() {
        let ObjectRef { resource, namespace, name } = &ObjectRef::from_target(target);
        let write = failure.write(|request| request.place() == *target);
        let until_set = |field: &str| {
            kubectl_wait(
                &format!("'jsonpath={{{field}}}'"),
                &format!("{resource}/{name}"),
                namespace,
            )
        };
        let wait = match resource.as_str() {
            "secrets" => until_set(".data.token"),
            QUOTAS => until_set(".status.hard"),
            "clusterroles" => until_set(".rules[0].verbs[0]"),
            _ => wait_for_workload(target),
        };
        // A premature read may cause a failure only in a later command.
        let is_early_read = |request: &&ApiRequest| {
            request.place() == *target
                && request.succeeded()
                && write.is_some_and(|write| !request.shares_arguments_with(write))
        };
        let early_read = failure.run.own_requests().find(is_early_read);
        if WORKLOADS.contains(&resource.as_str()) {
            suggestions.extend(failure.helm_wait(write));
        }
        match early_read {
            Some(read) => suggestions.push(Suggestion::run_before(read, &wait)),
            None => suggestions.extend(failure.wait_before(write, &wait)),
        }
    }
    suggestions.extend(failure.retry());
    let late = failure.late.join(", ");
    suggestions.push(Suggestion::advice(format!(
        "Create {late} in a separate step, and wait for its controller before you use the result."
    )));
    suggestions
}

pub struct SlowControllers;

#[async_trait]
impl FaultKind for SlowControllers {
    type Settings = Delay;
    const NAME: &str = "controller-delay";
    const NEEDS: Capabilities = Capabilities::CONTROLLERS;
    const HOW: &str = "A webhook denies a controller's write of a workload's Pods, a token Secret's data, a quota's status or an aggregated role's rules";
    const FIRES_WHEN: &str = "a write is denied";

    fn describe(delay: &Delay) -> String {
        delay.describe("each object", "gets nothing from its controller")
    }

    fn probes() -> Vec<Probe<Delay>> {
        let docs = (
            "creates a workload, a token Secret, a quota or an aggregated role",
            "Its controller writes nothing until the command waits",
        );
        vec![Probe::delay(Self::NAME, docs, suggestions, |context| {
            let reason = "creates nothing that a controller reconciles";
            context.require(reason, |request| {
                is_completed_by_a_controller(request) && request.succeeded()
            })?;
            if context.has_controllers {
                Ok(Delay::for_check())
            } else {
                Err("runs with no controllers")
            }
        })]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let objects = Unfinished { api: on.cluster.api().clone(), to_requeue: Mutex::default() };
        let holds = Holds::intercepting(objects, &delay.names, delay.release, on);
        on.tap.intercept(Arc::new(SubjectsObjects(holds.clone())));
        let resources = ["pods", "secrets", "resourcequotas/status", "clusterroles"];
        let rule = json!({
            "operations": ["CREATE", "UPDATE"],
            "apiGroups": ["", "rbac.authorization.k8s.io"],
            "apiVersions": ["v1"],
            "resources": resources,
        });
        Veto::arm(holds, rule, denies, on).await
    }
}

fn is_completed_by_a_controller(request: &ApiRequest) -> bool {
    let is_listed = WORKLOADS.contains(&&*request.resource) || request.resource == QUOTAS;
    request.is_write()
        && request.verb != "delete"
        && (is_listed || request.detail.is_filled_in_later)
}

struct Unfinished {
    api: Api,
    /// For each object that the subject has written, the paths to patch in order to wake its
    /// controller.
    to_requeue: Mutex<BTreeMap<String, BTreeSet<String>>>,
}

fn denies(holds: &Holds<Unfinished>, review: &WriteUnderReview) -> bool {
    let user = review.user_info.username.as_deref().unwrap_or_default();
    let is_controller = user == shakedown_cluster::ControlPlane::CONTROLLERS
        || user.starts_with("system:serviceaccount:kube-system:") && user.ends_with("-controller");
    if !is_controller {
        return false;
    }
    let Some(object) = &review.object else { return false };
    let resource = &review.resource.resource;
    let namespace = review.namespace.as_deref().unwrap_or_default();
    let target = match &review.old_object {
        None if resource == "pods" => workload_of(&json!(object.clone().within(namespace))),
        Some(old) if resource != "pods" && old.metadata.deletion_timestamp.is_none() => {
            format!("{resource}/{namespace}/{}", review.name)
        }
        _ => return false,
    };
    match holds.delayed.to_requeue.lock().get_mut(&target) {
        None => return false,
        Some(paths) => {
            let sets = object.owner_references().iter().filter(|owner| owner.kind == "ReplicaSet");
            paths.extend(sets.map(|owner| {
                format!("/apis/apps/v1/namespaces/{namespace}/replicasets/{}", owner.name)
            }));
        }
    }
    holds.hold(&target)
}

struct SubjectsObjects(Arc<Holds<Unfinished>>);

#[async_trait]
impl Interceptor for SubjectsObjects {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let request = &call.request;
        if is_completed_by_a_controller(request) {
            let to_requeue = &mut *self.0.delayed.to_requeue.lock();
            to_requeue.entry(request.place()).or_default().insert(Api::path_of(request));
        }
        next.run(call).await
    }
}

#[async_trait]
impl Delayed for Unfinished {
    fn state(&self) -> &'static str {
        "kept from its controller"
    }

    fn reaction(&self, target: &str) -> Option<Reaction> {
        Some(Reaction::Reconcile(target.into()))
    }

    fn classify(request: &ApiRequest, target: &str) -> Option<WaitSignal> {
        let resource = &*ObjectRef::from_target(target).resource;
        match resource {
            _ if request.is_review() => Some(WaitSignal::Read),
            _ if request.is_write() || request.dry_run => Some(WaitSignal::Retry),
            // Any read may be one that the missing rules forbid.
            "clusterroles" if !request.resource.is_empty() => {
                WaitSignal::for_object(request, &request.name)
            }
            _ if request.resource == resource => WaitSignal::for_object(request, &request.name),
            _ if WORKLOADS.contains(&resource) => WaitSignal::for_pod_readiness(request),
            _ => None,
        }
    }

    fn names_target(&self, request: &ApiRequest, target: &str) -> bool {
        request.place() == target
            || (request.name.is_empty() && target.starts_with(&request.place()))
    }

    async fn release(&self, target: &str) -> Result<()> {
        let paths = self.to_requeue.lock().remove(target).unwrap_or_default();
        for path in paths {
            // If a webhook refuses this, the controller still tries again by itself.
            self.api.send(http::Method::PATCH, &path, Some(&requeue_patch())).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::request;

    #[rstest]
    #[case(
        "deployments/a/web",
        "GET /api/v1/namespaces/a/pods?watch=true",
        Some(WaitSignal::Watch)
    )]
    #[case(
        "deployments/a/web",
        "GET /api/v1/namespaces/a/persistentvolumeclaims/data",
        Some(WaitSignal::Read)
    )]
    #[case("deployments/a/web", "GET /api/v1/namespaces/a/secrets/robot", None)]
    #[case("secrets/a/robot", "GET /api/v1/namespaces/a/secrets/robot", Some(WaitSignal::Read))]
    #[case("secrets/a/robot", "GET /api/v1/namespaces/a/pods?watch=true", None)]
    #[case("resourcequotas/a/q", "POST /api/v1/namespaces/a/pods b", Some(WaitSignal::Retry))]
    fn classifies(#[case] target: &str, #[case] line: &str, #[case] signal: Option<WaitSignal>) {
        assert_eq!(Unfinished::classify(&request(line), target), signal);
    }
}
