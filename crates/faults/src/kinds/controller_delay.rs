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
use shakedown_model::scalar::OneOrMany;

use crate::admission::WriteUnderReview;
use crate::delay::{Delay, Delayed, Holds, Veto, nudge};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::remedy::{Failure, Remedy, kubectl_wait, parts, wait_for_workload};
use crate::waiting::Look;

const QUOTAS: &str = "resourcequotas";

fn remedies(failure: &Failure<'_>) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    if let Some(target) = failure.late.first() {
        let [resource, namespace, name] = parts(target);
        let made = failure.write(|it| it.place() == *target);
        let until_set = |field: &str| {
            kubectl_wait(
                &format!("'jsonpath={{{field}}}'"),
                &format!("{resource}/{name}"),
                namespace,
            )
        };
        let wait = match resource {
            "secrets" => until_set(".data.token"),
            QUOTAS => until_set(".status.hard"),
            "clusterroles" => until_set(".rules[0].verbs[0]"),
            _ => wait_for_workload(target),
        };
        // What was read too early may go wrong only in a later command.
        let is_early_read = |it: &&ApiRequest| {
            it.place() == *target
                && it.succeeded()
                && made.is_some_and(|made| !it.shares_arguments_with(made))
        };
        let early_read = failure.run.own_requests().find(is_early_read);
        remedies.extend(failure.helm_wait(made).filter(|_| WORKLOADS.contains(&resource)));
        remedies.extend(early_read.map(|read| Remedy::run_before(read, &wait)));
        remedies.extend(failure.wait_before(made, &wait).filter(|_| early_read.is_none()));
    }
    remedies.extend(failure.retry());
    let late = failure.late.join(", ");
    remedies.push(Remedy::advice(format!("Make {late} in a step of its own, and wait for what its controller writes before you use that.")));
    remedies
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
        let words = (
            "makes a workload, a token Secret, a quota or an aggregated role",
            "Its controller writes nothing until the command waits",
        );
        vec![Probe::new(Self::NAME, words, remedies, |context| {
            let lacking = "makes nothing that a controller completes";
            context.needs(lacking, |it| is_completed_by_a_controller(it) && it.succeeded())?;
            context.has_controllers.then(Delay::for_check).ok_or("runs with no controllers")
        })]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let objects = Unfinished { api: on.cluster.api().clone(), to_nudge: Mutex::default() };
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
    /// For each object that the subject has written, the paths whose change wakes its controller.
    to_nudge: Mutex<BTreeMap<String, BTreeSet<String>>>,
}

fn denies(holds: &Holds<Unfinished>, review: &WriteUnderReview) -> bool {
    let user = review.user_info.username.as_deref().unwrap_or_default();
    let is_controller = user == shakedown_cluster::ControlPlane::CONTROLLERS
        || user.starts_with("system:serviceaccount:kube-system:") && user.ends_with("-controller");
    let Some(object) = review.object.as_ref().filter(|_| is_controller) else { return false };
    let (resource, namespace) =
        (&review.resource.resource, review.namespace.as_deref().unwrap_or_default());
    let target = match (resource == "pods", &review.old_object) {
        (true, None) => workload_of(&json!(object.clone().within(namespace))),
        (false, Some(old)) if old.metadata.deletion_timestamp.is_none() => {
            format!("{resource}/{namespace}/{}", review.name)
        }
        _ => return false,
    };
    match holds.delayed.to_nudge.lock().get_mut(&target) {
        None => return false,
        Some(paths) => {
            let sets = object.owner_references().iter().filter(|it| it.kind == "ReplicaSet");
            paths.extend(
                sets.map(|it| {
                    format!("/apis/apps/v1/namespaces/{namespace}/replicasets/{}", it.name)
                }),
            );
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
            let to_nudge = &mut *self.0.delayed.to_nudge.lock();
            to_nudge.entry(request.place()).or_default().insert(Api::path_of(request));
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

    fn look(request: &ApiRequest, target: &str) -> Option<Look> {
        let resource = target.split('/').next().unwrap_or_default();
        match resource {
            _ if request.is_review() => Some(Look::Read),
            _ if request.is_write() || request.dry_run => Some(Look::Retry),
            // Any read may be one that the missing rules forbid.
            "clusterroles" if !request.resource.is_empty() => {
                Look::at_object(request, &request.name)
            }
            _ if request.resource == resource => Look::at_object(request, &request.name),
            _ => Look::at_what_pods_bring(request).filter(|_| WORKLOADS.contains(&resource)),
        }
    }

    fn is_foremost(&self, request: &ApiRequest, target: &str) -> bool {
        request.place() == target
            || (request.name.is_empty() && target.starts_with(&request.place()))
    }

    async fn let_go(&self, target: &str) -> Result<()> {
        let paths = self.to_nudge.lock().remove(target).unwrap_or_default();
        for path in paths {
            // If a webhook refuses this, the controller still tries again by itself.
            self.api.send(http::Method::PATCH, &path, Some(&nudge())).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::made_up::request;

    #[rstest]
    #[case("deployments/a/web", "GET /api/v1/namespaces/a/pods?watch=true", Some(Look::Watch))]
    #[case(
        "deployments/a/web",
        "GET /api/v1/namespaces/a/persistentvolumeclaims/data",
        Some(Look::Read)
    )]
    #[case("deployments/a/web", "GET /api/v1/namespaces/a/secrets/robot", None)]
    #[case("secrets/a/robot", "GET /api/v1/namespaces/a/secrets/robot", Some(Look::Read))]
    #[case("secrets/a/robot", "GET /api/v1/namespaces/a/pods?watch=true", None)]
    #[case("resourcequotas/a/q", "POST /api/v1/namespaces/a/pods b", Some(Look::Retry))]
    fn looks(#[case] target: &str, #[case] line: &str, #[case] look: Option<Look>) {
        assert_eq!(Unfinished::look(&request(line), target), look);
    }
}
