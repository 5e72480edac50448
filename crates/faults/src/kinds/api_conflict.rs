//! Another writer changes an object between a read and an update, so the API server itself returns
//! 409.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shakedown_cluster::tap::{Call, Next, Reply};
use shakedown_cluster::{Api, Capabilities};
use shakedown_model::registry::RegistrySpec;

use crate::at_request::AtRequest;
use crate::delay::MARK;
use crate::injector::{self, Fire, Injection};
use crate::kind::{Armed, FaultKind, Target};
use crate::point::{Point, Priority, SweptRequest};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion};

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let advice = if failure.is_client("kubectl") {
        "Use `kubectl patch` or `kubectl apply`, which send no resourceVersion, or read again and retry on a conflict."
    } else {
        "On a 409 Conflict, read the object again and repeat the change, or send a patch with no resourceVersion."
    };
    vec![Suggestion::advice(advice)]
}

/// What the other writer does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Conflict {
    /// It adds an annotation and removes it again, which changes only the resourceVersion.
    #[default]
    Annotate,
}

pub struct Conflicts;

#[async_trait]
impl FaultKind for Conflicts {
    type Settings = AtRequest<Conflict>;
    const NAME: &str = "api-conflict";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str =
        "The object is changed on the server just before the subject's update is forwarded";
    const FIRES_WHEN: &str = "the object has been changed";

    fn describe(at: &Self::Settings) -> String {
        at.to_string()
    }

    fn problems(at: &Self::Settings, _: &RegistrySpec) -> Vec<String> {
        at.problems(OtherWriter::VERBS)
    }

    fn probes() -> Vec<Probe<Self::Settings>> {
        let docs =
            ("updates an object that it has read", "Another writer changes the object first");
        vec![Probe::sweeping(Self::NAME, docs, suggestions, |swept| match swept {
            SweptRequest::Api(request, at)
                if request.changed_an_object() && request.detail.is_conditional =>
            {
                vec![Point::at(at, Conflict::Annotate, Priority::High)]
            }
            _ => Vec::new(),
        })]
    }

    async fn arm(at: &Self::Settings, target: Target<'_>) -> Result<Box<dyn Armed>> {
        let on = target.on_cluster::<Self>()?;
        Ok(injector::arm(on, at, OtherWriter(on.cluster.api().clone())))
    }
}

struct OtherWriter(Api);

#[async_trait]
impl Injection for OtherWriter {
    const VERBS: &[&str] = &["update", "patch"];

    async fn inject(&self, call: &Call, next: Next<'_>, fire: Fire<'_>) -> Result<Reply> {
        let path = Api::path_of(&call.request);
        let annotate = async |value: Value| {
            let patch =
                json!({"metadata": {"annotations": {format!("{MARK}other-writer"): value}}});
            anyhow::Ok(self.0.send(http::Method::PATCH, &path, Some(&patch)).await?.0.is_success())
        };
        // Remove the annotation again, or a tool that owns all annotations would see drift.
        if annotate("here".into()).await? {
            annotate(Value::Null).await?;
            fire("changed by another writer first");
        }
        next.run(call).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::testing::forms_at;

    #[rstest::rstest]
    #[case(r#"{"metadata": {"resourceVersion": "7"}}"#, "annotate")]
    #[case(r#"{"metadata": {"name": "a"}}"#, "")]
    fn only_a_write_that_names_a_version_can_conflict(#[case] body: &str, #[case] expected: &str) {
        let mut request =
            shakedown_cluster::tap::fake_call("PUT /api/v1/namespaces/a", body).request;
        request.status = 200;
        assert_eq!(forms_at::<Conflicts>(&request), expected);
    }
}
