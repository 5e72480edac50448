//! Deleted namespaces stay Terminating: each gets a finalizer just before the server sees the delete.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply};
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scalar::OneOrMany;
use shakedown_model::views::Metadata;

use crate::delay::{Delay, Delayed, Holds, finalizer};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion};
use crate::waiting::WaitSignal;

const NAMESPACES: &str = "namespaces";

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let deletion = failure
        .write(|request| request.removes_namespace() && failure.late.contains(&request.name));
    let mut suggestions = failure.wait_until_gone(deletion);
    suggestions.push(Suggestion::advice(format!(
        "Wait until the namespace {} is deleted before you reuse its name.",
        failure.late.join(", ")
    )));
    suggestions
}

pub struct StuckNamespaces;

#[async_trait]
impl FaultKind for StuckNamespaces {
    type Settings = Delay;
    const NAME: &str = "namespace-stuck";
    const NEEDS: Capabilities = Capabilities::CONTROLLERS;
    const HOW: &str = "A namespace gets a finalizer just before it is deleted";
    const FIRES_WHEN: &str = "it is deleted";

    fn describe(delay: &Delay) -> String {
        delay.describe("each deleted namespace", "stays Terminating")
    }

    fn probes() -> Vec<Probe<Delay>> {
        let docs = ("deletes a namespace", "It stays Terminating until the command waits");
        vec![Probe::delay(Self::NAME, docs, suggestions, |context| {
            context.require("deletes no namespace", |request| {
                request.removes_namespace() && request.succeeded()
            })?;
            Ok(Delay::for_check())
        })]
    }

    fn targets(delay: &mut Delay) -> Option<&mut OneOrMany> {
        Some(&mut delay.names)
    }

    async fn arm(delay: &Delay, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        let holds = Holds::intercepting(
            Namespaces(on.cluster.api().clone()),
            &delay.names,
            delay.release,
            on,
        );
        on.tap.intercept(Arc::new(Deletions(holds.clone())));
        Ok(Box::new(holds))
    }
}

struct Namespaces(Api);

struct Deletions(Arc<Holds<Namespaces>>);

#[async_trait]
impl Interceptor for Deletions {
    async fn handle(&self, call: &Call, next: Next<'_>) -> Result<Reply> {
        let request = &call.request;
        if request.removes_namespace()
            && !request.name.is_empty()
            && let Some(namespace) = self.0.delayed.0.get(&path(&request.name)).await?
            && self.0.hold_object(NAMESPACES, &request.name, Metadata::of(&namespace).labels)
        {
            let _overhead = self.0.overhead();
            finalizer::add(&self.0.delayed.0, &path(&request.name)).await?;
        }
        next.run(call).await
    }
}

fn path(name: &str) -> String {
    format!("/api/v1/{NAMESPACES}/{name}")
}

#[async_trait]
impl Delayed for Namespaces {
    fn state(&self) -> &'static str {
        "kept Terminating"
    }

    fn reaction(&self, name: &str) -> Option<Reaction> {
        Some(Reaction::RemoveNamespace(name.into()))
    }

    fn classify(request: &ApiRequest, name: &str) -> Option<WaitSignal> {
        match request.verb.as_str() {
            "create" if request.namespace == name => Some(WaitSignal::Retry),
            _ if request.resource != NAMESPACES => None,
            "create" if request.name == name => Some(WaitSignal::Retry),
            _ => WaitSignal::for_object(request, name),
        }
    }

    async fn release(&self, name: &str) -> Result<()> {
        finalizer::remove(&self.0, &path(name)).await
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::testing::{request, skip_reason};

    #[rstest]
    #[case("GET /api/v1/namespaces/team", Some(WaitSignal::Read))]
    #[case("POST /api/v1/namespaces team", Some(WaitSignal::Retry))]
    #[case("POST /api/v1/namespaces other", None)]
    #[case("POST /api/v1/namespaces/team/secrets a", Some(WaitSignal::Retry))]
    fn classifies(#[case] line: &str, #[case] signal: Option<WaitSignal>) {
        assert_eq!(Namespaces::classify(&request(line), "team"), signal);
    }

    #[rstest]
    #[case(&["DELETE /api/v1/namespaces/a"], "")]
    #[case(&["DELETE /api/v1/namespaces/a/pods/b"], "it deletes no namespace")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(skip_reason::<StuckNamespaces>(lines), reason);
    }
}
