//! A request is refused, and never reaches the server.

use anyhow::Result;
use async_trait::async_trait;
use shakedown_cluster::Capabilities;
use shakedown_cluster::tap::{Call, Next, Reply};
use shakedown_model::registry::RegistrySpec;

use crate::at_request::AtRequest;
use crate::injector::{self, Fire, Injection};
use crate::kind::{Armed, FaultKind, Target};
use crate::point::{Point, Priority, SweptRequest};
use crate::probe::Probe;
use crate::refusal::Refusal;
use crate::suggestion::{Failure, Suggestion};

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let advice = if failure.is_client("helm") {
        "Run Helm again if it fails. Helm ignores some failed requests, so also check afterwards that the objects that it should remove are gone."
    } else {
        "Treat only NotFound as a missing object, and only AlreadyExists as an existing one. Retry or fail on any other error."
    };
    vec![Suggestion::advice(advice)]
}

pub struct RefusedRequests;

#[async_trait]
impl FaultKind for RefusedRequests {
    type Settings = AtRequest<Refusal>;
    const NAME: &str = "api-error";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str =
        "The API proxy responds to a request with an error that a real server would return";
    const FIRES_WHEN: &str = "a request is refused";

    fn describe(at: &Self::Settings) -> String {
        at.to_string()
    }

    fn problems(at: &Self::Settings, _: &RegistrySpec) -> Vec<String> {
        at.problems(Refusal::VERBS)
    }

    fn probes() -> Vec<Probe<Self::Settings>> {
        let docs = ("sends a request to the API server", "One request is refused");
        vec![Probe::sweeping(Self::NAME, docs, suggestions, points)]
    }

    async fn arm(at: &Self::Settings, target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(injector::arm(target.on_cluster::<Self>()?, at, at.form))
    }
}

fn points(swept: SweptRequest<'_>) -> Vec<Point<AtRequest<Refusal>>> {
    use Priority::{High, Low, Slight};
    let SweptRequest::Api(request, at) = swept else { return Vec::new() };
    let counts_against_quota = request.created() && !request.namespace.is_empty();
    let forms = [
        Some((Refusal::Timeout, if request.is_write() { High } else { Low })),
        Some((Refusal::LeaderChanged, if request.is_write() { Low } else { Slight })),
        counts_against_quota.then_some((Refusal::QuotaConflict, Low)),
        Some((Refusal::Overloaded, Slight)),
        Some((Refusal::ShuttingDown, Slight)),
        Some((Refusal::Unavailable, Slight)),
    ];
    forms.into_iter().flatten().map(|(form, priority)| Point::at(at, form, priority)).collect()
}

#[async_trait]
impl Injection for Refusal {
    const VERBS: &[&str] = &[];

    async fn inject(&self, _: &Call, _: Next<'_>, fire: Fire<'_>) -> Result<Reply> {
        let reply = self.reply();
        fire(&format!("refused with {}", reply.status().as_u16()));
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::testing::forms;

    #[test]
    fn only_a_new_namespaced_object_can_conflict_on_a_quota() {
        let can_conflict = |line| forms::<RefusedRequests>(line).contains("quota-conflict");
        assert!(can_conflict("POST /api/v1/namespaces/a/secrets b"));
        assert!(
            !can_conflict("POST /api/v1/namespaces a")
                && !can_conflict("GET /api/v1/namespaces/a/secrets/b")
        );
    }
}
