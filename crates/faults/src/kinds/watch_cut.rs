//! A watch ends before its first event. Its query is changed so that the server itself ends it.

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shakedown_cluster::Capabilities;
use shakedown_cluster::tap::{Call, Next, Reply};
use shakedown_model::registry::RegistrySpec;

use crate::delay::MARK;
use crate::kind::{Armed, FaultKind, Target};
use crate::probe::{Probe, Remedy};
use crate::spoiler::{self, AtRequest, Fire, Spoiling};
use crate::spot::{Promise, Spot, Strike};

const REMEDIES: &[Remedy] = &[
    Remedy::for_client(
        "kubectl",
        "Use `kubectl wait`, which watches again, in place of `kubectl get --watch`.",
    )
    .only_if(|it| it.says(r"--watch|\s-w\b")),
    Remedy::for_any(
        "The end of a watch says nothing about the object. List again and watch again, until the condition holds.",
    ),
];

/// With these the server would tell the client that it has missed nothing.
const BOOKMARKS: [&str; 3] = ["allowWatchBookmarks", "sendInitialEvents", "resourceVersionMatch"];

/// How a watch ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    /// The server closes it after a second, in which no event comes.
    #[default]
    Close,
    /// The server sends an ERROR event with the code 410. It keeps no cache of Events, so a watch of those is closed.
    Expire,
}

pub struct CutWatches;

#[async_trait]
impl FaultKind for CutWatches {
    type Settings = AtRequest<Cut>;
    const NAME: &str = "watch-cut";
    const NEEDS: Capabilities = Capabilities::API_SERVER;
    const HOW: &str = "A watch's query is changed so that the server closes it with no event, or finds it expired";
    const FIRES_WHEN: &str = "the server has begun the watch";

    fn describe(at: &Self::Settings) -> String {
        at.to_string()
    }

    fn problems(at: &Self::Settings, _: &RegistrySpec) -> Vec<String> {
        at.problems(Cut::VERBS)
    }

    fn probes() -> Vec<Probe<Self::Settings>> {
        let words = ("opens a watch", "One watch closes or expires");
        vec![Probe::sweeping(Self::NAME, words, REMEDIES, |spot| match spot {
            Spot::Api(request, at) if request.is_open_watch() => {
                vec![
                    Strike::at(at, Cut::Close, Promise::High),
                    Strike::at(at, Cut::Expire, Promise::Low),
                ]
            }
            _ => Vec::new(),
        })]
    }

    async fn arm(at: &Self::Settings, target: Target<'_>) -> Result<Box<dyn Armed>> {
        Ok(spoiler::arm(target.scene::<Self>()?, at, at.form))
    }
}

impl Cut {
    fn query(self, query: &str) -> String {
        let nothing = format!("{MARK}nothing");
        let changed: &[_] = match self {
            Self::Close => &[("timeoutSeconds", "1"), ("labelSelector", &*nothing)],
            Self::Expire => &[("resourceVersion", "1")],
        };
        let kept = form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| {
            !BOOKMARKS.contains(&&**key) && changed.iter().all(|(changed, _)| changed != key)
        });
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(kept)
            .extend_pairs(changed)
            .finish()
    }
}

#[async_trait]
impl Spoiling for Cut {
    const VERBS: &[&str] = &["watch"];

    async fn spoil(&self, call: &Call, next: Next<'_>, fire: Fire<'_>) -> Result<Reply> {
        let cut = if call.request.resource == "events" { Self::Close } else { *self };
        let (mut changed, uri) = (call.clone(), &call.head.uri);
        changed.head.uri =
            format!("{}?{}", uri.path(), cut.query(uri.query().unwrap_or_default())).parse()?;
        let reply = next.run(&changed).await?;
        if call.answered(&reply).is_open_watch() {
            fire(if cut == Self::Close { "closed before any event" } else { "expired" });
        }
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(
        Cut::Close,
        "watch=true&resourceVersion=9&timeoutSeconds=1&labelSelector=shakedown.example.com%2Fnothing"
    )]
    #[case(Cut::Expire, "watch=true&timeoutSeconds=300&resourceVersion=1")]
    fn a_cut_watch_gets_no_bookmark(#[case] cut: Cut, #[case] expected: &str) {
        assert_eq!(
            cut.query("allowWatchBookmarks=true&watch=true&resourceVersion=9&timeoutSeconds=300"),
            expected
        );
    }
}
