//! The subject gets a signal after one of its writes is stored, and before it receives the
//! response.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_cluster::Capabilities;
use shakedown_cluster::tap::{Call, Next, Reply};
use shakedown_model::limits;
use shakedown_model::registry::RegistrySpec;
use shakedown_process::Signals;

use crate::at_request::{AtRequest, WRITES};
use crate::injector::{self, Fire, Injection};
use crate::kind::{Armed, FaultKind, Target};
use crate::point::{Point, Priority, SweptRequest};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion};

fn suggestions(_: &Failure<'_>) -> Vec<Suggestion> {
    vec![Suggestion::advice(
        "Make each step idempotent, and never skip later steps because one object exists.",
    )]
}

/// The signal that every process of the running step gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// As when a machine is lost, or runs out of memory.
    #[default]
    Sigkill,
    /// As when a job is cancelled. Any process that outlives the step's main process is killed ten seconds later.
    Sigterm,
}

pub struct Interrupts;

#[async_trait]
impl FaultKind for Interrupts {
    type Settings = AtRequest<Stop>;
    const NAME: &str = "interrupt";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "The step's processes are signalled once a write is stored, before its response is forwarded";
    const FIRES_WHEN: &str = "a signal is sent";

    fn describe(at: &Self::Settings) -> String {
        at.to_string()
    }

    fn problems(at: &Self::Settings, _: &RegistrySpec) -> Vec<String> {
        at.problems(Signaller::VERBS)
    }

    fn probes() -> Vec<Probe<Self::Settings>> {
        let docs = ("changes an object", "It gets SIGKILL or SIGTERM just after one write");
        vec![Probe::sweeping(Self::NAME, docs, suggestions, |swept| match swept {
            SweptRequest::Api(request, at) if request.changed_an_object() => {
                vec![
                    Point::at(at, Stop::Sigkill, Priority::High),
                    Point::at(at, Stop::Sigterm, Priority::Low),
                ]
            }
            _ => Vec::new(),
        })]
    }

    async fn arm(at: &Self::Settings, target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(injector::arm(
            target.on_cluster::<Self>()?,
            at,
            Signaller(at.form, target.signals.clone()),
        ))
    }
}

struct Signaller(Stop, Signals);

#[async_trait]
impl Injection for Signaller {
    const VERBS: &[&str] = WRITES;

    async fn inject(&self, call: &Call, next: Next<'_>, fire: Fire<'_>) -> Result<Reply> {
        let reply = next.run(call).await?;
        if call.completed_by(&reply).succeeded() {
            match self.0 {
                Stop::Sigkill if self.1.kill() => fire("stored, and then SIGKILL was sent"),
                Stop::Sigterm if self.1.terminate() => fire("stored, and then SIGTERM was sent"),
                _ => return Ok(reply),
            }
            let _ =
                tokio::time::timeout(limits::SIGNAL_BEFORE_RESPONSE, call.ended.cancelled()).await;
        }
        Ok(reply)
    }
}
