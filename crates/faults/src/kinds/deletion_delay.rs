//! Deleted objects stay terminating: each gets a finalizer just before the server sees the delete.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply};
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::journal::{ApiRequest, CRDS, Entry};
use shakedown_model::object::ObjectRef;
use shakedown_model::scalar::OneOrMany;

use crate::delay::{Delay, Delayed, Holds, finalizer};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion};
use crate::waiting::WaitSignal;

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let deletion = failure
        .write(|request| request.verb == "delete" && failure.late.contains(&request.place()));
    let mut suggestions = failure.wait_until_gone(deletion);
    suggestions.push(Suggestion::advice(format!(
        "Wait until {} is deleted before you reuse its name.",
        failure.late.join(", ")
    )));
    suggestions
}

pub struct SlowDeletions;

#[async_trait]
impl FaultKind for SlowDeletions {
    type Settings = Delay;
    const NAME: &str = "deletion-delay";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "An object gets a finalizer just before it is deleted. Namespaces and Helm's release records are left alone";
    const FIRES_WHEN: &str = "it is deleted";

    fn describe(delay: &Delay) -> String {
        delay.describe("each deleted object", "stays terminating")
    }

    fn probes() -> Vec<Probe<Delay>> {
        let docs = (
            "deletes an object that can linger, such as a CRD, a claim or a Pod",
            "It stays terminating until the command waits",
        );
        vec![Probe::delay(Self::NAME, docs, suggestions, |context| {
            context.require("deletes no object", |request| {
                can_be_slow(request) && request.succeeded()
            })?;
            let names = lingering(context.journal);
            if names.is_empty() {
                return Err("deletes only what a real cluster removes at once");
            }
            Ok(Delay { names: OneOrMany(names), ..Delay::for_check() })
        })]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let objects = Terminating { api: on.cluster.api().clone(), deletes: Mutex::default() };
        let holds = Holds::intercepting(objects, &delay.names, delay.release, on);
        on.tap.intercept(Arc::new(Deletes(holds.clone())));
        Ok(Box::new(holds))
    }
}

/// Excludes Helm's release records, which never have a finalizer, and namespaces, which have a
/// fault of their own.
fn can_be_slow(request: &ApiRequest) -> bool {
    request.verb == "delete"
        && request.is_on_stored_object()
        && !(request.name.is_empty()
            || request.removes_namespace()
            || request.name.starts_with("sh.helm.release."))
}

/// Patterns for the deleted objects that a finalizer or a grace period can keep on a real cluster.
fn lingering(journal: &[Entry]) -> Vec<String> {
    let requests = || journal.iter().filter_map(Entry::api);
    let marked: BTreeSet<_> =
        requests().filter(|request| request.detail.may_linger).map(ApiRequest::place).collect();
    let pattern = |deletion: &ApiRequest| {
        let always = matches!(
            &*deletion.resource,
            CRDS | "persistentvolumeclaims" | "persistentvolumes" | "pods"
        );
        // An operator may put a finalizer on any of its objects.
        if always || deletion.is_custom() {
            Some(format!("{}/*", deletion.resource))
        } else {
            marked.get(&deletion.place()).cloned()
        }
    };
    let deletions = requests().filter(|request| can_be_slow(request) && request.succeeded());
    let patterns: BTreeSet<_> = deletions.filter_map(pattern).collect();
    patterns.into_iter().collect()
}

struct Terminating {
    api: Api,
    /// The request that deleted each target.
    deletes: Mutex<HashMap<String, ApiRequest>>,
}

struct Deletes(Arc<Holds<Terminating>>);

#[async_trait]
impl Interceptor for Deletes {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let request = &call.request;
        let objects = &self.0.delayed;
        let target = request.place();
        if !can_be_slow(request) || !self.0.would_hold(&target) {
            return next.run(call).await;
        }
        let overhead = self.0.overhead();
        let path = Api::path_of(request);
        let is_marked = finalizer::add(&objects.api, &path).await.unwrap_or(false);
        drop(overhead);
        let reply = next.run(call).await?;
        if is_marked && reply.status().is_success() && self.0.hold(&target) {
            objects.deletes.lock().insert(target, request.clone());
        } else if is_marked {
            finalizer::remove(&objects.api, &path).await?;
        }
        Ok(reply)
    }
}

#[async_trait]
impl Delayed for Terminating {
    fn state(&self) -> &'static str {
        "kept terminating"
    }

    fn reaction(&self, target: &str) -> Option<Reaction> {
        Some(Reaction::Reconcile(target.into()))
    }

    fn classify(request: &ApiRequest, target: &str) -> Option<WaitSignal> {
        let is_of_this_crd = target == format!("{CRDS}//{}", request.qualified_resource());
        // The deletion of these resources can be blocked by the held object.
        let may_depend = matches!(
            &*request.resource,
            "namespaces" | CRDS | "persistentvolumeclaims" | "persistentvolumes"
        ) || request.is_on_workload();
        match &*request.verb {
            "create" | "patch" if is_of_this_crd || request.place() == target => {
                Some(WaitSignal::Retry)
            }
            _ if is_of_this_crd || may_depend || is_about(request, target) => {
                WaitSignal::for_object(request, &request.name)
            }
            _ => None,
        }
    }

    /// A later command reads an object several times just to adopt it.
    fn refine(&self, request: &ApiRequest, target: &str, signal: WaitSignal) -> Option<WaitSignal> {
        let is_deleter = self
            .deletes
            .lock()
            .get(target)
            .is_some_and(|deletion| deletion.detail.process == request.detail.process);
        Some(if signal == WaitSignal::Read && !is_deleter {
            WaitSignal::IncidentalRead
        } else {
            signal
        })
    }

    fn names_target(&self, request: &ApiRequest, target: &str) -> bool {
        is_about(request, target)
    }

    async fn release(&self, target: &str) -> Result<()> {
        let Some(request) = self.deletes.lock().remove(target) else { return Ok(()) };
        finalizer::remove(&self.api, &Api::path_of(&request)).await
    }
}

fn is_about(request: &ApiRequest, target: &str) -> bool {
    let target = ObjectRef::from_target(target);
    let asked = [&request.resource, &request.namespace, &request.name];
    !request.resource.is_empty()
        && asked
            .into_iter()
            .zip([&target.resource, &target.namespace, &target.name])
            .all(|(asked, part)| asked.is_empty() || asked == part)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::{request, skip_reason};

    #[rstest]
    #[case("GET /api/v1/configmaps?watch=true", Some(WaitSignal::Watch))]
    #[case("GET /api/v1/namespaces/a/configmaps/other", None)]
    #[case("POST /api/v1/namespaces/a/configmaps b", Some(WaitSignal::Retry))]
    #[case("GET /api/v1/namespaces/a", Some(WaitSignal::Read))]
    fn classifies(#[case] line: &str, #[case] signal: Option<WaitSignal>) {
        assert_eq!(Terminating::classify(&request(line), "configmaps/a/b"), signal);
    }

    #[rstest]
    #[case(&["DELETE /api/v1/namespaces/a/pods/b"], "")]
    #[case(&["DELETE /api/v1/namespaces/a/secrets/sh.helm.release.v1.a.v1"], "it deletes no object")]
    #[case(&["DELETE /api/v1/namespaces/a/configmaps/b"], "it deletes only what a real cluster removes at once")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(skip_reason::<SlowDeletions>(lines), reason);
    }
}
