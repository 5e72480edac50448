//! A write is stored, but its response is lost.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_cluster::Capabilities;
use shakedown_cluster::tap::{Call, Next, Reply, TrueStatus, Undelivered};
use shakedown_model::registry::RegistrySpec;

use crate::at_request::{AtRequest, WRITES};
use crate::injector::{self, Fire, Injection};
use crate::kind::{Armed, FaultKind, Target};
use crate::point::{Point, Priority, SweptRequest};
use crate::probe::Probe;
use crate::refusal::Refusal;
use crate::suggestion::{Failure, Suggestion};

fn suggestions(_: &Failure<'_>) -> Vec<Suggestion> {
    vec![Suggestion::advice(
        "A write that seems to fail may have been stored. Make each write idempotent: give the object a fixed name, and apply it.",
    )]
}

/// What the client receives after its write is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    /// 500 with "etcdserver: request timed out".
    #[default]
    Timeout,
    /// No response: the HTTP/2 stream is reset, or the HTTP/1.1 connection is closed.
    Reset,
}

pub struct LostResponses;

#[async_trait]
impl FaultKind for LostResponses {
    type Settings = AtRequest<Loss>;
    const NAME: &str = "api-lost-answer";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str =
        "The API proxy forwards a write, and replaces the response with an error or a reset";
    const FIRES_WHEN: &str = "the server has stored the write";

    fn describe(at: &Self::Settings) -> String {
        at.to_string()
    }

    fn problems(at: &Self::Settings, _: &RegistrySpec) -> Vec<String> {
        at.problems(Loss::VERBS)
    }

    fn probes() -> Vec<Probe<Self::Settings>> {
        let docs = ("changes an object", "One write is stored, but its response is lost");
        vec![Probe::sweeping(Self::NAME, docs, suggestions, |swept| match swept {
            SweptRequest::Api(request, at) if request.changed_an_object() => {
                vec![
                    Point::at(at, Loss::Timeout, Priority::High),
                    Point::at(at, Loss::Reset, Priority::Low),
                ]
            }
            _ => Vec::new(),
        })]
    }

    async fn arm(at: &Self::Settings, target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(injector::arm(target.on_cluster::<Self>()?, at, at.form))
    }
}

#[async_trait]
impl Injection for Loss {
    const VERBS: &[&str] = WRITES;

    async fn inject(&self, call: &Call, next: Next<'_>, fire: Fire<'_>) -> Result<Reply> {
        let mut reply = next.run(call).await?;
        if !call.completed_by(&reply).succeeded() || call.request.dry_run {
            return Ok(reply);
        }
        if *self == Self::Reset {
            fire("stored, and then reset");
            reply.extensions_mut().insert(Undelivered);
            return Ok(reply);
        }
        fire("stored, and answered with 500");
        let mut error = Refusal::Timeout.reply();
        *error.extensions_mut() = std::mem::take(reply.extensions_mut());
        error.extensions_mut().insert(TrueStatus(reply.status().as_u16()));
        Ok(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::testing::forms;

    #[rstest::rstest]
    #[case("DELETE /api/v1/namespaces/a", "timeout reset")]
    #[case("GET /api/v1/namespaces/a", "")]
    #[case("POST /api/v1/namespaces?dryRun=All a", "")]
    fn only_a_stored_write_can_lose_its_response(#[case] line: &str, #[case] expected: &str) {
        assert_eq!(forms::<LostResponses>(line), expected);
    }
}
