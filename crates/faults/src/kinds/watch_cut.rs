//! A watch ends before its first event. The API server closes it, or the API proxy responds that it
//! has expired.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shakedown_cluster::Capabilities;
use shakedown_cluster::tap::{Call, Next, Reply};
use shakedown_model::registry::RegistrySpec;

use crate::at_request::AtRequest;
use crate::delay::MARK;
use crate::injector::{self, Fire, Injection};
use crate::kind::{Armed, FaultKind, Target};
use crate::point::{Point, Priority, SweptRequest};
use crate::probe::Probe;
use crate::suggestion::{Failure, Suggestion};

fn suggestions(failure: &Failure<'_>) -> Vec<Suggestion> {
    let uses_get_watch = failure
        .run
        .requests()
        .any(|request| request.is_open_watch() && request.detail.command == "kubectl get");
    let advice = if uses_get_watch {
        "Use `kubectl wait`, which restarts its watch, instead of `kubectl get --watch`."
    } else {
        "The end of a watch says nothing about the object. List again and watch again, until the condition holds."
    };
    vec![Suggestion::advice(advice)]
}

/// Query parameters with which the API server would tell the client that it has missed nothing.
const BOOKMARKS: [&str; 3] = ["allowWatchBookmarks", "sendInitialEvents", "resourceVersionMatch"];

/// How a watch ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    /// The server closes it after one second, without sending an event.
    #[default]
    Close,
    /// It gets an ERROR event with the code 410. A watch over a WebSocket is closed instead.
    Expire,
}

pub struct CutWatches;

#[async_trait]
impl FaultKind for CutWatches {
    type Settings = AtRequest<Cut>;
    const NAME: &str = "watch-cut";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "A watch's query is changed so that the server closes it with no event, or the API proxy responds that it has expired";
    const FIRES_WHEN: &str = "the watch has begun";

    fn describe(at: &Self::Settings) -> String {
        at.to_string()
    }

    fn problems(at: &Self::Settings, _: &RegistrySpec) -> Vec<String> {
        at.problems(Cut::VERBS)
    }

    fn probes() -> Vec<Probe<Self::Settings>> {
        let docs = ("opens a watch", "One watch closes or expires");
        vec![Probe::sweeping(Self::NAME, docs, suggestions, |swept| match swept {
            SweptRequest::Api(request, at) if request.is_open_watch() => {
                vec![
                    Point::at(at, Cut::Close, Priority::High),
                    Point::at(at, Cut::Expire, Priority::Low),
                ]
            }
            _ => Vec::new(),
        })]
    }

    async fn arm(at: &Self::Settings, target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(injector::arm(target.on_cluster::<Self>()?, at, at.form))
    }
}

/// Rewrites a watch's query so that no event matches, and the API server ends it after a second.
fn closing(query: &str) -> String {
    let changed = [("timeoutSeconds", "1"), ("labelSelector", &format!("{MARK}nothing"))];
    let kept = form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| {
        !BOOKMARKS.contains(&&**key) && changed.iter().all(|(changed, _)| changed != key)
    });
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(kept)
        .extend_pairs(changed)
        .finish()
}

/// A synthetic 410. Requesting an old resourceVersion would not work: a new API server still has
/// them all, and would replay an earlier run.
fn expired() -> Reply {
    let status = json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
        "message": "too old resource version: 1 (2)", "reason": "Expired", "code": 410,
    });
    let event = json!({"type": "ERROR", "object": status});
    shakedown_tls::respond(http::StatusCode::OK, "application/json", format!("{event}\n"))
}

#[async_trait]
impl Injection for Cut {
    const VERBS: &[&str] = &["watch"];

    async fn inject(&self, call: &Call, next: Next<'_>, fire: Fire<'_>) -> Result<Reply> {
        if *self == Self::Expire && !call.head.headers.contains_key(http::header::UPGRADE) {
            fire("expired");
            return Ok(expired());
        }
        let mut changed = call.clone();
        let uri = &call.head.uri;
        changed.head.uri =
            format!("{}?{}", uri.path(), closing(uri.query().unwrap_or_default())).parse()?;
        let reply = next.run(&changed).await?;
        if call.completed_by(&reply).is_open_watch() {
            fire("closed before any event");
        }
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_closed_watch_gets_no_bookmark() {
        assert_eq!(
            super::closing(
                "allowWatchBookmarks=true&watch=true&resourceVersion=9&timeoutSeconds=300"
            ),
            "watch=true&resourceVersion=9&timeoutSeconds=1&labelSelector=shakedown.example.com%2Fnothing"
        );
    }
}
