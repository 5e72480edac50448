//! Deleted namespaces stay Terminating: each gets a finalizer just before the server sees the delete.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use kube::core::ObjectMeta;
use serde::Deserialize;
use shakedown_cluster::tap::{Call, Interceptor, Next, Reaction, Reply};
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::journal::ApiRequest;
use shakedown_model::scalar::OneOrMany;

use crate::delay::{Delay, Delayed, Holds, finalizer};
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::Probe;
use crate::remedy::{Failure, Remedy};
use crate::waiting::Look;

const NAMESPACES: &str = "namespaces";

fn remedies(failure: &Failure<'_>) -> Vec<Remedy> {
    let deletion = failure.write(|it| it.removes_namespace() && failure.late.contains(&it.name));
    let mut remedies = failure.wait_until_gone(deletion);
    remedies.push(Remedy::advice(format!(
        "Poll until the namespace {} has gone before using its name again.",
        failure.late.join(", ")
    )));
    remedies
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
        let words = ("deletes a namespace", "It stays Terminating until the command waits");
        vec![Probe::new(Self::NAME, words, remedies, |context| {
            context.needs("deletes no namespace", |it| it.removes_namespace() && it.succeeded())?;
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
        {
            let labels = ObjectMeta::deserialize(&namespace["metadata"])?.labels;
            if self.0.hold_object(NAMESPACES, &request.name, labels.unwrap_or_default()) {
                let _at_work = self.0.at_work();
                finalizer::add(&self.0.delayed.0, &path(&request.name)).await?;
            }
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

    fn look(request: &ApiRequest, name: &str) -> Option<Look> {
        match request.verb.as_str() {
            "create" if request.namespace == name => Some(Look::Retry),
            _ if request.resource != NAMESPACES => None,
            "create" if request.name == name => Some(Look::Retry),
            _ => Look::at_object(request, name),
        }
    }

    async fn let_go(&self, name: &str) -> Result<()> {
        finalizer::remove(&self.0, &path(name)).await
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::kinds::made_up::{request, why_not};

    #[rstest]
    #[case("GET /api/v1/namespaces/team", Some(Look::Read))]
    #[case("POST /api/v1/namespaces team", Some(Look::Retry))]
    #[case("POST /api/v1/namespaces other", None)]
    #[case("POST /api/v1/namespaces/team/secrets a", Some(Look::Retry))]
    fn looks(#[case] line: &str, #[case] look: Option<Look>) {
        assert_eq!(Namespaces::look(&request(line), "team"), look);
    }

    #[rstest]
    #[case(&["DELETE /api/v1/namespaces/a"], "")]
    #[case(&["DELETE /api/v1/namespaces/a/pods/b"], "it deletes no namespace")]
    fn applies_unless(#[case] lines: &[&str], #[case] reason: &str) {
        assert_eq!(why_not::<StuckNamespaces>(lines), reason);
    }
}
